"""Detects checkboxes, radios and switches."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box
from dsh_vision.images.operations import Pixels, crop, get_border_color, get_size
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.candidates import (
    classify_regions,
    combine_probabilities,
    get_disabled_state,
    is_duplicate,
    measure_interior_probability,
    remove_duplicates,
)
from dsh_vision.scene.elements.classifier import Classification
from dsh_vision.scene.elements.options import DetectionOptions
from dsh_vision.scene.elements.shapes import Shapes
from dsh_vision.scene.elements.types import TOGGLE_ROLES, Element
from dsh_vision.segmentation.screen_parser import Region, ScreenMap

ASPECT_RATIO_RANGE = (0.6, 3.2)
MIN_COMPONENT_ASPECT_RATIO = 0.85
MAX_COMPONENT_TEXT_PROBABILITY = 0.5
ICON_COLUMN_RADIUS_HEIGHTS = 6
MAX_SIBLING_SIZE_DIFFERENCE_RATIO = 0.25
MAX_SIBLING_OFFSET_HEIGHTS = 0.25  # from the other toggle's row or column
MAX_LABELLED_HEIGHT_LINE_HEIGHTS = 2
MAX_WINDOW_BUTTON_GAP_HEIGHTS = 4.5
FOREGROUND_DISTANCE_LEVELS = 40
MIN_SOLID_FILL_RATIO = 0.5
CORNER_SIZE_RATIO = 0.15
MAX_CORNER_FILL_RATIO = 0.3


def detect_toggles(
    pixels: Pixels,
    screen_map: ScreenMap,
    shapes: Shapes,
    icons: Sequence[Element],
    lines: Sequence[TextLine],
    options: DetectionOptions,
) -> list[Element]:
    """Return the certain toggles, and then the less certain ones that have a certain sibling."""
    classified = list(classify_regions(pixels, _propose_regions(screen_map, shapes, options), options))
    candidates = [entry for entry in classified if _get_toggle_probability(entry[1]) >= options.min_toggle_probability]

    components = set(shapes.convex_components)

    def get_prior_odds(box: Box) -> float:
        is_labelled = box in components and _has_adjacent_label(box, lines)
        return options.labelled_prior_odds if is_labelled else options.toggle_prior_odds

    def confirm_candidates(get_odds: Callable[[Box], float]) -> list[Element]:
        elements = (_confirm_toggle(region, result, get_odds(region.box), options) for region, result in candidates)
        return sorted(filter(None, elements), key=lambda element: -element.confidence)

    certain = remove_duplicates(confirm_candidates(get_prior_odds))
    icons = [icon for icon in icons if not any(is_duplicate(icon.box, toggle.box) for toggle in certain)]
    certain = [
        toggle
        for toggle in certain
        if not _is_in_icon_column(toggle, certain, icons) and not _is_window_button(toggle, icons)
    ]
    certain = [toggle for toggle in certain if not _is_success_icon(pixels, toggle, certain)]
    siblings = [
        toggle
        for toggle in confirm_candidates(lambda _: options.sibling_prior_odds)
        if any(is_sibling(toggle, other) for other in certain) and not _is_success_icon(pixels, toggle, certain)
    ]
    toggles = remove_duplicates([*certain, *siblings])
    toggles += _find_unfamiliar_checkboxes(
        pixels, [entry for entry in classified if entry[0].box in components], toggles, options
    )
    return [
        toggle
        for toggle in toggles
        if toggle.role != "radio"
        or _is_in_radio_group(toggle, toggles)
        or (toggle in certain and toggle.confidence >= options.min_ungrouped_radio_confidence)
    ]


def _is_in_radio_group(radio: Element, toggles: Sequence[Element]) -> bool:
    """Return whether the row and column of `radio` hold both a checked and an unchecked radio."""
    group = [radio, *(other for other in toggles if is_sibling(radio, other))]
    return {"checked", "unchecked"} <= {state for member in group for state in member.state}


def _find_unfamiliar_checkboxes(
    pixels: Pixels, components: list[tuple[Region, Classification]], toggles: list[Element], options: DetectionOptions
) -> list[Element]:
    """Return the other squares of exactly the size and column of several empty checkboxes, without a state.

    Their mark is unknown to the classifier. Omitting them would suggest that the list has no checked item.
    """
    empty_boxes = [
        region.box
        for region, _ in components
        if any(
            toggle.role == "checkbox" and "unchecked" in toggle.state and is_duplicate(toggle.box, region.box)
            for toggle in toggles
        )
    ]
    return [
        Element("checkbox", box, options.min_confidence)
        for (box, _), result in components
        if _get_toggle_probability(result) >= options.min_unfamiliar_probability
        and sum(box[::2] == other[::2] and box.height == other.height for other in empty_boxes) > 1
        and not any(is_duplicate(box, toggle.box) for toggle in toggles)
        and not _is_round(pixels, box)
    ]


def _propose_regions(screen_map: ScreenMap, shapes: Shapes, options: DetectionOptions) -> list[Region]:
    """Return the parser's toggles and icons, the square frames, and the convex components except wide ones in text."""
    min_height, max_height = (height / screen_map.zoom for height in options.toggle_height_range_pixels)

    def has_toggle_size(box: Box) -> bool:
        min_ratio, max_ratio = ASPECT_RATIO_RANGE
        return min_height <= box.height <= max_height and min_ratio <= box.width / box.height <= max_ratio

    boxes = [region.box for region in screen_map.find_regions("toggle", threshold=options.toggle_mask_threshold)]
    boxes += [box for box in shapes.frames if abs(box.width - box.height) <= 1]
    boxes += [
        box
        for box in filter(has_toggle_size, shapes.convex_components)
        if box.width >= MIN_COMPONENT_ASPECT_RATIO * box.height
        and (
            box.height >= MIN_COMPONENT_ASPECT_RATIO * box.width
            or measure_interior_probability(screen_map, "text", box) <= MAX_COMPONENT_TEXT_PROBABILITY
        )
    ]
    boxes += [region.box for region in screen_map.find_regions("icon")]
    return [Region(box, _measure_support(screen_map, box)) for box in filter(has_toggle_size, dict.fromkeys(boxes))]


def _measure_support(screen_map: ScreenMap, box: Box) -> float:
    """Return the parser's probability of a toggle in `box`, lowered by its probabilities of an icon and of text."""
    toggle, icon, text = (measure_interior_probability(screen_map, name, box) for name in ("toggle", "icon", "text"))
    return toggle / max(1, toggle + icon + text)


def _get_toggle_probability(result: Classification) -> float:
    return sum(result.roles[role] for role in TOGGLE_ROLES)


def _has_adjacent_label(box: Box, lines: Sequence[TextLine]) -> bool:
    """Return whether a line starts just right of `box`, at its height and in a size that suits it."""
    return any(
        0 <= line.box.left - box.right <= box.height
        and abs(line.box.center_y - box.center_y) <= MAX_SIBLING_OFFSET_HEIGHTS * box.height
        and box.height <= MAX_LABELLED_HEIGHT_LINE_HEIGHTS * line.box.height
        for line in lines
    )


def _is_window_button(toggle: Element, icons: Sequence[Element]) -> bool:
    """Return whether `toggle` is the empty square just before a window's close button."""
    box = toggle.box
    return "unchecked" in toggle.state and any(
        icon.name == "close"
        and box.top < icon.box.center_y < box.bottom
        and 0 < icon.box.left - box.right <= MAX_WINDOW_BUTTON_GAP_HEIGHTS * box.height
        for icon in icons
    )


def _is_success_icon(pixels: Pixels, toggle: Element, toggles: Sequence[Element]) -> bool:
    """Return whether `toggle` is a check mark on a disc or shield, with no empty checkbox in its column."""
    column = [other for other in toggles if other.box.left < toggle.box.center_x < other.box.right]
    return (
        toggle.role == "checkbox"
        and "checked" in toggle.state
        and not any("unchecked" in other.state and is_sibling(toggle, other) for other in column)
        and _is_round(pixels, toggle.box)
    )


def _is_round(pixels: Pixels, box: Box) -> bool:
    """Return whether the object at `box` is solid, and leaves the lower corners of its bounds empty."""
    area = crop(pixels, expand_box(box, box.height // 2, get_size(pixels)))
    is_foreground = np.abs(area.astype(int) - get_border_color(area)).max(axis=2) > FOREGROUND_DISTANCE_LEVELS
    _, labels, stats, _ = cv2.connectedComponentsWithStats(is_foreground.view(np.uint8), connectivity=8)
    if len(stats) == 1:
        return False
    label = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
    left, top, width, height = stats[label, :4].tolist()
    shape = labels[top : top + height, left : left + width] == label
    size = max(1, round(CORNER_SIZE_RATIO * min(width, height)))
    if shape.mean() < MIN_SOLID_FILL_RATIO:
        return False
    return bool(max(shape[-size:, :size].mean(), shape[-size:, -size:].mean()) <= MAX_CORNER_FILL_RATIO)


def _confirm_toggle(
    region: Region, result: Classification, prior_odds: float, options: DetectionOptions
) -> Element | None:
    confidence = combine_probabilities(_get_toggle_probability(result), region.confidence, prior_odds)
    if confidence < options.min_confidence:
        return None
    states = tuple(state for state, value in result.states.items() if value >= options.min_state_probability)
    role = max(TOGGLE_ROLES, key=result.roles.__getitem__)
    confidence *= max(result.states.values())
    return Element(role, region.box, confidence, states + get_disabled_state(role, result, options))


def is_sibling(toggle: Element, other: Element) -> bool:
    """Return whether `toggle` has the role and size of `other`, and stands in its row or column."""
    first, second = toggle.box, other.box
    if toggle.role != other.role or is_duplicate(first, second):
        return False
    offset = min(abs(first.center_x - second.center_x), abs(first.center_y - second.center_y))
    return (
        abs(first.width - second.width) <= MAX_SIBLING_SIZE_DIFFERENCE_RATIO * second.width
        and abs(first.height - second.height) <= MAX_SIBLING_SIZE_DIFFERENCE_RATIO * second.height
        and offset <= MAX_SIBLING_OFFSET_HEIGHTS * second.height
    )


def _is_in_icon_column(toggle: Element, toggles: Sequence[Element], icons: Sequence[Element]) -> bool:
    """Return whether `toggle` stands among icons as in a navigation list, where it is most likely an icon too."""

    def count_neighbors(elements: Sequence[Element]) -> int:
        return sum(
            abs(other.box.center_x - toggle.box.center_x) <= toggle.box.height / 4
            and 0 < abs(other.box.center_y - toggle.box.center_y) <= ICON_COLUMN_RADIUS_HEIGHTS * toggle.box.height
            for other in elements
        )

    return count_neighbors(icons) >= count_neighbors(toggles) + 2
