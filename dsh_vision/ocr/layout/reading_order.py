"""The `analyze_layout` stage: tables, paragraphs and code blocks in reading order."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from dsh_vision.images.classification import is_rendered
from dsh_vision.images.operations import Floats
from dsh_vision.ocr.bidi import is_right_to_left
from dsh_vision.ocr.layout.clustering import FORCED_WEIGHT, cluster_nodes, get_edges
from dsh_vision.ocr.layout.fragments import Fragment, count_parts, create_fragments, create_nodes, restore_lines
from dsh_vision.ocr.layout.graph import DOWN, LEFT, NO_NEIGHBOR, RIGHT, UP, build_graph
from dsh_vision.ocr.layout.network import MAX_LOGIT, Relations, predict_relations
from dsh_vision.ocr.layout.options import LayoutOptions
from dsh_vision.ocr.layout.running_text import RunningText
from dsh_vision.ocr.layout.separators import Separators
from dsh_vision.ocr.layout.tables import TableFinder, find_table_regions
from dsh_vision.ocr.layout.xy_cut import Constraint, XyCut
from dsh_vision.ocr.page_content import TypesetLine
from dsh_vision.ocr.types import Block, CodeBlock, Detection, PageLayout, RecognizedLine, Row, Table, TextBlock
from dsh_vision.segmentation.rows import MIN_ROW_OVERLAP_RATIO, group_rows

NUMBER = re.compile(r"\W?\d[\d,]*(?:\.\d+)?%?")


class _Item(NamedTuple):
    """A unit that is never split by the reading order."""

    content: Block
    nodes: list[int]


def analyze_layout(
    code_blocks: Sequence[CodeBlock],
    lines: Sequence[RecognizedLine],
    separators: Separators,
    detection: Detection,
    options: LayoutOptions,
) -> PageLayout:
    """Group `code_blocks` and `lines` into panes and blocks, in reading order."""
    is_screen = detection.is_component_based
    has_exact_boxes = is_screen or any(isinstance(line, TypesetLine) for line in lines)
    panes = arrange_panes(code_blocks, lines, separators, has_exact_boxes, options)
    return PageLayout(panes, detection.frame, is_screen or is_rendered(detection.pixels))


def arrange_panes(
    code_blocks: Sequence[CodeBlock],
    lines: Sequence[RecognizedLine],
    separators: Separators,
    is_screen: bool,
    options: LayoutOptions,
) -> list[list[Block]]:
    """Return the blocks of each pane. A right-to-left page is analyzed as its mirror image."""
    fragments = create_fragments(code_blocks, lines, separators.verticals)
    blocks: list[Block] = [*code_blocks, *(TextBlock([[line]]) for line in lines)]
    blocks.sort(key=lambda block: block.box.top)
    if all(fragment.line is fragment.source for fragment in fragments) and _is_single_column(blocks):
        return [_join_text_blocks(blocks, is_mirrored=False)] if blocks else []
    nodes = create_nodes(fragments)
    is_mirrored = is_right_to_left(nodes.texts)
    boxes, horizontals, verticals = (
        (boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] if is_mirrored else boxes).astype(np.float64)
        for boxes in (nodes.boxes, separators.horizontals, separators.verticals)
    )
    relations = predict_relations(build_graph(nodes._replace(boxes=boxes), horizontals, verticals, is_screen))
    if not (is_screen or len(horizontals)):  # the spacing on a receipt is too irregular to identify wrapped cells
        relations.is_same_row[:, [UP, DOWN]] = -MAX_LOGIT
    is_number = np.array([bool(NUMBER.fullmatch(text)) for text in nodes.texts])
    for side in UP, DOWN:  # a number does not wrap
        relations.is_same_row[is_number & is_number[relations.neighbors[:, side]], side] = -3 * MAX_LOGIT
    running_text = RunningText(fragments, boxes, horizontals, relations, options.running_text)
    for region in find_table_regions(relations, options.tables):
        running_text.release_columns(region)
    running_text.join_justified_lines()
    return _Arranger(
        fragments, boxes, horizontals, verticals, relations, is_screen, is_mirrored, options
    ).arrange_panes()


@dataclass(frozen=True)
class _Arranger:
    fragments: list[Fragment]
    boxes: Floats  # of `fragments`; mirrored like the separators if `is_mirrored`
    horizontals: Floats
    verticals: Floats
    relations: Relations
    is_screen: bool
    is_mirrored: bool
    options: LayoutOptions

    def arrange_panes(self) -> list[list[Block]]:
        items = list(self._find_tables())
        items += self._find_code_blocks({node for item in items for node in item.nodes})
        items += self._find_paragraphs({node for item in items for node in item.nodes})
        options = self.options.reading_order
        font_size = float(np.median(self.boxes[:, 3] - self.boxes[:, 1]))
        # Inset the boxes, because those of adjacent lines can overlap.
        insets = (self.boxes[:, 3] - self.boxes[:, 1])[:, None] * options.inset_ratio * np.array([0, 1, 0, -1])
        node_boxes = (self.boxes + insets)[list(chain.from_iterable(item.nodes for item in items))]
        starts = np.cumsum([0, *(len(item.nodes) for item in items[:-1])])
        boxes = np.hstack(
            [np.minimum.reduceat(node_boxes[:, :2], starts), np.maximum.reduceat(node_boxes[:, 2:], starts)]
        )
        cutter = XyCut(boxes.tolist(), self._get_constraints(items), self.horizontals.tolist(), font_size, options)
        return [
            _join_text_blocks([items[index].content for index in pane], self.is_mirrored)
            for pane in cutter.order_items()
        ]

    @cached_property
    def _part_counts(self) -> Counter[RecognizedLine]:
        return count_parts(self.fragments)

    def _get_rows(self, nodes: list[int]) -> list[Row]:
        rows = group_rows(restore_lines([self.fragments[node] for node in nodes], self._part_counts))
        return [row[::-1] for row in rows] if self.is_mirrored else rows

    def _find_tables(self) -> Iterator[_Item]:
        for grid in TableFinder(
            self.boxes, self.verticals, self.relations, self.is_screen, self.options.tables
        ).find_tables():
            cells = [[list(chain.from_iterable(self._get_rows(cell))) for cell in row] for row in grid.cells]
            yield _Item(Table(cells, grid.header_row_count), grid.nodes)

    def _find_code_blocks(self, used_nodes: set[int]) -> Iterator[_Item]:
        """Yield the code blocks without the rows that are table cells."""
        block_nodes: dict[CodeBlock, list[int]] = {}
        for node, fragment in enumerate(self.fragments):
            if fragment.code_block and node not in used_nodes:
                block_nodes.setdefault(fragment.code_block, []).append(node)
        for block, nodes in block_nodes.items():
            lines = {self.fragments[node].line for node in nodes}
            if len(lines) < len(block.lines):
                block = CodeBlock([row for row in block.rows if row and row.line in lines], block.box)
            yield _Item(block, nodes)

    def _find_paragraphs(self, used_nodes: set[int]) -> Iterator[_Item]:
        fragments, relations = self.fragments, self.relations
        nodes = [node for node in range(len(fragments)) if node not in used_nodes]
        parts = ((a, b, FORCED_WEIGHT) for a, b in pairwise(nodes) if fragments[a].source is fragments[b].source)
        weights = relations.is_same_block - self.options.reading_order.min_paragraph_logit
        for cluster in cluster_nodes(nodes, chain(parts, get_edges(relations.neighbors, weights, nodes))):
            yield _Item(TextBlock(self._get_rows(cluster)), cluster)

    def _get_constraints(self, items: list[_Item]) -> list[list[Constraint]]:
        """Return for each of `items` the constraints in which it is first."""
        item_indexes = {node: index for index, item in enumerate(items) for node in item.nodes}
        constraints: list[list[Constraint]] = [[] for _ in items]
        relations = self.relations
        for sides, logits in ([RIGHT, DOWN], relations.is_right_before_down), ([UP, LEFT], relations.is_up_before_left):
            for pair, vote in zip(relations.neighbors[:, sides].tolist(), np.tanh(logits / 2).tolist(), strict=True):
                if NO_NEIGHBOR not in pair:
                    first, second = (item_indexes[node] for node in pair[:: 1 if vote > 0 else -1])
                    if first != second:
                        constraints[first].append(Constraint(first, second, abs(vote)))
        return constraints


def _is_single_column(blocks: list[Block]) -> bool:
    """Return whether each of `blocks` lies directly below the previous one, so that only one order is possible."""
    return all(
        upper.left < lower.right
        and lower.left < upper.right
        and upper.bottom <= lower.center_y
        and upper.center_y <= lower.top
        for upper, lower in pairwise(block.box for block in blocks)
    )


def _join_text_blocks(blocks: list[Block], is_mirrored: bool) -> list[Block]:
    """Concatenate consecutive text blocks, with the lines that continue a row in that row."""
    joined: list[Block] = []
    for block in blocks:
        previous = joined[-1] if joined else None
        if not (isinstance(block, TextBlock) and isinstance(previous, TextBlock)):
            joined.append(block)
            continue
        last, first = previous.rows[-1][-1].box, block.rows[0][0].box
        overlap = min(last.bottom, first.bottom) - max(last.top, first.top)
        is_next = (first.center_x < last.center_x) == is_mirrored
        if is_next and overlap >= MIN_ROW_OVERLAP_RATIO * min(last.height, first.height):
            previous.rows[-1] += block.rows[0]
            previous.rows.extend(block.rows[1:])
        elif first.center_y > last.center_y:
            previous.rows.extend(block.rows)
        else:
            joined.append(block)
    return joined
