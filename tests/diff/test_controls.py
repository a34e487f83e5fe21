"""An edit of a control or a card is one change that names it."""

import pytest

from dsh_vision.formatting.changes import describe_change
from tests.diff.conftest import APPEARANCE

PAGE = """<style>.card { width: 220px; background: #fff } .cards { grid-template-columns: 220px 220px; gap: 30px }
#save { width: 120px; height: 32px; padding: 0; background: #1f883d; border: 1px solid #1f883d; border-radius: 3px }
#plan { width: 130px; margin: 16px 0; padding: 8px; border: 1px solid #888; white-space: nowrap }</style>
<main><h2>Account settings</h2><div class=cards><div class=card>Open invoices<br><b>1,204</b></div>
<div class=card>Active members<br><b>87</b></div></div><div id=plan>Basic plan</div>
<p>Changes apply to all members</p><button id=save>Save changes</button></main>"""
CASES = {
    "#save { border-radius: 16px }": [("restyled", 'button "Save changes"  corners')],
    "#save { width: 150px }": [("resized", 'button "Save changes"  120x32 -> 150x32')],
    "#save { box-sizing: content-box; width: 118px; height: 30px; padding: 0 12px }": [
        ("resized", 'button "Save changes"  120x32 -> 144x32')
    ],
    "#save { visibility: hidden }": [("removed", 'button "Save changes"')],
    "#save { height: 44px }": [("resized", 'button "Save changes"  120x32 -> 120x44')],
    "#save { border-color: #cf222e }": [("restyled", 'button "Save changes"  border #1f883d -> #cf222e')],
    "#save { position: relative; left: 5px }": [("moved", 'button "Save changes"  right 5 px')],
    ".card { box-shadow: 0 4px 12px #0005 }": [
        ("restyled", '"Open invoices 1,204"  shadow'),
        ("restyled", '"Active members 87"  shadow'),
    ],
    "#plan::after { content: ' with priority support' }": [
        ("text", '"Basic plan" -> "Basic plan with priority support"  overflows its box')
    ],
}


@pytest.fixture(scope="module")
def before(render):
    return render(PAGE, APPEARANCE)[0]


@pytest.mark.parametrize("css", CASES)
def test_one_named_change_for_each_element(render, compare, before, css):
    changes = compare(before, render(f"{PAGE}<style>{css}</style>", APPEARANCE)[0]).changes
    assert [(change.kind, describe_change(change)) for change in changes] == CASES[css]


def test_a_checked_box_is_a_state_change(render, compare):
    page = PAGE + "<p style='margin: 0 28px'><input type=checkbox STATE> Include attachments</p>"
    (change,) = compare(*(render(page.replace("STATE", state), APPEARANCE)[0] for state in ("", "checked"))).changes
    assert change.kind == "state"
    assert describe_change(change) == 'checkbox "Include attachments" unchecked -> checked'


def test_a_switch_that_is_turned_on_is_a_state_change(render, compare):
    switch = """<p style="margin: 0 28px"><span style="display: inline-block; vertical-align: middle; width: 36px;
    border-radius: 10px; background: {}"><span style="display: block; width: 16px; height: 16px; border-radius: 8px;
    background: #fff; margin: 2px {}px"></span></span>&ensp;Weekly digest</p>"""
    images = (render(PAGE + switch.format(*state), APPEARANCE)[0] for state in (("#afb8c1", 2), ("#1f883d", 18)))
    (change,) = compare(*images).changes
    assert (change.kind, describe_change(change)) == ("state", 'switch "Weekly digest" unchecked -> checked')


TOOLBAR = """<main><h2>Editor</h2><p><span>Reviewed by</span> <b id=badge>3 owners</b> <span>on Monday</span></p>
<p><button>Left</button><button id=middle>Middle</button><button>Right</button></p></main>
<style>#badge { padding: 2px 4px; border-radius: 4px; background: #0969da; color: #fff }
button { margin: 0 -1px 0 0; width: 80px; border: 1px solid #888; border-radius: 0; background: #fff; color: #222 }
</style>"""
TOUCHING_CASES = {
    "#badge { visibility: hidden }": [("removed", "3 owners", "")],
    "#badge { position: relative; top: 3px }": [("moved", "3 owners", "down 3 px")],
    "#badge { background: #cf222e }": [("restyled", "3 owners", "#0969da -> #cf222e")],
    "#middle { width: 96px }": [("resized", "Middle", ""), ("moved", "Right", "right 16 px")],
}


@pytest.fixture(scope="module")
def toolbar(render):
    return render(TOOLBAR, APPEARANCE)[0]


@pytest.mark.parametrize("css", TOUCHING_CASES)
def test_an_element_that_touches_its_neighbors_is_one_change(render, compare, toolbar, css):
    changes = compare(toolbar, render(f"{TOOLBAR}<style>{css}</style>", APPEARANCE)[0]).changes
    assert [(change.kind, change.after or change.before, change.how) for change in changes] == TOUCHING_CASES[css]


def test_a_recoloring_or_a_move_does_not_hide_an_edit_of_the_label(render, compare, toolbar):
    for declaration in "background: #cf222e", "position: relative; top: 3px":
        html = TOOLBAR.replace("3 owners", "8 owners") + f"<style>#badge {{ {declaration} }}</style>"
        changes = compare(toolbar, render(html, APPEARANCE)[0]).changes
        assert any(change.kind == "text" and "8 owners" in change.after for change in changes), declaration
