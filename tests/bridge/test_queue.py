"""The real queue, with the test as its driver and its client. No browser."""

import json
import random
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from dsh_vision.bridge.jobs import JobQueue, Lease
from dsh_vision.bridge.login_state import get_browser_data_directory
from dsh_vision.bridge.protocol import Task
from dsh_vision.bridge.site_config import load_site_config
from dsh_vision.channels import resolve_targets
from dsh_vision.channels.transport import bridge_client
from dsh_vision.config import Config
from dsh_vision.errors import ConfigError
from tests.bridge.fake_doubao import build_evidence, open_long_poll
from tests.waiting import wait_until

IMAGES = [{"b64": "aGk=", "mime": "image/png"}]


@pytest.fixture
def queue(start_bridge):
    return start_bridge("serve", "--port", 0)


@pytest.fixture
def free_port():
    """A free port below the ephemeral range, so that it stays free after the queue releases it."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := random.randrange(20_000, 30_000))):
            return port


def test_dsh_vision_routes_and_bodies(queue):
    http = queue.http
    assert http.get("/pending").text == "null"
    assert http.post("/submit", json={"id": "a", "prompt": "问", "images": IMAGES, "x": 1}).json() == {"id": "a"}
    second = http.post("/submit", json={"image": "aGk="}).json()["id"]
    assert http.get("/job/a").json() == {"status": "pending", "result": None}
    assert http.get("/pending").json() == {"id": "a", "prompt": "问", "images": IMAGES, "model": None}
    assert http.get("/job/a").json()["status"] == "running"
    assert http.post("/result", json={"id": "a", "text": "答"}).json() == {"ok": True}
    assert http.get("/job/a").json() == {"status": "done", "result": {"text": "答"}}
    assert http.get("/pending").json()["images"] == [{"b64": "aGk=", "mime": "image/jpeg"}]
    http.post("/result", json={"id": second, "error": "e" * 5000})
    assert http.get(f"/job/{second}").json()["result"] == {"error": "e" * 4000}

    assert http.post("/submit", json={"id": "a", "images": IMAGES}).status_code == 409
    for invalid_body in b"{}", b"{", b'{"image": "?"}', b'{"images": 3}', b'{"prompt": "\xff"}':
        assert http.post("/submit", content=invalid_body).status_code == 400
    assert http.post("/result", json={"id": "b", "text": ""}).status_code == http.get("/job/b").status_code == 404
    assert http.get("/other").json() == {"error": "not found"}


def test_wrong_secret_browser_requests_and_large_bodies_are_rejected(queue):
    root = queue.url.rpartition("/")[0]
    assert [queue.http.get(f"{root}{path}").status_code for path in ("/pending", "/wrong/pending")] == [404, 404]
    for header in {"Origin": root}, {"Origin": "null"}, {"Host": "page.example"}, {"Sec-Fetch-Site": "cross-site"}:
        assert queue.http.post("/submit", json={"images": IMAGES}, headers=header).status_code == 403
    for large_body in bytes(41 << 20), (bytes(1 << 20) for _ in range(41)):
        assert queue.http.post("/submit", content=large_body).status_code == 413
    assert queue.http.get("/pending").json() is None


def test_url_persists_and_state_file_is_private(start_bridge, dshv, free_port):
    first = start_bridge("serve", "--port", free_port)
    assert stat.S_IMODE(bridge_client.get_state_path().stat().st_mode) == 0o600
    assert "already running" in dshv("bridge", "serve", code=5).stderr
    first.stop()
    assert not bridge_client.load_endpoint().serving
    with socket.create_server(("127.0.0.1", bridge_client.load_endpoint().port)):
        assert "--port" in dshv("bridge", "serve", code=5).stderr
    assert start_bridge("serve").url == first.url


def test_another_process_on_the_port_never_receives_the_secret(start_bridge, free_port):
    queue = start_bridge("serve", "--port", free_port)
    queue.process.kill()
    queue.process.wait()
    endpoint, paths = bridge_client.load_endpoint(), []

    class OtherHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"driver": "ready", "jobs": 0}')

    with HTTPServer(("127.0.0.1", endpoint.port), OtherHandler) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        assert resolve_targets(Config()) == []
    assert len(paths) == 1 and endpoint.secret not in paths[0]


def test_auto_uses_the_bridge_only_while_a_driver_polls(queue, dshv):
    assert resolve_targets(Config()) == []
    assert dshv("bridge", "status", code=4).stdout == "queue    ok\nbrowser  missing\nlogin    unknown\n"
    with open_long_poll(queue, "/driver", "ready", "d"):
        queue.wait_for_state("ready")
        assert [target.name for target in resolve_targets(Config())] == ["web"]
        assert resolve_targets(Config(order=[])) == resolve_targets(Config(), "local") == []
    wait_until(lambda: resolve_targets(Config()) == [])


def test_dsh_vision_driver_can_answer(queue, dshv, image_path):
    queue.http.get("/pending")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(dshv, "glance", image_path, "-p", "Which build?", "--detail", "fast", "--json")
        job = wait_until(lambda: queue.http.get("/pending").json())
        queue.http.post("/result", json={"id": job["id"], "text": json.dumps(build_evidence("4821"))})
    record = json.loads(future.result().stdout)
    assert (record["channel"], record["model"], record["query_answer"]) == ("web", "doubao-web", "4821")
    assert job["prompt"].endswith("Which build?")


def test_job_is_dropped_when_its_client_disconnects(queue):
    with open_long_poll(queue, "/driver", "ready", "d"):
        queue.wait_for_state("ready")
        with open_long_poll(queue, "/submit", {"images": IMAGES}):
            wait_until(lambda: queue.http.get("/status").json()["jobs"] == 1)
        wait_until(lambda: queue.http.get("/status").json()["jobs"] == 0)
    assert queue.http.get("/pending").json() is None


def test_broken_connection_skips_the_grace_period():
    lease = Lease(600)
    with suppress(ConnectionError), lease.hold():
        raise ConnectionError
    assert not lease


def test_a_queue_that_is_slow_to_answer_is_still_found(queue):
    process = psutil.Process(queue.process.pid)
    process.suspend()
    resume_timer = threading.Timer(1.5, process.resume)
    resume_timer.start()
    assert bridge_client.find_running_queue()
    resume_timer.join()


def test_leases_expire_for_dsh_vision_clients_and_drivers(monkeypatch):
    now = [0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    jobs = JobQueue()
    dispatched = jobs.add_job(Task(id="dispatched"), is_blocking=False)
    jobs.add_job(Task(id="abandoned"), is_blocking=False)
    jobs.dispatch_task(jobs.register_driver(""))
    dispatched.client_lease.renew(1000)
    now[0] = 100
    assert (jobs.find_job("abandoned"), jobs.find_job("dispatched").status) == (None, "running")
    jobs.mark_driver_idle("")  # the bridge was restarted
    now[0] = 111
    assert "driver stopped" in jobs.find_job("dispatched").result.error
    now[0] = 142
    assert jobs.find_job("dispatched") is None


def test_commands_without_a_running_bridge(dshv, image_path):
    result = dshv("glance", image_path, "--channel", "web", code=4)
    assert "Build 4821" in result.stdout
    assert "`dshv bridge run`" in result.stderr
    assert json.loads(dshv("bridge", "status", "--json", code=4).stdout)["queue"] == "missing"


def test_missing_playwright_reports_the_install_command():
    script = "import sys; sys.modules['playwright'] = None; from dsh_vision.__main__ import main; main()"
    result = subprocess.run([sys.executable, "-c", script, "bridge", "login"], capture_output=True, text=True)
    assert result.returncode == 5
    assert "dshv[bridge]" in result.stderr and "install" in result.stderr and sys.executable in result.stderr


def test_selector_overrides(home):
    defaults = load_site_config()
    (home / "doubao.toml").write_text("[selectors]\r\nsend = ['text=发送']\r\n", "utf-8-sig")
    assert load_site_config().selectors == defaults.selectors | {"send": ["text=发送"]}
    for invalid_toml in "[selectors]\nsned = []", "[selectors]\nsend = 'a'", "selectors = 1", "urll = ''", "[":
        (home / "doubao.toml").write_text(invalid_toml)
        with pytest.raises(ConfigError, match=r"doubao\.toml"):
            load_site_config()


def test_snap_browser_gets_a_directory_that_is_not_hidden(tmp_path, home):
    (tmp_path / "snap").write_bytes(b"\x7fELF")
    (tmp_path / "chromium").symlink_to("snap")
    (tmp_path / "chromium-browser").write_text('#!/bin/sh\n# Transitional package\nexec /snap/bin/chromium "$@"\n')
    (tmp_path / "google-chrome").write_text('#!/bin/sh\nexec /opt/google/chrome/chrome "$@"\n')
    for name in "chromium", "chromium-browser":
        assert get_browser_data_directory(tmp_path / name) == home / "snap/chromium/common/dshv-bridge"
    assert get_browser_data_directory(tmp_path / "google-chrome") == bridge_client.get_state_directory()
