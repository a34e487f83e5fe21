"""Draw the marks that people add to screenshots: boxes, ellipses, arrows, underlines and highlighter."""

import colorsys
import math
from random import Random

import cv2
import numpy as np

from dsh_vision.segmentation.screen_schema import MARK_SHAPES, MASK_STRIDE

SUBPIXEL_BITS = 3
MASK_STROKE_MARGIN_PIXELS = 4
HIGHLIGHTER_COLORS = ((255, 255, 0), (255, 240, 0), (255, 230, 60), (120, 255, 60), (255, 130, 200), (255, 180, 40))


def choose_pen_color(generator: Random) -> tuple[float, ...]:
    hue = generator.gauss(0, 0.015) % 1 if generator.random() < 0.68 else generator.random()
    channels = colorsys.hsv_to_rgb(hue, generator.uniform(0.72, 1), generator.uniform(0.75, 1))
    return tuple(255 * channel for channel in channels)


def add_wobble(points: np.ndarray, amplitude: float, generator: Random) -> np.ndarray:
    """Resample the polyline `points` and displace it smoothly by about `amplitude` pixels."""
    positions = np.linspace(0, 1, 20 * len(points) if len(points) < 10 else len(points))
    axes = [np.interp(positions, np.linspace(0, 1, len(points)), axis) for axis in points.T]
    for axis in axes:
        for frequency in (5, 11, 29):
            axis += generator.gauss(0, amplitude * 5 / frequency) * np.sin(
                frequency * positions + generator.uniform(0, 7)
            )
    return np.stack(axes, 1)


def create_outline(shape: str, box: np.ndarray, is_freehand: bool, generator: Random) -> np.ndarray:
    """Return the polyline of a box, ellipse, underline or highlight for the target `box`."""
    left, top, right, bottom = box + [sign * generator.uniform(1, 14) for sign in (-1.5, -1, 1.5, 1)]
    if shape == "ellipse":
        turns = generator.uniform(0.93, 1.2) if is_freehand else 1
        angles = generator.uniform(0, 7) + np.linspace(0, 2 * math.pi * turns, 70)
        radii = generator.uniform(0.52, 0.7) * np.linspace(1, generator.uniform(0.9, 1.2) if is_freehand else 1, 70)
        xs = (left + right) / 2 + (right - left) * radii * np.cos(angles)
        points = np.stack([xs, (top + bottom) / 2 + (bottom - top + 8) * radii * np.sin(angles)], 1)
    elif shape == "box":
        radius = min(generator.choice((0, 0, 0, 3, 6, 10)), (bottom - top) / 2, (right - left) / 2) * (not is_freehand)
        corners = ((right - radius, bottom - radius), (left + radius, bottom - radius))
        corners += ((left + radius, top + radius), (right - radius, top + radius))
        arcs = [
            (x + radius * math.cos(angle), y + radius * math.sin(angle))
            for index, (x, y) in enumerate(corners)
            for angle in np.linspace(index, index + 1, 4 if radius else 1) * math.pi / 2
        ]
        points = np.array([*arcs, arcs[0]])
    else:
        y = box[3] + generator.uniform(0, 5) if shape == "underline" else (box[1] + box[3]) / 2
        points = np.array([(left, y), (right, y + generator.gauss(0, 1.5) * (generator.random() < 0.5))])
    amplitude = generator.uniform(0.6, 3.5 if shape in ("box", "ellipse") else 1.6)
    return add_wobble(points, amplitude, generator) if is_freehand else points


def create_arrow(
    box: np.ndarray, thickness: int, is_freehand: bool, generator: Random
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Return the polylines, the filled polygons and the tip of an arrow that points at `box`."""
    angle = generator.randrange(4) * math.pi / 2 if generator.random() < 0.3 else generator.uniform(0, 2 * math.pi)
    direction = np.array([math.cos(angle), math.sin(angle)])
    normal, half_size = direction[::-1] * (1, -1), (box[2:] - box[:2]) / 2
    distance = (half_size / (abs(direction) + 1e-6)).min() + generator.uniform(-4, 14)
    tip, length = box[:2] + half_size + direction * distance, generator.uniform(35, 220)
    head_length = min(length * 0.55, generator.uniform(7, 16) + thickness * generator.uniform(1.5, 3.5))
    base, tail = tip + direction * head_length, tip + direction * length
    wing = normal * head_length * generator.uniform(0.35, 0.7)
    head = np.array([base + wing, tip, base - wing])
    if is_freehand:
        shaft = add_wobble(np.array([tip, tail]), generator.uniform(1, 5), generator)
        return [shaft - shaft[0] + tip, add_wobble(head, 0.8, generator)], [], tip
    style = generator.choice(("open", "filled", "filled", "tapered", "tapered", "block"))
    if style == "open":
        return [np.array([tip, tail]), head], [], tip
    if style == "filled":
        return [np.array([base, tail])], [head], tip
    neck = wing * generator.uniform(0.3, 0.5)
    end = neck if style == "block" else normal * 0.6
    return [], [np.array([*head, base - neck, tail - end, tail + end, base + neck])], tip


def draw_shapes(
    canvas: np.ndarray,
    polylines: list[np.ndarray],
    polygons: list[np.ndarray],
    color: tuple[float, ...],
    thickness: int,
    line_type: int = cv2.LINE_AA,
) -> None:
    def quantize(shapes: list[np.ndarray]) -> list[np.ndarray]:
        return [np.round(points * 2**SUBPIXEL_BITS).astype(np.int32) for points in shapes]

    cv2.polylines(canvas, quantize(polylines), False, color, thickness, line_type, SUBPIXEL_BITS)
    if polygons:
        cv2.fillPoly(canvas, quantize(polygons), color, line_type, SUBPIXEL_BITS)


def draw_highlight(pixels: np.ndarray, box: np.ndarray, is_freehand: bool, generator: Random) -> np.ndarray:
    """Tint `box` in `pixels`, and return the coverage."""
    coverage = np.zeros(pixels.shape[:2], np.uint8)
    if is_freehand:
        thickness = max(6, round((box[3] - box[1]) * generator.uniform(0.7, 1.3)))
        draw_shapes(coverage, [create_outline("highlight", box, True, generator)], [], (255,), min(thickness, 40))
    else:
        corners = np.round(box + [sign * generator.uniform(0, 5) for sign in (-1, -1, 1, 1)]).astype(int).tolist()
        cv2.rectangle(coverage, corners[:2], corners[2:], 255, -1)
    region = coverage > 127
    covered, color = pixels[region].astype(np.float32), np.array(generator.choice(HIGHLIGHTER_COLORS))
    is_multiplied = covered.size and covered.mean() > 140 and generator.random() < 0.65
    target, opacity = (covered * color / 255, (0.55, 1)) if is_multiplied else (color, (0.3, 0.55))
    pixels[region] = covered + (target - covered) * generator.uniform(*opacity)
    return coverage


def draw_mark(pixels: np.ndarray, target_boxes: np.ndarray, generator: Random) -> dict[str, np.ndarray]:
    """Draw one random mark on `pixels` at one of `target_boxes`, and return its masks by name."""
    shape = generator.choices(MARK_SHAPES, (4, 2, 3, 1.5, 1.5))[0]
    box = generator.choice(target_boxes)
    if shape in ("box", "ellipse") and generator.random() < 0.4:
        box = box + [sign * generator.expovariate(1 / 35) for sign in (-1, -0.6, 2.5, 1)]
    is_freehand = generator.random() < {"box": 0.12, "arrow": 0.2}.get(shape, 0.55)
    if shape == "highlight":
        masks = {shape: draw_highlight(pixels, box, is_freehand, generator)}
    else:
        thickness, masks = generator.choice((1, 2, 2, 2, 3, 3, 4, 5, 6)), {shape: np.zeros(pixels.shape[:2], np.uint8)}
        if shape == "arrow":
            polylines, polygons, tip = create_arrow(box, thickness, is_freehand, generator)
            masks["arrow_tip"] = cv2.circle(masks[shape].copy(), np.round(tip).astype(int).tolist(), 8, 255, -1)
        else:
            polylines, polygons = [create_outline(shape, box, is_freehand, generator)], []
        if generator.random() < 0.08:
            shadow = [[points + 1.5 for points in shapes] for shapes in (polylines, polygons)]
            draw_shapes(pixels, *shadow, generator.choice(((150, 150, 150), (255, 255, 255))), thickness + 1)
        line_type = cv2.LINE_8 if generator.random() < 0.35 else cv2.LINE_AA
        draw_shapes(pixels, polylines, polygons, choose_pen_color(generator), thickness, line_type)
        draw_shapes(
            masks[shape], polylines + polygons, polygons, (255,), thickness + MASK_STROKE_MARGIN_PIXELS, cv2.LINE_8
        )
    factor = 1 / MASK_STRIDE
    return {
        name: cv2.resize(mask, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) for name, mask in masks.items()
    }
