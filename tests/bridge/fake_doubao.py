"""A fake Doubao site on loopback, and a real `dshv bridge` process that is configured to use it."""

import io
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import tomlkit
from PIL import Image

from dsh_vision.atomic_write import write_atomically
from tests.conftest import CLEARED_PREFIXES, CLEARED_SUFFIXES, COMMAND, kill_process_tree
from tests.waiting import WAIT_TIMEOUT_SECONDS, wait_until

PAGE_PATH = Path(__file__).with_name("page.html")
CHUNK_CHARS = 40


def build_evidence(answer):
    return {"query_answer": answer, "complexity": "simple", "base_evidence": {"summary": "一张图"}}


def decode_pixels(data):
    return Image.open(io.BytesIO(data)).convert("RGB").tobytes()


def format_code_block(value):
    return f"好的：\n```json\n{json.dumps(value, ensure_ascii=False)}\n```"


def echo_prompt(question):
    """Stream the last line of the prompt back as the answer."""
    reply = format_code_block(build_evidence(question.prompt.splitlines()[-1]))
    for start in range(0, len(reply), CHUNK_CHARS):
        yield reply[start : start + CHUNK_CHARS]
        time.sleep(0.01)


def open_long_poll(queue, path, body, driver_id=""):
    """Return the request's socket. Closing it simulates the exit of the peer."""
    url, body = httpx.URL(queue.url), json.dumps(body)
    connection = socket.create_connection((url.host, url.port))
    headers = f"Host: {url.host}\r\nPrefer: wait=600\r\nDshv-Driver: {driver_id}\r\nContent-Length: {len(body)}"
    connection.sendall(f"POST {url.path}{path} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
    return connection


class FakeDoubao(ThreadingHTTPServer):
    """`generate_reply` yields the chunks of a reply. `questions` records what was sent.

    `has_uploads` is true from an upload until the next page load.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/chat/"
        self.html = PAGE_PATH.read_text("utf-8")
        self.variant, self.has_signals = "testid", True
        self.load_count, self.has_uploads, self.files = 0, False, []
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self):
        self.generate_reply, self.blocker, self.questions = echo_prompt, None, []
        self.uploads_fail, self.upload_seconds = False, 0.05

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        if self.path.startswith("/chat/"):
            settings = {"VARIANT": site.variant, "HAS_SIGNALS": site.has_signals, "BLOCKER": site.blocker}
            constants = "".join(f"const {name} = {json.dumps(value)};" for name, value in settings.items())
            site.load_count += 1
            site.has_uploads = False
            self._send_chunks([site.html.replace("<script>", f"<script>{constants}", 1)], content_type="text/html")
        else:
            self._send_chunks([json.dumps(site.blocker)])

    def do_POST(self):
        site, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/upload":
            site.has_uploads = True
            site.files.append(body)
            time.sleep(site.upload_seconds)
            self._send_chunks([str(site.files.index(body))], 500 if site.uploads_fail else 200)
        else:
            question = SimpleNamespace(**json.loads(body))
            question.images = [None if index is None else site.files[index] for index in question.uploads]
            site.questions.append(question)
            self._send_chunks(site.generate_reply(question))

    def _send_chunks(self, chunks, status=200, content_type="application/json"):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk.encode())

    def log_message(self, *_):
        pass


class BridgeProcess:
    """`dshv bridge ARGS` with its config and state in `directory`. Its page URL is `site`'s, or a closed port."""

    def __init__(self, directory, *args, site=None, env=None):
        self.directory, self.page_url = directory, site.url if site else "http://127.0.0.1:9/"
        self.env = {"XDG_STATE_HOME": str(directory / "state"), "DSHV_CONFIG": str(directory / "config.toml")}
        directory.mkdir(exist_ok=True)
        self.write_overrides()
        inherited_env = {
            name: value
            for name, value in os.environ.items()
            if not (name.upper().endswith(CLEARED_SUFFIXES) or name.startswith(CLEARED_PREFIXES))
        }
        self._log_path = directory / f"{args[0]}.log"
        with self._log_path.open("wb") as log_file:
            self.process = subprocess.Popen(
                [COMMAND, "bridge", *map(str, args)],
                env=inherited_env | {"HOME": str(directory)} | self.env | (env or {}),
                stdout=subprocess.PIPE,
                stderr=log_file,
                text=True,
            )
        if args[0] != "login" and "--queue" not in args:
            self.url = self.process.stdout.readline().strip()
            assert self.url, self.log
            self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=WAIT_TIMEOUT_SECONDS)

    @property
    def log(self):
        return self._log_path.read_text("utf-8")

    def write_overrides(self, **settings):
        # Atomic, because a partial file would make the driver use the default URL, which is the live site.
        with write_atomically(self.directory / "doubao.toml") as temporary_path:
            defaults = {"url": self.page_url, "patience": WAIT_TIMEOUT_SECONDS}
            temporary_path.write_text(tomlkit.dumps(defaults | settings), "utf-8")

    def wait_for_state(self, state):
        wait_until(lambda: self.http.get("/status").json()["driver"] == state)

    def submit_job(self, prompt, images):
        """Submit a job over HTTP and return its result."""
        job = {"prompt": prompt, "images": [{"b64": image, "mime": "image/png"} for image in images]}
        return self.http.post("/submit", json=job, headers={"Prefer": "wait=600"}).json()["result"]

    def find_browser_process(self):
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "--remote-debugging-pipe" in child.cmdline() and not child.cmdline()[0].endswith("/sh"):
                    return child
        raise AssertionError("no browser is running")

    def stop(self):
        self.process.terminate()
        try:
            self.process.communicate(timeout=WAIT_TIMEOUT_SECONDS)
        finally:
            kill_process_tree(self.process)
        assert "Traceback" not in self.log, self.log
