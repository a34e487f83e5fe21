"""Finds elements in pixels: the screen parser and shapes propose candidates, and the classifier confirms them."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from dsh_vision.geometry import Box, get_overlap_ratio
from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.candidates import (
    MAX_DUPLICATE_OVERLAP_RATIO,
    classify_regions,
    has_min_size,
    is_duplicate,
    remove_duplicates,
)
from dsh_vision.scene.elements.fragments import find_enclosed_fragments, is_text_cut
from dsh_vision.scene.elements.framed_controls import detect_framed_controls
from dsh_vision.scene.elements.options import DetectionOptions
from dsh_vision.scene.elements.ranges import detect_ranges
from dsh_vision.scene.elements.shapes import find_shapes
from dsh_vision.scene.elements.toggles import detect_toggles
from dsh_vision.scene.elements.types import Element
from dsh_vision.segmentation.screen_parser import Region, ScreenMap

MAX_ICON_ASPECT_RATIO = 1.6
MAX_TAB_GAP_HEIGHTS = 3  # between a tab and the text of its neighbour
DIALOG_SEARCH_RATIO = 0.25  # of the region's size, on each side of its edge
MIN_DIALOG_EDGE_LEVELS = 12
MAX_EDGE_GAP_RATIO = 0.25
EDGE_RADIUS_PIXELS = 2


def detect_elements(
    pixels: Pixels, screen_map: ScreenMap, lines: Sequence[TextLine], options: DetectionOptions
) -> list[Element]:
    """Return the elements of `pixels`, without the names and values that come from text."""
    min_side = options.toggle_height_range_pixels[0] / screen_map.zoom
    shapes = find_shapes(pixels, min_side, options.max_frame_height_pixels / screen_map.zoom)
    icons = _detect_icons(pixels, screen_map, options)
    toggles = detect_toggles(pixels, screen_map, shapes, icons, lines, options)
    controls = remove_duplicates(
        [
            *toggles,
            *_clear_ambiguous_selection(list(_detect_tabs(screen_map, lines, options))),
            *detect_framed_controls(pixels, screen_map, shapes.frames, lines, options),
            *detect_ranges(pixels, screen_map, shapes.elongated_components, options),
        ]
    )
    icons = [icon for icon in icons if icon.name and not any(is_duplicate(icon.box, other.box) for other in toggles)]
    selected_rows = _detect_selected_rows(screen_map, controls, options)
    return [*controls, *icons, *selected_rows, *_detect_dialogs(pixels, screen_map, options)]


def _detect_tabs(screen_map: ScreenMap, lines: Sequence[TextLine], options: DetectionOptions) -> Iterator[Element]:
    """Yield the parser's tabs that hold one whole phrase and have another beside them."""
    for box, confidence in screen_map.find_regions("tab"):
        gap = MAX_TAB_GAP_HEIGHTS * box.height
        row = box._replace(left=box.left - gap, right=box.right + gap)
        if (
            confidence >= options.min_parser_confidence
            and has_min_size(box, options.min_framed_size_pixels, screen_map)
            and len(find_enclosed_fragments(box, lines)) == 1 < len(find_enclosed_fragments(row, lines))
            and not is_text_cut(box, lines)
        ):
            is_selected = screen_map.get_probability("selected", box) >= options.min_selected_probability
            yield Element("tab", box, confidence, ("selected",) if is_selected else ())


def _clear_ambiguous_selection(tabs: list[Element]) -> Iterator[Element]:
    """Yield `tabs`, without a state where several in one row appear selected."""
    for tab in tabs:
        selected_count = sum(
            bool(other.state) and other.box.top < tab.box.center_y < other.box.bottom for other in tabs
        )
        yield tab if selected_count == 1 else replace(tab, state=())


def _detect_icons(pixels: Pixels, screen_map: ScreenMap, options: DetectionOptions) -> list[Element]:
    """Return the icons; one whose meaning is not certain has no name."""
    regions = [
        Region(box, confidence)
        for box, confidence in screen_map.find_regions("icon")
        if max(box.width, box.height) <= MAX_ICON_ASPECT_RATIO * min(box.width, box.height)
    ]
    icons = []
    for region, result in classify_regions(pixels, regions, options):
        name = max(result.icons, key=result.icons.__getitem__)
        confidence = result.roles["icon"] * result.icons[name]
        is_named = name != "other" and confidence >= options.min_icon_probability
        if max(result.roles, key=result.roles.__getitem__) == "icon":
            icons.append(Element("icon", region.box, confidence, name=name if is_named else ""))
    return icons


def _detect_selected_rows(
    screen_map: ScreenMap, controls: list[Element], options: DetectionOptions
) -> Iterator[Element]:
    for box, confidence in screen_map.find_regions("selected"):
        is_control = any(get_overlap_ratio(box, other.box) > MAX_DUPLICATE_OVERLAP_RATIO for other in controls)
        is_large = has_min_size(box, options.min_framed_size_pixels, screen_map)
        if confidence >= options.min_parser_confidence and is_large and not is_control:
            yield Element("menuitem", box, confidence, ("selected",))


def _detect_dialogs(pixels: Pixels, screen_map: ScreenMap, options: DetectionOptions) -> Iterator[Element]:
    """Yield the parser's dialogs that are brighter than the backdrop along a straight edge on all four sides."""
    for box, confidence in screen_map.find_regions("dialog"):
        is_large = has_min_size(box, options.min_dialog_size_pixels, screen_map)
        if confidence < options.min_parser_confidence or not is_large:
            continue
        bands = pixels[box.top : box.bottom, :, 1], pixels[:, box.left : box.right, 1].T
        radii = round(DIALOG_SEARCH_RATIO * box.width), round(DIALOG_SEARCH_RATIO * box.height)
        edges = [_find_bright_edge(*side) for side in zip(2 * bands, box, 2 * radii, (1, 1, -1, -1), strict=True)]
        if all(edges):
            yield Element("dialog", Box(*edges), confidence)


def _find_bright_edge(band: Pixels, position: int, radius: int, direction: int) -> int:
    """Return the column of the gray `band` within `radius` of `position` where it brightens most, or 0 if none.

    `direction` is 1 if the bright side is on the right, and otherwise -1.
    """
    start, distance = max(0, position - radius), 2 * EDGE_RADIUS_PIXELS
    window = band[:, start : position + radius].astype(np.int16)
    steps = np.quantile(direction * (window[:, distance:] - window[:, :-distance]), MAX_EDGE_GAP_RATIO, axis=0)
    return start + EDGE_RADIUS_PIXELS + int(steps.argmax()) if steps.max(initial=0) >= MIN_DIALOG_EDGE_LEVELS else 0
