"""The job queue's HTTP server: the dsh-vision plugin's four routes and two of dshv's, under a secret path prefix."""

import asyncio
import hmac
import re
import secrets
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from dsh_vision import http_server
from dsh_vision.channels.transport import bridge_client
from dsh_vision.channels.transport.bridge_client import DriverState, QueueEndpoint
from dsh_vision.errors import ConfigError

from .jobs import GRACE_PERIOD_SECONDS, JobQueue, Lease
from .login_state import write_state_file
from .protocol import DRIVER_HEADER, WAIT_HEADER, Image, Result, Task

MAX_BODY_BYTES = 40 << 20

_MAX_ERROR_CHARS = 4000

type _Handler = Callable[[Request], Awaitable[object]]


class _SubmitBody(msgspec.Struct):
    id: str | None = None
    prompt: str | None = None
    images: list[Image] = []
    image: bytes = b""
    mime: str = "image/jpeg"
    model: str | None = None


class _ResultBody(msgspec.Struct):
    id: str
    text: str | None = None
    error: str | None = None


class _Handlers:
    """Each handler returns its response body, and is cancelled when its client disconnects."""

    def __init__(self) -> None:
        self._queue = JobQueue()

    async def submit_job(self, request: Request) -> object:
        """With a `wait` preference, block until the job is done and include its result."""
        body = msgspec.json.decode(await request.body(), type=_SubmitBody)
        images = body.images or [Image(body.image, body.mime)]
        if not all(image.b64 for image in images):
            raise HTTPException(400, "an image is required")
        task = Task(id=body.id or secrets.token_hex(8), prompt=body.prompt or "", images=images, model=body.model)
        if self._queue.find_job(task.id):
            raise HTTPException(409, "a job with that id already exists")
        wait_seconds = _get_wait_seconds(request)
        job = self._queue.add_job(task, is_blocking=wait_seconds > 0)
        if not wait_seconds:
            return {"id": task.id}
        with job.client_lease.hold():
            await self._queue.wait_until(lambda: job.result, wait_seconds)
        return {"id": task.id, "status": job.status, "result": job.result}

    async def dispatch_task(self, request: Request) -> object:
        driver = self._queue.register_driver(request.headers.get(DRIVER_HEADER, ""))
        self._queue.mark_driver_idle(driver.id)
        with driver.lease.hold():
            await self._queue.wait_until(self._queue.has_pending_jobs, _get_wait_seconds(request))
        return self._queue.dispatch_task(driver)

    async def store_result(self, request: Request) -> object:
        body = msgspec.json.decode(await request.body(), type=_ResultBody)
        if not (job := self._queue.find_job(body.id)):
            raise HTTPException(404, "no such job")
        if job.driver:
            self._queue.register_driver(job.driver.id).lease.renew(GRACE_PERIOD_SECONDS)
        result = Result(error=body.error[:_MAX_ERROR_CHARS]) if body.error else Result(body.text or "")
        self._queue.finish_job(job, result)
        return {"ok": True}

    async def get_job(self, request: Request) -> object:
        """Drivers also poll this route, to detect that the client disconnected. They do not hold its lease."""
        if job := self._queue.find_job(request.path_params["id"]):
            with (Lease() if DRIVER_HEADER in request.headers else job.client_lease).hold():
                await self._queue.wait_until(lambda: job.result or not job.client_lease, _get_wait_seconds(request))
        if not job or not (job.result or job.client_lease):
            raise HTTPException(404, "no such job")
        return {"status": job.status, "result": job.result}

    async def receive_heartbeat(self, request: Request) -> object:
        """dshv's driver always keeps one of these requests open, so its exit is detected immediately."""
        driver = self._queue.register_driver(request.headers.get(DRIVER_HEADER, ""))
        driver.page_state = msgspec.json.decode(await request.body(), type=DriverState)
        with driver.lease.hold():
            await asyncio.sleep(_get_wait_seconds(request))
        return {"ok": True}

    async def get_status(self, _: Request) -> object:
        return self._queue.get_status()

    def create_route(self, handler: _Handler, method: str, path: str, secret: str) -> Route:
        async def handle_request(request: Request) -> Response:
            if not hmac.compare_digest(request.path_params["secret"].encode(), secret.encode()):
                raise HTTPException(404)
            if request.method != method:  # Starlette adds HEAD, which would dispatch a job and discard the body
                raise HTTPException(405)
            try:
                body = await http_server.run_until_disconnect(request, lambda: handler(request))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise HTTPException(400, str(error)) from error
            except ClientDisconnect:
                self._queue.notify_waiters()
                raise
            return http_server.create_json_response(body)

        return Route("/{secret}" + path, handle_request, methods=[method])


def _get_wait_seconds(request: Request) -> float:
    match = re.search(r"\bwait=(\d{1,9})", request.headers.get(WAIT_HEADER, ""))
    return float(match[1]) if match else 0.0


def create_app(endpoint: QueueEndpoint) -> ASGIApp:
    async def answer_challenge(request: Request) -> Response:
        return Response(endpoint.compute_proof(request.path_params["challenge"]), media_type="text/plain")

    handlers = _Handlers()
    route_table = [
        (handlers.submit_job, "POST", "/submit"),
        (handlers.dispatch_task, "GET", "/pending"),
        (handlers.store_result, "POST", "/result"),
        (handlers.get_job, "GET", "/job/{id:path}"),
        (handlers.receive_heartbeat, "POST", "/driver"),
        (handlers.get_status, "GET", "/status"),
    ]
    routes = [
        Route("/proof/{challenge}", answer_challenge),
        *(handlers.create_route(*row, endpoint.secret) for row in route_table),
    ]
    return http_server.create_app(routes, max_body_bytes=MAX_BODY_BYTES)


def load_or_create_endpoint() -> QueueEndpoint:
    """Return the queue's persistent port and secret, generating and saving them on first use."""
    if not (endpoint := bridge_client.load_endpoint()):
        write_state_file(
            bridge_client.get_state_path(), endpoint := QueueEndpoint(bridge_client.DEFAULT_PORT, secrets.token_hex(16))
        )
    return endpoint


@contextmanager
def host_queue(port: int | None) -> Iterator[QueueEndpoint]:
    """Serve in a daemon thread on `port` (None: the last port used), and publish the endpoint in the state file."""
    if running := bridge_client.find_running_queue():
        raise ConfigError(f"The queue is already running on port {running[0].port}.", "See `dshv bridge status`.")
    previous = load_or_create_endpoint()
    listener = http_server.create_listener(previous.port if port is None else port)
    endpoint = QueueEndpoint(http_server.get_port(listener), previous.secret, serving=True)
    threading.Thread(target=http_server.run_server, args=(create_app(endpoint), listener), daemon=True).start()
    try:
        write_state_file(bridge_client.get_state_path(), endpoint)
        yield endpoint
    finally:
        if bridge_client.load_endpoint() == endpoint:
            write_state_file(bridge_client.get_state_path(), replace(endpoint, serving=False))
