"""The `images` table: each record's image hashes and signed file paths. An unsigned path is never opened."""

import os
import sqlite3
from pathlib import Path

from dsh_vision.evidence import ImageInfo
from dsh_vision.store.signatures import Signer

_SIGNATURE_LABEL = b"path"


def insert_image(connection: sqlite3.Connection, signer: Signer | None, row_id: int | None, image: ImageInfo) -> None:
    """Add `image` to the record `row_id`. Without a `signer`, only its hash is stored."""
    path = signature = b""
    if signer and (path := _get_absolute_path(image)):
        signature = signer.create_signature(_SIGNATURE_LABEL, image.sha256.encode(), path)
    connection.execute("INSERT INTO images VALUES (?, ?, ?, ?)", (row_id, image.sha256, path, signature))


def is_recorded(connection: sqlite3.Connection, digest: str) -> bool:
    return connection.execute("SELECT 1 FROM images WHERE sha256 = ?", (digest,)).fetchone() is not None


def is_new_path(connection: sqlite3.Connection, signer: Signer, image: ImageInfo) -> bool:
    """Return whether `image` is a file whose path is not yet recorded for its hash."""
    path = _get_absolute_path(image)
    rows = connection.execute(
        "SELECT CAST(seal AS BLOB) FROM images WHERE sha256 = ? AND path = ?", (image.sha256, path)
    )
    return bool(path) and not any(
        signer.verify_signature(signature, _SIGNATURE_LABEL, image.sha256.encode(), path) for (signature,) in rows
    )


def get_verified_paths(connection: sqlite3.Connection, signer: Signer, digest: str) -> list[Path]:
    """Return the paths from which this user read the image `digest`."""
    query = "SELECT DISTINCT CAST(path AS BLOB), CAST(seal AS BLOB) FROM images WHERE sha256 = ?"
    return [
        Path(os.fsdecode(path))
        for path, signature in connection.execute(query, (digest,))
        if signer.verify_signature(signature, _SIGNATURE_LABEL, digest.encode(), path)
    ]


def find_digests(connection: sqlite3.Connection, path: Path) -> set[str]:
    """Return the hash of every image that was read from `path`, which need not exist any more."""
    resolved_path = path.resolve()
    query = "SELECT DISTINCT sha256, CAST(path AS BLOB) FROM images WHERE instr(path, ?) OR instr(path, ?)"
    rows = connection.execute(query, (os.fsencode(path.name), os.fsencode(resolved_path.name)))
    return {digest for digest, recorded in rows if recorded and Path(os.fsdecode(recorded)).resolve() == resolved_path}


def _get_absolute_path(image: ImageInfo) -> bytes:
    """Return an empty path for stdin, the clipboard or a URL. `Path.is_file` would raise on a long URL."""
    return os.fsencode(Path(image.path).absolute()) if os.path.isfile(image.path) else b""  # noqa: PTH113
