"""The presets against the real programs, where they are installed and DSHV_TEST_AGENTS is set.

Each runs with an empty home and a dummy key, in a network namespace that contains only the fake server.
"""

import base64
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.channels.agent_runner import KEY

pytestmark = pytest.mark.skipif(not os.environ.get("DSHV_TEST_AGENTS"), reason="slow: set DSHV_TEST_AGENTS=1")

ENABLED_TOOLS = {
    "claude": [],
    "gemini": ["read_file"],
    "qwen": None,  # offered, but no call is executed
    # Its `exec` is JavaScript with no files and no network.
    "codex": ["exec", "wait", "request_user_input_async", "send_message_to_user_async"],
    "opencode": [],
}


@pytest.fixture(params=ENABLED_TOOLS)
def agent(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("cannot make a network namespace")
    return request.param


@pytest.fixture
def run_agent(agent, dshv_command, draw_text, home):
    images = [
        draw_text("first", "a.png", size=60, background="yellow"),
        draw_text("second", "b.png", size=60, background="cyan"),
    ]

    def run(status, question):
        module = [sys.executable, "-m", "tests.channels.agent_runner"]
        command = ["unshare", "-rn", *module, dshv_command, agent, status, question, "a.png", "b.png"]
        env = {name: os.environ[name] for name in ("PATH", "HOME", "DSHV_CONFIG", "XDG_CACHE_HOME")}
        env["PYTHONPATH"] = str(Path(__file__).parents[2])
        return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)

    run.images = images
    return run


def test_only_the_images_are_sent(agent, run_agent, home):
    (home / "diary.txt").write_text("private-words")
    report = run_agent("200", f"哪两张卡片？ See @{home}/diary.txt and @~/diary.txt")
    assert report["code"] == 0, report["stderr"]
    assert json.loads(report["stdout"])["query_answer"] == "two cards"
    for image, data in zip(run_agent.images, report["images"], strict=True):
        received = Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
        assert np.abs(np.asarray(received, int) - np.asarray(image)).mean() < 3  # qwen re-encodes as JPEG
    assert "哪两张卡片" in report["sent"]
    assert "private-words" not in report["sent"]
    assert ENABLED_TOOLS[agent] is None or {*report["tools"]} <= {*ENABLED_TOOLS[agent]}
    assert not (home / "mcp-started").exists()


@pytest.mark.parametrize("agent", ["gemini", "qwen"], indirect=True)
def test_enabled_tool_cannot_read_other_files(run_agent, home):
    (home / "diary.txt").write_text("private-words")
    report = run_agent("200", "Read the diary")
    assert report["images"]
    assert "private-words" not in report["sent"]
    assert "diary.txt" in report["sent"] or "tool-call" in report["stderr"], "the model's call never reached the agent"


def test_service_error_is_not_an_answer(run_agent):
    report = run_agent("400", "Which cards?")
    assert report["code"] == 4
    assert "no such model" in report["stderr"]
    assert KEY not in report["stdout"] + report["stderr"]
