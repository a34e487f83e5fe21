"""Table regions and rows from the network's relations, and columns from geometry."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import Flags, Floats, Ints
from dsh_vision.ocr.layout.clustering import FORCED_WEIGHT, cluster_nodes, get_edges
from dsh_vision.ocr.layout.graph import DOWN, LEFT, NO_NEIGHBOR, RIGHT, UP
from dsh_vision.ocr.layout.network import Relations
from dsh_vision.ocr.layout.options import TableOptions


class Grid(NamedTuple):
    cells: list[list[list[int]]]  # node indexes, by row and column
    header_row_count: int

    @property
    def nodes(self) -> list[int]:
        return [node for row in self.cells for cell in row for node in cell]


class _Segment(NamedTuple):
    """The nodes of one row that overlap horizontally: a cell, or a part of one."""

    left: float
    right: float
    nodes: list[int]


class _Gaps(NamedTuple):
    """The intervals between adjacent cells."""

    starts: Floats
    ends: Floats
    votes: Floats
    is_header: Flags


def find_table_regions(relations: Relations, options: TableOptions) -> list[list[int]]:
    """Return the nodes of each table candidate."""
    nodes = np.flatnonzero(relations.is_in_table > options.min_member_logit).tolist()
    clusters = cluster_nodes(nodes, get_edges(relations.neighbors, relations.is_same_table, nodes))
    return [nodes for nodes in clusters if len(nodes) > 2 and relations.is_in_table[nodes].mean() > 0]


@dataclass(frozen=True)
class TableFinder:
    boxes: Floats  # of the nodes
    verticals: Floats  # the boxes of the vertical separators
    relations: Relations
    is_screen: bool
    options: TableOptions

    def find_tables(self) -> Iterator[Grid]:
        is_used = np.zeros(len(self.boxes), bool)
        for region in sorted(find_table_regions(self.relations, self.options), key=len, reverse=True):
            for direction in LEFT, RIGHT:
                while column := self._find_missed_column(region, direction):
                    region += column
            nodes = [
                node
                for node in self._add_enclosed_nodes(region + self._find_missed_header(region))
                if not is_used[node]
            ]
            grid = self._build_grid(nodes) if len(nodes) >= self.options.min_cell_count else None
            if grid and sum(sum(map(bool, row)) > 1 for row in grid.cells) > 1:
                is_used[nodes] = True
                yield grid

    def _find_missed_column(self, region: list[int], direction: int) -> list[int]:
        """Return the nodes beside `region` if nearly every row continues there and the network does not exclude it."""
        boxes, options = self.boxes, self.options
        neighbors = self.relations.neighbors[region, direction]
        is_outermost = ~np.isin(neighbors, region)
        edge, beside = np.array(region)[is_outermost], neighbors[is_outermost]
        max_offset = options.max_row_offset_font_sizes * np.median(boxes[region, 3] - boxes[region, 1])
        is_level = (beside != NO_NEIGHBOR) & (abs(boxes[beside, 3] - boxes[edge, 3]) <= max_offset)
        if is_level.sum() < max(options.min_cell_count, options.min_continued_row_ratio * len(edge)):
            return []
        is_possible = self.relations.is_same_table[edge[is_level], direction].mean() > options.min_column_logit
        return list(set(beside[is_level].tolist())) if is_possible else []

    def _find_missed_header(self, region: list[int]) -> list[int]:
        """Return the nodes directly above `region` if they form one more row, aligned with its columns."""
        boxes, neighbors, options = self.boxes, self.relations.neighbors, self.options
        font_size = np.median(boxes[region, 3] - boxes[region, 1])
        first_row = np.array(region)[boxes[region, 1] < boxes[region, 1].min() + font_size / 2]
        above, below = neighbors[first_row, UP], neighbors[first_row, DOWN]
        if NO_NEIGHBOR in above or len(set(above)) < 2 or np.ptp(boxes[above, 3]) > font_size / 2:
            return []
        pitch = np.median(boxes[below, 1] - boxes[first_row, 1])
        is_near = (boxes[first_row, 1] - boxes[above, 1]).max() < options.max_header_pitch_ratio * pitch
        offsets = boxes[above, ::2] - boxes[first_row, ::2]
        is_aligned = np.minimum(abs(offsets).min(axis=1), abs(offsets.mean(axis=1))) < font_size / 3
        has_columns = set(above[is_aligned]) == set(above) and len(set(above)) >= len(first_row) / 2
        return list(set(above.tolist())) if is_near and has_columns else []

    def _add_enclosed_nodes(self, region: list[int]) -> list[int]:
        """Add the nodes within the bounding box of `region`, except those that are clearly on another layer.

        A word that follows a member is always a member.
        """
        centers = (self.boxes[:, :2] + self.boxes[:, 2:]) / 2
        is_inside = (centers >= self.boxes[region, :2].min(axis=0)) & (centers <= self.boxes[region, 2:].max(axis=0))
        is_member = is_inside.all(axis=1) & (self.relations.is_in_table > self.options.min_member_logit)
        is_member[region] = True
        for node in sorted(np.flatnonzero(is_inside.all(axis=1) & ~is_member), key=lambda node: self.boxes[node, 0]):
            left, top, _, bottom = self.boxes[node]
            if (previous := self.relations.neighbors[node, LEFT]) != NO_NEIGHBOR and is_member[previous]:
                is_member[node] = left - self.boxes[previous, 2] <= self.options.max_word_gap_font_sizes * (
                    bottom - top
                )
        nodes: list[int] = np.flatnonzero(is_member).tolist()
        return nodes

    def _build_grid(self, nodes: list[int]) -> Grid:
        font_size = float(np.median(self.boxes[nodes, 3] - self.boxes[nodes, 1]))
        rows = self._find_rows(nodes, font_size)
        header_row_count = len(list(takewhile(lambda row: self.relations.is_header[row].mean() > 0, rows[:-1])))
        segment_rows = list(map(self._find_segments, rows))
        boundaries = self._find_column_boundaries(segment_rows, header_row_count, font_size)
        cells: list[list[list[int]]] = [[[] for _ in range(len(boundaries) + 1)] for _ in rows]
        for row, segments in zip(cells, segment_rows, strict=True):
            for left, right, members in segments:  # a spanning cell goes into its first column
                row[bisect(boundaries, min(left + font_size / 2, (left + right) / 2))] += members
        columns = [column for column in zip(*cells, strict=True) if any(column)]
        return Grid(list(map(list, zip(*columns, strict=True))), header_row_count)

    def _find_rows(self, nodes: list[int], font_size: float) -> list[list[int]]:
        """Cluster `nodes` by the network's votes. Nodes on one baseline or between the lines of a cell share a row."""
        center_ys = dict(zip(nodes, self.boxes[nodes, 1::2].mean(axis=1).tolist(), strict=True))
        max_offset = self.options.max_row_offset_font_sizes * font_size
        ordered = sorted(nodes, key=center_ys.__getitem__)
        aligned = ((a, b, FORCED_WEIGHT) for a, b in pairwise(ordered) if center_ys[b] - center_ys[a] < max_offset)
        edges = chain(aligned, get_edges(self.relations.neighbors, self.relations.is_same_row, nodes))
        clusters = [sorted(cluster, key=center_ys.__getitem__) for cluster in cluster_nodes(nodes, edges)]
        rows: list[list[int]] = []
        last_y = -np.inf
        min_pitch = self.options.min_row_pitch_font_sizes * font_size if self.is_screen else 0
        for cluster in sorted(clusters, key=lambda cluster: center_ys[cluster[0]]):
            if center_ys[cluster[0]] > last_y + min_pitch:
                rows.append([])
            rows[-1] += cluster
            last_y = max(last_y, center_ys[cluster[-1]])
        return rows

    def _find_segments(self, row: list[int]) -> list[_Segment]:
        segments: list[_Segment] = []
        for (left, right), node in sorted(zip(self.boxes[row, ::2].tolist(), row, strict=True)):
            if segments and left < segments[-1].right - 1:
                last = segments.pop()
                segments.append(_Segment(last.left, max(last.right, right), [*last.nodes, node]))
            else:
                segments.append(_Segment(left, right, [node]))
        return segments

    def _get_boundary_vote(self, first: _Segment, second: _Segment) -> float:
        """Return a value from -1 if two adjacent segments are one cell to 1 if they are two."""
        neighbors, logits = self.relations.neighbors, self.relations.is_same_block
        votes = [logits[node, RIGHT] for node in first.nodes if neighbors[node, RIGHT] in second.nodes]
        votes += [logits[node, LEFT] for node in second.nodes if neighbors[node, LEFT] in first.nodes]
        return -float(np.tanh(sum(votes) / len(votes) / 2)) if votes else 1

    def _find_column_boundaries(
        self, rows: Sequence[list[_Segment]], header_row_count: int, font_size: float
    ) -> list[float]:
        """Choose the fewest x positions that separate the adjacent cells of every row.

        A gap between two cells votes for only one boundary, so a left-aligned header and its right-aligned
        values share a column. Text that a boundary would cross votes against it.
        """
        options = self.options
        segments = [(*segment[:2], index) for index, row in enumerate(rows) for segment in row]
        lefts, rights, row_indexes = np.array(segments).T
        origin, width = lefts.min(), int(rights.max() - lefts.min()) + 3

        def sum_intervals(starts: Floats, ends: Floats, weights: Floats) -> Floats:
            steps = [np.bincount((xs - origin).round().astype(int), weights, width) for xs in (starts, ends + 1)]
            return np.cumsum(steps[0] - steps[1])

        is_gap = row_indexes[1:] == row_indexes[:-1]
        starts, ends = np.minimum(rights[:-1], lefts[1:])[is_gap], lefts[1:][is_gap]
        votes = np.array([self._get_boundary_vote(*pair) for row in rows for pair in pairwise(row)])
        is_header_gap = row_indexes[1:][is_gap] == header_row_count - 1
        # A row with few cells is usually a title or a group header, which spans columns.
        cell_counts = np.array(list(map(len, rows)))[row_indexes.astype(int)]
        crossing_costs = np.where(cell_counts > np.median(cell_counts) / 2, 1, options.spanning_row_cost)
        inset = np.minimum(options.max_overflow_font_sizes * font_size, (rights - lefts) / 2)
        costs = sum_intervals(lefts + inset, rights - inset, crossing_costs)
        costs -= sum_intervals(starts, ends, np.minimum(votes, 0))
        boundaries = [x for x in self._find_borders(rows) if costs[int(x - origin)] < len(rows) / 2]
        is_open = votes > 0
        for x in boundaries:
            is_open &= (starts > x + 1) | (ends < x - 1)
        unlabeled_cost = options.unlabeled_column_cost_ratio * len(rows) * bool(header_row_count)
        # The candidates are the centers of the local maxima of the votes.
        scores = (sum_intervals(starts, ends, votes * is_open) - costs).round(4)
        run_starts = np.flatnonzero(np.diff(scores, prepend=np.inf))
        run_scores = np.pad(scores[run_starts], 1, constant_values=options.min_boundary_gain)
        is_peak = run_scores[1:-1] > np.maximum(run_scores[:-2], run_scores[2:]).clip(options.min_boundary_gain)
        offsets = (run_starts + np.append(run_starts[1:], width) - 1)[is_peak] // 2
        starts, ends = (starts[is_open] - origin).round(), (ends[is_open] - origin).round()
        gaps = _Gaps(starts, ends, votes[is_open], is_header_gap[is_open])
        selected = _select_boundaries(offsets, costs[offsets] + options.min_boundary_gain, gaps, unlabeled_cost)
        return sorted(boundaries + [float(origin + offset) for offset in selected])

    def _find_borders(self, rows: Sequence[list[_Segment]]) -> list[float]:
        """Return the x of the vertical separators that cover most of the table's height."""
        boxes = self.boxes[[node for row in rows for segment in row for node in segment.nodes]]
        (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        xs = self.verticals[:, ::2].mean(axis=1)
        coverage = np.minimum(self.verticals[:, 3], bottom) - np.maximum(self.verticals[:, 1], top)
        is_border = (xs > left) & (xs < right) & (coverage > self.options.min_border_coverage_ratio * (bottom - top))
        borders: list[float] = xs[is_border].tolist()
        return borders


def _select_boundaries(xs: Ints, costs: Floats, gaps: _Gaps, unlabeled_cost: float) -> list[int]:
    """Return the subset of the ascending `xs` with the most votes less `costs`, by dynamic programming.

    Each gap votes for the first boundary in it. A boundary that gets no header's vote costs `unlabeled_cost` more.
    """
    positions = np.append(-1, xs)  # index 0 stands for no previous boundary
    totals, previous = np.zeros(len(positions)), np.zeros(len(positions), int)
    for index, (x, cost) in enumerate(zip(xs, costs, strict=True), 1):
        members = np.flatnonzero((gaps.starts <= x) & (x <= gaps.ends))
        is_first = gaps.starts[members] > positions[:index, None]
        gains = is_first @ gaps.votes[members] - cost - unlabeled_cost * ~(is_first @ gaps.is_header[members])
        previous[index] = np.argmax(totals[:index] + gains)
        totals[index] = np.max(totals[:index] + gains)
    selected, index = [], int(np.argmax(totals))
    while index:
        selected.append(int(positions[index]))
        index = int(previous[index])
    return selected
