"""Selection of the lines of one code block, starting from a seed line that is long enough to have its own grid."""

import math
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from dsh_vision.ocr.layout.separators import Separators
from dsh_vision.ocr.monospace.column_grid import ColumnGrid, fit_grid
from dsh_vision.ocr.monospace.row_grid import DEFAULT_ROW_PITCH_CELLS, estimate_row_grid, has_words
from dsh_vision.ocr.types import RecognizedLine, Row
from dsh_vision.segmentation.rows import get_bounding_box, group_rows

PROMPTS = "$#%>"
LINE_HEIGHT_CELLS = 1.7
MAX_BLANK_LINE_HEIGHTS = 8
MAX_PITCH_ERROR_RATIO = 0.04

type Grids = dict[RecognizedLine, ColumnGrid]


def find_block_members(
    seed: RecognizedLine, grids: Grids, lines: Row, separators: Separators
) -> tuple[Row, ColumnGrid]:
    """Return the `lines` above and below `seed` that share its grid, and that grid, refined."""
    grid = grids[seed]
    same_grid = {line for line, own_grid in grids.items() if _is_same_grid(own_grid, grid, line)}
    reached = list(_scan_vertically(seed, lines, same_grid, grid, separators))
    pane_top, pane_bottom = _find_pane_limits(seed, reached, lines, grid, separators)
    lines, reached = (
        [line for line in group if pane_top < line.center_y < pane_bottom or line is seed] for group in (lines, reached)
    )
    anchors = [line for line in reached if _has_similar_pitch(line, grids, grid)]
    grid = fit_grid(sorted(anchors, key=lambda line: -line.width)[:12], grid.pitch)
    left, top, right, bottom = get_bounding_box(anchors)

    def is_side_text(line: RecognizedLine) -> bool:
        """Beside the anchors there can be a comment or a count, but also a minimap or a scroll bar."""
        if len(line.chars) > 4 and grid.get_aligned_ratio(line) == 1:  # a column of timestamps
            return top < line.center_y < bottom
        is_text = line.mean_confidence > 0.9 and line.text.strip("-_=— ") != ""
        is_near = line.box.left < right + 4 * grid.pitch
        return (is_text or is_near) and left < line.box.left and top < line.center_y < bottom

    members = [
        line
        for line in _scan_vertically(seed, lines, same_grid, grid, separators)
        if line in grids or left - 12 * grid.pitch < line.box.left < right or is_side_text(line)
    ]
    member_set = set(members)
    off_grid = [
        line
        for line in lines
        if line not in member_set
        and left <= line.box.left
        and not separators.has_border_between(line.box, seed.box)
        and grid.is_single_width(line)
        and len(line.chars) > 1
    ]
    members = _trim_coincidental_rows(members, off_grid, grids, grid, separators)
    # Lines among the members are members even if they are off the grid: Chinese, a symbol, a cursor.
    left, top, right, bottom = get_bounding_box(members)
    enclosed = [
        line
        for line in lines
        if top < line.center_y < bottom
        and left - 2 <= line.box.left
        # A console shows a message's source as one word at the far end of the row.
        and (line.box.left < right + 4 * grid.pitch or (" " not in line.text and _has_similar_pitch(line, grids, grid)))
        and not separators.has_border_between(line.box, seed.box)
    ]
    members = list(dict.fromkeys(members + enclosed))
    margin = min((line.box.left for line in members if has_words(line, grid)), default=left) - grid.pitch / 2
    members = [line for line in members if line.box.left > margin or not _is_border_fragment(line, grid)]
    # Unrecognized components beyond the first and last rows are borders or toolbars.
    extent = get_bounding_box(line for line in members if line is seed or (line.chars and not _is_icon(line)))
    members = [line for line in members if line.box.top < extent.bottom and extent.top < line.box.bottom]
    return [line for line in members if not _is_decoration(line, seed, grid)], grid


def _has_similar_pitch(line: RecognizedLine, grids: Grids, grid: ColumnGrid) -> bool:
    return line in grids and abs(grids[line].pitch / grid.pitch - 1) < MAX_PITCH_ERROR_RATIO


def _is_border_fragment(line: RecognizedLine, grid: ColumnGrid) -> bool:
    """Unlike part of a frame or a change marker, a prompt, a bracket or a diff's sign is centered in its cell."""
    is_small = len(line.chars) < 3 or line.height < 0.6 * grid.pitch
    return is_small and (
        line.height > 2.6 * grid.pitch
        or not line.chars
        or not grid.is_on_grid(line)
        or grid.get_aligned_ratio(line) < 0.5
    )


def _is_icon(line: RecognizedLine) -> bool:
    return line.icon_probability > 0.5 and not (line.text[0] in PROMPTS and line.chars[0].probability > 0.6)


def _is_same_grid(own_grid: ColumnGrid, grid: ColumnGrid, line: RecognizedLine) -> bool:
    """Return whether `own_grid`, estimated from `line` alone, equals `grid` at the center of `line`."""
    offset = own_grid.get_x(own_grid.get_column(line.box.center_x)) - grid.origin
    return abs(own_grid.pitch / grid.pitch - 1) < 0.02 and abs(math.remainder(offset, grid.pitch)) < 0.15 * grid.pitch


def _find_pane_limits(
    seed: RecognizedLine, reached: Row, lines: Row, grid: ColumnGrid, separators: Separators
) -> tuple[float, float]:
    """Return the y of the separators above and below `seed` at which the row phase changes, unlike at a highlight."""
    reached_set = set(reached)
    off_grid = [
        line
        for line in lines
        if line not in reached_set
        and len(line.chars) > 3
        and line.mean_confidence > 0.95
        and grid.is_single_width(line)
    ]
    aligned = [
        line for line in reached if line is seed or (len(line.chars) > 4 and grid.get_aligned_ratio(line) > 0.85)
    ]
    row_pitch = estimate_row_grid(aligned, grid).pitch
    top, bottom = -math.inf, math.inf
    for upper, lower in pairwise(max(row, key=lambda line: line.width) for row in group_rows(aligned)):
        crossings = separators.find_horizontals(seed.box.left, seed.box.right, upper.box.bottom, lower.box.top)
        if not crossings:
            continue
        between = [line for line in off_grid if upper.box.bottom < line.center_y < lower.box.top]
        has_caption = any(not separators.has_border_between(line.box, seed.box) for line in between)
        if has_caption or abs(math.remainder(lower.baseline - upper.baseline, row_pitch)) > 0.22 * row_pitch:
            if lower.center_y < seed.box.bottom:
                top = crossings[-1].top
            else:
                bottom = min(bottom, crossings[0].top)
    return top, bottom


def _is_decoration(line: RecognizedLine, seed: RecognizedLine, grid: ColumnGrid) -> bool:
    """Return whether `line` is a minimap, a scroll bar, or part of an indent guide or of a row's highlight."""
    if line.icon_probability > 0.9 and line.width > 2 * line.height > 2 * grid.pitch:
        return True
    if (
        line.height > 2 * seed.height
        and 0.5 * grid.pitch < line.width < line.height / 2
        and line.intensity.mean() > 170
    ):
        return True
    if len(line.chars) < 2 and line.height > 1.5 * seed.height > 3 * line.width:
        # Unlike a guide, a column of `|` is centered in its cells.
        return abs(math.remainder(line.box.center_x - grid.get_x(0.5), grid.pitch)) > 0.25 * grid.pitch
    if not line.chars and line.width > 8 * seed.height and 0.45 < line.height / seed.height < 1.4:  # two borders
        return not grid.is_caret_row(line)
    return line.contrast < 0.3 * seed.contrast and (len(line.chars) < 2 or line.mean_confidence < 0.9)


def _scan_vertically(
    seed: RecognizedLine, lines: Row, same_grid: set[RecognizedLine], grid: ColumnGrid, separators: Separators
) -> Iterator[RecognizedLine]:
    """Yield the `lines` on `grid` below and above `seed`, up to a long gap or a line in another font."""
    yield seed
    seed_index, line_height = lines.index(seed), LINE_HEIGHT_CELLS * grid.pitch
    for side in lines[seed_index + 1 :], lines[:seed_index][::-1]:
        last = seed
        for line in side:
            distance = abs(line.center_y - last.center_y)
            if distance > MAX_BLANK_LINE_HEIGHTS * line_height:
                break
            if separators.has_border_between(line.box, seed.box):
                continue
            if line in same_grid or (line.height < 1.5 * line_height and grid.is_on_grid(line)):
                last = line
                yield line
            elif (
                distance > 0.8 * line_height
                and len(line.chars) > 5
                and line.box.left - line_height < seed.box.left < line.box.right  # not a comment beside the code
                and (grid.is_single_width(line) or distance > 2.2 * line_height)
            ):
                break


def _trim_coincidental_rows(members: Row, off_grid: Row, grids: Grids, grid: ColumnGrid, separators: Separators) -> Row:
    """A short word fits any grid. At both ends, keep only rows that fit entirely and follow the row pitch."""
    rows = group_rows(members)
    center_ys = [median(line.center_y for line in row) for row in rows]
    anchor_indexes = [index for index, row in enumerate(rows) if _is_anchor_row(row, grids, grid)] or range(len(rows))
    first, last = anchor_indexes[0], anchor_indexes[-1]
    steps = [lower - upper for upper, lower in pairwise(center_ys[first : last + 1])]
    row_pitch = sorted(steps)[len(steps) // 3] if steps else DEFAULT_ROW_PITCH_CELLS * grid.pitch
    margin = min(row[0].box.left for row in rows[first : last + 1]) - grid.pitch

    def can_extend(outer: int, inner: int) -> bool:
        if any(line.box.top < center_ys[outer] < line.box.bottom and line.mean_confidence > 0.9 for line in off_grid):
            return False
        row_count = abs(center_ys[outer] - center_ys[inner]) / row_pitch
        if separators.has_horizontal_between(*(get_bounding_box(rows[index]) for index in sorted((outer, inner)))):
            return row_count < 1.25  # the edge of a highlight, not of a title bar
        is_in_margin = rows[outer][0].box.left < margin and len(rows[outer][0].chars) > 3
        return row_count < 1.4 or (row_count < 3.3 and abs(row_count - round(row_count)) < 0.2 and not is_in_margin)

    while first > 0 and can_extend(first - 1, first):
        first -= 1
    while last + 1 < len(rows) and can_extend(last + 1, last):
        last += 1
    return [line for row in rows[first : last + 1] for line in row]


def _is_anchor_row(row: Row, grids: Grids, grid: ColumnGrid) -> bool:
    """Return whether `row` has too many aligned characters for a coincidence."""
    has_long_line = any(
        line in grids and (grid.get_aligned_ratio(line) > 0.7 or _is_same_grid(grids[line], grid, line)) for line in row
    )
    return has_long_line or sum(len(line.chars) for line in row if grid.get_aligned_ratio(line) == 1) > 15
