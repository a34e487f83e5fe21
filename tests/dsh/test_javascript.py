"""Run the plugin's JavaScript unit tests."""

import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.test.mjs")), ids=lambda path: path.name)
def test_node_suite(path):
    result = subprocess.run(["node", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
