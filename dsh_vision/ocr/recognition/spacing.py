"""Correction of the CTC model's spaces from the gaps in the foreground. Gaps are in line heights."""

from itertools import pairwise
from statistics import median

import numpy as np

from dsh_vision.images.operations import Pixels, find_spans
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.recognition.options import SpacingOptions
from dsh_vision.unicode_scripts import CJK

CHUNK_SPACE_PROBABILITY = 0  # marks the space between two chunks, which only its gap can confirm
NARROW_CHARS = "1il.,:;'!|()[]"  # these have wide side bearings


def correct_spaces(chars: list[Char], intensity: Pixels, options: SpacingOptions) -> list[Char]:
    """Add the spaces that `intensity` shows and `chars` lacks, and remove those without a gap."""
    letters = [char for char in chars if char.text != " "]
    if len(letters) < 2:
        return chars
    # For each letter: the recognized space before it, if any, and the widest gap there.
    spaces = [a if a and a.text == " " else None for a, b in pairwise([None, *chars]) if b and b.text != " "] + [None]
    blank_spans = find_spans(intensity.max(axis=0) < options.max_gap_intensity)
    gap_widths = np.zeros(len(spaces))
    next_letters = np.searchsorted([char.x for char in letters], blank_spans.mean(axis=1))
    np.maximum.at(gap_widths, next_letters, np.diff(blank_spans)[:, 0])
    gaps = (gap_widths / len(intensity)).tolist()
    space_gaps = [
        gap for gap, space in zip(gaps, spaces, strict=True) if space and space.probability != CHUNK_SPACE_PROBABILITY
    ]
    space_width = median(space_gaps) if len(space_gaps) >= 2 else options.default_space_line_heights
    min_letter_gap = options.min_gap_line_heights if space_gaps else options.min_first_gap_line_heights
    min_letter_gap = max(min_letter_gap, 2 * median(gaps))  # for letter-spaced text
    result = letters[:1]
    for index, (previous, char) in enumerate(pairwise(letters), 1):
        gap, space, pair = gaps[index], spaces[index], previous.text + char.text
        # Positions are approximate: the gap of a recognized space can be one narrow letter away.
        if space and not CJK.search(pair):
            gap = max(gaps[index - 1 : index + 2])
        elif not space and any(spaces[other] and gaps[other] < 0.6 * gap for other in (index - 1, index + 1)):
            gap = 0
        is_possible = space or gap > (min_letter_gap if pair.isalnum() else options.min_gap_line_heights)
        if is_possible and _is_space(previous.text, char.text, space, gap, space_width, options):
            result.append(Char(" ", (previous.x + char.x) / 2, 1))
        result.append(char)
    return result


def _is_space(
    left: str, right: str, recognized: Char | None, gap: float, space_width: float, options: SpacingOptions
) -> bool:
    """Return whether `gap` is a space. `space_width` is the line's median, and `recognized` the model's space."""
    cjk_chars = [char for char in (left, right) if CJK.match(char)]
    if any(not char.isalpha() for char in cjk_chars):  # full-width punctuation includes a gap
        return False
    if len(cjk_chars) == 2:
        min_gap = options.min_recognized_cjk_gap_line_heights if recognized else options.min_cjk_gap_line_heights
        return gap > max(min_gap, 0.9 * space_width)
    if cjk_chars and recognized:
        return gap > options.min_recognized_mixed_gap_line_heights
    if cjk_chars:
        return (left + right).isalnum() or gap > options.min_mixed_gap_line_heights
    is_narrow = any(char in NARROW_CHARS for char in (left, right))
    if not recognized and left in ".-" and right.isdigit():  # on a receipt, a decimal point takes a whole cell
        return gap > 1.6 * max(space_width, options.max_reference_space_line_heights)
    if not recognized:
        narrow_gap = max(options.min_narrow_char_gap_line_heights, 1.15 * space_width)
        return gap > (narrow_gap if is_narrow else 0.95 * space_width)
    reference_width = min(space_width, options.max_reference_space_line_heights)
    if recognized.probability == CHUNK_SPACE_PROBABILITY:  # a chunk can end inside a word
        return gap > (0.8 if is_narrow else 0.55) * reference_width
    return left != right or gap > 0.55 * reference_width  # the model can emit a space between doubled letters
