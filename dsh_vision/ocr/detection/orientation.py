"""Page and line orientation, in multiples of 90 degrees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dsh_vision.geometry import get_area
from dsh_vision.images.operations import Floats, Pixels
from dsh_vision.ocr.detection.options import OrientationOptions
from dsh_vision.ocr.detection.quadrilaterals import crop_quad, get_quad_size, is_vertical_quad
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import RecognizedLine


def estimate_quarter_turns(
    pixels: Pixels, quads: list[Floats], recognizer: Recognizer, options: OrientationOptions
) -> int:
    """Return the counterclockwise quarter turns that make vertical `quads` horizontal: 0, 1 or 3.

    Vertical Chinese gives 1, which also puts its columns in reading order.
    """
    vertical = sorted(filter(is_vertical_quad, quads), key=lambda quad: -get_quad_size(quad)[1])
    total_length = sum(max(get_quad_size(quad)) for quad in quads)
    if sum(get_quad_size(quad)[1] for quad in vertical) <= options.min_vertical_length_ratio * total_length:
        return 0
    sample = recognizer.recognize([crop_quad(pixels, quad) for quad in vertical[: options.sample_count]])
    return 3 if is_upside_down(sample, recognizer, options) else 1


def is_sideways(lines: Sequence[RecognizedLine], options: OrientationOptions) -> bool:
    """Return whether many of the characters are in vertical lines from the neural detector."""
    vertical_count = sum(len(line.chars) for line in lines if line.photo is not None and line.height > 3 * line.width)
    return vertical_count > options.min_vertical_char_ratio * sum(len(line.chars) for line in lines)


def is_upside_down(lines: Sequence[RecognizedLine], recognizer: Recognizer, options: OrientationOptions) -> bool:
    """Return whether the longest of `lines` have higher confidence when rotated by 180 degrees."""
    sample = sorted(lines, key=lambda line: -len(line.chars))[: options.sample_count]
    if all(line.mean_confidence > options.min_upright_confidence for line in sample):
        return False
    min_confidence = max(options.min_flipped_confidence, _get_mean_confidence(sample) + options.min_confidence_gain)
    return _get_mean_confidence(recognize_flipped(sample, recognizer)) > min_confidence


def recognize_flipped(lines: Sequence[RecognizedLine], recognizer: Recognizer) -> list[RecognizedLine]:
    """Recognize `lines` rotated by 180 degrees."""
    return recognizer.recognize(list(map(_flip_line, lines)))


def _flip_line(line: RecognizedLine) -> RecognizedLine:
    if line.foreground:
        return replace(line, foreground=line.foreground._replace(intensity=np.rot90(line.intensity, 2).copy()))
    return replace(line, photo=np.rot90(np.asarray(line.photo), 2).copy())


def _get_mean_confidence(lines: Sequence[RecognizedLine]) -> float:
    """Weighted by area."""
    return sum(line.mean_confidence * get_area(line.box) for line in lines) / sum(get_area(line.box) for line in lines)
