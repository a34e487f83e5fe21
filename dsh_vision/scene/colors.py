"""The main colours of an image."""

import math

import numpy as np

from dsh_vision.evidence import Color
from dsh_vision.images.classification import is_rendered
from dsh_vision.images.operations import Ints, Pixels
from dsh_vision.scene.color_names import format_hex_color

SAMPLE_COUNT = 20_000
MAX_COLOR_COUNT = 5
CLUSTER_RADIUS_LEVELS = 40  # Euclidean distance in RGB
MIN_AREA_RATIO = 0.01
MIN_OPACITY_RATIO = 0.9  # relative to the most opaque pixel
MIN_BACKGROUND_AREA_RATIO = 0.25  # of a screenshot or document
MIN_EXACT_COLOR_RATIO = 0.25  # of a histogram bin, for its mode to be a solid fill


def find_main_colors(pixels: Pixels, alpha: Pixels | None = None, image_index: int = 0) -> list[Color]:
    """Return colour clusters by descending area. A solid fill is exact, and a gradient is given by its mean.

    With `alpha`, only opaque pixels count, because the others show the background that `pixels` was composited onto.
    """
    samples = _sample_pixels(pixels)
    if alpha is not None:
        opacities = _sample_pixels(alpha)[:, 0]
        samples = samples[opacities >= max(1, MIN_OPACITY_RATIO * opacities.max())]
    sample_count = len(samples)
    colors: list[Color] = []
    while len(samples) and len(colors) < 2 * MAX_COLOR_COUNT:
        center = _find_histogram_mode(samples)
        is_member = ((samples - center) ** 2).sum(axis=1) < CLUSTER_RADIUS_LEVELS**2
        share = round(float(is_member.sum() / sample_count), 3)
        colors.append(Color(image=image_index, hex=format_hex_color(center.tolist()), share=share))
        samples = samples[~is_member]
    colors.sort(key=lambda color: -color.share)
    return [color for color in colors if color.share >= MIN_AREA_RATIO][:MAX_COLOR_COUNT]


def is_natural_image(pixels: Pixels) -> bool:
    """Return whether `pixels` lacks the uniform background of a screenshot or document, and so has little text."""
    samples = _sample_pixels(pixels)
    has_background = np.bincount(_get_bin_indices(samples)).max() >= MIN_BACKGROUND_AREA_RATIO * len(samples)
    return not has_background and not is_rendered(pixels)


def _sample_pixels(pixels: Pixels) -> Ints:
    step = (
        max(1, math.isqrt(pixels.shape[0] * pixels.shape[1] // SAMPLE_COUNT)) | 1
    )  # odd, to avoid aliasing with periodic patterns
    samples = pixels[::step, ::step]
    return samples.reshape(samples.shape[0] * samples.shape[1], -1).astype(np.int32)


def _get_bin_indices(samples: Ints) -> Ints:
    """Return each sample's index in an RGB histogram with 8 bins per channel."""
    return np.asarray((samples >> 5) @ np.array([64, 8, 1]), np.int32)


def _find_histogram_mode(samples: Ints) -> Ints:
    bin_indices = _get_bin_indices(samples)
    members = samples[bin_indices == np.bincount(bin_indices).argmax()]
    _, first_indices, counts = np.unique(members @ np.array([65536, 256, 1]), return_index=True, return_counts=True)
    is_solid = counts.max() > MIN_EXACT_COLOR_RATIO * len(members)
    color = members[first_indices[counts.argmax()]] if is_solid else members.mean(axis=0).round()
    return np.asarray(color, np.int32)
