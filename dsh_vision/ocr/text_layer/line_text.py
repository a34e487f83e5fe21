"""Conversion of a line's glyphs, in visual order, to NFC text in logical order."""

import re
import unicodedata

from dsh_vision.ocr.bidi import MIN_LINE_RATIO, has_right_to_left_letter, is_right_to_left, reorder_logically
from dsh_vision.ocr.characters import Char

# The spacing accents that TeX draws over a letter, and their combining forms.
_ACCENTS = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_MAX_ACCENT_OFFSET_EMS = 0.2
# Ligatures and presentation forms, and the radicals to which some generators map ideographs.
_COMPATIBILITY_FORM = re.compile("[\u2e80-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")
# Any of the above, a surrogate, a soft hyphen, or a right-to-left character.
_SPECIAL_CHARACTER = re.compile(f"[{''.join(_ACCENTS)}\xad\u0590-\u08ff\u2e80-\u2fdf\ud800-\udfff\ufb00-\ufefc]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def normalize_chars(chars: list[Char], font_size: float) -> list[Char]:
    """Return `chars` with one NFC code point each. `font_size` is in pixels."""
    text = "".join([char.text for char in chars])
    if not _SPECIAL_CHARACTER.search(text) and unicodedata.is_normalized("NFC", text):
        return chars
    if not _ACCENTS.keys().isdisjoint(text):
        chars = _attach_accents(chars, _MAX_ACCENT_OFFSET_EMS * font_size)
    clusters = _group_clusters(chars)
    if has_right_to_left_letter(text):
        clusters = reorder_logically(
            clusters, is_base_right_to_left=is_right_to_left([text], MIN_LINE_RATIO), mirror=False
        )
    return [
        Char(character, cluster.x, cluster.probability)
        for cluster in clusters
        for character in _normalize_cluster(cluster.text)
    ]


def _attach_accents(chars: list[Char], max_offset: float) -> list[Char]:
    chars = list(chars)
    for index in reversed(range(len(chars))):
        accent = chars[index]
        for neighbor in (index + 1, index - 1) if accent.text in _ACCENTS else ():
            if 0 <= neighbor < len(chars) and chars[neighbor].text.isalpha():
                letter = chars[neighbor]
                if abs(letter.x - accent.x) < max_offset:
                    text = letter.text.replace("ı", "i") + _ACCENTS[accent.text]
                    chars[neighbor] = Char(text, letter.x, letter.probability)
                    del chars[index]
                    break
    return chars


def _group_clusters(chars: list[Char]) -> list[Char]:
    """Merge each character with its combining marks, the rest of its ligature, or its low surrogate."""
    clusters: list[Char] = []
    for char in chars:
        is_continuation = unicodedata.combining(char.text[0]) or "\udc00" <= char.text <= "\udfff"
        if clusters and " " not in (char.text, clusters[-1].text) and (is_continuation or char.x == clusters[-1].x):
            clusters[-1] = Char(clusters[-1].text + char.text, clusters[-1].x, clusters[-1].probability)
        else:
            clusters.append(char)
    return clusters


def _normalize_cluster(text: str) -> str:
    if _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _COMPATIBILITY_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text.replace("\xad", "-"))
