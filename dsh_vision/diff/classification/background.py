"""Find the changed regions between the elements: in fills, borders and pictures."""

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, find_clusters
from dsh_vision.diff.displacement import Displacement, DisplacementField
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.segmented_image import SegmentedImage, clip_to_both, crop_both
from dsh_vision.diff.tolerance import MIN_CHANGED_PIXEL_COUNT
from dsh_vision.diff.types import ChangedRegion, DiffContext
from dsh_vision.geometry import Box, get_area, translate_box
from dsh_vision.images.operations import crop
from dsh_vision.segmentation.box_arrays import merge_nearby_boxes


def find_background_regions(context: DiffContext, displacements: list[Displacement]) -> list[ChangedRegion]:
    """Return the regions outside the elements that match the other image at none of the nearby `displacements`."""
    before, after = context.before, context.after
    regions = _find_changed_regions(context, after, before, [displacement.inverse for displacement in displacements])
    # After a layout shift, a removed shape can leave no difference in the later image.
    if any(offset != ZERO_OFFSET for _, offset in displacements):
        regions += _find_changed_regions(context, before, after, displacements)
    return regions


def _find_changed_regions(
    context: DiffContext, source: SegmentedImage, target: SegmentedImage, displacements: list[Displacement]
) -> list[ChangedRegion]:
    options, margin = context.options.regions, ANTIALIASING_MARGIN_PX
    field = DisplacementField(source, displacements, context.options.displacement)
    source_mask, target_mask = (
        image.create_mask([*(element.box for element in image.elements), *image.ignored_boxes], margin)
        for image in (source, target)
    )
    changed_mask = source.create_mask([])
    gap = max(2 * margin, min(source.line_height // 2, options.max_merge_gap_px))

    def search_band(top: int) -> list[Box]:
        band = source.clip_box(Box(0, top - margin, source.size[0], top + options.band_height_px + margin))
        crops_by_offset = {
            offset: crops for offset in field.rank_offsets(band) if (crops := crop_both(band, offset, source, target))
        }
        if not crops_by_offset or any(
            crops[0].size == 3 * get_area(band) and not cv2.norm(*crops, cv2.NORM_INF)
            for crops in crops_by_offset.values()
        ):
            return []
        unmatched = 1 - crop(source_mask, band)
        compared = np.zeros_like(unmatched)
        for offset, crops in crops_by_offset.items():
            box = clip_to_both(band, offset, source, target)
            relative_box = translate_box(box, 0, -band.top)
            is_outside_elements = 1 - crop(target_mask, translate_box(box, *offset))
            crop(unmatched, relative_box)[:] &= context.tolerance.find_changed_pixels(*crops) & is_outside_elements
            crop(compared, relative_box)[:] = 1
            if not unmatched.any():
                return []
        unmatched &= compared
        crop(changed_mask, band)[unmatched.view(bool)] = 1
        return [translate_box(box, 0, band.top) for box in find_clusters(unmatched, gap)]

    band_results = context.executor.map(search_band, range(0, source.size[1], options.band_height_px))
    clusters = merge_nearby_boxes([box for boxes in band_results for box in boxes], gap)
    min_count = MIN_CHANGED_PIXEL_COUNT * (2 if context.tolerance.is_lossy else 1)
    boxes = [box for box in clusters if np.count_nonzero(crop(changed_mask, box)) >= min_count]
    return [ChangedRegion(box, field.predict_offset(box), source, target) for box in boxes]
