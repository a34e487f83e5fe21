"""Running text, whose geometry overrides the layout network: level lines in columns resemble a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dsh_vision.images.operations import Flags, Floats, Ints
from dsh_vision.ocr.layout.fragments import Fragment
from dsh_vision.ocr.layout.graph import DOWN, LEFT, NO_NEIGHBOR, RIGHT, UP
from dsh_vision.ocr.layout.network import MAX_LOGIT, Relations
from dsh_vision.ocr.layout.options import RunningTextOptions


@dataclass(frozen=True)
class RunningText:
    """The methods change `relations` in place."""

    fragments: Sequence[Fragment]
    fragment_boxes: Floats
    horizontals: Floats  # the boxes of the horizontal separators
    relations: Relations
    options: RunningTextOptions

    def release_columns(self, region: list[int]) -> None:
        """If the table candidate `region` is running text, let it be read column by column."""
        options, relations, nodes = self.options, self.relations, np.array(region)
        if len(region) < options.min_line_count:
            return
        full_nodes = nodes[self._is_full(nodes, DOWN, options.max_raggedness_ratio)]
        texts = {self.fragments[node].line.text for node in full_nodes}
        is_varied = len(texts) >= options.min_distinct_ratio * len(full_nodes)
        if len(full_nodes) < options.min_full_line_ratio * len(nodes) or not is_varied or self._is_ruled(nodes):
            return
        widths = self._boxes[:, 2] - self._boxes[:, 0]
        is_spanning = widths > options.max_width_ratio * np.quantile(widths[full_nodes], 0.9)
        relations.is_in_table[nodes] = -MAX_LOGIT
        relations.is_right_before_down[nodes] = relations.is_up_before_left[nodes] = -MAX_LOGIT
        for side in UP, DOWN:
            is_linked = (
                self._is_stacked(nodes, side) & ~is_spanning[nodes] & ~is_spanning[relations.neighbors[nodes, side]]
            )
            relations.is_same_block[nodes, side] = np.where(is_linked, MAX_LOGIT, -MAX_LOGIT)
        for side in LEFT, RIGHT:
            relations.is_same_block[nodes, side] = -MAX_LOGIT

    def join_justified_lines(self) -> None:
        """Keep consecutive justified lines outside tables in one paragraph, however loosely they are spaced."""
        nodes = np.flatnonzero(self.relations.is_in_table < 0)
        for side in UP, DOWN:
            is_justified = self._is_full(nodes, side, self.options.max_justified_raggedness_ratio)
            is_justified &= self._is_full(nodes, UP + DOWN - side, self.options.max_justified_raggedness_ratio)
            self.relations.is_same_block[nodes[is_justified], side] = 3 * MAX_LOGIT

    @cached_property
    def _boxes(self) -> Floats:
        """Return `fragment_boxes`, united where a line was split at a space that is in no column gap."""
        boxes, neighbors = self.fragment_boxes.copy(), self.relations.neighbors
        start = 0
        for previous, node in pairwise(range(len(boxes))):
            if self.fragments[previous].source is self.fragments[node].source:
                left, top, _, bottom = self.fragment_boxes[node]
                offset = abs(self.fragment_boxes[neighbors[node, [UP, DOWN]], 0] - left).min()
                gap = left - self.fragment_boxes[previous, 2]
                is_aligned = offset <= self.options.max_alignment_font_sizes * (bottom - top)
                if 0 < gap <= self.options.max_space_font_sizes * (bottom - top) and not is_aligned:
                    boxes[start : node + 1, ::2] = boxes[start, 0], boxes[node, 2]
                    continue
            start = node
        return boxes

    def _is_full(self, nodes: Ints, side: int, max_raggedness_ratio: float) -> Flags:
        """Return whether each of `nodes` is a wide line of words, about as long as the next line on `side`."""
        boxes = self._boxes
        widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
        width_ratios = widths[self.relations.neighbors[nodes, side]] / widths[nodes]
        is_wide = widths[nodes] >= self.options.min_width_font_sizes * heights[nodes]
        is_full: Flags = is_wide & self._is_stacked(nodes, side) & (abs(width_ratios - 1) <= max_raggedness_ratio)
        is_full[is_full] = [self._is_wordy(self.fragments[node].source.text) for node in nodes[is_full]]
        return is_full

    def _is_wordy(self, text: str) -> bool:
        """Dates, hashes and paths also have equal widths, but are not words."""
        has_words = not text.isascii() or text.count(" ") >= self.options.min_space_count
        return has_words and sum(map(str.isalpha, text)) >= self.options.min_letter_ratio * len(text)

    def _is_stacked(self, nodes: Ints, side: int) -> Flags:
        """Return whether the neighbor of each of `nodes` on `side` is the adjacent line of the same column."""
        boxes, neighbors = self._boxes, self.relations.neighbors[nodes, side]
        indents, pitches = abs(boxes[neighbors, :2] - boxes[nodes, :2]).T / (boxes[nodes, 3] - boxes[nodes, 1])
        is_near = (indents <= self.options.max_indent_font_sizes) & (pitches <= self.options.max_pitch_font_sizes)
        is_stacked: Flags = is_near & (neighbors != NO_NEIGHBOR)
        return is_stacked

    def _is_ruled(self, nodes: Ints) -> bool:
        """Return whether several separators pass through most of the width of `nodes`, as between table rows."""
        (left, top), (right, bottom) = self._boxes[nodes, :2].min(axis=0), self._boxes[nodes, 2:].max(axis=0)
        overlaps = np.minimum(self.horizontals[:, 2], right) - np.maximum(self.horizontals[:, 0], left)
        is_inside = (self.horizontals[:, 1] > top) & (self.horizontals[:, 3] < bottom)
        is_long = overlaps > self.options.min_rule_width_ratio * (right - left)
        return int((is_inside & is_long).sum()) >= self.options.min_rule_count
