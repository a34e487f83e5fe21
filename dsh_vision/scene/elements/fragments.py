"""Divides recognized lines among the controls that they cross."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain, groupby, pairwise
from typing import NamedTuple

from dsh_vision.geometry import Box
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.types import Element
from dsh_vision.scene.words import get_center_xs

PADDING_CHARACTERS = " |"  # a control's border can be read as a bar
MAX_PITCH_LINE_HEIGHTS = 1.6  # between the centres of the characters around a space within a phrase


class Fragment(NamedTuple):
    """A part of a text line that lies inside one control, or outside all of them."""

    text: str
    box: Box
    owner_index: int | None  # of the control
    line: TextLine
    start: int  # the index of `text` in `line.text`

    def truncate(self, length: int) -> Fragment:
        return _create_fragment(self.line, self.start, self.start + length, self.owner_index)


def split_line(line: TextLine, elements: Sequence[Element]) -> Iterator[Fragment]:
    """Split `line` at the edges of controls and icons."""
    owners = [
        (index, element.box)
        for index, element in enumerate(elements)
        if element.box.top <= line.box.center_y < element.box.bottom and element.role not in ("dialog", "menuitem")
    ]
    owners.sort(key=lambda owner: owner[1].width)
    center_xs = get_center_xs(line)

    def locate_character(x: float) -> tuple[int | None, int]:
        """Return the owner, or else the number of controls before `x`: the recognizer can skip a control."""
        owner_index = next((index for index, box in owners if box.left <= x < box.right), None)
        return owner_index, sum(box.right <= x for _, box in owners) if owner_index is None else 0

    start = 0
    for (owner_index, _), group in groupby(center_xs, locate_character):
        text = line.text[start : start + len(list(group))]
        stripped = text.strip(PADDING_CHARACTERS)
        if stripped and (owner_index is not None or any(map(str.isalnum, text))):
            first = start + text.index(stripped)
            yield _create_fragment(line, first, first + len(stripped), owner_index)
        start += len(text)


def find_enclosed_fragments(box: Box, lines: Sequence[TextLine]) -> list[Fragment]:
    """Return the phrases of `lines` that lie in `box`."""
    fragments = []
    for line in _select_crossing_lines(box, lines):
        center_xs = get_center_xs(line)
        indices = [
            index
            for index, (character, x) in enumerate(zip(line.text, center_xs, strict=False))
            if box.left <= x < box.right and character not in PADDING_CHARACTERS
        ]
        max_pitch = MAX_PITCH_LINE_HEIGHTS * line.box.height
        gaps = [
            (first, second) for first, second in pairwise(indices) if center_xs[second] - center_xs[first] > max_pitch
        ]
        bounds = [*indices[:1], *chain.from_iterable(gaps), *indices[-1:]]
        fragments += [_create_fragment(line, first, last + 1, None) for first, last in batched(bounds, 2, strict=True)]
    return fragments


def is_text_cut(box: Box, lines: Sequence[TextLine]) -> bool:
    """Return whether the left or right side of `box` passes through a word."""
    return any(
        first.isalnum() and second.isalnum() and any(left < x <= right for x in (box.left, box.right))
        for line in _select_crossing_lines(box, lines)
        for (first, left), (second, right) in pairwise(zip(line.text, get_center_xs(line), strict=False))
    )


def _select_crossing_lines(box: Box, lines: Sequence[TextLine]) -> Iterator[TextLine]:
    for line in lines:
        left, top, right, bottom = line.box
        if 2 * box.top <= top + bottom < 2 * box.bottom and left < box.right and box.left < right:
            yield line


def _create_fragment(line: TextLine, start: int, end: int, owner_index: int | None) -> Fragment:
    return Fragment(line.text[start:end], _get_tight_box(line, start, end), owner_index, line, start)


def _get_tight_box(line: TextLine, start: int, end: int) -> Box:
    """Return the box of `line.text[start:end]`, without the icons and gaps that the line's box can include."""
    box = line.get_span_box(start, end)
    if not line.center_xs:
        return box
    left, right = (line.box.left + round(line.center_xs[index]) for index in (start, end - 1))
    half_width = box.height // 2
    return box._replace(left=max(box.left, left - half_width), right=min(box.right, right + half_width))
