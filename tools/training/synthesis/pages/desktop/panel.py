"""Draws one panel of a sheet, in one random theme, and records its labels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import Any

from PySide6 import QtWidgets
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPalette, QRegion

from tools.training.synthesis.pages.desktop.sprites import IconFile, ToggleSprites, load_sprite
from tools.training.synthesis.pages.desktop.toggles import BLACK, WHITE, ToggleStyle, mix_colors

SPRITE_THEME_RATIO = 0.45
DISABLED_RATIO = 0.08


@dataclass(frozen=True)
class Assets:
    toggle_themes: list[tuple[bool, ToggleSprites]]
    icons: list[IconFile]
    font_families: list[str]
    create_word: Callable[[Random], str]


class Panel:
    """Coordinates are logical pixels; `labels` receives image pixels."""

    def __init__(self, painter: QPainter, labels: dict[str, Any], box: QRectF, assets: Assets, generator: Random):
        self.painter, self.labels, self.box, self.assets, self.generator = painter, labels, box, assets, generator
        uniform, choose = generator.uniform, generator.choice
        is_dark, self.sprites = generator.random() < 0.3, {}
        if generator.random() < SPRITE_THEME_RATIO:
            is_dark, self.sprites = choose(assets.toggle_themes)
        lightness = uniform(0.07, 0.27) if is_dark else choose((1, 1, 0.94, uniform(0.82, 1)))
        self.background = QColor.fromHslF(generator.random(), choose((0, 0, uniform(0, 0.25))), lightness)
        self.foreground = mix_colors(WHITE if is_dark else BLACK, self.background, uniform(0, 0.25))
        hue = choose((uniform(0.55, 0.63), generator.random()))
        self.accent = QColor.fromHslF(hue, uniform(0.45, 1), uniform(0.35, 0.6))
        self.field = mix_colors(self.background, choose((WHITE, BLACK)), 0.12) if is_dark else WHITE
        self.font_size = generator.randint(11, 16)
        self.font = QFont(choose(assets.font_families))
        self.font.setPixelSize(self.font_size)
        self.toggle_style = ToggleStyle(generator, self.background, self.foreground, self.accent, self.font_size)
        QtWidgets.QApplication.setStyle(choose(("Fusion", "Fusion", "Windows")))
        self.has_widget_toggles = not is_dark and generator.random() < 0.2
        self.control_height = self.font_size + generator.randint(8, 16)
        self.style_sheet = self._create_style_sheet() if generator.random() < 0.55 else ""

    def _create_style_sheet(self) -> str:
        choose, uniform = self.generator.choice, self.generator.uniform
        border = mix_colors(self.background, self.foreground, uniform(0.15, 0.55)).name()
        tint = mix_colors(self.background, self.foreground, uniform(0.05, 0.16))
        face = choose((tint, self.field))
        stops = f"stop:0 {face.lighter(108).name()},stop:1 {face.darker(choose((100, 100, 115))).name()}"
        radius = f"border-radius:{choose((0, 0, 2, 4, 6))}px"
        field_border = choose((*[f"border:1px solid {border}"] * 4, f"border:0;border-bottom:1px solid {border}"))
        field = choose((*[f"background:{self.field.name()};{field_border}"] * 4, f"background:{tint.name()};border:0"))
        return (
            f"QPushButton{{background:qlineargradient(y2:1,x2:0,{stops});border:1px solid {border};{radius}}}"
            f"QPushButton:default{{border:{choose((1, 2))}px solid {self.accent.name()}}} QLineEdit{{{field};{radius}}}"
        )

    def scale_box(self, box: QRectF) -> list[int]:
        return [round(value * self.labels["scale"]) for value in box.getCoords()]

    def add_element(self, role: str, box: QRectF, *states: str) -> None:
        self.labels["elements"].append({"role": role, "state": list(states), "name": "", "box": self.scale_box(box)})

    def create_text(self, max_width: float, max_word_count: int = 5) -> str:
        words = [self.assets.create_word(self.generator) for _ in range(self.generator.randint(1, max_word_count))]
        text = " ".join(words).capitalize()
        while self.measure_text(text) > max_width and text:
            text = text[:-1].rstrip()
        return text

    def measure_text(self, text: str) -> float:
        return QFontMetricsF(self.font).horizontalAdvance(text)

    def draw_text(self, text: str, x: float, center_y: float, color: QColor | None = None) -> float:
        """Draw `text` from `x`, and return the x of its end."""
        if not text:
            return x
        self.painter.setFont(self.font)
        self.painter.setPen(color or self.foreground)
        self.painter.drawText(QPointF(x, round(center_y + 0.35 * self.font_size)), text)
        scale, half_height = self.labels["scale"], 0.6 * self.font_size
        edges = [round((x + self.measure_text(text[:index])) * scale, 1) for index in range(len(text) + 1)]
        box = QRectF(x, center_y - half_height, self.measure_text(text), 2 * half_height)
        line = {"text": text, "box": self.scale_box(box), "block": len(self.labels["lines"]), "kind": "text"}
        line |= {"font_size": self.font_size * scale, "char_edges": list(pairwise(edges))}
        self.labels["lines"].append(line)
        return box.right()

    def _draw_sprite(self, image: QImage, visible: QRectF, x: float, center_y: float, zoom: float) -> QRectF:
        scale = self.labels["scale"]
        left, top = round(x * scale) / scale, round((center_y - visible.height() * zoom / 2) * scale) / scale
        origin = QPointF(left, top) - visible.topLeft() * zoom
        self.painter.drawImage(QRectF(origin, image.size().toSizeF() * zoom), image)
        return QRectF(QPointF(left, top), visible.size() * zoom)

    def draw_icon(self, x: float, center_y: float, size: int = 16) -> float:
        icon = self.generator.choice(self.assets.icons)
        image, visible = load_sprite(icon.path)
        box = self._draw_sprite(image, QRectF(visible), x, center_y, size / image.width())
        self.labels["icons"].append(self.scale_box(box))
        self.labels["icon_names"].append(icon.name)
        return box.right()

    def draw_toggle(self, role: str, x: float, center_y: float) -> float:
        state = self.generator.choices(("unchecked", "checked", "mixed"), (5, 5, 0.6 * (role == "checkbox")))[0]
        is_disabled = self.generator.random() < DISABLED_RATIO
        if paths := self.sprites.get((role, state, is_disabled)):
            path = self.generator.choice(paths)
            image, visible = load_sprite(path)
            zoom = min(0.5 if "@2" in path.name else 1, self.control_height / visible.height())
            box = self._draw_sprite(image, QRectF(visible), x, center_y, zoom)
        elif self.has_widget_toggles and role != "switch" and state != "mixed":
            widget = QtWidgets.QCheckBox() if role == "checkbox" else QtWidgets.QRadioButton()
            widget.setChecked(state == "checked")
            size = widget.style().pixelMetric(QtWidgets.QStyle.PixelMetric.PM_IndicatorWidth)
            box = QRectF(round(x), round(center_y - size / 2), size, size)
            self.draw_widget(widget, box, is_disabled=is_disabled)
        else:
            width, height = self.toggle_style.get_size(role)
            box = QRectF(round(x), round(center_y - height / 2), width, height)
            self.painter.setOpacity(0.42 if is_disabled else 1)
            self.toggle_style.draw_toggle(self.painter, box, role, state)
            self.painter.setOpacity(1)
        self.add_element(role, box, state, *["disabled"] * is_disabled)
        return box.right()

    def draw_widget(self, widget: QtWidgets.QWidget, box: QRectF, *, is_disabled: bool = False) -> None:
        palette = QPalette(self.background, self.background)
        for role, color in (("Base", self.field), ("Highlight", self.accent), ("Accent", self.accent)):
            palette.setColor(QPalette.ColorRole[role], color)
        widget.setPalette(palette)
        if isinstance(widget, QtWidgets.QPushButton | QtWidgets.QLineEdit):
            widget.setStyleSheet(self.style_sheet)
        widget.setEnabled(not is_disabled)
        widget.setFixedSize(box.size().toSize())
        image = QImage((box.size() * self.labels["scale"]).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(self.labels["scale"])
        image.fill(Qt.GlobalColor.transparent)
        widget.render(image, QPoint(), QRegion(), QtWidgets.QWidget.RenderFlag.DrawChildren)
        self.painter.drawImage(box, image)
