"""Draws toggles in random styles, with the gradients, bevels, captions and marks that flat web themes lack."""

from random import Random

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QLinearGradient, QPainter, QPen

WHITE, BLACK = QColor("white"), QColor("black")


def mix_colors(first: QColor, second: QColor, ratio: float) -> QColor:
    pairs = zip(first.getRgb()[:3], second.getRgb()[:3], strict=True)
    return QColor(*(round(start + (end - start) * ratio) for start, end in pairs))


class ToggleStyle:
    """One random look. Lengths are in logical pixels."""

    def __init__(self, generator: Random, background: QColor, foreground: QColor, accent: QColor, font_size: int):
        choose, uniform = generator.choice, generator.uniform
        is_dark = background.lightness() < 128
        self.size = round(font_size * uniform(0.9, 1.45))
        self.radius = choose((0, 0, 1, 2, 2, 3, 3, 4, 0.3 * self.size))
        self.stroke = choose((1, 1, 1, 1, 1.5, 2))
        self.border = mix_colors(background, foreground, choose((uniform(0.1, 0.3), uniform(0.25, 0.9))))
        self.fill = choose((background, mix_colors(background, WHITE, uniform(0.03, 0.2) if is_dark else 1)))
        if generator.random() < 0.18:  # a tinted square without a border
            self.fill = self.border = mix_colors(background, foreground, uniform(0.09, 0.25))
        self.gradient = choose((0, 0, 0, uniform(-0.2, 0.2), uniform(0.05, 0.25)))
        self.is_filled = generator.random() < 0.45
        self.accent = choose((accent, accent, accent, foreground)) if self.is_filled else accent
        self.mark = choose((foreground, accent, mix_colors(foreground, background, 0.3)))
        if self.is_filled:
            self.mark = BLACK if self.accent.lightness() > 170 else WHITE
        self.mark_shape = generator.choices(("check", "overhang", "cross", "square"), (10, 2, 0.5, 1.2))[0]
        self.mark_width, self.dot_ratio = uniform(0.08, 0.18) * self.size, uniform(0.16, 0.32)
        self.check_points = [(uniform(0.2, 0.28), uniform(0.48, 0.56)), (0.42, uniform(0.68, 0.76))]
        self.check_points.append((1.03, 0.02) if self.mark_shape == "overhang" else (0.77, uniform(0.22, 0.33)))
        self.switch_height = round(font_size * uniform(0.95, 2.1))
        self.switch_width = round(self.switch_height * uniform(1.6, 2.3))
        self.track_ratio = choose((1, 1, 1, uniform(0.45, 0.8)))
        self.thumb_ratio = uniform(0.65, 0.95) if self.track_ratio == 1 else 1
        self.switch_radius = choose((99, 99, 99, 99, 3))
        self.off_track = mix_colors(background, foreground, uniform(0.12, 0.5))
        self.on_track = accent if self.track_ratio == 1 else mix_colors(accent, background, 0.5)
        self.off_thumb = choose((WHITE, WHITE, mix_colors(background, foreground, uniform(0.55, 0.85))))
        self.on_thumb = WHITE if self.track_ratio == 1 else accent
        self.captions = choose((None, None, None, None, ("OFF", "ON"), ("O", "I"), ("×", "✓")))
        self.has_thumb_caption = self.captions == ("×", "✓") and generator.random() < 0.6

    def get_size(self, role: str) -> tuple[int, int]:
        return (self.switch_width, self.switch_height) if role == "switch" else (self.size, self.size)

    def draw_toggle(self, painter: QPainter, box: QRectF, role: str, state: str) -> None:
        if role == "switch":
            self._draw_switch(painter, box, is_on=state == "checked")
            return
        is_filled = self.is_filled and state != "unchecked"
        painter.setPen(QPen(self.accent.darker(110) if is_filled else self.border, self.stroke))
        painter.setBrush(self._create_brush(self.accent if is_filled else self.fill, box))
        inset, radius = self.stroke / 2, self.size / 2 if role == "radio" else self.radius
        painter.drawRoundedRect(box.adjusted(inset, inset, -inset, -inset), radius, radius)
        if state != "unchecked":
            self._draw_mark(painter, box, "dot" if role == "radio" else self.mark_shape, is_mixed=state == "mixed")

    def _create_brush(self, color: QColor, box: QRectF) -> QBrush:
        gradient = QLinearGradient(box.topLeft(), box.bottomLeft())
        gradient.setColorAt(float(self.gradient < 0), mix_colors(color, WHITE, abs(self.gradient)))
        gradient.setColorAt(float(self.gradient >= 0), mix_colors(color, BLACK, abs(self.gradient)))
        return QBrush(gradient)

    def _draw_mark(self, painter: QPainter, box: QRectF, shape: str, *, is_mixed: bool) -> None:
        if shape == "dot" or (shape == "square" and not is_mixed):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(self._create_brush(self.mark, box))
            inset = self.size * (0.5 - self.dot_ratio)
            radius = self.size if shape == "dot" else self.radius / 2
            painter.drawRoundedRect(box.adjusted(inset, inset, -inset, -inset), radius, radius)
            return
        cross = [[(0.27, 0.27), (0.73, 0.73)], [(0.27, 0.73), (0.73, 0.27)]]
        painter.setPen(QPen(self.mark, self.mark_width))
        for points in [[(0.3, 0.5), (0.7, 0.5)]] if is_mixed else cross if shape == "cross" else [self.check_points]:
            painter.drawPolyline([box.topLeft() + QPointF(x, y) * self.size for x, y in points])

    def _draw_switch(self, painter: QPainter, box: QRectF, *, is_on: bool) -> None:
        height = box.height()
        inset = height * (1 - self.track_ratio) / 2
        track = box.adjusted(inset, inset, -inset, -inset)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._create_brush(self.on_track if is_on else self.off_track, track))
        painter.drawRoundedRect(track, *[min(self.switch_radius, track.height() / 2)] * 2)
        margin = height * (1 - self.thumb_ratio) / 2
        thumb = QRectF(box.right() - height if is_on else box.left(), box.top(), height, height)
        caption_box = box.adjusted(0, 0, -height, 0) if is_on else box.adjusted(height, 0, 0, 0)
        painter.setPen(QPen(QColor(0, 0, 0, 60), 0.7))
        painter.setBrush(self._create_brush(self.on_thumb if is_on else self.off_thumb, thumb))
        thumb = thumb.adjusted(margin, margin, -margin, -margin)
        painter.drawRoundedRect(thumb, *[min(self.switch_radius, thumb.height() / 2)] * 2)
        if self.captions and self.track_ratio == 1:
            font = QFont("DejaVu Sans")
            font.setPixelSize(round(height * (0.38 if self.captions[0] == "OFF" else 0.5)))
            painter.setFont(font)
            painter.setPen(self.on_track if self.has_thumb_caption else WHITE)
            target = thumb if self.has_thumb_caption else caption_box
            painter.drawText(target, Qt.AlignmentFlag.AlignCenter, self.captions[is_on])
