"""Queries on the horizontal and vertical separators of a page."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.ocr.layout.options import SeparatorOptions
from dsh_vision.segmentation.box_arrays import get_heights, get_widths, merge_padded_boxes, stack_boxes, unstack_boxes


class Separators:
    """`horizontals` are sorted by top. `pane_borders` are the vertical separators that no table rows cross."""

    def __init__(self, boxes: Iterable[Box], line_height: float, options: SeparatorOptions) -> None:
        self._line_height, self._options = line_height, options
        separators = stack_boxes(boxes)
        is_horizontal = get_widths(separators) > get_heights(separators)
        # Merge the two edges of a thick separator, and the pieces of a broken one.
        max_break = max(2, int(options.max_break_line_heights * line_height))
        horizontals = merge_padded_boxes(separators[is_horizontal], max_break, 2)
        self.horizontals = horizontals[np.argsort(horizontals[:, 1])]
        self.verticals = verticals = merge_padded_boxes(separators[~is_horizontal], 2, max_break)
        self._long_verticals = verticals[get_heights(verticals) > options.min_vertical_line_heights * line_height]
        self.pane_borders = [
            part for box in unstack_boxes(self._long_verticals) for part in self._find_pane_borders(box)
        ]

    def _find_pane_borders(self, vertical: Box) -> list[Box]:
        left, top, right, bottom = vertical
        margin = int(self._line_height / 2)
        crossings = self.find_horizontals(left - margin, right + margin, top + margin, bottom - margin)
        ys = [top, *(crossing.top for crossing in crossings), bottom]
        heights = np.diff(ys)
        heights = heights[heights > margin]  # a thick separator has two edges
        if len(heights) > 1 and heights.mean() < self._options.max_table_row_line_heights * self._line_height:
            return []
        if len(heights) > 1 and heights.max() < self._options.max_grid_row_height_ratio * heights.min():
            # A grid of panes is read row by row.
            return [Box(left, y + margin, right, end - margin) for y, end in pairwise(ys) if end - y > margin]
        return [vertical]

    def find_horizontals(self, left: float, right: float, top: float, bottom: float) -> list[Box]:
        """Return the horizontal separators that span `left` to `right` between `top` and `bottom`, topmost first."""
        lefts, tops, rights, bottoms = self.horizontals.T
        return unstack_boxes(self.horizontals[(lefts <= left) & (rights >= right) & (bottoms > top) & (tops < bottom)])

    def has_horizontal_between(self, upper: Box, lower: Box) -> bool:
        """Return whether a separator between the two boxes spans the width of either."""
        return any(
            self.find_horizontals(box.left, box.right, upper.bottom - 1, lower.top + 1) for box in (upper, lower)
        )

    def has_border_between(self, first: Box, second: Box) -> bool:
        """Return whether a pane border lies between the two boxes and reaches both vertically."""
        gap_left, gap_right = min(first.right, second.right), max(first.left, second.left)
        top, bottom = min(first.bottom, second.bottom), max(first.top, second.top)
        return gap_left < gap_right and any(
            gap_left <= border.left and border.right <= gap_right + 1 and border.top < top and border.bottom > bottom
            for border in self.pane_borders
        )

    def is_corner(self, box: Box) -> bool:
        """Return whether `box` is the rounded corner between a horizontal and a vertical separator."""
        radius = 2 * max(box.width, box.height, 8)
        top_left, bottom_right = np.array([box.left, box.top]), np.array([box.right, box.bottom])
        return all(
            ((boxes[:, :2] <= bottom_right + padding) & (boxes[:, 2:] >= top_left - padding)).all(axis=1).any()
            for boxes, padding in ((self.horizontals, [radius, 2]), (self._long_verticals, [2, radius]))
        )
