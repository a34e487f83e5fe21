"""Discovery is restricted to the fake processes that each test starts."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from dsh_vision.channels.backends import antigravity
from tests.channels.helpers import query, write_script
from tests.waiting import WAIT_TIMEOUT_SECONDS, require_step_reached, retry_on_premature_timeout

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux names a process after its script")

ANSWER_STEP = {"source": "MODEL", "type": "PLANNER_RESPONSE", "status": "DONE"}
TOOL_CALL_STEP = ANSWER_STEP | {"tool_calls": [{"name": "view_file"}], "content": "Let me look."}


@pytest.fixture
def app(tmp_path, home, monkeypatch):
    exe = write_script(
        tmp_path / "language_server_linux", Path(__file__).with_name("fake_language_server.py").read_text()
    )
    processes = []

    class FakeApp:
        channel_config = {"exe": exe}  # noqa: RUF012 - a script's own executable is Python

        def start(self, marker="antigravity"):
            self.token = str(uuid.uuid4())
            flags = ["--extension_server_csrf_token", "0" * 32, "--csrf_token", self.token, "--app_data_dir", marker]
            self.process = subprocess.Popen([exe, *flags], stdout=subprocess.PIPE)
            processes.append(self.process)
            self.port = int(self.process.stdout.readline())

        def set_transcript(self, *steps, file="transcript_full.jsonl"):
            (home / "steps.json").write_text(json.dumps({"file": file, "steps": steps}))

        @property
        def last_request(self):
            return json.loads((home / "request.json").read_text())

    monkeypatch.setattr(psutil, "process_iter", lambda: [psutil.Process(p.pid) for p in processes if p.poll() is None])
    monkeypatch.setattr(antigravity, "IDLE_TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(
        "dsh_vision.channels.backends.antigravity_discovery._PROBE_TIMEOUT_SECONDS", WAIT_TIMEOUT_SECONDS
    )
    fake_app = FakeApp()
    fake_app.set_transcript(TOOL_CALL_STEP, ANSWER_STEP | {"output_tokens": 7, "content": "一只猫"})
    yield fake_app
    for server in processes:
        server.kill()
        server.communicate()


def test_each_model_tier_answers_across_a_restart(app, home, monkeypatch):
    monkeypatch.setenv("ANTIGRAVITY_CONVERSATION_ID", "another")
    for model, tier in ("flash", "flash"), ("gemini-pro", "pro"):
        app.start()
        outcome = query(antigravity=app.channel_config | {"model": model})
        assert (outcome.answer.value, outcome.answer.model, outcome.attempts[0].output_tokens) == ("一只猫", tier, 7)
        assert app.last_request["args"][:3] == ["agentapi", "new-conversation", f"--model={tier}"]
        assert app.last_request["images"] == ["89504e47"]
        assert "ANTIGRAVITY_CONVERSATION_ID" not in app.last_request["env"]
        app.process.kill()
        app.process.wait()
    assert not list((home / ".gemini/dshv").iterdir())
    assert "allowWrite" not in (home / ".gemini/config/projects/dshv.json").read_text()


def test_windsurf_server_is_ignored(app):
    app.start("windsurf")
    assert (
        query(antigravity=app.channel_config).error.cause == "antigravity: looking for Antigravity: it is not running"
    )


def test_stale_environment_address_falls_back_to_discovery(app, monkeypatch, closed_port):
    monkeypatch.setenv("ANTIGRAVITY_LS_ADDRESS", f"127.0.0.1:{closed_port}")
    monkeypatch.setenv("ANTIGRAVITY_CSRF_TOKEN", "stale")
    app.start()
    assert query(antigravity=app.channel_config).answer.value == "一只猫"


def test_failures_name_their_stage(app, home):
    app.start()
    app.set_transcript(TOOL_CALL_STEP, {"source": "SYSTEM", "type": "ERROR_MESSAGE", "content": "out of quota"})
    assert query(antigravity=app.channel_config).error.cause == "antigravity: waiting for the answer: out of quota"
    (home / "signed-out").touch()
    assert (
        'starting a conversation: {"error": "refused [redacted]"}' in query(antigravity=app.channel_config).error.cause
    )


@retry_on_premature_timeout
def test_missing_answer_times_out(app, home, timeout_seconds=1.5):
    app.start()
    app.set_transcript(TOOL_CALL_STEP)
    cause = query(antigravity=app.channel_config, timeout_seconds=timeout_seconds).error.cause
    require_step_reached("no transcript" not in cause and (home / "request.json").exists())
    assert cause == "antigravity: waiting for the answer: timed out"


def test_truncated_answer_is_flagged(app):
    app.start()
    app.set_transcript(ANSWER_STEP | {"content": "a <truncated 9 bytes> cat"}, file="transcript.jsonl")
    assert query(antigravity=app.channel_config).answer.reply.is_truncated


def test_discovery_from_wsl(app, home, bin_directory, monkeypatch):
    app.start()
    monkeypatch.setattr(psutil, "process_iter", list)
    monkeypatch.setenv("WSL_DISTRO_NAME", "Test")
    monkeypatch.setenv("WSLENV", "THEIRS/p")
    listener = {
        "exe": "C:" + app.channel_config["exe"].replace("/", "\\"),
        "command": f'"C:\\Programs\\Antigravity\\language_server.exe" --csrf_token {app.token}',
        "port": app.port,
        "home": "C:" + str(home).replace("/", "\\"),
    }
    write_script(bin_directory / "powershell.exe", f"print({json.dumps([listener])!r})")
    write_script(
        bin_directory / "wslpath",
        r"_, to, path = sys.argv; print('C:' + path if to == '-m' else path[2:].replace('\\', '/'))",
    )
    assert query(antigravity={}).answer.value == "一只猫"
    assert "](file:///C%3A/" in app.last_request["args"][-1]
    assert (
        app.last_request["env"]["WSLENV"]
        == "ANTIGRAVITY_LS_ADDRESS:ANTIGRAVITY_CSRF_TOKEN:ANTIGRAVITY_PROJECT_ID:THEIRS/p"
    )
