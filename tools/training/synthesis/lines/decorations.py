"""What a line's box holds on a real screen besides its text.

Each function draws on `line.canvas`, and returns the box that line detection would give.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from tools.training.synthesis.lines.fonts import SUBPIXELS
from tools.training.synthesis.lines.typesetting import PositionedGlyph, draw_glyphs


class LineCanvas(NamedTuple):
    canvas: np.ndarray  # coverage, (rows, subpixel columns)
    box: np.ndarray  # left, top, right, bottom of the text in `canvas`
    font_size: float
    baseline: int
    typeset_other_line: Callable[[], list[PositionedGlyph]]

    def expand_box(self, *, above: int = 0, below: int = 0, beside: int = 0) -> np.ndarray:
        return self.box + np.array([-beside, -above, beside, below])

    def extend_box_to(self, bottom: int) -> np.ndarray:
        return self.expand_box(below=max(0, bottom - self.box[3]))


def _choose_word_range(rng: Random, line: LineCanvas) -> tuple[int, int]:
    """Return the left and right of the whole line, or of a few of its words."""
    left, _, right, _ = line.box
    columns = np.flatnonzero(line.canvas[:, left:right].max(axis=0) >= 25) + left
    is_word_gap = np.diff(columns) > 0.22 * line.font_size * SUBPIXELS
    starts, ends = [left, *columns[1:][is_word_gap]], [*columns[:-1][is_word_gap], right]
    first = rng.randrange(len(starts))
    last = min(first + rng.choice([0, 0, 1, 2, 9]), len(ends) - 1)
    return (left, right) if rng.random() < 0.4 else (starts[first] - 2, ends[last] + 2)


def draw_adjacent_lines(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw the lines above and below, whose descenders and ascenders reach into the box."""
    leading = round(max(line.font_size, 0.9 * (line.box[3] - line.box[1])) * rng.uniform(0.98, 1.22))
    for direction in rng.choice([(-1,), (1,), (-1, 1)]):
        draw_glyphs(line.canvas, line.typeset_other_line(), line.baseline + direction * leading)
    return line.expand_box(above=rng.choice([0, 1, 1, 2]), below=rng.choice([0, 1, 1, 2]))


def draw_underline(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw a solid or dotted underline. A browser usually interrupts it at each descender."""
    left, right = _choose_word_range(rng, line)
    if right - left < 1.5 * line.font_size * SUBPIXELS:
        return line.box
    top = line.baseline + max(1, round(line.font_size * rng.uniform(0.05, 0.2)))
    rows = line.canvas[top : top + max(1, round(line.font_size / 15)), left:right]
    is_crossed = cv2.dilate(rows.max(axis=0, keepdims=True), np.ones((1, 2 * SUBPIXELS + 3), np.uint8))[0] > 90
    is_rendered = ~is_crossed | (rng.random() < 0.35)
    if rng.random() < 0.12:
        is_rendered &= np.arange(rows.shape[1]) // (SUBPIXELS * len(rows) * rng.choice([1, 1, 2])) % 2 == 0
    rows[:, is_rendered] = np.maximum(rows[:, is_rendered], rng.choice([255, 255, rng.randint(90, 255)]))
    return line.extend_box_to(top + len(rows))


def draw_strikethrough(rng: Random, line: LineCanvas) -> np.ndarray:
    left, right = _choose_word_range(rng, line)
    if right - left > 2 * line.font_size * SUBPIXELS:
        top = line.baseline - round(line.font_size * rng.uniform(0.25, 0.38))
        line.canvas[top : top + max(1, round(line.font_size / 15)), left:right] = 255
    return line.box


def draw_squiggle(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw the wavy underline of a spelling checker or a compiler."""
    xs = np.arange(*_choose_word_range(rng, line))
    center_y = line.baseline + line.font_size * rng.uniform(0.2, 0.42)
    amplitude = rng.uniform(0.7, 1.2) * max(1, line.font_size / 12)
    ys = center_y + amplitude * np.sin(xs / SUBPIXELS / amplitude / rng.uniform(0.8, 1.5))
    stroke = (1.1 - np.abs(np.arange(len(line.canvas))[:, None] - ys)).clip(0, 1) * rng.randint(120, 255)
    line.canvas[:, xs] = np.maximum(line.canvas[:, xs], stroke)
    return line.extend_box_to(round(center_y + amplitude * rng.uniform(-1, 1.5)))


def draw_border_fragments(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw parts of a frame above and below the line, as JPEG noise or a tight table cell joins to it."""
    outer = line.expand_box(above=rng.randint(1, 4), below=rng.randint(1, 4))
    for row in outer[1], outer[3] - 1:
        left, right = sorted(rng.choice([end, rng.randrange(line.box[0], line.box[2])]) for end in line.box[::2])
        line.canvas[row, left:right] = rng.randint(20, 90)
    return np.where([rng.random() < 0.75 for _ in outer], outer, line.box)


def draw_vertical_bars(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw a caret, an indent guide or a separator: taller than the text, at an end of it or between words."""
    outer = line.expand_box(above=rng.randint(2, 4), below=rng.randint(2, 4))
    outer[3] = max(outer[3], line.baseline + round(0.3 * line.font_size))
    left, right = _choose_word_range(rng, line)
    x = max(0, rng.choice([left - rng.randint(4, 16), right + rng.randint(1, 10)]))
    bar = line.canvas[outer[1] : outer[3], x : x + SUBPIXELS]
    is_faint = rng.random() < 0.7
    if not bar.size or bar.max() > 60:
        return line.box
    bar[:] = rng.randint(30, 110) if is_faint else 255
    top, bottom = line.box[1::2] if is_faint and rng.random() < 0.4 else outer[1::2]
    return np.array([min(line.box[0], x), top, max(line.box[2], x + SUBPIXELS), bottom])


def draw_highlight(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw the background of inline code, a search hit or a selection."""
    left, right = _choose_word_range(rng, line)
    outer = line.expand_box(above=rng.randint(0, 3), below=rng.randint(0, 3))
    area = line.canvas[outer[1] : outer[3], max(0, left - rng.randint(0, 9)) : right + rng.randint(0, 9)]
    np.maximum(area, rng.randint(15, 80), out=area)
    return rng.choice([line.box, outer])


def draw_badge(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw a faint, outlined or solid badge around the whole line, or around a few words of it."""
    padding_y = round(line.font_size * rng.uniform(0.1, 0.35))
    padding_x = round(line.font_size * rng.uniform(0.25, 0.65)) * SUBPIXELS
    outer = line.expand_box(above=padding_y, below=padding_y, beside=padding_x)
    left, right = outer[::2] if rng.random() < 0.6 else _choose_word_range(rng, line) + np.array([-4, 4])
    mask = np.zeros_like(line.canvas)
    mask[outer[1] : outer[3], max(0, left) : right] = 255
    radius = rng.choice([0.15, 0.3, 0.5]) * (outer[3] - outer[1]) / 2 + 0.3
    blurred = cv2.GaussianBlur(mask, (0, 0), radius * SUBPIXELS, sigmaY=radius)
    mask = cv2.threshold(blurred, 127, 255, cv2.THRESH_BINARY)[1]
    if rng.random() < 0.3:  # the text takes the colour of the background
        line.canvas[:] = cv2.absdiff(line.canvas, mask)
        return outer
    border = mask - cv2.erode(mask, np.ones((3, 2 * SUBPIXELS + 1), np.uint8))
    fill_opacity = rng.choice([0, rng.uniform(0.05, 0.32), rng.uniform(0.05, 0.32)])
    border_opacity = rng.uniform(0.1, 0.35 if fill_opacity else 1)
    np.maximum(line.canvas, np.maximum(mask * fill_opacity, border * border_opacity).astype(np.uint8), out=line.canvas)
    return np.where([rng.random() < 0.8 for _ in outer], outer, line.box)


def draw_background_pattern(rng: Random, line: LineCanvas) -> np.ndarray:
    """Draw a dotted canvas or a rotated watermark behind the text."""
    pattern = np.zeros_like(line.canvas)
    if rng.random() < 0.4:
        pitch = rng.randint(10, 24)
        pattern[rng.randrange(pitch) :: pitch, np.arange(pattern.shape[1]) // SUBPIXELS % pitch == 0] = 255
    else:
        draw_glyphs(pattern, line.typeset_other_line(), line.baseline)
        slope, center_x = rng.uniform(-0.7, 0.7), rng.uniform(line.box[0], line.box[2])
        shear = np.array([[1, -slope * SUBPIXELS, 0], [slope / SUBPIXELS, 1, -slope * center_x / SUBPIXELS]])
        pattern = cv2.warpAffine(pattern, shear, pattern.shape[::-1])
    np.maximum(line.canvas, (pattern * rng.uniform(0.08, 0.3)).astype(np.uint8), out=line.canvas)
    return line.expand_box(above=rng.randint(0, 4), below=rng.randint(0, 4))


def add_vertical_padding(rng: Random, line: LineCanvas) -> np.ndarray:
    """Take the height of a larger neighbour, or of a terminal's row."""
    size = line.font_size
    return line.expand_box(above=round(size * rng.uniform(0, 0.45)), below=round(size * rng.uniform(0, 0.35)))


def add_jitter(rng: Random, line: LineCanvas) -> np.ndarray:
    offsets = [0] * 12 + [-1, 1]
    return line.expand_box(above=rng.choice(offsets), below=rng.choice(offsets))


DECORATION_WEIGHTS = {
    draw_adjacent_lines: 10,
    draw_underline: 10,
    draw_strikethrough: 1.5,
    draw_squiggle: 2,
    draw_border_fragments: 2.5,
    draw_vertical_bars: 3,
    draw_highlight: 3,
    draw_badge: 6,
    draw_background_pattern: 2,
    add_vertical_padding: 7,
    add_jitter: 53,
}
