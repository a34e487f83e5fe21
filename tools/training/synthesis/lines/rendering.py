"""Render labelled lines, and degrade them as screens, JPEG and line detection do."""

import json
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import freetype
import numpy as np
from bidi.algorithm import get_display

from dsh_vision.geometry import Box
from dsh_vision.ocr.characters import UNREADABLE
from dsh_vision.ocr.recognition.tokens import ICON_TOKEN
from dsh_vision.segmentation.foreground import extract_foreground
from tools.training.synthesis.lines.alphabets import ASCII, SYMBOLS
from tools.training.synthesis.lines.corpus import (
    LANGUAGES,
    RIGHT_TO_LEFT_LANGUAGES,
    Corpus,
    sample_punctuation_line,
    sample_unsupported_line,
)
from tools.training.synthesis.lines.decorations import DECORATION_WEIGHTS, LineCanvas
from tools.training.synthesis.lines.fonts import SUBPIXELS, UNSUPPORTED_SUBSETS, FontLibrary
from tools.training.synthesis.lines.typesetting import MARGIN_EMS, Span, Style, Typesetter, choose_style, draw_glyphs

LINES_PER_STYLE = 10  # they share rasterized glyphs, which cost most of the time
LINE_LENGTHS = 1, 2, 4, 7, 7, 12, 16, 20, 26, 32
ENGLISH_SUBSET_WEIGHTS = {"latin": 68, "monospace": 22, "ligatures": 5, "bitmap": 5}
UNSUPPORTED_SCRIPT_PROBABILITY = 0.02
ICON_LINE_PROBABILITY = 0.12  # among English lines, as is the next
SINGLE_CHARACTER_PROBABILITY = 0.06
PUNCTUATION_LINE_PROBABILITY = 0.05  # among monospaced lines
GARBLED_PROBABILITY = 0.015
JPEG_PROBABILITY = 0.22
RESIZE_PROBABILITY = 0.15


class LineSample(NamedTuple):
    foreground: np.ndarray  # uint8, light on black
    line_height: float  # the height in pixels that the line would have with ascenders and descenders
    spans: list[Span]  # in visual order, in the columns of `foreground`
    language: str = "en"


def colorize(rng: Random, canvas: np.ndarray, style: Style) -> np.ndarray:
    """Turn coverage into RGB, with subpixel or grey smoothing, a gamma, and colours that change along the line."""
    height, width = canvas.shape[0], canvas.shape[1] // SUBPIXELS
    coverage = canvas.reshape(height, width, SUBPIXELS)
    if style.load_flags == freetype.FT_LOAD_TARGET_MONO and rng.random() < 0.3:
        coverage = cv2.cvtColor((coverage[:, :, 1] > 105) * np.uint8(255), cv2.COLOR_GRAY2RGB)
    elif rng.random() < 0.6:
        coverage = cv2.cvtColor(coverage[:, :, 1], cv2.COLOR_GRAY2RGB)
    gamma_table = (np.arange(256, dtype=np.float32) / 255) ** np.float32(rng.uniform(0.6, 1.45))
    background = np.float32([rng.randint(0, 55) for _ in range(3)])
    colors = np.empty((width, 3), np.float32)
    for start in range(0, width, rng.choice([width, int(style.size * rng.uniform(2, 6))])):
        level = rng.randint(110, 255)
        colors[start:] = [level] * 3 if rng.random() < 0.5 else rng.sample([level, rng.randint(90, 255), 80], 3)
    pixels = (cv2.LUT(coverage, gamma_table) * (colors - background) + background).astype(np.uint8)
    return pixels if rng.random() < 0.5 else 255 - pixels


def degrade(rng: Random, pixels: np.ndarray, font_size: float) -> tuple[np.ndarray, float]:
    """Return `pixels`, sometimes resized or compressed, and the scale."""
    scale = 1.0
    if rng.random() < RESIZE_PROBABILITY:
        scale = rng.uniform(max(0.5, 10 / font_size), 2)
        method = rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA])
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=method)
    if rng.random() < JPEG_PROBABILITY:
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(45, 92)])[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return pixels, scale


def garble(rng: Random, sample: LineSample) -> LineSample:
    """Turn a line upside down, or into the halves of two lines. Neither may be read as text."""
    foreground = sample.foreground
    if rng.random() < 0.5:
        foreground = foreground[::-1, ::-1]
    else:
        foreground = np.roll(foreground, round(len(foreground) * rng.uniform(0.38, 0.62)), axis=0)
    return sample._replace(foreground=foreground.copy(), spans=[Span(UNREADABLE, 0, foreground.shape[1])])


class LineRenderer:
    def __init__(self, asset_directory: Path, *, is_validation: bool = False) -> None:
        index = json.loads((asset_directory / "index.json").read_text("utf-8"))
        self.corpus = Corpus(index["words"], index["source_lines"])
        self.library = FontLibrary(asset_directory, index["icons"], is_validation=is_validation)

    def generate_samples(self, rng: Random, *, is_for_scripts: bool) -> Iterator[LineSample]:
        """Yield lines without end, in the languages of the script recognizer or of the screen recognizer."""
        weights = [entry.script_weight if is_for_scripts else entry.screen_weight for entry in LANGUAGES.values()]
        while True:
            language = rng.choices(list(LANGUAGES), weights)[0]
            subset = LANGUAGES[language].subset
            if rng.random() < UNSUPPORTED_SCRIPT_PROBABILITY:
                language = subset = rng.choice(UNSUPPORTED_SUBSETS)
            elif language == "en":
                subset = rng.choices(list(ENGLISH_SUBSET_WEIGHTS), list(ENGLISH_SUBSET_WEIGHTS.values()))[0]
            style = choose_style(rng, self.library, subset)
            for _ in range(LINES_PER_STYLE):
                text = self._sample_text(rng, language, subset, style)
                if sample := self.render_line(rng, style, text, language):
                    yield garble(rng, sample) if len(text) > 9 and rng.random() < GARBLED_PROBABILITY else sample

    def _sample_text(self, rng: Random, language: str, subset: str, style: Style) -> str:
        """Return a line in visual order."""
        length = rng.choice(LINE_LENGTHS)
        if subset in UNSUPPORTED_SUBSETS:
            return sample_unsupported_line(rng, subset, 2 + length // 2)
        if subset == "ligatures":
            return self.corpus.sample_ligature_line(rng, min(length, 20))
        if language == "en" and rng.random() < ICON_LINE_PROBABILITY:
            return "  ".join(ICON_TOKEN * rng.choice([1, 1, 1, 1, 2, 3]))
        if language == "en" and rng.random() < SINGLE_CHARACTER_PROBABILITY:
            return rng.choice(ASCII[1:] + "0123456789" * 3 + SYMBOLS + "–—")
        if subset in ("monospace", "bitmap") and rng.random() < PUNCTUATION_LINE_PROBABILITY:
            return sample_punctuation_line(rng, length)
        length = 1 + length // 2 if language in ("zh", "ja", "ko") else length
        text = self.corpus.sample_line(rng, language, length, is_monospaced=style.fonts[0].is_monospaced)
        return get_display(text, base_dir="R") if language in RIGHT_TO_LEFT_LANGUAGES else text

    def _typeset(self, rng: Random, style: Style, text: str) -> Typesetter:
        typesetter = Typesetter(rng, self.library, style)
        head, space, tail = text.partition(" ")
        if tail and not style.is_bitmap and rng.random() < 0.05:  # a price and its unit, a title and its note
            typesetter.add_text(head + space)
            typesetter.add_text(tail, rng.choice([0.62, 0.75, 0.85]))
        else:
            typesetter.add_text(text)
        return typesetter

    def render_line(self, rng: Random, style: Style, text: str, language: str) -> LineSample | None:
        """Return None if `text` leaves no visible pixel."""
        typesetter = self._typeset(rng, style, text)
        if not (spans := typesetter.spans):
            return None
        baseline = int(2.3 * style.size) + rng.randrange(3)
        canvas = np.zeros((int(3.8 * style.size), int(spans[-1].right + MARGIN_EMS * style.size) * SUBPIXELS), np.uint8)
        draw_glyphs(canvas, typesetter.glyphs, baseline)
        left, top, width, height = cv2.boundingRect(cv2.threshold(canvas, 25, 255, cv2.THRESH_BINARY)[1])
        if not width:
            return None
        box = np.array([left, top, left + width, top + height])
        if height > 0.6 * style.size and text.strip(f" {ICON_TOKEN}"):
            decorate = rng.choices(list(DECORATION_WEIGHTS), list(DECORATION_WEIGHTS.values()))[0]
            other_text = "".join(rng.sample(text, len(text))).replace(ICON_TOKEN, "")
            line = LineCanvas(canvas, box, style.size, baseline, lambda: self._typeset(rng, style, other_text).glyphs)
            box = decorate(rng, line)
        elif style.fonts[0].is_monospaced and rng.random() < 0.5:  # a row of a grid has its full height
            box[1::2] = min(top, baseline - round(0.8 * style.size)), max(box[3], baseline + round(0.22 * style.size))
        start = max(0, box[1] - rng.randint(3, 9))
        pixels, scale = degrade(rng, colorize(rng, canvas[start : box[3] + 4], style), style.size)
        edges = (box - [0, start, 0, start]) / [SUBPIXELS, 1, SUBPIXELS, 1] * scale + [0, 0, 0.9, 0.9]
        crop_box = Box(*edges.astype(int).clip(0, pixels.shape[1::-1] * 2).tolist())
        if min(crop_box.width, crop_box.height) < 1:
            return None
        foreground = extract_foreground(pixels, crop_box, keep_underlines=True).intensity
        page_line_height = style.size * scale * rng.choice([rng.uniform(0.7, 0.95)] * 5 + [rng.uniform(0.5, 1.3)])
        spans = [
            Span(character, left * scale - crop_box.left, right * scale - crop_box.left)
            for character, left, right in spans
        ]
        return LineSample(foreground, max(len(foreground), page_line_height), spans, language)
