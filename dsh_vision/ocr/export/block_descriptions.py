"""One-line descriptions of a page's largest blocks."""

from statistics import median

from dsh_vision.geometry import Box, format_box, get_area, union_boxes
from dsh_vision.ocr.export.options import ExportOptions
from dsh_vision.ocr.page import BlockKind
from dsh_vision.ocr.types import Block, PageLayout, Table, TextBlock


def describe_blocks(layout: PageLayout, options: ExportOptions) -> list[str]:
    """Return descriptions in reading order, such as `sidebar of 7 lines, left, at 12,40,96,300: "Home"`."""
    image_size = layout.frame.source_size
    boxes = {block: union_boxes(map(layout.frame.get_source_box, block.lines)) for block in layout.blocks}
    largest = sorted(boxes, key=lambda block: -get_area(boxes[block]))[: options.max_described_block_count]
    descriptions = []
    for block, box in boxes.items():
        if block in largest:
            excerpt = block.lines[0].text
            if len(excerpt) > options.max_excerpt_chars:
                excerpt = f"{excerpt[: options.max_excerpt_chars - 1]}…"
            content = _describe_content(block, classify_block(block, layout, options))
            descriptions.append(f'{content}, {_describe_position(box, image_size)}, at {format_box(box)}: "{excerpt}"')
    return descriptions


def classify_block(block: Block, layout: PageLayout, options: ExportOptions) -> BlockKind:
    if not isinstance(block, TextBlock):
        return "table" if isinstance(block, Table) else "code"
    box = union_boxes(map(layout.frame.get_source_box, block.lines))
    return _classify_text_block(block, box, layout.frame.source_size, options) if len(layout.panes) > 1 else "text"


def _describe_content(block: Block, kind: BlockKind) -> str:
    if isinstance(block, Table):
        return f"table of {len(block.cells)} rows and {len(block.cells[0])} columns"
    return f"{'monospaced text' if kind == 'code' else kind} of {len(block.rows)} line{'s' * (len(block.rows) > 1)}"


def _classify_text_block(block: TextBlock, box: Box, image_size: tuple[int, int], options: ExportOptions) -> BlockKind:
    width, height = image_size
    is_at_side = min(box.right, width - box.left) < options.max_sidebar_width_ratio * width
    has_short_lines = median(len(line.text) for line in block.lines) < options.max_sidebar_line_chars
    if len(block.rows) > 2 and is_at_side and has_short_lines:
        return "sidebar"
    is_at_end = min(box.bottom, height - box.top) < options.max_bar_offset_ratio * height
    return "bar" if len(block.lines) > len(block.rows) and len(block.rows) < 3 and is_at_end else "text"


def _describe_position(box: Box, image_size: tuple[int, int]) -> str:
    width, height = image_size
    vertical = ("top", "", "bottom")[min(2, int(3 * box.center_y // height))]
    horizontal = ("left", "", "right")[min(2, int(3 * box.center_x // width))]
    return f"{vertical} {horizontal}".strip() or "centre"
