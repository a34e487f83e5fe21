"""Recognized characters and the character classes that several stages use."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from msgspec import Struct

from dsh_vision.unicode_scripts import SCRIPT_MODEL_LETTER

PICTOGRAM = re.compile("[•«»‹›←-⇿■-◿☀-➿]")
BULLETS = "•·●◦▪■○"
DIGIT_HOMOGLYPHS = str.maketrans("OolI|]", "001111")
UNREADABLE = "\ufffd"
ASCII_EQUIVALENTS = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "−": "-"}


class Char(Struct, frozen=True, array_like=True, gc=False):
    text: str
    x: float  # of its center, relative to the left of the line's box
    probability: float
    alternatives: tuple[tuple[str, float], ...] = ()  # (text, probability), most probable first

    def translate(self, dx: float) -> Char:
        return Char(self.text, self.x + dx, self.probability, self.alternatives)


def select_hypothesis(x: float, hypotheses: Iterable[tuple[str, float]]) -> Char:
    """Return the most probable of the (text, probability) `hypotheses`, summing those that normalize to its text."""
    ranked = sorted(hypotheses, key=lambda hypothesis: -hypothesis[1])
    best_text = ranked[0][0]
    normalized = normalize_char(best_text)
    probability = sum(probability for text, probability in ranked if normalize_char(text) == normalized)
    alternatives = tuple(hypothesis for hypothesis in ranked if normalize_char(hypothesis[0]) != normalized)
    return Char(best_text, x, probability, alternatives)


def strip_spaces(chars: Sequence[Char]) -> list[Char]:
    """Return `chars` without leading and trailing spaces."""
    indexes = [index for index, char in enumerate(chars) if char.text != " "]
    return list(chars[indexes[0] : indexes[-1] + 1]) if indexes else []


def select_script_letters(chars: Iterable[Char]) -> list[Char]:
    """Return those of `chars` that only the script model can read."""
    return [char for char in chars if SCRIPT_MODEL_LETTER.match(char.text)]


@cache
def normalize_char(char: str) -> str:
    """Return the ASCII equivalent of a full-width character, curly quote or dash, otherwise `char`."""
    equivalent = ASCII_EQUIVALENTS.get(char) or unicodedata.normalize("NFKC", char)
    return equivalent if len(equivalent) == 1 and equivalent.isascii() else char
