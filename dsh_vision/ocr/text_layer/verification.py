"""Verification of the characters that a PDF declares for its glyphs, by recognizing a sample of words.

A font's character map can be wrong, by accident or to mislead. Each distinct glyph is recognized once per document.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from threading import Lock

import numpy as np

from dsh_vision.images.decoders.pdf_text import Font, Glyphs
from dsh_vision.images.operations import Flags, Ints
from dsh_vision.ocr.text_layer.line_grouping import is_alphanumeric, is_in_ranges
from dsh_vision.ocr.text_layer.options import VerificationOptions
from dsh_vision.ocr.types import RecognizedLine

# Control characters, private use areas and the replacement character.
_UNMAPPED_RANGES = (0, 0x1F), (0x7F, 0x9F), (0xE000, 0xF8FF), (0xFFFD, 0xFFFF), (0xF0000, 0x10FFFF)
# Characters that pixels do not tell apart, after case folding, mapped to one of them.
_HOMOGLYPHS = str.maketrans("авекмнорстухьіјѕαβεζηικμνορτυχ01|ıi", "abekmhopctyxbljsabezhlkmvoptyxollll")
_SHAPE_STEPS_PER_EM = 12
_DIGIT_WEIGHT = 10  # relative to a letter, when choosing samples

type WordRecognizer = Callable[[Sequence[range]], list[RecognizedLine]]


class GlyphVerifier:
    """Remembers which glyphs of one document are wrongly mapped. Thread-safe."""

    def __init__(self, options: VerificationOptions) -> None:
        self._options = options
        self._lock = Lock()
        self._checked_keys: dict[Font, set[int]] = defaultdict(set)
        self._wrong_keys: dict[Font, set[int]] = defaultdict(set)
        self._sample_counts: Counter[Font] = Counter()
        self._agreeing_counts: Counter[Font] = Counter()
        self._garbled_counts: Counter[Font] = Counter()

    def find_untrusted(
        self, glyphs: Glyphs, fonts: list[Font], words: list[range], is_testable: Flags, recognize: WordRecognizer
    ) -> Flags:
        """Flag the `glyphs` whose declared character is missing or contradicted. `words` holds glyph indexes."""
        keys = _get_glyph_keys(glyphs)
        is_unmapped = is_in_ranges(glyphs.codepoints, _UNMAPPED_RANGES)
        is_untrusted = is_unmapped.copy()
        with self._lock:
            samples = self._select_samples(glyphs, fonts, words, keys, is_testable & ~is_unmapped)
            for word, result in zip(samples, recognize(samples) if samples else [], strict=True):
                self._record_result(glyphs, fonts, word, keys, result)
            for font_index, font in enumerate(fonts):
                garbled_count, agreeing_count = self._garbled_counts[font], self._agreeing_counts[font]
                if garbled_count > self._options.min_garbled_word_ratio * (garbled_count + agreeing_count):
                    is_untrusted |= glyphs.font_indexes == font_index
                elif not agreeing_count:  # a symbol font's character codes are not ASCII
                    is_untrusted |= (glyphs.font_indexes == font_index) & glyphs.is_guessed
                if wrong_keys := self._wrong_keys[font]:
                    is_untrusted |= (glyphs.font_indexes == font_index) & np.isin(keys, list(wrong_keys))
        return is_untrusted

    def _select_samples(
        self, glyphs: Glyphs, fonts: list[Font], words: list[range], keys: Ints, is_testable: Flags
    ) -> list[range]:
        """Greedily cover each font's unchecked ASCII letters and digits with `words`, digits first.

        Other characters are only sampled to test the font as a whole.
        """
        is_comparable = is_alphanumeric(glyphs.codepoints) & (glyphs.codepoints < 0x80)
        weights = np.where(is_in_ranges(glyphs.codepoints, [(ord("0"), ord("9"))]), _DIGIT_WEIGHT, 1)
        word_starts = np.array([word.start for word in words])
        samples: list[range] = []
        for font_index, font in enumerate(fonts):
            in_font = is_testable & (glyphs.font_indexes == font_index)
            pending = np.flatnonzero(in_font)
            pending = pending[~np.isin(keys[pending], list(self._checked_keys[font]))]
            remaining_count = self._options.max_document_sample_count - self._sample_counts[font]
            for _ in range(min(self._options.max_page_sample_count, remaining_count)):
                if self._sample_counts[font] >= self._options.min_document_sample_count:
                    pending = pending[is_comparable[pending]]
                if not len(pending):
                    break
                word_indexes = np.searchsorted(word_starts, pending, "right") - 1
                samples.append(word := words[np.bincount(word_indexes, weights[pending]).argmax()])
                self._sample_counts[font] += 1
                word_keys = keys[word.start : word.stop][in_font[word.start : word.stop]]
                self._checked_keys[font].update(word_keys.tolist())
                pending = pending[~np.isin(keys[pending], word_keys)]
        return list(dict.fromkeys(samples))

    def _record_result(
        self, glyphs: Glyphs, fonts: list[Font], word: range, keys: Ints, result: RecognizedLine
    ) -> None:
        declared = [chr(codepoint) for codepoint in glyphs.codepoints[word.start : word.stop].tolist()]
        chars = [char for char in result.chars if char.text != " "]
        if result.mean_confidence < self._options.min_confidence or not chars:
            return
        expected, actual = _fold_text("".join(declared)), _fold_text("".join(char.text for char in chars))
        if not _can_contradict(actual, expected):
            return
        is_garbled = SequenceMatcher(None, expected, actual).ratio() < self._options.max_garbled_similarity
        if len(actual) > 2:
            font = fonts[np.bincount(glyphs.font_indexes[word.start : word.stop]).argmax()]
            (self._garbled_counts if is_garbled else self._agreeing_counts)[font] += 1
        if len(chars) == len(declared) and result.confidence >= self._options.min_confidence:
            for index, character, char in zip(word, declared, chars, strict=True):
                is_certain = char.probability >= self._options.min_char_confidence and char.text.isalnum()
                is_comparable = char.text.isascii() and character.isascii()
                if is_certain and is_comparable and _fold_text(character) != _fold_text(char.text):
                    self._wrong_keys[fonts[glyphs.font_indexes[index]]].add(int(keys[index]))


def _get_glyph_keys(glyphs: Glyphs) -> Ints:
    """Identify each glyph within its font by its character and its outline's size: two can declare one character."""
    extents = (glyphs.boxes[:, 2:] - glyphs.boxes[:, :2]) / glyphs.font_sizes[:, None]
    steps = (extents * _SHAPE_STEPS_PER_EM).round().clip(0, 63).astype(np.int64)
    keys: Ints = glyphs.codepoints << 12 | steps[:, 0] << 6 | steps[:, 1]
    return keys


def _fold_text(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(character for character in decomposed if not unicodedata.combining(character)).translate(_HOMOGLYPHS)


def _can_contradict(recognized: str, declared: str) -> bool:
    """Return False if `declared` is in a script that the recognizer may have read as Latin look-alikes."""
    is_other_script = any(character.isalpha() and "\u0370" <= character < "\u2e80" for character in declared)
    is_other_script |= any("\uac00" <= character <= "\ud7af" for character in declared)
    return not is_other_script or len(set(recognized) & set("dfgqsz")) > 1
