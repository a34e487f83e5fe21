"""Select the arrows among the paths of a network."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, permutations
from statistics import median
from typing import NamedTuple

import numpy as np

from dsh_vision.scene.charts.masks import Array, get_box_distance
from dsh_vision.scene.graphs.arrowheads import measure_radii, score_arrowhead
from dsh_vision.scene.graphs.network import Network, Path
from dsh_vision.scene.graphs.types import Route, Shape, compute_normals, sample_points

_MIN_HEAD_SCORE_MARGIN = 0.15  # over the other end of the line
_MIN_CLEAN_HEAD_SCORE = 0.92
_MIN_LABEL_HEAD_SCORE = 0.85
_MIN_WEAK_HEAD_SCORE = 0.6
_MIN_WEAK_HEAD_SCORE_MARGIN = 0.33
_MAX_SHORT_LENGTH_EMS = 2.2
_MAX_LABEL_HEIGHT_EMS = 3.6
_MAX_FORKED_COST = 62
_MIN_LENGTH_EMS = 0.7
_MIN_LOOP_LENGTH_EMS = 3
_MIN_OWN_LENGTH_EMS = 1.2  # that an arrow shares with no other
_MAX_LABEL_HEIGHT_RATIO = 0.9  # of the median node
_MIN_PARALLEL_COSINE = 0.85
_MAX_PATHS_PER_PORT = 12
_SIDE_OFFSETS_EMS = -0.8, -0.7, -0.6, -0.5, 0.5, 0.6, 0.7, 0.8
_MAX_ADJOINING_GAP_EMS = 0.4
_MAX_OCCUPIED_RATIO = 0.35
_MAX_SHARED_PORT_EMS = 0.6
_MAX_HEADLESS_SCORE = 0.25
_MAX_HIDDEN_TURN_DEGREES = 12


class _Candidate(NamedTuple):
    path: Path
    points: Array
    head_scores: tuple[float, float]  # at the start and at the end

    @property
    def head_count(self) -> int:
        low, high = sorted(self.head_scores)
        if high >= _MIN_CLEAN_HEAD_SCORE:
            return 1 if high - low >= _MIN_HEAD_SCORE_MARGIN else 2
        return int(high >= _MIN_WEAK_HEAD_SCORE and high - low >= _MIN_WEAK_HEAD_SCORE_MARGIN)

    @property
    def has_clean_head(self) -> bool:
        return max(self.head_scores) >= _MIN_LABEL_HEAD_SCORE

    @property
    def head_port(self) -> int:
        return self.path.ports[self.head_scores[1] > self.head_scores[0]]


class RouteSelector:
    """`strokes` is the mask in which arrowheads are matched."""

    def __init__(self, network: Network, shapes: Sequence[Shape], strokes: Array, em: float) -> None:
        self._network, self._shapes, self._strokes, self._em = network, shapes, strokes, em
        self._head_scores: dict[tuple[complex, complex], float] = {}
        self._used_branches: set[int] = set()
        self._label_frames: set[int] = set()

    def select_routes(self) -> tuple[list[Route], int]:
        """Return the arrows, and the number of further lines that touch a shape."""
        candidates = self._find_candidates()
        for bridge_shapes in (self._bridge_label_frames, self._bridge_hidden_lines):
            if bridge_shapes(candidates):
                candidates = self._find_candidates()
        candidates = [
            candidate
            for candidate in candidates
            if self._label_frames.isdisjoint(map(self._network.ports.get, candidate.path.ports))
        ]
        arrows = [candidate for candidate in candidates if candidate.head_count == 1]
        cheap_arrows = [arrow for arrow in arrows if arrow.path.cost <= _MAX_FORKED_COST]
        selected: list[_Candidate] = []
        used_ports: set[int] = set()
        for arrow in cheap_arrows:
            if used_ports.isdisjoint(arrow.path.ports):
                used_ports.update(arrow.path.ports)
                selected.append(self._use_branches(arrow))
        selected += [self._use_branches(arrow) for arrow in cheap_arrows if self._has_own_length(arrow)]
        for candidate in candidates:
            if (
                candidate.head_count == 2
                and candidate.path.cost <= _MAX_FORKED_COST
                and self._has_own_length(candidate)
            ):
                selected += map(self._use_branches, self._resolve_two_heads(candidate, arrows))
        routes = [route for candidate in selected for route in self._build_routes(candidate)]
        return routes, self._count_unused_lines()

    def _find_candidates(self) -> list[_Candidate]:
        """Return a candidate for each connected pair of ports, cheapest first."""
        ports = self._network.ports
        paths: dict[frozenset[int], Path] = {}
        for port in ports:
            for path in islice(self._network.find_paths(port), _MAX_PATHS_PER_PORT):
                paths.setdefault(frozenset(path.ports), path)
        candidates = []
        for path in sorted(paths.values()):
            points = self._network.trace_path(path)
            is_loop = ports[path.ports[0]] == ports[path.ports[1]]
            min_length_ems = _MIN_LOOP_LENGTH_EMS if is_loop else _MIN_LENGTH_EMS
            if len(points) >= min_length_ems * self._em and (len(path.ends) == 1 or not is_loop):
                candidates.append(_Candidate(path, points, self._score_heads(points)))
        return candidates

    def _score_heads(self, points: Array) -> tuple[float, float]:
        first, last = self._score_head(points), self._score_head(points[::-1])
        if len(points) <= _MAX_SHORT_LENGTH_EMS * self._em and min(first, last) >= _MIN_WEAK_HEAD_SCORE:
            # Both ends match the same head, which is on the thicker half.
            radii = measure_radii(self._strokes, points, self._em)
            center = float(np.flatnonzero(radii >= 0.9 * radii.max()).mean()) / max(1, len(points) - 1)
            return first * (center < 0.4), last * (center > 0.6)
        return first, last

    def _score_head(self, points: Array) -> float:
        key = points[0], points[min(len(points) - 1, round(self._em))]
        if key not in self._head_scores:
            self._head_scores[key] = score_arrowhead(self._strokes, points, self._em, is_shared=self._is_shared(points))
        return self._head_scores[key]

    def _is_shared(self, points: Array) -> bool:
        """Return whether a long line other than `points` starts near its start."""
        lines = (self._network.get_points(end) for end in range(2 * len(self._network.branches)))
        index = round(_MIN_OWN_LENGTH_EMS * self._em)
        return any(
            len(line) > index
            and abs(line[0] - points[0]) <= _MAX_SHARED_PORT_EMS * self._em
            and line[index] not in points
            for line in lines
        )

    def _bridge_label_frames(self, candidates: list[_Candidate]) -> bool:
        """Link the two ports of each small shape that a line enters without a head. Return whether there is any."""
        ports = self._network.ports
        head_ports = {candidate.head_port for candidate in candidates if candidate.has_clean_head}
        if not head_ports:
            return False
        max_height = _MAX_LABEL_HEIGHT_RATIO * median(self._shapes[ports[port]].box.height for port in head_ports)
        cheapest = {port: candidate for candidate in reversed(candidates) for port in candidate.path.ports}
        ports_by_shape = defaultdict(list)
        for port in cheapest:
            ports_by_shape[ports[port]].append(port)

        def is_label_frame(index: int) -> bool:
            height = self._shapes[index].box.height
            headless = [cheapest[port] for port in ports_by_shape[index] if not cheapest[port].has_clean_head]
            heights = [self._shapes[ports[port]].box.height for line in headless for port in line.path.ports]
            return head_ports.isdisjoint(ports_by_shape[index]) and height <= min(
                max_height, _MAX_LABEL_HEIGHT_EMS * self._em, _MAX_LABEL_HEIGHT_RATIO * max(heights, default=0)
            )

        self._label_frames = set(filter(is_label_frame, ports_by_shape))
        pairs = [ports_by_shape[index] for index in self._label_frames if len(ports_by_shape[index]) == 2]
        for first, second in pairs:
            self._network.bridge_ports(first, second)
        return bool(pairs)

    def _bridge_hidden_lines(self, candidates: list[_Candidate]) -> bool:
        """Link each line without a head to one that continues it behind a shape. Return whether there is any."""
        network, port_count = self._network, len(self._network.ports)
        cheapest = {port: candidate for candidate in reversed(candidates) for port in candidate.path.ports}
        tails = [
            port
            for port, line in cheapest.items()
            if line.head_scores[line.path.ports.index(port)] < _MIN_WEAK_HEAD_SCORE
        ]
        for first, second in permutations(tails, 2):
            is_pair = max(cheapest[first].head_scores) < _MAX_HEADLESS_SCORE and network.ports.get(
                first, -1
            ) == network.ports.get(second)
            if is_pair and network.measure_turn(first, second) <= _MAX_HIDDEN_TURN_DEGREES:
                network.bridge_ports(first, second)
        return len(network.ports) < port_count

    def _use_branches(self, candidate: _Candidate) -> _Candidate:
        self._used_branches.update(end // 2 for end in candidate.path.ends)
        return candidate

    def _has_own_length(self, candidate: _Candidate) -> bool:
        unused_ends = [end for end in candidate.path.ends if end // 2 not in self._used_branches]
        return sum(len(self._network.get_points(end)) for end in unused_ends) >= _MIN_OWN_LENGTH_EMS * self._em

    def _resolve_two_heads(self, candidate: _Candidate, arrows: list[_Candidate]) -> list[_Candidate]:
        """Return `candidate` if it is a two-way arrow, or the arrows to its heads if it is the bar of a tree."""
        first, second = map(self._network.get_direction, candidate.path.ports)
        if len(candidate.path.ends) > 1 and (first / second).real >= _MIN_PARALLEL_COSINE:
            cheapest = {arrow.head_port: arrow for arrow in reversed(arrows)}
            branches = [cheapest[port] for port in candidate.path.ports if port in cheapest]
            return branches if len(branches) == 2 else []
        return [candidate] if min(candidate.head_scores) >= _MIN_CLEAN_HEAD_SCORE else []

    def _build_routes(self, candidate: _Candidate) -> list[Route]:
        first, second = (self._network.ports[port] for port in candidate.path.ports)
        is_distinct = (
            candidate.has_clean_head
            and self._is_on_canvas(candidate.points)
            and all(map(self._is_freestanding, (first, second)))
        )
        routes = [
            Route(second, first, candidate.points[::-1], is_distinct),
            Route(first, second, candidate.points, is_distinct),
        ]
        return routes if candidate.head_count == 2 else [routes[candidate.head_scores[1] > candidate.head_scores[0]]]

    def _is_freestanding(self, index: int) -> bool:
        """Return whether no other shape adjoins shape `index`, unlike a cell, a tab or a toolbar's button."""
        box, max_gap = self._shapes[index].box, _MAX_ADJOINING_GAP_EMS * self._em
        return sum(get_box_distance(box, shape.box) <= max_gap for shape in self._shapes) == 1

    def _is_on_canvas(self, points: Array) -> bool:
        """Return whether the line `points` has few strokes beside it, unlike a border among a screen's controls."""
        if len(points) < _MIN_OWN_LENGTH_EMS * self._em:
            return False
        offsets = compute_normals(points)[:, None] * self._em * np.array(_SIDE_OFFSETS_EMS)
        is_occupied = sample_points(self._strokes, points[2:-2, None] + offsets).any(axis=1)
        return bool(is_occupied.mean() <= _MAX_OCCUPIED_RATIO)

    def _count_unused_lines(self) -> int:
        unused_branches = {port // 2 for port in self._network.ports} - self._used_branches
        return sum(
            len(self._network.branches[index].points) >= _MIN_OWN_LENGTH_EMS * self._em for index in unused_branches
        )
