"""Atomic file replacement."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_vision.cleanup import create_temporary_directory


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success and is deleted on an exception.

    Its temporary directory is also deleted at process exit, so an unfinished thread leaves no file.
    """
    with create_temporary_directory(".dshv-", path.parent) as directory:
        temporary_path = directory / path.name
        yield temporary_path
        temporary_path.replace(path)
