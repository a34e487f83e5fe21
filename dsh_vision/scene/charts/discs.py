"""Verify a circle and measure the angles of its slices."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.scene.charts.candidates import fit_circle
from dsh_vision.scene.charts.masks import Array, Color, get_color_distance, get_median_color

_MIN_EDGE_LEVELS = 18
_MIN_RIM_RATIO = 0.6  # of the circumference
_ANGLE_COUNT = 1440
_MAX_SLICE_VARIATION_LEVELS = 14
_MIN_SLICE_ARC_PIXELS = 3
_MAX_SEPARATOR_DEGREES = 14
_MIN_SLICE_COVERAGE = 0.85
_MIN_RADIAL_UNIFORMITY = 0.8  # a photo or an icon changes along its radii
_MAX_SLICE_COUNT = 24


class Slice(NamedTuple):
    """`start` and `end` are in turns, clockwise from the positive x axis; `end` can exceed 1."""

    color: Color
    start: float
    end: float


class Disc(NamedTuple):
    x: float
    y: float
    radius: float
    inner_radius: float
    background: Color
    slices: list[Slice]

    @property
    def box(self) -> Box:
        return Box(*(round(center + sign * self.radius) for sign in (-1, 1) for center in (self.x, self.y)))


def _sample_polar(pixels: Array, x: float, y: float, radii: Array, angle_count: int) -> Array:
    """Return the colours at `angle_count` angles and at `radii`, with shape (angles, radii, 3)."""
    angles = (np.arange(angle_count)[:, None] + 0.5) * math.tau / angle_count
    xs, ys = (x + radii * np.cos(angles)).astype(np.float32), (y + radii * np.sin(angles)).astype(np.float32)
    return cv2.remap(pixels, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.int16)


def _refine_circle(pixels: Array, x: float, y: float, radius: float) -> tuple[float, float, float] | None:
    """Fit the circle to the first edge outwards along each ray, or return None if most rays have none on it."""
    margin = max(5, 0.08 * radius)
    radii = np.arange(radius - margin, radius + margin)
    samples = _sample_polar(pixels, x, y, radii, 120)
    is_outside = np.abs(samples - samples[:, :1]).max(axis=2) > _MIN_EDGE_LEVELS
    angles = (np.arange(len(samples)) + 0.5) * math.tau / len(samples)
    points = (x, y) + radii[is_outside.argmax(axis=1), None] * np.column_stack([np.cos(angles), np.sin(angles)])
    has_edge = is_inlier = is_outside.any(axis=1)
    for tolerance in (margin / 2, 2.5, 1.5 + radius / 200):
        if is_inlier.mean() < _MIN_RIM_RATIO:
            return None
        x, y, radius = fit_circle(points[is_inlier])
        is_inlier = has_edge & (np.abs(np.hypot(*(points - (x, y)).T) - radius) <= tolerance)
    return (x, y, radius) if is_inlier.mean() >= _MIN_RIM_RATIO else None


def measure_disc(pixels: Array, box: Box) -> Disc | None:
    """Return the pie or donut whose bounding square is about `box`, or None if it is not divided into slices."""
    if (circle := _refine_circle(pixels, box.center_x, box.center_y, box.width / 2)) is None:
        return None
    x, y, radius = circle
    outside = _sample_polar(pixels, x, y, np.array([1.04 * radius + 4]), _ANGLE_COUNT)[:, 0]
    background = get_median_color(outside)
    is_background = np.abs(outside - background).max(axis=1) <= 2 * _MIN_EDGE_LEVELS
    if is_background.mean() < _MIN_RIM_RATIO:
        return None
    radii = np.linspace(radius - 4, 0.1 * radius, 40)
    samples = _sample_polar(pixels, x, y, radii, 120)
    is_ring = (np.abs(samples - samples[:, :1]).max(axis=2) <= 2 * _MIN_EDGE_LEVELS).mean(axis=0) >= 0.6
    ring_count = int(np.append(is_ring, False).argmin())
    if ring_count < 3:
        return None
    inner_radius = float(radii[ring_count - 1])
    radii = np.linspace(max(inner_radius + 1, 0.55 * radius), radius - 3, 11)
    samples = _sample_polar(pixels, x, y, radii, _ANGLE_COUNT)
    colors = np.sort(samples, axis=1)[:, len(radii) // 2]
    if (np.abs(samples[::8] - colors[::8, None]).max(axis=2) <= _MIN_EDGE_LEVELS).mean() < _MIN_RADIAL_UNIFORMITY:
        return None
    slices = _segment_ring(colors, background, float(radii.mean()))
    if not 2 <= len(slices) <= _MAX_SLICE_COUNT or sum(end - start for _, start, end in slices) < _MIN_SLICE_COVERAGE:
        return None
    is_exploded = [
        not is_background[np.arange(int(start * _ANGLE_COUNT), int(end * _ANGLE_COUNT)) % _ANGLE_COUNT].mean() > 0.3
        for _, start, end in slices
    ]
    return Disc(x, y, radius, inner_radius, background, _close_gaps(slices, is_exploded))


def _segment_ring(colors: Array, background: Color, radius: float) -> list[Slice]:
    """Return the runs of one colour in `colors`, which are samples around a circle of `radius`."""
    count = len(colors)
    offset = int(np.abs(colors - np.roll(colors, 2, axis=0)).max(axis=1).argmax())
    rolled = np.roll(colors, -offset, axis=0)
    rows, starts = rolled.tolist(), [0]
    for index, color in enumerate(rows):
        if get_color_distance(color, rows[(starts[-1] + index) // 2]) > _MAX_SLICE_VARIATION_LEVELS:
            starts.append(index)
    min_length = _MIN_SLICE_ARC_PIXELS * count / (math.tau * radius)
    slices: list[Slice] = []
    previous_end = 0
    for start, end in zip(starts, [*starts[1:], count], strict=True):
        if (
            end - start < min_length
            or get_color_distance(color := get_median_color(rolled[start:end]), background) <= 10
        ):
            continue
        is_separated = (np.abs(rolled[previous_end:start] - background).max(axis=1) <= 40).any()
        first = (start + offset) / count
        if (
            slices
            and not is_separated
            and get_color_distance(color, slices[-1].color) <= 1.5 * _MAX_SLICE_VARIATION_LEVELS
        ):
            previous = slices.pop()
            color = previous.color if previous.end - previous.start > (end - start) / count else color
            first = previous.start
        slices.append(Slice(color, first, (end + offset) / count))
        previous_end = end
    return slices


def _close_gaps(slices: list[Slice], is_exploded: list[bool]) -> list[Slice]:
    """Assign each separator to its two slices equally, or to the one that is moved out of the circle."""
    closed = list(slices)
    for index, current in enumerate(slices):
        following = (index + 1) % len(slices)
        gap = (slices[following].start - current.end) % 1
        if gap * 360 <= _MAX_SEPARATOR_DEGREES:
            share = 0.5 + (is_exploded[index] - is_exploded[following]) / 2
            closed[index] = closed[index]._replace(end=current.end + share * gap)
            closed[following] = closed[following]._replace(start=slices[following].start - (1 - share) * gap)
    return closed
