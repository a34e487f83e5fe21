"""The `readings` table: a bounded first-in, first-out cache of measurements, keyed by the hash of their input."""

import sqlite3
from collections.abc import Collection, Mapping

from dsh_vision.store.signatures import Signer

MAX_ROW_COUNT = 50_000

_SIGNATURE_LABEL = b"reading"


def get_many(connection: sqlite3.Connection, signer: Signer, keys: Collection[bytes]) -> dict[bytes, bytes]:
    query = "SELECT CAST(reading AS BLOB), CAST(seal AS BLOB) FROM readings WHERE key = ?"
    return {
        key: value
        for key in keys
        for value, signature in connection.execute(query, (key,))
        if signer.verify_signature(signature, _SIGNATURE_LABEL, key, value)
    }


def put_many(connection: sqlite3.Connection, signer: Signer, values: Mapping[bytes, bytes]) -> None:
    connection.executemany(
        "INSERT OR REPLACE INTO readings (key, reading, seal) VALUES (?, ?, ?)",
        ((key, value, signer.create_signature(_SIGNATURE_LABEL, key, value)) for key, value in values.items()),
    )
    connection.execute("DELETE FROM readings WHERE seq <= (SELECT max(seq) FROM readings) - ?", (MAX_ROW_COUNT,))
