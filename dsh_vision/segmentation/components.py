"""Classification of an edge map's connected components into glyphs, separators and pictures."""

from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box, expand_box
from dsh_vision.images.operations import Flags, Pixels, crop, get_size
from dsh_vision.segmentation.borders import BorderParts, decompose_border
from dsh_vision.segmentation.box_arrays import (
    Boxes,
    get_heights,
    get_overlaps,
    get_weighted_median,
    get_widths,
    stack_boxes,
    unstack_boxes,
)
from dsh_vision.segmentation.contours import find_components
from dsh_vision.segmentation.options import DEFAULT_OPTIONS, ComponentOptions


class Components(NamedTuple):
    edges: Pixels
    glyphs: Boxes  # letters, parts of letters, touching letters and icons
    separators: list[Box]  # straight borders of panels and tables
    pictures: list[Box]  # too large and irregular to be glyphs or separators
    merge_barriers: list[Box]  # the sides of small tiles, which no text line crosses
    glyph_height: float  # the median, in pixels


def classify_components(edges: Pixels, options: ComponentOptions = DEFAULT_OPTIONS.components) -> Components:
    """Classify the connected components of `edges`, the first result of `find_edges`."""
    contours, boxes = find_components(edges)
    heights, widths = get_heights(boxes), get_widths(boxes)
    is_letter = (heights > options.min_letter_height_px) & (widths < 12 * heights) & (heights < 8 * widths)
    glyph_height = options.default_glyph_height_px
    if is_letter.any():
        glyph_height = get_weighted_median(heights[is_letter], np.minimum(widths // heights, 3)[is_letter] + 1)
    large_indexes = np.flatnonzero(
        (heights > 2 * glyph_height)
        | (heights > 1.25 * glyph_height) & (widths > 0.9 * heights)
        | (heights >= glyph_height) & (widths > 1.6 * heights)
        | (widths > 6 * glyph_height)
    )
    is_glyph = np.ones(len(boxes), bool)
    borders = BorderParts([], [], [], [])
    for index, box in zip(large_indexes.tolist(), unstack_boxes(boxes[large_indexes]), strict=True):
        if parts := decompose_border(box, contours[index], edges, glyph_height, options.borders):
            is_glyph[index] = False
            for collected, part in zip(borders, parts, strict=True):
                collected.extend(part)
    glyphs = np.concatenate([boxes[is_glyph], stack_boxes(borders.glyphs)])
    is_noise = _find_noise(glyphs, edges, glyph_height, options)
    glyphs = glyphs[~is_noise & ~_find_accent_bars(glyphs, edges, glyph_height, options)]
    ends, min_ends = glyphs[:, 2:] - 1, glyphs[:, :2] + 1  # an edge also marks the pixel after a glyph
    glyphs[:, 2:] = np.maximum(ends, min_ends)
    return Components(edges, glyphs, borders.separators, borders.pictures, borders.merge_barriers, glyph_height)


def _find_accent_bars(glyphs: Boxes, edges: Pixels, glyph_height: float, options: ComponentOptions) -> Flags:
    """Mark vertical bars beside a quote or an event. Unlike a headline's `l`, they have no neighbors of their size."""
    heights = get_heights(glyphs)
    is_bar: Flags = heights > options.min_bar_height_glyph_heights * glyph_height
    is_bar &= get_widths(glyphs) < np.minimum(0.25 * heights, options.max_bar_width_glyph_heights * glyph_height)
    for index, box in zip(np.flatnonzero(is_bar), unstack_boxes(glyphs[is_bar]), strict=True):
        stem = crop(edges, box)[4:-4]
        overlap_x, overlap_y = get_overlaps(glyphs, glyphs[index : index + 1])
        is_bar[index] = np.count_nonzero((overlap_y > 0.5 * heights[index]) & (-overlap_x < heights[index])) < 2
        # A column of brackets is not straight.
        is_bar[index] &= np.ptp(stem, axis=0).max() < options.max_bar_variation_ratio * stem.max()
    return is_bar


def _find_noise(glyphs: Boxes, edges: Pixels, glyph_height: float, options: ComponentOptions) -> Flags:
    """Mark small or thin components that are much fainter than the nearby text: JPEG noise and indent guides."""
    heights, widths = get_heights(glyphs), get_widths(glyphs)
    is_thin = (widths <= max(3, glyph_height / 3)) & (heights > options.min_guide_height_glyph_heights * glyph_height)
    is_small = (heights < 0.5 * glyph_height) & (widths < glyph_height)
    indexes = np.flatnonzero(is_thin | is_small | (heights > 1.3 * glyph_height))
    radius = int(options.noise_radius_glyph_heights * glyph_height)
    is_noise = np.zeros(len(glyphs), bool)
    for index, box in zip(indexes, unstack_boxes(glyphs[indexes]), strict=True):
        strength = int(crop(edges, box).max())
        if strength < options.max_noise_levels:
            nearby_strength = crop(edges, expand_box(box, radius, get_size(edges))).max()
            is_guide = is_thin[index] and (
                (heights[index] > 1.8 * glyph_height and strength < options.max_long_guide_levels)
                or strength < options.max_guide_contrast_ratio * nearby_strength
            )
            min_strength = max(options.min_glyph_levels, options.max_noise_contrast_ratio * nearby_strength)
            is_noise[index] = is_guide or strength < min_strength
    return is_noise
