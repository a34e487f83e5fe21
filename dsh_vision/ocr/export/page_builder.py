"""The `export_page` stage."""

from dsh_vision.geometry import union_boxes
from dsh_vision.ocr.export.block_descriptions import classify_block, describe_blocks
from dsh_vision.ocr.export.markdown import estimate_body_font, format_markdown, get_heading_levels
from dsh_vision.ocr.export.options import ExportOptions
from dsh_vision.ocr.export.row_groups import Section, get_cell_texts, split_sections
from dsh_vision.ocr.export.spreadsheets import extract_data_tables, has_rows_and_columns
from dsh_vision.ocr.export.text import estimate_indents, format_text
from dsh_vision.ocr.layout.font_metrics import FontMetrics
from dsh_vision.ocr.page import Page, PageBlock, PageRow, PageTable, TextLine
from dsh_vision.ocr.types import CodeBlock, PageFrame, PageLayout, RecognizedLine, Table


def export_page(layout: PageLayout, options: ExportOptions) -> Page:
    blocks = layout.blocks
    indexes = {line: index for index, line in enumerate(line for block in blocks for line in block.lines)}
    block_sections = {block: split_sections(block, options) for block in blocks}
    sections = [section for block in blocks for section in block_sections[block]]
    body_font = estimate_body_font(sections)
    kinds = {block: classify_block(block, layout, options) for block in blocks}
    tables = [table for block in blocks if isinstance(block, Table) for table in extract_data_tables(block)]
    return Page(
        lines=[_build_text_line(line, layout.frame) for line in indexes],
        text=format_text(sections, options),
        markdown=format_markdown(sections, body_font, options),
        layout=describe_blocks(layout, options),
        blocks=[
            PageBlock(kinds[block], _build_rows(section, indexes, body_font, options))
            for block in blocks
            for section in block_sections[block]
        ],
        tables=[_build_table(table, layout.frame) for table in tables if has_rows_and_columns(table)],
        has_code=any(isinstance(block, CodeBlock) and len(block.rows) > 1 for block in blocks),
        has_table=any(isinstance(block, Table) for block in blocks),
        is_rendered=layout.is_rendered,
    )


def _build_rows(
    section: Section, indexes: dict[RecognizedLine, int], body_font: FontMetrics, options: ExportOptions
) -> list[PageRow]:
    if isinstance(section, Table):
        return [PageRow([[indexes[line] for line in cell] for cell in row]) for row in section.cells]
    if isinstance(section, CodeBlock):
        return [PageRow([[indexes[row.line]]], row.indent) if row else PageRow([]) for row in section.rows]
    formats = zip(
        section, estimate_indents(section, options), get_heading_levels(section, body_font, options), strict=True
    )
    return [PageRow([[indexes[line]] for line in row.lines], indent, level) for row, indent, level in formats]


def _build_table(table: Table, frame: PageFrame) -> PageTable:
    return PageTable(get_cell_texts(table), union_boxes(map(frame.get_source_box, table.lines)), table.header_row_count)


def _build_text_line(line: RecognizedLine, frame: PageFrame) -> TextLine:
    is_left_to_right = not frame.rotation_degrees and line.width > line.height / 2
    center_xs = [char.x for char in line.chars] if is_left_to_right else []
    return TextLine(line.text, frame.get_source_box(line), round(line.confidence, 3), center_xs, line.line_number)
