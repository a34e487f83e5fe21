"""Discard differences in a page that a dialog or a menu has only covered or uncovered."""

from typing import NamedTuple

from dsh_vision.diff.boxes import ZERO_OFFSET, pad_box
from dsh_vision.diff.displacement import Displacement, DisplacementField
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, GroupingOptions
from dsh_vision.diff.types import ChangeCandidate, ChangedRegion, Classification, DiffContext
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes


class _ResizedDialog(NamedTuple):
    before: Box
    after: Box
    line_height: int
    options: GroupingOptions

    def has_crossed(self, box: Box) -> bool:
        """Return whether the dialog's edge or shadow can have moved across `box`."""
        shadow = self.options.dialog_shadow_line_heights * self.line_height
        is_near = get_overlap_ratio(box, pad_box(union_boxes([self.before, self.after]), shadow, shadow)) > 0
        return is_near and get_overlap_ratio(box, intersect_boxes(self.before, self.after)) < 1

    def occludes(self, candidate: ChangeCandidate) -> bool:
        """Return whether `candidate` is on the page behind the dialog, or is a fragment of the dialog's border."""
        is_fragment = max(len(candidate.old_reading.text), len(candidate.new_reading.text)) <= 1
        margin = self.line_height // 2 if is_fragment else 0
        return all(
            self.has_crossed(pad_box(box, margin, margin))
            and get_overlap_ratio(box, pad_box(dialog, -margin, -margin)) < self.options.min_dialog_overlap_ratio
            for box, dialog in ((candidate.before, self.before), (candidate.after, self.after))
            if box
        )


def remove_behind_resized_dialogs(
    context: DiffContext, classification: Classification
) -> tuple[list[ChangeCandidate], list[ChangedRegion]]:
    candidates, regions = classification.candidates, classification.regions
    for dialog in _find_resized_dialogs(context, classification.moves):
        candidates = [candidate for candidate in candidates if not dialog.occludes(candidate)]
        regions = [region for region in regions if not dialog.has_crossed(region.box)]
    return candidates, regions


def remove_covered_blocks(
    blocks: list[ChangeCandidate], covers: list[ChangeCandidate], field: DisplacementField, options: GroupingOptions
) -> list[ChangeCandidate]:
    """Remove the `blocks` that lie under a larger surface among `covers`, which are in the other image."""
    surfaces = [cover.box for cover in covers if cover.has_changed_surface]

    def is_covered(box: Box) -> bool:
        min_area = options.min_cover_area_ratio * get_area(box)
        is_under = any(get_overlap_ratio(box, surface) > 0.5 and get_area(surface) > min_area for surface in surfaces)
        return is_under and field.predict_offset(box) == ZERO_OFFSET

    return [block for block in blocks if not is_covered(block.box)]


def _find_resized_dialogs(context: DiffContext, displacements: list[Displacement]) -> list[_ResizedDialog]:
    """Return the enclosed surfaces that grew or shrank at both the top and the bottom, as a centered dialog does."""
    before, after, options = context.before, context.after, context.options.grouping
    surface_pairs = {
        (before.find_surface(box), after.find_surface(target))
        for box, offset in displacements
        if offset != ZERO_OFFSET and after.clip_box(target := translate_box(box, *offset)) == target
    }
    return [
        _ResizedDialog(old, new, after.line_height, options)
        for old, new in surface_pairs
        if before.is_enclosed(old)
        and after.is_enclosed(new)
        and (new.top - old.top) * (new.bottom - old.bottom) < -(ANTIALIASING_MARGIN_PX**2)
        and old.height > options.min_dialog_line_heights * before.line_height
        and min(get_overlap_ratio(old, new), get_overlap_ratio(new, old)) > 0.5
    ]
