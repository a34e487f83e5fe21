"""Notes, errors, logs and prompts on stderr. Stdout holds only results."""

import errno
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress

import typer

from dsh_vision.cli.terminal import Style, apply_style, get_terminal_width, wrap_line
from dsh_vision.errors import DshvError, MachineError
from dsh_vision.formatting.text import escape_control_characters

CLOSED_PIPE_EXIT_CODE = 141  # 128 + SIGPIPE, as a shell reports it

_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)
_PREFIX = "dshv: "
_COMMAND_PATTERN = r"`[^`]*`|(?<=\w: )(?:dshv |uv |pipx |\S+ -m pip ).*"
_LOG_FORMAT = "%(relativeCreated)6.0f ms %(name)s: %(message)s"


def print_note(message: str, style: Style = "yellow") -> None:
    first_line, *other_lines = escape_control_characters(message).split("\n")
    lines = [_PREFIX + first_line, *other_lines]
    if width := get_terminal_width(sys.stderr):
        lines[1:] = [" " * len(_PREFIX) + line for line in other_lines]
        lines = [wrap_line(line, width, len(_PREFIX), _COMMAND_PATTERN) for line in lines]
    with suppress(OSError):  # an unwritable stderr must not prevent the result
        print("\n".join(lines).replace(_PREFIX, apply_style(_PREFIX, style, sys.stderr), 1), file=sys.stderr)


def print_error(error: DshvError) -> None:
    print_note(str(error), "red")


def ask_confirmation(question: str) -> bool:
    """Ask a yes-or-no `question` on stderr. End of input means no."""
    try:
        with redirect_stdout(sys.stderr):
            return typer.confirm(escape_control_characters(question))
    except typer.Abort as abort:
        if isinstance(abort.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        print(file=sys.stderr)
        return False


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(super().format(record))


def enable_verbose_logging() -> None:
    """Print dshv's log records. Not those of the root logger: httpx logs full URLs, and httpcore logs headers."""
    logger = logging.getLogger("dsh_vision")
    if logger.level != logging.DEBUG:
        handler = logging.StreamHandler()
        handler.setFormatter(_EscapingFormatter(_LOG_FORMAT))
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
        logger.propagate = False


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn an expected failure into a message and an exit code. A successful exit first flushes stdout."""
    try:
        try:
            yield
        except SystemExit as exit_request:
            if not exit_request.code:
                sys.stdout.flush()
            raise
    except (DshvError, OSError) as exception:
        if _is_closed_pipe(exception):
            sys.exit(CLOSED_PIPE_EXIT_CODE)
        error = _translate_os_error(exception) if isinstance(exception, OSError) else exception
        print_error(error)
        sys.exit(error.exit_code)


def _is_closed_pipe(error: Exception) -> bool:
    """Windows reports a write to a closed pipe as EINVAL."""
    is_einval = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (is_einval and sys.platform == "win32")


def _translate_os_error(error: OSError) -> MachineError:
    """Code that opens a file handles its errors, so one without a filename is from stdout or the working directory."""
    if error.filename is None and error.errno in _WRITE_ERRORS:
        return MachineError(f"Cannot write the output: {error.strerror}.", "Free some space, or send it elsewhere.")
    if error.filename is None and error.errno == errno.ENOENT:
        return MachineError("The working directory no longer exists.", "Change to another.")
    return MachineError(str(error), "Check the permissions and the free space.")
