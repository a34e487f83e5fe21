"""Greedy decoding of the CTC model's output."""

import math

from msgspec import Struct
from msgspec.structs import replace

from dsh_vision.ocr.characters import Char, select_hypothesis, strip_spaces
from dsh_vision.ocr.recognition.ctc_model import CtcRecognizer, CtcStep
from dsh_vision.ocr.recognition.homoglyphs import resolve_homoglyphs
from dsh_vision.ocr.recognition.options import SpacingOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop
from dsh_vision.ocr.recognition.spacing import CHUNK_SPACE_PROBABILITY, correct_spaces
from dsh_vision.ocr.types import UNKNOWN_PROBABILITY

MIN_CERTAIN_PROBABILITY = 0.99  # above this, alternatives are not kept
MAX_END_MARGIN_LINE_HEIGHTS = 0.72  # from the center of the first or last character to the end of the crop
WIDE_CHARS = "mwMW%+-=@"


class Recognition(Struct, frozen=True, array_like=True):
    chars: list[Char]
    omission_probability: float  # of the most probable character that is not in `chars`
    icon_probability: float = UNKNOWN_PROBABILITY  # that the whole crop is an icon

    @property
    def likelihood(self) -> float:
        return math.prod(char.probability for char in self.chars if char.text != " ") * (1 - self.omission_probability)


def decode_ctc(crop: LineCrop, model: CtcRecognizer, options: SpacingOptions) -> Recognition:
    """Recognize `crop` with the CTC `model` alone."""
    chars: list[Char] = []
    omission_probabilities = []
    for x, chunk in crop.split_chunks():
        decoded, omission_probability = _decode_steps(model.predict_steps(chunk), x)
        chars += [Char(" ", x, CHUNK_SPACE_PROBABILITY), *decoded] if chars and decoded else decoded
        if _has_unrecognized_end(decoded, x, chunk):
            omission_probability = max(omission_probability, UNKNOWN_PROBABILITY)
        omission_probabilities.append(omission_probability)
    chars = resolve_homoglyphs(correct_spaces(chars, crop.get_intensity(), options))
    return Recognition(chars, max(omission_probabilities))


def _decode_steps(steps: list[CtcStep], chunk_x: int) -> tuple[list[Char], float]:
    """Collapse repeats and remove blanks. Return the characters, and the omission probability."""
    chars: list[Char] = []
    blank_steps: list[CtcStep] = []
    emitted: dict[int, str] = {}
    for step in steps:
        text, x, probability = step.hypotheses[0], step.x + chunk_x, step.probabilities[0]
        if probability <= step.probabilities[-1]:
            blank_steps.append(step)
            continue
        if probability > MIN_CERTAIN_PROBABILITY:
            char = Char(text, x, probability)
        else:
            char = select_hypothesis(x, zip(step.hypotheses, step.probabilities, strict=False))
        if emitted.get(step.position - 1) == text:
            chars[-1] = replace(max(chars[-1], char, key=lambda char: char.probability), x=(chars[-1].x + x) / 2)
        else:
            chars.append(char)
        emitted[step.position] = text
    omitted_probabilities = (
        step.probabilities[0]
        for step in blank_steps
        if step.hypotheses[0] not in (" ", emitted.get(step.position - 1), emitted.get(step.position + 1))
    )
    return strip_spaces(chars), max(omitted_probabilities, default=0)


def _has_unrecognized_end(chars: list[Char], chunk_x: int, chunk: LineCrop) -> bool:
    """Return whether a letter's width of foreground precedes the first of `chars` or follows the last."""
    if len(chars) < 4 or chunk.is_photo:
        return False
    height, width = chunk.pixels.shape
    ends = (chars[0].text, chars[0].x - chunk_x), (chars[-1].text, chunk_x + width - chars[-1].x)
    max_margin = MAX_END_MARGIN_LINE_HEIGHTS * height
    return any(margin > max_margin and text.isascii() and text not in WIDE_CHARS for text, margin in ends)
