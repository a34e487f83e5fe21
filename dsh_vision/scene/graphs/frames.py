"""Find the rectangles that group nodes, and erase them from the strokes."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from dsh_vision.geometry import Box, get_area, get_overlap_ratio, union_boxes
from dsh_vision.scene.charts.masks import (
    Array,
    apply_morphology,
    crop_box,
    fill_boxes,
    find_boxes,
    pad_box,
    transpose_box,
)
from dsh_vision.scene.graphs.types import Frame, Shape

_MIN_SIDE_EMS = 2.5
_MAX_DASH_GAP_EMS = 0.5
_MAX_CORNER_RADIUS_EMS = 1.3
_MAX_BORDER_EMS = 0.5
_MAX_SIDE_COUNT = 150  # more is a grid


def find_rectangles(edges: Array, text_boxes: Sequence[Box], em: float) -> list[Frame]:
    """Return the rectangles in the mask `edges`, smallest first."""
    text_cores = [pad_box(box, 0, -0.15 * box.height) for box in text_boxes]
    horizontal_sides = _find_sides(fill_boxes(edges.copy(), text_cores, 0), em)
    vertical_sides = list(map(transpose_box, _find_sides(cv2.transpose(edges), em)))
    if len(horizontal_sides) > _MAX_SIDE_COUNT:
        return []
    tolerance = _MAX_CORNER_RADIUS_EMS * em
    frames = []
    for top, bottom in combinations(sorted(horizontal_sides, key=lambda side: side.top), 2):
        if abs(top.left - bottom.left) > tolerance or abs(top.right - bottom.right) > tolerance:
            continue
        spanning = [
            side
            for side in vertical_sides
            if abs(side.top - top.top) <= tolerance and abs(side.bottom - bottom.bottom) <= tolerance
        ]
        left = min(spanning, key=lambda side: abs(side.left - top.left), default=None)
        right = min(spanning, key=lambda side: abs(side.right - top.right), default=None)
        if left and right and max(abs(left.left - top.left), abs(right.right - top.right)) <= tolerance:
            frames.append(Frame(Box(left.left, top.top, right.right, bottom.bottom), [top, bottom, left, right]))
    frames.sort(key=lambda frame: get_area(frame.box))
    distinct: list[Frame] = []
    for frame in reversed(frames):
        outer = next((other for other in distinct if len(set(frame.borders) & set(other.borders)) >= 2), None)
        if not outer:
            distinct.append(frame)
        elif max(map(abs, np.subtract(frame.box, outer.box))) <= em:  # a shadow doubles the border
            outer.borders.extend(set(frame.borders) - set(outer.borders))
    return distinct[::-1]


def select_frames(rectangles: Sequence[Frame], shapes: Sequence[Shape]) -> list[Frame]:
    """Return the `rectangles` that enclose one of `shapes`, and are not the border of one."""
    return [
        frame
        for frame in rectangles
        if (inner_boxes := [shape.box for shape in shapes if get_overlap_ratio(shape.box, frame.box) > 0.8])
        and not any(get_overlap_ratio(frame.box, box) > 0.7 for box in inner_boxes)
    ]


def _find_sides(edges: Array, em: float) -> list[Box]:
    """Return the boxes of the long horizontal lines, solid or dashed."""
    closed = apply_morphology(edges, cv2.MORPH_CLOSE, _MAX_DASH_GAP_EMS * em, 1)
    lines = apply_morphology(closed, cv2.MORPH_OPEN, _MIN_SIDE_EMS * em, 1)
    sides = []
    for box in find_boxes(lines):
        rows = np.flatnonzero(crop_box(lines, box).sum(axis=1) > 0.7 * box.width).tolist()
        if rows and rows[-1] - rows[0] <= _MAX_BORDER_EMS * em + 2:
            sides.append(box._replace(top=box.top + rows[0], bottom=box.top + rows[-1] + 1))
    return sides


def is_frame_part(shape: Shape, frame: Frame) -> bool:
    """Return whether `shape` is a piece of `frame` that an edge cuts off, and so shares two of its sides."""
    shared_count = sum(abs(first - second) <= 3 for first, second in zip(shape.box, frame.box, strict=True))
    return shared_count >= 2 and get_overlap_ratio(shape.box, frame.box) > 0.9


def erase_frame(strokes: Array, frame: Frame) -> None:
    """Erase the borders of `frame` from `strokes`, except where a stroke crosses them."""
    for side in frame.borders:
        is_horizontal = side.width > side.height
        array = strokes if is_horizontal else strokes.T
        band, bounds = (side, frame.box) if is_horizontal else (transpose_box(side), transpose_box(frame.box))
        band = union_boxes([band, band._replace(left=bounds.left, right=bounds.right)])
        window = crop_box(array, pad_box(band, 0, 1))
        if len(window) == band.height + 2:
            before, after = (np.convolve(row, np.ones(band.height | 1), "same") > 0 for row in (window[0], window[-1]))
            is_crossed = (window[0] & after) | (window[-1] & before)
            window[1:-1] &= is_crossed
