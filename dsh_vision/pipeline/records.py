"""Conversion of OCR results to records."""

from collections.abc import Sequence
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from dsh_vision.evidence import BaseEvidence, ImageInfo, Line, Measured, Mode, Record, Table
from dsh_vision.formatting.text import format_count
from dsh_vision.geometry import Box, format_box, translate_box
from dsh_vision.ocr.page import LOW_CONFIDENCE, Page

NO_TEXT_NOTE = "No text was found."
MIN_COMPLEX_LINE_COUNT = 20
MAX_QUOTED_LINE_COUNT = 3


def build_page_record(mode: Mode, image: ImageInfo, page: Page, *notes: str) -> Record:
    """Return the record of one image. `notes` precede the note about low-confidence lines in `uncertainty`."""
    lines = [
        Line(text=line.text, box=line.box, confidence=round(line.confidence, 3), line_number=line.line_number)
        for line in page.lines
    ]
    tables = [Table(**asdict(table)) for table in page.tables]
    is_complex = page.has_code or page.has_table or len(lines) >= MIN_COMPLEX_LINE_COUNT
    record = Record(
        mode=mode,
        images=[image],
        complexity="complex" if is_complex else "simple",
        base_evidence=BaseEvidence(summary=_summarize_page(image, page), ocr=page.text, layout=page.layout),
        measured=Measured(lines=lines, markdown=page.markdown, tables=tables),
    )
    no_text_note = "" if lines or mode == "glance" else NO_TEXT_NOTE  # `glance` states it in the summary
    return add_uncertainty_notes(record, *notes, no_text_note, describe_low_confidence_lines(lines))


def add_scene_descriptions(record: Record) -> Record:
    """Return `record` with its elements in `entities`, and its marks and graph edges in `relations`."""
    from dsh_vision.formatting.scene import describe_entities, describe_relations  # not on a cache hit

    entities = describe_entities(record.measured, len(record.images))
    relations = describe_relations(record.measured, len(record.images))
    return replace(record, base_evidence=replace(record.base_evidence, entities=entities, relations=relations))


def translate_boxes[T](value: T, dx: int, dy: int) -> T:
    """Return a copy of `value` in which every `Box`, nested in structs and lists, is translated."""
    result: Any = value
    if isinstance(value, Box):
        result = translate_box(value, dx, dy)
    elif isinstance(value, list):
        result = [translate_boxes(item, dx, dy) for item in value]
    elif isinstance(value, Struct):
        result = replace(value, **{name: translate_boxes(item, dx, dy) for name, item in asdict(value).items()})
    return cast("T", result)


def add_uncertainty_notes(record: Record, *notes: str) -> Record:
    """Return `record` with the non-empty `notes` appended to `uncertainty`."""
    uncertainty = [*record.base_evidence.uncertainty, *filter(None, notes)]
    return replace(record, base_evidence=replace(record.base_evidence, uncertainty=uncertainty))


def get_low_confidence_lines(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if line.confidence < LOW_CONFIDENCE]


def describe_low_confidence_lines(lines: Sequence[Line]) -> str:
    """Return a note that quotes the lines with the lowest confidence, or an empty string."""
    uncertain_lines = sorted(get_low_confidence_lines(lines), key=lambda line: line.confidence)
    if not uncertain_lines:
        return ""
    quotes = [f'"{line.text}" at {format_box(line.box)}' for line in uncertain_lines[:MAX_QUOTED_LINE_COUNT]]
    if omitted_count := len(uncertain_lines) - len(quotes):
        quotes.append(f"and {omitted_count} more")
    return f"{format_count(len(uncertain_lines), 'line')} may be misread: {'; '.join(quotes)}."


def _summarize_page(image: ImageInfo, page: Page) -> str:
    kind = "A screenshot or drawing" if page.is_rendered else "A photo or scan"
    text = f"{format_count(len(page.lines), 'line')} of text" if page.lines else "no text"
    blocks = " and ".join(["code"] * page.has_code + ["a table"] * page.has_table)
    return f"{kind} of {image.width} x {image.height} pixels with {text}{f', including {blocks}' if blocks else ''}."
