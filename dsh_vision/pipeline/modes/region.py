"""The `region` mode: one record for a part of one image."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dsh_vision.errors import UsageError
from dsh_vision.evidence import LOCAL, BaseEvidence, Color, ImageInfo, Record
from dsh_vision.formatting.text import quote_json
from dsh_vision.geometry import Box, expand_box, format_box, get_area, intersect_boxes, union_boxes
from dsh_vision.ocr.page import Page
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.executor import resolve_record
from dsh_vision.pipeline.inputs import Input, build_image_info
from dsh_vision.pipeline.measurement import Measurement
from dsh_vision.pipeline.records import (
    NO_TEXT_NOTE,
    add_scene_descriptions,
    add_uncertainty_notes,
    describe_low_confidence_lines,
    translate_boxes,
)
from dsh_vision.pipeline.region_parser import REGION_SYNTAX_HINT, Area, parse_region
from dsh_vision.pipeline.text_search import TextQuery

if TYPE_CHECKING:
    from dsh_vision.channels import InputImage
    from dsh_vision.images.document import Document
    from dsh_vision.images.operations import Pixels

MAX_SENT_MATCH_COUNT = 6
# The margin of a match's crop includes the value next to a label.
MIN_CONTEXT_MARGIN_PIXELS = 240
CONTEXT_MARGIN_LINE_HEIGHTS = 10
MAX_CONTEXT_CHARACTERS = 4000
SAVED_MARGIN_PIXELS = 8
NO_MATCH_ERROR = "The region was not found.\nCorrect it, or add a prompt to send the whole image to a vision model."


def run(context: RequestContext) -> Iterator[Record]:
    request = context.request
    if request.region is None:
        raise UsageError("No region was given.", REGION_SYNTAX_HINT)
    region = parse_region(request.region)
    inputs = context.load_inputs()
    if len(inputs) != 1:
        raise UsageError(
            f"A region lies in one image, but {len(inputs)} were given.", "Give one image, or one page with --pages."
        )
    image = _RegionImage(context, inputs[0])
    if request.save:
        from dsh_vision.pipeline.image_output import check_output_path

        check_output_path(request.save, [image.source])
    record = resolve_record(
        context,
        [image.source],
        (image.page_number, request.region),
        lambda: image.measure_area(region) if isinstance(region, Area) else image.measure_matches(region),
    )
    if request.save and record.measured.regions:
        from dsh_vision.images.operations import crop
        from dsh_vision.pipeline.image_output import write_image

        margin = 0 if isinstance(region, Area) else SAVED_MARGIN_PIXELS
        box = expand_box(union_boxes(record.measured.regions), margin, image.size)
        write_image(crop(image.pixels, box), request.save)
    if not (record.measured.regions or context.requires_model or request.channel == LOCAL):
        record = replace(record, unanswered=NO_MATCH_ERROR)
    context.reader.memory.release()  # saving a cached result also decodes the image
    yield record


class _RegionImage:
    """The input image, decoded only on a cache miss or to save the crop."""

    def __init__(self, context: RequestContext, image_input: Input) -> None:
        self.source, self.page_number = image_input
        self._context = context

    @cached_property
    def _document(self) -> Document:
        from dsh_vision.images.document import Document

        return Document(self.source)

    @cached_property
    def _decoded(self) -> tuple[Pixels, Pixels | None]:
        self._context.reader.memory.acquire(self._document.get_page_pixel_count(self.page_number or 1))
        return self._document.decode_page_with_alpha(self.page_number or 1)

    @property
    def pixels(self) -> Pixels:
        return self._decoded[0]

    @property
    def size(self) -> tuple[int, int]:
        return self._info.width, self._info.height

    @property
    def _info(self) -> ImageInfo:
        page_count = self._document.page_or_frame_count if self.page_number else self._document.page_count
        return build_image_info(self.source, self.page_number or 1, page_count, self.pixels)

    def measure_area(self, area: Area) -> Measurement:
        self._context.session.engine.preload_models()
        from dsh_vision.pipeline.scene_analysis import build_scene_record, read_screen
        from dsh_vision.pipeline.vlm.crops import copy_crop
        from dsh_vision.scene.barcodes import find_barcodes

        reader, box = self._context.reader, area.resolve_box(self.size)
        pixels = copy_crop(self.pixels, box)
        crop_info = replace(self._info, width=box.width, height=box.height)
        pdf_text = reader.read_pdf_text(self._document, self._info.page, box)
        scene = build_scene_record(reader, "region", crop_info, read_screen(reader, pixels, pdf_text=pdf_text))
        measured = translate_boxes(replace(scene.measured, codes=find_barcodes(pixels)), box.left, box.top)
        measured.regions, measured.colors = [box], self._find_colors(box)
        evidence = BaseEvidence(
            summary=f"The region {format_box(box)}. {scene.base_evidence.summary}", ocr=scene.base_evidence.ocr
        )
        note = describe_low_confidence_lines(measured.lines) if measured.lines else NO_TEXT_NOTE
        record = add_uncertainty_notes(replace(scene, base_evidence=evidence, measured=measured), note)
        return Measurement(record=self._add_image_info(record), images=self._build_model_images([box]))

    def measure_matches(self, query: TextQuery) -> Measurement:
        self._context.session.engine.preload_models()
        from dsh_vision.pipeline.region_matching import select_matches
        from dsh_vision.pipeline.scene_analysis import build_scene_record, read_screen

        pdf_text = self._context.reader.read_pdf_text(self._document, self._info.page)
        screen = read_screen(self._context.reader, self.pixels, pdf_text=pdf_text)
        page, scene = screen.page, build_scene_record(self._context.reader, "region", self._info, screen)
        if not (measured := select_matches(query, page, scene.measured)):
            return self._measure_without_match(query, page, scene)
        lines, boxes = measured.lines, measured.regions
        measured.colors = self._find_colors(boxes[0])
        summary = f"{quote_json(query.text)} is at {'; '.join(map(format_box, boxes))}."
        evidence = BaseEvidence(summary=summary, ocr=measured.markdown)
        record = Record(mode="region", base_evidence=evidence, measured=measured)
        line_height = max((line.box.height for line in page.lines), default=0)
        context_boxes = [
            expand_box(
                box,
                max(MIN_CONTEXT_MARGIN_PIXELS, CONTEXT_MARGIN_LINE_HEIGHTS * min(box.height, line_height)),
                self.size,
            )
            for box in boxes[:MAX_SENT_MATCH_COUNT]
        ]
        # Full rows, because in a table or receipt the value can be at the opposite side.
        rows = [Box(0, box.top, self.size[0], box.bottom) for box in context_boxes]
        nearby_text = "\n".join(
            line.text for line in page.lines if any(get_area(intersect_boxes(line.box, row)) for row in rows)
        )
        quoted_text = quote_json(nearby_text[:MAX_CONTEXT_CHARACTERS])
        return Measurement(
            record=self._add_image_info(add_uncertainty_notes(record, describe_low_confidence_lines(lines))),
            images=self._build_model_images(context_boxes),
            prompt_context=[f"The region is where {summary} The text around it, as read by OCR: {quoted_text}"],
        )

    def _measure_without_match(self, query: TextQuery, page: Page, scene: Record) -> Measurement:
        from dsh_vision.channels import InputImage

        quoted_query = quote_json(query.text)
        line = query.find_most_similar_line(page.lines)
        hint = f"The nearest is {quote_json(line.text)} at {format_box(line.box)}." if line else "It has no text."
        record = self._add_image_info(scene)
        note = f"No text in the image matches {quoted_query}, so no box was measured. {hint}"
        instruction = f"The region is the part described as {quoted_query}. Say where it is, or that it is absent."
        return Measurement(
            record=add_uncertainty_notes(record, note),
            images=[InputImage("", self.pixels, self.source.data)],
            prompt_context=[instruction],
        )

    def _find_colors(self, box: Box) -> list[Color]:
        from dsh_vision.images.operations import crop
        from dsh_vision.scene.colors import find_main_colors

        pixels, alpha = self._decoded
        return find_main_colors(crop(pixels, box), None if alpha is None else crop(alpha, box))

    def _add_image_info(self, record: Record) -> Record:
        page_count = self._document.page_count
        page_note = f"Only page 1 of {page_count} was measured; select another with `pages`."
        record = add_scene_descriptions(replace(record, images=[self._info], region=self._context.request.region))
        is_page_implicit = page_count > 1 and not self.page_number
        document_note = "" if self.page_number and self._document.is_recording else self._document.note
        return add_uncertainty_notes(record, document_note, page_note if is_page_implicit else "")

    def _build_model_images(self, boxes: list[Box]) -> list[InputImage]:
        if not self._context.requires_model:
            return []
        from dsh_vision.channels import InputImage
        from dsh_vision.pipeline.vlm.crops import copy_crop, draw_overview

        overview = draw_overview(self.pixels, boxes)
        return [
            *(InputImage(f"The region at {format_box(box)}", copy_crop(self.pixels, box)) for box in boxes),
            InputImage("The whole image, scaled down, with the region framed in red", overview),
        ]
