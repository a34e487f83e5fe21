import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from dsh_vision import Request, run_one
from dsh_vision.formatting.description import format_description
from dsh_vision.geometry import Box
from dsh_vision.ocr.engine import Engine
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.annotations import DrawnMark, build_annotations, erase_marks, find_drawn_marks
from dsh_vision.scene.step_numbers import read_step_numbers
from dsh_vision.segmentation.screen_parser import parse_screen

RED = "#e81123"
SIZE = (500, 200)


def make_line(text, left, top):
    """Every character is 10 x 20 pixels."""
    return TextLine(text, Box(left, top, left + 10 * len(text), top + 20), 1, [10 * i + 5 for i in range(len(text))])


LINES = [make_line("Open Save Close", 100, 40), make_line("Second row here", 100, 70), make_line("2", 205, 10)]
LINE_COLORS = ["#000000", "#000000", RED]


def make_mark(shape, method, coordinates, tip=None):
    mask = Image.new("1", SIZE)
    getattr(ImageDraw.Draw(mask), method)(coordinates, **{"fill" if method == "line" else "outline": 1}, width=3)
    return DrawnMark(shape, RED, Box(*mask.getbbox()), np.asarray(mask.crop(mask.getbbox())), tip)


@pytest.mark.parametrize(
    ("mark", "expected_text"),
    [
        (make_mark("box", "rectangle", (144, 34, 196, 66)), "Save"),
        (make_mark("box", "rectangle", (90, 34, 260, 96)), "Open Save Close\nSecond row here"),
        (make_mark("ellipse", "ellipse", (85, 62, 210, 99)), "Second row"),
        (make_mark("underline", "line", (148, 62, 252, 65)), "Save Close"),
        (make_mark("arrow", "line", (400, 80, 270, 80), tip=(270, 80)), "Second row here"),
        (make_mark("arrow", "line", (10, 50, 90, 50), tip=(90, 50)), "Open Save Close"),
        (make_mark("arrow", "line", (270, 80, 450, 150), tip=(450, 150)), ""),
    ],
)
def test_marked_text(mark, expected_text):
    (annotation,) = build_annotations([mark], LINES, LINE_COLORS)
    assert (annotation.text, annotation.target_box is None) == (expected_text, not expected_text)


def test_step_number_belongs_to_the_nearest_mark():
    marks = [make_mark("box", "rectangle", (144, 34, 196, 66)), make_mark("box", "rectangle", (95, 66, 260, 96))]
    assert [annotation.label for annotation in build_annotations(marks, LINES, LINE_COLORS)] == ["2", ""]


def test_erasing_restores_the_background_and_leaves_the_input_unchanged():
    mark = make_mark("ellipse", "ellipse", (0, 0, 210, 99))
    pixels = np.full((*SIZE[::-1], 3), 240, np.uint8)
    pixels[:100, :211][mark.stroke] = 232, 17, 35
    assert erase_marks(pixels, [mark]).min() > 225
    assert pixels.min() == 17
    assert erase_marks(pixels, [mark._replace(shape="highlight")]) is pixels


@pytest.fixture
def marked_screenshot():
    image = Image.new("RGB", (640, 360), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for index, text in enumerate(
        ["Update driver", "Disable device", "Uninstall device", "Scan for changes", "Properties"]
    ):
        draw.text((120, 60 + 36 * index), text, "#1b1b1b", font)
    draw.rectangle((105, 124, 250, 158), outline=RED, width=3)
    image.save("marked.png")
    return "marked.png"


def test_red_box_in_the_outline_and_as_a_region(marked_screenshot):
    record = run_one(Request("glance", [marked_screenshot]))
    (annotation,) = record.measured.annotations
    assert (annotation.shape, annotation.color, annotation.text) == ("box", RED, "Uninstall device")
    assert "Uninstall device [marked: red box]\n" in format_description(record)
    assert record.base_evidence.relations == ['A drawn red box at 105,124,251,159 encloses "Uninstall device"']
    region = run_one(Request("region", [marked_screenshot], region="the red box"))
    assert (region.measured.regions, region.base_evidence.ocr) == ([annotation.box], "Uninstall device")


def test_deep_pass_receives_the_outline_and_a_close_up(marked_screenshot, fake_server, configure_channels):
    server = fake_server("Uninstall")
    configure_channels(mine=server.make_channel_config())
    run_one(Request("glance", [marked_screenshot], "What did I mark?"))
    (request,) = server.requests
    assert "Uninstall device [marked: red box]" in request.text
    assert len(request.images) == 2


def test_step_numbers_are_read_plain_and_on_a_badge():
    image = Image.new("RGB", SIZE, "white")
    draw = ImageDraw.Draw(image)
    draw.text((70, 40), "3", RED, font_size=24)
    draw.ellipse((310, 120, 338, 148), RED)
    draw.text((324, 134), "4", "white", anchor="mm", font_size=20)
    draw.text((100, 80), "See 12 here", RED, font_size=14)
    marks = [make_mark("box", "rectangle", box) for box in ((95, 34, 196, 66), (345, 120, 450, 150))]
    numbers = read_step_numbers(np.asarray(image), marks, Engine().recognize_crops)
    assert [annotation.label for annotation in build_annotations(marks, [], [], numbers)] == ["3", "4"]


@pytest.mark.parametrize(("has_accent_elsewhere", "expected_count"), [(False, 1), (True, 0)])
def test_box_in_the_theme_colour_is_a_focus_ring(has_accent_elsewhere, expected_count):
    image = Image.new("RGB", (640, 360), "white")
    draw = ImageDraw.Draw(image)
    for index in range(5):
        draw.text((120, 60 + 36 * index), "Uninstall device", "#1b1b1b", font_size=15)
    draw.rectangle((105, 124, 250, 158), outline="#c020d0", width=3)
    if has_accent_elsewhere:
        draw.rectangle((0, 0, 640, 30), "#c020d0")
    pixels = np.asarray(image)
    assert len(find_drawn_marks(pixels, parse_screen(pixels))) == expected_count
