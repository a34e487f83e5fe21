"""Panes in reading order, tables as tables, and no icons."""

import pytest

from tests.ocr.screens import compress_jpeg, format_table

ROWS = [
    ["Product", "Stock", "Note", "Price"],
    ["Desk lamp", "1", "Ships from the northern warehouse within two working days", "24.50"],
    ["Chair", "0", "", "119.00"],
    ["Shelf", "", "Two boxes", "8.25"],
    ["Mirror", "17", "Fragile", "61.10"],
]
LEFT = "The ferry leaves the harbour at nine and reaches the island a little before noon, if the wind allows it to."
RIGHT = "Tickets are sold on board. Bicycles travel free, but cars must be booked at least one week ahead in summer."
ICON = '<svg width=16 height=16 style="vertical-align:-3px;margin-right:10px" fill=none stroke=black stroke-width=1.5>'
ICONS = ["<rect x=1 y=1 width=14 height=14 />", "<circle cx=8 cy=8 r=7 />", '<path d="M1 3h14M1 8h14M1 13h14" />']


def get_texts(page):
    return [line.text for line in page.lines]


@pytest.mark.parametrize(
    "css",
    ["td { border: 1px solid #bbb }", "tr:nth-child(odd) { background: #eef }", "", "td { vertical-align: top }"],
    ids=["ruled", "zebra", "bare", "top-aligned"],
)
def test_tables_with_empty_and_wrapped_cells(read_page, render_html, css):
    page = read_page(render_html(format_table(ROWS), "td { max-width: 220px; padding: 9px 16px }" + css))
    header, *body = (f"| {' | '.join(row)} |" for row in ROWS)
    assert page.markdown.splitlines() == [header, "| --- | --- | --- | --- |", *body]
    assert page.text == "\n".join(map("\t".join, ROWS))
    assert page.layout[0].startswith("table of 5 rows and 4 columns")


def test_a_heading_and_a_button_above_a_table_are_no_row_of_it(read_page, render_html):
    cells = "".join(f"<tr><td>{row[0]}<td>{row[3]}<td>EUR" for row in ROWS[1:])
    page = read_page(
        render_html(f"<p><b>Furniture</b><span style='float: right'>Add item</span></p><table>{cells}</table>")
    )
    assert page.text.splitlines()[:3] == ["Furniture Add item", "", "Desk lamp\t24.50\tEUR"]


def test_columns_are_read_one_after_the_other(read_page, render_html):
    body = f"<h1>Getting to the island by sea this year</h1><div><p>{LEFT}<p>{RIGHT}</div>"
    page = read_page(render_html(body, "div { display: flex; gap: 40px }", width=600))
    assert page.markdown == f"# Getting to the island by sea this year\n\n{LEFT}\n\n{RIGHT}"


def test_a_sidebar_comes_first_and_its_icons_are_not_text(read_page, render_html):
    names = ["Inbox", "Drafts", "Archive"]
    items = "".join(f"<p>{ICON}{icon}</svg>{name}" for icon, name in zip(ICONS, names, strict=True))
    css = "body { display: flex; gap: 30px } nav { background: #eee; padding: 0 20px; min-width: 110px }"
    page = read_page(render_html(f"<nav>{items}</nav><main><h2>Summer timetable</h2><p>{LEFT}</main>", css))
    assert page.text.split() == f"Inbox Drafts Archive Summer timetable {LEFT}".split()
    assert page.layout[0].startswith("sidebar of 3 lines, left, at ")


def test_cards_are_read_whole_and_row_by_row(read_page, render_html):
    cards = [
        [name, str(count), "since last week"]
        for name, count in [("Orders", 48), ("Refunds", 0), ("Visits", 912), ("Alerts", 7)]
    ]
    css = "body { display: grid; grid: auto / 1fr 1fr; gap: 16px }"
    css += "div { border: 1px solid #ccc; border-radius: 8px; padding: 14px }"
    page = read_page(render_html("".join(f"<div>{'<br>'.join(card)}</div>" for card in cards), css))
    assert get_texts(page) == [line for card in cards for line in card]


def test_a_chat_is_read_in_turns(read_page, render_html):
    messages = ["Are you coming tonight?", "Yes, around eight", "Bring the keys please", "Will do"]
    css = "p { width: fit-content; background: #cfe; padding: 8px 14px; border-radius: 12px }"
    css += "p:nth-child(even) { margin-left: auto }"
    assert get_texts(read_page(render_html("".join(f"<p>{text}" for text in messages), css, width=500))) == messages


def test_markdown_has_headings_and_lists_and_keeps_text_as_text(read_page, render_html):
    body = f"<h1>Packing list</h1><p>{RIGHT}<ul><li>Warm jacket<li>Type &lt;script&gt; or [this](link)</ul>"
    body += "<ol><li>Book early<li>Pay later</ol>"
    assert read_page(render_html(body, width=560)).markdown.split("\n") == [
        *["# Packing list", "", RIGHT, ""],
        *["- Warm jacket", r"- Type \<script> or \[this\](link)", ""],
        *["1. Book early", "2. Pay later"],
    ]


def test_links_and_highlights_keep_their_spaces(read_page, render_html):
    body = "Read <u>the rules of the harbour</u> and <mark>mind the gap</mark> when you board"
    assert read_page(render_html(body)).text == "Read the rules of the harbour and mind the gap when you board"


def test_a_list_keeps_each_time_with_its_entry(read_page, render_html):
    entries = [
        ("Harbour office", "09:15", "Your cabin is ready"),
        ("Bookings", "Monday", "Two bicycles were added"),
    ] * 2
    css = "body { display: flex; gap: 20px } nav { width: 260px; border-right: 1px solid #bbb; padding-right: 16px }"
    css += "small { float: right; color: #777 } p { margin: 0 0 14px; color: #777 } main { flex: 1 }"
    items = "".join(f"<b>{name}</b><small>{time}</small><p>{text}</p>" for name, time, text in entries)
    page = read_page(render_html(f"<nav>{items}</nav><main>{LEFT} {RIGHT}</main>", css))
    assert page.text.split() == " ".join([*map(" ".join, entries), LEFT, RIGHT]).split()


def test_labels_are_read_with_the_values_below_them(read_page, render_html):
    fields = [
        ("Departure", "Harbour gate"),
        ("Passengers", "Two adults"),
        ("Journey", "Return trip"),
        ("Cabin", "Upper deck"),
    ]
    css = "body { display: grid; grid: auto / 1fr 1fr; gap: 22px } small { color: #888 }"
    page = read_page(
        render_html("".join(f"<div><small>{label}</small><br>{value}</div>" for label, value in fields), css)
    )
    assert get_texts(page) == [text for field in fields for text in field]
    assert not page.has_table


def test_badges_a_toolbar_and_a_pager_leave_the_table_whole(read_page, render_html):
    rows = [
        ["Name", "Status", "Deck", "Seats", "Price"],
        *([name, "Booked", "Upper", "12", "8.25"] for name, *_ in ROWS[1:]),
    ]
    cells = "".join("<tr>" + "".join(f"<td>{cell}" for cell in row) for row in rows)
    cells = cells.replace(
        "Booked", "<span style='background: #cfd; border-radius: 1em; padding: 2px 9px'>Booked</span>"
    )
    bar = "<p style='margin: 6px 16px'>{}<span style='float: right'>{}</span></p>"
    body = f"{bar.format('Search', 'Export')}<table width=100%>{cells}</table>{bar.format('Showing all', 'Next')}"
    table = [
        line
        for line in read_page(render_html(body)).markdown.splitlines()
        if line.startswith("|") and "---" not in line
    ]
    assert table == [f"| {' | '.join(row)} |" for row in rows]


def test_justified_lines_stay_whole(read_page, render_html):
    text = "The ferry leaves the harbour at nine on most days, and so it is internationalisation that decides the rest."
    page = read_page(
        render_html(f"<p style='width: 290px; text-align: justify'>{text.replace('it is ', 'it is<wbr> ')}")
    )
    assert page.markdown == text


def test_an_avatar_and_a_coloured_bar_take_no_text_with_them(read_page, render_html):
    css = "i { float: left; width: 44px; height: 44px; border-radius: 50%; background: teal; margin-right: 9px }"
    css += "p { border-left: 4px solid red; padding-left: 8px; margin-top: 28px }"
    page = read_page(render_html("<i></i><b>Harbour office</b><br>OK<p>Boarding<br>Gate 14", css))
    assert get_texts(page) == ["Harbour office", "OK", "Boarding", "Gate 14"]


def test_a_total_stays_in_its_table(read_page, render_html):
    rows = [["No.", "Item", "Qty", "Rate", "Amount"], *([f"{n}", "Chair", "12", "8.25", "99.00"] for n in (2, 3, 4))]
    rows.append(["", "Total", "", "", "297.00"])
    page = read_page(render_html(format_table(rows)))
    assert page.text == "\n".join(map("\t".join, rows))


@pytest.mark.parametrize(
    "css",
    [
        "td { font: 14px 'Liberation Mono'; border: 1px solid #999 }",
        "td { font: 14px 'Liberation Mono'; border: 2px solid #999 }",
        "td + td { border-left: 1px solid #999 }",
        "td { border-bottom: 2px solid #ccc }",
    ],
    ids=["monospaced", "thick", "vertical only", "thick and horizontal only"],
)
def test_neither_font_nor_borders_split_a_table(read_page, render_html, css):
    rows = [["id", "address", "active", "balance"]]
    rows += [[f"{207 + 14 * n}", f"guest{n}@example.org", "true", f"{n}4.25"] for n in range(2, 8)]
    assert read_page(render_html(format_table(rows), css)).text == "\n".join(map("\t".join, rows))


@pytest.mark.parametrize("quality", [None, 65])
def test_a_faint_border_separates_panes_whose_lines_are_aligned(read_page, render_html, quality):
    left, right = (
        ["Harbour", "Island", "Tickets", "Weather", "Cabins"],
        ["Monday", "Friday", "Sunday", "Closed", "Open"],
    )
    body = "".join(f"<div>{'<br>'.join(side)}</div>" for side in (left, right))
    css = "body { display: flex } div { padding: 20px 12px; line-height: 2 } div + div { border-left: 1px solid #ddd }"
    assert get_texts(read_page(compress_jpeg(render_html(body, css), quality))) == left + right


def test_a_forms_labels_stay_before_their_fields(read_page, render_html):
    fields = {"Printer:": "Office laser", "Copies:": "Twelve"}
    body = format_table(
        [label, f"<input value='{value}' style='font: inherit; color: #666'>"] for label, value in fields.items()
    )
    assert get_texts(read_page(render_html(body))) == [text for field in fields.items() for text in field]


def test_the_lists_of_a_footer_are_read_downward(read_page, render_html):
    lists = ["Travel", "Routes", "Fares"], ["Company", "Press", "Careers", "Contact", "History"]
    body = "".join(f"<div>{'<br>'.join(words)}</div>" for words in lists)
    assert get_texts(read_page(render_html(body, "body { display: flex; gap: 160px; line-height: 2.2 }"))) == [
        *lists[0],
        *lists[1],
    ]


def test_a_line_chart_is_no_word(read_page, render_html):
    points = " ".join(f"{30 * n},{level}" for n, level in enumerate([9, 55, 14, 60, 5, 48, 20, 58, 8, 50, 12, 57]))
    chart = f"<svg width=340 height=66><polyline points='{points}' fill=none stroke=teal stroke-width=2 /></svg>"
    assert get_texts(read_page(render_html(f"<p>{LEFT[:40]}</p>{chart}<p>{RIGHT[:26]}"))) == [LEFT[:40], RIGHT[:26]]


def test_a_tabs_outline_is_not_merged_with_its_title(read_page, render_html):
    css = "div { background: #dde; padding-top: 40px } span { display: inline-block; background: #fff; padding: 8px }"
    page = read_page(
        render_html(f"<div><span>Timetable for winter</span></div><p>{LEFT}", css + "body { margin: 0 }", width=900)
    )
    assert get_texts(page) == ["Timetable for winter", LEFT]
