"""Capture real terminal emulators under Xvfb, with the text of the same frame from tmux.

    python -m tools.training.synthesis.terminals OUTPUT_DIRECTORY [--count 150] [--seed 0]

Each capture is NAME.png, NAME.txt and NAME.json: {"rows": [text], "origin": [x, y], "cell": [width, height]}.
Debian packages: xvfb tmux xterm rxvt-unicode stterm pterm xfonts-base xfonts-terminus git vim nano less tree whiptail
sqlite3 gcc, and those of `FONT_FAMILIES`.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import ImageChops, ImageGrab

FONT_FAMILIES = "DejaVu Sans Mono", "Liberation Mono", "Hack", "JetBrains Mono", "Noto Sans Mono", "mononoki"
BITMAP_FONTS = (
    "-misc-fixed-medium-r-normal--14-*-*-*-c-70-iso10646-1",
    "-misc-fixed-medium-r-normal--18-*-*-*-c-90-iso10646-1",
    "-xos4-terminus-medium-r-normal--16-*-*-*-c-80-iso10646-1",
)
CJK_FONT_FAMILY = "Noto Sans Mono CJK SC"
THEMES = ("#d0d0d0", "#000000"), ("#000000", "#ffffff"), ("#abb2bf", "#282c34"), ("#3c3836", "#fbf1c7")
PROMPTS = r"\[\e[1;32m\]ada@build\[\e[0m\]:\[\e[1;34m\]~/src\[\e[0m\]$ ", "[root@node-01 src]# ", "% "
BORDER_PX = 2
POLL_INTERVAL_SECONDS = 0.5
TIMEOUT_SECONDS = 30
CHINESE_LINES = (
    "# 读取配置文件，并检查每个字段",
    'print("连接超时：%d 秒后重试" % delay)',
    "错误：找不到模块（请先运行 make install）",
    "已完成 12 个任务，失败 0 个。",
    "timeout = 30  # 单位是秒",
)
RICH_SCRIPT = """import sys
from rich import box, print
from rich.panel import Panel
from rich.table import Table
table = Table("Name", "Lines", box=getattr(box, sys.argv[1]))
for name in sys.argv[2:]:
    table.add_row(name, str(len(open(name).readlines())))
print(table, Panel("Checked [bold]all[/] files", title="Result"))
"""


class Style(NamedTuple):
    emulator: str
    font: str  # a family, or an X logical font description
    size_px: int
    foreground: str
    background: str
    column_count: int
    row_count: int


def build_emulator_command(style: Style) -> list[str]:
    """Return the arguments that precede the command to run in the emulator."""
    geometry = f"{style.column_count}x{style.row_count}+0+0"
    common = ["-geometry", geometry, "-fg", style.foreground, "-bg", style.background]
    pattern = f"{style.font}:pixelsize={style.size_px}"
    is_bitmap = style.font in BITMAP_FONTS
    match style.emulator:
        case "xterm":
            return ["xterm", *common, "-bw", "0", *(["-fn", style.font] if is_bitmap else ["-fa", pattern]), "-e"]
        case "urxvt":
            return ["urxvt", *common, "+sb", "-fn", style.font if is_bitmap else f"xft:{pattern}", "-e"]
        case "pterm":
            font = f"server:{style.font}" if is_bitmap else f"client:{style.font} {style.size_px * 3 // 4}"
            return ["pterm", *common, "+sb", "-xrm", f"pterm.WindowBorder: {BORDER_PX}", "-fn", font, "-e"]
        case _:
            return ["stterm", "-g", geometry, "-f", pattern, "-e"]


def create_project(directory: Path, random: Random) -> list[str]:
    """Fill `directory` with standard library modules and small inputs. Return the shell commands to choose from."""
    modules = random.sample(sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")), 6)
    for module, subdirectory in zip(modules, (".", ".", ".", "lib", "lib/core", "tests"), strict=True):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
        shutil.copy(module, directory / subdirectory)
    first, second, third = (module.name for module in modules[:3])
    (directory / ".table.py").write_text(RICH_SCRIPT)
    (directory / "notes.txt").write_text("\n".join(random.sample(CHINESE_LINES, len(CHINESE_LINES))) + "\n")
    (directory / "main.c").write_text('int main(void) {\n    char *name = 10;\n    return lookup(name, "id") + n;\n}\n')
    start = random.randint(20, 90)
    query = f"select name, mode, length(data) as bytes from fsdir('lib') limit {random.randint(3, 6)}"
    box_style = random.choice(["HEAVY_HEAD", "ROUNDED", "DOUBLE", "SQUARE"])
    return [
        "cat notes.txt; wc -l *.py",  # first: the only command that needs a CJK font
        "ls -lR --color",
        "tree -C; du -a lib",
        f"vim -u DEFAULTS -n +{start} {first}",
        f"nano +{start} {second}",
        f"less +{start} {third}",
        f"grep -n --color 'def \\|import' {first} | head -20",
        f"sha1sum *.py; od -A x -t x1z {second} | head -8",
        f"git diff --no-index --color {first} {second} | tail -n +{start} | head -20",
        "gcc -Wall -fsyntax-only main.c",
        f'sqlite3 -box :memory: "{query}"',
        f"python .table.py {box_style} *.py",
        f"python -c 'import json; print(json.loads(open(\"{third}\").read()))' 2>&1 | cut -c -70",
        f"whiptail --title Setup --yesno 'Overwrite {first}?' 9 44",
    ]


@contextmanager
def run_process(command: list[str], environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:  # type: ignore[call-overload]
        try:
            yield process
        finally:
            process.terminate()


def capture_terminal(output_stem: Path, display: str, directory: Path, random: Random) -> None:
    """Run a random command in a random emulator in `directory`, and save the first stable frame."""
    commands = create_project(directory, random)
    command = random.choice(commands)
    emulator = random.choice(["xterm", "urxvt", "stterm", "pterm"])
    font = random.choice(FONT_FAMILIES + (() if emulator == "stterm" else BITMAP_FONTS))
    font = CJK_FONT_FAMILY if command == commands[0] else font
    size = random.randint(76, 100), random.randint(18, 28)
    style = Style(emulator, font, random.randint(12, 20), *random.choice(THEMES), *size)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    environment = {"DISPLAY": display, "HOME": str(directory), "LANG": "C.UTF-8", "PATH": path, "NO_AT_BRIDGE": "1"}
    environment |= {name: os.environ[name] for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME") if name in os.environ}
    (directory / ".bashrc").write_text(f"PS1={shlex.quote(random.choice(PROMPTS))}\n")
    (directory / ".tmux.conf").write_text("set -g status off\n")
    tmux = ["tmux", "-u", "-S", str(directory / ".socket")]

    def run_tmux(*arguments: str) -> str:
        return subprocess.run([*tmux, *arguments], capture_output=True, text=True, check=False).stdout

    def wait_for_stable_text(previous_text: str) -> str:
        deadline, last_text = time.monotonic() + TIMEOUT_SECONDS, previous_text
        while time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL_SECONDS)
            text = run_tmux("capture-pane", "-p")
            if text == last_text and len(text.split()) > len(previous_text.split()):
                return text
            last_text = text
        raise TimeoutError(f"{style.emulator} showed no stable output of {command!r} within {TIMEOUT_SECONDS} s")

    empty_screen = ImageGrab.grab(xdisplay=display)  # a stipple pattern, which differs from every window
    session = [*tmux, "new-session", "-c", str(directory), "bash --noprofile --rcfile .bashrc"]
    with run_process([*build_emulator_command(style), *session], environment):
        try:
            prompt = wait_for_stable_text("")
            run_tmux("send-keys", "-l", command)
            typed = wait_for_stable_text(prompt)
            run_tmux("send-keys", "Enter")
            text, image = wait_for_stable_text(typed), ImageGrab.grab(xdisplay=display)
            while True:  # until neither the text nor the pixels change
                next_text, next_image = wait_for_stable_text(""), ImageGrab.grab(xdisplay=display)
                if (next_text, next_image) == (text, image):
                    break
                text, image = next_text, next_image
        finally:
            run_tmux("kill-server")
    image = image.crop(ImageChops.difference(image, empty_screen).getbbox())
    image.save(output_stem.with_suffix(".png"))
    cell = [(length - 2 * BORDER_PX) // count for length, count in zip(image.size, size, strict=True)]
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    output_stem.with_suffix(".txt").write_text(text)
    labels = {"rows": text.splitlines(), "origin": [BORDER_PX] * 2, "cell": cell, "command": command}
    output_stem.with_suffix(".json").write_text(json.dumps(labels | style._asdict(), ensure_ascii=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0, help="of the first capture; each one adds 1")
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-retro", "-screen", "0", "1400x900x24"]
    with run_process(xvfb, dict(os.environ)) as server:
        assert server.stdout
        display = f":{server.stdout.readline().strip()}"
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            output_stem = arguments.output_directory / f"terminal-{seed}"
            with tempfile.TemporaryDirectory() as directory:
                try:
                    capture_terminal(output_stem, display, Path(directory), Random(seed))
                except TimeoutError as error:
                    print(f"skipped {output_stem.name}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
