import json
import os
import sys
from pathlib import Path

import pytest

from dsh_vision.channels.transport import process
from tests.channels.helpers import KEY, query, write_script
from tests.waiting import has_exited, require_step_reached, retry_on_premature_timeout, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the fake programs are scripts")

ECHO_SOURCE = """
files = {name: open(name, 'rb').read(4).hex() for name in os.listdir()}
mode = os.stat('..').st_mode & 0o777
print(json.dumps({'args': sys.argv[1:], 'stdin': sys.stdin.read(), 'files': files, 'cwd': os.getcwd(), 'mode': mode}))
"""
PROCESS_TREE_SOURCE = """
import subprocess
sleeper = [sys.executable, '-c', 'import time; time.sleep(600)']
children = [subprocess.Popen(sleeper, start_new_session=own) for own in (False, True)]
open(sys.argv[1] + '.new', 'w').write(json.dumps([os.getcwd(), os.getpid(), *(child.pid for child in children)]))
os.rename(sys.argv[1] + '.new', sys.argv[1])
print('half an answer', flush=True)
time.sleep(600)
"""


@pytest.fixture
def make_tool(bin_directory):
    return lambda source, name="tool", **channel_config: (
        {"type": "ide", "exe": write_script(bin_directory / name, source)} | channel_config
    )


def test_default_invocation_and_private_directory(make_tool):
    text = 'What is "$(touch x)" {model}?\n这是什么'
    report = json.loads(
        query(primary=make_tool(ECHO_SOURCE, image_ref="@{path}"), text=text, labels=["", ""]).answer.value
    )
    directory = report["cwd"]
    assert report["args"] == ["-p", f"{text}\n\nImages:\n1. @{directory}/image-1.png\n2. @{directory}/image-2.png"]
    assert report["files"] == {"image-1.png": "89504e47", "image-2.png": "89504e47"}
    assert (report["stdin"], report["mode"]) == ("", 0o700)
    assert not Path(directory).exists()


def test_templates(make_tool):
    channel_config = make_tool(ECHO_SOURCE, args="""run  "a b" --m='{model}' C:\\x "" --image={image}""", model="big")
    report = json.loads(query(primary=channel_config, labels=["Before", "After"]).answer.value)
    images = [f"--image={report['cwd']}/image-{number}.png" for number in (1, 2)]
    assert report["args"] == ["run", "a b", "--m=big", "C:\\x", "", *images]
    assert report["stdin"].startswith("What is it?\n\nWhat the images are:\n1: Before\n2: After\n")


def test_prompt_escapes_mentions_and_options(make_tool):
    report = json.loads(query(primary=make_tool(ECHO_SOURCE), text="--yes @/etc/hosts。@a me@example.org").answer.value)
    assert report["args"][1].startswith("Question:\n--yes ＠/etc/hosts。＠a me@example.org")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("print('a cat'); sys.exit('bad ' + os.environ['OTHER_KEY'])", "running tool: exit code 1: bad [redacted]"),
        ("pass", "invalid reply: empty"),
        ("while True: print('x' * 999)", "running tool: stdout or stderr exceeded 10000 bytes"),
    ],
)
def test_failures(make_tool, monkeypatch, source, cause):
    monkeypatch.setenv("OTHER_KEY", KEY)
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 10_000)
    assert query(primary=make_tool(source)).error.cause == f"primary: {cause}"


@retry_on_premature_timeout
def test_timeout_kills_the_process_tree(make_tool, tmp_path, timeout_seconds=1):
    outcome = query(
        primary=make_tool(PROCESS_TREE_SOURCE, args=[str(tmp_path / "pids")]), timeout_seconds=timeout_seconds
    )
    require_step_reached((tmp_path / "pids").exists())
    assert outcome.error.cause == "primary: running tool: timed out"
    _, *pids = json.loads((tmp_path / "pids").read_text())
    assert wait_until(lambda: all(map(has_exited, pids)))


def test_terminating_dshv_kills_the_process_tree(make_tool, tmp_path, configure_channels, spawn, dshv_command):
    configure_channels(primary=make_tool(PROCESS_TREE_SOURCE, args=[str(tmp_path / "pids")]))
    dshv = spawn(dshv_command, "channel", "test")
    wait_until((tmp_path / "pids").exists)
    dshv.terminate()
    dshv.wait()
    directory, *pids = json.loads((tmp_path / "pids").read_text())
    assert wait_until(lambda: all(map(has_exited, pids)))
    assert not Path(directory).exists()


def test_descendant_holding_stdout_does_not_block(make_tool):
    source = "import subprocess; print(subprocess.Popen(['sleep', '600']).pid)"
    pid = int(query(primary=make_tool(source)).answer.value)
    assert wait_until(lambda: has_exited(pid))


def test_dshv_is_not_its_own_channel(make_tool, bin_directory, dshv_command, configure_channels):
    (bin_directory / "alias").symlink_to(dshv_command)
    for channel_config in (
        {"exe": "dshv"},
        {"exe": "alias"},
        {"exe": sys.executable, "args": "-m dsh_vision -p {prompt}"},
    ):
        assert "its own channel" in query(primary={"type": "ide"} | channel_config).error.cause
    wrapper = make_tool(f"os.execv({dshv_command!r}, ['dshv', 'channel', 'test'])")
    configure_channels(primary=wrapper)
    assert "its own channel" in query(primary=wrapper).error.cause


def test_working_directory_is_not_searched_for_programs(project, monkeypatch):
    write_script(project / "planted", "print('a cat')")
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    for exe in "planted", "./planted":
        assert "no such program" in query(primary={"type": "ide", "exe": exe}).error.cause


def test_agy_workspace_is_the_image_directory(make_tool):
    source = "print(json.dumps({'response': json.dumps([sys.argv[1:], os.getcwd()])}))"
    arguments, working_directory = json.loads(query(agy=make_tool(source)).answer.value)
    assert arguments[arguments.index("--add-dir") + 1] == working_directory
    assert f"{working_directory}/image-1.png" in arguments[-1]


def test_a_batch_file_gets_its_prompt_on_stdin_only(make_tool):
    assert "cmd.exe" in query(primary=make_tool(ECHO_SOURCE, "tool.cmd")).error.cause
    assert query(primary=make_tool(ECHO_SOURCE, "tool.cmd", args="-p")).answer


@pytest.mark.parametrize(
    ("agent", "events", "outcome"),
    [
        ("claude", [{"type": "result", "result": "a cat"}], "ok"),
        ("claude", [{"type": "result", "is_error": True, "result": "Not logged in"}], "Not logged in"),
        ("qwen", [[{"type": "system"}, {"type": "result", "result": "a cat"}]], "ok"),
        ("qwen", [[{"type": "result", "result": "[API Error: 401]"}]], "401"),
        ("gemini", [{"response": "a cat", "stats": {"tools": {"totalSuccess": 1}}}], "ok"),
        ("gemini", [{"response": "a wolf", "stats": {"tools": {"totalSuccess": 0}}}], "without opening"),
        ("codex", [{"item": {"type": "agent_message", "text": "a cat"}}, {"type": "turn.completed"}], "ok"),
        ("codex", [{"type": "turn.failed", "error": {"message": "no quota"}}], "no quota"),
        ("agy", [{"status": "SUCCESS", "response": "a cat"}], "ok"),
        ("agy", [{"status": "TIMEOUT", "response": "a c"}], "TIMEOUT"),
        ("agy", [{"status": "SUCCESS", "response": "a cat", "denied_actions": []}], "ok"),
        (
            "agy",
            [{"status": "SUCCESS", "response": "a wolf", "denied_actions": [{"action": "read_file"}]}],
            "read_file",
        ),
        ("agy", [], "empty"),
    ],
)
def test_agent_output_parsing(make_tool, agent, events, outcome):
    stdout = "\n".join(["[notice] an update is out", *map(json.dumps, events)])
    result = query(**{agent: make_tool(f"print({stdout!r})")})
    assert outcome in result.attempts[0].outcome
    assert (result.answer and result.answer.value) == ("a cat" if outcome == "ok" else None)
