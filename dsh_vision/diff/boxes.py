"""Offsets, and the box operations that only image comparison needs."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, translate_box
from dsh_vision.images.operations import Pixels, crop, make_kernel


class Offset(NamedTuple):
    """A translation in pixels."""

    dx: int
    dy: int

    @property
    def inverse(self) -> Offset:
        return Offset(-self.dx, -self.dy)


ZERO_OFFSET = Offset(0, 0)


def get_offset(start: Sequence[int], end: Sequence[int]) -> Offset:
    """Return the translation from `start` to `end`: two points, or the top-left corners of two boxes."""
    return Offset(end[0] - start[0], end[1] - start[1])


def get_chebyshev_distance(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the larger of the horizontal and vertical distances between two points."""
    return max(map(abs, get_offset(first, second)))


def format_offset(offset: Offset, scale: float) -> str:
    """Describe `offset`, multiplied by `scale`, as in `down 4 px, left 2 px`."""
    axes = (offset.dy, "down", "up"), (offset.dx, "right", "left")
    return ", ".join(
        f"{positive if distance > 0 else negative} {round(abs(distance) * scale)} px"
        for distance, positive, negative in axes
        if distance
    )


def convert_rectangle(rectangle: Sequence[int]) -> Box:
    """Convert OpenCV's (left, top, width, height) to a box."""
    left, top, width, height = rectangle
    return Box(left, top, left + width, top + height)


def pad_box(box: Box, x_margin: int, y_margin: int) -> Box:
    """Add margins to `box` without clipping. Negative margins shrink it."""
    return Box(box.left - x_margin, box.top - y_margin, box.right + x_margin, box.bottom + y_margin)


def scale_box(box: Box, factor: float) -> Box:
    return Box(*(round(edge * factor) for edge in box))


def make_relative(box: Box, parent: Box) -> Box:
    """Return `box` in the coordinates of a crop of `parent`."""
    return translate_box(box, -parent.left, -parent.top)


def find_clusters(mask: Pixels, gap: int) -> list[Box]:
    """Return the bounding boxes of the groups of pixels in `mask` that are within `gap` pixels of each other."""
    extent = convert_rectangle(cv2.boundingRect(mask))
    if not extent.width:
        return []
    dilated = cv2.dilate(np.pad(crop(mask, extent), (0, gap)), make_kernel(gap + 1, gap + 1), anchor=(gap, gap))
    rectangles = cv2.connectedComponentsWithStats(dilated)[2][1:, :4] + [extent.left, extent.top, -gap, -gap]
    return list(map(convert_rectangle, rectangles.tolist()))
