"""Composition of blocks into screens and paper pages."""

from collections.abc import Callable
from random import choice, choices, randint, uniform

from tools.training.synthesis.layouts import widgets
from tools.training.synthesis.layouts.canvas import Canvas, Rectangle
from tools.training.synthesis.layouts.tables import draw_spreadsheet, draw_table
from tools.training.synthesis.layouts.text import chance

MIN_COLUMN_WIDTH = 13
type Painter = Callable[[Canvas, float, float, float], float]


def draw_stack(canvas: Canvas, x: float, y: float, width: float, weights: dict[Painter, float], count: int) -> float:
    """Draw up to `count` blocks below each other, chosen by `weights`."""
    for painter in choices(list(weights), list(weights.values()), k=count):
        if y > canvas.max_y:
            break
        if painter is not widgets.draw_heading and chance(0.3):
            y = widgets.draw_heading(canvas, x, y, width) + canvas.spacing * uniform(0.2, 1)
        y = painter(canvas, x, y, width) + canvas.spacing * uniform(0.5, 1.5)
    return y


def draw_table_section(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw a table with the toolbar, pager and captions that are not part of it."""
    neighbors: list[Painter] = [widgets.draw_toolbar, widgets.draw_toolbar, widgets.draw_heading, draw_caption]
    if chance(0.5):
        y = choice(neighbors)(canvas, x + uniform(0, 1), y, width - 1) + uniform(0.3, 1.5)
    y = draw_table(canvas, x, y, width)
    if chance(0.4):
        y = choice(neighbors)(canvas, x + uniform(0, 1), y + uniform(0.3, 1.5), width - 1)
    return y


def draw_caption(canvas: Canvas, x: float, y: float, width: float) -> float:
    return canvas.draw_text(choice(["", "10 "]) + canvas.text.create_phrase(1, 9), x, y, width)


def draw_picture(canvas: Canvas, x: float, y: float, width: float) -> float:
    return draw_caption(canvas, x, y + uniform(4, 16), width)


def draw_card(canvas: Canvas, x: float, y: float, width: float) -> float:
    padding, top = uniform(0.6, 1.6), y
    if width < MIN_COLUMN_WIDTH:
        return widgets.draw_menu(canvas, x, y, width)
    with canvas.fill_background(chance(0.5)):
        if chance(0.6):
            y = widgets.draw_heading(canvas, x + padding, y + padding / 2, width - 2 * padding) + padding / 2
            if chance(0.6):
                canvas.draw_horizontal(x, x + width, y)
        if chance(0.25):
            y = draw_table(canvas, x, y, width)
        else:
            y = draw_stack(canvas, x + padding, y + padding, width - 2 * padding, SCREEN_BLOCKS, randint(1, 2))
    canvas.draw_frame(x, top, x + width, y)
    return y


def draw_addresses(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw paragraphs of short lines side by side. Their lines are aligned like the rows of a table."""
    count = randint(2, max(2, min(4, int(width / 16))))
    column_width = min(width / count, uniform(16, 32))
    return max(
        [widgets.draw_address(canvas, x + index * column_width, y, column_width - 1.5) for index in range(count)]
    )


def draw_columns(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw independent columns, each of which is read whole."""
    if width < 2 * MIN_COLUMN_WIDTH + 3:
        return widgets.draw_paragraphs(canvas, x, y, width)
    count, gap = randint(2, min(3, int(width / (MIN_COLUMN_WIDTH + 1.5)))), uniform(1.1, 3.5)
    is_even = chance(0.6)
    shares = [1 if is_even else uniform(1, 2) for _ in range(count)]
    mixed = SCREEN_BLOCKS if canvas.is_screen else PAPER_BLOCKS
    kinds: list[dict[Painter, float]] = [mixed, mixed, {widgets.draw_paragraphs: 1}]
    weights = choice([*kinds, {draw_card: 1}, {draw_card: 1}] if canvas.is_screen else kinds)
    lefts, bottom = [], y
    for share in shares:
        column_width = (width - gap * (count - 1)) * share / sum(shares)
        bottom = max(bottom, draw_stack(canvas, x, y, column_width, weights, randint(1, 2)))
        lefts.append(x)
        x += column_width + gap
    for left in lefts[1:] if chance(0.15) else []:
        canvas.draw_vertical(left - gap / 2, y, bottom)
    return bottom


SCREEN_BLOCKS: dict[Painter, float] = {
    draw_table_section: 6,
    draw_columns: 3,
    draw_addresses: 1,
    draw_card: 1.5,
    draw_picture: 0.3,
    widgets.draw_paragraphs: 2.5,
    widgets.draw_heading: 1,
    widgets.draw_list: 1,
    widgets.draw_address: 0.4,
    widgets.draw_toolbar: 2,
    widgets.draw_menu: 1,
    widgets.draw_form: 2.2,
    widgets.draw_entries: 2.2,
    widgets.draw_tiles: 2.2,
    widgets.draw_link_lists: 0.4,
    widgets.draw_chat: 0.6,
    widgets.draw_chart: 0.7,
    widgets.draw_code: 1.2,
}
PAPER_BLOCKS: dict[Painter, float] = {
    widgets.draw_paragraphs: 8,
    draw_table_section: 1.5,
    draw_picture: 1.2,
    widgets.draw_heading: 1,
    widgets.draw_list: 1,
    widgets.draw_form: 0.5,
}
RECEIPT_BLOCKS: dict[Painter, float] = {
    widgets.draw_receipt_rows: 4,
    widgets.draw_printed_rows: 4,
    widgets.draw_form: 2,
    widgets.draw_address: 1,
    widgets.draw_toolbar: 2,
    draw_table: 2,
}
SIDEBAR_BLOCKS: dict[Painter, float] = {
    widgets.draw_menu: 8,
    widgets.draw_entries: 1,
    widgets.draw_tiles: 0.5,
    widgets.draw_toolbar: 0.7,
    widgets.draw_paragraphs: 0.5,
    draw_table: 0.5,
    draw_card: 0.5,
}


def _clip_lines(canvas: Canvas, bottom: float) -> None:
    canvas.lines = [line for line in canvas.lines if line.box[3] < bottom]
    canvas.separators = [(*box[:3], min(box[3], bottom)) for box in canvas.separators if box[1] < bottom]


def _draw_bars(canvas: Canvas, x: float, y: float, width: float, count: int) -> float:
    for _ in range(count):
        padding = uniform(0.15, 1.1)
        with canvas.fill_background(chance(0.6)):
            y = widgets.draw_toolbar(canvas, x + uniform(0.5, 3), y + padding, width - 4) + padding
        if chance(0.7):
            canvas.draw_horizontal(x, x + width, y)
    return y


def _draw_window(canvas: Canvas, width: float, height: float) -> None:
    top, x = _draw_bars(canvas, 0, 0, width, choice([0, 0, 1, 1, 2, 3])), 0.0
    left_width, right_width = (uniform(12, 22) * (width > limit and chance(p)) for limit, p in ((50, 0.6), (75, 0.25)))
    main_widths = [width - left_width - right_width]
    if main_widths[0] > 60 and chance(0.2):
        main_widths = [main_widths[0] * (share := uniform(0.3, 0.7)), main_widths[0] * (1 - share)]
    panes = [
        (left_width, SIDEBAR_BLOCKS),
        *((pane, SCREEN_BLOCKS) for pane in main_widths),
        (right_width, SIDEBAR_BLOCKS),
    ]
    for pane_width, weights in (pane for pane in panes if pane[0]):
        padding = uniform(0.6, 1.5 if weights is SIDEBAR_BLOCKS else 3.5)
        if x and chance(0.7):
            canvas.draw_vertical(x, top, height)
        with canvas.fill_background(chance(0.5)):
            y = _draw_bars(canvas, x, top, pane_width, choice([0, 0, 0, 1, 2]))
            if weights is SCREEN_BLOCKS and pane_width > 30 and chance(0.07):
                draw_spreadsheet(canvas, x, y, pane_width)
            else:
                draw_stack(canvas, x + padding, y + uniform(0.3, 2), pane_width - 2 * padding, weights, randint(2, 6))
        x += pane_width
    _clip_lines(canvas, height)
    if chance(0.3):
        if chance(0.8):
            canvas.draw_horizontal(0, width, height)
        _draw_bars(canvas, 0, height, width, 1)


def _draw_overlay(canvas: Canvas, width: float, height: float) -> None:
    """Draw a menu or a dialog, and remove what it covers."""
    overlay_width = min(width, uniform(15, 36))
    left, top = uniform(0, width - overlay_width), uniform(1, 0.6 * height)
    covered_lines, covered_separators, canvas.lines, canvas.separators = canvas.lines, canvas.separators, [], []
    canvas.layer = 1
    with canvas.fill_background(chance(0.6)):
        weights = SIDEBAR_BLOCKS if overlay_width < 25 else SCREEN_BLOCKS
        bottom = draw_stack(canvas, left + 1, top + 0.7, overlay_width - 2, weights, 1)
    right = left + overlay_width
    canvas.draw_frame(left, top, right, bottom)

    def get_visible_parts(box: Rectangle) -> list[Rectangle]:
        if box[2] < left or box[0] > right or box[3] < top or box[1] > bottom:
            return [box]
        if box[3] - box[1] > max(3, box[2] - box[0]):
            return [part for part in ((*box[:3], top), (box[0], bottom, *box[2:])) if part[3] - part[1] > 1]
        return [part for part in ((*box[:2], left, box[3]), (right, *box[1:])) if part[2] - part[0] > 1]

    canvas.separators += [part for box in covered_separators for part in get_visible_parts(box)]
    for line in covered_lines:
        if parts := get_visible_parts(line.box):
            line.box = parts[0]
            canvas.lines.append(line)


def _draw_paper(canvas: Canvas) -> None:
    if chance(0.5):
        canvas.spacing = uniform(0.1, 1)
        draw_stack(canvas, 0, 0, uniform(18, 36), RECEIPT_BLOCKS, randint(3, 9))
        return
    column_count, column_width, gap = choice([1, 2, 2, 3]), uniform(16, 32), uniform(1, 3)
    width, y = column_count * (column_width + gap) - gap, 0.0
    for _ in range(randint(1, 2)):
        y = draw_stack(canvas, 0, y, width, PAPER_BLOCKS | {widgets.draw_toolbar: 5}, randint(0, 2))
        lefts = [index * (column_width + gap) for index in range(column_count)]
        y = max([draw_stack(canvas, left, y, column_width, PAPER_BLOCKS, randint(1, 3)) for left in lefts])
    if chance(0.4):
        widgets.draw_toolbar(canvas, 0, y + 1, width)
    canvas.is_screen = chance(0.4)  # a rendered document


def create_page() -> Canvas:
    """Return a random page, drawn with the global random number generator."""
    canvas = Canvas(is_screen=chance(0.82))
    if not canvas.is_screen:
        _draw_paper(canvas)
    elif chance(0.3):  # a cropped screenshot
        draw_stack(canvas, 0, 0, uniform(20, 70), SCREEN_BLOCKS, randint(1, 2))
    else:
        width, canvas.max_y = choice([uniform(24, 60), uniform(55, 120), uniform(55, 120)]), uniform(25, 60)
        _draw_window(canvas, width, canvas.max_y)
        if chance(0.12):
            _draw_overlay(canvas, width, canvas.max_y)
    return canvas
