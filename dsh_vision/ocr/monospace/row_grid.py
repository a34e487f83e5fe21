"""The evenly spaced rows of monospaced text: their baselines and indexes."""

from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from dsh_vision.ocr.monospace.column_grid import ALPHANUMERIC, ColumnGrid
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.segmentation.rows import find_nearest_index, group_rows
from dsh_vision.unicode_scripts import CJK

DEFAULT_ROW_PITCH_CELLS = 2.3
DEFAULT_ASCENT_CELLS = 1.5
MIN_DESCENT_CELLS = 0.4
MIN_ROW_PITCH_CELLS = 1.3
MIN_BASELINE_ERROR_PX = 1.2
MIN_WORD_HEIGHT_CELLS = 0.8
MIN_WORD_CONFIDENCE = 0.9
MAX_CORRECTION_CELLS = 0.9  # of a baseline, with five rows or more
MAX_FEW_ROWS_CORRECTION_CELLS = 0.6  # with three or four
MIN_SHIFTED_LINE_CONFIDENCE = 0.95
MIN_WORD_CHAR_COUNT = 3
MAX_SINGLE_STEP_RATIO = 1.45  # to the lower quartile of the steps between rows
MIN_BASELINE_STEP_CELLS = 1.5
MAX_OVERRIDING_STEP_RATIO = 0.65  # to the coarse pitch
MIN_EXACT_STEP_RATIO = 0.7  # to the coarse pitch


class RowGrid(NamedTuple):
    """Lengths are in pixels."""

    baselines: list[int]  # of the rows that have words
    indexes: list[int]  # of those rows, counting blank ones
    pitch: float
    ascent: int
    descent: int

    def get_index(self, y: float) -> int:
        """Return the row whose baseline is nearest to `y`."""
        nearest = find_nearest_index(self.baselines, y)
        return self.indexes[nearest] + round((y - self.baselines[nearest]) / self.pitch)

    def get_baseline(self, index: int) -> int:
        nearest = find_nearest_index(self.indexes, index)
        return round(self.baselines[nearest] + (index - self.indexes[nearest]) * self.pitch)


def estimate_row_grid(lines: list[RecognizedLine], grid: ColumnGrid) -> RowGrid:
    word_lines = [line for line in lines if has_words(line, grid)] or lines
    widest_lines = [max(row, key=lambda line: line.width) for row in group_rows(word_lines)]
    baselines = [line.baseline for line in widest_lines]
    tall_rows = group_rows(line for line in lines if line.height > grid.pitch)
    pitch = _estimate_row_pitch(baselines, [median(line.center_y for line in row) for row in tall_rows], grid)
    indexes = [0, *accumulate(max(1, round((lower - upper) / pitch)) for upper, lower in pairwise(baselines))]
    # Correct each baseline by the median that its neighbors imply.
    origins = [baseline - index * pitch for baseline, index in zip(baselines, indexes, strict=True)]
    median_ascent = median(line.baseline - line.box.top for line in widest_lines)
    max_correction = (
        MAX_CORRECTION_CELLS if len(indexes) > 4 else MAX_FEW_ROWS_CORRECTION_CELLS if len(indexes) > 2 else 0
    ) * grid.pitch
    for position, (index, line) in enumerate(zip(indexes, widest_lines, strict=True)):
        implied = median(origins[max(0, position - 3) : position + 4]) + index * pitch
        is_whole_line_shifted = (
            abs(line.baseline - line.box.top - median_ascent) <= 1 and line.confidence > MIN_SHIFTED_LINE_CONFIDENCE
        )
        if MIN_BASELINE_ERROR_PX < abs(line.baseline - implied) < max_correction and not is_whole_line_shifted:
            baselines[position] = round(implied)
    extents = [
        (baseline - line.box.top, line.box.bottom - baseline)
        for line, baseline in zip(widest_lines, baselines, strict=True)
        if len(widest_lines) < 4 or not CJK.search(line.text)
    ] or [(int(DEFAULT_ASCENT_CELLS * grid.pitch), 0)]
    ascent, descent = np.sort(extents, axis=0)[len(extents) * 2 // 3].tolist()
    return RowGrid(baselines, indexes, pitch, int(ascent), max(int(descent), round(MIN_DESCENT_CELLS * grid.pitch)))


def has_words(line: RecognizedLine, grid: ColumnGrid) -> bool:
    """Return whether `line` has enough letters to show its baseline and height."""
    return (
        line.height > MIN_WORD_HEIGHT_CELLS * grid.pitch
        and line.mean_confidence > MIN_WORD_CONFIDENCE
        and len(ALPHANUMERIC.findall(line.text)) >= MIN_WORD_CHAR_COUNT
    )


def _estimate_row_pitch(baselines: list[int], center_ys: list[float], grid: ColumnGrid) -> float:
    """Estimate the pitch coarsely from `center_ys` of all rows, then refine it with `baselines`."""
    steps = sorted(b - a for a, b in pairwise(center_ys) if b - a > MIN_ROW_PITCH_CELLS * grid.pitch)
    if not steps:
        return DEFAULT_ROW_PITCH_CELLS * grid.pitch
    coarse = median(step for step in steps if step < MAX_SINGLE_STEP_RATIO * steps[len(steps) // 4])
    # Most rows can be separated by blank ones, so the closest pair of baselines overrides a much larger estimate.
    closest = min(
        (b - a for a, b in pairwise(baselines) if b - a > MIN_BASELINE_STEP_CELLS * grid.pitch), default=coarse
    )
    coarse = closest if closest < MAX_OVERRIDING_STEP_RATIO * coarse else coarse
    exact_steps = [b - a for a, b in pairwise(baselines) if b - a > MIN_EXACT_STEP_RATIO * coarse]
    return sum(exact_steps) / sum(round(step / coarse) for step in exact_steps) if exact_steps else coarse
