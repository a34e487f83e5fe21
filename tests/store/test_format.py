"""A store of each released format opens without loss. The files in `released/` are never regenerated."""

import gzip
import json
from pathlib import Path

import msgspec
import pytest

from dsh_vision.store.import_export import export_records
from dsh_vision.store.location import get_data_directory
from dsh_vision.store.migrations import FORMAT_VERSION
from tests.store.helpers import forget, make_record

RELEASED_DIRECTORY = Path(__file__).parent / "released"
IMAGE_COPY_PATH = "images/38ca87c98d04f606/6ec9c2b0eb14010746c8bce8939303b382344b296206612eb8a907a37b2b2f37"


def contains_fields(value, stored):
    """Return whether `value` has all fields of `stored`. Later releases may add fields."""
    if isinstance(stored, dict):
        return all(contains_fields(value[key], part) for key, part in stored.items())
    if isinstance(stored, list):
        return len(value) == len(stored) and all(map(contains_fields, value, stored, strict=True))
    return value == stored


@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION + 1))
def test_released_store_opens(store, cache, warnings, format_version):
    store.path.parent.mkdir()
    store.path.write_bytes(gzip.decompress((RELEASED_DIRECTORY / f"format-{format_version}.db.gz").read_bytes()))
    (get_data_directory() / IMAGE_COPY_PATH).parent.mkdir(parents=True)
    (get_data_directory() / IMAGE_COPY_PATH).write_bytes(b"pixels")
    stored = [json.loads(line) for line in export_records(store)]
    assert [item["mode"] for item in stored] == ["ocr", "glance", "region", "compare"]
    for item in stored:
        assert contains_fields(json.loads(msgspec.json.encode(store.get_record(item["id"]))), item)
        assert store.get_images(item["id"])[0].data == b"pixels"
    assert [match.id for match in store.search_records(["上传", "upload"], 9) if match.mode == "ocr"] == [
        stored[0]["id"]
    ]
    assert cache.save_record(make_record(), "key").id == cache.lookup_record("key").id
    assert (forget(store, stored[0]["id"], record_only=True), store.get_stats().records, warnings) == (1, 4, [])
