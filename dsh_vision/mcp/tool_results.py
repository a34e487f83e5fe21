"""Tool results. They are plain text, so that code and tables need no JSON escaping."""

import re

from dsh_vision.evidence import LOCAL, Record
from dsh_vision.formatting.text import TSV_HEADER, TextFormat, format_image_label, format_single_line, join_paragraphs
from dsh_vision.pipeline.record_text import format_report
from dsh_vision.pipeline.records import get_low_confidence_lines
from dsh_vision.store.identifiers import SHORT_ID_LENGTH
from dsh_vision.store.summaries import format_excerpt, format_image_names, truncate_text

# Hosts count UTF-8 bytes and drop the middle of a longer result: Codex above 40,000, DSH above 50,000.
# The margin covers `escape_evidence_tags`.
MAX_RESULT_BYTES = 30_000
MAX_HEADER_BYTES = 8_000
MAX_QUESTION_CHARACTERS = 300
MAX_NOTE_CHARACTERS = 600

_EVIDENCE_TAG_PATTERN = re.compile(r"<(?=\s*/?\s*dsh-vision-evidence)", re.IGNORECASE)


def format_tool_result(record: Record, text_format: TextFormat = "text", offset: int = 0) -> str:
    """Return the header and the report from character `offset` on, within `MAX_RESULT_BYTES`.

    The header comes first, so that text from the image cannot imitate it.
    """
    body = format_report(record, text_format)
    if text_format == "tsv" and record.mode == "ocr":
        body = f"{TSV_HEADER}\n{body}"
    header = truncate_to_bytes("\n".join(map(format_single_line, _build_header_lines(record))), MAX_HEADER_BYTES)

    def format_continuation(next_offset: int) -> str:
        arguments = f"id={_format_id(record)}, format={text_format} and offset={next_offset}"
        return f"\nTruncated: to continue, call `show_evidence` with {arguments}."

    overhead_bytes = len(f"{header}{format_continuation(len(body))}\n\n".encode())
    chunk = truncate_to_bytes(body[offset:], MAX_RESULT_BYTES - overhead_bytes)
    if (next_offset := offset + len(chunk)) < len(body):
        header += format_continuation(next_offset)
    return join_paragraphs(header, chunk)


def format_search_row(record: Record, terms: list[str]) -> str:
    cells = _format_id(record), record.created_at, record.mode, format_image_names(record)
    return format_single_line(" | ".join([*cells, format_excerpt(record, terms)]))


def truncate_to_bytes(text: str, max_bytes: int) -> str:
    """Return the longest prefix of `text` whose UTF-8 encoding has at most `max_bytes`."""
    return text.encode()[:max_bytes].decode(errors="ignore")


def escape_evidence_tags(text: str) -> str:
    """Prevent text from an image from opening or closing an evidence tag in the conversation."""
    return _EVIDENCE_TAG_PATTERN.sub(r"\\u003c", text)


def _build_header_lines(record: Record) -> list[str]:
    images = ", ".join(f"{format_image_label(image)} ({image.width}x{image.height})" for image in record.images)
    source = "measured" if record.channel == LOCAL else f"answered by {record.model or record.channel}"
    lines = [f"{_format_id(record)} | {record.mode} | {images} | {source}"]
    if record.prompt:
        lines.append(f"Question: {truncate_text(record.prompt, MAX_QUESTION_CHARACTERS)}")
    if record.measured.verdict:
        lines.append(f"Verdict: {record.measured.verdict}")
    if record.unanswered:
        lines.append(f"Unanswered: {' '.join(record.unanswered.splitlines())}")
    lines += [f"Uncertain: {truncate_text(note, MAX_NOTE_CHARACTERS)}" for note in record.base_evidence.uncertainty]
    if record.channel == LOCAL and not record.unanswered and get_low_confidence_lines(record.measured.lines):
        arguments = f'images=["{_format_id(record)}"] and detail=deep'
        lines.append(f"Uncertain: To have a vision model read it, call `ocr` with {arguments}.")
    return lines


def _format_id(record: Record) -> str:
    return f"@{record.id[:SHORT_ID_LENGTH]}"
