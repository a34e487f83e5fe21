"""Copies of recorded images in the user's data directory, with least-recently-used eviction."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path

from msgspec import Struct

from dsh_vision.evidence import ImageInfo
from dsh_vision.store.location import create_private_directory, create_private_file, get_data_directory

_LOW_PRIORITY_SUFFIX = ".spare"
_SIZE_COUNTER_NAME = "tally"
_MAX_LOW_PRIORITY_RATIO = 0.25  # of the limit, so that copies of existing files do not evict the only copies
_EVICTION_TARGET_RATIO = 0.9  # of the limit, so that evictions are infrequent
_BLOCK_BYTES = 4096


class StoredImage(Struct):
    """The image that `@ID` refers to.

    `page` is the record's page, or None if the id named the whole file. `paths` are the files that this user read it
    from.
    """

    data: bytes
    info: ImageInfo
    page: int | None
    paths: list[Path]


class ImageFiles:
    """One store's image copies. Each store has its own directory, so deleting from one does not affect another."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        identity = repr(connection.execute("SELECT name FROM identity").fetchone())
        self._root = get_data_directory() / "images"
        self._directory = self._root / sha256(identity.encode()).hexdigest()[:16]

    def list_files(self) -> list[Path]:
        """Return the copies, each of whose stem is its SHA-256."""
        return list(self._directory.glob("*"))

    def get_file_sizes(self) -> list[int]:
        return [status.st_size for _, status in _stat_files(self.list_files())]

    def save_image(self, data: bytes, digest: str, limit_bytes: int, is_low_priority: bool) -> None:
        """Store `data`, and evict until the copies of all stores fit in `limit_bytes`."""
        if len(data) > limit_bytes * (_MAX_LOW_PRIORITY_RATIO if is_low_priority else 1):
            return
        normal_path, low_priority_path = self._get_paths(digest)
        if not is_low_priority:
            with suppress(FileNotFoundError):
                low_priority_path.replace(normal_path)
        for path in normal_path, low_priority_path:
            if path.exists():
                with suppress(OSError):
                    os.utime(path)
                return
        create_private_directory(self._root)
        temporary_path = create_private_directory(self._directory) / os.urandom(8).hex()
        try:
            create_private_file(temporary_path, data)
            new_path = temporary_path.replace(low_priority_path if is_low_priority else normal_path)
        finally:
            temporary_path.unlink(missing_ok=True)
        # The counter's length is an upper bound on the blocks in use. Appending is atomic across processes, and the
        # files are listed only when the bound exceeds the limit.
        with (self._root / _SIZE_COUNTER_NAME).open("ab") as counter:
            counter.write(bytes(_count_blocks(len(data))))
            if counter.tell() * _BLOCK_BYTES > limit_bytes:
                counter.truncate(sum(map(_count_blocks, self._evict_files(limit_bytes, new_path))))

    def read_image(self, digest: str) -> bytes | None:
        for path in self._get_paths(digest) if digest.isalnum() else ():
            if data := read_if_unchanged(path, digest):
                with suppress(OSError):
                    os.utime(path)
                return data
        return None

    def _get_paths(self, digest: str) -> tuple[Path, Path]:
        return self._directory / digest, self._directory / (digest + _LOW_PRIORITY_SUFFIX)

    def _evict_files(self, limit_bytes: int, new_path: Path) -> list[int]:
        """Delete low-priority copies over their quota, then the least recently used. Return the remaining sizes."""
        files = sorted(
            _stat_files(self._root.glob("*/*")), key=lambda file: (file[0] != new_path, -file[1].st_mtime_ns)
        )
        capacity, low_priority_capacity = limit_bytes * _EVICTION_TARGET_RATIO, limit_bytes * _MAX_LOW_PRIORITY_RATIO
        remaining_sizes = []
        for path, status in files:
            size = _count_blocks(status.st_size) * _BLOCK_BYTES
            is_low_priority = path.suffix == _LOW_PRIORITY_SUFFIX
            low_priority_capacity -= size if is_low_priority else 0
            is_over_quota = is_low_priority and low_priority_capacity < 0
            capacity -= 0 if is_over_quota else size
            if (is_over_quota or capacity < 0) and path != new_path:
                path.unlink(missing_ok=True)
            else:
                remaining_sizes.append(status.st_size)
        return remaining_sizes


def read_if_unchanged(path: Path, digest: str) -> bytes | None:
    """Return the bytes of the regular file `path` if their SHA-256 is `digest`."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if file_digest(file, "sha256").hexdigest() == digest:
                    file.seek(0)
                    return file.read()
    return None


def _count_blocks(byte_count: int) -> int:
    return -(-byte_count // _BLOCK_BYTES)


def _stat_files(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for path in paths:
        with suppress(FileNotFoundError):  # evicted by another process
            yield path, path.stat()
