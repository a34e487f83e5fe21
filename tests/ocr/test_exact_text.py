"""Small details that change a line's meaning, and pictures that must not become characters."""

import random

import pytest

from tests.ocr.screens import format_pre, format_table

ICON_STYLE = 'width="16" height="16" viewBox="0 0 16 16" fill="none" stroke="#333" stroke-width="1.5"'
MAGNIFIER = f'<svg {ICON_STYLE}><circle cx="7" cy="7" r="5"/><path d="M11 11l4 4"/></svg>'


def test_decimal_points_stay_in_a_dense_table(read_page, render_html):
    rng = random.Random(3)
    rows = [[f"{rng.uniform(10, 9999):.2f}" for _ in range(5)] for _ in range(8)]
    page = read_page(
        render_html(format_table(rows), "td { border: 1px solid #ccc; padding: 2px 6px; font-size: 13px }")
    )
    assert page.text.split() == [cell for row in rows for cell in row]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Größe ändern, s'il vous plaît", "Größe ändern, s'il vous plaît"),
        ("Hasło zostało błędnie wpisane", "Hasło zostało błędnie wpisane"),
        ("About 10<sup>6</sup> rows cover 3 m<sup>2</sup> of paper", "About 10⁶ rows cover 3 m² of paper"),
        ("It calls <code>__enter__()</code> before the body", "It calls __enter__() before the body"),
        ("<u>Open the guest registry</u>", "Open the guest registry"),
        (f"{MAGNIFIER} Search the archive", "Search the archive"),
        (
            format_pre("def load_feed(url):\n    return self.__feed_items(url)"),
            "def load_feed(url):\n    return self.__feed_items(url)",
        ),
        (format_pre("```js\nconsole.log(total)\n```"), "```js\nconsole.log(total)\n```"),
    ],
)
def test_text_is_exact(read_page, render_html, body, expected):
    assert read_page(render_html(body)).text == expected


@pytest.mark.parametrize("mark", ["+", "X", "0"])
def test_single_characters_in_a_table_are_text(read_page, render_html, mark):
    rows = [
        ["Sample", "Result", "Method"],
        ["Serum", mark, "culture"],
        ["Plasma", mark, "antigen"],
        ["Saliva", mark, "rapid"],
    ]
    assert read_page(render_html(format_table(rows))).text.split() == [cell for row in rows for cell in row]


def test_dotted_background_and_watermark_are_not_text(read_page, render_html):
    css = "body { background: radial-gradient(#bbb 1px, transparent 1px) 0 0 / 20px 20px; min-height: 200px }"
    css += "p { background: white; width: 280px; padding: 8px } i { position: absolute; rotate: -30deg; opacity: .1 }"
    watermarks = "".join(f'<i style="left: {left}px; top: 90px">confidential 2093</i>' for left in (380, 560))
    page = read_page(render_html(f"<p>Approve the invoice</p><p>Notify the supplier</p>{watermarks}", css))
    assert [line.text for line in page.lines] == ["Approve the invoice", "Notify the supplier"]


def test_large_chinese_characters_with_separate_components_stay_whole(read_page, render_html):
    body = "<p>Select a category from the list</p>" + "".join(f"<h1>{text}</h1>" for text in ("商品", "禁止", "答案"))
    page = read_page(render_html(body, "h1 { font-size: 22px; font-weight: 400 }", scale=2))
    assert [line.text for line in page.lines[1:]] == ["商品", "禁止", "答案"]


def test_count_in_a_badge_on_an_icon_is_read(read_page, render_html):
    css = """b { position: relative; margin: 0 24px } i { position: absolute; left: 9px; top: -8px; padding: 1px 5px;
        border-radius: 8px; background: #d22; color: white; font: 11px/14px "Liberation Sans" }"""
    page = read_page(render_html(f"<p>Unread messages and alerts</p><b>{MAGNIFIER}<i>27</i></b>", css, scale=2))
    assert [line.text for line in page.lines] == ["Unread messages and alerts", "27"]


def test_separators_in_chinese_text_keep_their_spaces(read_page, render_html):
    texts = ["订单 / 全部订单 / 详情", "Python 3 (kernel) 空闲", "用户管理 | 角色 | Add member"]
    page = read_page(render_html("".join(f"<p>{text}</p>" for text in texts), scale=2))
    assert [line.text for line in page.lines] == texts


def test_centered_traditional_punctuation_is_not_a_letter(read_page, render_html):
    text = "檔案已經儲存。請重新登入，然後再試一次"
    assert read_page(render_html(f"<p>{text}</p>", 'body { font-family: "Noto Sans CJK TC" }', scale=2)).text == text
