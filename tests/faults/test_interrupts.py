"""On any signal at any stage, the command exits silently and leaves no subprocess or temporary file."""

import base64
import json
import signal
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from tests.channels.helpers import write_script
from tests.fake_server import SLOW_BODY, STALL, ModelResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS, has_exited, require_step_reached, retry_on_premature_timeout, wait_until

# Prints a line and blocks, so that the signal arrives at a known point.
BLOCK_FOREVER = """
import time
def block_forever(*_):
    print("there")
    while True: time.sleep(0.01)
"""


@pytest.fixture
def start_command(spawn, dshv_command, tmp_path, monkeypatch):
    """Start the command with its own temporary directory, after running the Python code `prelude`."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))

    def run(*args, prelude=""):
        python_command = [sys.executable, "-uc", f"{prelude}\nfrom dsh_vision.__main__ import main; main()"]
        return spawn(*(python_command if prelude else [dshv_command]), *args)

    return run


@pytest.fixture
def assert_clean_exit(tmp_path, home):
    def run(process, signal_number=signal.SIGINT):
        process.send_signal(signal_number)
        _, stderr = process.communicate(timeout=WAIT_TIMEOUT_SECONDS)
        assert process.returncode == 128 + signal_number, stderr
        assert not [line for line in stderr.splitlines() if "Serving the panel" not in line]
        assert not [*(tmp_path / "temp").iterdir(), *tmp_path.rglob(".dshv-*"), *home.rglob(".dshv-*")]

    return run


@pytest.mark.parametrize("library", ["msgspec", "numpy", "cv2", "onnxruntime"])
def test_signal_during_imports(start_command, assert_clean_exit, screenshot, library):
    process = start_command("ocr", screenshot, "-")  # stdin prevents it from finishing first
    wait_until(lambda: library in Path(f"/proc/{process.pid}/maps").read_text())
    assert_clean_exit(process)


@pytest.mark.parametrize(
    "blocking_code",
    [
        "class Slow:\n    def __del__(self): block_forever()\ndef blocking_code(): Slow()",
        "open('lib.py', 'w').write('import __main__\\ntry: __main__.block_forever()\\nexcept: pass')\n"
        "def blocking_code(): import lib",
    ],
    ids=["in a finalizer", "in an import that swallows it"],
)
def test_signal_where_an_exception_would_be_swallowed(start_command, assert_clean_exit, blocking_code):
    prelude = (
        f"{BLOCK_FOREVER}\n{blocking_code}\nimport dsh_vision.__main__; dsh_vision.__main__._run_app = blocking_code"
    )
    process = start_command(prelude=prelude)
    process.stdout.readline()
    assert_clean_exit(process)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_while_building_the_model(
    start_command, assert_clean_exit, screenshot, tmp_path, monkeypatch, signal_number
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    process = start_command(
        "ocr", screenshot, prelude=f"{BLOCK_FOREVER}\nimport pathlib; pathlib.Path.replace = block_forever"
    )
    process.stdout.readline()
    assert list(tmp_path.glob("cache/dshv/models/.dshv-*/*"))
    assert_clean_exit(process, signal_number)


def test_signal_during_a_pdf_keeps_finished_pages(start_command, assert_clean_exit, dshv, draw_text):
    pages = [draw_text(f"Page {number} of many") for number in range(1, 100)]
    pages[0].save("book.pdf", save_all=True, append_images=pages[1:], resolution=200)
    process = start_command("ocr", "book.pdf", "-")
    process.stdout.readline()
    assert_clean_exit(process)
    assert "Page 1 of" in dshv("cache", "export").stdout


def test_signal_while_rendering_a_page(start_command, assert_clean_exit, draw_text):
    draw_text("One page").save("page.pdf")
    prelude = """
import pypdfium2, time
render = pypdfium2.PdfPage.render
pypdfium2.PdfPage.render = lambda *args, **options: print("there") or time.sleep(1) or render(*args, **options)
"""
    process = start_command("ocr", "page.pdf", "-", prelude=prelude)
    process.stdout.readline()
    assert_clean_exit(process)


def test_signal_while_waiting_for_a_model(
    start_command, assert_clean_exit, screenshot, fake_server, configure_channels
):
    server = fake_server(SLOW_BODY)
    configure_channels(mine=server.make_channel_config())
    process = start_command("glance", screenshot)
    wait_until(lambda: server.requests)
    assert_clean_exit(process)
    assert server.client_disconnected.wait(WAIT_TIMEOUT_SECONDS)


@pytest.fixture
def assert_program_is_killed(assert_clean_exit, configure_channels, tmp_path):
    """Configure a program that never answers. Signal the command once it runs, and expect it to exit too."""
    pid = tmp_path / "pid"
    source = f"os.symlink(str(os.getpid()), {str(pid)!r}); time.sleep(600)"
    configure_channels(mine={"type": "ide", "exe": write_script(tmp_path / "tool", source)})

    def run(process, signal_number=signal.SIGINT):
        wait_until(pid.is_symlink)
        assert_clean_exit(process, signal_number)
        wait_until(lambda: has_exited(int(pid.readlink().name)))

    return run


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGHUP])
def test_signal_while_a_subprocess_runs(start_command, assert_program_is_killed, screenshot, signal_number):
    assert_program_is_killed(start_command("glance", screenshot), signal_number)


def test_signal_while_a_subprocess_runs_for_mcp(start_command, assert_program_is_killed, screenshot):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    process = start_command("mcp", "--timeout", 600)
    for message in [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "glance", "arguments": {"images": [screenshot]}}},
    ]:
        print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)
    assert_program_is_killed(process)


def test_signal_while_a_subprocess_runs_for_the_panel(start_command, assert_program_is_killed, screenshot):
    process = start_command("serve", "--port", 0)
    url = httpx.URL(process.stdout.readline().strip())
    body = json.dumps({"image": base64.b64encode(Path(screenshot).read_bytes()).decode()})
    with closing(HTTPConnection(url.host, url.port)) as connection:
        connection.request("POST", f"/api/vision?{url.query.decode()}", body)
        assert_program_is_killed(process)


@retry_on_premature_timeout
def test_timeout_restarts_for_each_file(
    dshv, screenshot, draw_text, fake_server, configure_channels, timeout_seconds=2
):
    draw_text("Second", "next.png")
    server = fake_server(STALL, ModelResponse("an answer"))
    configure_channels(mine=server.make_channel_config())
    dshv("ocr", screenshot, "next.png")
    prompt = f"What, in {timeout_seconds} s?"  # differs on a retry, which must not be a cache hit
    result = dshv("ocr", screenshot, "next.png", "-p", prompt, "--timeout", timeout_seconds, code=4)
    require_step_reached(len(server.requests) == 2)
    assert result.stderr.count("timed out") == 1 and result.stdout.endswith("an answer\n")
