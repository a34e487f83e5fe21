"""Joint classification of cells with the same glyph image: the `1` in a hash is the `1` of a date nearby.

An unusual font is misrecognized the same way each time, so a shape counts once. The neighbors of each copy are
independent evidence. No dictionary is used.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import cv2
import numpy as np

from dsh_vision.images.operations import Floats
from dsh_vision.ocr.characters import Char, select_hypothesis
from dsh_vision.ocr.monospace.column_grid import ColumnGrid
from dsh_vision.ocr.monospace.options import GlyphClusteringOptions
from dsh_vision.ocr.types import RecognizedLine

# Sample positions in cells, relative to the center of a cell and to the baseline.
SAMPLE_DXS, SAMPLE_DYS = np.meshgrid(np.linspace(-0.55, 0.55, 13), np.linspace(-1.7, 0.5, 22))
CONTEXT_CHAR_COUNT = 8
MIN_GLYPH_ROW_INTENSITY_RATIO = 0.4
ZERO_SAMPLE_COUNT = 15
MIN_RESOLVED_ZERO_PROBABILITY = 0.9
PROBABILITY_FLOOR = 0.002
MIN_AMBIGUOUS_PROBABILITY = 0.01  # of the less likely character
MAX_MINORITY_CONTEXT_RATIO = 0.2
# (context, the characters that are likely in it), where `§` is the character in question.
CONTEXT_RULES = (
    (re.compile(r"[a-z]{2}§(?![a-z]{2})|[a-z]§[a-z]|§[a-z]{2}"), "abcdefghijklmnopqrstuvwxyz"),
    (re.compile(r"[A-Z]{2}§|[A-Z]§[A-Z]|(?<!\w)§[A-Z]|(?<!\w)§[a-z]{2}|[a-z]§[a-z]{2}"), "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    (re.compile(r"\d[.:,-]?§|§[.:,-]?\d"), "0123456789"),
    (re.compile(r"\d§(?!\w)"), "KMGTBs"),
    (re.compile(r"(?<!\S)§(?!\S)|\|§|§\|"), "|"),
)
HASH = re.compile(r"(?=(?:\D*\d){2})[\da-f§]{6,}")
WORD = re.compile(r"[A-Za-z\d§]*§[A-Za-z\d]*")


@dataclass(eq=False)
class _Cell:
    line: RecognizedLine
    chars: list[Char]  # a working copy of `line.chars`, shared by the cells of the line
    index: int
    baseline: int
    grid: ColumnGrid

    @property
    def char(self) -> Char:
        return self.chars[self.index]

    def get_probability(self, text: str) -> float:
        return self.char.probability if text == self.char.text else dict(self.char.alternatives).get(text, 0)

    @cached_property
    def glyph(self) -> Floats:
        """The sampled intensity, as a unit vector."""
        grid, box = self.grid, self.line.box
        center_x = grid.get_x(grid.get_column(box.left + self.char.x) + 0.5)
        xs = center_x - box.left - 0.5 + SAMPLE_DXS * grid.pitch
        ys = self.baseline - box.top - 0.5 + SAMPLE_DYS * grid.pitch
        samples = cv2.remap(self.line.intensity, xs.astype(np.float32), ys.astype(np.float32), cv2.INTER_LINEAR).ravel()
        glyph: Floats = samples / np.float32(np.linalg.norm(samples) + 1)
        return glyph

    @cached_property
    def center_intensity_ratio(self) -> float:
        samples = self.glyph.reshape(SAMPLE_DXS.shape)
        rows = np.flatnonzero(samples.max(axis=1) > MIN_GLYPH_ROW_INTENSITY_RATIO * samples.max()).tolist() or [0]
        row, column = (rows[0] + rows[-1]) // 2, samples.shape[1] // 2
        return float(samples[max(0, row - 1) : row + 2, column].max() / (samples.max() + 1e-6))

    def is_supported_by_context(self, text: str) -> bool:
        before = self.chars[max(0, self.index - CONTEXT_CHAR_COUNT) : self.index]
        after = self.chars[self.index + 1 : self.index + 1 + CONTEXT_CHAR_COUNT]
        context = "§".join("".join(char.text for char in side) for side in (before, after))
        if (word := WORD.search(context)) and HASH.fullmatch(word[0]):
            return text in "0123456789abcdef"
        return any(text in characters and pattern.search(context) for pattern, characters in CONTEXT_RULES)


def resolve_by_glyph_clusters(
    baselines: dict[RecognizedLine, list[int]], grid: ColumnGrid, options: GlyphClusteringOptions
) -> dict[RecognizedLine, RecognizedLine]:
    """Map each line, given with the baselines of its rows, to a copy with its ambiguous letters and digits resolved."""
    chars = {line: list(line.chars) for line in baselines}
    cells: dict[str, list[_Cell]] = defaultdict(list)
    pairs: set[tuple[str, ...]] = set()
    for line in (line for line in baselines if line.foreground and line.text.isascii()):
        for baseline in baselines[line]:
            for index, char in enumerate(line.chars):
                cells[char.text].append(_Cell(line, chars[line], index, baseline, grid))
                alternatives = (
                    text for text, value in char.alternatives if value > options.min_alternative_probability
                )
                pairs |= {tuple(sorted((char.text, text))) for text in alternatives}
    for first, second in sorted(pairs):
        if (first + second).replace("|", "l").isalnum() and first and second:
            members = cells[first][: options.max_cell_count] + cells[second][: options.max_cell_count]
            _resolve_pair(members, (first, second), options)
    _resolve_zeros(cells["0"], cells["O"], options)
    return {line: replace(line, chars=chars[line]) for line in baselines}


def _resolve_zeros(zeros: list[_Cell], letters: list[_Cell], options: GlyphClusteringOptions) -> None:
    """If the font's zero has a dot or a slash, that alone distinguishes it from `O`."""
    min_marked = options.min_marked_intensity_ratio
    if not zeros or median(cell.center_intensity_ratio for cell in zeros[:ZERO_SAMPLE_COUNT]) < min_marked:
        return
    for cell in zeros + letters:
        ratio = cell.center_intensity_ratio
        if cell.char.text in "0O" and not options.max_hollow_intensity_ratio < ratio < min_marked:
            text = "0" if ratio >= min_marked else "O"
            cell.chars[cell.index] = Char(text, cell.char.x, max(cell.char.probability, MIN_RESOLVED_ZERO_PROBABILITY))


def _resolve_pair(cells: list[_Cell], texts: tuple[str, str], options: GlyphClusteringOptions) -> None:
    cells = [cell for cell in cells if cell.char.text in texts]
    probabilities = np.array([list(map(cell.get_probability, texts)) for cell in cells]).reshape(-1, 2)
    probabilities = probabilities + PROBABILITY_FLOOR
    if len(cells) < 2 or probabilities.min(axis=1).max() < MIN_AMBIGUOUS_PROBABILITY:
        return
    glyphs = np.array([cell.glyph for cell in cells])
    # Glyphs are snapped to whole pixels, so a copy can be one sample to either side.
    similarities = np.max([glyphs @ np.roll(glyphs, shift, axis=1).T for shift in (-1, 0, 1)], axis=0)
    supports = np.array([list(map(cell.is_supported_by_context, texts)) for cell in cells], int)
    supports = (supports - supports[:, ::-1]).clip(min=0)
    for cell, similarity, own_probabilities in zip(cells, similarities, probabilities, strict=True):
        is_in_cluster = similarity > options.min_cosine_similarity
        if not is_in_cluster.any():  # a blank cell is not similar even to itself
            continue
        counts, means = supports[is_in_cluster].sum(axis=0), probabilities[is_in_cluster].mean(axis=0)
        # If contexts support both characters, the font draws them alike, unless another glyph is clearly this one.
        is_clear = probabilities[:, own_probabilities.argmax()] > options.min_clear_probability
        has_other_glyph = (is_clear & ~is_in_cluster).any() and not (is_clear & is_in_cluster).any()
        has_mixed_contexts = counts.min() > MAX_MINORITY_CONTEXT_RATIO * counts.max()
        if means.min() < MIN_AMBIGUOUS_PROBABILITY or (has_mixed_contexts and not has_other_glyph):
            continue
        posterior = means * options.context_likelihood_ratio ** np.minimum(counts, options.max_context_count)
        posterior *= min(1, own_probabilities.sum()) / posterior.sum()
        cell.chars[cell.index] = select_hypothesis(cell.char.x, zip(texts, posterior.tolist(), strict=True))
