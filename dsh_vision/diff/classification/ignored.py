"""Decide whether ignored boxes cover a candidate."""

from dsh_vision.diff.boxes import ZERO_OFFSET, make_relative
from dsh_vision.diff.segmented_image import crop_both
from dsh_vision.diff.types import ChangeCandidate, DiffContext
from dsh_vision.geometry import get_area, intersect_boxes, union_boxes
from dsh_vision.images.operations import crop


def is_ignored(context: DiffContext, candidate: ChangeCandidate) -> bool:
    """Return whether `candidate` lies in an ignored box of either image, or differs only inside ignored boxes."""
    before, after = candidate.reported_boxes
    if (before and context.before.is_ignored(before)) or (after and context.after.is_ignored(after)):
        return True
    union = union_boxes(filter(None, (candidate.before, candidate.after)))
    ignored_parts = [part for box in context.after.ignored_boxes if get_area(part := intersect_boxes(union, box))]
    if not ignored_parts or not (crops := crop_both(union, ZERO_OFFSET, context.after, context.before)):
        return False
    differs = context.tolerance.get_distance(*crops) > context.tolerance.noise_levels
    for part in ignored_parts:
        crop(differs, make_relative(part, union))[:] = False
    return not differs.any()
