"""Find the columns and rows of tick labels and fit a scale to each."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

import numpy as np

from dsh_vision.geometry import Box, union_boxes
from dsh_vision.scene.charts.masks import Array, crop_box, group_adjacent, pad_box, transpose_box
from dsh_vision.scene.charts.numbers import Number, parse_number, parse_power_of_ten, unify_units
from dsh_vision.scene.charts.scales import MIN_TICK_COUNT, Scale, fit_least_squares, fit_scale
from dsh_vision.scene.charts.text import Label, TextLayer
from dsh_vision.scene.charts.tick_alignment import match_rules
from dsh_vision.scene.charts.types import ChartImage, ValueAxis

_MAX_LABEL_ASPECT_RATIO = 13
_MAX_TICK_GAP_TEXT_HEIGHTS = 30
_SUFFICIENT_TICK_COUNT = 5  # an evenly spaced axis is not read further once this many labels agree
_MIN_INLIER_RATIO = 0.6

_AXIS_FACTOR = re.compile(r"[1l]e(-?\d{1,2})|[x×]10\^?(-?\d{1,2})")
_AXIS_OFFSET = re.compile(r"(?:[1l]e-?\d+)?[+-]\d[\d.]*(?:e-?\d+)?")


def find_value_axes(
    image: ChartImage, *, is_horizontal: bool, regions: list[Box], excluded_boxes: list[Box]
) -> list[ValueAxis]:
    """Return the vertical or horizontal axes whose labels are in `regions` and not in `excluded_boxes`."""
    text, axes = image.text, []
    used = {box for region in excluded_boxes for box in text.get_boxes(region)}
    boxes = [
        box
        for box in dict.fromkeys(box for region in regions for box in text.get_boxes(region))
        if box.height <= 2.5 * text.text_height and box.width <= _MAX_LABEL_ASPECT_RATIO * box.height
    ]
    for group in _group_aligned_boxes(boxes, text.text_height, is_horizontal=is_horizontal):
        remaining = [box for box in group if box not in used]
        while len(remaining) >= MIN_TICK_COUNT and (axis := _fit_axis(image, remaining, is_horizontal=is_horizontal)):
            axes.append(axis)
            used.update(text.get_boxes(axis.box))
            remaining = [box for box in remaining if box not in used]
    return axes


def _group_aligned_boxes(boxes: list[Box], text_height: float, *, is_horizontal: bool) -> Iterator[list[Box]]:
    """Yield rows of `boxes`, or right-aligned and then left-aligned columns, each sorted along its direction."""
    for edge_index in (1,) if is_horizontal else (2, 0):
        edges = np.array([box[edge_index] for box in boxes])
        tolerance, is_free = max(2, 0.3 * text_height), np.ones(len(boxes), bool)
        is_aligned = np.abs(edges[:, None] - edges) <= tolerance
        for index in np.argsort(-is_aligned.sum(axis=1), kind="stable").tolist():
            members = np.flatnonzero(is_aligned[index])
            if len(members) < MIN_TICK_COUNT or is_free[members].sum() < (2 if is_free[index] else len(boxes) + 1):
                continue
            is_free[members] = False
            group = [boxes[member] for member in members]
            positions = [box.center_x if is_horizontal else box.center_y for box in group]
            yield from group_adjacent(group, positions, _MAX_TICK_GAP_TEXT_HEIGHTS * text_height)


def _read_tick_labels(text: TextLayer, boxes: list[Box], *, is_horizontal: bool) -> list[Label]:
    """Return the labels of `boxes`, recognizing as few as possible; none if they are mostly not numbers."""
    labels = [label for box in boxes if (label := text.get_cached_label(box))]
    numeric_count = sum(parse_number(label.text) is not None for label in labels)
    unread = [box for box in boxes if text.get_cached_label(box) is None]
    gaps = np.diff([box.center_x if is_horizontal else box.center_y for box in boxes])
    is_even = np.ptp(gaps) <= max(3, 0.06 * gaps.max())
    if numeric_count < 2 and sum(
        any(parse_number(line.text) for line in text.get_page_lines(box)) for box in boxes
    ) < max(3, len(boxes) / 2):
        # Without numeric page lines, recognition is attempted only on three or more evenly spaced boxes.
        is_regular = (np.abs(np.diff(gaps)) <= 2.5) & (gaps[1:] > 1.2 * boxes[0].height)
        regular = [box for box, flag in zip(boxes[1:], is_regular, strict=False) if flag and box in unread]
        if not regular or len(labels) - numeric_count > len(unread) or (not is_even and len(regular) < 2):
            return []
        if not any(_parse_tick_label(text, text.read_boxes([box])[0]) for box in regular[:2]):
            return []
    if is_even and len(boxes) > _SUFFICIENT_TICK_COUNT:
        missing_count = max(0, _SUFFICIENT_TICK_COUNT - numeric_count)
        sample = {unread[round(index)] for index in np.linspace(0, len(unread) - 1, missing_count) if unread}
        labels = text.read_boxes([box for box in boxes if box in sample or box not in unread])
        steps = np.diff([getattr(parse_number(label.text), "value", np.nan) for label in labels])
        slopes = steps / np.diff([boxes.index(label.box) for label in labels])
        if np.allclose(slopes, slopes[0], atol=0) and not any(_has_superscript(text, box) for box in boxes[:2]):
            return labels
    return text.read_boxes(boxes)


def _has_superscript(text: TextLayer, box: Box) -> bool:
    glyphs = sorted(text.get_glyphs(box))
    if len(glyphs) < 2:
        return False
    first, last = glyphs[0], glyphs[-1]
    return first.bottom - last.bottom >= 0.25 * first.height and last.top < first.top and last.height > first.height / 2


def _parse_tick_label(text: TextLayer, label: Label, *, prefers_decimal_comma: bool = False) -> Number | None:
    if "10" in label.text.replace(" ", "") and _has_superscript(text, label.box):
        return parse_power_of_ten(label.text)
    return parse_number(label.text.rstrip("-–— "), prefers_decimal_comma=prefers_decimal_comma)


def _get_label_position(text: TextLayer, box: Box, *, is_horizontal: bool) -> float:
    """Return the centre of a label along its axis. Vertically that is its digits' centre, without descenders."""
    if is_horizontal:
        return box.center_x
    glyphs = [glyph for glyph in text.get_glyphs(box) if glyph.height >= 0.6 * box.height] or [box]
    return median(glyph.center_y for glyph in glyphs)


def _fit_ticks(
    text: TextLayer, labels: list[Label], positions: dict[Box, float], direction: int, tolerance: float
) -> tuple[Scale, dict[Box, Number]] | None:
    """Return the scale that fits most `labels` under either decimal convention, and its inliers."""
    best: tuple[Scale, dict[Box, Number]] | None = None
    for prefers_decimal_comma in (False, True):
        parsed = {
            label.box: number
            for label in labels
            if (number := _parse_tick_label(text, label, prefers_decimal_comma=prefers_decimal_comma))
        }
        boxes, xs = list(parsed), [positions[box] for box in parsed]
        numbers = unify_units(list(parsed.values()))
        for candidates in (numbers, _expand_minor_labels(numbers, xs)):
            fit = fit_scale(xs, [number.value for number in candidates], direction, tolerance)
            if fit and (best is None or len(fit[1]) > len(best[1])):
                best = fit[0], {boxes[index]: candidates[index] for index in fit[1]}
        if best and len(best[1]) == len(labels):
            break
    return best


def _expand_minor_labels(numbers: list[Number], positions: list[float]) -> list[Number]:
    """Give the labels `2` and `5` between the decades of a log axis their full value; empty on any other axis."""
    decades = [
        (x, number.value)
        for x, number in zip(positions, numbers, strict=True)
        if f"{number.value:e}".startswith("1.000000")
    ]
    if len({value for _, value in decades}) < 2 or sum(number.value in (2, 5) for number in numbers) < 2:
        return []
    scale = fit_least_squares([x for x, _ in decades], [value for _, value in decades], is_log=True)
    unit = max(number.unit for number in numbers)
    return [
        Number(number.value * 10.0 ** round(scale.slope * x + scale.intercept - math.log10(number.value)), unit)
        if number.value in (2, 5)
        else number
        for x, number in zip(positions, numbers, strict=True)
    ]


def _fit_axis(image: ChartImage, boxes: list[Box], *, is_horizontal: bool) -> ValueAxis | None:
    labels = _read_tick_labels(image.text, boxes, is_horizontal=is_horizontal)
    if len(labels) < MIN_TICK_COUNT:
        return None
    positions = {box: _get_label_position(image.text, box, is_horizontal=is_horizontal) for box in boxes}
    return create_axis(
        image, labels, positions, median(label.box.height for label in labels), is_horizontal=is_horizontal
    )


def create_axis(
    image: ChartImage, labels: list[Label], positions: dict[Box, float], label_height: float, *, is_horizontal: bool
) -> ValueAxis | None:
    """Fit an axis to `labels`. `positions` holds the box of every label in order, including any that were not read."""
    tolerance = max(2, (0.3 if is_horizontal else 0.2) * label_height)
    if (fit := _fit_ticks(image.text, labels, positions, 1 if is_horizontal else -1, tolerance)) is None:
        return None
    scale, ticks = fit
    members = _extend_ticks(list(positions), list(ticks), positions, tolerance)
    outliers = [label for label in labels if label.box in members and label.box not in ticks]
    if len(ticks) < _MIN_INLIER_RATIO * (len(ticks) + len(outliers)) or _is_broken(outliers, positions, tolerance):
        return None
    box, values = union_boxes(members), [tick.value for tick in ticks.values()]
    gray, oriented_box = (image.gray.T, transpose_box(box)) if is_horizontal else (image.gray, box)
    titles = (
        [] if is_horizontal else [title for title in image.text.vertical_boxes if box.top < title.center_y < box.bottom]
    )
    scale = _align_to_rules(gray, oriented_box, titles, scale, values, label_height)
    tick_positions = list(map(scale.get_position, values))
    shift = tick_positions[0] - positions[next(iter(ticks))]
    tick_positions += [positions[member] + shift for member in members if member not in ticks]
    unit = Counter(tick.unit for tick in ticks.values() if tick.value).most_common(1)[0][0]
    return _apply_axis_factor(
        image.text, ValueAxis(scale, unit, box, sorted(tick_positions), label_height, is_horizontal)
    )


def _is_broken(outliers: list[Label], positions: dict[Box, float], tolerance: float) -> bool:
    """Return whether `outliers` fit a second scale, as on a broken axis or after a change of unit."""
    numbers = [(positions[label.box], number.value) for label in outliers if (number := parse_number(label.text))]
    xs, values = [position for position, _ in numbers], [value for _, value in numbers]
    return any(fit_scale(xs, values, direction, tolerance) for direction in (-1, 1))


def _extend_ticks(boxes: list[Box], inliers: list[Box], positions: dict[Box, float], tolerance: float) -> list[Box]:
    """Return the `boxes` between the outermost `inliers`, and those beyond that continue their spacing."""
    first, last = boxes.index(inliers[0]), boxes.index(inliers[-1])
    gaps = np.diff([positions[box] for box in boxes])
    step = np.median(gaps[first:last])
    while first > 0 and abs(gaps[first - 1] - step) <= tolerance:
        first -= 1
    while last < len(gaps) and abs(gaps[last] - step) <= tolerance:
        last += 1
    return boxes[first : last + 1]


def _align_to_rules(
    gray: Array, box: Box, titles: list[Box], scale: Scale, values: list[float], label_height: float
) -> Scale:
    """Refit `scale` to the rules on either side of the labels in `box`; up to the axis `titles`. Boxes are oriented."""
    positions, reach = np.array([scale.get_position(value) for value in values]), round(5 * label_height)
    max_offset = min(1.3 * label_height, 0.45 * np.abs(np.diff(positions)).min())
    left = max([box.left - reach, *(title.right + 1 for title in titles if title.center_x < box.center_x)])
    right = min([box.right + reach, *(title.left - 1 for title in titles if title.center_x > box.center_x)])
    strips = Box(box.right + 1, 0, right, len(gray)), Box(left, 0, box.left - 1, len(gray))
    matches = [
        match for strip in strips if (match := match_rules(crop_box(gray, strip), positions, max_offset, label_height))
    ]
    if not matches:  # without ticks or a grid, the category axis is still at the smallest value or at zero
        position = positions[[np.abs(values).argmin()]]
        singles = (match_rules(crop_box(gray, strip), position, 0.35 * label_height, label_height) for strip in strips)
        match = next((match for match in singles if match and match.score > 12 * reach), None)
        return (
            scale._replace(intercept=scale.intercept - scale.slope * float(match.centers[0] - position[0]))
            if match
            else scale
        )
    _, centers, is_aligned = max(matches, key=lambda match: match.score)
    aligned_values = np.array(values)[is_aligned].tolist()
    if len(set(aligned_values)) < 2:
        return scale
    return fit_least_squares(centers[is_aligned].tolist(), aligned_values, is_log=scale.is_log)


def _apply_axis_factor(text: TextLayer, axis: ValueAxis) -> ValueAxis | None:
    """Apply a factor such as `1e6` at the end of `axis`. An additive offset there invalidates the axis."""
    height, box = axis.label_height, axis.box
    step = (axis.ticks[-1] - axis.ticks[0]) / (len(axis.ticks) - 1)
    if axis.is_horizontal:
        region = Box(round(box.right - 3 * height), box.bottom, round(box.right + step), round(box.bottom + 3 * height))
    else:
        region = Box(box.right, round(box.top - step - 2 * height), round(box.right + 4.5 * height), box.top + 2)
    boxes = [
        box for box in text.get_boxes(region) if 1.5 * height < box.width < 8 * height and box.height < 1.6 * height
    ]
    for label in text.read_boxes(boxes) if not axis.unit and not axis.scale.is_log else []:
        content = label.text.replace(" ", "").replace("−", "-")
        if match := _AXIS_FACTOR.fullmatch(content):
            factor = 10.0 ** int(match[1] or match[2])
            return axis._replace(scale=Scale(axis.scale.slope * factor, axis.scale.intercept * factor))
        if _AXIS_OFFSET.fullmatch(content) and ("e" in content or pad_box(label.box, 2 * height, 0).left < box.right):
            return None
    return axis
