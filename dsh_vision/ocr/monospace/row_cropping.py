"""Cropping of each row of a code block at its true height, with all of its foreground and no other."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Flags, Pixels, find_spans, make_kernel
from dsh_vision.ocr.monospace.column_grid import ColumnGrid
from dsh_vision.ocr.monospace.options import RowCroppingOptions
from dsh_vision.ocr.monospace.reverse_video import crop_reverse_video_row
from dsh_vision.ocr.monospace.row_grid import RowGrid, has_words
from dsh_vision.ocr.types import MIN_COLUMN_INTENSITY, RecognizedLine, Row
from dsh_vision.segmentation.foreground import extract_foreground
from dsh_vision.segmentation.rows import get_bounding_box

HIGH_MARKS = re.compile("[`'\"]{3,}")  # a fence, which is at the top of its row
MIN_CONFIDENCE = 0.9  # of a line that needs no new crop
MIN_CURSOR_INTENSITY = 200
MAX_BEAM_WIDTH_CELLS = 0.35
X_CENTER_HEIGHT_CELLS = 0.5  # of a lowercase word, above the baseline
X_HEIGHT_ASCENTS = 0.6
MIN_INTERROW_HEIGHT_ASCENTS = 0.4  # a mark that ends this far above a baseline is between two rows
MIN_UPPER_ROW_HEIGHT_ASCENTS = 0.75  # and at this height it belongs to the upper one
MAX_MISSED_DISTANCE_CELLS = 2.5
MAX_MISSED_GAP_CELLS = 1.2
MIN_TRAILING_MISSED_WIDTH_CELLS = 2
MIN_TIGHT_HEIGHT_RATIO = 0.75
MAX_PROPORTIONAL_ALIGNED_RATIO = 0.75
MIN_FULL_HEIGHT_CELLS = 1.3
MAX_BEAM_OFFSET_CELLS = 0.25  # from a boundary between cells
MIN_CURSOR_HEIGHT_CELLS = 1.2
MIN_CURSOR_WIDTH_CELLS = 0.75
CORE_HEIGHT_RATIO = 0.75  # of a row: the part that is searched for missed foreground


@dataclass(frozen=True)
class RowCropper:
    pixels: Pixels
    grid: ColumnGrid
    row_grid: RowGrid
    options: RowCroppingOptions

    def crop_rows(self, lines: list[RecognizedLine]) -> dict[int, Row]:
        """Return the lines of each row, by index. Those that are not in `lines` are new crops with no characters.

        Line detection has no grid: it merges tight rows, assigns an underscore to the row below, and separates a
        bracket from the words that show its height.
        """
        grid, row_grid, height = self.grid, self.row_grid, len(self.pixels)
        assigned: dict[int, Row] = defaultdict(list)
        for line in lines:
            for index in self._find_row_indexes(line):
                assigned[index].append(line)
        extent = get_bounding_box(lines)
        background = np.median([line.foreground.background for line in lines if line.foreground], axis=0)
        tolerance = self.options.min_missed_contrast_ratio * median(line.contrast for line in lines)
        rows = {}
        for index in range(min(assigned), max(assigned) + 1):
            baseline, row = row_grid.get_baseline(index), assigned[index]
            band = extent._replace(
                top=max(0, baseline - row_grid.ascent), bottom=min(height, baseline + row_grid.descent)
            )
            is_latin = all(grid.is_single_width(line) or line.mean_confidence < MIN_CONFIDENCE for line in row)
            if is_latin and (crops := crop_reverse_video_row(band, background, grid, self.pixels)) is not None:
                rows[index] = crops
                continue
            core = extent._replace(
                top=max(0, baseline - int(CORE_HEIGHT_RATIO * row_grid.ascent)),
                bottom=min(height, baseline + int(CORE_HEIGHT_RATIO * row_grid.descent)),
            )
            # If the rows are unevenly spaced, a blank one can overlap the next.
            covered = row or [
                line
                for line in assigned[index - 1] + assigned[index + 1]
                if has_words(line, grid) and core.top + 2 < line.box.bottom and line.box.top + 2 < core.bottom
            ]
            row = row + list(self._find_missed_foreground(core, covered, background, tolerance))
            rows[index] = [crop for group in self._group_lines(row) if (crop := self._crop_group(group, band))]
        return rows

    def _find_row_indexes(self, line: RecognizedLine) -> set[int]:
        """Return the row of the center of `line`, and each other row whose x-height it covers."""
        rows, box = self.row_grid, line.box
        own = rows.get_index(line.center_y + X_CENTER_HEIGHT_CELLS * self.grid.pitch)
        below = rows.get_index(box.bottom + X_HEIGHT_ASCENTS * rows.ascent)
        if (
            box.top >= rows.get_baseline(below - 1)
            and box.bottom < rows.get_baseline(below) - MIN_INTERROW_HEIGHT_ASCENTS * rows.ascent
        ):
            # Between two rows, carets belong to the lower, and an underscore or a squiggle to the upper.
            is_high = box.bottom < rows.get_baseline(below) - MIN_UPPER_ROW_HEIGHT_ASCENTS * rows.ascent or own < below
            own = (
                below - 1
                if is_high and not (self.grid.is_caret_row(line) or HIGH_MARKS.fullmatch(line.text))
                else below
            )
        indexes = range(rows.get_index(box.top), rows.get_index(box.bottom) + 2)
        ys = {index: rows.get_baseline(index) - X_HEIGHT_ASCENTS * rows.ascent for index in indexes}
        return {own} | {index for index, y in ys.items() if box.top < y - 1 and y < box.bottom}

    def _find_missed_foreground(
        self, row: Box, lines: Row, background: Pixels, tolerance: float
    ) -> Iterator[RecognizedLine]:
        """Yield the foreground of `row` outside `lines`: `=====` is taken for a separator, and dots join other rows."""
        if row.height <= 0:
            return
        pitch = self.grid.pitch
        is_foreground = (
            cv2.inRange(self.pixels[row.top : row.bottom], background - tolerance, background + tolerance) == 0
        )
        has_foreground: Flags = is_foreground.max(axis=0)
        # The pane ends at the first solid column.
        has_foreground[row.right :] &= np.cumsum(is_foreground[:, row.right :].all(axis=0)) == 0
        is_missed = has_foreground.copy()
        for line in lines:
            is_missed[max(0, line.box.left - 2) : line.box.right + 2] = False
        max_start = row.right + int(MAX_MISSED_DISTANCE_CELLS * pitch)  # a space, then more symbols
        if not is_missed[row.left : max_start].any():
            return
        kernel = make_kernel(1, int(MAX_MISSED_GAP_CELLS * pitch) | 1)
        closed = cv2.morphologyEx(has_foreground.view(np.uint8)[None], cv2.MORPH_CLOSE, kernel)[0]
        for start, end in find_spans(closed > 0).tolist():
            columns = np.flatnonzero(is_missed[start:end]) + start
            if (
                len(columns) > (0 if start < row.right else MIN_TRAILING_MISSED_WIDTH_CELLS * pitch)
                and row.left - pitch < start < max_start
            ):
                box = row._replace(left=int(columns[0]), right=int(columns[-1]) + 1)
                yield RecognizedLine(box, foreground=extract_foreground(self.pixels, box))

    def _group_lines(self, row: Row) -> Iterator[Row]:
        """Group each line of `row` that cannot be recognized alone with its neighbors."""
        grid, group = self.grid, list[RecognizedLine]()
        for line in sorted(row, key=lambda line: line.box.left):
            if group:
                gap_cells = (line.box.left - max(other.box.right for other in group)) / grid.pitch
                pair = line, group[-1]
                can_split = not all(map(grid.is_single_width, pair)) or all(map(self._is_reliable, pair))
                if gap_cells > (self.options.min_split_gap_cells if can_split else self.options.max_merge_gap_cells):
                    yield group
                    group = []
            group.append(line)
        if group:
            yield group

    def _is_reliable(self, line: RecognizedLine) -> bool:
        return has_words(line, self.grid) and line.confidence > MIN_CONFIDENCE

    def _crop_group(self, group: Row, band: Box) -> RecognizedLine | None:
        """Return one crop of `group` at the height of `band`, its only line if that is as good, or None if empty."""
        grid, options, first = self.grid, self.options, group[0]
        if len(group) == 1 and self._is_proportional(first):
            return first
        is_single_width = all(map(grid.is_single_width, group))
        # Foreground that extends further from the band than a bracket or a Chinese character is another row's.
        overhang = (
            options.max_overhang_cells if is_single_width else options.max_wide_char_overhang_cells
        ) * grid.pitch
        box = get_bounding_box(group)
        box = box._replace(
            top=min(box.top, band.top) if band.top - box.top < overhang else band.top,
            bottom=max(box.bottom, band.bottom) if box.bottom - band.bottom < overhang else band.bottom,
        )
        if box.height < 2:
            return None
        if len(group) == 1 and self._is_alone_in_box(first, box) and self._fills_cells(first):
            return first
        foreground = extract_foreground(self.pixels, box)
        has_cursor = _erase_cursor(foreground.intensity, box.left, grid)
        full = RecognizedLine(box, foreground=foreground)
        min_contrast = options.min_crop_contrast_ratio * max(line.contrast for line in group)
        if full.intensity[1:-1].max(initial=0) <= MIN_COLUMN_INTENSITY or full.contrast < min_contrast:
            return None
        columns = np.flatnonzero(full.intensity.max(axis=0) > MIN_COLUMN_INTENSITY).tolist()
        tight = full.slice_columns(columns[0], columns[-1] + 1)
        # A detected box includes the faintest pixels, so it can be slightly taller.
        is_same_box = 0 <= tight.box.top - first.box.top <= 2 and 0 <= first.box.bottom - tight.box.bottom <= 2
        # Much more foreground is a selection whose edge the band missed.
        is_selection = int(full.intensity.sum()) > options.max_foreground_growth_ratio * int(first.intensity.sum())
        is_no_better = len(group) == 1 and not has_cursor and (is_same_box or is_selection)
        if is_no_better and (not is_single_width or self._fills_cells(first)):
            return first
        # The vertical position identifies a symbol.
        line = tight if tight.height > MIN_TIGHT_HEIGHT_RATIO * full.height else full
        return replace(line, cells=grid.get_cells(grid.get_columns(tight), line.box.left)) if is_single_width else line

    def _is_alone_in_box(self, line: RecognizedLine, box: Box) -> bool:
        """Return whether `box` is uniform above and below `line`: the common case, which is cheap to test."""
        left, top, right, bottom = line.box
        margins = self.pixels[box.top : top, left:right], self.pixels[bottom : box.bottom, left:right]
        return box.top <= top and bottom <= box.bottom and all((part == part[:1, :1]).all() for part in margins)

    def _is_proportional(self, line: RecognizedLine) -> bool:
        """Return whether `line` is a title or an editor's inline hint: confident words that are not on the grid."""
        grid = self.grid
        is_off_grid = self._is_reliable(line) and grid.is_single_width(line)
        return is_off_grid and (
            grid.get_aligned_ratio(line) < MAX_PROPORTIONAL_ALIGNED_RATIO or not grid.is_on_grid(line)
        )

    def _fills_cells(self, line: RecognizedLine) -> bool:
        grid = self.grid
        return (
            (has_words(line, grid) or line.height > MIN_FULL_HEIGHT_CELLS * grid.pitch)
            and line.confidence > MIN_CONFIDENCE
            and grid.get_aligned_ratio(line) == 1
            and len(line.chars) == len(grid.get_columns(line))
        )


def _erase_cursor(intensity: Pixels, left: int, grid: ColumnGrid) -> bool:
    """Erase, in place, a block cursor or a final beam, which unlike `|` is between cells. Return whether one was."""
    start, end = [(0, 0), *find_spans(intensity.max(axis=0) > MIN_COLUMN_INTENSITY).tolist()][-1]
    is_beam = 0 < end - start < MAX_BEAM_WIDTH_CELLS * grid.pitch
    is_beam = is_beam and intensity[:, start:end].max(axis=1).mean() > MIN_CURSOR_INTENSITY
    if (
        is_beam
        and abs(math.remainder(left + (start + end) / 2 - grid.origin, grid.pitch)) < MAX_BEAM_OFFSET_CELLS * grid.pitch
    ):
        intensity[:, start:] = 0
        return True
    kernel = make_kernel(
        int(MIN_CURSOR_HEIGHT_CELLS * grid.pitch) | 1, int(MIN_CURSOR_WIDTH_CELLS * grid.pitch - 0.5) | 1
    )
    is_cursor = cv2.erode(intensity, kernel, borderValue=(0,)) > MIN_CURSOR_INTENSITY
    if is_cursor.any():
        intensity[cv2.dilate(is_cursor.view(np.uint8), make_kernel(*np.add(kernel.shape, 2))) > 0] = 0
    return bool(is_cursor.any())
