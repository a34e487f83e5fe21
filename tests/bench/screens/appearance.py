"""The fonts, colour theme and scale of a rendered page."""

import subprocess
from functools import cache
from random import Random

from msgspec import Struct

TEXT_FONTS = (
    *("Liberation Sans", "DejaVu Sans", "Inter", "Lato", "Noto Sans", "Roboto", "Open Sans", "Cantarell", "Carlito"),
    *("Liberation Serif", "Noto Serif", "DejaVu Serif"),
)
CHINESE_FONTS = "Noto Sans CJK SC", "Noto Serif CJK SC", "WenQuanYi Micro Hei"
COLOR_ROLES = "background", "panel", "border", "foreground", "muted"
THEMES = {
    "light": "ffffff f5f7f9 d2d8df 1f2329 69727d",
    "light-gray": "fafafa ececee d4d4d8 383a43 85868e",
    "light-yellow": "fcf5e2 eee7d3 d6ceb6 4a5c63 7d8b8b",
    "dark": "1e1e1f 28282a 424245 d5d5d5 8b8f8b",
    "dark-blue": "0d1118 171c23 31373e e5ecf2 8c959f",
    "dark-purple": "292a37 20212b 464960 f7f7f1 7c89b5",
}


class Appearance(Struct):
    text_font: str = TEXT_FONTS[0]
    chinese_font: str = CHINESE_FONTS[0]
    theme: str = "light"
    font_size: int = 14  # CSS pixels
    line_height: float = 1.5  # ratio of `font_size`
    scale: float = 1  # device pixels per CSS pixel


@cache
def list_installed_fonts() -> set[str]:
    result = subprocess.run(["fc-list", "-f", "%{family},"], capture_output=True, text=True, check=True)
    return set(result.stdout.split(","))


def choose_appearance(rng: Random) -> Appearance:
    """A font that is not installed is replaced by the default, so the state of `rng` is the same on every machine."""

    def choose_font(families):
        return family if (family := rng.choice(families)) in list_installed_fonts() else families[0]

    return Appearance(
        text_font=choose_font(TEXT_FONTS),
        chinese_font=choose_font(CHINESE_FONTS),
        theme=rng.choice(list(THEMES)),
        font_size=rng.choice([11, 12, 13, 13, 14, 14, 15, 16, 16, 17, 18]),
        line_height=rng.choice([1.25, 1.35, 1.5, 1.6, 1.75]),
        scale=rng.choice([1, 1, 1.25, 1.5, 2]),
    )


def format_css_variables(appearance: Appearance) -> str:
    colors = THEMES[appearance.theme].split()
    values = {role: f"#{color}" for role, color in zip(COLOR_ROLES, colors, strict=True)} | {
        "font-family": f'"{appearance.text_font}", "{appearance.chinese_font}"',
        "font-size": f"{appearance.font_size}px",
        "line-height": appearance.line_height,
    }
    return ":root {" + "".join(f"--{name}: {value};" for name, value in values.items()) + "}"
