"""Label the crops that dshv's own line detection cuts from pages with exact labels.

python -m tools.training.recognizer.page_crops PAGE_DIRECTORY CROPS.pickle
"""

import argparse
import json
import pickle
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, get_overlap_ratio
from dsh_vision.ocr.recognition.line_input import INPUT_ROWS
from dsh_vision.ocr.recognition.tokens import ICON_TOKEN
from dsh_vision.segmentation.box_arrays import stack_boxes
from dsh_vision.segmentation.foreground import extract_foreground
from dsh_vision.segmentation.line_grouping import estimate_line_height
from dsh_vision.segmentation.segmenter import segment_image
from tools.training.synthesis.lines.rendering import LineSample
from tools.training.synthesis.lines.typesetting import Span

JPEG_PROBABILITY = 0.15
MAX_IGNORED_RATIO = 0.1  # of a crop's area
MIN_LETTER_HEIGHT_RATIO = 0.3  # of the label's height; a lower crop holds only a part of its letters
MIN_CROP_HEIGHT_PX = 5
MAX_BULLET_HEIGHT_RATIO = 0.6
MAX_LINE_HEIGHT_PX = INPUT_ROWS * 4 // 3
MAX_SHRINK_SCALE = 0.85
TOGGLE_ROLES = "checkbox", "radio", "switch"


class PageLabels:
    """The labels that `tools.training.synthesis.pages` writes beside a screenshot."""

    def __init__(self, labels: dict[str, Any]) -> None:
        self._lines = [(Box(*line["box"]), line) for line in labels["lines"]]
        self._ignored = [Box(*box) for box in labels["ignore"]]
        toggles = [element["box"] for element in labels["elements"] if element["role"] in TOGGLE_ROLES]
        self._icons = [Box(*box) for box in labels["icons"] + labels["decorations"] + toggles]

    def find_characters(self, box: Box) -> list[Span] | None:
        """Return the characters in `box` from left to right, or None if it holds no single labelled line."""
        if any(get_overlap_ratio(box, ignored) > MAX_IGNORED_RATIO for ignored in self._ignored):
            return None
        spans = []
        for line_box, line in self._lines:
            if line_box.top <= box.center_y < line_box.bottom or box.top <= line_box.center_y < box.bottom:
                found = [
                    Span(character, left - box.left, right - box.left)
                    for character, (left, right) in zip(line["text"], line["char_edges"], strict=True)
                    if box.left - 2 <= (left + right) / 2 <= box.right + 2 or left <= box.center_x < right
                ]
                if box.height < MIN_LETTER_HEIGHT_RATIO * line_box.height and any(span[0].isalnum() for span in found):
                    return None
                spans += found
        spans.sort(key=lambda span: span.left)
        is_one_line = all(first.right - 1.5 <= second.left for first, second in pairwise(spans))
        return spans if is_one_line else None

    def find_spans(self, box: Box) -> list[Span] | None:
        """Return the characters and icons in `box`. Without characters, all of it is an icon or a decoration."""
        spans = self.find_characters(box)
        if spans is None:
            return None
        if all(span.character.isspace() for span in spans):
            return [Span(ICON_TOKEN, 0, box.width)]
        for icon in self._icons:
            left, right = icon.left - box.left, icon.right - box.left
            is_apart = all(span.right <= left + 1 or right - 1 <= span.left for span in spans)
            if contains_center(box, icon) and is_apart:
                spans.append(Span(ICON_TOKEN, max(0, left), min(box.width, right)))
        return sorted(spans, key=lambda span: span.left)


def load_page(label_path: Path, rng: Random) -> tuple[np.ndarray, PageLabels]:
    """Return the RGB screenshot beside `label_path`, sometimes compressed as JPEG, and its labels."""
    pixels = cv2.imread(str(label_path.with_suffix(".webp")))
    if rng.random() < JPEG_PROBABILITY:
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(60, 92)])[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), PageLabels(json.loads(label_path.read_text("utf-8")))


def add_bullet(foreground: np.ndarray, spans: list[Span]) -> list[Span]:
    """Label a small, unlabelled, square mark before the text as a bullet. The DOM has no text for list markers."""
    left, _, width, height = cv2.boundingRect(np.uint8(foreground[:, : max(1, int(spans[0].left) - 1)] > 127))
    is_bullet = 2 < height < MAX_BULLET_HEIGHT_RATIO * len(foreground) and abs(width - height) <= 1 + height / 5
    return [Span("•", left - 1, left + width + 1), *spans] if is_bullet and left + width < spans[0].left - 2 else spans


def shrink_sample(sample: LineSample) -> LineSample:
    """Drop the resolution that the recognizer does not see, to keep the output small."""
    if (scale := MAX_LINE_HEIGHT_PX / sample.line_height) > MAX_SHRINK_SCALE:
        return sample
    size = [max(1, round(side * scale)) for side in sample.foreground.shape[::-1]]
    scale_x = size[0] / sample.foreground.shape[1]
    spans = [Span(character, left * scale_x, right * scale_x) for character, left, right in sample.spans]
    return LineSample(cv2.resize(sample.foreground, size, interpolation=cv2.INTER_AREA), MAX_LINE_HEIGHT_PX, spans)


def cut_samples(pixels: np.ndarray, labels: PageLabels, pool: Executor) -> Iterator[LineSample]:
    segmentation = segment_image(pixels, pool)
    boxes = segmentation.lines if segmentation else []
    line_height = estimate_line_height(stack_boxes(boxes))
    for box in boxes:
        spans = labels.find_spans(box)
        if spans and box.height < 8 * line_height and (box.height >= MIN_CROP_HEIGHT_PX or spans[0][0] != ICON_TOKEN):
            foreground = extract_foreground(pixels, box, keep_underlines=True).intensity
            yield shrink_sample(
                LineSample(foreground, max(box.height, 0.85 * line_height), add_bullet(foreground, spans))
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("page_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    parser.add_argument("--only", default="*", help="glob on page names")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(1) as pool:
        samples = [
            sample
            for label_path in sorted(arguments.page_directory.glob(f"{arguments.only}.json"))
            for sample in cut_samples(*load_page(label_path, Random(label_path.name)), pool)
        ]
    arguments.output_path.write_bytes(pickle.dumps(samples))


if __name__ == "__main__":
    main()
