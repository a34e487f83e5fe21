"""Conversion of recognized Hebrew and Arabic lines from display order to logical order."""

from collections.abc import Sequence
from dataclasses import replace

from dsh_vision.ocr.bidi import MIN_LINE_RATIO, has_right_to_left_letter, is_right_to_left, reorder_logically
from dsh_vision.ocr.types import RecognizedLine


def reorder_lines(lines: Sequence[RecognizedLine]) -> list[RecognizedLine]:
    """Return `lines` in the same sequence. A mixed line has the direction of all `lines`, or of most of its letters."""
    is_page_right_to_left = is_right_to_left(line.text for line in lines)
    return [_reorder_line(line, is_page_right_to_left) for line in lines]


def _reorder_line(line: RecognizedLine, is_page_right_to_left: bool) -> RecognizedLine:
    if not has_right_to_left_letter(line.text):
        return line
    is_base_right_to_left = is_page_right_to_left or is_right_to_left([line.text], MIN_LINE_RATIO)
    return replace(line, chars=reorder_logically(line.chars, is_base_right_to_left=is_base_right_to_left, mirror=True))
