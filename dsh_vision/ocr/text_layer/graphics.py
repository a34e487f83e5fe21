"""Analysis of a page rendered without its text: separators, content that needs recognition, and redaction bars."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, get_area, union_boxes
from dsh_vision.images.operations import Pixels, crop, make_kernel
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.text_layer.options import GraphicsOptions, LineOptions
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.segmentation.box_arrays import (
    find_pairs_between,
    get_heights,
    get_widths,
    merge_nearby_boxes,
    merge_padded_boxes,
    stack_boxes,
    unstack_boxes,
)
from dsh_vision.segmentation.contours import find_component_boxes
from dsh_vision.segmentation.rows import group_rows


class Graphics(NamedTuple):
    separators: list[Box]
    text_like_boxes: list[Box]  # clusters that may be text, in an image or as outlines
    has_content: bool  # False if the background is uniform


def analyze_graphics(background: Pixels, scale: float, options: GraphicsOptions) -> Graphics:
    """Find the long straight edges of `background`, rendered at `scale`, and the other edges that resemble text."""
    gray = cv2.cvtColor(background, cv2.COLOR_RGB2GRAY)
    left, top, width, height = cv2.boundingRect(cv2.absdiff(gray, gray[0, 0].item()))
    if not width:
        return Graphics([], [], False)
    left, top = max(0, left - 2), max(0, top - 2)
    gradient = cv2.morphologyEx(
        gray[top : top + height + 4, left : left + width + 4], cv2.MORPH_GRADIENT, make_kernel(2, 2)
    )
    edges = cv2.threshold(gradient, options.min_edge_levels, 255, cv2.THRESH_BINARY)[1]
    length = max(3, round(options.min_separator_length_px * scale)) | 1
    masks = [cv2.morphologyEx(edges, cv2.MORPH_OPEN, make_kernel(*size)) for size in ((1, length), (length, 1))]
    boxes = np.vstack([find_component_boxes(mask) for mask in masks]) + [left, top] * 2
    separators = unstack_boxes((boxes / scale).round().astype(np.int64))
    separators = [box for box in separators if min(box.width, box.height) < options.min_text_height_px * 2]

    remainder = cv2.subtract(edges, cv2.dilate(masks[0] | masks[1], make_kernel(3, 3)))
    components = ((find_component_boxes(remainder) + [left, top] * 2) / scale).round().astype(np.int64)
    components = components[get_heights(components) >= options.min_text_height_px]
    clusters = merge_padded_boxes(components, options.min_text_height_px * 2, 0)
    # The letters of a word can merge into one component.
    character_counts = np.maximum(1, get_widths(components) // get_heights(components))
    cluster_indexes, component_indexes = np.unique(find_pairs_between(clusters, components), axis=1)
    totals = np.bincount(cluster_indexes, character_counts[component_indexes], len(clusters))
    has_text = totals.max(initial=0) >= options.min_text_component_count
    return Graphics(separators, unstack_boxes(clusters) if has_text else [], True)


def choose_regions(boxes: Sequence[Box], page_size: tuple[int, int], options: GraphicsOptions) -> list[Box]:
    """Return the few disjoint regions of the page to recognize, which cover `boxes`."""
    padded = [expand_box(box, options.region_margin_px, page_size) for box in boxes]
    regions = merge_nearby_boxes([box for box in padded if get_area(box)], options.region_margin_px)
    return [union_boxes(regions)] if len(regions) > options.max_region_count else regions


def remove_inline_separators(separators: Sequence[Box], lines: Sequence[RecognizedLine]) -> list[Box]:
    """Remove the `separators` that are underlines, strokes or bar edges within one of `lines`."""
    boxes = stack_boxes(line.box for line in lines)
    heights = boxes[:, 3:] - boxes[:, 1:2]
    padded = boxes + heights * np.array([-1, -1, 1, 1]) // 2
    candidates = stack_boxes(separators)
    indexes, line_indexes = find_pairs_between(candidates, padded)
    is_inside = (candidates[indexes, :2] >= padded[line_indexes, :2]).all(axis=1)
    is_inside &= (candidates[indexes, 2:] <= padded[line_indexes, 2:]).all(axis=1)
    return unstack_boxes(np.delete(candidates, indexes[is_inside], axis=0))


def join_across_redactions(
    lines: Sequence[RecognizedLine], pixels: Pixels, scale: float, options: LineOptions
) -> list[RecognizedLine]:
    """Join the neighboring `lines` that a solid bar separates. `pixels` is at `scale` times their coordinates."""
    joined: list[RecognizedLine] = []
    for first, *rest in group_rows(lines):
        joined.append(first)
        for line in rest:
            if _has_bar_between(joined[-1].box, line.box, pixels, scale, options):
                joined[-1] = _join_lines(joined[-1], line)
            else:
                joined.append(line)
    return joined


def _has_bar_between(first: Box, second: Box, pixels: Pixels, scale: float, options: LineOptions) -> bool:
    top, bottom = max(first.top, second.top), min(first.bottom, second.bottom)
    gap = Box(*(max(0, round(side * scale)) for side in (first.right, top, second.left, bottom)))
    if gap.width < 2 or gap.height < 1 or not (colors := crop(pixels, gap)).size:
        return False
    row = pixels[gap.top + len(colors) // 2]
    if abs(int(row[gap.left + colors.shape[1] // 2].sum()) - int(row[max(0, gap.left - 2)].sum())) < 3:
        return False  # the usual case: the middle of the gap has the color of the background
    sides = (row[round(box.left * scale) : round(box.right * scale) + 1] for box in (first, second))
    backgrounds = [np.median(side, axis=0) for side in sides if len(side)]
    contrasts = np.min([np.abs(colors - background).max(axis=2) for background in backgrounds], axis=0)
    return bool((contrasts > options.min_bar_contrast_levels).all(axis=0).mean() > options.min_bar_coverage_ratio)


def _join_lines(first: RecognizedLine, second: RecognizedLine) -> RecognizedLine:
    offset = second.box.left - first.box.left
    space = Char(" ", (first.width + offset) / 2, 1)
    return replace(
        first,
        box=union_boxes([first.box, second.box]),
        source_box=union_boxes([first.source_box or first.box, second.source_box or second.box]),
        chars=[*first.chars, space, *(char.translate(offset) for char in second.chars)],
        foreground=None,
        omission_probability=max(first.omission_probability, second.omission_probability),
    )
