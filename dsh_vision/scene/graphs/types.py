"""Values that the diagram stages exchange.

A point or a direction is a complex number `x + yj`. Lengths are in ems, the font size of the diagram's text.
"""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.scene.charts.masks import Array


class Shape(NamedTuple):
    """A node, or the frame of an edge label. `outline` is a convex polygon of shape (n, 1, 2) around its border."""

    outline: Array
    box: Box
    text_box: Box  # the part that holds the label
    is_icon: bool = False  # the label is a caption outside `outline`


class Frame(NamedTuple):
    """A rectangle around nodes. `borders` are the boxes of its sides."""

    box: Box
    borders: list[Box]


class Route(NamedTuple):
    """A line between two shapes, which are given by their indexes. `points` lead from `source` to `target`."""

    source: int
    target: int
    points: Array
    is_distinct: bool  # a clear head, on a line with empty canvas on both sides


def get_contour_box(contour: Array) -> Box:
    left, top, width, height = cv2.boundingRect(contour)
    return Box(left, top, left + width, top + height)


def get_points_box(points: Array) -> Box:
    return Box(int(points.real.min()), int(points.imag.min()), int(points.real.max()) + 1, int(points.imag.max()) + 1)


def draw_contour(contour: Array, box: Box) -> Array:
    """Return the mask of the filled `contour`, cropped to `box`."""
    mask = np.zeros((box.height, box.width), np.uint8)
    return cv2.drawContours(mask, [contour], 0, (1,), cv2.FILLED, offset=(-box.left, -box.top))


def sample_points(array: Array, points: Array) -> Array:
    """Return the values of `array` at the complex `points`, which are clipped to the array."""
    xs = np.rint(points.real).astype(np.intp).clip(0, array.shape[1] - 1)
    ys = np.rint(points.imag).astype(np.intp).clip(0, array.shape[0] - 1)
    values: Array = array[ys, xs]
    return values


def compute_normals(points: Array) -> Array:
    """Return the unit normal of the line `points` at each of `points[2:-2]`."""
    tangents = points[4:] - points[:-4]
    normals: Array = 1j * tangents / np.abs(tangents).clip(1)
    return normals


def get_point_distances(box: Box, points: Array) -> Array:
    """Return the distance from `box` to each of the complex `points`."""
    dx = np.maximum(box.left - points.real, points.real - box.right).clip(0)
    dy = np.maximum(box.top - points.imag, points.imag - box.bottom).clip(0)
    distances: Array = np.hypot(dx, dy)
    return distances
