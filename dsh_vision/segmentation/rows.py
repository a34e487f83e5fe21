"""Grouping of boxed items into rows."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from typing import Protocol

from dsh_vision.geometry import Box, union_boxes

MIN_ROW_OVERLAP_RATIO = 0.5  # vertical, of the shorter box


class Boxed(Protocol):
    @property
    def box(self) -> Box: ...


def get_bounding_box(items: Iterable[Boxed]) -> Box:
    return union_boxes(item.box for item in items)


def group_rows[T: Boxed](items: Iterable[T]) -> list[list[T]]:
    """Group `items` that overlap vertically with the tallest of their row. Top to bottom, each row left to right."""
    rows: list[list[T]] = []
    row_top = row_bottom = 0
    for item in sorted(items, key=lambda item: item.box.top + item.box.bottom):
        _, top, _, bottom = item.box
        overlap = min(row_bottom, bottom) - max(row_top, top)
        if rows and overlap >= MIN_ROW_OVERLAP_RATIO * min(row_bottom - row_top, bottom - top):
            rows[-1].append(item)
            if bottom - top > row_bottom - row_top:
                row_top, row_bottom = top, bottom
        else:
            rows.append([item])
            row_top, row_bottom = top, bottom
    return [sorted(row, key=lambda item: item.box.left) for row in rows]


def find_nearest_index(sorted_values: Sequence[float], value: float) -> int:
    """Return the index of the element of `sorted_values` that is nearest to `value`."""
    index = bisect(sorted_values, value)
    neighbors = {max(index - 1, 0), min(index, len(sorted_values) - 1)}
    return min(neighbors, key=lambda neighbor: abs(sorted_values[neighbor] - value))
