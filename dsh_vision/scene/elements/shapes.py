"""Finds shapes from their edges: exact boxes for the controls that the parser locates roughly or misses."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box
from dsh_vision.images.operations import Pixels, get_size, make_kernel

MAX_FLAT_GRADIENT_LEVELS = 5
MIN_RECTANGLE_FILL_RATIO = 0.85  # of the bounding box, by the convex hull; a pill's is above 0.89
MIN_CONVEX_FILL_RATIO = 0.68  # of the bounding box, by the contour; a disc's is 0.79
FRAME_MARGIN_PIXELS = 2  # between the flat interior and the outside of the border
COMPONENT_MARGIN_PIXELS = 2  # between an object and the flat area around it
MIN_ELONGATED_ASPECT_RATIO = 4


class Shapes(NamedTuple):
    frames: list[Box]  # closed rectangles of flat color, with their borders
    convex_components: list[Box]  # isolated objects with a round or rectangular outline
    elongated_components: list[Box]  # other isolated objects that are much wider than high


def find_shapes(pixels: Pixels, min_side: float, max_height: float) -> Shapes:
    """Return the shapes in RGB `pixels` whose sides are at least `min_side`, up to `max_height` pixels high."""
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    is_flat = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, make_kernel(3, 3)) <= MAX_FLAT_GRADIENT_LEVELS
    shapes, image_size = Shapes([], [], []), get_size(pixels)
    for contour in cv2.findContours(is_flat.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(contour)
        if min(width, height) < min_side - 2 * FRAME_MARGIN_PIXELS or height > max_height:
            continue
        box, box_area = Box(left, top, left + width, top + height), (width - 1) * (height - 1)
        signed_area = cv2.contourArea(contour, oriented=True)
        if signed_area < 0:  # the outer contour of a flat area
            if cv2.contourArea(cv2.convexHull(contour)) >= MIN_RECTANGLE_FILL_RATIO * box_area:
                shapes.frames.append(expand_box(box, FRAME_MARGIN_PIXELS, image_size))
        elif min(width, height) >= min_side + 2 * COMPONENT_MARGIN_PIXELS:
            if signed_area >= MIN_CONVEX_FILL_RATIO * box_area:
                shapes.convex_components.append(expand_box(box, -COMPONENT_MARGIN_PIXELS, image_size))
            elif width >= MIN_ELONGATED_ASPECT_RATIO * height:
                shapes.elongated_components.append(box)
    return shapes
