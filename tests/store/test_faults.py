"""Concurrent processes, killed processes and unusable stores."""

import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from dsh_vision.errors import StoreError
from dsh_vision.polling import Deadline
from dsh_vision.store import database
from dsh_vision.store.location import get_data_directory
from tests.store.helpers import make_record

PRELUDE = """
import sys, time
from dsh_vision.evidence import Record
from dsh_vision.polling import Deadline
from dsh_vision.store import Cache, Store
cache = Cache(Store(), sys.exit)
"""


@contextmanager
def run_processes(code, count=1):
    """Yield `count` processes run_processes `code`, once each has printed a line. They are killed afterwards."""
    command = [sys.executable, "-uc", PRELUDE + code]
    children = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(count)]
    try:
        assert all(child.stdout.readline() for child in children)
        yield children
    finally:
        for child in children:
            child.kill()
            child.wait()
            child.stdin.close()
            child.stdout.close()


def test_concurrent_processes_create_one_store_and_compute_a_shared_key_once(store):
    code = """
print(); sys.stdin.read()
key = str(id(cache)) + str(time.time_ns())
cache.save_record(Record(mode="ocr"), key)
assert cache.lookup_record(key)
with cache.lock_key("shared", Deadline.from_timeout(60)):
    hit = cache.lookup_record("shared") or time.sleep(0.2) or cache.save_record(Record(mode="glance"), "shared")
print(hit.id)
"""
    with run_processes(code, 16) as children:
        for child in children:
            child.stdin.close()
        assert [child.wait() for child in children] == [0] * 16
        assert len({child.stdout.read() for child in children}) == 1
    assert store.get_stats().modes == {"glance": 1, "ocr": 16}
    assert not list(get_data_directory().glob("locks/*"))


def test_threads_compute_a_shared_key_once(cache, store, warnings):
    def get_record_id(_):
        cache.save_record(make_record())
        with cache.lock_key("key", Deadline.from_timeout(60)):
            return (cache.lookup_record("key") or cache.save_record(make_record(), "key")).id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(get_record_id, range(8)))) == 1
    assert (store.get_stats().records, warnings) == (9, [])


def test_lock_wait_ends_at_the_deadline_or_when_the_holder_is_killed(cache):
    with run_processes('with cache.lock_key("key", Deadline.from_timeout(1)): print(); time.sleep(600)'):
        started = time.monotonic()
        with cache.lock_key("key", Deadline.from_timeout(0.2)):
            assert time.monotonic() - started >= 0.2
    with cache.lock_key("key", Deadline.from_timeout(60)):
        pass
    assert not list(get_data_directory().glob("locks/*"))  # only a holder removes the file


def test_kill_during_a_write_preserves_earlier_records(cache, store, warnings):
    earlier = cache.save_record(make_record(), "key")
    size = store.path.stat().st_size
    code = """
with cache.store.database.begin_write() as connection:
    connection.execute("UPDATE evidence SET record = hex(randomblob(5000000))")  # spills into the file
    print(); time.sleep(600)
"""
    with run_processes(code):
        assert store.path.stat().st_size > size
    assert cache.lookup_record("key").id == earlier.id
    with store.database.begin_read() as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not warnings


def make_sql_action(script):
    def corrupt_store(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)

    return corrupt_store


def replace_with_symlink(path):
    path.symlink_to(path.rename(path.parent.parent / "elsewhere.db"))


def write_foreign_journal(path):
    Path(f"{path}-journal").write_bytes(b"x" * 600 + bytes.fromhex("d9d505f920a163d7"))


@pytest.mark.parametrize(
    ("corrupt_store", "cause"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "corrupt"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "corrupt"),
        (make_sql_action("PRAGMA user_version = 99"), "format 99"),
        (make_sql_action("CREATE TRIGGER t AFTER INSERT ON hits BEGIN DELETE FROM evidence; END"), "did not create"),
        (make_sql_action("DROP TABLE hits; CREATE VIEW hits AS SELECT 1 seq, 2 key, 3 seal"), "did not create"),
        (replace_with_symlink, "symbolic link"),
        (write_foreign_journal, "not written by dshv"),
    ],
)
def test_unusable_store_warns_once_and_is_unchanged(cache, store, warnings, corrupt_store, cause):
    cache.save_record(make_record(), "key")
    corrupt_store(store.path)
    before = store.path.read_bytes()
    assert (cache.lookup_record("key"), cache.get_measurements([b"line"])) == (None, {})
    cache.put_measurements({b"line": b"text"})
    cache.save_image(b"pixels", make_record().images[0].sha256, 1)
    assert cache.save_record(make_record("result"), "key").base_evidence.ocr == "result"
    assert len(warnings) == 1 and cause in warnings[0]
    with pytest.raises(StoreError, match=cause):
        store.delete_all()
    assert store.path.read_bytes() == before


@pytest.mark.parametrize(("pragma", "cause"), [("query_only = ON", "readonly"), ("max_page_count = 1", "full disk")])
def test_a_read_only_or_full_store_still_gives_hits(cache, warnings, monkeypatch, pragma, cause):
    """Uses a pragma, because file modes do not restrict root."""
    cache.save_record(make_record(), "key")
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda *args, **options: connect(*args, **options).execute(f"PRAGMA {pragma}").connection
    )
    assert cache.save_record(make_record("long " * 10_000), "new").id
    assert cache.lookup_record("key") and not cache.lookup_record("new")
    assert len(warnings) == 1 and cause in warnings[0]


def test_locked_store_warns(cache, store, warnings, monkeypatch):
    store.create_file()
    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.05)
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert cache.lookup_record("key") is None and cache.save_record(make_record()).id
    assert len(warnings) == 1 and "locked" in warnings[0]


def test_record_is_saved_without_a_data_directory(cache, store, warnings):
    get_data_directory().parent.mkdir(parents=True)
    get_data_directory().touch()
    with cache.lock_key("key", Deadline.from_timeout(1)):
        saved = cache.save_record(make_record(), "key")
    assert store.list_records(1) == [saved] and "data directory" in warnings[0]


def test_users_may_add_views_and_indexes(cache, store, warnings):
    store.create_file()
    make_sql_action("CREATE VIEW mine AS SELECT ocr FROM evidence; CREATE INDEX by_model ON evidence (model)")(
        store.path
    )
    assert cache.save_record(make_record(), "key").id == cache.lookup_record("key").id and not warnings


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_linked_gitignore_is_not_written_through(store, tmp_path):
    store.path.parent.mkdir()
    (store.path.parent / ".gitignore").symlink_to(tmp_path / "victim")
    store.create_file()
    assert not (tmp_path / "victim").exists()
