"""Conversion between RGB values, hex codes and basic colour names. This module must not import numpy."""

import colorsys
from collections.abc import Iterable
from functools import lru_cache

# The exclusive upper bound of each name's hue, in degrees.
HUE_LIMITS = {16: "red", 42: "orange", 70: "yellow", 170: "green", 195: "cyan", 255: "blue", 310: "purple", 340: "pink"}
CHROMATIC_NAMES = frozenset(HUE_LIMITS.values())
MIN_TEXT_CHROMA_LEVELS = 56  # below this, text is black, gray or white
MIN_STROKE_CHROMA_LEVELS = 36  # thin lines and highlighter are diluted by the background
MIN_TINT_CHROMA_LEVELS = 12  # backgrounds are paler than text
MAX_BLACK_LIGHTNESS = 0.2
MIN_WHITE_LIGHTNESS = 0.88


def format_hex_color(rgb: Iterable[float]) -> str:
    return "#" + bytes(round(level) for level in rgb).hex()


def parse_hex_color(color: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(color.removeprefix("#")))


def get_chroma(color: str) -> int:
    """Return the difference between the highest and lowest channel of the hex code `color`."""
    rgb = parse_hex_color(color)
    return max(rgb) - min(rgb)


@lru_cache(maxsize=1024)
def get_color_name(color: str, min_chroma: int = MIN_TEXT_CHROMA_LEVELS) -> str:
    """Return the name of the hex code `color`: one of `CHROMATIC_NAMES`, `black`, `gray` or `white`."""
    hue, lightness, _ = colorsys.rgb_to_hls(*(level / 255 for level in parse_hex_color(color)))
    if get_chroma(color) >= min_chroma:
        return next((name for limit, name in HUE_LIMITS.items() if 360 * hue < limit), "red")
    return "black" if lightness < MAX_BLACK_LIGHTNESS else "white" if lightness > MIN_WHITE_LIGHTNESS else "gray"
