import shutil
from pathlib import Path

import pytest

import dsh_vision
from dsh_vision import Config, DshvError, Failure, Request, Session, run
from dsh_vision.evidence import ImageInfo
from dsh_vision.geometry import Box
from dsh_vision.ocr.page import Page, TextLine
from dsh_vision.pipeline import result_cache
from dsh_vision.pipeline.modes.ocr import PREFETCH_PAGE_COUNT
from dsh_vision.pipeline.records import build_page_record


@pytest.fixture
def screenshot(draw_text):
    draw_text("Hello library", "shot.png")
    return Path("shot.png")


def run_ocr(*images, session=None, **options):
    return list(run(Request("ocr", images, **options), session))


def test_all_exports_resolve():
    assert all(getattr(dsh_vision, name) for name in dsh_vision.__all__)


def test_batch_accepts_paths_and_bytes_and_continues_after_a_failure(screenshot):
    first, missing, last = run_ocr(screenshot, "missing.png", screenshot.read_bytes())
    assert first.base_evidence.ocr == last.base_evidence.ocr == "Hello library"
    assert (first.cache_hit, last.cache_hit, last.images[0].path) == (False, True, "bytes")
    assert isinstance(missing, Failure)


def test_session_project_selects_the_store(screenshot, tmp_path, project):
    other = tmp_path / "other"
    (other / ".git").mkdir(parents=True)
    run_ocr(screenshot, session=Session(project=other))
    assert (other / ".dshv/evidence.db").exists()
    assert not (project / ".dshv").exists()


def test_engine_version_is_in_the_cache_key(screenshot, monkeypatch):
    run_ocr(screenshot)
    monkeypatch.setattr(result_cache, "ENGINE_VERSION", result_cache.ENGINE_VERSION + 1)
    assert [run_ocr(screenshot)[0].cache_hit for _ in range(2)] == [False, True]


def test_model_weights_are_in_the_cache_key(project):
    def compute_key(models_directory):
        session = Session(config=Config(models_dir=models_directory))
        return result_cache.ResultCache(Request("ocr", ["a"]), session).compute_key("image")

    (project / "rec.onnx").write_bytes(b"old")
    keys = {compute_key(None), compute_key(project), compute_key(project)}
    (project / "rec.onnx").write_bytes(b"new")
    assert (len(keys), len(keys | {compute_key(project)})) == (2, 3)


def test_batch_prefetch_is_bounded(screenshot):
    names = [shutil.copy(screenshot, f"{number}.png") for number in range(PREFETCH_PAGE_COUNT + 2)]
    results = run(Request("ocr", names, no_cache=True))
    next(results)
    Path(names[-1]).unlink()
    assert [isinstance(result, Failure) for result in results] == [False] * PREFETCH_PAGE_COUNT + [True]


def test_store_deleted_during_a_batch_is_recreated(screenshot, draw_text):
    draw_text("Second", "next.png")
    results = run(Request("ocr", [screenshot, "next.png"]), session := Session(warn=lambda _: None))
    next(results)
    shutil.rmtree(".dshv", ignore_errors=True)  # Windows refuses
    assert next(results).id == session.cache.store.list_records(1)[0].id


def test_id_survives_overwriting_but_archives_are_not_copied(screenshot, draw_text, monkeypatch):
    monkeypatch.setattr("dsh_vision.images.sources.Source.is_ephemeral", False)
    (before,) = run_ocr(screenshot)
    draw_text("Hello shell", screenshot)
    (compared,) = run(Request("compare", [f"@{before.id}", screenshot]))
    assert compared.measured.verdict != "same" and compared.images[0].sha256 == before.images[0].sha256
    for number in range(9):
        draw_text(f"Scan {number}", f"archive/{number}.png")
    run_ocr("archive")
    assert Session().cache.store.get_stats().kept_images == 2


@pytest.mark.parametrize("images", [[], "shot.png", ["-", "-"]])
def test_invalid_images_argument_is_a_usage_error(images):
    with pytest.raises(DshvError) as error_info:
        Request("ocr", images)
    assert error_info.value.exit_code == 2


def test_low_confidence_lines_are_listed_in_ascending_order():
    lines = [
        TextLine(f"w{n}", Box(0, n, 9, n + 1), confidence, [])
        for n, confidence in enumerate([0.99, 0.4, 0.1, 0.3, 0.2])
    ]
    record = build_page_record("ocr", ImageInfo(sha256="ab" * 32), Page(lines=lines, layout=["one pane"]))
    assert record.base_evidence.layout == ["one pane"]
    assert record.base_evidence.uncertainty == [
        '4 lines may be misread: "w2" at 0,2,9,3; "w4" at 0,4,9,5; "w3" at 0,3,9,4; and 1 more.'
    ]
