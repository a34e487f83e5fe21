"""Timeouts, cancellation and the reuse of measurements."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dsh_vision import CancellationToken, DshvError, Failure, Request, RequestCancelledError, Session, run, run_one
from dsh_vision.dsh.ide_cli import answer_prompt
from dsh_vision.errors import InputError
from dsh_vision.geometry import Box
from dsh_vision.images.document import Document
from dsh_vision.ocr.engine import Engine
from dsh_vision.ocr.page import Page, TextLine
from dsh_vision.pipeline import memory_limit
from dsh_vision.pipeline.measurement import TEXT_TIMEOUT_NOTE
from tests.fake_server import SLOW_HEADERS
from tests.waiting import (
    WAIT_TIMEOUT_SECONDS,
    PrematureTimeoutError,
    require_step_reached,
    retry_on_premature_timeout,
    wait_until,
)

BLOCKING_IMAGE_HEIGHT = 200  # the height of `photo`


class FakeEngine:
    """Blocks on the photo until `released` is set or the request is cancelled."""

    def __init__(self):
        self.released = threading.Event()
        self.call_count = self.cancelled_count = 0

    def read_page(self, pixels, line_cache, *, check_cancelled, **options):
        self.call_count += 1
        try:
            while len(pixels) == BLOCKING_IMAGE_HEIGHT and not self.released.wait(0.01):
                line_cache.put_many({b"line": b"read in time"})
                check_cancelled()
        except RequestCancelledError:
            self.cancelled_count += 1
            raise
        return Page(lines=[TextLine("Hello", Box(0, 0, 50, 20), 0.99, [])], text="Hello")


@pytest.fixture
def engine(monkeypatch):
    engine = FakeEngine()
    monkeypatch.setattr(Engine, "read_page", staticmethod(engine.read_page))
    yield engine
    engine.released.set()


@retry_on_premature_timeout
def test_timeout_fails_one_image_and_stops_its_ocr(engine, photo, draw_text, timeout_seconds=0.5):
    draw_text("Hello", "next.png")
    blocked, following = run(Request("ocr", [photo, "next.png"], timeout=timeout_seconds))
    require_step_reached(engine.call_count >= 2 and not isinstance(following, Failure))
    assert blocked == Failure(
        photo,
        f"photo.png: not measured within {timeout_seconds:g} s\nIncrease --timeout, or split the image.",
    )
    assert following.base_evidence.ocr == "Hello"
    assert Session().cache.get_measurements([b"line"]) == {b"line": b"read in time"}
    wait_until(lambda: engine.cancelled_count)


@pytest.mark.parametrize("mode", ["region", "compare"])
def test_timeout_is_an_error_when_the_result_needs_text(engine, photo, draw_text, mode):
    draw_text("Hello", "other.png")
    images = [photo, "other.png"] if mode == "compare" else [photo]
    with pytest.raises(DshvError, match=r"not measured within 0\.2 s") as error_info:
        run_one(Request(mode, images, region="Hello", ignore=["Hello"], timeout=0.2))
    assert error_info.value.exit_code == 3


@pytest.mark.parametrize("answer", ["", "a blur"])
@retry_on_premature_timeout
def test_glance_timeout_returns_an_uncached_partial_record(
    engine, photo, fake_server, configure_channels, answer, timeout_seconds=0.5
):
    if answer:
        configure_channels(mine=fake_server(answer).make_channel_config())
    try:
        record = run_one(Request("glance", [photo], timeout=timeout_seconds))
    except InputError as error:  # the first stage timed out
        raise PrematureTimeoutError from error
    require_step_reached(not record.unanswered)
    assert (record.query_answer, record.images[0].width, record.base_evidence.ocr) == (answer, 240, "")
    assert record.measured.colors and TEXT_TIMEOUT_NOTE in record.base_evidence.uncertainty
    engine.released.set()
    complete_record = run_one(Request("glance", [photo]))
    assert (complete_record.cache_hit, complete_record.base_evidence.ocr) == (False, "Hello")
    assert TEXT_TIMEOUT_NOTE not in complete_record.base_evidence.uncertainty


def test_ide_cli_channel_raises_on_timeout(engine, photo):
    with pytest.raises(DshvError, match=r"within 0\.5 s"):
        answer_prompt(f"What is in @{photo}?", print, timeout_seconds=0.5)


@pytest.mark.parametrize("mode", ["ocr", "glance"])
def test_timeout_covers_downloads(mode):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        url = f"http://127.0.0.1:{unresponsive_server.getsockname()[1]}/shot.png"
        with pytest.raises(DshvError, match=r"not downloaded within 0(\.\d)? s|timed out"):
            run_one(Request(mode, [url], timeout=0.3))


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "glance"},
        {"mode": "glance", "channel": "local"},
        {"mode": "ocr"},
        {"mode": "region", "region": "Hello"},
        {"mode": "region", "region": "absent"},
    ],
)
def test_unanswered_question_reuses_the_measurement(engine, photo, monkeypatch, options):
    engine.released.set()
    first = run_one(Request(images=[photo], prompt="What?", **options))
    monkeypatch.setattr(Document, "_decode", lambda *_: pytest.fail("decoded second"))
    second = run_one(Request(images=[Path(photo).rename("moved.png")], prompt="Why?", **options))
    assert (second.measured, second.unanswered, second.images[0].path) == (
        first.measured,
        first.unanswered,
        "moved.png",
    )
    assert (second.cache_hit, second.prompt, engine.call_count) == (False, "Why?", 1)
    assert "What?" not in str(second.base_evidence.uncertainty)


def test_follow_up_question_reuses_the_measurement(engine, photo, fake_server, configure_channels):
    engine.released.set()
    configure_channels(mine=fake_server("a blur", "blue").make_channel_config())
    records = [run_one(Request("glance", [photo], prompt)) for prompt in ("What?", "Which colour?")]
    assert [(record.query_answer, record.base_evidence.ocr) for record in records] == [
        ("a blur", "Hello"),
        ("blue", "Hello"),
    ]
    assert engine.call_count == 1
    run_one(Request("glance", [photo], "What?", refresh=True))
    assert engine.call_count == 2


def cancel_when(condition, request):
    """Run `request` in a thread, cancel it once `condition` holds, and assert that it raises."""
    cancellation = CancellationToken()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(run_one, request, None, cancellation)
        wait_until(condition)
        cancellation.cancel()
        assert isinstance(future.exception(WAIT_TIMEOUT_SECONDS), RequestCancelledError)


@pytest.mark.parametrize("mode", ["ocr", "glance", "region"])
def test_cancellation_stops_ocr(engine, photo, mode):
    cancel_when(lambda: engine.call_count, Request(mode, [photo], region="Hello", timeout=3600))
    wait_until(lambda: engine.cancelled_count)
    assert Session().cache.store.list_records(1) == []


def test_cancellation_closes_the_model_request_without_fallback(engine, photo, fake_server, configure_channels):
    engine.released.set()
    first, second = fake_server(SLOW_HEADERS), fake_server("late")
    configure_channels(first=first.make_channel_config(), second=second.make_channel_config())
    cancel_when(lambda: first.requests, Request("glance", [photo], "What?", timeout=3600))
    assert first.client_disconnected.wait(WAIT_TIMEOUT_SECONDS)
    assert not second.requests


def test_closing_a_batch_stops_prefetched_pages(engine, photo, draw_text):
    draw_text("Hello", "first.png")
    results = run(Request("ocr", ["first.png", photo]))
    next(results)
    wait_until(lambda: engine.call_count == 2)
    results.close()
    assert wait_until(lambda: engine.cancelled_count) == 1


def test_large_images_are_admitted_one_at_a_time(engine, photo, draw_text, monkeypatch):
    monkeypatch.setattr(memory_limit, "MIN_LARGE_IMAGE_PIXELS", 240 * 200)
    draw_text("Hi", "small.png")
    with ThreadPoolExecutor(1) as executor:
        first = executor.submit(run_one, Request("glance", [photo]))
        wait_until(lambda: engine.call_count)
        assert run_one(Request("ocr", ["small.png"])).base_evidence.ocr == "Hello"
        for mode in "ocr", "region":
            with pytest.raises(InputError, match="not measured"):
                run_one(Request(mode, [photo], region="Hello", timeout=0.2))
        assert engine.call_count == 2
        engine.released.set()
        assert first.result().base_evidence.ocr == "Hello"
    assert run_one(Request("ocr", [photo])).base_evidence.ocr == "Hello"
