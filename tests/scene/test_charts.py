"""Charts drawn with Pillow, measured with the real OCR engine."""

import math
from itertools import accumulate

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from dsh_vision.ocr.engine import Engine
from dsh_vision.scene.charts import extract_charts

ZOOM = 2  # drawn at twice the size and reduced, for antialiasing
COLORS = ("#2f6fd0", "#f08a24", "#3aa655")
MONTHS = ("Jan", "Feb", "Mar", "Apr")
LEFT, TOP, RIGHT, BOTTOM = 80, 70, 480, 310
PERCENT_TICKS = ("0%", "25%", "50%", "75%", "100%")


class Canvas:
    """A 620x400 chart. Values are given in percent of the plot's height."""

    def __init__(self):
        self.image = Image.new("RGB", (620 * ZOOM, 400 * ZOOM), "white")
        self.draw = ImageDraw.Draw(self.image)
        self.font = ImageFont.load_default(14 * ZOOM)

    def draw_text(self, x, y, text, anchor="mm"):
        self.draw.text((x * ZOOM, y * ZOOM), text, "#222", self.font, anchor)

    def draw_rotated_text(self, x, y, text):
        """Draw `text` at 45 degrees, ending at (`x`, `y`)."""
        mask = Image.new("L", (200 * ZOOM, 200 * ZOOM))
        ImageDraw.Draw(mask).text((100 * ZOOM, 100 * ZOOM), text, 255, self.font, "rm")
        self.image.paste("#222", (round(x - 100) * ZOOM, (y - 100) * ZOOM), mask.rotate(45, Image.Resampling.BICUBIC))

    def draw_rectangle(self, left, top, right, bottom, color):
        self.draw.rectangle((left * ZOOM, top * ZOOM, right * ZOOM - 1, bottom * ZOOM - 1), color)

    def draw_axes(self, ticks=PERCENT_TICKS, categories=MONTHS):
        for index, tick in enumerate(ticks):
            y = get_y(100 * index / (len(ticks) - 1))
            self.draw_rectangle(LEFT, y - 0.5, RIGHT, y + 0.5, "#ddd")
            self.draw_text(LEFT - 8, y, tick, "rm")
        for index, category in enumerate(categories):
            self.draw_text(get_x(index), BOTTOM + 18, category)

    def draw_bars(self, values, color=COLORS[0], offset=0, starts=(0, 0, 0, 0)):
        for index, (start, value) in enumerate(zip(starts, values, strict=True)):
            top, bottom = sorted((get_y(start), get_y(start + value)))
            self.draw_rectangle(get_x(index) + offset - 16, top, get_x(index) + offset + 16, bottom, color)

    def draw_line(self, points, color=COLORS[0]):
        scaled = [(get_x(index) * ZOOM, get_y(value) * ZOOM) for index, value in points]
        self.draw.line(scaled, color, 2 * ZOOM, "curve")

    def draw_legend(self, names):
        for index, name in enumerate(names):
            self.draw_rectangle(510, 120 + 26 * index, 522, 132 + 26 * index, COLORS[index])
            self.draw_text(530, 126 + 26 * index, name, "lm")

    def draw_pie(self, percentages):
        ends = [3.6 * total - 90 for total in accumulate(percentages)]
        for start, end, color in zip([-90, *ends], ends, COLORS, strict=False):
            self.draw.pieslice([side * ZOOM for side in (170, 80, 430, 340)], start, end, color)

    def get_pixels(self):
        return np.asarray(self.image.reduce(ZOOM))


def get_x(index):
    return LEFT + 50 + 100 * index


def get_y(percentage):
    return BOTTOM - (BOTTOM - TOP) * percentage / 100


def expect_values(values, tolerance=1, categories=MONTHS):
    return pytest.approx(dict(zip(categories, values, strict=True)), abs=tolerance)


@pytest.fixture(scope="module")
def read_charts():
    engine = Engine()
    return lambda pixels: extract_charts(pixels, engine.read_page(pixels).lines, engine.recognize_crops)


@pytest.fixture
def canvas():
    return Canvas()


def test_grouped_bars_are_named_by_the_legend(canvas, read_charts):
    canvas.draw_axes()
    canvas.draw_text(280, 30, "Cache hit rate")
    canvas.draw_bars((20, 45, 70, 95), offset=-17)
    canvas.draw_bars((60, 35, 80, 10), COLORS[1], offset=17)
    canvas.draw_legend(("Edge", "Origin"))
    (chart,) = read_charts(canvas.get_pixels())
    assert (chart.kind, chart.title, chart.unit, chart.estimated) == ("bar", "Cache hit rate", "%", True)
    assert chart.series == {"Edge": expect_values((20, 45, 70, 95)), "Origin": expect_values((60, 35, 80, 10))}


def test_stacked_segments_have_their_own_values(canvas, read_charts):
    canvas.draw_axes()
    canvas.draw_bars((20, 45, 5, 30))
    canvas.draw_bars((60, 35, 40, 10), COLORS[1], starts=(20, 45, 5, 30))
    canvas.draw_legend(("Read", "Write"))
    (chart,) = read_charts(canvas.get_pixels())
    assert chart.series == {"Read": expect_values((20, 45, 5, 30)), "Write": expect_values((60, 35, 40, 10))}


def test_negative_bars_with_rotated_labels(canvas, read_charts):
    names = ("gateway", "scheduler", "indexer", "notifier")
    canvas.draw_axes(("-2k", "-1k", "0", "1k", "2k"), ())
    for index, name in enumerate(names):
        canvas.draw_rotated_text(get_x(index), BOTTOM + 12, name)
    canvas.draw_bars((40, -30, 15, -45), starts=(50,) * 4)
    (chart,) = read_charts(canvas.get_pixels())
    assert chart.series == {"": expect_values((1600, -1200, 600, -1800), 30, names)}


def test_printed_value_is_used_only_if_it_agrees_with_the_bar(canvas, read_charts):
    canvas.draw_axes()
    values = (33.37, 58.82, 82.5, 10)
    canvas.draw_bars(values)
    for index, text in enumerate(("33.37", "58.82", "12.5", "0")):
        canvas.draw_text(get_x(index), get_y(values[index]) - 12, text)
    (chart,) = read_charts(canvas.get_pixels())
    assert chart.series == {"": expect_values(values)}
    assert (chart.series[""]["Jan"], chart.printed) == (33.37, {"": ["Jan", "Feb"]})


def test_horizontal_bars_without_an_axis_use_printed_values(canvas, read_charts):
    expected = {"Norway": 340, "Brazil": 215, "Kenya": 128, "Japan": 64}
    for index, (name, value) in enumerate(expected.items()):
        canvas.draw_text(110, 95 + 50 * index, name, "rm")
        canvas.draw_rectangle(120, 80 + 50 * index, 120 + value, 110 + 50 * index, COLORS[0])
        canvas.draw_text(128 + value, 95 + 50 * index, str(value), "lm")
    (chart,) = read_charts(canvas.get_pixels())
    assert (chart.series, chart.estimated) == ({"": expected}, False)


def test_crossing_lines_on_a_log_axis(canvas, read_charts):
    canvas.draw_axes(("1", "10", "100", "1,000", "10,000"))
    series = {"Merge": (10, 40, 60, 90), "Radix": (70, 55, 30, 20)}
    for color, heights in zip(COLORS, series.values(), strict=False):
        canvas.draw_line(enumerate(heights), color)
    canvas.draw_legend(series)
    (chart,) = read_charts(canvas.get_pixels())
    assert chart.kind == "line"
    for name, heights in series.items():
        assert list(chart.series[name].values()) == pytest.approx([10 ** (height / 25) for height in heights], rel=0.06)


def test_line_swatch_beside_the_plot_does_not_extend_the_line(canvas, read_charts):
    canvas.draw_axes()
    canvas.draw_line(enumerate((10, 40, 60, 50)))
    canvas.draw_line(((3.6, 35), (4.1, 35)))
    canvas.draw_text(get_x(4.15), get_y(35), "Batch", "lm")
    (chart,) = read_charts(canvas.get_pixels())
    assert (list(chart.series.values()), chart.summaries) == ([expect_values((10, 40, 60, 50))], {})


def test_dense_line_is_summarized(canvas, read_charts):
    canvas.draw_axes()
    xs = np.linspace(0, 3, 150)
    canvas.draw_line((x, 30 + 10 * math.cos(4 * math.pi * x) + 50 * math.exp(-((8 * x - 12) ** 2))) for x in xs)
    (chart,) = read_charts(canvas.get_pixels())
    summary = chart.summaries[""]
    assert (summary.minimum, summary.maximum, summary.last) == pytest.approx((20, 90, 40), abs=2)
    assert next(iter(summary.peaks)) == "between Feb and Mar"


def test_two_charts_in_one_image(canvas, read_charts):
    canvas.draw_axes()
    canvas.draw_bars((20, 45, 70, 95))
    pie = Canvas()
    pie.draw_pie((55, 30, 15))
    pie.draw_legend(("Search", "Direct", "Email"))
    bar_chart, pie_chart = read_charts(np.hstack([canvas.get_pixels(), pie.get_pixels()]))
    assert bar_chart.series == {"": expect_values((20, 45, 70, 95))}
    assert pie_chart.series == {"": expect_values((55, 30, 15), 0.5, ("Search", "Direct", "Email"))}


def test_axis_that_does_not_fit_gives_no_values(canvas, read_charts):
    canvas.draw_axes(("0", "10", "25", "300", "320"))
    canvas.draw_bars((20, 45, 70, 95))
    assert [(chart.kind, chart.series) for chart in read_charts(canvas.get_pixels())] == [("bar", {})]


def test_second_axis_makes_values_ambiguous(canvas, read_charts):
    canvas.draw_axes()
    for index in range(5):
        canvas.draw_text(RIGHT + 8, get_y(25 * index), str(200 * index), "lm")
    canvas.draw_line(enumerate((10, 40, 60, 90)))
    assert [chart.series for chart in read_charts(canvas.get_pixels())] == [{}]


def test_table_and_logo_are_not_charts(canvas, read_charts):
    canvas.draw_pie((34, 33, 33))
    for index in range(6):
        canvas.draw_text(30, 60 + 30 * index, str(60 - 10 * index))
        canvas.draw_text(80, 60 + 30 * index, "open")
    assert read_charts(canvas.get_pixels()) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (200, 200)])
def test_noise_has_no_chart(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert extract_charts(pixels, [], lambda crops: [("", 0)] * len(crops)) == []
