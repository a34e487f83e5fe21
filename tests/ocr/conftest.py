import shutil
import subprocess

import numpy as np
import pytest

from dsh_vision.ocr.engine import Engine
from tests.browser import capture_screenshot, open_html_loader

FONTS = "Liberation Sans", "Liberation Mono", "Noto Sans CJK SC"
STYLE = """
body { margin: 16px; font: 15px/1.5 "Liberation Sans", "Noto Sans CJK SC" }
pre { font: 14px/1.4 "Liberation Mono", "Noto Sans CJK SC"; margin: 0 }
table { border-collapse: collapse } td { padding: 6px 16px }
"""


@pytest.fixture(scope="session")
def read_page():
    """Read a Pillow image with the real models."""
    engine = Engine()
    return lambda image, *args, **options: engine.read_page(np.asarray(image.convert("RGB")), *args, **options)


@pytest.fixture(scope="package")
def render_html():
    """Render some HTML in Chromium and return the screenshot."""
    if not shutil.which("fc-list"):
        pytest.skip("needs fontconfig")
    installed = subprocess.run(["fc-list"], capture_output=True, text=True, check=True).stdout
    if not all(font in installed for font in FONTS):
        pytest.skip("needs fonts-liberation and fonts-noto-cjk")
    with open_html_loader() as load_html:

        def render(body, css="", width=760, scale=1):
            page = load_html(f"<!doctype html><meta charset=utf-8><style>{STYLE}{css}</style>{body}", width, 60, scale)
            return capture_screenshot(page, full_page=True)

        yield render
