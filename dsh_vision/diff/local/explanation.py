"""Explain each isolated cluster of differing pixels as one labeled object that moved, appeared or was restyled.

The clusters give the object's exact extent, where segmentation can join it to a neighbor or split it. Whatever is not
explained here, such as text edits, layout shifts and icons, is left to alignment.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, find_clusters, format_offset, pad_box
from dsh_vision.diff.classification.styles import format_color_change
from dsh_vision.diff.grouping.merging import find_touching_groups, merge_equally_restyled
from dsh_vision.diff.grouping.outlines import classify_outline, group_aligned_boxes
from dsh_vision.diff.labels import has_word, read_frame
from dsh_vision.diff.local.hypotheses import find_recoloring, find_translation, is_blank
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, MAX_STRIPE_LEVELS
from dsh_vision.diff.segmentation import select_text_lines
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.diff.text import Reading
from dsh_vision.diff.tolerance import get_color_distance
from dsh_vision.diff.types import ChangeCandidate, DiffContext
from dsh_vision.diff.verification import find_unmatched_pixels
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, crop
from dsh_vision.segmentation.rows import group_rows

_PREFIX_WIDTH_BOX_HEIGHTS = 3


class LocalChanges(NamedTuple):
    candidates: list[ChangeCandidate]
    explained_boxes: tuple[Box, ...] = ()
    is_complete: bool = False  # no pixel differs outside `explained_boxes`


def explain_local_changes(context: DiffContext) -> LocalChanges:
    """The images of `context` must have equal sizes. Codec noise leaves no isolated cluster."""
    clusters = _find_difference_clusters(context)
    if not 0 < len(clusters) <= context.options.local.max_cluster_count:
        return LocalChanges([])
    explained: dict[Box, ChangeCandidate] = {}
    # The corners of a button, or its edges and label after a move, are separate clusters.
    groups = [clusters, *group_aligned_boxes(clusters), *([cluster] for cluster in clusters)]
    remaining = clusters
    for box, is_connected in {union_boxes(group): len(group) == 1 for group in groups}.items():
        if not any(get_area(intersect_boxes(box, other)) for other in explained) and (
            candidate := _explain_box(context, box, is_connected, clusters)
        ):
            explained[box] = candidate
            remaining = [cluster for cluster in remaining if get_overlap_ratio(cluster, box) < 1]
    if {"added", "removed"} <= {candidate.kind for candidate in explained.values()}:  # this can be one distant move
        return LocalChanges([])
    strokes = [each for each in explained.values() if each.kind == "restyled" and not each.is_frame]
    candidates = [each for each in explained.values() if each not in strokes]
    return LocalChanges(candidates + merge_equally_restyled(context, strokes), tuple(explained), not remaining)


def _find_difference_clusters(context: DiffContext) -> list[Box]:
    before, after, options = context.before, context.after, context.options.local
    differs = cv2.bitwise_not(cv2.inRange(before.pixels, after.pixels, after.pixels))
    if cv2.countNonZero(differs) > options.max_pixel_count:
        return []
    boxes = find_clusters(differs, round(options.cluster_gap_line_heights * after.line_height))
    # A browser rounds differently when it repaints.
    boxes = [
        box
        for box in boxes
        if cv2.norm(crop(before.pixels, box), crop(after.pixels, box), cv2.NORM_INF)
        > context.options.pixels.rounding_levels
    ]
    groups = find_touching_groups(boxes) if boxes else []  # an outline holds its label
    return [union_boxes(boxes[index] for index in group) for group in groups]


def _explain_box(context: DiffContext, box: Box, is_connected: bool, clusters: list[Box]) -> ChangeCandidate | None:
    before, after, options = context.before, context.after, context.options
    max_height = options.frames.max_control_line_heights * after.line_height
    if not options.local.min_height_px <= box.height <= max_height or box.width < options.local.min_height_px:
        return None
    if any(get_area(intersect_boxes(box, ignored)) for ignored in before.ignored_boxes + after.ignored_boxes):
        return None
    if not find_unmatched_pixels(context.comparator, before, after, box, [ZERO_OFFSET]).any():
        return None
    if (outline := classify_outline(context, box)) and outline.is_frame:
        return outline
    # A layout shift passes along rows and columns, and makes its neighbors look moved, added or removed.
    overlaps = (intersect_boxes(box, cluster) for cluster in clusters if get_overlap_ratio(cluster, box) < 1)
    is_isolated = all(max(overlap.width, overlap.height) <= 0 for overlap in overlaps)
    interior = pad_box(box, -1, -1)  # adjacent controls share their border
    was_blank, is_now_blank = (is_blank(crop(image.pixels, interior), options.local) for image in (before, after))
    if was_blank or is_now_blank:
        return _explain_visibility(context, box, was_blank) if is_isolated and is_connected else None
    if is_isolated and (move := _explain_move(context, box)):
        return move
    return _explain_recoloring(context, box) if is_connected else None


def _explain_visibility(context: DiffContext, box: Box, is_added: bool) -> ChangeCandidate | None:
    image, other = (context.after, context.before) if is_added else (context.before, context.after)
    is_frame = _is_frame(image, box)
    if not is_frame and _is_text_edit(context, image, box):
        return None
    if not is_frame and _is_frame(other, box):  # a fill has covered the text
        return None
    if not has_word(reading := _read_object(context, image, box, is_frame)):
        return None
    if is_added:
        return ChangeCandidate("added", None, box, new_reading=reading, is_frame=is_frame)
    return ChangeCandidate("removed", box, None, old_reading=reading, is_frame=is_frame)


def _explain_move(context: DiffContext, box: Box) -> ChangeCandidate | None:
    before, after = context.before, context.after
    if not (translation := find_translation(before.pixels, after.pixels, box, context.options.local)):
        return None
    offset = translation.offset
    if abs(offset.dx) <= 1 and not offset.dy:  # one pixel can be the rounding of a glyph position
        return None
    source, target = (intersect_boxes(box, translate_box(box, *shift)) for shift in (offset.inverse, offset))
    if min(source.width, source.height) < context.options.local.min_height_px:
        return None
    is_frame = _is_frame(before, source)
    if translation.has_moved_edge and not (is_frame and _ends_at_sides(before, source)):
        return None  # a button has grown, and its centered label has followed
    if not is_frame and _count_rows(before, source) > 1:
        return None
    if not has_word(reading := _read_object(context, before, source, is_frame)):
        return None
    if not translation.is_exact and _read_object(context, after, target, is_frame).text != reading.text:
        return None
    return ChangeCandidate("moved", source, target, reading, reading, format_offset(offset, 1), is_frame=is_frame)


def _explain_recoloring(context: DiffContext, box: Box) -> ChangeCandidate | None:
    before, after = context.before, context.after
    recoloring = find_recoloring(crop(before.pixels, box), crop(after.pixels, box), context.options.local)
    if not recoloring:
        return None
    old_color, new_color, is_fill = recoloring
    if is_fill and _has_color_beside(before, box, old_color) and _has_color_beside(after, box, new_color):
        return None  # the boundary between two fills has moved, as in a progress bar
    if not has_word(reading := _read_object(context, before, box, is_fill)):
        return None
    description = format_color_change(old_color, new_color)
    candidate = ChangeCandidate("restyled", box, box, reading, reading, description, is_frame=is_fill)
    lines = [
        element.box
        for element in before.elements
        if get_overlap_ratio(box, element.box) > 0.5 and element.box.width > box.width + box.height
    ]
    return (
        replace(candidate, label=context.reader.read_box(before, lines[0]).text) if lines and not is_fill else candidate
    )


def _read_object(context: DiffContext, image: SegmentedImage, box: Box, is_frame: bool) -> Reading:
    return read_frame(context, image, box) if is_frame else context.reader.read_box(image, box)


def _get_contrast(image: SegmentedImage, box: Box, area: Box) -> Pixels:
    """Return the distance of each pixel of `area` from the background around `box`."""
    return get_color_distance(crop(image.pixels, image.clip_box(area)), image.get_background_color(box))


def _is_frame(image: SegmentedImage, box: Box) -> bool:
    """Return whether the top and bottom edges of `box` are solid lines, which those of text are not."""
    is_foreground = _get_contrast(image, box, box)[:, box.width // 4 : -(box.width // 4)] > 0
    is_solid = is_foreground.all(axis=1)
    return bool(is_solid[: box.height // 4].any() and is_solid[-(box.height // 4) :].any())


def _ends_at_sides(image: SegmentedImage, frame: Box) -> bool:
    """Return whether the color at the top of `frame` continues neither to its left nor to its right."""
    padded = crop(image.pixels, image.clip_box(pad_box(frame, ANTIALIASING_MARGIN_PX, -ANTIALIASING_MARGIN_PX)))
    top_color, outside_colors = padded[0, padded.shape[1] // 2], padded[0, [0, -1]]
    return bool(get_color_distance(outside_colors, top_color).all())


def _count_rows(image: SegmentedImage, box: Box) -> int:
    return len(group_rows(each for each in select_text_lines(image) if get_overlap_ratio(each.box, box) > 0.5))


def _is_text_edit(context: DiffContext, image: SegmentedImage, box: Box) -> bool:
    """Return whether `box` is part of a word, or the last words of a text in the same color."""

    def get_stroke_color(area: Box) -> Pixels | None:
        contrast = _get_contrast(image, box, area)
        has_strokes = contrast.size and np.ptp(contrast, axis=0).max() > MAX_STRIPE_LEVELS
        return crop(image.pixels, image.clip_box(area)).reshape(-1, 3)[contrast.argmax()] if has_strokes else None

    def get_sides(width: int) -> tuple[Box, Box]:
        return box._replace(left=box.left - width, right=box.left), box._replace(
            left=box.right, right=box.right + width
        )

    def has_strokes(area: Box) -> bool:
        other = get_stroke_color(area)
        return color is not None and other is not None and _have_same_hue(other, color)

    color = get_stroke_color(box)
    if any(map(has_strokes, get_sides(max(ANTIALIASING_MARGIN_PX, box.height // 6)))):
        return True
    has_prefix, has_suffix = map(has_strokes, get_sides(2 * box.height // 3))
    prefix = image.clip_box(get_sides(_PREFIX_WIDTH_BOX_HEIGHTS * box.height)[0])
    return has_prefix and not has_suffix and has_word(context.reader.read_box(image, pad_box(prefix, -1, 1)))


def _have_same_hue(first: Pixels, second: Pixels) -> bool:
    """Thin strokes do not reach their full color, so brightness is not compared."""
    return bool(np.ptp(first.astype(int) - second) <= MAX_STRIPE_LEVELS)


def _has_color_beside(image: SegmentedImage, box: Box, color: Pixels) -> bool:
    padded = crop(image.pixels, image.expand_box(box, ANTIALIASING_MARGIN_PX))
    return bool((padded[len(padded) // 2, [0, -1]] == color).all(axis=1).any())
