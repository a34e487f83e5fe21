"""Decide whether an image can hold a diagram. An image without one usually costs only this stage."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import crop, make_kernel
from dsh_vision.scene.charts.masks import Array, fill_boxes, transpose_box
from dsh_vision.scene.graphs.types import get_contour_box
from dsh_vision.segmentation.box_arrays import get_widths, stack_boxes

_MAX_SCATTERED_LINE_COUNT = 80
_MAX_RUNNING_TEXT_RATIO = 0.2  # of the lines
_MAX_LABEL_WIDTH_EMS = 18
_THUMBNAIL_EM_PIXELS = 5
_MIN_EDGE_LEVELS = 10
_MIN_BODY_SQUARE_EMS = 0.6
_MAX_BODY_HEIGHT_EMS = 14
_MIN_BODY_FILL_RATIO = 0.4  # of its box; a diamond fills half
_MIN_ICON_EMS = 1.4
_BORDER_WIDTHS_PIXELS = 2, 4
_LINE_LENGTH_PIXELS = 6
_MAX_LINE_WIDTH_PIXELS = 4
_MIN_NODE_COUNT = 2
_ARROW_LENGTH_EMS = 2.4
_MIN_LINE_LEVELS = 40
_MIN_SHAFT_PIXELS = 6
_MAX_SHAFT_WIDTH_EMS = 0.5  # of up to three lines together
_MAX_HEAD_WIDTH_EMS = 2.5
_MIN_HEAD_EXCESS_PIXELS = 3


def has_scattered_text(text_boxes: Sequence[Box], em: float) -> bool:
    """Return whether the text is mostly short and not left-aligned, unlike that of a screen or a document."""
    if len(text_boxes) > _MAX_SCATTERED_LINE_COUNT:
        return False
    boxes = stack_boxes(text_boxes)
    lefts, widths = boxes[:, 0], get_widths(boxes)
    is_left_aligned = (np.abs(lefts[:, None] - lefts) <= 2) & (np.abs(widths[:, None] - widths) > em)
    is_running_text = is_left_aligned.any(axis=1) | (widths > _MAX_LABEL_WIDTH_EMS * em)
    return bool(is_running_text.mean() <= _MAX_RUNNING_TEXT_RATIO)


def has_connected_shapes(pixels: Array, text_boxes: Sequence[Box], em: float) -> bool:
    """Return whether thin lines, one with a head, lead away from closed regions that hold text or are square."""
    step = max(1, round(em / _THUMBNAIL_EM_PIXELS))
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    if not height or not width:
        return False
    gray = cv2.cvtColor(pixels[: height * step, : width * step], cv2.COLOR_RGB2GRAY)
    # Averaging keeps thin lines. A box filter and a strided view are faster than INTER_AREA at odd factors.
    thumbnail = np.ascontiguousarray(cv2.blur(gray, (step, step))[step // 2 :: step, step // 2 :: step])
    edges = (cv2.morphologyEx(thumbnail, cv2.MORPH_GRADIENT, make_kernel(2, 2)) > _MIN_EDGE_LEVELS).view(np.uint8)
    boxes = stack_boxes(text_boxes) // step + np.array([0, 1, 1, 1])
    fill_boxes(edges, boxes.tolist(), 0)
    bodies = _find_bodies(edges, (boxes[:, :2] + boxes[:, 2:]) // 2, em / step)
    nodes = [box for box in bodies if _has_leaving_line(edges, box)]
    source_boxes = (Box._make(step * side for side in box) for box in nodes)
    return len(nodes) >= _MIN_NODE_COUNT and any(_has_arrowhead(gray, box, em) for box in source_boxes)


def _has_arrowhead(gray: Array, box: Box, em: float) -> bool:
    """Return whether the foreground beside `box` widens steadily and then continues as a thin line."""
    length = round(_ARROW_LENGTH_EMS * em)
    for array, (left, top, right, bottom) in ((gray, box), (gray.T, transpose_box(box))):
        for strip in (array[:top][::-1], array[bottom:]):
            if (strip := strip[:length, left:right].astype(np.int16)).shape < (length, 1):
                continue
            backgrounds = np.sort(strip, axis=1)[:, [strip.shape[1] // 2]]
            widths = (abs(strip - backgrounds) > _MIN_LINE_LEVELS).sum(axis=1).tolist()
            for index in range(3, length - _MIN_SHAFT_PIXELS - 3):
                shaft = widths[index + 3 : index + 3 + _MIN_SHAFT_PIXELS]
                is_shaft = min(shaft) > 0 and max(shaft) - min(shaft) <= 1 and max(shaft) <= _MAX_SHAFT_WIDTH_EMS * em
                is_tapered = 0 < widths[index - 3] < widths[index - 1] <= widths[index] <= _MAX_HEAD_WIDTH_EMS * em
                if (
                    is_shaft
                    and is_tapered
                    and widths[index] >= max(shaft) + _MIN_HEAD_EXCESS_PIXELS
                    and all(widths[index : index + 3])
                ):
                    return True
    return False


def _find_bodies(edges: Array, text_centers: Array, em: float) -> Iterator[Box]:
    """Yield the boxes of the compact regions between `edges` that can be nodes."""
    has_text = np.zeros_like(edges)
    has_text[text_centers[:, 1].clip(0, len(edges) - 1), text_centers[:, 0].clip(0, edges.shape[1] - 1)] = 1
    for contour in cv2.findContours(edges ^ 1, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if (area := -cv2.contourArea(contour, oriented=True)) < _MIN_BODY_SQUARE_EMS * em * em:  # negative for a hole
            continue
        box = get_contour_box(contour)
        if box.height > _MAX_BODY_HEIGHT_EMS * em or area < _MIN_BODY_FILL_RATIO * (box.width - 1) * (box.height - 1):
            continue
        is_icon = _MIN_ICON_EMS * em <= box.height and abs(box.width - box.height) <= 2
        if is_icon or crop(has_text, box).any():
            yield box


def _has_leaving_line(edges: Array, box: Box) -> bool:
    """Return whether a thin line leads away from a side of `box`. The lines of a grid start at its corners."""
    for array, (left, top, right, bottom) in ((edges, box), (edges.T, transpose_box(box))):
        for strip in (array[:top][::-1], array[bottom:]):
            counts = strip[: _BORDER_WIDTHS_PIXELS[-1] + _LINE_LENGTH_PIXELS, left + 1 : right - 1].sum(axis=1).tolist()
            for start in _BORDER_WIDTHS_PIXELS:
                widths = sorted(counts[start : start + _LINE_LENGTH_PIXELS])
                if (
                    len(widths) == _LINE_LENGTH_PIXELS
                    and 0 < widths[0] <= _MAX_LINE_WIDTH_PIXELS
                    and widths[-2] <= min(2 * _MAX_LINE_WIDTH_PIXELS, 0.6 * (right - left))
                ):
                    return True
    return False
