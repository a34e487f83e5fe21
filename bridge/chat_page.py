"""Page object for the chat: open a new chat, upload the images, insert the prompt, send once, and read the reply."""

import asyncio
import logging
import mimetypes
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from playwright.async_api import Error, Locator, Page

from dsh_vision.channels import ChannelError
from dsh_vision.channels.transport.bridge_client import DriverState, get_state_directory
from dsh_vision.store.location import create_private_directory

from .protocol import Image, Task
from .site_config import BLOCKING_STATES, SiteConfig, get_override_path

logger = logging.getLogger(__name__)

_DEFAULT_PROMPT = "用中文详细描述图片内容"  # the dsh-vision plugin's default

_POLL_INTERVAL_SECONDS = 0.03
_RENDER_DELAY_SECONDS = 0.2  # the last tokens can render after the completion signal
_SEND_BUTTON_TIMEOUT_SECONDS = 1.0  # the button may appear only after the editor has text
_SCREENSHOT_TIMEOUT_MS = 5000
_UPLOAD_TIMEOUT_FACTOR = 3  # times the step timeout
_MAX_CODE_BLOCK_LABEL_CHARS = 40  # text around a reply that is one code block: language, "copy", a greeting
_MAX_PAGE_ERROR_CHARS = 100

_COUNT_LOADED_SCRIPT = """cards => cards.filter(card =>
    [card, ...card.querySelectorAll('img')].every(img => img.tagName != 'IMG' || (img.complete && img.naturalWidth))
).length"""
_GET_EDITOR_TEXT_SCRIPT = "editors => editors.map(editor => editor.value ?? editor.textContent)[0] ?? ''"
_IS_ENABLED_SCRIPT = """buttons => buttons.length > 0 && ![buttons[0], ...buttons[0].querySelectorAll('button')].some(
    button => button.matches(':disabled, [aria-disabled="true"], [data-loading="true"]'))"""
_GET_LAST_REPLY_SCRIPT = """replies => replies.slice(-1).map(reply => [
    reply.innerText, ...[...reply.querySelectorAll('pre')].map(pre => (pre.querySelector('code') ?? pre).textContent)
])[0] ?? ['']"""


class ChatPage:
    """`upload_directory` must be readable by the browser process."""

    def __init__(self, page: Page, site: SiteConfig, upload_directory: Path) -> None:
        self.page = page
        self.site = site
        self._upload_directory = upload_directory
        self._empty_chat_url: str | None = None  # set from `open_new_chat` until the chat is used

    async def get_state(self) -> DriverState:
        return await self._get_blocking_state() or ("ready" if await self._find_elements("input") else "loading")

    async def open_new_chat(self) -> None:
        """Also called between jobs, so that the next job does not wait for the page to load."""
        step = "opening a new chat"
        await self._raise_if_blocked()
        if self._empty_chat_url == self.page.url and await self._is_empty() and await self._find_elements("input"):
            return
        await self.page.goto(self.site.url, wait_until="domcontentloaded")
        await self._wait_for_elements(step, "input")
        if not await self._is_empty():
            await (await self._wait_for_elements(step, "new_chat")).first.click()
            await self._wait_until(step, "new_chat", self._is_empty)
        self._empty_chat_url = self.page.url
        await self._raise_if_blocked()

    async def run_task(self, task: Task) -> str:
        await self.open_new_chat()
        self._empty_chat_url = None
        # The browser reads files many times faster than Playwright transfers buffers.
        with TemporaryDirectory(
            dir=create_private_directory(self._upload_directory), ignore_cleanup_errors=True
        ) as directory:
            await self._upload_files(_write_images(task.images, Path(directory)))
            await self._insert_prompt(task.prompt.strip() or _DEFAULT_PROMPT)
            previous_reply = await self._read_reply()
            await self._send_prompt()
            return await self._wait_for_complete_reply(previous_reply)

    async def _is_empty(self) -> bool:
        return not await self._is_visible("question", "uploaded")

    async def _upload_files(self, paths: list[Path]) -> None:
        step, selected_count = "uploading the images", 0
        cards: Locator | None = None

        async def raise_if_upload_failed() -> None:
            if failure := await self._find_elements("upload_failed"):
                message = " ".join((await failure.first.inner_text()).split())[:_MAX_PAGE_ERROR_CHARS]
                remedy = "The question was not sent. Retry, or send fewer images."
                raise ChannelError(f"{step}: the page says: {message}", remedy)

        async def is_selection_accepted() -> bool:
            nonlocal cards
            cards = cards or await self._find_elements("uploaded")
            if cards and await cards.count() >= selected_count:
                return True
            await raise_if_upload_failed()
            return False

        async def is_upload_complete() -> bool:
            cards = await self._find_elements("uploaded")
            loaded_count = await cards.evaluate_all(_COUNT_LOADED_SCRIPT) if cards else 0
            is_complete = loaded_count >= selected_count and not await self._is_visible("uploading")
            await raise_if_upload_failed()  # checked last, because a failure also removes the progress indicator
            return is_complete

        file_input = (await self._wait_for_elements(step, "upload", visible=False)).first
        while selected_count < len(paths):
            accepts_all = not selected_count and await file_input.get_attribute("multiple") is not None
            batch = paths if accepts_all else [paths[selected_count]]
            await file_input.set_input_files(batch)
            selected_count += len(batch)
            condition = is_selection_accepted if selected_count < len(paths) else is_upload_complete
            await self._wait_until(step, "uploaded", condition, timeout_factor=_UPLOAD_TIMEOUT_FACTOR)

    async def _insert_prompt(self, prompt: str) -> None:
        """Replace the editor's content in one operation, because a typed newline would send the message."""
        step = "inserting the prompt"
        await (await self._wait_for_elements(step, "input")).first.fill(prompt)

        async def is_prompt_inserted() -> bool:
            return await self._read_editor_text() == "".join(prompt.split())

        await self._wait_until(step, "input", is_prompt_inserted)

    async def _read_editor_text(self) -> str:
        """Return the text without whitespace, which each editor normalizes differently."""
        editor = await self._find_elements("input")
        return "".join((await editor.evaluate_all(_GET_EDITOR_TEXT_SCRIPT)).split()) if editor else ""

    async def _send_prompt(self) -> None:
        step, button_deadline = "sending", time.monotonic() + _SEND_BUTTON_TIMEOUT_SECONDS

        async def can_send() -> bool:
            button = await self._find_elements("send")
            return await button.evaluate_all(_IS_ENABLED_SCRIPT) if button else time.monotonic() > button_deadline

        async def is_sent() -> bool:
            return not await self._read_editor_text() or await self._is_visible("question")

        await self._wait_until(step, "send", can_send)
        await self._raise_if_blocked()
        if button := await self._find_elements("send"):
            await button.first.click()
        else:
            await (await self._wait_for_elements(step, "input")).first.press("Enter")
        await self._wait_until(step, "send", is_sent)

    async def _read_reply(self) -> str:
        """Return the last reply. If a code block makes up most of it, return that block's exact DOM text."""
        replies = await self._find_elements("reply")
        texts: list[str] = await replies.evaluate_all(_GET_LAST_REPLY_SCRIPT) if replies else [""]
        rendered_text, code = texts[0], max(texts[1:], key=len, default="")
        is_mostly_code = len(rendered_text) - len(code) <= max(len(code), _MAX_CODE_BLOCK_LABEL_CHARS)
        return code if code and is_mostly_code else rendered_text.strip()

    async def _wait_for_complete_reply(self, previous_reply: str) -> str:
        """Without a completion signal, wait for the long idle timeout, because a model can pause mid-reply."""
        text, last_change_time, has_seen_signal = previous_reply, time.monotonic(), False
        while True:
            is_generating, is_finished = await asyncio.gather(
                self._is_visible("generating"), self._is_visible("finished")
            )
            latest_text, now = await self._read_reply(), time.monotonic()
            if is_generating or latest_text != text:
                text, last_change_time = latest_text, now
            has_seen_signal |= is_generating or is_finished
            if text and text != previous_reply:
                # For JSON, validity is a more reliable signal than a stop button that has disappeared.
                is_complete = is_finished or (_is_json(text) if text.lstrip().startswith("{") else has_seen_signal)
                if now - last_change_time > (_RENDER_DELAY_SECONDS if is_complete else self.site.idle_timeout_seconds):
                    return text
            elif now - last_change_time > self.site.step_timeout_seconds:
                raise await self._create_timeout_error("reading the reply", "reply")
            await self._raise_if_blocked()
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def _find_elements(self, selector_name: str, *, visible: bool = True) -> Locator | None:
        """Return the elements of the first selector in the list `selector_name` that matches any."""
        for selector in self.site.selectors[selector_name]:
            locator = self.page.locator(selector).filter(visible=visible or None)
            if await locator.count():
                return locator
        return None

    async def _is_visible(self, *selector_names: str) -> bool:
        """Return whether any selector in those lists matches a visible element, in one round trip."""
        locators = [self.page.locator(selector) for name in selector_names for selector in self.site.selectors[name]]
        return bool(locators and await reduce(Locator.or_, locators).filter(visible=True).count())

    async def _wait_for_elements(self, step: str, selector_name: str, *, visible: bool = True) -> Locator:
        return await self._wait_until(step, selector_name, lambda: self._find_elements(selector_name, visible=visible))

    async def _wait_until[T](
        self, step: str, selector_name: str, condition: Callable[[], Awaitable[T | None]], timeout_factor: int = 1
    ) -> T:
        """Poll `condition` and return its first truthy result. `step` and `selector_name` label a timeout."""
        logger.debug("%s: waiting for `%s`", step, selector_name)
        deadline = time.monotonic() + timeout_factor * self.site.step_timeout_seconds
        while not (result := await condition()):
            await self._raise_if_blocked()
            if time.monotonic() > deadline:
                raise await self._create_timeout_error(step, selector_name)
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
        return result

    async def _get_blocking_state(self) -> DriverState | None:
        selector_names = [state.selector_name for state in BLOCKING_STATES.values()]
        if not await self._is_visible(*selector_names):
            return None
        matches = await asyncio.gather(*map(self._find_elements, selector_names))
        return next((state for state, match in zip(BLOCKING_STATES, matches, strict=True) if match), None)

    async def _raise_if_blocked(self) -> None:
        if state := await self._get_blocking_state():
            raise ChannelError(BLOCKING_STATES[state].cause, BLOCKING_STATES[state].remedy)

    async def _create_timeout_error(self, step: str, selector_name: str) -> ChannelError:
        if await self._find_elements(selector_name, visible=False):
            cause = f"timed out, although a `{selector_name}` selector matches"
        else:
            cause = f"no `{selector_name}` selector matches"
        remedy = f"If the page has changed, override the selector in {get_override_path()} (see docs/bridge.md)."
        with suppress(Error, OSError):
            screenshot_path = create_private_directory(get_state_directory()) / f"timeout-{selector_name}.png"
            await self.page.screenshot(path=screenshot_path, timeout=_SCREENSHOT_TIMEOUT_MS)
            remedy = f"A screenshot is in {screenshot_path}. {remedy}"
        return ChannelError(f"{step}: {cause}", remedy)


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except msgspec.DecodeError:
        return False
    return True


def _write_images(images: list[Image], directory: Path) -> list[Path]:
    paths = []
    for number, image in enumerate(images, 1):
        paths.append(directory / f"image-{number}{mimetypes.guess_extension(image.mime) or '.png'}")
        paths[-1].write_bytes(image.b64)
    return paths
