"""The driver: poll a dshv or dsh-vision queue, and run each job in the browser at most once."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

import httpx
import msgspec

from dsh_vision.channels import ChannelError
from dsh_vision.errors import ConfigError, DshvError

from .browser import Browser, BrowserOptions, open_browser
from .protocol import DRIVER_HEADER, WAIT_HEADER, Result, Task
from .site_config import BLOCKING_STATES

type Notifier = Callable[[str], None]  # shows a status message to the user

_LONG_POLL_SECONDS = 20
_REQUEST_TIMEOUT_SECONDS = 10  # in addition to the long poll's duration
_HEARTBEAT_INTERVAL_SECONDS = 2  # also the maximum staleness of `dshv bridge status`
_RETRY_INTERVAL_SECONDS = 0.5  # for a queue that is down, or that does not support long polling
_LOGIN_POLL_INTERVAL_SECONDS = 0.2
_JOB_TIMEOUT_SECONDS = 600
_MAX_RESULT_ATTEMPTS = 3


class _QueueClient:
    def __init__(self, url: str) -> None:
        headers = {DRIVER_HEADER: secrets.token_hex(8), "Content-Type": "application/json"}
        # A proxy cannot reach this machine's loopback, and a reused connection can race with the queue closing it.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.AsyncClient(base_url=url, headers=headers, trust_env=False, limits=limits)

    async def send_request(self, path: str, body: object = None, wait_seconds: int = 0) -> httpx.Response | None:
        """POST `body`, or GET if it is None. Return None if the queue is unreachable."""
        method, content = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        headers, timeout_seconds = {WAIT_HEADER: f"wait={wait_seconds}"}, wait_seconds + _REQUEST_TIMEOUT_SECONDS
        try:
            return await self.http.request(method, path, content=content, headers=headers, timeout=timeout_seconds)
        except httpx.TransportError:
            return None


class _Driver:
    def __init__(self, queue: _QueueClient, browser: Browser, notify: Notifier) -> None:
        self._queue = queue
        self._browser = browser
        self._notify = notify

    async def run(self) -> None:
        heartbeat = asyncio.create_task(self._send_heartbeats())
        try:
            while True:
                await self._process_task(await self._poll_task())
                if await self._browser.get_page_state() != "no-browser":
                    with suppress(DshvError):  # the next job gets the same error, and reports it to its client
                        await self._browser.open_new_chat()
        finally:
            heartbeat.cancel()

    async def _send_heartbeats(self) -> None:
        """Report the page state to the queue, and notify the user when it changes."""
        previous_state = None
        while True:
            state = await self._browser.get_page_state()
            if state not in (previous_state, "loading"):
                previous_state = state
                if blocking_state := BLOCKING_STATES.get(state):
                    self._notify(blocking_state.message)
                    await self._browser.bring_to_front()
                else:
                    self._notify("Ready." if state == "ready" else "The browser is closed; the next question opens it.")
            response = await self._queue.send_request("/driver", state, _HEARTBEAT_INTERVAL_SECONDS)
            if not response or not response.is_success:  # the dsh-vision queue has no such route
                await asyncio.sleep(_HEARTBEAT_INTERVAL_SECONDS if response else _RETRY_INTERVAL_SECONDS)

    async def _poll_task(self) -> Task:
        is_reachable = True
        while True:
            start_time = time.monotonic()
            response = await self._queue.send_request("/pending", wait_seconds=_LONG_POLL_SECONDS)
            if is_reachable != bool(response):
                is_reachable = bool(response)
                self._notify("The queue is reachable again." if is_reachable else "The queue is unreachable; retrying.")
            if response and (task := _decode_task(response)):
                return task
            await asyncio.sleep(start_time + _RETRY_INTERVAL_SECONDS - time.monotonic())

    async def _process_task(self, task: Task) -> None:
        start_time = time.monotonic()
        execution = asyncio.create_task(self._execute_task(task))
        cancellation = asyncio.create_task(self._wait_for_cancellation(task))
        try:
            await asyncio.wait([execution, cancellation], return_when=asyncio.FIRST_COMPLETED)
        finally:
            cancellation.cancel()
            execution.cancel()
            await asyncio.wait([execution])
        if execution.cancelled():
            self._notify("Cancelled a question because its client disconnected.")
            return
        result = execution.result()
        for _ in range(_MAX_RESULT_ATTEMPTS):  # posting a result is idempotent, unlike sending a question
            if await self._queue.send_request("/result", {"id": task.id} | msgspec.to_builtins(result)):
                break
            await asyncio.sleep(_RETRY_INTERVAL_SECONDS)
        self._notify(result.error or f"Answered in {time.monotonic() - start_time:.1f} s.")

    async def _execute_task(self, task: Task) -> Result:
        try:
            return Result(await asyncio.wait_for(self._browser.run_task(task), _JOB_TIMEOUT_SECONDS))
        except DshvError as error:
            return Result(error=str(error))
        except TimeoutError:
            cause = f"reading the reply: timed out after {_JOB_TIMEOUT_SECONDS} s"
            return Result(error=f"{cause}\nCheck the bridge's window.")
        except OSError as error:
            cause = f"writing the images for the browser: {error}"
            return Result(error=f"{cause}\nCheck the directory's free space and permissions.")

    async def _wait_for_cancellation(self, task: Task) -> None:
        while True:
            path = f"/job/{quote(task.id, safe='')}"
            if response := await self._queue.send_request(path, wait_seconds=_LONG_POLL_SECONDS):
                is_done = response.is_success and response.json().get("status") == "done"
                if is_done or response.status_code == 404:
                    return
            await asyncio.sleep(_RETRY_INTERVAL_SECONDS)


def _decode_task(response: httpx.Response) -> Task | None:
    try:
        task: Task | None = msgspec.json.decode(response.raise_for_status().content, type=Task | None)
    except (httpx.HTTPStatusError, msgspec.DecodeError) as error:
        cause = f"polling the queue: unexpected response to GET /pending (HTTP {response.status_code})"
        raise ConfigError(cause, "Pass the full URL that `dshv bridge serve` printed to --queue.") from error
    return task


async def _preload_page(browser: Browser, notify: Notifier) -> None:
    """Report page errors, which the user can resolve in the window. A launch failure raises ConfigError."""
    try:
        await browser.open_new_chat()
    except ChannelError as error:
        if await browser.get_page_state() not in (*BLOCKING_STATES, "no-browser"):
            notify(str(error))


async def run_driver(queue_url: str, options: BrowserOptions, notify: Notifier, *, preload_page: bool = True) -> None:
    """Run until cancelled. Without `preload_page`, the browser is launched by the first job."""
    queue = _QueueClient(queue_url)
    async with queue.http, open_browser(options) as browser:
        if preload_page:
            await _preload_page(browser, notify)
        await _Driver(queue, browser, notify).run()


async def run_login(options: BrowserOptions, notify: Notifier) -> bool:
    """Show the page until the user closes it, and return whether it was logged in at that time."""
    async with open_browser(options) as browser:
        await _preload_page(browser, notify)
        notify("Log in to Doubao in the window that opened.")
        is_logged_in = False
        while (state := await browser.get_page_state()) != "no-browser":
            if state != "loading" and is_logged_in != (state in ("ready", "agent-mode")):
                is_logged_in = not is_logged_in
                notify("Logged in. You can close the window." if is_logged_in else "Logged out.")
            await asyncio.sleep(_LOGIN_POLL_INTERVAL_SECONDS)
        return is_logged_in
