"""The nodes of the layout graph: lines, split wherever a cell boundary can be."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dsh_vision.images.operations import Floats
from dsh_vision.ocr.characters import Char, strip_spaces
from dsh_vision.ocr.layout.font_metrics import measure_font
from dsh_vision.ocr.layout.graph import Nodes
from dsh_vision.ocr.page_content import TypesetLine
from dsh_vision.ocr.types import CodeBlock, RecognizedLine
from dsh_vision.segmentation.box_arrays import Boxes, find_pairs_between, stack_boxes
from dsh_vision.unicode_scripts import CJK

# Ratios of the height from ascender to descender.
DESCENT_RATIO = 0.22
ASCENT_RATIO = 0.22  # above the lowercase letters
MIN_CELL_GAP_RATIO = 0.58
FULL_WIDTH_PUNCTUATION_RADIUS_RATIO = 0.6
BORDER_CHARS = "|丨│[]"  # what a border is recognized as
MAX_BORDER_CHAR_OFFSET_RATIO = 0.15
DESCENDING = re.compile(r"[gjpqyQ()\[\]{}@_|/]|[^\x00-\u052f]")
LOWERCASE_ONLY = re.compile(r"[acegmnopqrsuvwxyz .,:_-]+")
ALPHANUMERIC = re.compile(r"[^\W_]")


@dataclass(frozen=True, eq=False, slots=True)
class Fragment:
    line: RecognizedLine
    source: RecognizedLine  # the whole line; `line` itself if it was not split
    code_block: CodeBlock | None = None


def create_fragments(
    code_blocks: Sequence[CodeBlock], lines: Sequence[RecognizedLine], verticals: Boxes
) -> list[Fragment]:
    """Split `lines` at wide spaces and at the `verticals` that cross them. The parts of a line are consecutive."""
    border_xs: dict[int, list[float]] = defaultdict(list)
    boxes = stack_boxes(line.box for line in lines)
    for index, vertical in sorted(set(zip(*find_pairs_between(boxes, verticals), strict=True))):
        (left, top, right, bottom), box = verticals[vertical].tolist(), lines[index].box
        if top <= box.top and bottom >= box.bottom and bottom - top > 2 * box.height:
            border_xs[index].append((left + right) / 2 - box.left)
    fragments = [Fragment(line, line, block) for block in code_blocks for line in block.lines]
    for index, line in enumerate(lines):
        parts = split_line(line, _find_wide_spaces(line), border_xs.get(index, [])) if line.foreground else [line]
        fragments += (Fragment(part, line) for part in parts)
    return fragments


def split_line(line: RecognizedLine, space_xs: list[float], border_xs: list[float]) -> list[RecognizedLine]:
    """Split `line`, which needs a foreground, at positions relative to its left."""
    xs = sorted(x for x in space_xs + border_xs if 0 < x < line.width)
    if not xs:
        return [line]
    groups: list[list[Char]] = [[] for _ in range(len(xs) + 1)]
    max_offset = MAX_BORDER_CHAR_OFFSET_RATIO * line.height
    for char in line.chars:
        if not (char.text in BORDER_CHARS and any(abs(char.x - x) < max_offset for x in border_xs)):
            groups[bisect(xs, char.x)].append(char)
    parts = []
    for (left, right), chars in zip(pairwise([0, *map(round, xs), line.width]), map(strip_spaces, groups), strict=True):
        spans = [(max(start, left), min(end, right)) for start, end in line.word_spans if start < right and end > left]
        if chars:
            start, end = (spans[0][0], spans[-1][1]) if spans else (left, right)
            if start >= end:
                return [line]
            parts.append(replace(line.slice_columns(start, end), chars=[char.translate(-start) for char in chars]))
    return parts if len(parts) > 1 else [line]


def count_parts(fragments: Iterable[Fragment]) -> Counter[RecognizedLine]:
    return Counter(fragment.source for fragment in fragments)


def restore_lines(fragments: Sequence[Fragment], part_counts: Counter[RecognizedLine]) -> list[RecognizedLine]:
    """Return the lines of `fragments`, with the whole line in place of a complete set of its parts."""
    counts = count_parts(fragments)
    lines = (part.source if counts[part.source] == part_counts[part.source] else part.line for part in fragments)
    return list(dict.fromkeys(lines))


def create_nodes(fragments: Sequence[Fragment]) -> Nodes:
    lines = [fragment.line for fragment in fragments]
    return Nodes(
        [line.text for line in lines],
        _get_font_boxes(lines),
        np.array([measure_font(line).weight for line in lines]),
        np.array([line.contrast for line in lines], float),
        np.array([line.foreground.background if line.foreground else (0, 0, 0) for line in lines], float),
        np.array([fragment.code_block is not None for fragment in fragments], float),
    )


def _get_vertical_extent(line: RecognizedLine) -> tuple[float, float]:
    """Return the top of an ascender and the bottom of a descender in the font of `line`."""
    if line.foreground is None and not isinstance(line, TypesetLine):  # the neural detector's box is not tight
        return line.box.top, line.box.bottom
    ascent = ASCENT_RATIO * bool(LOWERCASE_ONLY.fullmatch(line.text))
    descent = DESCENT_RATIO * (not DESCENDING.search(line.text)) * (0.4 if "," in line.text else 1)
    size = line.height / (1 - ascent - descent)
    return line.box.top - ascent * size, line.box.bottom + descent * size


def _get_font_boxes(lines: Sequence[RecognizedLine]) -> Floats:
    boxes = stack_boxes(line.box for line in lines).astype(float)
    boxes[:, 1::2] = [_get_vertical_extent(line) for line in lines]
    ends, min_ends = boxes[:, 2:], boxes[:, :2] + 1
    boxes[:, 2:] = np.maximum(ends, min_ends)
    # The height of punctuation says nothing about its font.
    is_punctuation = [not ALPHANUMERIC.search(line.text) for line in lines]
    heights = boxes[:, 3] - boxes[:, 1]
    half_size = np.median(heights) / 2
    boxes[is_punctuation, 1::2] = (
        boxes[is_punctuation, 1::2].mean(axis=1, keepdims=True) + np.array([-1, 1]) * half_size
    )
    return boxes


def _find_wide_spaces(line: RecognizedLine) -> list[float]:
    """Return their centers relative to the left of `line`. Full-width punctuation has wide spaces of its own."""
    if " " not in line.text and line.text.isascii():
        return []
    top, bottom = _get_vertical_extent(line)
    min_width, radius = MIN_CELL_GAP_RATIO * (bottom - top), FULL_WIDTH_PUNCTUATION_RADIUS_RATIO * line.height
    spaces = [(left, right) for (_, left), (right, _) in pairwise(line.word_spans) if right - left > min_width]
    xs = [char.x for char in line.chars if CJK.match(char.text) and not char.text.isalpha()] if spaces else []
    return [(left + right) / 2 for left, right in spaces if not any(left - radius < x < right + radius for x in xs)]
