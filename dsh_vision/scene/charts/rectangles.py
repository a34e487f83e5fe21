"""Find the filled rectangles of a plot, with sub-pixel ends."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, translate_box, union_boxes
from dsh_vision.scene.charts.masks import (
    Array,
    Color,
    apply_morphology,
    crop_box,
    find_boxes,
    find_runs,
    get_color_distance,
    group_adjacent,
    select_color,
)

_MIN_COLOR_TOLERANCE_LEVELS = 9
_MAX_COLOR_TOLERANCE_LEVELS = 28
_MIN_THICKNESS_PIXELS = 3
_MIN_THIN_FILL_CHROMA_LEVELS = 60  # a neutral fill under 3 pixels high could be a rule
_MIN_STRAIGHT_END_RATIO = 0.3  # of a rectangle's width; corners can be rounded and labels can cover the rest
_THICKNESS_TOLERANCE_RATIO = 0.2
_MIN_BAR_AREA_RATIO = 0.6  # of all filled area
_MAX_TRANSITION_PIXELS = 5


class Rectangle(NamedTuple):
    color: Color
    box: Box


def select_fill(pixels: Array, color: Color, other_colors: list[Color]) -> Array:
    """Return the mask of `color`, with a tolerance that excludes `other_colors`."""
    distance = min(get_color_distance(color, other) for other in other_colors if other != color)
    return select_color(pixels, color, min(max(distance / 2, _MIN_COLOR_TOLERANCE_LEVELS), _MAX_COLOR_TOLERANCE_LEVELS))


def find_rectangles(pixels: Array, colors: list[Color], background: Color, text_height: float) -> list[Rectangle]:
    """Return the rectangles of `colors` that have the dominant width, or none if other shapes dominate."""
    masks = [select_fill(pixels, color, [*colors, background]) for color in colors]
    solid_masks = [apply_morphology(mask, cv2.MORPH_OPEN, 3, 3) for mask in masks]
    rectangles = [
        Rectangle(color, box)
        for color, solid_mask in zip(colors, solid_masks, strict=True)
        for mask in [_close_mask(solid_mask, 0.2 * text_height + 1, 1.4 * text_height)]
        for component in find_boxes(mask)
        if component.width >= _MIN_THICKNESS_PIXELS
        for box in _split_component(mask, component)
    ]
    if not rectangles:
        return []
    widths, heights = np.array([(box.width, box.height) for _, box in rectangles]).T
    is_similar = np.abs(widths[:, None] - widths) <= _THICKNESS_TOLERANCE_RATIO * widths[:, None] + 1
    thickness = float(np.median(widths[is_similar[(is_similar @ (heights * np.sqrt(widths))).argmax()]]))
    bars = _merge_fragments([part for item in rectangles for part in _split_by_thickness(item, thickness)], text_height)
    bar_area = sum(box.width * box.height for _, box in bars)
    if bar_area < _MIN_BAR_AREA_RATIO * sum(map(cv2.countNonZero, solid_masks)):
        return []
    return bars + [
        part
        for color, mask, solid_mask in zip(colors, masks, solid_masks, strict=True)
        if max(color) - min(color) >= _MIN_THIN_FILL_CHROMA_LEVELS
        for box in _find_thin_boxes(mask, solid_mask, bars, thickness)
        for part in _split_by_thickness(Rectangle(color, box), thickness)
    ]


def _find_thin_boxes(mask: Array, solid_mask: Array, bars: list[Rectangle], thickness: float) -> list[Box]:
    """Return the bars of one or two pixels in `mask`, in the columns that have nothing else."""
    is_free = cv2.reduce(solid_mask, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0] == 0
    for _, box in bars:
        is_free[box.left : box.right] = False
    return [
        translate_box(box, left, 0)
        for left, right in find_runs(is_free)
        if right - left >= thickness
        for box in find_boxes(np.ascontiguousarray(mask[:, left:right]))
        if box.height <= 3 and abs(box.width - thickness) <= 2
    ]


def _close_mask(mask: Array, width: float, height: float) -> Array:
    """Close `mask` without joining its components to the upper and lower border."""
    margin = int(height)
    padded = cv2.copyMakeBorder(mask, margin, margin, 0, 0, cv2.BORDER_CONSTANT, value=(0,))
    return apply_morphology(padded, cv2.MORPH_CLOSE, width, height)[margin:-margin]


def _split_component(mask: Array, component: Box) -> Iterator[Box]:
    """Yield the rectangle that `component` is, or the adjacent rectangles of equal width that it consists of."""
    is_set = crop_box(mask, component) > 0
    tops, bottoms = is_set.argmax(axis=0), component.height - is_set[::-1].argmax(axis=0)
    steps = np.flatnonzero((np.abs(np.diff(tops)) >= 2) | (np.abs(np.diff(bottoms)) >= 2)) + 1
    spans = [(start, end) for start, end in pairwise([0, *steps.tolist(), component.width]) if end - start > 3]
    lengths = np.array([end - start for start, end in spans])
    if len(spans) > 1:
        multiples = lengths / lengths.min()
        is_regular = np.abs(multiples - multiples.round()).max() <= 0.25 and multiples.max() < 4.5
        is_dented = len(spans) == 3 and tops[spans[0][0] + 2] == tops[spans[2][1] - 3] < tops[spans[1][0] + 2]
        is_dented = is_dented and np.ptp(lengths) > 2
        if not is_regular or is_dented or lengths.sum() < 0.75 * component.width:
            spans = []
    for start, end in spans if len(spans) > 1 else [(0, component.width)]:
        top, bottom = np.sort(tops[start:end])[(end - start) // 8], np.sort(bottoms[start:end])[-1 - (end - start) // 8]
        straight_count = min(
            (np.abs(tops[start:end] - top) <= 1).sum(), (np.abs(bottoms[start:end] - bottom) <= 1).sum()
        )
        if straight_count >= _MIN_STRAIGHT_END_RATIO * (end - start):
            yield Box(
                component.left + start, component.top + int(top), component.left + end, component.top + int(bottom)
            )


def _split_by_thickness(rectangle: Rectangle, thickness: float) -> list[Rectangle]:
    """Return `rectangle` as bars of `thickness`: several if equal bars touch, none if its width is no multiple."""
    color, box = rectangle
    count = round(box.width / thickness)
    if not 1 <= count <= 4 or abs(box.width / count - thickness) > _THICKNESS_TOLERANCE_RATIO * thickness + 1:
        return []
    edges = np.linspace(box.left, box.right, count + 1).round().astype(int).tolist()
    return [Rectangle(color, box._replace(left=left, right=right)) for left, right in pairwise(edges)]


def group_into_columns(rectangles: list[Rectangle]) -> list[list[Rectangle]]:
    """Group `rectangles` of one width by their x; sort the groups from left to right and each from top to bottom."""
    max_gap = 0.3 * min((box.width for _, box in rectangles), default=0)
    columns = group_adjacent(rectangles, [box.center_x for _, box in rectangles], max_gap)
    return [sorted(column, key=lambda rectangle: rectangle.box.top) for column in columns]


def _merge_fragments(rectangles: list[Rectangle], text_height: float) -> list[Rectangle]:
    """Merge the consecutive rectangles of one colour in a column, which a label or a grid line separates."""
    merged: list[Rectangle] = []
    for column in group_into_columns(rectangles):
        merged.append(column[0])
        for color, box in column[1:]:
            previous = merged[-1]
            if color == previous.color and box.top - previous.box.bottom <= 2.2 * text_height:
                box = union_boxes([merged.pop().box, box])
            merged.append(Rectangle(color, box))
    return merged


def measure_edge(pixels: Array, columns: slice, row: int, direction: int) -> float:
    """Return the position of the edge that is met from `row`, the last row of a fill, in `direction` (1 or -1).

    Each row of the transition counts by its similarity to the fill, so antialiasing and borders are bisected.
    """
    rows = (row + direction * np.arange(-1, _MAX_TRANSITION_PIXELS + 3)).clip(0, len(pixels) - 1)
    samples = np.sort(pixels[rows, columns], axis=1)
    profile = samples[:, samples.shape[1] // 2].astype(float)
    inside = profile[0]
    next_steps = abs(profile[2:-2] - profile[3:-1]).max(axis=1)
    second_steps = abs(profile[2:-2] - profile[4:]).max(axis=1)
    is_stable = (next_steps <= 8) & (second_steps <= 8)
    end = 2 + int(is_stable.argmax()) if is_stable.any() else 3
    inside_distances = np.linalg.norm(profile[1:end] - inside, axis=1)
    outside_distances = np.linalg.norm(profile[1:end] - profile[end], axis=1)
    coverage = float(((outside_distances + 1e-6) / (inside_distances + outside_distances + 1e-6)).sum())
    return row + 0.5 + direction * (coverage - 0.5)
