"""Printing of a record: the result on stdout, its notes on stderr."""

import os
import shlex
from collections.abc import Callable

from dsh_vision.cli.console import print_note
from dsh_vision.errors import NoAnswerError
from dsh_vision.evidence import LOCAL, ImageInfo, Record
from dsh_vision.formatting.text import format_answer, format_json_line
from dsh_vision.images.references import CLIPBOARD
from dsh_vision.pipeline.records import get_low_confidence_lines

IMAGE_ID_CHARACTERS = 12


def print_record(record: Record, format_record: Callable[[Record], str], as_json: bool) -> None:
    """Print the answer, or else `format_record(record)`. Then raise `NoAnswerError` if `record.unanswered` is set."""
    if text := format_json_line(record) if as_json else format_answer(record) or format_record(record):
        print(text, flush=True)
    for message in get_notes(record):
        print_note(message)
    if record.unanswered:
        raise NoAnswerError(record.unanswered)


def get_notes(record: Record) -> list[str]:
    """Return the uncertainty notes, and for each image with low-confidence lines the command that escalates it."""
    lines = get_low_confidence_lines(record.measured.lines) if record.channel == LOCAL else []
    arguments = [_format_image_argument(record, record.images[index]) for index in sorted({x.image for x in lines})]
    hints = [f"To have a vision model read it: dshv ocr --detail deep {argument}" for argument in arguments]
    return record.base_evidence.uncertainty + hints


def _format_image_argument(record: Record, image: ImageInfo) -> str:
    if record.id:  # also valid for stdin; quoted because `@` is an operator in PowerShell
        return f'"@{image.sha256[:IMAGE_ID_CHARACTERS]}"'
    if image.path == CLIPBOARD.value:
        return "--clipboard"
    return f'"{image.path}"' if os.name == "nt" else shlex.quote(image.path)
