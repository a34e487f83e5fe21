"""Recognition of one crop: the screen model marks the scripts, and each span goes to the models that read it."""

import re
from bisect import bisect
from collections.abc import Callable
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from dsh_vision.ocr.characters import UNREADABLE, Char, select_script_letters, strip_spaces
from dsh_vision.ocr.recognition.alphabet_selection import unify_alphabets
from dsh_vision.ocr.recognition.ctc_model import CtcRecognizer
from dsh_vision.ocr.recognition.decoding import Recognition
from dsh_vision.ocr.recognition.ensemble import recognize_with_ensemble
from dsh_vision.ocr.recognition.options import RecognitionOptions, ScriptOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop
from dsh_vision.ocr.recognition.screen_model import ScreenRecognizer
from dsh_vision.ocr.recognition.script_model import ScriptRecognizer
from dsh_vision.ocr.recognition.tokens import ICON_TOKEN
from dsh_vision.ocr.types import CellGrid
from dsh_vision.unicode_scripts import CJK

MAX_WORD_DRIFT_CELLS = 1.5
WORD = re.compile("[^ ]+")
# The script model marks Chinese and Japanese as unreadable.
UNREADABLE_WORDS = re.compile(f"(?<![^ ])[!-~]*{UNREADABLE}[!-~{UNREADABLE}]*(?![^ ])")
ASCII_SPAN = re.compile("[!-~‘’“”](?:[ -~‘’“”]*[!-~‘’“”])?")


class LineModels(NamedTuple):
    """A `load_*` function is called only if its model is needed."""

    screen: ScreenRecognizer
    load_ctc: Callable[[], CtcRecognizer]
    load_script: Callable[[], ScriptRecognizer]


def recognize_crop(crop: LineCrop, models: LineModels, options: RecognitionOptions) -> Recognition:
    """Return the characters of `crop` in display order."""
    foreground = crop.extract_foreground() if crop.is_photo else crop
    chars, script_probability = models.screen.predict_chars(foreground)
    is_script = script_probability > options.scripts.min_script_probability
    script_result = _recognize_script(foreground, chars, models, options) if is_script else None
    is_likely_script = script_probability > options.scripts.min_likely_script_probability
    if script_result and is_likely_script and _is_long_script_line(script_result, options.scripts):
        return script_result
    result = recognize_with_ensemble(crop, [] if crop.is_photo else chars, models.load_ctc, options)
    return _select_result(script_result, result, script_probability, options.scripts) if script_result else result


def _is_long_script_line(result: Recognition, options: ScriptOptions) -> bool:
    letters = select_script_letters(result.chars)
    return sum(char.probability > options.min_certain_probability for char in letters) >= options.min_certain_count


def _select_result(
    script_result: Recognition, result: Recognition, script_probability: float, options: ScriptOptions
) -> Recognition:
    """Decide on a short or uncertain line. The screen model cannot always tell Hangul from Chinese."""
    if _get_mean_probability([char for char in result.chars if CJK.match(char.text)]) > options.min_certain_probability:
        script_probability = min(script_probability, options.min_likely_script_probability)
    letters = select_script_letters(script_result.chars)
    has_omissions = len(script_result.chars) > len(result.chars) + 1 and len(letters) > 1
    if has_omissions and script_probability > options.min_likely_script_probability:
        return script_result  # the CTC model skips Vietnamese letters with high confidence
    if _get_mean_probability(result.chars) > options.min_undisputed_probability > _get_mean_probability(letters):
        return result
    script_score = script_probability * _get_mean_probability(script_result.chars)
    return script_result if script_score > (1 - script_probability) * _get_mean_probability(result.chars) else result


def _get_mean_probability(chars: list[Char]) -> float:
    return fmean([char.probability for char in chars if char.text != " "] or [0])


def _recognize_script(
    crop: LineCrop, screen_chars: list[Char], models: LineModels, options: RecognitionOptions
) -> Recognition | None:
    """Return None unless the script model, too, finds letters that only it can read."""
    chars, omission_probability = models.load_script().predict_chars(crop)
    chars = unify_alphabets(_replace_icons(chars))
    if not _has_script_letters(chars, options.scripts):
        return None
    if crop.cells:
        return Recognition(_assign_cells(chars, crop.cells), omission_probability, 0)
    chars = _substitute_ascii(chars, screen_chars, crop.font_size, options.scripts)
    for match in reversed(list(UNREADABLE_WORDS.finditer("".join(char.text for char in chars)))):
        start, end = match.span()
        left = int(chars[start - 1].x) if start else 0
        right = max(left, int(chars[end].x)) + 1 if end < len(chars) else None
        part = crop._replace(pixels=crop.pixels[:, min(left, crop.pixels.shape[1] - 1) : right])
        result = recognize_with_ensemble(part, models.screen.predict_chars(part)[0], models.load_ctc, options)
        if result.chars:
            chars[start:end] = [char.translate(left) for char in result.chars]
    return Recognition(chars, omission_probability, 0)


def _replace_icons(chars: list[Char]) -> list[Char]:
    """Replace each run of icons and spaces by one space, and give what is unreadable a probability of 0."""
    result: list[Char] = []
    for is_space, group in groupby(chars, lambda char: char.text in (" ", ICON_TOKEN)):
        members = [replace(char, probability=0) if char.text == UNREADABLE else char for char in group]
        result += [Char(" ", members[0].x, members[0].probability)] if is_space else members
    return strip_spaces(result)


def _has_script_letters(chars: list[Char], options: ScriptOptions) -> bool:
    letters = select_script_letters(chars)
    return _get_mean_probability(letters) > options.min_mean_letter_probability


def _substitute_ascii(
    chars: list[Char], screen_chars: list[Char], font_size: float, options: ScriptOptions
) -> list[Char]:
    """Take English words, digits and punctuation from the screen model, which is more exact on them."""
    screen_chars = [char for char in screen_chars if char.text]
    margin = options.ascii_margin_line_heights * font_size
    for match in ASCII_SPAN.finditer("".join(char.text for char in screen_chars)):
        span = screen_chars[match.start() : match.end()]
        start, end = (bisect(chars, x, key=lambda char: char.x) for x in (span[0].x - margin, span[-1].x + margin))
        replaced = strip_spaces(chars[start:end])
        is_disputed = any(char.text.isalpha() and not char.text.isascii() for char in replaced)
        is_duplicate = not replaced and match[0].isalnum()  # the edge of a letter of another script
        if not (is_disputed or is_duplicate) and _get_mean_probability(span) > options.min_ascii_probability:
            start = chars.index(replaced[0], start) if replaced else bisect(chars, span[0].x, key=lambda char: char.x)
            chars = chars[:start] + span + chars[start + len(replaced) :]
    return chars


def _assign_cells(chars: list[Char], cells: CellGrid) -> list[Char]:
    """Move the characters of each word to consecutive cells: CTC positions are too imprecise to round one by one."""
    assigned = list(chars)
    for word in WORD.finditer("".join(char.text for char in chars)):
        members = chars[word.start() : word.end()]
        offsets = [(char.x - cells.first_center_x) / cells.pitch - index for index, char in enumerate(members)]
        if max(offsets) - min(offsets) < MAX_WORD_DRIFT_CELLS:  # no double-width or combining character
            first_x = cells.first_center_x + round(fmean(offsets)) * cells.pitch
            moved = [replace(char, x=first_x + index * cells.pitch) for index, char in enumerate(members)]
            assigned[word.start() : word.end()] = moved
    return assigned
