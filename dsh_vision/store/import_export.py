"""Export and import, as JSON Lines or as `<dsh-vision-evidence>` records."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from itertools import batched
from typing import Any

import msgspec
import webencodings

from dsh_vision.evidence import Record
from dsh_vision.store.plugin_format import CLOSING_TAG, OPENING_TAG, PluginRecord, format_evidence_tag
from dsh_vision.store.records import Store, format_timestamp, insert_record

_BATCH_SIZE = 500  # records per transaction, so that other processes are not locked out
# The plugin truncates text by UTF-16 code units, which can split an emoji. Group 1 is any other escape, to be kept.
_LONE_SURROGATE_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_UNDECODABLE_BYTE = re.compile(r"(?<!\\)\\x[0-9a-f]{2}|\0")

type RejectionHandler = Callable[[int, str], None]  # receives the line number and the cause


def export_records(store: Store, *, is_tagged: bool = False) -> Iterator[str]:
    """Yield the stored JSON of every record, in insertion order."""
    last_row_id = 0
    while True:
        with store.database.begin_read() as connection:
            query = "SELECT seq, record FROM evidence WHERE seq > ? ORDER BY seq LIMIT ?"
            rows = connection.execute(query, (last_row_id, _BATCH_SIZE)).fetchall()
        if not rows:
            return
        last_row_id = rows[-1][0]
        for _, text in rows:
            yield format_evidence_tag(store.decode_record(text), stored_json=text.encode()) if is_tagged else text


def import_records(store: Store, data: bytes, on_rejected: RejectionHandler) -> Counter[str]:
    """Add the records in `data`, and count them as "added", "known" or "rejected".

    An invalid line is passed to `on_rejected`, and the other lines are still added.
    """
    counts: Counter[str] = Counter()

    def reject_line(line_number: int, cause: str) -> None:
        counts["rejected"] += 1
        on_rejected(line_number, cause)

    text, _ = webencodings.decode(data, "utf-8", errors="backslashreplace")  # `\xNN` is invalid in JSON
    for batch in batched(_parse_lines(text, reject_line), _BATCH_SIZE, strict=False):
        with store.database.begin_write() as connection:
            for line_number, record, record_json in batch:
                existing = connection.execute("SELECT record FROM evidence WHERE id = ?", (record.id,)).fetchone()
                if not existing:
                    insert_record(connection, record, record_json)
                    counts["added"] += 1
                elif store.decode_record(existing[0]) == record:
                    counts["known"] += 1
                else:
                    reject_line(line_number, f"the store has a different record with the id {record.id}, and keeps it")
    return counts


def _parse_lines(text: str, reject_line: RejectionHandler) -> Iterator[tuple[int, Record, bytes]]:
    """Yield the line number, record and JSON of each valid line. A tag can only surround a line's JSON."""
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        entry = line.lstrip("\ufeff").strip().removeprefix(OPENING_TAG).removesuffix(CLOSING_TAG).strip()
        try:
            if entry:
                yield line_number, *_parse_record(entry)
        except (msgspec.ValidationError, TypeError, OverflowError, RecursionError) as error:
            reject_line(line_number, f"not a record ({error})")
        except msgspec.DecodeError as error:
            if _UNDECODABLE_BYTE.search(entry):
                reject_line(line_number, "not UTF-8, or UTF-16 with a byte order mark")
            else:
                reject_line(line_number, f"not a complete JSON record on one line ({error})")
        except ValueError as error:
            reject_line(line_number, f"not a record ({error})")


def _parse_record(entry: str) -> tuple[Record, bytes]:
    """Return the record and the JSON to store, which retains fields that a later dshv added."""
    fields = msgspec.json.decode(_LONE_SURROGATE_ESCAPE.sub(lambda match: match[1] or "?", entry), type=dict[str, Any])
    if "version" in fields and "answer" in fields:
        plugin_record = msgspec.convert(fields, PluginRecord)
        fields = plugin_record.record or msgspec.to_builtins(plugin_record.to_record()) | {"id": _derive_id(fields)}
    if not {"base_evidence", "query_answer"} & fields.keys():
        raise ValueError("it has neither `base_evidence` nor `query_answer`")
    record = msgspec.convert(fields, Record)
    record.id = record.id or _derive_id(fields)
    if not re.fullmatch(r"[0-9a-z_-]{1,128}", record.id):
        raise ValueError("`id` may contain only lower-case letters, digits, `_` and `-`")
    created_at = datetime.fromisoformat(record.created_at or "1970-01-01")
    record.created_at = format_timestamp(created_at.replace(tzinfo=created_at.tzinfo or UTC))
    record.cache_hit = False
    return record, msgspec.json.encode(fields | {"id": record.id, "created_at": record.created_at, "cache_hit": False})


def _derive_id(fields: dict[str, Any]) -> str:
    """Return a content hash, so that importing the same record again adds nothing."""
    return sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()[:32]
