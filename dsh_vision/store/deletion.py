"""Deletion of records, with everything that the store and the data directory hold about them.

Deleted rows are overwritten at once, but the search index only marks its entries as deleted, and SQLite leaves copies
of rows that it has moved. So every deletion also merges the index and rewrites the file.
"""

import hashlib
import os
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import LOCAL
from dsh_vision.images.references import resolve_reference
from dsh_vision.store import image_paths
from dsh_vision.store.database import Database
from dsh_vision.store.identifiers import UnknownIdError, find_image_rows, resolve_id
from dsh_vision.store.image_files import ImageFiles

_DEPENDENT_TABLES = {"hits": "seq", "images": "seq", "search": "rowid"}  # table -> column that references `seq`
_IN_ROW_IDS = "seq IN (SELECT value FROM json_each(?))"


class DeletionPlan(NamedTuple):
    row_ids: set[int]  # `seq` of each record to delete
    unnamed_answer_count: int  # records among them that hold a model's answer and were not named by record id


def plan_deletion(database: Database, names: Iterable[str], *, record_only: bool = False) -> DeletionPlan:
    """Select every record of the images that `names` refer to: record ids, image hashes or file paths.

    With `record_only`, every name must be a record id, and only those records are selected. Deletes nothing.
    """
    named_rows: set[int] = set()
    digests: set[str] = set()
    with database.begin_read() as connection:
        for name in names:
            row_ids, name_digests = _resolve_name(connection, name)
            if record_only and not row_ids:
                raise UsageError(
                    f"--record-only takes record ids, but {name!r} names an image.", "See `dshv cache list`."
                )
            named_rows.update(row_ids)
            digests.update(() if record_only else name_digests)
        derived_rows = {row_id for digest in digests for row_id in find_image_rows(connection, digest)} - named_rows
        (answer_count,) = connection.execute(
            f"SELECT count(*) FROM evidence WHERE {_IN_ROW_IDS} AND (channel != ? OR answer != '')",
            (_encode_row_ids(derived_rows), LOCAL),
        ).fetchone()
    return DeletionPlan(named_rows | derived_rows, answer_count)


def delete_rows(database: Database, row_ids: Collection[int]) -> int:
    """Delete the records with these `seq` values, and return how many existed."""
    return delete_records(database, _IN_ROW_IDS, _encode_row_ids(row_ids))


def delete_records(database: Database, condition: str, parameter: object, *, keep_if_none: bool = False) -> int:
    """Delete the records that satisfy the SQL `condition`, and return their number.

    With `keep_if_none`, a store that holds no deleted data keeps its measurements and is not rewritten.
    """
    if not database.path.exists():
        return 0
    with database.begin_write() as connection:
        record_count = connection.execute(f"DELETE FROM evidence WHERE {condition}", (parameter,)).rowcount
        # This also removes the rows of records that the user deleted with plain SQL.
        orphan_count = sum(
            connection.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT seq FROM evidence)").rowcount
            for table, column in _DEPENDENT_TABLES.items()
        )
        must_purge = bool(record_count or orphan_count) or not keep_if_none
        if must_purge:
            connection.execute("DELETE FROM readings")  # keyed by pixel hash, so not attributable to a record
            connection.execute("INSERT INTO search (search) VALUES ('optimize')")
        (free_page_count,) = connection.execute("PRAGMA freelist_count").fetchone()  # after an interrupted rewrite
        files = ImageFiles(connection).list_files()
        unreferenced_files = [path for path in files if not image_paths.is_recorded(connection, path.stem)]
        connection.commit()
        for path in unreferenced_files:  # inside the block, so that an OSError becomes a StoreError
            path.unlink(missing_ok=True)
    if must_purge or free_page_count:
        database.vacuum()
    return record_count


def _resolve_name(connection: sqlite3.Connection, name: str) -> tuple[list[int], set[str]]:
    """Return the row that `name` identifies, if it is a record id, and the hashes of the images that it refers to."""
    if not os.path.isfile(name):  # noqa: PTH113 - a Path raises on a name that is too long
        with suppress(UnknownIdError):
            digest, row_ids = resolve_id(connection, name)
            if digest:
                return [], {digest}
            rows = connection.execute("SELECT sha256 FROM images WHERE seq = ? AND sha256 != ''", row_ids)
            return row_ids, {digest for (digest,) in rows}
    if digests := _find_file_digests(connection, name):
        return [], digests
    raise InputError(f"No record, image or recorded file matches {name!r}.", "See `dshv cache list`.")


def _find_file_digests(connection: sqlite3.Connection, name: str) -> set[str]:
    """Return the recorded hashes of the file `name`: its current content, and every earlier content at that path."""
    if not name or not isinstance(path := resolve_reference(name), str | Path):
        return set()
    digests: set[str] = set()
    with suppress(OSError, ValueError):
        digests = image_paths.find_digests(connection, Path(path))
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                digests.add(hashlib.file_digest(file, "sha256").hexdigest())
    return {digest for digest in digests if image_paths.is_recorded(connection, digest)}


def _encode_row_ids(row_ids: Collection[int]) -> str:
    return str(list(row_ids))
