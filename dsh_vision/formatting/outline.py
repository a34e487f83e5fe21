"""The outline of an image: its text in reading order, with elements, marks and styles inline."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from msgspec.structs import replace

from dsh_vision.evidence import Annotation, Color, Element, ImageInfo, Line, Measured, Span
from dsh_vision.formatting.charts import format_chart
from dsh_vision.formatting.graphs import format_graph, is_omitted_from_graph
from dsh_vision.formatting.scene import (
    CHECKBOX_MARKERS,
    TOGGLE_ROLES,
    format_annotation,
    format_annotation_name,
    format_element,
    get_toggle_state,
    quote_text,
)
from dsh_vision.formatting.text import format_single_line
from dsh_vision.geometry import Box, contains_center, get_overlap_ratio, union_boxes
from dsh_vision.ocr.page import Page, PageBlock, PageRow
from dsh_vision.scene.color_names import (
    CHROMATIC_NAMES,
    MIN_STROKE_CHROMA_LEVELS,
    MIN_TINT_CHROMA_LEVELS,
    get_color_name,
    parse_hex_color,
)
from dsh_vision.scene.words import find_character_span

MAX_DARK_LEVEL = 110  # the mean channel value of the main colour
MAX_RARE_COLOR_RATIO = 0.4  # of a page's lines; a more frequent colour is not mentioned
MIN_SYNTAX_HIGHLIGHTED_RATIO = 0.3  # of a code block's lines that have several colours
SIGNAL_COLOR_NAMES = ("red", "orange", "yellow", "green")  # other colours mostly mark links and branding
MAX_HEADING_LEVEL = 2  # lower levels only mean bold text
MAX_WORD_GAP_LINE_HEIGHTS = 0.6
MAX_ROW_DISTANCE_LINE_HEIGHTS = 25  # between an element without text and the row that receives it
MIN_MARKED_OVERLAP_RATIO = 0.85  # of an item, for a mark to cover all of it
STATUS_ICON_NAMES = ("error", "warning", "success", "info", "spinner", "check", "lock")  # other icons are commands
MAX_BACKGROUND_ROW_RATIO = 0.3  # of a table's rows; a more frequent background in no signal colour is striping
MIN_LEVEL_ROW_RATIO = 0.75  # of a table's rows, for it to continue the table to its left

# Text from the image that would read as one of the outline's own tags.
_TAG_PATTERN = re.compile(
    r"\[(?=(?:marked|selected|disabled|(?:un)?checked|mixed|on|off|state|row|highlighted|strikethrough|underline)\b"
    rf"|(?:{'|'.join(sorted(CHROMATIC_NAMES))})\b|\w+ icon\])"
)


@dataclass(eq=False)
class _Item:
    """A piece of text or an element. `boxes` are those of its text, or else the element's."""

    text: str
    boxes: list[Box]
    is_control: bool = False
    tags: list[str] = field(default_factory=list)

    def format_item(self, omitted_tags: Sequence[str] = ()) -> str:
        return " ".join([self.text, *(f"[{tag}]" for tag in dict.fromkeys(self.tags) if tag not in omitted_tags)])


@dataclass(eq=False)
class _Row:
    cells: list[list[_Item]]
    prefix: str
    box: Box | None

    def get_items(self) -> list[_Item]:
        return [item for cell in self.cells for item in cell]


@dataclass(eq=False)
class _Section:
    kind: str
    rows: list[_Row]
    figure: str = ""  # a chart or graph in place of rows


def build_outline(page: Page, measured: Measured, element_text_boxes: Sequence[Sequence[Box]]) -> str:
    """Return the outline of one image, without its heading.

    `measured.lines` parallels `page.lines`. `element_text_boxes` holds, for each of `measured.elements`, the boxes of
    the text that became its name and value, which is not repeated.
    """
    builder = _OutlineBuilder(page, measured, element_text_boxes)
    sections = builder.build_sections()
    unplaced_marks = _tag_marked_items(sections, measured.annotations)
    paragraphs = [*map(_format_section, sections), "\n".join(map(format_annotation, unplaced_marks))]
    return "\n\n".join(filter(None, paragraphs))


def format_outline_heading(image: ImageInfo, page: Page, colors: Sequence[Color]) -> str:
    """Return the first line of an outline, such as `Screenshot, 1100x620, light`."""
    parts = ["Screenshot" if page.is_rendered else "Photo or scan", f"{image.width}x{image.height}"]
    if page.is_rendered and colors:
        parts.append("dark" if sum(parse_hex_color(colors[0].hex)) <= 3 * MAX_DARK_LEVEL else "light")
    return ", ".join(parts + ["no text"] * (not page.lines))


class _OutlineBuilder:
    def __init__(self, page: Page, measured: Measured, element_text_boxes: Sequence[Sequence[Box]]) -> None:
        self._page, self._measured = page, measured
        self._figures = [(chart.box, format_chart(chart)) for chart in measured.charts if chart.series]
        self._figures += [(graph.box, format_graph(graph)) for graph in measured.graphs]
        self._color_counts = Counter(get_color_name(line.color) for line in measured.lines if line.color)
        self._claims: defaultdict[int, list[tuple[int, int, _Item]]] = defaultdict(list)
        self._unplaced_items: dict[_Item, Element] = {}
        for element, text_boxes in _resolve_shared_labels(measured.elements, element_text_boxes):
            is_command_icon = element.role == "icon" and element.name not in STATUS_ICON_NAMES
            if not is_command_icon and not self._is_in_figure(element.box):
                is_control = bool(text_boxes) and element.role != "menuitem"
                item = _Item(_format_outline_element(element), list(text_boxes) or [element.box], is_control)
                self._unplaced_items[item] = element
                self._claim_text(item, text_boxes)

    def build_sections(self) -> list[_Section]:
        sections = _join_level_sections([self._build_section(block) for block in self._page.blocks])
        for section in sections:
            _remove_stripe_tags(section)
        for item, element in self._unplaced_items.items():
            _insert_item(sections, item, element.box, can_add_row=element.role != "icon" or element.name == "spinner")
        for box, text in self._figures:
            sections.insert(self._find_figure_index(sections, box), _Section("figure", [], text))
        return sections

    def _is_in_figure(self, box: Box) -> bool:
        return any(contains_center(figure_box, box) for figure_box, _ in self._figures)

    @staticmethod
    def _find_figure_index(sections: list[_Section], box: Box) -> int:
        """Return the index of the first section with text in or below `box`."""
        for index, section in enumerate(sections):
            boxes = [row.box for row in section.rows if row.box]
            if any(other.center_y >= box.top and box.left <= other.center_x < box.right for other in boxes):
                return index
        return len(sections)

    def _claim_text(self, item: _Item, text_boxes: Sequence[Box]) -> None:
        for box in text_boxes:
            for index, line in enumerate(self._page.lines):
                if contains_center(line.box, box) and (span := find_character_span(line, box.left, box.right)):
                    self._claims[index].append((*span, item))
                    break

    def _build_section(self, block: PageBlock) -> _Section:
        lines = [self._measured.lines[index] for row in block.rows for cell in row.cells for index in cell]
        multicolor_count = sum(any(span.style is None for span in line.spans) for line in lines)
        has_syntax_colors = block.kind == "code" and (
            any(line.line_number for line in lines)
            or multicolor_count > max(1, MIN_SYNTAX_HIGHLIGHTED_RATIO * len(lines))
        )
        number_width = max((len(str(line.line_number or "")) for line in lines), default=0)
        rows = [row for row in block.rows if row.cells or not number_width]  # line numbers imply the blank rows
        return _Section(block.kind, [self._build_row(row, number_width, has_syntax_colors) for row in rows])

    def _build_row(self, row: PageRow, number_width: int, has_syntax_colors: bool) -> _Row:
        lines = [self._measured.lines[index] for cell in row.cells for index in cell]
        cells = [[item for index in cell for item in self._split_line(index, has_syntax_colors)] for cell in row.cells]
        is_lone_text = [item.is_control for cell in cells for item in cell] == [False]
        is_heading = is_lone_text and 0 < row.heading_level <= MAX_HEADING_LEVEL
        prefix = "#" * row.heading_level + " " if is_heading else " " * row.indent
        if number_width:
            number = next((line.line_number for line in lines if line.line_number), "")
            prefix = f"{number:>{number_width}}| {prefix}"
        return _Row(cells, prefix, union_boxes(line.box for line in lines) if lines else None)

    def _split_line(self, index: int, has_syntax_colors: bool) -> Iterator[_Item]:
        """Yield the line's free text, and each element at the first piece of text that it claims."""
        line, styled_line = self._page.lines[index], self._measured.lines[index]
        if self._is_in_figure(line.box) and not any(
            is_omitted_from_graph(graph, line) for graph in self._measured.graphs
        ):
            return
        position = 0
        claims: list[tuple[int, int, _Item | None]] = [*sorted(self._claims[index], key=lambda claim: claim[0])]
        for start, end, item in [*claims, (len(line.text), len(line.text), None)]:
            text = line.text[position:start]
            if any(map(str.isalnum, text)) or (text.strip() and not claims):  # punctuation beside a control is its edge
                free_item = _Item(_escape_text(text.strip()), [line.get_span_box(position, start)])
                free_item.tags = self._describe_style(styled_line, free_item.boxes[0], has_syntax_colors)
                yield free_item
            if item and (element := self._unplaced_items.pop(item, None)):
                if element.role != "button":
                    label_line = replace(styled_line, styles=[])  # a control has a background of its own
                    item.tags = self._describe_style(label_line, line.get_span_box(start, end), has_syntax_colors)
                yield item
            position = max(position, end)

    def _describe_style(self, line: Line, box: Box, has_syntax_colors: bool) -> list[str]:
        """Return a tag for each style of the part `box` of `line` that stands out."""
        spans = [span for span in line.spans if contains_center(box, span.box)]
        tags = []
        name = get_color_name(line.color) if line.color else ""
        is_rare = self._color_counts[name] <= max(1, MAX_RARE_COLOR_RATIO * len(self._measured.lines))
        if name in SIGNAL_COLOR_NAMES and (is_rare or name == "red") and not has_syntax_colors:
            tags.append(name)
        tags += [
            _describe_span(span, is_whole_line=span.text == line.text)
            for span in spans
            if span.style or (get_color_name(span.color) in SIGNAL_COLOR_NAMES and not has_syntax_colors)
        ]
        if "highlight" in line.styles:
            background_name = get_color_name(line.background, MIN_TINT_CHROMA_LEVELS)
            tags.append(f"{background_name} bg" if background_name in CHROMATIC_NAMES else "highlighted")
        return tags


def _resolve_shared_labels(
    elements: Sequence[Element], element_text_boxes: Sequence[Sequence[Box]]
) -> Iterator[tuple[Element, Sequence[Box]]]:
    """Pair each element with its text, so that no two have the same label.

    A control replaces the selected row that has its label, and a field leaves a toggle's label to the toggle.
    """
    pairs = list(zip(elements, element_text_boxes, strict=True))
    row_boxes = {box for element, boxes in pairs if element.role == "menuitem" for box in boxes}
    label_boxes = {box for element, boxes in pairs if element.role != "menuitem" for box in boxes}
    toggle_boxes = {box for element, boxes in pairs if element.role in TOGGLE_ROLES for box in boxes}
    for element, boxes in pairs:
        if element.role not in (*TOGGLE_ROLES, "menuitem") and toggle_boxes.intersection(boxes):
            yield replace(element, name=""), [box for box in boxes if box not in toggle_boxes]
        elif element.role != "menuitem" and row_boxes.intersection(boxes):
            yield replace(element, state=list(dict.fromkeys([*element.state, "selected"]))), boxes
        elif element.role != "menuitem" or not label_boxes.intersection(boxes):
            yield element, boxes


def _is_background_tag(tag: str) -> bool:
    return tag == "highlighted" or tag.endswith(" bg")


def _remove_stripe_tags(section: _Section) -> None:
    """Remove from a table the background tags that so many rows have that they mean nothing."""
    if section.kind != "table":
        return
    counts = Counter(tag for row in section.rows for tag in {tag for item in row.get_items() for tag in item.tags})
    stripe_tags = {
        tag
        for tag, count in counts.items()
        if _is_background_tag(tag)
        and tag.removesuffix(" bg") not in SIGNAL_COLOR_NAMES
        and count > max(1, MAX_BACKGROUND_ROW_RATIO * len(section.rows))
    }
    for row in section.rows:
        for item in row.get_items():
            item.tags = [tag for tag in item.tags if tag not in stripe_tags]


def _join_level_sections(sections: list[_Section]) -> list[_Section]:
    """Move rows to the end of the rows on their left if they continue a table, or annotate highlighted lines."""
    results: list[_Section] = []
    for section in sections:
        previous = results[-1] if results else _Section("text", [])
        rows = sorted(section.rows, key=lambda row: len(row.get_items()))  # the fullest of several level rows wins
        sources = {target: row for row in rows if (target := _find_level_row(previous, row))}
        is_annotation = len(sources) == len(section.rows) and all(
            any(_is_background_tag(tag) for item in target.get_items() for tag in item.tags) for target in sources
        )
        is_continuation = previous.kind == section.kind == "table" and (
            len(sources) >= MIN_LEVEL_ROW_RATIO * max(len(previous.rows), len(section.rows))
        )
        if not sources or previous.kind not in ("code", "table") or not (is_annotation or is_continuation):
            results.append(section)
            continue
        column_count = max(len(row.cells) for row in previous.rows) if is_continuation else 0
        for target, row in sources.items():
            target.cells += [[] for _ in range(column_count - len(target.cells))] + row.cells
        if remaining_rows := [row for row in section.rows if row not in sources.values()]:
            results.append(_Section(section.kind, remaining_rows))
    return results


def _find_level_row(section: _Section, row: _Row) -> _Row | None:
    """Return the row of `section` that lies to the left of `row`, at the same height."""
    if not (box := row.box):
        return None
    offsets = {
        other: abs(other.box.center_y - box.center_y)
        for other in section.rows
        if other.box and other.box.right <= box.left and other.box.top <= box.center_y < other.box.bottom
    }
    return min(offsets, key=offsets.__getitem__, default=None)


def _describe_span(span: Span, *, is_whole_line: bool) -> str:
    color_name = get_color_name(span.color, MIN_STROKE_CHROMA_LEVELS)
    name = f"{color_name} squiggle" if span.style == "squiggle" else span.style or color_name
    return name if is_whole_line else f"{name}: {quote_text(span.text)}"


def _escape_text(text: str) -> str:
    return _TAG_PATTERN.sub(r"\\[", format_single_line(text))


def _format_outline_element(element: Element) -> str:
    """Like `format_element`, but a checkbox is a task-list item and a selected row is just its text."""
    state = get_toggle_state(element)
    tags = "".join(f" [{other}]" for other in element.state if other != state)
    if element.role == "checkbox" and state:
        return f"{CHECKBOX_MARKERS[state]} {_escape_text(element.name)}".rstrip() + tags
    return _escape_text(element.name) + tags if element.role == "menuitem" else format_element(element)


def _insert_item(sections: list[_Section], item: _Item, box: Box, *, can_add_row: bool) -> None:
    """Insert an element without text into the nearest row at its height, or else into a new row."""
    rows = [(section, row, row.box) for section in sections for row in section.rows if row.box]

    def get_gap(other: Box) -> int:
        return max(0, other.left - box.right, box.left - other.right)

    level_rows = [entry for entry in rows if entry[2].top <= box.center_y < entry[2].bottom]
    if level_rows:
        section, row, row_box = min(level_rows, key=lambda entry: get_gap(entry[2]))
        cells = [cell for cell in row.cells if cell]
        if cells and get_gap(row_box) <= MAX_ROW_DISTANCE_LINE_HEIGHTS * row_box.height:
            cell = min(cells, key=lambda cell: min(get_gap(other.boxes[0]) for other in cell))
            cell.insert(sum(other.boxes[0].center_x < box.center_x for other in cell), item)
            return
    if not can_add_row:
        return
    new_row = _Row([[item]], "", box)
    rows_above = [entry for entry in rows if entry[2].center_y < box.center_y]
    if not rows_above:
        sections.insert(0, _Section("text", [new_row]))
        return
    section, row, _ = min(rows_above, key=lambda entry: get_gap(entry[2]) + box.top - entry[2].bottom)
    if section.kind in ("code", "table"):
        sections.insert(sections.index(section) + 1, _Section("text", [new_row]))
    else:
        section.rows.insert(section.rows.index(row) + 1, new_row)


def _tag_marked_items(sections: list[_Section], annotations: Sequence[Annotation]) -> list[Annotation]:
    """Tag the items that each annotation points out, and return the annotations that match none."""
    items = [item for section in sections for row in section.rows for item in row.get_items()]
    unplaced = []
    for annotation in annotations:
        target, tag = annotation.target_box or annotation.box, f"marked: {format_annotation_name(annotation)}"
        is_placed = False
        for item in items:
            if any(get_overlap_ratio(box, target) > MIN_MARKED_OVERLAP_RATIO for box in item.boxes):
                item.tags.append(tag)
            elif annotation.text and any(_overlaps_line(target, box) for box in item.boxes):
                phrases = [phrase for phrase in annotation.text.splitlines() if phrase in item.text]
                if not phrases:
                    continue
                item.tags.append(f"{tag} on {quote_text(' '.join(phrases))}")
            else:
                continue
            is_placed = True
        if not is_placed:
            unplaced.append(annotation)
    return unplaced


def _overlaps_line(target: Box, box: Box) -> bool:
    return target.top <= box.center_y < target.bottom and target.left < box.right and box.left < target.right


def _format_table_row(cells: list[list[_Item]]) -> str:
    """Omit trailing empty cells, and state a tag that all of several items share once."""
    items = [item for cell in cells for item in cell]
    row_tags = [tag for tag in items[0].tags if all(tag in item.tags for item in items)] if len(items) > 1 else []
    last_index = max(index for index, cell in enumerate(cells) if cell)
    texts = (" ".join(item.format_item(row_tags) for item in cell) for cell in cells[: last_index + 1])
    return " | ".join(text.replace("|", "\\|") for text in texts) + "".join(f" [row: {tag}]" for tag in row_tags)


def _format_cells(cells: list[list[_Item]], block_kind: str) -> str:
    """Separate the columns of a table, and elsewhere whatever is not one phrase, with `|`."""
    if block_kind == "table":
        return _format_table_row(cells)
    items = [item for cell in cells for item in cell]
    text = items[0].format_item() if items else ""
    for previous, item in pairwise(items):
        left, right = previous.boxes[-1], item.boxes[0]
        is_adjacent = right.left - left.right <= MAX_WORD_GAP_LINE_HEIGHTS * max(left.height, right.height)
        is_phrase = (is_adjacent or block_kind == "code") and not (previous.is_control or item.is_control)
        text += (" " if is_phrase else " | ") + item.format_item()
    return text


def _format_section(section: _Section) -> str:
    rows = [row for row in section.rows if any(row.cells) or (section.kind == "code" and not row.box)]
    if not any(any(row.cells) for row in rows):
        return section.figure
    if section.kind == "bar":
        return " | ".join(_format_cells(row.cells, section.kind) for row in rows)
    lines = [(row.prefix + _format_cells(row.cells, section.kind)).rstrip() for row in rows]
    return "\n".join([f"{section.kind}:"] * (section.kind != "text" and len(lines) > 1) + lines)
