"""Report one change per edit: a row instead of its cells, a cause instead of its side effects."""

from dsh_vision.diff.boxes import ZERO_OFFSET, pad_box
from dsh_vision.diff.classification.caret import is_caret
from dsh_vision.diff.classification.components import classify_component, find_line
from dsh_vision.diff.classification.regions import classify_region
from dsh_vision.diff.classification.styles import is_subpixel_shift
from dsh_vision.diff.displacement import Displacement
from dsh_vision.diff.grouping.controls import merge_by_frame
from dsh_vision.diff.grouping.merging import (
    merge_equally_restyled,
    merge_into_blocks,
    merge_recolored_fills,
    merge_rewrapped_lines,
)
from dsh_vision.diff.grouping.moves import convert_to_scrolled, get_width_change, group_moves
from dsh_vision.diff.grouping.occlusion import remove_behind_resized_dialogs, remove_covered_blocks
from dsh_vision.diff.grouping.outlines import merge_outlines
from dsh_vision.diff.options import HAIRLINE_PX, GroupingOptions
from dsh_vision.diff.pixel_comparator import SUPPORT_RADIUS_PX
from dsh_vision.diff.types import LOW_CONFIDENCE, Alignment, ChangeCandidate, ChangedRegion, Classification, DiffContext
from dsh_vision.evidence import ChangeKind
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes


def group_changes(
    context: DiffContext, alignment: Alignment, classification: Classification, residuals: list[ChangedRegion]
) -> list[ChangeCandidate]:
    """Return the edits from top to bottom, then the moves."""
    options = context.options.grouping
    residuals = [region for region in residuals if not is_caret(context, region.box)]
    classification = classification._replace(regions=_merge_regions(classification, residuals))
    candidates, regions = remove_behind_resized_dialogs(context, classification)
    classification = merge_outlines(context, classification._replace(candidates=candidates, regions=regions))
    classification = merge_by_frame(context, classification)
    candidates, regions = classification.candidates, classification.regions
    content_changes = [candidate for candidate in candidates if candidate.kind not in ("restyled", "moved")]
    candidates = [candidate for candidate in candidates if candidate not in content_changes]
    candidates += merge_rewrapped_lines(context, content_changes, alignment.forward.field)
    added = merge_into_blocks(context.after, _select_kind(candidates, "added"), options)
    removed = merge_into_blocks(context.before, _select_kind(candidates, "removed"), options)
    blocks = [
        *remove_covered_blocks(added, removed, alignment.backward.field, options),
        *remove_covered_blocks(removed, added, alignment.forward.field, options),
    ]
    moves = list(group_moves(context, classification._replace(candidates=candidates)))
    fills, restyled, regions = merge_recolored_fills(context, _select_kind(candidates, "restyled"), regions)
    edits = (
        _select_kind(candidates, "text")
        + _select_kind(candidates, "moved")
        + blocks
        + fills
        + merge_equally_restyled(context, restyled)
    )
    edits += [
        change
        for change in classification.frame_changes
        if not any(_is_covered_by_surface(context, change.box, edit) for edit in fills + blocks)
    ]
    if context.after.is_noisy and len(regions) > context.options.regions.max_region_count:
        box = context.after.clip_box(union_boxes(region.box for region in regions))
        edits.append(
            ChangeCandidate("restyled", context.before.clip_box(box), box, description=f"{len(regions)} areas")
        )
        regions = []
    minor_edits: list[ChangeCandidate] = []
    for region in regions:
        if edit := _explain_region(context, classification, region, edits, blocks):
            is_small = max(edit.box.width, edit.box.height) < context.after.line_height / 2
            (minor_edits if edit.confidence <= LOW_CONFIDENCE or is_small else edits).append(edit)
    edits += _summarize_minor_edits(minor_edits, options)
    edits = [convert_to_scrolled(context, moves, edit) for edit in edits]
    return sort_changes(edits) + moves


def sort_changes(changes: list[ChangeCandidate]) -> list[ChangeCandidate]:
    """Return `changes` from top to bottom, with the moves last."""
    return sorted(changes, key=lambda change: (change.kind == "moved", change.box.top, change.box.left))


def _summarize_minor_edits(edits: list[ChangeCandidate], options: GroupingOptions) -> list[ChangeCandidate]:
    if len(edits) <= options.max_minor_change_count:
        return edits
    box = union_boxes(edit.box for edit in edits)
    before, after = (
        box if any(side) else None for side in zip(*((edit.before, edit.after) for edit in edits), strict=True)
    )
    description = f"{len(edits)} small differences"
    return [ChangeCandidate("restyled", before, after, description=description, confidence=LOW_CONFIDENCE)]


def _merge_regions(classification: Classification, residuals: list[ChangedRegion]) -> list[ChangedRegion]:
    """Return one region for each difference. Without a layout shift, `residuals` decide which regions are real."""
    if classification.is_layout_shifted:
        return classification.regions + residuals
    regions, remaining = [], residuals
    for region in classification.regions:
        neighborhood = pad_box(region.box, SUPPORT_RADIUS_PX, SUPPORT_RADIUS_PX)
        if any(get_area(intersect_boxes(residual.box, region.box)) for residual in residuals):
            regions.append(region._replace(is_verified=True))
            remaining = [residual for residual in remaining if get_overlap_ratio(residual.box, neighborhood) < 1]
        elif any(get_area(intersect_boxes(candidate.box, neighborhood)) for candidate in classification.candidates):
            regions.append(region)
    return regions + remaining


def _explain_region(
    context: DiffContext,
    classification: Classification,
    region: ChangedRegion,
    edits: list[ChangeCandidate],
    blocks: list[ChangeCandidate],
) -> ChangeCandidate | None:
    """Return the change that `region` shows, or None if it belongs to one of `edits` or follows from a move."""
    pair = region.get_box_pair(context.before)
    if any(_is_covered_by_surface(context, pair.after, edit) for edit in edits):
        return None
    component = classify_component(context, pair) if region.is_verified else None
    if component and component.confidence <= LOW_CONFIDENCE:
        line = find_line(context.before, context.after, pair)
        if line and is_subpixel_shift(context, line):
            return None
    if component and not any(get_area(intersect_boxes(edit.box, component.box)) for edit in edits):
        return component
    if any(_is_part_of_edit(context, region, edit) for edit in edits):
        return None
    line_height = region.source.line_height
    is_shifted = classification.is_layout_shifted or any(
        get_area(intersect_boxes(pad_box(box, 2 * line_height, line_height), region.box))
        for move in classification.moves
        for box in (move.box, move.inverse.box)
    )
    if not classification.is_layout_shifted and any(
        _is_edge_of_moved_cell(context, region, move) for move in classification.moves
    ):
        return None
    edit = classify_region(context, region, is_shifted)
    if edit and _is_layout_side_effect(context, region, edit, blocks, classification.moves):
        return None
    if not edit and region.is_verified and not is_shifted:
        return ChangeCandidate("restyled", pair.before, pair.after, confidence=LOW_CONFIDENCE)
    return edit


def _is_edge_of_moved_cell(context: DiffContext, region: ChangedRegion, move: Displacement) -> bool:
    """Return whether `region` lies at the small surface, such as a table cell, from which an element has moved."""
    surface = context.before.find_surface(move.box)
    margin = max(map(abs, move.offset)) + SUPPORT_RADIUS_PX
    is_small = surface.height <= context.options.frames.max_control_line_heights * context.before.line_height
    return is_small and get_overlap_ratio(region.box, pad_box(surface, margin, margin)) > 0.5


def _is_covered_by_surface(context: DiffContext, box: Box, edit: ChangeCandidate) -> bool:
    """Return whether `edit` recolors or adds a surface that holds `box`, or that is most of the image."""
    is_page = edit.after is not None and get_area(edit.after) > get_area(context.after.box) / 2
    return edit.has_changed_surface and (is_page or get_overlap_ratio(box, edit.box) == 1)


def _select_kind(candidates: list[ChangeCandidate], kind: ChangeKind) -> list[ChangeCandidate]:
    return [candidate for candidate in candidates if candidate.kind == kind]


def _is_part_of_edit(context: DiffContext, region: ChangedRegion, edit: ChangeCandidate) -> bool:
    """Return whether `region` is next to `edit` and not much taller, as its button or its row's border is."""
    box = edit.before if region.source is context.before else edit.after
    is_in_row = box and intersect_boxes(box, region.box).height > 0 and region.box.height > box.height
    if edit.kind == "text" and is_in_row and region.box.width <= get_width_change(edit) + HAIRLINE_PX:
        return True  # the edge of a button that the text has pushed
    return any(
        region.box.height < neighborhood.height + 2 * region.source.line_height
        for neighborhood in _find_touching_neighborhoods(context, region, edit)
    )


def _is_layout_side_effect(
    context: DiffContext,
    region: ChangedRegion,
    candidate: ChangeCandidate,
    blocks: list[ChangeCandidate],
    displacements: list[Displacement],
) -> bool:
    """Return whether `region` is only the space of an added or removed block, its table, or a card that moved."""
    image, box = (context.before, candidate.before) if candidate.before else (context.after, candidate.box)
    moves = (move if candidate.before else move.inverse for move in displacements if move.offset != ZERO_OFFSET)
    moved_contents = [move.box for move in moves if get_overlap_ratio(move.box, box) == 1]
    is_at_block = any(_find_touching_neighborhoods(context, region, block) for block in blocks)
    if candidate.before and candidate.after:
        return is_at_block and bool(moved_contents)
    return is_at_block or any(get_overlap_ratio(image.find_surface(content), box) > 0.5 for content in moved_contents)


def _find_touching_neighborhoods(context: DiffContext, region: ChangedRegion, edit: ChangeCandidate) -> list[Box]:
    """Return the padded boxes of `edit`, in the coordinates of `region`, that intersect `region`."""
    source, target = (edit.before, edit.after) if region.source is context.before else (edit.after, edit.before)
    margin = region.source.line_height * (1 if source and target else 2)
    boxes = filter(None, (source, target and translate_box(target, *region.offset.inverse)))
    neighborhoods = (pad_box(box, 2 * margin, margin) for box in boxes)
    return [box for box in neighborhoods if get_area(intersect_boxes(box, region.box))]
