"""The `Store` class: saving, querying and deleting records.

`search` and `deletion` are imported on use, to keep cache hits fast.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from dsh_vision.errors import InputError, StoreError, UsageError
from dsh_vision.evidence import ImageInfo, Record
from dsh_vision.store import image_paths, measurements
from dsh_vision.store.database import Database
from dsh_vision.store.identifiers import SHORT_ID_LENGTH, find_image_rows, resolve_id
from dsh_vision.store.image_files import ImageFiles, StoredImage, read_if_unchanged
from dsh_vision.store.location import locate_store
from dsh_vision.store.migrations import FORMAT_VERSION
from dsh_vision.store.search_index import format_index_text, get_searchable_texts, normalize_text
from dsh_vision.store.signatures import Signer
from dsh_vision.store.summaries import get_file_name

if TYPE_CHECKING:
    from dsh_vision.store.deletion import DeletionPlan

_SIGNATURE_LABEL = b"hit"
_PLACEHOLDER_NAMES = ("", "-", "bytes", "clipboard")


class Stats(msgspec.Struct, kw_only=True):
    """The output of `dshv cache stats --json`."""

    path: str
    format: int = FORMAT_VERSION
    bytes: int
    records: int
    oldest: str | None
    newest: str | None
    modes: dict[str, int]
    channels: dict[str, int]
    kept_images: int
    kept_bytes: int


class Store:
    """The store at `path`, or else that of the project containing `start_directory` or the working directory.

    Nothing is created before the first write, and nothing needs closing. Thread-safe. A storage failure raises
    `StoreError`; an unknown id raises `InputError`.
    """

    def __init__(self, start_directory: Path | None = None, *, path: Path | None = None) -> None:
        self.path = path or locate_store(start_directory)
        self.database = Database(self.path)

    def create_file(self) -> None:
        """Create the store if it does not exist."""
        with self.database.begin_write():
            pass

    def lookup_record(self, key: str) -> Record | None:
        """Return the newest record that this user saved here under the cache `key`."""
        with self.database.begin_read() as connection:
            rows = connection.execute(
                "SELECT CAST(record AS BLOB), CAST(seal AS BLOB) FROM hits JOIN evidence USING (seq)"
                " WHERE key = ? ORDER BY hits.seq DESC",
                (key,),
            )
            signer = Signer(self.path)
            for record_json, signature in rows:
                if signer.verify_signature(signature, _SIGNATURE_LABEL, key.encode(), record_json):
                    return replace(self.decode_record(record_json), cache_hit=True)
        return None

    def save_record(self, record: Record, key: str | None, new_measurements: Mapping[bytes, bytes]) -> None:
        """Add a local `record` that has passed `assign_id_and_time`. Without a `key` it is never a cache hit."""
        record_json = msgspec.json.encode(record)
        with self.database.begin_write() as connection:
            signer = Signer(self.path)
            row_id = insert_record(connection, record, record_json, signer)
            if key is not None:
                signature = signer.create_signature(_SIGNATURE_LABEL, key.encode(), record_json)
                connection.execute("INSERT INTO hits VALUES (?, ?, ?)", (row_id, key, signature))
            measurements.put_many(connection, signer, new_measurements)

    def has_new_image_paths(self, record: Record) -> bool:
        """Return whether `add_image_paths(record)` would write anything."""
        with self.database.begin_read() as connection:
            return any(self._find_new_paths(connection, record))

    def add_image_paths(self, record: Record) -> None:
        """Add the image paths of `record` to the stored record with the same id, and index their file names."""
        with self.database.begin_write() as connection:
            moved_images, new_names = self._find_new_paths(connection, record)
            for (row_id,) in connection.execute("SELECT seq FROM evidence WHERE id = ?", (record.id,)).fetchall():
                for image in moved_images:
                    image_paths.insert_image(connection, Signer(self.path), row_id, image)
                if new_names:
                    update = "UPDATE search SET words = words || char(10) || ? WHERE rowid = ?"
                    connection.execute(update, (format_index_text(new_names), row_id))

    def list_records(self, limit: int, mode: str | None = None) -> list[Record]:
        """Return the newest records, newest first."""
        where = "mode = ?" if mode else "? IS NULL"
        query = f"SELECT record FROM evidence WHERE {where} ORDER BY created_at DESC, seq DESC LIMIT ?"
        with self.database.begin_read() as connection:
            rows = connection.execute(query, (mode, limit)).fetchall()
        return [self.decode_record(record_json) for (record_json,) in rows]

    def search_records(self, terms: list[str], limit: int) -> list[Record]:
        """Return the most recently added records that contain every term, newest first."""
        from dsh_vision.store import search

        _require_terms(terms)
        with self.database.begin_read() as connection:
            records = list(self._load_records(connection, search.find_matches(connection, terms, limit)))
        return sorted(records, key=lambda record: record.created_at, reverse=True)

    def search_images(self, terms: list[str], limit: int) -> list[Record]:
        """Return the best record of each image or page that contains every term, most relevant first.

        Each image's `path` is its current file name, also in a record that was requested by `@ID`.
        """
        from dsh_vision.store import search

        _require_terms(terms)
        with self.database.begin_read() as connection:
            scores = search.rank_matches(connection, terms, limit)
            row_ids = sorted(scores, key=lambda row_id: (scores[row_id], row_id), reverse=True)
            records = islice(_remove_repeated_images(self._load_records(connection, row_ids)), limit)
            return [
                replace(record, images=[self._update_image_path(connection, image) for image in record.images])
                for record in records
            ]

    def suggest_words(self, terms: list[str]) -> list[str]:
        """Return the stored words nearest to those `terms` that no record contains."""
        from dsh_vision.store import search

        suggestions = []
        with self.database.begin_read() as connection:
            for term in dict.fromkeys(terms):
                if not search.find_matches(connection, [term], 1):
                    records = self._load_records(connection, search.find_similar_rows(connection, term))
                    texts = {text for record in records for text in get_searchable_texts(record)}
                    suggestions += search.find_nearest_words(term, texts)
        return list(dict.fromkeys(suggestions))

    def get_record(self, identifier: str) -> Record:
        """Return the record with this id prefix, or the newest record of the image with this hash prefix."""
        with self.database.begin_read() as connection:
            return next(self._load_records(connection, [max(resolve_id(connection, identifier).row_ids)]))

    def get_images(self, identifier: str) -> list[StoredImage]:
        """Return the image that `@identifier` names, or all images of the record that it names."""
        with self.database.begin_read() as connection:
            digest, row_ids = resolve_id(connection, identifier)
            infos = next(self._load_records(connection, [max(row_ids)])).images
            if digest:
                infos = [info for info in infos if info.sha256 == digest][:1]
            files, signer = ImageFiles(connection), Signer(self.path)
            paths = [image_paths.get_verified_paths(connection, signer, info.sha256) for info in infos]
        if not infos:
            raise InputError(f"The record {identifier} names no image.", "Give the image's path instead.")
        return [
            StoredImage(_read_image(info, files, info_paths), info, None if digest else info.page, info_paths)
            for info, info_paths in zip(infos, paths, strict=True)
        ]

    def get_stats(self) -> Stats:
        modes: Counter[str] = Counter()
        channels: Counter[str] = Counter()
        with self.database.begin_read() as connection:
            for mode, channel, count in connection.execute(
                "SELECT mode, channel, count(*) FROM evidence GROUP BY 1, 2"
            ):
                modes[mode] += count
                channels[channel] += count
            file_sizes = ImageFiles(connection).get_file_sizes()
            return Stats(
                path=str(self.path),
                bytes=self.path.stat().st_size if self.path.exists() else 0,
                records=modes.total(),
                oldest=connection.execute("SELECT min(created_at) FROM evidence").fetchone()[0],
                newest=connection.execute("SELECT max(created_at) FROM evidence").fetchone()[0],
                modes=dict(modes),
                channels=dict(channels),
                kept_images=len(file_sizes),
                kept_bytes=sum(file_sizes),
            )

    def plan_deletion(self, names: Iterable[str], *, record_only: bool = False) -> DeletionPlan:
        """Select the records to delete for `names`; see `deletion.plan_deletion`."""
        from dsh_vision.store import deletion

        return deletion.plan_deletion(self.database, names, record_only=record_only)

    def delete_planned(self, plan: DeletionPlan) -> int:
        """Delete the records of `plan`, and return their number."""
        from dsh_vision.store import deletion

        return deletion.delete_rows(self.database, plan.row_ids)

    def delete_older_than(self, cutoff: datetime) -> int:
        """Delete the records created before `cutoff`, and return their number."""
        from dsh_vision.store import deletion

        return deletion.delete_records(self.database, "created_at < ?", format_timestamp(cutoff), keep_if_none=True)

    def delete_all(self) -> int:
        """Delete every record, and return their number."""
        from dsh_vision.store import deletion

        return deletion.delete_records(self.database, "?", True)

    def decode_record(self, record_json: str | bytes) -> Record:
        try:
            return msgspec.json.decode(record_json, type=Record)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise StoreError(
                f"The store {self.path} holds a corrupt record: {error}.",
                "Run `dshv cache export`, move the store aside, and import the export.",
            ) from error

    def _load_records(self, connection: sqlite3.Connection, row_ids: Iterable[int]) -> Iterator[Record]:
        for row_id in row_ids:
            if row := connection.execute("SELECT record FROM evidence WHERE seq = ?", (row_id,)).fetchone():
                yield self.decode_record(row[0])

    def _find_new_paths(self, connection: sqlite3.Connection, record: Record) -> tuple[list[ImageInfo], list[str]]:
        """Return the images of `record` whose paths are not stored, and the file names that are not indexed."""
        signer = Signer(self.path)
        query = "SELECT words FROM evidence JOIN search ON search.rowid = seq WHERE id = ?"
        (indexed_text,) = connection.execute(query, (record.id,)).fetchone() or ("",)
        names = [get_file_name(image.path) for image in record.images if _has_file_name(image)]
        return (
            [image for image in record.images if image_paths.is_new_path(connection, signer, image)],
            [name for name in names if f" {normalize_text(name)} " not in indexed_text],
        )

    def _update_image_path(self, connection: sqlite3.Connection, image: ImageInfo) -> ImageInfo:
        """Return `image` with the path of its file if that was renamed, or with a name from another record."""
        paths = image_paths.get_verified_paths(connection, Signer(self.path), image.sha256)
        existing_paths = [path for path in paths if os.path.lexists(path)]
        if existing_paths and get_file_name(image.path) not in (path.name for path in existing_paths):
            return replace(image, path=str(existing_paths[-1]).encode(errors="replace").decode())
        if _has_file_name(image):
            return image
        records = self._load_records(connection, sorted(find_image_rows(connection, image.sha256), reverse=True))
        others = (other for record in records for other in record.images if other.sha256 == image.sha256)
        return replace(image, path=next(filter(_has_file_name, others), image).path)


def assign_id_and_time(record: Record) -> Record:
    """Return `record` with a new random id and the current time."""
    return replace(record, id=os.urandom(16).hex(), created_at=format_timestamp(datetime.now(UTC)))


def format_timestamp(time: datetime) -> str:
    """Return `time` as fixed-width ISO 8601 in UTC, so that text order is chronological order."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def insert_record(
    connection: sqlite3.Connection, record: Record, record_json: bytes, signer: Signer | None = None
) -> int | None:
    """Insert the rows of `record` and return its `seq`. Without a `signer`, its image paths are never opened."""
    columns = (record.id, record.created_at, record.mode, record.prompt, record.channel, record.model)
    row_id = connection.execute(
        "INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (*columns, record.query_answer, record.base_evidence.ocr, record_json.decode()),
    ).lastrowid
    index_text = format_index_text(get_searchable_texts(record))
    connection.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (row_id, index_text))
    for image in record.images:
        image_paths.insert_image(connection, signer, row_id, image)
    return row_id


def _require_terms(terms: list[str]) -> None:
    if not any(map(normalize_text, terms)):
        raise UsageError("The search query is empty.", "Give at least one word.")


def _has_file_name(image: ImageInfo) -> bool:
    is_id = image.path.startswith("@") and "." not in image.path
    return not is_id and image.path not in _PLACEHOLDER_NAMES


def _remove_repeated_images(records: Iterable[Record]) -> Iterator[Record]:
    """Skip each record all of whose images or pages belong to earlier `records`."""
    seen_images: set[tuple[str, int]] = set()
    for record in records:
        images = {(image.sha256 or image.path, image.page) for image in record.images}
        if not images or not images <= seen_images:
            seen_images |= images
            yield record


def _read_image(info: ImageInfo, files: ImageFiles, paths: list[Path]) -> bytes:
    if data := files.read_image(info.sha256):
        return data
    for path in paths:
        if data := read_if_unchanged(path, info.sha256):
            return data
    reason = f"{paths[-1]} was changed or deleted, and no copy is stored" if paths else "no copy of it is stored"
    cause = f"The image {info.sha256[:SHORT_ID_LENGTH]} cannot be opened: {reason}."
    raise InputError(cause, "Give the image's path instead.")
