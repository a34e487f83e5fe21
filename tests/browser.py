"""Chromium for tests and benchmarks."""

import io
import shutil
from contextlib import contextmanager
from functools import cache

import pytest
from PIL import Image

CHROMIUM = shutil.which("chromium")
# Needs a third of the CPU time, but rasterizes text differently: use it only where no test depends on the pixels.
HEADLESS_CHROMIUM = shutil.which("chromium-headless-shell") or CHROMIUM


@contextmanager
def launch_browser(executable=CHROMIUM):
    """Yield a Playwright browser. Its event loop breaks `asyncio.run`, so do not use it in a session fixture."""
    if not executable:
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@contextmanager
def open_html_loader():
    """Yield `load_html(html, width, height, scale)`, which returns the page that shows `html`.

    There is one page for each `scale`, because a new page costs a second of CPU time.
    """
    with launch_browser() as browser:
        get_page = cache(lambda scale: browser.new_page(device_scale_factor=scale))

        def load_html(html, width, height, scale=1):
            page = get_page(scale)
            page.set_viewport_size({"width": width, "height": height})
            page.set_content(html)
            return page

        yield load_html


def capture_screenshot(page, **options):
    return Image.open(io.BytesIO(page.screenshot(**options))).convert("RGB")
