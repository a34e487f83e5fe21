"""Line detection for any color, size, orientation and background, without false positives."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from dsh_vision.geometry import get_area, intersect_boxes
from dsh_vision.ocr import engine
from dsh_vision.ocr.page import LOW_CONFIDENCE

TEXT = "Parcel 58213 has left the depot\nIt should arrive on Monday"


def get_line_texts(page):
    return [line.text for line in page.lines]


def generate_texture(size, seed=1):
    noise = np.random.default_rng(seed).integers(0, 150, (size[1] // 50, size[0] // 50, 3), np.uint8)
    smooth = np.asarray(Image.fromarray(noise).resize(size, Image.Resampling.BICUBIC))
    return Image.fromarray(smooth + np.random.default_rng(seed).integers(0, 12, smooth.shape, np.uint8))


@pytest.mark.parametrize(
    ("foreground", "background"),
    [("black", "white"), ("white", "#202124"), ("#34363a", "#28292c"), ("#e0402a", "#12a060"), ("#ff0", "white")],
    ids=["dark", "light", "faint", "same brightness", "yellow"],
)
def test_any_color_pair_is_read_without_the_neural_detector(read_page, draw_text, monkeypatch, foreground, background):
    monkeypatch.setattr(engine.Engine, "_detect_quads", lambda *_: pytest.fail("the detector was used"))
    page = read_page(draw_text(TEXT, foreground=foreground, background=background))
    assert page.text == TEXT
    assert page.is_rendered


@pytest.mark.parametrize("size", [12, 16, 60, 150])
def test_any_size(read_page, draw_text, size):
    assert get_line_texts(read_page(draw_text(TEXT, size=size))) == TEXT.splitlines()


def test_a_dark_banner_on_a_light_page(read_page, draw_text):
    banner, body = draw_text("Delivery status", foreground="white", background="#14284b"), draw_text(TEXT)
    page = Image.new("RGB", (body.width, banner.height + body.height), "white")
    page.paste(banner)
    page.paste(body, (0, banner.height))
    assert get_line_texts(read_page(page)) == ["Delivery status", *TEXT.splitlines()]


def test_a_crop_with_no_margin(read_page, draw_text):
    image = draw_text("Parcel 58213", foreground="white", background="black")
    assert read_page(image.crop(image.getbbox())).text == "Parcel 58213"


@pytest.mark.parametrize("degrees", [90, 180, 270, 6, -9])
def test_rotated_and_skewed_pages_report_source_coordinates(read_page, draw_text, degrees):
    def rotate(image):
        return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")

    image = draw_text(TEXT)
    first_line = image.copy()
    first_line.paste("white", (0, image.height // 2, image.width, image.height))
    expected = rotate(first_line).convert("L").point(lambda value: value < 128).getbbox()
    page = read_page(rotate(image))
    assert get_line_texts(page) == TEXT.splitlines()
    assert get_area(intersect_boxes(page.lines[0].box, expected)) > 0.9 * get_area(expected)
    assert get_area(page.lines[0].box) < 2 * get_area(expected)


def test_a_tall_page_gives_each_line_once(read_page):
    expected = [f"Entry {number} of the ledger" for number in range(100, 180)]
    image = Image.new("RGB", (420, 40_000), "white")
    for index, text in enumerate(expected):
        ImageDraw.Draw(image).text((20, 7 + 499 * index), text, "black", ImageFont.load_default(18))
    assert get_line_texts(read_page(image)) == expected


def test_banded_detection_of_a_tall_photo_returns_each_line_once(read_page):
    expected = [f"Shelf {number}" for number in range(10, 40)]
    image = generate_texture((240, 4500))
    for index, text in enumerate(expected):
        ImageDraw.Draw(image).text((30, 70 + 140 * index), text, "white", ImageFont.load_default(30))
    page = read_page(image)
    assert get_line_texts(page) == expected
    assert not page.is_rendered


def test_text_in_a_picture_on_a_screenshot_is_not_dropped(read_page, draw_text):
    picture = generate_texture((420, 200))
    ImageDraw.Draw(picture).text((60, 70), "Summer sale", "white", ImageFont.load_default(44))
    image = Image.new("RGB", (900, 640), "white")
    image.paste(draw_text(TEXT))
    image.paste(picture, (24, 200))
    assert get_line_texts(read_page(image)) == [*TEXT.splitlines(), "Summer sale"]


def test_a_blurred_photo_in_uneven_light(read_page, draw_text):
    pixels = np.asarray(draw_text(TEXT, size=30).filter(ImageFilter.GaussianBlur(1)), float)
    light = np.linspace(0.35, 0.9, pixels.shape[1])[None, :, None]
    grain = np.random.default_rng(2).normal(0, 5, pixels.shape)
    assert (
        get_line_texts(read_page(Image.fromarray(np.clip(pixels * light + grain, 0, 255).astype(np.uint8))))
        == TEXT.splitlines()
    )


def test_jpeg_noise_is_not_foreground(read_page, draw_text):
    file = io.BytesIO()
    draw_text(TEXT, size=18, foreground="#d04030").save(file, "JPEG", quality=55)
    assert read_page(Image.open(file)).text == TEXT


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (3000, 2), (200, 200)])
def test_images_without_text(read_page, size):
    assert read_page(Image.new("RGB", size, "white")).lines == []
    noise = np.random.default_rng(3).integers(0, 256, (*size[::-1], 3), np.uint8)
    assert read_page(Image.fromarray(noise)).text == ""


def test_span_box_covers_one_word(read_page, draw_text):
    line = read_page(draw_text("Parcel 58213 has left")).lines[0]
    font = ImageFont.load_default(24)
    left, _, right, _ = line.get_span_box(7, 12)
    assert left == pytest.approx(24 + font.getlength("Parcel "), abs=7)
    assert right == pytest.approx(24 + font.getlength("Parcel 58213"), abs=7)


def test_chinese_takes_no_spaces_and_english_keeps_its_own(read_page, render_html):
    text = "请先打开 Privacy settings 页面，然后重新登录。"
    assert read_page(render_html(text, "body { font-size: 12px }")).text == text


def test_vertical_chinese_is_read_from_the_right(read_page, render_html):
    columns = ["山里的小路通向远方", "河边的柳树刚刚发芽", "孩子们在院子里读书"]
    page = read_page(
        render_html("<br>".join(columns), "body { writing-mode: vertical-rl; height: 300px; font-size: 22px }")
    )
    assert get_line_texts(page) == columns


def test_an_unknown_script_is_flagged_not_dropped(read_page, render_html):
    page = read_page(
        render_html("<p>Settings were saved without any error<p>ცვლილებები შენახულია<p>Close this window now")
    )
    assert [line.confidence < LOW_CONFIDENCE for line in page.lines] == [False, True, False]


@pytest.mark.parametrize("radius", [1.6, 2.5])
def test_blurred_line_is_not_erased_as_a_faint_separator(read_page, draw_text, radius):
    image = draw_text("Your order has shipped today", size=14)
    expected_box = image.convert("L").point(lambda value: value < 128).getbbox()
    [line] = read_page(image.filter(ImageFilter.GaussianBlur(radius))).lines
    assert get_area(intersect_boxes(line.box, expected_box)) > 0.8 * get_area(expected_box)
    assert line.text == "Your order has shipped today" or line.confidence < LOW_CONFIDENCE


@pytest.mark.parametrize("size", [(1, 400), (400, 1)])
def test_one_pixel_wide_gradient_has_no_text(read_page, size):
    assert read_page(Image.fromarray(np.linspace(90, 250, 400, dtype=np.uint8).reshape(size))).text == ""
