"""Data tables and spreadsheets. `draw_*` takes the top left corner and a width, and returns the bottom."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from random import choice, choices, randint, uniform

from tools.training.synthesis.layouts.canvas import (
    BODY,
    BOLD,
    Canvas,
    Rectangle,
    Style,
    TablePosition,
    choose_note_style,
)
from tools.training.synthesis.layouts.text import chance, create_number


@dataclass
class Column:
    texts: list[str]  # the header first
    style: Style
    width: float
    indent: float  # of the body, for an icon
    extra: str  # "note" below the text, "badge" after it, or ""


@dataclass
class TableStyle:
    padding_x: float
    padding_y: float
    has_row_borders: bool
    has_column_borders: bool
    is_striped: bool
    vertical_alignment: float
    header: Style
    is_header_aligned: bool  # like its column


def _choose_table_style(canvas: Canvas) -> TableStyle:
    has_column_borders = chance(0.33)
    return TableStyle(
        padding_x=uniform(0.1 if has_column_borders else 0.35, 1.3),
        padding_y=choice([uniform(0, 0.3), uniform(0.15, 0.7), uniform(0.3, 1.1)]),
        has_row_borders=chance(0.75 if has_column_borders else 0.55),
        has_column_borders=has_column_borders,
        is_striped=canvas.is_screen and chance(0.3),
        vertical_alignment=choice([0, 0.5]),
        header=choice([BOLD, BOLD, BODY, choose_note_style()])._replace(alignment=choice([0, 0, 0.5])),
        is_header_aligned=chance(0.7),
    )


def _create_column(canvas: Canvas, index: int, row_count: int, is_uppercase: bool, has_row_borders: bool) -> Column:
    source = canvas.text
    style = BODY._replace(alignment=choices([0, 1, 0.5], [6, 3 if index else 0.7, 1])[0], is_monospaced=chance(0.1))
    style = style._replace(weight=1.6 if chance(0.06 if index else 0.2) else 1, contrast=0.6 if chance(0.15) else 1)
    create_text: Callable[[], str] = source.choose_value_generator()
    is_wrapped = chance(0.17)
    if is_wrapped:
        max_word_count, max_part_count = choice([4, 8, 14, 30]), choice([1, 1, 3]) if has_row_borders else 1
        style = style._replace(alignment=0, is_code=style.is_monospaced and chance(0.6))

        def create_text() -> str:
            parts = (source.create_phrase(1, max_word_count) for _ in range(randint(1, max_part_count)))
            return "\n".join(parts) + "." * (max_word_count > 10 and chance(0.7))

    empty_ratio = choices([0, 0.1, 0.5, 0.85, 1], [20, 2, 2, 1, 2] if index else [20, 1, 1, 0, 0])[0]
    header = "" if chance(0.04 if index else 0.12) else source.create_label()
    texts = [header.upper() if is_uppercase else header]
    texts += ["" if chance(empty_ratio) else create_text() for _ in range(row_count)]
    width = max(canvas.measure_text(text, style) for text in texts[1:])
    width = max(min(width, uniform(7, 32)) if is_wrapped else width, 1)
    width = max(width, canvas.measure_text(texts[0]) * (0.65 if " " in header and chance(0.15) else 1))
    indent = uniform(1.2, 3) if not style.alignment and chance(0.12) else 0
    extra = choices(["", "note", "badge"], [22, 1, 1 - bool(style.alignment)])[0]
    return Column(texts, style, width + indent + 4 * (extra == "badge"), indent, extra)


def _create_columns(canvas: Canvas, width: float, table: TableStyle) -> list[Column]:
    row_count = choice([randint(1, 4), randint(3, 8), randint(3, 8), randint(6, 22)])
    columns: list[Column] = []
    is_uppercase = chance(0.15)
    for _ in range(choice([2, 3, 3, 4, 4, 5, 6, 7, 9, 12])):
        column = _create_column(canvas, len(columns), row_count, is_uppercase, table.has_row_borders)
        column.width += 2 * table.padding_x
        if column.width + sum(other.width for other in columns) <= width:
            columns.append(column)
    if columns and chance(0.65):
        shares = [column.width * uniform(0.5, 1.5) for column in columns]
        spare_width = width - sum(column.width for column in columns)
        for column, share in zip(columns, shares, strict=True):
            column.width += spare_width * share / sum(shares)
    return columns


def _draw_row(canvas: Canvas, columns: list[Column], index: int, xs: list[float], y: float, table: TableStyle) -> float:
    """Draw the texts at `index` of `columns`, whose edges are `xs`."""
    note_style, cells = Style(0.85, 1, 0.6), []
    for column, left in zip(columns, xs, strict=False):
        style, indent = (column.style, column.indent) if index else (table.header, 0)
        if not index and table.is_header_aligned:
            style = style._replace(alignment=column.style.alignment)
        text, width = column.texts[index], column.width - 2 * table.padding_x - indent
        extra = column.extra if index and text and chance(0.7) else ""
        height = (len(canvas.wrap_text(text, width, style)) * style.size + 0.85 * (extra == "note")) * canvas.line_pitch
        cells.append((text, left + table.padding_x + indent, width, style, extra, height))
    row_height = max(canvas.line_pitch, *(cell[-1] for cell in cells))
    for text, left, width, style, extra, height in cells:
        block = next(canvas.ids)
        top = y + table.padding_y + (row_height - height) * (table.vertical_alignment if index else 1)
        if not text:
            canvas.draw_icon(left, y + table.padding_y + (row_height - 1) * table.vertical_alignment)
            continue
        bottom = canvas.draw_text(text, left, top, width, style, block)
        _, last_top, last_right, _ = canvas.lines[-1].box
        if extra == "note":
            note = canvas.wrap_text(canvas.text.create_value(), width, note_style)[0]
            canvas.draw_text(note, left, bottom, width, note_style._replace(alignment=style.alignment), block)
        elif extra == "badge" and last_right + 3.5 < left + width:
            canvas.draw_line("Nnnnn", last_right + uniform(0.6, 1.1), last_top + 0.1, note_style, block=block)
    return y + row_height + 2 * table.padding_y


def _draw_spanning_row(canvas: Canvas, xs: list[float], y: float, table: TableStyle, is_header: bool) -> float:
    """Draw column group headers, or the title of a group of rows."""
    start = randint(0, 1) if is_header else 0
    while start < len(xs) - 1:
        end = min(len(xs) - 1, start + randint(2, 4)) if is_header else len(xs) - 1
        width = xs[end] - xs[start] - 2 * table.padding_x
        text = canvas.wrap_text(canvas.text.create_label(), width, table.header)[0]
        canvas.draw_text(text, xs[start] + table.padding_x, y + table.padding_y, width, table.header)
        start = end
    return y + canvas.line_pitch + 2 * table.padding_y


def _make_last_row_total(canvas: Canvas, columns: list[Column]) -> None:
    for column in columns[:-1]:
        column.texts[-1] = column.texts[-1] if chance(0.4) else ""
    columns[0].texts[-1] = canvas.wrap_text(canvas.text.create_label(), columns[0].width / 2)[0]


def _draw_outline(canvas: Canvas, box: Rectangle, column_edges: list[float], table: TableStyle) -> None:
    left, top, right, bottom = box
    for edge in column_edges if table.has_column_borders else []:
        canvas.draw_vertical(edge, top, bottom)
    if chance(0.85 if table.has_column_borders else 0.25):
        canvas.draw_frame(*box)
    elif chance(0.4):
        canvas.draw_horizontal(left, right, top)


def draw_table(canvas: Canvas, x: float, y: float, width: float) -> float:
    table, table_id, top = _choose_table_style(canvas), next(canvas.ids), y
    leading_width = uniform(1.5, 5) if chance(0.15) else 0  # a column of checkboxes or icons
    columns = _create_columns(canvas, width - leading_width, table)
    if sum(any(column.texts[1:]) for column in columns) < 2:
        return y
    xs = list(accumulate((column.width for column in columns), initial=x + leading_width))
    row_count = len(columns[0].texts)
    is_delimited = table.has_row_borders or table.is_striped
    has_header = chance(0.85) or row_count < 4 or (len(columns) < 4 and not is_delimited)
    if (len(columns) == 2 or table.padding_y < 0.1) and not is_delimited:
        table.header = table.header._replace(weight=1.6)
    if chance(0.1) and row_count > 3:
        _make_last_row_total(canvas, columns)
    has_header_border, has_groups, is_stripe_detected = chance(0.7), chance(0.07), chance(0.5)
    has_cell_frames = table.has_column_borders and table.has_row_borders and chance(0.15)
    is_header_filled, selected_index = canvas.is_screen and chance(0.45), randint(1, 50)
    for index in range(0 if has_header else 1, row_count):
        if (not index and len(columns) > 3 and chance(0.12)) or (has_groups and index and chance(0.25)):
            canvas.position = TablePosition(table_id, next(canvas.ids), not index)
            with canvas.fill_background(is_header_filled):
                y = _draw_spanning_row(canvas, xs, y, table, not index)
            if table.has_row_borders:
                canvas.draw_horizontal(x, xs[-1], y)
        canvas.position = TablePosition(table_id, next(canvas.ids), not index)
        row_top = y
        is_filled = (table.is_striped and index % 2 == 1) or index == selected_index
        with canvas.fill_background(is_filled if index else is_header_filled):
            y = _draw_row(canvas, columns, index, xs, y, table)
        has_border = table.has_row_borders or (table.is_striped and is_stripe_detected)
        for left, right in pairwise(xs) if has_cell_frames else []:
            canvas.draw_frame(left + 0.05, row_top + 0.05, right - 0.1, y - 0.1)
        if (has_border and (index < row_count - 1 or chance(0.7))) or (not index and has_header_border):
            canvas.draw_horizontal(x, xs[-1], y)
    canvas.position = TablePosition()
    _draw_outline(canvas, (x, top, xs[-1], y), [] if has_cell_frames else xs[1:-1], table)
    return y


def draw_spreadsheet(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw a sheet whose column letters and row numbers are part of the table."""
    xs, pitch, top, table_id = [x, x + uniform(2, 3.5)], uniform(1.25, 1.9), y, next(canvas.ids)
    while xs[-1] + 10 < x + width and len(xs) < 12:
        xs.append(xs[-1] + uniform(4, 10))
    columns = [(canvas.text.choose_value_generator(), Style(alignment=choice([0, 1]))) for _ in xs[randint(2, 5) :]]
    row_count, first_row, centered = randint(6, 22), choice([1, 1, 1, 2, 3]), Style(alignment=0.5)
    last_row, empty_ratio = randint(4, row_count + 8), choice([0, 0, 0.1, 0.4])
    for row in range(row_count):
        canvas.position = TablePosition(table_id, next(canvas.ids), row in (0, first_row))
        with canvas.fill_background():
            for index in range(1, len(xs) - 1) if not row else [0]:
                canvas.draw_line(str(row or "A"), xs[index], y + 0.2, centered, xs[index + 1] - xs[index])
        for left, right, (create_text, style) in zip(xs[1:], xs[2:], columns, strict=False):
            if first_row <= row <= last_row and not chance(empty_ratio):
                text = canvas.text.create_label() if row == first_row else create_text() or create_number()
                text = canvas.wrap_text(text, right - left - 0.4)[0]
                canvas.draw_line(text, left + 0.2, y + 0.2, BOLD if row == first_row else style, right - left - 0.4)
        canvas.draw_horizontal(x, xs[-1], y)
        y += pitch
    canvas.position = TablePosition()
    for edge in xs:
        canvas.draw_vertical(edge, top, y)
    return y
