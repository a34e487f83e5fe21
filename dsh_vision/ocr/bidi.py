"""Conversion between the order in which characters are displayed and the order in which they are stored."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec.structs import replace

from dsh_vision.ocr.characters import Char

# Right-to-left pages often contain Latin identifiers, which are longer than Arabic and Hebrew words.
MIN_PAGE_RATIO = 0.4  # of the letters
MIN_LINE_RATIO = 0.5
# R and L are letters, N is a digit, and s is a separator or a unit within a number.
_DIRECTION_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "ET": "s", "ES": "s", "CS": "s"}
_LEFT_TO_RIGHT_SPAN = re.compile(r"L(?:[^R]*L)?(?:[ sN]*N)?|N(?:s?N)*")
_RIGHT_TO_LEFT_SPAN = re.compile(r"R(?:[^L]*R)?")
_MIRRORED = str.maketrans("()[]{}<>«»‹›", ")(][}{><»«›‹")


def is_right_to_left(texts: Iterable[str], min_ratio: float = MIN_PAGE_RATIO) -> bool:
    """Return whether the page, block or line with these `texts` is written from right to left."""
    text = "".join(texts)
    if text.isascii():
        return False
    counts = Counter(map(unicodedata.bidirectional, text))
    right_to_left_count = counts["R"] + counts["AL"]
    return right_to_left_count > min_ratio * (right_to_left_count + counts["L"])


def has_right_to_left_letter(text: str) -> bool:
    return not text.isascii() and "R" in map(_classify_direction, text)


def reorder_logically(chars: Sequence[Char], *, is_base_right_to_left: bool, mirror: bool) -> list[Char]:
    """Return `chars`, which are in display order, in logical order. Numbers and Latin words keep their direction.

    Set `mirror` if the brackets in `chars` name the displayed shape: in right-to-left text `(` is a closing bracket.
    """
    classes = "".join(_classify_direction(char.text[0]) for char in chars)
    span_starts = list(range(len(chars)))
    embedded_indexes: set[int] = set()
    for match in (_LEFT_TO_RIGHT_SPAN if is_base_right_to_left else _RIGHT_TO_LEFT_SPAN).finditer(classes):
        span_starts[match.start() : match.end()] = [match.start()] * len(match[0])
        embedded_indexes.update(range(*match.span()))
    ordered: list[list[Char]] = []
    for start, group in groupby(range(len(chars)), span_starts.__getitem__):
        span = [chars[index] for index in group]
        if start in embedded_indexes and not is_base_right_to_left:
            span = reorder_logically(span, is_base_right_to_left=True, mirror=mirror)
        elif start not in embedded_indexes and is_base_right_to_left and mirror:
            span = [replace(span[0], text=span[0].text.translate(_MIRRORED))]
        ordered.append(span)
    return [char for span in (reversed(ordered) if is_base_right_to_left else ordered) for char in span]


def _classify_direction(character: str) -> str:
    if "\u064b" <= character <= "\u0652":  # an Arabic vowel mark can end a word
        return "R"
    return _DIRECTION_CLASSES.get(unicodedata.bidirectional(character), " ")
