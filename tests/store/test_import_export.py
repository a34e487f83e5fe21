import json
import random
from hashlib import sha256
from pathlib import Path

import pytest

from dsh_vision.errors import InputError
from dsh_vision.evidence import Line, Measured
from dsh_vision.store import Store
from dsh_vision.store.import_export import export_records, import_records
from dsh_vision.store.plugin_format import CLOSING_TAG, OPENING_TAG, format_evidence_tag
from dsh_vision.store.summaries import format_manifest
from tests.store.helpers import make_record

SPECIAL_TEXT = f'保存 {CLOSING_TAG}\n{OPENING_TAG} \u2028\x85\x1b[2J\0 "quoted" \\u003c 😀'
BASE_EVIDENCE = {"summary": "一个对话框", "ocr": "保存更改", "entities": ["button"]}
PLUGIN_RECORD = {
    "version": 1,
    "promptVersion": "4",
    "createdAt": "2026-03-01T08:00:00.000Z",
    "key": "k",
    "attachmentIds": ["sha256:" + "ab" * 32, "path:C:\\shots\\a.png"],
    "attachmentRefs": [{"attachmentId": "sha256:" + "ab" * 32, "width": 8, "height": 6}],
    "prompt": "What is it?",
    "mode": "glance",
    "region": "",
    "channel": "web",
    "answer": "A dialog \ud83d",
}


def import_bytes(store, data):
    rejected = []
    counts = import_records(store, data, lambda *details: rejected.append(details))
    return counts["added"], counts["known"], rejected


def export_text(store, **options):
    return "".join(f"{entry}\n" for entry in export_records(store, **options))


@pytest.fixture
def other_store(tmp_path):
    return Store(path=tmp_path / "other_store.db")


@pytest.mark.parametrize("is_tagged", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_round_trip_is_lossless_and_idempotent(cache, store, other_store, is_tagged, encoding):
    cache.save_record(
        make_record(SPECIAL_TEXT, measured=Measured(lines=[Line(text="a", box=(1, 2, 3, 4), confidence=1e-5)])), "key"
    )
    cache.save_record(make_record(prompt="why?", query_answer="because"))
    data = export_text(store, is_tagged=is_tagged).replace("\n", " \r\n\r\n").encode(encoding)
    assert import_bytes(other_store, data) == (2, 0, [])
    assert import_bytes(other_store, data) == import_bytes(store, data) == (0, 2, [])
    assert export_text(other_store) == export_text(store)
    assert other_store.lookup_record("key") is None


@pytest.mark.parametrize("evidence", [BASE_EVIDENCE, {"complexity": "complex", "base_evidence": BASE_EVIDENCE}])
def test_plugin_records_are_converted(store, evidence):
    data = f"{OPENING_TAG}\n{json.dumps(PLUGIN_RECORD | {'evidence': evidence})}\n{CLOSING_TAG}".encode()
    assert (import_bytes(store, data), import_bytes(store, data)) == ((1, 0, []), (0, 1, []))
    (match,) = store.search_records(["更改"], 5)
    assert (match.base_evidence.summary, match.base_evidence.ocr, match.model_text) == ("一个对话框", "", "保存更改")
    assert (match.query_answer, match.created_at) == ("A dialog ?", PLUGIN_RECORD["createdAt"])
    assert [(image.sha256, image.path, image.width) for image in match.images] == [
        ("ab" * 32, "", 8),
        ("", "C:\\shots\\a.png", 0),
    ]


def test_invalid_lines_are_reported_and_valid_ones_added(cache, store, other_store):
    cache.save_record(make_record("first"))
    cache.save_record(make_record("second"))
    first, second = export_text(store).encode().splitlines()
    bad = [first[:40], b"[]", b"{}", "保存".encode("gbk"), first.replace(b"first", b"forged"), b"[" * 100_000]
    added, _, rejected = import_bytes(other_store, b"\n".join([first, *bad, second]))
    assert (added, sorted(number for number, _ in rejected)) == (2, [2, 3, 4, 5, 6, 7])
    assert export_text(other_store) == export_text(store)


def test_unknown_fields_are_kept(store):
    import_bytes(store, b'{"mode": "ocr", "query_answer": "", "later": [1]}')
    assert json.loads(export_text(store))["later"] == [1]


def test_an_imported_record_opens_and_removes_no_file(store):
    private = Path("private.png").absolute()
    private.write_bytes(b"private")
    for name, digest in (("a1", sha256(b"private").hexdigest()), ("b1", str(private))):
        images = [{"sha256": digest, "path": str(private)}]
        import_bytes(store, json.dumps({"id": name, "mode": "ocr", "query_answer": "", "images": images}).encode())
        with pytest.raises(InputError, match="no copy"):
            store.get_images(name)
    assert store.delete_all() == 2 and private.exists()


def test_mutated_lines_are_added_or_reported(cache, store, other_store):
    cache.save_record(make_record(SPECIAL_TEXT))
    rng = random.Random(2)
    samples = [
        json.loads(export_text(store)),
        PLUGIN_RECORD | {"evidence": BASE_EVIDENCE, "imageDigests": [], "record": None},
    ]
    invalid_values = [
        None,
        1,
        10**30,
        "",
        "0001-01-01T00:00+10:00",
        [],
        [None],
        [{"attachmentId": []}],
        {},
        {"mode": 1},
    ]
    mutants = [
        json.dumps((sample := rng.choice(samples)) | {rng.choice(list(sample)): rng.choice(invalid_values)})
        for _ in range(500)
    ]
    added, known, rejected = import_bytes(other_store, "\n".join(mutants).encode())
    assert added + known + len(rejected) == 500
    assert len(other_store.list_records(500)) == added > 0


def test_text_cannot_close_the_tag_or_add_a_manifest_line(cache):
    saved = cache.save_record(make_record(SPECIAL_TEXT, prompt=SPECIAL_TEXT, path=SPECIAL_TEXT.replace("/", "")))
    opening, body, closing = format_evidence_tag(saved).splitlines()
    assert (opening, closing, "<" in body) == (OPENING_TAG, CLOSING_TAG, False)
    assert json.loads(body)["evidence"]["ocr"] == SPECIAL_TEXT
    assert len(format_manifest([saved]).splitlines()) == 3 and "<" not in format_manifest([saved])


def test_truncated_tag_has_an_uncertainty_note():
    evidence = json.loads(format_evidence_tag(make_record("x" * 50), limit=10).splitlines()[1])["evidence"]
    assert evidence["ocr"] == "x" * 9 + "…" and "Truncated to 10" in evidence["uncertainty"][0]


def test_only_lone_surrogate_escapes_are_replaced(store):
    import_bytes(store, json.dumps({"mode": "ocr", "query_answer": "😀 \ud83d \\ud83d \ude00"}).encode())
    assert store.list_records(1)[0].query_answer == "😀 ? \\ud83d ?"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le"])
def test_unsupported_encoding_is_reported(store, encoding):
    added, _, rejected = import_bytes(store, '{"mode": "ocr", "query_answer": "保存"}'.encode(encoding))
    assert (added, rejected) == (0, [(1, "not UTF-8, or UTF-16 with a byte order mark")])
