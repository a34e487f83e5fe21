"""Grouping of glyphs into text lines. A line ends at a wide gap or a merge barrier."""

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, translate_box
from dsh_vision.images.operations import Ints, Pixels, crop, find_spans, get_size
from dsh_vision.segmentation.box_arrays import (
    Boxes,
    find_pairs_between,
    find_touching_pairs,
    get_heights,
    get_overlaps,
    get_weighted_median,
    get_widths,
    merge_linked_boxes,
    merge_padded_boxes,
    stack_boxes,
    unstack_boxes,
)
from dsh_vision.segmentation.components import Components
from dsh_vision.segmentation.options import DEFAULT_OPTIONS, LineGroupingOptions

MIN_LINE_HEIGHT_PX = 5
DEFAULT_LINE_HEIGHT_PX = 12.0


def group_lines(components: Components, options: LineGroupingOptions = DEFAULT_OPTIONS.lines) -> list[Box]:
    """Return the box of each text line, in no particular order."""
    glyphs, glyph_height = components.glyphs, components.glyph_height
    min_barrier_height = options.min_barrier_height_glyph_heights * glyph_height
    tall_separators = [box for box in components.separators if box.height > min_barrier_height]
    barriers = stack_boxes(tall_separators + components.merge_barriers)
    is_tall = get_heights(glyphs) > options.min_tall_glyph_heights * glyph_height
    words = _merge_neighbors(glyphs[~is_tall], options.max_letter_gap_line_heights, barriers, options)
    words = _merge_neighbors(words, options.max_narrow_gap_line_heights, barriers, options)
    boxes = np.concatenate([words, _split_touching_glyphs(glyphs[is_tall], words, components, options)])
    boxes = _merge_neighbors(boxes, options.max_narrow_gap_line_heights, barriers, options)
    oversized: list[Box] = []
    for iteration in range(options.max_iteration_count):  # each makes lines taller, which widens their merge radius
        is_oversized = get_heights(boxes) > options.max_line_height_glyph_heights * glyph_height
        oversized += unstack_boxes(boxes[is_oversized])
        boxes = boxes[~is_oversized]
        previous_count = len(boxes)
        boxes = _attach_marks(boxes, barriers, glyph_height, options, require_vertical_overlap=iteration < 2)
        boxes = _merge_neighbors(boxes, options.max_word_gap_line_heights, barriers, options)
        if len(boxes) == previous_count and iteration >= 2:
            break
    boxes = _merge_overlapping_halves(_merge_isolated_marks(boxes, glyph_height))
    line_height = estimate_line_height(boxes)
    return oversized + [
        line for box in unstack_boxes(boxes) for line in _split_touching_lines(box, components, line_height, options)
    ]


def trim_compression_noise(box: Box, edges: Pixels, options: LineGroupingOptions) -> list[Box]:
    """Return the parts of a line's `box` with strong edges. JPEG noise and faint stripes extend and join lines."""
    line_edges = crop(edges, box)
    is_strong: Pixels = line_edges > min(options.max_noise_levels, line_edges.max() // 4)
    _, _, width, height = cv2.boundingRect(is_strong.view(np.uint8))
    if not width:
        return [box]
    spans = find_spans(is_strong.max(axis=0))
    is_gap = spans[1:, 0] - spans[:-1, 1] > 1.5 * options.max_word_gap_line_heights * height
    if line_edges.shape[1] - width <= 1 and len(line_edges) - height <= 1 and not is_gap.any():
        return [box]
    bounds = np.stack([spans[np.append(True, is_gap), 0], spans[np.append(is_gap, True), 1]], axis=1)
    parts = (_shrink_box(Box(left, 0, right, len(line_edges)), is_strong) for left, right in bounds.tolist())
    return [translate_box(expand_box(part, 1, get_size(line_edges)), box.left, box.top) for part in parts]


def estimate_line_height(boxes: Boxes) -> float:
    """Return the median height of the lines in `boxes`, weighted by width, in pixels."""
    lines = boxes[get_heights(boxes) > MIN_LINE_HEIGHT_PX]
    return get_weighted_median(get_heights(lines), get_widths(lines)) if len(lines) else DEFAULT_LINE_HEIGHT_PX


def _split_touching_glyphs(tall: Boxes, words: Boxes, components: Components, options: LineGroupingOptions) -> Boxes:
    """Split each `tall` component that is a descender touching the next line, at its neck between adjacent `words`."""
    glyph_height, edges = components.glyph_height, components.edges
    words = words[(get_heights(words) > 0.7 * glyph_height) & (get_widths(words) > 2.4 * get_heights(words))]
    radius = int(2.5 * glyph_height)
    tall_indexes, word_indexes = find_pairs_between(tall + np.array([-radius, 0, radius, 0]), words)
    adjacent = words[word_indexes]
    is_overlapping = get_overlaps(tall[tall_indexes], adjacent)[1] > np.maximum(3, 0.25 * get_heights(adjacent))
    max_neck_width = max(4, options.max_neck_width_glyph_heights * glyph_height)
    parts: list[Box] = []
    for index, box in enumerate(unstack_boxes(tall)):
        lines = adjacent[is_overlapping & (tall_indexes == index)]
        top, bottom = (int(lines[:, 3].min()) - 1, int(lines[:, 1].max()) + 2) if len(lines) else (0, 0)
        top, bottom = max(top, box.top + 3), min(bottom, box.bottom - 3)
        row_widths = np.count_nonzero(edges[top:bottom, box.left : box.right], axis=1) if top < bottom else []
        if len(row_widths) and min(row_widths) <= max_neck_width and bottom - top < glyph_height + 3:
            split_y = top + int(np.argmin(row_widths + np.abs(np.linspace(-1, 1, len(row_widths)))))
            parts += _split_box(box, split_y, edges)
        else:
            parts.append(box)
    return stack_boxes(parts)


def _find_neighbors(boxes: Boxes, dx_heights: float, dy_heights: float, barriers: Boxes) -> tuple[Ints, Ints]:
    """Return pairs of `boxes` that touch when padded by multiples of their heights, with no barrier between."""
    padding = np.ceil(get_heights(boxes)[:, None] * [dx_heights, dy_heights]).astype(np.int64)
    first, second = find_touching_pairs(boxes + np.hstack([-padding, padding]))
    if not len(barriers):
        return first, second
    a, b = boxes[first], boxes[second]
    gap_left = np.minimum(a[:, 2], b[:, 2])
    gap_right = np.maximum(a[:, 0], b[:, 0])
    wide_indexes = np.flatnonzero(gap_right - gap_left > 2)
    gaps = np.stack([gap_left + 1, a[:, 1] + 2, gap_right - 1, a[:, 1] + 2], axis=1)[wide_indexes]
    blocked = wide_indexes[find_pairs_between(gaps, barriers)[0]]
    return np.delete(first, blocked), np.delete(second, blocked)


def _merge_neighbors(boxes: Boxes, max_gap_heights: float, barriers: Boxes, options: LineGroupingOptions) -> Boxes:
    """Merge horizontally adjacent `boxes` of similar height."""
    first, second = _find_neighbors(boxes, max_gap_heights * 0.7, 0, barriers)
    a, b = boxes[first], boxes[second]
    overlap_x, overlap_y = get_overlaps(a, b)
    shorter, taller = np.minimum(get_heights(a), get_heights(b)), np.maximum(get_heights(a), get_heights(b))
    should_merge = (
        (overlap_y >= options.min_vertical_overlap_ratio * shorter)
        & (taller <= options.max_height_ratio * shorter + 1)
        & (-overlap_x <= max_gap_heights * taller)
    )
    # A word with neither ascender nor descender, such as `was`, next to a line that has both.
    should_merge |= (
        (np.minimum(get_widths(a) / get_heights(a), get_widths(b) / get_heights(b)) > 2)
        & (overlap_y >= shorter)
        & (taller <= options.max_lowercase_height_ratio * shorter)
        & (-overlap_x <= 0.6 * max_gap_heights * taller)
    )
    # One box inside the other.
    narrower = np.minimum(get_widths(a), get_widths(b))
    should_merge |= (overlap_y >= 0.8 * shorter) & (overlap_x >= 0.8 * narrower) & (taller <= 4 * shorter)
    return merge_linked_boxes(boxes, first[should_merge], second[should_merge])


def _attach_marks(
    boxes: Boxes, barriers: Boxes, glyph_height: float, options: LineGroupingOptions, *, require_vertical_overlap: bool
) -> Boxes:
    """Merge each dot, accent, dash or underline with exactly one taller neighbor, so that it cannot link two lines.

    Set `require_vertical_overlap` while lines are still fragments, when a comma can be nearer to the next line.
    """
    word_gap = options.max_word_gap_line_heights
    first, second = _find_neighbors(boxes, word_gap, options.max_mark_distance_line_heights, barriers)
    is_swapped = get_heights(boxes)[first] > get_heights(boxes)[second]
    mark_indexes, line_indexes = np.where(is_swapped, second, first), np.where(is_swapped, first, second)
    marks, lines = boxes[mark_indexes], boxes[line_indexes]
    overlap_x, overlap_y = get_overlaps(marks, lines)
    mark_height, mark_width = get_heights(marks), get_widths(marks)
    line_height, line_width = get_heights(lines), get_widths(lines)
    is_wide_line = line_width > 1.5 * line_height  # a square can be an avatar, and the name beside it is not a mark
    is_below = marks[:, 1] > lines[:, 1]
    is_small = mark_height <= options.max_mark_height_line_heights * line_height
    is_small &= mark_width <= np.where(is_wide_line, 1.5, 0.7) * line_height
    is_accent = (mark_width <= 0.7 * line_height) & (mark_height <= 0.38 * line_height)
    is_small &= (overlap_y > 0) | is_accent & (not require_vertical_overlap)
    is_small &= (overlap_y > 0) | ~is_below | (line_width < 1.4 * line_height)  # text has no dots below it
    is_flat = (mark_height <= 0.3 * line_height) & (mark_height <= mark_width / 2.4)
    is_flat |= mark_height <= 0.15 * line_height + 1.5
    is_flat &= mark_width <= 4 * line_height
    is_inside = (overlap_x >= mark_width) & (overlap_y >= mark_height)
    max_gap = np.where(is_wide_line | (mark_height < 0.3 * line_height), word_gap, 0.45)
    # A box that is small relative to an avatar or a picture can be a word relative to the page.
    is_picture = (line_width < 1.5 * line_height) & (line_height > 2.5 * glyph_height)
    max_gap[is_picture & (mark_height > 0.7 * glyph_height)] = 0.12
    is_adjacent = -overlap_x <= max_gap * line_height
    is_adjacent &= -overlap_y <= np.where(overlap_x > -0.5 * line_height, 0.3, 0.15) * line_height + 0.5
    eligible = np.flatnonzero((is_small | is_flat) & is_adjacent | is_inside)
    # An underscore lies below its line, so the line above is preferred. A comma overlaps its own line vertically.
    cost = (-overlap_x).clip(min=0) + (mark_height - overlap_y).clip(min=0) * np.where(is_flat & is_below, 2, 4)
    cost += np.where((overlap_y <= 0) & ~is_flat, 2 * line_height, 0)
    eligible = eligible[np.lexsort((cost[eligible], mark_indexes[eligible]))]
    best = eligible[np.diff(mark_indexes[eligible], prepend=-1) != 0]
    return merge_linked_boxes(boxes, mark_indexes[best], line_indexes[best])


def _merge_isolated_marks(boxes: Boxes, glyph_height: float) -> Boxes:
    """Merge adjacent marks that have no letter nearby, to form `=`, `:`, `...` or `三`."""
    is_mark = get_heights(boxes) < 0.6 * glyph_height
    merged = merge_padded_boxes(boxes[is_mark], int(0.5 * glyph_height), int(0.25 * glyph_height))
    return np.concatenate([boxes[~is_mark], merged])


def _merge_overlapping_halves(boxes: Boxes) -> Boxes:
    """Merge the upper and lower strokes of a short Chinese headline: they resemble two lines, but overlap."""
    first, second = find_touching_pairs(boxes)
    a, b = boxes[first], boxes[second]
    overlap_x, overlap_y = get_overlaps(a, b)
    wider, shorter = np.maximum(get_widths(a), get_widths(b)), np.minimum(get_heights(a), get_heights(b))
    should_merge = (overlap_x > 0.7 * wider) & (overlap_y >= np.maximum(3, 0.1 * shorter)) & (wider < 12 * shorter)
    return merge_linked_boxes(boxes, first[should_merge], second[should_merge])


def _split_touching_lines(
    box: Box, components: Components, line_height: float, options: LineGroupingOptions, is_stacked: bool = False
) -> list[Box]:
    """Split `box` recursively at the valleys of its row profile. `is_stacked` marks part of a narrow column."""
    width, height = box.width, box.height
    margin = max(6, int(0.35 * line_height))
    if height < 3 * margin:
        return [box]
    profile = np.square(crop(components.edges, box), dtype=np.float32).sum(axis=1)  # squared, to suppress noise
    peak_above, peak_below = np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1]
    lower_peak = np.minimum(peak_above, peak_below)
    depth = profile / lower_peak.clip(min=1)
    margin = max(margin, min(int(0.6 * line_height), height // 3))
    # In a box just tall enough for two lines, descenders and ascenders fill much of the valley.
    is_double = height > (1.3 if width > 9 * height else 1.7) * line_height and width > 5 * height
    max_depth = options.max_double_line_valley_depth_ratio if is_double else options.max_valley_depth_ratio
    valleys = find_spans(depth[margin:-margin] < max_depth)
    # A headline of one or two characters also has valleys, but not one per line height.
    is_stacked = is_stacked or (len(valleys) > 1 and 0.7 < height / (len(valleys) + 1) / line_height < 1.6)
    if not len(valleys):
        return [box]
    offset = margin + int(valleys[np.diff(valleys).argmax()].mean())
    split_y = box.top + offset
    if depth[offset] > 0.08 and _get_crossed_ratio(components.glyphs, box, split_y) > options.max_crossed_glyph_ratio:
        return [box]  # the valley is inside the letters of a headline
    halves = _split_box(box, split_y, components.edges)
    letter_counts = [_count_letters(components, half, options) for half in halves]
    is_caption = not depth[offset] and letter_counts[1] >= options.min_caption_letter_count  # under an icon
    if width < 2.5 * height and not (is_stacked or is_caption):
        return [box]
    shorter, taller = sorted(halves, key=lambda half: half.height)
    if not letter_counts[halves.index(shorter)] and shorter.height < options.max_stem_height_ratio * taller.height:
        return [box]  # the ascenders or descenders of a headline
    return [
        line for half in halves for line in _split_touching_lines(half, components, line_height, options, is_stacked)
    ]


def _count_letters(components: Components, box: Box, options: LineGroupingOptions) -> int:
    """Count the glyphs that are wholly inside `box` and taller than a dot."""
    glyphs = components.glyphs
    is_inside = (glyphs[:, :2] >= np.subtract(box[:2], 1)).all(axis=1) & (glyphs[:, 2:] <= np.add(box[2:], 1)).all(
        axis=1
    )
    min_height = options.min_letter_height_glyph_heights * components.glyph_height
    return int(np.count_nonzero(get_heights(glyphs[is_inside]) >= min_height))


def _get_crossed_ratio(glyphs: Boxes, box: Box, y: int) -> float:
    """Return the ratio of the `glyphs` inside `box` that a horizontal cut at `y` crosses."""
    inside = glyphs[(glyphs[:, :2] >= box[:2]).all(axis=1) & (glyphs[:, 2:] <= box[2:]).all(axis=1)]
    return float(np.mean((inside[:, 1] < y - 3) & (inside[:, 3] > y + 3))) if len(inside) else 0


def _split_box(box: Box, y: int, edges: Pixels) -> list[Box]:
    return [_shrink_box(box._replace(bottom=y), edges), _shrink_box(box._replace(top=y), edges)]


def _shrink_box(box: Box, mask: Pixels) -> Box:
    """Return the bounding box of the nonzero pixels of `mask` inside `box`, or `box` if there are none."""
    inside = crop(mask, box)
    columns, rows = np.flatnonzero(inside.any(axis=0)), np.flatnonzero(inside.any(axis=1))
    if not len(rows):
        return box
    return translate_box(Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1), box.left, box.top)
