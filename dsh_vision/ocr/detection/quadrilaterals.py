"""Conversion of the neural detector's quadrilaterals to deskewed line candidates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from dsh_vision.geometry import Box, intersect_boxes
from dsh_vision.images.operations import Floats, Pixels, get_size
from dsh_vision.ocr.types import Detection, LineCandidate, RecognizedLine
from dsh_vision.segmentation.box_arrays import get_weighted_median, stack_boxes
from dsh_vision.segmentation.line_grouping import estimate_line_height

DETECTOR_MARGIN_LINE_HEIGHTS = 0.14  # on each side of a quadrilateral; component boxes have none
MIN_VERTICAL_ASPECT_RATIO = 1.5


def build_neural_detection(pixels: Pixels, quads: Sequence[Floats]) -> Detection:
    skew_radians = _estimate_skew(quads)
    candidates = [crop_quad(pixels, quad, skew_radians) for quad in quads]
    line_height = estimate_line_height(stack_boxes(candidate.box for candidate in candidates))
    return Detection(pixels, candidates, line_height, is_component_based=False)


def get_quad_size(quad: Floats) -> tuple[float, float]:
    """Return (width, height)."""
    return math.dist(quad[0], quad[1]), math.dist(quad[0], quad[3])


def is_vertical_quad(quad: Floats) -> bool:
    width, height = get_quad_size(quad)
    return height > MIN_VERTICAL_ASPECT_RATIO * width


def crop_quad(pixels: Pixels, quad: Floats, skew_radians: float = 0) -> LineCandidate:
    """Return a candidate whose `box` is on the page deskewed by `skew_radians`."""
    cos, sin = math.cos(skew_radians), math.sin(skew_radians)
    center = quad.mean(axis=0) @ np.array([[cos, -sin], [sin, cos]])
    size = np.array(get_quad_size(quad))
    half_size = size / 2 - DETECTOR_MARGIN_LINE_HEIGHTS * size.min()
    photo = _rectify_quad(pixels, quad)
    return LineCandidate(
        get_point_bounds(np.array([center - half_size, center + half_size])),
        photo=np.rot90(photo).copy() if is_vertical_quad(quad) else photo,
        source_box=intersect_boxes(get_point_bounds(quad), Box(0, 0, *get_size(pixels))),
        is_neural_detection=True,
    )


def trim_detector_margins(line: RecognizedLine) -> RecognizedLine:
    """Narrow the box of `line` to its characters. The detector's margins can close the gap between two columns."""
    if line.photo is None or not line.chars or line.width <= 2 * line.height:
        return line
    margin = min(line.chars[0].x, line.photo.shape[1] - line.chars[-1].x) - 0.4 * len(line.photo)
    inset = int(np.clip(margin, 0, line.height - 1))
    return replace(line, box=line.box._replace(left=line.box.left + inset, right=line.box.right - inset))


def get_point_bounds(points: Floats) -> Box:
    """Return the bounding box of `points`, shape (count, 2). It is at least one pixel wide and high."""
    left, top = points.min(axis=0).round().astype(int).tolist()
    right, bottom = points.max(axis=0).round().astype(int).tolist()
    return Box(left, top, max(right, left + 1), max(bottom, top + 1))


def _estimate_skew(quads: Sequence[Floats]) -> float:
    """Return the median angle of the top edges of `quads`, weighted by squared width, in radians."""
    if not quads:
        return 0
    top_edges = np.array([quad[1] - quad[0] for quad in quads])
    milliradians = (1000 * np.arctan2(top_edges[:, 1], top_edges[:, 0])).astype(int)
    return get_weighted_median(milliradians, top_edges[:, 0].astype(int) ** 2) / 1000


def _rectify_quad(pixels: Pixels, quad: Floats) -> Pixels:
    width, height = (max(1, round(side)) for side in get_quad_size(quad))
    # OpenCV cannot warp an image with a side above 32,767 pixels, so crop first.
    left, top = np.clip(quad.min(axis=0).astype(int) - 2, 0, np.array(get_size(pixels)) - 1)
    right, bottom = np.maximum(quad.max(axis=0).astype(int) + 3, [left + 1, top + 1])
    matrix = np.stack([(quad[1] - quad[0]) / width, (quad[3] - quad[0]) / height, quad[0] - [left, top]], axis=1)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    window = pixels[top:bottom, left:right]
    return cv2.warpAffine(window, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
