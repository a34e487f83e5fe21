"""Columns of `|` or `[` in a terminal, which segmentation takes for vertical separators."""

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Flags, Floats, Ints, find_spans
from dsh_vision.ocr.types import Detection, LineCandidate, RecognizedLine, crop_candidate
from dsh_vision.segmentation.box_arrays import Boxes, get_heights, stack_boxes

MIN_HEIGHT_LINE_HEIGHTS = 1.8
STROKE_LENGTH_LINE_HEIGHTS = 0.6, 1.7
TEXT_GAP_LINE_HEIGHTS = -0.6, 0.4
MAX_TEXT_CONTRAST_RATIO = 1.3
MIN_TEXT_COVERAGE_RATIO = 0.6
MIN_STROKE_INTENSITY_RATIO = 0.85  # to the column's median


def split_pipe_columns(detection: Detection, lines: list[RecognizedLine]) -> tuple[list[Box], list[RecognizedLine]]:
    """Return the true separators of `detection`, and the columns of characters as lines with no characters yet."""
    line_height = detection.line_height
    candidates = (
        crop_candidate(detection.pixels, box)
        for box in detection.separators
        if box.height > MIN_HEIGHT_LINE_HEIGHTS * line_height > box.width
    )
    boxes, contrasts = stack_boxes(line.box for line in lines), np.array([line.contrast for line in lines])
    columns = {
        column.box: RecognizedLine.from_candidate(column)
        for column in candidates
        if column.is_crisp
        and (_has_row_gaps(column, line_height) or _is_adjacent_to_text(column, boxes, contrasts, line_height))
    }
    return [box for box in detection.separators if box not in columns], list(columns.values())


def _has_row_gaps(column: LineCandidate, line_height: float) -> bool:
    profile = column.intensity.max(axis=1)
    lengths = np.diff(find_spans(profile > MIN_STROKE_INTENSITY_RATIO * np.median(profile)))
    min_length, max_length = (ratio * line_height for ratio in STROKE_LENGTH_LINE_HEIGHTS)
    return len(lengths) > 1 and bool(np.all((lengths > min_length) & (lengths < max_length)))


def _is_adjacent_to_text(column: LineCandidate, boxes: Boxes, contrasts: Floats, line_height: float) -> bool:
    """Return whether `column` is as close to the lines in `boxes` along its height as a bracket is, and as strong."""
    left, top, right, bottom = column.box
    min_gap, max_gap = (ratio * line_height for ratio in TEXT_GAP_LINE_HEIGHTS)
    center_ys = (boxes[:, 1] + boxes[:, 3]) / 2
    gaps: Ints = np.maximum(boxes[:, 0] - right, left - boxes[:, 2])
    is_adjacent: Flags = contrasts < MAX_TEXT_CONTRAST_RATIO * column.contrast
    is_adjacent &= (top < center_ys) & (center_ys < bottom)
    is_adjacent &= (min_gap < gaps) & (gaps < max_gap)
    heights: list[int] = get_heights(boxes[is_adjacent]).tolist()
    return len(heights) > 1 and sum(heights) > MIN_TEXT_COVERAGE_RATIO * column.height
