"""Gives elements their names and values from the recognized text."""

import math
import re
from collections.abc import Container, Sequence

import numpy as np
from msgspec.structs import replace

from dsh_vision.geometry import Box, contains_center, union_boxes
from dsh_vision.images.operations import Pixels, crop, get_border_color
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.fragments import Fragment, split_line
from dsh_vision.scene.elements.options import LabelOptions
from dsh_vision.scene.elements.toggles import is_sibling
from dsh_vision.scene.elements.types import FIELD_ROLES, RANGE_ROLES, TOGGLE_ROLES, Element

SELF_LABELLED_ROLES = ("button", "tab")
LABELLED_ROLES = (*TOGGLE_ROLES, *FIELD_ROLES, *RANGE_ROLES)
COLOR_LITERAL = re.compile(r"#([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})(;|,|$)|(rgba?|hsla?|var)\(", re.IGNORECASE)
SENTENCE_END_PATTERN = re.compile(r"(?<=\w{3}\.) (?=[A-Z(])|(?<=。)(?=.)")
HINT_PREFIXES = ("*", "※")
# Windows writes the state beside a switch.
STATE_CAPTIONS = {"on": "checked", "off": "unchecked", "开": "checked", "关": "unchecked"}


def label_elements(
    pixels: Pixels,
    elements: Sequence[Element],
    lines: Sequence[TextLine],
    options: LabelOptions,
    table_boxes: Sequence[Box] = (),
) -> list[Element]:
    """Return `elements` with names and values, without those that the text contradicts."""
    fragments = [fragment for line in lines for fragment in split_line(line, elements)]
    free_fragments = [fragment for fragment in fragments if fragment.owner_index is None]
    finder = LabelFinder(
        pixels, free_fragments, [e.box for e in elements if e.role in (*LABELLED_ROLES, "button")], options
    )
    results = []
    for index, element in enumerate(elements):
        contents = [fragment for fragment in fragments if fragment.owner_index == index]
        values = contents if element.role in FIELD_ROLES else []
        if element.role == "icon":
            results.append(element)
            continue
        if element.role in TOGGLE_ROLES and finder.is_swatch(element.box):
            continue
        if element.role in LABELLED_ROLES:
            names = finder.find_label(element, table_boxes)
            if not (names or values or element.value or _is_plausible_unlabelled(element, elements, options)):
                continue
            if (
                names
                and finder.is_distant(names[0], element.box)
                and _is_uncertain_checkbox(element, elements, options)
            ):
                continue
        elif element.role in SELF_LABELLED_ROLES:
            names = contents
        else:
            names = [fragment for fragment in free_fragments if contains_center(element.box, fragment.box)]
            names = sorted(names, key=lambda part: part.box.top if element.role == "dialog" else part.box.left)[:1]
        if names or element.role in LABELLED_ROLES:
            captions = finder.find_state_caption(element) if names else []
            text_boxes = tuple(fragment.box for fragment in names + values + captions)
            value = _join_fragments(values) or element.value
            results.append(replace(element, name=_join_fragments(names), value=value, text_boxes=text_boxes))
    return results


def _is_plausible_unlabelled(element: Element, elements: Sequence[Element], options: LabelOptions) -> bool:
    """A lone square or ring without a label is more often an icon than a checkbox or radio."""
    if element.role in ("checkbox", "radio"):
        box, min_distance = element.box, options.min_unlabelled_pitch_heights * element.box.height
        siblings = [other for other in elements if is_sibling(element, other)]
        if element.role == "radio" and all(other.state == element.state for other in siblings):
            return False
        distances = (math.dist(box[:2], other.box[:2]) for other in siblings)
        return min(distances, default=0) >= min_distance
    return element.confidence >= options.min_unlabelled_confidence


def _is_uncertain_checkbox(element: Element, elements: Sequence[Element], options: LabelOptions) -> bool:
    """Return whether neither `element` nor a sibling has the confidence that a distant label requires."""
    group = [element, *(other for other in elements if is_sibling(element, other))]
    return (
        element.role == "checkbox" and max(other.confidence for other in group) < options.min_distant_label_confidence
    )


def _join_fragments(fragments: Sequence[Fragment]) -> str:
    return " ".join(fragment.text for fragment in fragments)


def _is_in_row(other: Box, box: Box) -> bool:
    return other != box and other.top < box.center_y < other.bottom


class LabelFinder:
    """Finds the text that labels a control: beside it, above it, or at the other end of its row."""

    def __init__(self, pixels: Pixels, fragments: list[Fragment], control_boxes: list[Box], options: LabelOptions):
        self._pixels = pixels
        self._fragments = fragments
        self._control_boxes = control_boxes
        self._options = options
        self._line_height = float(np.median([fragment.box.height for fragment in fragments] or [1]))

    def find_label(self, element: Element, table_boxes: Sequence[Box]) -> list[Fragment]:
        box, max_gap = element.box, self._options.max_adjacent_gap_line_heights * self._line_height
        left, right = self._find_beside(box, is_right=False), self._find_beside(box, is_right=True)
        has_caption = element.role == "switch" and any(
            side and side[0].text.lower() in STATE_CAPTIONS for side in (left, right)
        )
        if has_caption:
            left, right = self._find_beside(box, is_right=False, excluded_texts=STATE_CAPTIONS), []
        table_box = next((other for other in table_boxes if contains_center(other, box)), None)
        if left and not table_box and self._is_pane_boundary_between(left[0].box, box):
            left = []
        left_gap = box.left - union_boxes(part.box for part in left).right if left else np.inf
        right_gap = right[0].box.left - box.right if right else np.inf
        if element.role not in TOGGLE_ROLES or has_caption:
            above = self._find_above(box)
            is_left_closer = left_gap <= max_gap or not above
            return self._extend_label(left[0]) if left and is_left_closer else above
        if max(left_gap, right_gap) <= max_gap and "disabled" not in element.state and self._is_hint(right[0], left[0]):
            return left[:1]
        # Checkboxes and radios nearly always precede their label, so the left side must be much closer to win.
        left_penalty = 1 if element.role == "switch" else 3
        if right and right_gap <= min(max_gap, left_penalty * max(left_gap, 0) + self._line_height / 2):
            return self._extend_label(right[0])
        if table_box:
            return self._find_row_heading(box, table_box) or left[:1]
        return self._extend_label(left[0]) if left else self._find_above(box)

    def is_distant(self, label: Fragment, box: Box) -> bool:
        return box.left - label.box.right > self._options.max_adjacent_gap_line_heights * self._line_height

    def find_state_caption(self, element: Element) -> list[Fragment]:
        """Return the text beside a switch that repeats its state."""
        if element.role != "switch":
            return []
        sides = (self._find_beside(element.box, is_right=is_right) for is_right in (True, False))
        return [side[0] for side in sides if side and STATE_CAPTIONS.get(side[0].text.lower()) in element.state]

    def _is_hint(self, fragment: Fragment, label: Fragment) -> bool:
        """Return whether `fragment` is a remark or much fainter than `label`, which labels no other control."""
        if any(_is_in_row(other, label.box) and other.center_x < label.box.left for other in self._control_boxes):
            return False
        contrast, label_contrast = (np.ptp(crop(self._pixels, part.box)[..., 1]) for part in (fragment, label))
        return fragment.text.startswith(HINT_PREFIXES) or bool(
            contrast < self._options.max_hint_contrast_ratio * label_contrast
        )

    def _is_pane_boundary_between(self, label_box: Box, box: Box) -> bool:
        """Return whether a tall vertical edge separates `label_box` from the control at `box` to its right."""
        radius, margin = round(self._options.min_boundary_line_heights * self._line_height / 2), box.height // 4 + 2
        rows = slice(max(0, round(box.center_y) - radius), round(box.center_y) + radius)
        band = self._pixels[rows, label_box.right : max(0, box.left - margin), 1].astype(np.int16)
        is_edge = np.abs(np.diff(band, axis=1)) >= self._options.min_boundary_step_levels
        return bool(is_edge.all(axis=0).any())

    def _find_row_heading(self, box: Box, table_box: Box) -> list[Fragment]:
        """Return the first cell with a letter in the row of `box`."""
        cells = [
            part
            for part in self._fragments
            if _is_in_row(part.box, box)
            and part.box.right > table_box.left
            and part.box.left < table_box.right
            and any(map(str.isalpha, part.text))
        ]
        return sorted(cells, key=lambda part: part.box.left)[:1]

    def is_swatch(self, box: Box) -> bool:
        """Return whether `box` is a swatch: it precedes a color literal, or is the only control amid text."""
        left, right = self._find_beside(box, is_right=False), self._find_beside(box, is_right=True)
        if right and COLOR_LITERAL.match(right[0].text) and right[0].box.left - box.right <= box.width / 2:
            return True
        if not (left and right) or len(left[0].text) == 1:  # a single character is often an icon
            return False
        if any(_is_in_row(other, box) for other in self._control_boxes):
            return False
        gap = max(box.left - left[0].box.right, right[0].box.left - box.right)
        return gap <= self._options.max_word_gap_line_heights * self._line_height

    def _find_beside(self, box: Box, *, is_right: bool, excluded_texts: Container[str] = ()) -> list[Fragment]:
        """Return the nearest stack of lines on one side of `box`, such as a title and its description."""
        tolerance = self._line_height / 2
        side = [
            fragment
            for fragment in self._fragments
            if (fragment.box.left >= box.right - tolerance if is_right else fragment.box.right <= box.left + tolerance)
            and fragment.text.lower() not in excluded_texts
        ]

        def get_gap(other: Box) -> int:
            return other.left - box.right if is_right else box.left - other.right

        max_offset = self._options.max_row_offset_line_heights * self._line_height
        first_row_y = box.top + min(box.height / 2, self._line_height * 1.5)  # a text area is labelled at its top
        row = [part for part in side if abs(part.box.center_y - first_row_y) <= max_offset + part.box.height / 2]
        if not row:
            return []
        nearest_gap = min(get_gap(part.box) for part in row)
        closest = [part for part in row if get_gap(part.box) <= nearest_gap + tolerance]
        anchor = min(closest, key=lambda part: abs(part.box.center_y - first_row_y))
        if self._is_obstructed(box, anchor.box):
            return []
        return self._collect_stack(anchor, side, box)

    def _collect_stack(self, anchor: Fragment, candidates: list[Fragment], box: Box) -> list[Fragment]:
        """Return `anchor` after the lines above it, if the stack that they form is centred on `box`."""
        stack = [anchor]
        for is_upward in (True, False):
            while neighbor := self._find_neighbor(stack[0 if is_upward else -1], candidates, is_upward=is_upward):
                distance = abs(neighbor.box.center_y - box.center_y)
                if distance > 3 * self._line_height or self._has_own_control(neighbor, box):
                    break
                stack.insert(0 if is_upward else len(stack), neighbor)
        offset = abs(union_boxes(part.box for part in stack).center_y - box.center_y)
        return stack if offset <= self._options.max_row_offset_line_heights * self._line_height / 2 + 2 else [anchor]

    def _has_own_control(self, fragment: Fragment, box: Box) -> bool:
        """Return whether another control in the column of `box` is nearer to the row of `fragment`."""
        distance = abs(fragment.box.center_y - box.center_y)
        return any(
            other.left < box.right and box.left < other.right and abs(fragment.box.center_y - other.center_y) < distance
            for other in self._control_boxes
        )

    def _find_neighbor(self, fragment: Fragment, candidates: list[Fragment], *, is_upward: bool) -> Fragment | None:
        """Return the left-aligned line directly above or below `fragment`."""
        box = fragment.box
        for other in candidates:
            leading = box.top - other.box.bottom if is_upward else other.box.top - box.bottom
            is_adjacent = -box.height / 3 <= leading <= self._options.max_leading_line_heights * box.height
            if is_adjacent and abs(other.box.left - box.left) <= box.height / 2:
                return other
        return None

    def _is_obstructed(self, box: Box, label_box: Box) -> bool:
        """Return whether another control stands between `box` and `label_box`."""
        low, high = sorted((box.center_x, label_box.center_x))
        return any(low < other.center_x < high and _is_in_row(other, box) for other in self._control_boxes)

    def _find_above(self, box: Box) -> list[Fragment]:
        max_gap = self._options.max_above_gap_line_heights * self._line_height
        candidates = [
            fragment
            for fragment in self._fragments
            if -self._line_height <= box.top - fragment.box.bottom <= max_gap
            and abs(fragment.box.left - box.left) <= self._options.max_indent_line_heights * self._line_height
        ]
        return sorted(candidates, key=lambda fragment: -fragment.box.bottom)[:1]

    def _extend_label(self, first: Fragment) -> list[Fragment]:
        """Return `first` and the lines that it wraps onto, which have its color and no control of their own."""
        label = [first]
        min_width = self._options.min_wrapped_width_line_heights * self._line_height
        while label[-1].box.width >= min_width and (
            following := self._find_neighbor(label[-1], self._fragments, is_upward=False)
        ):
            color_distance = np.abs(self._get_text_color(first.box) - self._get_text_color(following.box)).max()
            has_control = any(
                abs(box.center_y - following.box.center_y) < self._line_height / 2 for box in self._control_boxes
            )
            if (
                has_control
                or color_distance > self._options.max_color_distance_levels
                or following.box.width > first.box.width * 1.2
            ):
                break
            label.append(following)
        if len(label) > 1 and (match := SENTENCE_END_PATTERN.search(first.text)):
            return [first.truncate(match.start())]  # the other sentences are a description
        return label

    def _get_text_color(self, box: Box) -> Pixels:
        """Return the color in `box` that differs most from the background."""
        area = crop(self._pixels, box)
        colors = area.reshape(-1, 3).astype(int)
        color: Pixels = colors[np.abs(colors - get_border_color(area)).sum(axis=1).argmax()]
        return color
