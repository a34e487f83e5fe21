"""The number of underscores in one stroke of monospaced text, which a network can only estimate."""

import re
from itertools import pairwise
from statistics import fmean

from dsh_vision.images.operations import Flags, Pixels, find_spans
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.recognition.options import UnderscoreOptions
from dsh_vision.ocr.recognition.preprocessing import MIN_STROKE_INTENSITY

# An uncertain character is the empty string, and is written as a space here.
UNDERSCORES_BEFORE_WORD = re.compile(r"(_[_ ]{0,2})([A-Za-z]{4})")


def count_underscores(chars: list[Char], intensity: Pixels, options: UnderscoreOptions) -> list[Char]:
    """Give each stroke before an evenly spaced word one underscore for each pitch of its width."""
    for match in reversed(list(UNDERSCORES_BEFORE_WORD.finditer("".join(char.text or " " for char in chars)))):
        letters = chars[match.start(2) : match.end(2)]
        advances = [right.x - left.x for left, right in pairwise(letters)]
        pitch = fmean(advances)
        if max(advances) - min(advances) > options.max_advance_range_pitches * pitch:
            continue
        is_stroke: Flags = intensity[len(intensity) * 3 // 4 :].max(axis=0) > MIN_STROKE_INTENSITY
        first_x = chars[match.start()].x
        left = next((left for left, right in find_spans(is_stroke).tolist() if left <= first_x < right), first_x)
        right = letters[0].x - pitch / 2
        count = round((right - left) / pitch)
        is_continuous = is_stroke[round(left) : round(right)].mean() > options.min_stroke_ratio if count else False
        has_room = not any(char.text.strip() and char.x > left for char in chars[: match.start()])
        if count > 1 and is_continuous and has_room and abs((right - left) / pitch - count) < options.max_error_pitches:
            underscores = [Char("_", left + (index + 0.5) * pitch, 1) for index in range(count)]
            chars = chars[: match.start()] + underscores + chars[match.end(1) :]
    return chars
