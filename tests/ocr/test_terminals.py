"""Decorations of terminals and editors do not change the recognized text."""

import pytest

from tests.ocr.screens import compress_jpeg, format_pre

SESSION = "$ make release\ncopying files to the staging area\nuploaded 12 of 12 packages"
REVERSE = "pre { line-height: 1.15 } b { font-weight: normal; background: #222; color: #fff }"


def test_a_status_bar_keeps_the_letters_that_touch_its_edges(read_page, render_html):
    bar = '[0] 0:make* 1:top-                 "builder" 18:05'
    assert read_page(render_html(f"<pre>{SESSION}\n<b>{bar}</b></pre>", REVERSE)).text == f"{SESSION}\n{bar}"


def test_reverse_video_keys_are_in_the_row_of_their_labels(read_page, render_html):
    keys = "<b>F1</b> Show help   <b>F5</b> Sort by name   <b>F9</b> Leave now"
    text = read_page(render_html(f"<pre>{SESSION}\n{keys}</pre>", REVERSE)).text
    assert text == f"{SESSION}\nF1 Show help   F5 Sort by name   F9 Leave now"


def test_column_of_brackets_is_not_a_separator(read_page, render_html):
    log = "\n".join(f"10:4{n}:07 [main] loaded module number {n}" for n in range(2, 8))
    assert read_page(render_html(format_pre(log), "pre { line-height: 0.98 }")).text == log


@pytest.mark.parametrize("quality", [None, 70])
def test_repeated_symbols_have_the_exact_count(read_page, render_html, quality):
    text = f"$ run the checks\n{'=' * 24} FAILURES {'=' * 24}\n{'_' * 20} test_total {'_' * 20}\nexpected 90, got 89"
    assert read_page(compress_jpeg(render_html(format_pre(text)), quality)).text == text


def test_squiggle_and_minimap_are_not_text(read_page, render_html):
    code = "import settings_file\n\ndef total(prices):\n    return sum(prices)"
    marked = code.replace("settings_file", "<u>settings_file</u>")
    bars = "".join(f"<hr style='width: {width}px'>" for width in (40, 12, 55, 70, 31, 64, 18, 47, 60, 22))
    css = """body { display: flex; gap: 60px } u { text-decoration: underline wavy red; text-underline-offset: 4px }
        hr { border: 0; height: 2px; margin: 1px 0; background: #999 }"""
    assert read_page(render_html(f"<pre>{marked}</pre><div>{bars}</div>", css)).text == code


@pytest.mark.parametrize("frame", ["1px dashed #555", "1px solid #555; border-radius: 12px"])
def test_a_frames_corners_do_not_indent_the_code(read_page, render_html, frame):
    assert read_page(render_html(format_pre(SESSION), f"pre {{ padding: 14px; border: {frame} }}")).text == SESSION


def test_current_line_border_in_a_jpeg_is_not_text(read_page, render_html):
    lines = ["def total(prices):", "    result = sum(prices)", "    return round(result, 2)"]
    body = (
        format_pre(lines[0])
        + f"<div style='background: #eee; border: 1px solid #ccc'>{format_pre(lines[1])}</div>"
        + format_pre(lines[2])
    )
    assert read_page(
        compress_jpeg(render_html(body, "div { margin: -1px -16px; padding: 0 15px }"), 65)
    ).text == "\n".join(lines)


def test_highlighted_row_excludes_its_line_number_and_the_next_pane(read_page, render_html):
    lines = ["def total(prices):", "    result = sum(prices)", "    result += shipping", "    return result"]
    rows = "".join(
        f"<pre style='background: {'#fe6' if number == 42 else 'none'}'><i>{number}</i>   {line}</pre>"
        for number, line in enumerate(lines, 41)
    )
    css = """body { display: flex; margin: 0 } main { padding: 12px 0 } pre { padding: 0 40px 0 12px }
        i { font-style: normal; color: #888 } aside { background: #234; color: #fff; padding: 31px 20px }"""
    assert (
        read_page(render_html(f"<main>{rows}</main><aside>Watch</aside>", css)).text == "\n".join(lines) + "\n\nWatch"
    )


def test_diff_markers_before_indented_code_are_kept(read_page, render_html):
    diff = "-       total = sum(prices)\n+       total = sum(prices) + tax\n        return round(total, 2)"
    assert read_page(render_html(format_pre(diff))).text == diff


def test_line_numbers_are_removed_below_a_monospaced_caption(read_page, render_html):
    lines = ["def total(prices):", "    result = sum(prices)", "    result += shipping", "    return result"]
    rows = "\n".join(f"  <i>{number}</i>   {line}" for number, line in enumerate(lines, 41))
    page = read_page(
        render_html(f"<pre>shop/basket.py in total\n{rows}</pre>", "i { font-style: normal; color: #888 }")
    )
    assert [line.strip() for line in page.text.splitlines()] == ["shop/basket.py in total", *map(str.strip, lines)]
