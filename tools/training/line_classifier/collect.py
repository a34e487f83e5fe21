"""Run the OCR engine on labelled pages, and save the features and labels of the lines that the classifier scores.

    python -m tools.training.line_classifier.collect PAGE_DIRECTORY OUTPUT_DIRECTORY [--only GLOB]

Writes one `.npz` for each page, and skips those that exist. Run it again after any change of the recognizer.
"""

import argparse
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

from dsh_vision.ocr import engine
from dsh_vision.ocr.characters import normalize_char
from dsh_vision.ocr.postprocessing.line_classifier import LineScores, compute_features
from dsh_vision.ocr.types import RecognizedLine
from tools.training.recognizer.page_crops import PageLabels, load_page

MIN_SPACE_LINE_HEIGHTS = 0.15  # between two labelled lines in one detected line


class ScoringReachedError(Exception):
    """Stops the engine at the classifier. Its arguments are the lines and the line height."""


class InterceptingClassifier:
    def __init__(self, *_: object) -> None: ...

    def score_lines(self, lines: Sequence[RecognizedLine], line_height: float) -> list[LineScores]:
        raise ScoringReachedError(lines, line_height)


def normalize_text(text: str) -> str:
    text = unicodedata.normalize("NFKC", "".join(map(normalize_char, text)))
    words = text.lstrip("• ").split()
    return (" " if text.isascii() else "").join(words)  # spaces beside Chinese are a matter of style


def label_line(line: RecognizedLine, labels: PageLabels) -> tuple[bool, bool] | None:
    """Return whether `line` is text and whether it is exact, or None if the page's labels do not tell."""
    spans = labels.find_characters(line.box)
    if spans is None:
        return None
    expected = "".join(
        " " * (span.left - previous.right > MIN_SPACE_LINE_HEIGHTS * line.height) + span.character
        for previous, span in pairwise(spans[:1] + spans)
    )
    return bool(expected.strip()), normalize_text(expected) == normalize_text(line.text)


def collect_page(reader: engine.Engine, label_path: Path, output_path: Path) -> None:
    pixels, labels = load_page(label_path, Random(label_path.name))
    try:
        reader.read_page(pixels)
    except ScoringReachedError as reached:
        lines, line_height = reached.args
        targets = {index: target for index, line in enumerate(lines) if (target := label_line(line, labels))}
        features = compute_features(lines, line_height)[list(targets)]
        np.savez(output_path, features=features, targets=np.array(list(targets.values()), np.float32).reshape(-1, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("page_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--only", default="*", help="glob on page names")
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    with patch.object(engine, "LineClassifier", InterceptingClassifier):
        reader = engine.Engine()
        for label_path in sorted(arguments.page_directory.glob(f"{arguments.only}.json")):
            if not (output_path := arguments.output_directory / f"{label_path.stem}.npz").exists():
                collect_page(reader, label_path, output_path)


if __name__ == "__main__":
    main()
