"""Launch Chromium, and save its viewport with the labels that the DOM gives."""

import base64
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

BROWSER_DIRECTORY = Path(__file__).parent / "browser"
MIN_TEXT_CONTRAST = 40  # of 255
MIN_CONTROL_CONTRAST = 8  # of 255
BOX_LIST_FIELDS = ("ignore", "icons", "charts", "decorations", "occluders")
FONT_CONFIG = """<fontconfig><include>/etc/fonts/fonts.conf</include><match target="font">
<edit name="rgba" mode="assign"><const>{subpixel_order}</const></edit>
<edit name="lcdfilter" mode="assign"><const>lcddefault</const></edit>
<edit name="hintstyle" mode="assign"><const>hint{hinting}</const></edit></match></fontconfig>"""

type Labels = dict[str, Any]


@contextmanager
def open_page(has_subpixel_text: bool, hinting: str) -> Iterator[Page]:
    """Yield a page of a new Chromium that resolves no host name. `hinting` is `none`, `slight` or `full`."""
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        config_path = Path(directory, "fonts.conf")
        subpixel_order = "rgb" if has_subpixel_text else "none"
        config_path.write_text(FONT_CONFIG.format(subpixel_order=subpixel_order, hinting=hinting))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[
                "--enable-lcd-text" if has_subpixel_text else "--disable-lcd-text",
                f"--font-render-hinting={hinting}",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--no-proxy-server",
                "--disable-gpu",
            ],
            ignore_default_args=["--hide-scrollbars"],
            env={**os.environ, "FONTCONFIG_FILE": str(config_path)},
        )
        yield browser.new_page(no_viewport=True, bypass_csp=True)
        browser.close()


class ScreenCapture:
    """Captures one page at any viewport size and scale."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.session = page.context.new_cdp_session(page)
        self.scale = 1.0
        self.extract_script = (BROWSER_DIRECTORY / "extract.js").read_text()

    def set_viewport(self, width: int, height: int, scale: float) -> None:
        self.scale = scale
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.session.send("Emulation.setDeviceMetricsOverride", metrics)

    def save(self, image_path: Path, source: str, is_generated: bool, ignore_selector: str = "") -> None:
        """Write the lossless image, then the labels beside it; the label file marks a complete pair."""
        options = {"isGenerated": is_generated, "ignoreSelector": ignore_selector}
        labels = json.loads(self.page.evaluate(self.extract_script, options))
        screenshot = self.session.send("Page.captureScreenshot", {"optimizeForSpeed": True})
        image = Image.open(io.BytesIO(base64.b64decode(screenshot["data"]))).convert("RGB")
        scale_labels(labels, self.scale)
        remove_invisible_labels(labels, np.asarray(image.convert("L")))
        image.save(image_path, lossless=True, method=1, quality=10)
        partial_path = image_path.with_suffix(".partial")
        header = {"source": source, "size": image.size, "scale": self.scale}
        partial_path.write_text(json.dumps(header | labels, ensure_ascii=False), encoding="utf-8")
        partial_path.rename(image_path.with_suffix(".json"))


def scale_labels(labels: Labels, scale: float) -> None:
    """Convert every coordinate in `labels` from CSS pixels to image pixels."""

    def scale_box(box: list[float]) -> list[int]:
        return [round(value * scale) for value in box]

    for field in BOX_LIST_FIELDS:
        labels[field] = [scale_box(box) for box in labels[field]]
    for entry in labels["lines"] + labels["tables"] + labels["elements"]:
        entry["box"] = scale_box(entry["box"])
    for table in labels["tables"]:
        table["header"] = table["header"] and scale_box(table["header"])
    for line in labels["lines"]:
        line["font_size"] = round(line["font_size"] * scale, 1)
        line["char_edges"] = [[round(x * scale, 1) for x in edges] for edges in line["char_edges"]]


def remove_invisible_labels(labels: Labels, gray: np.ndarray) -> None:
    """Move the lines and elements that have too little contrast in `gray` to `ignore`."""
    for field, min_contrast, margin in (("lines", MIN_TEXT_CONTRAST, 0), ("elements", MIN_CONTROL_CONTRAST, 2)):
        visible_entries = []
        for entry in labels[field]:
            left, top, right, bottom = entry["box"]
            crop = gray[max(0, top - margin) : max(0, bottom + margin), max(0, left - margin) : max(0, right + margin)]
            if crop.size and np.ptp(crop) >= min_contrast:
                visible_entries.append(entry)
            else:
                labels["ignore"].append(entry["box"])
        labels[field] = visible_entries
