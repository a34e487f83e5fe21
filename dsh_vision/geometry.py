"""Axis-aligned boxes in pixel coordinates."""

from collections.abc import Iterable
from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle in pixels. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def center_y(self) -> float:
        return (self.top + self.bottom) / 2


def union_boxes(boxes: Iterable[Box]) -> Box:
    """Return the bounding box of `boxes`, which must not be empty."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def get_area(box: Box) -> int:
    """Return the area of `box` in pixels; 0 if its width or height is negative."""
    left, top, right, bottom = box
    return max(0, right - left) * max(0, bottom - top)


def intersect_boxes(first: Box, second: Box) -> Box:
    """Return the intersection of two boxes. If they are disjoint, its width or height is not positive."""
    return Box(max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3]))


def get_overlap_ratio(box: Box, other: Box) -> float:
    """Return the ratio of the area of `box` that lies inside `other`."""
    return get_area(intersect_boxes(box, other)) / max(1, get_area(box))


def contains_center(outer: Box, inner: Box) -> bool:
    """Return whether the centre of `inner` lies inside `outer`."""
    return outer.left <= inner.center_x < outer.right and outer.top <= inner.center_y < outer.bottom


def translate_box(box: Box, dx: int, dy: int) -> Box:
    left, top, right, bottom = box
    return Box(left + dx, top + dy, right + dx, bottom + dy)


def expand_box(box: Box, margin: int, image_size: tuple[int, int]) -> Box:
    """Add `margin` pixels on every side of `box`, clipped to `image_size` (width, height)."""
    left, top, right, bottom = box
    return intersect_boxes(Box(left - margin, top - margin, right + margin, bottom + margin), Box(0, 0, *image_size))


def format_box(box: Box) -> str:
    """Format `box` as a REGION argument: `left,top,right,bottom`."""
    return ",".join(map(str, box))
