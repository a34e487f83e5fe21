"""Recognition with the screen model (primary), and with the CTC model (secondary) on its low-confidence spans."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from statistics import fmean

from msgspec.structs import replace

from dsh_vision.ocr.characters import PICTOGRAM, UNREADABLE, Char, normalize_char, select_hypothesis, strip_spaces
from dsh_vision.ocr.recognition.ctc_model import CtcRecognizer
from dsh_vision.ocr.recognition.decoding import Recognition, decode_ctc
from dsh_vision.ocr.recognition.homoglyphs import HIGH_PROBABILITY, resolve_homoglyphs
from dsh_vision.ocr.recognition.options import EnsembleOptions, RecognitionOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop
from dsh_vision.ocr.recognition.tokens import ICON_TOKEN, OTHER_TOKEN, TOKENS
from dsh_vision.segmentation.foreground import erase_underlines
from dsh_vision.unicode_scripts import CJK

SPACED_THOUSANDS = re.compile(r"\d, \d{3}(?!\d)")
DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d{3}(?!\d))")  # where it could be a thousands separator
MIXED_PAIR = re.compile("[一-鿿][!-~‹›«»／]|[!-~‹›«»／][一-鿿]")
WORD_SEPARATORS = frozenset("|/>-&")
HOMOGLYPH_GROUPS = "0O", "1l"


def recognize_with_ensemble(
    crop: LineCrop, primary_chars: list[Char], load_secondary: Callable[[], CtcRecognizer], options: RecognitionOptions
) -> Recognition:
    """Correct the screen model's `primary_chars` of `crop`. `load_secondary` is called only if it is needed."""
    primary_chars = _strip_margins(primary_chars)
    if not primary_chars:
        return Recognition([], 0) if crop.cells else decode_ctc(crop, load_secondary(), options.spacing)
    letters = [char for char in primary_chars if _get_best_text(char) != " "]
    icon_probability = fmean(map(_get_icon_probability, letters))
    if all(_is_icon(char, options.ensemble) for char in letters):
        return Recognition(_read_icon_as_text(letters), 0, icon_probability)
    primary_chars, crop = _remove_icons(primary_chars, crop, options.ensemble)
    icon_probability = fmean(_get_icon_probability(char) for char in primary_chars if _get_best_text(char) != " ")
    # The CTC model omits or transliterates the letters of a script that it does not have.
    omission_probability = max(char.probability if char.text == UNREADABLE else 0 for char in primary_chars)
    primary_chars = _weaken_underlined_separators(primary_chars, crop, options.ensemble)
    chars, next_index = [], 0
    # The CTC model scales a single character to its full height, and so confuses `c` with `C` and `I` with `1`.
    is_single_char = len(primary_chars) == 1 and not _is_unusable(primary_chars, options.ensemble)
    if spans := [] if is_single_char else list(_find_low_confidence_spans(primary_chars, options.ensemble)):
        erased = erase_underlines(crop.pixels)
        if erased is not crop.pixels:  # erasing damages descenders, so only the primary model is reliable there
            spans = [span for span in spans if _needs_secondary(primary_chars[slice(*span)], options.ensemble)]
        crop = crop._replace(pixels=erased)
    for start, end in spans:
        left = min(max(0, int(primary_chars[start - 1].x)) if start else 0, crop.pixels.shape[1] - 1)
        right = max(left, int(primary_chars[end].x)) + 1 if end < len(primary_chars) else None
        secondary = decode_ctc(crop._replace(pixels=crop.pixels[:, left:right]), load_secondary(), options.spacing)
        secondary = replace(secondary, chars=[char.translate(left) for char in secondary.chars])
        merged = _merge_hypotheses(primary_chars[start:end], secondary, crop.cells is not None, options.ensemble)
        chars += primary_chars[next_index:start] + merged.chars
        omission_probability, next_index = max(omission_probability, merged.omission_probability), end
    chars += primary_chars[next_index:]
    omission_probability = max([omission_probability, *(1 - char.probability for char in chars if not char.text)])
    chars = [Char(UNREADABLE, char.x, 0) if char.text in TOKENS else char for char in chars]
    chars = _collapse_spaces(_add_spaces_around_dots([char for char in chars if char.text], crop.font_size))
    return Recognition(resolve_homoglyphs(chars, HIGH_PROBABILITY), omission_probability, icon_probability)


def _weaken_underlined_separators(chars: list[Char], crop: LineCrop, options: EnsembleOptions) -> list[Char]:
    """An underline hides the tail of a comma, so a point between underlined digits needs the secondary model."""
    indexes = {match.start() for match in DECIMAL_POINT.finditer("".join(map(_get_best_text, chars)))}
    if not indexes or erase_underlines(crop.pixels) is crop.pixels:
        return chars
    hypotheses = (".", options.underlined_point_probability), (",", 1 - options.underlined_point_probability)
    return [select_hypothesis(char.x, hypotheses) if index in indexes else char for index, char in enumerate(chars)]


def _read_icon_as_text(tokens: list[Char]) -> list[Char]:
    """Return the character that a single icon would be as text. The text classifier decides from its context."""
    hypotheses = [hypothesis for hypothesis in tokens[0].alternatives if hypothesis[0] not in ("", *TOKENS)]
    if len(tokens) > 2 or not hypotheses:
        return []
    total = 1 - _get_icon_probability(tokens[0])
    x = fmean(token.x for token in tokens)
    return [select_hypothesis(x, [(text, min(1, probability / total)) for text, probability in hypotheses])]


def _remove_icons(chars: list[Char], crop: LineCrop, options: EnsembleOptions) -> tuple[list[Char], LineCrop]:
    """Replace each icon by a space in `chars`, and erase it in `crop`, where the CTC model would read a letter."""
    kept: list[Char] = []
    for is_icon, group in groupby(chars, lambda char: _is_icon(char, options)):
        members = list(group)
        if is_icon:
            radius = options.icon_margin_line_heights * crop.font_size
            crop = crop._replace(pixels=crop.pixels.copy())
            crop.pixels[:, max(0, round(members[0].x - radius)) : max(0, round(members[-1].x + radius))] = 0
        kept += [Char(" ", members[0].x, 1)] if is_icon else members
    merged: list[Char] = []
    for is_space, group in groupby(kept, lambda char: _get_best_text(char) == " "):
        members = list(group)
        merged += [max(members, key=lambda char: char.probability if char.text else 0)] if is_space else members
    return _strip_margins(merged), crop


def _strip_margins(chars: list[Char]) -> list[Char]:
    indexes = [index for index, char in enumerate(chars) if _get_best_text(char) != " "]
    return chars[indexes[0] : indexes[-1] + 1] if indexes else []


def _find_low_confidence_spans(chars: list[Char], options: EnsembleOptions) -> Iterator[tuple[int, int]]:
    """Yield the [start, end) indexes of each sequence of whole words that contains an uncertain character."""
    spaces = [index for index, char in enumerate(chars) if char.text == " " and _is_certain(char, options)]
    words = [(previous + 1, end) for previous, end in pairwise([-1, *spaces, len(chars)])]
    # Chinese needs no Latin context, whose spaces and separators the CTC model would drop.
    has_chinese = any(char.text == OTHER_TOKEN for char in chars)
    context = 1 if has_chinese else options.context_char_count
    uncertain = [index for index, char in enumerate(chars) if not _is_certain(char, options)]

    def classify_word(word: tuple[int, int]) -> tuple[bool, bool]:
        is_near_uncertain = any(word[0] - context < index < word[1] + context - 1 for index in uncertain)
        text = "".join(char.text for char in chars[slice(*word)])
        # Traditional Chinese punctuation is centered, and resembles a character between spaces.
        is_chinese = OTHER_TOKEN in text or (has_chinese and len(text) <= 1 and text not in WORD_SEPARATORS)
        return is_near_uncertain or is_chinese, is_chinese

    for (is_selected, _), group in groupby(words, classify_word):
        if is_selected:
            members = list(group)
            yield members[0][0], members[-1][1]


def _is_certain(char: Char, options: EnsembleOptions) -> bool:
    return char.probability > options.min_certain_probability and char.text not in TOKENS


def _get_icon_probability(char: Char) -> float:
    return char.probability if char.text == ICON_TOKEN else dict(char.alternatives).get(ICON_TOKEN, 0)


def _is_icon(char: Char, options: EnsembleOptions) -> bool:
    return _get_icon_probability(char) > options.min_icon_probability


def _get_best_text(char: Char) -> str:
    """Return the normalized text of `char`, assuming that it exists."""
    return normalize_char(char.text or (char.alternatives[0][0] if char.alternatives else " "))


def _merge_hypotheses(
    primary: list[Char], secondary: Recognition, has_cells: bool, options: EnsembleOptions
) -> Recognition:
    """Align the two models' results for one span, and combine them."""
    letters = [char for char in primary if _get_best_text(char) != " "]
    if not letters or (not has_cells and _is_unusable(letters, options)):
        return replace(secondary, chars=_restore_spaces(primary, secondary.chars, options))
    texts = list(map(_get_best_text, primary))
    opcodes = SequenceMatcher(None, texts, list(map(_get_best_text, secondary.chars)), autojunk=False).get_opcodes()
    for tag, start, *_ in opcodes:
        if tag == "delete":
            _swap_weakest_repeat(primary, texts, start)
    chars: list[Char] = []
    for _, start, end, secondary_start, secondary_end in opcodes:
        is_thousands = SPACED_THOUSANDS.match("".join(texts[max(0, start - 2) : end + 4]))
        if secondary_start == secondary_end and texts[max(0, start - 1) : end] == [",", " "] and not is_thousands:
            chars += primary[start:end]  # the CTC model often omits the space after a comma
        else:
            chars += _merge_hunk(primary[start:end], secondary.chars[secondary_start:secondary_end], has_cells, options)
    return Recognition(chars, 0)


def _restore_spaces(primary: list[Char], secondary: list[Char], options: EnsembleOptions) -> list[Char]:
    """Add the spaces of `primary` between Chinese and other characters, which the CTC model often omits."""
    chars = list(secondary)
    for space in (char for char in primary if char.text == " " and char.probability > options.min_usable_probability):
        index = bisect(chars, space.x, key=lambda char: char.x)
        if index and MIXED_PAIR.fullmatch("".join(char.text for char in chars[index - 1 : index + 1])):
            chars.insert(index, space)
    return chars


def _swap_weakest_repeat(chars: list[Char], texts: list[str], index: int) -> None:
    """Among the repeats of the character at `index`, move the least probable to `index`, in place."""
    groups = (list(group) for _, group in groupby(range(len(texts)), texts.__getitem__))
    repeats = next(group for group in groups if index in group)
    weakest = min(repeats, key=lambda repeat: chars[repeat].probability if chars[repeat].text else 0)
    chars[index], chars[weakest] = replace(chars[weakest], x=chars[index].x), replace(chars[index], x=chars[weakest].x)


def _merge_hunk(primary: list[Char], secondary: list[Char], has_cells: bool, options: EnsembleOptions) -> list[Char]:
    if len(primary) == len(secondary):
        return [_combine_probabilities(a, b, options) for a, b in zip(primary, secondary, strict=True)]
    if has_cells:
        return [_combine_probabilities(char, _find_nearest(secondary, char, options), options) for char in primary]
    if not secondary:  # the CTC model often omits a letter or a space, so this is weak evidence against one
        absent_probability = options.weak_evidence_probability
        return [_combine_probabilities(char, Char("", char.x, absent_probability), options) for char in primary]
    is_primary_weak = any(char.probability < options.min_usable_probability for char in primary)
    is_cjk = any(CJK.match(char.text) for char in secondary)  # the primary model would have marked true CJK
    if is_primary_weak and not is_cjk and all(char.probability > options.min_certain_probability for char in secondary):
        return [replace(char, probability=options.min_usable_probability) for char in secondary]
    return primary


def _is_unusable(letters: list[Char], options: EnsembleOptions) -> bool:
    has_unknown = any(char.text in TOKENS for char in letters)
    return has_unknown or fmean(char.probability for char in letters) < options.min_usable_probability


def _needs_secondary(underlined: list[Char], options: EnsembleOptions) -> bool:
    """An underline hides the tail of a comma from the primary model."""
    has_uncertain_comma = any(
        char.text in (".", ",") and char.probability < options.min_usable_probability for char in underlined
    )
    return has_uncertain_comma or _is_unusable(underlined, options)


def _find_nearest(secondary: list[Char], char: Char, options: EnsembleOptions) -> Char:
    """Return the `secondary` character nearest to `char`, with its probability reduced to weak evidence."""
    nearest = min(secondary, key=lambda other: abs(other.x - char.x), default=Char(char.text, char.x, 0))
    return Char(nearest.text, nearest.x, options.weak_evidence_probability * nearest.probability)


def _get_distribution(char: Char) -> dict[str, float]:
    return {normalize_char(text): value for text, value in (*char.alternatives, (char.text, char.probability))}


def _combine_probabilities(primary: Char, secondary: Char, options: EnsembleOptions) -> Char:
    """Return the best character under the product of the two smoothed distributions."""
    if _is_certain(primary, options):
        if normalize_char(primary.text) == normalize_char(secondary.text):
            return primary
    elif PICTOGRAM.match(secondary.text) and secondary.probability > options.min_certain_probability:
        return replace(secondary, x=primary.x)
    first = _get_distribution(primary)
    # A single Chinese character within Latin text is a misrecognized symbol.
    second = {text: value for text, value in _get_distribution(secondary).items() if not CJK.match(text)}
    for group in HOMOGLYPH_GROUPS:  # the CTC model is overconfident about these, mostly from context
        smoothing = options.homoglyph_smoothing_ratio * sum(second.get(text, 0) for text in group)
        second |= {text: second.get(text, 0) + smoothing for text in group if text in first}
    # The primary model's unknown classes support any non-ASCII hypothesis.
    unknown_probability = sum(first.pop(token, 0) for token in TOKENS)
    first = {text: first.get(text, 0 if text.isascii() else unknown_probability) for text in first | second}
    if not first or (unknown_probability > options.min_certain_probability and not any(second)):
        return Char(UNREADABLE, primary.x, 0)
    products = {
        text: (first[text] + options.primary_smoothing_probability)
        * (second.get(text, 0) + options.secondary_smoothing_probability)
        for text in sorted(first)
    }
    total = sum(products.values())
    char = select_hypothesis(primary.x, ((text, product / total) for text, product in products.items()))
    return replace(char, text=primary.text) if char.text == normalize_char(primary.text) else char


def _add_spaces_around_dots(chars: list[Char], font_size: float) -> list[Char]:
    """Both models attribute the spaces around a `·` to the width of the dot."""
    chars = list(chars)
    for index in reversed(range(1, len(chars) - 1)):
        before, dot, after = chars[index - 1 : index + 2]
        is_latin = (before.text + after.text).isascii()
        if dot.text == "·" and is_latin and (" " in (before.text, after.text) or after.x - before.x > font_size):
            chars[index : index + 1] = Char(" ", dot.x - font_size / 4, 1), dot, Char(" ", dot.x + font_size / 4, 1)
    return chars


def _collapse_spaces(chars: list[Char]) -> list[Char]:
    chars = strip_spaces(chars)
    return [char for previous, char in pairwise([*chars[:1], *chars]) if char.text != " " or previous.text != " "]
