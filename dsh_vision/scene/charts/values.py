"""Convert marks to values, preferring a printed value that agrees with the geometry."""

from collections import defaultdict

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.scene.charts.masks import (
    Color,
    crop_box,
    get_box_distance,
    get_color_angle,
    get_contrast,
    pad_box,
)
from dsh_vision.scene.charts.numbers import Number, parse_number
from dsh_vision.scene.charts.scales import MIN_TICK_COUNT, Scale, round_to_precision
from dsh_vision.scene.charts.text import Label
from dsh_vision.scene.charts.types import ChartImage, Mark, Plot, Value, ValueAxis

MIN_PRINTED_CONFIDENCE = 0.8
_MAX_PRINTED_ERROR_PIXELS = 1.6
_MAX_LABEL_DISTANCE_TEXT_HEIGHTS = 3
_MAX_ROUNDING_RATIO = 0.06  # of the estimate; the `0` of a partly hidden `0.4` is not its rounded value
_MAX_RECOGNIZED_LABELS = 8  # for each plot with an axis; the other values stay estimates
_MIN_PRINTED_RATIO = 0.6  # of the marks, for a scale that is fitted to printed values
_MAX_AXIS_COLOR_ANGLE_DEGREES = 10


def _get_search_region(plot: Plot, mark: Mark) -> Box:
    """Return the region, in image coordinates, in which the centre of the label of `mark` can be."""
    height = plot.text_height
    dx = 1.5 * height if mark.box.width <= 2 else 0
    return plot.orient_box(pad_box(mark.box, dx, (8 if plot.is_horizontal else 4) * height))


def _parse_labels(plot: Plot, mark: Mark, labels: list[Label]) -> list[Number]:
    """Return the numbers in the `labels` that are close to `mark`, nearest first."""
    box, numbers = plot.orient_box(mark.box), list[Number]()
    for label in sorted(labels, key=lambda label: get_box_distance(label.box, box)):
        is_close = get_box_distance(label.box, box) <= _MAX_LABEL_DISTANCE_TEXT_HEIGHTS * plot.text_height
        is_tick = any(get_box_distance(axis.box, pad_box(label.box, -2, -2)) == 0 for axis in plot.axes)
        if is_close and not is_tick and label.confidence >= MIN_PRINTED_CONFIDENCE:
            readings = (parse_number(label.text, prefers_decimal_comma=flag) for flag in (False, True))
            numbers += dict.fromkeys(filter(None, readings))
    return numbers


class _PrintedValues:
    """The numbers printed at marks. Labels that the page lacks are recognized on demand, up to `max_count`."""

    def __init__(self, image: ChartImage, plot: Plot, excluded_boxes: list[Box], max_count: int) -> None:
        self._image, self._plot, self._remaining_count = image, plot, max_count
        self._excluded_boxes = [pad_box(box, -1, -1) for box in excluded_boxes]

    def _is_excluded(self, box: Box) -> bool:
        return any(get_box_distance(box, other) == 0 for other in self._excluded_boxes)

    def get_page_numbers(self, mark: Mark) -> list[Number]:
        """Return the numbers in the page lines at `mark`, except in lines that are only a part of a label."""
        text, region = self._image.text, _get_search_region(self._plot, mark)
        boxes, tolerance = text.get_boxes(region), 0.5 * self._plot.text_height
        lines = [
            line
            for line in text.get_page_lines(region)
            if not self._is_excluded(line.box)
            and not any(
                get_box_distance(box, pad_box(line.box, -2, -2)) == 0
                and box.width > line.box.width + tolerance
                and box.height <= line.box.height + 2
                for box in boxes
            )
        ]
        return _parse_labels(self._plot, mark, lines)

    def recognize_numbers(self, mark: Mark) -> list[Number]:
        if self._remaining_count <= 0:
            return []
        text, plot = self._image.text, self._plot
        box, height = plot.orient_box(mark.box), plot.text_height
        interior = pad_box(box, -1, -1)
        labels = []
        if min(interior.width, interior.height) > height:
            enclosed = text.find_enclosed_crop(
                get_contrast(crop_box(self._image.pixels, interior), mark.color), interior
            )
            labels = text.read_crops([enclosed[0]], [enclosed[1]]) if enclosed else []
        if not labels:
            boxes = [
                other
                for other in text.get_boxes(_get_search_region(plot, mark))
                if 0 < get_box_distance(other, box) <= 1.5 * height and 0.6 * height <= other.height <= 1.7 * height
                if not self._is_excluded(other)
            ]
            labels = text.read_boxes(sorted(boxes, key=lambda other: get_box_distance(other, box))[:1])
        self._remaining_count -= len(labels)
        return _parse_labels(plot, mark, labels)


def _estimate_value(mark: Mark, scale: Scale) -> float:
    return scale.get_value(mark.end) - (0 if mark.start is None else scale.get_value(mark.start))


def _find_agreeing_number(mark: Mark, scale: Scale, numbers: list[Number], text_height: float) -> Number | None:
    estimate = _estimate_value(mark, scale)
    error_pixels = _MAX_PRINTED_ERROR_PIXELS * max(1, text_height / 12) * (1 if mark.start is None else 1.4)
    tolerance = error_pixels * scale.get_pixel_size(mark.end)
    return next(
        (
            number
            for number in numbers
            if abs(number.value - estimate)
            <= tolerance + min(number.resolution / 2, _MAX_ROUNDING_RATIO * abs(estimate))
        ),
        None,
    )


def _resolve_value(mark: Mark, scale: Scale, number: Number | None) -> Value:
    if number:
        return Value(number.value, is_printed=True)
    return Value(round_to_precision(_estimate_value(mark, scale), scale.get_pixel_size(mark.end)), is_printed=False)


def measure_values(
    image: ChartImage, plot: Plot, marks: list[Mark], excluded_boxes: list[Box]
) -> dict[Color, dict[str, Value]]:
    """Return the values of `marks` on the plot's axes. A series whose axis is ambiguous is omitted."""
    printed = _PrintedValues(image, plot, excluded_boxes, _MAX_RECOGNIZED_LABELS)
    marks_by_color = defaultdict(list)
    for mark in marks:
        marks_by_color[mark.color].append((mark, printed.get_page_numbers(mark)))
    values: dict[Color, dict[str, Value]] = defaultdict(dict)
    for color, series in marks_by_color.items():
        if (axis := _select_axis(image, plot, series)) is None:
            continue
        for mark, numbers in series:
            number = _find_agreeing_number(mark, axis.scale, numbers, plot.text_height)
            number = number or _find_agreeing_number(
                mark, axis.scale, printed.recognize_numbers(mark), plot.text_height
            )
            values[color][mark.category] = _resolve_value(mark, axis.scale, number)
    return values


def _select_axis(image: ChartImage, plot: Plot, series: list[tuple[Mark, list[Number]]]) -> ValueAxis | None:
    """Return the only axis, or the one of two that has the series' colour or agrees with its printed values."""
    if len(plot.axes) == 1:
        return plot.axes[0]
    matches = []
    for axis in plot.axes:
        color = image.get_text_color(axis.box, plot.background)
        has_color = get_color_angle(color, series[0][0].color, plot.background) <= _MAX_AXIS_COLOR_ANGLE_DEGREES
        agreeing = [_find_agreeing_number(mark, axis.scale, numbers, plot.text_height) for mark, numbers in series]
        if has_color or sum(map(bool, agreeing)) > len(series) / 2:
            matches.append(axis)
    return matches[0] if len(matches) == 1 else None


def infer_values(
    image: ChartImage, plot: Plot, marks: list[Mark], baseline: float, excluded_boxes: list[Box]
) -> tuple[dict[Color, dict[str, Value]], str]:
    """Return the values and the unit of bars without an axis, if the printed values are proportional to them."""
    printed = _PrintedValues(image, plot, excluded_boxes, len(marks))
    numbers = [printed.get_page_numbers(mark) or printed.recognize_numbers(mark) for mark in marks]
    lengths = np.array([abs(mark.end - (baseline if mark.start is None else mark.start)) for mark in marks])
    tolerance = 1.5 * _MAX_PRINTED_ERROR_PIXELS * max(1, plot.text_height / 12)

    def match_numbers(factor: float) -> list[Number | None]:
        return [
            next(
                (
                    item
                    for item in items
                    if abs(abs(item.value) - factor * length) <= factor * tolerance + item.resolution / 2
                ),
                None,
            )
            for items, length in zip(numbers, lengths, strict=True)
        ]

    longest = np.argsort(-lengths)[:6].tolist()
    factors = [
        abs(item.value) / lengths[index]
        for index in longest
        for item in numbers[index]
        if item.value and lengths[index]
    ]
    factor = max(factors, key=lambda factor: sum(map(bool, match_numbers(factor))), default=0)
    matches = match_numbers(factor)
    inliers = list(filter(None, matches))
    if (
        not factor
        or len({number.value for number in inliers}) < MIN_TICK_COUNT
        or len(inliers) < _MIN_PRINTED_RATIO * len(marks)
    ):
        return {}, ""
    signs = {
        (mark.end > baseline): np.sign(number.value)
        for mark, number in zip(marks, matches, strict=True)
        if number and number.value
    }
    values: dict[Color, dict[str, Value]] = defaultdict(dict)
    for mark, number, length in zip(marks, matches, lengths, strict=True):
        if number:
            values[mark.color][mark.category] = Value(number.value, is_printed=True)
        elif sign := signs.get(mark.end > baseline):
            values[mark.color][mark.category] = Value(
                round_to_precision(sign * factor * length, factor), is_printed=False
            )
    return values, max(number.unit for number in inliers)
