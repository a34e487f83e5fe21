"""Classify the elements and the areas between them, and discard what is ignored, a caret or noise."""

from dsh_vision.diff.boxes import ZERO_OFFSET, pad_box
from dsh_vision.diff.classification.background import find_background_regions
from dsh_vision.diff.classification.caret import is_caret
from dsh_vision.diff.classification.elements import classify_elements
from dsh_vision.diff.classification.ignored import is_ignored
from dsh_vision.diff.displacement import Displacement
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, HAIRLINE_PX
from dsh_vision.diff.types import Alignment, ChangeCandidate, Classification, DiffContext
from dsh_vision.diff.verification import has_evidence
from dsh_vision.segmentation.rows import group_rows


def classify_changes(context: DiffContext, alignment: Alignment, is_resized: bool) -> Classification:
    """`is_resized` states that the images differ in size, other than by their scale."""
    candidates, displacements = classify_elements(context, alignment)
    discarded = [each for each in candidates if is_ignored(context, each) or is_caret(context, each.box)]
    candidates = [candidate for candidate in candidates if candidate not in discarded]
    displacements = [
        displacement
        for displacement in displacements
        if not context.before.is_ignored(displacement.box) and not context.after.is_ignored(displacement.inverse.box)
    ]
    moves = [displacement for displacement in displacements if _is_move(context, displacement)]
    is_layout_shifted = is_resized or len(group_rows(moves)) > 1
    if context.tolerance.is_lossy and not is_layout_shifted:
        candidates = [candidate for candidate in candidates if _is_visible(context, alignment, candidate)]
    regions = [
        region for region in find_background_regions(context, displacements) if not is_caret(context, region.box)
    ]
    return Classification(candidates, discarded, regions, displacements, moves, is_layout_shifted)


def _is_move(context: DiffContext, displacement: Displacement) -> bool:
    """Return whether `displacement` exceeds the drift between scales, and is not a match among repeated shapes."""
    options, (box, offset) = context.options.classification, displacement
    if offset == ZERO_OFFSET or min(box.width, box.height) <= HAIRLINE_PX:
        return False
    if context.tolerance.is_rescaled:
        max_dx = HAIRLINE_PX + options.rescaled_drift_x_ratio * box.right
        max_dy = HAIRLINE_PX + options.rescaled_drift_y_ratio * box.bottom
        if abs(offset.dx) <= max_dx and abs(offset.dy) <= max_dy:
            return False
    return not context.tolerance.is_lossy or has_evidence(
        context.comparator, context.before, context.after, box, ZERO_OFFSET
    )


def _is_visible(context: DiffContext, alignment: Alignment, candidate: ChangeCandidate) -> bool:
    """Return whether the pixels confirm `candidate`. Noise alone can change a box, a reading or a measured color."""
    margin = ANTIALIASING_MARGIN_PX
    return any(
        # The predicted offset can come from a false match between similar lines, so the box must differ in place too.
        all(
            has_evidence(context.comparator, source.image, target.image, pad_box(box, margin, margin), offset)
            for offset in {source.field.predict_offset(box), ZERO_OFFSET}
        )
        for box, (source, target) in zip(candidate.reported_boxes, (alignment, alignment[::-1]), strict=True)
        if box
    )
