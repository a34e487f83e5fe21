"""Link the branches of a skeleton across junctions and gaps, and find the paths between shapes.

Branch `index` has the ends `2 * index` and `2 * index + 1`, so `end ^ 1` is the opposite end. Costs are in degrees.
"""

import cmath
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.scene.charts.masks import Array
from dsh_vision.scene.graphs.skeleton import NO_JUNCTION, Branch
from dsh_vision.scene.graphs.types import Shape, get_point_distances, sample_points
from dsh_vision.segmentation.box_arrays import label_clusters

_DIRECTION_WINDOW_EMS = 0.9
_MAX_OVERLAP_EMS = 0.7  # of the branch that two lines share where they cross
_MAX_FORK_DEGREES = 115
_FORK_COST_RATIO = 0.3  # of the turn; lines do fork and merge, but they rarely turn where they cross
_MAX_GAP_EMS = 1.3
_MAX_CORNER_GAP_EMS = 0.9
_MAX_GAP_DEGREES = 45
_MAX_LABEL_GAP_EMS = 0.9
_MAX_CORNER_DEGREES = 110
_GAP_COST = 4
_MAX_CONTACT_EMS = 0.45
_MAX_PORT_GAP_EMS = 1.4
_MAX_SIDE_GAP_EMS = 0.8

_MAX_PATH_COST = 135


class Path(NamedTuple):
    """`ends` holds the end at which the path enters each of its branches."""

    cost: float
    ends: tuple[int, ...]

    @property
    def ports(self) -> tuple[int, int]:
        return self.ends[0], self.ends[-1] ^ 1


class Network:
    """`ports` maps each end that touches a shape to the shape's index."""

    def __init__(self, branches: Sequence[Branch], em: float) -> None:
        self._em = em
        self.branches = _contract_crossings(branches, _MAX_OVERLAP_EMS * em)
        self.ports: dict[int, int] = {}
        self._links: defaultdict[int, dict[int, float]] = defaultdict(dict)
        ends = range(2 * len(self.branches))
        self._positions = [complex(self.get_points(end)[0]) for end in ends]
        self._directions = [self._measure_direction(end) for end in ends]
        junctions = defaultdict(list)
        for end in ends:
            junctions[self.branches[end // 2].junctions[end % 2]].append(end)
        self._free_ends = junctions.pop(NO_JUNCTION, [])
        for junction_ends in junctions.values():
            self._link_junction(junction_ends)

    def get_points(self, end: int) -> Array:
        """Return the points of a branch, starting at `end`."""
        return self.branches[end // 2].points[:: -1 if end % 2 else 1]

    def get_direction(self, end: int) -> complex:
        """Return the unit vector that leaves a branch at `end`."""
        return self._directions[end]

    def _measure_direction(self, end: int) -> complex:
        points = self.get_points(end)[: round(_DIRECTION_WINDOW_EMS * self._em)]
        chord = complex(points[len(points) // 6] - points[-1])
        return chord / abs(chord) if chord else 1

    def measure_turn(self, first: int, second: int) -> float:
        """Return the degrees by which a line turns to leave the end `first` and enter the end `second`."""
        leaving, entering = self._directions[first], -self._directions[second]
        turn = abs(cmath.phase(entering / leaving))
        chord = self._positions[second] - self._positions[first]
        if abs(chord) > 4:
            detour = abs(cmath.phase(chord / leaving)) + abs(cmath.phase(entering / chord)) - turn
            turn += detour * min(1, abs(chord) / (2 * self._em))
        return math.degrees(turn)

    def _link_junction(self, ends: list[int]) -> None:
        if len(ends) == 1:
            self._free_ends += ends
        turns = {pair: self.measure_turn(*pair) for pair in permutations(ends, 2)}
        min_turns = {end: min((turn for pair, turn in turns.items() if pair[0] == end), default=0) for end in ends}
        for (first, second), turn in turns.items():
            if len(ends) == 2:
                self._links[first][second] = 0
            elif turn <= _MAX_FORK_DEGREES:
                regret = turn - max(min_turns[first], min_turns[second]) if len(ends) > 3 else 0
                self._links[first][second] = _FORK_COST_RATIO * turn + regret

    def attach_shapes(self, shapes: Sequence[Shape], shape_labels: Array, text_boxes: Sequence[Box]) -> None:
        """Turn each free end into a port, or link it to another across a gap or one of `text_boxes`.

        `shape_labels` is an image of the shapes' indexes plus 1.
        """
        self._add_ports(shapes, shape_labels, _MAX_CONTACT_EMS * self._em, 0.25 * self._em)
        self._link_gaps(_MAX_GAP_EMS, _MAX_GAP_DEGREES, text_boxes)
        self._add_ports(shapes, shape_labels, _MAX_PORT_GAP_EMS * self._em, _MAX_SIDE_GAP_EMS * self._em)
        self._link_gaps(_MAX_CORNER_GAP_EMS, _MAX_CORNER_DEGREES, [])

    def _add_ports(self, shapes: Sequence[Shape], shape_labels: Array, max_gap: float, max_side_gap: float) -> None:
        fan = np.arange(1, max_gap + 1)[:, None] * np.exp(1j * np.array([0, -0.5, 0.5]))
        touching = np.arange(1, max_side_gap + 2)[:, None] * np.exp(1j * np.array([-1, 1, -1.5, 1.5]))
        offsets = np.concatenate([fan.ravel(), touching.ravel()])
        for end in self._free_ends:
            if end in self.ports or self._links[end]:
                continue
            points = self._positions[end] + self._directions[end] * offsets
            labels = sample_points(shape_labels, points)
            hits = (labels[labels > 0] - 1).tolist()
            if not hits and max_gap > self._em:
                hits = [
                    index
                    for index, shape in enumerate(shapes)
                    if shape.is_icon and not get_point_distances(shape.box, points).all()
                ]
            if hits:
                self.ports[end] = hits[0]

    def _link_gaps(self, max_gap_ems: float, max_degrees: float, text_boxes: Sequence[Box]) -> None:
        """Link pairs of unconnected ends that are close to each other, or to the same one of `text_boxes`."""
        ends = [end for end in self._free_ends if end not in self.ports and not self._links[end]]
        positions = np.array([self._positions[end] for end in ends], complex)
        distances = np.abs(positions[:, None] - positions) / self._em
        close_pairs = np.argwhere(np.triu(distances <= max_gap_ems, 1)).tolist()
        max_turns = dict.fromkeys(map(tuple, close_pairs), max_degrees)
        for box in text_boxes:
            indexes = np.flatnonzero(get_point_distances(box, positions) <= _MAX_LABEL_GAP_EMS * self._em).tolist()
            max_turns |= dict.fromkeys(combinations(indexes, 2), _MAX_CORNER_DEGREES)
        gaps = []
        for (first_index, second_index), max_turn in max_turns.items():
            first, second = ends[first_index], ends[second_index]
            if first != second ^ 1 and (turn := self.measure_turn(first, second)) <= max_turn:
                cost = _GAP_COST + _FORK_COST_RATIO * turn + 2 * distances[first_index, second_index]
                gaps.append((cost, first, second))
        for cost, first, second in sorted(gaps):
            if not self._links[first] and not self._links[second]:
                self._links[first][second] = self._links[second][first] = cost

    def bridge_ports(self, first: int, second: int) -> None:
        """Let a line continue through the shape that has the ports `first` and `second`."""
        del self.ports[first], self.ports[second]
        self._links[first][second] = self._links[second][first] = 0

    def find_paths(self, port: int) -> Iterator[Path]:
        """Yield the cheapest path from `port` to each port that it reaches, cheapest first."""
        queue, visited = [Path(0, (port,))], set()
        while queue:
            path = heapq.heappop(queue)
            if (end := path.ends[-1]) in visited:
                continue
            visited.add(end)
            if end ^ 1 in self.ports:
                yield path
            for next_end, cost in self._links[end ^ 1].items():
                if path.cost + cost <= _MAX_PATH_COST and next_end ^ 1 not in path.ends:
                    heapq.heappush(queue, Path(path.cost + cost, (*path.ends, next_end)))

    def trace_path(self, path: Path) -> Array:
        """Return the points of `path`, about one pixel apart, with straight lines across junctions and gaps."""
        pieces = [self.get_points(path.ends[0])]
        for end in path.ends[1:]:
            start, stop = pieces[-1][-1], self._positions[end]
            pieces += [np.linspace(start, stop, round(abs(stop - start)) + 1)[1:-1], self.get_points(end)]
        return np.concatenate(pieces)


def _contract_crossings(branches: Sequence[Branch], max_length: float) -> list[Branch]:
    """Merge the junctions that a branch of up to `max_length` pixels connects, and remove that branch."""
    junctions = np.array([branch.junctions for branch in branches], np.int64).reshape(-1, 2)
    is_short = np.array([len(branch.points) <= max_length for branch in branches], bool) & junctions.all(axis=1)
    labels, indexes = np.unique(junctions, return_inverse=True)
    merged = labels[label_clusters(len(labels), *indexes[is_short].T)][indexes].tolist()
    return [
        Branch(branch.points, (first, second))
        for branch, (first, second), is_removed in zip(branches, merged, is_short, strict=True)
        if not is_removed and len(branch.points) > 1
    ]
