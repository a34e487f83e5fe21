"""Report the elements that moved by the same offset as one change."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from dsh_vision.diff.boxes import Offset, format_offset, get_chebyshev_distance
from dsh_vision.diff.displacement import Displacement
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.text import EMPTY_READING, join_in_reading_order
from dsh_vision.diff.types import ChangeCandidate, Classification, DiffContext
from dsh_vision.geometry import Box, intersect_boxes, translate_box, union_boxes
from dsh_vision.segmentation.rows import group_rows

_MAX_ICON_ASPECT_RATIO = 1.3


def group_moves(context: DiffContext, classification: Classification) -> Iterator[ChangeCandidate]:
    """Yield a change for each offset, within 1 px. Omit horizontal moves that a change of text width explains."""
    edits = (edit for edit in classification.candidates if edit.before and edit.after)
    max_pushed_dx = max((get_width_change(edit) + ANTIALIASING_MARGIN_PX for edit in edits), default=0)
    boxes_by_offset: dict[Offset, list[Box]] = defaultdict(list)
    for box, offset in classification.moves:
        if abs(offset.dx) > max_pushed_dx or offset.dy:
            boxes_by_offset[offset].append(box)
    while boxes_by_offset:
        offset = max(boxes_by_offset, key=lambda offset: len(boxes_by_offset[offset]))
        similar_offsets = [other for other in boxes_by_offset if get_chebyshev_distance(offset, other) <= 1]
        boxes = [box for other in similar_offsets for box in boxes_by_offset.pop(other)]
        frames = [frame.box for frame in classification.moved_frames if frame.offset in similar_offsets]
        yield _create_move(context, boxes, frames, offset)


def convert_to_scrolled(context: DiffContext, moves: list[ChangeCandidate], edit: ChangeCandidate) -> ChangeCandidate:
    """Return `edit` as a move if one of `moves` in its columns has carried it across the image's top or bottom edge."""
    if edit.description or context.before.size != context.after.size:
        return edit
    box, height = edit.before or edit.box, context.after.size[1]
    is_misread = edit.kind == "text" and (edit.box.top <= 0 or edit.box.bottom >= height)
    is_fragment = edit.kind == "restyled" and not edit.old_reading.text
    if not (edit.kind in ("added", "removed") or is_misread or is_fragment):
        return edit
    is_readable = bool(edit.old_reading.text or edit.new_reading.text)
    for move in moves:
        # A shape without text at the edge is a cut glyph, whichever image it was found in.
        dy = move.offset.dy if edit.before else -move.offset.dy
        for shift in (dy,) if is_readable else (dy, -dy):
            target = translate_box(box, 0, shift)
            is_cut_off = target.bottom > height if shift > 0 else target.top < 0
            is_near_edge = intersect_boxes(target, context.after.box).height < 3 * context.after.line_height
            if is_cut_off and is_near_edge and intersect_boxes(move.box, box).width > 0:
                return replace(edit, kind="moved", description="out of view" if edit.before else "into view")
    return edit


def get_width_change(edit: ChangeCandidate) -> int:
    return abs(edit.box.width - (edit.before or edit.box).width)


def _create_move(context: DiffContext, boxes: list[Box], frames: list[Box], offset: Offset) -> ChangeCandidate:
    before = union_boxes(boxes + frames)
    collapsed_count = sum(count for row, count in context.collapse_boundaries if before.top < row < before.bottom)
    row_count = len(group_rows(Displacement(box, offset) for box in boxes)) + collapsed_count
    reading = EMPTY_READING
    if row_count == 1:
        labels = [box for box in boxes if box.width > _MAX_ICON_ASPECT_RATIO * box.height] or boxes
        reading = join_in_reading_order({box: context.reader.read_box(context.before, box) for box in labels})
    description = (f"{row_count} lines " if row_count > 1 else "") + format_offset(
        offset, context.after.scale * context.reduction
    )
    after = context.after.clip_box(translate_box(before, *offset))
    return ChangeCandidate(
        "moved", before, after, reading, reading, description, offset=offset, is_frame=frames == [before]
    )
