"""Decomposition of non-text components: borders into separators and pictures, and badges into their labels."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, get_area, intersect_boxes, translate_box
from dsh_vision.images.operations import Pixels, crop, get_size, make_kernel
from dsh_vision.segmentation.box_arrays import get_heights, get_widths, unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes
from dsh_vision.segmentation.options import BorderOptions


class BorderParts(NamedTuple):
    glyphs: list[Box]  # that touched the border
    separators: list[Box]
    pictures: list[Box]
    merge_barriers: list[Box]


def decompose_border(
    box: Box, contour: Pixels, edges: Pixels, glyph_height: float, options: BorderOptions
) -> BorderParts | None:
    """Split the component of `edges` with this `box` and outer `contour`. Return None if it is text."""
    if (interior := _find_badge_interior(box, contour, edges, glyph_height, options)) is not None:
        return _decompose_badge(box, contour, interior, edges, glyph_height, options)
    if _is_joined_word(box, edges, glyph_height):
        return None
    mask = _get_component_mask(edges, box, contour)
    if not _is_border(mask, glyph_height, options):
        return None
    return _extract_separators(mask, box, edges, glyph_height, options)


def shrink_to_badge_label(pixels: Pixels, box: Box) -> Box:
    """Return the box of the label if the line's `box` includes a faint badge around it, otherwise `box`."""
    left, top, right, bottom = box
    if not (8 < bottom - top < right - left < 14 * (bottom - top)) or left < 2:
        return box
    center_row = pixels[(top + bottom) // 2].astype(np.int16)
    fill = center_row[left + 2]
    if np.abs(fill - center_row[right - 3]).max() > 3 or np.abs(fill - center_row[left - 2]).max() < 5:
        return box
    distance = np.abs(crop(pixels, box) - fill).max(axis=2)
    x, y, width, height = cv2.boundingRect((distance > 0.45 * distance.max()).view(np.uint8))
    label = Box(left + x, top + y, left + x + width, top + y + height)
    is_padded = min(x, right - label.right) > 3 and max(distance[:, x - 2].min(), distance[:, x + width + 1].min()) < 4
    return intersect_boxes(expand_box(label, 1, get_size(pixels)), box) if is_padded and height > 5 else box


def _find_badge_interior(
    box: Box, contour: Pixels, edges: Pixels, glyph_height: float, options: BorderOptions
) -> Pixels | None:
    """Return a mask of what a badge, a key or a small button encloses, or None if the component is not one."""
    width, height = box.width, box.height
    min_height = options.min_badge_height_glyph_heights * glyph_height
    max_height = options.max_badge_height_glyph_heights * glyph_height
    max_width = options.max_badge_width_glyph_heights * glyph_height
    if not (min_height < height < max_height and 0.9 * height < width < max_width):
        return None
    area = cv2.contourArea(contour)
    if area < options.min_badge_fill_ratio * get_area(box):
        return None
    if area < options.min_badge_solidity_ratio * cv2.contourArea(cv2.convexHull(contour)):
        return None
    interior: Pixels = np.zeros((height, width), np.uint8)
    cv2.fillPoly(interior, [contour], (1,), offset=(-box.left, -box.top))
    inset = 2 * max(2, round(glyph_height / 5)) + 1
    interior = cv2.erode(interior, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (inset + 2, inset)), borderValue=(0,))
    label = crop(edges, box) * interior
    label_left, _, label_width, label_height = cv2.boundingRect((label > 0.4 * label.max()).view(np.uint8))
    # A large `O` and a boxed Chinese character also enclose edges, but without padding.
    is_padded = label_width < width - inset - 4 and (width > 1.3 * height or label_height < 0.62 * height)
    is_centered = abs(2 * label_left + label_width - width) < options.max_badge_label_offset_ratio * width
    return interior if is_padded and is_centered and label_height > 0.5 * glyph_height else None


def _decompose_badge(
    box: Box, contour: Pixels, interior: Pixels, edges: Pixels, glyph_height: float, options: BorderOptions
) -> BorderParts:
    left, top, right, bottom = box
    border_strength = int(crop(edges, box)[:, :4].max())
    label_mask = interior | (crop(edges, box) > min(3 * border_strength, 255))  # text can touch a faint border
    attached = unstack_boxes(find_component_boxes(_get_component_mask(edges, box, contour) * label_mask))
    glyphs = [translate_box(piece, left, top) for piece in attached if piece.height > 0.4 * glyph_height]
    vertical_sides = [Box(left, top, left + 1, bottom), Box(right - 1, top, right, bottom)]
    horizontal_sides = [Box(left, top, right, top + 1), Box(left, bottom - 1, right, bottom)]
    # An icon on a tile must not merge with the adjacent line; a word in a badge can.
    merge_barriers = vertical_sides if box.width < options.max_tile_aspect_ratio * box.height else []
    # With square corners it can be a cell of a table with thick borders.
    is_cell = cv2.contourArea(contour) > (box.width - 1) * (box.height - 1) - 3
    return BorderParts(glyphs, vertical_sides + horizontal_sides if is_cell else [], [], merge_barriers)


def _is_joined_word(box: Box, edges: Pixels, glyph_height: float) -> bool:
    """Fast path for the most common wide component: a word whose letters touch."""
    is_text_height = 0.7 * glyph_height < box.height < 1.8 * glyph_height
    return is_text_height and cv2.countNonZero(crop(edges, box)) > get_area(box) / 2


def _get_component_mask(edges: Pixels, box: Box, contour: Pixels) -> Pixels:
    mask = (crop(edges, box) > 0).view(np.uint8)
    x, y = contour[0, 0].tolist()
    cv2.floodFill(mask, None, (x - box.left, y - box.top), (2,), flags=8)
    return mask >> 1


def _is_border(mask: Pixels, glyph_height: float, options: BorderOptions) -> bool:
    """Return whether the component in `mask` is a border, a separator or a picture rather than large text."""
    height, width = mask.shape
    if height > options.max_text_height_glyph_heights * glyph_height or height > max(10 * width, 2.6 * glyph_height):
        return True
    if height < 0.7 * glyph_height:  # a separator, unless it is a row of `^` or `~`
        row_fills = mask.mean(axis=1)  # the edges of a thick separator are hollow
        is_long = width > options.min_rule_width_glyph_heights * glyph_height
        return is_long and float(row_fills[row_fills > 0.05].mean()) > options.min_rule_fill_ratio
    if width < 1.4 * height:
        return False
    is_tall = height > 1.7 * glyph_height
    if is_tall and np.count_nonzero(cv2.erode(mask, make_kernel(1, height))) > 0.5 * np.count_nonzero(mask):
        return True  # mostly long strokes, such as the outline of a tab
    inner = mask[:, height // 3 : width - height // 3]
    sides = inner[: height // 4 + 1], inner[-height // 4 :]
    if all(side.mean(axis=1).max() > 0.97 for side in sides) and (is_tall or width > 12 * height):
        return True
    # Letters cross the center rows of their box throughout; a border crosses them only at its ends.
    if inner[[height * 2 // 5, height * 3 // 5]].mean(axis=1).min() > 0.08:
        return False
    is_closed = [float(side.max(axis=0).mean()) > 0.8 for side in sides]
    return all(is_closed) or (any(is_closed) and height > 2.2 * glyph_height)


def _has_constant_strength(edges: Pixels, options: BorderOptions) -> bool:
    """A separator has constant strength along its length. Small letters also fill a row with edges, but unevenly."""
    strengths = np.sort(edges.max(axis=int(edges.shape[0] > edges.shape[1])))
    low, high = strengths[[len(strengths) // 5, len(strengths) * 3 // 5]].tolist()
    tolerance = max(options.max_separator_variation_levels, options.max_separator_variation_ratio * high)
    return bool(high - low <= tolerance) or max(edges.shape) > 100 * min(edges.shape)


def _extract_separators(
    mask: Pixels, box: Box, edges: Pixels, glyph_height: float, options: BorderOptions
) -> BorderParts:
    """Remove the straight strokes from `mask`, and classify the remaining components."""
    parts = BorderParts([], [], [], [])
    length = int(max(options.min_separator_length_glyph_heights * glyph_height, options.min_separator_length_px)) | 1
    max_thickness = max(options.max_separator_thickness_px, glyph_height / 2)
    remainder = mask.copy()
    for kernel in make_kernel(1, length), make_kernel(length, 1):
        strokes = find_component_boxes(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel, borderValue=(0,)))
        for stroke in unstack_boxes(strokes[np.minimum(get_heights(strokes), get_widths(strokes)) <= max_thickness]):
            separator = translate_box(stroke, box.left, box.top)
            if _has_constant_strength(crop(edges, separator), options):
                crop(remainder, stroke)[:] = 0
                parts.separators.append(separator)
    height, width = mask.shape
    is_large = min(height, width) > 4 * glyph_height and width < 2 * height
    if is_large and cv2.countNonZero(remainder) > 0.3 * cv2.countNonZero(mask):
        parts.pictures.append(box)  # too curved for a panel; possibly a letter of a headline
    for piece in unstack_boxes(find_component_boxes(remainder)):
        fill_ratio, short_side = cv2.mean(crop(remainder, piece))[0], min(piece.height, piece.width)
        is_at_corner = (piece.left < 3 or piece.right > width - 3) and (piece.top < 3 or piece.bottom > height - 3)
        is_rounded_corner = is_at_corner and piece.width < 1.2 * max(glyph_height, piece.height)
        if short_side > options.max_text_height_glyph_heights * glyph_height or (
            short_side > options.min_picture_size_glyph_heights * glyph_height
            and fill_ratio > options.min_picture_fill_ratio
        ):
            parts.pictures.append(translate_box(piece, box.left, box.top))
        elif (
            not is_rounded_corner
            and fill_ratio > options.min_attached_glyph_fill_ratio
            and 0.5 * glyph_height < piece.height < options.max_attached_glyph_height_glyph_heights * glyph_height
            and piece.width > 3
        ):
            parts.glyphs.append(translate_box(piece, box.left, box.top))
    return parts
