"""Mapping of content between the coordinates of a page, its renderings and their regions, and joining of results."""

from dataclasses import dataclass, replace
from typing import Protocol

import msgspec

from dsh_vision.geometry import Box, translate_box
from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.page import Page, PageRow
from dsh_vision.ocr.page_content import PageContent, TypesetLine
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import (
    CodeBlock,
    LineCandidate,
    PageFrame,
    PageLayout,
    RecognizedLine,
    TextBlock,
)


class Stages(Protocol):
    """The engine's stages that a PDF page shares with an image."""

    @property
    def recognizer(self) -> Recognizer: ...

    def find_content(self, pixels: Pixels) -> PageContent: ...

    def analyze_content(self, content: PageContent) -> PageLayout: ...

    def export_layout(self, layout: PageLayout) -> Page: ...


@dataclass(frozen=True)
class Placement:
    """Where a rendering lies on its page."""

    page_frame: PageFrame  # the page at 200 dpi, rotated as it was rendered
    scale: float
    offset: tuple[int, int] = 0, 0  # of the rendered region, in its own pixels


class _PlacedFrame(PageFrame):
    """The frame of a rendering, whose source boxes are on the unrotated page at 200 dpi."""

    placement: Placement

    @property
    def source_size(self) -> tuple[int, int]:
        return self.placement.page_frame.source_size

    def get_source_box(self, line: LineCandidate) -> Box:
        box = translate_box(super().get_source_box(line), *self.placement.offset)
        return self.placement.page_frame.get_source_box(LineCandidate(scale_box(box, 1 / self.placement.scale)))


def export_placed(layout: PageLayout, placement: Placement, stages: Stages) -> Page:
    """Export the `layout` of a rendering with its boxes on the page."""
    is_rotated = bool(placement.page_frame.rotation_degrees)
    if placement.scale == 1 and placement.offset == (0, 0) and not is_rotated:
        return stages.export_layout(layout)
    frame = _PlacedFrame(*layout.frame)
    frame.placement = placement
    page = stages.export_layout(replace(layout, frame=frame))
    lines = [
        msgspec.structs.replace(line, center_xs=[] if is_rotated else [x / placement.scale for x in line.center_xs])
        for line in page.lines
    ]
    return msgspec.structs.replace(page, lines=lines)


def append_lines(page: Page, lines: list[RecognizedLine], placement: Placement, stages: Stages) -> Page:
    """Add `lines`, which have no position in the reading order, after the text of `page`."""
    if not lines:
        return page
    # With a uniform font, none of them becomes a heading.
    blocks = [TextBlock([[TypesetLine(line.box, line.chars, font_size=1, stroke_width=0)]]) for line in lines]
    size = scale_box(Box(0, 0, *placement.page_frame.size), placement.scale)[2:]
    extra = export_placed(PageLayout([list(blocks)], PageFrame(size, 0), is_rendered=True), placement, stages)
    extra_lines = [msgspec.structs.replace(line, center_xs=[]) for line in extra.lines]
    return concatenate_pages(page, msgspec.structs.replace(extra, lines=extra_lines, layout=[]))


def concatenate_pages(first: Page, second: Page) -> Page:
    def shift_indexes(row: PageRow) -> PageRow:
        return msgspec.structs.replace(row, cells=[[len(first.lines) + index for index in cell] for cell in row.cells])

    blocks = [msgspec.structs.replace(block, rows=list(map(shift_indexes, block.rows))) for block in second.blocks]
    return msgspec.structs.replace(
        first,
        lines=first.lines + second.lines,
        text="\n\n".join(filter(None, [first.text, second.text])),
        markdown="\n\n".join(filter(None, [first.markdown, second.markdown])),
        layout=first.layout + second.layout,
        blocks=first.blocks + blocks,
        tables=first.tables + second.tables,
        has_code=first.has_code or second.has_code,
        has_table=first.has_table or second.has_table,
    )


def translate_line(line: RecognizedLine, dx: int, dy: int) -> RecognizedLine:
    source_box = line.source_box and translate_box(line.source_box, dx, dy)
    return replace(line, box=translate_box(line.box, dx, dy), source_box=source_box)


def translate_block(block: CodeBlock, dx: int, dy: int) -> CodeBlock:
    rows = [row and row._replace(line=translate_line(row.line, dx, dy)) for row in block.rows]
    return replace(block, rows=rows, box=translate_box(block.box, dx, dy))


def scale_box(box: Box, scale: float) -> Box:
    return Box(*(round(side * scale) for side in box))
