"""The geometry that assigns text to elements."""

import numpy as np
import pytest
from msgspec.structs import replace

from dsh_vision.geometry import Box
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.fragments import split_line
from dsh_vision.scene.elements.labels import label_elements
from dsh_vision.scene.elements.options import LabelOptions
from dsh_vision.scene.elements.types import Element

CHARACTER_WIDTH = 8
LINE_HEIGHT = 14


def create_line(text, left, top):
    center_xs = [(index + 0.5) * CHARACTER_WIDTH for index in range(len(text))]
    return TextLine(text, Box(left, top, left + CHARACTER_WIDTH * len(text), top + LINE_HEIGHT), 1.0, center_xs)


def get_names(controls, lines):
    elements = [Element(role, Box(*box), 1.0) for role, box in controls]
    pixels = np.zeros((200, 600, 3), np.uint8)
    return [
        element.name
        for element in label_elements(pixels, elements, [create_line(*line) for line in lines], LabelOptions())
    ]


@pytest.mark.parametrize(
    ("controls", "lines", "expected"),
    [
        pytest.param([("checkbox", (0, 0, 14, 14))], [("口 Telnet", 0, 0)], ["Telnet"], id="box read as a character"),
        pytest.param(
            [("radio", (0, 0, 14, 14)), ("radio", (72, 0, 86, 14))], [("Light", 20, 0), ("Dark", 92, 0)],
            ["Light", "Dark"], id="row of radios",
        ),
        pytest.param(
            [("checkbox", (52, 0, 66, 14))], [("color:", 0, 0), ("#fff;", 70, 0)], [], id="swatch in running text"
        ),
        pytest.param(
            [("switch", (500, 14, 540, 34))], [("Menu", 0, 17), ("Sync", 150, 8), ("Every five minutes", 150, 26)],
            ["Sync"], id="title and description",
        ),
        pytest.param(
            [("switch", (0, 24, 40, 44))], [("Night light", 0, 0), ("Off", 50, 27)], ["Night light"], id="state caption"
        ),
        pytest.param(
            [("checkbox", (0, 0, 14, 14)), ("checkbox", (0, 36, 14, 50))],
            [("Ask before a file is overwritten or", 20, 0), ("deleted", 20, 18), ("Keep backups", 20, 36)],
            ["Ask before a file is overwritten or deleted", "Keep backups"], id="wrapped label",
        ),
        pytest.param(
            [("button", (0, 0, 28, 24)), ("button", (32, 0, 90, 24))], [("OK  Cancel", 6, 5)],
            ["OK", "Cancel"], id="buttons in one line",
        ),
        pytest.param(
            [("textbox", (200, 20, 400, 44))], [("Inbox", 0, 25), ("Subject", 200, 2)], ["Subject"], id="label above"
        ),
        pytest.param(
            [("switch", (200, 24, 240, 44))], [("Audio", 0, 27), ("Animations", 200, 4), ("On", 250, 27)],
            ["Animations"], id="state caption beside a sidebar",
        ),
        pytest.param(
            [("switch", (500, 0, 540, 20))], [("Enable sudo", 0, 3), ("On", 470, 3)], ["Enable sudo"],
            id="state caption on the left",
        ),
        pytest.param(
            [("checkbox", (0, 0, 14, 14))], [("Run in the background. Needs a restart", 20, 0), ("of the app", 20, 18)],
            ["Run in the background."], id="description after the first sentence",
        ),
        pytest.param(
            [("checkbox", (70, 0, 84, 14))], [("Public", 0, 0), ("* opens a port", 100, 0)], ["Public"], id="remark"
        ),
        pytest.param([("checkbox", (0, 0, 14, 14))], [], [], id="lone square"),
        pytest.param(
            [("checkbox", (0, 0, 14, 14)), ("checkbox", (0, 30, 14, 44))], [], ["", ""], id="column without labels"
        ),
    ],
)  # fmt: skip
def test_label_is_assigned(controls, lines, expected):
    assert get_names(controls, lines) == expected


def test_line_is_split_at_a_control_that_the_recognizer_skipped():
    line = replace(create_line("On Off", 0, 0), box=Box(0, 0, 90, LINE_HEIGHT), center_xs=[4, 12, 24, 68, 76, 84])
    assert [part.text for part in split_line(line, [Element("radio", Box(40, 0, 54, 14), 1.0)])] == ["On", "Off"]


def test_toggle_in_a_table_is_named_by_its_row():
    lines = [create_line("2", 0, 0), create_line("Oslo", 40, 0), create_line("70", 160, 0)]
    toggle = Element("checkbox", Box(220, 0, 234, 14), 1.0)
    [element] = label_elements(np.zeros((20, 300, 3), np.uint8), [toggle], lines, LabelOptions(), [Box(0, 0, 300, 20)])
    assert element.name == "Oslo"


def test_label_is_not_taken_from_another_pane():
    pixels = np.zeros((200, 600, 3), np.uint8)
    pixels[:, :150] = 30
    field = Element("textbox", Box(200, 90, 400, 114), 1.0)
    [element] = label_elements(pixels, [field], [create_line("Inbox", 0, 95)], LabelOptions())
    assert element.name == ""
