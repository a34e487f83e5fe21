"""Remove long row ranges that are identical in both images, so that the cost depends on the changes, not the height.

Both images lose the same number of rows, which preserves every offset.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import xxhash

from dsh_vision.diff.options import RowCollapseOptions
from dsh_vision.geometry import Box
from dsh_vision.images.operations import Ints, Pixels, find_spans


class SharedRowRange(NamedTuple):
    tops: tuple[int, int]  # in each image
    height: int
    line_count: int  # of text, estimated from the row hashes


class CollapseBoundary(NamedTuple):
    """The row of a collapsed image at which `line_count` text lines were removed."""

    row: int
    line_count: int


class CollapsedImage:
    """`pixels` without the rows of `ranges`. `image_index` is 0 for the earlier image and 1 for the later."""

    def __init__(self, pixels: Pixels, ranges: list[SharedRowRange], image_index: int) -> None:
        self._ranges = [(shared.tops[image_index], shared.height) for shared in ranges]
        starts = [0, *(top + height for top, height in self._ranges)]
        ends = [*(top for top, _ in self._ranges), len(pixels)]
        parts = [pixels[start:end] for start, end in zip(starts, ends, strict=True)]
        self.pixels = np.concatenate(parts) if ranges else pixels
        self.boundaries = tuple(
            CollapseBoundary(self._collapse_row(shared.tops[image_index]), shared.line_count) for shared in ranges
        )

    def collapse_box(self, box: Box) -> Box:
        return Box(box.left, self._collapse_row(box.top), box.right, self._collapse_row(box.bottom))

    def restore_box(self, box: Box) -> Box:
        return Box(box.left, self._restore_row(box.top), box.right, self._restore_row(box.bottom - 1) + 1)

    def _collapse_row(self, row: int) -> int:
        return row - sum(min(max(row - top, 0), height) for top, height in self._ranges)

    def _restore_row(self, row: int) -> int:
        for top, height in self._ranges:
            row += height * (row >= top)
        return row


def find_shared_row_ranges(before: Pixels, after: Pixels, options: RowCollapseOptions) -> list[SharedRowRange]:
    """Return the ranges to collapse, ordered from top to bottom in both images."""
    width = before.shape[1]
    if width != after.shape[1]:
        return []
    old, new = _hash_rows(before), _hash_rows(after)
    context = min(max(int(width * options.context_width_ratio), options.min_context_px), options.max_context_px)
    margins = _find_equal_margins(old, new, round(options.margin_context_ratio * context))
    return sorted(_add_inner_ranges(margins, old, new, context, options))


def _find_equal_margins(old: Ints, new: Ints, min_context: int) -> list[SharedRowRange]:
    """Return the rows above the first and below the last difference, except for a context as tall as those between."""
    if len(old) != len(new) or not len(rows := np.flatnonzero(old != new)):
        return []
    first, last = int(rows[0]), int(rows[-1]) + 1
    context = max(min_context, last - first)
    spans = (0, first - context), (last + context, len(old))
    return [SharedRowRange((start, start), end - start, 0) for start, end in spans if start < end]


def _add_inner_ranges(
    margins: list[SharedRowRange], old: Ints, new: Ints, context: int, options: RowCollapseOptions
) -> list[SharedRowRange]:
    """Return `margins` and the long runs of equal rows at any offset, without `context` rows at each of their ends."""
    if min(len(old), len(new)) < 4 * context:
        return margins
    (old_unique, old_rows), (new_unique, new_rows) = _find_unique_rows(old), _find_unique_rows(new)
    _, old_indexes, new_indexes = np.intersect1d(old_unique, new_unique, assume_unique=True, return_indices=True)
    offset_counts = Counter((new_rows[new_indexes] - old_rows[old_indexes]).tolist())
    candidates = []
    for dy, _ in offset_counts.most_common(options.max_offset_count):
        first, last = max(0, -dy), min(len(old), len(new) - dy)
        runs = find_spans(old[first:last] == new[first + dy : last + dy]) + first
        for start, end in runs[runs[:, 1] - runs[:, 0] > 3 * context].tolist():
            if dy:  # the context that stays must have content, to show the move
                content_rows = old_rows[(start <= old_rows) & (old_rows < end)]
                start, end = (int(content_rows.min()), int(content_rows.max())) if len(content_rows) else (0, 0)
            if end - start > 3 * context and (
                shared := _trim_to_blank_rows(old, start + context, end - context, dy, options)
            ):
                candidates.append(shared)
    ranges: list[SharedRowRange] = []
    for shared in sorted(margins + candidates, key=lambda shared: -shared.height):
        if all(_is_above(shared, other, context) or _is_above(other, shared, context) for other in ranges):
            ranges.append(shared)
    return ranges


def _hash_rows(pixels: Pixels) -> Ints:
    return np.array([xxhash.xxh3_64_intdigest(row) for row in np.ascontiguousarray(pixels)], np.uint64)


def _find_unique_rows(hashes: Ints) -> tuple[Ints, Ints]:
    """Return the hashes that occur exactly once, and their row indexes."""
    values, rows, counts = np.unique(hashes, return_index=True, return_counts=True)
    return values[counts == 1], rows[counts == 1]


def _trim_to_blank_rows(
    hashes: Ints, start: int, end: int, dy: int, options: RowCollapseOptions
) -> SharedRowRange | None:
    """Trim rows `start` to `end` to begin and end at equal blank rows, so that the boundary splits no element."""
    rows = hashes[start:end]
    is_repeated = rows == hashes[start - 1 : end - 1]
    if not is_repeated.any():  # a photo: if it has moved, its lines cannot be counted
        return None if dy else SharedRowRange((start, start), end - start, 0)
    blank_hash = Counter(rows[is_repeated].tolist()).most_common(1)[0][0]
    first, last = np.flatnonzero(is_repeated & (rows == np.uint64(blank_hash)))[[0, -1]].tolist()
    content_runs = find_spans(~(is_repeated & np.roll(is_repeated, 1))[first:last])
    line_count = int(np.count_nonzero(content_runs[:, 1] - content_runs[:, 0] >= options.min_line_height_px))
    return SharedRowRange((start + first, start + first + dy), last - first, line_count)


def _is_above(upper: SharedRowRange, lower: SharedRowRange, gap: int) -> bool:
    return all(top + upper.height + gap <= lower_top for top, lower_top in zip(upper.tops, lower.tops, strict=True))
