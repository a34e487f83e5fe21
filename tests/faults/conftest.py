import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.waiting import WAIT_TIMEOUT_SECONDS


def pytest_runtest_setup():
    if sys.platform != "linux":
        pytest.skip("fault injection uses Linux's devices, limits and namespaces")


@pytest.fixture
def screenshot(draw_text):
    draw_text("Disk is full", "shot.png")
    return "shot.png"


@pytest.fixture
def run_shell(dshv_command, monkeypatch):
    """Run a shell script that calls `dshv`. `unshare` holds that program's options, if it is needed."""
    monkeypatch.setenv("PATH", str(Path(dshv_command).parent), prepend=os.pathsep)

    def run(script, code=0, unshare=""):
        prefix = ["unshare", *unshare.split()] if unshare else []
        if prefix and subprocess.run([*prefix, "true"], capture_output=True).returncode:
            pytest.skip("needs user namespaces")
        result = subprocess.run(
            [*prefix, "bash", "-c", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=WAIT_TIMEOUT_SECONDS,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert code is None or result.returncode == code, result.stderr
        return result

    return run
