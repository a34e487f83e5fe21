"""Run a subprocess without a shell, within a deadline, and clean up its process tree and temporary files."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from msgspec import Struct

from dsh_vision.channels.types import ChannelError, make_timeout_error
from dsh_vision.cleanup import create_temporary_directory, register_cleanup, unregister_cleanup
from dsh_vision.config import decode_path
from dsh_vision.polling import Deadline

logger = logging.getLogger(__name__)

MAX_OUTPUT_BYTES = 16 << 20
_REAP_TIMEOUT_SECONDS = 2


class ProcessResult(Struct, frozen=True):
    exit_code: int
    stdout: str
    stderr: str


def is_wsl() -> bool:
    return sys.platform == "linux" and ("WSL_DISTRO_NAME" in os.environ or "microsoft" in os.uname().release.lower())


def find_program(name: str) -> Path | None:
    """Find executable `name`. Unlike `shutil.which`, never search the working directory, which may be untrusted."""
    directories = [Path(directory) for directory in os.get_exec_path() if Path(directory).is_absolute()]
    base_paths = (
        [directory / name for directory in directories] if Path(name).name == name else [decode_path(Path, name)]
    )
    extensions = [".exe", ".cmd", ".bat", ""] if sys.platform == "win32" else [""]
    candidates = (Path(f"{base_path}{extension}") for base_path in base_paths for extension in extensions)
    return next((path for path in candidates if os.access(path, os.X_OK) and path.is_file()), None)


@contextmanager
def create_private_directory(parent: Path | None = None) -> Iterator[Path]:
    """Create a temporary directory. Cleanup errors, such as a file locked by another process, are ignored."""
    try:
        with create_temporary_directory("dshv-", parent) as directory:
            yield directory.resolve()
    except OSError as error:
        raise ChannelError(f"writing temporary files: {error}", "Check free space and permissions.") from error


def run_process(
    command: Sequence[str | Path],
    deadline: Deadline,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> ProcessResult:
    """Run `command` to completion. The streams are files, since a descendant could keep a pipe open indefinitely."""
    stage = f"running {Path(command[0]).name}"
    try:
        with (
            tempfile.TemporaryFile() as stdin_file,
            tempfile.TemporaryFile() as stdout_file,
            tempfile.TemporaryFile() as stderr_file,
        ):
            stdin_file.write(stdin.encode(errors="replace"))
            stdin_file.seek(0)
            child = subprocess.Popen(
                command,
                stdin=stdin_file,
                stdout=stdout_file,
                stderr=stderr_file,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
            with _kill_on_exit(child):
                exit_code = _wait_for_exit(child, (stdout_file, stderr_file), deadline, stage)
            logger.debug("%s: exit code %d", stage, exit_code)  # the arguments can contain the prompt
            return ProcessResult(exit_code, _read_output(stdout_file), _read_output(stderr_file))
    except (OSError, ValueError) as error:
        raise ChannelError(f"{stage}: {error}", "Check the channel's `exe` and `args`, and TMPDIR.") from error


def _wait_for_exit(child: subprocess.Popen[bytes], outputs: Sequence[IO[bytes]], deadline: Deadline, stage: str) -> int:
    for interval_seconds in deadline.iter_poll_intervals():
        with suppress(subprocess.TimeoutExpired):
            child.wait(interval_seconds)
        if any(os.fstat(output.fileno()).st_size > MAX_OUTPUT_BYTES for output in outputs):
            cause = f"{stage}: stdout or stderr exceeded {MAX_OUTPUT_BYTES} bytes"
            raise ChannelError(cause, "Check the channel's `exe` and `args`.")
        if child.returncode is not None:
            return child.returncode
    raise make_timeout_error(stage)


def _kill_process_tree(child: subprocess.Popen[bytes]) -> None:
    """Kill descendants by parent, which covers other process groups, and by process group, which covers orphans."""
    if child.poll() is None:
        import psutil

        with suppress(psutil.Error):
            for descendant in psutil.Process(child.pid).children(recursive=True):
                with suppress(psutil.Error):
                    descendant.kill()
        child.kill()
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def _kill_on_exit(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Kill `child` on leaving the context or at interpreter exit. It has its own session, so it gets no signals."""
    kill_process_tree = partial(_kill_process_tree, child)
    register_cleanup(kill_process_tree)
    try:
        yield
    finally:
        kill_process_tree()
        unregister_cleanup(kill_process_tree)
        # Ctrl-C inside `Popen.wait` can leave its lock held, so a wait without a timeout could deadlock.
        with suppress(subprocess.TimeoutExpired):
            child.wait(_REAP_TIMEOUT_SECONDS)


def _read_output(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read().decode("utf-8-sig", errors="replace").strip()
