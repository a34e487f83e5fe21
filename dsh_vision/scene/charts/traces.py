"""Trace the lines and the upper edges of the areas in a plot."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.scene.charts.masks import (
    Array,
    Color,
    apply_morphology,
    fill_boxes,
    get_color_angle,
    get_contrast,
    get_median_color,
)
from dsh_vision.scene.charts.rectangles import select_fill
from dsh_vision.segmentation.box_arrays import unstack_boxes
from dsh_vision.segmentation.contours import find_components

_MIN_STROKE_LEVELS = 34
_MIN_SATURATION = 0.13  # chroma over contrast
_MIN_CHROMA_LEVELS = 14
_HUE_BIN_DEGREES = 4
_MIN_HUE_SEPARATION_BINS = 4
_MAX_HUE_ERROR_BINS = 6
_MIN_TRACE_WIDTH_RATIO = 0.25  # of the plot's width
_MIN_TRACE_COVERAGE = 0.4  # of the columns between a trace's ends; lines can be dashed or hidden
_MAX_AMBIGUOUS_RATIO = 0.4  # of the columns; above it, a colour has two lines
_MAX_TINT_ANGLE_DEGREES = 7
_MIN_SWATCH_GAP_TEXT_HEIGHTS = 1.5
_MIN_FILL_LEVELS = 4
_MIN_SOLID_AREA_RATIO = 0.88  # of the region below an edge
_MAX_MARKER_HOLE_TEXT_HEIGHTS = 0.75


class Trace(NamedTuple):
    """A curve with at most one point per column. `lengths` is the height of the stroke in each column."""

    color: Color
    xs: Array
    ys: Array
    lengths: Array

    @property
    def box(self) -> Box:
        return Box(int(self.xs[0]), int(self.ys.min()), int(self.xs[-1]) + 1, int(self.ys.max()) + 1)


class _Points(NamedTuple):
    xs: Array
    ys: Array
    contrasts: Array

    def select(self, selection: Array) -> _Points:
        return _Points(self.xs[selection], self.ys[selection], self.contrasts[selection])


def trace_lines(
    pixels: Array, background: Color, text_boxes: list[Box], ticks: list[float], text_height: float
) -> list[Trace]:
    """Return a trace for each colour of thin strokes in `pixels`. Small components in `text_boxes` are ignored."""
    size = max(7, 1.3 * text_height)
    strokes = apply_morphology(get_contrast(pixels, background), cv2.MORPH_TOPHAT, size, size)
    found = cv2.findNonZero((strokes > _MIN_STROKE_LEVELS).view(np.uint8))
    if found is None:
        return []
    xs, ys = found.reshape(-1, 2).astype(np.intp).T
    points = _Points(xs, ys, strokes[ys, xs].astype(float))
    text_mask = fill_boxes(np.zeros(strokes.shape, np.uint8), text_boxes)
    *colored, neutral = _cluster_by_hue(points, pixels[ys, xs] - np.array(background, float), strokes.shape[1])
    clusters = [_remove_small_components(members, text_mask, text_height, allows_dashes=True) for members in colored]
    neutral = _remove_rules(neutral, strokes.shape, ticks)
    clusters.append(_remove_small_components(neutral, text_mask, text_height, allows_dashes=False))
    return _remove_duplicates(
        [
            trace
            for members in clusters
            for trace in _trace_points(pixels, members, background, text_height, may_split=True)
        ]
    )


def _cluster_by_hue(points: _Points, differences: Array, width: int) -> Iterator[_Points]:
    """Yield the `points` of each hue, then the neutral ones. Antialiasing and JPEG change saturation but not hue."""
    red, green, blue = differences.T
    chroma = (2 * red - green - blue) / 6**0.5 + 1j * (green - blue) / 2**0.5
    is_chromatic = np.abs(chroma) >= np.maximum(
        _MIN_SATURATION * np.linalg.norm(differences, axis=1), _MIN_CHROMA_LEVELS
    )
    bin_count = 360 // _HUE_BIN_DEGREES
    bins = (np.angle(chroma, deg=True) % 360 // _HUE_BIN_DEGREES).astype(int) % bin_count
    histogram = np.bincount(bins[is_chromatic], minlength=bin_count)
    smoothed = histogram + (np.roll(histogram, 1) + np.roll(histogram, -1)) * 0.7
    indexes = np.arange(bin_count)
    distances = np.minimum((indexes[:, None] - indexes) % bin_count, (indexes - indexes[:, None]) % bin_count)
    smoothed += indexes * 1e-6  # breaks ties
    is_peak = smoothed == np.where(distances < _MIN_HUE_SEPARATION_BINS, smoothed, 0).max(axis=1)
    peaks = np.flatnonzero(is_peak & (smoothed >= 0.15 * width))
    if len(peaks):
        owners = np.where(distances[peaks].min(axis=0) <= _MAX_HUE_ERROR_BINS, distances[peaks].argmin(axis=0), -1)
        for index in range(len(peaks)):
            yield points.select(is_chromatic & (owners[bins] == index))
    yield points.select(~is_chromatic)


def _remove_rules(points: _Points, shape: tuple[int, ...], ticks: list[float]) -> _Points:
    """Remove grid lines and frames: the points in a well-filled row or column that are no stronger than its rest.

    A row between `ticks` that is much stronger than the rows at them is a constant series, and is kept.
    """
    is_kept = np.ones(len(points.xs), bool)
    height, width = shape
    for indexes, size, length, min_ratio in ((points.ys, height, width, 0.25), (points.xs, width, height, 0.22)):
        counts = np.bincount(indexes, minlength=size)
        means = np.bincount(indexes, points.contrasts, minlength=size) / counts.clip(min=1)
        is_rule = counts >= min_ratio * length
        if indexes is points.ys:
            rows = np.arange(size) + 0.5
            is_near = np.abs(rows[:, None] - ticks) <= 2.5
            grid_contrast = np.median((is_near * (is_rule * means)[:, None]).max(axis=0))
            is_between = (rows > ticks[0]) & (rows < ticks[-1]) & ~is_near.any(axis=1)
            is_rule &= ~(is_between & (means > 1.5 * grid_contrast + 60))
        is_kept &= ~is_rule[indexes] | (points.contrasts > 1.3 * means[indexes] + 25)
    return points.select(is_kept)


def _remove_small_components(points: _Points, text_mask: Array, text_height: float, *, allows_dashes: bool) -> _Points:
    """Remove text and swatches. With `allows_dashes`, small components stay in the columns that have no large one."""
    mask = np.zeros(text_mask.shape, np.uint8)
    mask[points.ys, points.xs] = 1
    contours, boxes = find_components(apply_morphology(mask, cv2.MORPH_DILATE, 3, 3))
    large = [
        contour
        for contour, box in zip(contours, unstack_boxes(boxes), strict=True)
        if _is_curve(box, text_mask, text_height)
    ]
    is_large = cv2.drawContours(np.zeros_like(mask), large, -1, (1,), cv2.FILLED)[points.ys, points.xs] > 0
    has_large = np.bincount(points.xs[is_large], minlength=text_mask.shape[1]) > 0
    return points.select(is_large | (allows_dashes & ~has_large[points.xs] & (text_mask[points.ys, points.xs] == 0)))


def _is_curve(box: Box, text_mask: Array, text_height: float) -> bool:
    if box.height > 2.5 * text_height:
        return box.width > text_height
    return box.width > 5 * text_height and text_mask[box.top : box.bottom, box.left : box.right].mean() < 0.4


def _trace_points(
    pixels: Array, points: _Points, background: Color, text_height: float, *, may_split: bool
) -> list[Trace]:
    """Reduce `points` to one per column: the centroid of the run that best continues the unambiguous columns."""
    if len(points.xs) < _MIN_TRACE_WIDTH_RATIO * _MIN_TRACE_COVERAGE * pixels.shape[1]:
        return []
    points = points.select(np.lexsort((points.ys, points.xs)))
    max_gap = _MAX_MARKER_HOLE_TEXT_HEIGHTS * text_height
    is_start = np.concatenate([[True], (np.diff(points.xs) > 0) | (np.diff(points.ys) > max_gap)])
    starts, run_indexes = np.flatnonzero(is_start), np.cumsum(is_start) - 1
    peaks = np.maximum.reduceat(points.contrasts, starts)
    xs, lengths = points.xs[starts], np.maximum.reduceat(points.ys, starts) - points.ys[starts] + 1
    ys = np.add.reduceat((points.ys + 0.5) * points.contrasts, starts) / np.add.reduceat(points.contrasts, starts)
    is_strong = peaks >= 0.4 * np.quantile(peaks, 0.8)
    counts = np.bincount(xs[is_strong], minlength=pixels.shape[1])
    if (counts > 1).sum() > _MAX_AMBIGUOUS_RATIO * (counts > 0).sum():
        if not may_split:
            return []
        # Two shades of one hue differ in the luminance of their strongest pixels.
        luminances = pixels[points.ys, points.xs].sum(axis=1, dtype=float)
        shades = np.maximum.reduceat(np.abs(luminances - sum(background)), starts)
        is_faint = shades < np.quantile(shades[is_strong], [0.2, 0.8]).mean()
        parts = (points.select(is_faint[run_indexes]), points.select(~is_faint[run_indexes]))
        return [
            trace for part in parts for trace in _trace_points(pixels, part, background, text_height, may_split=False)
        ]
    is_certain = _find_continuous_runs(xs, ys, lengths, is_strong & (counts[xs] == 1))
    if not is_certain.any():
        return []
    errors = np.abs(ys - np.interp(xs, xs[is_certain], ys[is_certain]))
    distances = np.abs(xs - xs[is_certain][np.searchsorted(xs[is_certain], xs).clip(max=is_certain.sum() - 1)])
    order = np.lexsort((errors, xs))
    chosen = order[np.concatenate([[True], np.diff(xs[order]) > 0])]
    chosen = chosen[
        is_strong[chosen] & (is_certain[chosen] | (errors[chosen] <= 3 + lengths[chosen] + distances[chosen] / 2))
    ]
    chosen = chosen[_find_continuous_runs(xs[chosen], ys[chosen], lengths[chosen], np.ones(len(chosen), bool))]
    chosen = chosen[_trim_swatches(xs[chosen], ys[chosen], text_height)]
    width = np.ptp(xs[chosen]) + 1 if len(chosen) else 0
    if width < _MIN_TRACE_WIDTH_RATIO * pixels.shape[1] or len(chosen) < _MIN_TRACE_COVERAGE * width:
        return []
    is_core = np.isin(run_indexes, chosen) & (points.contrasts >= np.quantile(peaks[chosen], 0.6))
    return [
        Trace(
            get_median_color(pixels[points.ys[is_core], points.xs[is_core]]),
            xs[chosen] + 0.5,
            ys[chosen],
            lengths[chosen],
        )
    ]


def _trim_swatches(xs: Array, ys: Array, text_height: float) -> slice:
    """Return the points without a short, level piece beyond a gap at either end, which is a legend swatch."""
    gaps = np.flatnonzero(np.diff(xs) > _MIN_SWATCH_GAP_TEXT_HEIGHTS * text_height) + 1
    if not len(gaps):
        return slice(None)

    def is_swatch(piece: slice) -> bool:
        return bool(len(xs[piece]) < 0.25 * len(xs) and np.ptp(np.quantile(ys[piece], [0.1, 0.9])) <= 1.5)

    return slice(gaps[0] if is_swatch(slice(gaps[0])) else 0, gaps[-1] if is_swatch(slice(gaps[-1], None)) else None)


def _find_continuous_runs(xs: Array, ys: Array, lengths: Array, is_candidate: Array) -> Array:
    """Return which candidate runs belong to the curve: not a short chain that a jump separates from the rest."""
    indexes = np.flatnonzero(is_candidate)
    is_continuous = np.zeros(len(xs), bool)
    if len(indexes) < 2:
        return is_continuous
    dx, dy, length = np.diff(xs[indexes]), np.abs(np.diff(ys[indexes])), lengths[indexes]
    max_slope = np.maximum(length[1:], length[:-1])
    is_jump = (dy > 2 + np.maximum(max_slope, 2 * (dx > 1)) * dx) | (dx > 0.07 * np.ptp(xs) + 8)
    chains = np.concatenate([[0], np.cumsum(is_jump)])
    is_continuous[indexes] = np.bincount(chains)[chains] >= 0.07 * len(indexes)
    return is_continuous


def _remove_duplicates(traces: list[Trace]) -> list[Trace]:
    """Remove the traces that are fringes of a longer one, or parts of it in a neighbouring colour class."""
    unique: list[Trace] = []
    for trace in sorted(traces, key=lambda trace: -trace.lengths.sum()):
        is_shared = np.zeros(len(trace.xs), bool)
        for other in unique:
            radius = 1.5 + np.interp(trace.xs, other.xs, other.lengths) / 2
            is_shared |= np.abs(np.interp(trace.xs, other.xs, other.ys) - trace.ys) <= radius
        if is_shared.mean() < 0.7:
            unique.append(trace)
    return unique


def trace_areas(pixels: Array, colors: list[Color], background: Color) -> list[Trace]:
    """Return the upper edge of each wide, gapless fill of `colors` that rests on other fills or on the axis."""
    masks = [
        apply_morphology(select_fill(pixels, color, [*colors, background]), cv2.MORPH_OPEN, 3, 3) for color in colors
    ]
    is_filled = get_contrast(pixels, background) > _MIN_FILL_LEVELS
    filled_below = np.cumsum(is_filled[::-1, ::4], axis=0, dtype=np.int16)[::-1]
    traces = []
    for color, mask in zip(colors, masks, strict=True):
        contours, boxes = find_components(apply_morphology(mask, cv2.MORPH_CLOSE, 5, 5))
        large = [
            contour
            for contour, box in zip(contours, unstack_boxes(boxes), strict=True)
            if box.width > 0.1 * pixels.shape[1]
        ]
        is_set = cv2.drawContours(np.zeros_like(mask), large, -1, (1,), cv2.FILLED).view(bool)
        xs = np.flatnonzero(is_set.any(axis=0))
        if len(xs) < 2 * _MIN_TRACE_WIDTH_RATIO * pixels.shape[1]:
            continue
        tops = is_set.argmax(axis=0)[xs]
        floor = np.flatnonzero(is_filled[:, xs[::4]].mean(axis=1) > 0.5).max(initial=0)
        if filled_below[tops, xs // 4].sum() >= _MIN_SOLID_AREA_RATIO * (floor - tops).sum():
            traces.append(Trace(color, xs + 0.5, tops - _measure_outline(pixels, xs, tops), np.ones(len(xs), int)))
    return traces


def _measure_outline(pixels: Array, xs: Array, tops: Array) -> float:
    """Return half the median height of the transition above a fill: its antialiasing or its outline."""
    samples = pixels[(tops - np.arange(1, 9)[:, None]).clip(min=0), xs].astype(int)
    return float((np.abs(samples - samples[-1]).max(axis=2) <= 12).argmax(axis=0).mean()) / 2


def is_stacked(pixels: Array, traces: list[Trace], background: Color) -> bool:
    """Return whether each of `traces` has a fill of its own tint below it. Overlapping fills blend instead."""
    for trace in traces:
        rows = (trace.ys + trace.lengths + 4).astype(int).clip(max=len(pixels) - 1)
        fill = get_median_color(pixels[rows, trace.xs.astype(int)])
        separation = min(
            (get_color_angle(trace.color, other.color, background) for other in traces if other is not trace), default=0
        )
        if get_color_angle(fill, trace.color, background) > max(_MAX_TINT_ANGLE_DEGREES, 0.22 * separation):
            return False
    return True
