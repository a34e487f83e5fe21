"""Align label positions to the tick marks or grid lines beside them, on which labels need not be centred."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.scene.charts.masks import Array

_MIN_RIDGE_LEVELS = 3
_MIN_RULE_SCORE_LEVELS = 45  # summed along a tick mark or the start of a grid line


class RuleMatch(NamedTuple):
    """The sub-pixel centre of the rule at each position. `is_aligned` is false where there is none."""

    score: float
    centers: Array
    is_aligned: Array


def _get_ridge_profile(strip: Array, radius: int) -> Array:
    """Return, for each row of `strip`, the summed contrast of thin horizontal lines of either polarity."""
    padded = cv2.copyMakeBorder(np.ascontiguousarray(strip), radius, radius, 0, 0, cv2.BORDER_REPLICATE).astype(
        np.int16
    )
    above, below = padded[radius:-radius] - padded[: -2 * radius], padded[radius:-radius] - padded[2 * radius :]
    ridge = np.maximum(np.minimum(above, below), np.minimum(-above, -below))
    profile: Array = np.where(ridge >= _MIN_RIDGE_LEVELS, ridge, 0).sum(axis=1)
    return profile


def match_rules(strip: Array, positions: Array, max_offset: float, text_height: float) -> RuleMatch | None:
    """Return the horizontal rules in the gray `strip` that are at one offset from most `positions`, if any."""
    if not strip.size:
        return None
    offsets = np.arange(-int(max_offset), int(max_offset) + 1)
    rows = (positions.astype(int)[:, None] + offsets).clip(0, len(strip) - 1)
    profile = _get_ridge_profile(strip, 2 if text_height < 14 else 3)
    smoothed = np.convolve(profile, [0.7, 1, 0.7], "same")
    scores = np.quantile(smoothed[rows], 0.35, axis=0) / (1 + np.square(2 * offsets / text_height))
    windows = (rows[:, scores.argmax(), None] + np.arange(-2, 3)).clip(0, len(strip) - 1)
    weights = np.maximum(profile[windows] - 0.25 * profile[windows].max(axis=1, keepdims=True), 0)
    centers = (weights * (windows + 0.5)).sum(axis=1) / weights.sum(axis=1).clip(min=1)
    is_aligned = np.abs(centers - positions - np.median(centers - positions)) <= 1.2
    if scores.max() < _MIN_RULE_SCORE_LEVELS or is_aligned.sum() < max(min(2, len(positions)), len(positions) / 2):
        return None
    return RuleMatch(float(scores.max()), centers, is_aligned)
