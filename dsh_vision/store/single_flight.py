"""A lock by name across processes and threads, so that concurrent identical questions reach a model once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from dsh_vision.polling import Deadline
from dsh_vision.store.location import create_private_directory, get_data_directory


@contextmanager
def hold_lock(name: str, deadline: Deadline) -> Iterator[None]:
    """Wait until `deadline` for the lock, then run the block with or without it: the lock is only an optimization."""
    from filelock import FileLock, Timeout

    path = get_data_directory() / "locks" / sha256(name.encode(errors="replace")).hexdigest()[:32]
    with ExitStack() as stack:
        with suppress(OSError):
            create_private_directory(path.parent)
            lock = FileLock(path, thread_local=False)
            for interval_seconds in deadline.iter_poll_intervals():
                with suppress(Timeout):
                    lock.acquire(interval_seconds)
                    stack.callback(_remove_lock_file, path)
                    stack.callback(lock.release)
                    break
        yield


def _remove_lock_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
