import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from dsh_vision.geometry import Box
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.color_names import get_color_name
from dsh_vision.scene.text_style import measure_text_styles

LEFT = 30


class Canvas:
    """Draws one line of text per row, and records its exact `TextLine`."""

    def __init__(self, size=18, background="white"):
        self.size, self.font = size, ImageFont.load_default(size)
        self.image = Image.new("RGB", (34 * size, 20 * size), background)
        self.draw = ImageDraw.Draw(self.image)
        self.lines = []

    def add_line(self, text, color="#202020", background=None):
        """Return the y of the baseline."""
        baseline = round((len(self.lines) + 1) * 1.7 * self.size)
        if background:
            self.draw.rectangle(
                (0, baseline - 1.15 * self.size, self.image.width, baseline + self.size / 2), background
            )
        self.draw.text((LEFT, baseline), text, color, self.font, "ls")
        box = Box(*map(round, self.draw.textbbox((LEFT, baseline), text, self.font, "ls")))
        edges = [self.get_x(text[:index]) - box.left for index in range(len(text) + 1)]
        self.lines.append(TextLine(text, box, 1, [(edges[i] + edges[i + 1]) / 2 for i in range(len(text))]))
        return baseline

    def get_x(self, prefix):
        return LEFT + self.font.getlength(prefix)

    def measure_styles(self):
        return measure_text_styles(np.asarray(self.image), self.lines)


@pytest.mark.parametrize(("background", "plain"), [("#ffffff", "#202020"), ("#1e1e1e", "#c4c4c4")])
@pytest.mark.parametrize("size", [13, 18, 32])
def test_text_and_background_colors(size, background, plain):
    canvas = Canvas(size, background)
    for color in plain, "#e5484d", "#2da44e":
        canvas.add_line("Build finished with warnings", color)
    styles = canvas.measure_styles()
    assert [get_color_name(style.color) for style in styles] == [get_color_name(plain), "red", "green"]
    assert {(style.background, *style.styles) for style in styles} == {(background,)}


def test_word_in_another_color_is_a_span():
    canvas = Canvas()
    baseline = canvas.add_line("test_upload_retries FAILED")
    canvas.draw.rectangle((canvas.get_x("test_upload_retries "), 0, 600, 50), "white")
    canvas.draw.text((canvas.get_x("test_upload_retries "), baseline), "FAILED", "#cf222e", canvas.font, "ls")
    (style,) = canvas.measure_styles()
    assert style.color == "#202020"
    assert [(span.text, get_color_name(span.color), span.style) for span in style.spans] == [("FAILED", "red", None)]


@pytest.mark.parametrize("size", [14, 18, 32])
@pytest.mark.parametrize("style", ["strikethrough", "underline", "squiggle"])
def test_decoration_and_its_words(style, size):
    canvas = Canvas(size)
    baseline = canvas.add_line("The old value is shown here")
    left, right, width = canvas.get_x("The "), canvas.get_x("The old value"), max(1, size // 14)
    if style == "squiggle":
        points = [(x, baseline + size * (0.22 + 0.09 * math.sin(16 * x / size))) for x in range(int(left), int(right))]
        canvas.draw.line(points, "#e51400", width)
    else:
        y = round(baseline + size * (0.12 if style == "underline" else -0.27))
        canvas.draw.line((left, y, right, y), "#202020", width)
    (result,) = canvas.measure_styles()
    assert [(span.style, span.text) for span in result.spans] == [(style, "old value")]
    assert result.styles == [style]


def test_borders_dashes_and_descenders_are_not_decorations():
    canvas = Canvas()
    for text in "________ name", "a ———— b", "LEE ELLE mmmm", "gyggy jpg qq", "snake_case__name":
        canvas.add_line(text, "#cf222e")
    y = canvas.add_line("Table cell") + 3
    canvas.draw.line((0, y, 600, y), "black")
    assert [style.styles for style in canvas.measure_styles()] == [[]] * 6


@pytest.mark.parametrize(
    ("backgrounds", "expected_indices"),
    [
        ([None, None, "#fff8c5", None, None], [2]),
        ([None, "#ffebe9", "#ffebe9", "#dafbe1", None, None], [1, 2, 3]),
        ([None, "#e0e0e0"] * 4, []),
    ],
)
def test_highlighted_rows(backgrounds, expected_indices):
    canvas = Canvas()
    for background in backgrounds:
        canvas.add_line("return total", background=background)
    assert [index for index, style in enumerate(canvas.measure_styles()) if style.styles] == expected_indices


def test_random_boxes_and_pixels_give_one_style_per_line():
    rng = np.random.default_rng(2)
    pixels = rng.integers(0, 256, (40, 60, 3), np.uint8)
    lines = []
    for _ in range(200):
        left, top, width, height = rng.integers(0, 62, 4).tolist()
        box = Box(left - 2, top - 2, left + width, top + height)
        lines.append(TextLine("ab c", box, 1, sorted(rng.uniform(0, width + 2, 4).tolist())))
    assert len(measure_text_styles(pixels, lines)) == len(lines)
