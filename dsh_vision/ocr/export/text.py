"""Plain text output."""

from statistics import median

from dsh_vision.ocr.export.options import ExportOptions
from dsh_vision.ocr.export.row_groups import Section, TextRow, get_cell_texts
from dsh_vision.ocr.types import CodeBlock, Table


def format_text(sections: list[Section], options: ExportOptions) -> str:
    return "\n\n".join(filter(None, (_format_section(section, options) for section in sections)))


def _format_section(section: Section, options: ExportOptions) -> str:
    if isinstance(section, CodeBlock):
        return section.text
    if isinstance(section, Table):
        return "\n".join("\t".join(row).rstrip() for row in get_cell_texts(section))
    indents = estimate_indents(section, options)
    return "\n".join(" " * indent + row.text for indent, row in zip(indents, section, strict=True))


def estimate_indents(rows: list[TextRow], options: ExportOptions) -> list[int]:
    """Return each row's indent in characters. Centered and right-aligned rows have none."""
    char_width = median(row.box.width / len(row.text) / (1 if row.text.isascii() else 2) for row in rows)
    margin = min(row.box.left for row in rows)
    center_xs, rights = [row.box.center_x for row in rows], [row.box.right for row in rows]
    left_aligned_count = sum(row.box.left < margin + char_width for row in rows)
    is_centered = max(center_xs) - min(center_xs) < 2 * char_width
    if is_centered or (max(rights) - min(rights) < char_width and left_aligned_count < 2):
        return [0] * len(rows)
    indents = (round((row.box.left - margin) / char_width) for row in rows)
    return [indent if options.min_indent_chars <= indent <= options.max_indent_chars else 0 for indent in indents]
