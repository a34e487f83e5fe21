"""Array types and pixel operations shared by segmentation, OCR and the diff."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsh_vision.geometry import Box

Pixels = NDArray[Any]  # uint8: RGB, grayscale or a mask. OpenCV's stubs do not preserve the element type.
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

BRIGHTNESS_BIN_LEVELS = 24  # histogram bin width for `get_dominant_color`, in the sum of the three channels


def get_size(pixels: Pixels) -> tuple[int, int]:
    """Return (width, height)."""
    return pixels.shape[1], pixels.shape[0]


def crop(pixels: Pixels, box: Box) -> Pixels:
    """Return a view of `box`, whose coordinates must not be negative."""
    left, top, right, bottom = box
    return pixels[top:bottom, left:right]


def make_kernel(height: int, width: int) -> Pixels:
    """Return a rectangular structuring element for OpenCV's morphology."""
    return np.ones((height, width), np.uint8)


def find_spans(flags: Flags) -> Ints:
    """Return the start and exclusive end of each run of true values in 1-D `flags`, shape (count, 2)."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def get_border_pixels(pixels: Pixels) -> Pixels:
    """Return the outermost rows and columns of `pixels`, concatenated along the first axis."""
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def get_median_color(colors: Pixels) -> Pixels:
    """Return the per-channel upper median of `colors`, shape (count, channels), in the same dtype."""
    color: Pixels = np.sort(colors, axis=0)[len(colors) // 2]
    return color


def get_border_color(pixels: Pixels) -> Pixels:
    """Return the median color of the outermost pixels."""
    return get_median_color(get_border_pixels(pixels))


def get_dominant_color(pixels: Pixels) -> Pixels:
    """Return the median color at the mode of the brightness histogram of RGB `pixels`, which tolerates JPEG noise."""
    colors = pixels.reshape(-1, 3)
    bins = colors.sum(axis=1, dtype=int) // BRIGHTNESS_BIN_LEVELS
    mode = np.convolve(np.bincount(bins, minlength=3), [1, 2, 1], "same").argmax()
    return get_median_color(colors[np.abs(bins - mode) <= 1])
