"""Resolution of an id prefix to a record or an image."""

import sqlite3
from typing import NamedTuple

from dsh_vision.errors import InputError

SHORT_ID_LENGTH = 12


class UnknownIdError(InputError):
    """No record id or image hash starts with the prefix."""


class ResolvedId(NamedTuple):
    digest: str | None  # the SHA-256 if the id names an image; None if it names a record
    row_ids: list[int]  # `seq` of the record, or of every record of the image


def resolve_id(connection: sqlite3.Connection, identifier: str) -> ResolvedId:
    """Resolve a unique prefix of a record id or an image's SHA-256, with an optional `@` or `sha256:` before it."""
    prefix = identifier.removeprefix("@").removeprefix("sha256:").lower()
    records = images = []
    if prefix and prefix.isprintable():
        bounds = (prefix, prefix + "~")
        records = connection.execute(
            "SELECT id, seq FROM evidence WHERE id >= ? AND id < ? ORDER BY id LIMIT 3", bounds
        ).fetchall()
        images = connection.execute(
            "SELECT DISTINCT sha256 FROM images JOIN evidence USING (seq) WHERE sha256 >= ? AND sha256 < ? LIMIT 3",
            bounds,
        ).fetchall()
    if records and records[0][0] == prefix:
        return ResolvedId(None, [records[0][1]])
    matches = [row[0] for row in records + images]
    if not matches:
        raise UnknownIdError(f"No record or image has an id that starts with {identifier!r}.", "See `dshv cache list`.")
    if len(matches) > 1:
        examples = ", ".join(match[: max(SHORT_ID_LENGTH, len(prefix) + 4)] for match in matches)
        raise InputError(f"Several ids start with {identifier!r}, such as {examples}.", "Give more of the id.")
    if records:
        return ResolvedId(None, [records[0][1]])
    return ResolvedId(matches[0], find_image_rows(connection, matches[0]))


def find_image_rows(connection: sqlite3.Connection, digest: str) -> list[int]:
    """Return the `seq` of every record of the image with the SHA-256 `digest`."""
    rows = connection.execute("SELECT seq FROM images JOIN evidence USING (seq) WHERE sha256 = ?", (digest,))
    return [row_id for (row_id,) in rows]
