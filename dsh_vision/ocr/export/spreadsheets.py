"""Separation of a spreadsheet's data from its column letters and row numbers."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from dsh_vision.ocr.types import RecognizedLine, Table

COLUMN_LETTERS = re.compile("[A-Z]{1,2}")
MIN_HEADING_COUNT = 3
MIN_SEQUENCE_RATIO = 0.6  # of adjacent headings that ascend; others can be hidden, missed or misread
MAX_HEADING_STEP = 3
MAX_TOOLBAR_ROW_COUNT = 2

type Cell = list[RecognizedLine]


def extract_data_tables(table: Table) -> list[Table]:
    """Return `[table]` or, for a spreadsheet, its blocks of cells between empty rows, without the headings."""
    for index in range(1, min(MAX_TOOLBAR_ROW_COUNT + 1, len(table.cells) - 1)):  # a formula bar can join the table
        sheet = Table(table.cells[index:], header_row_count=1)
        if _has_column_letters(sheet.cells[0]) and (tables := extract_data_tables(sheet))[0] is not sheet:
            return [*(_remove_empty_columns([row]) for row in table.cells[:index]), *tables]
    first_row, *rows = table.cells
    numbers = [text for row in rows if (text := _get_text(row[0]))]
    has_letters = _has_column_letters(first_row)
    has_numbers = _is_sequence([int(text) if text.isdecimal() and len(text) < 8 else 0 for text in numbers])
    data = [row[has_numbers:] for row in (rows if has_letters else table.cells)]
    has_empty_row = has_numbers and not all(map(any, data))
    has_empty_column = has_letters and not all(map(any, zip(*data, strict=True)))
    has_text = any(char.isalpha() for row in data[:1] for cell in row for char in _get_text(cell))
    # A matrix can have the same headings, but it is full and numeric. So can a numbered list, but it has no empty rows.
    is_full_sheet = has_letters and has_numbers and numbers[0] != "0" and (has_text or has_empty_row)
    empty_run_lengths = (len(list(run)) for is_filled, run in groupby(data, any) if not is_filled)
    has_empty_run = has_numbers and max(empty_run_lengths, default=0) >= MIN_HEADING_COUNT
    if not (is_full_sheet or has_empty_column or has_empty_run) or not any(map(any, data)):
        return [table]
    blocks = [list(block) for is_filled, block in groupby(data, any) if is_filled]
    return [_remove_empty_columns(part) for block in blocks for part in _split_titles(block) if part]


def has_rows_and_columns(table: Table) -> bool:
    return len(table.cells) > 1 and len(table.cells[0]) > 1


def _get_text(cell: Cell) -> str:
    return " ".join(line.text for line in cell)


def _has_column_letters(row: list[Cell]) -> bool:
    return _is_sequence([_parse_column_letters(text) for text in " ".join(map(_get_text, row)).upper().split()])


def _parse_column_letters(text: str) -> int:
    """Return the column number, or 0 if `text` is not a column name."""
    if not COLUMN_LETTERS.fullmatch(text):
        return 0
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(text)))


def _is_sequence(values: Sequence[int]) -> bool:
    """Return whether `values` mostly ascend in small steps. 0 is an invalid value."""
    count = sum(first > 0 and 0 < second - first <= MAX_HEADING_STEP for first, second in pairwise(values))
    return len(values) >= MIN_HEADING_COUNT and count >= MIN_SEQUENCE_RATIO * (len(values) - 1)


def _split_titles(rows: list[list[Cell]]) -> list[list[list[Cell]]]:
    """Split off the leading rows of one cell if the next row is a complete header."""
    counts = [sum(map(bool, row)) for row in rows]
    start = next((index for index, count in enumerate(counts) if count > 1), 0)
    return [*([row] for row in rows[:start]), rows[start:]] if counts[start] == max(counts) else [rows]


def _remove_empty_columns(rows: list[list[Cell]]) -> Table:
    columns = [column for column in zip(*rows, strict=True) if any(column)]
    return Table(list(map(list, zip(*columns, strict=True))), header_row_count=1)
