"""Reads the numbers that someone wrote beside drawn marks. Line detection often misses a lone digit amid other text."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, translate_box
from dsh_vision.images.operations import Pixels, crop, get_size, make_kernel
from dsh_vision.ocr.page import LOW_CONFIDENCE, TextLine
from dsh_vision.scene.annotations import DrawnMark
from dsh_vision.scene.color_names import parse_hex_color

type CropRecognizer = Callable[[Sequence[Pixels]], list[tuple[str, float]]]

SEARCH_RADIUS_PIXELS = 120
MIN_DIGIT_HEIGHT_PIXELS = 10
MAX_COLOR_DISTANCE_LEVELS = 70  # per channel, from the mark's colour
MAX_ASPECT_RATIO = 1.6  # of two digits, or one and a period
DIGIT_GAP_PIXELS = 6  # closer components form one phrase
MIN_BADGE_FILL_RATIO = 0.55  # of a filled shape that holds the number in another colour
BADGE_ASPECT_RATIO_RANGE = (0.85, 1.2)


def read_step_numbers(pixels: Pixels, marks: Sequence[DrawnMark], recognize_crops: CropRecognizer) -> list[TextLine]:
    """Return the numbers near `marks` in their colours, written directly or on a filled badge."""
    crops = dict(entry for mark in marks if mark.shape != "highlight" for entry in _find_number_crops(pixels, mark))
    results = recognize_crops(list(crops.values())) if crops else []
    return [
        TextLine(number, box, confidence, [])
        for box, (text, confidence) in zip(crops, results, strict=True)
        if (number := text.strip(" .()")).isdecimal() and confidence >= LOW_CONFIDENCE
    ]


def _find_number_crops(pixels: Pixels, mark: DrawnMark) -> Iterator[tuple[Box, Pixels]]:
    """Yield the box and the foreground (255 on 0) of each isolated group of one or two glyphs."""
    window = expand_box(mark.box, SEARCH_RADIUS_PIXELS, get_size(pixels))
    color = np.array(parse_hex_color(mark.color), float)
    bounds = color - MAX_COLOR_DISTANCE_LEVELS, color + MAX_COLOR_DISTANCE_LEVELS
    has_color = np.asarray(cv2.inRange(crop(pixels, window), *bounds), np.uint8)
    crop(has_color, translate_box(mark.box, -window.left, -window.top))[mark.stroke] = 0
    phrases = cv2.morphologyEx(has_color, cv2.MORPH_CLOSE, make_kernel(1, DIGIT_GAP_PIXELS + 1))
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(phrases, connectivity=8)[2][1:].tolist():
        box = Box(left, top, left + width, top + height)
        is_clipped = expand_box(box, 1, get_size(has_color)) != Box(left - 1, top - 1, box.right + 1, box.bottom + 1)
        if height < MIN_DIGIT_HEIGHT_PIXELS or width > MAX_ASPECT_RATIO * height or is_clipped:
            continue
        foreground = _extract_digits(crop(has_color, box))
        if len(foreground):
            yield translate_box(box, window.left, window.top), foreground


def _extract_digits(mask: Pixels) -> Pixels:
    """Return `mask`, or if it is a filled badge, its holes cropped tightly."""
    min_ratio, max_ratio = BADGE_ASPECT_RATIO_RANGE
    if (
        np.count_nonzero(mask) < MIN_BADGE_FILL_RATIO * mask.size
        or not min_ratio <= mask.shape[1] / len(mask) <= max_ratio
    ):
        return mask
    badge = np.zeros_like(mask)
    cv2.drawContours(
        badge, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (255,), cv2.FILLED
    )
    holes = np.asarray(cv2.subtract(badge, mask), np.uint8)
    left, top, width, height = cv2.boundingRect(holes)
    return crop(holes, Box(left, top, left + width, top + height))
