"""Pages rendered in Chromium, edited in known ways."""

from random import Random

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image, ImageDraw, ImageFilter

from dsh_vision.diff.engine import compare_images
from dsh_vision.diff.options import RowCollapseOptions
from dsh_vision.diff.row_collapse import find_shared_row_ranges
from dsh_vision.geometry import Box
from dsh_vision.ocr.page import Page, TextLine
from tests.bench.screens import pairs, sample_text
from tests.diff.conftest import APPEARANCE

ENTRIES = pairs.make_entries(Random(1), 12)
PAGE = pairs.build_sidebar_page(ENTRIES, pairs.build_buttons())
ROW = f"{ENTRIES[3].label}: {ENTRIES[3].number}"
DIALOG = "<div class=backdrop><div class=dialog><h2>Delete project?</h2><p>This cannot be undone.</p></div></div>"
PROSE = " ".join(["The upload step stopped after three attempts, and the rest of the build was left waiting."] * 4)


def add_style(css):
    return f"{PAGE}<style>{css}</style>"


def add_icon(path):
    return f'{PAGE}<svg width=20 style="position: absolute; left: 700px; top: 24px"><path d="{path}"/></svg>'


def add_progress_bar(width):
    track = "position: absolute; left: 600px; top: 30px; width: 200px; background: #ddd"
    return f'{PAGE}<div style="{track}"><div style="width: {width}px; height: 12px; background: #07f"></div></div>'


@pytest.mark.parametrize("seed", range(12))
def test_random_edits_are_reported_exactly(render, compare, seed):
    def render_in_installed_fonts(body, appearance):
        return render(body, replace(appearance, text_font=APPEARANCE.text_font, chinese_font=APPEARANCE.chinese_font))

    before, after, edits = pairs.make_pair(render_in_installed_fonts, seed)
    found = compare(before, after, is_lossy=after.format == "JPEG")
    assert pairs.find_mismatches(found.changes, edits) == ([], [])
    assert found.verdict == ("different" if edits else "same")


CASES = {
    "dialog opens": (
        PAGE,
        PAGE + DIALOG,
        [("restyled", "", "#ffffff -> #888888"), ("added", "Delete project? This cannot be undone.", "")],
    ),
    "pane shifts sideways": (PAGE, add_style("nav { width: 230px }"), [("moved", "", "14 lines right 40 px")]),
    "one pane grows": (
        PAGE,
        PAGE.replace("<p>Members", "<p>Teams</p><p>Members"),
        [("added", "Teams", ""), ("moved", "", "9 lines down 32 px")],
    ),
    "button moved": (
        PAGE,
        add_style("#go { position: relative; top: 2px }"),
        [("moved", "Export report", "down 2 px")],
    ),
    "longer label": (PAGE, PAGE.replace("Export report", "Download all"), [("text", "Download all", "")]),
    "words appended": (PAGE, PAGE.replace("this week", "this week so far"), [("text", "Usage this week so far", "")]),
    "comma to point": (PAGE, PAGE.replace(ROW, ROW.replace(",", ".")), [("text", ROW.replace(",", "."), "")]),
    "text color": (PAGE, add_style("#e3 span { color: #c00 }"), [("restyled", ROW, "#1f2329 -> #cc0000")]),
    "bold": (PAGE, add_style("#e3 span { font-weight: 700 }"), [("restyled", ROW, "heavier type")]),
    "underline": (PAGE, add_style("#e3 span { text-decoration: underline }"), [("restyled", ROW, "")]),
    "border color": (PAGE, add_style("#e3 { border-color: red }"), [("restyled", "", "#d2d8df -> #ff0000")]),
    "icon appears": (PAGE, add_icon("M0 0H18L9 18Z"), [("added", "", "")]),
    "icon flips": (add_icon("M0 0H18L9 18Z"), add_icon("M0 18H18L9 0Z"), [("restyled", "", "")]),
    "progress": (add_progress_bar(60), add_progress_bar(140), [("resized", "", "")]),
    "subpixel shift": (PAGE, add_style(".row span { position: relative; left: .4px }"), []),
}


@pytest.mark.parametrize("case", CASES)
def test_one_change_for_each_edit(render, compare, case):
    before, after, expected = CASES[case]
    changes = compare(render(before, APPEARANCE)[0], render(after, APPEARANCE)[0]).changes
    assert [(change.kind, change.after, change.how) for change in changes] == expected


GRID = [
    pairs.Entry("", label, number, "Paused")
    for label, number in [
        ("Inbox Devices", "87,011"),
        ("Audit log Security", "91,312"),
        ("Domains Drafts", "70,846"),
        ("Releases Webhooks", "12,125"),
        ("Audit log Security", "48,183"),
        ("Billing Reports", "53,960"),
        ("Members Alerts", "26,607"),
    ]
]


@pytest.mark.parametrize("removed_index", [0, 2, 5])
def test_repeated_labels_match_in_their_own_cards(render, compare, removed_index):
    """The columns are a fraction of a pixel wide, so a label looks most like whichever copy takes its place."""
    after = [
        replace(entry, number="32,125") if entry is GRID[3] else entry
        for entry in GRID
        if entry is not GRID[removed_index]
    ]
    changes = compare(*(render(pairs.build_cards_page(grid, ""), APPEARANCE)[0] for grid in (GRID, after))).changes
    assert {(change.kind, change.before) for change in changes if change.kind != "moved"} == {
        ("removed", f"{GRID[removed_index].label} {GRID[removed_index].number} Paused"),
        ("text", "12,125"),
    }


@pytest.mark.parametrize(("size", "scale"), [(15, 1), (14, 1.5), (13, 1.25)])
def test_page_behind_a_growing_dialog_is_unchanged(render, compare, size, scale):
    appearance = replace(APPEARANCE, font_size=size, scale=scale)
    before, after = (
        render(pairs.build_dialog_page(ENTRIES[first:8], pairs.build_buttons()), appearance)[0] for first in (1, 0)
    )
    (added,) = (change for change in compare(before, after).changes if change.kind != "moved")
    assert added.kind == "added"
    assert ENTRIES[0].number in added.after


def test_stripes_and_columns_follow_a_removed_row(render, compare):
    rows = [*ENTRIES[:4], replace(ENTRIES[4], label="The longest label of all, which sets the width"), *ENTRIES[5:]]
    stripes = "<style>tr:nth-child(even) { background: #ffffe5 }</style>"
    before, after = (
        render(pairs.build_table_page(table, "") + stripes, APPEARANCE)[0] for table in (rows, rows[:4] + rows[5:])
    )
    assert [change.kind for change in compare(before, after).changes if change.kind != "moved"] == ["removed"]


def test_a_new_caption_does_not_hide_a_changed_picture(render, compare):
    caption = "<p style='position: absolute; left: 620px; top: 672px; margin: 0'>New this week"
    before, after = (render(PAGE + extra, APPEARANCE)[0] for extra in ("", caption))
    for image, seed in (before, 1), (after, 2):
        image.paste(make_photo(seed).crop((0, 0, 240, 260)), (560, 400))
    assert [change.kind for change in compare(before, after).changes] == ["restyled", "added"]


def test_rewrapped_paragraph_is_one_change(render, compare):
    before, after = (
        render(f"<main>{text}</main>", APPEARANCE)[0] for text in (PROSE, PROSE.replace("The", "The second", 1))
    )
    (change,) = compare(before, after).changes
    assert change.kind == "text"
    assert change.after.startswith("The second upload")


def test_one_pane_scrolls_while_the_other_stays(render, compare):
    page = (
        pairs.build_sidebar_page(pairs.make_entries(Random(2), 40), "")
        + "<style>.split { height: 100vh; overflow: hidden }"
    )
    before, after = (render(f"{page} main {{ margin-top: -{by}px }}</style>", APPEARANCE)[0] for by in (0, 150))
    changes = compare(before, after).changes
    assert {change.kind for change in changes} == {"moved"}
    *at_edges, moved = changes
    assert {change.how for change in at_edges} == {"into view", "out of view"}
    assert moved.how.endswith("up 150 px")
    assert moved.after_box[0] > 190


def test_collapsed_rows_do_not_affect_boxes_or_line_counts(render, compare):
    extra, *old = pairs.make_entries(Random(3), 81)
    new = [extra, *old[:40], replace(old[40], number="12,345"), *old[41:]]
    (before, _), (after, boxes) = (render(pairs.build_plain_page(entries, ""), APPEARANCE) for entries in (old, new))
    assert len(find_shared_row_ranges(np.asarray(before), np.asarray(after), RowCollapseOptions())) == 2
    _, text, moved, resized = compare(before, after).changes
    row = boxes[old[40].id]
    assert row[1] < text.after_box[1] == text.before_box[1] + 40 < row[3]
    assert (moved.how, resized.after_box) == ("80 lines down 40 px", (0, 0, *after.size))
    assert "text" not in [change.kind for change in compare(before, after, ignored_boxes=([], [Box(*row)])).changes]


def test_an_ignored_line_hides_nothing_else_when_rows_move(render, compare):
    extra, *old = ENTRIES
    new = [extra, *old[:4], replace(old[4], number="12,345"), *old[5:]]
    (before, old_boxes), (after, new_boxes) = (
        render(pairs.build_plain_page(entries, ""), APPEARANCE) for entries in (old, new)
    )
    ignore = [Box(*old_boxes[old[4].id])], [Box(*new_boxes[old[4].id])]
    assert [change.kind for change in compare(before, after, ignored_boxes=ignore).changes] == ["added", "moved"]


def test_another_theme_is_one_change(render, compare):
    (change,) = compare(render(PAGE, APPEARANCE)[0], render(PAGE, replace(APPEARANCE, theme="dark"))[0]).changes
    assert (change.kind, change.how) == ("restyled", "#ffffff -> #1e1e1f")


def test_the_same_screen_at_twice_the_scale(render, compare):
    small, dense = render(PAGE, APPEARANCE)[0], replace(APPEARANCE, scale=2)
    assert compare(small, render(PAGE, dense)[0]) == ("same", [], 2)
    edited, boxes = render(PAGE.replace(ENTRIES[3].number, "12,345"), dense)
    (change,) = compare(small, edited).changes
    assert change.after.endswith("12,345")
    assert boxes["e3"][1] < change.after_box[1] < boxes["e3"][3]


def test_unrelated_pages_have_no_changes(render, compare):
    other = "".join(f"<p>{sample_text.choose_sentence(Random(index))}</p>" for index in range(10))
    images = render(PAGE, APPEARANCE)[0], render(other, APPEARANCE)[0]
    assert compare(*images) == ("unrelated", [], 1)
    assert compare(*images, ignored_boxes=([Box(0, 0, 90, 30)], [Box(0, 0, 90, 30)])).verdict == "unrelated"


def make_photo(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(noise).resize((400, 300), Image.Resampling.BICUBIC).filter(ImageFilter.SHARPEN)


def test_edited_and_unrelated_photos(compare):
    marked = make_photo(1)
    ImageDraw.Draw(marked).rectangle((100, 100, 139, 129), "red")
    (change,) = compare(make_photo(1), marked).changes
    assert np.abs(np.subtract(change.after_box, (100, 100, 140, 130))).max() <= 4
    assert compare(make_photo(1), make_photo(2)).verdict == "unrelated"


def test_rows_of_a_large_photo_are_collapsed_around_its_edit(compare):
    before = make_photo(1).resize((400, 2400))
    after = before.copy()
    ImageDraw.Draw(after).rectangle((100, 1200, 139, 1229), "red")
    assert len(find_shared_row_ranges(np.asarray(before), np.asarray(after), RowCollapseOptions())) == 2
    (change,) = compare(before, after).changes
    assert np.abs(np.subtract(change.after_box, (100, 1200, 140, 1230))).max() <= 4


@pytest.mark.parametrize("texture", ["noise", "dots"])
def test_two_textures_are_unrelated(compare, texture):
    def draw_texture(seed):
        rng = np.random.default_rng(seed)
        if texture == "noise":
            return rng.integers(0, 256, (300, 400, 3), np.uint8)
        return Image.fromarray(rng.random((75, 100)) > 0.04).resize((400, 300)).convert("RGB")

    assert compare(draw_texture(1), draw_texture(2)).verdict == "unrelated"


def test_a_caret_is_no_change_but_a_letter_is(compare, draw_text):
    before = draw_text("Total   ")
    with_caret = before.copy()
    ImageDraw.Draw(with_caret).line((84, 24, 84, 52), "black")
    assert compare(before, with_caret).verdict == "same"
    longer = Image.new("RGB", before.size, "white")
    longer.paste(draw_text("Totall"))
    assert compare(before, longer).verdict == "different"


def test_difference_with_equal_readings_is_reported(draw_text):
    def recognize_page(pixels):
        return Page(lines=[TextLine("always this", Box(0, 0, 9, 9), 1, [])])

    before, after = (np.asarray(draw_text(f"Invoice 10{digit}4 is overdue", size=13)) for digit in "38")
    assert compare_images(before, after, recognize_page).verdict == "different"


def test_identical_images_are_not_recognized():
    pixels = np.asarray(make_photo(1))
    assert compare_images(pixels, pixels.copy(), pytest.fail) == ("same", [], 1)


@pytest.mark.parametrize("seed", range(40))
def test_random_images_differ_and_boxes_lie_inside_them(compare, seed):
    rng = Random(seed)

    def draw_rectangles(size):
        image = Image.new("RGB", size, "white")
        for _ in range(rng.randrange(8)):
            x, y = rng.randrange(size[0]), rng.randrange(size[1])
            box = x, y, x + rng.randrange(40), y + rng.randrange(20)
            ImageDraw.Draw(image).rectangle(box, rng.choice(["black", "red", "#eee"]))
        return image

    before = draw_rectangles((rng.choice([1, 3, 9, 150]), rng.choice([1, 3, 40, 200])))
    after = rng.choice([draw_rectangles(before.size), draw_rectangles((120, 90)), before.crop((0, -7, *before.size))])
    comparison = compare(before, after, is_lossy=seed % 3 == 0)
    assert (comparison.verdict == "same") == np.array_equal(before, after)
    assert bool(comparison.changes) == (comparison.verdict == "different")
    for change in comparison.changes:
        assert change.before_box or change.after_box
        for box, image in (change.before_box, before), (change.after_box, after):
            assert not box or (0 <= box[0] < box[2] <= image.width and 0 <= box[1] < box[3] <= image.height)
