"""Detects buttons, text fields and selects, from the networks' probabilities and the position of their text."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, get_overlap_ratio
from dsh_vision.images.operations import (
    Flags,
    Ints,
    Pixels,
    crop,
    get_border_color,
    get_border_pixels,
    get_dominant_color,
    get_size,
)
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.candidates import (
    MIN_PARSER_PROBABILITY,
    classify_regions,
    combine_probabilities,
    get_disabled_state,
    has_min_size,
    is_duplicate,
    measure_interior_probability,
    remove_duplicates,
)
from dsh_vision.scene.elements.fragments import Fragment, find_enclosed_fragments, is_text_cut
from dsh_vision.scene.elements.options import DetectionOptions
from dsh_vision.scene.elements.types import FIELD_ROLES, Element
from dsh_vision.segmentation.screen_parser import Region, ScreenMap

type Alignment = Literal["center", "left", "empty", "unknown"]

FRAMED_ROLES = ("button", *FIELD_ROLES)
# Badges and key hints have the look of a button.
BADGE_TEXT_PATTERN = re.compile(r"[\d.]+ ?%|esc|((ctrl|alt|shift|cmd|⌘) ?\+? ?)+\w", re.IGNORECASE)
MAX_SHARED_BORDER_GAP_PIXELS = 2
MIN_CELL_TABLE_PROBABILITY = 0.5
MAX_CENTER_OFFSET_LINE_HEIGHTS = 0.35
MIN_CENTERED_MARGIN_LINE_HEIGHTS = 0.6
MAX_BUTTON_HEIGHT_LINE_HEIGHTS = 4.5
MIN_LEFT_ALIGNED_OFFSET_LINE_HEIGHTS = 2.5
MIN_EMPTY_FIELD_ASPECT_RATIO = 3
MIN_SOLID_CONTRAST_LEVELS = 80
SURROUNDING_MARGIN_PIXELS = 3
MAX_SURROUNDING_DISTANCE_LEVELS = 12
MIN_UNIFORM_SURROUNDING_RATIO = 0.9
MIN_SOLID_SURROUNDING_RATIO = 0.7  # a solid button can touch its neighbour


def detect_framed_controls(
    pixels: Pixels, screen_map: ScreenMap, frames: list[Box], lines: Sequence[TextLine], options: DetectionOptions
) -> Iterator[Element]:
    """Yield the controls: those with a closed frame first, and of overlapping ones the likeliest first."""
    frames = [box for box in frames if has_min_size(box, options.min_framed_size_pixels, screen_map)]
    cells = _find_table_cells(frames, screen_map)
    regions = screen_map.find_regions(*FRAMED_ROLES, threshold=options.framed_mask_threshold)
    unframed = [
        box
        for box, _ in regions
        if has_min_size(box, options.min_framed_size_pixels, screen_map)
        and not any(is_duplicate(box, cell) for cell in cells)
        and not is_text_cut(box, lines)
    ]
    # A frame as wide as the image is a title bar or a toolbar.
    framed = [box for box in frames if box not in cells and box.width < screen_map.image_size[0] - 2 * box.height // 3]
    yield from _confirm_controls(pixels, screen_map, framed, lines, options, is_framed=True)
    yield from _confirm_controls(pixels, screen_map, unframed, lines, options, is_framed=False)


def _confirm_controls(
    pixels: Pixels,
    screen_map: ScreenMap,
    boxes: list[Box],
    lines: Sequence[TextLine],
    options: DetectionOptions,
    *,
    is_framed: bool,
) -> list[Element]:
    prior_odds = options.framed_prior_odds if is_framed else options.unframed_prior_odds
    supports, alignments = {}, {}
    for box in boxes:
        fragments = find_enclosed_fragments(box, lines)
        support = {role: measure_interior_probability(screen_map, role, box) for role in FRAMED_ROLES}
        alignments[box] = _get_alignment(box, fragments)
        is_single_line = box.height * screen_map.zoom <= options.max_single_line_height_pixels and len(fragments) <= 1
        is_free_frame = is_framed and not _is_in_table(box, screen_map)
        if is_free_frame and alignments[box] == "center" and (_is_detached(pixels, box) or _is_solid(pixels, box)):
            support["button"] = max(support["button"], options.min_centered_text_support)
        elif is_free_frame and is_single_line and alignments[box] == "left" and _is_detached(pixels, box):
            support["textbox"] = max(support["textbox"], options.min_detached_frame_support)
        is_badge = len(fragments) == 1 and BADGE_TEXT_PATTERN.fullmatch(fragments[0].text)
        if sum(support.values()) >= options.min_frame_support and not (is_badge and alignments[box] != "left"):
            supports[box] = support
    candidates = [Region(box, sum(support.values())) for box, support in supports.items()]
    elements = []
    for (box, total_support), result in classify_regions(pixels, candidates, options):
        probability = sum(result.roles[role] for role in FRAMED_ROLES)
        if is_framed and alignments[box] == "center" and _is_solid(pixels, box):
            probability = max(probability, options.min_solid_button_probability)
        confidence = combine_probabilities(probability, total_support, prior_odds)
        if confidence < options.min_confidence:
            continue
        scores = {role: result.roles[role] * (supports[box][role] + MIN_PARSER_PROBABILITY) for role in FRAMED_ROLES}
        scores["button"] *= {
            "center": options.alignment_odds,
            "left": 1 / options.alignment_odds,
            "empty": 1 / options.alignment_odds,
        }.get(alignments[box], 1)
        role = max(scores, key=scores.__getitem__)
        confidence *= scores[role] / sum(scores.values())
        elements.append(Element(role, box, confidence, get_disabled_state(role, result, options)))
    elements = [element for element in elements if not _is_group(element, elements)]
    return sorted(elements, key=lambda element: -element.confidence)


def _is_group(element: Element, elements: Sequence[Element]) -> bool:
    """Return whether `element` encloses several separate controls, as a toolbar does."""
    parts = [other for other in elements if other is not element and get_overlap_ratio(other.box, element.box) == 1]
    return len(remove_duplicates(parts)) > 1


def _is_solid(pixels: Pixels, box: Box) -> bool:
    """Return whether the fill of `box` contrasts strongly with its surroundings."""
    if not _is_detached(pixels, box, MIN_SOLID_SURROUNDING_RATIO):
        return False
    surroundings = get_border_color(crop(pixels, expand_box(box, SURROUNDING_MARGIN_PIXELS, get_size(pixels))))
    return bool(cv2.absdiff(get_dominant_color(crop(pixels, box)), surroundings).max() >= MIN_SOLID_CONTRAST_LEVELS)


def _get_alignment(box: Box, fragments: Sequence[Fragment]) -> Alignment:
    """Return how the only phrase in `box` is aligned. A button's is centred, and a field's starts at the left."""
    if not fragments and box.width >= MIN_EMPTY_FIELD_ASPECT_RATIO * box.height:
        return "empty"
    if len(fragments) != 1 or not any(map(str.isalpha, fragments[0].text)):
        return "unknown"
    text_box = fragments[0].box
    dx, dy = box.center_x - text_box.center_x, box.center_y - text_box.center_y
    if dx >= MIN_LEFT_ALIGNED_OFFSET_LINE_HEIGHTS * text_box.height:
        return "left"
    is_centered = (
        max(abs(dx), abs(dy)) <= MAX_CENTER_OFFSET_LINE_HEIGHTS * text_box.height
        and text_box.left - box.left >= MIN_CENTERED_MARGIN_LINE_HEIGHTS * text_box.height
        and box.height <= MAX_BUTTON_HEIGHT_LINE_HEIGHTS * text_box.height
    )
    return "center" if is_centered else "unknown"


def _is_detached(pixels: Pixels, box: Box, min_ratio: float = MIN_UNIFORM_SURROUNDING_RATIO) -> bool:
    """Return whether one color surrounds `box`, unlike a tab, a table's cell or a banner."""
    window = expand_box(box, SURROUNDING_MARGIN_PIXELS, get_size(pixels))
    if window.width + window.height < box.width + box.height + 4 * SURROUNDING_MARGIN_PIXELS:
        return False
    colors = get_border_pixels(crop(pixels, window))
    distances = np.abs(colors - np.median(colors, axis=0)).max(axis=1)
    return bool(np.mean(distances <= MAX_SURROUNDING_DISTANCE_LEVELS) >= min_ratio)


def _is_in_table(box: Box, screen_map: ScreenMap) -> bool:
    return measure_interior_probability(screen_map, "table", box) >= MIN_CELL_TABLE_PROBABILITY


def _find_table_cells(frames: list[Box], screen_map: ScreenMap) -> set[Box]:
    """Return the frames that share a whole side with another in both directions, or in one within a table."""
    lefts, tops, rights, bottoms = np.array(frames, np.int32).reshape(-1, 4).T

    def is_near(values: Ints, value: int) -> Flags:
        return np.abs(values - value) <= MAX_SHARED_BORDER_GAP_PIXELS

    cells = set()
    for box in frames:
        is_in_row = is_near(tops, box.top) & is_near(bottoms, box.bottom)
        is_in_column = is_near(lefts, box.left) & is_near(rights, box.right)
        has_row_neighbor = (is_in_row & (is_near(lefts, box.right) | is_near(rights, box.left))).any()
        has_column_neighbor = (is_in_column & (is_near(tops, box.bottom) | is_near(bottoms, box.top))).any()
        if (has_row_neighbor and has_column_neighbor) or (
            (has_row_neighbor or has_column_neighbor) and _is_in_table(box, screen_map)
        ):
            cells.add(box)
    return cells
