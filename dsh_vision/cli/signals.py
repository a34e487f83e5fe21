"""Signal handlers and process exit."""

import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

from dsh_vision.cleanup import run_cleanups

INTERRUPTED_EXIT_CODE = 130


def exit_immediately(exit_code: int) -> NoReturn:
    """Run the cleanup callbacks and exit. `sys.exit` would wait for threads that are still running a model."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not interrupt the cleanup
    run_cleanups()
    os._exit(exit_code)


def install_signal_handlers() -> None:
    """Make SIGINT raise, and SIGTERM and SIGHUP clean up, so that no subprocess survives. Ignored signals stay so."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _raise_interrupt)
    sys.unraisablehook = _handle_unraisable
    for name in "SIGTERM", "SIGHUP":
        if (signal_number := getattr(signal, name, None)) and signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, _exit_on_signal)


def exit_immediately_on_sigint() -> None:
    """For a server, whose event loop would otherwise wait for its threads, and so for a slow model."""
    signal.signal(signal.SIGINT, _exit_on_signal)


def cancel_tasks_on_signals() -> None:
    """For the bridge, which must unwind so that the browser saves its login and the state file is updated."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio then cancels its tasks
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


def _exit_on_signal(signal_number: int, _: FrameType | None) -> NoReturn:
    exit_immediately(128 + signal_number)


def _raise_interrupt(_: int, frame: FrameType | None) -> NoReturn:
    """Exit instead during an import, where a library may catch the exception or turn it into an ImportError."""
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            exit_immediately(INTERRUPTED_EXIT_CODE)
        frame = frame.f_back
    raise KeyboardInterrupt


def _handle_unraisable(unraisable: Any) -> None:
    """Exit on a KeyboardInterrupt in a finalizer, which Python would print and ignore."""
    if unraisable.exc_type is KeyboardInterrupt:
        exit_immediately(INTERRUPTED_EXIT_CODE)
    sys.__unraisablehook__(unraisable)
