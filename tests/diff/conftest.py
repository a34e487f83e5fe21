"""A Chromium renderer, and `compare_images` with the real OCR engine."""

import shutil

import numpy as np
import pytest

from dsh_vision.diff.engine import compare_images
from dsh_vision.ocr.engine import Engine
from tests.bench.screens import pairs
from tests.bench.screens.appearance import Appearance, list_installed_fonts

APPEARANCE = Appearance()


@pytest.fixture(scope="package")
def render():
    if not shutil.which("chromium") or not {APPEARANCE.text_font, APPEARANCE.chinese_font} <= list_installed_fonts():
        pytest.skip("needs Chromium, fonts-liberation and fonts-noto-cjk")
    with pairs.open_renderer() as render:
        yield render


@pytest.fixture(scope="package")
def compare():
    engine = Engine()
    return lambda before, after, **options: compare_images(
        np.asarray(before), np.asarray(after), engine.read_page, **options
    )
