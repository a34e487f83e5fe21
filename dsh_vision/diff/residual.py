"""The `find_residual_changes` stage: every visible pixel difference that no candidate, move or ignored box explains.

This stage makes `same` a proof. It compares the pixels themselves, so its result does not depend on what segmentation,
alignment or recognition have missed.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, Offset, find_clusters, pad_box
from dsh_vision.diff.displacement import Displacement
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.pixel_comparator import SUPPORT_RADIUS_PX
from dsh_vision.diff.segmentation import select_text_lines
from dsh_vision.diff.segmented_image import crop_both
from dsh_vision.diff.tolerance import get_color_distance
from dsh_vision.diff.types import Alignment, ChangedRegion, Classification, DiffContext, Matches
from dsh_vision.diff.verification import InPlaceComparison, find_unmatched_pixels, list_search_offsets
from dsh_vision.geometry import Box, get_area, intersect_boxes, translate_box
from dsh_vision.images.operations import Pixels, crop, get_border_pixels

_GLYPH_JITTER_OFFSETS = Offset(0, 0), Offset(-1, 0), Offset(1, 0)  # without subpixel positioning, glyphs snap to pixels


def find_residual_changes(
    context: DiffContext, alignment: Alignment, classification: Classification
) -> list[ChangedRegion]:
    """Compare the whole images or, after a layout shift (which is itself a change), each matched element."""
    margin = context.options.residual.explained_margin_px
    explained = [
        pad_box(box, margin, margin)
        for candidate in (*classification.candidates, *classification.discarded)
        for box in (candidate.before, candidate.after)
        if box
    ]
    displacements = classification.displacements if classification.is_layout_shifted else classification.moves
    regions = [
        region
        for displacement in displacements
        if not any(get_area(intersect_boxes(displacement.box, box)) for box in explained)
        for region in _compare_matched_element(context, displacement)
    ]
    if classification.is_layout_shifted:
        return regions
    explained += [pad_box(box, margin, margin) for move in classification.moves for box in (move.box, move.inverse.box)]
    if context.tolerance.is_rescaled:
        explained += [*context.before.ignored_boxes, *context.after.ignored_boxes]
        forward, backward = alignment
        return [
            *regions,
            *_compare_across_scales(context, backward, forward, explained),
            *_compare_across_scales(context, forward, backward, explained),
        ]
    mask = _compare_in_place(context)
    mask &= 1 - context.after.create_mask(explained)
    if context.comparator.noise_levels is None:
        _remove_glyph_jitter(context, mask)
    boxes = find_clusters(mask, _get_cluster_gap(context))
    return regions + [ChangedRegion(box, ZERO_OFFSET, context.after, context.before, is_verified=True) for box in boxes]


def _get_cluster_gap(context: DiffContext) -> int:
    return max(2 * ANTIALIASING_MARGIN_PX, min(context.after.line_height, context.options.regions.max_merge_gap_px))


def _compare_in_place(context: DiffContext) -> Pixels:
    """Return a 0/1 mask of the differences at full resolution, in the coordinates of the segmented images."""
    before, after = context.before, context.after
    ignored = [image.to_original(box) for image in (before, after) for box in image.ignored_boxes]
    comparison = InPlaceComparison(before.original, after.original, ignored)
    mask = after.create_mask([])
    for box, differences in comparison.find_differences(context.comparator, context.executor):
        if after.scale == 1:
            crop(mask, box)[:] = differences
        else:
            for cluster in find_clusters(differences, round(2 * after.scale)):
                crop(mask, after.expand_box(after.from_original(translate_box(cluster, box.left, box.top)), 1))[:] = 1
    return mask


def _remove_glyph_jitter(context: DiffContext, mask: Pixels) -> None:
    """Clear the pixels of `mask` in text lines whose glyphs match within one pixel horizontally."""
    before, after = context.before, context.after
    if after.scale != 1:
        return
    for line in select_text_lines(after):
        box = after.expand_box(line.box, ANTIALIASING_MARGIN_PX)
        if crop(mask, box).any():
            crop(mask, box)[:] &= find_unmatched_pixels(
                context.comparator, after, before, box, _GLYPH_JITTER_OFFSETS
            ) | find_unmatched_pixels(context.comparator, before, after, box, _GLYPH_JITTER_OFFSETS)


def _compare_matched_element(context: DiffContext, displacement: Displacement) -> Iterator[ChangedRegion]:
    before, after, comparator = context.before, context.after, context.comparator
    box, offset = displacement
    padded = pad_box(box, ANTIALIASING_MARGIN_PX, ANTIALIASING_MARGIN_PX)
    crops = crop_both(padded, offset, before, after)
    if not crops or crops[0][..., 0].size != get_area(padded) or not cv2.norm(*crops, cv2.NORM_INF):
        return
    # The element can have moved onto a stripe, into a shadow or next to something else.
    border_distances = get_color_distance(*map(get_border_pixels, crops))
    if np.median(border_distances) > context.tolerance.background_levels:
        return
    if comparator.noise_levels is None:  # a fractional offset changes the anti-aliasing of the whole element
        comparator = replace(comparator, noise_levels=0, is_rescaled=True)
    drifts = list_search_offsets([ZERO_OFFSET], comparator)
    interior = Box(ANTIALIASING_MARGIN_PX, ANTIALIASING_MARGIN_PX, padded.width - 2, padded.height - 2)
    mask = crop(comparator.find_unmatched_pixels(*crops, interior, drifts), interior)
    for cluster in find_clusters(mask, _get_cluster_gap(context)):
        # The blur widens a real difference. A single line is a glyph that the crop has cut.
        if min(cluster.width, cluster.height) > 1:
            yield ChangedRegion(translate_box(cluster, box.left, box.top), offset, before, after, is_verified=True)


def _compare_across_scales(
    context: DiffContext, matches: Matches, opposite: Matches, explained: list[Box]
) -> Iterator[ChangedRegion]:
    """Yield the areas of one image that the other does not have near their predicted position.

    The boxes of the regions are appended to `explained`, so that the opposite direction does not repeat them.
    """
    source, target, comparator = matches.image, opposite.image, context.comparator
    common = intersect_boxes(source.box, target.box)
    mask = source.create_mask([])
    crop(mask, common)[:] = comparator.find_differences(crop(source.pixels, common), crop(target.pixels, common))
    mask &= 1 - source.create_mask(explained)
    unmatched = source.create_mask([])
    target_interior = pad_box(target.box, -SUPPORT_RADIUS_PX, -SUPPORT_RADIUS_PX)  # content is cut off differently
    for cluster in find_clusters(mask, ANTIALIASING_MARGIN_PX):
        offset = matches.field.predict_offset(cluster)
        box = intersect_boxes(
            intersect_boxes(cluster, target_interior), translate_box(target_interior, *offset.inverse)
        )
        if get_area(box):
            offsets = list_search_offsets([offset, ZERO_OFFSET], comparator)
            crop(unmatched, box)[:] |= crop(mask, box) & find_unmatched_pixels(comparator, source, target, box, offsets)
    for box in find_clusters(unmatched, _get_cluster_gap(context)):
        offset = matches.field.predict_offset(box)
        explained.append(pad_box(translate_box(box, *offset), SUPPORT_RADIUS_PX, SUPPORT_RADIUS_PX))
        yield ChangedRegion(box, offset, source, target, is_verified=True)
