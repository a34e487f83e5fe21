"""The primary recognizer: a small network for rendered Latin text that also marks icons and other scripts.

For every second input column it predicts the character that covers the column, and a heatmap of character centers.
"""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import fmean, median

import cv2
import numpy as np

from dsh_vision.images.operations import Flags, Floats, Ints, Pixels, find_spans
from dsh_vision.models.registry import ModelFile
from dsh_vision.models.session import load_session
from dsh_vision.ocr.characters import Char, select_hypothesis
from dsh_vision.ocr.recognition.line_input import (
    CENTER_SIGMA_COLUMNS,
    MARGIN_COLUMNS,
    STEP_COLUMNS,
    scale_line,
)
from dsh_vision.ocr.recognition.options import ScreenModelOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop
from dsh_vision.ocr.recognition.tokens import OTHER_TOKEN, SCRIPT_TOKEN, TOKEN_GROUPS, TOKENS
from dsh_vision.ocr.recognition.underscores import count_underscores
from dsh_vision.ocr.types import CellGrid

SCREEN_MODEL_NAME = "screen_recognizer"
SPACE_CLASS, ICON_CLASS = 0, -1
PEAK_SUM = math.sqrt(2 * math.pi) * CENTER_SIGMA_COLUMNS / STEP_COLUMNS


class ScreenRecognizer:
    """The model's alphabet starts with the space, and ends with the tokens, of which `ICON_TOKEN` is the last."""

    def __init__(self, model: ModelFile, options: ScreenModelOptions) -> None:
        self._session = load_session(model, thread_count=1)
        self._options = options
        alphabet: str = self._session.get_modelmeta().custom_metadata_map["alphabet"]
        self._alphabet = alphabet.translate(TOKEN_GROUPS)
        self._script_class = alphabet.index(SCRIPT_TOKEN)
        self._first_token_class = min(map(self._alphabet.find, set(self._alphabet) & set(TOKENS)))

    def predict_chars(self, crop: LineCrop) -> tuple[list[Char], float]:
        """Return the characters and spaces of `crop`, and the probability that it needs the script model.

        A character that may not exist has the empty string as a hypothesis.
        """
        line, scale = scale_line(crop.pixels, crop.font_size)
        probabilities, heatmap = self._run_network(line)
        xs = ((np.arange(len(probabilities)) + 0.5) * STEP_COLUMNS - MARGIN_COLUMNS) / scale
        script_probabilities = probabilities[:, self._script_class]
        script_probability = float(np.minimum(script_probabilities[1:], script_probabilities[:-1]).max())
        return self._decode_line(crop, probabilities, heatmap, xs), script_probability

    def _decode_line(self, crop: LineCrop, probabilities: Floats, heatmap: Floats, xs: Floats) -> list[Char]:
        options, alphabet = self._options, self._alphabet
        if crop.cells:
            return _decode_cells(probabilities, xs, crop.cells, alphabet, options)
        is_token = probabilities[:, self._first_token_class :].sum(axis=1) > 0.5
        is_token &= np.roll(is_token, 1) | np.roll(is_token, -1)
        chars = _merge_ellipses(_decode_peaks(probabilities, heatmap * ~is_token, xs, alphabet, options), options)
        chars += _decode_token_spans(probabilities, is_token, xs, alphabet, options)
        chars += _decode_spaces(probabilities, xs, alphabet.index("1"), options)
        chars = count_underscores(sorted(chars, key=lambda char: char.x), crop.pixels, options.underscores)
        return _restore_decimal_points(chars, crop, options)

    def _run_network(self, line: Pixels) -> tuple[Floats, Floats]:
        """Return the class probabilities, shape (steps, classes), and the center heatmap, shape (steps,)."""
        # Training inputs are concatenated lines, so outputs at the ends of an input are untrained: pad, then trim.
        line = cv2.copyMakeBorder(line, 0, 0, MARGIN_COLUMNS, MARGIN_COLUMNS, cv2.BORDER_CONSTANT, value=(0,))
        probabilities, heatmap = self._session.run(None, {"line": line[None, None]})
        steps = slice(MARGIN_COLUMNS // STEP_COLUMNS, -MARGIN_COLUMNS // STEP_COLUMNS)
        return probabilities[steps], heatmap[steps, 0]


def _decode_peaks(
    probabilities: Floats, heatmap: Floats, xs: Floats, alphabet: str, options: ScreenModelOptions
) -> list[Char]:
    """Decode each peak of `heatmap`. Its mass gives the number of characters: none, one or two."""
    starts = np.append(0, np.flatnonzero((heatmap[1:-1] <= heatmap[:-2]) & (heatmap[1:-1] < heatmap[2:])) + 1)
    # The peak of a wide character can have two maxima.
    masses = np.add.reduceat(heatmap, starts) / PEAK_SUM
    classes = np.add.reduceat(probabilities * heatmap[:, None], starts).argmax(axis=1)
    is_distinct = (classes[1:] != classes[:-1]) | (masses[1:] + masses[:-1] > options.min_double_peak_mass)
    starts = starts[np.append(True, is_distinct)]
    weights = np.square(heatmap) + 1e-9
    masses = np.add.reduceat(heatmap, starts) / PEAK_SUM
    center_xs = np.add.reduceat(weights * xs, starts) / np.add.reduceat(weights, starts)
    is_present = masses > options.min_peak_mass
    distributions = np.add.reduceat(probabilities * weights[:, None], starts)[is_present] + 1e-30
    distributions[:, SPACE_CLASS] = 0
    distributions /= distributions.sum(axis=1, keepdims=True)
    peaks = masses[is_present], center_xs[is_present], distributions.argmax(axis=1), distributions.max(axis=1)
    chars: list[Char] = []
    for distribution, mass, x, best, probability in zip(distributions, *(row.tolist() for row in peaks), strict=True):
        is_single = options.min_certain_peak_mass < mass < options.max_certain_peak_mass
        if is_single and probability > options.min_certain_probability:
            chars.append(Char(alphabet[best], x, probability))
        else:
            chars += _decode_uncertain_peak(mass, x, _list_hypotheses(distribution, alphabet, options), options)
    return chars


def _decode_uncertain_peak(
    mass: float, x: float, hypotheses: list[tuple[str, float]], options: ScreenModelOptions
) -> Iterator[Char]:
    """Yield the characters of one peak. A repeated one stays uncertain until the secondary model confirms it."""
    for index in range(math.ceil(mass - options.min_peak_mass)):
        presence = min(_compute_sigmoid(mass - index, 0.5, 14), options.max_repeated_char_probability if index else 1)
        weighted = [(text, probability * presence) for text, probability in hypotheses]
        yield select_hypothesis(x, [*weighted, ("", 1 - presence)])


def _restore_decimal_points(chars: list[Char], crop: LineCrop, options: ScreenModelOptions) -> list[Char]:
    """Add an uncertain `.` for foreground on the baseline between two digits that no character explains."""
    letters = [char for char in chars if char.text.strip()]
    digit_pairs = [(a, b) for a, b in pairwise(letters) if a.text.isdigit() and b.text.isdigit()]
    if len(digit_pairs) < 2 or any(char.text == "." for char in letters):
        return chars
    min_distance = options.min_decimal_point_distance_ratio * median(b.x - a.x for a, b in digit_pairs)
    for left, right in (pair for pair in digit_pairs if pair[1].x - pair[0].x > min_distance):
        start = max(0, round(left.x))
        is_stroke = crop.pixels[:, start : round(right.x) + 1] > options.min_decimal_point_intensity
        rows = np.flatnonzero(is_stroke.any(axis=1))
        if not len(rows):
            continue
        # A point is in the lowest quarter of the digits, midway between them, after an empty column.
        is_point = is_stroke[rows[-1]] & ~is_stroke[: rows[-1] - np.ptp(rows) // 4].any(axis=0)
        xs = start + 1.5 + np.flatnonzero(is_point[1:] & ~is_stroke.any(axis=0)[:-1])
        max_offset = options.max_decimal_point_offset_ratio * (right.x - left.x)
        for x in xs[np.abs(xs - (left.x + right.x) / 2) < max_offset][:1].tolist():
            point = Char(".", x, options.restored_point_probability)
            chars = [char for char in chars if char.x <= left.x] + [point] + [c for c in chars if c.x >= right.x]
    return chars


def _compute_sigmoid(value: float, midpoint: float, steepness: float) -> float:
    return 0.5 + 0.5 * math.tanh(steepness * (value - midpoint) / 2)


def _merge_ellipses(chars: list[Char], options: ScreenModelOptions) -> list[Char]:
    """Each dot of `…` can have its own peak."""
    merged = []
    for is_dots, group in groupby(chars, lambda char: char.text in ("", ".", "…")):
        members = list(group)
        is_ellipsis = is_dots and any(
            dot.text == "…" or dict(dot.alternatives).get("…", 0) > options.min_ellipsis_probability for dot in members
        )
        merged += [Char("…", fmean(dot.x for dot in members), 1)] if is_ellipsis else members
    return merged


def _decode_spaces(probabilities: Floats, xs: Floats, one_class: int, options: ScreenModelOptions) -> list[Char]:
    """A `1` has the advance of the other digits, so a part of the gap before it is not a space."""
    space_probabilities = probabilities[:, SPACE_CLASS]
    starts, ends = find_spans(space_probabilities > options.min_space_step_probability).T
    cumulative = np.append(0, np.cumsum(space_probabilities).astype(float))
    following_steps: Ints = (ends + 1).clip(max=len(xs) - 1)
    bearings: Floats = options.one_bearing_steps * probabilities[following_steps, one_class]
    widths = (cumulative[ends] - cumulative[starts] - bearings).tolist()
    presences = [_compute_sigmoid(width, options.min_space_width_steps, 3.5) for width in widths]
    return [
        Char(" ", x, 1)
        if presence > options.min_certain_probability
        else select_hypothesis(x, [(" ", presence), ("", 1 - presence)])
        for x, presence in zip(((xs[starts] + xs[ends - 1]) / 2).tolist(), presences, strict=True)
        if presence > options.min_space_probability
    ]


def _decode_cells(
    probabilities: Floats, xs: Floats, cells: CellGrid, alphabet: str, options: ScreenModelOptions
) -> list[Char]:
    """Return one character per cell. A cell with an icon is a space."""
    center_xs = cells.first_center_x + cells.pitch * np.arange(cells.cell_count)
    steps = (np.searchsorted(xs, center_xs)[:, None] + np.arange(-2, 2)).clip(0, len(xs) - 1)
    distances = (xs[steps] - center_xs[:, None]) / (options.cell_window_cells * cells.pitch)
    weights = np.exp(-0.5 * np.square(distances)) + 1e-30
    scores = (probabilities[steps] * weights[..., None]).sum(axis=1)
    bar_classes = list(map(alphabet.index, "|lI"))
    bar_scores = scores[:, bar_classes] * [options.monospace_pipe_prior_ratio, 1, 1] + 1e-35
    scores[:, bar_classes] = bar_scores * (scores[:, bar_classes].sum(axis=1) / bar_scores.sum(axis=1))[:, None]
    icon_probabilities = scores[:, ICON_CLASS] / scores.sum(axis=1)
    # An icon is not aligned with the cells, so its edges resemble `|` or `[` in the adjacent ones.
    is_near_icon = np.convolve(icon_probabilities > options.min_cell_icon_probability, np.ones(3))[1:-1] > 0
    is_icon = is_near_icon & (icon_probabilities > options.min_icon_edge_probability)
    scores[is_icon, :ICON_CLASS] = 0
    scores[np.arange(len(scores)), np.where(is_icon, SPACE_CLASS, alphabet.index(OTHER_TOKEN))] += scores[:, ICON_CLASS]
    distributions = scores[:, :ICON_CLASS] / scores[:, :ICON_CLASS].sum(axis=1, keepdims=True)
    return [
        select_hypothesis(x, _list_hypotheses(distribution, alphabet, options))
        for x, distribution in zip(center_xs.tolist(), distributions, strict=True)
    ]


def _list_hypotheses(distribution: Floats, alphabet: str, options: ScreenModelOptions) -> list[tuple[str, float]]:
    classes = np.flatnonzero(distribution > options.min_hypothesis_probability)
    return list(zip(map(alphabet.__getitem__, classes.tolist()), distribution[classes].tolist(), strict=True))


def _decode_token_spans(
    probabilities: Floats, is_token: Flags, xs: Floats, alphabet: str, options: ScreenModelOptions
) -> list[Char]:
    """Return a token at both ends of each span of steps. Its alternatives are the characters that it can also be."""
    chars = []
    for start, end in find_spans(is_token).tolist():
        if end - start > 2:
            distribution = probabilities[start:end].mean(axis=0)
            distribution[SPACE_CLASS] = 0
            hypotheses = _list_hypotheses(distribution / distribution.sum(), alphabet, options)
            chars += [select_hypothesis(float(xs[step]), hypotheses) for step in (start, end - 1)]
        else:  # a narrow symbol, or the gap between two letters
            chars.append(select_hypothesis(float(xs[start:end].mean()), [(OTHER_TOKEN, 0.4), ("", 0.6)]))
    return chars
