"""Classify a changed region: an added, removed, recolored or resized fill, border or picture."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import convert_rectangle, make_relative, pad_box
from dsh_vision.diff.classification.styles import format_color_change
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, MAX_STRIPE_LEVELS
from dsh_vision.diff.segmented_image import SegmentedImage, clip_to_both, crop_both
from dsh_vision.diff.text import locate_edit, normalize_text
from dsh_vision.diff.tolerance import get_color_distance, get_pixel_distance
from dsh_vision.diff.types import (
    HIGH_CONFIDENCE,
    LOW_CONFIDENCE,
    MEDIUM_CONFIDENCE,
    ChangeCandidate,
    ChangedRegion,
    DiffContext,
)
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, crop, get_border_pixels

_TEXT_CONTEXT_LINE_HEIGHTS = 8


class _RegionColors(NamedTuple):
    """The colors of a changed region in one image."""

    box: Box
    dominant_color: Pixels  # of the differing pixels
    dominant_ratio: float
    perimeter: Pixels  # just outside `box`


def classify_region(context: DiffContext, region: ChangedRegion, is_layout_shifted: bool) -> ChangeCandidate | None:
    """Classify `region` by whether its old and new colors continue outside it.

    If `is_layout_shifted`, borders, stripes and pane edges have followed the shift and are not changes.
    """
    options, reader, limit = context.options.regions, context.reader, context.tolerance.background_levels
    box, offset, source, target, _ = region
    box = clip_to_both(box, offset, source, target)
    inner = crop_both(box, offset, source, target)
    outer = crop_both(source.expand_box(box, ANTIALIASING_MARGIN_PX + 1), offset, source, target)
    if inner is None or outer is None:
        return None
    distance = get_pixel_distance(*inner)
    changed_count = np.count_nonzero(distance > limit)
    border_area = (2 + source.line_height / 6) * sum(distance.shape)
    if not changed_count or (is_layout_shifted and np.count_nonzero(distance > MAX_STRIPE_LEVELS) < border_area):
        return None
    step = max(1, int((changed_count / options.color_sample_count) ** 0.5))
    differs = distance[::step, ::step] > limit
    if not differs.any():
        step, differs = 1, distance > limit
    sides = [
        _RegionColors(
            side_box, *_find_dominant_color(pixels[::step, ::step][differs], limit), get_border_pixels(padded)
        )
        for side_box, pixels, padded in zip((box, translate_box(box, *offset)), inner, outer, strict=True)
    ]
    old, new = sides if source is context.before else reversed(sides)

    def continues_outside(color: Pixels, side: _RegionColors) -> bool:
        return bool(np.mean(get_color_distance(side.perimeter, color) <= limit) > options.min_perimeter_color_ratio)

    is_fill = min(old.dominant_ratio, new.dominant_ratio) > options.min_fill_color_ratio
    was_empty, is_empty = (
        side.dominant_ratio > options.min_empty_color_ratio and continues_outside(side.dominant_color, side)
        for side in (old, new)
    )
    confidence = HIGH_CONFIDENCE if changed_count > options.max_low_confidence_pixel_count else LOW_CONFIDENCE
    if is_fill and continues_outside(new.dominant_color, old) and continues_outside(old.dominant_color, new):
        return None if is_layout_shifted else _classify_resized_fill(context, old, new)
    if was_empty and not is_empty:
        reading = reader.read_box(context.after, new.box)
        return ChangeCandidate("added", None, new.box, new_reading=reading, confidence=confidence)
    if is_empty and not was_empty:
        reading = reader.read_box(context.before, old.box)
        return ChangeCandidate("removed", old.box, None, old_reading=reading, confidence=confidence)
    if is_fill:
        description = format_color_change(old.dominant_color, new.dominant_color)
        return ChangeCandidate("restyled", old.box, new.box, description=description, confidence=confidence)
    text_change = _detect_text_change_in_picture(context, old.box, new.box)
    return text_change or ChangeCandidate("restyled", old.box, new.box, confidence=confidence)


def _find_dominant_color(colors: Pixels, tolerance_levels: int) -> tuple[Pixels, float]:
    """Return the most frequent of `colors`, and the ratio of `colors` within `tolerance_levels` of it."""
    distinct, counts = np.unique(colors, axis=0, return_counts=True)
    dominant = distinct[counts.argmax()]
    return dominant, float(np.mean(get_color_distance(colors, dominant) <= tolerance_levels))


def _classify_resized_fill(context: DiffContext, old: _RegionColors, new: _RegionColors) -> ChangeCandidate:
    """Classify a moved boundary between two fills. The smaller fill is the object, and the larger its background."""
    options, limit = context.options.regions, np.float64(context.tolerance.background_levels)

    def find_extent(image: SegmentedImage, box: Box, color: Pixels) -> Box:
        window = image.expand_box(box, options.fill_search_radius_px)
        mask = cv2.inRange(crop(image.pixels, window), color - limit, color + limit)
        seed_box = make_relative(image.expand_box(box, ANTIALIASING_MARGIN_PX + 1), window)
        x, y = cv2.minMaxLoc(crop(mask, seed_box))[3]
        filled = convert_rectangle(cv2.floodFill(mask, None, (seed_box.left + x, seed_box.top + y), (1,))[3])
        return translate_box(filled, window.left, window.top)

    fills = [
        (find_extent(context.before, old.box, color), find_extent(context.after, new.box, color))
        for color in (old.dominant_color, new.dominant_color)
    ]
    max_area = options.max_track_area_ratio * min(sum(map(get_area, fill)) for fill in fills)
    objects = [fill for fill in fills if sum(map(get_area, fill)) < max_area]
    # Of the two parts of a progress bar, prefer the one whose top-left corner is fixed.
    before, after = min(objects, key=lambda fill: fill[0][:2] != fill[1][:2])
    is_at_region = get_area(intersect_boxes(union_boxes([before, after]), new.box)) > 0
    if not is_at_region or abs(get_area(before) - get_area(after)) < get_area(new.box) / 2:
        return ChangeCandidate("restyled", old.box, new.box, confidence=MEDIUM_CONFIDENCE)
    return ChangeCandidate("resized", before, after, confidence=HIGH_CONFIDENCE)


def _detect_text_change_in_picture(context: DiffContext, before: Box, after: Box) -> ChangeCandidate | None:
    """Detect edited text on a photo or a map, where segmentation finds no elements."""
    options, height = context.options.regions, after.height
    if not options.min_text_height_px <= height <= options.max_text_height_px / context.after.scale:
        return None
    # The rest of the line gives context, but can also hold a picture that spoils recognition.
    margins = (_TEXT_CONTEXT_LINE_HEIGHTS * height + height // 2, height // 2), (0, 0)
    return next(filter(None, (_compare_text(context, before, after, *margin) for margin in margins)), None)


def _compare_text(
    context: DiffContext, before: Box, after: Box, x_margin: int, y_margin: int
) -> ChangeCandidate | None:
    options, height = context.options.regions, after.height
    old, new = (
        context.reader.read_box(image, image.clip_box(pad_box(box, x_margin, y_margin)))
        for image, box in ((context.before, before), (context.after, after))
    )
    if not old.text or not new.text or normalize_text(old.text) == normalize_text(new.text):
        return None
    edit_box = locate_edit(old, new)[1]
    padded = pad_box(edit_box, 2 * ANTIALIASING_MARGIN_PX, 2 * ANTIALIASING_MARGIN_PX)
    overlap_ratio = max(get_overlap_ratio(after, padded), get_overlap_ratio(edit_box, after))  # an edit shifts its line
    is_in_region = edit_box.height < 2 * height and overlap_ratio > options.min_text_overlap_ratio
    if (
        is_in_region
        and min(old.confidence, new.confidence) > context.options.classification.min_picture_text_confidence
    ):
        return ChangeCandidate("text", before, after, old, new, confidence=HIGH_CONFIDENCE)
    return None
