"""Measurement of whole processes on Linux or macOS, and Markdown output."""

import os
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

DSHV = Path(sys.executable).with_name("dshv")
SAMPLE = Path(__file__).parents[2] / "docs" / "sample.png"
_MAXRSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class CommandResult(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    peak_mb: float  # at least the caller's own memory, which the child inherits
    has_failed: bool


def run_command(command, check=True) -> CommandResult:
    with TemporaryFile() as stderr:
        started_at = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr) as process:
            output = process.stdout.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started_at
        if status and check:
            stderr.seek(0)
            raise SystemExit(f"{' '.join(map(str, command[:6]))} failed:\n{stderr.read().decode()}")
    cpu_seconds, peak_mb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _MAXRSS_UNITS_PER_MB
    return CommandResult("" if status else output, seconds, cpu_seconds, peak_mb, bool(status))


@contextmanager
def enter_empty_project():
    """Change to a temporary project with an empty store and no channels, and yield its path."""
    with TemporaryDirectory() as name:
        project = Path(name).resolve()
        for subdirectory in ".git", "temp":
            (project / subdirectory).mkdir()
        (project / "config.toml").touch(0o600)
        (project / "config.toml").write_text("order = []\n")
        for variable in "DSHV_DB", "PYTHONDONTWRITEBYTECODE":
            os.environ.pop(variable, None)
        os.environ |= {
            "DSHV_CONFIG": str(project / "config.toml"),
            "XDG_DATA_HOME": str(project / "data"),
            "TMPDIR": str(project / "temp"),  # dshv stores a copy of each input that is under TMPDIR
            "ORT_DISABLE_TELEMETRY": "1",
        }
        with chdir(project):
            yield project


def print_header(title, columns):
    print(f"\n### {title}\n")
    print_row(columns)
    print_row(["---"] * len(columns))


def print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_table(title, columns, rows):
    print_header(title, columns)
    for row in rows:
        print_row(row)
