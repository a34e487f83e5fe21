import random
import string
from pathlib import Path

import pytest

from dsh_vision.store import search
from dsh_vision.store.summaries import format_excerpt, format_image_names
from tests.store.helpers import make_record


def save_texts(cache, *texts):
    return [cache.save_record(make_record(text, image=text.encode())) for text in texts]


@pytest.mark.parametrize(
    ("query", "is_match"),
    [
        *(
            (query, True)
            for query in ("保存", "存", "保存更改", "OK", "error", "c++", "100%", "pdf文件", "ＴＹＰＥ ok")
        ),
        *((query, False) for query in ("存保", "保改", "c#", "ok OR nothing", "Typ*", '"ok', "words:ok", "NEAR(ok)")),
    ],
)
def test_search_is_literal(cache, store, query, is_match):
    cache.save_record(make_record("请保存更\n改 OK, TypeError in C++ at 100% 的PDF文件"))
    assert bool(store.search_records(query.split(), 5)) is is_match


def test_any_substring_matches(cache, store):
    rng = random.Random(1)
    text = "".join(rng.choices(string.punctuation + "abcXYZ019保存更改かなé", k=300))
    saved = cache.save_record(make_record(text))
    for _ in range(200):
        start = rng.randrange(290)
        assert store.search_records([text[start : start + rng.randint(3, 9)]], 1) == [saved]


@pytest.mark.parametrize(
    ("text", "matching_queries", "other_query"),
    [
        ("ไม่สามารถบันทึกไฟล์ได้ กรุณาทำอีกครั้ง", "บันทึก ไฟล์ มา ทำ ได้", "ลบ"),
        ("파일을 저장할 수 없습니다", "파일 저장 수", "삭제"),
        ("تَعَذَّرَ حِفْظُ المـلف في أي مجلد", "تعذر حفظ ملف في مُجَلَّد أي", "حذف"),
        ("फ़ाइल सहेजी नहीं जा सकी है", "फ़ाइल \u095eाइल नहीं जा है", "हटाएँ"),
        ("שְׁמִירַת הקובץ נכשלה", "שמירת קובץ", "מחיקה"),
        ("Не удалось сохранить ОТЧЁТ", "не СОХРАНИТЬ отчёт отчет", "удалить"),
        ("ΑΠΟΘΗΚΕΥΣΗ της εικόνας", "αποθήκευση εικονας ΤΗΣ", "διαγραφή"),
        ("Bạn đã chọn tệp", "bạn ba\u0323n ĐÃ da chon", "bán"),
        ("ファイルを保存できません", "ﾌｧｲﾙ 保存 でき", "削除"),
    ],
    ids=["thai", "hangul", "arabic", "devanagari", "hebrew", "cyrillic", "greek", "vietnamese", "japanese"],
)
def test_words_match_in_every_script(cache, store, text, matching_queries, other_query):
    save_texts(cache, text)
    assert [query for query in matching_queries.split() if not store.search_images([query], 1)] == []
    assert store.search_images(matching_queries.split(), 1) and not store.search_images([other_query], 1)


def test_phrase_outranks_separate_words_which_outrank_partial_words(cache, store):
    expected = save_texts(cache, "the disk full warning", "full backup of one disk", "diskette fully erased")
    assert store.search_images(["disk", "full"], 5) == expected
    assert store.search_images(["disk", "full"], 1) == expected[:1]


def test_old_exact_match_is_ranked_despite_many_newer_partial_matches(cache, store, monkeypatch):
    monkeypatch.setattr(search, "MIN_RANKED_MATCHES", 3)
    expected, *_ = save_texts(cache, "an error", *(f"TypeError {index}" for index in range(5)))
    assert store.search_images(["error"], 1) == [expected]


def test_each_image_is_listed_once_under_its_file_name(cache, store):
    cache.save_record(make_record("deploy failed", path="deploy.png"))
    cache.save_record(make_record("deploy failed", path="@6ec9c2b0", query_answer="a timeout"))
    for term in "deploy", "timeout":
        assert [format_image_names(record) for record in store.search_images([term], 5)] == ["deploy.png"]


def test_renamed_file_is_found_and_listed_by_its_new_name(cache, store):
    Path("old.png").write_bytes(b"pixels")
    record = cache.save_record(make_record(path="old.png"))
    record.images[0].path = str(Path("old.png").rename("invoice.png"))
    cache.add_image_paths(record)
    assert [format_image_names(match) for match in store.search_images(["invoice"], 5)] == ["invoice.png"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("deploy stagng", ["staging"]),
        ("biuld", ["build"]),
        ("上传失收", ["上传失败"]),
        ("सहेजि", ["सहेजी"]),
        ("zzzzzz", []),
    ],
)
def test_nearest_words_are_suggested(cache, store, query, expected):
    save_texts(cache, "Deploy to staging: build #4", "文件上传失败了", "फ़ाइल सहेजी गई")
    assert store.suggest_words(query.split()) == expected


def test_excerpt_contains_the_term_when_normalization_changes_lengths():
    assert "needle" in format_excerpt(make_record("ทำ " * 300 + "needle" + " x" * 300), ["needle"], 40)
