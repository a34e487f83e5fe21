"""Recognition of every cell of a terminal pane."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Flags, Pixels, find_spans
from dsh_vision.ocr.characters import UNREADABLE, Char, normalize_char, select_hypothesis
from dsh_vision.ocr.monospace.glyph_clustering import resolve_by_glyph_clusters
from dsh_vision.ocr.monospace.options import MonospaceOptions
from dsh_vision.ocr.monospace.terminal.box_drawing import Position, find_box_drawing
from dsh_vision.ocr.monospace.terminal.cell_foreground import Cells, extract_cells
from dsh_vision.ocr.monospace.terminal.pane import Pane
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import CellGrid, CodeBlock, CodeRow, LineCandidate, RecognizedLine
from dsh_vision.segmentation.foreground import ForegroundCrop
from dsh_vision.segmentation.rows import get_bounding_box
from dsh_vision.unicode_scripts import CJK, CJK_RANGES

MIN_ROW_INTENSITY = 60
MIN_UNDERSCORE_WIDTH_CELLS = 0.6
MIN_WIDE_CHAR_PROBABILITY = 0.5
SPACE = Char(" ", 0, 1)
PARENTHESIZED_CJK = re.compile(rf"(?: \((?=[{CJK_RANGES}])|（)[^()）]*\)(?= )")
CURLY_QUOTES = "‘’“”"
QUOTED_TEXT = re.compile(r"‘[^‘’]*’|“[^“”]*”")
# Characters that are drawn like an ASCII one in a single cell, and the contexts in which they are that one.
ASCII_CONTEXTS = (re.compile(r"(?<=\w)×|×(?=\w)"), "x"), (re.compile(r"(?<=[-—])—|—(?=[-—>])"), "-")


class Segment(NamedTuple):
    """Consecutive cells of one row that are recognized together."""

    row: int
    start: int
    end: int  # exclusive


def read_pane(pixels: Pixels, pane: Pane, recognizer: Recognizer, options: MonospaceOptions) -> CodeBlock | None:
    """Return the text of `pane`, or None if too many of its cells are not characters."""
    cells = extract_cells(pixels, pane, options.terminal.cells)
    graphics = cells.block_chars | find_box_drawing(cells, options.terminal.box_drawing)
    is_text = cells.is_glyph.copy()
    for position in graphics:
        is_text[position] = False
    reader = _CellReader(pane, cells, replace(recognizer, line_height=pane.ascent + pane.descent), options)
    chars = reader.recognize_narrow(is_text)
    wide_chars = reader.recognize_wide(is_text, chars)
    if len(wide_chars) == 1:
        return None  # an icon, such as a copy button
    if wide_chars:
        for row, column in wide_chars:
            is_text[row, column : column + 2] = False
        chars = reader.recognize_narrow(is_text)
    chars = reader.resolve_ambiguous(_pool_identical_glyphs(chars, cells), is_text)
    if any(char.text == "-" and graphics.get((row, column - 1)) == "─" for (row, column), char in chars.items()):
        return None  # a table's border, whose junctions are not on the grid
    unexplained_count = sum(char.probability < options.terminal.min_char_probability for char in chars.values())
    if not chars or unexplained_count > options.terminal.max_unexplained_ratio * (len(chars) + len(wide_chars)):
        return None
    return _build_block(chars | wide_chars | {key: Char(text, 0, 1) for key, text in graphics.items()}, pane)


class _CellReader(NamedTuple):
    """The x of the characters that it returns is meaningless: their cell gives their position."""

    pane: Pane
    cells: Cells
    recognizer: Recognizer
    options: MonospaceOptions

    def recognize_narrow(self, is_text: Flags) -> dict[Position, Char]:
        """Return one character for each cell of `is_text`."""
        segments = list(self._split_segments(is_text))
        lines = self.recognizer.recognize([self._crop_segment(segment, is_text) for segment in segments])
        chars = {(row, column): Char(UNREADABLE, 0, 0) for row, column in np.argwhere(is_text).tolist()}
        for segment, line in zip(segments, lines, strict=True):
            for char in line.chars:
                position = segment.row, segment.start + int(char.x // self._get_cell_width())
                hypotheses = [(char.text, char.probability), *char.alternatives]
                hypotheses = [(_normalize_cell_text(text), value) for text, value in hypotheses if text.strip()]
                if position in chars and hypotheses:
                    chars[position] = select_hypothesis(0, hypotheses)
        # A long row of underscores gives the model no baseline, but nothing else lies wholly below it.
        is_stroke, baseline = self.cells.intensity > MIN_ROW_INTENSITY, self.pane.baseline_offset
        is_underscore = is_text & ~is_stroke[:, :, 1:baseline].any(axis=(2, 3))
        is_underscore &= is_stroke[:, :, baseline:].any(axis=2).mean(axis=2) > MIN_UNDERSCORE_WIDTH_CELLS
        return chars | {(row, column): Char("_", 0, 1) for row, column in np.argwhere(is_underscore).tolist()}

    def recognize_wide(self, is_text: Flags, narrow_chars: dict[Position, Char]) -> dict[Position, Char]:
        """Return the double-width characters, by their left cell, of segments whose `narrow_chars` are uncertain."""
        is_uncertain = np.zeros_like(is_text)
        for position, char in narrow_chars.items():
            is_uncertain[position] = (
                not normalize_char(char.text).isascii() or char.probability < MIN_WIDE_CHAR_PROBABILITY
            )
        is_pair = is_uncertain[:, 1:] & is_uncertain[:, :-1]
        segments = [s for s in self._split_segments(is_text) if is_pair[s.row, s.start : s.end].any()]
        candidates = [replace(self._crop_segment(segment, is_text), cells=None) for segment in segments]
        lines = self.recognizer.retry_uncertain(self.recognizer.recognize(candidates))
        chars = {}
        for segment, line in zip(segments, lines, strict=True):
            if any(CJK.match(char.text) and char.text.isalpha() for char in line.chars):
                is_glyph = is_text[segment.row, segment.start : segment.end]
                placed = _place_wide_chars(line, is_glyph, self._get_cell_width())
                for column, char in placed.items():
                    position = segment.row, segment.start + column
                    # ASCII punctuation and a space look like its full-width form, which follows wide characters.
                    is_ascii = char.text in "，：；＃％＊＋－／＜＝＞" and column - 2 not in placed
                    if not (is_ascii and position in narrow_chars):
                        chars[position] = char
        return chars

    def resolve_ambiguous(self, chars: dict[Position, Char], is_text: Flags) -> dict[Position, Char]:
        """Decide between similar characters from the contexts of all copies of a glyph."""
        width, lines = self._get_cell_width(), {}
        for segment in self._split_segments(is_text):
            row_chars = [
                chars.get((segment.row, column), SPACE).translate((column - segment.start + 0.5) * width)
                for column in range(segment.start, segment.end)
            ]
            lines[segment] = RecognizedLine.from_candidate(self._crop_segment(segment, is_text), row_chars)
        baselines = {line: [self.pane.baseline_offset] for line in lines.values()}
        grid = self.pane.grid._replace(pitch=width, origin=0)
        resolved = resolve_by_glyph_clusters(baselines, grid, self.options.glyph_clustering)
        return {
            (segment.row, column): char
            for segment, line in lines.items()
            for column, char in enumerate(resolved[line].chars, segment.start)
            if char.text != " "
        }

    def _get_cell_width(self) -> int:
        return int(self.cells.intensity.shape[3])

    def _split_segments(self, is_text: Flags) -> Iterator[Segment]:
        for row, flags in enumerate(is_text):
            spans = find_spans(flags).tolist()
            start = spans[0][0] if spans else 0
            for (_, end), (next_start, _) in pairwise([*spans, [len(flags) * 2 + 8, 0]]):
                if next_start - end >= self.options.terminal.min_segment_gap_cells:
                    yield Segment(row, start, end)
                    start = next_start

    def _crop_segment(self, segment: Segment, is_text: Flags) -> LineCandidate:
        """Return the cells of `segment` side by side. The box is relative to the top left of the first one."""
        pane, columns = self.pane, slice(segment.start, segment.end)
        intensity = np.hstack(
            list(self.cells.intensity[segment.row, columns] * is_text[segment.row, columns, None, None])
        )
        rows = np.flatnonzero(intensity.max(axis=1) > MIN_ROW_INTENSITY).tolist()
        top = max(0, min(rows[0], pane.baseline_offset - pane.ascent))
        bottom = min(len(intensity), max(rows[-1] + 1, pane.baseline_offset + pane.descent))
        contrast = int(self.cells.contrast[segment.row, columns].max())
        width = self._get_cell_width()
        return LineCandidate(
            Box(0, top, intensity.shape[1], bottom),
            foreground=ForegroundCrop(intensity[top:bottom], contrast, 0, pane.background),
            cells=CellGrid(width / 2, width, segment.end - segment.start),
        )


def _normalize_cell_text(text: str) -> str:
    """Box drawing is classified from geometry, so a remaining straight stroke is ASCII."""
    return text if text in CURLY_QUOTES else normalize_char(text).replace("─", "-").replace("│", "|")


def _resolve_punctuation(chars: list[Char]) -> list[Char]:
    """Straighten curly quotes that are not paired, and apply `ASCII_CONTEXTS`."""
    text = "".join(char.text for char in chars)
    paired = {index for match in QUOTED_TEXT.finditer(text) for index in (match.start(), match.end() - 1)}
    replacements = {match.start(): value for pattern, value in ASCII_CONTEXTS for match in pattern.finditer(text)}
    replacements |= {
        i: normalize_char(value) for i, value in enumerate(text) if value in CURLY_QUOTES and i not in paired
    }
    return [Char(replacements[i], c.x, c.probability) if i in replacements else c for i, c in enumerate(chars)]


def _place_wide_chars(line: RecognizedLine, is_glyph: Flags, cell_width: int) -> dict[int, Char]:
    """Return the double-width characters of `line` by their left cell. `is_glyph` has one flag per cell."""
    placed: dict[int, Char] = {}
    next_column = 0
    for char in (char for char in line.chars if CJK.match(char.text)):
        center = char.x / cell_width
        columns = range(max(next_column, round(center) - 2), min(len(is_glyph), round(center) + 1))
        # Punctuation can be in either cell of its pair, and does not have a narrow character in the other.
        costs = {
            column: abs(column + 1 - center) - 0.8 * (column == next_column)
            for column in columns
            if (is_glyph[column : column + 2].all() if char.text.isalpha() else is_glyph[column : column + 2].any())
        }
        if not char.text.isalpha():
            costs = {column: cost + (is_glyph[column : column + 2].sum() == 2) for column, cost in costs.items()}
        if costs:
            column = min(costs, key=costs.__getitem__)
            placed[column], next_column = char, column + 2
    return placed


def _pool_identical_glyphs(chars: dict[Position, Char], cells: Cells) -> dict[Position, Char]:
    """Give cells with identical pixels the mean of their distributions."""
    clusters: dict[bytes, list[Position]] = defaultdict(list)
    for position in chars:
        clusters[(cells.intensity[position] >> 6).tobytes()].append(position)
    pooled: dict[Position, Char] = {}
    for positions in clusters.values():
        totals: dict[str, float] = defaultdict(float)
        for char in map(chars.__getitem__, positions):
            for text, probability in ((char.text, char.probability), *char.alternatives):
                totals[text] += probability / len(positions)
        pooled |= dict.fromkeys(positions, select_hypothesis(0, totals.items()))
    return pooled


def _widen_parentheses(cells: dict[int, Char]) -> dict[int, Char]:
    """Use full-width parentheses around Chinese, if there is an empty cell for the outer half of each."""
    text = "".join(
        cells[column].text if column in cells else "\0" if CJK.match(cells.get(column - 1, SPACE).text) else " "
        for column in range(max(cells) + 2)
    )
    cells = dict(cells)
    for match in PARENTHESIZED_CJK.finditer(text):
        if match[0].startswith(" "):
            cells[match.start()] = Char("（", 0, cells.pop(match.start() + 1).probability)
        cells[match.end() - 1] = Char("）", 0, cells[match.end() - 1].probability)
    return cells


def _build_block(chars: dict[Position, Char], pane: Pane) -> CodeBlock:
    rows: dict[int, dict[int, Char]] = defaultdict(dict)
    for (row, column), char in sorted(chars.items(), key=lambda item: item[0]):
        rows[row][column] = char
    rows = {row: _widen_parentheses(cells) for row, cells in rows.items()}
    margin = min(min(cells) for cells in rows.values())
    code_rows = {row: CodeRow(min(cells) - margin, _build_line(cells, row, pane)) for row, cells in rows.items()}
    box = get_bounding_box(row.line for row in code_rows.values())
    return CodeBlock(list(map(code_rows.get, range(min(rows), max(rows) + 1))), box)


def _build_line(cells: dict[int, Char], row: int, pane: Pane) -> RecognizedLine:
    """Join the `cells` of `row`, by column, with a space for each empty one."""
    chars, column, last_column = [], min(cells), max(cells)
    left = max(pane.box.left, int(pane.xs[column]))
    while column <= last_column:
        char = cells.get(column, SPACE)
        width = 2 if CJK.match(char.text) else 1
        x = float(pane.xs[column]) + width * pane.grid.pitch / 2 - left
        chars.append(Char(char.text, x, char.probability, char.alternatives))
        column += width
    baseline, right = int(pane.ys[row]) + pane.baseline_offset, int(pane.xs[min(column, len(pane.xs) - 1)])
    box = Box(left, baseline - pane.ascent, right, baseline + pane.descent)
    return RecognizedLine(box, _resolve_punctuation(chars))
