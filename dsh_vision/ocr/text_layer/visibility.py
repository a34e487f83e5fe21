"""Which glyphs a person can see, found by comparing renderings of the page with and without its text.

One comparison covers every way to hide text: a covering shape, the background's color, clipping, a hidden layer, an
invisible rendering mode, or a position outside the page.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.decoders.pdf import PdfPage
from dsh_vision.images.decoders.pdf_text import Font, Glyphs, get_unobscured_colors
from dsh_vision.images.operations import Flags, Floats, Ints, Pixels, crop, get_size
from dsh_vision.ocr.text_layer.line_grouping import is_alphanumeric
from dsh_vision.ocr.text_layer.options import VisibilityOptions
from dsh_vision.segmentation.box_arrays import find_touching_pairs, get_heights, get_overlaps, get_widths

_SNAP_TOLERANCE_PX = 0.5, 1.0  # horizontal and vertical
_MAX_EMPTY_SIZE_EMS = 0.005  # the box of a glyph without an outline is one font unit high
_LAST_LATIN_CODEPOINT = 0x17F  # PDFium's built-in fonts cover no more


class Visibility(NamedTuple):
    is_visible: Flags  # one per glyph
    is_partial: Flags  # some foreground shows, but not the whole glyph
    is_rendered: Flags  # False for a glyph whose font is missing
    background: Pixels  # the page without its text, at `scale`
    scale: float


def measure_visibility(page: PdfPage, glyphs: Glyphs, fonts: list[Font], options: VisibilityOptions) -> Visibility:
    if not len(glyphs):
        no_flags = np.zeros(0, bool)
        return Visibility(no_flags, no_flags, no_flags, np.zeros((1, 1, 3), np.uint8), 1)
    is_legible = glyphs.font_sizes >= options.min_font_size_px
    scale = _choose_scale(page, glyphs.font_sizes[is_legible], options)
    addresses = set(np.unique(glyphs.object_addresses).tolist())
    complete, background = page.render(scale), page.render(scale, addresses)
    is_visible, has_foreground = _find_foreground(complete, background, glyphs, scale, options)
    is_substituted = np.array([not font.program_bytes for font in fonts], bool)[glyphs.font_indexes]
    if (is_misplaced := is_substituted & ~is_visible).any():
        centered = _center_in_advance(glyphs.select(is_misplaced))
        is_visible[is_misplaced] = _find_foreground(complete, background, centered, scale, options)[0]
        has_foreground |= is_visible

    # Where text objects overlap, one's foreground would make the other seem visible.
    for layer_index, (layer, indexes) in enumerate(_split_overlaps(glyphs, has_foreground, options)):
        if layer_index >= options.max_overlap_layer_count:
            is_visible[indexes] = False
            continue
        subset = glyphs.select(indexes)
        region = _get_region(subset.boxes * scale, get_size(complete))
        alone, without = page.render(scale, addresses - layer, region), page.render(scale, layer, region)
        shows_alone, _ = _find_foreground(alone, crop(background, region), subset, scale, options, region)
        _, affects_page = _find_foreground(crop(complete, region), without, subset, scale, options, region)
        is_visible[indexes] = shows_alone & affects_page
        has_foreground[indexes] = is_visible[indexes]

    is_non_latin = (glyphs.codepoints > _LAST_LATIN_CODEPOINT) & is_alphanumeric(glyphs.codepoints)
    needs_system_font = np.isin(glyphs.font_indexes, glyphs.font_indexes[is_non_latin])
    is_missing = is_substituted & needs_system_font & ~has_foreground
    is_missing |= is_substituted & (glyphs.boxes[:, 2] - glyphs.boxes[:, 0] <= 0)
    if is_missing.any():
        is_visible[is_missing] = _estimate_visibility(page, glyphs.select(is_missing), background, scale, options)
    is_visible &= ~_find_cut_lines(glyphs, is_visible, has_foreground & ~is_visible, options)
    return Visibility(is_visible & is_legible, has_foreground & ~is_visible, ~is_missing, background, scale)


def _find_cut_lines(glyphs: Glyphs, is_visible: Flags, is_partial: Flags, options: VisibilityOptions) -> Flags:
    """Flag the glyphs on each baseline that is cut lengthwise, where the complete letters alone would be misleading."""
    _, baseline_indexes = np.unique(glyphs.origins[:, 1].round(), return_inverse=True)
    partial_counts = np.bincount(baseline_indexes, is_partial)
    min_counts = options.min_cut_glyph_ratio * (partial_counts + np.bincount(baseline_indexes, is_visible))
    is_cut: Flags = (partial_counts >= np.maximum(options.min_cut_glyph_count, min_counts))[baseline_indexes]
    return is_cut


def _center_in_advance(glyphs: Glyphs) -> Glyphs:
    """PDFium centers a substitute font's glyph in its advance, or squeezes it, without changing the reported box."""
    left, right = glyphs.advance_boxes[:, 0], glyphs.advance_boxes[:, 2]
    margins = np.maximum(0, (right - left) - (glyphs.boxes[:, 2] - glyphs.boxes[:, 0])) / 2
    return replace(
        glyphs, boxes=np.column_stack([left + margins, glyphs.boxes[:, 1], right - margins, glyphs.boxes[:, 3]])
    )


def _choose_scale(page: PdfPage, font_sizes: Floats, options: VisibilityOptions) -> float:
    scale = options.min_rendered_em_px / font_sizes.min() if len(font_sizes) else 0
    max_scale = min(options.max_scale, math.sqrt(options.max_rendered_pixel_count / math.prod(page.size)))
    return float(min(max(scale, options.min_scale), max_scale))


def _find_foreground(
    first: Pixels, second: Pixels, glyphs: Glyphs, scale: float, options: VisibilityOptions, region: Box | None = None
) -> tuple[Flags, Flags]:
    """Return for each glyph whether two renderings of `region` differ across all of its box, and in any part of it."""
    tolerance = (options.min_contrast_levels - 1,) * 3
    is_equal = cv2.inRange(cv2.absdiff(first, second), (0, 0, 0), tolerance)
    sums = cv2.integral(np.equal(is_equal, 0).view(np.uint8))
    boxes = glyphs.boxes * scale - ([region.left, region.top] * 2 if region else 0)
    sizes = boxes[:, 2:] - boxes[:, :2]
    # PDFium snaps glyphs to whole pixels, which can move a dash or a period out of its box.
    is_thin = sizes < options.max_thin_glyph_px
    padding = is_thin * _SNAP_TOLERANCE_PX
    band_sizes = np.where(is_thin, sizes + 2 * padding, sizes * options.edge_band_ratio)
    starts, ends = boxes[:, :2] - padding, boxes[:, 2:] + padding
    centers, image_size = (starts + ends) / 2, get_size(first)
    left, top = np.floor(starts).clip(0, image_size).astype(int).T
    right, bottom = np.ceil(ends).clip(0, image_size).astype(int).T
    left_end, top_end = np.ceil(starts + band_sizes).clip(0, image_size).astype(int).T
    right_start, bottom_start = np.floor(ends - band_sizes).clip(0, image_size).astype(int).T
    middle_start = np.floor(centers[:, 1] - band_sizes[:, 1] / 2).clip(0, image_size[1]).astype(int)
    middle_end = np.ceil(centers[:, 1] + band_sizes[:, 1] / 2).clip(0, image_size[1]).astype(int)

    def has_difference(x0: Ints, y0: Ints, x1: Ints, y1: Ints) -> Flags:
        differs: Flags = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0] > 0
        return differs

    has_outline = sizes.min(axis=1) > _MAX_EMPTY_SIZE_EMS * glyphs.font_sizes * scale
    has_any = has_difference(left, top, right, bottom) & has_outline
    is_complete = (
        has_any & has_difference(left, top, left_end, bottom) & has_difference(right_start, top, right, bottom)
    )
    is_complete &= has_difference(left, top, right, top_end) & has_difference(left, bottom_start, right, bottom)
    # A narrow bar can leave a letter's top and bottom uncovered. Symbols and ideographs can have a blank middle.
    is_letter_or_digit = (glyphs.codepoints < 0x2000) & is_alphanumeric(glyphs.codepoints)
    return is_complete & (has_difference(left, middle_start, right, middle_end) | ~is_letter_or_digit), has_any


def _split_overlaps(glyphs: Glyphs, is_candidate: Flags, options: VisibilityOptions) -> list[tuple[set[int], Ints]]:
    """Partition the overlapping text objects into layers without overlaps, by greedy graph coloring.

    Returns the object addresses of each layer, and the indexes of their glyphs that are candidates.
    """
    candidates = np.flatnonzero(is_candidate)
    if not len(candidates):
        return []
    starts = np.flatnonzero(np.diff(glyphs.object_addresses[candidates], prepend=0))
    addresses, boxes = glyphs.object_addresses[candidates[starts]], glyphs.boxes[candidates]
    corners = np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)
    object_boxes = np.hstack(corners).round().astype(np.int64)
    first, second = find_touching_pairs(object_boxes)
    overlap_widths, overlap_heights = get_overlaps(object_boxes[first], object_boxes[second])
    widths = np.minimum(get_widths(object_boxes), glyphs.font_sizes[candidates[starts]])
    heights = np.minimum(get_heights(object_boxes), glyphs.font_sizes[candidates[starts]])
    min_widths = widths[first].clip(max=widths[second])
    min_heights = heights[first].clip(max=heights[second])
    is_overlap = overlap_widths > options.min_overlap_ratio * min_widths
    is_overlap &= overlap_heights > options.min_overlap_ratio * min_heights
    neighbors: dict[int, set[int]] = defaultdict(set)
    for one, other in zip(addresses[first[is_overlap]].tolist(), addresses[second[is_overlap]].tolist(), strict=True):
        if one != other:
            neighbors[one].add(other)
            neighbors[other].add(one)
    layers: list[set[int]] = []
    for address in filter(neighbors.__contains__, dict.fromkeys(addresses.tolist())):
        if (layer := next((layer for layer in layers if layer.isdisjoint(neighbors[address])), None)) is None:
            layers.append(layer := set())
        layer.add(address)
    return [(layer, _find_glyphs(glyphs, candidates, layer)) for layer in layers]


def _find_glyphs(glyphs: Glyphs, candidates: Ints, addresses: Collection[int]) -> Ints:
    return candidates[np.isin(glyphs.object_addresses[candidates], list(addresses))]


def _get_region(boxes: Floats, image_size: tuple[int, int]) -> Box:
    corners = np.hstack([np.floor(boxes[:, :2].min(axis=0)), np.ceil(boxes[:, 2:].max(axis=0))])
    return Box(*corners.clip(0, image_size * 2).astype(int).tolist())


def _estimate_visibility(
    page: PdfPage, glyphs: Glyphs, background: Pixels, scale: float, options: VisibilityOptions
) -> Flags:
    """Return whether each of `glyphs`, which cannot be rendered, would contrast with what is at its center."""
    centers = (glyphs.advance_boxes[:, :2] + glyphs.advance_boxes[:, 2:]) / 2 * scale
    is_on_page = ((centers >= 0) & (centers < get_size(background))).all(axis=1)
    xs, ys = np.where(is_on_page[:, None], centers, 0).astype(int).T
    contrasts = np.abs(get_unobscured_colors(page, glyphs) - background[ys, xs]).max(axis=1)
    is_visible: Flags = is_on_page & (contrasts >= options.min_contrast_levels)
    return is_visible
