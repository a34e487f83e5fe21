"""Sample traces at the categories, summarize dense ones, and find the labels at their ends."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsh_vision.evidence import SeriesSummary
from dsh_vision.geometry import Box
from dsh_vision.scene.charts.masks import Array, Color, get_color_angle
from dsh_vision.scene.charts.numbers import parse_number
from dsh_vision.scene.charts.scales import Scale, round_to_precision
from dsh_vision.scene.charts.text import Label
from dsh_vision.scene.charts.tick_alignment import match_rules
from dsh_vision.scene.charts.traces import Trace
from dsh_vision.scene.charts.types import Category, ChartImage, Mark, Plot

_MAX_FIT_ERROR_PIXELS = 1.0
_MAX_DISAGREEMENT_PIXELS = 2.0
_MIN_DENSE_DEVIATION_RATIO = 0.04  # of the plot's height
_MAX_TURNS_PER_LABEL = 1.3
_MAX_JAGGED_SPREAD_PIXELS = 10
_MAX_PEAK_COUNT = 3
_MIN_PEAK_PROMINENCE_RATIO = 0.2  # of the trace's range
_MAX_LABEL_ANGLE_DEGREES = 12


class _Segment(NamedTuple):
    slope: float
    y: float  # at the sampled x


def align_categories(
    gray: Array, categories: list[Category], traces: list[Trace], text_height: float
) -> list[Category]:
    """Equalize an almost even spacing of `categories`, align it with `traces`, and snap it to tick marks."""
    positions, indexes = np.array([category.position for category in categories]), np.arange(len(categories))
    if len(categories) > 2:
        pitch = np.median(
            [
                (positions[second] - positions[first]) / (second - first)
                for first in indexes
                for second in indexes[first + 1 :]
            ]
        )
        even = pitch * indexes + np.median(positions - pitch * indexes)
        errors = np.abs(even - positions)
        if np.median(errors) <= 0.25 * text_height:
            is_end = np.isin(indexes, indexes[[0, -1]])  # the outermost labels can be shifted into the plot
            max_errors = np.where(is_end, 2, 0.6) * text_height
            is_near = errors <= max_errors.clip(max=0.2 * pitch)
            positions = np.where(is_near, even, positions)
    is_rotated = np.median([category.label.box.height for category in categories]) > 1.5 * text_height
    if is_rotated:  # the end of a rotated label is only near its tick
        positions += _find_centering_shift(positions, traces, text_height)
        positions += _find_vertex_shift(positions, traces, text_height)
    labels_top = min(category.label.box.top for category in categories)
    strip = gray[max(0, round(labels_top - 5 * text_height)) : max(0, labels_top - 1)].T
    max_offset = min((0.8 if is_rotated else 0.4) * text_height, 0.2 * float(np.median(np.diff(positions))))
    if match := match_rules(strip, positions, max_offset, text_height):
        positions = np.where(match.is_aligned, match.centers, positions + np.median(match.centers - positions))
    elif is_rotated and len(positions) > 2:  # the ticks can be between the categories
        midpoints = (positions[1:] + positions[:-1]) / 2
        if match := match_rules(strip, midpoints, max_offset, text_height):
            positions += np.median(match.centers - midpoints)
    return [
        Category(category.label, position) for category, position in zip(categories, positions.tolist(), strict=True)
    ]


def _find_centering_shift(positions: Array, traces: list[Trace], text_height: float) -> float:
    """Return the shift that puts the outermost `positions` at the ends of `traces`, or 0 if they are elsewhere."""
    start_error = np.median([trace.xs[0] for trace in traces]) - positions[0]
    end_error = np.median([trace.xs[-1] for trace in traces]) - positions[-1]
    shift = float(start_error + end_error) / 2
    return shift if abs(start_error - end_error) <= 1.6 * text_height and abs(shift) <= 1.5 * text_height else 0


def get_polyline_residual(traces: list[Trace], positions: Array) -> float:
    """Return the mean distance in pixels of `traces` from the polylines through their points at `positions`."""
    residuals = [
        np.interp(trace.xs, positions, np.interp(positions, trace.xs, trace.ys)) - trace.ys for trace in traces
    ]
    return float(np.abs(np.concatenate(residuals)).mean()) if traces else 0


def _find_vertex_shift(positions: Array, traces: list[Trace], text_height: float) -> float:
    """Return the shift of `positions` with which `traces` are straight between them, or 0 if there is none."""
    radius = int(min(2 * text_height, 0.45 * np.median(np.diff(positions))))
    residuals = {shift: get_polyline_residual(traces, positions + shift) for shift in range(-radius, radius + 1)}
    shift = min(residuals, key=residuals.__getitem__)
    return shift if abs(shift) > 1 and residuals[shift] < min(3, 0.65 * residuals[0]) else 0


def _fit_segment(trace: Trace, x: float, start: float, end: float) -> _Segment | None:
    """Return the straight line through the points of `trace` between `x + start` and `x + end`, if there is one."""
    window = slice(*np.searchsorted(trace.xs, (x + start, x + end)))
    xs, ys = trace.xs[window] - x, trace.ys[window]
    if len(xs) < 4:
        return None
    centered = xs - xs.mean()
    slope = float(centered @ ys / (centered @ centered))
    y = float(ys.mean() - slope * xs.mean())
    error = np.abs(slope * xs + y - ys).mean() / np.hypot(1, slope)
    return _Segment(slope, y) if error <= _MAX_FIT_ERROR_PIXELS / 2 else None


def sample_trace(trace: Trace, x: float, pitch: float, text_height: float) -> float | None:
    """Return the y of `trace` at `x`, or None where it is hidden, absent or too steep.

    A marker, a label or a sharp corner biases the column at `x`, so the segments on both sides are extrapolated.
    """
    inner = min(0.45 * text_height, 0.15 * pitch)
    nearest = int(np.abs(trace.xs - x).argmin())
    is_visible = abs(trace.xs[nearest] - x) <= 1.5
    stroke_width = float(np.quantile(trace.lengths, 0.2))
    if _is_jagged(trace, pitch):
        return _sample_jagged_trace(trace, x, stroke_width) if is_visible else None
    for outer in (min(1.6 * text_height, 0.6 * pitch), min(4 * text_height, 0.85 * pitch)):
        left, right = _fit_segment(trace, x, -outer, -inner), _fit_segment(trace, x, inner, outer)
        if left and right:
            bend = left.slope - right.slope
            shift = (right.y - left.y) / bend if abs(bend) > 0.4 else np.inf
            y = left.y + left.slope * shift if abs(shift) <= 2.5 else (left.y + right.y) / 2
            is_consistent = abs(shift) <= 2.5 or abs(left.y - right.y) <= _MAX_DISAGREEMENT_PIXELS
            if is_consistent and (not is_visible or _is_corner(trace, x, y, left, right, inner)):
                return float(y)
        elif (segment := left or right) and not trace.xs[0] + inner * 2 < x < trace.xs[-1] - inner * 2:
            offset = 0 if is_visible else float(trace.xs[nearest] - x)
            return segment.y + segment.slope * offset if abs(offset) <= text_height / 2 else None
        if is_visible:
            is_steep = trace.lengths[nearest] > max(3 * stroke_width, 1.3 * text_height)
            return None if is_steep else float(trace.ys[nearest])
    return None


def _is_jagged(trace: Trace, pitch: float) -> bool:
    """Return whether `trace` changes direction several times between two labels."""
    steps = np.diff(trace.ys[::5])
    directions = np.sign(steps[np.abs(steps) > 2])
    return bool(np.count_nonzero(np.diff(directions)) > _MAX_TURNS_PER_LABEL * (np.ptp(trace.xs) / pitch + 1))


def _sample_jagged_trace(trace: Trace, x: float, stroke_width: float) -> float | None:
    """Return the y at `x`, unless an error of a pixel in `x` would change it noticeably."""
    window = slice(*np.searchsorted(trace.xs, (x - 1.5, x + 1.51)))
    spread = np.ptp(trace.ys[window]) + max(0, trace.lengths[window].max() - stroke_width) / 2
    return float(np.interp(x, trace.xs, trace.ys)) if spread <= _MAX_JAGGED_SPREAD_PIXELS else None


def _is_corner(trace: Trace, x: float, y: float, left: _Segment, right: _Segment, radius: float) -> bool:
    """Return whether the stroke near `x` reaches the vertex at `y`. A spline turns before the segments meet."""
    window = slice(*np.searchsorted(trace.xs, (x - radius, x + radius)))
    distances = np.abs(trace.ys[window] - y) - trace.lengths[window] / 2
    return bool(len(distances) and distances.min() <= 0.5 + 0.7 * max(0, abs(left.slope - right.slope) - 1))


def sample_traces(plot: Plot, traces: list[Trace], positions: dict[str, float], *, is_stacked: bool) -> list[Mark]:
    """Return a mark for each trace at each category. Stacked `traces` are sorted from the bottom."""
    pitch, marks = float(np.median(np.diff(list(positions.values())))), []
    for name, x in positions.items():
        start = None
        for trace in traces:
            y = sample_trace(trace, x, pitch, plot.text_height)
            if y is None and is_stacked:
                break
            if y is not None:
                marks.append(
                    Mark(trace.color, name, Box(round(x) - 1, round(y) - 1, round(x) + 1, round(y) + 1), y, start)
                )
                start = y if is_stacked else None
    return marks


def summarize_trace(plot: Plot, trace: Trace, categories: list[Category], scale: Scale) -> SeriesSummary | None:
    """Return the range, peaks and last value of `trace`, or None if its values at `categories` describe it."""
    positions = np.array([category.position for category in categories])
    deviations = np.abs(trace.ys - np.interp(trace.xs, positions, np.interp(positions, trace.xs, trace.ys)))
    is_extended = max(positions[0] - trace.xs[0], trace.xs[-1] - positions[-1]) > 1.5 * plot.text_height
    is_straight = np.quantile(deviations, 0.97) < _MIN_DENSE_DEVIATION_RATIO * plot.box.height
    if not is_extended and (is_straight or _is_monotonic_between(trace, positions, 0.02 * plot.box.height)):
        return None
    excess = np.maximum(0, trace.lengths - np.quantile(trace.lengths, 0.2) * 1.5) / 2
    tops, bottoms = trace.ys - excess, trace.ys + excess

    def get_rounded_value(y: float) -> float:
        return round_to_precision(scale.get_value(y), 2 * scale.get_pixel_size(y))

    peaks = {
        _describe_position(trace.xs[index], categories): get_rounded_value(tops[index])
        for index in _find_peaks(tops)[::-1]
    }
    return SeriesSummary(
        minimum=get_rounded_value(bottoms.max()),
        maximum=get_rounded_value(tops.min()),
        last=get_rounded_value(trace.ys[-min(len(trace.ys), 2)]),
        peaks=dict(sorted(peaks.items(), key=lambda peak: -peak[1])),
    )


def _is_monotonic_between(trace: Trace, positions: Array, tolerance: float) -> bool:
    """Return whether `trace` stays within the range of each two adjacent `positions`, as a spline through them does."""
    ends = np.interp(positions, trace.xs, trace.ys)
    indexes = np.searchsorted(positions, trace.xs).clip(1, len(positions) - 1)
    lower, upper = np.minimum(ends[indexes - 1], ends[indexes]), np.maximum(ends[indexes - 1], ends[indexes])
    return bool(((trace.ys >= lower - tolerance) & (trace.ys <= upper + tolerance)).mean() > 0.97)


def _find_peaks(ys: Array) -> list[int]:
    """Return the indexes of the highest peaks of `ys` (smallest first) that a deep valley separates."""
    peaks: list[int] = []
    min_prominence = _MIN_PEAK_PROMINENCE_RATIO * np.ptp(ys)
    is_local_peak = (ys <= np.append(ys[1:], np.inf)) & (ys < np.insert(ys[:-1], 0, np.inf))
    for index in sorted(np.flatnonzero(is_local_peak).tolist(), key=ys.__getitem__):
        valleys = (ys[min(index, peak) : max(index, peak) + 1].max() for peak in peaks)
        if len(peaks) < _MAX_PEAK_COUNT and all(valley - ys[index] >= min_prominence for valley in valleys):
            peaks.append(index)
    return peaks


def _describe_position(x: float, categories: list[Category]) -> str:
    """Describe `x` by the label at it, by interpolation between linear integer labels, or by its neighbours."""
    positions, texts = [category.position for category in categories], [category.label.text for category in categories]
    pitch = (positions[-1] - positions[0]) / (len(positions) - 1)
    nearest = int(np.abs(np.subtract(positions, x)).argmin())
    if abs(positions[nearest] - x) <= max(2, 0.02 * pitch):
        return texts[nearest]
    if len(texts) > 2 and all(text.isascii() and text.isdecimal() and len(text) < 10 for text in texts):
        slope, intercept = np.polyfit(positions, list(map(int, texts)), 1)
        is_linear = np.abs(slope * np.array(positions) + intercept - list(map(int, texts))).max() <= 3 * abs(slope)
        if is_linear and abs(slope) * pitch >= 1.9:
            return f"about {slope * x + intercept:.0f}"
    for (first_x, first), (second_x, second) in pairwise(zip(positions, texts, strict=True)):
        if first_x < x < second_x:
            return f"between {first} and {second}"
    return f"before {texts[0]}" if x < positions[0] else f"after {texts[-1]}"


def find_end_labels(image: ChartImage, plot: Plot, traces: list[Trace]) -> dict[Color, Label]:
    """Return the label at the right end of each trace: the nearest one in its colour, or else one level with it."""
    height, costs = plot.text_height, []
    for trace in traces:
        x, y = round(trace.xs[-1]), round(trace.ys[-1])
        region = Box(round(x - 2.5 * height), round(y - 5 * height), round(x + 20 * height), round(y + 5 * height))
        for box in image.text.get_boxes(region):
            if (
                box.left - x > 4 * height
                or box.right < x + height
                or box.height > 2.2 * height
                or box.width < 0.6 * box.height
            ):
                continue
            color = image.get_text_color(box, plot.background)
            offset = abs(box.center_y - y) / height
            if get_color_angle(color, trace.color, plot.background) <= _MAX_LABEL_ANGLE_DEGREES:
                costs.append((offset, trace.color, box))
            elif offset < 0.7:
                costs.append((5 + offset, trace.color, box))
    boxes: dict[Color, Box] = {}
    for _, color, box in sorted(costs):
        if color not in boxes and all(abs(box.center_y - other.center_y) > height / 2 for other in boxes.values()):
            boxes[color] = box
    labels = {
        color: label._replace(text=label.text.lstrip("•·-–— "))
        for color, label in zip(boxes, image.text.read_boxes(list(boxes.values())), strict=True)
    }
    return {
        color: label
        for color, label in labels.items()
        if any(character.isalpha() for character in label.text) and not parse_number(label.text)
    }
