"""Selection between characters that many fonts draw alike, from the classes of their neighbors. No dictionary."""

import math
import re

from msgspec.structs import replace

from dsh_vision.ocr.characters import Char

HIGH_PROBABILITY = 0.98
# (pattern, replacement)
HOMOGLYPH_RULES = (
    # A vertical bar among capitals: API, ASCII, IETF, I/O.
    (re.compile(r"(?<=\b[A-Z]{2})l(?=[A-Z]*s?\b)|(?<=[A-Z]{3})l(?![a-z])|(?<![a-z])l(?=[A-Z]{2,}s?\b|/O)"), "I"),
    # A long hyphen in a word or a date. A range of numbers keeps its dash.
    (re.compile(r"(?<=[A-Za-z])[–−](?! )|(?<![^ ])–(?=\d)|(?<=\d)[–−](?=\d+[-–−]\d)|(?<=\d[-–−]\d\d)[–−]"), "-"),
    # The thousands separator of a number that follows Chinese.
    (re.compile(r"(?<=\d)，(?=\d{3}(?!\d))"), ","),
    # An `O` among the digits of a number or a hash.
    (
        re.compile(r"(?<=\d)O(?=[\d.,]*\d)|(?<=[.,])O(?=\d)|(?<!N)O(?=\.\d)|(?<![G-Zg-z])O(?=[a-f]?\d[\da-f]{3,}\b)"),
        "0",
    ),
)
# Applied only to characters below HIGH_PROBABILITY.
UNCERTAIN_HOMOGLYPH_RULES = (
    # A vertical bar in CI, in I'll, before a consonant as in Item, or as a word before another.
    (re.compile(r"(?<=\b[A-Z])l\b|\bl(?=['’](?:ll|m|ve|d)\b|[dfgmnrtv][a-z]{2})|(?<!\S)l(?= [a-z]{2})"), "I"),
    # At small sizes a Chinese comma is a dot, whereas a Chinese full stop is a circle.
    (re.compile(r"(?<=[一-鿿])\.(?=[一-鿿])"), "，"),
)


def resolve_homoglyphs(chars: list[Char], trusted_probability: float = math.inf) -> list[Char]:
    """Apply the rules to `chars`. A letter with at least `trusted_probability` is not replaced."""
    resolved, text = list(chars), "".join(char.text for char in chars)
    for pattern, replacement in HOMOGLYPH_RULES:
        for match in pattern.finditer(text):
            if not ((char := chars[match.start()]).text.isalpha() and char.probability >= trusted_probability):
                resolved[match.start()] = replace(char, text=replacement)
    for pattern, replacement in UNCERTAIN_HOMOGLYPH_RULES:
        for match in pattern.finditer(text):
            if (char := chars[match.start()]).probability < HIGH_PROBABILITY:
                resolved[match.start()] = replace(char, text=replacement)
    return resolved
