"""Report the differences at one frame as one change: a button that moved, was resized or has another border."""

from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, get_chebyshev_distance, get_offset, make_relative, pad_box
from dsh_vision.diff.classification.styles import format_color_change
from dsh_vision.diff.control_frames import Frame, find_frame, get_control_window
from dsh_vision.diff.displacement import Displacement
from dsh_vision.diff.labels import read_frame
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, HAIRLINE_PX, MAX_STRIPE_LEVELS
from dsh_vision.diff.segmented_image import SegmentedImage, crop_both
from dsh_vision.diff.tolerance import get_color_distance, get_pixel_distance
from dsh_vision.diff.types import HIGH_CONFIDENCE, BoxPair, ChangeCandidate, ChangedRegion, Classification, DiffContext
from dsh_vision.evidence import ChangeKind
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import crop
from dsh_vision.segmentation.box_arrays import find_pairs_between, stack_boxes


class _FramePair(NamedTuple):
    before: Frame
    after: Frame
    content: BoxPair  # the element from which the frames were found


def merge_by_frame(context: DiffContext, classification: Classification) -> Classification:
    """Replace the candidates, regions and moves that a change of one frame explains with a candidate for the frame."""
    for frames in _find_frame_pairs(context, classification):
        classification = _merge_frame(context, classification, frames)
    return classification


def _find_frame_pairs(context: DiffContext, classification: Classification) -> list[_FramePair]:
    """Return the frames around the matched elements that are near a difference, smallest first."""
    options = context.options.frames
    changed = [region.box for region in classification.regions]
    changed += [candidate.box for candidate in classification.candidates]
    boxes_by_offset = defaultdict(list)
    for box, offset in sorted(classification.moves, key=lambda move: move.box.top):
        boxes_by_offset[offset].append(box)
    count = options.move_sample_count
    changed += [box for boxes in boxes_by_offset.values() for box in {*boxes[:count], *boxes[-count:]}]
    if not changed or len(changed) > options.max_difference_count:
        return []
    pairs = [BoxPair(box, translate_box(box, *offset), offset) for box, offset in classification.displacements]
    pairs += [
        BoxPair(candidate.before, candidate.after, get_offset(candidate.before, candidate.after))
        for candidate in classification.candidates
        if candidate.before and candidate.after and candidate.kind in ("text", "moved")
    ]
    pairs = [pair for pair in pairs if pair.before.height > HAIRLINE_PX]
    # A button or an input can be much wider than its label.
    windows = stack_boxes(
        pad_box(get_control_window(pair.before, options), context.after.size[0] // 3, 3 * context.after.line_height)
        for pair in pairs
    )
    nearby = [pairs[index] for index in np.unique(find_pairs_between(windows, stack_boxes(changed))[0]).tolist()]
    frame_pairs: dict[Box, _FramePair] = {}
    for pair in sorted(nearby, key=lambda pair: -pair.before.width):
        old, new = _find_frame(context, context.before, pair.before), _find_frame(context, context.after, pair.after)
        if pair.offset == ZERO_OFFSET and bool(old) != bool(new):  # a shadow or overflowing text can hide a frame
            old = new = old or new
        if old and new:
            # A shadow can blend with the border, and so can the fill before or after a change of color.
            is_recolored = get_color_distance(old.fill_color, new.fill_color) > MAX_STRIPE_LEVELS
            if np.abs(np.subtract(old.fill_box, new.fill_box)).max() <= ANTIALIASING_MARGIN_PX * is_recolored:
                new = new._replace(box=old.box)
            frame_pairs.setdefault(old.box, _FramePair(old, new, pair))
    matched = {box for box, _ in classification.displacements}
    matched -= {candidate.before for candidate in classification.candidates}
    for element in context.before.elements:
        if element.box not in matched and (frames := _find_frames_by_label(context, element.box)):
            frame_pairs.setdefault(frames.before.box, frames)
    return sorted(frame_pairs.values(), key=lambda frames: get_area(frames.before.box))


def _find_frames_by_label(context: DiffContext, content: Box) -> _FramePair | None:
    """Search the later image for the label of the frame at `content`. Segmentation can join either to a neighbor."""
    before, after, options = context.before, context.after, context.options.frames
    old = _find_frame(context, before, content)
    if not old or old.box.height > options.max_control_line_heights * before.line_height:
        return None
    label = intersect_boxes(content, pad_box(old.fill_box, -ANTIALIASING_MARGIN_PX, -ANTIALIASING_MARGIN_PX))
    window = after.expand_box(label, options.label_search_radius_line_heights * before.line_height)
    if min(label.width, label.height) <= HAIRLINE_PX or window.width < label.width or window.height < label.height:
        return None
    scores = cv2.matchTemplate(crop(after.pixels, window), crop(before.pixels, label), cv2.TM_CCOEFF_NORMED)
    _, correlation, _, (x, y) = cv2.minMaxLoc(scores)
    offset = get_offset(label, (window.left + x, window.top + y))
    target = translate_box(label, *offset)
    new = _find_frame(context, after, target) if correlation > options.min_label_correlation else None
    if not new or max(abs(new.box.width - old.box.width), abs(new.box.height - old.box.height)) <= HAIRLINE_PX:
        return None
    return _FramePair(old, new, BoxPair(label, target, offset))


def _find_frame(context: DiffContext, image: SegmentedImage, content: Box) -> Frame | None:
    options, surface = context.options.frames, image.find_surface(content)
    window = get_control_window(content, options)
    if image.is_enclosed(surface) and get_area(surface) < options.max_area_ratio * get_area(image.box):
        window = union_boxes([window, pad_box(surface, 2 * options.max_border_px, 2 * options.max_border_px)])
    # The element of a small button or a badge can include its border.
    seeds = content, pad_box(content, -HAIRLINE_PX, -HAIRLINE_PX)
    frames = (find_frame(image.pixels, seed, window, context.tolerance.background_levels, options) for seed in seeds)
    return next(filter(None, frames), None)


def _merge_frame(context: DiffContext, classification: Classification, frames: _FramePair) -> Classification:
    options, tolerance = context.options.frames, context.tolerance
    old, new = frames.before.box, frames.after.box
    if any(
        get_overlap_ratio(old, change.before or change.box) > 0.5 and change.box.height <= old.height + HAIRLINE_PX
        for change in classification.frame_changes
    ):
        return classification
    if overflow := _detect_overflow(context, classification, frames):
        return _replace_contents(context, classification, frames, overflow, union_boxes([new, overflow.box]))
    is_control = max(old.height, new.height) <= options.max_control_line_heights * context.after.line_height
    size_tolerance = HAIRLINE_PX if tolerance.is_rescaled else int(tolerance.is_lossy)
    offset = get_offset(old, new)
    rounding = int(offset != ZERO_OFFSET)  # after a fractional move, each edge is rounded separately
    if get_chebyshev_distance((old.width, old.height), (new.width, new.height)) > max(size_tolerance, rounding):
        if not is_control or tolerance.is_rescaled:
            return classification
        has_resized_content = any(
            change.kind == "resized" and _lies_in(change, frames) for change in classification.frame_changes
        )
        if has_resized_content or _has_text_change(classification, frames):  # the frame has followed its content
            return _remove_regions(context, classification, frames, ANTIALIASING_MARGIN_PX)
        colors = frames.before.fill_color, frames.after.fill_color
        if get_color_distance(*colors) > MAX_STRIPE_LEVELS / (1 if offset != ZERO_OFFSET else 2):
            recolored = _create_candidate(context, "restyled", frames, format_color_change(*colors))
            classification = classification._replace(frame_changes=(*classification.frame_changes, recolored))
        return _replace_contents(context, classification, frames, _create_candidate(context, "resized", frames), new)
    if get_chebyshev_distance(offset, ZERO_OFFSET) > size_tolerance:
        moves = [move for move in classification.moves if get_overlap_ratio(move.box, old) == 1]
        if not moves or not is_control:
            return classification
        classification = _remove_regions(context, classification, frames, ANTIALIASING_MARGIN_PX)
        classification = classification._replace(moved_frames=(*classification.moved_frames, Displacement(old, offset)))
    return classification if tolerance.is_rescaled else _merge_restyling(context, classification, frames, is_control)


def _merge_restyling(
    context: DiffContext, classification: Classification, frames: _FramePair, is_control: bool
) -> Classification:
    description = _describe_restyling(context, frames, is_control)
    if not description:
        return classification
    candidate = _create_candidate(context, "restyled", frames, description)
    if description == "shadow":
        classification = _remove_regions(
            context, classification, frames, context.options.frames.max_shadow_px, keep_interior=True
        )
        return classification._replace(frame_changes=(*classification.frame_changes, candidate))
    if not is_control or _has_text_change(classification, frames):
        classification = _remove_regions(context, classification, frames, ANTIALIASING_MARGIN_PX, keep_interior=True)
        return classification._replace(frame_changes=(*classification.frame_changes, candidate))
    return _replace_contents(context, classification, frames, candidate, frames.after.box, keep_moves=True)


def _describe_restyling(context: DiffContext, frames: _FramePair, is_control: bool) -> str:
    """Describe how two frames of equal size differ in fill, border or shadow; "" if they do not."""
    options, limit = context.options.frames, context.tolerance.background_levels
    old, new = frames.before, frames.after
    offset = get_offset(old.box, new.box)
    if get_color_distance(old.fill_color, new.fill_color) > limit:
        is_stripe = offset != ZERO_OFFSET and not old.is_filled
        return format_color_change(old.fill_color, new.fill_color) if is_control and not is_stripe else ""
    padded = pad_box(old.box, options.shadow_sample_px, options.shadow_sample_px)
    crops = crop_both(padded, offset, context.before, context.after)
    if not crops or crops[0][..., 0].size != get_area(padded):
        return ""
    differs = get_pixel_distance(*crops) > (2 * limit if context.tolerance.is_lossy else limit)
    frame = make_relative(old.box, padded)

    def get_side_ratios(box: Box) -> list[float]:
        """Return the ratio of differing pixels in the middle third of the top, bottom, left and right of `box`."""
        outline = crop(differs, box)
        sides = outline[0], outline[-1], outline[:, 0], outline[:, -1]
        return [float(side[len(side) // 3 : 2 * len(side) // 3 + 1].mean()) for side in sides]

    if offset != ZERO_OFFSET and (old.box.width, old.box.height) != (new.box.width, new.box.height):
        return ""
    if min(get_side_ratios(frame)[:2]) > 0.5 and get_color_distance(old.border_color, new.border_color) > (
        limit if offset == ZERO_OFFSET and not context.tolerance.is_lossy else 2 * MAX_STRIPE_LEVELS
    ):
        return f"border {format_color_change(old.border_color, new.border_color)}"
    old_width, new_width = ((each.box.height - each.fill_box.height) // 2 for each in (old, new))
    if old_width != new_width and offset == ZERO_OFFSET and not context.tolerance.is_lossy:
        return f"border {old_width} px -> {new_width} px"
    if offset != ZERO_OFFSET:
        return ""
    _, *ratios = get_side_ratios(pad_box(frame, options.shadow_sample_px, options.shadow_sample_px))
    is_inside_equal = not any(get_side_ratios(pad_box(make_relative(old.fill_box, padded), -1, -1)))
    return "shadow" if min(ratios) > 0.5 and is_inside_equal and _fades_outward(context, old.box) else ""


def _fades_outward(context: DiffContext, frame: Box) -> bool:
    """Return whether the difference below `frame` decreases with distance, unlike that of a recolored background."""
    x, depth = round(frame.center_x), context.options.frames.max_shadow_px
    crops = crop_both(Box(x, frame.bottom, x + 1, frame.bottom + depth), ZERO_OFFSET, context.before, context.after)
    return crops is not None and len(np.unique(get_pixel_distance(*crops))) > HAIRLINE_PX


def _detect_overflow(
    context: DiffContext, classification: Classification, frames: _FramePair
) -> ChangeCandidate | None:
    """Detect text that was inside its frame and now continues past the right or bottom edge."""
    after, frame, content = context.after, frames.after.box, frames.content
    if get_overlap_ratio(content.before, frames.before.box) < 1 or get_offset(frames.before.box, frame) != ZERO_OFFSET:
        return None
    parts = [each.after for each in classification.candidates if each.after and each.kind in ("text", "added")]
    parts += [region.box for region in classification.regions if region.source is after]
    text_box = content.after
    max_height = max(2 * text_box.height, frame.height + HAIRLINE_PX)  # segmentation can join the frame to its text
    for part in sorted(parts):
        is_in_line = part.height <= max_height and abs(part.center_y - content.after.center_y) < part.height
        if is_in_line and part.right > text_box.right and part.left - text_box.right < content.after.height:
            text_box = union_boxes([text_box, content.after._replace(right=part.right)])
    for part in sorted(parts, key=lambda part: part.top):
        is_next_line = 0 <= part.top - text_box.bottom + HAIRLINE_PX < content.after.height + HAIRLINE_PX
        if is_next_line and abs(part.left - text_box.left) <= HAIRLINE_PX and part.height <= 2 * content.after.height:
            text_box = union_boxes([text_box, part])
    if max(text_box.right - frame.right, text_box.bottom - frame.bottom) <= HAIRLINE_PX:
        return None
    if frames.before is frames.after and not _has_same_corner(context, frame):
        return None
    old, new = context.reader.read_box(context.before, content.before), context.reader.read_box(after, text_box)
    has_shrunk = frame.width < frames.before.box.width or frame.height < frames.before.box.height
    if not old.text or not new.text or (old.text == new.text and not has_shrunk):
        return None
    kind: ChangeKind = "restyled" if old.text == new.text else "text"
    return ChangeCandidate(kind, content.before, text_box, old, new, "overflows its box", HIGH_CONFIDENCE)


def _has_same_corner(context: DiffContext, frame: Box) -> bool:
    """Return whether the top-right corner of `frame` is equal in both images."""
    corner = pad_box(Box(frame.right, frame.top, frame.right, frame.top), HAIRLINE_PX, HAIRLINE_PX)
    crops = crop_both(corner, ZERO_OFFSET, context.before, context.after)
    return crops is not None and context.tolerance.are_equal(*crops)


def _create_candidate(
    context: DiffContext, kind: ChangeKind, frames: _FramePair, description: str = ""
) -> ChangeCandidate:
    reading = read_frame(context, context.before, frames.before.box)
    before, after = frames.before.box, frames.after.box
    return ChangeCandidate(
        kind, before, after, reading, reading, description, HIGH_CONFIDENCE, is_frame=len(reading.text) > 2
    )


def _has_text_change(classification: Classification, frames: _FramePair) -> bool:
    return any(candidate.kind == "text" and _lies_in(candidate, frames) for candidate in classification.candidates)


def _lies_in(candidate: ChangeCandidate, frames: _FramePair) -> bool:
    margin = ANTIALIASING_MARGIN_PX
    return all(
        get_overlap_ratio(box, pad_box(frame.box, margin, margin)) > 0.5
        for box, frame in ((candidate.before, frames.before), (candidate.after, frames.after))
        if box
    )


def _replace_contents(
    context: DiffContext,
    classification: Classification,
    frames: _FramePair,
    candidate: ChangeCandidate,
    after_box: Box,
    keep_moves: bool = False,
) -> Classification:
    """Replace the candidates, regions and moves in `frames`, extended to `after_box`, with `candidate`."""
    frames = frames._replace(after=frames.after._replace(box=after_box))
    classification = _remove_regions(context, classification, frames, ANTIALIASING_MARGIN_PX)
    return classification._replace(
        candidates=[each for each in classification.candidates if not _lies_in(each, frames)],
        moves=[
            move for move in classification.moves if keep_moves or get_overlap_ratio(move.box, frames.before.box) < 1
        ],
        frame_changes=(*classification.frame_changes, candidate),
    )


def _remove_regions(
    context: DiffContext, classification: Classification, frames: _FramePair, margin: int, keep_interior: bool = False
) -> Classification:
    """Remove the regions that lie mostly within `margin` pixels of `frames`; with `keep_interior`, not those inside."""
    area = pad_box(union_boxes([frames.before.box, frames.after.box]), margin + HAIRLINE_PX, margin + HAIRLINE_PX)
    inset = -context.options.frames.max_border_px
    interior = pad_box(intersect_boxes(frames.before.fill_box, frames.after.fill_box), inset, inset)

    def is_explained(region: ChangedRegion) -> bool:
        if keep_interior and get_overlap_ratio(region.box, interior) == 1:
            return False
        # The shadows of adjacent frames form one region.
        is_shadow = margin > ANTIALIASING_MARGIN_PX and get_area(intersect_boxes(region.box, area)) > 0
        return is_shadow or get_overlap_ratio(region.box, area) > 0.5

    return classification._replace(regions=[region for region in classification.regions if not is_explained(region)])
