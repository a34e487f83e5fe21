"""Assembly of the lines on one grid into a code block, with its blank rows and spaces."""

import re
from dataclasses import replace
from itertools import chain, pairwise
from statistics import fmean

from msgspec import structs

from dsh_vision.geometry import contains_center
from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.characters import UNREADABLE, Char, normalize_char, strip_spaces
from dsh_vision.ocr.monospace.column_grid import ColumnGrid
from dsh_vision.ocr.monospace.glyph_clustering import resolve_by_glyph_clusters
from dsh_vision.ocr.monospace.options import MonospaceOptions
from dsh_vision.ocr.monospace.row_cropping import RowCropper
from dsh_vision.ocr.monospace.row_grid import estimate_row_grid
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import CodeBlock, CodeRow, RecognizedLine, Row, merge_lines
from dsh_vision.segmentation.rows import get_bounding_box, group_rows
from dsh_vision.unicode_scripts import CJK

TREE_BRANCH = re.compile(f"[ |]*{UNREADABLE}[{UNREADABLE}—_-]{{0,3}} ")  # or an icon
CJK_WIDTH_CELLS = 1.8  # 2 in a terminal, less in an editor
MAX_SHORT_LINE_CHAR_COUNT = 3  # a longer line is kept at any confidence
MAX_PIPE_WIDTH_CELLS = 0.3
MIN_PIPE_HEIGHT_CELLS = 1.4
PIPE_PROBABILITY = 0.9
SPACE_BIAS_CELLS = 0.2  # added to a gap before rounding, if the recognizer found a space in it
NO_SPACE_BIAS_CELLS = -0.25  # and if it found none
CJK_GAP_EXCESS_CELLS = 0.3


def assemble_code_block(
    members: Row, grid: ColumnGrid, pixels: Pixels, recognizer: Recognizer, options: MonospaceOptions
) -> tuple[CodeBlock | None, dict[RecognizedLine, RecognizedLine]]:
    """Return the block, or None if the characters are not on `grid`, and the improved versions of `members`."""
    if not _is_aligned(members, grid, options):
        return None, {}
    row_grid = estimate_row_grid(members, grid)
    rows = RowCropper(pixels, grid, row_grid, options.row_cropping).crop_rows(members)
    crops, detected = list(dict.fromkeys(chain.from_iterable(rows.values()))), set(members)
    new_crops = [line for line in crops if line not in detected]
    results = (_select_better_crop(line, members, options) for line in recognizer.recognize(new_crops))
    recognized = dict(zip(new_crops, results, strict=True))
    retried = recognizer.retry_uncertain([_label_pipe(recognized.get(line, line), grid) for line in crops])
    updated = dict(zip(crops, retried, strict=True))
    baselines: dict[RecognizedLine, list[int]] = {}
    for index, row in rows.items():
        for line in row:
            baselines.setdefault(updated[line], []).append(row_grid.get_baseline(index))
    resolved = resolve_by_glyph_clusters(baselines, grid, options.glyph_clustering)
    updated = {line: resolved[result] for line, result in updated.items()}
    code_rows = {}
    for index, row in rows.items():
        lines = (updated[line] for line in row)
        legible = [
            line
            for line in lines
            if line.mean_confidence > options.min_line_confidence or len(line.chars) > MAX_SHORT_LINE_CHAR_COUNT
        ]
        if code_row := _join_row(legible, grid):
            code_rows[index] = code_row
    if not code_rows:
        return None, updated
    margin = min(row.indent for row in code_rows.values())
    code_rows = {index: row._replace(indent=row.indent - margin) for index, row in code_rows.items()}
    indexes = range(min(code_rows), max(code_rows) + 1)
    return CodeBlock(list(map(code_rows.get, indexes)), get_bounding_box(members)), updated


def _is_aligned(members: Row, grid: ColumnGrid, options: MonospaceOptions) -> bool:
    """One or two proportional lines can have a periodic profile by chance, but not each character in its cell."""
    lines = [line for line in members if grid.is_single_width(line) and line.chars]
    ratio = fmean(map(grid.get_aligned_ratio, lines), [len(line.chars) for line in lines]) if lines else 0
    is_small = len(members) < 3 or len(group_rows(members)) < 2
    return ratio > (options.min_small_block_aligned_char_ratio if is_small else options.min_aligned_char_ratio)


def _select_better_crop(line: RecognizedLine, members: Row, options: MonospaceOptions) -> RecognizedLine:
    """Return the detected line in place of an uncertain row crop of it: an underline can be taken for the baseline."""
    if line.mean_confidence > options.min_row_crop_confidence:
        return line
    originals = (
        member
        for member in members
        if member.mean_confidence > max(line.mean_confidence, options.min_row_crop_confidence)
        and member.confidence > line.confidence
        and contains_center(member.box, line.box)
        and abs(member.width - line.width) < line.height < member.width / 2
    )
    return next(originals, line)


def _label_pipe(line: RecognizedLine, grid: ColumnGrid) -> RecognizedLine:
    """A row's part of a column of `|` has no ends, so no model recognizes it."""
    is_bar = (
        not line.chars
        and line.width < MAX_PIPE_WIDTH_CELLS * grid.pitch
        and line.height > MIN_PIPE_HEIGHT_CELLS * grid.pitch
    )
    if not (is_bar and grid.is_on_grid(line)):
        return line
    return replace(line, chars=[Char("|", line.width / 2, PIPE_PROBABILITY)])


def _join_row(row: Row, grid: ColumnGrid) -> CodeRow | None:
    """Merge `row` into one line with a space for each empty cell. The indent is its column on `grid`."""
    recognized: list[Char] = []
    for line in row:
        recognized += [Char(" ", line.box.left, 1), *(char.translate(line.box.left) for char in _normalize_chars(line))]
    if branch := TREE_BRANCH.match("".join(char.text for char in recognized)):
        del recognized[: branch.end()]
    if not (recognized := strip_spaces(recognized)):
        return None
    chars = recognized[:1]
    for previous, char in pairwise(recognized):
        if char.text != " ":
            space_count = _count_empty_cells(chars[-1], char, previous.text == " ", grid.pitch)
            chars += [*(Char(" ", char.x - offset * grid.pitch, 1) for offset in range(space_count, 0, -1)), char]
    column = grid.get_column(chars[0].x - (_get_width_cells(chars[0]) - 1) / 2 * grid.pitch)
    left = get_bounding_box(row).left
    line = merge_lines(row, [char.translate(-left) for char in chars], max(line.omission_probability for line in row))
    return CodeRow(max(column, grid.get_columns(row[0]).start), line)


def _normalize_chars(line: RecognizedLine) -> list[Char]:
    """Code has no curly quotes or long dashes, and full-width punctuation only next to Chinese."""
    if line.text.isascii():
        return list(line.chars)
    texts = ["", *(char.text for char in line.chars), ""]
    return [
        char
        if CJK.search(previous + following) and char.text not in "–−"
        else structs.replace(char, text=normalize_char(char.text))
        for previous, char, following in zip(texts, line.chars, texts[2:], strict=False)
    ]


def _count_empty_cells(left: Char, right: Char, has_space: bool, pitch: float) -> int:
    gap_cells = (right.x - left.x) / pitch - (_get_width_cells(left) + _get_width_cells(right)) / 2
    if (left.text + right.text).isascii():
        return round(gap_cells + (SPACE_BIAS_CELLS if has_space else NO_SPACE_BIAS_CELLS)) if gap_cells > 0 else 0
    # Full-width punctuation is at one side of its cells, so its position is weak evidence.
    return max(1, round(gap_cells - CJK_GAP_EXCESS_CELLS)) if has_space else 0


def _get_width_cells(char: Char) -> float:
    return CJK_WIDTH_CELLS if CJK.match(char.text) else 1
