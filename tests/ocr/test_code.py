"""Code and terminal output are recognized exactly, including whitespace."""

import pytest

from tests.ocr.screens import format_pre

CODE = '''\
class Cache(dict):
    """
    Keys look like `0O1lI`.
    """

    def __init__(self, limit=10):
        self._limit  = limit | 0x0F  # retreive
        self.__seen = {
            "ids": [
                1101,
            ],
        }


print(Cache(), end="")'''
TERMINAL = """\
$ ls -l
-rw-r--r--  1 olga  staff    1081 Oct  1 10:01 notes.md
drwx------ 11 olga  staff  110010 Oct 11 01:10 old_logs
$ git log --oneline
1b0e1d0 Fill all lists (#101)
@@ -1,6 +1,7 @@
-    total = 0
+    total = 1"""
DARK = "body { background: #1e1f22; color: #d0d4da }"


@pytest.mark.parametrize("text", [CODE, TERMINAL], ids=["code", "terminal"])
@pytest.mark.parametrize(("css", "scale"), [("", 1), (DARK, 2), ("pre { line-height: 1.12 }", 1.5)])
def test_every_space_blank_line_and_typo_is_kept(read_page, render_html, text, css, scale):
    page = read_page(render_html(format_pre(text), css, scale=scale))
    assert page.text == text
    assert page.markdown == f"```\n{text}\n```"
    assert page.has_code


def test_editor_line_numbers_are_attributes_not_text(read_page, render_html):
    numbers = "\n".join(map(str, range(95, 95 + CODE.count("\n") + 1)))
    css = "body { display: flex; gap: 21px } pre:first-child { color: #999; text-align: right }"
    page = read_page(render_html(format_pre(numbers) + format_pre(CODE), css))
    assert page.text == CODE
    assert [line.line_number for line in page.lines] == [n for n, text in enumerate(CODE.splitlines(), 95) if text]


def test_numbers_printed_by_a_program_are_text(read_page, render_html):
    history = "501  cd projects/site\n502  make install\n503  git push origin main\n504  history"
    assert read_page(render_html(format_pre(history))).text == history


def test_a_chinese_comment_leaves_the_code_before_it_exact(read_page, render_html):
    code = "def __call__(self, name_id):\n    return self.__items[0] | 1  # 返回第一个结果\nprint(total_count)"
    assert read_page(render_html(format_pre(code))).text == code


def test_a_fence_is_longer_than_the_backticks_inside(read_page, render_html):
    text = "cat <<EOF > readme.md\n``` shell example\nEOF marks the end"
    assert read_page(render_html(format_pre(text))).markdown == f"````\n{text}\n````"


@pytest.mark.parametrize("leading", [1.05, 1.3])
def test_pipes_and_carets_are_not_separators(read_page, render_html, leading):
    text = """\
error: borrow of moved value
   |
25 |     let copy = options;
   |                ------- moved here
26 |     consume(options);
   |             ^^^^^^^
   |
help: consider cloning the value"""
    assert read_page(render_html(format_pre(text), f"pre {{ line-height: {leading} }}", scale=2)).text == text


@pytest.mark.parametrize("cursor", ["background: black", "border-left: 1px solid; margin-left: -1px"])
def test_cursor_is_not_a_character(read_page, render_html, cursor):
    text = "user@laptop:~$ make install\nNothing to be done\nuser@laptop:~$"
    assert read_page(render_html(f"<pre>{text} <span style='{cursor}'> </span></pre>")).text == text


def test_an_editor_and_its_terminal_are_two_blocks(read_page, render_html):
    body = f"<div style='margin-left: 34px'>{format_pre(CODE)}</div>"
    body += f"<hr><p>Output of the last run<hr>{format_pre(TERMINAL)}"
    assert read_page(render_html(body)).text == f"{CODE}\n\nOutput of the last run\n\n{TERMINAL}"


def test_a_caption_keeps_its_number_above_a_gutter(read_page, render_html):
    numbers = "\n".join(map(str, range(1, CODE.count("\n") + 2)))
    css = "div { display: flex; gap: 21px } pre:first-child { color: #999; text-align: right }"
    page = read_page(
        render_html(
            f"<p style='margin: 0 0 8px'>15 lines, 302 bytes</p><div>{format_pre(numbers)}{format_pre(CODE)}</div>", css
        )
    )
    assert page.text == f"15 lines, 302 bytes\n\n{CODE}"


def test_a_heading_keeps_its_equals_signs_when_they_touch(read_page, render_html):
    text = f"collected 12 items in the folder\n{'=' * 20} short summary {'=' * 20}\nFAILED tests/test_parser.py"
    assert read_page(render_html(format_pre(text), "pre { letter-spacing: -0.9px }")).text == text


def test_dim_numbers_of_a_code_frame_are_text(read_page, render_html):
    lines = ["import settings from config", "import router from routes", "export default router", ""]
    rows = [f"{number}  |  {line}".rstrip() for number, line in enumerate(lines, 5)]
    body = "\n".join(f"<span style='color: #888'>{row[0]}</span>{row[1:]}" for row in rows)
    assert read_page(render_html(f"<pre>{body}</pre>", scale=2)).text.splitlines() == rows
