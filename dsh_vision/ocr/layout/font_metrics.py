"""Estimates of a line's font size, weight and contrast."""

from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import find_spans
from dsh_vision.ocr.page_content import TypesetLine
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.unicode_scripts import CJK

DESCENDING_CHARS = frozenset("gjpqyQ()[]{}@_")
FONT_SIZE_TO_ASCENT_RATIO = 1.27
MIN_STROKE_INTENSITY = 40
MIN_STROKE_COUNT = 9


class FontMetrics(NamedTuple):
    size: float  # the height with ascenders and descenders, in pixels
    weight: float  # the stroke width in pixels; 0 if unknown
    contrast: float  # in levels; 0 if unknown


def measure_font(line: RecognizedLine) -> FontMetrics:
    if isinstance(line, TypesetLine):
        return FontMetrics(line.font_size, line.stroke_width, 0)
    has_descender = line.photo is not None or CJK.search(line.text) or not DESCENDING_CHARS.isdisjoint(line.text)
    size = line.height * (1 if has_descender else FONT_SIZE_TO_ASCENT_RATIO)
    if line.foreground is None or not line.text.isascii():
        return FontMetrics(size, 0, line.contrast)
    # The median over many strokes, because crossbars make a few of them wide.
    center_rows = np.pad(line.intensity[line.height * 2 // 5 : line.height * 7 // 10 + 1], ((0, 0), (1, 1))).ravel()
    strokes = find_spans(center_rows > MIN_STROKE_INTENSITY)
    sums = np.add.reduceat(center_rows, strokes[:, 0], dtype=int) if len(strokes) >= MIN_STROKE_COUNT else np.zeros(1)
    return FontMetrics(size, float(np.sort(sums)[len(sums) // 2]) / 255, line.contrast)
