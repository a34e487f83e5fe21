"""Find, on a downscaled image, the regions that can be charts. An image without any costs only this stage."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, union_boxes
from dsh_vision.scene.charts.masks import (
    Array,
    apply_morphology,
    crop_box,
    fill_boxes,
    get_max_channel,
    group_adjacent,
    transpose_box,
)
from dsh_vision.scene.charts.numbers import parse_number
from dsh_vision.scene.charts.scales import MIN_TICK_COUNT, fit_scale
from dsh_vision.scene.charts.text import Label
from dsh_vision.segmentation.box_arrays import get_widths, merge_nearby_boxes, stack_boxes, unstack_boxes
from dsh_vision.segmentation.contours import find_components

_MAX_THUMBNAIL_PIXELS = 260_000
_MIN_EDGE_LEVELS = 19
_MIN_BAR_CONTRAST_LEVELS = 40
_MIN_RECTANGULARITY = 0.86
_MIN_BAR_COUNT = 3
_MIN_CURVE_WIDTH_TEXT_HEIGHTS = 10
_MIN_SLOPED_RATIO = 0.5  # of a curve's width; the outlines of text and controls are mostly level
_MAX_GRID_DENSITY = 0.12
_MIN_RADIUS_PIXELS = 28
_MIN_ARC_RADIANS = 0.8
_MAX_CIRCLE_FITS = 12
_MAX_TICK_LABEL_LENGTH = 16


class Candidate(NamedTuple):
    """Evidence of a chart. The box of a `circle` is its bounding square."""

    kind: Literal["ticks", "vertical_bars", "horizontal_bars", "curve", "circle"]
    box: Box


def find_candidates(pixels: Array, lines: Sequence[Label], text_height: float) -> list[Candidate]:
    """Return aligned numbers, rectangles on a common baseline, wide curves and circles."""
    height, width = pixels.shape[:2]
    candidates = list(_find_tick_candidates(lines, text_height))
    step = 1 + int((height * width / _MAX_THUMBNAIL_PIXELS) ** 0.5)
    if min(height, width) < 16 * step:
        return candidates
    thumbnail = _create_thumbnail(pixels, step)
    gradient = cv2.morphologyEx(thumbnail, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    edges = (get_max_channel(gradient) > _MIN_EDGE_LEVELS).view(np.uint8)
    text_boxes = [line.box for line in lines if line.box.height < 3 * text_height and line.confidence > 0.8]
    thumbnail_boxes = [[box[0] // step, box[1] // step, box[2] // step + 2, box[3] // step + 2] for box in text_boxes]
    textless_edges = fill_boxes(edges.copy(), thumbnail_boxes, 0)
    contours, _ = cv2.findContours(1 - fill_boxes(edges, thumbnail_boxes), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    rectangles, curved_contours = [], []
    for contour in contours:
        if len(contour) < 8:
            continue
        left, top, contour_width, contour_height = cv2.boundingRect(contour)
        box = Box(left, top, left + contour_width, top + contour_height)
        area = cv2.contourArea(contour, oriented=True)  # positive for a hole, such as the box of a text line
        if abs(area) >= _MIN_RECTANGULARITY * (box.width - 1) * (box.height - 1):
            rectangles += [box] if area <= 0 else []
        elif max(box.width, box.height) * step >= _MIN_RADIUS_PIXELS and min(box.width, box.height) > max(
            6, max(box.width, box.height) / 3
        ):
            curved_contours.append(contour)
    found = [
        *(Candidate("vertical_bars", box) for box in _find_bar_groups(thumbnail, rectangles, is_horizontal=False)),
        *(Candidate("horizontal_bars", box) for box in _find_bar_groups(thumbnail, rectangles, is_horizontal=True)),
        *(Candidate("curve", box) for box in _find_curves(textless_edges, min(text_height, 16) / step)),
        *(Candidate("circle", box) for box in _find_circles(curved_contours, _MIN_RADIUS_PIXELS / step)),
    ]
    return candidates + [Candidate(kind, Box._make(round(side * step) for side in box)) for kind, box in found]


def _create_thumbnail(pixels: Array, step: int) -> Array:
    """Downscale by `step`. Bilinear sampling is several times faster than area averaging."""
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    return cv2.resize(pixels[: height * step, : width * step], (width, height), interpolation=cv2.INTER_LINEAR)


def _find_tick_candidates(lines: Sequence[Label], text_height: float) -> Iterator[Candidate]:
    """Yield the columns and rows of numeric page lines that fit a scale. A row must include zero."""
    numbers = [
        (line.box, number.value)
        for line in lines
        if len(line.text) <= _MAX_TICK_LABEL_LENGTH and (number := parse_number(line.text.rstrip("- ")))
    ]
    tolerance = 0.4 * text_height
    for edge_index in (0, 2):
        for column in group_adjacent(numbers, [box[edge_index] for box, _ in numbers], tolerance):
            fit = fit_scale([box.center_y for box, _ in column], [value for _, value in column], -1, tolerance / 2)
            if fit and _is_contiguous(
                [column[index][0].center_y for index in fit[1]], [box.center_y for box, _ in column]
            ):
                yield Candidate("ticks", union_boxes(column[index][0] for index in fit[1]))
    for row in group_adjacent(numbers, [box.center_y for box, _ in numbers], tolerance):
        if any(value == 0 for _, value in row):
            fit = fit_scale([box.center_x for box, _ in row], [value for _, value in row], 1, tolerance)
            if fit and _is_contiguous([row[index][0].center_x for index in fit[1]], [box.center_x for box, _ in row]):
                yield Candidate("ticks", union_boxes(row[index][0] for index in fit[1]))


def _is_contiguous(inliers: list[float], positions: list[float]) -> bool:
    """Return whether `inliers` are most of the `positions` in their range; in a table, some fit by chance."""
    start, end = min(inliers), max(inliers)
    return len(inliers) >= max(MIN_TICK_COUNT, 0.7 * sum(start <= position <= end for position in positions))


def _find_bar_groups(thumbnail: Array, rectangles: list[Box], *, is_horizontal: bool) -> Iterator[Box]:
    """Yield the bounds of filled rectangles with one thickness, a common baseline and several different ends.

    Stacking and grid lines can divide a bar into several rectangles.
    """
    pixels = thumbnail.swapaxes(0, 1) if is_horizontal else thumbnail
    boxes = list(map(transpose_box, rectangles)) if is_horizontal else rectangles

    def count_ends(bars: list[Box]) -> int:
        ends = {
            box.left // 3: box.bottom if is_horizontal else box.top
            for box in sorted(bars, key=lambda box: box.top, reverse=not is_horizontal)
        }
        return len(group_adjacent(ends, ends.values(), 1))

    for aligned in group_adjacent(boxes, [box.top if is_horizontal else box.bottom for box in boxes], 1):
        if len(aligned) < _MIN_BAR_COUNT:
            continue
        for similar in group_adjacent(aligned, [box.width for box in aligned], 1):
            for bases in group_adjacent(similar, [box.left for box in similar], 5 * similar[0].width + 16):
                bases = [box for box in bases if _is_filled(pixels, box)] if len(bases) >= _MIN_BAR_COUNT else []
                if len(bases) >= _MIN_BAR_COUNT and count_ends(bars := _extend_bars(bases, boxes)) >= _MIN_BAR_COUNT:
                    yield transpose_box(union_boxes(bars)) if is_horizontal else union_boxes(bars)


def _extend_bars(bases: list[Box], boxes: list[Box]) -> list[Box]:
    """Return each of `bases` united with the `boxes` of the same width that continue it."""
    array, bars = stack_boxes(boxes), []
    for base in bases:
        column = array[(np.abs(array[:, 0] - base.left) <= 1) & (np.abs(array[:, 2] - base.right) <= 1)]
        bars += [bar for bar in merge_nearby_boxes(unstack_boxes(column), 4) if contains_center(bar, base)]
    return bars


def _is_filled(pixels: Array, box: Box) -> bool:
    """Return whether the colour of `box` differs from that beside it or beyond one of its ends."""
    x, y = int(box.center_x), int(box.center_y)
    xs = np.clip([box.left - 2, box.right + 1, box.left - 4, x, x], 0, pixels.shape[1] - 1)
    ys = np.clip([y, y, y, box.top - 4, box.bottom + 3], 0, len(pixels) - 1)
    return bool(np.abs(pixels[ys, xs].astype(int) - pixels[y, x]).max() >= _MIN_BAR_CONTRAST_LEVELS)


def _find_curves(edges: Array, text_height: float) -> Iterator[Box]:
    """Yield the boxes of wide, thin chains of edges that are neither horizontal nor vertical."""
    straight = apply_morphology(edges, cv2.MORPH_OPEN, 121, 1) | apply_morphology(edges, cv2.MORPH_OPEN, 1, 41)
    contours, boxes = find_components(apply_morphology(edges & ~straight, cv2.MORPH_DILATE, 5, 5))
    for index in np.flatnonzero(get_widths(boxes) >= _MIN_CURVE_WIDTH_TEXT_HEIGHTS * text_height).tolist():
        box = Box._make(boxes[index].tolist())
        mask = np.zeros((box.height, box.width), np.uint8)
        tops = cv2.drawContours(mask, contours, index, (1,), cv2.FILLED, offset=(-box.left, -box.top)).argmax(axis=0)
        lag = max(4, box.width // 12)
        steps = abs(tops[lag:] - tops[:-lag])
        is_sloped = (steps > 0) & (np.abs(np.diff(tops))[: len(steps)] < box.height / 3)
        is_curve = is_sloped.mean() >= _MIN_SLOPED_RATIO and np.ptp(np.quantile(tops, [0.1, 0.9])) >= text_height
        # A dotted grid connects the curves into one large, sparse component with a level top.
        is_large = min(box.width / 2, box.height) >= _MIN_CURVE_WIDTH_TEXT_HEIGHTS * text_height
        if is_curve or (is_large and crop_box(edges, box).mean() < _MAX_GRID_DENSITY):
            yield box


def fit_circle(points: Array) -> tuple[float, float, float]:
    """Return the least-squares centre and radius for `points` of shape (n, 2)."""
    design = np.column_stack([2 * points, np.ones(len(points))])
    x, y, offset = np.linalg.lstsq(design, np.square(points).sum(axis=1), rcond=None)[0].tolist()
    return x, y, max(0, offset + x * x + y * y) ** 0.5


def _find_circles(contours: list[Array], min_radius: float) -> Iterator[Box]:
    """Yield the bounding squares of the circles on which a long arc of one of `contours` lies."""
    for contour in sorted(contours, key=len, reverse=True)[:_MAX_CIRCLE_FITS]:
        stride = 1 + len(contour) // 120
        points = contour[::stride, 0] @ np.array([1, 1j])
        starts, spacing = np.arange(0, len(points), 1 + len(points) // 16), max(1, len(points) // 9)
        first, second, third = (points[(starts + index * spacing) % len(points)] for index in range(3))
        with np.errstate(all="ignore"):
            ratio = (third - first) / (second - first)
            centers = first + (second - first) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag)
            radii = np.abs(first - centers)
            is_inlier = np.abs(np.abs(points - centers[:, None]) - radii[:, None]) <= 1
            is_valid = (radii >= min_radius) & (is_inlier.sum(axis=1) * stride >= _MIN_ARC_RADIANS * radii)
        inliers = points[is_inlier[(is_inlier.sum(axis=1) * is_valid).argmax()]]
        if is_valid.any() and len(inliers) >= 0.25 * len(points):
            x, y, radius = fit_circle(np.column_stack([inliers.real, inliers.imag]))
            yield Box(round(x - radius), round(y - radius), round(x + radius), round(y + radius))
