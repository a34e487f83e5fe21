"""Read the labels of the category axis."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from dsh_vision.geometry import Box, contains_center, union_boxes
from dsh_vision.scene.charts.glyphs import group_into_lines, merge_boxes
from dsh_vision.scene.charts.masks import Array, group_adjacent, pad_box
from dsh_vision.scene.charts.rotated_labels import find_rotated_lines, read_rotated_lines
from dsh_vision.scene.charts.text import Label, TextLayer, join_labels, select_boxes
from dsh_vision.scene.charts.types import Category, Plot
from dsh_vision.segmentation.box_arrays import stack_boxes

type ResidualFunction = Callable[[Array], float]

_RESIDUAL_WEIGHT = 12  # relative to a pixel of misalignment
_CROWDED_GAPS_TEXT_HEIGHTS = 0.7, 0.5, 0.35
_MAX_BAND_DEPTH_TEXT_HEIGHTS = 24
_MIN_BAND_WIDTH_RATIO = 0.3  # of the plot's width
MAX_HORIZONTAL_BAND_TEXT_HEIGHTS = 1.65
_MAX_WRAP_GAP_TEXT_HEIGHTS = 0.95
_MAX_SIDE_LABEL_DISTANCE_TEXT_HEIGHTS = 30
_MIN_MEAN_CONFIDENCE = 0.8
_MIN_LABEL_CONFIDENCE = 0.4
_DIGIT_HOMOGLYPHS = str.maketrans("lI|Oo", "11100", " ")
_TRAILING_TICK = re.compile(r" [-–—]$|[–—]$")
_SPLIT_YEAR = re.compile(r"\b(?=(?:\d ?){3}\d\b)(?:1 ?9|2 ?0) ?\d ?\d\b")


def find_label_rows(text: TextLayer, plot: Plot, top: float, max_offset: float) -> list[list[Box]]:
    """Return the glyphs of the first wide row of text within `max_offset` below `top`, and of the rows after it."""
    height = plot.text_height
    region = pad_box(plot.box, 9 * height, 0)._replace(
        top=round(top), bottom=round(top + _MAX_BAND_DEPTH_TEXT_HEIGHTS * height)
    )
    axis_boxes = [pad_box(axis.box, 1, 1) for axis in plot.axes]
    glyphs = [
        glyph
        for glyph in text.get_rotated_glyphs(region) + select_boxes(stack_boxes(text.vertical_boxes), region)
        if glyph.top >= top - 1 and not any(contains_center(box, glyph) for box in axis_boxes)
    ]
    inner_box = pad_box(plot.box, 0.5 * height, 0)
    inner_glyphs = stack_boxes(glyph for glyph in glyphs if inner_box.left <= glyph.center_x <= inner_box.right)
    bands = merge_boxes(inner_glyphs, inner_glyphs * np.array([0, 1, 0, 1]) + np.array([0, 0, 0, 1]))
    rows: list[list[Box]] = []
    for band in sorted(bands, key=lambda band: band.top):
        members = [glyph for glyph in glyphs if band.top <= glyph.center_y < band.bottom]
        first_top = min((glyph.top for glyph in members if glyph.width > 0.25 * height + 1), default=band.bottom)
        members = [
            glyph for glyph in members if glyph.bottom > first_top + 1 or glyph.height <= glyph.width + 1
        ]  # not ticks
        is_text = band.height >= 0.6 * height and any(
            min(glyph.width, glyph.height) > 0.35 * height for glyph in members
        )
        if not rows and band.top > top + max_offset:
            break
        if is_text and (rows or band.width >= _MIN_BAND_WIDTH_RATIO * plot.box.width):
            rows.append(_remove_outer_glyphs(members, inner_box, height))
    return rows


def _remove_outer_glyphs(glyphs: list[Box], plot_box: Box, text_height: float) -> list[Box]:
    """Keep the glyphs below the plot, and those beyond its sides that continue a label."""
    chains = group_adjacent(glyphs, [glyph.center_x for glyph in glyphs], 2 * text_height)
    return [
        glyph
        for chain in chains
        if chain[-1].right > plot_box.left and chain[0].left < plot_box.right
        for glyph in chain
    ]


def read_bottom_categories(
    text: TextLayer,
    plot: Plot,
    rows: list[list[Box]],
    anchors: list[float],
    get_residual: ResidualFunction | None = None,
) -> list[Category]:
    """Read `rows` from `find_label_rows`, horizontal or rotated.

    `anchors` are positions that have marks. `get_residual` scores how badly a set of positions explains the marks.
    """
    if not rows:
        return []
    readers = [
        partial(_read_horizontal_categories, text, plot, rows, anchors),
        partial(_read_rotated_categories, text, plot, rows, anchors, get_residual),
    ]
    if union_boxes(rows[0]).height > MAX_HORIZONTAL_BAND_TEXT_HEIGHTS * plot.text_height:
        readers.reverse()
    best_confidence, best_categories = 0.0, []
    for read_categories in readers:
        categories = read_categories()
        confidence = fmean(category.label.confidence for category in categories) if len(categories) > 1 else 0
        if confidence > best_confidence:
            best_confidence, best_categories = confidence, categories
        if confidence >= _MIN_MEAN_CONFIDENCE:
            break
    return _clean_categories(best_categories)


def _read_horizontal_categories(
    text: TextLayer, plot: Plot, rows: list[list[Box]], anchors: list[float]
) -> list[Category]:
    height = plot.text_height
    boxes = _split_crowded_labels(rows[0], anchors, height)
    if not is_evenly_spaced(boxes, height):
        regrouped = (group_into_lines(rows[0], height, gap) for gap in _CROWDED_GAPS_TEXT_HEIGHTS)
        boxes = next((lines for lines in regrouped if is_evenly_spaced(lines, height)), boxes)
    for previous_row, row in pairwise(rows[:4]):
        bounds, next_boxes = union_boxes(row), _split_crowded_labels(row, anchors, height)
        is_axis_title = len(next_boxes) == 1 and abs(bounds.center_x - plot.box.center_x) < 2.5 * height
        is_centered = all(
            any(abs(box.center_x - above.center_x) < 0.7 * height for above in boxes) for box in next_boxes
        )
        if (
            bounds.top - union_boxes(previous_row).bottom > _MAX_WRAP_GAP_TEXT_HEIGHTS * height
            or is_axis_title
            or not is_centered
        ):
            break
        boxes += next_boxes
    labels = text.read_boxes([box for box in boxes if box.height < 2.2 * height])
    groups = group_adjacent(labels, [label.box.center_x for label in labels], 0.7 * height)
    joined = [join_labels(sorted(group, key=lambda label: label.box.top)) for group in groups]
    return [Category(label, label.box.center_x) for label in joined]


def is_evenly_spaced(boxes: list[Box], text_height: float) -> bool:
    return len(boxes) > 2 and bool(np.ptp(np.diff(sorted(box.center_x for box in boxes))) <= 0.6 * text_height)


def _split_crowded_labels(glyphs: list[Box], anchors: list[float], text_height: float) -> list[Box]:
    """Group `glyphs` into lines, and split a line that consists of one centred label for each of its `anchors`."""
    boxes = []
    for line in group_into_lines(glyphs, text_height):
        covered = [anchor for anchor in anchors if line.left < anchor < line.right]
        parts: dict[float, list[Box]] = defaultdict(list)
        for glyph in glyphs if len(covered) > 1 else []:
            if contains_center(line, glyph):
                parts[min(covered, key=lambda anchor: abs(anchor - glyph.center_x))].append(glyph)
        pieces = {anchor: union_boxes(part) for anchor, part in sorted(parts.items())}
        is_centered = all(abs(box.center_x - anchor) <= 0.5 * text_height for anchor, box in pieces.items())
        is_separated = all(right.left - left.right >= 0.25 * text_height for left, right in pairwise(pieces.values()))
        boxes += list(pieces.values()) if pieces and is_centered and is_separated else [line]
    return boxes


def _read_rotated_categories(
    text: TextLayer, plot: Plot, rows: list[list[Box]], anchors: list[float], get_residual: ResidualFunction | None
) -> list[Category]:
    glyphs = list(rows[0])
    for row in rows[1:]:  # at 90 degrees, a space in every label separates the rows
        bounds = union_boxes(row)
        is_continuation = bounds.top - union_boxes(glyphs).bottom < 0.7 * plot.text_height
        if not is_continuation or any(
            box.width > 2.5 * plot.text_height for box in group_into_lines(row, plot.text_height)
        ):
            break
        glyphs += row
    angle, lines = find_rotated_lines(text, glyphs, plot.text_height)
    if len(lines) < 2:
        return []
    # Libraries put either the upper end or the centre of a rotated label at its tick.
    alignments = [line.anchor_x for line in lines], [line.box.center_x for line in lines]
    positions = min(
        alignments,
        key=lambda positions: (
            _get_alignment_error(positions, anchors)
            + (_RESIDUAL_WEIGHT * get_residual(np.sort(positions)) if get_residual else 0)
        ),
    )
    return sorted(
        map(Category, read_rotated_lines(text, lines, angle), positions, strict=True),
        key=lambda category: category.position,
    )


def _get_alignment_error(positions: list[float], anchors: list[float]) -> float:
    """Return the distance of the outermost `anchors` from the outermost `positions`, plus their irregularity."""
    irregularity = float(np.median(np.abs(np.diff(positions, 2)))) if len(positions) > 2 else 0
    if not anchors:
        return irregularity
    distances = np.abs(np.subtract.outer(positions, anchors)).min(axis=0)
    return irregularity + float(distances.mean() + distances[[0, -1]].mean())


def read_side_categories(
    text: TextLayer, plot: Plot, edge: float, anchors: list[float], pitch: float
) -> list[Category]:
    """Read the label to the left of `edge` for each row of horizontal bars at `anchors`."""
    height, rows = plot.text_height, []
    for anchor in anchors:
        left, radius = round(edge - _MAX_SIDE_LABEL_DISTANCE_TEXT_HEIGHTS * height), min(pitch / 2, 2.6 * height)
        boxes = text.get_boxes(Box(left, round(anchor - radius), round(edge), round(anchor + radius)))
        boxes = [box for box in boxes if box.right <= edge + 2 and box.height < 3.5 * height and box.width > 2]
        if boxes:
            nearest = max(boxes, key=lambda box: box.right)
            lines = sorted((box for box in boxes if box.right > nearest.left), key=lambda box: box.top)
            if abs(union_boxes(lines).center_y - anchor) > 0.6 * height:
                lines = [min(lines, key=lambda box: abs(box.center_y - anchor))]
            rows.append(lines)
    text.read_boxes([box for lines in rows for box in lines])
    labels = [join_labels(text.read_boxes(lines)) for lines in rows]
    return _clean_categories([Category(label, label.box.center_y) for label in labels])


def _clean_categories(categories: list[Category]) -> list[Category]:
    """Remove unreadable labels, tick marks read as dashes, and spaces that OCR inserted in years."""
    cleaned = []
    is_numeric = sum(category.label.text.isdecimal() for category in categories) >= 0.6 * len(categories)
    for label, position in categories:
        content = _SPLIT_YEAR.sub(lambda match: match[0].replace(" ", ""), _TRAILING_TICK.sub("", label.text))
        if is_numeric and content.translate(_DIGIT_HOMOGLYPHS).isdecimal():
            content = content.translate(_DIGIT_HOMOGLYPHS)
        if label.confidence >= _MIN_LABEL_CONFIDENCE and any(character.isalnum() for character in content):
            cleaned.append(Category(label._replace(text=content), position))
    return cleaned


def make_names_unique(names: list[str]) -> list[str]:
    """Number the repetitions in `names`, which become dictionary keys: `Jan`, `Jan (2)`."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        counts[name] += 1
        unique_names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return unique_names


def name_anchors(anchors: list[float], categories: list[Category], pitch: float) -> list[str] | None:
    """Return the category of each of `anchors`, or None if too few have a label.

    An anchor without a label continues an integer sequence, or is named after its offset from a labelled anchor.
    """
    assigned: dict[int, list[Label]] = defaultdict(list)
    for label, position in categories:
        index = min(range(len(anchors)), key=lambda index: abs(anchors[index] - position))
        if abs(anchors[index] - position) <= 0.4 * pitch:
            assigned[index].append(label)
    if len(assigned) < max(min(2, len(anchors)), 0.6 * min(len(categories), len(anchors))):
        return None
    texts = {index: join_labels(labels).text for index, labels in sorted(assigned.items())}
    step = _find_integer_step([(anchors[index] / pitch, text) for index, text in texts.items()])
    names = []
    for index, anchor in enumerate(anchors):
        reference = max((other for other in texts if other <= index), default=min(texts))
        offset = round((anchor - anchors[reference]) / pitch)
        if index == reference:
            names.append(texts[index])
        elif step:
            names.append(str(int(texts[reference]) + step * offset))
        else:
            names.append(f"({abs(offset)} {'after' if offset > 0 else 'before'} {texts[reference]})")
    return make_names_unique(names)


def _find_integer_step(slots: list[tuple[float, str]]) -> int:
    """Return the constant integer difference per slot of the labels in `slots`, or 0."""
    if len(slots) < 3 or not all(text.isascii() and text.isdecimal() for _, text in slots):
        return 0
    steps = [
        (int(second[1]) - int(first[1])) / max(1, round(second[0] - first[0])) for first, second in pairwise(slots)
    ]
    return round(median(steps)) if len(set(steps)) == 1 and steps[0].is_integer() else 0
