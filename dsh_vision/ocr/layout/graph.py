"""The input of the layout network: each line's nearest neighbor in four directions, and geometric features.

Training computes the same features from synthetic layouts, so this module depends on no pixels.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import Floats, Ints
from dsh_vision.unicode_scripts import CJK

LEFT, UP, RIGHT, DOWN = DIRECTIONS = range(4)  # also the index of the box edge that faces each direction
NO_NEIGHBOR = -1
BUCKETS_PER_FONT_SIZE = 8  # resolution of the neighbor search
ROW_CORE_MARGIN_RATIO = 0.3  # of a line's height, above and below the part that identifies its row
ROW_SEARCH_MARGIN_RATIO = 0.2
ALIGNMENT_SCALE_FONT_SIZES = 0.15
TEXT_PATTERNS = tuple(
    re.compile(pattern).search
    for pattern in (
        r"[:：]$",
        r"[.。!?！？]$",
        r"[,，、;-]$",
        r"^[•·●◦▪■○*–-] ",
        r"^\W{0,2}\d[\d,. ]*\W?$",
        r"^\W?\d",
        r"\d[.,]\d\d$",
        r"^(?:Ctrl|Alt|Shift|Cmd|[⌘⇧⌥])|^F\d\d?$",
        r"^\W+$",
        r"\w[_/.@(]\w",
    )
)
DIGIT = re.compile(r"\d")


class Nodes(NamedTuple):
    """The lines of one page. Every array has one row for each line."""

    texts: Sequence[str]
    boxes: Floats  # from ascender to descender, whichever characters the line has
    weights: Floats  # stroke width in pixels; 0 if unknown
    contrasts: Floats  # in levels; 0 if unknown
    backgrounds: Floats  # RGB
    is_code: Floats


class Graph(NamedTuple):
    features: Floats  # shape (line count, feature count)
    neighbors: Ints  # shape (line count, 4): the index of the nearest line in each direction, or NO_NEIGHBOR


def build_graph(nodes: Nodes, horizontals: Floats, verticals: Floats, is_screen: bool) -> Graph:
    """`horizontals` and `verticals` are the boxes of the separators, with shape (count, 4)."""
    font_size = float(np.median(nodes.boxes[:, 3] - nodes.boxes[:, 1]))
    boxes = nodes.boxes / font_size
    separators = [verticals / font_size, horizontals / font_size]
    neighbors = np.stack([_find_neighbors(boxes, direction) for direction in DIRECTIONS], axis=1)
    hits = np.stack([_find_separators(boxes, separators[direction % 2], direction) for direction in DIRECTIONS], axis=1)
    columns = _get_line_features(nodes, boxes, neighbors, is_screen)
    for direction in DIRECTIONS:
        columns += _get_neighbor_features(nodes, boxes, neighbors, direction)
        columns += _get_separator_features(boxes, separators[direction % 2], neighbors, hits, direction)
    text_features = np.array([_get_text_features(text) for text in nodes.texts], np.float32)
    return Graph(np.hstack([text_features, np.array(columns, np.float32).T]), neighbors)


def _get_positions(boxes: Floats, direction: int) -> Floats:
    """Return the center of each box on the axis of `direction`. It decreases in that direction."""
    axis = direction % 2
    return (boxes[:, axis] + boxes[:, axis + 2]) * (0.5 if direction in (LEFT, UP) else -0.5)


def _get_buckets(starts: Floats, ends: Floats, origin: float) -> list[tuple[int, int]]:
    first, last = (np.maximum(0, (values - origin) * BUCKETS_PER_FONT_SIZE).astype(int) for values in (starts, ends))
    return list(zip(first.tolist(), (last + 1).tolist(), strict=True))


def _find_neighbors(boxes: Floats, direction: int) -> Ints:
    """Sweep against `direction`, recording for each bucket of the other axis the last line that covered it."""
    order = np.argsort(_get_positions(boxes, direction), kind="stable")
    is_horizontal = direction in (LEFT, RIGHT)
    boxes = boxes[order]
    # A coarser resolution suffices along x, and keeps the slices of long lines short.
    starts, ends = (boxes[:, 1], boxes[:, 3]) if is_horizontal else (boxes[:, 0] / 4, boxes[:, 2] / 4)
    origin, heights = float(starts.min()), (ends - starts) * is_horizontal
    spans = _get_buckets(starts, ends, origin)
    last_ranks = [NO_NEIGHBOR] * max(end for _, end in spans)
    ranks = []
    if is_horizontal:
        cores = _get_buckets(starts + ROW_CORE_MARGIN_RATIO * heights, ends - ROW_CORE_MARGIN_RATIO * heights, origin)
        margins = ROW_SEARCH_MARGIN_RATIO * heights
        windows = _get_buckets(starts - margins, ends + margins, origin)
        lefts, rights = boxes[:, 0].tolist(), boxes[:, 2].tolist()

        def overlaps(first: int, second: int) -> bool:
            return bool(lefts[first] < rights[second] and lefts[second] < rights[first])

    for rank, (start, end) in enumerate(spans):
        if is_horizontal:
            # Prefer a line in the same row, unless a vertically offset one lies wholly in between.
            in_row, nearest = max(last_ranks[slice(*cores[rank])]), max(last_ranks[slice(*windows[rank])])
            is_in_row = nearest == in_row or overlaps(nearest, rank) or (in_row >= 0 and overlaps(nearest, in_row))
            ranks.append(in_row if is_in_row else nearest)
        else:
            ranks.append(max(last_ranks[start:end]))
        last_ranks[start:end] = [rank] * (end - start)
    neighbors = np.empty_like(order)
    neighbors[order] = np.append(order, NO_NEIGHBOR)[ranks]
    return neighbors


def _find_separators(boxes: Floats, separators: Floats, direction: int) -> Ints:
    """Return the index of the first of `separators` on a ray from the center of each box, or NO_NEIGHBOR."""
    across = 1 - direction % 2
    centers = (boxes[:, across] + boxes[:, across + 2]) / 2
    line_order = np.argsort(centers)
    starts, ends = np.searchsorted(centers[line_order], separators[:, across::2].T).tolist()
    line_ranks = np.argsort(line_order).tolist()
    last_separators = np.full(len(boxes), NO_NEIGHBOR)
    hits = last_separators.copy()
    for index in np.argsort(_get_positions(np.vstack([separators, boxes]), direction)).tolist():
        if index < len(separators):
            last_separators[starts[index] : ends[index]] = index
        else:
            hits[index - len(separators)] = last_separators[line_ranks[index - len(separators)]]
    return hits


def _compress(values: Floats) -> Floats:
    """A signed logarithm that is linear near 0."""
    return np.arcsinh(values) / 2


def _get_log_ratios(first: Floats, second: Floats) -> Floats:
    """Return 0 where either value is 0, which means unknown."""
    ratios: Floats = np.log(first.clip(min=1e-3) / second.clip(min=1e-3))
    ratios[(first <= 0) | (second <= 0)] = 0
    return ratios


def _get_text_features(text: str) -> list[float]:
    return [
        len(text) ** 0.25 - 2,
        len(text) == 1,
        min(text.count(" "), 8) / 4,
        len(DIGIT.findall(text)) / max(1, len(text)),
        text[:1].islower(),
        text[:1].isupper(),
        text.isupper(),
        bool(CJK.search(text)),
        *[bool(search(text)) for search in TEXT_PATTERNS],
    ]


def _get_line_features(nodes: Nodes, boxes: Floats, neighbors: Ints, is_screen: bool) -> list[Floats]:
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    pitches = [abs(boxes[neighbors[:, side], 3] - boxes[:, 3]) * (neighbors[:, side] >= 0) for side in (UP, DOWN)]
    pitch_ratios = _get_log_ratios(*pitches)
    return [
        2 * np.log(heights),
        _compress(widths) - 1,
        10 * nodes.weights / (nodes.boxes[:, 3] - nodes.boxes[:, 1]),
        nodes.is_code,
        np.full_like(widths, is_screen),
        _compress(pitch_ratios * 10),
    ]


def _get_neighbor_features(nodes: Nodes, boxes: Floats, neighbors: Ints, direction: int) -> list[Floats]:
    indexes, across = neighbors[:, direction], 1 - direction % 2
    opposite = (direction + 2) % 4
    others = boxes[indexes]
    gaps = (boxes[:, direction] - others[:, opposite]) * (1 if direction in (LEFT, UP) else -1)
    sizes = boxes[:, 2:] - boxes[:, :2]
    start_offsets, end_offsets = (others[:, across::2] - boxes[:, across::2]).T
    offsets = start_offsets, end_offsets, (start_offsets + end_offsets) / 2
    features = [
        np.ones_like(gaps),
        _compress(gaps),
        np.tanh(gaps / sizes[:, 1]) * 2 - 1,
        *(_compress(2 * offset) for offset in offsets),
        *(np.exp(-abs(offset) / ALIGNMENT_SCALE_FONT_SIZES) for offset in offsets),
        3 * _get_log_ratios(sizes[indexes, 1], sizes[:, 1]),
        2 * _get_log_ratios(nodes.weights[indexes], nodes.weights),
        2 * _get_log_ratios(nodes.contrasts[indexes], nodes.contrasts),
        np.tanh(abs(nodes.backgrounds[indexes] - nodes.backgrounds).max(axis=1) / 8),
        neighbors[indexes, opposite] == np.arange(len(boxes)),
    ]
    return list(np.array(features) * (indexes != NO_NEIGHBOR))


def _get_separator_features(
    boxes: Floats, separators: Floats, neighbors: Ints, hits: Ints, direction: int
) -> list[Floats]:
    """Describe the nearest separator in `direction`, and which separators the line shares with its neighbor there."""
    indexes, across, opposite = neighbors[:, direction], 1 - direction % 2, (direction + 2) % 4
    has_neighbor, has_hit = indexes != NO_NEIGHBOR, hits[:, direction] != NO_NEIGHBOR
    nearest = np.vstack([separators, np.zeros(4)])[hits[:, direction]]
    positions = _get_positions(boxes, direction)
    is_before_neighbor = has_hit & (~has_neighbor | (_get_positions(nearest, direction) > positions[indexes]))
    geometry = [
        np.ones(len(boxes)),
        _compress(abs(nearest[:, direction] - boxes[:, direction])),
        _compress(boxes[:, across] - nearest[:, across]),
        _compress(nearest[:, across + 2] - boxes[:, across + 2]),
    ]
    return [
        *(np.array(geometry) * is_before_neighbor),
        is_before_neighbor & has_neighbor & (hits[indexes, opposite] != hits[:, direction]),
        *(
            has_neighbor & (hits[:, side] >= 0) & (hits[indexes, side] == hits[:, side])
            for side in (across, across + 2)
        ),
    ]
