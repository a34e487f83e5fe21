"""Thin a mask to lines of one pixel, and split these into branches between junctions."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.scene.charts.masks import Array
from dsh_vision.scene.graphs.types import sample_points

NO_JUNCTION = 0
_NEIGHBOR_OFFSETS = (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)  # clockwise from above
_MAX_MEETING_DISTANCE_EMS = 0.5
_MAX_MEETING_RADIANS = 2.2
_BIT_VALUES = 1 << np.arange(8, dtype=np.uint8)


class Branch(NamedTuple):
    """`points` are complex and in order. `junctions` holds the label of the junction at each end, or NO_JUNCTION."""

    points: Array
    junctions: tuple[int, int]


@cache
def _build_deletion_tables() -> list[Array]:
    """Return, for both passes of Guo and Hall's thinning, whether a pixel with each neighbour code is deleted."""
    north, north_east, east, south_east, south, south_west, west, north_west = (
        (np.arange(256) & bit) > 0 for bit in _BIT_VALUES
    )
    crossings = np.sum(
        [
            ~north & (north_east | east),
            ~east & (south_east | south),
            ~south & (south_west | west),
            ~west & (north_west | north),
        ],
        axis=0,
    )
    first_counts = np.sum([north_west | north, north_east | east, south_east | south, south_west | west], axis=0)
    second_counts = np.sum([north | north_east, east | south_east, south | south_west, west | north_west], axis=0)
    counts = np.minimum(first_counts, second_counts)
    is_simple = (crossings == 1) & (counts >= 2) & (counts <= 3)
    return [
        is_simple & ~((south | south_west | ~north_west) & west),
        is_simple & ~((north | north_east | ~south_east) & east),
    ]


def _get_neighbor_indexes(indexes: Array, width: int) -> Array:
    neighbors: Array = indexes[:, None] + np.array([dy * width + dx for dx, dy in _NEIGHBOR_OFFSETS])
    return neighbors


def thin_mask(mask: Array) -> Array:
    """Return the skeleton of `mask`, which holds 0 and 1. Its outermost pixels are cleared."""
    skeleton = mask.copy()
    skeleton[[0, -1]] = skeleton[:, [0, -1]] = 0
    flat = skeleton.ravel()
    indexes = np.flatnonzero(flat.view(bool))
    previous_count = -1
    while len(indexes) != previous_count:
        previous_count = len(indexes)
        for table in _build_deletion_tables():
            is_deleted = table[flat[_get_neighbor_indexes(indexes, mask.shape[1])] @ _BIT_VALUES]
            flat[indexes[is_deleted]] = 0
            indexes = indexes[~is_deleted]
    return skeleton


def find_branches(skeleton: Array) -> list[Branch]:
    """Return the open curves that remain of `skeleton` without its junction pixels."""
    width = skeleton.shape[1]
    indexes = np.flatnonzero(skeleton.ravel().view(bool))
    neighbors = _get_neighbor_indexes(indexes, width)
    junction_indexes = indexes[skeleton.ravel()[neighbors].sum(axis=1) > 2]
    junctions = _label_junctions(set(junction_indexes.tolist()), width)
    curves = skeleton.copy()
    curves.ravel()[junction_indexes] = 0
    branches = []
    for contour in cv2.findContours(curves, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        points = contour[:, 0, 0] + 1j * contour[:, 0, 1]
        wrapped = np.concatenate([points[-1:], points, points[:1]])
        # The contour of an open curve turns back at both of its ends.
        turns = np.flatnonzero(wrapped[:-2] == wrapped[2:]).tolist()
        if turns:
            points = points[turns[0] : turns[-1] + 1]
            first, last = (
                [junctions[index] for dx, dy in _NEIGHBOR_OFFSETS if (index := (y + dy) * width + x + dx) in junctions]
                for x, y in contour[[turns[0], turns[-1]], 0].tolist()
            )
            last = last[1:] if len(points) == 1 else last
            branches.append(Branch(points, (first[0] if first else NO_JUNCTION, last[-1] if last else NO_JUNCTION)))
    return branches


def _label_junctions(indexes: set[int], width: int) -> dict[int, int]:
    """Map each of the flat pixel `indexes` to a positive label that adjacent pixels share."""
    labels: dict[int, int] = {}
    for start in sorted(indexes):
        pending = [start]
        while pending:
            if (index := pending.pop()) in indexes and index not in labels:
                labels[index] = start
                pending += [index + dy * width + dx for dx, dy in _NEIGHBOR_OFFSETS]
    return labels


def split_at_shapes(branches: list[Branch], shape_distances: Array, em: float) -> list[Branch]:
    """Separate the lines that meet just outside a shape, at a junction or in a V, so that each has a free end."""
    max_distance, arm_length = _MAX_MEETING_DISTANCE_EMS * em, round(em)
    distances = [sample_points(shape_distances, branch.points) for branch in branches]
    # A junction stays if one of its lines does not lead away from the shape, as where two cross beside it.
    kept_junctions = {
        junction
        for branch, values in zip(branches, distances, strict=True)
        for junction, arm in zip(branch.junctions, (values, values[::-1]), strict=True)
        if arm[0] > max_distance or (len(arm) > arm_length and arm[arm_length] < arm[0] + 0.3 * em)
    }
    result = []
    for (points, junctions), values in zip(branches, distances, strict=True):
        first, last = (label if label in kept_junctions else NO_JUNCTION for label in junctions)
        index = arm_length + int(values[arm_length:-arm_length].argmin()) if len(points) > 2 * arm_length else 0
        arms = points[[index - arm_length, index + arm_length]] - points[index] if index else None
        if (
            arms is not None
            and values[index] <= max_distance
            and abs(np.angle(arms[0] / arms[1])) <= _MAX_MEETING_RADIANS
            and values[index - arm_length] > values[index] + 0.3 * em < values[index + arm_length]
        ):
            result += [Branch(points[:index], (first, NO_JUNCTION)), Branch(points[index:], (NO_JUNCTION, last))]
        else:
            result.append(Branch(points, (first, last)))
    return result


def prune_spurs(skeleton: Array, max_length: float, shape_distances: Array) -> Array:
    """Return `skeleton` without the short branches that end freely, except those that lead to a shape."""
    pruned = skeleton.copy()
    for points, junctions in find_branches(skeleton):
        if len(points) <= max_length and junctions.count(NO_JUNCTION) == 1:
            free_distance, joined_distance = sample_points(
                shape_distances, points[[-1, 0] if junctions[0] else [0, -1]]
            )
            if free_distance > max_length * 0.7 or free_distance > joined_distance - len(points) / 3 + 1:
                pruned[points.imag.astype(int), points.real.astype(int)] = 0
    return thin_mask(pruned)
