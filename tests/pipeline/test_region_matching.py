import pytest

from dsh_vision.evidence import Annotation, Element, Line, Measured
from dsh_vision.geometry import Box
from dsh_vision.ocr.page import Page, TextLine
from dsh_vision.pipeline.records import translate_boxes
from dsh_vision.pipeline.region_matching import select_matches
from dsh_vision.pipeline.region_parser import parse_region


def make_box(row):
    return Box(0, 30 * row, 100, 30 * row + 20)


TEXTS = ["return total", "limit = 121", "Save", "Save as", "Press the Undo button"]
PAGE = Page(lines=[TextLine(text, make_box(row), 1, []) for row, text in enumerate(TEXTS)])
SCENE = Measured(
    lines=[Line(text=text, box=make_box(row), confidence=1, line_number=121 + row) for row, text in enumerate(TEXTS)],
    elements=[
        Element(role=role, name=name, box=make_box(row), confidence=1)
        for row, (role, name) in enumerate(
            [("button", "Save"), ("button", "Save as"), ("button", "Undo"), ("switch", "Wi-Fi"), ("checkbox", "保存")],
            5,
        )
    ],
    annotations=[
        Annotation(shape="box", color="#e81123", box=make_box(10)),
        Annotation(shape="arrow", color="#1060e0", box=make_box(11)),
    ],
)


@pytest.mark.parametrize(
    ("region", "expected_rows"),
    [
        ("121", [0]),
        ("line 122", [1]),
        ("text:121", [1]),
        ("Save button", [5]),
        ('the button "save as"', [6]),
        ("Undo button", [4]),
        ("buttons", [5, 6, 7]),
        ("wi-fi toggle", [8]),
        ("保存复选框", [9]),
        ("the red box", [10]),
        ("红框", [10]),
        ("Arrow", [11]),
        ("marks", [10, 11]),
        ("the green box", []),
        ("Delete button", []),
        ("text:the red box", []),
    ],
)
def test_query_selects_lines_elements_or_marks(region, expected_rows):
    measured = select_matches(parse_region(region), PAGE, SCENE)
    assert (measured.regions if measured else []) == list(map(make_box, expected_rows))


def test_label_match_reports_its_element():
    assert [element.name for element in select_matches(parse_region("Save as"), PAGE, SCENE).elements] == ["Save as"]


def test_translation_covers_nested_boxes():
    translated = translate_boxes(SCENE, 5, 7)
    assert (translated.lines[0].box, translated.annotations[0].box) == ((5, 7, 105, 27), (5, 307, 105, 327))
    assert translate_boxes(translated, -5, -7) == SCENE
