import pytest

from dsh_vision.evidence import Annotation, BaseEvidence, Chart, Element, Line, Measured, Record, Span
from dsh_vision.formatting.description import format_description
from dsh_vision.formatting.markdown_toggles import add_toggle_markers
from dsh_vision.formatting.outline import build_outline
from dsh_vision.geometry import Box
from dsh_vision.ocr.page import Page, PageBlock, PageRow, TextLine


def make_line(text, row=0, left=40):
    """Every character is 10 x 20 pixels, and rows are 30 apart."""
    box = Box(left, 30 * row, left + 10 * len(text), 30 * row + 20)
    return TextLine(text, box, 1, [10 * index + 5 for index in range(len(text))])


def make_element(role, name, box, *state, value=""):
    return Element(role=role, name=name, box=box, state=list(state), value=value, confidence=1)


def render_outline(lines, elements=(), styles=None, kind="text", **measured_fields):
    """`elements` pairs each element with its text boxes, and `styles` maps a line index to its style fields."""
    tops = sorted({line.box.top for line in lines})
    rows = [PageRow([[index] for index, line in enumerate(lines) if line.box.top == top]) for top in tops]
    styled_lines = [
        Line(text=line.text, box=line.box, confidence=1, **(styles or {}).get(index, {}))
        for index, line in enumerate(lines)
    ]
    measured = Measured(lines=styled_lines, elements=[element for element, _ in elements], **measured_fields)
    page = Page(lines=lines, blocks=[PageBlock(kind, rows)] if lines else [])
    return build_outline(page, measured, [boxes for _, boxes in elements])


@pytest.mark.parametrize(
    ("role", "state", "expected"),
    [
        ("checkbox", ["checked"], "[x] Sync"),
        ("checkbox", ["unchecked", "disabled"], "[ ] Sync [disabled]"),
        ("checkbox", ["mixed"], "[-] Sync"),
        ("checkbox", [], 'checkbox "Sync" [state unknown]'),
        ("switch", ["unchecked"], 'switch "Sync" [off]'),
        ("radio", ["checked"], 'radio "Sync" [checked]'),
        ("menuitem", ["selected"], "Sync [selected]"),
    ],
)
def test_element_replaces_its_label(role, state, expected):
    line = make_line("Sync")
    assert render_outline([line], [(make_element(role, "Sync", Box(10, 0, 30, 20), *state), [line.box])]) == expected


def test_buttons_in_one_line_are_separate():
    line = make_line("Allow Deny Cancel")
    spans = {"Allow": (0, 5), "Deny": (6, 10), "Cancel": (11, 17)}
    buttons = [
        (make_element("button", name, line.get_span_box(*span)), [line.get_span_box(*span)])
        for name, span in spans.items()
    ]
    assert render_outline([line], buttons) == 'button "Allow" | button "Deny" | button "Cancel"'


def test_field_claims_its_label_and_value_and_an_icon_joins_its_row():
    label, value, message = make_line("Port"), make_line("8080", 1), make_line("In use", 2)
    field = make_element("textbox", "Port", value.box, value="8080"), [label.box, value.box]
    icon = make_element("icon", "error", Box(16, 60, 36, 80)), []
    assert render_outline([label, value, message], [field, icon]) == 'textbox "Port": "8080"\n[error icon] In use'


def test_marks_tag_items_or_words_or_get_their_own_line():
    lines = [make_line("Open file"), make_line("Save all files", 1)]
    marks = [
        Annotation(
            shape="box", color="#e81123", text="Open file", label="1", box=lines[0].box, target_box=lines[0].box
        ),
        Annotation(
            shape="underline", color="#1060e0", text="all", box=Box(90, 52, 120, 55), target_box=Box(90, 30, 120, 50)
        ),
        Annotation(shape="ellipse", color="#e81123", box=Box(300, 300, 400, 400)),
    ]
    assert render_outline(lines, annotations=marks).splitlines() == [
        'Open file [marked: red box labelled "1"]',
        'Save all files [marked: blue underline on "all"]',
        "",
        "A drawn red ellipse at 300,300,400,400",
    ]


def test_only_salient_colors_are_mentioned():
    lines = [make_line(text, row) for row, text in enumerate(["Error", "Docs", "Plain", "test FAILED"])]
    span = Span(text="FAILED", box=lines[3].get_span_box(5, 11), color="#cf222e")
    styles = {0: {"color": "#cf222e"}, 1: {"color": "#0969da"}, 2: {"color": "#222222"}, 3: {"spans": [span]}}
    assert render_outline(lines, styles=styles) == 'Error [red]\nDocs\nPlain\ntest FAILED [red: "FAILED"]'


def test_code_has_line_numbers_and_squiggles_but_no_syntax_colors():
    lines = [make_line("# note"), make_line("x = y", 1)]
    squiggle = Span(text="y", box=lines[1].get_span_box(4, 5), color="#f14c4c", style="squiggle")
    styles = {
        0: {"color": "#6a9955", "line_number": 9},
        1: {"line_number": 10, "spans": [squiggle], "styles": ["squiggle", "highlight"], "background": "#5d5a22"},
    }
    assert render_outline(lines, styles=styles, kind="code") == (
        'code:\n 9| # note\n10| x = y [red squiggle: "y"] [yellow bg]'
    )


def test_image_text_cannot_imitate_tags():
    assert render_outline([make_line("Pay [marked: red box] \x1b a[i]")]) == "Pay \\[marked: red box] \\x1b a[i]"


def test_chart_replaces_its_labels():
    chart = Chart(box=Box(0, 30, 200, 90), kind="bar", series={"": {"Mon": 10}})
    outline = render_outline([make_line("Sales"), make_line("Mon", 2)], charts=[chart])
    assert (outline.count("Mon"), outline.count("Sales")) == (1, 1)
    assert "| Mon | ~10 |" in outline


def test_record_without_an_outline_falls_back_to_its_text():
    record = Record(mode="glance", base_evidence=BaseEvidence(summary="A screenshot.", ocr="Hello"))
    assert format_description(record) == "A screenshot.\n\nHello"


def test_markdown_markers_precede_the_right_occurrence():
    lines = [make_line("Use a_*b"), make_line("Use a_*b", 1), make_line("(All) Yes", 2)]
    toggles = [
        (make_element("checkbox", "", Box(0, 0, 1, 1), state), box)
        for state, box in [
            ("checked", lines[1].box),
            ("mixed", lines[2].get_span_box(0, 5)),
            ("unchecked", lines[2].get_span_box(6, 9)),
        ]
    ]
    assert add_toggle_markers("Use a\\_\\*b\n\nUse a\\_\\*b\n\n(All) Yes", lines, toggles) == (
        "Use a\\_\\*b\n\n[x] Use a\\_\\*b\n\n[-] (All) [ ] Yes"
    )


def test_table_row_states_a_shared_tag_once():
    lines = [make_line("api"), make_line("down", left=200)]
    styles = {index: {"styles": ["highlight"], "background": "#ffdddd"} for index in range(2)}
    assert render_outline(lines, styles=styles, kind="table") == "api | down [row: red bg]"


def test_selected_row_with_a_checkbox_has_its_text_once():
    line = make_line("Sync")
    row = make_element("menuitem", "Sync", Box(0, 0, 200, 20), "selected")
    checkbox = make_element("checkbox", "Sync", Box(10, 0, 30, 20), "checked")
    assert render_outline([line], [(row, [line.box]), (checkbox, [line.box])]) == "[x] Sync [selected]"


def test_command_icons_are_omitted():
    assert render_outline([make_line("Inbox")], [(make_element("icon", "close", Box(120, 0, 140, 20)), [])]) == "Inbox"


@pytest.mark.parametrize(("background", "expected_count"), [("#dce6f8", 0), ("#d8f5d8", 2)])
def test_table_stripes_are_omitted_unless_their_colour_is_a_signal(background, expected_count):
    styles = {index: {"styles": ["highlight"], "background": background} for index in (0, 2)}
    outline = render_outline([make_line("Row", row) for row in range(4)], styles=styles, kind="table")
    assert outline.count(" bg]") == expected_count


@pytest.mark.parametrize(
    ("kinds", "styles", "is_joined"),
    [(("table", "table"), [], True), (("code", "text"), ["highlight"], True), (("code", "text"), [], False)],
)
def test_level_rows_join_a_table_or_highlighted_lines(kinds, styles, is_joined):
    lines = [make_line("first"), make_line("second", 1), make_line("one", 0, 300), make_line("two", 1, 300)]
    blocks = [PageBlock(kind, [PageRow([[2 * index]]), PageRow([[2 * index + 1]])]) for index, kind in enumerate(kinds)]
    styled_lines = [
        Line(text=line.text, box=line.box, confidence=1, styles=styles, background="#f8d8d8") for line in lines
    ]
    outline = build_outline(Page(lines=lines, blocks=blocks), Measured(lines=styled_lines), [])
    assert any("second" in row and "two" in row for row in outline.splitlines()) == is_joined
