"""Help, usage errors, color and wildcards."""

import errno
import os
import shlex
import sys
from pathlib import Path

import pytest
import typer

from dsh_vision.cli import help, wildcards
from dsh_vision.cli.app import app
from dsh_vision.cli.console import exit_on_error
from dsh_vision.cli.terminal import wrap_line
from tests.waiting import WAIT_TIMEOUT_SECONDS
from tools.generate import generate_files

ROOT = typer.main.get_command(app)
COMMANDS = dict(help.walk_commands(ROOT))


def test_generated_files_are_up_to_date(capsys):
    stale = [file.name for file, text in generate_files().items() if file.read_text("utf-8") != text]
    assert not stale, "Run `uv run python -m tools.generate`."


@pytest.mark.parametrize("path", COMMANDS)
def test_help_fits_80_columns_and_its_examples_parse(path, capsys):
    assert max(map(len, help.format_help(COMMANDS[path], path).splitlines())) <= 80
    examples = help.get_examples(COMMANDS[path])
    assert examples and all(path in example for example in examples)
    for example in examples:
        words = shlex.split(example[example.rindex("dshv ") :].partition(" |")[0].removesuffix(')"'))[1:]
        command = ROOT
        while help.get_subcommands(command):
            command = command.commands[words.pop(0)]
        command.make_context(path, words)


def test_a_usage_error_is_a_cause_and_a_remedy(dshv):
    cause, remedy = dshv("cache", "list", "--mode", "x", code=2).stderr.splitlines()
    assert cause.startswith("dshv: Invalid value for '--mode'")
    assert remedy == "See `dshv cache list --help`."
    assert dshv("ocr", "--timeout", "soon", code=2).stderr.splitlines()[0].endswith("should be a valid number")
    Path("shot.png").touch()
    assert "put `ocr` before it" in dshv("shot.png", code=2).stderr
    assert dshv("cache", code=2).stdout == dshv("cache", "-h").stdout


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX terminal")
@pytest.mark.parametrize(
    "line", ["ocr --help", "ocr absent.png", "doctor", "cache search hello", "compare a.png b.png"]
)
def test_a_terminal_gets_color_unless_no_color_is_set(dshv, dshv_command, draw_text, line):
    import pexpect

    draw_text("Hello world 1234 " * 6, "a.png")
    draw_text("Hello world 1284 " * 6, "b.png")
    dshv("ocr", "a.png")

    def get_terminal_output(no_color):
        env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
        terminal = pexpect.spawn(
            dshv_command, line.split(), WAIT_TIMEOUT_SECONDS, env=env, encoding="utf-8", dimensions=(24, 80)
        )
        return terminal.read()

    assert "\x1b[" in get_terminal_output("")
    plain = get_terminal_output("1")
    assert "\x1b" not in plain
    assert all(len(row) <= 80 for row in plain.splitlines() if "/" not in row)


def test_wrapping_does_not_break_a_command():
    assert wrap_line("Try `dshv channel test` now", 12, 2) == "Try\n  `dshv channel test`\n  now"
    assert wrap_line("上传失败 请重试", 12, 0) == "上传失败\n请重试"


def test_wildcards_are_expanded_only_on_windows(monkeypatch):
    for name in "b.png", "a.png", "shot[1].png", "shot1.png":
        Path(name).touch()
    names = ["?.png", "shot[1]*", "*.jpg", "-", "@ab", "http://127.0.0.1/a.png?b=*", "$HOME"]
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert wildcards.expand_wildcards(names) == ["a.png", "b.png", "shot[1].png", *names[2:]]
        patch.setattr(sys, "platform", "linux")
        assert wildcards.expand_wildcards(names) == names


@pytest.mark.parametrize("line", ["--verbose ocr a.png", "ocr a.png --verbose"])
def test_verbose_logs_to_stderr_only(dshv, draw_text, line):
    draw_text("Hello", "a.png")
    verbose, quiet = dshv(*line.split()), dshv("ocr", "a.png")
    assert "dsh_vision.images.document: Decoded a.png: PNG" in verbose.stderr
    assert (verbose.stdout, quiet.stdout, quiet.stderr) == ("Hello\n", "Hello\n", "")


def test_plain_arguments_do_not_import_pydantic(dshv):
    result = dshv("ocr", "absent.png", "--timeout=5", "--detail=fast", env={"PYTHONPROFILEIMPORTTIME": "1"}, code=3)
    assert "typer" in result.stderr and "pydantic" not in result.stderr


@pytest.mark.parametrize(("platform", "expected_exit_code"), [("win32", 141), ("linux", 5)])
def test_einval_means_a_closed_pipe_only_on_windows(monkeypatch, platform, expected_exit_code):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as caught, exit_on_error():
        patch.setattr(sys, "platform", platform)
        raise OSError(errno.EINVAL, "Invalid argument")
    assert caught.value.code == expected_exit_code
