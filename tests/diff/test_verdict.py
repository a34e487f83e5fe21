"""`same` is a proof: any visible change is reported, and no codec or scale is."""

import io
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from dsh_vision.diff.engine import are_equivalent
from dsh_vision.diff.options import DiffOptions, SegmentationOptions
from dsh_vision.geometry import Box
from tests.diff.conftest import APPEARANCE

COMPONENTS = {
    "dot": '<b id=dot style="display: inline-block; padding: 5px; border-radius: 50%; background: #2da44e"></b>',
    "word": '<span id=word style="color: #1a7f37">up</span>',
    "link": '<span id=link style="color: #0969da">release notes</span>',
    "number": "<span id=number>1.75</span>",
    "box": "<input id=box type=checkbox>",
    "button": '<button id=button style="border: 1px solid #57606a">Deploy</button>',
    "rule": '<hr id=rule style="border: 0; border-top: 1px solid #bbb">',
}
PAGE = """<main style="width: 480px"><h2>Cluster status</h2><p>{dot} Scheduler started at 06:30</p>
<p>The replica in the second region is {word} again</p><p>Read the {link} before upgrading</p>
<p>Average load is {number} per core</p>{rule}<p>{box} Notify the owners</p>{button}</main>""".format(**COMPONENTS)
PAGE_BOX = 0, 0, 480, 360
EDITS = {
    "dot color": ("#2da44e", "#cf222e"),
    "word color": ("#1a7f37", "#cf222e"),
    "underline": ("#0969da", "#0969da; text-decoration: underline"),
    "decimal point": ("1.75", "175"),
    "comma": ("1.75", "1,75"),
    "minus sign": ("1.75", "-1.75"),
    "period": ("again", "again."),
    "checkbox": ("type=checkbox", "type=checkbox checked"),
}


@pytest.fixture(scope="module")
def capture(render):
    def capture_page(html, scale=1, appearance=APPEARANCE):
        return render(html, replace(appearance, scale=scale))[0].crop([edge * scale for edge in PAGE_BOX])

    return capture_page


def encode_image(image, image_format, quality):
    image.save(file := io.BytesIO(), image_format, quality=quality, speed=9)
    return Image.open(file).convert("RGB")


@pytest.mark.parametrize("seed", range(18))
def test_a_random_edit_of_one_component_is_never_same(capture, compare, seed):
    rng = Random(seed)
    appearance = replace(APPEARANCE, font_size=rng.choice([12, 14, 16]), theme=rng.choice(["light", "dark"]))
    component = rng.choice(list(COMPONENTS))
    declaration = rng.choice(
        [
            f"filter: invert({rng.uniform(0.15, 0.3):.2f})",
            f"opacity: {rng.uniform(0.3, 0.7):.2f}",
            f"background: rgb({rng.randrange(60, 200)} {rng.randrange(60, 200)} 0) !important; outline: 1px solid #888",
            f"position: relative; top: {rng.randint(1, 3)}px",
            "visibility: hidden",
        ]
    )
    before, after = (
        capture(PAGE + css, appearance=appearance) for css in ("", f"<style>#{component} {{ {declaration} }}</style>")
    )
    assert compare(before, after).verdict == "different", (component, declaration)


@pytest.mark.parametrize("edit", EDITS)
def test_small_edits_are_found_in_a_jpeg_and_across_scales(capture, compare, edit):
    before, html = capture(PAGE), PAGE.replace(*EDITS[edit])
    assert len(compare(before, encode_image(capture(html), "JPEG", 75), is_lossy=True).changes) == 1
    assert compare(before, capture(html, scale=2)).verdict == "different"


@pytest.mark.parametrize("border_color", ["#cf222e", "#0969da"])
def test_a_recolored_border_of_a_filled_button_is_found_in_a_jpeg(capture, compare, border_color):
    page = PAGE + "<style>#button { background: #1f883d; color: #fff; border-color: BORDER !important }</style>"
    before, after = (
        encode_image(capture(page.replace("BORDER", color)), "JPEG", 75) for color in ("#1f883d", border_color)
    )
    (change,) = compare(before, after, is_lossy=True).changes
    assert (change.kind, change.after or change.label) == ("restyled", "Deploy")


def test_a_recolored_component_is_reported_with_its_colors_and_line(capture, compare):
    after = capture(PAGE.replace(*EDITS["dot color"]).replace("#0969da", "#8250df"), scale=2)
    dot, link = compare(capture(PAGE, scale=2), after).changes
    assert (dot.after, dot.how) == ("", "#2da44e -> #cf222e")
    assert dot.label.endswith("Scheduler started at 06:30")
    assert (link.after, link.how) == ("release notes", "#0969da -> #8250df")


@pytest.mark.parametrize(("image_format", "quality"), [("JPEG", 50), ("JPEG", 90), ("WEBP", 60), ("AVIF", 60)])
def test_a_lossy_copy_is_same(capture, compare, image_format, quality):
    image = capture(PAGE)
    copy = encode_image(image, image_format, quality)
    assert compare(image, copy, is_lossy=True).verdict == "same"
    assert compare(image, copy).verdict == "same"  # converted to a lossless file afterwards


@pytest.mark.parametrize("scale", [1.5, 2])
def test_another_scale_is_same(capture, compare, scale):
    assert compare(capture(PAGE), capture(PAGE, scale)) == ("same", [], scale)


def test_an_ignored_box_hides_nothing_next_to_it():
    before = np.full((60, 200, 3), 255, np.uint8)
    after = before.copy()
    after[20:30, 50:100] = 0
    assert are_equivalent(before, after, [Box(50, 20, 100, 30)], is_lossy=False)
    assert not are_equivalent(before, after, [Box(50, 20, 99, 30)], is_lossy=False)


def test_a_move_inside_collapsed_rows_is_found(compare, draw_text):
    text = draw_text("Quarterly totals\nOpen invoices")
    before, after = (Image.new("RGB", (600, 1600), "white") for _ in range(2))
    before.paste(text, (20, 700))
    after.paste(text, (20, 740))
    (change,) = compare(before, after).changes
    assert change.how.endswith("down 40 px")


def test_a_reduced_photo_reports_boxes_at_full_size(compare):
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    before = Image.fromarray(noise).resize((800, 600), Image.Resampling.BICUBIC)
    after = before.copy()
    after.paste("red", (400, 300, 480, 360))
    options = DiffOptions(segmentation=SegmentationOptions(max_lossy_photo_pixel_count=120_000))
    (change,) = compare(before, after, is_lossy=True, options=options).changes
    assert np.abs(np.subtract(change.after_box, (400, 300, 480, 360))).max() <= 10
