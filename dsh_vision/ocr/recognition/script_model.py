"""The CTC recognizer for Cyrillic, Greek, Vietnamese, Hangul, Hebrew, Arabic, Devanagari and Thai."""

import re
import unicodedata
from statistics import fmean

import numpy as np

from dsh_vision.images.operations import Floats
from dsh_vision.models.registry import ModelFile
from dsh_vision.models.session import load_session
from dsh_vision.ocr.characters import Char, strip_spaces
from dsh_vision.ocr.recognition.beam_search import BLANK_CLASS, search_classes
from dsh_vision.ocr.recognition.language_model import LANGUAGE_MODEL_FILENAME, LanguageModel
from dsh_vision.ocr.recognition.line_input import MARGIN_COLUMNS, STEP_COLUMNS, scale_line
from dsh_vision.ocr.recognition.options import ScriptOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop

SCRIPT_MODEL_NAME = "script_recognizer"
# The network spells a Hangul syllable as a leading consonant, a vowel and an optional trailing consonant.
HANGUL_JAMO = re.compile("[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|([\u1100-\u11ff])")


class ScriptRecognizer:
    def __init__(self, model: ModelFile, options: ScriptOptions) -> None:
        self._session = load_session(model, thread_count=1)
        self._language_model = LanguageModel(model.path.with_name(LANGUAGE_MODEL_FILENAME))
        self._options = options
        self._alphabet = ["", *self._session.get_modelmeta().custom_metadata_map["alphabet"][1:]]

    def predict_chars(self, crop: LineCrop) -> tuple[list[Char], float]:
        """Return the characters of `crop` in display order, and the probability that one is omitted."""
        line, scale = scale_line(crop.pixels, crop.font_size)
        probabilities: Floats = self._session.run(None, {"line": line[None, None]})[0]
        xs = ((np.arange(len(probabilities)) + 0.5) * STEP_COLUMNS - MARGIN_COLUMNS) / scale
        xs = xs.clip(0, crop.pixels.shape[1])
        path = search_classes(probabilities, self._language_model, self._alphabet.index(" "), self._options.beam_search)
        chars, radius = [], self._options.char_radius_steps
        unexplained = probabilities.copy()
        unexplained[:, [BLANK_CLASS, self._alphabet.index(" ")]] = 0
        for class_index, step in path:
            window = slice(max(0, step - radius), step + radius + 1)
            peak_step = window.start + int(probabilities[window, class_index].argmax())
            presence = 1 - float(np.prod(1 - probabilities[window, class_index]))
            chars.append(self._create_char(class_index, presence, probabilities[peak_step], float(xs[step])))
            unexplained[window, class_index] = unexplained[peak_step] = 0
        return strip_spaces(compose_hangul(chars)), float(unexplained.max())

    def _create_char(self, class_index: int, probability: float, distribution: Floats, x: float) -> Char:
        """The character keeps `class_index` even if that is not the best of `distribution`."""
        indexes = np.flatnonzero(distribution > self._options.min_hypothesis_probability).tolist()
        others = sorted(set(indexes) - {class_index, BLANK_CLASS}, key=lambda index: -distribution[index])
        alternatives = tuple((self._alphabet[index], float(distribution[index])) for index in others)
        return Char(self._alphabet[class_index], x, probability, alternatives)


def compose_hangul(chars: list[Char]) -> list[Char]:
    """Replace the jamo of each syllable by the syllable. A jamo outside a syllable is an error, with probability 0."""
    composed = list(chars)
    for match in reversed(list(HANGUL_JAMO.finditer("".join(char.text for char in chars)))):
        parts = chars[match.start() : match.end()]
        probability = 0 if match[1] else min(part.probability for part in parts)
        syllable = Char(unicodedata.normalize("NFC", match[0]), fmean(part.x for part in parts), probability)
        composed[match.start() : match.end()] = [syllable]
    return composed
