"""The screen parser and element detection, on pages that Chromium renders, with the real models."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from dsh_vision.geometry import Box, contains_center, get_overlap_ratio
from dsh_vision.ocr.engine import Engine
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.engine import find_elements
from dsh_vision.scene.elements.ranges import locate_thumb
from dsh_vision.scene.elements.types import TOGGLE_ROLES
from dsh_vision.segmentation.screen_parser import DEFAULT_OPTIONS, parse_screen
from tests.browser import capture_screenshot, open_html_loader

STYLE = """
body { margin: 24px; font: 14px/1.5 "Liberation Sans" }
p { margin: 14px 0 } input, select, button { font: inherit } button { padding: 4px 16px }
.switch { float: right; width: 40px; height: 22px; border-radius: 11px; background: #bbb }
.switch::after { content: ""; display: block; margin: 2px; width: 18px; height: 18px; border-radius: 9px;
  background: #fff }
.on { background: #2a7de1 } .on::after { margin-left: 20px }
table { border-collapse: collapse; margin: 20px 0 } td, th { padding: 6px 24px; border: 1px solid #ccc }
th { background: #eee }
"""
SETTINGS_PAGE = """
<h3>Delivery</h3>
<p><input type=checkbox checked> Send a receipt<p><input type=checkbox> Leave at the door
<p><input type=radio> Standard &emsp; <input type=radio checked> Express
<p>Track the parcel <span class="switch on"></span><p>Share my location <span class=switch></span>
<p>Recipient<br><input value="Ada Byron" style="padding: 4px 8px">
<p>Country <select style="padding: 4px; width: 150px"><option>Norway</select>
<p><button>Cancel</button> <button>Save changes</button>
"""
TABLE_PAGE = (
    "<h3>Stock</h3><p>These parts were counted on Monday.<table><tr><th>Part<th>Count<th>Price"
    + "".join(f"<tr><td>Bolt M{size}<td>{size * 37}<td>{size * 1.25:.2f}" for size in range(3, 9))
    + "</table><p>Prices include tax."
)


@pytest.fixture(scope="module")
def render_page():
    """Render HTML, and return its pixels and the box of `selector`."""
    with open_html_loader() as load_html:

        def render(body, selector="body", scale=1, color_scheme="light"):
            html = f"<!doctype html><style>:root{{color-scheme:{color_scheme}}}{STYLE}</style>{body}"
            page = load_html(html, 520, 460, scale)
            x, y, width, height = page.locator(selector).first.bounding_box().values()
            box = Box(*(round(value * scale) for value in (x, y, x + width, y + height)))
            return np.asarray(capture_screenshot(page)), box

        yield render


@pytest.fixture(scope="module")
def read_elements():
    engine = Engine()
    return lambda pixels: find_elements(pixels, parse_screen(pixels), engine.read_page(pixels).lines)


@pytest.mark.parametrize(("scale", "color_scheme"), [(1, "light"), (2, "dark")])
def test_controls_have_role_state_label_and_value(render_page, read_elements, scale, color_scheme):
    pixels, _ = render_page(SETTINGS_PAGE, scale=scale, color_scheme=color_scheme)
    assert {(element.role, element.name, element.state, element.value) for element in read_elements(pixels)} == {
        ("checkbox", "Send a receipt", ("checked",), ""),
        ("checkbox", "Leave at the door", ("unchecked",), ""),
        ("radio", "Standard", ("unchecked",), ""),
        ("radio", "Express", ("checked",), ""),
        ("switch", "Track the parcel", ("checked",), ""),
        ("switch", "Share my location", ("unchecked",), ""),
        ("textbox", "Recipient", (), "Ada Byron"),
        ("combobox", "Country", (), "Norway"),
        ("button", "Cancel", (), ""),
        ("button", "Save changes", (), ""),
    }


def test_swatches_and_round_glyphs_are_not_toggles(render_page, read_elements):
    swatch = (
        "<p><span style='display:inline-block;width:12px;height:12px;background:{0};border-radius:{1}px'></span> {0}"
    )
    swatches = "".join(swatch.format(*values) for values in [("crimson", 0), ("royalblue", 6), ("seagreen", 2)])
    pixels, _ = render_page(f"{swatches}<p>O 0 o Q D<pre>items = []\nif (done) return 0;</pre>")
    assert [element for element in read_elements(pixels) if element.role in TOGGLE_ROLES] == []


@pytest.mark.parametrize("scale", [1, 3])
def test_table_and_header_regions_are_in_source_pixels(render_page, scale):
    pixels, expected = render_page(TABLE_PAGE, "table", scale)
    screen_map = parse_screen(pixels)
    [table], [header] = (
        [region for region in screen_map.find_regions(name) if region.confidence > 0.7]
        for name in ("table", "table_header")
    )
    assert min(get_overlap_ratio(table.box, expected), get_overlap_ratio(expected, table.box)) > 0.85
    assert contains_center(expected._replace(bottom=expected.top + expected.height // 7), header.box)
    assert screen_map.find_marks() == []


@pytest.mark.parametrize(("shape", "method"), [("box", "rectangle"), ("ellipse", "ellipse")])
def test_drawn_mark_is_found(render_page, shape, method):
    image = Image.fromarray(render_page(TABLE_PAGE)[0])
    expected = Box(12, 48, 280, 96)
    getattr(ImageDraw.Draw(image), method)(expected, outline="#e81123", width=3)
    [mark] = parse_screen(np.asarray(image)).find_marks()
    assert mark.shape == shape
    assert np.abs(np.subtract(mark.box, expected)).max() <= 8


def test_tiles_give_the_same_masks_as_one_pass(render_page):
    pixels = np.tile(render_page(SETTINGS_PAGE)[0], (3, 2, 1))
    tiled = parse_screen(pixels, options=replace(DEFAULT_OPTIONS, tile_size_pixels=512))
    assert np.mean((tiled.get_mask("text") > 0.5) != (parse_screen(pixels).get_mask("text") > 0.5)) < 0.001


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (300, 1), (65, 63)])
def test_blank_image_of_any_size_has_no_elements(size):
    pixels = np.full((*size, 3), 255, np.uint8)
    assert find_elements(pixels, parse_screen(pixels), []) == []


def test_native_slider_and_wide_button_are_found_but_no_table_cell(render_page, read_elements):
    button = "<p><button style='width:400px;padding:8px;border:0;background:#1a62d6;color:#fff'>Continue</button>"
    pixels, _ = render_page(f"<p>Volume <input type=range value=70 style='width:240px'>{button}{TABLE_PAGE}")
    slider, button = read_elements(pixels)
    assert (slider.role, slider.name, button.role, button.name) == ("slider", "Volume", "button", "Continue")
    assert int(slider.value.removesuffix("%")) == pytest.approx(70, abs=2)


def test_check_mark_on_a_disc_is_no_checkbox():
    image = Image.new("RGB", (320, 120), "white")
    draw = ImageDraw.Draw(image)
    for top in (20, 50):
        draw.ellipse((20, top, 36, top + 16), "#1a9a1a")
        draw.line((24, top + 8, 27, top + 12, 33, top + 4), "white", 2)
        draw.text((44, top), "The service is running", "black", font_size=14)
    pixels = np.asarray(image)
    lines = [TextLine("The service is running", Box(44, top + 2, 190, top + 16), 1, []) for top in (20, 50)]
    assert [element for element in find_elements(pixels, parse_screen(pixels), lines) if element.role != "icon"] == []


@pytest.mark.parametrize(("head", "expected"), [("ellipse", 0.5), ("polygon", None)])
def test_thumb_is_told_from_an_arrowhead(head, expected):
    image = Image.new("RGB", (200, 24), "white")
    draw = ImageDraw.Draw(image)
    draw.line((2, 12, 197, 12), "gray", 3)
    getattr(draw, head)((91, 4, 108, 20) if head == "ellipse" else (91, 4, 108, 12, 91, 20), "blue")
    assert locate_thumb(np.asarray(image)) == pytest.approx(expected, abs=0.02)
