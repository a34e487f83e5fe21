import os
import socket

import pytest

from dsh_vision.channels import retry


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(retry, "BACKOFF_SECONDS", (0.01, 0.02))


@pytest.fixture(autouse=True)
def simulated_wsl_detection(monkeypatch):
    """Disable WSL detection unless the test sets WSL_DISTRO_NAME, so that no real Windows program runs."""
    monkeypatch.setattr("dsh_vision.channels.transport.process.is_wsl", lambda: "WSL_DISTRO_NAME" in os.environ)


@pytest.fixture
def bin_directory(tmp_path, monkeypatch):
    """A directory prepended to PATH."""
    directory = tmp_path / "程序 bin"
    directory.mkdir()
    monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")
    return directory


@pytest.fixture
def closed_port():
    """A bound port that refuses connections."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield bound_socket.getsockname()[1]
