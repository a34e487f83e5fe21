"""Find the nodes that are an icon with a caption."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, get_overlap_ratio, intersect_boxes, union_boxes
from dsh_vision.images.operations import get_border_color, get_size
from dsh_vision.scene.charts.masks import Array, Color, apply_morphology, crop_box, find_runs, get_contrast, pad_box
from dsh_vision.scene.charts.text import Label
from dsh_vision.scene.graphs.labels import merge_wrapped_lines
from dsh_vision.scene.graphs.types import Shape, get_contour_box

_SIDE_RANGE_EMS = 1.4, 11
_MAX_CAPTION_GAP_EMS = 1.2
_MAX_CAPTION_OFFSET_EMS = 0.6
_MAX_CAPTION_WIDTH_EMS = 16
_MIN_CAPTION_HEIGHT_EMS = 0.4
_MIN_GROUP_HEIGHT_EMS = 5
_MIN_CONTRAST_LEVELS = 40
_MIN_FILL_RATIO = 0.35  # text fills less, and so does a region that lines enclose
_PROBE_DISTANCE_EMS = 1.6
_MAX_ICON_TEXT_LENGTH = 3  # such as `SQL`


def add_icons(pixels: Array, shapes: Sequence[Shape], lines: Sequence[Label], em: float) -> list[Shape]:
    """Return `shapes` and the icons. A shape around an icon and further text is a group, and is left out."""
    lines_by_box = defaultdict(list)
    for line in lines:
        lines_by_box[next((shape.box for shape in shapes if contains_center(shape.box, line.box)), None)].append(line)
    node_boxes, captions = [], []
    for box, inner_lines in lines_by_box.items():
        blocks = merge_wrapped_lines(inner_lines, em)
        if box and (len(blocks) == 1 or box.height < _MIN_GROUP_HEIGHT_EMS * em):
            node_boxes.append(box)
        else:
            captions += [block.box for block in blocks if block.box.width <= _MAX_CAPTION_WIDTH_EMS * em]
    word_boxes = [line.box for line in lines if len(line.text) > _MAX_ICON_TEXT_LENGTH]
    icons: list[Shape] = []
    for caption in captions:
        icon = _find_icon(pixels, caption, em)
        if (
            icon
            and not any(map(partial(contains_center, get_contour_box(icon.outline)), word_boxes))
            and all(
                get_overlap_ratio(icon.box, box) < 0.2 and get_overlap_ratio(box, icon.box) < 0.5 for box in node_boxes
            )
        ):
            icons.append(icon)
            node_boxes.append(icon.box)
    return icons + [
        shape
        for shape in shapes
        if not any(contains_center(icon.box, shape.box) or contains_center(shape.box, icon.box) for icon in icons)
    ]


def _find_icon(pixels: Array, caption: Box, em: float) -> Shape | None:
    """Return the solid figure that is centred directly above or below `caption`."""
    min_side, max_side = (round(ems * em) for ems in _SIDE_RANGE_EMS)
    red, green, blue = get_border_color(crop_box(pixels, pad_box(caption, 2, 1))).tolist()
    background, x = (red, green, blue), round(caption.center_x)
    for y, sign in ((caption.top, -1), (caption.bottom, 1)):
        probe_y = round(y + sign * _PROBE_DISTANCE_EMS * em)
        probe = crop_box(pixels, pad_box(Box(x, probe_y, x, probe_y), em, 0.7 * em))
        if not probe.size or _get_foreground(probe, background).mean() < _MIN_FILL_RATIO:
            continue
        top, bottom = sorted((y, y + sign * max_side))
        window = intersect_boxes(Box(x - max_side // 2, top, x + max_side // 2, bottom), Box(0, 0, *get_size(pixels)))
        mask = _keep_solid_figures(_get_foreground(crop_box(pixels, window), background), em)
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=window[:2])[0]:
            box = get_contour_box(contour)
            is_adjacent = max(caption.top - box.bottom, box.top - caption.bottom) <= _MAX_CAPTION_GAP_EMS * em
            is_centered = abs(box.center_x - x) <= _MAX_CAPTION_OFFSET_EMS * em
            if is_adjacent and is_centered and min(box.width, box.height) >= min_side and box.width < window.width:
                text_box = _trim_caption(pixels, caption, background, em)
                return Shape(cv2.convexHull(contour), union_boxes([box, text_box]), text_box, is_icon=True)
    return None


def _get_foreground(pixels: Array, background: Color) -> Array:
    return (get_contrast(pixels, background) > _MIN_CONTRAST_LEVELS).view(np.uint8)


def _keep_solid_figures(mask: Array, em: float) -> Array:
    """Return `mask` with the glyphs inside icons filled, and without lines and arrowheads."""
    mask = apply_morphology(apply_morphology(mask, cv2.MORPH_CLOSE, 0.3 * em, 0.3 * em), cv2.MORPH_OPEN, 3, 3)
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.countNonZero(crop_box(mask, get_contour_box(contour))) > _MIN_FILL_RATIO * cv2.contourArea(contour):
            cv2.drawContours(mask, [contour], 0, (1,), cv2.FILLED)
    return apply_morphology(mask, cv2.MORPH_OPEN, em, em)


def _trim_caption(pixels: Array, box: Box, background: Color, em: float) -> Box:
    """Return `box` without the rows at its top and bottom that hold only the end of an arrow."""
    counts = _get_foreground(crop_box(pixels, box), background).sum(axis=1)
    runs = find_runs(counts >= 0.25 * counts.max())
    runs = [(start, end) for start, end in runs if end - start >= _MIN_CAPTION_HEIGHT_EMS * em] or [(0, box.height)]
    margin = round(0.15 * em)  # for ascenders and descenders
    return intersect_boxes(box, box._replace(top=box.top + runs[0][0] - margin, bottom=box.top + runs[-1][1] + margin))
