"""Tells rendered images from photos and scans."""

from dsh_vision.images.operations import Pixels

_SAMPLE_ROW_COUNT = 50
_MIN_EQUAL_NEIGHBOR_RATIO = 0.6


def is_rendered(pixels: Pixels) -> bool:
    """Return whether most horizontally adjacent pixels are identical, which sensor noise would prevent."""
    rows = pixels[:: max(1, len(pixels) // _SAMPLE_ROW_COUNT)]
    is_equal = rows[:, 1:] == rows[:, :-1]
    equal_count = (is_equal[..., 0] & is_equal[..., 1] & is_equal[..., 2]).sum()
    return bool(equal_count > _MIN_EQUAL_NEIGHBOR_RATIO * rows[..., 0].size)
