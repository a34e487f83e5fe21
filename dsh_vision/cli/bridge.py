"""`dshv bridge`: Doubao's web page as a channel, through the user's own browser."""

import re
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from dsh_vision.bridge import login_state, site_config
from dsh_vision.channels import ChannelError
from dsh_vision.channels.transport import bridge_client
from dsh_vision.cli.console import print_note
from dsh_vision.cli.signals import cancel_tasks_on_signals
from dsh_vision.config import load_config
from dsh_vision.errors import ConfigError, UsageError
from dsh_vision.polling import Deadline

app = typer.Typer(help="Ask Doubao's web page, with no key, through your own browser.", no_args_is_help=True)

PortOption = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The queue's port: the last one used, at first 9340. 0 takes any.")
]
BrowserOption = Annotated[
    str | None,
    typer.Option("--browser", metavar="PROGRAM", help="Chrome, Edge or Chromium; by default the first found."),
]
HeadlessOption = Annotated[bool, typer.Option("--headless", help="Show no window.")]

_SHUTDOWN_TIMEOUT_SECONDS = 10

# Page state -> (browser status, login status, remedy)
_STATUS_BY_PAGE_STATE: dict[bridge_client.DriverState, tuple[str, str, str]] = {
    "ready": ("ok", "ok", ""),
    "unknown": ("ok", "unknown", ""),
    "loading": ("ok", "unknown", "The page has no input field yet. If that persists, check the bridge's window."),
    "no-browser": ("missing", "unknown", "The browser is not open. The next question opens it."),
    "logged-out": ("ok", "missing", site_config.BLOCKING_STATES["logged-out"].message),
    "captcha": ("ok", "captcha", site_config.BLOCKING_STATES["captcha"].message),
    "agent-mode": ("ok", "ok", site_config.BLOCKING_STATES["agent-mode"].message),
}


@app.command("login")
def log_in(executable: BrowserOption = None) -> None:
    """Open the bridge's own browser profile, for you to log in once.

    From then on, the DSH plugin runs the bridge and sends pasted images to Doubao.

    Examples:
        dshv bridge login
    """
    import asyncio

    _require_playwright()
    from dsh_vision.bridge import browser, driver

    cancel_tasks_on_signals()
    executable = str(browser.find_executable(executable))
    print_note("After you log in, images that are pasted in DSH go to Doubao. `dshv bridge logout` ends that.")
    if not asyncio.run(driver.run_login(browser.BrowserOptions(executable), print_note)):
        login_state.revoke_login()
        raise ChannelError("The window was closed before a login was detected.", "Run `dshv bridge login` again.")
    login_state.save_login(login_state.Login(executable))
    print_note("The DSH plugin now starts the bridge itself. Without DSH, start it with `dshv bridge run`.")
    _warn_if_not_in_order()


@app.command("logout")
def log_out() -> None:
    """Delete the saved login, and stop the DSH plugin from running the bridge.

    Examples:
        dshv bridge logout
    """
    try:
        login_state.revoke_login()  # an autostarted bridge exits when it sees this
        for interval_seconds in Deadline.from_timeout(_SHUTDOWN_TIMEOUT_SECONDS).iter_poll_intervals():
            if not bridge_client.find_running_queue():  # the queue stops after the browser has closed
                break
            time.sleep(interval_seconds)
        else:
            raise ConfigError("The bridge is still running.", "Stop it, then run this again.")
        profiles = login_state.delete_profiles()
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}", "Close the bridge's window, and retry.") from error
    print("\n".join(f"Deleted {profile}" for profile in profiles) or "No login is saved.")


@app.command("run")
def run_bridge(
    port: PortOption = None,
    queue: Annotated[str | None, typer.Option(metavar="URL", help="Poll this queue instead of hosting one.")] = None,
    cdp: Annotated[str | None, typer.Option(metavar="URL", help="Attach to the browser that listens there.")] = None,
    executable: BrowserOption = None,
    headless: HeadlessOption = False,
) -> None:
    """Host the queue and drive the browser, until interrupted.

    Examples:
        dshv bridge run
        dshv bridge run --headless --port 9341
    """
    import asyncio

    if queue is not None and not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[!-~]*)?", queue):
        raise UsageError("--queue takes an http:// URL.", "Pass the URL that `dshv bridge serve` printed.")
    if queue and port is not None:
        raise UsageError("--port applies only to a queue that is hosted here.", "Omit --port or --queue.")
    if cdp and (executable or headless):
        raise UsageError("--cdp attaches to a running browser.", "Omit --browser and --headless.")
    _require_playwright()
    from dsh_vision.bridge import browser, driver

    cancel_tasks_on_signals()
    options = browser.BrowserOptions(executable, cdp, headless)
    with ExitStack() as stack:
        asyncio.run(driver.run_driver(queue or _start_queue(port, stack), options, print_note))


@app.command("serve")
def serve_queue(port: PortOption = None) -> None:
    """Host the queue alone, and print its URL.

    Use it in WSL, for a driver on Windows.

    Examples:
        dshv bridge serve
    """
    cancel_tasks_on_signals()
    with ExitStack() as stack:
        print_note(f"Where the browser is, run: dshv bridge run --queue {_start_queue(port, stack)}")
        while True:
            time.sleep(3600)


@app.command("autostart", hidden=True)
def autostart_bridge(headless: HeadlessOption = False) -> None:
    """Run the bridge for the DSH plugin until stdin closes. Prints one line when it is ready."""
    from dsh_vision.bridge import autostart

    if login_state.load_login():
        _require_playwright()
    cancel_tasks_on_signals()
    autostart.run_bridge(headless=headless, on_ready=lambda: print("ready", flush=True))


@app.command("status")
def print_status(as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON.")] = False) -> None:
    """ModelResponse which of queue, browser and login is missing.

    The exit code is 4 if any is.

    Examples:
        dshv bridge status
    """
    endpoint, status = bridge_client.find_running_queue() or (None, None)
    if not status:
        browser_status, login_status, remedy = (
            "unknown",
            "unknown",
            f"The bridge is not running. {bridge_client.START_HINT}",
        )
    elif status.driver:
        browser_status, login_status, remedy = _STATUS_BY_PAGE_STATE[status.driver]
    else:
        browser_status, login_status = "missing", "unknown"
        remedy = "No driver is polling. Run `dshv bridge run --queue URL`, with the URL that `bridge serve` printed."
    components = {"queue": "ok" if status else "missing", "browser": browser_status, "login": login_status}
    if as_json:
        print(
            msgspec.json.encode(
                components | {"port": endpoint and endpoint.port, "jobs": status and status.jobs}
            ).decode()
        )
    else:
        print("\n".join(f"{name:9}{state}" for name, state in components.items()), flush=True)
    if remedy:
        raise ChannelError(remedy)


def _start_queue(port: int | None, stack: ExitStack) -> str:
    from dsh_vision.bridge import queue_server

    _warn_if_not_in_order()
    url = stack.enter_context(queue_server.host_queue(port)).url
    print(url, flush=True)
    return url


def _warn_if_not_in_order() -> None:
    if (order := load_config().order) is not None and "web" not in order:
        print_note(
            "Your config's `order` omits this channel, so only --channel web uses it. `dshv channel add web` adds it."
        )


def _require_playwright() -> None:
    """Raise ConfigError with an install command that targets this environment and needs no index entry for dshv."""
    if find_spec("playwright"):
        return
    if find_spec("pip"):
        arguments = [sys.executable, "-m", "pip", "install", "playwright"]
    elif (Path(sys.prefix) / "pipx_metadata.json").exists():
        arguments = ["pipx", "inject", "dshv", "playwright"]
    else:
        arguments = ["uv", "pip", "install", "--python", sys.executable, "playwright"]
    command = subprocess.list2cmdline(arguments) if sys.platform == "win32" else shlex.join(arguments)
    raise ConfigError("The driver needs Playwright, which is the extra dshv[bridge].", f"Install it with: {command}")
