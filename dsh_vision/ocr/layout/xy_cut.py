"""A recursive XY-cut that chooses its cuts by pairwise order constraints."""

from bisect import bisect, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from dsh_vision.ocr.layout.options import ReadingOrderOptions

X_AXIS, Y_AXIS = 0, 1
MIN_BALANCED_ITEM_COUNT = 100  # above this, a forced cut avoids the outer tenths, which bounds the recursion depth


class Constraint(NamedTuple):
    """Item `first` is read before item `second`."""

    first: int
    second: int
    confidence: float  # 0 to 1


class _Cut(NamedTuple):
    rank: int  # the number of items before it
    gap: tuple[float, float]
    crossing_count: int  # of the items that it passes through
    violation: float  # the summed confidence of the constraints that it contradicts
    support: float  # and of those that it satisfies


@dataclass(frozen=True)
class XyCut:
    boxes: Sequence[Sequence[float]]  # of the items
    constraints: Sequence[Sequence[Constraint]]  # for each item, those in which it is `first`
    horizontals: Sequence[Sequence[float]]  # the boxes of the horizontal separators, sorted by top
    font_size: float
    options: ReadingOrderOptions

    def order_items(self) -> list[list[int]]:
        """Return the item indexes of each pane, in reading order."""
        panes: list[list[int]] = [[]]
        stack = [list(range(len(self.boxes)))]  # an empty list starts a pane
        while stack:
            items = stack.pop()
            if len(items) > 1:
                stack += reversed(self._split(items))
            elif items:
                panes[-1] += items
            else:
                panes.append([])
        return [pane for pane in panes if pane]

    def _split(self, items: list[int]) -> list[list[int]]:
        by_top, horizontal_cuts = self._find_cuts(items, Y_AXIS)
        if cuts := list(filter(self._is_clean, horizontal_cuts)):
            return self._merge_bands(_partition(by_top, cuts))
        by_left, vertical_cuts = self._find_cuts(items, X_AXIS)
        if cuts := list(filter(self._is_clean, vertical_cuts)):
            supported_cuts = [cut for cut in cuts if cut.support > self.options.min_support]
            return self._mark_panes(_partition(by_left, supported_cuts or cuts))
        margin = len(items) // 10 if len(items) > MIN_BALANCED_ITEM_COUNT else 0
        horizontal, vertical = (
            min(cuts[margin : len(cuts) - margin], key=self._get_cost) for cuts in (horizontal_cuts, vertical_cuts)
        )
        if self._get_cost(horizontal) <= self._get_cost(vertical):
            return _partition(by_top, [horizontal])
        return self._mark_panes(_partition(by_left, [vertical]))

    def _is_clean(self, cut: _Cut) -> bool:
        return not cut.crossing_count and cut.violation < self.options.max_violation

    def _get_cost(self, cut: _Cut) -> float:
        return float((cut.violation + self.options.crossing_cost * cut.crossing_count) / (1 + cut.support))

    def _find_cuts(self, items: list[int], axis: int) -> tuple[list[int], list[_Cut]]:
        """Return `items` sorted by their start on `axis`, and the cut between every two."""
        boxes = self.boxes
        items = sorted(items, key=lambda item: boxes[item][axis])
        ranks = {item: rank for rank, item in enumerate(items)}
        starts = [boxes[item][axis] for item in items]
        crossings, violations, supports = [0] * (len(items) + 1), [0.0] * len(items), [0.0] * len(items)
        for rank, item in enumerate(items):
            crossings[rank] += 1
            crossings[max(rank, bisect(starts, boxes[item][axis + 2]) - 1)] -= 1
            for _, second, confidence in self.constraints[item]:
                if (other_rank := ranks.get(second)) is not None:
                    steps = supports if rank < other_rank else violations
                    steps[min(rank, other_rank)] += confidence
                    steps[max(rank, other_rank)] -= confidence
        gaps = zip(accumulate((boxes[item][axis + 2] for item in items), max), starts[1:], strict=False)
        totals = accumulate(crossings), accumulate(violations), accumulate(supports)
        return items, list(map(_Cut, range(1, len(items)), gaps, *totals, strict=False))

    def _merge_bands(self, bands: list[list[int]]) -> list[list[int]]:
        """Extend a band of columns with the next bands that keep its gaps open: one column can outlast the others."""
        parts: list[list[int]] = []
        index = 0
        while index < len(bands):
            items, gaps = list(bands[index]), []
            index += 1
            if len(items) > 1 and index < len(bands):
                cuts = filter(self._is_clean, self._find_cuts(items, X_AXIS)[1])
                gaps = [cut.gap for cut in cuts if cut.support > self.options.min_support]
            first_index = index
            while gaps and index < len(bands) and (narrowed := self._narrow_gaps(gaps, bands[index - 1], bands[index])):
                items += bands[index]
                gaps = narrowed
                index += 1
            if index == first_index:
                parts.append(items)
                continue
            if parts and parts[-1] and all(self.boxes[item][2] <= gaps[0][0] for item in parts[-1]):
                items += parts.pop()  # the first column starts higher than the others
            columns: list[list[int]] = [[] for _ in range(len(gaps) + 1)]
            for item in items:
                columns[bisect(gaps, self.boxes[item][0], key=lambda gap: gap[0])].append(item)
            parts += self._mark_panes(columns)
        return parts

    def _narrow_gaps(
        self, gaps: list[tuple[float, float]], above: list[int], band: list[int]
    ) -> list[tuple[float, float]]:
        """Return what remains of `gaps` in `band`, which follows the band `above`."""
        boxes, members = self.boxes, set(band)
        top, bottom = max(boxes[item][3] for item in above), min(boxes[item][1] for item in band)
        if bottom - top > self.options.max_column_blank_font_sizes * self.font_size:
            return []
        first, last = (bisect_right(self.horizontals, y, key=lambda box: box[1]) for y in (top, bottom))
        obstacles = [(box[0], box[2]) for box in self.horizontals[first:last]]
        obstacles += [(boxes[item][0], boxes[item][2]) for item in band]
        obstacles += [  # an item above that is read before an item at its left in `band`
            (boxes[second][2], boxes[item][0])
            for item in above
            for _, second, _ in self.constraints[item]
            if second in members and boxes[second][2] < boxes[item][0]
        ]
        obstacles.sort()
        remaining = []
        for left, right in gaps:
            parts, start = [], left
            for obstacle_left, obstacle_right in obstacles:
                if obstacle_left < right and obstacle_right > start:
                    parts.append((start, obstacle_left))
                    start = obstacle_right
            start, end = max([*parts, (start, right)], key=lambda part: part[1] - part[0])
            if start < end:
                remaining.append((start, end))
        return remaining

    def _mark_panes(self, columns: list[list[int]]) -> list[list[int]]:
        """Make each of `columns` a pane, unless they are the parts of a single row."""
        boxes = [self.boxes[item] for column in columns for item in column]
        height = max(box[3] for box in boxes) - min(box[1] for box in boxes)
        if len(boxes) == len(columns) and height < self.options.max_row_height_font_sizes * self.font_size:
            return columns
        return [[], *(part for column in columns for part in (column, []))]


def _partition(items: list[int], cuts: Sequence[_Cut]) -> list[list[int]]:
    return [items[start:end] for start, end in pairwise([0, *(cut.rank for cut in cuts), len(items)])]
