"""Order the diagram stages: shapes, frames, strokes, skeleton, routes and labels."""

from collections.abc import Sequence

import cv2
import numpy as np

from dsh_vision.evidence import Graph
from dsh_vision.geometry import Box, contains_center
from dsh_vision.images.operations import get_border_pixels
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.charts.masks import Array, crop_box, fill_boxes, pad_box
from dsh_vision.scene.charts.text import CropRecognizer, Label
from dsh_vision.scene.colors import is_natural_image
from dsh_vision.scene.graphs import labels, strokes
from dsh_vision.scene.graphs.arrowheads import BORDER
from dsh_vision.scene.graphs.assembly import build_graph
from dsh_vision.scene.graphs.candidates import has_connected_shapes, has_scattered_text
from dsh_vision.scene.graphs.frames import erase_frame, find_rectangles, is_frame_part, select_frames
from dsh_vision.scene.graphs.icons import add_icons
from dsh_vision.scene.graphs.network import Network
from dsh_vision.scene.graphs.routes import RouteSelector
from dsh_vision.scene.graphs.shapes import FAINT_EDGE_LEVELS, compute_gradient, find_shapes, remove_faces
from dsh_vision.scene.graphs.skeleton import find_branches, prune_spurs, split_at_shapes, thin_mask
from dsh_vision.scene.graphs.types import Frame, Route, Shape

_MAX_DARK_LEVEL = 110
_MAX_LINE_COUNT = 600
_MAX_SHAPE_COUNT = 200
_MAX_BRANCH_COUNT = 2500
_PORT_MARGIN_EMS = 0.17  # separates lines that meet at a shape
_MAX_ANCHOR_DISTANCE_PIXELS = 2  # OCR can take an arrow at a shape for part of a label
_MAX_SPUR_EMS = 0.8
_MAX_HOLLOW_HEAD_SQUARE_EMS = 0.4
_MIN_DISTINCT_RATIO = 0.25  # of all lines at nodes
_MIN_EDGE_COUNT = 2
_MIN_NODE_TEXT_RATIO = 0.5  # of the image's lines, for a graph with fewer edges


def extract_graphs(pixels: Array, page_lines: Sequence[TextLine], recognize: CropRecognizer) -> list[Graph]:
    """Return the diagram in the RGB image `pixels`, if there is one. Unconnected diagrams form one graph.

    `page_lines` is the image's OCR result. `recognize` reads the labels that it lacks.
    """
    all_lines = list(map(labels.trim_line, page_lines))
    lines = list(filter(labels.is_text, all_lines))
    if not 0 < len(lines) <= _MAX_LINE_COUNT:
        return []
    em = labels.estimate_font_size(lines)
    text_boxes = [line.box for line in lines]
    if not (has_scattered_text(text_boxes, em) or has_connected_shapes(pixels, text_boxes, em)) or is_natural_image(
        pixels
    ):
        return []
    shapes, frames, blocks = _find_shapes_and_frames(pixels, lines, em)
    if not 2 <= len(shapes) <= _MAX_SHAPE_COUNT:
        return []
    routes, unresolved_count = _find_routes(pixels, shapes, frames, [block.box for block in blocks], em)
    if not _is_diagram(routes, unresolved_count, shapes, lines):
        return []
    connected = {index for route in routes for index in (route.source, route.target)}
    names = {
        index: name
        for index in connected
        if (name := labels.read_shape(pixels, shapes[index], all_lines, recognize, em))
    }
    named_routes = [route for route in routes if route.source in names and route.target in names]
    if not _is_diagram(named_routes, unresolved_count, shapes, lines):
        return []
    graph = build_graph(shapes, names, named_routes, frames, lines, em)
    graph.incomplete = unresolved_count > 0 or len(named_routes) < len(routes)
    return [graph]


def _is_diagram(routes: list[Route], unresolved_count: int, shapes: list[Shape], lines: list[Label]) -> bool:
    """Return whether enough `routes` are distinct arrows. A screen's borders and icons yield some by chance."""
    boxes = {shapes[index].box for route in routes for index in (route.source, route.target)}
    node_line_count = sum(any(contains_center(box, line.box) for box in boxes) for line in lines)
    min_count = 1 if node_line_count >= _MIN_NODE_TEXT_RATIO * len(lines) else _MIN_EDGE_COUNT
    pairs = {frozenset((route.source, route.target)) for route in routes if route.is_distinct}
    return sum(len(pair) == 2 for pair in pairs) >= max(
        min_count, _MIN_DISTINCT_RATIO * (len(routes) + unresolved_count)
    )


def _find_shapes_and_frames(
    pixels: Array, lines: list[Label], em: float
) -> tuple[list[Shape], list[Frame], list[Label]]:
    """Return the shapes, the frames around them, and the blocks of text outside the shapes."""
    gradient = compute_gradient(pixels)
    shapes = find_shapes(gradient, [line.box for line in lines], em)
    rectangles = find_rectangles((gradient > FAINT_EDGE_LEVELS).view(np.uint8), [line.box for line in lines], em)
    frames = select_frames(rectangles, shapes)
    shapes = [shape for shape in shapes if not any(is_frame_part(shape, frame) for frame in frames)]
    shapes = remove_faces(pixels, shapes, [border for frame in frames for border in frame.borders], em)
    shapes = add_icons(pixels, shapes, lines, em)
    free_lines = [line for line in lines if not any(contains_center(shape.box, line.box) for shape in shapes)]
    return shapes, select_frames(rectangles, shapes), labels.merge_wrapped_lines(free_lines, em)


def _find_routes(
    pixels: Array, shapes: list[Shape], frames: list[Frame], text_boxes: list[Box], em: float
) -> tuple[list[Route], int]:
    """Return the arrows between `shapes`, and the number of lines that could not be followed."""
    shape_labels = np.zeros(pixels.shape[:2], np.uint16)
    for label, shape in enumerate(shapes, 1):
        cv2.fillConvexPoly(shape_labels, shape.outline, (label,))
        fill_boxes(shape_labels, [pad_box(shape.text_box, 1, 1)] * shape.is_icon, label)
    shape_mask = (shape_labels > 0).view(np.uint8)
    surroundings = [get_border_pixels(crop_box(pixels, pad_box(shape.box, em / 2, em / 2))) for shape in shapes]
    is_dark = bool(np.median(np.concatenate(surroundings)) < _MAX_DARK_LEVEL)
    head_mask = strokes.threshold_strokes(strokes.compute_stroke_contrast(pixels, em, is_dark=is_dark))
    borders = head_mask & shape_mask
    head_mask &= ~shape_mask
    for frame in frames:
        erase_frame(head_mask, frame)
    shape_distances = cv2.distanceTransform(1 - shape_mask, cv2.DIST_L2, 3)
    anchors = shape_distances <= _MAX_ANCHOR_DISTANCE_PIXELS
    for box in text_boxes:
        strokes.erase_text(head_mask, box, anchors)
    strokes.erase_dots(head_mask, em)
    line_mask = strokes.join_dashes(head_mask, em)
    strokes.fill_small_holes(line_mask, _MAX_HOLLOW_HEAD_SQUARE_EMS * em * em)
    skeleton = thin_mask(line_mask) & (shape_distances > max(2, _PORT_MARGIN_EMS * em))
    skeleton = prune_spurs(skeleton, _MAX_SPUR_EMS * em, shape_distances)
    if len(branches := find_branches(skeleton)) > _MAX_BRANCH_COUNT:
        return [], 0
    network = Network(split_at_shapes(branches, shape_distances, em), em)
    network.attach_shapes(shapes, shape_labels, text_boxes)
    return RouteSelector(network, shapes, head_mask + BORDER * borders, em).select_routes()
