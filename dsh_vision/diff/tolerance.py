"""Pixel distances and noise thresholds for matching elements. The verdict depends on `pixel_comparator` instead."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from dsh_vision.diff.pixel_comparator import CropPair, get_channel_maximum
from dsh_vision.images.operations import Flags, Pixels

MIN_CHANGED_PIXEL_COUNT = 3
VISIBLE_LEVELS = 40  # a difference that is clearly visible

_KERNEL_3X3 = np.ones((3, 3), np.uint8)
_MIN_MOVED_EDGE_PX = 31  # an edge that differs over this length has moved
_MIN_RESCALED_THICKNESS_PX = 7  # anything thinner is positioned differently at each scale
_MIN_LOSSY_FILL_PX = 11  # no compression artifact is uniform over this distance
_ROUNDING_LEVELS = 3
_LOSSY_BACKGROUND_LEVELS = 9
_MIN_NOISE_LEVELS, _DEFAULT_NOISE_LEVELS, _MAX_NOISE_LEVELS = 8, 14.5, 26
_NOISE_PERCENTILE, _NOISE_MARGIN_RATIO, _MIN_NOISE_SAMPLE_COUNT = 70, 1.45, 5
_INVERTED_LEVELS, _INVERTED_CONTRAST_RATIO = 128, 0.7
_MAX_LOCALIZED_COLUMN_RATIO = 0.3
_MAX_MARGINAL_NOISE_RATIO, _MARGINAL_PERCENTILE = 1.7, 85


@dataclass(frozen=True)
class Tolerance:
    """`noise_levels` is the largest value of `get_distance` that is still noise."""

    is_lossy: bool = False
    is_rescaled: bool = False
    noise_levels: float = _ROUNDING_LEVELS

    @classmethod
    def estimate(cls, matched_crops: Iterable[CropPair], is_rescaled: bool) -> Tolerance:
        """Return a lossy tolerance slightly above the noise in `matched_crops`, which are assumed to be equal."""
        peaks = [peak for crops in matched_crops if (peak := int(cls(is_lossy=True).get_distance(*crops).max()))]
        noise = _DEFAULT_NOISE_LEVELS
        if len(peaks) >= _MIN_NOISE_SAMPLE_COUNT:
            noise = _NOISE_MARGIN_RATIO * float(np.percentile(peaks, _NOISE_PERCENTILE))
        return cls(True, is_rescaled, min(max(noise, _MIN_NOISE_LEVELS), _MAX_NOISE_LEVELS))

    @property
    def background_levels(self) -> int:
        """The largest difference between the colors of two uniform areas that is still noise."""
        return _LOSSY_BACKGROUND_LEVELS if self.is_lossy else _ROUNDING_LEVELS

    def get_distance(self, first: Pixels, second: Pixels) -> Pixels:
        """Return the distance in levels at each pixel of two RGB crops."""
        if not self.is_lossy:
            return get_pixel_distance(first, second)
        # Compression noise has a high frequency, so a blur cancels it. Subsampled chroma needs a wider kernel.
        signed = cv2.subtract(first, second, dtype=cv2.CV_32F)
        luma = cv2.GaussianBlur(cv2.cvtColor(signed, cv2.COLOR_RGB2GRAY), (3, 3), 0)
        chroma = cv2.convertScaleAbs(cv2.blur(signed, (7, 7)), alpha=0.5)
        return cv2.max(cv2.convertScaleAbs(luma), get_channel_maximum(chroma))

    def are_equal(self, first: Pixels, second: Pixels) -> bool:
        if not self.is_lossy:
            return cv2.norm(first, second, cv2.NORM_INF) <= self.noise_levels
        is_same_color = get_mean_color_distance(first, second) <= self.background_levels
        return is_same_color and bool(self.get_distance(first, second).max() <= self.noise_levels)

    def is_localized(self, first: Pixels, second: Pixels) -> bool:
        """Return whether two crops of a line differ strongly in a few columns and are equal in the others."""
        peaks = self.get_distance(first, second).max(axis=0)
        is_sparse = np.mean(peaks > self.noise_levels) < _MAX_LOCALIZED_COLUMN_RATIO
        return not self.is_lossy and bool(peaks.max() > 2 * VISIBLE_LEVELS and is_sparse)

    def is_marginal(self, first: Pixels, second: Pixels) -> bool:
        """Return whether a line's peak distance is close to `noise_levels` and to that of its other columns."""
        peaks = self.get_distance(first, second).max(axis=0)
        limit = min(_MAX_MARGINAL_NOISE_RATIO * self.noise_levels, 2 * np.percentile(peaks, _MARGINAL_PERCENTILE))
        return self.is_lossy and bool(peaks.max() < limit)

    def are_different(self, first: Pixels, second: Pixels) -> bool:
        return bool(np.count_nonzero(self.find_changed_pixels(first, second)) >= MIN_CHANGED_PIXEL_COUNT)

    def find_changed_pixels(self, first: Pixels, second: Pixels) -> Pixels:
        """Return a mask of the differences that neither noise nor a subpixel shift of an edge explains."""
        distance = self.get_distance(first, second)
        differs = distance > self.noise_levels
        if not differs.any():
            return differs.view(np.uint8)
        excess = get_channel_maximum(
            cv2.max(get_neighborhood_excess(first, second), get_neighborhood_excess(~first, ~second))
        )
        contrast = get_channel_maximum(cv2.morphologyEx(first, cv2.MORPH_GRADIENT, _KERNEL_3X3))
        max_excess = contrast // 6 + (2 if self.is_lossy else 1) * self.noise_levels
        mask: Pixels = (differs & (excess > max_excess)).view(np.uint8)
        if self.is_rescaled:
            return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((_MIN_RESCALED_THICKNESS_PX,) * 2, np.uint8))
        # Foreground became background, whereas anti-aliasing gives intermediate values.
        mask |= (distance > _INVERTED_LEVELS) & (distance > _INVERTED_CONTRAST_RATIO * contrast)
        visible = distance > VISIBLE_LEVELS
        mask |= _open_mask(visible, 1, _MIN_MOVED_EDGE_PX) | _open_mask(visible, _MIN_MOVED_EDGE_PX, 1)
        if self.is_lossy:
            mask |= _open_mask(distance > self.background_levels, _MIN_LOSSY_FILL_PX, _MIN_LOSSY_FILL_PX)
        return mask


def get_mean_color_distance(first: Pixels, second: Pixels) -> float:
    """Return the distance in levels between the mean colors of two crops, which noise hardly affects."""
    return float(np.abs(np.subtract(cv2.mean(first), cv2.mean(second))).max())


def get_color_distance(colors: Pixels, color: Pixels) -> Pixels:
    """Return the largest channel difference between each of `colors` and `color`."""
    distance: Pixels = np.abs(colors.astype(np.int16) - color).max(axis=-1)
    return distance


def get_pixel_distance(first: Pixels, second: Pixels) -> Pixels:
    """Return the largest channel difference at each pixel of two RGB crops."""
    return get_channel_maximum(cv2.absdiff(first, second))


def get_neighborhood_excess(first: Pixels, second: Pixels) -> Pixels:
    """Return by how much each pixel of either crop exceeds its 3x3 neighborhood in the other."""
    return cv2.max(
        cv2.subtract(first, cv2.dilate(second, _KERNEL_3X3)), cv2.subtract(second, cv2.dilate(first, _KERNEL_3X3))
    )


def _open_mask(mask: Flags, height: int, width: int) -> Pixels:
    """Return the parts of `mask` that contain a `width` by `height` rectangle."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((height, width), np.uint8), borderValue=(0,))
