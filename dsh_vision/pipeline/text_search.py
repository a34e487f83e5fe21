"""Search for a phrase in recognized lines."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from dsh_vision.geometry import Box, get_area, intersect_boxes, union_boxes
from dsh_vision.ocr.page import TextLine

MAX_WRAP_GAP_LINE_HEIGHTS = 1.5

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_INSIDE_WORD_PATTERN = r"[0-9A-Za-zÀ-ɏ]{2}"


class TextMatch(Struct, frozen=True):
    """The matched text as it was recognized."""

    text: str
    box: Box
    confidence: float


class _Span(NamedTuple):
    line: TextLine
    start: int
    end: int


class TextQuery(Struct, frozen=True):
    """A phrase that matches regardless of case, whitespace and character width."""

    text: str
    is_literal: bool = False  # never a line number or the description of an element

    def find_matches(self, lines: Sequence[TextLine]) -> list[TextMatch]:
        """Return all matches in reading order, including wrapped ones. Partial words match only if no word does."""
        characters: list[str] = []
        positions: list[tuple[TextLine, int] | None] = []
        for line_index, line in enumerate(lines):
            if line_index and not _is_continuation(lines[line_index - 1].box, line.box):
                characters.append("\n")
                positions.append(None)
            for index, character in enumerate(line.text):
                characters += (normalized := normalize_text(character))
                positions += [(line, index)] * len(normalized)
        candidates = [
            _group_into_spans([position for position in positions[match.start() : match.end()] if position])
            for match in re.finditer(re.escape(normalize_text(self.text)), "".join(characters))
        ]
        return [
            TextMatch(
                " ".join(line.text[start:end] for line, start, end in spans),
                union_boxes(line.get_span_box(start, end) for line, start, end in spans),
                min(span.line.confidence for span in spans),
            )
            for spans in list(filter(_is_on_word_boundaries, candidates)) or candidates
        ]

    def find_most_similar_line(self, lines: Sequence[TextLine]) -> TextLine | None:
        from difflib import SequenceMatcher

        query = self.text.casefold()

        def compute_similarity(line: TextLine) -> float:
            matcher = SequenceMatcher(None, query, line.text.casefold())
            return matcher.ratio() + matcher.find_longest_match().size / len(query)

        return max(lines, key=compute_similarity, default=None)


def normalize_text(text: str) -> str:
    """Remove whitespace, and fold the case, width and quote style of each character separately."""
    folded = "".join(unicodedata.normalize("NFKC", character) for character in text)
    return "".join(folded.translate(_STRAIGHT_QUOTES).casefold().split())


def _is_continuation(first: Box, second: Box) -> bool:
    """Return whether `second` is directly below or to the right of `first`, so that a phrase can span both."""
    bottom = first.bottom + int(MAX_WRAP_GAP_LINE_HEIGHTS * first.height)
    return get_area(intersect_boxes(Box(first.left, first.top, first.right + first.height, bottom), second)) > 0


def _group_into_spans(positions: list[tuple[TextLine, int]]) -> list[_Span]:
    spans: list[_Span] = []
    for line, index in positions:
        start = spans.pop().start if spans and spans[-1].line is line else index
        spans.append(_Span(line, start, index + 1))
    return spans


def _is_on_word_boundaries(spans: list[_Span]) -> bool:
    (first_line, start, _), (last_line, _, end) = spans[0], spans[-1]
    boundaries = first_line.text[start - 1 : start + 1] if start else "", last_line.text[end - 1 : end + 1]
    return not any(re.fullmatch(_INSIDE_WORD_PATTERN, boundary) for boundary in boundaries)
