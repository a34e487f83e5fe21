"""The kinds of rows in a panel. Each function draws in `row` and may leave a part of it empty."""

from collections.abc import Callable

from PySide6 import QtWidgets
from PySide6.QtCore import QRectF, Qt

from tools.training.synthesis.pages.desktop.panel import DISABLED_RATIO, Panel
from tools.training.synthesis.pages.desktop.toggles import WHITE, mix_colors

type RowPainter = Callable[[Panel, QRectF, str], None]


def draw_leading_toggles(panel: Panel, row: QRectF, role: str) -> None:
    x, y, gap = row.left(), row.center().y(), panel.generator.randint(3, 10)
    while x < row.right() - 110:
        x = panel.draw_toggle(role, x, y) + gap
        x = panel.draw_text(panel.create_text(row.right() - x), x, y) + panel.generator.randint(10, 60)


def draw_trailing_toggle(panel: Panel, row: QRectF, role: str) -> None:
    x, y = row.left(), row.center().y()
    if panel.generator.random() < 0.3:
        x = panel.draw_icon(x, y) + 8
    panel.draw_text(panel.create_text(row.right() - x - 90), x, y)
    panel.draw_toggle(role, row.right() - (80 if role == "switch" else 30), y)


def draw_list_item(panel: Panel, row: QRectF, role: str) -> None:
    """Draw a row of a list or tree: a colour icon, after a checkbox if `role` is `checkbox`."""
    is_selected = panel.generator.random() < 0.12
    if is_selected:
        panel.painter.fillRect(row, panel.accent)
        panel.add_element("row", row, "selected")
    x, y, gap = row.left() + panel.generator.choice((2, 2, 18)), row.center().y(), panel.generator.randint(0, 4)
    if role == "checkbox" and panel.generator.random() < 0.7:
        x = panel.draw_toggle(role, x, y) + gap
    x = panel.draw_icon(x, y) + gap + 3
    panel.draw_text(panel.create_text(row.right() - x), x, y, WHITE if is_selected else None)


def draw_toolbar(panel: Panel, row: QRectF, role: str) -> None:
    x, gap = row.left(), panel.generator.randint(4, 14)
    size = min(panel.generator.choice((16, 16, 22, 24)), int(row.height()))
    while x < row.right() - size:
        x = panel.draw_icon(x, row.center().y(), size) + gap


def draw_buttons(panel: Panel, row: QRectF, role: str) -> None:
    x, y, generator = row.left(), row.center().y(), panel.generator
    while x < row.right() - 80:
        text, has_icon = panel.create_text(min(120, row.right() - x - 40), 2), generator.random() < 0.2
        content_width = panel.measure_text(text) + 20 * has_icon
        width = round(min(row.right() - x, max(generator.choice((40, 75, 90, 200)), content_width + 18)))
        box, is_disabled = QRectF(x, row.top(), width, row.height()), generator.random() < 2 * DISABLED_RATIO
        button = QtWidgets.QPushButton()
        button.setDefault(not is_disabled and generator.random() < 0.2)
        panel.draw_widget(button, box, is_disabled=is_disabled)
        left = box.center().x() - content_width / 2
        left = panel.draw_icon(left, y) + 4 if has_icon else left
        panel.draw_text(text, left, y, mix_colors(panel.foreground, panel.background, 0.6 * is_disabled))
        panel.add_element("button", box, *["disabled"] * is_disabled)
        x += width + generator.randint(5, 12)


def draw_field(panel: Panel, row: QRectF, role: str) -> None:
    generator, y = panel.generator, row.center().y()
    x = round(panel.draw_text(panel.create_text(row.width() * 0.4, 2) + ":", row.left(), y)) + generator.randint(5, 24)
    widget = generator.choice((QtWidgets.QLineEdit, QtWidgets.QLineEdit, QtWidgets.QComboBox, QtWidgets.QSpinBox))()
    is_disabled = generator.random() < DISABLED_RATIO
    box = QRectF(
        x, row.top(), round((row.right() - x) * generator.choice((1, generator.uniform(0.5, 1)))), row.height()
    )
    text = panel.create_text(box.width() - 30, 3) if generator.random() < 0.75 else ""
    if isinstance(widget, QtWidgets.QSpinBox):
        widget.setSpecialValueText(" ")
        text = str(generator.randint(0, 999))
    elif isinstance(widget, QtWidgets.QComboBox):
        widget.setEditable(generator.random() < 0.3)
    panel.draw_widget(widget, box, is_disabled=is_disabled)
    panel.draw_text(text, x + 5, y, mix_colors(panel.foreground, panel.background, 0.6 * is_disabled))
    field_role = "combobox" if isinstance(widget, QtWidgets.QComboBox) else "textbox"
    panel.add_element(field_role, box, *["disabled"] * is_disabled)


def draw_range(panel: Panel, row: QRectF, role: str) -> None:
    is_slider = panel.generator.random() < 0.65
    widget = QtWidgets.QSlider(Qt.Orientation.Horizontal) if is_slider else QtWidgets.QProgressBar(textVisible=False)
    widget.setValue(panel.generator.randint(3, 97))
    x = round(panel.draw_text(panel.create_text(row.width() * 0.35, 2), row.left(), row.center().y())) + 10
    box = QRectF(x, round(row.center().y()) - 8, row.right() - x, 16)
    panel.draw_widget(widget, box)
    panel.add_element("slider" if is_slider else "progressbar", box)


def draw_tabs(panel: Panel, row: QRectF, role: str) -> None:
    bar, texts = QtWidgets.QTabBar(), [panel.create_text(row.width() / 3 - 16, 1) for _ in range(3)]
    for _ in texts:
        bar.addTab("")
    bar.setCurrentIndex(panel.generator.randrange(len(texts)))
    bar.setUsesScrollButtons(False)
    panel.draw_widget(bar, row)
    for index, text in enumerate(texts):
        box = QRectF(bar.tabRect(index)).translated(row.topLeft()).intersected(row)
        panel.draw_text(text, box.center().x() - panel.measure_text(text) / 2, box.center().y())
        panel.add_element("tab", box, *["selected"] * (index == bar.currentIndex()))


def draw_group_title(panel: Panel, row: QRectF, role: str) -> None:
    x = panel.draw_text(panel.create_text(row.width() - 20, 8), row.left(), row.center().y())
    if panel.generator.random() < 0.4:
        line = QRectF(x + 4, round(row.center().y()), row.right() - x - 4, 1)
        panel.painter.fillRect(line, mix_colors(panel.background, panel.foreground, 0.2))


# The painter, its weight, the maximum number of consecutive rows, and whether they can be as low as a text line.
ROW_KINDS: list[tuple[RowPainter, float, int, bool]] = [
    (draw_leading_toggles, 4, 4, True),
    (draw_trailing_toggle, 2, 3, False),
    (draw_list_item, 3, 4, True),
    (draw_toolbar, 1.2, 1, False),
    (draw_buttons, 2, 1, False),
    (draw_field, 2.5, 2, False),
    (draw_range, 1, 1, False),
    (draw_tabs, 0.8, 1, False),
    (draw_group_title, 2, 2, True),
]


def draw_rows(panel: Panel) -> None:
    generator = panel.generator
    panel.painter.fillRect(panel.box, panel.background)
    content = panel.box.adjusted(10, 8, -10, -4)
    y = content.top()
    while True:
        draw_row, _, max_count, is_compact = generator.choices(ROW_KINDS, [kind[1] for kind in ROW_KINDS])[0]
        role = generator.choices(("checkbox", "radio", "switch"), (5, 2, 6 if draw_row is draw_trailing_toggle else 1))[
            0
        ]
        height = panel.control_height
        if is_compact and role != "switch" and not panel.sprites:
            height = max(17, panel.toggle_style.size + 2, panel.font_size + 4)
        if role == "switch":
            height = max(height, min(panel.toggle_style.switch_height, 32))
        gap = generator.randint(0 if is_compact else 4, 10) + 2 * (role == "switch")
        for _ in range(generator.randint(1, max_count)):
            if y + height > content.bottom():
                return
            draw_row(panel, QRectF(content.left(), y, content.width(), height), role)
            y += height + gap
        y += 4
