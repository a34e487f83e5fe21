"""One HTTP request and response, with a hard deadline and a limit on the body size."""

import ipaddress
import socket
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import httpx

from dsh_vision.polling import Deadline

CONNECT_TIMEOUT_SECONDS = 8.0
# Compression is disabled so that the body size limit also bounds memory use.
DEFAULT_HEADERS = {"User-Agent": "dshv", "Accept-Encoding": "identity"}
NETWORK_SETTINGS_REMEDY = "Check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."

_STAGE_DESCRIPTIONS = {
    "connect_tcp": "connecting to",
    "start_tls": "starting TLS with",
    "send_request_headers": "sending to",
    "receive_response_headers": "waiting for",
    "receive_response_body": "reading from",
}


class ResponseTooLargeError(Exception):
    """The body or its Content-Length exceeds `max_bytes`."""


class NetworkSettingsError(Exception):
    """A proxy or certificate environment variable is invalid."""


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


class HttpExchange:
    """Runs `request` in a daemon thread, because httpx timeouts cover neither the total time nor DNS resolution."""

    def __init__(self, request: httpx.Request, deadline: Deadline, max_bytes: int) -> None:
        self.is_local = is_loopback(request.url.host)
        self._request = request
        self._deadline = deadline
        self._max_bytes = max_bytes
        self._step = "connect_tcp"
        self._peer = request.url.netloc.decode()
        self._socket: socket.socket | None = None
        self._is_abandoned = False

    @property
    def stage(self) -> str:
        """The stage that was reached, such as "waiting for example.com"."""
        return f"{_STAGE_DESCRIPTIONS[self._step]} {self._peer}"

    @property
    def is_connected(self) -> bool:
        return self._step not in ("connect_tcp", "start_tls")

    def run(self) -> httpx.Response:
        """Return the response, whatever its status; redirects are not followed.

        Raises `TimeoutError`, `ResponseTooLargeError`, `NetworkSettingsError` or an httpx exception.
        """
        response: Future[httpx.Response] = Future()

        def run_worker() -> None:
            try:
                response.set_result(self._send_request())
            except Exception as error:
                response.set_exception(error)

        threading.Thread(target=run_worker, daemon=True).start()
        try:
            for interval_seconds in self._deadline.iter_poll_intervals():
                if wait([response], interval_seconds).done:
                    break
            return response.result(timeout=0)
        finally:
            self._is_abandoned = True
            if self._socket and not response.done():
                with suppress(OSError):  # unblocks the thread and makes the server stop generating
                    self._socket.shutdown(socket.SHUT_RDWR)

    def _send_request(self) -> httpx.Response:
        timeout = httpx.Timeout(None, connect=min(CONNECT_TIMEOUT_SECONDS, self._deadline.socket_timeout_seconds))
        self._request.extensions = {"timeout": timeout.as_dict(), "trace": self._handle_trace_event}
        with self._create_client() as client:
            response = client.send(self._request, stream=True)
            if int(response.headers.get("Content-Length", "0").partition(",")[0]) > self._max_bytes:
                raise ResponseTooLargeError
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > self._max_bytes:
                    raise ResponseTooLargeError
        response.headers.pop("Content-Encoding", None)
        buffered_response = httpx.Response(response.status_code, headers=response.headers, content=bytes(body))
        buffered_response.next_request = response.next_request
        return buffered_response

    def _create_client(self) -> httpx.Client:
        verify = self._request.url.scheme == "https"  # loading certificates is slower than a loopback request
        try:
            # An explicit transport ignores the proxy variables: a proxy would connect to its own loopback.
            return httpx.Client(verify=verify, transport=httpx.HTTPTransport(verify=verify) if self.is_local else None)
        except (httpx.InvalidURL, ValueError, OSError) as error:
            raise NetworkSettingsError(f"reading the network settings: {error}") from error

    def _handle_trace_event(self, event: str, info: dict[str, Any]) -> None:
        _, step, phase = event.split(".")
        if phase == "started" and step in _STAGE_DESCRIPTIONS:
            if self._is_abandoned:  # the caller has stopped waiting, so nothing may be sent
                raise TimeoutError
            self._step = step
            if step == "connect_tcp" and info["host"] != self._request.url.raw_host.decode():
                self._peer += f" through the proxy {info['host']}:{info['port']}"
        elif phase == "complete" and step in ("connect_tcp", "start_tls"):
            self._socket = info["return_value"].get_extra_info("socket")
