"""Fonts, shaped by HarfBuzz and rasterized by FreeType at a horizontal resolution of a third of a pixel."""

import ctypes
import re
import zlib
from collections import defaultdict
from functools import cache, cached_property, lru_cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import freetype
import numpy as np
import uharfbuzz

SUBPIXELS = 3  # columns of coverage for each pixel
# Sampling weights.
STYLE_WEIGHTS = {
    "400-normal": 12,
    "300-normal": 1,
    "500-normal": 1.5,
    "600-normal": 1,
    "700-normal": 3,
    "400-italic": 1.5,
}
COMMON_FAMILY_WEIGHT = 4
# The families that most screens use, and metric-compatible substitutes of proprietary ones.
COMMON_FAMILY = re.compile(
    "arimo|tinos|carlito|inter|roboto|open-sans|noto-|dejavu|source-|cousine|cascadia|jetbrains|inconso|courier|system-"
)
VALIDATION_FAMILY_INTERVAL = 10  # one in so many of the other families is held out
UNSUPPORTED_SUBSETS = (
    *("tamil", "georgian", "armenian", "bengali", "ethiopic", "khmer"),
    *("telugu", "gujarati", "myanmar", "sinhala", "kannada", "malayalam"),
)


class Glyph(NamedTuple):
    coverage: np.ndarray  # uint8, (rows, subpixel columns)
    left: int  # subpixels from the pen
    top: int  # pixels above the baseline


class ShapedGlyph(NamedTuple):
    """Lengths are in ems."""

    index: int
    cluster: int  # index of its first character
    advance: float
    dx: float = 0
    dy: float = 0


class Distortion(NamedTuple):
    """A transformation of outlines that turns a font into an unseen one."""

    width_scale: float = 1
    descender_scale: float = 1
    x_height_scale: float = 1
    emboldening_ems: float = 0
    warp_ems: float = 0
    warp_phase: float = 0

    def apply(self, outline: freetype.FT_Outline, units_per_em: float, glyph_index: int) -> None:
        pointer = ctypes.cast(outline.points, ctypes.POINTER(ctypes.c_long))
        points = np.ctypeslib.as_array(pointer, (outline.n_points, 2))
        ems = points / units_per_em
        ems += self.warp_ems * np.sin(ems[:, ::-1] * 9 + self.warp_phase * glyph_index)
        heights = [-self.descender_scale, 0, self.x_height_scale / 2, 0.75, 2]
        points[:, 0] = ems[:, 0] * units_per_em * self.width_scale
        points[:, 1] = np.interp(ems[:, 1], [-1, 0, 0.5, 0.75, 2], heights) * units_per_em
        strength = ctypes.c_long(int(self.emboldening_ems * units_per_em))
        freetype.FT_Outline_EmboldenXY(ctypes.byref(outline), strength, ctypes.c_long(0))


NO_DISTORTION = Distortion()
EMPTY_GLYPH = Glyph(np.zeros((0, 0), np.uint8), 0, 0)


def _view_bitmap(bitmap: freetype.Bitmap) -> np.ndarray:
    """`bitmap.buffer` would build a Python list."""
    return np.ctypeslib.as_array(bitmap._FT_Bitmap.buffer, (bitmap.rows, bitmap.pitch))


class OutlineFace:
    def __init__(self, path: Path) -> None:
        self._outlines = freetype.Face(str(path))
        self._shaper = uharfbuzz.Font(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(str(path))))
        self._units_per_em = self._shaper.face.upem

    def has_character(self, character: str) -> bool:
        return bool(self._shaper.get_nominal_glyph(ord(character)))

    def shape(self, text: str, features: dict[str, bool]) -> list[ShapedGlyph]:
        """Return the glyphs of `text`, which is in logical order, from left to right."""
        buffer = uharfbuzz.Buffer()
        buffer.add_codepoints(list(map(ord, text)))
        buffer.guess_segment_properties()
        uharfbuzz.shape(self._shaper, buffer, features)
        em = self._units_per_em
        return [
            ShapedGlyph(
                info.codepoint, info.cluster, position.x_advance / em, position.x_offset / em, position.y_offset / em
            )
            for info, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True)
        ]

    @lru_cache(maxsize=2000)  # noqa: B019 - faces live as long as the process
    def rasterize(self, index: int, size: float, load_flags: int, distortion: Distortion) -> Glyph:
        self._outlines.set_char_size(round(size * 64))
        self._outlines.load_glyph(index, load_flags | freetype.FT_LOAD_NO_BITMAP)
        slot = self._outlines.glyph
        if distortion != NO_DISTORTION and slot.outline.n_points:
            distortion.apply(slot.outline._FT_Outline, size * 64, index)
        slot.render(freetype.FT_RENDER_MODE_LCD)
        bitmap = slot.bitmap
        if not bitmap.rows or not bitmap.width:
            return EMPTY_GLYPH
        return Glyph(_view_bitmap(bitmap)[:, : bitmap.width].copy(), slot.bitmap_left * SUBPIXELS, slot.bitmap_top)


class BitmapFace:
    """A monospaced X11 font, with the interface of `OutlineFace` and one size."""

    def __init__(self, path: Path) -> None:
        self._face = freetype.Face(str(path))
        self._face.select_size(0)
        self.size = self._face.available_sizes[0].height
        self._face.load_char("M")
        self._advance = self._face.glyph.advance.x / 64 / self.size

    def has_character(self, character: str) -> bool:
        return bool(self._face.get_char_index(ord(character)))

    def shape(self, text: str, features: dict[str, bool]) -> list[ShapedGlyph]:
        return [ShapedGlyph(ord(character), index, self._advance) for index, character in enumerate(text)]

    @cache  # noqa: B019 - faces live as long as the process
    def rasterize(self, index: int, size: float, load_flags: int, distortion: Distortion) -> Glyph:
        self._face.load_char(chr(index))
        slot = self._face.glyph
        if not slot.bitmap.rows or not slot.bitmap.width:
            return EMPTY_GLYPH
        bits = np.unpackbits(_view_bitmap(slot.bitmap), axis=1)[:, : slot.bitmap.width]
        return Glyph(np.repeat(bits * np.uint8(255), SUBPIXELS, axis=1), slot.bitmap_left * SUBPIXELS, slot.bitmap_top)


Face = OutlineFace | BitmapFace


@cache
def load_face(path: Path) -> Face:
    return BitmapFace(path) if path.suffix == ".gz" else OutlineFace(path)


class Font:
    """One style of one family. A web font has a file for each Unicode subset."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = sorted(paths, key=lambda path: path.stem != "latin")
        self.find_face = cache(self._find_face)

    def _find_face(self, character: str) -> Face | None:
        return next((face for face in map(load_face, self._paths) if face.has_character(character)), None)

    @cached_property
    def is_monospaced(self) -> bool:
        return len({glyph.advance for glyph in load_face(self._paths[0]).shape("iW", {})}) == 1

    @cached_property
    def has_code_ligatures(self) -> bool:
        face = load_face(self._paths[0])
        return self.is_monospaced and face.shape("a != b", {}) != face.shape("a != b", {"calt": False})


def is_validation_family(family: str) -> bool:
    return not COMMON_FAMILY.match(family) and zlib.crc32(family.encode()) % VALIDATION_FAMILY_INTERVAL == 0


class FontLibrary:
    """The fonts in `asset_directory`: the held-out families if `is_validation`, else the others."""

    def __init__(self, asset_directory: Path, icon_characters: dict[str, str], *, is_validation: bool) -> None:
        self._weights: dict[str, dict[Font, float]] = defaultdict(dict)  # by subset
        for directory in sorted(asset_directory.glob("fonts/*/*")):
            family, paths = directory.parent.name, sorted(directory.iterdir())
            if is_validation_family(family) and not is_validation:
                continue
            weight = STYLE_WEIGHTS[directory.name] * (COMMON_FAMILY_WEIGHT if COMMON_FAMILY.match(family) else 1)
            if is_validation and not is_validation_family(family):
                weight *= 1e-6  # still available for subsets that no held-out family has
            font, subsets = Font(paths), [path.stem for path in paths]
            if family.startswith("system-"):
                subsets += ["latin-ext", "cyrillic", "greek", "symbols"]
            for subset in subsets:
                self._weights[subset][font] = weight
            if "latin" in subsets and font.is_monospaced:
                self._weights["monospace"][font] = weight
                if font.has_code_ligatures:
                    self._weights["ligatures"][font] = weight
        self._weights["bitmap"] = {Font([path]): 1 for path in sorted(asset_directory.glob("bitmap/*"))}
        self._icons = [(asset_directory / "icons" / name, characters) for name, characters in icon_characters.items()]

    def choose_font(self, rng: Random, subset: str) -> Font:
        weights = self._weights[subset]
        return rng.choices(list(weights), list(weights.values()))[0]

    def choose_icon(self, rng: Random) -> tuple[Face, str]:
        path, characters = rng.choice(self._icons)
        return load_face(path), rng.choice(characters)
