"""Fit the mapping from pixel positions to values."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

MIN_TICK_COUNT = 3
_MAX_RANSAC_POINTS = 14
_MIN_LOG_SPAN_DECADES = 0.6  # over a shorter range, a log scale cannot be distinguished from a linear one


class Scale(NamedTuple):
    """`value = slope * position + intercept`, or 10 to that power. Pixel `i` covers positions `i` to `i + 1`."""

    slope: float
    intercept: float
    is_log: bool = False

    def get_value(self, position: float) -> float:
        linear_value = self.slope * position + self.intercept
        return 10**linear_value if self.is_log else linear_value

    def get_position(self, value: float) -> float:
        return ((math.log10(value) if self.is_log else value) - self.intercept) / self.slope

    def get_pixel_size(self, position: float) -> float:
        """Return the difference in value that one pixel represents at `position`."""
        return abs(self.get_value(position + 0.5) - self.get_value(position - 0.5))


def fit_least_squares(positions: Sequence[float], values: Sequence[float], *, is_log: bool) -> Scale:
    xs, ys = np.array(positions), np.log10(values) if is_log else np.array(values)
    dxs, dys = xs - xs.mean(), ys - ys.mean()
    slope = float((dxs @ dys) / (dxs @ dxs))
    return Scale(slope, float(ys.mean() - slope * xs.mean()), is_log)


def fit_scale(
    positions: Sequence[float], values: Sequence[float], direction: int, tolerance_pixels: float
) -> tuple[Scale, list[int]] | None:
    """Fit a linear or log scale by exhaustive RANSAC; return it and its inliers' indexes.

    `direction` is the sign that the slope must have. The result is None with fewer than `MIN_TICK_COUNT` inliers.
    """
    if len(values) < MIN_TICK_COUNT:
        return None
    xs, raw_values = np.array(positions, float), np.array(values, float)
    sample = np.unique(np.linspace(0, len(xs) - 1, min(len(xs), _MAX_RANSAC_POINTS)).round().astype(int))
    first, second = np.array(list(combinations(sample, 2))).T
    best_inliers: list[int] = []
    best_is_log = False
    for is_log in (False, True):
        with np.errstate(all="ignore"):
            ys = np.log10(raw_values) if is_log else raw_values
            slopes = (ys[second] - ys[first]) / (xs[second] - xs[first])
            errors = np.abs((ys - ys[first, None]) / slopes[:, None] + xs[first, None] - xs)
            is_inlier = (errors <= tolerance_pixels) & (np.isfinite(slopes) & (slopes * direction > 0))[:, None]
        inliers = np.flatnonzero(is_inlier[is_inlier.sum(axis=1).argmax()])
        if len(inliers) > len(best_inliers) and (not is_log or np.ptp(ys[inliers]) >= _MIN_LOG_SPAN_DECADES):
            best_inliers, best_is_log = inliers.tolist(), is_log
    if len({values[index] for index in best_inliers}) < MIN_TICK_COUNT:
        return None
    scale = fit_least_squares(xs[best_inliers].tolist(), raw_values[best_inliers].tolist(), is_log=best_is_log)
    return scale, best_inliers


def round_to_precision(value: float, precision: float) -> float:
    """Round `value` to the power of ten that is nearest to `precision`."""
    return round(float(value), -round(math.log10(precision))) + 0.0  # adding 0.0 normalizes -0.0
