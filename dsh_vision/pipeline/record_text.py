"""Selection of a record's text form by its mode."""

from dsh_vision.evidence import Record
from dsh_vision.formatting.changes import format_changes
from dsh_vision.formatting.description import format_description, list_region_details
from dsh_vision.formatting.text import (
    TextFormat,
    format_line_with_box,
    format_model_section,
    format_transcript,
    join_paragraphs,
)
from dsh_vision.pipeline.region_parser import parse_region
from dsh_vision.pipeline.text_search import TextQuery


def format_report(record: Record, text_format: TextFormat = "text") -> str:
    """Return the measurements, then a model's output under its own heading. `text_format` applies to a transcript."""
    if record.mode == "glance":
        return format_description(record)
    if record.mode == "region":
        return join_paragraphs(format_region_text(record, text_format), "\n".join(list_region_details(record)))
    measured_text = format_changes(record) if record.mode == "compare" else format_transcript(record, text_format)
    transcription = record.model_text if record.mode == "ocr" and not record.prompt else ""
    return join_paragraphs(measured_text, format_model_section(record, transcription or record.query_answer))


def format_region_text(record: Record, text_format: TextFormat = "text") -> str:
    """Return the transcript of an area, or each match of a query with its box, then a model's output."""
    if record.measured.lines and record.region and isinstance(parse_region(record.region), TextQuery):
        text = "\n".join(map(format_line_with_box, record.measured.lines if record.measured.regions else []))
    else:
        text = format_transcript(record, text_format)
    return join_paragraphs(text, format_model_section(record, record.query_answer))
