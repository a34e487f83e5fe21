"""The schema and its format version. A change to either needs a migration from every released format here."""

import sqlite3
from pathlib import Path

from dsh_vision.errors import StoreError

FORMAT_VERSION = 1
MOVE_ASIDE_REMEDY = "Move it aside and dshv will start a new one; it has not been changed."

# `validate_schema` compares these statements verbatim with the file's, so any edit is a new FORMAT_VERSION.
# `hits` maps cache keys to records, `seal` columns hold signatures, and `readings` holds measurements.
SCHEMA = (
    "CREATE TABLE evidence (id TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL, mode TEXT NOT NULL,"
    " prompt TEXT NOT NULL, channel TEXT NOT NULL, model TEXT NOT NULL, answer TEXT NOT NULL, ocr TEXT NOT NULL,"
    " record TEXT NOT NULL, seq INTEGER PRIMARY KEY AUTOINCREMENT)",
    "CREATE INDEX evidence_by_time ON evidence (created_at)",
    "CREATE INDEX evidence_by_mode ON evidence (mode, created_at)",
    "CREATE INDEX evidence_by_origin ON evidence (mode, channel)",
    "CREATE TABLE hits (seq INTEGER PRIMARY KEY, key TEXT NOT NULL, seal BLOB NOT NULL)",
    "CREATE INDEX hits_by_key ON hits (key)",
    "CREATE TABLE images (seq INTEGER NOT NULL, sha256 TEXT NOT NULL, path BLOB NOT NULL, seal BLOB NOT NULL)",
    "CREATE INDEX images_by_hash ON images (sha256, path)",
    "CREATE INDEX images_by_record ON images (seq)",
    "CREATE TABLE readings (seq INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, reading BLOB NOT NULL,"
    " seal BLOB NOT NULL)",
    "CREATE TABLE identity (name TEXT NOT NULL)",
    "CREATE VIRTUAL TABLE search USING fts5(words, tokenize='trigram case_sensitive 1', columnsize=0)",
)


def create_schema(connection: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        connection.execute(statement)
    connection.execute("INSERT INTO identity VALUES (hex(randomblob(16)))")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def validate_schema(connection: sqlite3.Connection, path: Path) -> bool:
    """Return True for a dshv store and False for an empty database. Raise `StoreError` for any other file."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        cause = f"The store {path} has format {version}, newer than this dshv's {FORMAT_VERSION}."
        raise StoreError(cause, "Upgrade dshv.")
    objects = connection.execute("SELECT type, lower(name), sql FROM sqlite_master").fetchall()
    if not objects:
        return False
    # Users may add views and indexes, but nothing that would execute inside dshv's statements.
    has_foreign_code = any(
        kind == "trigger" or (kind == "view" and name.startswith("search_")) for kind, name, _ in objects
    )
    if has_foreign_code or not {sql for _, _, sql in objects}.issuperset(SCHEMA):
        raise StoreError(f"{path} has tables or triggers that dshv did not create.", MOVE_ASIDE_REMEDY)
    return True
