"""A request's reads from and writes to the store."""

import hashlib
import logging
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from dsh_vision.evidence import Record
from dsh_vision.images.sources import Source
from dsh_vision.models.registry import get_weights_hash
from dsh_vision.ocr.page import ENGINE_VERSION
from dsh_vision.pipeline.request import Request
from dsh_vision.pipeline.session import Session
from dsh_vision.polling import Deadline

if TYPE_CHECKING:
    from dsh_vision.store import Cache

logger = logging.getLogger(__name__)

MEASUREMENT_VERSION = 3  # part of every key: increment it when a change to a mode or to `scene` can alter a record


class BufferedLineCache:
    """The engine's `LineCache` for one record. New entries are buffered and stored in the record's transaction."""

    def __init__(self, cache: Cache | None) -> None:
        self._cache = cache
        self._buffer: dict[bytes, bytes] = {}

    def get_many(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        stored_entries = self._cache.get_measurements(keys) if self._cache else {}
        return stored_entries | {key: self._buffer[key] for key in keys if key in self._buffer}

    def put_many(self, entries: Mapping[bytes, bytes]) -> None:
        self._buffer.update(entries)

    def get_buffered_entries(self) -> dict[bytes, bytes]:
        return self._buffer.copy()  # a cancelled thread can still add entries

    def get_measurement(self, key: str, sources: list[Source]) -> Record | None:
        """Return the record that an earlier request measured, regardless of its question and channel."""
        packed = self.get_many([key.encode()]).get(key.encode())
        return _update_image_paths(msgspec.msgpack.decode(packed, type=Record), sources) if packed else None

    def put_measurement(self, key: str, record: Record) -> None:
        self.put_many({key.encode(): msgspec.msgpack.encode(record)})


class ResultCache:
    """The only implementation of `no_cache` and `refresh`. With `no_cache`, the store is not imported."""

    def __init__(self, request: Request, session: Session) -> None:
        self._config = session.config
        self._write_cache = None if request.no_cache else session.cache
        self._read_cache = None if request.refresh or request.debug_directory else self._write_cache
        weights_hash = get_weights_hash(session.config.models_dir)
        self._key_prefix = request.mode, ENGINE_VERSION, MEASUREMENT_VERSION, weights_hash

    def create_line_cache(self) -> BufferedLineCache:
        return BufferedLineCache(self._read_cache)

    def hold_connection(self) -> AbstractContextManager[None]:
        """Keep the database connection open for a batch."""
        return self._write_cache.store.database.keep_open() if self._write_cache else nullcontext()

    def compute_key(self, *arguments: object) -> str:
        """`arguments` are the images' hashes and every option that affects the result. Their `repr` must be stable."""
        return hashlib.sha256(repr((self._key_prefix, arguments)).encode()).hexdigest()

    def get_record(self, key: str, sources: list[Source]) -> Record | None:
        """Return the stored record for `key`, with the current names of `sources` as its image paths."""
        if not (self._read_cache and (stored_record := self._read_cache.lookup_record(key))):
            return None
        logger.debug("Cache hit: record %s", stored_record.id)
        record = _update_image_paths(stored_record, sources)
        if record.images != stored_record.images:
            self._read_cache.add_image_paths(record)
        return record

    def lock_key(self, key: str, deadline: Deadline) -> AbstractContextManager[None]:
        """Wait until `deadline` for another process that computes `key`. Repeat the lookup inside the block."""
        return self._read_cache.lock_key(key, deadline) if self._read_cache else nullcontext()

    def save_record(self, record: Record, key: str | None, line_cache: BufferedLineCache) -> Record:
        """Store `record` and return it with its ID. With `key=None` it is never a cache hit."""
        return (
            self._write_cache.save_record(record, key, line_cache.get_buffered_entries())
            if self._write_cache
            else record
        )

    def save_lines(self, line_cache: BufferedLineCache) -> None:
        if self._write_cache:
            self._write_cache.put_measurements(line_cache.get_buffered_entries())

    def save_image(self, source: Source, *, was_queried: bool = False) -> None:
        """Store a copy of a recorded image, so that `@ID` works after the original is deleted or overwritten."""
        if self._write_cache:
            is_low_priority = not (was_queried or source.is_ephemeral)
            self._write_cache.save_image(
                source.data, source.sha256, self._config.keep_images_mb, is_low_priority=is_low_priority
            )


def _update_image_paths(record: Record, sources: list[Source]) -> Record:
    if len(sources) != len(record.images):  # a file has several pages
        sources_by_hash = {source.sha256: source for source in sources}
        sources = [sources_by_hash[image.sha256] for image in record.images]
    images = [replace(image, path=source.name) for image, source in zip(record.images, sources, strict=True)]
    return replace(record, images=images)
