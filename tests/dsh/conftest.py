from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.dsh.harness import Harness


@pytest.fixture
def dsh_home(home):
    return home / ".dsh"


@pytest.fixture
def harness(fake_server, dsh_home, project, tmp_path_factory, monkeypatch):
    pytest.importorskip("deepseek_harness", reason="`uv sync --group dsh` installs DeepSeek Harness")
    # DSH would otherwise unpack 100 MB of native modules into each test's home.
    monkeypatch.setenv("PKG_NATIVE_CACHE_PATH", str(tmp_path_factory.getbasetemp() / "dsh-native"))
    return Harness(fake_server, dsh_home, project)


@pytest.fixture
def outside_directory():
    """A directory outside the sandbox. `tmp_path` is not, because the sandbox allows the temp directory."""
    with TemporaryDirectory(dir="/var/tmp") as directory:
        yield Path(directory).resolve()


@pytest.fixture
def screenshot(draw_text, project):
    draw_text("Build 4821 failed\nThe upload stopped\nTotal 93.50", project / "shot.png")
    return project / "shot.png"
