"""Table cells whose text touches the borders, through the whole engine."""

from tests.ocr.screens import format_table

ROWS = [
    ["Group", "View", "Edit", "Size"],
    ["visitors", "X", "", "4 bytes"],
    ["maintainers", "X", "X", "8 bytes"],
    ["auditors", "", "X", "16 bytes"],
]


def test_borders_without_padding_lose_no_text(read_page, render_html):
    page = read_page(render_html(format_table(ROWS), "td { border: 1px solid #222; padding: 1px }", width=400))
    assert [page_table.rows for page_table in page.tables] == [ROWS]


def test_cells_with_their_own_frames_are_separate(read_page, render_html):
    rows = [["Type", "Range Limit", "Meaning"], ["smallint", "32767", "a short whole number"]]
    html = format_table(rows).replace("<table", "<table border=1")
    css = "body { font: 16px 'Liberation Sans' } table { border-collapse: separate } td, th { padding: 1px }"
    assert [page_table.rows for page_table in read_page(render_html(html, css, width=500)).tables] == [rows]


def test_letter_taken_for_an_icon_stays_in_its_column(read_page, render_html, monkeypatch):
    monkeypatch.setattr("dsh_vision.ocr.postprocessing.pipeline._is_text", lambda line, *_: line.text != "h")
    rows = [["Code", "Meaning"], ["e", "half"], ["b", "byte"], ["h", "short"], ["d", "double"], ["f", "float"]]
    html = format_table([rows[0], *([f"<code>{code}</code>", text] for code, text in rows[1:])])
    css = "td { border: 1px solid #ddd; padding: 8px 30px 8px 8px } code { background: #ecf0f3; padding: 0 1px }"
    assert [page_table.rows for page_table in read_page(render_html(html, css, width=400)).tables] == [rows]
