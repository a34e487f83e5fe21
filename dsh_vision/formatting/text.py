"""Records as text. Text from an image is escaped in every format."""

import re
from typing import Literal

import msgspec

from dsh_vision.evidence import LOCAL, ImageInfo, Line, Record
from dsh_vision.geometry import format_box

TextFormat = Literal["text", "markdown", "tsv", "csv"]

TSV_HEADER = "path\tpage\tleft\ttop\tright\tbottom\tconfidence\ttext"

# Control characters except tab and newline, and bidirectional overrides.
_UNSAFE_CODE_POINTS = [
    *range(0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE_CODE_POINTS}
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE_CODE_POINTS}
_FORMULA_PATTERN = r"\s*[=+\-@＝＋－＠]"
_SIGNED_NUMBER_PATTERN = r"[-+]?[\d.,]*%?"  # also matches a lone dash


def escape_control_characters(text: str) -> str:
    """Replace each character that a terminal would interpret with an escape sequence such as `\\x1b`."""
    return text.replace("\r\n", "\n").translate(_ESCAPES)


def format_single_line(text: str) -> str:
    return escape_control_characters(text).replace("\n", "\\n").replace("\t", "\\t")


def format_json_line(result: msgspec.Struct) -> str:
    return escape_json(quote_json(result))


def escape_json(text: str) -> str:
    """Return equivalent JSON without characters that a terminal would interpret. Line breaks are preserved."""
    return text.translate(_JSON_ESCAPES)


def quote_json(data: object) -> str:
    """Encode `data` as JSON, so that text from an image cannot be mistaken for the surrounding text."""
    return msgspec.json.encode(data).decode()


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_image_label(image: ImageInfo) -> str:
    if image.seconds is not None:
        return f"{format_single_line(image.path)} (at {image.seconds:.1f} s, page {image.page} of {image.pages})"
    return format_single_line(image.path) + (f" (page {image.page} of {image.pages})" if image.pages > 1 else "")


def format_transcript(record: Record, text_format: TextFormat) -> str:
    """Return the measured text without a final newline. TSV has no header."""
    if text_format == "tsv":
        return "\n".join(_format_tsv_row(record.images[line.image], line) for line in record.measured.lines)
    if text_format == "csv":
        from dsh_vision.formatting.csv_tables import format_csv

        return escape_control_characters(join_paragraphs(*(format_csv(table.rows) for table in record.measured.tables)))
    text = record.measured.markdown if text_format == "markdown" else record.base_evidence.ocr
    return escape_control_characters(text).rstrip("\n")


def format_answer(record: Record) -> str:
    """Return the answer, or an empty string unless a question was asked and answered."""
    return escape_control_characters(record.query_answer) if record.prompt else ""


def format_line_with_box(line: Line) -> str:
    return f"{format_single_line(line.text)}\tat {format_box(line.box)}"


def format_model_section(record: Record, text: str) -> str:
    """Return a model's `text` under a heading that separates it from measured text."""
    if record.channel == LOCAL or not text:
        return ""
    return f"--- from {format_single_line(record.model or record.channel)} ---\n{escape_control_characters(text)}"


def join_paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _format_tsv_row(image: ImageInfo, line: Line) -> str:
    cells = _escape_tsv_cell(image.path), image.page, *line.box, f"{line.confidence:.3f}", _escape_tsv_cell(line.text)
    return "\t".join(map(str, cells))


def _escape_tsv_cell(text: str) -> str:
    """Neutralize spreadsheet formulas. Quote only a cell that starts with a quote, so that `cut` sees plain text."""
    text = format_single_line(text)
    if re.match(_FORMULA_PATTERN, text) and not re.fullmatch(_SIGNED_NUMBER_PATTERN, text):
        return f"'{text}"
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
