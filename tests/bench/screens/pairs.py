"""Seeded before/after pairs with their exact edits, rendered in Chromium.

A page is a list of entries in one of several layouts. Edits apply to the entries, and the browser reports their boxes.
"""

import io
import re
from contextlib import contextmanager
from random import Random

from msgspec import Struct
from msgspec.structs import replace
from PIL import Image

from tests.bench.screens import sample_text
from tests.bench.screens.appearance import choose_appearance, format_css_variables
from tests.browser import capture_screenshot, open_html_loader

BOX_TOLERANCE_PX = 16  # pixels by which a reported box may exceed the element's
EDITS = ("text", "added", "removed", "restyled")
CSS = """
* { box-sizing: border-box } body { margin: 0; background: var(--background); color: var(--foreground);
    font: var(--font-size)/var(--line-height) var(--font-family) }
main { padding: 20px 28px; flex: 1 } h2 { margin: 0 0 14px }
.split { display: flex; min-height: 100vh } small { color: var(--muted) }
nav { width: 190px; padding: 18px; background: var(--panel); border-right: 1px solid var(--border) }
nav p { margin: 11px 0 }
.row { display: flex; justify-content: space-between; padding: 9px 4px; border-bottom: 1px solid var(--border) }
table { border-collapse: collapse; width: 100% } td { padding: 7px 12px; border: 1px solid var(--border) }
tr:nth-child(even) { background: var(--panel) }
.cards { display: grid; grid-template-columns: repeat(3, 1fr); gap: 16px }
.card { padding: 14px; border: 1px solid var(--border); border-radius: 8px; background: var(--panel) }
.card b { font-size: 1.5em }
.backdrop { position: fixed; inset: 0; background: #0007; display: grid; place-items: center }
.dialog { width: 520px; padding: 22px; border: 1px solid var(--border); border-radius: 10px;
    background: var(--background); box-shadow: 0 8px 30px #0006 }
button { margin: 16px 10px 0 0; padding: 7px 16px; border: 0; border-radius: 6px; font: inherit; color: #fff;
    background: #57606a }
"""
GET_BOXES_SCRIPT = """() => Object.fromEntries([...document.querySelectorAll('[id]')].map(element => {
    const box = element.getBoundingClientRect();
    return [element.id, [box.left, box.top, box.right, box.bottom].map(edge => Math.round(edge * devicePixelRatio))];
}))"""


class Entry(Struct):
    id: str
    label: str
    number: str
    state: str


def _build_rows(entries):
    return "".join(
        f"<div class=row id={e.id}><span>{e.label}: {e.number}</span><small>{e.state}</small></div>" for e in entries
    )


def _build_navigation():
    return "<nav>" + "".join(f"<p>{label}</p>" for label in sample_text.LABELS[:11]) + "</nav>"


def build_plain_page(entries, buttons):
    return f"<main><h2>Usage this week</h2>{_build_rows(entries)}{buttons}</main>"


def build_sidebar_page(entries, buttons):
    return f"<div class=split>{_build_navigation()}{build_plain_page(entries, buttons)}</div>"


def build_table_page(entries, buttons):
    rows = "".join(f"<tr id={e.id}><td>{e.label}<td align=right>{e.number}<td>{e.state}<td>Edit" for e in entries)
    return f"<main><h2>Invoices</h2><table>{rows}</table>{buttons}</main>"


def build_cards_page(entries, buttons):
    tiles = "".join(
        f"<div class=card id={e.id}>{e.label}<br><b>{e.number}</b><br><small>{e.state}</small></div>" for e in entries
    )
    return f"<main><h2>Dashboard</h2><div class=cards>{tiles}</div>{buttons}</main>"


def build_dialog_page(entries, buttons):
    prose = "".join(f"<p>{sample_text.choose_sentence(Random(index))}</p>" for index in range(12))
    box = f"<div class=dialog><h2>Review changes</h2>{_build_rows(entries)}{buttons}</div>"
    return f"<div class=split>{_build_navigation()}<main>{prose}</main></div><div class=backdrop>{box}</div>"


def build_chinese_page(entries, buttons):
    return build_sidebar_page(entries, buttons)


LAYOUTS = (
    build_plain_page,
    build_sidebar_page,
    build_table_page,
    build_cards_page,
    build_dialog_page,
    build_chinese_page,
)


@contextmanager
def open_renderer():
    """Yield `render(body, appearance)`, which returns an image and the box of each element that has an id."""
    with open_html_loader() as load_html:

        def render(body, appearance):
            html = f"<!doctype html><style>{format_css_variables(appearance)}{CSS}</style><body>{body}"
            page = load_html(html, 960, 720, appearance.scale)
            return capture_screenshot(page, full_page=True), page.evaluate(GET_BOXES_SCRIPT)

        yield render


def make_entries(rng, count, in_chinese=False):
    states = ["已完成", "待审核", "退款中"] if in_chinese else ["Active", "Paused", "Pending"]
    labels = sample_text.CHINESE_LABELS if in_chinese else sample_text.LABELS
    return [
        Entry(
            f"e{index}",
            f"{rng.choice(labels)} {rng.choice(labels)}",
            f"{rng.randint(1000, 99999):,}",
            rng.choice(states),
        )
        for index in range(count)
    ]


def build_buttons(color="#1f883d", in_chinese=False):
    first, second = ("导出报表", "取消") if in_chinese else ("Export report", "Cancel")
    return f'<button id=go style="background: {color}">{first}</button><button>{second}</button>'


def make_pair(render, seed):
    """Return two images and the edits between them. The second image is a JPEG for one seed in five."""
    rng = Random(seed)
    layout = LAYOUTS[seed % len(LAYOUTS)]
    appearance = choose_appearance(rng)
    old = make_entries(rng, 8 if layout is build_dialog_page else rng.randint(9, 16), layout is build_chinese_page)
    new = list(old)
    kinds = rng.sample(EDITS, rng.choice([0, 1, 1, 1, 2, 2, 3, 4] if seed % 5 == 4 else [1, 1, 2, 3, 4]))
    # A row added at the index of a removed row is a text edit, so the two indexes are kept apart.
    added_index, removed_index = rng.sample([rng.randrange(2), rng.randrange(5, len(old))], 2)
    edited = rng.choice([index for index in range(len(old)) if index not in (added_index, removed_index)])
    edits = []
    if "text" in kinds:
        number = old[edited].number
        digit_index = rng.choice([match.start() for match in re.finditer(r"\d", number)])
        digit = rng.choice("123456789".replace(number[digit_index], ""))
        new[edited] = replace(old[edited], number=number[:digit_index] + digit + number[digit_index + 1 :])
        edits.append(("text", old[edited].id, number, new[edited].number))
    if "added" in kinds:
        edits.append(("added", old[added_index].id, "", old[added_index].number))
    if "removed" in kinds:
        edits.append(("removed", old[removed_index].id, old[removed_index].number, ""))
        del new[removed_index]
    if "added" in kinds:
        del old[added_index]
    if "restyled" in kinds:
        edits.append(("restyled", "go", "", ""))
    color = rng.choice(["#cf222e", "#0969da", "#2da44e"]) if "restyled" in kinds else "#1f883d"
    before, old_boxes = render(layout(old, build_buttons(in_chinese=layout is build_chinese_page)), appearance)
    after, new_boxes = render(layout(new, build_buttons(color, layout is build_chinese_page)), appearance)
    if seed % 5 == 4:
        after.save(jpeg := io.BytesIO(), "JPEG", quality=rng.randint(65, 90))
        after = Image.open(jpeg)
    return before, after, [
        {"kind": kind, "before": old, "after": new, "before_box": old_boxes.get(id), "after_box": new_boxes.get(id)}
        for kind, id, old, new in edits
    ]  # fmt: skip


def find_mismatches(changes, edits):
    """Return the missed `edits` and the spurious `changes`. Added or removed rows can move others."""

    def is_match(change, edit):
        boxes = [(change.before_box, edit["before_box"]), (change.after_box, edit["after_box"])]
        return (
            change.kind == edit["kind"]
            and edit["before"] in change.before
            and edit["after"] in change.after
            and all(
                min(actual[0] - expected[0], actual[1] - expected[1], expected[2] - actual[2], expected[3] - actual[3])
                >= -BOX_TOLERANCE_PX
                for actual, expected in boxes
                if actual and expected
            )
        )

    is_shifted = any(edit["kind"] in ("added", "removed") for edit in edits)
    spurious = [change for change in changes if not (is_shifted and change.kind in ("moved", "resized"))]
    missed = []
    for edit in edits:
        if found := next((change for change in spurious if is_match(change, edit)), None):
            spurious.remove(found)
        else:
            missed.append(edit)
    return missed, spurious
