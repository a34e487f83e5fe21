"""Find and call this user's bridge queue. When none is running, discovery costs one file read."""

import os
from pathlib import Path
from typing import Literal

import msgspec
from platformdirs import user_state_path

from dsh_vision.polling import Deadline

DEFAULT_PORT = 9340
START_HINT = "Start it with `dshv bridge run`; the first time, run `dshv bridge login` first."

_CONNECT_TIMEOUT_SECONDS = 0.8  # a loopback connection is immediate, but Windows takes 2 s to refuse one
_PROBE_TIMEOUT_SECONDS = 30.0
_SERVER_WAIT_MARGIN_SECONDS = 1  # the client must time out before the queue does

# The page state that a driver reports. The dsh-vision plugin's driver reports none, which is "unknown".
DriverState = Literal["ready", "loading", "no-browser", "logged-out", "captcha", "agent-mode", "unknown"]


class QueueEndpoint(msgspec.Struct, frozen=True):
    """The state file. `port` and `secret` persist across restarts, so that a remote driver's URL stays valid."""

    port: int
    secret: str
    serving: bool = False

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.secret}"

    def compute_proof(self, challenge: str) -> str:
        import hmac

        return hmac.new(self.secret.encode(), challenge.encode(), "sha256").hexdigest()

    def send_request(self, path: str, deadline: Deadline, body: bytes | None = None) -> bytes:
        """Return the response body, whatever the status. Raises `OSError`, including `TimeoutError`.

        Uses `http.client`, because importing httpx takes longer than the request.
        """
        import selectors
        from http.client import HTTPConnection, HTTPException

        connection = HTTPConnection("127.0.0.1", self.port, timeout=_CONNECT_TIMEOUT_SECONDS)
        try:
            connection.connect()
            connection.sock.settimeout(deadline.socket_timeout_seconds)
            headers = {"Prefer": f"wait={deadline.remaining_seconds + _SERVER_WAIT_MARGIN_SECONDS:.0f}"}
            connection.request("POST" if body else "GET", path, body, headers)
            with selectors.DefaultSelector() as selector:
                selector.register(connection.sock, selectors.EVENT_READ)
                if not any(map(selector.select, deadline.iter_poll_intervals())):
                    raise TimeoutError
            return connection.getresponse().read()
        except HTTPException as error:
            raise ConnectionError(str(error)) from error
        finally:
            connection.close()


class QueueStatus(msgspec.Struct, frozen=True):
    """`driver` is None while none is polling."""

    driver: DriverState | None
    jobs: int


def get_state_directory() -> Path:
    return user_state_path("dshv", appauthor=False) / "bridge"


def get_state_path() -> Path:
    return get_state_directory() / "queue.json"


def load_endpoint() -> QueueEndpoint | None:
    try:
        return msgspec.json.decode(get_state_path().read_bytes(), type=QueueEndpoint)
    except OSError, msgspec.DecodeError:
        return None


def find_running_queue() -> tuple[QueueEndpoint, QueueStatus] | None:
    """Return the running queue, if any. The listener must pass an HMAC challenge before it is sent the secret."""
    endpoint = load_endpoint()
    if not endpoint or not endpoint.serving:
        return None
    challenge = os.urandom(16).hex()
    deadline = Deadline.from_timeout(_PROBE_TIMEOUT_SECONDS)
    try:
        if endpoint.send_request(f"/proof/{challenge}", deadline) != endpoint.compute_proof(challenge).encode():
            return None
        return endpoint, msgspec.json.decode(
            endpoint.send_request(f"/{endpoint.secret}/status", deadline), type=QueueStatus
        )
    except OSError, msgspec.DecodeError:
        return None


def has_driver() -> bool:
    queue = find_running_queue()
    return bool(queue and queue[1].driver)
