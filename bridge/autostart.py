"""The bridge as a child process of the DSH plugin. It starts only after a login, and exits when stdin closes."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from dsh_vision.channels.transport import bridge_client
from dsh_vision.config import load_config
from dsh_vision.errors import ConfigError
from dsh_vision.polling import Deadline

from .login_state import Login, load_login

logger = logging.getLogger(__name__)

_LOCAL_DRIVER_TIMEOUT_SECONDS = 30.0
_REMOTE_DRIVER_TIMEOUT_SECONDS = 2.0  # a driver on Windows retries every 0.5 s, but may not be running
_LOGOUT_POLL_INTERVAL_SECONDS = 1.0


def is_autostart_needed() -> bool:
    """Return whether the user has set up the bridge, the config can use it, and no queue is running."""
    if not load_login():
        # Under WSL the login is on Windows. The queue alone sends nothing: the user connects a driver to its URL.
        if not bridge_client.load_endpoint():
            return False
        from dsh_vision.channels.transport.process import is_wsl

        if not is_wsl():
            return False
    config = load_config()
    return (config.order is None or "web" in config.channel_names) and not bridge_client.find_running_queue()


def run_bridge(*, headless: bool, on_ready: Callable[[], None]) -> None:
    """Host the queue, plus the driver if the login is on this machine. Return immediately if neither is needed."""
    if not is_autostart_needed():
        return
    from filelock import FileLock

    login = load_login()
    with ExitStack() as stack:
        with FileLock(
            bridge_client.get_state_directory() / "autostart.lock"
        ):  # several DSH processes can start together
            if bridge_client.find_running_queue():
                return
            queue_url = _start_queue(stack, allow_port_change=bool(login))
        stop_event = threading.Event()
        timeout_seconds = _LOCAL_DRIVER_TIMEOUT_SECONDS if login else _REMOTE_DRIVER_TIMEOUT_SECONDS
        threading.Thread(target=_monitor_parent, args=(timeout_seconds, on_ready, stop_event), daemon=True).start()
        if login:
            _run_driver(queue_url, login, headless, stop_event)
        else:
            stop_event.wait()


def _start_queue(stack: ExitStack, *, allow_port_change: bool) -> str:
    from .queue_server import host_queue

    try:
        return stack.enter_context(host_queue(None)).url
    except ConfigError as error:
        if not allow_port_change:
            raise
        logger.info("%s; using a free port", error.cause)
        return stack.enter_context(host_queue(0)).url


def _monitor_parent(driver_timeout_seconds: float, on_ready: Callable[[], None], stop_event: threading.Event) -> None:
    """Call `on_ready` once a driver polls, then set `stop_event` at the end of stdin, even if DSH was killed."""
    try:
        for interval_seconds in Deadline.from_timeout(driver_timeout_seconds).iter_poll_intervals():
            if bridge_client.has_driver():
                break
            time.sleep(interval_seconds)
        on_ready()
        while os.read(sys.stdin.fileno(), 1):
            pass
    finally:
        stop_event.set()


def _run_driver(queue_url: str, login: Login, headless: bool, stop_event: threading.Event) -> None:
    import asyncio

    from .browser import BrowserOptions, has_display
    from .driver import run_driver

    async def run_until_stopped() -> None:
        options = BrowserOptions(login.browser, headless=headless or not has_display())
        task = asyncio.create_task(run_driver(queue_url, options, logger.info, preload_page=False))
        while not task.done() and load_login():
            if await asyncio.to_thread(stop_event.wait, _LOGOUT_POLL_INTERVAL_SECONDS):
                break
        if task.cancel():
            await asyncio.wait([task])
        else:
            task.result()

    asyncio.run(run_until_stopped())
