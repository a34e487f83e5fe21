"""Vectorized geometry on arrays of boxes."""

from collections.abc import Iterable

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Ints

Boxes = Ints  # shape (count, 4): left, top, right, bottom


def stack_boxes(boxes: Iterable[Box]) -> Boxes:
    return np.array(list(boxes), np.int64).reshape(-1, 4)


def unstack_boxes(boxes: Boxes) -> list[Box]:
    return list(map(Box._make, boxes.tolist()))


def get_heights(boxes: Boxes) -> Ints:
    return boxes[:, 3] - boxes[:, 1]


def get_widths(boxes: Boxes) -> Ints:
    return boxes[:, 2] - boxes[:, 0]


def get_overlaps(first: Boxes, second: Boxes) -> tuple[Ints, Ints]:
    """Return the horizontal and vertical overlap of each pair of rows, in pixels. A negative overlap is a gap."""
    ends: Ints = np.minimum(first[:, 2:], second[:, 2:])
    starts: Ints = np.maximum(first[:, :2], second[:, :2])
    overlaps = ends - starts
    return overlaps[:, 0], overlaps[:, 1]


def get_weighted_median(values: Ints, weights: Ints) -> float:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(cumulative, cumulative[-1] / 2)]])


def find_touching_pairs(boxes: Boxes) -> tuple[Ints, Ints]:
    """Return the two indexes of every pair of `boxes` that touch or overlap. A pair can occur more than once.

    Each box is put in every horizontal bucket that it crosses, and each bucket is swept from left to right, which
    takes near-linear time.
    """
    if not len(boxes):
        return np.empty(0, int), np.empty(0, int)
    boxes = boxes - boxes.min()
    bucket_height = max(8, 2 * int(np.mean(get_heights(boxes))))
    indexes, buckets = _expand_ranges(boxes[:, 1] // bucket_height, boxes[:, 3] // bucket_height + 1)
    starts = buckets * (boxes.max() + 1) + boxes[indexes, 0]
    order = np.argsort(starts)
    indexes, starts = indexes[order], starts[order]
    ends = np.searchsorted(starts, starts + get_widths(boxes)[indexes], "right")
    first, second = _expand_ranges(np.arange(1, len(starts) + 1), ends)
    first, second = indexes[first], indexes[second]
    is_touching = (boxes[first, 1] <= boxes[second, 3]) & (boxes[second, 1] <= boxes[first, 3])
    return first[is_touching], second[is_touching]


def find_pairs_between(boxes: Boxes, others: Boxes) -> tuple[Ints, Ints]:
    """Return the index in `boxes` and the index in `others` of every pair that touches."""
    low, high = np.sort(find_touching_pairs(np.concatenate([boxes, others])), axis=0)
    is_mixed = (low < len(boxes)) & (high >= len(boxes))
    return low[is_mixed], high[is_mixed] - len(boxes)


def label_clusters(count: int, first: Ints, second: Ints) -> Ints:
    """Return a label for each of `count` nodes, equal for nodes connected by the edges (`first`, `second`)."""
    labels = np.arange(count)
    while (is_separate := labels[first] != labels[second]).any():
        first, second = first[is_separate], second[is_separate]
        first_labels, second_labels = labels[first], labels[second]
        labels[np.maximum(first_labels, second_labels)] = np.minimum(first_labels, second_labels)
        while ((roots := labels[labels]) != labels).any():
            labels = roots
    return labels


def merge_linked_boxes(boxes: Boxes, first: Ints, second: Ints) -> Boxes:
    """Replace each cluster of `boxes` connected by the index pairs (`first`, `second`) with its bounding box."""
    if not len(first):
        return boxes
    labels = label_clusters(len(boxes), first, second)
    order = np.argsort(labels)
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.hstack([np.minimum.reduceat(boxes[order, :2], starts), np.maximum.reduceat(boxes[order, 2:], starts)])


def merge_padded_boxes(boxes: Boxes, dx: int, dy: int) -> Boxes:
    """Merge the `boxes` that touch once each is padded by `dx` and `dy` pixels on both sides. One pass."""
    return merge_linked_boxes(boxes, *find_touching_pairs(boxes + np.array([-dx, -dy, dx, dy])))


def merge_nearby_boxes(boxes: list[Box], max_gap: int) -> list[Box]:
    """Merge `boxes` until no two are within `max_gap` pixels of each other."""
    merged = stack_boxes(boxes)
    while len((pairs := find_touching_pairs(merged + np.array([0, 0, max_gap, max_gap])))[0]):
        merged = merge_linked_boxes(merged, *pairs)
    return unstack_boxes(merged)


def _expand_ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Concatenate every `range(start, end)`. Return the index of each value's range, and the values."""
    counts = ends - starts
    range_indexes = np.repeat(np.arange(len(counts)), counts)
    return range_indexes, np.arange(len(range_indexes)) + (starts - np.cumsum(counts) + counts)[range_indexes]
