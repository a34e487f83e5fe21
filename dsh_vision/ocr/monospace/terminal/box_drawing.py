"""Box-drawing characters, classified from the strokes that reach the sides of a cell."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import Pixels, find_spans
from dsh_vision.ocr.monospace.terminal.cell_foreground import Cells
from dsh_vision.ocr.monospace.terminal_options import BoxDrawingOptions
from dsh_vision.segmentation.box_arrays import label_clusters

DIRECTIONS = "UP", "DOWN", "LEFT", "RIGHT"
AXES = {"VERTICAL": ("UP", "DOWN"), "HORIZONTAL": ("LEFT", "RIGHT")}
STYLES = {"LIGHT": "LIGHT", "SINGLE": "LIGHT", "HEAVY": "HEAVY", "DOUBLE": "DOUBLE"}
ROUNDED_CORNERS = str.maketrans("┌┐└┘", "╭╮╰╯")

type Position = tuple[int, int]  # (row, column)


class Arm(NamedTuple):
    """A stroke from the center of a cell to one side."""

    width: float  # in pixels
    offset: int  # of its strongest pixel, along the side
    is_double: bool


type Arms = dict[str, Arm]  # by direction


def find_box_drawing(cells: Cells, options: BoxDrawingOptions) -> dict[Position, str]:
    """Return the box-drawing characters. Unlike `|`, `-` and `+`, they form lines that continue across cells."""
    height, width = cells.intensity.shape[2:]
    is_off_axis = np.outer(
        np.abs(np.arange(height) + 0.5 - height / 2) > options.max_center_offset_rows * height,
        np.abs(np.arange(width) + 0.5 - width / 2) > options.max_center_offset_cells * width,
    )
    is_stroke = cells.intensity > 255 * options.min_stroke_ratio
    end_gap = round(options.max_end_gap_rows * height)
    is_candidate = cells.is_glyph & (is_stroke[:, :, is_off_axis].sum(axis=2) <= 1)
    is_candidate &= is_stroke[:, :, [end_gap, -end_gap - 1]].any(axis=(2, 3)) | is_stroke[..., [0, -1]].any(axis=(2, 3))
    shapes: dict[bytes, Arms] = {}
    arms: dict[Position, Arms] = {}
    for row, column in np.argwhere(is_candidate).tolist():
        cell = cells.intensity[row, column]
        if (key := cell.tobytes()) not in shapes:
            shapes[key] = _find_arms(cell, options)
        if shapes[key]:
            arms[row, column] = shapes[key]
    chars = {}
    for group in _group_connected(arms):
        has_junction = len(group) > 2 and any(tuple(arms[position]) not in AXES.values() for position in group)
        if len(group) > 1 and (has_junction or _is_unbroken_line(group, cells, options)):
            light_width = _estimate_light_width([arms[position] for position in group], width)
            for position in group:
                if char := _select_char(arms[position], cells.intensity[position], light_width, options):
                    chars[position] = char
    return chars


def _find_arms(cell: Pixels, options: BoxDrawingOptions) -> Arms:
    """Return the arms of `cell`, or none if it has foreground that is not part of two or more arms."""
    height, width = cell.shape
    threshold = options.min_stroke_ratio * cell.max()
    end_gap, depth_y, depth_x = round(options.max_end_gap_rows * height), round(0.27 * height), max(1, width // 6)
    sides = cell[end_gap:depth_y], cell[::-1][end_gap:depth_y], cell.T[:depth_x], cell.T[::-1][:depth_x]
    arms = {}
    for direction, side in zip(DIRECTIONS, sides, strict=True):
        if side.max(initial=0) <= threshold:
            continue
        profile = side.min(axis=0)
        if profile.sum() < options.min_arm_uniformity_ratio * side.max(axis=0).sum():
            return {}
        stroke_count = len(find_spans(profile > 0.6 * profile.max()))
        arms[direction] = Arm(float(side[0].sum()) / float(cell.max()), int(side[0].argmax()), stroke_count > 1)
    if tuple(arms) in AXES.values():
        line = cell[end_gap : height - end_gap] if "UP" in arms else cell.T
        if line.min(axis=0).sum() < options.min_arm_uniformity_ratio * line.max(axis=0).sum():
            return {}
    return arms if len(arms) > 1 else {}


def _group_connected(arms: dict[Position, Arms]) -> list[list[Position]]:
    indexes = {position: index for index, position in enumerate(arms)}
    links = [
        (index, indexes[neighbor])
        for (row, column), index in indexes.items()
        for direction, opposite, neighbor in (("DOWN", "UP", (row + 1, column)), ("RIGHT", "LEFT", (row, column + 1)))
        if direction in arms[row, column] and opposite in arms.get(neighbor, ())
    ]
    groups: dict[int, list[Position]] = {}
    labels = label_clusters(len(arms), *np.array(links, int).reshape(-1, 2).T)
    for position, label in zip(arms, labels.tolist(), strict=True):
        groups.setdefault(label, []).append(position)
    return list(groups.values())


def _is_unbroken_line(group: list[Position], cells: Cells, options: BoxDrawingOptions) -> bool:
    """Return whether the straight `group` has no gaps between cells, and is not the middle of a ligature."""
    (first_row, first_column), (last_row, last_column) = group[0], group[-1]
    is_vertical = first_row != last_row
    line = np.concatenate(
        [cells.intensity[position] if is_vertical else cells.intensity[position].T for position in group]
    )
    widths = line.sum(axis=1)
    if widths.min() < options.min_line_uniformity_ratio * np.percentile(widths, 95):
        return False
    if is_vertical:
        return True
    row, y = cells.intensity[first_row], int(line[0].argmax())
    ends = np.concatenate([row[max(0, first_column - 1) : first_column, y, -1], row[last_column + 1 :][:1, y, 0]])
    return bool(ends.max(initial=0) < options.min_line_uniformity_ratio * line[0, y])


def _estimate_light_width(group: list[Arms], cell_width: int) -> float:
    """Return the width of a light stroke. If all strokes are equal, only the size of the cell indicates it."""
    widths = [arm.width for arms in group for arm in arms.values() if not arm.is_double]
    return min(max(1, min(widths, default=1)), max(1.3, cell_width / 6))


def _select_char(arms: Arms, cell: Pixels, light_width: float, options: BoxDrawingOptions) -> str:
    styles = {
        direction: "DOUBLE"
        if arm.is_double
        else "HEAVY"
        if arm.width > options.min_heavy_ratio * light_width
        else "LIGHT"
        for direction, arm in arms.items()
    }
    table = _build_char_table()
    char = table.get(frozenset(styles.items())) or table.get(frozenset(dict.fromkeys(arms, "LIGHT").items()), "")
    if char in "┌┐└┘" and char:
        vertical, horizontal = arms.values()
        if cell[horizontal.offset, vertical.offset] < 0.6 * cell.max():
            return char.translate(ROUNDED_CORNERS)
    return char


@cache
def _build_char_table() -> dict[frozenset[tuple[str, str]], str]:
    """Map sets of (direction, style) to characters, from names such as BOX DRAWINGS DOWN LIGHT AND RIGHT HEAVY."""
    table = {}
    for char in map(chr, range(0x2500, 0x256D)):
        name = unicodedata.name(char)
        styles: dict[str, str] = {}
        style = ""
        for words in map(str.split, name.split(" AND ")):
            style = next((STYLES[word] for word in words if word in STYLES), style)
            for word in words:
                styles |= {direction: style for direction in AXES.get(word, (word,)) if direction in DIRECTIONS}
        if "DASH" not in name:
            table[frozenset(styles.items())] = char
    return table
