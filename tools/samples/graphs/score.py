"""Score the diagram reader on generated samples: `python -m tools.samples.graphs.score DIRECTORY`.

An edge is correct if the labels of its source and target match exactly, apart from case and spaces. `correct` is the
share of the expected edges, `wrong` the share of the reported ones, and `labels` the share of the expected labels on
correct edges. Each is counted over all images.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

from dsh_vision.ocr.engine import Engine
from dsh_vision.scene.graphs import extract_graphs
from tools.samples.charts.score import normalize_label
from tools.samples.graphs.specs import GraphSpec


def count_outcomes(engine: Engine, path: Path) -> Counter[str]:
    spec = msgspec.json.decode(path.with_suffix(".json").read_bytes(), type=GraphSpec)
    names = [normalize_label(node.label) for node in spec.nodes]
    expected = {(names[edge.source], names[edge.target]): edge.label for edge in spec.edges}
    pixels = np.asarray(Image.open(path).convert("RGB"))
    actual = {
        (normalize_label(edge.source), normalize_label(edge.target)): edge.label
        for graph in extract_graphs(pixels, engine.read_page(pixels).lines, engine.recognize_crops)
        for edge in graph.edges
    }
    correct = expected.keys() & actual.keys()
    labels = [normalize_label(expected[pair]) == normalize_label(actual[pair]) for pair in correct if expected[pair]]
    return Counter(
        expected=len(expected),
        reported=len(actual),
        correct=len(correct),
        labels=len(labels),
        correct_labels=sum(labels),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    engine, counts_by_tool = Engine(), defaultdict[str, Counter[str]](Counter)
    for path in sorted(parser.parse_args().directory.glob("*.??g")):
        counts = count_outcomes(engine, path)
        for tool_name in ("all", path.name.partition("-")[0]):
            counts_by_tool[tool_name] += counts
    for tool_name, counts in counts_by_tool.items():
        correct = counts["correct"] / counts["expected"]
        wrong = (counts["reported"] - counts["correct"]) / max(1, counts["reported"])
        labels = counts["correct_labels"] / max(1, counts["labels"])
        print(f"{tool_name}: {counts['expected']} edges, correct {correct:.1%}, wrong {wrong:.1%}, labels {labels:.1%}")


if __name__ == "__main__":
    main()
