"""Rejection of uncertain letters of a script that the page has nowhere else. They are usually misread fragments."""

from dataclasses import replace

from dsh_vision.ocr.characters import UNREADABLE, Char, select_script_letters
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.unicode_scripts import SCRIPT_MODEL_LETTER


def reject_isolated_scripts(lines: list[RecognizedLine], min_probability: float) -> list[RecognizedLine]:
    """Make the script model's letters unreadable, unless their mean reaches `min_probability` in one of `lines`."""
    probabilities = {
        line: [char.probability for char in select_script_letters(line.chars)]
        for line in lines
        if SCRIPT_MODEL_LETTER.search(line.text)
    }
    if any(sum(values) >= min_probability * len(values) for values in probabilities.values()):
        return lines
    return [
        replace(line, chars=list(map(_reject_char, line.chars))) if line in probabilities else line for line in lines
    ]


def _reject_char(char: Char) -> Char:
    return Char(UNREADABLE, char.x, 0) if SCRIPT_MODEL_LETTER.match(char.text) else char
