"""Markdown output. Recognized text is escaped, so that it cannot act as markup."""

import re
from itertools import pairwise
from statistics import median

from dsh_vision.ocr.characters import BULLETS
from dsh_vision.ocr.export.escaping import escape_inline, escape_line
from dsh_vision.ocr.export.options import ExportOptions
from dsh_vision.ocr.export.row_groups import UNSPACED, Section, TextRow, get_cell_texts, join_wrapped_text
from dsh_vision.ocr.export.spreadsheets import extract_data_tables, has_rows_and_columns
from dsh_vision.ocr.layout.font_metrics import FontMetrics
from dsh_vision.ocr.types import CodeBlock, Table
from dsh_vision.unicode_scripts import CJK

LIST_MARKER = re.compile(rf"(?:[{BULLETS}] ?|[-*–] |(\d{{1,3}})[.)、] )(?=\S)")


def format_markdown(sections: list[Section], body_font: FontMetrics, options: ExportOptions) -> str:
    parts = []
    for section in sections:
        if isinstance(section, CodeBlock):
            parts.append(_format_code(section.text))
        elif isinstance(section, Table):
            parts += map(_format_table, extract_data_tables(section))
        else:
            parts.append(_format_rows(section, body_font, options))
    return "\n\n".join(parts)


def get_heading_levels(rows: list[TextRow], body_font: FontMetrics, options: ExportOptions) -> list[int]:
    """Return the heading level of each of `rows`; 0 for body text."""
    paragraphs = _split_paragraphs(rows, options)
    levels = (
        _get_heading_level(paragraph, body_font, not index, options) for index, paragraph in enumerate(paragraphs)
    )
    return [level for level, paragraph in zip(levels, paragraphs, strict=True) for _ in paragraph]


def estimate_body_font(sections: list[Section]) -> FontMetrics:
    """Return the median size and weight of the text rows in `sections`, weighted by text length."""
    rows = [row for section in sections if isinstance(section, list) for row in section]
    fonts = [row.font for row in rows for _ in range(1 + len(row.text) // 10)]
    sizes, weights = [font.size for font in fonts], [font.weight for font in fonts if font.weight]
    return FontMetrics(median(sizes or [0]), median(weights or [0]), 0)


def _format_code(text: str) -> str:
    fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def _format_table(table: Table) -> str:
    rows = get_cell_texts(table)
    if not has_rows_and_columns(table):  # a title or a note in a spreadsheet
        return "\n\n".join(escape_line(" ".join(row)) for row in rows)
    header, *body = (list(map(escape_inline, row)) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def _split_paragraphs(rows: list[TextRow], options: ExportOptions) -> list[list[TextRow]]:
    right_margin = max(row.box.right for row in rows)
    paragraphs = [[rows[0]]]
    for above, row in pairwise(rows):
        if LIST_MARKER.match(row.text) or not _is_wrapped(above, row, right_margin, options):
            paragraphs.append([])
        paragraphs[-1].append(row)
    return paragraphs


def _format_rows(rows: list[TextRow], body_font: FontMetrics, options: ExportOptions) -> str:
    paragraphs = _split_paragraphs(rows, options)
    marker_xs = sorted({first.box.left for first, *_ in paragraphs if LIST_MARKER.match(first.text)})
    output = ""
    was_list_item = False
    for paragraph in paragraphs:
        first, text = paragraph[0], join_wrapped_text(row.text for row in paragraph)
        if marker := LIST_MARKER.match(text):
            depth = sum(b - a > first.font.size / 2 for a, b in pairwise(marker_xs) if b <= first.box.left)
            text = "    " * depth + (f"{marker[1]}. " if marker[1] else "- ") + escape_line(text[marker.end() :])
        else:
            level = _get_heading_level(paragraph, body_font, first is rows[0], options)
            text = ("#" * level + " " if level else "") + escape_line(text)
        output += ("\n" if marker and was_list_item else "\n\n") + text
        was_list_item = bool(marker)
    return output.lstrip()


def _is_wrapped(above: TextRow, row: TextRow, right_margin: int, options: ExportOptions) -> bool:
    """Return whether `row` continues `above`, because its first word does not fit there."""
    word_length = len(row.text.partition(" ")[0]) + 2
    if UNSPACED.match(row.text):
        word_length = 2 if CJK.match(row.text) else min(word_length, options.max_unspaced_word_chars)
    size, weight = above.font.size, above.font.weight
    return (
        above.box.width > options.min_wrapped_width_font_sizes * size
        and len(above.lines) == 1
        and (not (weight and row.font.weight) or weight < options.max_wrapped_weight_ratio * row.font.weight)
        and above.box.right + word_length * row.box.width / len(row.text) > right_margin
        and row.box.top - above.box.bottom < options.max_wrapped_gap_font_sizes * size
    )


def _get_heading_level(paragraph: list[TextRow], body_font: FontMetrics, is_first: bool, options: ExportOptions) -> int:
    font = paragraph[0].font
    if LIST_MARKER.match(paragraph[0].text):
        return 0
    if len(paragraph) > 2 or len(paragraph[0].text) < 2 or paragraph[-1].text.endswith((".", "。", ",", "，")):
        return 0
    if font.size > options.min_h2_size_ratio * body_font.size:
        return 1 if font.size > options.min_h1_size_ratio * body_font.size else 2
    is_bold = font.weight > options.min_h3_weight_ratio * body_font.weight > 0
    return 3 if is_first and is_bold and len(paragraph) == 1 else 0
