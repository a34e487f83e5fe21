"""The drawing surface. Lines are recorded in reading order, each with the structure that it belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from random import choice, randint, uniform
from typing import NamedTuple

from tools.training.synthesis.layouts.text import HAN, TextSource, chance

MONOSPACE_CHAR_WIDTH = 0.62
type Rectangle = tuple[float, float, float, float]


class Style(NamedTuple):
    size: float = 1
    weight: float = 1
    contrast: float = 1
    alignment: float = 0  # 0 is left, 0.5 centered and 1 right
    is_monospaced: bool = False
    is_code: bool = False  # extracted as a code block


BODY, BOLD = Style(), Style(weight=1.6)


class TablePosition(NamedTuple):
    table: int = 0  # 0 outside tables
    row: int = 0
    is_header: bool = False


@dataclass(slots=True)
class Line:
    text: str
    box: Rectangle
    style: Style
    background: float
    block: int  # equal within a paragraph or a cell; 0 for an icon that was recognized as text
    position: TablePosition
    layer: int  # the reading order between layers is undefined


class Canvas:
    def __init__(self, is_screen: bool) -> None:
        self.is_screen = is_screen
        self.text = TextSource(is_chinese=chance(0.15))
        self.char_width = uniform(0.44, 0.58)
        self.line_pitch = uniform(1.15, 1.75)
        self.spacing = uniform(0.5, 2)
        self.lines: list[Line] = []
        self.separators: list[Rectangle] = []
        self.background = 255.0
        self.position = TablePosition()
        self.layer = 0
        self.max_y = 60.0
        self.ids = count(1)

    def measure_text(self, text: str, style: Style = BODY) -> float:
        char_width = MONOSPACE_CHAR_WIDTH if style.is_monospaced else self.char_width * (1.25 if text.isupper() else 1)
        han_count = text.count(HAN)
        return style.size * (han_count * 1.05 + (len(text) - han_count) * char_width)

    def wrap_text(self, text: str, width: float, style: Style = BODY) -> list[str]:
        if "\n" in text:
            return [row for part in text.split("\n") for row in self.wrap_text(part, width, style)]
        rows = []
        while (text_width := self.measure_text(text, style)) > width + 0.01 and len(text) > 1:
            limit = max(1, int(len(text) * width / text_width))
            end = limit if text[limit] == HAN or " " not in text[1 : limit + 1] else text.rindex(" ", 1, limit + 1)
            rows.append(text[:end])
            text = text[end:].lstrip()
        return [*rows, text] if text else rows

    def draw_line(self, text: str, x: float, y: float, style: Style = BODY, width: float = 0, block: int = 0) -> float:
        """Draw `text` with its top at `y`, aligned within `width`. Return its right edge."""
        block = block or next(self.ids)
        text_width = self.measure_text(text, style)
        if not (style.is_monospaced or HAN in text or text[-1].isdigit()):
            text_width *= 1 - uniform(0, 0.6) / (len(text) + 4) ** 0.5
        x += (width - text_width) * style.alignment
        pieces = text.split(" ") if style.is_monospaced and not style.is_code and chance(0.7) else [text]
        if len(pieces) == 1 and " " in text and not style.is_code and chance(0.025):  # an inline icon or wide space
            pieces = text.split(" ", 1) if chance(0.5) else text.rsplit(" ", 1)
        left, char_width = x, text_width / len(text)
        for piece in pieces:
            right = left + char_width * len(piece)
            if piece:
                box = left, y, right - 0.2 * (len(pieces) > 1 and len(piece) > 1), y + style.size
                self.lines.append(Line(piece, box, style, self.background, block, self.position, self.layer))
            left = right + char_width
        return x + text_width

    def draw_text(self, text: str, x: float, y: float, width: float, style: Style = BODY, block: int = 0) -> float:
        """Draw `text` wrapped to `width`. Return the bottom of its last line box."""
        block, pitch = block or next(self.ids), style.size * self.line_pitch
        for row in self.wrap_text(text, width, style):
            self.draw_line(row, x, y + (pitch - style.size) / 2, style, width, block)
            y += pitch
        return y

    def draw_icon(self, x: float, y: float) -> None:
        """An icon leaves a line only if it is mistaken for a character."""
        if chance(0.05):
            box = x, y, x + uniform(0.5, 1), y + uniform(0.7, 1.3)
            self.lines.append(Line(choice("XO>+Q1口v"), box, BODY, self.background, 0, self.position, self.layer))

    def draw_horizontal(self, left: float, right: float, y: float) -> None:
        self.separators.append((left, y, right, y + 0.1))

    def draw_vertical(self, x: float, top: float, bottom: float) -> None:
        self.separators.append((x, top, x + 0.1, bottom))

    def draw_frame(self, left: float, top: float, right: float, bottom: float) -> None:
        for y in top, bottom:
            self.draw_horizontal(left, right, y)
        for x in left, right:
            self.draw_vertical(x, top, bottom)

    @contextmanager
    def fill_background(self, is_filled: bool = True) -> Iterator[None]:
        previous = self.background
        self.background += is_filled * choice([-1, 1]) * choice([randint(3, 15), randint(3, 100)])
        yield
        self.background = previous


def choose_heading_style() -> Style:
    return Style(choice([1, 1.15, uniform(1.1, 2)]), choice([1, 1.6, 1.6]))


def choose_note_style() -> Style:
    return Style(choice([1, uniform(0.75, 0.95)]), 1, choice([1, uniform(0.4, 0.8), uniform(0.4, 0.8)]))
