"""Cleanup callbacks that also run when the command exits without unwinding, as on a signal or with threads running."""

import atexit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_callbacks: list[Callable[[], object]] = []


def register_cleanup(callback: Callable[[], object]) -> None:
    """Call `callback` at exit, unless it is unregistered first."""
    _callbacks.append(callback)


def unregister_cleanup(callback: Callable[[], object]) -> None:
    with suppress(ValueError):
        _callbacks.remove(callback)


@atexit.register
def run_cleanups() -> None:
    """Call the registered callbacks, newest first. A failing callback does not prevent the others."""
    while _callbacks:
        with suppress(Exception):
            _callbacks.pop()()


@contextmanager
def create_temporary_directory(prefix: str, parent: Path | str | None = None) -> Iterator[Path]:
    """Yield a new directory that is deleted when the block ends or the process exits."""
    from tempfile import TemporaryDirectory

    directory = TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    register_cleanup(directory.cleanup)
    try:
        yield Path(directory.name)
    finally:
        directory.cleanup()
        unregister_cleanup(directory.cleanup)
