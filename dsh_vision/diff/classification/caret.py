"""Recognize a blinking text caret, which is not a change."""

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, pad_box
from dsh_vision.diff.segmented_image import crop_both
from dsh_vision.diff.tolerance import VISIBLE_LEVELS, get_color_distance, get_pixel_distance
from dsh_vision.diff.types import DiffContext
from dsh_vision.geometry import Box
from dsh_vision.images.operations import Pixels, get_border_color

_MIN_HEIGHT_PX, _MAX_HEIGHT_PX = 10, 80
_MIN_ASPECT_RATIO = 11  # height to width
_CONTEXT_WIDTH_LINE_HEIGHTS = 3


def is_caret(context: DiffContext, box: Box) -> bool:
    """Return whether the only difference in and around `box` is a caret."""
    line_height = context.after.line_height
    if box.height > _MAX_HEIGHT_PX + line_height:
        return False
    box = pad_box(box, _CONTEXT_WIDTH_LINE_HEIGHTS * line_height, line_height)
    crops = crop_both(box, ZERO_OFFSET, context.after, context.before)
    return crops is not None and _differ_by_caret(*crops)


def _differ_by_caret(first: Pixels, second: Pixels) -> bool:
    """Return whether the only difference is a solid vertical bar that, unlike an `l`, extends below the text."""
    left, top, width, height = cv2.boundingRect(get_pixel_distance(first, second))
    if not (_MIN_HEIGHT_PX <= height <= _MAX_HEIGHT_PX and width <= max(1, height // _MIN_ASPECT_RATIO)):
        return False
    for with_caret, without_caret in (first, second), (second, first):
        bar = with_caret[top : top + height, left : left + width]
        bottom_rows = without_caret[top + height - 1 : top + height + 2, max(0, left - height) : left + height]
        contrast = get_color_distance(bar[0, 0], get_border_color(without_caret))
        if not np.ptp(bar, axis=(0, 1)).any() and contrast > 2 * VISIBLE_LEVELS:
            return bool(get_color_distance(bottom_rows[0], bottom_rows[-1]).max() < VISIBLE_LEVELS)
    return False
