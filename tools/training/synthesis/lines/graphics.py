"""Graphics that line detection takes for text and that no icon font has: swatches, charts, switches, dashed borders.

Each function draws on a zeroed uint8 `canvas` that has `OVERSAMPLING` samples for each pixel.
"""

from random import Random

import cv2
import numpy as np

from tools.training.synthesis.lines.fonts import SUBPIXELS, Glyph

OVERSAMPLING = 2 * SUBPIXELS


def draw_line_chart(rng: Random, canvas: np.ndarray) -> None:
    height, width = canvas.shape
    point_count = max(5, round(width / height * rng.uniform(1, 5)))
    values = np.array([rng.random() for _ in range(point_count)])
    values = rng.choice([values, values, np.cumsum(values - 0.45)])
    values = (values - values.min()) / np.ptp(values)
    points = np.stack([np.linspace(0, width, point_count), (0.05 + 0.9 * values) * height], axis=1).astype(np.int32)
    if rng.random() < 0.3:
        cv2.fillPoly(canvas, [np.vstack([points, [[width, height], [0, height]]])], rng.randint(30, 120))
    cv2.polylines(canvas, [points], False, 255, max(1, round(height * rng.uniform(0.015, 0.09))))


def draw_bar_chart(rng: Random, canvas: np.ndarray) -> None:
    height, width = canvas.shape
    bar_count = max(3, round(width / height * rng.uniform(1.5, 4)))
    pitch, fill_ratio = width / bar_count, rng.uniform(0.3, 0.85)
    values = [rng.uniform(0.2, 1) for _ in range(bar_count)]
    for index, value in enumerate(rng.choice([values, values, sorted(values)])):
        canvas[round(height * (1 - value)) :, round(index * pitch) : round((index + fill_ratio) * pitch)] = 255


def draw_minimap(rng: Random, canvas: np.ndarray) -> None:
    height, width = canvas.shape
    pitch = round(height / rng.uniform(3.5, 12))
    for top in range(0, height, pitch):
        left = round(width * rng.choice([0, 0, 0.05, 0.1, 0.15]))
        canvas[top : top + pitch * 2 // 3, left : rng.randrange(left, width)] = rng.randint(150, 255)


def draw_switch(rng: Random, canvas: np.ndarray) -> None:
    """Draw a switch, or a slider if `canvas` is wide."""
    height, width = canvas.shape
    radius, is_slider = height // 2, width > 2.5 * height
    ends = (radius, radius), (width - radius, radius)
    cv2.line(canvas, *ends, rng.choice([255, rng.randint(50, 200)]), height // 4 if is_slider else height - 2)
    knob = (rng.randint(radius, width - radius), radius) if is_slider else rng.choice(ends)
    cv2.circle(canvas, knob, round(radius * rng.uniform(0.7, 0.9)), 255 if is_slider else rng.choice([0, 0, 255]), -1)


def draw_progress_bar(rng: Random, canvas: np.ndarray) -> None:
    canvas[:] = rng.choice([0, rng.randint(30, 110)])
    canvas[:, : round(canvas.shape[1] * rng.uniform(0.3, 1))] = 255


def draw_discs(rng: Random, canvas: np.ndarray) -> None:
    """Draw window buttons, or a row of avatars."""
    height, width = canvas.shape
    radius = round(height * rng.uniform(0.3, 0.5))
    for x in range(radius, width - radius + 1, round(radius * rng.uniform(2.4, 3.6))):
        cv2.circle(canvas, (x, height // 2), radius, rng.randint(150, 255), -1)


def draw_swatch(rng: Random, canvas: np.ndarray) -> None:
    """Draw a colour swatch or a checkbox."""
    height, width = canvas.shape
    fill = rng.choice([0, 255, rng.randint(0, 255)])
    canvas[:] = rng.randint(90, 255)
    canvas[OVERSAMPLING:-OVERSAMPLING, OVERSAMPLING:-OVERSAMPLING] = fill
    if rng.random() < 0.3:
        tick = np.array([[0.22, 0.52], [0.42, 0.72], [0.78, 0.28]]) * [width, height]
        cv2.polylines(canvas, [tick.astype(np.int32)], False, 0 if fill > 127 else 255, max(1, height // 8))


def draw_radio_button(rng: Random, canvas: np.ndarray) -> None:
    radius = min(canvas.shape) // 2
    cv2.circle(canvas, (radius, radius), radius, rng.randint(120, 255), -1)
    cv2.circle(canvas, (radius, radius), rng.choice([radius - OVERSAMPLING, radius // 2]), 0, -1)
    if rng.random() < 0.4:
        cv2.circle(canvas, (radius, radius), radius // 2, 255, -1)


def draw_disclosure_marker(rng: Random, canvas: np.ndarray) -> None:
    """Draw a triangle that points right, down or up, or a chevron that points down or up."""
    height, width = canvas.shape
    down = np.array([[0.08, 0.25], [0.5, 0.78], [0.92, 0.25]])
    if rng.random() < 0.6:
        points = rng.choice([down, down[:, ::-1], down[:, ::-1], 1 - down]) * [width, height]
        cv2.fillPoly(canvas, [points.astype(np.int32)], 255)
    else:
        points = rng.choice([down, down, 1 - down]) * [width, height]
        cv2.polylines(canvas, [points.astype(np.int32)], False, 255, max(2, round(height * rng.uniform(0.08, 0.2))))


def draw_dashed_border(rng: Random, canvas: np.ndarray) -> None:
    """Draw dashes that are shorter or thicker than a font's, and sometimes the faint edge of a panel beside them."""
    height, width = canvas.shape
    thickness = rng.choice([1, 1, 2]) * OVERSAMPLING
    length = thickness * rng.choice([1, 1, 2, 3])
    is_dash = np.arange(width) % (length + rng.choice([thickness, length])) < length
    canvas[height // 2 : height // 2 + thickness] = is_dash * np.uint8(255)
    if rng.random() < 0.5:
        canvas[: height // 2] = rng.randint(10, 60)


# For each function: its range of heights in ems, and of widths in heights.
INLINE_GRAPHICS = (
    *[(draw_swatch, (0.65, 1.2), (1, 1))] * 4,
    *[(draw_disclosure_marker, (0.5, 0.9), (0.9, 1.15))] * 3,
    (draw_radio_button, (0.85, 1.3), (1, 1)),
    (draw_switch, (0.9, 1.5), (1.6, 2.1)),
    (draw_bar_chart, (0.7, 1.4), (0.9, 1.4)),
)
STANDALONE_GRAPHICS = (
    *INLINE_GRAPHICS,
    *[(draw_line_chart, (0.7, 1.6), (1.5, 12))] * 3,
    *[(draw_minimap, (0.7, 1.6), (1, 6))] * 2,
    *[(draw_dashed_border, (0.5, 1.2), (10, 24))] * 2,
    (draw_bar_chart, (0.7, 1.6), (1.5, 6)),
    (draw_switch, (0.7, 1.6), (3, 8)),
    (draw_progress_bar, (0.3, 1), (3, 16)),
    (draw_discs, (0.7, 1.6), (3, 5)),
)


def draw_graphic(rng: Random, font_size: float, *, is_alone: bool) -> Glyph:
    """Return a random graphic as a glyph for text of `font_size` pixels."""
    draw, height_range, aspect_range = rng.choice(STANDALONE_GRAPHICS if is_alone else INLINE_GRAPHICS)
    height = round(font_size * rng.uniform(*height_range))
    width = round(height * rng.uniform(*aspect_range))
    canvas = np.zeros((height * OVERSAMPLING, width * OVERSAMPLING), np.uint8)
    draw(rng, canvas)
    coverage = cv2.resize(canvas, (width * SUBPIXELS, height), interpolation=cv2.INTER_AREA)
    return Glyph(coverage, 0, round(height / 2 + 0.35 * font_size))
