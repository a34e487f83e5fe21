"""Reading of one PDF page: its text layer where that is visible and verified, and recognition of everything else."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import median

import numpy as np
from xxhash import xxh3_128_digest

from dsh_vision.geometry import (
    Box,
    contains_center,
    get_area,
    get_overlap_ratio,
    intersect_boxes,
    translate_box,
    union_boxes,
)
from dsh_vision.images.decoders.pdf import PdfPage
from dsh_vision.images.decoders.pdf_clusters import merge_clusters
from dsh_vision.images.decoders.pdf_text import Comment, extract_glyphs, prepare_annotations
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.page import Page
from dsh_vision.ocr.page_content import PageContent
from dsh_vision.ocr.text_layer.code_blocks import extract_code_blocks
from dsh_vision.ocr.text_layer.extraction import LineExtractor
from dsh_vision.ocr.text_layer.graphics import (
    Graphics,
    analyze_graphics,
    choose_regions,
    join_across_redactions,
    remove_inline_separators,
)
from dsh_vision.ocr.text_layer.line_grouping import normalize_geometry
from dsh_vision.ocr.text_layer.options import TextLayerOptions
from dsh_vision.ocr.text_layer.page_assembly import (
    Placement,
    Stages,
    append_lines,
    concatenate_pages,
    export_placed,
    scale_box,
    translate_block,
    translate_line,
)
from dsh_vision.ocr.text_layer.verification import GlyphVerifier
from dsh_vision.ocr.text_layer.visibility import measure_visibility
from dsh_vision.ocr.types import Detection, PageFrame, RecognizedLine
from dsh_vision.segmentation.box_arrays import unstack_boxes

logger = logging.getLogger(__name__)

_MAX_CACHED_REGION_COUNT = 8
_MAX_CACHED_REGION_PIXELS = 500_000


@dataclass
class DocumentState:
    """What the pages of one document share."""

    verifier: GlyphVerifier
    region_contents: dict[bytes, PageContent] = field(default_factory=dict)  # by pixel hash, for a recurring logo


@lru_cache(maxsize=4)
def get_document_state(key: str, options: TextLayerOptions) -> DocumentState:
    """`key` identifies the document and the models."""
    return DocumentState(GlyphVerifier(options.verification))


def read_pdf_page(page: PdfPage, state: DocumentState, stages: Stages, options: TextLayerOptions) -> Page:
    """Return the text of `page`, with boxes at 200 dpi. Modifies the open `page`, but not its file."""
    comments, frame = prepare_annotations(page), PageFrame(page.size, 0)
    reader = _PdfPageReader(page, state, stages, options)
    comment_lines = [_build_comment_line(comment) for comment in comments if not reader.has_hidden_text(comment.box)]
    if quarter_turns := reader.find_dominant_rotation():
        page.rotate(quarter_turns)
        reader = _PdfPageReader(page, state, stages, options, quarter_turns)
    return append_lines(reader.read_page(), comment_lines, Placement(frame, 1), stages)


class _PdfPageReader:
    """`quarter_turns` is the rotation that has been applied to `page`."""

    def __init__(
        self, page: PdfPage, state: DocumentState, stages: Stages, options: TextLayerOptions, quarter_turns: int = 0
    ) -> None:
        self._page, self._state, self._stages, self._options = page, state, stages, options
        self._frame = PageFrame(page.size, 90 * quarter_turns)
        glyphs, self._fonts = extract_glyphs(page)
        self._glyphs = normalize_geometry(merge_clusters(page, glyphs))
        self._visibility = measure_visibility(page, self._glyphs, self._fonts, options.visibility)

    def has_hidden_text(self, region: Box) -> bool:
        """A highlight's comment can be a copy of the text that it covers."""
        boxes = unstack_boxes(self._glyphs.boxes[~self._visibility.is_visible].astype(np.int64))
        return any(contains_center(region, box) for box in boxes)

    def find_dominant_rotation(self) -> int:
        """Return the counterclockwise quarter turns that make most visible glyphs upright."""
        angles = self._glyphs.angles[self._visibility.is_visible]
        turns = (angles / (np.pi / 2)).round()
        is_aligned = np.abs(angles - turns * np.pi / 2) < self._options.lines.max_angle_radians
        counts = np.bincount(turns[is_aligned].astype(int) % 4, minlength=4)
        return int(counts.argmax()) if counts.max() > self._options.min_dominant_direction_ratio * len(angles) else 0

    def read_page(self) -> Page:
        return self._merge_sources() if self._visibility.is_visible.any() else self._recognize_page()

    def _recognize_page(self) -> Page:
        logger.info("no visible text layer: recognizing the whole page")
        scale = self._page.choose_scale()
        removable_addresses, _ = self._split_objects(set())
        content = self._stages.find_content(self._page.render(scale, removable_addresses))
        lines = join_across_redactions(content.lines, content.detection.pixels, 1, self._options.lines)
        separator_boxes = remove_inline_separators(content.separator_boxes, list(set(lines) - set(content.lines)))
        layout = self._stages.analyze_content(content._replace(lines=lines, separator_boxes=separator_boxes))
        return export_placed(layout, Placement(self._frame, scale), self._stages)

    def _merge_sources(self) -> Page:
        page, visibility, stages, options = self._page, self._visibility, self._stages, self._options
        graphics = analyze_graphics(visibility.background, visibility.scale, options.graphics)
        image_boxes, scale = self._plan_images(graphics) if graphics.has_content else ([], 1)
        placement = Placement(self._frame, scale)
        extractor = LineExtractor(
            page, self._glyphs, self._fonts, visibility, graphics.separators, stages.recognizer, options
        )
        layer = extractor.extract_lines(self._state.verifier, scale)
        code_blocks, lines = extract_code_blocks(layer.horizontal, layer.pitches, options.lines)

        removable_addresses, remaining_boxes = self._split_objects(layer.rejected_addresses)
        regions = choose_regions(
            image_boxes + graphics.text_like_boxes + remaining_boxes, self._frame.size, options.graphics
        )
        layer_boxes = [line.box for line in layer.horizontal]
        rotated_parts, pictures = [], []
        for offset, content in self._recognize_regions(regions, scale, removable_addresses):
            if content.detection.rotation_degrees:
                layout = stages.analyze_content(content)
                rotated_parts.append(export_placed(layout, replace(placement, offset=offset), stages))
                continue
            new_lines = (translate_line(line, *offset) for line in content.lines)
            lines += [line for line in new_lines if not self._is_duplicate(line.box, layer_boxes)]
            new_blocks = (translate_block(block, *offset) for block in content.code_blocks)
            code_blocks += [block for block in new_blocks if not self._is_duplicate(block.box, layer_boxes)]
            pictures += [translate_box(box, *offset) for box in content.detection.pictures]

        lines = join_across_redactions(lines, visibility.background, visibility.scale / scale, options.lines)
        all_lines = [*lines, *(line for block in code_blocks for line in block.lines)]
        separators = remove_inline_separators([scale_box(box, scale) for box in graphics.separators], all_lines)
        width, height = (math.ceil(side * scale) for side in self._frame.size)
        blank_pixels = np.broadcast_to(np.uint8(255), (height, width, 3))  # layout analysis needs only their size
        line_height = median([line.height for line in all_lines] or [1])
        detection = Detection(blank_pixels, all_lines, line_height, is_component_based=False, pictures=pictures)
        layout = stages.analyze_content(PageContent(detection, code_blocks, lines, separators))
        result = export_placed(layout, placement, stages)
        for part in rotated_parts:
            result = concatenate_pages(result, part)
        return append_lines(result, layer.rotated, placement, stages)

    def _plan_images(self, graphics: Graphics) -> tuple[list[Box], float]:
        """Return the boxes of the images too fine to inspect in the background, and the scale for recognition."""
        options, page_box = self._options.graphics, Box(0, 0, *self._frame.size)
        images = [
            image
            for image in self._page.graphics
            if image.image_pixel_count > max(options.min_image_pixel_count, get_area(image.box))
            and get_area(intersect_boxes(image.box, page_box))
        ]
        boxes = [intersect_boxes(image.box, page_box) for image in images]
        if (page_scale := self._page.choose_scale()) < 1 or not images:
            return boxes, min(page_scale, 1)
        native_scale = max(math.sqrt(image.image_pixel_count / get_area(image.box)) for image in images)
        max_scale = math.sqrt(options.max_region_pixel_count / get_area(union_boxes(boxes + graphics.text_like_boxes)))
        return boxes, max(1, min(native_scale, max_scale, options.max_region_scale))

    def _recognize_regions(
        self, regions: Sequence[Box], scale: float, hidden_addresses: set[int]
    ) -> Iterator[tuple[tuple[int, int], PageContent]]:
        """Yield the offset and the content of each of `regions`, rendered at `scale`."""
        cache = self._state.region_contents
        for region in regions:
            logger.info("recognizing %s, which the text layer does not cover", region)
            box = intersect_boxes(scale_box(region, scale), scale_box(Box(0, 0, *self._frame.size), scale))
            pixels = self._page.render(scale, hidden_addresses, box)
            key = xxh3_128_digest(pixels.data, seed=box.width)
            content = cache.get(key) or self._stages.find_content(pixels)
            if len(cache) < _MAX_CACHED_REGION_COUNT and box.width * box.height < _MAX_CACHED_REGION_PIXELS:
                cache[key] = content
            yield (box.left, box.top), content

    def _split_objects(self, rejected_addresses: set[int]) -> tuple[set[int], list[Box]]:
        """Return the text objects that are extracted or hidden, and the glyph boxes of those left to recognition."""
        glyphs = self._glyphs
        addresses, indexes, counts = np.unique(glyphs.object_addresses, return_inverse=True, return_counts=True)
        partial_counts = np.bincount(indexes, self._visibility.is_partial, len(addresses))
        is_remaining = partial_counts > self._options.min_partial_glyph_ratio * counts
        is_remaining |= np.isin(addresses, list(rejected_addresses))
        remaining_boxes = unstack_boxes(glyphs.boxes[is_remaining[indexes]].astype(np.int64))
        return set(addresses[~is_remaining].tolist()), remaining_boxes

    def _is_duplicate(self, box: Box, layer_boxes: Sequence[Box]) -> bool:
        return sum(get_overlap_ratio(box, other) for other in layer_boxes) > self._options.min_duplicate_overlap_ratio


def _build_comment_line(comment: Comment) -> RecognizedLine:
    return RecognizedLine(comment.box, [Char(character, 0, 1.0) for character in f"Comment: {comment.text}"])
