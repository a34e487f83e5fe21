"""Splitting of text lines into words with boxes. This module must not import numpy."""

import re
from typing import NamedTuple

from dsh_vision.geometry import Box
from dsh_vision.ocr.page import TextLine
from dsh_vision.unicode_scripts import CJK_RANGES

_WORD_PATTERN = re.compile(rf"[{CJK_RANGES}]|[^\s{CJK_RANGES}]+")


class Word(NamedTuple):
    """`start` and `end` index the line's text."""

    start: int
    end: int
    box: Box


def split_words(line: TextLine) -> list[Word]:
    """Split at spaces and between CJK characters. A line without character positions is a single word."""
    if not line.center_xs:
        return [Word(0, len(line.text), line.box)]
    return [Word(*match.span(), line.get_span_box(*match.span())) for match in _WORD_PATTERN.finditer(line.text)]


def get_center_xs(line: TextLine) -> list[float]:
    """Return the x of each character in the image."""
    return [line.box.left + x for x in line.center_xs] or [line.box.center_x] * len(line.text)


def find_character_span(line: TextLine, left: float, right: float) -> tuple[int, int] | None:
    """Return the start and end index of the characters whose centres lie in [`left`, `right`), without outer spaces."""
    center_xs = get_center_xs(line)
    indices = [index for index, x in enumerate(center_xs) if left <= x < right and not line.text[index].isspace()]
    return (indices[0], indices[-1] + 1) if indices else None
