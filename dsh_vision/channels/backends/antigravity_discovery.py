"""Find Antigravity's running language servers. Their port and token change whenever the app starts."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from dsh_vision.channels.transport import process
from dsh_vision.channels.types import ChannelError
from dsh_vision.polling import Deadline

_PROCESS_NAME_PREFIX = "language_server"
_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME_HEADER_BYTES = 9
_SETTINGS_FRAME_TYPE = b"\x04"
_PROBE_TIMEOUT_SECONDS = 1.5
_DEFAULT_POWERSHELL_PATH = "/mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe"

# The equivalent of `_discover_native_servers`, run on Windows because WSL usually cannot reach Windows' loopback.
WINDOWS_SCRIPT = """
[Console]::OutputEncoding = [Text.Encoding]::UTF8
$preface = [Text.Encoding]::ASCII.GetBytes(('PRI * HTTP/2.0', '', 'SM', '', '') -join [string]::new([char[]](13, 10)))
$session = (Get-Process -Id $PID).SessionId
$found = foreach ($server in Get-CimInstance Win32_Process -Filter 'Name LIKE ''language_server%''') {
    if ($server.CommandLine -notmatch 'antigravity' -or $session -notin 0, $server.SessionId) { continue }
    foreach ($listener in Get-NetTCPConnection -State Listen -OwningProcess $server.ProcessId -ErrorAction Ignore) {
        $client = [Net.Sockets.TcpClient]::new()
        try {
            $client.Connect('127.0.0.1', $listener.LocalPort)
            $client.ReceiveTimeout = 1500
            $client.GetStream().Write($preface, 0, $preface.Length)
            if ((1..4 | ForEach-Object { $client.GetStream().ReadByte() })[3] -eq 4) {
                @{exe = $server.ExecutablePath; command = $server.CommandLine; port = $listener.LocalPort; home = $HOME}
                break
            }
        } catch {} finally { $client.Close() }
    }
}
ConvertTo-Json -Compress -InputObject @($found)
"""


class LanguageServer(msgspec.Struct, frozen=True):
    """`app_dir` contains the conversations. `on_windows` is true for a Windows process discovered from WSL."""

    exe: str
    address: str
    token: str
    app_dir: Path
    on_windows: bool = False

    def get_file_uri(self, path: Path, deadline: Deadline) -> str:
        """Return the URI of `path` on the server's operating system."""
        if not self.on_windows:
            return path.as_uri()
        windows_path = quote(_run_wslpath("-m", str(path), deadline))
        return f"file:{windows_path}" if windows_path.startswith("//") else f"file:///{windows_path}"


class _WindowsListener(msgspec.Struct):
    exe: str
    command: str
    port: int
    home: str


def discover_servers(deadline: Deadline) -> Iterator[LanguageServer]:
    """Yield the server named in the environment of an Antigravity terminal, then each one owned by this user."""
    address, token = (os.environ.get(f"ANTIGRAVITY_{name}", "") for name in ("LS_ADDRESS", "CSRF_TOKEN"))
    if address and token:
        app_dir = _parse_app_directory(Path.home(), "")
        yield LanguageServer(
            os.environ.get("ANTIGRAVITY_AGENTAPI_EXE", str(app_dir / "bin/agentapi")), address, token, app_dir
        )
    yield from _discover_native_servers(deadline)
    if process.is_wsl():
        yield from _discover_windows_servers(deadline)


def _discover_native_servers(deadline: Deadline) -> Iterator[LanguageServer]:
    import psutil

    user = psutil.Process().username()
    for candidate in psutil.process_iter():
        with suppress(psutil.Error):
            # Another user's process must not receive images or supply an executable path.
            if not candidate.name().startswith(_PROCESS_NAME_PREFIX) or candidate.username() != user:
                continue
            command = " ".join(candidate.cmdline())
            if not (token := _parse_csrf_token(command)):
                continue
            ports = {
                connection.laddr.port
                for connection in candidate.net_connections("tcp")
                if connection.status == psutil.CONN_LISTEN
            }
            if port := next((port for port in sorted(ports) if _is_grpc_port(port, deadline)), None):
                yield LanguageServer(
                    candidate.exe(), f"http://127.0.0.1:{port}", token, _parse_app_directory(Path.home(), command)
                )


def _discover_windows_servers(deadline: Deadline) -> Iterator[LanguageServer]:
    if not (powershell := process.find_program("powershell.exe") or process.find_program(_DEFAULT_POWERSHELL_PATH)):
        return
    result = process.run_process([powershell, "-NoProfile", "-NonInteractive", "-Command", WINDOWS_SCRIPT], deadline)
    try:
        listeners = msgspec.json.decode(result.stdout, type=list[_WindowsListener | None])
    except msgspec.DecodeError as error:
        cause = f"looking for Antigravity on Windows: {result.stderr or error}"
        raise ChannelError(cause, "Check that WSL can run powershell.exe.") from error
    for listener in listeners:
        if listener and (token := _parse_csrf_token(listener.command)):
            exe, home = (_run_wslpath("-u", path, deadline) for path in (listener.exe, listener.home))
            yield LanguageServer(
                exe,
                f"http://127.0.0.1:{listener.port}",
                token,
                _parse_app_directory(Path(home), listener.command),
                True,
            )


def _parse_csrf_token(command: str) -> str:
    """Return the CSRF token in `command`, or "" unless it is Antigravity's: Windsurf's server has the same name."""
    match = re.search(r"\s--csrf_token[ =]\"?([\w-]+)", command)
    is_antigravity = re.search(r"(?i)--app_data_dir[ =]\"?antigravity|^(?:(?! --).)*antigravity", command)
    return match[1] if match and is_antigravity else ""


def _parse_app_directory(home: Path, command: str) -> Path:
    match = re.search(r"--app_data_dir[ =]\"?([\w-]+)", command)
    return home / ".gemini" / (match[1] if match else "antigravity")


def _is_grpc_port(port: int, deadline: Deadline) -> bool:
    """Whether `port` answers the HTTP/2 preface with a SETTINGS frame, which only the plaintext gRPC port does."""
    timeout_seconds = min(_PROBE_TIMEOUT_SECONDS, deadline.socket_timeout_seconds)
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout_seconds) as connection:
        connection.sendall(_HTTP2_PREFACE)
        return connection.recv(_FRAME_HEADER_BYTES)[3:4] == _SETTINGS_FRAME_TYPE
    return False


def _run_wslpath(direction: str, path: str, deadline: Deadline) -> str:
    result = process.run_process([process.find_program("wslpath") or "/usr/bin/wslpath", direction, path], deadline)
    if result.exit_code:
        raise ChannelError(f"translating {path}: {result.stderr}", "Check that its drive is mounted in WSL.")
    return result.stdout
