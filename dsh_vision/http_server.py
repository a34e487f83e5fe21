"""A loopback-only HTTP server that rejects cross-origin browser requests."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import contextmanager

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from dsh_vision.errors import ConfigError

HOST = "127.0.0.1"

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)  # any port: it may be forwarded
_KEEP_ALIVE_SECONDS = 75  # longer than clients' idle timeouts, so that the server never closes a connection in reuse
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = {"Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}


def create_response(content: bytes, media_type: str, status: int = 200, frame_ancestor: str = "'none'") -> Response:
    """`frame_ancestor` is the CSP source that may embed the response in a frame."""
    policy = f"{_CONTENT_SECURITY_POLICY}; frame-ancestors {frame_ancestor}"
    return Response(content, status, _SECURITY_HEADERS | {"Content-Security-Policy": policy}, media_type)


def create_json_response(value: object, status: int = 200) -> Response:
    return create_response(msgspec.json.encode(value), "application/json", status)


def create_app(routes: Sequence[Route], *, max_body_bytes: int, allow_same_origin: bool = False) -> ASGIApp:
    """Reject browser requests with 403, and bodies over `max_body_bytes` with 413.

    These and any HTTPException produce `{"error": ...}`. `allow_same_origin` admits requests from pages that `routes`
    serve, and navigations to them.
    """
    app = Starlette(routes=routes, max_body_size=max_body_bytes)
    app.add_exception_handler(HTTPException, _handle_http_exception)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response())

    async def filter_request(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        handler: ASGIApp = app
        if _is_forbidden_origin(headers, scope["method"], allow_same_origin):
            handler = create_json_response({"error": "requests from web pages are refused"}, 403)
        elif int(headers.get("content-length", 0)) > max_body_bytes:  # Starlette's own 413 is plain text
            handler = create_json_response({"error": f"the request is larger than {max_body_bytes / 2**20:g} MiB"}, 413)
        await handler(scope, receive, send)

    return filter_request


async def run_until_disconnect[T](
    request: Request, handler: Callable[[], Awaitable[T]], on_disconnect: Callable[[], None] = lambda: None
) -> T:
    """Return the result of `handler()`. If the client disconnects first, cancel it and raise ClientDisconnect.

    Cancelling a task does not stop a worker thread that it awaits, so `on_disconnect` must signal that thread.
    """
    await request.body()  # after the body, the only ASGI message left is the disconnect
    work, disconnect = asyncio.ensure_future(handler()), asyncio.ensure_future(request.receive())
    await asyncio.wait([work, disconnect], return_when=asyncio.FIRST_COMPLETED)
    disconnect.cancel()
    if work.cancel():
        on_disconnect()
        await asyncio.gather(work, return_exceptions=True)
        raise ClientDisconnect
    return work.result()


async def _handle_http_exception(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = "not found" if error.detail == "Not Found" else error.detail
    return create_json_response({"error": message}, error.status_code)


def _is_forbidden_origin(headers: Headers, method: str, allow_same_origin: bool) -> bool:
    """Origin and Sec-Fetch-Site reveal a cross-origin request, and Host reveals DNS rebinding."""
    host, origin, site = headers.get("host", ""), headers.get("origin"), headers.get("sec-fetch-site", "none")
    if not _LOOPBACK_HOST.fullmatch(host):
        return True
    if not allow_same_origin:
        return origin is not None or site != "none"
    is_navigation = method == "GET" and headers.get("sec-fetch-mode") == "navigate"
    return origin not in (None, f"http://{host}") or not (site in ("none", "same-origin") or is_navigation)


def create_listener(port: int) -> socket.socket:
    """Bind and listen, so that the URL can be printed, and connections queue up, before the server runs."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = f"Cannot listen on {HOST}:{port}: {str(error.strerror).partition(' (')[0]}"
        raise ConfigError(cause, "Stop the process that uses the port, or choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited; Nagle's algorithm can add 40 ms
    return listener


def get_port(listener: socket.socket) -> int:
    return int(listener.getsockname()[1])


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Keep the process's signal handlers. uvicorn's would wait for every request thread."""
        yield


def run_server(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted, in any thread. The access log is disabled because paths can contain a secret."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        access_log=False,
        log_level="error",
    )
    _Server(config).run([listener])
