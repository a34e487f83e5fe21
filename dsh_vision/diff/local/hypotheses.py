"""Tests of whether one operation turns a crop of the earlier image into the same crop of the later."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import Offset
from dsh_vision.diff.options import LocalOptions
from dsh_vision.diff.tolerance import get_color_distance, get_pixel_distance
from dsh_vision.geometry import Box
from dsh_vision.images.operations import Floats, Ints, Pixels, crop, get_border_color, get_median_color, make_kernel

_MIN_PEAK_RATIO = 0.9  # of the largest difference, for a pixel to have the full old and new colors


class Translation(NamedTuple):
    offset: Offset
    is_exact: bool  # otherwise some pixels are unexplained, as where the object has crossed a line
    has_moved_edge: bool  # a fill has grown or shrunk beside the content, or the content has covered a neighbor


class Recoloring(NamedTuple):
    old_color: Pixels
    new_color: Pixels
    is_fill: bool  # as opposed to strokes on an unchanged background


def is_blank(pixels: Pixels, options: LocalOptions) -> bool:
    """Return whether `pixels` is a uniform color, or varies along one axis only, as a gradient or a separator does."""
    return any(np.ptp(pixels, axis=axis).max() <= options.max_blank_levels for axis in (0, 1))


def find_translation(before: Pixels, after: Pixels, box: Box, options: LocalOptions) -> Translation | None:
    """Return the offset by which the content of `box` has moved, if that explains its differing pixels."""
    old, new = crop(before, box), crop(after, box)
    # The edge of a growing fill moves too, but only a translation preserves the sum of the colors.
    imbalance = np.abs(np.subtract(cv2.sumElems(old), cv2.sumElems(new))).sum()
    if imbalance > options.max_translation_imbalance_ratio * cv2.norm(old, new, cv2.NORM_L1):
        return None
    points = np.argwhere(get_pixel_distance(old, new) > options.max_equal_levels) + np.array([box.top, box.left])
    if not len(points):
        return None

    def count_matches(points: Ints, shifts: Ints) -> Ints:
        """Return 2 where a point's new color came from `-shift` and its old color went to `shift`; 1 for either."""
        counts = np.zeros((len(shifts), len(points)), np.int64)
        for source, target, sign in (before, after, 1), (after, before, -1):
            shifted = np.clip(points + sign * shifts[:, None], 0, np.array(before.shape[:2]) - 1)
            colors = target[shifted[..., 0], shifted[..., 1]]
            counts += get_color_distance(colors, source[points[:, 0], points[:, 1]]) <= options.max_equal_levels
        return counts

    distances = range(-options.max_translation_px, options.max_translation_px + 1)
    shifts = np.array(list(product(distances, distances)))
    sample = points[np.random.default_rng(0).integers(len(points), size=options.translation_sample_count)]
    shifts = shifts[np.argsort(-count_matches(sample, shifts).sum(axis=1))[: options.translation_candidate_count]]
    counts = count_matches(points, shifts)
    best = int(counts.sum(axis=1).argmax())
    ratios = np.bincount(counts[best], minlength=3) / len(points)
    if ratios[0] > options.max_unexplained_ratio or ratios[2] < options.min_two_way_match_ratio:
        return None
    dy, dx = shifts[best].tolist()
    remainder = np.zeros(old.shape[:2], np.uint8)
    remainder[*(points[counts[best] < 2] - [box.top, box.left]).T] = 1
    kernels = make_kernel(2 * box.height // 3, 1), make_kernel(1, box.width // 2)
    has_moved_edge = any(cv2.erode(remainder, kernel, borderValue=(0,)).any() for kernel in kernels)
    return Translation(Offset(dx, dy), bool(counts[best].all()), has_moved_edge)


def find_recoloring(old: Pixels, new: Pixels, options: LocalOptions) -> Recoloring | None:
    """Return the one color that was replaced between two crops, if every shape is unchanged.

    Each pixel then differs by its coverage times the difference of the two colors.
    """
    distance = get_pixel_distance(old, new)
    is_peak = distance >= _MIN_PEAK_RATIO * distance.max()
    is_fill = is_peak.mean() > options.min_fill_ratio
    is_covered = is_peak if is_fill else distance == distance.max()
    old_color, new_color = get_median_color(old[is_covered]), get_median_color(new[is_covered])
    direction: Floats = new_color.astype(np.float32) - old_color
    if not direction.any():
        return None
    difference: Floats = new.astype(np.float32) - old
    coverage: Floats = (difference @ direction / (direction @ direction)).clip(0, 1 / _MIN_PEAK_RATIO)
    errors = np.abs(difference - coverage[..., None] * direction).max(axis=2)
    max_error = min(options.max_blend_error_levels, int(distance.max()) / 2)
    is_outlier = errors > max_error
    if is_fill:
        # The old color must be gone too. Rounded corners blend it with the border and the background.
        is_outlier |= (old == old_color).all(axis=2) & ~is_peak
        is_inside = np.logical_or.accumulate(is_peak, 1) & np.logical_or.accumulate(is_peak[:, ::-1], 1)[:, ::-1]
        outlier_count = np.count_nonzero(is_outlier & is_inside)
        return Recoloring(old_color, new_color, True) if outlier_count <= options.max_outlier_count else None
    if np.count_nonzero(is_outlier) > options.max_outlier_count:
        return None
    # Where a stroke has appeared or disappeared, one of the colors is the background.
    contrasts = get_color_distance(np.array([old_color, new_color]), get_border_color(old))
    return Recoloring(old_color, new_color, False) if contrasts.min() > options.max_blend_error_levels else None
