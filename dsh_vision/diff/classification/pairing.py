"""Pair the elements that have no exact match, by position and by text."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dsh_vision.diff.boxes import Offset, get_offset
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.segmented_image import Element, SegmentedImage
from dsh_vision.diff.text import get_text_similarity, normalize_text
from dsh_vision.diff.types import Alignment, BoxPair, DiffContext
from dsh_vision.geometry import get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.segmentation.box_arrays import get_overlaps, stack_boxes

# The terms of a pair's score. The same position adds 1, and the text similarity up to 1.
_MUTUAL_MATCH_SCORE = 2
_NEARBY_TEXT_SCORE, _DISTANT_TEXT_SCORE = 2, 0.9
_OVERLAP_TIEBREAK_SCORE, _RANK_TIEBREAK_SCORE = 0.2, 0.05


class _ScoredPair(NamedTuple):
    score: float
    before: Element
    after: Element
    offset: Offset


def pair_elements(context: DiffContext, alignment: Alignment) -> tuple[list[BoxPair], list[Element], list[Element]]:
    """Pair the unmatched elements greedily by score. Return the pairs and the unpaired elements of each image."""
    old, new = alignment.forward.unmatched, alignment.backward.unmatched
    min_overlap = context.options.pairing.min_fragment_overlap_ratio
    pairs = []
    unpaired = {*old, *new}
    scored_pairs = [*_pair_by_position(context, alignment, old, new), *_pair_by_text(context, alignment, old, new)]
    for _, before, after, offset in sorted(scored_pairs, key=lambda pair: -pair.score):
        if before not in unpaired or after not in unpaired:
            continue
        # A line can be one element in one image and several in the other.
        old_parts, new_parts = (
            [main, *(part for part in parts if part in unpaired and get_overlap_ratio(part.box, box) > min_overlap)]
            for main, parts, box in (
                (before, old, translate_box(after.box, *offset.inverse)),
                (after, new, translate_box(before.box, *offset)),
            )
        )
        unpaired -= {*old_parts, *new_parts}
        old_box, new_box = (union_boxes(part.box for part in parts) for parts in (old_parts, new_parts))
        pairs.append(BoxPair(old_box, new_box, offset))
    return pairs, list(filter(unpaired.__contains__, old)), list(filter(unpaired.__contains__, new))


def _pair_by_position(
    context: DiffContext, alignment: Alignment, old: list[Element], new: list[Element]
) -> Iterator[_ScoredPair]:
    """Yield the pairs that overlap at one of the neighbors' offsets."""
    options, (forward, backward) = context.options.pairing, alignment
    boxes = stack_boxes(element.box for element in new)
    for before in old:
        text = context.reader.read_box(context.before, before.box).text
        for rank, offset in enumerate(forward.field.rank_offsets(before.box)):
            x_overlaps, y_overlaps = get_overlaps(boxes, stack_boxes([translate_box(before.box, *offset)]))
            for index in np.flatnonzero((y_overlaps > 0) & (x_overlaps > -before.box.height)):
                after = new[index]
                similarity = get_text_similarity(text, context.reader.read_box(context.after, after.box).text)
                overlap_ratio = y_overlaps[index] / max(before.box.height, after.box.height)
                is_same_position = (
                    overlap_ratio > options.min_vertical_overlap_ratio
                    and x_overlaps[index] > 0
                    and (not rank or _is_plausible_offset(context, alignment, before, after, offset))
                    and _have_similar_surfaces(context, before, after, offset)
                )
                if is_same_position or similarity > options.min_edited_similarity_ratio:
                    matched_offsets = forward.approximate.get(before), backward.approximate.get(after)
                    is_mutual = matched_offsets == (offset, offset.inverse)
                    score = is_same_position + similarity + _MUTUAL_MATCH_SCORE * is_mutual
                    score = score + _OVERLAP_TIEBREAK_SCORE * overlap_ratio - _RANK_TIEBREAK_SCORE * rank
                    yield _ScoredPair(score, before, after, offset)


def _pair_by_text(
    context: DiffContext, alignment: Alignment, old: list[Element], new: list[Element]
) -> Iterator[_ScoredPair]:
    """Yield the pairs with equal text or, without text, with equal shapes, at any distance."""
    options, (forward, backward) = context.options.pairing, alignment

    def get_key(image: SegmentedImage, element: Element) -> object:
        text = normalize_text(context.reader.read_box(image, element.box).text)
        return text or (element.core.shape, element.core.tobytes())

    new_by_key = defaultdict(list)
    for after in new:
        new_by_key[get_key(context.after, after)].append(after)
    for before in old:
        expected = translate_box(before.box, *forward.field.predict_offset(before.box))
        is_label = len(context.reader.read_box(context.before, before.box).text) <= options.max_label_character_count
        for after in new_by_key[get_key(context.before, before)]:
            dx, dy = map(abs, get_offset(expected, after.box))
            is_nearby = dx + dy < options.max_nearby_element_heights * before.box.height or (
                dy <= ANTIALIASING_MARGIN_PX and before not in forward.approximate
            )
            is_matched = before in forward.approximate or after in backward.approximate
            # The same label in a removed row and in an added row has not moved.
            if is_nearby or not (is_matched or (is_label and _shares_row(before, old) and _shares_row(after, new))):
                score = (_NEARBY_TEXT_SCORE if is_nearby else _DISTANT_TEXT_SCORE) + 1 / (5 + dx + dy)
                yield _ScoredPair(score, before, after, get_offset(before.core_box, after.core_box))


def _shares_row(element: Element, elements: list[Element]) -> bool:
    return any(other is not element and intersect_boxes(element.box, other.box).height > 0 for other in elements)


def _is_plausible_offset(
    context: DiffContext, alignment: Alignment, before: Element, after: Element, offset: Offset
) -> bool:
    """Return whether the backward field predicts `offset`, or an element just above or below `before` has it."""
    radius = context.options.pairing.neighborhood_line_heights * context.before.line_height
    return offset == alignment.backward.field.predict_offset(after.box).inverse or any(
        other_offset == offset
        and intersect_boxes(before.box, other.box).width > 0
        and abs(other.box.top - before.box.top) < radius
        for other, other_offset in alignment.forward.exact.items()
    )


def _have_similar_surfaces(context: DiffContext, before: Element, after: Element, offset: Offset) -> bool:
    """Return False for a line and the dialog that now covers it."""
    old = translate_box(context.before.find_surface(before.box), *offset)
    new = context.after.find_surface(after.box)
    shorter, taller = sorted((old.height, new.height))
    equal_edge_count = sum(abs(distance) <= ANTIALIASING_MARGIN_PX for distance in np.subtract(old, new).tolist())
    return taller < context.options.pairing.max_surface_height_ratio * shorter or equal_edge_count > 1
