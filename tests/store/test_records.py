import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import pytest

from dsh_vision.errors import InputError
from dsh_vision.evidence import ImageInfo
from dsh_vision.store import Cache, Store, measurements
from dsh_vision.store.image_files import ImageFiles
from dsh_vision.store.location import get_data_directory
from tests.store.helpers import forget, make_record


def execute_sql(store, script):
    with closing(sqlite3.connect(store.path)) as connection:
        connection.executescript(script)


def save_image(cache, image, limit_mb=1, **options):
    cache.save_image(image, sha256(image).hexdigest(), limit_mb, **options)


def has_stored_copy(store, image):
    try:
        return store.get_images(sha256(image).hexdigest())[0].data == image
    except InputError:
        return False


def test_a_hit_is_the_newest_under_its_key(cache):
    cache.save_record(make_record("one"), "key")
    second = cache.save_record(make_record("two"), "key", {b"line": b"two"})
    cache.save_record(make_record("partial"))
    assert (cache.lookup_record("key").id, cache.lookup_record("key").cache_hit, cache.lookup_record("other")) == (
        second.id,
        True,
        None,
    )
    assert cache.get_measurements([b"line", b"other"]) == {b"line": b"two"}


def test_reading_creates_nothing(cache, store, warnings):
    assert (
        cache.lookup_record("key"),
        cache.get_measurements([b"k"]),
        store.list_records(5),
        store.get_stats().records,
    ) == (None, {}, [], 0)
    assert not store.path.parent.exists() and not warnings


def test_cloned_store_serves_no_hit_measurement_or_path(cache, project, warnings):
    Path("a.png").write_bytes(b"pixels")
    saved = cache.save_record(make_record(path="a.png"), "key")
    cache.put_measurements({b"line": b"text"})
    clone = Cache(Store(shutil.copytree(project, project.with_name("clone"))), warnings.append)
    assert (clone.lookup_record("key"), clone.get_measurements([b"line"])) == (None, {})
    assert clone.store.get_record(saved.id) == saved
    with pytest.raises(InputError, match="no copy"):
        clone.store.get_images(saved.id)
    assert clone.save_record(make_record(), "key").id == clone.lookup_record("key").id
    assert not warnings


def test_store_signed_with_another_secret_serves_no_hit(cache):
    cache.save_record(make_record(), "key")
    (get_data_directory() / "secret").unlink()
    cache.save_record(make_record(), "other")
    assert cache.lookup_record("key") is None


def test_edited_rows_fail_verification(cache, store):
    cache.save_record(make_record("pay 10"), "key")
    cache.put_measurements({b"line": b"pay 10"})
    execute_sql(
        store, "UPDATE evidence SET record = replace(record, 'pay 10', 'pay 99'); UPDATE readings SET reading = 'x'"
    )
    assert (cache.lookup_record("key"), cache.get_measurements([b"line"])) == (None, {})


def test_hits_survive_renaming_the_project(cache, project, monkeypatch):
    cache.save_record(make_record(), "key")
    monkeypatch.chdir(project.parent)
    assert Store(project.rename(project.with_name("renamed"))).lookup_record("key")


def test_an_id_opens_the_recorded_path_only_while_it_is_unchanged(cache, store, project, monkeypatch):
    Path("a.png").write_bytes(b"pixels")
    saved = cache.save_record(make_record(path="a.png"))
    monkeypatch.chdir(project.parent)
    digest = saved.images[0].sha256
    for name, page in ((f"@{saved.id[:8]}", 1), (digest[:8].upper(), None), (f"sha256:{digest}", None)):
        assert [(image.data, image.page) for image in store.get_images(name)] == [(b"pixels", page)]
    (project / "a.png").write_bytes(b"other")
    with pytest.raises(InputError, match="changed or deleted"):
        store.get_images(saved.id)


def test_an_id_follows_a_moved_file(cache, store):
    Path("a.png").write_bytes(b"pixels")
    saved = cache.save_record(make_record(path="a.png"))
    saved.images[0].path = str(Path("a.png").rename("b.png"))
    cache.add_image_paths(saved)
    before = store.path.read_bytes()
    cache.add_image_paths(saved)
    assert store.path.read_bytes() == before
    assert store.get_images(saved.id)[0].data == b"pixels"


def test_listing_by_mode(cache, store):
    first, second = cache.save_record(make_record()), cache.save_record(make_record(mode="glance"))
    assert (store.list_records(5), store.list_records(5, "ocr")) == ([second, first], [first])


def test_unknown_and_ambiguous_ids(cache, store):
    ids = [cache.save_record(make_record()).id for _ in range(17)]
    with pytest.raises(InputError, match="Several"):
        store.get_record(max("0123456789abcdef", key=[name[0] for name in ids].count))
    for name in ("", "@", "%", "../x", "\udcff"):
        with pytest.raises(InputError, match="No record"):
            forget(store, ids[0], name)
    assert store.get_stats().records == 17


def test_least_recently_used_image_is_evicted(cache, store):
    images = [bytes([number]) * 400_000 for number in range(3)]
    for image in images:
        cache.save_record(make_record(image=image))
    for image in images[:2]:
        save_image(cache, image)
    for path in get_data_directory().glob("images/*/*"):
        os.utime(path, (1, 1))
    assert has_stored_copy(store, images[0])
    save_image(cache, images[2])
    save_image(cache, images[1], 0)
    assert [has_stored_copy(store, image) for image in images] == [True, False, True]


def test_low_priority_copies_do_not_evict_other_copies(cache, store):
    pasted, queried, *files = (bytes([number]) * 100_000 for number in range(40))
    for image in pasted, queried, *files:
        cache.save_record(make_record(image=image))
        save_image(cache, image, is_low_priority=image is not pasted)
        if image is queried:
            save_image(cache, image)
        assert has_stored_copy(store, image) and store.get_stats().kept_bytes <= 1_000_000
    assert [has_stored_copy(store, image) for image in (pasted, queried, files[0])] == [True, True, False]
    store.delete_all()
    assert not list(get_data_directory().glob("images/*/*"))


def test_saving_many_images_rarely_lists_the_directory(cache, monkeypatch):
    listings, evict = [], ImageFiles._evict_files
    monkeypatch.setattr(ImageFiles, "_evict_files", lambda *args: listings.append(1) or evict(*args))
    images = [b"%d" % number for number in range(400)]
    cache.save_record(make_record(images=[ImageInfo(sha256=sha256(image).hexdigest()) for image in images]))
    for image in images:
        save_image(cache, image)
    assert 0 < len(listings) < 10


def test_image_without_a_record_is_not_stored(cache):
    save_image(cache, b"pixels")
    assert not get_data_directory().exists()


def test_image_copy_is_deleted_with_its_last_record_in_this_store_only(cache, store, tmp_path):
    other = Cache(Store(path=tmp_path / "other.db"), print)
    first, second, elsewhere = (
        cache.save_record(make_record()),
        cache.save_record(make_record()),
        other.save_record(make_record()),
    )
    for item in (cache, other):
        save_image(item, b"pixels")
    forget(store, first.id, record_only=True)
    assert store.get_stats().kept_images == 1
    forget(store, second.id)
    assert store.get_stats().kept_images == 0
    assert other.store.get_images(elsewhere.id)[0].data == b"pixels"


@pytest.mark.parametrize("method", ["forget", "prune", "clear", "sql"])
def test_forgotten_text_leaves_no_trace(cache, store, home, method):
    secret = cache.save_record(make_record("swordfish qzjxqzjx 密码 " * 500, image=b"swordfish"), "key")
    save_image(cache, b"swordfish")
    cache.put_measurements({b"line": b"swordfish"})
    for number in range(20):
        cache.save_record(make_record(f"public {number}"))
    match method:
        case "forget":
            forget(store, secret.images[0].sha256)
        case "prune":
            store.delete_older_than(datetime.fromisoformat(secret.created_at) + timedelta(milliseconds=1))
        case "clear":
            store.delete_all()
        case "sql":
            execute_sql(store, "DELETE FROM evidence WHERE ocr LIKE '%sword%'")
            store.delete_older_than(datetime(2000, 1, 1, tzinfo=UTC))
    content = b"".join(path.read_bytes() for path in (*store.path.parent.iterdir(), *home.rglob("*")) if path.is_file())
    assert not [trace for trace in ("swordfish", "qzj", "zjx", "jxq", "密") if trace.encode() in content]
    assert cache.lookup_record("key") is None
    assert len(store.search_records(["public", "19"], 5)) == (method != "clear")


def test_forgetting_a_record_deletes_every_record_of_its_image(cache, store):
    named = cache.save_record(make_record())
    comparison = [*named.images, *make_record(image=b"other").images]
    for fields in {"mode": "glance"}, {"mode": "compare", "images": comparison}:
        cache.save_record(make_record(**fields))
    unrelated = cache.save_record(make_record(image=b"other"))
    save_image(cache, b"pixels")
    assert forget(store, named.id) == 3
    assert (store.list_records(5), store.get_stats().kept_images) == ([unrelated], 0)


def test_forgetting_a_path_deletes_every_version_of_the_file(cache, store, project):
    (project / "inner").mkdir()
    for path, content in ("inner/../a.png", b"first"), ("a.png", b"second"), ("inner/a.png", b"unrelated"):
        Path(path).write_bytes(content)
        cache.save_record(make_record(image=content, path=path))
    Path("a.png").unlink()
    assert forget(store, str(project / "a.png")) == 2
    shutil.copy("inner/a.png", "copy.png")
    assert forget(store, "copy.png") == 1


def test_only_unnamed_model_answers_need_confirmation(cache, store):
    local = cache.save_record(make_record())
    answer = cache.save_record(make_record(channel="mine", query_answer="a cat"))
    names = local.id, local.images[0].sha256, answer.id
    assert [store.plan_deletion([name]).unnamed_answer_count for name in names] == [1, 1, 0]


def test_records_without_an_image_hash_are_forgotten_separately(cache, store):
    first, _ = (cache.save_record(make_record(images=[ImageInfo(sha256="")])) for _ in range(2))
    assert forget(store, first.id) == 1


def test_pruning_a_small_part_of_a_large_store_leaves_no_text(cache, store):
    for day in range(1, 21):
        cache.save_record(make_record("qzjxqzjx " * 500 if day == 1 else f"day {day}"))
    execute_sql(store, "UPDATE evidence SET created_at = printf('2020-01-%02d', seq)")
    execute_sql(store, "CREATE TABLE padding AS SELECT zeroblob(101000000)")
    assert store.delete_older_than(datetime(2020, 1, 1, tzinfo=UTC)) == 1
    content = store.path.read_bytes()
    store.path.unlink()
    assert not [trigram for trigram in (b"qzj", b"zjx", b"jxq") if trigram in content]


def test_measurement_count_is_bounded(cache, monkeypatch):
    monkeypatch.setattr(measurements, "MAX_ROW_COUNT", 3)
    keys = [bytes([number]) * 16 for number in range(5)]
    cache.put_measurements({key: b"\xff" + key for key in keys})
    assert cache.get_measurements(keys) == {key: b"\xff" + key for key in keys[2:]}
