"""Connections and transactions on the SQLite file, safe with many processes and with untrusted files.

The file uses the rollback journal. WAL needs shared memory, which WSL's Windows drives and network drives do not
provide reliably, cannot be read in a read-only directory, and retains deleted text. With the rollback journal a reader
blocks writers, so every transaction is short.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from dsh_vision.errors import StoreError
from dsh_vision.store.location import STORE_DIRECTORY_NAME, create_private_directory, create_private_file
from dsh_vision.store.migrations import MOVE_ASIDE_REMEDY, create_schema, validate_schema

BUSY_TIMEOUT_SECONDS = 15.0
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_creation_lock = threading.Lock()


class BusyError(StoreError):
    """Another program has locked the store for more than `BUSY_TIMEOUT_SECONDS`."""


class Database:
    """Thread-safe. The file is open only in a transaction or `keep_open` block, so it can be moved or replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._open_count = 0
        self._connection: sqlite3.Connection | None = None  # only to a file with a validated schema
        self._inode = 0

    @contextmanager
    def keep_open(self) -> Iterator[None]:
        """Reuse one connection in the block, since opening costs more than a lookup. Holds no lock."""
        with self._lock:
            self._open_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_count -= 1
                if not self._open_count:
                    self._close()

    def begin_read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a read transaction. A missing store reads as empty, and is not created."""
        return self._run_transaction(is_write=False)

    def begin_write(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a write transaction, creating the store if it is missing."""
        return self._run_transaction(is_write=True)

    def vacuum(self) -> None:
        """Rewrite the file, which leaves no trace of deleted rows."""
        with self.begin_write() as connection:
            connection.commit()
            connection.execute("VACUUM")

    @contextmanager
    def _run_transaction(self, *, is_write: bool) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self.keep_open():
                try:
                    if connection := self._begin_transaction(is_write):
                        yield connection
                        connection.commit()
                        return
                except BaseException:
                    self._close()  # rolls back
                    raise
            with closing(sqlite3.connect(":memory:")) as connection:
                create_schema(connection)
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise self._translate_error(error) from error

    def _begin_transaction(self, is_write: bool) -> sqlite3.Connection | None:
        """Return a connection in a transaction, or None if reading and the store is missing or empty."""
        statement = "BEGIN IMMEDIATE" if is_write else "BEGIN"
        with suppress(FileNotFoundError):
            if self._connection and self.path.stat().st_ino == self._inode:
                return self._connection.execute(statement).connection
        self._close()
        self._reject_unsafe_files()
        if is_write:
            self._create_file()
        if not self.path.exists():
            return None
        self._inode = self.path.stat().st_ino
        self._connection = connection = self._connect()
        connection.execute(statement)
        if not validate_schema(connection, self.path):
            if is_write:  # under the write lock, so only one process does it
                create_schema(connection)
            else:
                self._close()
        return self._connection

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _create_file(self) -> None:
        directory = create_private_directory(self.path.parent)
        if directory.name == STORE_DIRECTORY_NAME:
            create_private_file(directory / ".gitignore", b"*\n")
        with _creation_lock:  # closing the new file would release the locks that another thread has on it
            create_private_file(self.path)

    def _reject_unsafe_files(self) -> None:
        """Reject files from a cloned repository that would make SQLite modify files outside it."""
        for path in (self.path.parent, self.path):
            if path.is_symlink():
                raise StoreError(f"{path} is a symbolic link.", "Remove it; DSHV_DB names a store at another path.")
        journal = Path(f"{self.path}-journal")
        with suppress(OSError):
            if journal.is_file():
                with journal.open("rb") as file:
                    file.seek(-len(_JOURNAL_MAGIC), os.SEEK_END)
                    if (
                        file.read(len(_JOURNAL_MAGIC)) == _JOURNAL_MAGIC
                    ):  # names a super-journal, which recovery deletes
                        raise StoreError(f"{journal} was not written by dshv.", "Remove it.")

    def _translate_error(self, error: sqlite3.Error | OSError) -> StoreError:
        store = f"The store {self.path}"
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY:
                return BusyError(f"{store} is locked by another program.", "Close that program, or try again later.")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return StoreError(f"{store} is corrupt: {error}.", MOVE_ASIDE_REMEDY)
            case sqlite3.SQLITE_FULL:
                return StoreError(f"{store} is on a full disk.", "Free some space, or set DSHV_DB to another file.")
        return StoreError(
            f"{store} cannot be used: {getattr(error, 'strerror', None) or error}.",
            "Check its permissions and the free space, or set DSHV_DB to another file.",
        )
