"""Compositing of transparent images onto a background that contrasts with their foreground."""

import cv2
import numpy as np

from dsh_vision.images.operations import Pixels, make_kernel

_BACKGROUND_LEVELS = np.array([255, 0, 128, 192, 64])  # candidates, in order of preference
_MAX_STROKE_WIDTH_PIXELS = 21
_OUTLINE_WEIGHT = 1 / 16  # relative to a stroke pixel
_CONTRAST_DECAY_LEVELS = 24  # small, so that one white word among many black ones affects the choice
# Cost of each foreground gray level on each background, shape (backgrounds, 256).
_LOW_CONTRAST_COSTS = np.exp(-np.abs(_BACKGROUND_LEVELS[:, None] - np.arange(256)) / _CONTRAST_DECAY_LEVELS)


def flatten_alpha(rgba: Pixels) -> Pixels:
    """Return `rgba` composited onto a uniform gray level, as RGB."""
    rgb = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    alpha = np.asarray(cv2.extractChannel(rgba, 3), np.uint8)
    if alpha.min() == 255:
        return rgb
    background = cv2.convertScaleAbs(~alpha, alpha=_choose_background_level(rgb, alpha) / 255)
    cv2.multiply(rgb, cv2.merge([alpha] * 3), dst=rgb, scale=1 / 255)
    cv2.add(rgb, cv2.merge([background] * 3), dst=rgb)
    return rgb


def _choose_background_level(rgb: Pixels, alpha: Pixels) -> int:
    """Return the gray level that contrasts most with the thin opaque strokes in `alpha`.

    A large opaque area has its own background, so only its outline counts, with a low weight: enough to decide for
    very large letters and for letters cut out of a solid shape.
    """
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    stroke_kernel = make_kernel(_MAX_STROKE_WIDTH_PIXELS, _MAX_STROKE_WIDTH_PIXELS)
    strokes = cv2.morphologyEx(alpha, cv2.MORPH_TOPHAT, stroke_kernel)
    outlines = cv2.subtract(alpha, cv2.erode(alpha, make_kernel(3, 3)))
    histogram = np.zeros(256)
    for opacity, weight in (strokes, 1), (outlines, _OUTLINE_WEIGHT):
        mask = opacity > 0
        histogram += weight * np.bincount(gray[mask], opacity[mask], minlength=256)
    return int(_BACKGROUND_LEVELS[np.argmin(_LOW_CONTRAST_COSTS @ histogram)])
