"""Array operations on masks, boxes and colours that the chart stages share."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dsh_vision.geometry import Box
from dsh_vision.images import operations
from dsh_vision.images.operations import find_spans, make_kernel
from dsh_vision.segmentation.box_arrays import unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes

type Array = NDArray[Any]
type Color = tuple[int, int, int]

_FLAT_TOLERANCE_LEVELS = 6
_PALETTE_TOLERANCE_LEVELS = 16
_MAX_PALETTE_SIZE = 40
_MAX_PALETTE_SAMPLES = 40_000


def crop_box(array: Array, box: Box) -> Array:
    """Return the view of `array` inside `box`, clipped to the array."""
    return array[max(0, box.top) : max(0, box.bottom), max(0, box.left) : max(0, box.right)]


def transpose_box(box: Box) -> Box:
    return Box(box.top, box.left, box.bottom, box.right)


def pad_box(box: Box, dx: float, dy: float) -> Box:
    return Box(round(box.left - dx), round(box.top - dy), round(box.right + dx), round(box.bottom + dy))


def get_box_distance(first: Box, second: Box) -> float:
    """Return the Euclidean distance between the nearest points of two boxes."""
    dx = max(0, first.left - second.right, second.left - first.right)
    dy = max(0, first.top - second.bottom, second.top - first.bottom)
    return float((dx * dx + dy * dy) ** 0.5)


def apply_morphology(mask: Array, operation: int, width: float, height: float) -> Array:
    """Apply `operation` with a rectangular kernel whose sides are rounded to odd numbers."""
    return cv2.morphologyEx(mask, operation, make_kernel(int(height) | 1, int(width) | 1))


def find_boxes(mask: Array) -> list[Box]:
    """Return the boxes of the connected components of `mask`."""
    return unstack_boxes(find_component_boxes(mask))


def sum_boxes(array: Array, boxes: Array) -> Array:
    """Return the sum of `array` inside each row of `boxes`."""
    sums, (left, top, right, bottom) = cv2.integral(array), boxes.T
    totals: Array = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return totals


def fill_boxes(mask: Array, boxes: Iterable[Sequence[int]], value: int = 1) -> Array:
    """Set the pixels of `boxes` in `mask` to `value` and return `mask`."""
    for left, top, right, bottom in boxes:
        if right > 0 and bottom > 0:
            mask[max(0, top) : bottom, max(0, left) : right] = value
    return mask


def find_runs(flags: Array) -> list[tuple[int, int]]:
    """Return `find_spans(flags)` as tuples."""
    return [(start, end) for start, end in find_spans(flags).tolist()]


def get_color_distance(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the largest difference over the channels, in levels."""
    return max(abs(first[0] - second[0]), abs(first[1] - second[1]), abs(first[2] - second[2]))


def get_median_color(pixels: Array) -> Color:
    """Return the per-channel median of a subsample of `pixels`, which has shape (..., 3) and is not empty."""
    if pixels.ndim == 3:
        pixels = pixels[:: 1 + pixels.shape[0] // 48, :: 1 + pixels.shape[1] // 48]
    red, green, blue = operations.get_median_color(pixels.reshape(-1, 3)).tolist()
    return red, green, blue


def format_color(color: Color) -> str:
    return f"#{bytes(color).hex()}"


def select_color(pixels: Array, color: Color, tolerance_levels: float) -> Array:
    """Return the mask of the pixels within `tolerance_levels` of `color` in every channel."""
    center = np.array(color, float)
    return cv2.inRange(pixels, center - tolerance_levels, center + tolerance_levels)


def get_max_channel(pixels: Array) -> Array:
    red, green, blue = cv2.split(pixels)
    return cv2.max(cv2.max(red, green), blue)


def get_contrast(pixels: Array, color: Color) -> Array:
    """Return each pixel's `get_color_distance` from `color`."""
    return get_max_channel(cv2.absdiff(pixels, (*color, 0)))  # type: ignore[call-overload]


def find_fill_colors(pixels: Array, min_area_pixels: float) -> list[tuple[Color, float]]:
    """Cluster the colours of uniform 3x3 neighbourhoods; return each with its area in pixels, largest first."""
    if min(pixels.shape[:2]) < 4:
        return []
    step = 1 + int((pixels.shape[0] * pixels.shape[1] / _MAX_PALETTE_SAMPLES) ** 0.5)
    samples, *neighbors = (
        np.ascontiguousarray(view[::step, ::step]) for view in (pixels[:-2, :-2], pixels[2:, :-2], pixels[:-2, 2:])
    )
    variation = get_max_channel(cv2.max(*(cv2.absdiff(samples, neighbor) for neighbor in neighbors)))
    flat_samples = samples[variation <= _FLAT_TOLERANCE_LEVELS].astype(np.int32)
    bins = flat_samples >> 2
    keys = bins[:, 0] << 12 | bins[:, 1] << 6 | bins[:, 2]
    _, first_indexes, counts = np.unique(keys, return_index=True, return_counts=True)
    colors, clusters = flat_samples[first_indexes], list[tuple[Color, float]]()
    while counts.any() and len(clusters) < _MAX_PALETTE_SIZE:
        center = colors[counts.argmax()]
        is_member = np.abs(colors - center).max(axis=1) <= _PALETTE_TOLERANCE_LEVELS
        red, green, blue = center.tolist()
        clusters.append(((red, green, blue), float(counts[is_member].sum() * step * step)))
        counts[is_member] = 0
    return [(color, area) for color, area in clusters if area >= min_area_pixels]


def get_color_angle(first: Color, second: Color, background: Color) -> float:
    """Return the angle in degrees between two colours as seen from `background`; 0 if one is a tint of the other."""
    first_vector, second_vector = np.subtract(first, background), np.subtract(second, background)
    norms = max(1.0, float(np.linalg.norm(first_vector) * np.linalg.norm(second_vector)))
    return float(np.degrees(np.arccos(np.clip(first_vector @ second_vector / norms, -1, 1))))


def group_adjacent[T](items: Iterable[T], positions: Iterable[float], max_gap: float) -> list[list[T]]:
    """Sort `items` by `positions` and split them where consecutive positions differ by more than `max_gap`."""
    groups: list[list[T]] = []
    previous = -np.inf
    for position, item in sorted(zip(positions, items, strict=True), key=lambda pair: pair[0]):
        if position - previous > max_gap:
            groups.append([])
        groups[-1].append(item)
        previous = position
    return groups
