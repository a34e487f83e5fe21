"""The input of layout analysis, which comes from recognition, from a PDF's text layer, or from both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dsh_vision.geometry import Box
from dsh_vision.ocr.types import CodeBlock, Detection, RecognizedLine


@dataclass(frozen=True, eq=False, kw_only=True)
class TypesetLine(RecognizedLine):
    """A line whose font a PDF declares."""

    font_size: float  # the em, in pixels
    stroke_width: float  # in pixels, estimated from the font's weight


class PageContent(NamedTuple):
    detection: Detection
    code_blocks: Sequence[CodeBlock]
    lines: Sequence[RecognizedLine]
    separator_boxes: Sequence[Box]
