"""The DSH plugin's client script opens the real panel inside a fake host page."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.waiting import WAIT_TIMEOUT_SECONDS

ROOT = Path(__file__).parents[2]
HOST_PAGE = """<!doctype html><html lang="zh-CN"><meta charset="utf-8"><body><script>
const createElement = (tag, { onClick }, textContent) =>
  Object.assign(document.createElement(tag), { onclick: onClick, textContent })
const slots = {
  inject: (_name, register) => register(),
  register: (_slot, Component) => document.body.append(Component({ sessionId: 's' })),
}
window.__ModuleLoader__ = { load: ({ factory }) => factory(() => ({ createElement })).apply({ slots }) }
</script>"""


@pytest.fixture
def host_url(panel_url):
    class HostHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{HOST_PAGE}".encode())

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{json.dumps({'ok': True, 'value': {'url': panel_url}})}".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), HostHandler) as host:
        threading.Thread(target=host.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}/"
        host.shutdown()


def test_panel_opens_in_the_page_and_keeps_its_state_when_closed(browser, host_url):
    with browser.new_page() as page:
        page.set_default_timeout(WAIT_TIMEOUT_SECONDS * 1000)
        page.goto(host_url)
        page.add_script_tag(path=ROOT / "bridge/dsh/client.js")
        page.get_by_text("视觉面板").click()
        panel = page.frame_locator("dialog iframe")
        expect(panel.locator("#run")).to_have_text("运行")
        panel.locator("#files").set_input_files(ROOT / "docs/sample.png")
        expect(panel.locator("#result")).to_contain_text("Build 4821 failed")
        panel.locator("#stage").press("Escape")
        expect(page.locator("dialog")).to_be_hidden()
        page.get_by_text("视觉面板").click()
        expect(panel.locator(".transcript")).to_be_visible()
