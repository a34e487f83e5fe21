"""Blocks that are not tables. Each `draw_*` function takes the top left corner and a width, and returns the bottom."""

from functools import partial
from random import choice, randint, uniform

from tools.training.synthesis.layouts.canvas import BODY, BOLD, Canvas, Style, choose_heading_style, choose_note_style
from tools.training.synthesis.layouts.text import chance, create_amount, create_number, create_shortcut, create_time


def draw_paragraphs(canvas: Canvas, x: float, y: float, width: float) -> float:
    style, is_indented = Style(alignment=0.5 * chance(0.05)), chance(0.03 if canvas.is_screen else 0.4)
    width = min(width, uniform(30, 90))
    for _ in range(randint(1, 3)):
        start = len(canvas.lines)
        y = canvas.draw_text(canvas.text.create_sentences(3), x, y, width, style)
        left, top, right, bottom = canvas.lines[start].box
        if is_indented and right - left > 4:
            canvas.lines[start].box = left + 2, top, right, bottom
        y += 0 if is_indented else canvas.spacing * 0.7
    return y


def draw_heading(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw a heading, with actions at the right or a subtitle."""
    style = choose_heading_style()._replace(alignment=0.5 * chance(0.1))
    has_actions = canvas.is_screen and width > 24 and not style.alignment and chance(0.35)
    bottom = canvas.draw_text(canvas.text.create_phrase(1, 5), x, y, width * (0.55 if has_actions else 1), style)
    if has_actions:
        draw_toolbar(canvas, x + 0.6 * width, (y + bottom - canvas.line_pitch) / 2, 0.4 * width, alignment=1)
    if chance(0.2):
        bottom = canvas.draw_text(canvas.text.create_phrase(3, 12), x, bottom, width, choose_note_style())
    if chance(0.2):
        canvas.draw_horizontal(x, x + width, bottom := bottom + 0.4)
    return bottom


def draw_list(canvas: Canvas, x: float, y: float, width: float) -> float:
    marker, is_detached, gap = choice(["•", "•", "1.", "-", ""]), chance(0.3), choice([0, 0.3, 0.7])
    max_word_count = choice([3, 8, 25])
    for _ in range(randint(2, 6)):
        start, block = len(canvas.lines), next(canvas.ids)
        if marker and is_detached:
            canvas.draw_text(marker, x + 0.2, y, 3, block=block)
        y = canvas.draw_text(canvas.text.create_phrase(1, max_word_count), x + 2, y, width - 2, block=block) + gap
        if marker and not is_detached:
            first = canvas.lines[start]
            first.text, first.box = f"{marker} {first.text}", (x + 0.8, *first.box[1:])
    return y


def draw_address(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw one paragraph of short lines with explicit breaks."""
    block, has_labels = next(canvas.ids), chance(0.5)
    if chance(0.6):
        y = canvas.draw_text(canvas.text.create_label(), x, y, width, choice([BODY, BOLD]), block)
        y += canvas.line_pitch * chance(0.15)
    for index in range(randint(2, 6)):
        text = choice([canvas.text.create_phrase(2, 4), canvas.text.create_value()])
        text = choice([text, text, f"111 {text}", f"{text}, 11111"])
        text = f"{canvas.text.create_phrase(1, 1)}: {text}" if has_labels and chance(0.7) else text
        y = canvas.draw_text(text, x, y, width, BOLD if index < 2 and chance(0.4) else BODY, block)
    return y


def draw_toolbar(canvas: Canvas, x: float, y: float, width: float, alignment: float | None = None) -> float:
    """Draw tabs, buttons, a breadcrumb or a pager."""
    gap, is_framed, is_pager = uniform(0.9, 3.5), chance(0.3), chance(0.12)
    texts: list[str] = []
    for _ in range(choice([1, 2, 2, 3, 4, 6, 9])):
        text = "1" if is_pager and chance(0.7) else canvas.text.create_label()
        text = canvas.text.create_value() if chance(0.12) else text
        if sum(canvas.measure_text(item) + gap for item in [*texts, text]) < width:
            texts.append(text)
    spare_width = width - sum(canvas.measure_text(text) + gap for text in texts)
    spacer_index = 0 if alignment else choice([0, *[len(texts)] * 3, *[randint(0, len(texts))] * 3])
    x += gap / 2 * is_framed
    for index, text in enumerate(texts):
        x += spare_width * (index == spacer_index)
        with canvas.fill_background(chance(0.15)):
            right = canvas.draw_line(text, x, y + (canvas.line_pitch - 1) / 2)
        if is_framed and chance(0.7):
            canvas.draw_frame(x - 0.4 * gap, y - 0.3, right + 0.4 * gap, y + canvas.line_pitch + 0.3)
        canvas.draw_icon(right + 0.4 * gap, y + 0.2)
        x = right + gap
    return y + canvas.line_pitch + 0.4 * is_framed


def draw_menu(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw a navigation list, a tree or a menu, with shortcuts or counts at the right."""
    pitch, indent, is_tree = uniform(1.3, 3), choice([0, 1.7]), chance(0.3)
    create_suffix = choice([create_shortcut, create_shortcut, create_number, create_time, canvas.text.create_label])
    suffix_ratio, border_ratio = choice([0, 0, 0, 0.2, 0.6]), choice([0, 0, 0.2, 1])
    suffix_ratio = choice([0, 0.6, 0.9]) if create_suffix is create_shortcut else suffix_ratio
    if chance(0.12):  # the same action on every item
        create_suffix, suffix_ratio = partial(str, canvas.text.create_phrase(1, 1)), 1
    width, depth, suffix_style = min(width, uniform(14, 28)), 0, choose_note_style()._replace(alignment=1)
    for _ in range(randint(2, 12)):
        is_title = chance(0.1)
        depth = 0 if is_title or not is_tree else max(0, min(3, depth + choice([-1, 0, 0, 1])))
        left, suffix = x + (0 if is_title else indent + depth), create_suffix() if chance(suffix_ratio) else ""
        text_width = max(4, x + width - left - canvas.measure_text(suffix) - 1)
        text = canvas.text.create_value() if is_tree and chance(0.5) else canvas.text.create_phrase(1, choice([2, 4]))
        text = text if chance(0.3) else canvas.wrap_text(text, text_width)[0]
        top = y + (pitch - canvas.line_pitch) / 2
        if indent and not is_title:
            canvas.draw_icon(left - indent, top)
        with canvas.fill_background(chance(0.08)):
            bottom = canvas.draw_text(text, left, top, text_width, BOLD if is_title else BODY)
            if suffix and left + text_width + canvas.measure_text(suffix) < x + width:
                canvas.draw_line(suffix, x, (top + bottom - suffix_style.size) / 2, suffix_style, width)
        y = bottom + (pitch - canvas.line_pitch) / 2
        if chance(border_ratio):
            canvas.draw_horizontal(x - 0.5, x + width + 0.5, y)
    return y


def draw_field(canvas: Canvas, x: float, y: float, width: float, is_framed: bool) -> float:
    """Draw an input with a value, a placeholder or nothing."""
    padding = 0.5 * is_framed
    if chance(0.75) or not is_framed:
        text = canvas.wrap_text(canvas.text.create_value(), max(2, width - 1))[0]
        with canvas.fill_background(is_framed and chance(0.3)):
            canvas.draw_text(text, x + padding, y, width, Style(contrast=choice([1, 1, 0.5])))
    if is_framed and chance(0.85):
        canvas.draw_frame(x, y - 0.3, x + width, y + canvas.line_pitch + 0.3)
    return y + canvas.line_pitch + 0.3 * is_framed


def draw_form(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw labels with their fields or values at the right, in one or two columns that are read row by row."""
    column_count = 2 if width > 50 and chance(0.2) else 1
    width /= column_count
    label_width, is_framed, suffix = (
        min(0.45 * width, uniform(7, 16)),
        canvas.is_screen and chance(0.6),
        choice(["", ":"]),
    )
    style = choice([BODY, BOLD, choose_note_style()])._replace(alignment=chance(0.3))
    gap, field_width = uniform(0.7, 2) if is_framed else uniform(0, 1), min(width - label_width - 2, uniform(10, 40))
    for _ in range(randint(2, 7)):
        bottoms = []
        for left in (x + index * width for index in range(column_count)):
            bottoms.append(canvas.draw_text(canvas.text.create_label() + suffix, left, y, label_width, style))
            left += label_width + 1
            if chance(0.15):
                bottom = canvas.draw_text(canvas.text.create_phrase(2, 14), left + 1.5 * is_framed, y, field_width)
            else:
                bottom = draw_field(canvas, left, y, field_width * choice([1, 1, 0.6]), is_framed)
            if is_framed and chance(0.2):
                bottom = canvas.draw_text(
                    canvas.text.create_phrase(4, 16), left, bottom + 0.2, field_width, Style(0.85)
                )
            bottoms.append(bottom)
        y = max(bottoms) + gap
        if is_framed and suffix and gap > 1.5:
            canvas.draw_horizontal(x, x + width * column_count, y - gap / 2 + 0.15)
    return y


def draw_entries(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw a feed or a settings list: titles with descriptions, and a time or a control at the right."""
    padding, has_borders, indent = uniform(0.3, 1.2), chance(0.6), choice([0, 0, 3])
    is_centered, max_word_count, suffix_ratio = chance(0.5), choice([4, 10, 35]), choice([0, 0.5, 1, 1])
    create_suffix = choice([create_time, create_amount, canvas.text.create_label, canvas.text.create_label])
    title_style, note_style = choice([BODY, BOLD, BOLD]), choose_note_style()
    suffix_style = choose_note_style()._replace(alignment=1 if chance(0.7) else 0)
    suffix_width, description_ratio, is_framed = min(0.35 * width, uniform(6, 12)), choice([0.5, 1, 1]), chance(0.25)
    left, text_width, has_link = x + indent, max(5, width - indent - suffix_width - 1.5), chance(0.2)
    for _ in range(randint(2, 7)):
        top = y + padding
        suffix = canvas.wrap_text(create_suffix(), suffix_width)[0] if chance(suffix_ratio) else ""
        y = canvas.draw_text(canvas.text.create_phrase(1, 4), left, top, text_width, title_style)
        if suffix and not is_centered:
            canvas.draw_text(suffix, x + width - suffix_width, top, suffix_width, suffix_style)
        if chance(description_ratio):
            description_width = text_width if is_centered else width - indent
            y = canvas.draw_text(canvas.text.create_phrase(2, max_word_count), left, y, description_width, note_style)
        if has_link:
            y = canvas.draw_text(canvas.text.create_value(), left, y, text_width, note_style)
        if suffix and is_centered:
            middle = (top + y) / 2
            canvas.draw_line(suffix, x + width - suffix_width, middle - 0.5, suffix_style, suffix_width)
            if is_framed:
                canvas.draw_frame(x + width - suffix_width - 0.5, middle - 0.9, x + width + 0.5, middle + 0.9)
        y += padding
        if has_borders:
            canvas.draw_horizontal(x - 0.5, x + width + 0.5, y)
    return y


def draw_tiles(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw a grid of cards, figures or labeled fields. Each tile is read whole, row by row."""
    column_count, gap = randint(1, max(1, min(5, int(width / 11)))), uniform(1, 2.5)
    kind, tile_width = choice(["field", "field", "value", "figure", "card"]), (width + gap) / column_count - gap
    is_framed = kind in ("figure", "card") and chance(0.7)
    padding, alignment = uniform(0.6, 1.3) * is_framed, 0.5 * (kind != "field" and chance(0.2))
    label, note, figure = choice([BODY, BOLD]), choose_note_style(), Style(uniform(1.3, 2.3), 1.6)
    parts = {
        "field": [(canvas.text.create_label, label)],
        "value": [(canvas.text.create_label, choice([BOLD, Style(0.85, 1, 0.6)])), (canvas.text.create_value, BODY)],
        "figure": [(canvas.text.create_label, note), (create_number, figure)][:: choice([1, -1])],
        "card": [(canvas.text.create_label, choose_heading_style()), (lambda: canvas.text.create_phrase(2, 18), note)],
    }[kind]
    parts += [(canvas.text.create_value, note)] * (kind in ("figure", "card") and chance(0.5))
    picture_height = uniform(3, 10) if kind == "card" and chance(0.3) else 0
    for _ in range(randint(1, 3)):
        lefts, bottom = [x + index * (tile_width + gap) for index in range(column_count)], y
        for left in lefts:
            top = y + padding + picture_height
            with canvas.fill_background(is_framed and chance(0.3)):
                for create_text, style in parts:
                    style = style._replace(alignment=alignment)
                    top = canvas.draw_text(create_text(), left + padding, top, tile_width - 2 * padding, style)
            top = draw_field(canvas, left, top + 0.5, tile_width, True) if kind == "field" else top
            bottom = max(bottom, top + padding)
        for left in lefts if is_framed else []:
            canvas.draw_frame(left, y, left + tile_width, bottom)
        y = bottom + gap
    return y - gap


def draw_link_lists(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw independent lists side by side, as in a footer."""
    column_count, pitch, bottom = randint(2, max(2, min(5, int(width / 12)))), uniform(1.4, 2.4), y
    column_width, title_style = min(width / column_count, uniform(11, 22)), choice([BODY, BOLD, BOLD])
    for column in range(column_count):
        for row in range(randint(3, 7)):
            text = canvas.wrap_text(canvas.text.create_label(), column_width - 2)[0]
            canvas.draw_line(text, x + column * column_width, y + row * pitch, BODY if row else title_style)
            bottom = max(bottom, y + (row + 1) * pitch)
    return bottom


def draw_chat(canvas: Canvas, x: float, y: float, width: float) -> float:
    has_names, is_framed, max_width = chance(0.4), chance(0.6), width * uniform(0.45, 0.8)
    for _ in range(randint(3, 8)):
        text, is_own = canvas.text.create_phrase(1, choice([5, 25])), chance(0.45)
        text_width = min(max_width, canvas.measure_text(text))
        left = x + is_own * (width - text_width)
        if has_names:
            y = canvas.draw_text(canvas.text.create_label(), x, y, width, Style(0.85, 1, 0.6, is_own)) + 0.5
        with canvas.fill_background():
            bottom = canvas.draw_text(text, left, y, text_width)
        if is_framed:
            canvas.draw_frame(left - 0.6, y - 0.4, left + text_width + 0.6, bottom + 0.4)
        y = bottom + 1 + canvas.spacing / 2
    return y


def draw_chart(canvas: Canvas, x: float, y: float, width: float) -> float:
    pitch, has_grid, style = uniform(1.3, 4), chance(0.6), Style(0.85, 1, 0.7, 1)
    for _ in range(randint(3, 8)):
        canvas.draw_line(create_number(), x, y, style, 3)
        if has_grid:
            canvas.draw_horizontal(x + 3.5, x + width, y + 0.4)
        y += pitch
    y, tick_count = y - pitch + 1.2, randint(2, max(2, min(12, int(width / 5))))
    step, text = (width - 4) / tick_count, choice(["Jan", "2020", "10", "10:00"])
    for index in range(tick_count):
        canvas.draw_line(text, x + 4 + index * step, y, style._replace(alignment=0.5), step)
    return draw_toolbar(canvas, x, y + 2, width) if chance(0.4) else y + 1


def draw_code(canvas: Canvas, x: float, y: float, width: float) -> float:
    style, top, block, indent = Style(0.95, is_monospaced=True, is_code=True), y, next(canvas.ids), 0
    annotation_ratio = choice([0, 0, 0, 0.3])
    if width > 20 and chance(0.2):  # a notebook's prompt
        canvas.draw_text("[1]:", x, y, 4, Style(0.95, 1, 0.5))
        x, width = x + 4, width - 4
    for _ in range(randint(2, choice([5, 16]))):
        indent = max(0, min(2, indent + choice([-1, 0, 0, 1])))
        text = canvas.wrap_text(canvas.text.create_phrase(1, 10).lower(), max(3, width - 2.4 * indent - 1), style)[0]
        y = canvas.draw_text(text + choice(["", "", ":", "(n)"]), x + 2.4 * indent, y, 99, style, block)
        if canvas.lines[-1].box[2] < x + width - 10 and chance(annotation_ratio):  # a source location or a blame
            canvas.draw_text(canvas.text.create_label(), x, y - canvas.line_pitch, width, Style(alignment=1))
        y += canvas.line_pitch * chance(0.12)
    if chance(0.4):
        canvas.draw_frame(x - 0.5, top - 0.4, x + width, y + 0.4)
    return y


def draw_receipt_rows(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw labels and amounts that are read across, however irregular they are."""
    label_x, label_style = x + width * choice([0, 0, uniform(0, 0.4)]), Style(alignment=chance(0.3))
    for _ in range(randint(1, 6)):
        text = canvas.wrap_text(canvas.text.create_phrase(1, 3) + choice(["", ":", " :"]), 0.4 * width)[0]
        canvas.draw_text(text.upper() if chance(0.6) else text, label_x, y, 0.4 * width, label_style)
        if chance(0.9):
            canvas.draw_text(create_amount() if chance(0.7) else create_time(), x, y, width, Style(alignment=1))
        y += canvas.line_pitch * uniform(0.95, 1.3)
    return y


def draw_printed_rows(canvas: Canvas, x: float, y: float, width: float) -> float:
    """Draw rows of short items at tab stops, as a cash register prints them. Any item can be missing."""
    stop_count, missing_ratio, jitter = randint(2, 5), choice([0, 0.15, 0.4]), choice([0, 0, 0.6])
    step = width / stop_count
    for _ in range(randint(2, 6)):
        for index in range(stop_count):
            if not chance(missing_ratio):
                text = choice([create_amount(), canvas.text.create_value(), canvas.text.create_label().upper()])
                style = Style(uniform(0.9, 1.2), alignment=index / (stop_count - 1))
                text, top = canvas.wrap_text(text, step - 1, style)[0], y + uniform(-0.15, 0.15)
                canvas.draw_line(text, x + index * step + uniform(0, jitter), top, style, step - 1)
        y += canvas.line_pitch * uniform(0.95, 1.3)
    return y
