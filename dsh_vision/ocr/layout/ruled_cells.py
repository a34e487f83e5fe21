"""The `recognize_ruled_cells` stage: a second detection in the table cells whose text touches a border.

Glyphs that touch a border join its connected component, so line detection loses them or merges adjacent cells. Once a
table is known, its borders can be found by projection, and each cell can be cropped without them. The
stage also reads the empty cells of a column of short values, whose text the line classifier can have taken for an icon.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Flags, Pixels, crop, find_spans, get_median_color, get_size
from dsh_vision.ocr.layout.fragments import BORDER_CHARS
from dsh_vision.ocr.layout.options import RuledCellOptions
from dsh_vision.ocr.page_content import TypesetLine
from dsh_vision.ocr.recognition.logical_order import reorder_lines
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import Detection, LineCandidate, PageLayout, RecognizedLine, Table, TextBlock
from dsh_vision.segmentation.box_arrays import find_pairs_between, stack_boxes
from dsh_vision.segmentation.foreground import extract_foreground
from dsh_vision.unicode_scripts import CJK

PADDING_PX = 4  # of background around a cropped cell
BOX_MARGIN_PX = 1  # line boxes include the edge pixels around the glyphs
MAX_BORDER_WIDTH_PX = 3  # between the edges of one border
DETECTOR_TEXT_RATIO = 0.7  # of the height of the neural detector's boxes, which are padded


class RuledCells(NamedTuple):
    lines: list[RecognizedLine]  # all lines of the page
    borders: list[Box]  # the vertical borders of the tables that changed


class _RowUpdate(NamedTuple):
    old_lines: list[RecognizedLine]
    candidates: list[LineCandidate]


def recognize_ruled_cells(
    layout: PageLayout,
    lines: Sequence[RecognizedLine],
    detection: Detection,
    recognizer: Recognizer,
    options: RuledCellOptions,
) -> RuledCells | None:
    """Return None if no line changes. `lines` are those that `layout` was made from."""
    tables = list(_find_table_candidates(layout)) if layout.is_rendered else []
    code_boxes = _find_code_boxes(layout, lines) if tables else []
    updates, borders = [], []
    gap_candidates: list[LineCandidate] = []
    for table in tables:
        if any(isinstance(line, TypesetLine) for line in table.lines):
            continue
        font_size = median(line.height * (1 if line.foreground else DETECTOR_TEXT_RATIO) for line in table.lines)
        region = expand_box(table.box, round(font_size), get_size(detection.pixels))
        reader = _TableReader(crop(detection.pixels, region), region, font_size, options)
        gap_candidates += reader.find_gap_candidates(table)
        table_updates, table_borders = reader.find_updates(lines, code_boxes)
        updates += table_updates
        borders += table_borders if table_updates else []
    new_candidates = [candidate for update in updates for candidate in update.candidates]
    results = iter(reorder_lines(recognizer.recognize(new_candidates)))
    removed, added = set(), []
    for old_lines, candidates in updates:
        new_lines = [line for _ in candidates if _is_text(line := next(results), old_lines, options)]
        replaced = [old for old in old_lines if any(get_overlap_ratio(new.box, old.box) for new in new_lines)]
        if _is_improvement(new_lines, replaced, options):
            removed.update(replaced)
            added += new_lines
    boxes = [line.box for line in (*lines, *added)] + code_boxes
    gap_candidates = [item for item in gap_candidates if not any(get_overlap_ratio(item.box, box) for box in boxes)]
    added += [
        line
        for line in recognizer.recognize(gap_candidates)
        if line.text.isascii() and line.text.isalnum() and line.mean_confidence > options.min_new_line_confidence
    ]
    return RuledCells([line for line in lines if line not in removed] + added, borders) if added else None


def _find_table_candidates(layout: PageLayout) -> Iterator[Table]:
    """Yield the tables, and the stacks of abutting lines with equal sides: rows whose cells' frames joined the text."""
    for block in layout.blocks:
        if isinstance(block, Table):
            yield block
        elif isinstance(block, TextBlock):
            for _, group in groupby(block.lines, lambda line: (line.box.left, line.box.right)):
                rows = [line for line in group if line.foreground]
                gaps = [below.box.top - above.box.bottom for above, below in pairwise(rows)]
                if gaps and max(gaps) <= MAX_BORDER_WIDTH_PX:
                    yield Table([[[line]] for line in rows], header_row_count=1)


def _find_code_boxes(layout: PageLayout, lines: Sequence[RecognizedLine]) -> list[Box]:
    """Return the boxes of the lines in `layout` that come from code blocks, and so are no part of any of `lines`."""
    boxes = [line.box for block in layout.blocks for line in block.lines]
    centers = stack_boxes(Box(*(int(box.center_x), int(box.center_y)) * 2) for box in boxes)
    covered = set(find_pairs_between(centers, stack_boxes(line.box for line in lines))[0].tolist())
    return [box for index, box in enumerate(boxes) if index not in covered]


def _is_text(line: RecognizedLine, old_lines: list[RecognizedLine], options: RuledCellOptions) -> bool:
    """Foreground that the first detection did not report as text can be an icon."""
    if not line.chars or (len(line.chars) == 1 and CJK.match(line.text) and line.height < line.width / 2):
        return False
    if (
        line.text.isalnum()
        and len(line.chars) == 1
        and old_lines
        and line.height < options.min_height_ratio * min(old.height for old in old_lines)
    ):
        return False  # a selection handle, or the rest of a border
    was_text = any(get_overlap_ratio(line.box, old.box) > 0 for old in old_lines)
    is_confident = line.mean_confidence > options.min_new_line_confidence
    return (was_text and len(line.chars) > 1) or (
        is_confident and line.icon_probability <= options.max_icon_probability
    )


def _is_improvement(
    new_lines: list[RecognizedLine], old_lines: list[RecognizedLine], options: RuledCellOptions
) -> bool:
    new, old = (
        [char.probability for line in lines for char in line.chars if char.text.isalnum()]
        for lines in (new_lines, old_lines)
    )
    return not old or (
        len(new) >= options.min_retained_ratio * len(old) and fmean(new) >= fmean(old) - options.max_confidence_loss
    )


@dataclass(frozen=True)
class _TableReader:
    """Boxes are relative to `region` unless they belong to a line or a result."""

    pixels: Pixels  # of `region`
    region: Box
    font_size: float
    options: RuledCellOptions

    def find_updates(
        self, lines: Sequence[RecognizedLine], code_boxes: list[Box]
    ) -> tuple[list[_RowUpdate], list[Box]]:
        """Return the rows to recognize again, and the table's vertical borders."""
        options, region = self.options, self.region
        x_edges = self._find_edges(self.pixels[:, 1:], self.pixels[:, :-1])
        is_border_row = self._find_edges(self.pixels[1:], self.pixels[:-1]).mean(axis=1) > options.min_row_border_ratio
        min_height = options.min_row_height_font_sizes * self.font_size
        bands = [(top, end + 1) for top, end in find_spans(~is_border_row).tolist() if end + 1 - top >= min_height]
        if not bands:
            return [], []
        is_border = np.array(
            [x_edges[top:bottom].mean(axis=0) > options.min_cell_border_ratio for top, bottom in bands]
        )
        spans = self._find_column_borders(is_border, bands)
        if not spans:
            return [], []
        nearby = [line for line in lines if get_overlap_ratio(line.box, region) > 0]
        size = get_size(self.pixels)
        fixed_boxes = [
            expand_box(self._to_local(box), PADDING_PX, size)
            for box in code_boxes
            if get_overlap_ratio(box, region) > 0
        ]
        fixed_boxes += [self._to_local(line.box) for line in nearby if get_overlap_ratio(line.box, region) < 1]
        inside = [line for line in nearby if get_overlap_ratio(line.box, region) == 1]
        for box in fixed_boxes + [self._to_local(line.box) for line in inside]:
            crop(x_edges, expand_box(box, BOX_MARGIN_PX, size))[:] = False
        band_lines: list[dict[RecognizedLine, None]] = [{} for _ in bands]
        centers = stack_boxes(Box(0, y := int(line.center_y) - region.top, 1, y) for line in inside)
        band_boxes = stack_boxes(Box(0, top, 1, bottom - 1) for top, bottom in bands)
        for line_index, band_index in zip(*find_pairs_between(centers, band_boxes), strict=True):
            band_lines[band_index][inside[line_index]] = None
        updates: list[_RowUpdate] = []
        borders: list[Box] = []
        for band, row_lines, is_row_border in zip(bands, map(list, band_lines), is_border, strict=True):
            present = [span for span in spans if is_row_border[slice(*span)].any() or self._is_gap(span, row_lines)]
            updates += self._find_row_update(band, present, row_lines, x_edges, fixed_boxes)
            borders += (translate_box(Box(x, band[0], end, band[1]), region.left, region.top) for x, end in present)
        return updates, borders

    def find_gap_candidates(self, table: Table) -> Iterator[LineCandidate]:
        """Yield the foreground in the empty cells of columns of short values. There, an `x` is no close button."""
        options, rows = self.options, table.cells[table.header_row_count :]
        for column in zip(*rows, strict=True):
            values = [line for cell in column for line in cell if len(line.text) <= options.max_short_value_chars]
            if len(values) < max(options.min_short_value_count, options.min_short_value_ratio * len(column)):
                continue
            left, _, right, _ = union_boxes(line.box for line in values)
            for cell, row in zip(column, rows, strict=True):
                if not cell:
                    _, top, _, bottom = union_boxes(line.box for other in row for line in other)
                    box = expand_box(self._to_local(Box(left, top, right, bottom)), PADDING_PX, get_size(self.pixels))
                    yield from self._detect_lines(box, [])

    def _to_local(self, box: Box) -> Box:
        return translate_box(box, -self.region.left, -self.region.top)

    def _find_edges(self, first: Pixels, second: Pixels) -> Flags:
        return np.asarray(cv2.cvtColor(cv2.absdiff(first, second), cv2.COLOR_RGB2GRAY)) > self.options.min_edge_levels

    def _find_column_borders(self, is_border: Flags, bands: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Return the [start, end) edge indexes of the borders that recur in enough rows."""
        heights = np.diff(bands)[:, 0]
        min_height = max(
            self.options.min_border_font_sizes * self.font_size, self.options.min_border_ratio * heights.sum()
        )
        spans: list[tuple[int, int]] = []
        for start, end in find_spans(heights @ is_border >= min_height).tolist():
            spans.append((spans.pop()[0] if spans and start - spans[-1][1] <= MAX_BORDER_WIDTH_PX else start, end))
        return spans

    def _is_gap(self, span: tuple[int, int], lines: list[RecognizedLine]) -> bool:
        """Return whether a border that is hidden in this row lies between cells, not within a spanning cell."""
        x = self.region.left + sum(span) / 2
        for line in lines:
            if line.box.left < x < line.box.right:
                offsets = [line.box.left + char.x - x for char in line.chars if char.text not in f" {BORDER_CHARS}"]
                gap = min((dx for dx in offsets if dx > 0), default=np.inf)
                gap -= max((dx for dx in offsets if dx <= 0), default=-np.inf)
                return bool(gap > self.options.min_hidden_border_gap_font_sizes * self.font_size)
        return True

    def _find_row_update(
        self,
        band: tuple[int, int],
        borders: list[tuple[int, int]],
        lines: list[RecognizedLine],
        uncovered_edges: Flags,
        fixed_boxes: list[Box],
    ) -> Iterator[_RowUpdate]:
        """Select the cells in which a line crosses a border, or in which no line covers the edges next to one."""
        (top, bottom), width = band, self.region.width
        lefts, rights = np.array([0, *(end for _, end in borders)]), np.array([*(x + 1 for x, _ in borders), width])
        boxes = stack_boxes(self._to_local(line.box) for line in lines)[:, None]
        box_lefts, box_rights = boxes[..., 0], boxes[..., 2]
        starts = np.maximum(box_lefts, lefts)
        ends = np.minimum(box_rights, rights)
        is_inside = ends - starts > 2 * BOX_MARGIN_PX
        is_crossing = (boxes[..., 0] < lefts - BOX_MARGIN_PX) | (boxes[..., 2] > rights + BOX_MARGIN_PX)
        is_crossing |= (boxes[..., 1] < top - BOX_MARGIN_PX) | (boxes[..., 3] > bottom + BOX_MARGIN_PX)
        is_touching = (boxes[..., 0] <= lefts + BOX_MARGIN_PX) | (boxes[..., 2] >= rights - BOX_MARGIN_PX)
        is_crossing |= is_touching & np.array([self._is_suspect(line) for line in lines], bool)[:, None]
        counts = np.cumsum(np.pad(uncovered_edges[top:bottom].sum(axis=0), (1, 1)))
        radius = np.minimum(round(self.options.max_touching_font_sizes * self.font_size), rights - lefts - 1)
        edge_counts = (counts[lefts + radius] - counts[lefts]) * (lefts > 0)
        edge_counts += (counts[rights - 1] - counts[rights - 1 - radius]) * (rights < width)
        is_selected = (is_inside & is_crossing).any(axis=0) | (edge_counts > self.font_size / 2)
        cells = [Box(int(lefts[index]), top, int(rights[index]), bottom) for index in np.flatnonzero(is_selected)]
        candidates = [candidate for cell in cells for candidate in self._detect_lines(cell, fixed_boxes)]
        if candidates:
            yield _RowUpdate(
                [lines[index] for index in np.flatnonzero(is_inside[:, is_selected].any(axis=1))], candidates
            )

    def _is_suspect(self, line: RecognizedLine) -> bool:
        """Return whether a border can have become a character of `line`, or have absorbed its first one."""
        has_border_char = line.text.strip(BORDER_CHARS) != line.text
        has_unread_start = line.chars[0].x > self.options.max_first_char_offset_font_sizes * self.font_size
        return has_border_char or has_unread_start or line.confidence < self.options.min_touching_confidence

    def _detect_lines(self, cell: Box, fixed_boxes: list[Box]) -> Iterator[LineCandidate]:
        pixels = crop(self.pixels, cell).copy()
        background = get_median_color(pixels.reshape(-1, 3)[::3])
        for box in fixed_boxes:
            if get_overlap_ratio(box, cell):
                crop(pixels, translate_box(intersect_boxes(box, cell), -cell.left, -cell.top))[:] = background
        mask = self._erase_non_text(pixels, background)
        padding = PADDING_PX, PADDING_PX, PADDING_PX, PADDING_PX
        pixels = cv2.copyMakeBorder(pixels, *padding, cv2.BORDER_CONSTANT, value=background.tolist())
        options, font_size = self.options, self.font_size
        rows: list[tuple[int, int]] = []
        for top, bottom in find_spans(mask.any(axis=1)).tolist():  # a dot or an underscore joins its line
            is_joined = rows and bottom - rows[-1][0] < options.max_line_font_sizes * font_size
            rows.append((rows.pop()[0] if is_joined else top, bottom))
        for top, bottom in rows:
            xs = np.flatnonzero(mask[top:bottom].any(axis=0))
            breaks = np.flatnonzero(np.diff(xs) > options.max_word_gap_font_sizes * font_size) + 1
            for first, last in pairwise([0, *breaks.tolist(), len(xs)]):
                left, right = int(xs[first]), int(xs[last - 1]) + 1
                ys = np.flatnonzero(mask[top:bottom, left:right].any(axis=1)) + top
                box = translate_box(Box(left, int(ys[0]), right, int(ys[-1]) + 1), PADDING_PX, PADDING_PX)
                box = expand_box(box, BOX_MARGIN_PX, get_size(pixels))
                dx, dy = self.region.left + cell.left - PADDING_PX, self.region.top + cell.top - PADDING_PX
                yield LineCandidate(translate_box(box, dx, dy), foreground=extract_foreground(pixels, box))

    def _erase_non_text(self, pixels: Pixels, background: Pixels) -> Flags:
        """Erase the remains of borders, and buttons and checkboxes, in `pixels`. Return the mask of what is left."""
        options = self.options
        distances = np.abs(pixels.astype(np.int16) - background).max(axis=2)
        mask: Flags = distances > max(options.min_glyph_levels, options.min_glyph_contrast_ratio * distances.max())
        for left, top, width, height, _ in cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:].tolist():
            box = expand_box(Box(left, top, left + width, top + height), BOX_MARGIN_PX, get_size(pixels))
            is_thin = min(width, height) <= MAX_BORDER_WIDTH_PX
            is_border = is_thin and (height == len(mask) or width == mask.shape[1] > self.font_size)
            outline = mask[top : top + height, left : left + width]
            is_square = min(width, height) > options.min_control_font_sizes * self.font_size and width < 1.5 * height
            if is_border or (is_square and min(outline[[0, -1]].mean(), outline[:, [0, -1]].mean()) > 0.7):
                crop(mask, box)[:] = False
                crop(pixels, box)[:] = background
        return mask
