"""An httpx transport that runs Windows' curl.exe, which gives WSL access to a VPN and to Windows' loopback."""

import logging
import re
from pathlib import Path
from urllib.request import getproxies

import httpx

from dsh_vision.channels.transport import process
from dsh_vision.channels.types import ChannelError
from dsh_vision.http_client import CONNECT_TIMEOUT_SECONDS, is_loopback
from dsh_vision.polling import Deadline

logger = logging.getLogger(__name__)

DEFAULT_CURL_PATH = "/mnt/c/Windows/System32/curl.exe"
_MAX_TIME_MARGIN_SECONDS = 2  # curl needs its own time limit, since a Windows process can survive a kill from WSL
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def find_windows_curl(configured_path: Path | None) -> Path | None:
    """Return `configured_path` or a default location of curl.exe under WSL, and None elsewhere."""
    if not process.is_wsl():
        return None
    if configured_path is None:
        return process.find_program("curl.exe") or process.find_program(DEFAULT_CURL_PATH)
    if curl := process.find_program(str(configured_path)):
        return curl
    raise ChannelError(
        f"connecting through curl.exe: `curl_path` {configured_path} is not an executable file",
        f"Set `curl_path` to a WSL path such as {DEFAULT_CURL_PATH}, or remove it.",
    )


class CurlTransport(httpx.BaseTransport):
    """Passes the request through files in a private directory, so that no key appears on a command line.

    curl runs in that directory and receives relative file names, which need no conversion to Windows paths.
    """

    def __init__(self, curl: Path, deadline: Deadline, max_bytes: int) -> None:
        self._curl = curl
        self._max_bytes = max_bytes
        self._deadline = deadline

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        logger.info("direct connection failed; retrying through %s", self._curl)
        with process.create_private_directory() as directory:
            (directory / "request").write_bytes(request.read())
            lines = (f'{name} = "{value.translate(_ESCAPES)}"\n' for name, value in self._build_options(request))
            (directory / "options").write_text("".join(lines), "utf-8")
            (directory / "reply").touch()
            command = [str(self._curl), "--disable", "--silent", "--show-error", "--globoff", "--config", "options"]
            result = process.run_process(command, self._deadline, cwd=directory)
            if result.exit_code or not result.stdout.isdecimal():
                raise httpx.TransportError(
                    f"curl.exe: {result.stderr.removeprefix('curl: ') or f'exit {result.exit_code}'}"
                )
            last_block = (directory / "headers").read_bytes().strip().split(b"\r\n\r\n")[-1]  # skip proxy headers
            headers = re.findall(rb"(?m)^([\w-]+): *(.*?)\r?$", last_block)
            return httpx.Response(int(result.stdout), headers=headers, content=(directory / "reply").read_bytes())

    def _build_options(self, request: httpx.Request) -> list[tuple[str, str]]:
        options = [
            ("url", str(request.url)),
            ("request", request.method),
            *(("header", f"{name}: {value}") for name, value in request.headers.items()),
            ("header", "Expect:"),
            ("data-binary", "@request"),
            ("dump-header", "headers"),
            ("output", "reply"),
            ("write-out", "%{http_code}"),
            ("connect-timeout", f"{CONNECT_TIMEOUT_SECONDS:.0f}"),
            ("max-time", f"{self._deadline.remaining_seconds + _MAX_TIME_MARGIN_SECONDS:.0f}"),
            ("max-filesize", str(self._max_bytes)),
        ]
        proxies = getproxies()  # a Windows process does not inherit WSL's environment
        if is_loopback(request.url.host):
            options.append(("noproxy", "*"))
        elif proxy := proxies.get(request.url.scheme) or proxies.get("all"):
            options += [("proxy", proxy), ("noproxy", proxies.get("no", ""))]
        return options
