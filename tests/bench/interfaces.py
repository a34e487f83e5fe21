"""One client for each of dshv's interfaces, with the same method: `measure(command, paths) -> Usage`.

The servers and the library run in processes of their own, which stay warm. Their time includes the client's work, such
as base64 and JSON, and their CPU time does not.
"""

import os
import re
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import batched
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec
import psutil
import pybase64
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import dsh_vision
from dsh_vision.images.sources import expand_directory
from dsh_vision.pipeline.request import MAX_IMAGES
from tests.bench.processes import DSHV, run_command

REGION = "top left"


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


class CliClient:
    def __init__(self, _: ExitStack) -> None:
        pass

    def build_arguments(self, command, paths):
        return [command, *paths, *[REGION] * (command == "region")]

    def measure(self, command, paths):
        result = run_command([DSHV, *self.build_arguments(command, paths)])
        return Usage(result.seconds, result.cpu_seconds, result.peak_mb)


class PromptClient(CliClient):
    """`dshv -p`, for which a question is a `glance`."""

    def build_arguments(self, command, paths):
        return ["-p", f"What does it say? @{paths[0]}"]


class WarmClient:
    """A subclass sets `pid` and defines `send_request`. Needs Linux."""

    pid: int

    def measure(self, command, paths, concurrency=1):
        """With a `concurrency` above 1, each of `paths` is a request of its own."""
        process, proc_directory = psutil.Process(self.pid), Path(f"/proc/{self.pid}")
        (proc_directory / "clear_refs").write_text("5")  # resets VmHWM
        started_at, initial_cpu_seconds = time.perf_counter(), sum(process.cpu_times()[:4])
        with ThreadPoolExecutor(concurrency) as pool:
            requests = [[path] for path in paths] if concurrency > 1 else [paths]
            list(pool.map(self.send_request, [command] * len(requests), requests))
        seconds, cpu_seconds = time.perf_counter() - started_at, sum(process.cpu_times()[:4]) - initial_cpu_seconds
        peak_kb = int(re.search(r"VmHWM:\s*(\d+)", (proc_directory / "status").read_text())[1])
        return Usage(seconds, cpu_seconds, peak_kb / 1024)


class McpClient(WarmClient):
    def __init__(self, stack: ExitStack) -> None:
        self._portal = stack.enter_context(start_blocking_portal())
        server = StdioServerParameters(command=str(DSHV), args=["mcp", "--timeout", "600"], env=dict(os.environ))
        self._client = stack.enter_context(self._portal.wrap_async_context_manager(Client(server)))
        (self.pid,) = (child.pid for child in psutil.Process().children() if "mcp" in child.cmdline())

    def send_request(self, command, paths, **continuation):
        names = list(map(str, paths))
        arguments = {"image": names[0], "region": REGION} if command == "region" else {"images": names}
        result = self._portal.call(self._client.call_tool, command, arguments | continuation)
        assert not result.is_error, result
        if match := re.search(r"call again with skip=(\d+)", result.content[-1].text):
            self.send_request(command, paths, skip=int(match[1]))


class HttpClient(WarmClient):
    def __init__(self, stack: ExitStack) -> None:
        server = stack.enter_context(subprocess.Popen([DSHV, "serve", "--port", "0"], stdout=subprocess.PIPE))
        stack.callback(server.terminate)
        self.pid = server.pid
        self._url = server.stdout.readline().decode().strip().replace("/?", "/api/vision?")
        self._client = stack.enter_context(httpx.Client(trust_env=False, timeout=None))

    def send_request(self, command, paths):
        """The route takes no directory, so its files are sent in batches."""
        files = [file for path in paths for file in expand_directory(path)]
        for batch in batched(files, MAX_IMAGES, strict=False):
            images = [pybase64.b64encode_as_string(file.read_bytes()) for file in batch]
            body = msgspec.json.encode({"mode": command, "images": images, "region": REGION})
            self._client.post(self._url, content=body).raise_for_status().json()


class LibraryClient(WarmClient):
    def __init__(self, stack: ExitStack) -> None:
        self._worker = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        self.pid = self._worker.submit(os.getpid).result()

    def send_request(self, command, paths):
        self._worker.submit(run_library_request, command, paths).result()


@cache
def get_session():
    return dsh_vision.Session(timeout=600)


def run_library_request(command, paths):
    request = dsh_vision.Request(command, paths, region=REGION if command == "region" else None)
    assert all(isinstance(result, dsh_vision.Record) for result in dsh_vision.run(request, get_session()))


CLIENT_TYPES = {"CLI": CliClient, "-p": PromptClient, "MCP": McpClient, "HTTP": HttpClient, "library": LibraryClient}
