"""Number parsing, scale fitting and formatting for charts."""

from random import Random

import pytest

from dsh_vision.evidence import Chart, SeriesSummary
from dsh_vision.formatting.charts import format_chart
from dsh_vision.geometry import Box
from dsh_vision.scene.charts.numbers import parse_number, parse_power_of_ten, unify_units
from dsh_vision.scene.charts.scales import fit_scale, round_to_precision

BOX = Box(0, 0, 100, 100)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("1.2k", 1200, ""),
        ("40%", 40, "%"),
        ("$1,000", 1000, "$"),
        ("-$1,500", -1500, "$"),
        ("$−2.5", -2.5, "$"),
        ("(300)", -300, ""),
        ("7 676 076", 7_676_076, ""),
        ("1.234,5 €", 1234.5, "€"),
        ("0,5", 0.5, ""),
        ("3万", 30_000, ""),
        ("1.5亿元", 150_000_000, "元"),
        ("250 ms", 250, "ms"),
        ("5 B", 5, "B"),
        ("$5B", 5e9, "$"),
        ("2e-3", 0.002, ""),
        ("lk", 1000, ""),
    ],
)
def test_parse_number_returns_value_and_unit(text, value, unit):
    assert parse_number(text)[:2] == (value, unit)


@pytest.mark.parametrize("text", ["", "Jan", "2026-03-08", "12:30", "v1.8", "1.2.3", "18-34", "Q1"])
def test_parse_number_rejects_other_labels(text):
    assert parse_number(text) is None


def test_parse_number_round_trips_grouped_values():
    rng = Random(1)
    for _ in range(300):
        value = round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 9), 2)
        text = f"{value:,.2f}"
        assert parse_number(text).value == value
        assert parse_number(text.replace(",", " ")).value == value
        assert parse_number(text.translate(str.maketrans(",.", ".,")), prefers_decimal_comma=True).value == value


@pytest.mark.parametrize(("text", "value"), [("10³", 1000), ("101", 10), ("10°", 1), ("10−2", 0.01), ("2×10³", 2000)])
def test_parse_power_of_ten(text, value):
    assert parse_power_of_ten(text).value == value


def test_unify_units_converts_to_the_largest_unit():
    numbers = unify_units([parse_number(text) for text in ("0", "500 ms", "1 s")])
    assert [number[:2] for number in numbers] == [(0, "s"), (0.5, "s"), (1, "s")]


def test_fit_scale_excludes_a_misread_tick():
    rng = Random(2)
    for _ in range(100):
        is_log, count, pitch = rng.random() < 0.5, rng.randint(5, 9), rng.uniform(25, 90)
        values = [10.0**index if is_log else 25.0 * (index - 2) for index in range(count)]
        positions = [900 - pitch * index + rng.uniform(-0.4, 0.4) for index in range(count)]
        outlier = rng.randrange(count)
        misread = [value * 7 + 333 if index == outlier else value for index, value in enumerate(values)]
        scale, inliers = fit_scale(positions, misread, -1, 2)
        assert scale.is_log == is_log
        assert inliers == [index for index in range(count) if index != outlier]
        assert scale.get_position(values[outlier]) == pytest.approx(positions[outlier], abs=1.5)


def test_fit_scale_rejects_line_numbers():
    assert fit_scale([10, 30, 50, 70], [1, 2, 3, 4], -1, 2) is None


def test_round_to_precision_keeps_only_supported_digits():
    assert [round_to_precision(1234.567, precision) for precision in (0.02, 0.8, 45)] == [1234.57, 1235, 1200]


def test_format_chart_marks_estimates_and_escapes_labels():
    series = {"a|b": {"Mon": 10.0, "Wed": 2_500_000.0}, "c": {"Mon": 0.5, "<Tue>": 1.0, "Wed": 2.0}}
    chart = Chart(box=BOX, kind="bar", title="Load", unit="ms", series=series, printed={"c": ["Mon"]})
    assert format_chart(chart).splitlines() == [
        'Bar chart "Load" (in ms; ~ is estimated from the pixels)',
        r"| Category | a\|b | c |",
        "| --- | --- | --- |",
        "| Mon | ~10 | 0.5 |",
        r"| \<Tue> |  | ~1 |",
        "| Wed | ~2500000 | ~2 |",
    ]


def test_format_chart_without_values():
    assert format_chart(Chart(box=BOX, kind="line")) == "Line chart: its values could not be measured."


def test_format_chart_summarizes_a_dense_series():
    summary = SeriesSummary(minimum=3, maximum=90, last=41, peaks={"12:00": 90})
    chart = Chart(box=BOX, kind="line", series={"": {"12:00": 90}}, summaries={"": summary})
    assert format_chart(chart).endswith("range ~3 to ~90; peaks ~90 (12:00); last ~41.")
