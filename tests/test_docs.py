"""The manual's offline examples run, their output matches, and its links resolve."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}

# These need an account, a desktop or a shell, or run until they are stopped. Each has tests of its own.
SKIPPED_COMMANDS = re.compile(
    r"dshv (bridge|serve|mcp|channel test)|--clipboard|--oauth|--channel (?!local)|://(?!127)|[|<>*$]"
)
BOX_PATTERN = r"(?:Box)?\((?:(?:\w+=)?\d+(?:, )?){4}\)"
# The complete output of each Python example, in order.
PYTHON_OUTPUT_PATTERNS = {
    "docs/library.md": [
        rf"{BOX_PATTERN} Build 4821 failed\n{BOX_PATTERN} The upload step stopped after 3 attempts\.\n"
        rf"(?:{BOX_PATTERN} .+\n)+",
        rf"\[{BOX_PATTERN}\]\nThe upload step\.\n",
    ]
}


def get_code_blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", PAGES[page].read_text("utf-8"), re.DOTALL | re.MULTILINE)


def get_commands(page):
    lines = (
        line.strip().removeprefix("uv run ") for block in get_code_blocks(page, "sh") for line in block.splitlines()
    )
    return [line for line in lines if line.startswith("dshv ") and not SKIPPED_COMMANDS.search(line)]


@pytest.fixture
def copy_docs(project):
    shutil.copytree(ROOT / "docs", project / "docs")


@pytest.mark.parametrize("page", [page for page in PAGES if get_commands(page) or get_code_blocks(page, "python")])
def test_examples_run(page, copy_docs, dshv, fake_server, configure_channels):
    server = fake_server("The upload step.")
    for line in get_commands(page):
        configure_channels(fake=server.make_channel_config())  # so that no channel added by an example is queried
        code = re.search(r"# exit (\d)", line)
        dshv(*shlex.split(line, comments=True)[1:], code=int(code[1]) if code else 0)
    for program, expected in zip(get_code_blocks(page, "python"), PYTHON_OUTPUT_PATTERNS.get(page, []), strict=True):
        configure_channels(fake=server.make_channel_config())
        command = [sys.executable, "-X", "utf8", "-c", program]
        result = subprocess.run(command, capture_output=True, check=True, encoding="utf-8")
        assert re.fullmatch(expected, result.stdout), result.stdout


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/compare.md"])
def test_the_first_example_prints_what_is_shown(page, copy_docs, dshv):
    assert dshv(*shlex.split(get_commands(page)[0], comments=True)[1:]).stdout == get_code_blocks(page, "text")[0]


def test_both_readmes_have_the_same_commands_and_list_every_page():
    english, chinese = (
        [shlex.split(line, comments=True) for block in get_code_blocks(page, "sh") for line in block.splitlines()]
        for page in ("README.md", "README.zh.md")
    )
    assert english == chinese
    for readme in "README.md", "README.zh.md":
        text = PAGES[readme].read_text("utf-8")
        assert [page for page in PAGES if page.startswith("docs/") and f"]({page}) |" not in text] == []


def test_links_resolve():
    broken = []
    for name, page in PAGES.items():
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)[)"]', page.read_text("utf-8")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in get_anchors(target)):
                broken.append(f"{name}: {link}")
    assert not broken


def test_troubleshooting_quotes_messages_that_exist():
    paths = [*ROOT.glob("dsh_vision/**/*.py"), *ROOT.glob("bridge/*.py")]
    source = "\n".join(path.read_text("utf-8") for path in paths)
    rows = re.findall(r"^\| (`.*?) \|", PAGES["docs/troubleshooting.md"].read_text("utf-8"), re.MULTILINE)
    messages = [message for row in rows for message in re.findall("`(.*?)`", row)]
    literal_messages = [message for message in messages if not re.search(r"^HTTP \d|\.\.\.", message)]
    assert len(literal_messages) > 30
    assert [message for message in literal_messages if message not in source] == []


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
