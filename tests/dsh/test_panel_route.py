"""The server side of the panel button, on real DSH. This build serves its web page but cannot render it."""

import os
import re
import shutil
import sysconfig

import httpx
import psutil

from tests.waiting import WAIT_TIMEOUT_SECONDS, has_exited, wait_until


def test_route_starts_one_panel_that_exits_with_dsh(harness, dshv, spawn, dsh_home):
    dshv("dsh", "install")
    command = [shutil.which("dsh", path=sysconfig.get_path("scripts")), "web", "--no-open", "--port", "0"]
    env = os.environ | {
        "DSH_HOME": str(dsh_home),
        "DSH_TELEMETRY_DISABLED": "1",
        "DEEPSEEK_BASE_URL": harness.server.url,
    }
    payload = {"sessionId": "none-yet"}
    dsh = spawn(*command, env=env, stderr=None)
    login_url = next(match[0] for line in dsh.stdout if (match := re.search(r"http://\S+", line)))
    route = httpx.URL(login_url).join("/api/dshv")
    with httpx.Client(follow_redirects=True, timeout=WAIT_TIMEOUT_SECONDS, headers={"Connection": "close"}) as client:
        wait_until(lambda: "dshv-dsh-plugin" in client.get(login_url).text)
        assert httpx.post(route, json=payload, timeout=WAIT_TIMEOUT_SECONDS).status_code == 401
        first, second = (client.post(route, json=payload).json()["value"]["url"] for _ in range(2))
        assert first == second and "<title>dshv" in client.get(first).text
    children = psutil.Process(dsh.pid).children(recursive=True)
    dsh.terminate()
    wait_until(lambda: children and all(has_exited(item.pid) for item in children))
