"""Grouping of glyphs into lines and words, by their positions along the baseline."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.decoders.pdf_text import Glyphs
from dsh_vision.images.operations import Flags, Floats, Ints
from dsh_vision.ocr.text_layer.options import LineOptions
from dsh_vision.segmentation.box_arrays import find_pairs_between, find_touching_pairs, label_clusters, stack_boxes

_RIGHT_TO_LEFT_RANGES = (0x0590, 0x08FF), (0xFB1D, 0xFDFF), (0xFE70, 0xFEFF)
_UNSPACED_RANGES = (0x2E80, 0x9FFF), (0xFF00, 0xFFEF), (0x20000, 0x3FFFF)
_HEIGHT_RANGE_EMS = 0.2, 1.5  # of a font's median glyph
_TYPICAL_HEIGHT_EMS = 0.55


class GlyphLines(NamedTuple):
    """Glyphs sorted by line, and within a line in visual order."""

    order: Ints  # indexes into the input
    line_starts: Ints  # offsets into `order`
    follows_space: Flags  # parallel to `order`


def normalize_geometry(glyphs: Glyphs) -> Glyphs:
    """Correct the font size of Type 3 fonts, whose em is arbitrary, and the baseline of vertically written text."""
    sizes, angles, origins = glyphs.font_sizes.copy(), glyphs.angles.copy(), glyphs.origins.copy()
    extents = (glyphs.boxes[:, 2:] - glyphs.boxes[:, :2]).max(axis=1)
    for font_index in np.unique(glyphs.font_indexes):
        selection = (glyphs.font_indexes == font_index) & (extents > 0) & (sizes > 0)
        if selection.any():
            ratios = extents[selection] / sizes[selection]
            if ratios.max() < _HEIGHT_RANGE_EMS[0] / 4 or np.median(ratios) > 2 * _HEIGHT_RANGE_EMS[1]:
                sizes[glyphs.font_indexes == font_index] *= np.median(ratios) / _TYPICAL_HEIGHT_EMS
    centers = (glyphs.advance_boxes[:, :2] + glyphs.advance_boxes[:, 2:]) / 2
    steps = np.diff(centers, axis=0)
    is_downward = (np.abs(steps[:, 0]) < sizes[1:] / 4) & (steps[:, 1] > sizes[1:] / 2) & (angles[1:] == 0)
    is_downward &= (np.diff(glyphs.object_addresses) == 0) & is_in_ranges(glyphs.codepoints[1:], _UNSPACED_RANGES)
    is_vertical = np.isin(glyphs.object_addresses, glyphs.object_addresses[1:][is_downward])
    angles[is_vertical], origins[is_vertical] = np.pi / 2, centers[is_vertical]
    return replace(glyphs, font_sizes=sizes, angles=angles, origins=origins)


def group_lines(glyphs: Glyphs, separators: Sequence[Box], options: LineOptions) -> GlyphLines:
    """Split the non-empty `glyphs` where the baseline changes, at wide gaps and at vertical `separators`."""
    starts, ends, baselines = _project_onto_baseline(glyphs)
    ems = np.maximum(glyphs.font_sizes[1:], glyphs.font_sizes[:-1])
    forward_gaps, backward_gaps = starts[1:] - ends[:-1], starts[:-1] - ends[1:]  # backward for right-to-left text
    gaps = np.maximum(forward_gaps, backward_gaps)
    is_backward = ends[1:] < starts[:-1]
    max_gaps = np.where(glyphs.follows_real_space[1:], options.max_space_gap_ems, options.max_gap_ems)
    is_break = gaps > ems * np.where(is_backward, options.max_backward_ems, max_gaps)
    is_break |= np.abs(np.diff(baselines)) > options.max_baseline_offset_ems * ems
    is_break |= np.abs(np.sin(np.diff(glyphs.angles) / 2)) > options.max_angle_radians / 2
    is_break |= is_backward & (gaps > options.min_space_ems * ems)
    run_starts = np.flatnonzero(np.append(True, is_break))
    run_indexes = np.cumsum(np.append(0, is_break))

    # Join the runs that continue each other, and order them by position. A run keeps the file's order of glyphs,
    # because Indic vowel signs are drawn before the consonant that they follow.
    run_lefts, run_rights = np.minimum.reduceat(starts, run_starts), np.maximum.reduceat(ends, run_starts)
    run_ems = np.maximum.reduceat(glyphs.font_sizes, run_starts)
    line_labels = _link_runs(run_lefts, run_rights, baselines[run_starts], run_ems, glyphs.angles[run_starts], options)
    labels, positions = line_labels[run_indexes], run_lefts[run_indexes]
    is_right_to_left_glyph = is_in_ranges(glyphs.codepoints, _RIGHT_TO_LEFT_RANGES)
    is_right_to_left = np.isin(labels, labels[is_right_to_left_glyph])
    positions = np.where(is_right_to_left, (starts + ends) / 2, positions)
    # The characters of a right-to-left ligature share a position, and PDFium has reversed them.
    directions = np.where(is_right_to_left_glyph & ~glyphs.lacks_advance, -1, 1)
    order = np.lexsort((directions * np.arange(len(glyphs)), positions, labels))
    order = order[~_find_duplicates(glyphs.select(order))]

    ordered, starts, ends = glyphs.select(order), starts[order], ends[order]
    is_line_start = np.diff(labels[order], prepend=-1) != 0
    line_offsets = np.cumsum(is_line_start) * 2 * (np.abs(ends).max() + 1)  # so that the maximum restarts on each line
    gaps = starts[1:] - (np.maximum.accumulate(ends + line_offsets) - line_offsets)[:-1]
    follows_space = np.append(False, _find_spaces(ordered, gaps, np.diff(order), is_right_to_left[order][1:], options))
    is_line_start |= _find_separated(ordered, follows_space, separators)
    return GlyphLines(order, np.flatnonzero(is_line_start), follows_space & ~is_line_start)


def split_words(lines: GlyphLines, max_length: int) -> list[range]:
    """Return the offsets into `lines.order` of each word, split into parts of at most `max_length` glyphs."""
    is_start = lines.follows_space.copy()
    is_start[lines.line_starts] = True
    bounds = pairwise([*np.flatnonzero(is_start).tolist(), len(is_start)])
    return [range(part, min(part + max_length, end)) for start, end in bounds for part in range(start, end, max_length)]


def is_in_ranges(codepoints: Ints, ranges: Sequence[tuple[int, int]]) -> Flags:
    flags: Flags = np.logical_or.reduce([(codepoints >= first) & (codepoints <= last) for first, last in ranges])
    return flags


def is_alphanumeric(codepoints: Ints) -> Flags:
    return np.strings.isalnum(codepoints.clip(0, 0x10FFFF).astype("u4").view("U1"))


def _project_onto_baseline(glyphs: Glyphs) -> tuple[Floats, Floats, Floats]:
    """Return where each glyph's advance starts and ends along its baseline, and the baseline's offset."""
    cosines, sines = np.cos(glyphs.angles), np.sin(glyphs.angles)
    left, top, right, bottom = glyphs.advance_boxes.T
    centers = ((left + right) * cosines + (top + bottom) * sines) / 2
    widths = np.abs((right - left) * cosines) + np.abs((bottom - top) * sines)
    widths -= np.minimum(widths * 0.8, np.abs(2 * sines * cosines) * 1.3 * glyphs.font_sizes)  # a slanted glyph's box
    baselines = glyphs.origins[:, 1] * cosines - glyphs.origins[:, 0] * sines
    return centers - widths / 2, centers + widths / 2, baselines


def _link_runs(
    lefts: Floats, rights: Floats, baselines: Floats, ems: Floats, angles: Floats, options: LineOptions
) -> Ints:
    """Return a label for each run, equal for runs that are adjacent on one baseline."""
    dx, dy = options.max_fragment_gap_ems * ems / 2, options.max_baseline_offset_ems * ems / 4
    boxes = np.column_stack([lefts - dx, baselines - dy, rights + dx, baselines + dy]).round().astype(np.int64)
    first, second = find_touching_pairs(boxes - np.tile(boxes[:, :2].min(axis=0), 2))
    is_linked = np.abs(angles[first] - angles[second]) < options.max_angle_radians
    is_linked &= (ems[first] < 2 * ems[second]) & (ems[second] < 2 * ems[first])
    return label_clusters(len(boxes), first[is_linked], second[is_linked])


def _find_duplicates(glyphs: Glyphs) -> Flags:
    """Flag the glyphs that repeat an earlier one at nearly the same position, as in simulated bold and shadows."""
    order = np.lexsort((glyphs.boxes[:, 0], glyphs.codepoints))
    is_duplicate = np.zeros(len(glyphs), bool)
    boxes, codepoints, addresses = glyphs.boxes[order], glyphs.codepoints[order], glyphs.object_addresses[order]
    for distance in range(1, 4):
        offsets = np.abs(boxes[distance:, :2] - boxes[:-distance, :2]).max(axis=1)
        is_repeat = (codepoints[distance:] == codepoints[:-distance]) & (addresses[distance:] != addresses[:-distance])
        is_repeat &= offsets < 0.12 * glyphs.font_sizes[order[distance:]]
        is_duplicate[np.maximum(order[distance:], order[:-distance])[is_repeat]] = True
    return is_duplicate


def _find_spaces(glyphs: Glyphs, gaps: Floats, index_steps: Ints, is_reordered: Flags, options: LineOptions) -> Flags:
    """Return whether there is a space between each of `glyphs` and the next, which is `gaps` pixels away."""
    next_sizes, previous_sizes = glyphs.font_sizes[1:], glyphs.font_sizes[:-1]
    larger_sizes = np.maximum(next_sizes, previous_sizes)
    gap_ems = gaps / larger_sizes
    is_declared = np.where(index_steps == 1, glyphs.follows_space[1:], (index_steps == -1) & glyphs.follows_space[:-1])
    # Within a text object, PDFium accounts for letter spacing, and declares the spaces.
    is_unknown = (np.diff(glyphs.object_addresses) != 0) | (index_steps != 1) | is_reordered
    is_wide = gap_ems > options.min_space_ems
    lacks_advance = glyphs.lacks_advance
    is_uncertain = (lacks_advance[1:] | lacks_advance[:-1]) & (gap_ems < options.min_outline_space_ems)
    is_unspaced = is_in_ranges(glyphs.codepoints, _UNSPACED_RANGES)
    has_space: Flags = np.where(
        is_unspaced[1:] & is_unspaced[:-1],
        gap_ems > options.min_cjk_space_ems,
        ((is_declared & (gap_ems > options.min_declared_space_ems)) | (is_wide & is_unknown)) & ~is_uncertain,
    )
    # PDFium reorders right-to-left text, so there only a space's position tells which glyphs it separates.
    indexes = np.flatnonzero((is_uncertain | is_reordered) & ~has_space)
    centers, space_centers = ((boxes[:, :2] + boxes[:, 2:]) / 2 for boxes in (glyphs.advance_boxes, glyphs.space_boxes))
    if len(indexes) and len(space_centers):
        boxes = glyphs.advance_boxes
        between = np.column_stack(
            [
                centers[indexes, 0],
                glyphs.origins[indexes, 1] - glyphs.font_sizes[indexes],
                centers[indexes + 1, 0],
                boxes[indexes, 3],
            ]
        ).astype(np.int64)
        between[:, 2:] = np.maximum(between[:, :2], between[:, 2:])
        has_space[indexes[find_pairs_between(between, np.tile(space_centers, 2).astype(np.int64))[0]]] = True
    return has_space


def _find_separated(glyphs: Glyphs, follows_space: Flags, separators: Sequence[Box]) -> Flags:
    """Flag the glyphs that have a vertical separator in the space before them."""
    is_separated = np.zeros(len(glyphs), bool)
    verticals = stack_boxes(box for box in separators if box.height > box.width)
    indexes = np.flatnonzero(follows_space & (glyphs.boxes[:, 0] > np.roll(glyphs.boxes[:, 2], 1)))
    if len(verticals) and len(indexes):
        center_ys = (glyphs.boxes[indexes, 1] + glyphs.boxes[indexes, 3]) / 2
        spaces = np.column_stack([glyphs.boxes[indexes - 1, 2], center_ys, glyphs.boxes[indexes, 0], center_ys + 1])
        is_separated[indexes[find_pairs_between(spaces.astype(np.int64), verticals)[0]]] = True
    return is_separated
