"""Task-list markers for the checkboxes, radio buttons and switches of a page."""

import re
from collections.abc import Sequence

from dsh_vision.evidence import Element
from dsh_vision.formatting.scene import CHECKBOX_MARKERS, get_toggle_state
from dsh_vision.geometry import Box, contains_center
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.words import find_character_span


def add_toggle_markers(markdown: str, lines: Sequence[TextLine], toggles: Sequence[tuple[Element, Box]]) -> str:
    """Insert `[x]` or `[ ]` into `markdown` before each toggle's label, whose first box `toggles` pairs it with."""
    insertions = []
    position = 0
    for line in lines if toggles else ():
        # The Markdown contains the lines in order, with backslash escapes and with its own list markers.
        first = next((index for index, character in enumerate(line.text) if character.isalnum()), 0)
        pattern = r"\\?".join(f"({re.escape(character)})" for character in line.text[first:])
        if not (match := re.compile(pattern).search(markdown, position)):
            continue
        position = match.end()
        for element, box in toggles:
            state = get_toggle_state(element)
            span = find_character_span(line, box.left, box.right) if contains_center(line.box, box) else None
            if span and state:
                offset = match.start(max(0, span[0] - first) + 1)
                while span[0] < first and offset and not markdown[offset - 1].isspace():
                    offset -= 1
                insertions.append((offset, CHECKBOX_MARKERS[state] + " "))
    for offset, marker in sorted(insertions, reverse=True):
        markdown = markdown[:offset] + marker + markdown[offset:]
    return markdown
