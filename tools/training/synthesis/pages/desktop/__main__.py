"""Render sheets of desktop controls with exact labels. A sheet depends on its seed alone; existing ones are skipped."""

import argparse
import json
import os
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from faker.providers.lorem import en_US, zh_CN
from PIL import Image
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontDatabase, QImage, QPainter
from PySide6.QtWidgets import QApplication

from tools.training.synthesis.pages.capture import remove_invisible_labels
from tools.training.synthesis.pages.desktop.panel import Assets, Panel
from tools.training.synthesis.pages.desktop.rows import draw_rows
from tools.training.synthesis.pages.desktop.sprites import find_icon_files, find_toggle_themes

SHEET_WIDTH, SHEET_HEIGHT = 960, 600
LIST_FIELDS = ("lines", "tables", "elements", "ignore", "icons", "icon_names", "charts", "decorations", "occluders")
FONT_FAMILIES = ("DejaVu Sans", "Liberation Sans", "Noto Sans CJK SC")
CHINESE_WORD_RATIO = 0.08


def create_word(generator: Random) -> str:
    language = zh_CN if generator.random() < CHINESE_WORD_RATIO else en_US
    return generator.choice(language.Provider.word_list)


def render_sheet(seed: int, assets: Assets) -> tuple[QImage, dict[str, Any]]:
    generator = Random(seed)
    scale = generator.choices((1, 1.25, 1.5, 2), (6, 1, 1.5, 1.5))[0]
    size = round(SHEET_WIDTH * scale), round(SHEET_HEIGHT * scale)
    labels = {"source": "synthetic sheet", "size": size, "scale": scale, **{field: [] for field in LIST_FIELDS}}
    image = QImage(*size, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(scale)
    column_count, row_count = generator.choice((3, 3, 4)), generator.choice((2, 3))
    width, height = SHEET_WIDTH // column_count, SHEET_HEIGHT // row_count
    with QPainter(image) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        for column, row in product(range(column_count), range(row_count)):
            draw_rows(Panel(painter, labels, QRectF(column * width, row * height, width, height), assets, generator))
    return image, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--share", type=Path, default=Path("/usr/share"), help="the directory with themes/ and icons/")
    args = parser.parse_args()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication([])
    families = [family for family in FONT_FAMILIES if QFontDatabase.hasFamily(family)]
    themes, icons = find_toggle_themes(args.share / "themes"), find_icon_files(args.share / "icons")
    if not (themes and icons and families):
        parser.error(f"no toggle images in {args.share}/themes, no icons in {args.share}/icons, or no fonts")
    assets = Assets(themes, icons, families, create_word)
    args.output_directory.mkdir(parents=True, exist_ok=True)
    for seed in range(args.first_seed, args.first_seed + args.count):
        label_path = args.output_directory / f"desktop-{seed:05}.json"
        if not label_path.exists():
            image, labels = render_sheet(seed, assets)
            pixels = Image.frombuffer("RGB", labels["size"], bytes(image.constBits()), "raw", "BGRX")
            remove_invisible_labels(labels, np.asarray(pixels.convert("L")))
            pixels.save(label_path.with_suffix(".webp"), lossless=True, method=1, quality=10)
            label_path.write_text(json.dumps(labels, ensure_ascii=False), encoding="utf-8")
    application.quit()


if __name__ == "__main__":
    main()
