"""Shared fixtures. Each test has its own project and home directories, with no API key or proxy variables."""

import os
import shutil
import signal
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import tomlkit
from PIL import Image, ImageDraw, ImageFont

from tests.fake_server import FakeServer
from tests.waiting import WAIT_TIMEOUT_SECONDS

COMMAND = shutil.which("dshv", path=sysconfig.get_path("scripts"))
CLEARED_SUFFIXES = ("_KEY", "_TOKEN", "_PROXY", "_BASE_URL", "DISPLAY")
CLEARED_PREFIXES = ("DSHV_", "XDG_", "WSL", "ANTIGRAVITY_", "DSH_")

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the command: idle BLAS threads busy-wait


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One cache directory for all tests and workers, so that derived model files are built once."""
    base = tmp_path_factory.getbasetemp()
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(directory))
        yield directory


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, shared_cache):
    directory = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.upper().endswith(CLEARED_SUFFIXES) or name.startswith(CLEARED_PREFIXES):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": directory,
        "USERPROFILE": directory,
        "XDG_CONFIG_HOME": directory / ".config",
        "XDG_DATA_HOME": directory / ".local/share",
        "XDG_STATE_HOME": directory / ".local/state",
        "XDG_CACHE_HOME": shared_cache,
        "DSHV_CONFIG": directory / "config.toml",
    }.items():
        monkeypatch.setenv(name, str(value))
    return directory


@pytest.fixture
def config_file(home):
    """The config file path. The file does not exist until the test writes it."""
    return home / "config.toml"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working directory: the root of a git project."""
    directory = tmp_path / "project"
    (directory / ".git").mkdir(parents=True)
    monkeypatch.chdir(directory)
    return directory


@pytest.fixture(scope="session")
def dshv_command():
    """The path of the installed command, for tests that spawn it directly."""
    return COMMAND


@pytest.fixture
def dshv():
    """Run the installed command and assert its exit `code` (`None` accepts any). Output is decoded to text."""

    def run(*args, code=0, stdin=b"", env=None, cwd=None):
        result = subprocess.run(
            [COMMAND, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env=os.environ | (env or {}),
            cwd=cwd,
            capture_output=True,
            timeout=WAIT_TIMEOUT_SECONDS,
        )
        result.stdout, result.stderr = (
            out.decode().replace(os.linesep, "\n") for out in (result.stdout, result.stderr)
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert code is None or result.returncode == code, result.stderr
        return result

    return run


@pytest.fixture
def spawn():
    """Start a process with text pipes. Its process tree is killed at teardown."""
    processes = []

    def start(*command, **settings):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        preexec_fn = _reset_signal_handlers if os.name == "posix" else None
        processes.append(
            subprocess.Popen([*map(str, command)], encoding="utf-8", preexec_fn=preexec_fn, **pipes | settings)
        )
        return processes[-1]

    yield start
    for process in processes:
        with process:
            kill_process_tree(process)


def _reset_signal_handlers():
    """Restore the default SIGINT and SIGHUP handlers, which background and nohup jobs inherit as ignored."""
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def kill_process_tree(process):
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        process.kill()


@pytest.fixture(scope="session")
def draw_text():
    """Draw text in Pillow's bundled font and return the image, also saving it to `path` if set."""

    def draw(text, path=None, *, size=24, foreground="black", background="white", mode="RGB"):
        style = {"font": ImageFont.load_default(size), "spacing": size // 2}
        _, _, right, bottom = ImageDraw.Draw(Image.new(mode, (1, 1))).multiline_textbbox((0, 0), text, **style)
        image = Image.new(mode, (int(right) + 2 * size, int(bottom) + 2 * size), background)
        ImageDraw.Draw(image).multiline_text((size, size), text, fill=foreground, **style)
        if path:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            image.save(path)
        return image

    return draw


@pytest.fixture
def fake_server():
    """Start a `FakeServer` on loopback that returns `responses` in order."""
    servers = []

    def start(*responses, **settings):
        servers.append(FakeServer(*responses, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def configure_channels(config_file):
    """Write a config whose `order` lists the channels passed as name=table. `settings` holds other top-level keys."""

    def write(settings=None, **tables):
        config_file.write_text(tomlkit.dumps({"order": list(tables), **(settings or {}), "channels": tables}), "utf-8")

    return write
