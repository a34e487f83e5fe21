"""Merge the candidates of one kind that belong together: a row's cells, a paragraph's lines, a fill and its text."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dsh_vision.diff.boxes import pad_box
from dsh_vision.diff.displacement import DisplacementField
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, HAIRLINE_PX, GroupingOptions
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.diff.text import EMPTY_READING, count_word_edits, join_in_reading_order
from dsh_vision.diff.types import ChangeCandidate, ChangedRegion, DiffContext
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, translate_box, union_boxes
from dsh_vision.segmentation.box_arrays import Boxes, find_touching_pairs, get_overlaps, label_clusters, stack_boxes


def find_touching_groups(boxes: list[Box], can_link: Callable[[int, int], bool] | None = None) -> list[list[int]]:
    """Return the indexes of each connected group of `boxes`, linking those that touch and satisfy `can_link`."""
    links = [
        link
        for link in np.transpose(find_touching_pairs(stack_boxes(boxes))).tolist()
        if not can_link or can_link(*link)
    ]
    first, second = np.array(links, int).reshape(-1, 2).T
    groups = defaultdict(list)
    for index, label in enumerate(label_clusters(len(boxes), first, second).tolist()):
        groups[label].append(index)
    return list(groups.values())


def merge_candidates(parts: list[ChangeCandidate]) -> ChangeCandidate:
    """Return the first of `parts` with the boxes, text and lowest confidence of them all."""
    old = {part.before: part.old_reading for part in parts if part.before}
    new = {part.after: part.new_reading for part in parts if part.after}
    return replace(
        parts[0],
        before=union_boxes(old) if old else None,
        after=union_boxes(new) if new else None,
        old_reading=join_in_reading_order(old),
        new_reading=join_in_reading_order(new),
        confidence=min(part.confidence for part in parts),
    )


def merge_rewrapped_lines(
    context: DiffContext, candidates: list[ChangeCandidate], forward: DisplacementField
) -> list[ChangeCandidate]:
    """Merge the lines of a paragraph if most of their edits are words that wrapped to an adjacent line."""
    options = context.options.grouping
    margin = round(options.paragraph_margin_line_heights * context.after.line_height)
    boxes = [part.after or translate_box(part.box, *forward.predict_offset(part.box)) for part in candidates]
    result: list[ChangeCandidate] = []
    for group in find_touching_groups([pad_box(box, 0, margin) for box in boxes]):
        parts = [candidates[index] for index in group]
        paragraph = merge_candidates(parts)
        old, new = paragraph.old_reading.text, paragraph.new_reading.text
        line_edit_count = sum(count_word_edits(part.old_reading.text, part.new_reading.text) for part in parts)
        if not (old and new and count_word_edits(old, new) < options.max_rewrap_edit_ratio * line_edit_count):
            result += parts
        elif old == new:
            result.append(replace(paragraph, kind="restyled", description="wrapped otherwise"))
        else:
            result.append(replace(paragraph, kind="text"))
    return result


def merge_into_blocks(
    image: SegmentedImage, candidates: list[ChangeCandidate], options: GroupingOptions
) -> list[ChangeCandidate]:
    """Merge added (or removed) `candidates` that share a new surface, a row or a paragraph of `image`."""
    if not candidates:
        return []
    changed = stack_boxes(candidate.box for candidate in candidates)
    unchanged = stack_boxes(
        element.box
        for element in image.elements
        if element.box.height > HAIRLINE_PX and not _overlaps_any(element.box, changed)
    )

    def find_new_card(box: Box) -> Box | None:
        surface = image.find_surface(box)
        is_card = get_area(surface) < options.max_card_area_ratio * get_area(image.box) and image.is_enclosed(surface)
        max_unchanged_area = options.max_card_matched_ratio * _sum_overlap_areas(surface, changed)
        return surface if is_card and _sum_overlap_areas(surface, unchanged) < max_unchanged_area else None

    def merge_adjacent(
        parts: list[ChangeCandidate], x_margin: int, y_margin: int, min_count: int = 1
    ) -> list[ChangeCandidate]:
        index_groups = find_touching_groups(
            [pad_box(part.box, x_margin, y_margin) for part in parts],
            lambda first, second: not _overlaps_any(union_boxes([parts[first].box, parts[second].box]), unchanged),
        )
        groups = [[parts[index] for index in group] for group in index_groups]
        return [part for group in groups for part in ([merge_candidates(group)] if len(group) >= min_count else group)]

    cards = [find_new_card(candidate.box) for candidate in candidates]
    boxes = [card or candidate.box for card, candidate in zip(cards, candidates, strict=True)]
    inset = -ANTIALIASING_MARGIN_PX  # adjacent cards share a border, and must stay separate
    interiors = [pad_box(card, inset, inset) if card else box for card, box in zip(cards, boxes, strict=True)]
    blocks = []
    for group in find_touching_groups(interiors):
        block = merge_candidates([candidates[index] for index in group])
        box = union_boxes(boxes[index] for index in group)
        is_card = any(cards[index] for index in group)
        blocks.append(
            replace(block, before=block.before and box, after=block.after and box, has_changed_surface=is_card)
        )
    line_height = image.line_height
    rows = merge_adjacent(blocks, image.size[0], inset)
    paragraphs = merge_adjacent(rows, line_height, round(options.block_margin_line_heights * line_height))
    return merge_adjacent(paragraphs, line_height, 2 * line_height, options.min_block_row_count)


def merge_recolored_fills(
    context: DiffContext, restyled: list[ChangeCandidate], regions: list[ChangedRegion]
) -> tuple[list[ChangeCandidate], list[ChangeCandidate], list[ChangedRegion]]:
    """Merge each recolored fill with the elements on it. Return those, and the remaining `restyled` and `regions`."""
    min_overlap = context.options.grouping.min_fill_overlap_ratio
    fills, remaining_regions = [], []
    for region in regions:
        contents = [
            candidate
            for candidate in restyled
            if region.source is context.after and get_overlap_ratio(candidate.box, region.box) > min_overlap
        ]
        if votes := Counter((part.description, part.offset) for part in contents if part.has_changed_surface):
            restyled = [candidate for candidate in restyled if candidate not in contents]
            description, offset = max(votes, key=votes.__getitem__)
            before = context.before.clip_box(translate_box(region.box, *offset.inverse))
            fill = _merge_with_text(context, contents)
            fills.append(
                replace(fill, before=before, after=region.box, description=description, has_changed_surface=True)
            )
        else:
            remaining_regions.append(region)
    return fills, restyled, remaining_regions


def merge_equally_restyled(context: DiffContext, restyled: list[ChangeCandidate]) -> list[ChangeCandidate]:
    """Merge candidates with the same description if they are adjacent, or numerous enough to be a theme change."""
    line_height = context.after.line_height
    result = []
    for description in dict.fromkeys(candidate.description for candidate in restyled):
        parts = [candidate for candidate in restyled if candidate.description == description]
        if description and len(parts) >= context.options.grouping.min_theme_element_count:
            result.append(_merge_with_text(context, parts))
        else:
            groups = find_touching_groups([pad_box(part.box, line_height, line_height // 2) for part in parts])
            result += [_merge_with_text(context, [parts[index] for index in group]) for group in groups]
    return result


def _merge_with_text(context: DiffContext, parts: list[ChangeCandidate]) -> ChangeCandidate:
    """Merge restyled `parts` and recognize their text, unless they are too many to quote."""
    if len(parts) > context.options.grouping.max_quoted_line_count:
        return replace(merge_candidates(parts), old_reading=EMPTY_READING, new_reading=EMPTY_READING)

    def add_text(part: ChangeCandidate) -> ChangeCandidate:
        if part.old_reading.text or part.new_reading.text:
            return part
        assert part.before
        reading = context.reader.read_box(context.before, part.before)
        return replace(part, old_reading=reading, new_reading=reading)

    return merge_candidates(list(map(add_text, parts)))


def _sum_overlap_areas(box: Box, boxes: Boxes) -> int:
    widths, heights = get_overlaps(boxes, stack_boxes([box]))
    return int(widths.clip(0) @ heights.clip(0))


def _overlaps_any(box: Box, boxes: Boxes) -> bool:
    widths, heights = get_overlaps(boxes, stack_boxes([box]))
    return bool(((widths > ANTIALIASING_MARGIN_PX) & (heights > ANTIALIASING_MARGIN_PX)).any())
