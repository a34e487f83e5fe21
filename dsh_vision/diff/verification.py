"""Apply the pixel comparator to whole images and to boxes: the evidence for `same`, and for each reported change."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache
from itertools import product

import cv2
import numpy as np

from dsh_vision.diff.boxes import Offset, convert_rectangle, get_offset, make_relative
from dsh_vision.diff.options import PixelOptions
from dsh_vision.diff.pixel_comparator import SUPPORT_RADIUS_PX, PixelComparator
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.geometry import Box, expand_box, get_area, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, crop, get_size

type BoxedMask = tuple[Box, Pixels]

_BAND_HEIGHT_PX = 128


class InPlaceComparison:
    """Compares two images of equal size without alignment, band by band, except in `ignored_boxes`."""

    def __init__(self, before: Pixels, after: Pixels, ignored_boxes: Sequence[Box]) -> None:
        self._before, self._after = before, after
        self._ignored_boxes = ignored_boxes
        self._band_tops = range(0, len(before), _BAND_HEIGHT_PX)

    def has_differences(self, comparator: PixelComparator) -> bool:
        return any(self._compare_band(top, comparator) for top in self._band_tops)

    def find_differences(self, comparator: PixelComparator, executor: Executor) -> list[BoxedMask]:
        return list(filter(None, executor.map(lambda top: self._compare_band(top, comparator), self._band_tops)))

    def _compare_band(self, top: int, comparator: PixelComparator) -> BoxedMask | None:
        size = get_size(self._before)
        band = expand_box(Box(0, top, size[0], top + _BAND_HEIGHT_PX), 0, size)
        padded = expand_box(band, SUPPORT_RADIUS_PX, size)
        before, after = crop(self._before, padded), crop(self._after, padded)
        if ignored_parts := [part for box in self._ignored_boxes if get_area(part := intersect_boxes(box, padded))]:
            after = after.copy()
            for part in ignored_parts:
                crop(after, make_relative(part, padded))[:] = crop(self._before, part)
        left, _, width, _ = cv2.boundingRect(cv2.absdiff(before, after).reshape(len(before), -1))
        if not width:
            return None
        left, right = max(0, left // 3 - SUPPORT_RADIUS_PX), (left + width) // 3 + 1 + SUPPORT_RADIUS_PX
        mask = comparator.find_differences(before[:, left:right], after[:, left:right])
        mask = mask[band.top - padded.top : band.bottom - padded.top]
        box = convert_rectangle(cv2.boundingRect(mask))
        return (translate_box(box, left, top), crop(mask, box)) if get_area(box) else None


def find_unmatched_pixels(
    comparator: PixelComparator, source: SegmentedImage, target: SegmentedImage, box: Box, offsets: Sequence[Offset]
) -> Pixels:
    """Return a 0/1 mask of `box`, which lies in `source`: the pixels that match `target` at none of `offsets`."""
    source_box = source.expand_box(box, 2 * SUPPORT_RADIUS_PX)
    dxs, dys = zip(*offsets, strict=True)
    corners = translate_box(source_box, min(dxs), min(dys)), translate_box(source_box, max(dxs), max(dys))
    target_box = target.clip_box(union_boxes(corners))
    if not get_area(target_box):
        return np.ones((box.height, box.width), np.uint8)
    origin = get_offset(target_box, source_box)
    mask = comparator.find_unmatched_pixels(
        crop(source.pixels, source_box),
        crop(target.pixels, target_box),
        make_relative(box, source_box),
        (Offset(origin.dx + dx, origin.dy + dy) for dx, dy in offsets),
    )
    return crop(mask, make_relative(box, source_box))


def list_search_offsets(centers: Iterable[Offset], comparator: PixelComparator) -> list[Offset]:
    """Return `centers` and, across scales, the offsets around them by which glyphs can drift, nearest first."""
    drifts = _list_drifts(comparator.options) if comparator.is_rescaled else [Offset(0, 0)]
    offsets = (Offset(center.dx + dx, center.dy + dy) for (dx, dy), center in product(drifts, centers))
    return list(dict.fromkeys(offsets))


def has_evidence(
    comparator: PixelComparator, source: SegmentedImage, target: SegmentedImage, box: Box, offset: Offset
) -> bool:
    """Return whether `box` of `source` differs from `target` at `offset`, at the comparator's sensitive setting."""
    box = source.clip_box(box)
    offsets = list_search_offsets([offset], comparator)
    sensitive = replace(comparator, is_sensitive=True)
    return bool(get_area(box) and find_unmatched_pixels(sensitive, source, target, box, offsets).any())


@cache
def _list_drifts(options: PixelOptions) -> list[Offset]:
    dxs, dys = (range(-radius, radius + 1) for radius in (options.max_rescaled_dx_px, options.max_rescaled_dy_px))
    return sorted(map(Offset._make, product(dxs, dys)), key=lambda offset: offset.dx**2 + offset.dy**2)
