"""The `extract_code_blocks` stage."""

from dataclasses import replace
from itertools import pairwise
from statistics import median

from dsh_vision.geometry import contains_center, get_area, intersect_boxes
from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.layout.separators import Separators
from dsh_vision.ocr.monospace.assembly import assemble_code_block
from dsh_vision.ocr.monospace.block_members import find_block_members
from dsh_vision.ocr.monospace.column_grid import ColumnGrid, estimate_line_grid
from dsh_vision.ocr.monospace.line_numbers import LineNumber, remove_line_numbers
from dsh_vision.ocr.monospace.options import MonospaceOptions
from dsh_vision.ocr.monospace.terminal.pane import find_pane
from dsh_vision.ocr.monospace.terminal.reader import read_pane
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import CodeBlock, CodeRow, RecognizedLine, crop_candidate
from dsh_vision.segmentation.rows import get_bounding_box

MIN_CONTAINED_RATIO = 0.8
MAX_LINE_NUMBER_OFFSET_LINE_HEIGHTS = 0.5
MAX_ROW_OFFSET_LINE_HEIGHTS = 0.35  # between the cells of a table row
MAX_SINGLE_ROW_OFFSET_LINE_HEIGHTS = 0.9  # an adjacent cell can be wrapped
MAX_CONTINUATION_OFFSET_PX = 3
MAX_TABLE_CELL_SPACE_COUNT = 2


def extract_code_blocks(
    pixels: Pixels,
    lines: list[RecognizedLine],
    separators: Separators,
    recognizer: Recognizer,
    options: MonospaceOptions,
) -> tuple[list[CodeBlock], list[RecognizedLine]]:
    """Return the blocks of monospaced text, recognized cell by cell, and the `lines` that are in none."""
    grids = {line: grid for line in lines if (grid := estimate_line_grid(line))}
    if not grids:
        return [], lines
    original_lines = set(lines)
    lines, pixels, line_numbers = remove_line_numbers(lines, list(grids), pixels, options.line_numbers)
    grids |= {line: grid for line in lines if line not in original_lines and (grid := estimate_line_grid(line))}
    blocks: list[CodeBlock] = []
    if not line_numbers:
        blocks, lines = _extract_terminal_panes(pixels, lines, grids, recognizer, options)
    unassigned = dict.fromkeys(sorted(lines, key=lambda line: line.center_y))
    rejected: list[RecognizedLine] = []
    for seed in sorted(grids, key=lambda line: -line.width):
        if seed not in unassigned:
            continue
        members, grid = find_block_members(seed, grids, [line for line in unassigned if line.foreground], separators)
        for member in members:
            del unassigned[member]
        # A line from the neural detector is cropped again, so that it can be assigned to a row.
        extent = get_bounding_box(members)
        recropped = {
            line: RecognizedLine.from_candidate(crop_candidate(pixels, box))
            for line in unassigned
            if not line.foreground
            and get_area(box := intersect_boxes(line.box, extent)) > MIN_CONTAINED_RATIO * get_area(line.box)
        }
        block, updated = assemble_code_block([*members, *recropped.values()], grid, pixels, recognizer, options)
        members = [updated.get(member, member) for member in members]
        if block is None:
            rejected += members
        elif _is_inline(block, members, [*unassigned, *rejected], separators, options):
            rejected += block.lines if len(block.lines) == len(members) and not recropped else members
        else:
            blocks.append(replace(block, rows=[row and _add_line_number(row, line_numbers) for row in block.rows]))
            unassigned = {line: None for line in unassigned if line not in recropped}
    return blocks, [*unassigned, *rejected]


def _extract_terminal_panes(
    pixels: Pixels,
    lines: list[RecognizedLine],
    grids: dict[RecognizedLine, ColumnGrid],
    recognizer: Recognizer,
    options: MonospaceOptions,
) -> tuple[list[CodeBlock], list[RecognizedLine]]:
    """Return the panes that contain nothing but one character grid, and the `lines` outside them."""
    pane = find_pane(pixels, max(grids, key=lambda line: line.width), grids, lines, options.terminal.pane)
    if pane is None or (block := read_pane(pixels, pane, recognizer, options)) is None:
        return [], lines
    return [block], [line for line in lines if not contains_center(pane.box, line.box)]


def _add_line_number(row: CodeRow, line_numbers: list[LineNumber]) -> CodeRow:
    """Attach the nearest of `line_numbers` to the left of `row`."""
    box = row.line.box
    candidates = (
        number
        for number in line_numbers
        if number.box.right <= box.left
        and abs(number.box.center_y - box.center_y)
        < MAX_LINE_NUMBER_OFFSET_LINE_HEIGHTS * max(box.height, number.box.height)
    )
    nearest = max(candidates, key=lambda number: number.box.right, default=None)
    return row._replace(line=replace(row.line, line_number=nearest.value)) if nearest else row


def _is_inline(
    block: CodeBlock,
    members: list[RecognizedLine],
    others: list[RecognizedLine],
    separators: Separators,
    options: MonospaceOptions,
) -> bool:
    """Return whether `block` is some columns of a table, or code within a sentence."""
    lines = block.lines
    indent_count = len({row.indent for row in block.rows if row})
    separator_count = sum(separators.has_horizontal_between(upper.box, lower.box) for upper, lower in pairwise(lines))
    has_row_separators = separator_count > max(2, options.min_table_row_ratio * (len(lines) - 1)) and all(block.rows)
    if has_row_separators and (indent_count < 3 or len(members) >= 2 * len(lines)):
        return True
    has_sentences = len(lines) > 1 and median(line.text.count(" ") for line in members) > MAX_TABLE_CELL_SPACE_COUNT
    if indent_count > 2 or has_sentences:
        return False
    if len(lines) == 1 and " " not in lines[0].text and any(_is_continuation(lines[0], other) for other in others):
        return True
    adjacent = [other for other in others if block.box.top < other.box.bottom and other.box.top < block.box.bottom]
    tolerance = MAX_ROW_OFFSET_LINE_HEIGHTS if len(lines) > 1 else MAX_SINGLE_ROW_OFFSET_LINE_HEIGHTS
    aligned_count = sum(
        any(abs(other.center_y - line.center_y) < tolerance * line.height for other in adjacent) for line in lines
    )
    return aligned_count >= options.min_table_row_ratio * len(lines)


def _is_continuation(line: RecognizedLine, upper: RecognizedLine) -> bool:
    is_next = (
        abs(upper.box.left - line.box.left) < MAX_CONTINUATION_OFFSET_PX
        and 0 <= line.box.top - upper.box.bottom < upper.height
    )
    return is_next and upper.width > line.width
