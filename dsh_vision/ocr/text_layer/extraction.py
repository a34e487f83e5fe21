"""The visible, verified lines of a PDF page's text layer."""

from collections.abc import Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.decoders.pdf import PdfPage
from dsh_vision.images.decoders.pdf_text import Font, Glyphs
from dsh_vision.images.operations import Flags, Floats
from dsh_vision.ocr.characters import UNREADABLE, Char
from dsh_vision.ocr.page_content import TypesetLine
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.text_layer.code_blocks import measure_pitches
from dsh_vision.ocr.text_layer.line_grouping import group_lines, split_words
from dsh_vision.ocr.text_layer.line_text import normalize_chars
from dsh_vision.ocr.text_layer.options import TextLayerOptions
from dsh_vision.ocr.text_layer.verification import GlyphVerifier
from dsh_vision.ocr.text_layer.visibility import Visibility
from dsh_vision.ocr.types import LineCandidate, RecognizedLine
from dsh_vision.segmentation.foreground import extract_foreground

_MIN_FIXED_PITCH_RATIO = 0.9  # of a line's glyphs other than ideographs
_REGULAR_STROKE_EMS, _BOLD_STROKE_EMS = 0.08, 0.14
_SAMPLE_EM_PX = 32  # the font size at which words are rendered for recognition
_SAMPLE_MARGIN_PX = 3
_MAX_SAMPLE_SCALE = 6
_PRIVATE_USE_START = 0xE000  # symbol fonts have their bullets there


class LayerLines(NamedTuple):
    horizontal: list[RecognizedLine]
    rotated: list[RecognizedLine]
    pitches: dict[RecognizedLine, float]  # of the horizontal lines in a fixed-pitch font, in pixels
    rejected_addresses: set[int]  # text objects with visible glyphs that are in none of the lines


class LineExtractor:
    """Builds the lines of one page from its visible `glyphs`, which must not be empty."""

    def __init__(
        self,
        page: PdfPage,
        glyphs: Glyphs,
        fonts: list[Font],
        visibility: Visibility,
        separators: Sequence[Box],
        recognizer: Recognizer,
        options: TextLayerOptions,
    ) -> None:
        self._page, self._fonts, self._recognizer, self._options = page, fonts, recognizer, options
        visible = glyphs.select(visibility.is_visible)
        self._lines = group_lines(visible, separators, options.lines)
        self._glyphs = visible.select(self._lines.order)
        self._is_drawn = visibility.is_rendered[visibility.is_visible][self._lines.order]
        self._words = split_words(self._lines, options.verification.max_word_length)

    def extract_lines(self, verifier: GlyphVerifier, scale: float) -> LayerLines:
        """Return the lines in the coordinates of the page rendered at `scale`."""
        glyphs, starts = self._glyphs, self._lines.line_starts
        is_horizontal = np.abs(glyphs.angles) < self._options.lines.max_angle_radians
        word_starts = [word.start for word in self._words]
        is_word_testable = np.logical_and.reduceat(self._is_drawn & is_horizontal, word_starts)
        is_testable = np.repeat(is_word_testable, list(map(len, self._words)))
        is_untrusted = verifier.find_untrusted(glyphs, self._fonts, self._words, is_testable, self._recognize_words)
        counts = np.diff(starts, append=len(glyphs))
        untrusted_counts = np.add.reduceat(is_untrusted, starts, dtype=int)
        is_rejected = untrusted_counts > np.maximum(1, self._options.verification.max_repaired_glyph_ratio * counts)
        is_glyph_rejected = np.repeat(is_rejected, counts)
        repairs = self._repair_words(is_untrusted & ~is_glyph_rejected)

        glyph_boxes = np.where(self._is_drawn[:, None], glyphs.boxes, glyphs.advance_boxes) * scale
        corners = np.minimum.reduceat(glyph_boxes[:, :2], starts), np.maximum.reduceat(glyph_boxes[:, 2:], starts)
        boxes = np.hstack([np.floor(corners[0]), np.ceil(corners[1])]).astype(int)
        center_xs = (glyphs.advance_boxes[:, 0] + glyphs.advance_boxes[:, 2]) / 2 * scale - np.repeat(
            boxes[:, 0], counts
        )
        chars, line_offsets = self._build_chars(center_xs, repairs, scale)
        sizes = np.add.reduceat(glyphs.font_sizes, starts) / counts * scale
        is_bold = np.array([font.is_bold for font in self._fonts])[glyphs.font_indexes]
        strokes = sizes * np.where(
            np.add.reduceat(is_bold, starts, dtype=int) > 0.8 * counts, _BOLD_STROKE_EMS, _REGULAR_STROKE_EMS
        )
        glyph_pitches = measure_pitches(glyphs, self._fonts) * scale
        fixed_counts = np.add.reduceat(glyph_pitches > 0, starts, dtype=int)
        is_fixed = fixed_counts > _MIN_FIXED_PITCH_RATIO * np.add.reduceat(
            glyphs.codepoints < 0x2E80, starts, dtype=int
        )
        pitches = np.maximum.reduceat(glyph_pitches, starts) * is_fixed

        result = LayerLines([], [], {}, set(glyphs.object_addresses[is_glyph_rejected].tolist()))
        for index, (start, end) in enumerate(pairwise(line_offsets)):
            if is_rejected[index] or start == end:
                continue
            is_rotated = not is_horizontal[starts[index]]
            line_chars = chars[start:end]
            if is_rotated:  # `x` only identifies the parts of a ligature
                line_chars = [Char(char.text, offset, char.probability) for offset, char in enumerate(line_chars)]
            line = TypesetLine(
                Box(*boxes[index].tolist()),
                normalize_chars(line_chars, sizes[index]),
                icon_probability=0,
                font_size=float(sizes[index]),
                stroke_width=float(strokes[index]),
            )
            (result.rotated if is_rotated else result.horizontal).append(line)
            if pitches[index] and not is_rotated:
                result.pitches[line] = float(pitches[index])
        return result

    def _build_chars(
        self, center_xs: Floats, repairs: dict[int, list[Char]], scale: float
    ) -> tuple[list[Char], list[int]]:
        """Return the characters of all lines, with spaces, and the offset of each line and of the end."""
        follows_space = self._lines.follows_space
        space_indexes = np.flatnonzero(follows_space)
        codepoints = np.insert(self._glyphs.codepoints.clip(0, 0x10FFFF), space_indexes, ord(" "))
        xs = np.insert(center_xs, space_indexes, (center_xs[space_indexes - 1] + center_xs[space_indexes]) / 2)
        chars = list(map(Char, map(chr, codepoints.tolist()), xs.round(1).tolist(), repeat(1.0), strict=False))
        char_indexes = np.arange(len(follows_space)) + np.cumsum(follows_space)
        offsets = np.append(char_indexes[self._lines.line_starts], len(chars))
        for index in sorted(repairs, reverse=True):
            char_index = char_indexes[index]
            x = chars[char_index].x
            chars[char_index : char_index + 1] = [Char(c.text, x + c.x * scale, c.probability) for c in repairs[index]]
            offsets[offsets > char_index] += len(repairs[index]) - 1
        return chars, offsets.tolist()

    def _repair_words(self, is_untrusted: Flags) -> dict[int, list[Char]]:
        """Map the glyph indexes of each word that has an untrusted glyph to the characters that replace them."""
        if not is_untrusted.any():
            return {}
        glyphs, repairs = self._glyphs, dict[int, list[Char]]()
        words = [word for word in self._words if is_untrusted[word.start : word.stop].any()]
        line_starts = set(self._lines.line_starts.tolist())
        for word, result in zip(words, self._recognize_words(words), strict=True):
            if len(word) == 1 and word.start in line_starts and glyphs.codepoints[word.start] >= _PRIVATE_USE_START:
                repairs[word.start] = [Char("•", 0, 1.0)]
            elif result.chars and result.mean_confidence >= self._options.verification.min_confidence:
                width = glyphs.boxes[word.stop - 1, 0] - glyphs.boxes[word.start, 0]
                step = max(width, 1) / max(1, len(result.chars) - 1)
                repairs |= {index: [] for index in word}
                repairs[word.start] = [Char(c.text, i * step, c.probability) for i, c in enumerate(result.chars)]
            else:
                repairs |= {index: [Char(UNREADABLE, 0, 0.0)] for index in word if is_untrusted[index]}
        return repairs

    def _recognize_words(self, words: Sequence[range]) -> list[RecognizedLine]:
        return self._recognizer.recognize([self._crop_word(word) for word in words])

    def _crop_word(self, word: range) -> LineCandidate:
        boxes = self._glyphs.boxes[word.start : word.stop]
        em = float(self._glyphs.font_sizes[word.start : word.stop].max())
        scale = min(_SAMPLE_EM_PX / em, _MAX_SAMPLE_SCALE)
        corners = np.hstack([np.floor(boxes[:, :2].min(axis=0) * scale), np.ceil(boxes[:, 2:].max(axis=0) * scale)])
        region = Box(*(corners.astype(int) + np.array([-1, -1, 1, 1]) * _SAMPLE_MARGIN_PX).tolist())
        pixels = self._page.render(scale, region=region)
        margin = _SAMPLE_MARGIN_PX
        box = Box(margin, margin, max(margin + 1, region.width - margin), max(margin + 1, region.height - margin))
        return LineCandidate(box, foreground=extract_foreground(pixels, box))
