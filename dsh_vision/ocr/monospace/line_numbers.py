"""Removal of an editor's line numbers from its code."""

import re
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box, expand_box, get_area, intersect_boxes
from dsh_vision.images.operations import Pixels, crop, get_size
from dsh_vision.ocr.characters import DIGIT_HOMOGLYPHS
from dsh_vision.ocr.monospace.options import LineNumberOptions
from dsh_vision.ocr.types import MIN_COLUMN_INTENSITY, RecognizedLine
from dsh_vision.segmentation.foreground import extract_foreground
from dsh_vision.segmentation.rows import get_bounding_box

NUMBER = re.compile(r"\d{1,6}(?= |$)", re.ASCII)
MAX_PIPE_WIDTH_LINE_HEIGHTS = 0.25
MIN_CONTAINED_RATIO = 0.8
MAX_COLUMN_OFFSET_LINE_HEIGHTS = 1.2
MAX_NUMBER_DISTANCE_LINE_HEIGHTS = 7
NUMBER_SAMPLE_COUNT = 9
BLANK_ROW_SAMPLE_COUNT = 200
CODE_CONTRAST_DECILE = 9  # above the median, because comments are dim too
GUTTER_MARGIN_ROWS = 2
GUTTER_MARGIN_PX = 2
MIN_PIPE_ASPECT_RATIO = 4  # of its height to the maximum width
MAX_OPEN_COLUMN_COUNT = 20
MAX_CHARACTER_ICON_PROBABILITY = 0.2
MAX_CHARACTER_ASPECT_RATIO = 4  # height to width


class LineNumber(NamedTuple):
    value: int
    box: Box


def remove_line_numbers(
    lines: list[RecognizedLine], monospaced: list[RecognizedLine], pixels: Pixels, options: LineNumberOptions
) -> tuple[list[RecognizedLine], Pixels, list[LineNumber]]:
    """Return `lines` and `pixels` without the line numbers beside `monospaced` lines, and those numbers."""
    gutter_boxes: list[Box] = []
    line_numbers: list[LineNumber] = []
    for column in _find_number_columns(lines, options):
        numbers = [LineNumber(_parse_number(line), _split_first_word(line)[0].box) for line in column]
        box = get_bounding_box(numbers)
        row_pitch = (numbers[-1].box.center_y - numbers[0].box.center_y) / max(1, numbers[-1].value - numbers[0].value)
        code = [line for line in monospaced if line.box.right > box.right and box.top < line.center_y < box.bottom]
        if not code or min(line.box.left for line in code) > box.right + options.max_code_distance_rows * row_pitch:
            continue
        sample = column[:NUMBER_SAMPLE_COUNT]
        if sum(_is_followed_by_pipe(line, lines) for line in sample) > len(sample) / 2:
            continue  # a compiler's code frame, such as `12 | let x`
        # Numbers that a program printed have the color of its output, and none is beside a blank row.
        code_contrast = sorted(line.contrast for line in code)[len(code) * CODE_CONTRAST_DECILE // 10]
        contrast_ratio = (
            median(extract_foreground(pixels, number.box).contrast for number in numbers[:NUMBER_SAMPLE_COUNT])
            / code_contrast
        )
        row_ys = [line.center_y for line in lines if line.box.right > box.right + row_pitch]
        has_blank_row = any(
            all(abs(y - n.box.center_y) > row_pitch / 2 for y in row_ys) for n in numbers[:BLANK_ROW_SAMPLE_COUNT]
        )
        if contrast_ratio < options.max_contrast_ratio or has_blank_row:
            gutter = Box(
                box.left - GUTTER_MARGIN_PX,
                int(box.top - GUTTER_MARGIN_ROWS * row_pitch),
                box.right + GUTTER_MARGIN_PX,
                int(box.bottom + GUTTER_MARGIN_ROWS * row_pitch),
            )
            margin_left = box.left - int(options.marker_margin_rows * row_pitch)
            margin = Box(margin_left, box.top - int(row_pitch), box.left, box.bottom + int(row_pitch))
            lines = [line for line in lines if not (_is_marker(line) and _is_inside(line, margin))]
            # Misrecognized numbers and folding markers are in `gutter` too.
            lines = [line for line in lines if line in column or not _is_inside(line, gutter)]
            lines = [rest for line in lines if (rest := _split_first_word(line)[1] if line in column else line)]
            gutter_boxes.append(box)
            line_numbers += numbers
    return lines, _erase_boxes(pixels, gutter_boxes) if gutter_boxes else pixels, line_numbers


def _is_followed_by_pipe(number: RecognizedLine, lines: list[RecognizedLine]) -> bool:
    following = (
        line for line in lines if line.box.left >= number.box.right and line.box.top < number.center_y < line.box.bottom
    )
    rest = _split_first_word(number)[1] or min(following, key=lambda line: line.box.left, default=None)
    # An editor's gutter border spans several rows.
    if rest is None or rest.foreground is None or rest.height >= 2 * number.height or not rest.word_spans:
        return False
    # The recognizer can take a `|` for a decoration, so its shape counts too.
    start, end = rest.word_spans[0]
    max_width = MAX_PIPE_WIDTH_LINE_HEIGHTS * number.height
    is_bar = end - start < max_width < rest.slice_columns(start, end).height / MIN_PIPE_ASPECT_RATIO
    return is_bar or rest.text.startswith("|")


def _erase_boxes(pixels: Pixels, boxes: list[Box]) -> Pixels:
    """Return a copy of `pixels` in which each row of each box has the color of its right end."""
    erased = pixels.copy()
    for box in boxes:
        area = crop(erased, expand_box(box, GUTTER_MARGIN_PX, get_size(pixels)))
        area[:] = area[:, -1:]
    return erased


def _find_number_columns(lines: list[RecognizedLine], options: LineNumberOptions) -> list[list[RecognizedLine]]:
    """Return vertical sequences of `lines` that begin with mostly consecutive numbers."""
    columns: list[list[RecognizedLine]] = []
    for line in sorted(lines, key=lambda line: line.center_y):
        if line.foreground and (NUMBER.match(line.text) or _get_digits(line)):
            for column in reversed(columns[-MAX_OPEN_COLUMN_COUNT:]):
                last = column[-1]
                is_aligned = abs(line.box.left - last.box.left) < MAX_COLUMN_OFFSET_LINE_HEIGHTS * last.height
                if is_aligned and 0 < line.center_y - last.center_y < MAX_NUMBER_DISTANCE_LINE_HEIGHTS * last.height:
                    column.append(line)
                    break
            else:
                columns.append([line])
    return [
        column
        for column in map(_trim_nonconsecutive, columns)
        if len(column) >= options.min_count
        and sum(_mark_consecutive(column)) >= options.min_consecutive_ratio * (len(column) - 1)
    ]


def _mark_consecutive(column: list[RecognizedLine]) -> list[bool]:
    return [_parse_number(lower) - _parse_number(upper) == 1 for upper, lower in pairwise(column)]


def _trim_nonconsecutive(column: list[RecognizedLine]) -> list[RecognizedLine]:
    """A caption above or below the code can also begin with a number."""
    indexes = [index for index, is_consecutive in enumerate(_mark_consecutive(column)) if is_consecutive]
    return column[indexes[0] : indexes[-1] + 2] if indexes else []


def _parse_number(line: RecognizedLine) -> int:
    return int(_get_digits(line) or line.text.partition(" ")[0])


def _get_digits(line: RecognizedLine) -> str:
    """Return the digits of a `line` that is only a number, or "". In a wide font they can have spaces between them."""
    digits = line.text.replace(" ", "").translate(DIGIT_HOMOGLYPHS) if len(line.chars) > 1 else line.text
    return digits if NUMBER.fullmatch(digits) else ""


def _is_marker(line: RecognizedLine) -> bool:
    """Return whether `line` can be a breakpoint, a button, or the bar beside a changed line."""
    is_character = line.text.isalpha() or line.text in ("+", "-")
    return len(line.chars) < 3 and not (
        is_character
        and line.icon_probability < MAX_CHARACTER_ICON_PROBABILITY
        and line.height < MAX_CHARACTER_ASPECT_RATIO * line.width
    )


def _is_inside(line: RecognizedLine, box: Box) -> bool:
    return get_area(intersect_boxes(line.box, box)) > MIN_CONTAINED_RATIO * get_area(line.box)


def _split_first_word(line: RecognizedLine) -> tuple[RecognizedLine, RecognizedLine | None]:
    space_index = line.text.find(" ")
    if space_index < 0 or line.foreground is None or _get_digits(line):
        return line, None
    columns = np.flatnonzero(line.intensity.max(axis=0) > MIN_COLUMN_INTENSITY)
    index = int(np.clip(np.searchsorted(columns, line.chars[space_index].x), 1, len(columns) - 1))
    return line.slice_columns(0, int(columns[index - 1]) + 1), line.slice_columns(int(columns[index]), line.width)
