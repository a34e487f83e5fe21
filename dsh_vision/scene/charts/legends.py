"""Find legend swatches, match them to series by colour, and read their labels."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, intersect_boxes, translate_box, union_boxes
from dsh_vision.scene.charts.glyphs import group_into_lines
from dsh_vision.scene.charts.masks import (
    Array,
    Color,
    crop_box,
    get_box_distance,
    get_color_angle,
    get_color_distance,
    get_contrast,
    get_median_color,
    pad_box,
    sum_boxes,
)
from dsh_vision.scene.charts.numbers import parse_number
from dsh_vision.scene.charts.text import Label
from dsh_vision.scene.charts.types import ChartDraft, ChartImage
from dsh_vision.segmentation.box_arrays import unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes

_MAX_DISTANCE_TEXT_HEIGHTS = 26, 12  # horizontally and vertically from the chart
_MAX_SINGLE_ENTRY_DISTANCE_TEXT_HEIGHTS = 5
_MIN_SWATCH_CONTRAST_LEVELS = 34
_MAX_SWATCH_SIZE_TEXT_HEIGHTS = 7, 3.2
_MIN_SWATCH_CHROMA_LEVELS = 28
_MAX_COLOR_DISTANCE_LEVELS = 36
_MAX_COLOR_ANGLE_DEGREES = 14
_MAX_LABEL_GAP_TEXT_HEIGHTS = 2.6


class _Swatch(NamedTuple):
    box: Box
    fill: Color
    stroke: Color


def find_legend(
    image: ChartImage, draft: ChartDraft, colors: list[Color], other_plots: list[Box]
) -> dict[Color, Label]:
    """Return the legend entry of each of `colors` that has one. An entry's box includes its swatch."""
    height = image.text.text_height
    bounds = draft.bounds
    region = pad_box(bounds, _MAX_DISTANCE_TEXT_HEIGHTS[0] * height, _MAX_DISTANCE_TEXT_HEIGHTS[1] * height)
    region = intersect_boxes(region, Box(0, 0, *image.gray.shape[::-1]))
    swatches = [
        swatch
        for swatch in _find_swatches(image, region, draft, colors)
        if any(_get_color_cost(swatch, color, draft) is not None for color in colors)
    ]

    def is_foreign(box: Box) -> bool:
        return any(get_box_distance(box, other) < get_box_distance(box, draft.plot_box) for other in other_plots)

    def is_distant(box: Box) -> bool:
        return get_box_distance(box, bounds) > _MAX_SINGLE_ENTRY_DISTANCE_TEXT_HEIGHTS * height

    sides = {swatch.box: _find_adjacent_labels(image, swatch.box, swatches, draft.label_boxes) for swatch in swatches}
    costs = [
        (cost + get_box_distance(swatch.box, bounds) / (40 * height) + 2 * is_foreign(swatch.box), color, swatch.box)
        for swatch in swatches
        if any(sides[swatch.box]) and (len(colors) > 1 or not (is_foreign(swatch.box) or is_distant(swatch.box)))
        for color in colors
        if (cost := _get_color_cost(swatch, color, draft)) is not None
    ]
    matches: dict[Color, Box] = {}
    for _, color, box in sorted(costs):
        if color not in matches and box not in matches.values():
            matches[color] = box
    matches = _select_aligned_swatches(matches, height)
    side = int(sum(bool(sides[box][1]) - bool(sides[box][0]) for box in matches.values()) >= 0)
    boxes = {color: label_box for color, box in matches.items() if (label_box := sides[box][side])}
    labels = zip(boxes, image.text.read_boxes(list(boxes.values())), strict=True)
    return {
        color: label._replace(box=union_boxes([label.box, matches[color]]))
        for color, label in labels
        if any(character.isalnum() for character in label.text)
        # A number beside a piece of the only series is its data label.
        if len(colors) > 1 or not (parse_number(label.text) and contains_center(draft.plot_box, label.box))
    }


def _find_swatches(image: ChartImage, region: Box, draft: ChartDraft, colors: list[Color]) -> list[_Swatch]:
    """Return the small components in `region` that are solid, a horizontal stroke, or coloured."""
    height, pixels = image.text.text_height, crop_box(image.pixels, region)
    contrast = get_contrast(pixels, draft.background)
    if draft.plot_background and draft.plot_background != draft.background:
        contrast = cv2.min(contrast, get_contrast(pixels, draft.plot_background))
    mask = (contrast > _MIN_SWATCH_CONTRAST_LEVELS).view(np.uint8)
    boxes = find_component_boxes(mask)
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    max_width, max_height = np.multiply(_MAX_SWATCH_SIZE_TEXT_HEIGHTS, height)
    boxes = boxes[(widths >= 0.35 * height) & (widths <= max_width) & (heights <= np.minimum(max_height, 1.6 * widths))]
    red, green, blue = cv2.split(pixels)
    chroma = cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue))
    min_chroma = _MIN_SWATCH_CHROMA_LEVELS + max(draft.background) - min(draft.background)
    areas = sum_boxes(mask, boxes)
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    is_colored = sum_boxes(chroma * mask, boxes) >= min_chroma * areas
    has_neutral_series = any(max(color) - min(color) < 2.5 * _MIN_SWATCH_CHROMA_LEVELS for color in colors)
    is_regular = (areas >= 0.68 * widths * heights) | (widths >= 1.6 * np.maximum(heights, 0.7 * height))
    is_candidate = is_colored | (is_regular & has_neutral_series)
    for other in draft.mark_boxes + draft.label_boxes:
        left, top, right, bottom = translate_box(pad_box(other, 2, 2), -region.left, -region.top)
        is_candidate &= (boxes[:, 0] < left) | (boxes[:, 1] < top) | (boxes[:, 2] > right) | (boxes[:, 3] > bottom)
    swatches = [
        _measure_swatch(
            translate_box(box, region.left, region.top),
            crop_box(pixels, box),
            crop_box(contrast, box),
            height,
            has_color,
        )
        for box, has_color in zip(unstack_boxes(boxes[is_candidate]), is_colored[is_candidate].tolist(), strict=True)
    ]
    return _merge_dashes(list(filter(None, swatches)), height)


def _measure_swatch(box: Box, pixels: Array, contrast: Array, text_height: float, is_colored: bool) -> _Swatch | None:
    """Return the swatch in `box` if it is solid or a stroke, with or without a marker, which a glyph is not."""
    fill = get_median_color(
        crop_box(pixels, pad_box(Box(0, 0, box.width, box.height), -(box.width // 4), -(box.height // 4)))
    )
    is_set = contrast > min(0.4 * contrast.max(), _MIN_SWATCH_CONTRAST_LEVELS)
    is_strong = contrast >= 0.75 * contrast.max()
    is_uniform = (get_contrast(pixels, fill) <= (45 if is_colored else 20)).mean() >= (0.35 if is_colored else 0.5)
    center = is_set[box.height // 4 : box.height - box.height // 4, box.width // 4 : box.width - box.width // 4]
    is_solid = is_uniform and center.all() and min(box.width, box.height) >= 0.5 * text_height
    has_full_row = is_set.mean(axis=1).max() > 0.92
    is_dash = box.height <= 0.4 * text_height + 1 and (is_colored or box.width >= 1.3 * text_height)
    has_marker = (
        box.width >= 1.3 * box.height
        and box.width >= 1.3 * text_height
        and (is_colored or is_strong[[0, -1]].mean() < 0.3)
    )
    is_hollow = (
        is_colored
        and is_set[box.height // 2 - 1 : box.height // 2 + 1, [1, -2]].any(axis=0).all()
        and is_set[:, [1, -2]].mean() < 0.4
    )
    if is_solid or (has_full_row and is_dash) or (has_marker and (has_full_row or is_hollow)):
        return _Swatch(box, fill, get_median_color(pixels[is_strong]))
    return None


def _merge_dashes(swatches: list[_Swatch], text_height: float) -> list[_Swatch]:
    """Merge the dashes of a line swatch. Coloured text merges into a wide box, which is discarded."""
    merged: list[_Swatch] = []
    for swatch in sorted(swatches):
        for index, other in enumerate(merged):
            is_adjacent = (
                swatch.box.left - other.box.right <= 0.8 * text_height
                and abs(swatch.box.center_y - other.box.center_y) < 0.4 * text_height
            )
            if is_adjacent and get_color_distance(swatch.stroke, other.stroke) < 70:
                merged[index] = other._replace(box=union_boxes([other.box, swatch.box]))
                break
        else:
            merged.append(swatch)
    max_width = _MAX_SWATCH_SIZE_TEXT_HEIGHTS[0] * text_height
    return [swatch for swatch in merged if 0.45 * text_height <= swatch.box.width <= max_width]


def _get_color_cost(swatch: _Swatch, color: Color, draft: ChartDraft) -> float | None:
    """Return how much `swatch` differs from `color`; a tint costs more than the same colour. None if unrelated."""
    distance = min(get_color_distance(color, swatch.fill), get_color_distance(color, swatch.stroke))
    angle = get_color_angle(color, swatch.stroke, draft.background)
    max_angle = _MAX_COLOR_ANGLE_DEGREES * (1.4 if color in draft.line_colors else 0.6)
    if distance > _MAX_COLOR_DISTANCE_LEVELS and angle > max_angle:
        return None
    return min(distance / _MAX_COLOR_DISTANCE_LEVELS, 0.5 + angle / max_angle + distance / 255)


def _find_adjacent_labels(
    image: ChartImage, box: Box, swatches: list[_Swatch], axis_labels: list[Box]
) -> tuple[Box | None, Box | None]:
    """Return the boxes of the labels to the left and to the right of the swatch at `box`."""
    height = image.text.text_height
    row = pad_box(box._replace(top=round(box.center_y), bottom=round(box.center_y)), 40 * height, 0.85 * height)
    neighbors = [
        other.box
        for other in swatches
        if contains_center(row, other.box)
        and abs(other.box.width - box.width) <= 0.3 * box.width
        and (other.box.height > 0.4 * height or box.height <= 0.6 * height)
    ]
    left_limit = max((other.right for other in neighbors if other.right < box.left), default=row.left)
    right_limit = min((other.left for other in neighbors if other.left > box.right), default=row.right)
    labels = []
    for region in (
        row._replace(left=left_limit + 1, right=box.left),
        row._replace(left=box.right + 1, right=right_limit),
    ):
        glyphs = [glyph for glyph in image.text.get_glyphs(region) if glyph.height <= 2.2 * height]
        nearest = min(group_into_lines(glyphs, height), key=lambda line: get_box_distance(line, box), default=None)
        is_free = nearest and not any(contains_center(other, nearest) for other in axis_labels)
        labels.append(
            nearest
            if nearest and is_free and get_box_distance(nearest, box) <= _MAX_LABEL_GAP_TEXT_HEIGHTS * height
            else None
        )
    return labels[0], labels[1]


def _select_aligned_swatches(matches: dict[Color, Box], text_height: float) -> dict[Color, Box]:
    """Keep the `matches` that are near another one, as the entries of one legend are."""
    if len(matches) < 2:
        return matches

    def is_neighbor(box: Box, other: Box) -> bool:
        dx, dy = abs(box.center_x - other.center_x) / text_height, abs(box.center_y - other.center_y) / text_height
        return box != other and (dy < 0.6 or (dx < 0.6 and dy < 12) or (dy < 3.5 and dx < 40))

    return {color: box for color, box in matches.items() if any(is_neighbor(box, other) for other in matches.values())}
