"""Features of recognized lines, for the text classifier and for confidence calibration."""

import re
from collections.abc import Sequence

import numpy as np

from dsh_vision.images.operations import Floats, Ints
from dsh_vision.ocr.characters import UNREADABLE
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.segmentation.box_arrays import Boxes, find_pairs_between, get_heights, get_overlaps, stack_boxes
from dsh_vision.unicode_scripts import CJK, SCRIPT_MODEL_LETTER

# The ratio of a line's characters in each class is a feature.
CHARACTER_CLASSES = [
    *map(re.compile, ("[2-9]", "[a-z]", "[A-Z]", "[1lI|]", "[0oO]", "[xX×]", "[-–—−_]", "[+=]", "[<>‹›^vV]")),
    *map(re.compile, ("[.,·•…]", "[`'\"“”‘’]", r"[][(){}/\\]", "[←-⯿]", UNREADABLE)),
    CJK,
]
MIN_PROBABILITY = 1e-4  # logits are clipped to this
MIN_WORD_CONFIDENCE = 0.95  # of a line that serves as a reference for its neighbors
MIN_WORD_LENGTH = 3
MAX_WORD_ICON_PROBABILITY = 0.1
ROW_RADIUS_LINE_HEIGHTS = 20
COLUMN_RADIUS_LINE_HEIGHTS = 7
MAX_ALIGNMENT_OFFSET_LINE_HEIGHTS = 0.2
MIN_STROKE_INTENSITY = 127


def compute_logit(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.log(clipped / (1 - clipped))


def compute_line_features(lines: Sequence[RecognizedLine], line_height: float) -> Floats:
    """Return the features that depend on one line only, shape (lines, features). `line_height` is the page's."""
    probabilities = np.array(
        [(line.icon_probability, line.mean_confidence, line.confidence, line.omission_probability) for line in lines]
    )
    heights, widths, lengths = np.array([(line.height, line.width, len(line.chars)) for line in lines]).T.clip(min=1)
    sizes = np.log([heights / line_height, widths / heights, heights, lengths, lengths * heights / widths]).T
    return np.hstack([compute_logit(probabilities), sizes, list(map(_describe_content, lines))], dtype=np.float32)


def _describe_content(line: RecognizedLine) -> list[float]:
    text = SCRIPT_MODEL_LETTER.sub("a", line.text.replace(" ", ""))  # the training pages have no such letters
    ratios = [len(pattern.findall(text)) / max(1, len(text)) for pattern in CHARACTER_CLASSES]
    clutter = min(1, line.foreground.clutter) if line.foreground else 0
    risk = sum(1 - char.probability for char in line.chars)
    flags = line.is_neural_detection, line.photo is not None, line.cells is not None
    return [line.contrast / 255, clutter, min(risk, 3), _measure_unexplained_width(line), *flags, *ratios]


def _measure_unexplained_width(line: RecognizedLine) -> float:
    """Return the width, in heights of `line`, of the foreground columns that are far from every character."""
    if not (line.foreground and line.chars):
        return 0
    columns = np.flatnonzero(line.intensity[: max(1, line.height * 3 // 4)].max(axis=0) > MIN_STROKE_INTENSITY)
    xs = np.array([-np.inf, *(char.x for char in line.chars if char.text != " "), np.inf])
    following = np.searchsorted(xs, columns).clip(1, len(xs) - 1)
    left_distances, right_distances = columns - xs[following - 1], xs[following] - columns
    distances = np.minimum(left_distances, right_distances)
    return min(3, np.count_nonzero(distances > 0.6 * line.height) / line.height)


def compute_context_features(lines: Sequence[RecognizedLine], line_height: float) -> Floats:
    """Return how each line relates to the words in its row, and to the lines in its column."""
    boxes = stack_boxes(line.box for line in lines)
    icon_probabilities = np.array([line.icon_probability for line in lines])
    is_word = (icon_probabilities < MAX_WORD_ICON_PROBABILITY) & [
        len(line.chars) >= MIN_WORD_LENGTH and line.mean_confidence > MIN_WORD_CONFIDENCE and bool(line.foreground)
        for line in lines
    ]
    words = [lines[index] for index in np.flatnonzero(is_word).tolist()]
    cjk_ratio = sum(bool(CJK.search(word.text)) for word in words) / max(1, len(words))
    features = [np.tile([np.log1p(len(words)), np.sqrt(cjk_ratio)], (len(lines), 1))]
    contrasts = np.array([line.contrast for line in lines])
    features.append((contrasts / max(1, np.median(contrasts[is_word]) if words else 0)).clip(max=1.5)[:, None])
    features += _compare_with_row_words(lines, boxes, words, line_height)
    for radius in (COLUMN_RADIUS_LINE_HEIGHTS, 0), (0, COLUMN_RADIUS_LINE_HEIGHTS):
        own, other = _find_aligned_pairs(boxes, *radius, line_height)
        is_similar = np.abs(np.log(get_heights(boxes)[own] / get_heights(boxes)[other])) < 0.25
        weights = is_word[other], is_similar * icon_probabilities[other], is_similar * (1 - icon_probabilities[other])
        features.append(np.log1p([np.bincount(own, weight, len(lines)) for weight in weights]).T)
    return np.hstack(features, dtype=np.float32)


def _find_aligned_pairs(boxes: Boxes, dx_heights: int, dy_heights: int, line_height: float) -> tuple[Ints, Ints]:
    """Return pairs in one row within `dx_heights`, or in one column within `dy_heights`, of line heights."""
    padding = np.array([-dx_heights, -dy_heights, dx_heights, dy_heights]) * round(line_height)
    own, other = find_pairs_between(boxes + padding, boxes)
    offsets = (boxes[own] - boxes[other])[:, 1 if dx_heights else 0 :: 2]
    distances = np.minimum(np.abs(offsets).min(axis=1), np.abs(offsets.mean(axis=1)))
    is_aligned = (own != other) & (distances <= MAX_ALIGNMENT_OFFSET_LINE_HEIGHTS * line_height)
    return own[is_aligned], other[is_aligned]


def _compare_with_row_words(
    lines: Sequence[RecognizedLine], boxes: Boxes, words: list[RecognizedLine], line_height: float
) -> list[Floats]:
    """Compare each line with the nearest of `words` on its left, and on its right. All 0 where there is none."""
    sides: list[Floats] = [np.zeros((len(lines), 6)) for _ in range(2)]
    if not words:
        return sides
    word_boxes = stack_boxes(word.box for word in words)
    radius = round(ROW_RADIUS_LINE_HEIGHTS * line_height)
    own, other = find_pairs_between(boxes + np.array([-radius, 0, radius, 0]), word_boxes)
    gaps = -get_overlaps(boxes[own], word_boxes[other])[0]
    contrasts, word_contrasts = (np.array([max(1, line.contrast) for line in group]) for group in (lines, words))
    baselines = np.array([word.baseline for word in words])
    for side, is_on_side in zip(
        sides, (word_boxes[other, 0] < boxes[own, 0], word_boxes[other, 0] > boxes[own, 0]), strict=True
    ):
        pairs = np.flatnonzero(is_on_side & (gaps >= 0))
        pairs = pairs[np.lexsort((gaps[pairs], own[pairs]))]
        pairs = pairs[np.diff(own[pairs], prepend=-1) != 0]
        line, word = own[pairs], other[pairs]
        ascents = np.maximum(1, baselines[word] - word_boxes[word, 1])
        bottom_offsets = (boxes[line, 3] - baselines[word]) / ascents
        log_gaps = np.log1p(gaps[pairs] / line_height)
        top_offsets = (boxes[line, 1] - word_boxes[word, 1]) / ascents
        log_contrast_ratios = np.log(contrasts[line] / word_contrasts[word])
        side[line] = np.transpose(
            [
                np.ones(len(pairs)),
                log_gaps,
                bottom_offsets.clip(-1, 1),
                abs(bottom_offsets).clip(0, 0.25),
                top_offsets.clip(-1, 1),
                abs(log_contrast_ratios),
            ]
        )
    return sides
