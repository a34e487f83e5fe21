"""The plugin runs the Doubao bridge: real DSH, real Chromium and the fake Doubao page."""

import shutil
from contextlib import closing

import psutil
import pytest

from dsh_vision.bridge.login_state import write_state_file
from dsh_vision.channels.transport import bridge_client
from tests.bridge.fake_doubao import BridgeProcess, FakeDoubao, build_evidence, decode_pixels, format_code_block
from tests.browser import CHROMIUM
from tests.conftest import COMMAND
from tests.waiting import WAIT_TIMEOUT_SECONDS, has_exited, wait_until


def save_endpoint_with_any_port():
    """Keep the queue off the default port, which a developer's own bridge may be using."""
    write_state_file(bridge_client.get_state_path(), bridge_client.QueueEndpoint(0, "test-secret"))


def log_in(site, home, spawn):
    """Run `dshv bridge login` on a virtual display, log in on the fake page, and close the window."""
    site.blocker = "login"
    display = spawn("Xvfb", "-displayfd", 1, "-noreset", stderr=None)
    env = {"DISPLAY": f":{display.stdout.readline().strip()}", "XDG_STATE_HOME": str(home / ".local/state")}
    login = BridgeProcess(home, "login", "--browser", CHROMIUM, site=site, env=env)
    try:
        wait_until(lambda: "Log in to Doubao" in login.log)
        site.blocker = None
        wait_until(lambda: "You can close" in login.log)
        login.find_browser_process().terminate()
        assert login.process.wait(WAIT_TIMEOUT_SECONDS) == 0
    finally:
        login.stop()
        display.terminate()  # SIGKILL would leave its socket behind
        display.wait()


@pytest.mark.skipif(not (CHROMIUM and shutil.which("Xvfb")), reason="needs chromium and Xvfb")
def test_login_is_the_only_step_and_nothing_is_sent_before_it(harness, dshv, screenshot, draw_text, home, spawn):
    earlier_processes = set(psutil.Process().children(recursive=True))  # of other tests' shared fixtures
    dshv("dsh", "install")
    draw_text("Second image", photo := screenshot.with_name("photo.png"))
    with closing(FakeDoubao()) as site:
        site.generate_reply = lambda _: [format_code_block(build_evidence("A red bicycle."))]
        (home / "doubao.toml").write_text(f'url = "{site.url}"')
        with harness.start_dsh() as dsh:
            assert "Build 4821" in harness.run_turn(dsh.start_session(), "What is it?", screenshot).text
        assert site.load_count == 0 and not bridge_client.load_endpoint()

        log_in(site, home, spawn)
        save_endpoint_with_any_port()
        with harness.start_dsh() as dsh:
            assert "A red bicycle." in harness.run_turn(dsh.start_session(), "What is it?", photo).text
            processes = set(psutil.Process().children(recursive=True)) - earlier_processes
        assert [list(map(decode_pixels, question.images)) for question in site.questions] == [
            [decode_pixels(photo.read_bytes())]
        ]
        wait_until(lambda: all(has_exited(process.pid) for process in processes))
    assert not bridge_client.load_endpoint().serving

    bridge = spawn(COMMAND, "bridge", "autostart")
    assert bridge.stdout.readline() == "ready\n"
    assert "Deleted" in dshv("bridge", "logout").stdout
    assert bridge.wait(WAIT_TIMEOUT_SECONDS) == 0
    assert dshv("bridge", "autostart").stdout == ""


def test_under_wsl_only_the_queue_starts(harness, dshv, screenshot, monkeypatch):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    assert "--doubao" in dshv("dsh", "install").stderr
    with harness.start_dsh() as dsh:
        session = dsh.start_session()
        harness.run_turn(session, "Read it.", screenshot)
        assert not bridge_client.load_endpoint()

        save_endpoint_with_any_port()
        assert bridge_client.load_endpoint().url in dshv("dsh", "install", "--doubao").stdout
        harness.run_turn(session, "Read it again.", screenshot)
        assert bridge_client.find_running_queue()[1] == bridge_client.QueueStatus(driver=None, jobs=0)
    wait_until(lambda: not bridge_client.load_endpoint().serving)
