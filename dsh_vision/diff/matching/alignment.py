"""Propagate the anchors' offsets to all other elements."""

from collections import defaultdict
from math import inf

import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, Offset
from dsh_vision.diff.displacement import DisplacementField
from dsh_vision.diff.matching.anchors import refine_offset
from dsh_vision.diff.options import AlignmentOptions
from dsh_vision.diff.segmented_image import Element, SegmentedImage, crop_both
from dsh_vision.diff.types import Alignment, Anchor, DiffContext, Matches
from dsh_vision.geometry import get_area, intersect_boxes, translate_box
from dsh_vision.images.operations import Pixels, crop
from dsh_vision.segmentation.box_arrays import find_pairs_between, stack_boxes

type _Offsets = dict[Element, Offset]


def align_elements(context: DiffContext, anchors: list[Anchor]) -> Alignment:
    """Match the elements of the later image, then those of the earlier image consistently with them."""
    before, after = context.before, context.after
    seeds = {anchor.after: anchor.offset.inverse for anchor in anchors}
    new_approximate, new_exact = _propagate_offsets(context, after, before, seeds, {})
    sources = _group_by_target(after, before, new_approximate)
    seeds = {element: new_approximate[parts[0]].inverse for element, parts in sources.items()}
    old_approximate, old_exact = _propagate_offsets(context, before, after, seeds, new_approximate)
    old_exact = _remove_partial_matches(before, after, old_exact, new_exact)
    new_exact = _remove_partial_matches(after, before, new_exact, old_exact)

    def create_matches(image: SegmentedImage, approximate: _Offsets, exact: _Offsets) -> Matches:
        field = DisplacementField.from_matches(image, approximate, context.options.displacement)
        return Matches(image, approximate, exact, field)

    return Alignment(
        create_matches(before, old_approximate, old_exact), create_matches(after, new_approximate, new_exact)
    )


def _propagate_offsets(
    context: DiffContext, source: SegmentedImage, target: SegmentedImage, seeds: _Offsets, target_offsets: _Offsets
) -> tuple[_Offsets, _Offsets]:
    """Search for each element of `source` at its neighbors' offsets. Return the approximate and the exact matches.

    No area of `target` is matched twice, and the hypothesis with the nearest neighbor has priority: in a column of
    equal cells, each matches in its own row, and the cell of an inserted row stays unmatched.
    """
    options = context.options.alignment
    occupancy = target.create_mask(element.box for element in target_offsets)

    def get_occupancy(element: Element, offset: Offset) -> Pixels:
        return crop(occupancy, target.clip_box(translate_box(element.box, *offset)))

    def is_exact_match(element: Element, offset: Offset) -> bool:
        crops = crop_both(source.expand_box(element.box, 1), offset, source, target)
        min_area = options.min_visible_ratio * get_area(element.box)
        return crops is not None and crops[0][..., 0].size >= min_area and context.tolerance.are_equal(*crops)

    approximate = dict(seeds)
    exact = {element: offset for element, offset in seeds.items() if is_exact_match(element, offset)}
    for element, offset in seeds.items():
        get_occupancy(element, offset)[:] = 1
    field = DisplacementField.from_matches(source, seeds, context.options.displacement)
    hypotheses = [
        (distance, offset, element)
        for element in source.elements
        if element not in seeds
        for offset, distance in _propose_offsets(element, field, options).items()
    ]
    for _, offset, element in sorted(hypotheses, key=lambda hypothesis: hypothesis[0]):
        if element in approximate or np.count_nonzero(get_occupancy(element, offset)) > get_area(element.box) / 2:
            continue
        if match := next((rounded for rounded in _list_roundings(offset) if is_exact_match(element, rounded)), None):
            exact[element] = match
        if match := match or refine_offset(element, offset, source, target):
            approximate[element] = match
            get_occupancy(element, match)[:] = 1
    return approximate, exact


def _propose_offsets(element: Element, field: DisplacementField, options: AlignmentOptions) -> dict[Offset, float]:
    """Return the offsets to try for `element`, each with the distance of the nearest neighbor that has it."""
    distances: dict[Offset, float] = {}
    for distance, offset in field.find_neighbors(element.box):
        distances.setdefault(offset, distance)
    ranked = list(distances.items())
    # A table cell moves vertically with its row and horizontally with its column.
    for row_offset, row_distance in ranked[: options.row_neighbor_count]:
        for column_offset, column_distance in ranked[: options.column_neighbor_count]:
            offset = Offset(column_offset.dx, row_offset.dy)
            distances[offset] = min(distances.get(offset, inf), (row_distance + column_distance) / 2)
    return {ZERO_OFFSET: inf} | distances


def _list_roundings(offset: Offset) -> list[Offset]:
    """Return `offset` and its vertical neighbors: with fractional row heights, each line is rounded separately."""
    dx, dy = offset
    return [offset] if offset == ZERO_OFFSET else [offset, Offset(dx, dy - 1), Offset(dx, dy + 1)]


def _group_by_target(source: SegmentedImage, target: SegmentedImage, offsets: _Offsets) -> dict[Element, list[Element]]:
    """Map each element of `target` to the elements of `source` that `offsets` translate onto it."""
    elements = [element for element in source.elements if element in offsets]
    boxes = [translate_box(element.box, *offsets[element]) for element in elements]
    index_pairs = find_pairs_between(stack_boxes(boxes), stack_boxes(element.box for element in target.elements))
    groups: defaultdict[Element, list[Element]] = defaultdict(list)
    for source_index, target_index in np.unique(np.transpose(index_pairs), axis=0).tolist():
        box, match = boxes[source_index], target.elements[target_index]
        if get_area(intersect_boxes(box, match.box)) > min(get_area(box), get_area(match.box)) / 2:
            groups[match].append(elements[source_index])
    return groups


def _remove_partial_matches(
    source: SegmentedImage, target: SegmentedImage, exact: _Offsets, target_exact: _Offsets
) -> _Offsets:
    """Remove from `exact` the elements that match only a part of a changed element, as `Save` does in `Save all`."""
    groups = _group_by_target(source, target, exact)
    partial = {part for match, parts in groups.items() if match not in target_exact for part in parts}
    return {element: offset for element, offset in exact.items() if element not in partial}
