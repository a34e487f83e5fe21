"""Write training graphs from synthetic layouts: python -m tools.training.layout.dataset OUTPUT.npz"""

import argparse
import random
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import Floats, Ints
from dsh_vision.ocr.layout.graph import DOWN, LEFT, NO_NEIGHBOR, RIGHT, UP, Graph, Nodes, build_graph
from tools.training.synthesis.layouts.canvas import Canvas, Line
from tools.training.synthesis.layouts.pages import create_page
from tools.training.synthesis.layouts.text import chance

UNLABELED = -1
MIN_LINE_COUNT = 3


class Structure(NamedTuple):
    """The ground truth of each line. IDs are equal within a unit; 0 is none, and UNLABELED is unknown."""

    blocks: Ints
    tables: Ints
    rows: Ints
    is_header: Ints
    layers: Ints  # the reading order is defined only within a layer
    ranks: Ints  # in reading order


def create_targets(structure: Structure, neighbors: Ints) -> Ints:
    """Return the columns of `network.Relations` in order: 0, 1 or UNLABELED."""
    blocks, tables, rows, is_header, layers, ranks = structure
    is_known = np.append(blocks > 0, False)  # the last element is for NO_NEIGHBOR
    columns = [np.where(is_known[:-1] & (tables >= 0), tables > 0, UNLABELED)]
    columns.append(np.where(is_known[:-1] & (tables > 0), is_header, UNLABELED))
    for upper_right, lower_left in neighbors[:, [RIGHT, DOWN]].T, neighbors[:, [UP, LEFT]].T:
        is_ordered = is_known[upper_right] & is_known[lower_left] & (upper_right != lower_left)
        is_ordered &= (layers[upper_right] == layers[lower_left]) & (layers[upper_right] >= 0)
        columns.append(np.where(is_ordered, ranks[upper_right] < ranks[lower_left], UNLABELED))
    is_pair_known = is_known[:-1, None] & is_known[neighbors]
    for ids in blocks, tables, rows:
        is_labeled = is_pair_known & (ids[:, None] >= 0) & (ids[neighbors] >= 0)
        if ids is rows:
            is_labeled &= (tables[:, None] > 0) & (tables[neighbors] == tables[:, None])
        columns += list(np.where(is_labeled, (ids[:, None] > 0) & (ids[neighbors] == ids[:, None]), UNLABELED).T)
    return np.stack(columns, axis=1)


def _simulate_detection(canvas: Canvas) -> list[Line]:
    """Lose some lines, and merge the ones that are as close as words."""
    lines: list[Line] = []
    short_loss_ratio, max_merged_gap = random.choice([0, 0.05, 0.3]), 0.55 if canvas.is_screen else 1.0
    for line in canvas.lines:
        if line.box[2] - line.box[0] < 0.1 or chance(0.005 + short_loss_ratio * (len(line.text) == 1)):
            continue
        last = lines[-1] if lines else None
        is_adjacent = last and abs(line.box[1] - last.box[1]) < 0.3 and 0 < line.box[0] - last.box[2] < max_merged_gap
        if last and is_adjacent and not line.style.is_monospaced and (not line.position.table or chance(0.3)):
            last.text, last.box = f"{last.text} {line.text}", (*last.box[:2], line.box[2], last.box[3])
        else:
            lines.append(line)
    return lines


def _simulate_separators(canvas: Canvas, lines: list[Line], generator: np.random.Generator) -> tuple[Floats, Floats]:
    """Lose and break some separators, and add underlines. Return the horizontal and the vertical ones."""
    underline_ratio = random.choice([0, 0, 0, 0.1])
    underlines = [
        (left, y, right, y + 0.1) for left, _, right, y in (line.box for line in lines) if chance(underline_ratio)
    ]
    boxes = np.array(canvas.separators + underlines).reshape(-1, 4)
    loss_ratio = random.choice([0, 0, 0, 0.05, 0.05, 0.3, 0.7]) if canvas.is_screen else random.choice([1, 1, 1, 0.2])
    boxes = boxes[generator.random(len(boxes)) >= loss_ratio]
    groups = []
    for axis in 0, 1:
        sizes = boxes[:, 2:] - boxes[:, :2]
        group = boxes[(sizes.argmax(axis=1) == axis) & (sizes[:, axis] > random.uniform(1.5, 3))]
        broken = np.flatnonzero(generator.random(len(group)) < random.choice([0, 0, 0.1, 0.5]))
        tails = group[broken]
        tails[:, axis] = group[broken, axis + 2] = generator.uniform(tails[:, axis], tails[:, axis + 2])
        groups.append(np.vstack([group, tails]))
    return groups[0], groups[1]


def create_sample(seed: int) -> tuple[Graph, Ints] | None:
    """Return the graph and targets of a random page, with the measurement errors of real detection."""
    random.seed(seed)
    generator, canvas = np.random.default_rng(seed), create_page()
    lines = _simulate_detection(canvas)
    if len(lines) < MIN_LINE_COUNT:
        return None
    count, boxes = len(lines), np.array([line.box for line in lines])
    noise = random.uniform(0.015, 0.06) if canvas.is_screen else random.uniform(0.04, 0.13)
    boxes += generator.normal(0, noise, boxes.shape) * np.where(generator.random((count, 1)) < 0.06, 3, 1)
    if not canvas.is_screen:  # residual skew, and the detector's padding
        boxes[:, 1::2] += random.gauss(0, 0.006) * boxes[:, ::2].mean(axis=1, keepdims=True)
    boxes[:, 1] -= random.uniform(-0.08, 0.08 if canvas.is_screen else 0.25)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + [0.15, 0.5])
    weights, contrasts = np.array([(line.style.weight * line.style.size, line.style.contrast) for line in lines]).T
    has_style = canvas.is_screen and chance(0.93)
    has_weight = np.array([has_style and line.text.isascii() and len(line.text) > 1 for line in lines])
    nodes = Nodes(
        [line.text for line in lines],
        boxes,
        weights * random.uniform(0.07, 0.13) * generator.lognormal(0, 0.13, count) * has_weight,
        contrasts * generator.lognormal(0, 0.08, count) * has_style,
        (np.array([[line.background] for line in lines]) + generator.normal(0, chance(0.15), (count, 1))) * has_style,
        np.array([line.style.is_code for line in lines], float),
    )
    graph = build_graph(nodes, *_simulate_separators(canvas, lines, generator), canvas.is_screen)
    blocks, tables, rows, is_header, layers = np.array([(line.block, *line.position, line.layer) for line in lines]).T
    return graph, create_targets(Structure(blocks, tables, rows, is_header, layers, np.arange(count)), graph.neighbors)


def save_samples(samples: Iterable[tuple[Graph, Ints]], path: Path) -> None:
    """Concatenate the pages. Neighbor indexes stay relative to their page, with NO_NEIGHBOR for none."""
    pages = [
        (graph.features.astype(np.float16), graph.neighbors, targets.astype(np.int8)) for graph, targets in samples
    ]
    features, neighbors, targets = map(np.concatenate, zip(*pages, strict=True))
    assert neighbors.min() >= NO_NEIGHBOR
    np.savez(
        path, features=features, neighbors=neighbors, targets=targets, line_counts=[len(page[0]) for page in pages]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the first page")
    parser.add_argument("--count", type=int, default=20_000)
    args = parser.parse_args()
    save_samples(filter(None, map(create_sample, range(args.seed, args.seed + args.count))), args.output)


if __name__ == "__main__":
    main()
