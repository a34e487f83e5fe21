"""Collect the fonts and word lists of line synthesis into one self-contained directory.

    python -m tools.training.synthesis.lines.assets ASSET_DIRECTORY --packages tools/fonts/node_modules

The directory holds `fonts/FAMILY/STYLE/SUBSET.ttf`, `bitmap/*.pcf.gz`, `icons/*.ttf` and `index.json`.
"""

import argparse
import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import uharfbuzz
import wordfreq
from fontTools.ttLib import TTFont

from tools.training.synthesis.lines.alphabets import SCREEN_ALPHABET, SCRIPT_ALPHABET
from tools.training.synthesis.lines.corpus import LANGUAGES, OTHER_SYMBOLS
from tools.training.synthesis.lines.fonts import STYLE_WEIGHTS, UNSUPPORTED_SUBSETS

SUBSETS = (
    *("latin", "latin-ext", "vietnamese", "cyrillic", "greek", "hebrew", "arabic", "devanagari", "thai", "korean"),
    *("chinese-simplified", "japanese", "symbols", "symbols2", "math", *UNSUPPORTED_SUBSETS),
)
LARGE_SUBSETS = {"korean", "chinese-simplified", "japanese", "symbols", "symbols2", "math", *UNSUPPORTED_SUBSETS}
LARGE_SUBSET_STYLES = "400-normal", "700-normal"
# From the Debian packages fonts-dejavu-core, fonts-hack and fonts-liberation2. Unlike web fonts, these keep their
# TrueType hinting and their symbols.
SYSTEM_FONT_PATTERNS = "truetype/dejavu/*.ttf", "truetype/hack/*.ttf", "truetype/liberation*/*.ttf"
# From xfonts-base and xfonts-terminus.
BITMAP_FONT_NAME = re.compile(r"(?:(?:6x1[023]|[789]x1[3458]|10x20)B?|ter-u(?:1\d|2[024])[nb]_unicode)\.pcf\.gz")
ICON_FONT_PATTERNS = (
    "@vscode/codicons/dist/codicon.ttf",
    "lucide-static/font/lucide.ttf",
    "bootstrap-icons/font/fonts/*.woff",
    "@fontsource/material-icons/files/*-latin-400-normal.woff",
    "@tabler/icons-webfont/dist/fonts/tabler-icons.ttf",
    "remixicon/fonts/remixicon.ttf",
    "@fortawesome/fontawesome-free/webfonts/fa-solid-900.woff2",
)
# Icons that depict characters would teach the recognizer to drop text.
CHARACTER_ICON_NAME = re.compile(
    "letter|number|type|case|text|format|^[0-9a-z]-|^.$|alpha|sign|currency|dollar|euro|hash|percent|minus"
)
WORD_COUNT = 25_000
CJK_WORD_COUNT = 2500  # their characters are kept; the recognizers only need to tell that text is Chinese or Japanese


def convert_font(source_path: Path, output_path: Path) -> TTFont:
    """Write the web font at `source_path` as an uncompressed font, and return it."""
    font = TTFont(source_path, recalcBBoxes=False)
    font.flavor = None
    output_path.parent.mkdir(parents=True, exist_ok=True)
    font.save(output_path)
    return font


def subset_font(path: Path, characters: set[str]) -> None:
    """Keep only the glyphs that `characters` can reach."""
    request = uharfbuzz.SubsetInput()
    request.unicode_set.update(set(map(ord, characters)))
    request.layout_feature_tag_set.update({int.from_bytes(tag) for tag in (b"tnum", b"zero")})
    path.write_bytes(uharfbuzz.subset(uharfbuzz.Face(path.read_bytes()), request).blob.data)


def collect_text_fonts(package_directory: Path, system_directory: Path, output_directory: Path) -> None:
    for package in sorted(package_directory.glob("@fontsource/*")):
        for subset in SUBSETS if "icons" not in package.name else ():
            for style in LARGE_SUBSET_STYLES if subset in LARGE_SUBSETS else STYLE_WEIGHTS:
                if (path := package / "files" / f"{package.name}-{subset}-{style}.woff").exists():
                    convert_font(path, output_directory / "fonts" / package.name / style / f"{subset}.ttf")
    for path in (path for pattern in SYSTEM_FONT_PATTERNS for path in system_directory.glob(pattern)):
        family, _, variant = path.stem.lower().partition("-")
        style = {"": "400-normal", "regular": "400-normal", "bold": "700-normal", "italic": "400-italic"}.get(variant)
        if style:
            convert_font(path, output_directory / "fonts" / f"system-{family}" / style / "latin.ttf")
    (output_directory / "bitmap").mkdir(exist_ok=True)
    for path in system_directory.glob("X11/misc/*"):
        if BITMAP_FONT_NAME.fullmatch(path.name):
            shutil.copy(path, output_directory / "bitmap")


def collect_icon_fonts(package_directory: Path, output_directory: Path) -> dict[str, str]:
    """Return the icon characters of each font, by file name."""
    icons = {}
    for index, pattern in enumerate(ICON_FONT_PATTERNS):
        names = convert_font(
            min(package_directory.glob(pattern)), output_directory / f"icons/{index}.ttf"
        ).getBestCmap()
        codes = (code for code, name in names.items() if code >= 0xE000 and not CHARACTER_ICON_NAME.search(name))
        icons[f"{index}.ttf"] = "".join(map(chr, codes))
    return icons


def find_package_directory(name: str) -> Path:
    return Path(find_spec(name).origin).parent


def load_words(language: str) -> list[str]:
    """Return the most frequent words of `language`, in order. wordfreq has no Thai."""
    if language != "th":
        return [re.sub(r"σ$", "ς", word) for word in wordfreq.top_n_list(language, WORD_COUNT)]
    rows = (find_package_directory("pythainlp") / "corpus/tnc_freq.txt").read_text("utf-8").splitlines()
    counts = {word: int(count) for word, count in (row.split("\t") for row in rows)}
    return sorted(counts, key=counts.__getitem__, reverse=True)[:WORD_COUNT]


def load_source_lines() -> list[str]:
    """Return lines of PyTorch's source: Python, C++ and technical prose."""
    package = find_package_directory("torch")
    paths = sorted(package.glob("[a-z]*/**/*.py"))[::12] + sorted(package.glob("include/c10/**/*.h"))[::2]
    lines = {line.strip() for path in paths for line in path.read_text("utf-8").splitlines()}
    return sorted(line for line in lines if line and line.isascii() and line.isprintable())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("asset_directory", type=Path)
    parser.add_argument("--packages", type=Path, default=Path("tools/fonts/node_modules"))
    parser.add_argument("--system-fonts", type=Path, default=Path("/usr/share/fonts"))
    arguments = parser.parse_args()
    collect_text_fonts(arguments.packages, arguments.system_fonts, arguments.asset_directory)
    index = {
        "icons": collect_icon_fonts(arguments.packages, arguments.asset_directory),
        "words": {language: load_words(language) for language in LANGUAGES},
        "source_lines": load_source_lines(),
    }
    characters = set(SCREEN_ALPHABET + SCRIPT_ALPHABET + OTHER_SYMBOLS + "，。：；？！（）")
    characters |= set("".join(index["words"]["ko"] + index["words"]["zh"][:CJK_WORD_COUNT]))
    characters |= set("".join(index["words"]["ja"][:CJK_WORD_COUNT]))
    for path in arguments.asset_directory.glob("fonts/*/*/*.ttf"):
        if path.stem not in UNSUPPORTED_SUBSETS:
            subset_font(path, characters)
    (arguments.asset_directory / "index.json").write_text(json.dumps(index, ensure_ascii=False), "utf-8")


if __name__ == "__main__":
    main()
