"""Merging of justified lines whose spaces are so wide that detection split them."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.postprocessing.options import JustifiedTextOptions
from dsh_vision.ocr.types import RecognizedLine, Row, merge_lines
from dsh_vision.segmentation.box_arrays import find_pairs_between, get_heights, stack_boxes
from dsh_vision.segmentation.rows import group_rows


def merge_justified_lines(lines: list[RecognizedLine], options: JustifiedTextOptions) -> list[RecognizedLine]:
    """Merge each row of evenly spaced `lines` whose left and right edges match those of a nearby long line."""
    long_lines = [
        line for line in lines if line.text.count(" ") > 2 and line.width > options.min_width_line_heights * line.height
    ]
    boxes = stack_boxes(line.box for line in long_lines)
    windows = boxes + get_heights(boxes)[:, None] * np.array([0, -1, 0, 1]) * options.max_distance_line_heights
    neighbors: dict[RecognizedLine, set[int]] = defaultdict(set)
    for long_index, index in zip(*find_pairs_between(windows, stack_boxes(line.box for line in lines)), strict=True):
        neighbors[long_lines[long_index]].add(index)
    replacements: dict[RecognizedLine, RecognizedLine | None] = {}
    for reference, indexes in neighbors.items():
        for row in group_rows(lines[index] for index in sorted(indexes)):
            offset = max(abs(row[0].box.left - reference.box.left), abs(row[-1].box.right - reference.box.right))
            is_aligned = offset < options.max_edge_offset_line_heights * reference.height
            if len(row) > 1 and is_aligned and _is_evenly_spaced(row, options) and replacements.keys().isdisjoint(row):
                replacements |= {**dict.fromkeys(row), row[0]: _join_words(row)}
    return [replacement for line in lines if (replacement := replacements.get(line, line))]


def _is_evenly_spaced(row: Row, options: JustifiedTextOptions) -> bool:
    gaps = [right.box.left - left.box.right for left, right in pairwise(row)]
    max_gap = options.max_gap_line_heights * max(line.height for line in row)
    return max(gaps) < min(options.max_gap_ratio * min(gaps), max_gap)


def _join_words(row: Row) -> RecognizedLine:
    chars = []
    for line in row:
        offset = line.box.left - row[0].box.left
        chars += [Char(" ", offset - line.height / 2, 1), *(char.translate(offset) for char in line.chars)]
    return merge_lines(row, chars[1:], max(line.omission_probability for line in row))
