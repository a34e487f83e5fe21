"""Seeded inputs for timing. No line occurs twice, so the line cache does not help.

`size_factor` multiplies the pixels and the lines of an image, the pages of a PDF and the files of a directory.
"""

from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WORDS = ("order", "invoice", "cache", "window", "report", "backup", "server", "table", "upload", "review", "status")


def draw_text_grid(image, rng, font_size, column_count, row_count, word_count):
    """Fill `image` with lines of `word_count` words and a number, and return it."""
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(font_size)
    for column, row in product(range(column_count), range(row_count)):
        x, y = column * image.width // column_count, row * image.height // row_count
        text = " ".join([*rng.choices(WORDS, k=word_count), str(rng.randrange(10**6))])
        draw.text((x + font_size // 2, y + font_size // 3), text, "black", font)
    return image


def create_blank_image(width, height):
    return Image.new("RGB", (width, height), "white")


def draw_snippet(rng, size_factor):
    return draw_text_grid(create_blank_image(400, 32 * size_factor), rng, 16, 1, size_factor, 3)


def draw_screen(rng, size_factor):
    return draw_text_grid(create_blank_image(1280, 720 * size_factor), rng, 15, 2, 15 * size_factor, 5)


def draw_photo(rng, size_factor):
    colors = np.random.default_rng(1).integers(120, 256, (30, 40, 3), np.uint8)
    width = round(8000 * (size_factor / 10) ** 0.5)
    image = Image.fromarray(colors).resize((width, width * 3 // 4), Image.Resampling.BICUBIC)
    return draw_text_grid(image, rng, width // 30, 1, 6, 3)


def draw_cells(rng, size_factor):
    column_count, row_count = 48, round(10.8 * size_factor)
    cell_width, cell_height = 80, 20
    image = create_blank_image(column_count * cell_width, row_count * cell_height)
    draw = ImageDraw.Draw(image)
    for x, y in product(range(0, image.width, cell_width), range(0, image.height, cell_height)):
        draw.rectangle((x, y, x + cell_width, y + cell_height), outline="silver")
    return draw_text_grid(image, rng, 12, column_count, row_count, 0)


def draw_labels(rng, size_factor):
    return draw_text_grid(create_blank_image(4000, 560 * size_factor), rng, 13, 25, 20 * size_factor, 1)


def draw_halftone(_, size_factor):
    y, x = np.ogrid[: 288 * size_factor, :5120]
    return Image.fromarray((x % 10 - 5) ** 2 + (y % 10 - 5) ** 2 > 25 * x / 5120).convert("RGB")


IMAGE_DRAWERS = {
    "snippet": draw_snippet,
    "screen": draw_screen,
    "photo": draw_photo,
    "cells": draw_cells,
    "labels": draw_labels,
    "halftone": draw_halftone,
}


def write_input(name: str, size_factor: int, directory: Path) -> list[Path]:
    """Return the path of the input. An image is followed by an edited copy, for `compare`."""
    rng, path = Random(name), directory / f"{name}-{size_factor}"
    if name == "directory":
        path.mkdir(exist_ok=True)
        for index in range(100 * size_factor):
            draw_snippet(rng, 1).save(path / f"{index}.png")
        return [path]
    if name == "scan":  # 1 bit per pixel, as an office scanner saves it
        pages = (draw_text_grid(create_blank_image(1700, 2200), rng, 30, 1, 12, 8) for _ in range(3 * size_factor))
        first, *rest = (page.convert("1", dither=Image.Dither.NONE) for page in pages)
        first.save(path.with_suffix(".pdf"), save_all=True, append_images=rest, resolution=200)
        return [path.with_suffix(".pdf")]
    path = path.with_suffix(".jpg" if name == "photo" else ".png")
    image = IMAGE_DRAWERS[name](rng, size_factor)
    image.save(path)
    ImageDraw.Draw(image).text((image.width - 70, 8), "edited", "black", ImageFont.load_default(16))
    image.save(edited_path := path.with_name(f"edited-{path.name}"))
    return [path, edited_path]
