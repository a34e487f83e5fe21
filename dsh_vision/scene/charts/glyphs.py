"""Find glyph components and group them into horizontal and vertical lines of text."""

from collections.abc import Sequence

import numpy as np

from dsh_vision.geometry import Box, contains_center, union_boxes
from dsh_vision.scene.charts.masks import Array, pad_box, sum_boxes
from dsh_vision.segmentation.box_arrays import (
    find_touching_pairs,
    get_heights,
    get_widths,
    label_clusters,
    merge_linked_boxes,
    stack_boxes,
    unstack_boxes,
)
from dsh_vision.segmentation.contours import find_component_boxes

MIN_LABEL_HEIGHT_PIXELS = 5
MIN_STROKE_CONTRAST_LEVELS = 38
MIN_GLYPH_PEAK_LEVELS = 58
_MIN_TEXT_HEIGHT_PIXELS = 8
_MAX_TEXT_HEIGHT_PIXELS = 60
_MAX_GLYPH_SIZE_TEXT_HEIGHTS = 15  # adjacent letters can touch
_MAX_WORD_GAP_GLYPH_HEIGHTS = 0.95
_MIN_DOTTED_RULE_TEXT_HEIGHTS = 5
_MIN_AXIS_EDGE_LEVELS = 8
_MAX_BLANK_VARIATION_LEVELS = 36


def find_stroke_components(strokes: Array) -> Array:
    """Return the boxes of the components of `strokes` that have a strong pixel, which faint grid lines lack."""
    boxes = find_component_boxes((strokes > MIN_STROKE_CONTRAST_LEVELS).view(np.uint8))
    return boxes[sum_boxes((strokes > MIN_GLYPH_PEAK_LEVELS).view(np.uint8), boxes) > 0]


def estimate_text_height(components: Array) -> float:
    """Return the height of digits and capitals, from the sizes of the `components` that are shaped like glyphs."""
    widths, heights = get_widths(components), get_heights(components)
    sizes = np.maximum(widths, heights)
    thicknesses = np.minimum(widths, heights)
    is_glyph = thicknesses >= 4
    is_glyph &= thicknesses >= 0.4 * sizes
    is_glyph &= sizes <= _MAX_TEXT_HEIGHT_PIXELS
    sizes = sizes[is_glyph & (heights >= MIN_LABEL_HEIGHT_PIXELS) & (widths <= 1.5 * heights)]
    return max(_MIN_TEXT_HEIGHT_PIXELS, float(np.quantile(sizes, 0.62)) if len(sizes) else 0)


def select_glyphs(components: Array, gray: Array, text_height: float) -> Array:
    """Return the `components` that are not too large, a rule, a dot of a dotted rule, or a tick mark."""
    sizes = np.maximum(get_widths(components), get_heights(components))
    glyphs = components[sizes <= _MAX_GLYPH_SIZE_TEXT_HEIGHTS * text_height]
    is_horizontal_rule = _find_rule_parts(glyphs, gray, text_height)
    is_vertical_rule = _find_rule_parts(glyphs[:, [1, 0, 3, 2]], gray.T, text_height)
    return glyphs[~is_horizontal_rule & ~is_vertical_rule]


def _find_rule_parts(glyphs: Array, gray: Array, text_height: float) -> Array:
    """Return which of `glyphs` are horizontal: rules, dashes of rules, or tick marks on a vertical axis."""
    widths, heights = get_widths(glyphs), get_heights(glyphs)
    is_thin = heights <= max(2, 0.2 * text_height) + 1
    is_rule = is_thin & (widths > 2.2 * text_height)
    thin = glyphs[is_thin]
    chains = label_clusters(len(thin), *find_touching_pairs(thin + np.array([0, 0, round(0.6 * text_height), -1])))
    starts, ends = thin[:, 0].copy(), thin[:, 2].copy()
    np.minimum.at(starts, chains, thin[:, 0])
    np.maximum.at(ends, chains, thin[:, 2])
    is_rule[is_thin] |= (ends - starts)[chains] >= _MIN_DOTTED_RULE_TEXT_HEIGHTS * text_height
    stubs = np.flatnonzero(is_thin & ~is_rule & (widths > heights) & (widths <= 0.85 * text_height))
    is_rule[stubs] = _abuts_vertical_edge(glyphs[stubs], gray, text_height)
    return is_rule


def _abuts_vertical_edge(stubs: Array, gray: Array, text_height: float) -> Array:
    """Return which of `stubs` end at a line or an edge that is taller than any glyph."""
    left, top, right, bottom = stubs.T[..., None]
    offsets, max_x = np.arange(2, round(1.6 * text_height)), gray.shape[1] - 1
    result = np.zeros(len(stubs), bool)
    for rows in (top - offsets, bottom + offsets):
        rows = rows.clip(0, len(gray) - 1)
        background = gray[rows, (left + right) // 2].astype(int)
        is_blank = np.ptp(background, axis=1) <= _MAX_BLANK_VARIATION_LEVELS
        for columns in (left - 3, left - 2, left - 1, left, right - 1, right, right + 1, right + 2):
            differences = np.abs(gray[rows, columns.clip(0, max_x)] - background)
            result |= is_blank & (differences >= _MIN_AXIS_EDGE_LEVELS).all(axis=1)
    return result


def merge_boxes(boxes: Array, padded_boxes: Array) -> list[Box]:
    """Return the union of each set of `boxes` whose counterparts in `padded_boxes` are connected."""
    return unstack_boxes(merge_linked_boxes(boxes, *find_touching_pairs(padded_boxes)))


def group_into_lines(
    glyphs: Sequence[Box], text_height: float, max_gap_heights: float = _MAX_WORD_GAP_GLYPH_HEIGHTS
) -> list[Box]:
    """Merge horizontally adjacent `glyphs`, and attach dots and accents to the glyphs below them."""
    boxes = stack_boxes(glyphs)
    sizes = get_heights(boxes).clip(0.9 * text_height, 2 * text_height)
    gaps, padded = (sizes * max_gap_heights).astype(int), boxes.copy()
    is_dot = np.maximum(get_widths(boxes), get_heights(boxes)) <= 0.35 * text_height
    padded[:, 0] -= gaps // 2
    padded[:, 2] += (gaps + 1) // 2
    padded[:, 3] += np.where(is_dot, int(text_height / 4), -1)
    return [box for box in merge_boxes(boxes, padded) if box.height >= MIN_LABEL_HEIGHT_PIXELS]


def find_vertical_lines(glyphs: Array, text_height: float) -> list[Box]:
    """Return the boxes of text rotated by 90 degrees, which would otherwise merge with adjacent tick labels."""
    gap = max(2, round(0.25 * text_height))
    words = merge_boxes(glyphs, glyphs + np.array([0, 0, gap, gap]))
    word_array, lines = stack_boxes(words), list[Box]()
    for word in words:
        is_tall = word.height > max(1.7 * word.width, 1.9 * text_height)
        if (
            not is_tall
            or not 0.5 < word.width / text_height < 2.2
            or any(contains_center(line, word) for line in lines)
        ):
            continue
        line, previous = word, None
        while line != previous:
            column = pad_box(Box(word.left, line.top, word.right, line.bottom), 0.4 * text_height, text_height)
            is_inside = (word_array[:, 0] >= column.left) & (word_array[:, 2] <= column.right)
            is_inside &= (word_array[:, 3] > column.top) & (word_array[:, 1] < column.bottom)
            line, previous = union_boxes(unstack_boxes(word_array[is_inside])), line
        lines.append(line)
    return lines
