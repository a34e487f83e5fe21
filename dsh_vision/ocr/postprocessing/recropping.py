"""Recognition in tight boxes of words that are much smaller than their line, as beside a price or among buttons."""

from itertools import chain
from statistics import fmean

import numpy as np

from dsh_vision.geometry import Box, expand_box, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, find_spans, get_size
from dsh_vision.ocr.postprocessing.options import RecroppingOptions
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import RecognizedLine, crop_candidate
from dsh_vision.unicode_scripts import SCRIPT_MODEL_LETTER


def recrop_small_words(
    lines: list[RecognizedLine], pixels: Pixels, recognizer: Recognizer, options: RecroppingOptions
) -> list[RecognizedLine]:
    """Replace each uncertain or tall line with its separately recognized words, if their confidence is higher."""
    min_height = options.min_height_line_heights * recognizer.line_height
    word_boxes = {
        line: _find_word_boxes(line, options)
        for line in lines
        if line.foreground
        and len(line.chars) > 2
        and not SCRIPT_MODEL_LETTER.search(line.text)  # stacked marks make its words differ in height
        and (line.mean_confidence < options.max_confidence or line.height > min_height)
    }
    boxes = (expand_box(box, 1, get_size(pixels)) for box in chain.from_iterable(word_boxes.values()))
    recognized = iter(recognizer.recognize([crop_candidate(pixels, box) for box in boxes]))
    result = []
    for line in lines:
        words = [next(recognized) for _ in word_boxes.get(line, ())]
        is_better = _get_mean_confidence(words) > min(line.mean_confidence, options.max_confidence)
        is_changed = "".join(word.text for word in words) != line.text.replace(" ", "")
        result += words if is_better and (is_changed or line.height > min_height) else [line]
    return result


def _find_word_boxes(line: RecognizedLine, options: RecroppingOptions) -> list[Box]:
    """Return a tight box for each word, or none unless some word is much shorter than `line`."""
    is_stroke: Pixels = line.intensity > options.min_stroke_intensity
    boxes: list[Box] = []
    for start, end in find_spans(is_stroke.max(axis=0)).tolist():
        rows = np.flatnonzero(is_stroke[:, start:end].max(axis=1)).tolist()
        box = Box(start, rows[0], end, rows[-1] + 1)
        if boxes and start - boxes[-1].right < options.min_word_gap_line_heights * line.height:
            box = union_boxes((boxes.pop(), box))
        boxes.append(box)
    has_small_word = any(
        options.min_small_word_line_heights < box.height / line.height < options.max_small_word_line_heights
        for box in boxes
        if box.width > 2 * box.height
    )
    if not has_small_word or len(boxes) > options.max_word_count:
        return []
    return [translate_box(box, line.box.left, line.box.top) for box in boxes]


def _get_mean_confidence(words: list[RecognizedLine]) -> float:
    probabilities = [char.probability for word in words for char in word.chars if char.text != " "]
    return fmean(probabilities) if len(probabilities) > 2 else 0
