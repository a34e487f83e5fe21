"""Selection between the Latin, Cyrillic and Greek letters that look alike, so that each word has one alphabet."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from dsh_vision.ocr.characters import Char

ALPHABETS = "LATIN", "CYRILLIC", "GREEK"
# Each group has one shape in the three alphabets, in that order. A space marks an alphabet that lacks it.
HOMOGLYPH_GROUPS = (
    *("AАΑ", "BВΒ", "CС ", "EЕΕ", "HНΗ", "IІΙ", "JЈ ", "KКΚ", "MМΜ", "N Ν", "OОΟ", "PРΡ", "TТΤ", "XХΧ", "Y Υ", "Z Ζ"),
    *(" ГΓ", " ПΠ", " ФΦ", "ËЁ ", "ÏЇΪ", "aа ", "cс ", "eе ", "iі ", "jј ", "oоο", "pр ", "xх ", "yу ", "ëё ", "ïї "),
    *("ó ό", "v ν", " кκ", " фφ"),
)
_GROUPS = {letter: group for group in HOMOGLYPH_GROUPS for letter in group if letter != " "}
MIN_LETTER_PROBABILITY = 1e-4  # of a letter that is not among a character's hypotheses
MAX_AMBIGUOUS_LOG_RATIO = 0.7  # between the likelihoods of a word in two alphabets


def unify_alphabets(chars: Sequence[Char]) -> list[Char]:
    """Spell each word in the alphabet in which its shapes are likeliest, or else in the alphabet of the line."""
    if not any(_get_alphabet(char.text) in ALPHABETS[1:] for char in chars):
        return list(chars)
    counts = Counter(_get_alphabet(char.text) for char in chars if char.text not in _GROUPS)
    line_alphabet = max(ALPHABETS, key=counts.__getitem__) if any(map(counts.get, ALPHABETS)) else None
    words = groupby(chars, lambda char: _get_alphabet(char.text) in ALPHABETS)
    return [char for is_word, word in words for char in (_unify_word(list(word), line_alphabet) if is_word else word)]


def _unify_word(word: list[Char], line_alphabet: str | None) -> list[Char]:
    spellings = {alphabet: [_convert_char(char, alphabet) for char in word] for alphabet in ALPHABETS}
    scores = {name: sum(math.log(char.probability) for char in chars) for name, chars in spellings.items()}
    candidates = [name for name in ALPHABETS if scores[name] > max(scores.values()) - MAX_AMBIGUOUS_LOG_RATIO]
    votes = Counter(_get_alphabet(char.text) for char in word)
    # A capitalized abbreviation, such as HTTP or OK, is often Latin in any language, so only the model can tell.
    is_abbreviation = len(word) > 1 and all(char.text.isupper() for char in word)
    if line_alphabet in candidates and not is_abbreviation:
        return spellings[line_alphabet]
    if line_alphabet is None and "LATIN" in candidates:  # nothing in the line is evidence for another alphabet
        return spellings["LATIN"]
    return spellings[max(candidates, key=votes.__getitem__)]


def _convert_char(char: Char, alphabet: str) -> Char:
    """Return the equivalent of `char` in `alphabet`, or else its likeliest alternative there."""
    probabilities: dict[str, float] = defaultdict(float)
    for text, probability in ((char.text, char.probability), *char.alternatives):
        letter = _GROUPS[text][ALPHABETS.index(alphabet)] if text in _GROUPS else text
        if _get_alphabet(letter) == alphabet:
            probabilities[letter] += probability
    if not probabilities:
        return Char(char.text, char.x, MIN_LETTER_PROBABILITY)
    (letter, probability), *alternatives = probabilities.items()
    return Char(letter, char.x, min(1, probability), tuple(alternatives))


@cache
def _get_alphabet(text: str) -> str:
    return unicodedata.name(text, "").partition(" ")[0] if len(text) == 1 and text.isalpha() else ""
