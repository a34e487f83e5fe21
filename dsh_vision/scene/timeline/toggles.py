"""Finds the checkboxes, radio buttons and switches whose state a snapshot changes."""

from collections.abc import Sequence

from msgspec.structs import replace

from dsh_vision.geometry import Box, contains_center, expand_box, get_overlap_ratio, intersect_boxes, translate_box
from dsh_vision.images.operations import Pixels, crop, get_size
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.engine import find_elements
from dsh_vision.scene.elements.types import TOGGLE_ROLES, Element
from dsh_vision.scene.timeline.debouncing import Snapshot
from dsh_vision.scene.timeline.options import TimelineOptions
from dsh_vision.scene.timeline.strokes import find_edges, find_new_edges
from dsh_vision.segmentation.box_arrays import unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes
from dsh_vision.segmentation.screen_parser import parse_screen

_STATES = {"checked", "unchecked", "mixed"}


class ToggleTracker:
    """Remembers the last state of each toggle that something has come near, because the pointer can hide it."""

    def __init__(self, options: TimelineOptions) -> None:
        self._options, self._tracking_options = options.toggles, options.tracking
        self._known: list[Element] = []

    def update(self, snapshot: Snapshot, lines: Sequence[TextLine]) -> list[Element]:
        """Return the toggles that changed, in their new state. `lines` is the text on the screen."""
        options, changed = self._options, []
        boxes = unstack_boxes(find_component_boxes(snapshot.mask))
        small_boxes = [box for box in boxes if max(box.width, box.height) <= options.max_change_size_pixels]
        large_boxes = [box for box in boxes if box not in small_boxes]
        self._known = [each for each in self._known if not any(contains_center(box, each.box) for box in large_boxes)]
        for box in small_boxes if len(small_boxes) <= options.max_change_count else []:
            grays = crop(snapshot.gray, box), crop(snapshot.previous_gray, box)
            if not all(find_edges(gray, self._tracking_options.min_contrast_levels).any() for gray in grays):
                continue  # the pointer on a blank area
            if not any(get_overlap_ratio(each.box, box) for each in self._known):
                previous_toggles = self._find_toggles(snapshot.previous_pixels, box, lines)
                self._known += [each for each in previous_toggles if not self._find_known(each)]
            is_near_toggle = any(get_overlap_ratio(each.box, box) for each in self._known)
            for toggle in self._find_toggles(snapshot.pixels, box, lines) if is_near_toggle else []:
                known = self._find_known(toggle)
                if known and _get_state(known) != _get_state(toggle) and not self._is_covered(toggle.box, snapshot):
                    self._known.remove(known)
                    self._known.append(toggle)
                    changed.append(toggle)
        return changed

    def _find_known(self, toggle: Element) -> Element | None:
        return next((each for each in self._known if contains_center(each.box, toggle.box)), None)

    def _find_toggles(self, pixels: Pixels, box: Box, lines: Sequence[TextLine]) -> list[Element]:
        """Return the toggles with a certain state that overlap `box`."""
        dx, dy = self._options.context_pixels
        area = intersect_boxes(
            Box(box.left - dx, box.top - dy, box.right + dx, box.bottom + dy), Box(0, 0, *get_size(pixels))
        )
        area_pixels = crop(pixels, area).copy()
        area_lines = [
            replace(line, box=translate_box(intersect_boxes(line.box, area), -area.left, -area.top))
            for line in lines
            if area.top <= line.box.top and line.box.bottom <= area.bottom and get_overlap_ratio(line.box, area)
        ]
        toggles = (
            replace(each, box=translate_box(each.box, area.left, area.top))
            for each in find_elements(area_pixels, parse_screen(area_pixels), area_lines)
            if each.role in TOGGLE_ROLES and _get_state(each) and each.confidence >= self._options.min_confidence
        )
        return [each for each in toggles if get_overlap_ratio(each.box, box)]

    def _is_covered(self, box: Box, snapshot: Snapshot) -> bool:
        """Return whether something has just appeared around the toggle at `box`, as an arriving pointer does."""
        margin, size = self._options.focus_ring_pixels, get_size(snapshot.gray)
        inner, outer = expand_box(box, margin, size), expand_box(box, 2 * margin, size)
        edges = find_new_edges(crop(snapshot.gray, outer), crop(snapshot.previous_gray, outer), self._tracking_options)
        return bool(edges.sum() > crop(edges, translate_box(inner, -outer.left, -outer.top)).sum())


def _get_state(toggle: Element) -> set[str]:
    return _STATES.intersection(toggle.state)
