"""Calibrate the pixel comparator to the codec noise of a pair."""

from dsh_vision.diff.boxes import ZERO_OFFSET
from dsh_vision.diff.options import PixelOptions
from dsh_vision.diff.pixel_comparator import PixelComparator, estimate_noise, estimate_noise_in_place
from dsh_vision.diff.segmented_image import SegmentedImage, crop_both
from dsh_vision.diff.tolerance import Tolerance
from dsh_vision.diff.types import Anchor
from dsh_vision.geometry import Box


def create_comparator(
    before: SegmentedImage,
    after: SegmentedImage,
    anchors: list[Anchor],
    tolerance: Tolerance,
    is_lossy: bool,
    options: PixelOptions,
) -> PixelComparator:
    """Return a comparator for the pair. `is_lossy` is known from the files; `tolerance` has been measured."""
    if tolerance.is_rescaled:
        return PixelComparator(options, options.rescaled_noise_levels[is_lossy], is_rescaled=True)
    if not tolerance.is_lossy:
        return PixelComparator(options)
    moved = [anchor for anchor in anchors if anchor.offset != ZERO_OFFSET]
    if before.original.shape == after.original.shape and len(moved) <= options.max_static_moved_ratio * len(anchors):
        noise_levels = estimate_noise_in_place(before.original, after.original, options)
    else:
        tiles = (
            crop_both(Box(left, top, left + options.tile_size_px, top + options.tile_size_px), offset, before, after)
            for (left, top, _, _), offset in ((anchor.before.box, anchor.offset) for anchor in moved or anchors)
        )
        noise_levels = estimate_noise(list(filter(None, tiles)), options)
    return PixelComparator(options, noise_levels if is_lossy or noise_levels >= options.min_noise_levels else None)
