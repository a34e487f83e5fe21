"""Runs the segmentation steps on one image."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Pixels
from dsh_vision.segmentation.borders import shrink_to_badge_label
from dsh_vision.segmentation.components import Components, classify_components
from dsh_vision.segmentation.edges import erase_photos, find_edges, keep_strongest_edges
from dsh_vision.segmentation.faint_separators import erase_faint_separators
from dsh_vision.segmentation.line_grouping import group_lines, trim_compression_noise
from dsh_vision.segmentation.options import DEFAULT_OPTIONS, SegmentationOptions


class Segmentation(NamedTuple):
    lines: list[Box]
    separators: list[Box]
    pictures: list[Box]
    is_noisy: bool  # fewer uniform pixels than a lossless screenshot without photos has


def segment_image(
    pixels: Pixels, pool: Executor, options: SegmentationOptions = DEFAULT_OPTIONS
) -> Segmentation | None:
    """Segment RGB `pixels`. Return None if the image is a photo."""
    edges, uniform_ratio = find_edges(pixels, pool, options.edges)
    if uniform_ratio < options.max_photo_uniform_ratio:
        return None
    is_plain = uniform_ratio >= options.min_plain_uniform_ratio
    is_noisy = uniform_ratio < options.max_noisy_uniform_ratio
    photos = [] if is_plain else erase_photos(pixels, edges, options.photos)
    is_lossy = (1 - uniform_ratio) * edges.size > options.min_lossy_gradient_ratio * np.count_nonzero(edges)
    faint_separators = erase_faint_separators(pixels, edges, pool, options.faint_separators) if is_lossy else []
    components, boxes = _find_line_boxes(edges, options, is_noisy=is_noisy and not photos)
    if not is_plain:
        boxes = [part for box in boxes for part in trim_compression_noise(box, edges, options.lines)]
    lines = [shrink_to_badge_label(pixels, box) for box in boxes]
    return Segmentation(lines, components.separators + faint_separators, photos + components.pictures, is_noisy)


def _find_line_boxes(edges: Pixels, options: SegmentationOptions, *, is_noisy: bool) -> tuple[Components, list[Box]]:
    components = classify_components(edges, options.components)
    boxes = group_lines(components, options.lines)
    # Heavy JPEG noise merges adjacent lines into blocks. Use stricter edges if they give many more lines.
    min_block_size = options.min_merged_block_glyph_heights * components.glyph_height
    if is_noisy and any(min(box.width, box.height) > min_block_size for box in boxes):
        strict_components = classify_components(keep_strongest_edges(edges, options.edges), options.components)
        strict_boxes = group_lines(strict_components, options.lines)
        if len(strict_boxes) > options.min_strict_line_count_ratio * len(boxes):
            return strict_components, strict_boxes
    return components, boxes
