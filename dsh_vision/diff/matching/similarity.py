"""Global similarity: whether two images have enough in common for a list of changes to be useful."""

import numpy as np

from dsh_vision.diff.matching.anchors import refine_offset
from dsh_vision.diff.segmentation import correlate_thumbnails, select_text_lines
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.diff.text import normalize_text, split_words
from dsh_vision.diff.types import Anchor, DiffContext
from dsh_vision.geometry import get_area


def are_unrelated(context: DiffContext, anchors: list[Anchor]) -> bool:
    """Return whether the images share neither pixels, nor words, nor their overall appearance."""
    options = context.options.similarity
    images = before, after = context.before, context.after
    min_ratio = options.min_shared_ratio
    if context.collapse_boundaries:
        return False
    if any(sum(map(get_area, image.ignored_boxes)) > min_ratio * get_area(image.box) for image in images):
        return False
    matched_width = sum(
        anchor.before.box.width for anchor in anchors if refine_offset(anchor.before, anchor.offset, before, after)
    )
    if matched_width > min_ratio * min(sum(element.box.width for element in image.elements) for image in images):
        return False
    correlation = correlate_thumbnails(before.pixels, after.pixels)
    if correlation > options.min_related_correlation:
        return False

    def are_different_pictures() -> bool:
        return correlation < options.min_picture_correlation and _get_equal_tile_ratio(context) < min_ratio

    element_counts = len(before.elements), len(after.elements)
    if max(element_counts) < options.min_element_count or not all(element_counts):
        # Two plain backgrounds are the same page, whatever few elements they have.
        is_noisy = before.is_noisy or after.is_noisy
        min_edge_ratio = options.min_noisy_picture_edge_ratio if is_noisy else options.min_picture_edge_ratio
        return min(before.edge_ratio, after.edge_ratio) > min_edge_ratio and are_different_pictures()
    old, new = (_sample_bigrams(context, image) for image in images)
    if not old and not new:
        return are_different_pictures()
    return len(old & new) <= min_ratio * min(len(old), len(new))


def _get_equal_tile_ratio(context: DiffContext) -> float:
    """Return the ratio of sampled tiles that are equal. Single pixels of any two images are often equal."""
    before, after, tolerance = context.before.pixels, context.after.pixels, context.tolerance
    if before.shape != after.shape:
        return 0
    tile_size = context.options.similarity.tile_size_px
    step = max(tile_size, len(before) // context.options.similarity.sample_count)
    bands = [slice(top, top + tile_size) for top in range(0, len(before), step)]
    column_peaks = np.array([tolerance.get_distance(before[band], after[band]).max(axis=0) for band in bands])
    tile_peaks = np.maximum.reduceat(column_peaks, range(0, column_peaks.shape[1], tile_size), axis=1)
    return float(np.mean(tile_peaks <= tolerance.noise_levels))


def _sample_bigrams(context: DiffContext, image: SegmentedImage) -> set[str]:
    """Return the word bigrams of the longest lines. Any two texts share single words."""
    boxes = [line.box for line in select_text_lines(image) if not image.is_ignored(line.box)]
    longest = sorted(boxes, key=lambda box: -box.width)[: context.options.similarity.sample_count]
    context.reader.prefetch_boxes((image, box) for box in longest)
    lines = [list(map(normalize_text, split_words(context.reader.read_box(image, box).text))) for box in longest]
    return {"".join(words[index : index + 2]) for words in lines for index in range(max(1, len(words) - 1))} - {""}
