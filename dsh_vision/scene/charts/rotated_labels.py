"""Read a row of labels that are rotated by one common angle."""

import math
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, translate_box, union_boxes
from dsh_vision.scene.charts.masks import Array, crop_box, fill_boxes, find_runs, pad_box
from dsh_vision.scene.charts.text import Label, TextLayer

_MIN_ANGLE_DEGREES = 15
_MAX_SAMPLE_POINTS = 2500
_MIN_FOREGROUND_RATIO = 0.4  # of the strongest stroke
_UPSCALED_TEXT_HEIGHT_PIXELS = 20
_MAX_LINE_HEIGHT_TEXT_HEIGHTS = 1.9
_MIN_DIRECTION_CONFIDENCE = 0.9


class RotatedLine(NamedTuple):
    """An upright crop. `anchor_x` is the x of the line's upper end in the image."""

    crop: Array
    box: Box
    anchor_x: float


def find_rotated_lines(text: TextLayer, glyphs: list[Box], text_height: float) -> tuple[int, list[RotatedLine]]:
    """Return the counterclockwise angle in degrees of the text in `glyphs`, and its lines from left to right."""
    bounds = union_boxes(glyphs)
    strokes = crop_box(text.strokes, bounds)
    local_glyphs = [pad_box(translate_box(glyph, -bounds.left, -bounds.top), 1, 1) for glyph in glyphs]
    strokes = strokes * fill_boxes(np.zeros_like(strokes), local_glyphs)
    threshold = _MIN_FOREGROUND_RATIO * float(strokes.max())
    angle = _estimate_angle(cv2.findNonZero((strokes > threshold).view(np.uint8)).reshape(-1, 2))
    zoom = max(1, _UPSCALED_TEXT_HEIGHT_PIXELS / text_height)
    matrix = cv2.getRotationMatrix2D((0, 0), -angle, zoom)
    corners = np.array([[0, 0], [bounds.width, 0], [0, bounds.height], [bounds.width, bounds.height]]) @ matrix[:, :2].T
    matrix[:, 2] = 2 - corners.min(axis=0)
    width, height = (np.ptp(corners, axis=0) + 5).astype(int).tolist()
    upright = cv2.warpAffine(strokes, matrix, (width, height), flags=cv2.INTER_LINEAR)
    inverse, mask, lines = cv2.invertAffineTransform(matrix), upright > 0.8 * threshold, []
    for top, bottom in _find_line_rows(mask, zoom * text_height):
        columns = _find_line_columns(mask[top:bottom].any(axis=0), zoom * text_height, is_right_aligned=angle > 0)
        if bottom - top < 0.45 * zoom * text_height or columns is None:
            continue
        left, right = columns
        points = [(x, y, 1) for y in (top, bottom) for x in (left, right)]
        points.append((right if angle > 0 else left, (top + bottom) // 2, 1))
        xs, ys = (np.array(points) @ inverse.T + (bounds.left + 0.5, bounds.top + 0.5)).T
        box = Box(round(xs.min()), round(ys.min()), round(xs.max()), round(ys.max()))
        lines.append(RotatedLine(upright[top:bottom, max(0, left - 1) : right + 1], box, float(xs[-1])))
    if not lines or median(len(line.crop) for line in lines) > 1.3 * _MAX_LINE_HEIGHT_TEXT_HEIGHTS * zoom * text_height:
        return angle, []
    return angle, sorted(lines, key=lambda line: line.anchor_x)


def _estimate_angle(points: Array) -> int:
    """Return the angle at which the projection profile of `points` is least uniform."""
    points = points[:: 1 + len(points) // _MAX_SAMPLE_POINTS] + 0.0
    points += np.random.default_rng(0).random(points.shape)  # the pixel grid itself has a profile at 45 degrees

    def score_angle(angle: int) -> float:
        offsets = points @ (math.sin(math.radians(angle)), math.cos(math.radians(angle)))
        profile = np.bincount(((offsets - offsets.min()) / 2).astype(int))
        return float(profile @ (profile - 1)) * len(profile)

    coarse = max((angle for angle in range(-85, 91, 5) if abs(angle) >= _MIN_ANGLE_DEGREES), key=score_angle)
    return 90 if abs(coarse) >= 80 else max(range(coarse - 3, coarse + 4), key=score_angle)


def _find_line_rows(mask: Array, text_height: float) -> list[tuple[int, int]]:
    """Segment the rows of `mask` into lines: join dots to their line, and split touching lines at the minimum."""
    profile, max_height = mask.sum(axis=1), _MAX_LINE_HEIGHT_TEXT_HEIGHTS * text_height
    rows: list[tuple[int, int]] = []
    pending = find_runs(profile > 0)[::-1]
    while pending:
        top, bottom = pending.pop()
        margin = round(0.8 * text_height)
        if bottom - top > 1.1 * max_height:
            cut = top + margin + int(profile[top + margin : min(bottom - margin, round(top + max_height))].argmin())
            if profile[cut] < 0.25 * profile[top:bottom].max():
                pending += [(cut, bottom), (top, cut)]
                continue
        if rows and bottom - rows[-1][0] <= 0.8 * max_height:
            top = rows.pop()[0]
        rows.append((top, bottom))
    return rows


def _find_line_columns(flags: Array, text_height: float, *, is_right_aligned: bool) -> tuple[int, int] | None:
    """Return the extent of the text at the aligned end of `flags`, without whatever follows a wide gap."""
    spans: list[tuple[int, int]] = []
    for start, end in find_runs(flags):
        if spans and start - spans[-1][1] <= 1.2 * text_height:
            start = spans.pop()[0]
        spans.append((start, end))
    spans = [(start, end) for start, end in spans if end - start >= 0.25 * text_height]
    return spans[-1 if is_right_aligned else 0] if spans else None


def read_rotated_lines(text: TextLayer, lines: list[RotatedLine], angle: int) -> list[Label]:
    """Recognize `lines`. At 90 degrees they can run up or down, which a sample of them decides."""
    crops, boxes = [line.crop for line in lines], [line.box for line in lines]
    labels = text.read_crops(crops[:3], boxes[:3])
    confidence = fmean(label.confidence for label in labels)
    if angle == 90 and confidence < _MIN_DIRECTION_CONFIDENCE + 0.05:
        flipped_crops = [np.ascontiguousarray(crop[::-1, ::-1]) for crop in crops]
        flipped_labels = text.read_crops(flipped_crops[:3], boxes[:3])
        if fmean(label.confidence for label in flipped_labels) > confidence:
            crops, labels = flipped_crops, flipped_labels
    return labels + text.read_crops(crops[3:], boxes[3:])
