"""The pipeline's interface to the store, in which a storage failure is a warning instead of an exception."""

import logging
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager

from dsh_vision.errors import StoreError
from dsh_vision.evidence import Record
from dsh_vision.polling import Deadline
from dsh_vision.store import image_paths, measurements
from dsh_vision.store.database import BusyError
from dsh_vision.store.image_files import ImageFiles
from dsh_vision.store.location import is_tracked_by_git
from dsh_vision.store.records import Store, assign_id_and_time
from dsh_vision.store.signatures import Signer, ensure_secret

logger = logging.getLogger(__name__)

_BUSY_BACKOFF_SECONDS = 60  # after a lock timeout, so that a batch does not wait again for each image


class Cache:
    """Wraps a `Store`, and never raises for a read-only, full, corrupt or locked one.

    `warn` is called once for each distinct failure.

        cache = Cache(Store(), warn)
        if not (record := cache.lookup_record(key)):
            with cache.lock_key(key, deadline):
                record = cache.lookup_record(key) or cache.save_record(compute(), key)

    Resolving `@ID` has no fallback, so it uses `Store.get_images`, which raises.
    """

    def __init__(self, store: Store, warn: Callable[[str], None]) -> None:
        self.store = store
        self._warn = warn
        self._reported_warnings: set[str] = set()
        self._retry_at = 0.0
        self._is_known_untracked = False

    def lookup_record(self, key: str) -> Record | None:
        """Return the newest record for `key`, with `cache_hit` set. Writes nothing."""
        record = self._run_or_warn(lambda: self.store.lookup_record(key))
        logger.debug("Cache %s for key %.12s in %s", "hit" if record else "miss", key, self.store.path)
        return record

    def save_record(
        self, record: Record, key: str | None = None, new_measurements: Mapping[bytes, bytes] | None = None
    ) -> Record:
        """Store `record` and return it with its `id` and `created_at`, even if storing failed.

        Without a `key` the record is never a cache hit. Image paths may be relative. `new_measurements` are written in
        the same transaction, because the commit dominates the cost of saving.
        """
        record = assign_id_and_time(record)
        self._run_or_warn(ensure_secret)
        self._write_or_warn(lambda: self.store.save_record(record, key, new_measurements or {}))
        return record

    def add_image_paths(self, record: Record) -> None:
        """Register the current image paths of a cache hit, so that `@ID` and search follow a renamed file."""
        if self._run_or_warn(lambda: self.store.has_new_image_paths(record)):
            self._write_or_warn(lambda: self.store.add_image_paths(record))

    def save_image(self, data: bytes, digest: str, limit_mb: float, *, is_low_priority: bool = False) -> None:
        """Store a recorded image's bytes for `@ID`. `limit_mb` is the `keep_images_mb` setting.

        Set `is_low_priority` for a copy of a file that will probably remain at its path.
        """

        def save_file() -> None:
            with self.store.database.begin_read() as connection:
                files = ImageFiles(connection) if image_paths.is_recorded(connection, digest) else None
            if files:
                files.save_image(data, digest, int(limit_mb * 1_000_000), is_low_priority)

        self._run_or_warn(save_file)

    def lock_key(self, key: str, deadline: Deadline) -> AbstractContextManager[None]:
        """Wait until `deadline` for another computation of `key`. Repeat the lookup, and save, inside the block."""
        from dsh_vision.store.single_flight import hold_lock  # not on a cache hit

        return hold_lock(f"{self.store.path}\0{key}", deadline)

    def get_measurements(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """Return the stored measurements among `keys`."""

        def read_rows() -> dict[bytes, bytes]:
            with self.store.database.begin_read() as connection:
                return measurements.get_many(connection, Signer(self.store.path), keys)

        return self._run_or_warn(read_rows) or {}

    def put_measurements(self, new_measurements: Mapping[bytes, bytes]) -> None:
        """Store measurements that belong to no record."""

        def write_rows() -> None:
            with self.store.database.begin_write() as connection:
                measurements.put_many(connection, Signer(self.store.path), new_measurements)

        if new_measurements:
            self._run_or_warn(ensure_secret)
            self._write_or_warn(write_rows)

    def _write_or_warn(self, action: Callable[[], object]) -> None:
        """Skip `action` if git tracks the store, because the next `git commit -a` would publish the text."""
        self._is_known_untracked = self._is_known_untracked or not is_tracked_by_git(self.store.path)
        if self._is_known_untracked:
            self._run_or_warn(action)
            return
        self._warn_once(
            f"The store {self.store.path} is tracked by git, so nothing is added to it. "
            f'To untrack it: git rm --cached "{self.store.path}"'
        )

    def _run_or_warn[T](self, action: Callable[[], T]) -> T | None:
        if time.monotonic() < self._retry_at:
            return None
        try:
            return action()
        except StoreError as error:
            if isinstance(error, BusyError):
                self._retry_at = time.monotonic() + _BUSY_BACKOFF_SECONDS
            message = f"{error.cause} {error.remedy}"
        except OSError as error:
            message = f"The data directory is not writable, so cache hits and stored images may be missing: {error}."
        except UnicodeError:
            message = "A result was not stored: a file name or the prompt is not valid UTF-8."
        self._warn_once(message)
        return None

    def _warn_once(self, message: str) -> None:
        if message not in self._reported_warnings:
            self._reported_warnings.add(message)
            self._warn(message)
