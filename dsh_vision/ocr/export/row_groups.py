"""Splitting of text blocks into groups of rows, which both output formats separate with a blank line."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from dsh_vision.geometry import Box
from dsh_vision.ocr.bidi import is_right_to_left
from dsh_vision.ocr.export.options import ExportOptions
from dsh_vision.ocr.layout.font_metrics import FontMetrics, measure_font
from dsh_vision.ocr.types import Block, CodeBlock, Row, Table, TextBlock
from dsh_vision.segmentation.rows import get_bounding_box
from dsh_vision.unicode_scripts import CJK_RANGES

HYPHENATED_END = re.compile(r"[^\W\d_][-\u05be]")  # or the Hebrew maqaf
# Scripts without spaces between words: Chinese, Japanese, Thai, Lao, Myanmar and Khmer. Korean has spaces.
UNSPACED = re.compile(f"(?![\u3131-\u318e])[{CJK_RANGES}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")


class TextRow(NamedTuple):
    text: str
    box: Box  # mirrored in a right-to-left block, so that rows start at the left
    font: FontMetrics  # of the widest line
    lines: Row


type Section = CodeBlock | Table | list[TextRow]


def split_sections(block: Block, options: ExportOptions) -> list[Section]:
    """Return the groups of rows of a `TextBlock`, and any other `block` whole."""
    if not isinstance(block, TextBlock):
        return [block]
    is_mirrored = is_right_to_left(line.text for line in block.lines)
    return [*_split_groups([_build_text_row(row, is_mirrored) for row in block.rows], options)]


def join_wrapped_text(pieces: Iterable[str]) -> str:
    """Join wrapped `pieces` with a space, except within an unspaced script and after a hyphen."""
    joined = ""
    for piece in pieces:
        is_unspaced = UNSPACED.match(joined[-1:]) and UNSPACED.match(piece)
        is_contiguous = not joined or is_unspaced or HYPHENATED_END.search(joined[-2:])
        joined += piece if is_contiguous else f" {piece}"
    return joined


def get_cell_texts(table: Table) -> list[list[str]]:
    return [[join_wrapped_text(line.text for line in cell) for cell in row] for row in table.cells]


def _build_text_row(row: Row, is_mirrored: bool) -> TextRow:
    font = measure_font(max(row, key=lambda line: line.width))
    box = get_bounding_box(row)
    if is_mirrored:
        box = Box(-box.right, box.top, -box.left, box.bottom)
    return TextRow(" ".join(line.text for line in row), box, font, row)


def _split_groups(rows: list[TextRow], options: ExportOptions) -> list[list[TextRow]]:
    """Split `rows` where the pitch increases or the font size changes."""
    pitches = [(b.box.center_y - a.box.center_y) / max(a.font.size, b.font.size) for a, b in pairwise(rows)]
    base_pitch = sorted(pitches)[len(pitches) // 4] if pitches else 0
    max_pitch = min(options.max_pitch_ratio * base_pitch, options.max_pitch_font_sizes)
    groups = [[rows[0]]]
    for (above, row), pitch in zip(pairwise(rows), pitches, strict=True):
        smaller, larger = sorted((above.font.size, row.font.size))
        is_size_change = larger > options.max_font_size_ratio * smaller and min(len(above.text), len(row.text)) > 3
        if pitch > max_pitch or is_size_change:
            groups.append([])
        groups[-1].append(row)
    return groups
