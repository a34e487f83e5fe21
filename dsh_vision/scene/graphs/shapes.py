"""Find the shapes of nodes: closed, symmetric regions around text."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, get_area, get_overlap_ratio, intersect_boxes, union_boxes
from dsh_vision.images.operations import get_border_color
from dsh_vision.scene.charts.masks import (
    Array,
    crop_box,
    fill_boxes,
    get_box_distance,
    get_color_distance,
    get_max_channel,
    get_median_color,
    pad_box,
    transpose_box,
)
from dsh_vision.scene.graphs.types import Shape, draw_contour, get_contour_box

FAINT_EDGE_LEVELS = 12
_STRONG_EDGE_LEVELS = 36  # above JPEG noise
_MIN_SIDE_EMS = 0.8
_MAX_HEIGHT_EMS = 22
_MIN_SOLIDITY = 0.72  # the body of a cylinder is concave
_MIN_PART_SOLIDITY = 0.9
_MIN_SYMMETRY = 0.9
_MIN_RECTANGULARITY = 0.95
_MAX_TEXT_OFFSET_RATIO = 0.12  # of the width of a shape that is not a rectangle
_MAX_BORDER_EMS = 0.45
_MAX_PART_INSET_RATIO = 0.16  # of the side that a part shares with its shape
_MAX_CANVAS_DIFFERENCE_LEVELS = 8


def compute_gradient(pixels: Array) -> Array:
    """Return the largest colour difference around each pixel."""
    kernel = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return get_max_channel(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, kernel))


def find_shapes(gradient: Array, text_boxes: Sequence[Box], em: float) -> list[Shape]:
    """Return the innermost closed shapes around `text_boxes`, and those around glyphs that OCR missed."""
    shapes: list[Shape] = []
    for min_levels in (FAINT_EDGE_LEVELS, _STRONG_EDGE_LEVELS):
        is_flat = (gradient <= min_levels).view(np.uint8)
        if min_levels == _STRONG_EDGE_LEVELS:  # text that touches its border divides the region
            free_boxes = [box for box in text_boxes if not any(contains_center(shape.box, box) for shape in shapes)]
            if not free_boxes:
                break
            fill_boxes(
                is_flat, [pad_box(box, -0.35 * box.width, min(1, (1.3 * em - box.height) / 2)) for box in free_boxes]
            )
        regions = dict(sorted(_find_regions(is_flat, em), key=lambda region: get_area(region[0])))
        for box, contour in regions.items():
            if any(get_overlap_ratio(shape.box, box) > 0.8 or contains_center(shape.box, box) for shape in shapes):
                continue
            if _is_node_region(contour, box, is_flat, text_boxes, em):
                part_boxes = _find_parts(box, regions, text_boxes, em)
                hull = cv2.convexHull(np.concatenate([regions[part_box] for part_box in part_boxes]))
                outline = _add_border(hull, gradient, em)
                text_parts = [part for part in part_boxes if any(contains_center(part, text) for text in text_boxes)]
                text_box = min(text_parts, key=lambda part: part.top, default=box)
                shapes.append(Shape(outline, get_contour_box(outline), text_box))
    return shapes


def _find_regions(is_flat: Array, em: float) -> Iterator[tuple[Box, Array]]:
    """Yield the box and the outer contour of each flat region that does not touch the image's border."""
    height, width = is_flat.shape
    for contour in cv2.findContours(is_flat, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(contour, oriented=True) < -0.08 * em * em:  # the area of a hole is positive
            box = get_contour_box(contour)
            if box.left and box.top and box.right < width and box.bottom < height:
                yield box, contour


def _is_node_region(contour: Array, box: Box, is_flat: Array, text_boxes: Sequence[Box], em: float) -> bool:
    """Return whether `contour` is the inside of a node. A region that edges enclose is rarely symmetric."""
    if min(box.width, box.height) < _MIN_SIDE_EMS * em or box.height > _MAX_HEIGHT_EMS * em:
        return False
    mask, hull_mask = draw_contour(contour, box), draw_contour(cv2.convexHull(contour), box)
    # OCR can join an arrow to the text of its node, so a text box need not lie within the region.
    clipped_boxes = (intersect_boxes(text, box) for text in text_boxes if box.top <= text.center_y < box.bottom)
    inner_boxes = [
        text
        for text in clipped_boxes
        if text.width > box.width / 2 or (text.width > 0 and box.left < text.left and text.right < box.right)
    ]
    if not inner_boxes:
        glyphs = get_contour_box(mask & ~crop_box(is_flat, box))
        if not _MIN_SIDE_EMS * em < glyphs.height + 2 < 3 * em or abs(2 * glyphs.center_y - box.height) > em:
            return False
        text_box = glyphs
    else:
        shifted = [
            (text.left - box.left, text.top - box.top, text.right - box.left, text.bottom - box.top)
            for text in inner_boxes
        ]
        text_box = union_boxes(map(Box._make, shifted))
        mask = fill_boxes(mask, shifted) & hull_mask
    area = cv2.countNonZero(mask)
    if inner_boxes and area >= _MIN_RECTANGULARITY * get_area(box):
        return True
    shared_area = max(cv2.countNonZero(mask & cv2.flip(mask, axis)) for axis in (1, 0, -1))
    return (
        area >= _MIN_SOLIDITY * cv2.countNonZero(hull_mask)
        and shared_area >= _MIN_SYMMETRY * area
        and abs(text_box.center_x - box.width / 2) <= _MAX_TEXT_OFFSET_RATIO * box.width
    )


def _find_parts(box: Box, regions: dict[Box, Array], text_boxes: Sequence[Box], em: float) -> list[Box]:
    """Return `box` and the regions that continue it: a cylinder's lid, a cube's sides, a class's compartments."""

    def is_stacked(first: Box, second: Box, tolerance: float) -> bool:
        gap = max(first.top - second.bottom, second.top - first.bottom)
        is_aligned = abs(first.left - second.left) <= tolerance and abs(first.right - second.right) <= tolerance
        return is_aligned and -first.height / 2 <= gap <= _MAX_BORDER_EMS * em + 2

    def is_part(part: Box, other: Box) -> bool:
        if other.top > part.bottom + em or part.top > other.bottom + em:
            return False
        is_lid = other.height < max(2 * em, 0.8 * box.height) and is_stacked(
            part, other, _MAX_PART_INSET_RATIO * part.width + 2
        )
        is_side = (
            other.width < 1.5 * em
            and other.height > 0.9 * box.height
            and is_stacked(transpose_box(part), transpose_box(other), em)
        )
        is_compartment = is_stacked(part, other, 1)
        if not (is_lid or is_side or is_compartment):
            return False
        area = cv2.contourArea(regions[other])
        if any(contains_center(other, text) for text in text_boxes):
            return is_compartment and area >= _MIN_RECTANGULARITY * (other.width - 1) * (other.height - 1)
        moments = cv2.moments(regions[other])
        is_lid = is_lid and abs(moments["m10"] / moments["m00"] - other.center_x) <= 0.04 * other.width + 1
        hull_area = cv2.contourArea(cv2.convexHull(regions[other]))
        return (is_lid or is_side) and area >= _MIN_PART_SOLIDITY * hull_area - other.width / 2

    parts = [box]
    for part in parts:
        parts += [other for other in regions if other not in parts and is_part(part, other)]
    return parts


def _add_border(hull: Array, gradient: Array, em: float) -> Array:
    """Grow the convex `hull` until its perimeter has left the shape's border."""
    max_steps = round(_MAX_BORDER_EMS * em) + 2
    window = intersect_boxes(pad_box(get_contour_box(hull), max_steps, max_steps), Box(0, 0, *gradient.shape[::-1]))
    distances = cv2.distanceTransform(1 - draw_contour(hull, window), cv2.DIST_L2, 3)
    rings: Array = cv2.convertScaleAbs(distances).ravel()
    is_edge = crop_box(gradient, window).ravel() > _STRONG_EDGE_LEVELS
    counts = np.bincount(rings, minlength=max_steps + 1)
    edge_ratios = np.bincount(rings[is_edge], minlength=len(counts)) / counts.clip(1)
    steps = int(max((step for step in range(1, max_steps) if edge_ratios[step] > 0.45), default=1))
    points = cv2.findContours(
        (distances < steps + 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=window[:2]
    )[0]
    return cv2.convexHull(np.concatenate(points))


def remove_faces(pixels: Array, shapes: Sequence[Shape], frame_borders: Sequence[Box], em: float) -> list[Shape]:
    """Remove the shapes that are only canvas between edges. These border on other shapes or on frames."""

    def is_touching(shape: Shape, other: Shape) -> bool:
        return (
            get_box_distance(shape.box, other.box) == 0
            and cv2.intersectConvexConvex(shape.outline, other.outline)[0] > 0
        )

    def is_face(shape: Shape) -> bool:
        contact_count = sum(is_touching(shape, other) for other in shapes if other is not shape)
        contact_count += sum(get_area(intersect_boxes(shape.box, border)) > 0 for border in frame_borders)
        if contact_count < 2:
            return False
        canvas = get_border_color(crop_box(pixels, pad_box(shape.box, em / 2, em / 2))).tolist()
        fill = get_median_color(crop_box(pixels, pad_box(shape.box, -shape.box.width / 5, -shape.box.height / 5)))
        return get_color_distance(fill, canvas) <= _MAX_CANVAS_DIFFERENCE_LEVELS

    return [shape for shape in shapes if not is_face(shape)]
