"""Browser lifecycle: find the executable, launch it or attach over CDP, and reopen it after it closes."""

import asyncio
import logging
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import httpx
from msgspec import Struct
from playwright.async_api import Error, Page, Playwright, async_playwright
from playwright.async_api import TimeoutError as PageTimeoutError

from dsh_vision.channels import ChannelError
from dsh_vision.channels.transport.bridge_client import DriverState, get_state_directory
from dsh_vision.errors import ConfigError
from dsh_vision.store.location import create_private_directory

from .chat_page import ChatPage
from .login_state import get_browser_data_directory
from .protocol import Task
from .site_config import get_override_path, load_site_config

logger = logging.getLogger(__name__)

_COMMANDS = ("google-chrome", "google-chrome-stable", "microsoft-edge", "chromium", "chromium-browser")
_MAC_APPS = ("Google Chrome", "Microsoft Edge", "Chromium")
_WINDOWS_EXECUTABLES = (
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "Chromium/Application/chrome.exe",
)
_WSL_HINT = "Under WSL, run `dshv bridge serve` here and the driver on Windows."
_STATE_QUERY_TIMEOUT_SECONDS = 3
_CLOSE_TIMEOUT_SECONDS = 5
_CDP_DISCOVERY_TIMEOUT_SECONDS = 30


class BrowserOptions(Struct, frozen=True):
    """Attach to `cdp_url` if it is set; otherwise launch `executable`, by default the first browser installed."""

    executable: str | None = None
    cdp_url: str | None = None
    headless: bool = False


def find_executable(name: str | None) -> Path:
    variables = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
    windows_roots = [os.environ[variable] for variable in variables if variable in os.environ]
    candidates = [
        *_COMMANDS,
        *(f"{root}/Applications/{app}.app/Contents/MacOS/{app}" for app in _MAC_APPS for root in ("", Path.home())),
        *(f"{root}/{executable}" for executable in _WINDOWS_EXECUTABLES for root in windows_roots),
    ]
    if path := next(filter(None, map(shutil.which, [name] if name else candidates)), None):
        return Path(path).absolute()
    if name:
        raise ConfigError(f"{name}: no such program", "Pass the path of Chrome, Edge or Chromium to --browser.")
    raise ConfigError("Found no Chrome, Edge or Chromium.", f"Install one, or name it with --browser. {_WSL_HINT}")


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


class Browser:
    """Converts every Playwright error to a DshvError."""

    def __init__(self, playwright: Playwright, options: BrowserOptions) -> None:
        self._playwright = playwright
        self._options = options
        self._chat: ChatPage | None = None
        self._exit_stack = AsyncExitStack()

    async def get_page_state(self) -> DriverState:
        """Query the page without launching the browser or navigating."""
        if not self._chat or self._chat.page.is_closed():
            return "no-browser"
        try:
            return await asyncio.wait_for(self._chat.get_state(), _STATE_QUERY_TIMEOUT_SECONDS)
        except Error, TimeoutError:
            return "loading"

    async def open_new_chat(self) -> None:
        async with self._use_chat() as chat:
            await chat.open_new_chat()

    async def run_task(self, task: Task) -> str:
        async with self._use_chat() as chat:
            return await chat.run_task(task)

    async def bring_to_front(self) -> None:
        if self._chat:
            with suppress(Error):
                await self._chat.page.bring_to_front()

    async def close(self) -> None:
        self._chat = None
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(self._exit_stack.aclose(), _CLOSE_TIMEOUT_SECONDS)

    @asynccontextmanager
    async def _use_chat(self) -> AsyncIterator[ChatPage]:
        site = load_site_config()  # reloaded on every use, so that a selector override needs no restart
        if not self._chat or self._chat.page.is_closed():
            await self.close()
            if cdp_url := self._options.cdp_url:
                self._chat = ChatPage(await self._attach(cdp_url), site, get_state_directory())
            else:
                executable = find_executable(self._options.executable)
                data_directory = get_browser_data_directory(executable)
                self._chat = ChatPage(await self._launch(executable, data_directory), site, data_directory)
        chat = self._chat
        chat.site = site
        chat.page.set_default_timeout(site.step_timeout_seconds * 1000)
        try:
            yield chat
        except Error as error:
            message = _get_first_line(error)
            if "net::" in message or (isinstance(error, PageTimeoutError) and "goto" in message):
                raise ChannelError(f"opening the page: {message}", "Check the browser's network.") from error
            if chat.page.is_closed() or "closed" in message or "crashed" in message:
                await self.close()
                remedy = "The question is not resent. Ask again: the bridge reopens the browser."
                raise ChannelError("driving the page: the browser was closed", remedy) from error
            remedy = f"Check the bridge's window, and any selectors in {get_override_path()}."
            raise ChannelError(f"driving the page: {message}", remedy) from error

    async def _attach(self, cdp_url: str) -> Page:
        """Open a new tab. Closing only disconnects, which leaves the user's browser and other tabs open."""
        try:
            browser = await self._playwright.chromium.connect_over_cdp(await _resolve_websocket_url(cdp_url))
            self._exit_stack.push_async_callback(browser.close)
            page = await browser.contexts[0].new_page()
        except (Error, httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError) as error:
            remedy = "Start it with --remote-debugging-port=9333 and its own --user-data-dir, or omit --cdp."
            raise ConfigError(f"attaching to the browser: {_get_first_line(error)}", remedy) from error
        self._exit_stack.push_async_callback(page.close)
        return page

    async def _launch(self, executable: Path, data_directory: Path) -> Page:
        """Playwright connects through a pipe. A debugging port would expose the login to every local process."""
        if not self._options.headless and not has_display():
            raise ConfigError("starting the browser: there is no display", f"Run this on a desktop. {_WSL_HINT}")
        logger.debug("launching %s with its profile in %s", executable, data_directory)
        try:
            context = await self._playwright.chromium.launch_persistent_context(
                create_private_directory(create_private_directory(data_directory) / "profile"),
                executable_path=executable,
                headless=self._options.headless,
                chromium_sandbox=sys.platform == "win32" or os.geteuid() != 0,  # the sandbox does not start as root
                no_viewport=True,
                accept_downloads=False,
                handle_sigint=False,
            )
            self._exit_stack.push_async_callback(context.close)
            return context.pages[0] if context.pages else await context.new_page()
        except (Error, OSError) as error:
            remedy = "Close any other window of the bridge, or name another program with --browser."
            if "sandboxing failed" in str(error) or "No usable sandbox" in str(error):
                remedy = "Its sandbox cannot start here. Install the system package of the browser, or use --cdp."
            raise ConfigError(f"starting {executable.name}: {_get_first_line(error)}", remedy) from error


@asynccontextmanager
async def open_browser(options: BrowserOptions) -> AsyncIterator[Browser]:
    async with async_playwright() as playwright:
        browser = Browser(playwright, options)
        try:
            yield browser
        finally:
            await browser.close()


async def _resolve_websocket_url(cdp_url: str) -> str:
    """Fetch /json/version directly. Playwright would send that request through HTTP_PROXY, even for loopback."""
    url = httpx.URL(cdp_url)
    if url.scheme in ("ws", "wss"):
        return cdp_url
    async with httpx.AsyncClient(trust_env=False, timeout=_CDP_DISCOVERY_TIMEOUT_SECONDS) as client:
        response = await client.get(url.copy_with(path=f"{url.path.rstrip('/')}/json/version"))
    return str(response.raise_for_status().json()["webSocketDebuggerUrl"])


def _get_first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
