"""Arrange rectangles into stacks and groups, and label them."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box, translate_box, union_boxes
from dsh_vision.scene.charts.categories import (
    find_label_rows,
    name_anchors,
    read_bottom_categories,
    read_side_categories,
)
from dsh_vision.scene.charts.masks import (
    Array,
    Color,
    crop_box,
    get_color_distance,
    group_adjacent,
    pad_box,
    select_color,
)
from dsh_vision.scene.charts.numbers import parse_number
from dsh_vision.scene.charts.rectangles import Rectangle, group_into_columns, measure_edge
from dsh_vision.scene.charts.text import Label
from dsh_vision.scene.charts.types import Category, ChartImage, Mark, Plot

_MIN_BAR_COUNT = 2
_MIN_LONGEST_BAR_RATIO = 0.12  # of the distance between the outermost ticks
_MIN_GROUNDED_RATIO = 0.75  # of the columns; otherwise the bars float, as in a waterfall chart or a box plot
_MAX_GRADIENT_STEP_LEVELS = 28
_MAX_CONTINUATION_RATIO = 0.3


class Stack(NamedTuple):
    """The segments of one column that grow from the baseline in `direction`, in that order."""

    segments: list[Rectangle]
    direction: int


class BarLayout(NamedTuple):
    """The bars of a plot in oriented coordinates. `marks` is empty if they float or have no categories."""

    marks: list[Mark]
    boxes: list[Box]
    categories: list[Category]
    baseline: float
    is_grounded: bool = True


def arrange_bars(image: ChartImage, plot: Plot, rectangles: list[Rectangle]) -> BarLayout | None:
    """Return the layout of `rectangles`, which are relative to the plot's box, or None if they are not bars."""
    rectangles = [Rectangle(color, translate_box(box, plot.box.left, plot.box.top)) for color, box in rectangles]
    columns = group_into_columns(rectangles)
    if len(columns) < _MIN_BAR_COUNT:
        return None
    baseline = _find_baseline(plot, rectangles)
    stacks_by_column = [list(_find_stacks(plot, column, baseline)) for column in columns]
    grounded = _merge_gradients([stacks for stacks in stacks_by_column if stacks])
    boxes = [box for stacks in grounded for stack in stacks for _, box in stack.segments]
    long_count = sum(union_boxes(box for _, box in column).height > 3 * plot.text_height for column in columns)
    if not _is_prominent(plot, rectangles):
        return None
    if len(grounded) < max(_MIN_BAR_COUNT, _MIN_GROUNDED_RATIO * long_count) or not _is_prominent(
        plot, [item for stacks in grounded for stack in stacks for item in stack.segments]
    ):
        return (
            BarLayout([], [box for _, box in rectangles], [], baseline, is_grounded=False) if long_count >= 3 else None
        )
    groups = _group_columns(grounded)
    anchors = [anchor for anchor, _ in groups]
    gaps = [second - first for first, second in pairwise(anchors)]
    if min(gaps, default=1) <= 0:  # the colours have no consistent order
        return BarLayout([], boxes, [], baseline)
    pitch = median(gap for gap in gaps if gap < 1.5 * min(gaps)) if gaps else union_boxes(boxes).width
    categories = _read_categories(image, plot, union_boxes(boxes), anchors, pitch)
    names = name_anchors(anchors, categories, pitch)
    if names is None and plot.axes and not categories and len(anchors) > _MIN_BAR_COUNT:
        names = [f"(bar {number})" for number in range(1, len(anchors) + 1)]
    if names is None:
        return BarLayout([], boxes, categories, baseline)
    pixels = plot.orient_array(image.pixels)
    marks = [
        mark
        for name, (_, stacks) in zip(names, groups, strict=True)
        for stack in stacks
        for mark in _measure_stack(pixels, plot, stack, name)
    ]
    return BarLayout(marks, boxes, categories, baseline)


def _is_prominent(plot: Plot, rectangles: list[Rectangle]) -> bool:
    """Return whether some column of `rectangles` is too long to be a marker, a swatch or a glyph."""
    span = plot.axes[0].ticks[-1] - plot.axes[0].ticks[0] if plot.axes else 0
    longest = max((sum(box.height for _, box in column) for column in group_into_columns(rectangles)), default=0)
    return longest >= max(3 * plot.text_height, _MIN_LONGEST_BAR_RATIO * span)


def _find_baseline(plot: Plot, rectangles: list[Rectangle]) -> float:
    """Return the position of zero if the axis has it, and otherwise the edge that most rectangles share."""
    edges = np.array([edge for _, box in rectangles for edge in (box.top, box.bottom)])
    tolerance = 2 + 0.2 * plot.text_height
    if plot.axes and not plot.axes[0].scale.is_log:
        zero = plot.axes[0].scale.get_position(0)
        if (np.abs(edges - zero) <= tolerance).sum() >= _MIN_BAR_COUNT:
            return zero
    if plot.axes:  # the axis does not start at zero, so all bars grow from its lower end
        ticks = plot.axes[0].ticks
        edges = edges[::2].clip(max=ticks[0]) if plot.is_horizontal else edges[1::2].clip(min=ticks[-1])
    candidates = np.sort(edges)[:: 1 if plot.is_horizontal else -1]
    is_near = np.abs(candidates[:, None] - edges) <= 2
    index = int(is_near.sum(axis=1).argmax())
    clustered_edges = edges[is_near[index]]
    return float(np.median(clustered_edges))


def _find_stacks(plot: Plot, column: list[Rectangle], baseline: float) -> Iterator[Stack]:
    tolerance = 2.5 + 0.3 * plot.text_height
    for direction, rectangles in ((-1, column[::-1]), (1, column)):
        position, segments = baseline, list[Rectangle]()
        for color, box in rectangles:
            if box.top < baseline - tolerance and box.bottom > baseline + tolerance:
                continue
            start, end = (box.top, box.bottom)[::direction]
            # A segment that is thinner than its label leaves a gap before the next one.
            max_gap = 1.2 * plot.text_height if segments else tolerance
            if (box.center_y - baseline) * direction > 0 and (start - position) * direction <= max_gap:
                segments.append(Rectangle(color, box))
                position = end
        if segments:
            yield Stack(segments, direction)


def _merge_gradients(columns: list[list[Stack]]) -> list[list[Stack]]:
    """Replace each stack with one bar if all steps in colour are small, as in bars with a gradient fill."""
    steps = [
        get_color_distance(first.color, second.color)
        for stacks in columns
        for stack in stacks
        for first, second in pairwise(stack.segments)
    ]
    if not steps or median(steps) > _MAX_GRADIENT_STEP_LEVELS:
        return columns
    return [
        [
            Stack([Rectangle(segments[0].color, union_boxes(box for _, box in segments))], direction)
            for segments, direction in stacks
        ]
        for stacks in columns
    ]


def _group_columns(columns: list[list[Stack]]) -> list[tuple[float, list[Stack]]]:
    """Return the centre and the stacks of each category. Bars are grouped if their colours repeat in a cycle."""
    centers = [stacks[0].segments[0].box.center_x for stacks in columns]
    colors = [stacks[0].segments[0].color for stacks in columns]
    gaps = np.diff(centers)
    ungrouped = list(zip(centers, columns, strict=True))
    if not 1 < len(set(colors)) < len(colors):
        return ungrouped
    runs: list[list[Color]] = [[colors[0]]]
    for color, gap in zip(colors[1:], gaps, strict=True):
        if color in runs[-1] or gap > 1.1 * gaps.min() + 1.5:
            runs.append([])
        runs[-1].append(color)
    order = max(runs, key=len)
    is_cyclic = colors == order * (len(colors) // len(order))
    if (
        len(order) < 2
        or (np.ptp(gaps) <= 2 and not is_cyclic)
        or Counter(colors).most_common(1)[0][1] > 0.7 * len(colors)
    ):
        return ungrouped
    order += [color for color in dict.fromkeys(colors) if color not in order]
    inner_pitch = float(np.median(gaps[gaps <= 1.1 * gaps.min() + 1.5]))
    groups: list[tuple[list[float], list[Stack]]] = []
    previous_index = len(order)
    for center, color, stacks in zip(centers, colors, columns, strict=True):
        index = order.index(color)
        anchor = center - (index - (len(order) - 1) / 2) * inner_pitch
        if index <= previous_index or anchor - groups[-1][0][-1] > 0.8 * len(order) * inner_pitch:
            groups.append(([], []))
        groups[-1][0].append(anchor)
        groups[-1][1].extend(stacks)
        previous_index = index
    return [(fmean(anchors), stacks) for anchors, stacks in groups]


def _read_categories(image: ChartImage, plot: Plot, bounds: Box, anchors: list[float], pitch: float) -> list[Category]:
    ticks = [tick for axis in plot.axes for tick in axis.ticks]
    if plot.is_horizontal:
        return read_side_categories(image.text, plot, min([bounds.top, *ticks]), anchors, pitch)
    plot = plot._replace(box=plot.box._replace(left=min(plot.box.left, bounds.left), right=round(bounds.right + pitch)))
    top = max([bounds.bottom, *ticks])
    rows = find_label_rows(image.text, plot, top + 1, max(0, plot.box.bottom - top) + 4 * plot.text_height)
    return read_bottom_categories(image.text, plot._replace(box=bounds), rows, anchors)


def find_column_headers(
    image: ChartImage, plot: Plot, marks: list[Mark]
) -> tuple[list[Mark], dict[Color, Label]] | None:
    """Return the `marks` of horizontal stacks, coloured by column, and the text above each column's first bar.

    The result is None unless every column has such a header, which is how a chart without a legend names them.
    """
    rows = [
        sorted(row, key=lambda mark: mark.box.top)
        for row in group_adjacent(marks, [mark.box.center_x for mark in marks], 2)
    ]
    column_count = len(rows[0]) if rows else 0
    complete_rows = [row for row in rows if len(row) == column_count]
    if column_count < 2:
        return None
    colors = [
        Counter(mark.color for mark in column).most_common(1)[0][0] for column in zip(*complete_rows, strict=True)
    ]
    first_bars = [plot.orient_box(mark.box) for mark in rows[0]]
    regions = [box._replace(top=round(box.top - 2.5 * plot.text_height), bottom=box.top) for box in first_bars]
    headers = [image.text.get_boxes(region) for region in regions]
    if len(set(colors)) < column_count or any(len(boxes) != 1 for boxes in headers):
        return None
    labels = image.text.read_boxes([boxes[0] for boxes in headers])
    text_colors = [image.get_text_color(label.box, plot.background) for label in labels]
    has_swatch = any(
        select_color(crop_box(image.pixels, pad_box(label.box, 3 * plot.text_height, 0)), color, 20).mean() > 8
        and get_color_distance(color, text_color) > 60
        for label, text_color in zip(labels, text_colors, strict=True)
        for color in colors
    )
    if has_swatch or any(parse_number(label.text) for label in labels):
        return None
    recolored = {
        mark: mark._replace(color=color) for row in complete_rows for mark, color in zip(row, colors, strict=True)
    }
    return [recolored.get(mark, mark) for mark in marks], dict(zip(colors, labels, strict=True))


def _measure_stack(pixels: Array, plot: Plot, stack: Stack, category: str) -> Iterator[Mark]:
    """Yield a mark for each segment. A stack that reaches the border of the plot's box is clipped and yields none."""
    segments, direction = stack
    bounds = union_boxes(box for _, box in segments)
    if bounds.top <= plot.box.top if direction < 0 else bounds.bottom >= plot.box.bottom:
        return
    previous_end = None
    for index, (color, box) in enumerate(segments):
        margin = box.width // 5
        columns = slice(box.left + margin, box.right - margin)
        first_row, last_row = (box.top, box.bottom - 1)[::direction]
        beyond = (last_row + direction * np.arange(3, 3 * plot.text_height, dtype=int)).clip(0, len(pixels) - 1)
        if select_color(pixels[beyond, columns], color, 12).mean() > 255 * _MAX_CONTINUATION_RATIO:
            return  # a label covers part of the bar, which continues beyond this rectangle
        end = measure_edge(pixels, columns, last_row, direction)
        start = measure_edge(pixels, columns, first_row, -direction) if index else None
        if start is not None and previous_end is not None and abs(start - previous_end) <= 2:
            start = previous_end
        yield Mark(color, category, box, end, start)
        previous_end = end
