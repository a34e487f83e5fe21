"""Overlap queries between lines and boxes."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from dsh_vision.geometry import Box, get_overlap_ratio
from dsh_vision.ocr.detection.options import RedetectionOptions
from dsh_vision.ocr.types import LineCandidate, RecognizedLine
from dsh_vision.segmentation.box_arrays import find_pairs_between, find_touching_pairs, stack_boxes


def find_overlapping_indexes(boxes: Sequence[Box], others: Sequence[Box], min_ratio: float) -> list[list[int]]:
    """For each of `boxes`, return the indexes of the `others` that overlap it by over `min_ratio` of the smaller."""
    indexes: list[set[int]] = [set() for _ in boxes]
    if boxes and others:
        for index, other in np.stack(find_pairs_between(stack_boxes(boxes), stack_boxes(others)), axis=1).tolist():
            if _get_mutual_overlap_ratio(boxes[index], others[other]) > min_ratio:
                indexes[index].add(other)
    return list(map(sorted, indexes))


def select_overlapping[T: LineCandidate](lines: Sequence[T], boxes: Sequence[Box], min_ratio: float) -> set[T]:
    """Return the `lines` that overlap one of `boxes` by more than `min_ratio` of the smaller."""
    return set(compress(lines, find_overlapping_indexes([line.box for line in lines], boxes, min_ratio)))


def remove_duplicate_lines(lines: list[RecognizedLine], options: RedetectionOptions) -> list[RecognizedLine]:
    """Of two overlapping `lines`, remove the one with the lower score. Noise along a line can create a second box."""
    duplicates = set()
    for first, second in zip(*find_touching_pairs(stack_boxes(line.box for line in lines)), strict=True):
        if _get_mutual_overlap_ratio(lines[first].box, lines[second].box) > options.min_duplicate_overlap_ratio:
            worse, better = sorted((lines[first], lines[second]), key=lambda line: score_lines([line]))
            is_uncertain = len(worse.chars) > 3 and worse.mean_confidence < options.max_duplicate_confidence
            if is_uncertain and worse.height < 3 * better.height:  # a taller box can contain other text
                duplicates.add(worse)
    return [line for line in lines if line not in duplicates]


def score_lines(lines: Iterable[RecognizedLine]) -> float:
    """Return the number of letters and digits in `lines`, weighted by confidence."""
    return sum(sum(map(str.isalnum, line.text)) * line.mean_confidence**3 for line in lines)


def sum_widths(lines: Iterable[LineCandidate]) -> int:
    return sum(line.width for line in lines)


def _get_mutual_overlap_ratio(first: Box, second: Box) -> float:
    return max(get_overlap_ratio(first, second), get_overlap_ratio(second, first))
