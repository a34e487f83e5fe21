"""The pixel test behind the verdict `same`: which differences neither anti-aliasing nor codec noise can explain.

Both effects have a high spatial frequency and an amplitude that is bounded by the local contrast. The test therefore
compares low-pass filtered copies, against a threshold of a noise floor plus a ratio of the local range. It has four
channels: fine luma for shapes, coarse luma for stroke darkness, and two coarse chroma channels for hue.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import Offset
from dsh_vision.diff.options import PixelOptions
from dsh_vision.geometry import Box
from dsh_vision.images.operations import Pixels, crop, get_size, make_kernel

type CropPair = tuple[Pixels, Pixels]

SUPPORT_RADIUS_PX = 8  # the result at a pixel depends on its neighbors within this distance

_COARSE_KERNEL_PX = 5, 5  # applied twice
_SUBSAMPLING_KERNEL_PX = 5, 5
_BORDER_PX = 3
_RANGE_KERNEL = make_kernel(9, 9)
_ROW_KERNEL = make_kernel(1, 9)
_CONFIRMATION_KERNEL = make_kernel(5, 5)
_NEIGHBOR_KERNEL = make_kernel(3, 3)


class _Features(NamedTuple):
    pixels: Pixels  # RGB
    values: Pixels  # the four channels
    tolerances: Pixels  # of each channel, given this image's local range

    def crop(self, box: Box) -> _Features:
        return _Features(*(crop(array, box) for array in self))


@dataclass(frozen=True)
class PixelComparator:
    """`noise_levels` is the result of `estimate_noise`, or None if both images have their original pixels."""

    options: PixelOptions
    noise_levels: float | None = None
    is_rescaled: bool = False
    is_sensitive: bool = False  # lowers the tolerance for shapes, where recognition gives a second opinion

    def find_differences(self, first: Pixels, second: Pixels) -> Pixels:
        """Return a 0/1 mask of the visible differences between two RGB crops of equal size."""
        if cv2.norm(first, second, cv2.NORM_INF) <= self.options.rounding_levels:
            return np.zeros(first.shape[:2], np.uint8)
        return self._compare_features(self._compute_features(first), self._compute_features(second))

    def find_unmatched_pixels(self, source: Pixels, target: Pixels, area: Box, offsets: Iterable[Offset]) -> Pixels:
        """Return a 0/1 mask of `source`: the pixels in `area` of which no window matches `target` at any of `offsets`.

        A window has about the size of a glyph, so each glyph can shift separately but must keep its shape.
        """
        source_features, target_features = self._compute_features(source), self._compute_features(target)
        (source_width, source_height), (target_width, target_height) = get_size(source), get_size(target)
        window = make_kernel(self.options.window_height_px, self.options.window_width_px)
        unmatched_windows: Pixels = np.ones(source.shape[:2], np.uint8)
        unmatched: Pixels = np.zeros_like(unmatched_windows)
        crop(unmatched, area)[:] = 1
        for dx, dy in offsets:
            # Only the windows that contain an unmatched pixel need another attempt.
            left, top, width, height = cv2.boundingRect(unmatched)
            if not width:
                break
            box = Box(
                max(left - window.shape[1], 0, -dx),
                max(top - len(window), 0, -dy),
                min(left + width + window.shape[1], source_width, target_width - dx),
                min(top + height + len(window), source_height, target_height - dy),
            )
            if box.width > 0 and box.height > 0:
                target_box = Box(box.left + dx, box.top + dy, box.right + dx, box.bottom + dy)
                differences = np.ones_like(unmatched)
                crop(differences, box)[:] = self._compare_features(
                    source_features.crop(box), target_features.crop(target_box)
                )
                unmatched_windows = cv2.bitwise_and(unmatched_windows, cv2.dilate(differences, window))
                unmatched = cv2.bitwise_and(unmatched, cv2.erode(unmatched_windows, window))
        return unmatched

    def _compute_features(self, pixels: Pixels) -> _Features:
        ycrcb = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
        luma = cv2.extractChannel(ycrcb, 0)
        fine = cv2.GaussianBlur(luma, (3, 3), 0)
        if self.noise_levels is not None:
            # Subsampled chroma spills out of the RGB gamut around thin strokes and is clipped. Do the same to both.
            subsampled = cv2.insertChannel(luma, cv2.blur(ycrcb, _SUBSAMPLING_KERNEL_PX), 0)
            ycrcb = cv2.cvtColor(cv2.cvtColor(subsampled, cv2.COLOR_YCrCb2RGB), cv2.COLOR_RGB2YCrCb)
        values = cv2.merge([fine, *cv2.split(cv2.blur(cv2.blur(ycrcb, _COARSE_KERNEL_PX), _COARSE_KERNEL_PX))])
        ranges = cv2.morphologyEx(values, cv2.MORPH_GRADIENT, _RANGE_KERNEL)
        tolerances = cv2.LUT(ranges, self._tolerance_table)
        if self.noise_levels is not None and not self.is_rescaled:
            # A codec keeps the mean color across a straight edge, so a recolored 1 px border can be told from noise.
            is_straight = _find_straight_edges(fine, self.options.max_straight_variation_levels)
            cv2.copyTo(cv2.LUT(ranges, self._straight_edge_tolerance_table), is_straight, tolerances)
        return _Features(pixels, values, tolerances)

    @cached_property
    def _tolerance_table(self) -> Pixels:
        return self._build_tolerance_table(1)

    @cached_property
    def _straight_edge_tolerance_table(self) -> Pixels:
        return self._build_tolerance_table(self.options.straight_edge_range_ratio)

    def _build_tolerance_table(self, coarse_range_factor: float) -> Pixels:
        """Return the tolerance in levels for each local range and channel, shape (1, 256, 4)."""
        options, noise = self.options, self.noise_levels or 0
        ranges = np.arange(256)
        lossy = options.rescaled if self.is_rescaled else options.lossy
        luma = options.lossless if self.noise_levels is None else lossy
        fine = luma.fine_floor_levels + options.fine_noise_ratio * noise + luma.fine_range_ratio * ranges
        fine *= options.sensitive_ratio if self.is_sensitive and self.noise_levels is not None else 1
        coarse_ranges = coarse_range_factor * ranges
        coarse = luma.coarse_floor_levels + options.coarse_noise_ratio * noise + luma.coarse_range_ratio * coarse_ranges
        # A codec can erase faint chroma detail entirely, but it preserves the color of a uniform area.
        erased_detail = np.minimum(ranges, options.chroma_detail_levels + options.chroma_noise_ratio * noise)
        chroma = options.chroma_floor_levels + erased_detail + options.chroma_range_ratio * coarse_ranges
        return np.dstack([fine, coarse, chroma, chroma]).round().clip(0, 255).astype(np.uint8)

    def _compare_features(self, first: _Features, second: _Features) -> Pixels:
        # Luma detail survives in both images, so the smaller range applies. Chroma detail can be missing from one.
        tolerances = cv2.min(first.tolerances, second.tolerances)
        cv2.mixChannels([cv2.max(first.tolerances, second.tolerances)], [tolerances], [2, 2, 3, 3])
        distances = cv2.absdiff(first.values, second.values)
        mask = _exceeds_in_any_channel(distances, tolerances)
        if self.noise_levels is not None:
            return mask
        # No shift of one edge by less than a pixel gives a difference this large.
        edge_tolerances = cv2.convertScaleAbs(tolerances, alpha=self.options.max_blended_edge_ratio)
        refined = _refine_lossless_mask(mask, first.pixels, second.pixels, self.options)
        interior = np.s_[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX]  # the image border can cut off half an edge
        refined[interior] |= _exceeds_in_any_channel(distances, edge_tolerances)[interior]
        return refined


def _find_straight_edges(luma: Pixels, max_variation_levels: int) -> Pixels:
    """Return a mask of the pixels whose neighborhood in `luma` is constant along its rows or along its columns."""
    variations = [
        cv2.dilate(cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, kernel), kernel.T)
        for kernel in (_ROW_KERNEL, _ROW_KERNEL.T)
    ]
    mask: Pixels = (cv2.min(*variations) <= max_variation_levels).view(np.uint8)
    return mask


def _exceeds_in_any_channel(values: Pixels, limits: Pixels) -> Pixels:
    """Return a 0/1 mask, given two arrays with four channels."""
    mask: Pixels = (cv2.subtract(values, limits).view(np.uint32)[..., 0] != 0).view(np.uint8)
    return mask


def _refine_lossless_mask(mask: Pixels, first: Pixels, second: Pixels, options: PixelOptions) -> Pixels:
    """Add to `mask` the faint or tiny differences that only lossless images reveal, and remove blended edges."""
    lighter, darker = cv2.subtract(first, second), cv2.subtract(second, first)
    maxima = [cv2.dilate(pixels, _NEIGHBOR_KERNEL) for pixels in (first, second)]
    minima = [cv2.erode(pixels, _NEIGHBOR_KERNEL) for pixels in (first, second)]
    # Anti-aliasing only blends the colors on both sides of an edge, and never exchanges one for the other.
    distance = get_channel_maximum(cv2.max(lighter, darker))
    contrast = get_channel_maximum(cv2.subtract(cv2.max(*maxima), cv2.min(*minima)))
    is_inverted = (distance > options.min_inverted_levels) & (distance > options.min_inverted_ratio * contrast)
    # A shift moves intensity from one pixel to the next, whereas a new color adds or removes it.
    window = (options.balance_window_px,) * 2
    gained, lost = (cv2.boxFilter(part, cv2.CV_16U, window, normalize=False) for part in (lighter, darker))
    minority = cv2.multiply(cv2.min(gained, lost), (options.min_imbalance_ratio,) * 4)
    imbalance = cv2.subtract(cv2.max(gained, lost), minority)
    first_excess = cv2.max(cv2.subtract(first, maxima[1]), cv2.subtract(minima[1], first))
    second_excess = cv2.max(cv2.subtract(second, maxima[0]), cv2.subtract(minima[0], second))
    excess = cv2.max(first_excess, second_excess)
    # An edge along the image border shows only one of its colors, so there one image need only be within the other.
    for border in np.s_[[0, -1]], np.s_[:, [0, -1]]:
        excess[border] = np.minimum(first_excess[border], second_excess[border])
        is_inverted[border] &= distance[border] > options.min_border_inverted_levels
    is_recolored = get_channel_maximum(
        ((imbalance > options.min_imbalance_levels) & (excess > options.rounding_levels)).view(np.uint8)
    )
    is_out_of_range = (get_channel_maximum(excess) > options.rounding_levels) | is_inverted
    is_confirmed = cv2.dilate(is_out_of_range.view(np.uint8), _CONFIRMATION_KERNEL)
    refined: Pixels = (mask & is_confirmed) | is_recolored | is_inverted.view(np.uint8)
    return refined


def estimate_noise(tile_pairs: Sequence[CropPair], options: PixelOptions) -> float:
    """Return the median over RGB `tile_pairs` of the mean luma difference that cancels out within a tile, in levels."""
    levels = []
    for tiles in tile_pairs:
        first, second = (cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY) for tile in tiles)
        difference = cv2.subtract(first, second, dtype=cv2.CV_16S)
        levels.append((cv2.norm(difference, cv2.NORM_L1) - abs(cv2.sumElems(difference)[0])) / difference.size)
    return min(median(levels or [0]), options.max_noise_levels)


def estimate_noise_in_place(first: Pixels, second: Pixels, options: PixelOptions) -> float:
    """Apply `estimate_noise` to a sample of the tiles that have detail, in two images of equal size."""
    size = options.tile_size_px
    row_count, column_count = len(first) // size, first.shape[1] // size
    tile_count = row_count * column_count
    tile_pairs = []
    for index in Random(0).sample(range(tile_count), min(tile_count, options.max_sampled_tile_count)):
        top, left = (size * position for position in divmod(index, column_count))
        box = Box(left, top, left + size, top + size)
        minimum, maximum, _, _ = cv2.minMaxLoc(crop(first, box)[..., 1])
        if maximum - minimum > options.min_tile_range_levels:
            tile_pairs.append((crop(first, box), crop(second, box)))
            if len(tile_pairs) == options.noise_tile_count:
                break
    return estimate_noise(tile_pairs, options)


def get_channel_maximum(pixels: Pixels) -> Pixels:
    red, green, blue = cv2.split(pixels)
    return cv2.max(cv2.max(red, green), blue)
