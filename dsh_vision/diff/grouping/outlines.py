"""Merge differences that trace the outline of one rectangle: a border, or rounded corners."""

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, convert_rectangle, pad_box
from dsh_vision.diff.classification.styles import format_color_change
from dsh_vision.diff.labels import read_frame
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.segmented_image import crop_both
from dsh_vision.diff.tolerance import get_pixel_distance
from dsh_vision.diff.types import HIGH_CONFIDENCE, ChangeCandidate, Classification, DiffContext
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import crop, get_median_color
from dsh_vision.segmentation.box_arrays import label_clusters


def merge_outlines(context: DiffContext, classification: Classification) -> Classification:
    """Replace the regions and candidates that form a hollow rectangle around unchanged content with one candidate."""
    boxes = [region.box for region in classification.regions if region.offset == ZERO_OFFSET]
    boxes += [candidate.box for candidate in classification.candidates if candidate.kind != "text"]
    if context.tolerance.is_rescaled or not 0 < len(boxes) <= context.options.frames.max_difference_count:
        return classification
    for group in group_aligned_boxes(boxes):
        # Two outlines in one row are aligned too, so each box is also tried alone.
        candidate = classify_outline(context, union_boxes(group))
        parts = (classify_outline(context, box) for box in group if len(group) > 1)
        for outline in [candidate] if candidate else filter(None, parts):
            classification = _replace_parts(classification, outline)
    return classification


def group_aligned_boxes(boxes: list[Box]) -> list[list[Box]]:
    """Group the `boxes` that nearly touch, or that span the same rows or the same columns."""
    edges = np.array(boxes)
    is_equal = np.abs(edges[:, None] - edges) <= 2 * ANTIALIASING_MARGIN_PX
    is_near = (edges[:, None, :2] <= edges[:, 2:] + 2 * ANTIALIASING_MARGIN_PX).all(axis=2)
    is_linked = is_equal[..., ::2].all(axis=2) | is_equal[..., 1::2].all(axis=2) | (is_near & is_near.T)
    labels = label_clusters(len(boxes), *np.nonzero(is_linked))
    return [[boxes[index] for index in np.flatnonzero(labels == label)] for label in np.unique(labels)]


def classify_outline(context: DiffContext, box: Box) -> ChangeCandidate | None:
    options, tolerance = context.options.frames, context.tolerance
    box = context.after.expand_box(box, 2 * ANTIALIASING_MARGIN_PX)
    if not (crops := crop_both(box, ZERO_OFFSET, context.before, context.after)):
        return None
    distance = get_pixel_distance(*crops)
    # A gradient is rounded differently inside another shape.
    differs = distance > (max(tolerance.noise_levels, distance.max() / 3) if tolerance.is_lossy else distance.max() / 8)
    extent = convert_rectangle(cv2.boundingRect(differs.view(np.uint8)))
    if min(extent.width, extent.height) < options.min_outline_px:
        return None
    differs = crop(differs, extent)
    radius = min(extent.width, extent.height) // 2
    border = options.max_border_px
    center_row, center_column = differs[extent.height // 2], differs[:, extent.width // 2]
    horizontal, vertical = differs[border:-border, radius:-radius], differs[radius:-radius, border:-border]
    if horizontal.any() or vertical.any() or center_row[border:-border].any() or center_column[border:-border].any():
        return None
    corners = [differs[::dy, ::dx][:radius, :radius] for dy in (1, -1) for dx in (1, -1)]
    if sum(np.count_nonzero(corner) >= options.min_corner_pixel_count for corner in corners) < len(corners):
        return None
    middle = slice(extent.width // 3, 2 * extent.width // 3 + 1)
    if min(differs[0, middle].mean(), differs[-1, middle].mean()) > 0.5:
        old, new = (get_median_color(crop(pixels, extent)[0, middle]) for pixels in crops)
        old_bottom, new_bottom = (get_median_color(crop(pixels, extent)[-1, middle]) for pixels in crops)
        # The edges of a fill that moved or grew change in opposite or unequal ways.
        if not np.allclose([old, new], [old_bottom, new_bottom], atol=options.max_border_shading_levels):
            return None
        if not (center_row[0] and center_row[-1]):
            return None
        description = f"border {format_color_change(old, new)}"
    elif center_column.any():
        return None
    else:
        description = "corners"
    outline = translate_box(extent, box.left, box.top)
    has_content = any(get_overlap_ratio(element.box, outline) > 0 for element in context.after.elements)
    if description == "corners" and not has_content:  # four separate marks
        return None
    reading = read_frame(context, context.before, outline)
    return ChangeCandidate(
        "restyled", outline, outline, reading, reading, description, HIGH_CONFIDENCE, is_frame=len(reading.text) > 2
    )


def _replace_parts(classification: Classification, outline: ChangeCandidate) -> Classification:
    area = pad_box(outline.box, 2 * ANTIALIASING_MARGIN_PX, 2 * ANTIALIASING_MARGIN_PX)
    if any(get_area(intersect_boxes(area, change.box)) > get_area(area) / 2 for change in classification.frame_changes):
        return classification
    return classification._replace(
        candidates=[each for each in classification.candidates if get_overlap_ratio(each.box, area) < 0.5],
        regions=[region for region in classification.regions if get_overlap_ratio(region.box, area) < 0.5],
        moves=[move for move in classification.moves if get_overlap_ratio(move.box, area) < 1],
        frame_changes=(*classification.frame_changes, outline),
    )
