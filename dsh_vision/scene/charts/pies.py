"""Name the slices of a pie or donut and give them values."""

import math
import re
from functools import cache
from statistics import median

import cv2
import numpy as np

from dsh_vision.geometry import Box, get_overlap_ratio, intersect_boxes
from dsh_vision.scene.charts.categories import make_names_unique
from dsh_vision.scene.charts.discs import Disc, Slice
from dsh_vision.scene.charts.glyphs import MIN_STROKE_CONTRAST_LEVELS, group_into_lines
from dsh_vision.scene.charts.legends import find_legend
from dsh_vision.scene.charts.masks import crop_box, format_color, get_box_distance, get_contrast, pad_box
from dsh_vision.scene.charts.numbers import Number, parse_number
from dsh_vision.scene.charts.scales import round_to_precision
from dsh_vision.scene.charts.text import Label, join_labels
from dsh_vision.scene.charts.types import ChartDraft, ChartImage, Value
from dsh_vision.scene.charts.values import MIN_PRINTED_CONFIDENCE

_MAX_LABEL_OFFSET_TURNS = 0.1  # beyond the slice's own angles
_MAX_ARC_ERROR_PIXELS = 3
_MIN_NAMED_RATIO = 0.6
_LEADER_CHARACTERS = "•·-–—_,:'`\"|/\\~ "
_TRAILING_NUMBER = re.compile(
    r"(?P<name>.*?[^\d\s].*?)(?:\s*[:：,;]\s+|\s*[:：(（]\s*|\s+)(?P<number>[$€£¥]?\d[\d.,\s]*[^\d()（）]{0,4}?)[)）]?"
)


def read_pie(image: ChartImage, disc: Disc, other_plots: list[Box]) -> ChartDraft | None:
    """Return the chart of `disc`, or None if its slices have neither names nor printed values, as in a logo."""
    draft = ChartDraft("pie", disc.box, disc.background)
    legend = find_legend(image, draft, list(dict.fromkeys(part.color for part in disc.slices)), other_plots)
    colors = [part.color for part in disc.slices]
    legend = {color: label for color, label in legend.items() if colors.count(color) == 1}
    if len(legend) < max(2, _MIN_NAMED_RATIO * len(disc.slices)):
        legend = {}
    outer_labels = _find_outer_labels(image, disc, [label.box for label in legend.values()], other_plots)
    labels = [
        [
            label
            for label in (legend.get(part.color), outer_labels.get(index), _read_inner_label(image, disc, part))
            if label
        ]
        for index, part in enumerate(disc.slices)
    ]
    readings = [[reading for label in slice_labels for reading in _split_label(label)] for slice_labels in labels]
    shares = [part.end - part.start for part in disc.slices]
    factor, numbers = _fit_printed_values(
        shares, [[number for _, number in items if number] for items in readings], disc.radius
    )
    names = [_select_name(slice_labels, number) for slice_labels, number in zip(labels, numbers, strict=True)]
    printed = list(filter(None, numbers))
    name_count = len({name for name in names if name and (legend or outer_labels or not name.isdecimal())})
    if max(name_count, len(printed)) < max(2, _MIN_NAMED_RATIO * sum(share > 0.02 for share in shares)):
        return None
    draft.unit = printed[0].unit if printed else "%"
    draft.categories = make_names_unique(
        [name or format_color(part.color) for name, part in zip(names, disc.slices, strict=True)]
    )
    precision = max(factor / (math.tau * disc.radius), factor / 1000)
    values = (
        Value(number.value, is_printed=True)
        if number
        else Value(round_to_precision(factor * share, precision), is_printed=False)
        for number, share in zip(numbers, shares, strict=True)
    )
    draft.values = {disc.background: dict(zip(draft.categories, values, strict=True))}
    draft.label_boxes = [label.box for slice_labels in labels for label in slice_labels]
    return draft


def _strip_leader(text: str) -> str:
    """Remove the ends of a leader line, which OCR reads as punctuation."""
    return text.lstrip(_LEADER_CHARACTERS + ".").rstrip(_LEADER_CHARACTERS)


def _split_label(label: Label) -> list[tuple[str, Number | None]]:
    """Return the readings of `label` as a name and a number: `12%`, `Other: 12`, `Other 12 (3%)`."""
    text = _strip_leader(label.text)
    is_reliable = label.confidence >= MIN_PRINTED_CONFIDENCE - 0.1
    readings: list[tuple[str, Number | None]] = []
    if number := parse_number(text):
        readings.append(("", number if is_reliable else None))
    if " " in text or not number:
        while (match := _TRAILING_NUMBER.fullmatch(text)) and (number := parse_number(match["number"])):
            text = _strip_leader(match["name"])
            readings.append((text, number if is_reliable else None))
    return readings


def _select_name(labels: list[Label], printed: Number | None) -> str:
    """Return the first name in `labels`. A trailing number is removed if it is the value or a percentage."""
    for label in labels:
        name = _strip_leader(label.text)
        readings = _split_label(label)
        for shorter_name, number in readings:
            if (printed and number == printed) or name.endswith(("%", "%)")):
                name = shorter_name
        if name and label.confidence >= 0.5:
            return name
    return ""


def _fit_printed_values(
    shares: list[float], candidates: list[list[Number]], radius: float
) -> tuple[float, list[Number | None]]:
    """Return the total to which most `candidates` are proportional, and each slice's agreeing number.

    The total is 100 without such numbers.
    """

    def match_numbers(total: float, unit: str) -> list[Number | None]:
        tolerance = total * (_MAX_ARC_ERROR_PIXELS / (math.tau * radius) + 0.003)
        return [
            next(
                (
                    item
                    for item in items
                    if item.unit == unit and abs(item.value - total * share) <= tolerance + item.resolution / 2
                ),
                None,
            )
            for items, share in zip(candidates, shares, strict=True)
        ]

    best_total, best_numbers = 100.0, match_numbers(100, "%")
    min_count = max(2, _MIN_NAMED_RATIO * sum(map(bool, candidates)))
    for share, items in sorted(zip(shares, candidates, strict=True), reverse=True)[:4]:
        for item in items:
            numbers = match_numbers(item.value / share, item.unit)
            if item.value > 0 and min_count <= sum(map(bool, numbers)) > sum(map(bool, best_numbers)):
                best_total, best_numbers = item.value / share, numbers
    return best_total, best_numbers


def _get_angle(disc: Disc, x: float, y: float) -> float:
    return math.atan2(y - disc.y, x - disc.x) / math.tau % 1


def _read_inner_label(image: ChartImage, disc: Disc, part: Slice) -> Label | None:
    """Return the text inside `part`: the page's lines, or else the one line that differs from its colour."""
    lines = [
        line
        for line in image.text.get_page_lines(disc.box)
        if disc.inner_radius < math.hypot(line.box.center_x - disc.x, line.box.center_y - disc.y) < disc.radius
        and (_get_angle(disc, line.box.center_x, line.box.center_y) - part.start) % 1 < part.end - part.start
    ]
    if lines and min(line.confidence for line in lines) >= MIN_PRINTED_CONFIDENCE:
        return join_labels(sorted(lines, key=lambda line: line.box.top))
    angles = np.linspace(part.start, part.end, 40) * math.tau
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = np.vstack([directions * disc.radius, directions[::-1] * disc.inner_radius]) + np.array([disc.x, disc.y])
    left, top, width, height = cv2.boundingRect(outline.astype(np.int32))
    box = intersect_boxes(Box(left, top, left + width, top + height), Box(0, 0, *image.gray.shape[::-1]))
    if min(box.width, box.height) < image.text.text_height:
        return None
    polygon = (outline - (box.left, box.top)).round().astype(np.int32)
    mask = cv2.fillPoly(np.zeros((box.height, box.width), np.uint8), [polygon], (1,))
    cv2.polylines(mask, [polygon], isClosed=True, color=(0,), thickness=7)
    enclosed = image.text.find_enclosed_crop(get_contrast(crop_box(image.pixels, box), part.color) * mask, box)
    return image.text.read_crops([enclosed[0]], [enclosed[1]])[0] if enclosed else None


def _get_rim_distance(disc: Disc, box: Box) -> float:
    return get_box_distance(box, Box(round(disc.x), round(disc.y), round(disc.x), round(disc.y))) - disc.radius


def _is_leader_line(image: ChartImage, disc: Disc, glyph: Box) -> bool:
    """Return whether `glyph` is inside `disc`, or is a single thin stroke that is long or starts at the rim."""
    size, height, distance = max(glyph.width, glyph.height), image.text.text_height, _get_rim_distance(disc, glyph)
    is_thin = np.count_nonzero(crop_box(image.text.strokes, glyph) > MIN_STROKE_CONTRAST_LEVELS) <= size * (
        1.5 + 0.15 * height
    )
    is_inside = math.hypot(glyph.center_x - disc.x, glyph.center_y - disc.y) < disc.radius + 2
    return bool(is_inside or (is_thin and (size > 1.5 * height or distance < 0.4 * height)))


def _find_outer_labels(
    image: ChartImage, disc: Disc, legend_boxes: list[Box], other_plots: list[Box]
) -> dict[int, Label]:
    """Return the labels around `disc` by slice index."""
    text, height = image.text, image.text.text_height
    max_distance = 0.5 * disc.radius + 3 * height
    glyphs = text.get_glyphs(pad_box(disc.box, max_distance + 25 * height, max_distance + 2 * height))
    boxes = [
        box
        for box in group_into_lines([glyph for glyph in glyphs if not _is_leader_line(image, disc, glyph)], height)
        if _get_rim_distance(disc, box) <= max_distance
        and 0.55 * height <= box.height <= 2.2 * height
        and box.width > 0.4 * height
        if not any(
            get_overlap_ratio(other, box) + get_overlap_ratio(box, other) > 0.3 for other in legend_boxes + other_plots
        )
    ]
    labels: list[Label] = []
    for label in (
        text.read_boxes(sorted(boxes, key=lambda box: box.top)) if len(boxes) <= 3 * len(disc.slices) + 4 else []
    ):
        if not any(character.isalnum() for character in label.text) or (
            len(label.text) == 1 and label.confidence < 0.9
        ):
            continue
        above = next(
            (
                other
                for other in labels
                if get_box_distance(other.box, label.box) <= height and intersect_boxes(other.box, label.box).width > 0
            ),
            None,
        )
        if above and parse_number(label.text.strip("()")) and not _split_label(above):
            labels[labels.index(above)] = join_labels([above, label])
        else:
            labels.append(label)
    if legend_boxes:  # the legend has the names, so other text is a title unless it has a number
        labels = [label for label in labels if _split_label(label)]
    assigned = _assign_labels(disc, [label for label in labels if not _is_title(disc, label, labels)], height)
    distances = {index: _get_rim_distance(disc, label.box) for index, label in assigned.items()}
    max_distance = 2 * median(distances.values() or [0]) + 3 * height
    return {index: label for index, label in assigned.items() if distances[index] <= max_distance}


def _is_title(disc: Disc, label: Label, labels: list[Label]) -> bool:
    """Return whether `label` is centred above `disc`, and either larger than the other `labels` or in excess."""
    is_above = label.box.bottom < disc.box.top and label.box.left < disc.x < label.box.right and not _split_label(label)
    is_larger = label.box.height > 1.15 * median(other.box.height for other in labels)
    return is_above and (is_larger or len(labels) > len(disc.slices))


def _assign_labels(disc: Disc, labels: list[Label], text_height: float) -> dict[int, Label]:
    """Match `labels` to slices in their circular order, with the least total distance from the slices' middles."""
    shares = [part.end - part.start for part in disc.slices]
    first = max(range(len(shares)), key=lambda index: min(shares[index], shares[index - 1]))
    origin, order = disc.slices[first].start, [(first + index) % len(shares) for index in range(len(shares))]

    def get_label_angle(label: Label) -> float:
        return (_get_angle(disc, min(max(disc.x, label.box.left), label.box.right), label.box.center_y) - origin) % 1

    labels = sorted(labels, key=get_label_angle)

    @cache
    def align(slice_index: int, label_index: int) -> tuple[float, tuple[tuple[int, int], ...]]:
        if slice_index == len(order) or label_index == len(labels):
            return 0, ()
        options = [align(slice_index + 1, label_index), align(slice_index, label_index + 1)]
        part, label = disc.slices[order[slice_index]], labels[label_index]
        offset = abs(get_label_angle(label) - ((part.start + part.end) / 2 - origin) % 1)
        if offset <= min((part.end - part.start) / 2, 0.05) + _MAX_LABEL_OFFSET_TURNS:
            cost, pairs = align(slice_index + 1, label_index + 1)
            cost += 2 * offset + _get_rim_distance(disc, label.box) / (10 * disc.radius + 20 * text_height) - 1
            options.append((cost, ((order[slice_index], label_index), *pairs)))
        return min(options)

    return {slice_index: labels[label_index] for slice_index, label_index in align(0, 0)[1]}
