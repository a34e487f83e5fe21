"""Partitioning of lines by the signed weights of the edges between them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dsh_vision.images.operations import Floats, Ints

FORCED_WEIGHT = 1e6
type Edge = tuple[int, int, float]  # a positive weight attracts the two nodes, and a negative one repels them


def get_edges(neighbors: Ints, weights: Floats, nodes: Sequence[int]) -> Iterator[Edge]:
    """Yield the edges from each of `nodes` to its `neighbors`. `weights` has the shape of `neighbors`."""
    sources = np.repeat(nodes, neighbors.shape[1]).tolist()
    return zip(sources, neighbors[list(nodes)].ravel().tolist(), weights[list(nodes)].ravel().tolist(), strict=True)


def cluster_nodes(nodes: Iterable[int], edges: Iterable[Edge]) -> list[list[int]]:
    """Greedy additive edge contraction: merge the two clusters with the largest sum of weights while it is positive.

    One wrong edge cannot join two clusters that other edges separate. Edges that leave `nodes` are ignored.
    """
    members = {node: [node] for node in nodes}
    sums: dict[int, dict[int, float]] = {node: defaultdict(float) for node in members}
    for first, second, weight in edges:
        if first != second and first in members and second in members:
            sums[first][second] = sums[second][first] = sums[first][second] + weight
    heap = [(-weight, a, b) for a, row in sums.items() for b, weight in row.items() if a < b and weight > 0]
    heapq.heapify(heap)
    while heap:
        negated_weight, kept, removed = heapq.heappop(heap)
        if kept not in sums or sums[kept].get(removed) != -negated_weight:
            continue  # outdated by a merge
        if len(members[kept]) < len(members[removed]):
            kept, removed = removed, kept
        members[kept] += members.pop(removed)
        for other, weight in sums.pop(removed).items():
            del sums[other][removed]
            if other != kept:
                total = sums[kept][other] = sums[other][kept] = sums[kept][other] + weight
                if total > 0:
                    heapq.heappush(heap, (-total, kept, other))
    return list(members.values())
