"""Time the store at size: `python -m tests.bench.store DIRECTORY [RECORDS]`, 100,000 records by default.

A record takes 7 kB of disk. DIRECTORY is filled up to RECORDS, so a second run builds nothing. A run prunes 900.
"""

import argparse
import os
import random
import statistics
import string
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

import msgspec

from dsh_vision.evidence import BaseEvidence, ImageInfo, Line, Measured, Record
from dsh_vision.store import Cache, Store
from dsh_vision.store.records import assign_id_and_time, format_timestamp, insert_record

RUN_COUNT = 9
rng = random.Random(0)
WORDS = ["error", "保存", "the", "file", "设置"] + [
    "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9)))
    if number % 4
    else chr(rng.randint(0x4E00, 0x5900)) + chr(rng.randint(0x4E00, 0x5900))
    for number in range(20_000)
]
ZIPF_CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def make_screen_record():
    """Twelve lines of six words, a quarter of them Chinese."""
    texts = [" ".join(rng.choices(WORDS, cum_weights=ZIPF_CUMULATIVE_WEIGHTS, k=6)) for _ in range(12)]
    return Record(
        mode="ocr",
        base_evidence=BaseEvidence(ocr="\n".join(texts)),
        measured=Measured(lines=[Line(text=text, box=(8, 8, 400, 24), confidence=0.99) for text in texts]),
        images=[ImageInfo(sha256=os.urandom(32).hex(), path="shot.png")],
    )


def fill_store(store, count):
    for start in range(store.get_stats().records, count, 5000):
        with store.database.begin_write() as connection:
            connection.execute("PRAGMA cache_size = -500000")
            for _ in range(min(5000, count - start)):
                record = assign_id_and_time(make_screen_record())
                (last,) = connection.execute("SELECT coalesce(max(seq), 0) FROM evidence").fetchone()
                record.created_at = format_timestamp(datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=last))
                seq = insert_record(connection, record, msgspec.json.encode(record))
                connection.execute("INSERT INTO hits VALUES (?, ?, ?)", (seq, os.urandom(32).hex(), os.urandom(32)))


def prune_records(store, count):
    with store.database.begin_read() as connection:
        (cutoff,) = connection.execute(
            "SELECT created_at FROM evidence ORDER BY 1 LIMIT 1 OFFSET ?", (count,)
        ).fetchone()
    assert store.delete_older_than(datetime.fromisoformat(cutoff)) == count


def main(directory, count):
    os.environ["XDG_DATA_HOME"] = str(directory)
    store = Store(path=directory / "evidence.db")
    fill_store(store, count)
    cache = Cache(store, sys.exit)
    measurements = {os.urandom(16): os.urandom(300) for _ in range(60)}
    saved = cache.save_record(make_screen_record(), "key", measurements)
    operations = {
        "lookup, hit": lambda: cache.lookup_record("key"),
        "lookup, miss": lambda: cache.lookup_record("absent"),
        "save": lambda: cache.save_record(saved, os.urandom(8).hex()),
        "save with 60 lines": lambda: cache.save_record(saved, os.urandom(8).hex(), measurements),
        "load 60 lines": lambda: cache.get_measurements(measurements),
        "show": lambda: store.get_record(saved.id[:12]),
        "list": lambda: store.list_records(20),
        "list, absent mode": lambda: store.list_records(20, "compare"),
        "stats": store.get_stats,
    }
    for query in ("error", "保存", WORDS[-1], WORDS[-4], "error 保存 absentword", "error the file 设置保存设置保存"):
        operations[f"search {query}"] = lambda query=query: store.search_images(query.split(), 20)
    operations["nearest words"] = lambda: store.suggest_words([WORDS[-1] + "x"])
    operations |= {
        "prune nothing": lambda: prune_records(store, 0),
        "prune 100 records": lambda: prune_records(store, 100),
    }
    print(f"{store.get_stats().records} records, {store.path.stat().st_size / 1e6:.0f} MB; median of {RUN_COUNT}")
    for name, operation in operations.items():
        print(
            f"{statistics.median(measure_milliseconds(operation) for _ in range(RUN_COUNT)):9.1f} ms  {name}",
            flush=True,
        )


def measure_milliseconds(operation):
    started_at = time.perf_counter()
    operation()
    return (time.perf_counter() - started_at) * 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("records", type=int, nargs="?", default=100_000)
    args = parser.parse_args()
    main(args.directory.resolve(), args.records)
