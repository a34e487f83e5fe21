"""Choose a text style, and position the glyphs of a line in it."""

import unicodedata
from dataclasses import dataclass
from itertools import groupby
from random import Random
from typing import NamedTuple

import freetype
import numpy as np

from dsh_vision.ocr.recognition.tokens import ICON_TOKEN
from tools.training.synthesis.lines import alphabets
from tools.training.synthesis.lines.fonts import NO_DISTORTION, SUBPIXELS, Distortion, Face, Font, FontLibrary, Glyph
from tools.training.synthesis.lines.graphics import draw_graphic

FONT_SIZES_PIXELS = 10, 11, 11, 12, 12, 12, 13, 13, 13, 14, 14, 14, 15, 16, 16, 17, 18, 20, 22, 24, 28, 32
DISTORTION_RANGES = (0.82, 1.25), (0.55, 1.25), (0.86, 1.1), (-0.02, 0.05), (0, 0.022), (0, 6)
HINTING_WEIGHTS = {
    freetype.FT_LOAD_TARGET_LIGHT: 4,
    freetype.FT_LOAD_NO_HINTING: 3,
    freetype.FT_LOAD_TARGET_NORMAL: 2,
    freetype.FT_LOAD_TARGET_MONO: 1,
}
LATIN_SUBSETS = {"latin", "latin-ext", "monospace", "ligatures"}
MARGIN_EMS = 0.8  # before and after the text
# For a raised or lowered character: the character that `<sup>` or `<sub>` would scale, and the direction of the shift.
SHIFTED_CHARACTERS = {
    **{shifted: (base, 1) for base, shifted in alphabets.SUPERSCRIPTS.items()},
    **{shifted: (base, -1) for base, shifted in alphabets.SUBSCRIPTS.items()},
}


class Span(NamedTuple):
    """A character and its horizontal extent in pixels."""

    character: str
    left: float
    right: float


class PositionedGlyph(NamedTuple):
    coverage: np.ndarray
    left: int  # subpixels
    top: int  # pixels above the baseline


@dataclass(frozen=True)
class Style:
    fonts: list[Font]  # in fallback order
    size: float  # pixels
    load_flags: int = freetype.FT_LOAD_TARGET_MONO
    distortion: Distortion = NO_DISTORTION
    features: dict[str, bool] | None = None
    letter_spacing_ems: float = 0
    word_spacing_ems: float = 0
    is_snapped: bool = True  # each glyph starts on a whole pixel
    is_bitmap: bool = False

    def find_face(self, character: str) -> Face | None:
        return next((face for font in self.fonts if (face := font.find_face(character))), None)


def choose_style(rng: Random, library: FontLibrary, subset: str) -> Style:
    font = library.choose_font(rng, subset)
    if subset == "bitmap":
        return Style([font], font.find_face("M").size, is_bitmap=True)
    fonts = [font, *(library.choose_font(rng, fallback) for fallback in ("symbols", "latin-ext", "math", "symbols"))]
    is_latin = subset in LATIN_SUBSETS
    if subset in ("hebrew", "arabic", "devanagari", "thai", "korean", "chinese-simplified") and rng.random() < 0.4:
        latin_font = library.choose_font(rng, "latin")  # as a system's font fallback does
        if not any(map(latin_font.find_face, "אبकก가一")):
            fonts.insert(0, latin_font)
    is_joined = subset in ("arabic", "devanagari")
    load_flags = rng.choices(list(HINTING_WEIGHTS), list(HINTING_WEIGHTS.values()))[0]
    has_ligatures = subset == "ligatures" or rng.random() < (0.4 if font.is_monospaced else 0.8)
    is_fully_hinted = load_flags in (freetype.FT_LOAD_TARGET_NORMAL, freetype.FT_LOAD_TARGET_MONO)
    distortion = Distortion(*(rng.uniform(*limits) for limits in DISTORTION_RANGES))
    return Style(
        fonts,
        (rng.choice(FONT_SIZES_PIXELS) + (0 if is_latin else 1.5)) * rng.uniform(0.96, 1.04),
        load_flags,
        distortion if rng.random() < 0.45 else NO_DISTORTION,
        {"liga": has_ligatures, "calt": has_ligatures, "tnum": rng.random() < 0.2, "zero": rng.random() < 0.1},
        0 if is_joined else rng.choice([0, 0, 0, 0, rng.uniform(-0.04, 0.06), rng.uniform(-0.02, 0.1)]),
        0 if font.is_monospaced else rng.choice([0, 0, 0, 0, rng.uniform(-0.05, 0.5)]),
        is_fully_hinted or rng.random() < 0.4,
    )


def _is_right_to_left(character: str) -> bool:
    return "\u0590" <= character <= "\u06ff" and unicodedata.bidirectional(character) in ("R", "AL", "NSM")


class Typesetter:
    """Lays out one line from left to right. `spans` has no entry for a character that no font of `style` has."""

    def __init__(self, rng: Random, library: FontLibrary, style: Style) -> None:
        self._rng, self._library, self._style = rng, library, style
        self._pen = MARGIN_EMS * style.size + rng.random()
        self._has_whole_advances = style.is_bitmap or (style.is_snapped and rng.random() < 0.6)
        self.glyphs: list[PositionedGlyph] = []
        self.spans: list[Span] = []

    def add_text(self, text: str, size_scale: float = 1) -> None:
        """Append `text`, which is in visual order."""
        style, rng = self._style, self._rng
        is_shift_synthetic = not style.is_bitmap and rng.random() < 0.7

        def get_run_key(character: str) -> tuple[Face | None, int, bool]:
            base, shift = SHIFTED_CHARACTERS.get(character, (character, 0)) if is_shift_synthetic else (character, 0)
            return None if character == ICON_TOKEN else style.find_face(base), shift, _is_right_to_left(character)

        for (face, shift, is_right_to_left), group in groupby(text, get_run_key):
            labels = "".join(group)
            if face is None:
                for _ in range(labels.count(ICON_TOKEN)):
                    self._add_icon(is_alone=text == ICON_TOKEN)
            elif shift:
                bases = "".join(SHIFTED_CHARACTERS[label][0] for label in labels)
                rise = style.size * (rng.uniform(0.3, 0.45) if shift > 0 else -rng.uniform(0.15, 0.28))
                self._add_run(face, bases, labels, max(8, style.size * rng.uniform(0.62, 0.85)), rise)
            else:
                size = style.size if size_scale == 1 else max(9.5, style.size * size_scale)
                self._add_run(face, labels[::-1] if is_right_to_left else labels, labels, size, 0)

    def _add_run(self, face: Face, characters: str, labels: str, size: float, rise: float) -> None:
        style, start = self._style, self._pen
        width_scale = style.distortion.width_scale
        cluster_lefts: dict[int, float] = {}
        for shaped in face.shape(characters, style.features or {}):
            cluster_lefts.setdefault(shaped.cluster, self._pen)
            glyph = face.rasterize(shaped.index, size, style.load_flags, style.distortion)
            self._add_glyph(glyph, self._pen + shaped.dx * size * width_scale, rise + shaped.dy * size)
            if shaped.advance:
                spacing = style.letter_spacing_ems + style.word_spacing_ems * (characters[shaped.cluster] == " ")
                advance = (shaped.advance * width_scale + spacing) * size
                self._pen += max(2, round(advance)) if self._has_whole_advances else advance
        if _is_right_to_left(labels[0]):  # only CTC reads these, so even spacing is precise enough
            cluster_lefts = {0: start}
        edges = np.interp(range(len(labels) + 1), [*cluster_lefts, len(labels)], [*cluster_lefts.values(), self._pen])
        self.spans += map(Span, labels, edges[:-1].tolist(), edges[1:].tolist(), strict=True)

    def _add_icon(self, *, is_alone: bool) -> None:
        rng, text_size = self._rng, self._style.size
        if rng.random() < 0.3:
            glyph, rise = draw_graphic(rng, text_size, is_alone=is_alone), 0.0
        else:
            face, character = self._library.choose_icon(rng)
            size = text_size * rng.choice([0.7, 0.85, 1, 1, 1.15, 1.3, 1.5])
            glyph = face.rasterize(face.shape(character, {})[0].index, size, freetype.FT_LOAD_NO_HINTING, NO_DISTORTION)
            rise = text_size * rng.uniform(0.25, 0.42) + len(glyph.coverage) / 2 - glyph.top
            if rng.random() < 0.1:  # on a filled tile
                glyph = Glyph(255 - np.pad(glyph.coverage, ((2, 2), (6, 6))), 0, glyph.top + 2)
        if not glyph.coverage.size:
            return
        left = self._pen + rng.uniform(0.5, 0.2 * text_size)
        right = left + glyph.coverage.shape[1] / SUBPIXELS
        self._add_glyph(glyph._replace(left=0), left, rise)
        self.spans.append(Span(ICON_TOKEN, left - 0.5, right + 0.5))
        self._pen = right + rng.uniform(0.5, 0.2 * text_size)

    def _add_glyph(self, glyph: Glyph, x: float, rise: float) -> None:
        left = round(x) * SUBPIXELS if self._style.is_snapped else round(x * SUBPIXELS)
        self.glyphs.append(PositionedGlyph(glyph.coverage, left + glyph.left, glyph.top + round(rise)))


def draw_glyphs(canvas: np.ndarray, glyphs: list[PositionedGlyph], baseline: int) -> None:
    for coverage, left, top in glyphs:
        if left >= 0 and top <= baseline:
            target = canvas[baseline - top : baseline - top + len(coverage), left : left + coverage.shape[1]]
            np.maximum(target, coverage[: len(target), : target.shape[1]], out=target)
