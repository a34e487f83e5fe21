"""Code blocks from the lines that are set in a fixed-pitch font."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np

from dsh_vision.images.decoders.pdf_text import Font, Glyphs
from dsh_vision.images.operations import Floats
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.text_layer.options import LineOptions
from dsh_vision.ocr.types import CodeBlock, CodeRow, RecognizedLine, Row
from dsh_vision.segmentation.box_arrays import (
    Boxes,
    find_pairs_between,
    find_touching_pairs,
    label_clusters,
    stack_boxes,
)
from dsh_vision.segmentation.rows import get_bounding_box, group_rows

_NARROW_CHARACTERS = [ord(character) for character in "fijlrtI.,:;()[]/"]
_WIDE_CHARACTERS = [ord(character) for character in "abcdeghkmnopqsuvwxyzABCDEGHKMNOPQRSTUVWXYZ"]
_MAX_ADVANCE_RATIO = 1.05
_MAX_INDENT_CELLS = 12
_MAX_CELL_GAP_CELLS = 40
_MAX_BLANK_ROWS = 2


def measure_pitches(glyphs: Glyphs, fonts: list[Font]) -> Floats:
    """Return the advance in pixels of each glyph whose font has a fixed pitch, and 0 for the others."""
    advances = (glyphs.advance_boxes[:, 2] - glyphs.advance_boxes[:, 0]) / glyphs.font_sizes
    is_narrow, is_wide = np.isin(glyphs.codepoints, _NARROW_CHARACTERS), np.isin(glyphs.codepoints, _WIDE_CHARACTERS)
    pitches = np.zeros(len(glyphs))
    for font_index, font in enumerate(fonts):
        in_font = (glyphs.font_indexes == font_index) & (glyphs.codepoints < 0x2E80)
        narrow, wide = advances[in_font & is_narrow], advances[in_font & is_wide]
        if len(narrow) and len(wide):
            is_fixed = bool(np.median(wide) < _MAX_ADVANCE_RATIO * narrow.min())
        else:
            is_fixed = font.has_fixed_pitch_flag or "Courier" in font.name or "Mono" in font.name
        if is_fixed and in_font.any():
            pitches[in_font] = np.median(advances[in_font]) * glyphs.font_sizes[in_font]
    return pitches


def extract_code_blocks(
    lines: Sequence[RecognizedLine], pitches: Mapping[RecognizedLine, float], options: LineOptions
) -> tuple[list[CodeBlock], list[RecognizedLine]]:
    """Return the code blocks and the remaining `lines`. `pitches` holds the lines that have a fixed pitch."""
    if not pitches:
        return [], list(lines)
    other_boxes = stack_boxes(line.box for line in lines if line not in pitches)
    blocks, code_lines = [], set[RecognizedLine]()
    for cluster in _cluster_lines(pitches, options):
        for rows in _split_at_other_text(group_rows(cluster), other_boxes):
            # Cells of a table and items of a list have other text on every baseline.
            if not all(_has_text_on_baseline(row, other_boxes) for row in rows):
                blocks.append(_build_block(rows, median(pitches[line] for row in rows for line in row)))
                code_lines.update(*rows)
    return blocks, [line for line in lines if line not in code_lines]


def _cluster_lines(pitches: Mapping[RecognizedLine, float], options: LineOptions) -> list[list[RecognizedLine]]:
    """Link the lines that are above each other, allowing for indentation, or side by side within a block."""
    lines, cell_widths = list(pitches), np.array(list(pitches.values()))[:, None]
    dy = options.max_code_row_pitch_ems / 2
    padded = stack_boxes(line.box for line in lines) + cell_widths * [-2, -dy, _MAX_INDENT_CELLS / 2, dy]
    labels = label_clusters(len(lines), *find_touching_pairs(padded.clip(0).astype(np.int64)))
    return [[lines[index] for index in np.flatnonzero(labels == label)] for label in np.unique(labels)]


def _split_at_other_text(rows: list[Row], other_boxes: Boxes) -> list[list[Row]]:
    groups = [[rows[0]]]
    for above, row in pairwise(rows):
        box = get_bounding_box(above + row)
        center_ys = (other_boxes[:, 1] + other_boxes[:, 3]) / 2
        is_between = (center_ys > above[0].box.bottom) & (center_ys < row[0].box.top)
        if (is_between & (other_boxes[:, 0] < box.right) & (other_boxes[:, 2] > box.left - row[0].height * 4)).any():
            groups.append([])
        groups[-1].append(row)
    return groups


def _has_text_on_baseline(row: Row, other_boxes: Boxes) -> bool:
    box = get_bounding_box(row)
    margin = _MAX_CELL_GAP_CELLS * box.height // 2
    band = box._replace(left=max(0, box.left - margin), right=box.right + margin)
    neighbors = other_boxes[find_pairs_between(stack_boxes([band]), other_boxes)[1]]
    return bool((np.abs((neighbors[:, 1] + neighbors[:, 3]) / 2 - box.center_y) < box.height / 4).any())


def _build_block(rows: list[Row], pitch: float) -> CodeBlock:
    origin = min(row[0].box.left + row[0].chars[0].x for row in rows)
    steps = [below[0].center_y - above[0].center_y for above, below in pairwise(rows)]
    row_pitch = max(sorted(steps)[len(steps) // 4], 1) if steps else 1
    code_rows: list[CodeRow | None] = []
    for row, step in zip(rows, [0, *steps], strict=True):
        code_rows += [None] * min(round(step / row_pitch) - 1, _MAX_BLANK_ROWS)
        code_rows.append(_build_row(row, origin, pitch))
    return CodeBlock(code_rows, get_bounding_box(line for row in rows for line in row))


def _build_row(row: Row, origin: float, pitch: float) -> CodeRow:
    """Merge `row` into one line with a space for each empty cell."""
    box = get_bounding_box(row)
    chars: list[Char] = []
    for line in row:
        follows_space = bool(chars)
        for char in (char.translate(line.box.left - box.left) for char in line.chars):
            if char.text != " ":
                space_count = max(1, round((char.x - chars[-1].x) / pitch) - 1) if follows_space else 0
                chars += [*(Char(" ", char.x - offset * pitch, 1) for offset in range(space_count, 0, -1)), char]
            follows_space = char.text == " "
    return CodeRow(
        round((box.left + chars[0].x - origin) / pitch), replace(row[0], box=box, chars=chars, source_box=None)
    )
