"""Read the text of nodes, and assign free text to groups and arrows."""

import re
from collections.abc import Sequence
from statistics import median

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, get_overlap_ratio
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.charts.masks import (
    Array,
    crop_box,
    find_runs,
    get_contrast,
    get_median_color,
    group_adjacent,
    pad_box,
)
from dsh_vision.scene.charts.text import CropRecognizer, Label, join_labels
from dsh_vision.scene.graphs.strokes import erase_text
from dsh_vision.scene.graphs.types import Frame, Route, Shape, get_contour_box, get_point_distances

_STROKE_PATTERN = re.compile(r"^(?:[|\\│·→←]|[-_.—–─]+\s|\s)+|(?:[-_|\\—–─│·→←\s]|\s\.+)+$")
_MIN_WORD_CONFIDENCE = 0.5
_MIN_CHARACTER_CONFIDENCE = 0.9
_MIN_TRUSTED_CONFIDENCE = 0.85
_NARROW_CHARACTER_EMS = 0.55
_MAX_LINE_GAP_EMS = 0.5
_MAX_TITLE_DISTANCE_EMS = 1.6
_MIN_LABEL_CONFIDENCE = 0.75
_UNUSUAL_SIDE_COST_EMS = 0.4
_MAX_LABEL_DISTANCE_EMS = 1.7
_MIN_LABEL_MARGIN_EMS = 0.15  # by which the second nearest arrow is further away
_MAX_LABEL_LINE_COUNT = 4


def trim_line(line: TextLine) -> Label:
    """Return `line` without the dashes and bars at its ends, which are pieces of arrows."""
    text = _STROKE_PATTERN.sub("", line.text)
    start = line.text.find(text)
    return Label(text, line.get_span_box(start, start + len(text)) if text else line.box, line.confidence)


def is_text(line: Label) -> bool:
    """Return whether `line` is text, and not a dash or an arrowhead that OCR took for a character."""
    count = sum(map(str.isalnum, line.text))
    return count > 1 or (count == 1 and line.confidence >= _MIN_CHARACTER_CONFIDENCE and line.text not in "1Il一")


def estimate_font_size(lines: Sequence[Label]) -> float:
    """Return the median em in pixels, from the widths of `lines`. Their heights depend on the detector."""
    widths_ems = [sum(1 if char >= "\u2e80" else _NARROW_CHARACTER_EMS for char in line.text) for line in lines]
    sizes = [min(line.box.width / ems, 1.4 * line.box.height) for line, ems in zip(lines, widths_ems, strict=True)]
    return max(8, median(sizes))


def merge_wrapped_lines(lines: Sequence[Label], em: float) -> list[Label]:
    """Join the lines that are centred or left-aligned directly below one another."""
    blocks: list[list[Label]] = []
    for line in sorted(lines, key=lambda line: line.box.top):
        for block in blocks:
            above = block[-1].box
            is_aligned = min(abs(above.center_x - line.box.center_x), abs(above.left - line.box.left)) <= 0.4 * em
            if is_aligned and em / 2 < line.box.center_y - above.center_y <= (1 + _MAX_LINE_GAP_EMS) * em:
                block.append(line)
                break
        else:
            blocks.append([line])
    return list(map(join_labels, blocks))


def read_shape(pixels: Array, shape: Shape, lines: Sequence[Label], recognize: CropRecognizer, em: float) -> str:
    """Return the text in `shape`. It is recognized again if the page's `lines` are uncertain or cross its border."""
    inner_lines = [line for line in lines if contains_center(shape.text_box, line.box)]
    inner_lines = [line for line in inner_lines if is_text(line)] or inner_lines
    bounds = pad_box(shape.text_box, 0.3 * em, em)
    if not inner_lines or any(
        line.confidence < _MIN_TRUSTED_CONFIDENCE or get_overlap_ratio(line.box, bounds) < 1 for line in inner_lines
    ):
        recognized = _recognize_rows(
            crop_box(pixels, pad_box(shape.text_box, 3 * shape.is_icon, 3 * shape.is_icon)), recognize, em
        )
        if recognized and min(line.confidence for line in recognized) >= _MIN_WORD_CONFIDENCE:
            return join_labels(recognized).text
    if any(line.confidence < _MIN_WORD_CONFIDENCE for line in inner_lines):
        return ""
    rows = group_adjacent(inner_lines, [line.box.center_y for line in inner_lines], em / 2)
    return join_labels([line for row in rows for line in sorted(row, key=lambda line: line.box)]).text if rows else ""


def _recognize_rows(pixels: Array, recognize: CropRecognizer, em: float) -> list[Label]:
    """Recognize each row of the glyphs that do not touch the border of `pixels`."""
    height, width = pixels.shape[:2]
    contrast = get_contrast(
        pixels, get_median_color(pixels[height // 6 : height - height // 6, width // 6 : width - width // 6])
    )
    mask = (contrast > contrast.max() // 3).view(np.uint8)
    border = mask.copy()
    erase_text(border, Box(0, 0, width, height))
    glyphs = mask & ~border
    contrast = contrast * cv2.dilate(glyphs, np.ones((3, 3), np.uint8))
    has_glyphs = cv2.morphologyEx(glyphs.max(axis=1), cv2.MORPH_CLOSE, np.ones((3, 1), np.uint8)).ravel() > 0
    boxes = [
        get_contour_box(glyphs[top:bottom])._replace(top=top, bottom=bottom)
        for top, bottom in find_runs(has_glyphs)
        if 0.4 * em <= bottom - top <= 2 * em
    ]
    if not 0 < len(boxes) <= _MAX_LABEL_LINE_COUNT:
        return []
    crops = [crop_box(contrast, box) for box in boxes]
    results = recognize([cv2.convertScaleAbs(crop, alpha=255 / max(1, int(crop.max()))) for crop in crops])
    return [Label(text.strip(), box, confidence) for box, (text, confidence) in zip(boxes, results, strict=True)]


def find_frame_title(frame: Frame, blocks: Sequence[Label], em: float) -> Label | None:
    """Return the block that is left-aligned or centred at the top of `frame`, or else at its bottom."""
    box, max_distance = frame.box, _MAX_TITLE_DISTANCE_EMS * em
    aligned = [
        block
        for block in blocks
        if -em / 2 <= block.box.left - box.left <= max_distance or abs(block.box.center_x - box.center_x) <= 0.6 * em
    ]
    at_top = [block for block in aligned if box.top <= block.box.center_y and block.box.top <= box.top + max_distance]
    above = [block for block in aligned if box.top - em <= block.box.bottom and block.box.center_y < box.top]
    at_bottom = [block for block in aligned if block.box.center_y <= box.bottom <= block.box.bottom + em]
    return min(at_top or above or at_bottom, key=lambda block: block.box.top, default=None)


def assign_route_labels(routes: Sequence[Route], blocks: Sequence[Label], em: float) -> dict[int, Label]:
    """Map the index of a route to the confidently read block that is clearly nearer to it than to other routes."""
    proposals = []
    for block in blocks:
        distances = sorted((_measure_label_distance(block.box, route, em), index) for index, route in enumerate(routes))
        distance, index = distances[0]
        other_distances = (
            other
            for other, other_index in distances
            if {*routes[other_index][:2]} != {*routes[index][:2]} or other > distance
        )
        is_clear = next(other_distances, np.inf) - distance >= _MIN_LABEL_MARGIN_EMS
        if distance <= _MAX_LABEL_DISTANCE_EMS and is_clear and block.confidence >= _MIN_LABEL_CONFIDENCE:
            proposals.append((distance, index, block))
    return {index: block for _, index, block in sorted(proposals, reverse=True)}


def _measure_label_distance(box: Box, route: Route, em: float) -> float:
    """Return the distance in ems. Tools centre a label on its line, or else put it above or to the right of it."""
    core = pad_box(box, -min(0.3 * em, box.width / 3), -box.height / 3)
    distances = get_point_distances(core, route.points) / em
    is_unusual = (route.points.real > core.right) | ((route.points.imag < core.top) & (route.points.real > core.left))
    center_distances = np.abs(route.points - complex(box.center_x, box.center_y)) / em
    return float((distances + _UNUSUAL_SIDE_COST_EMS * is_unusual + 0.1 * center_distances.clip(0, 3)).min())
