import io
import json
from pathlib import Path

import numpy as np
import pytest
import zxingcpp
from PIL import Image

from tests.fake_server import ErrorResponse


@pytest.fixture
def shot(draw_text):
    """A button at the bottom right of a page."""
    page = Image.new("RGB", (1200, 800), "#f6f8fa")
    page.paste(draw_text("Settings", background="#f6f8fa"), (40, 20))
    page.paste(draw_text("Save changes", foreground="white", background="#1f883d"), (900, 700))
    page.save("shot.png")
    return "shot.png"


@pytest.fixture
def server(fake_server, configure_channels):
    server = fake_server(
        {"query_answer": "It is \x1b[2Jgreen", "base_evidence": {"summary": "A form", "ocr": "Its transcription"}}
    )
    configure_channels(mine=server.make_channel_config())
    return server


def test_glance_without_a_model_prints_measurements(dshv, shot):
    page = Image.open(shot)
    page.paste(
        Image.fromarray(np.asarray(zxingcpp.create_barcode("保存 42", zxingcpp.QRCode).to_image(scale=6))), (500, 200)
    )
    page.save(shot)
    result = dshv("glance", shot)
    for fact in "Screenshot, 1200x800, light", "#f6f8fa", "Save changes", "保存 42":
        assert fact in result.stdout
    assert "dshv channel add" in result.stderr
    record = json.loads(dshv("glance", shot, "--json").stdout)
    assert record["cache_hit"]
    assert len(record["base_evidence"]["entities"]) == len(record["measured"]["elements"])
    assert record["measured"]["codes"][0]["box"] == pytest.approx([524, 224, 650, 350], abs=2)


def test_glance_sends_several_images_in_one_request(dshv, server, shot, draw_text):
    draw_text("Second", "b.png")
    record = json.loads(dshv("glance", shot, "b.png", "-p", "Which?", "--json").stdout)
    assert [(line["image"], line["text"]) for line in record["measured"]["lines"]][-1] == (1, "Second")
    assert [len(request.images) for request in server.requests] == [2]
    assert "limit of 8" in dshv("glance", *[shot] * 9, code=3).stderr


def test_each_page_counts_as_an_image(dshv, draw_text):
    draw_text("One").save("two.tiff", save_all=True, append_images=[draw_text("Two")])
    first, second = (json.loads(dshv("glance", "two.tiff", "--json").stdout) for _ in range(2))
    assert first["base_evidence"]["ocr"] == "[Image 1]\nOne\n\n[Image 2]\nTwo"
    assert (second["cache_hit"], [image["page"] for image in second["images"]]) == (True, [1, 2])


@pytest.mark.parametrize("command", [["glance"], ["ocr"], ["region", "右下角"]])
def test_question_prints_only_the_answer(dshv, server, shot, command):
    assert dshv(command[0], shot, *command[1:], "-p", "Colour?").stdout == "It is \\x1b[2Jgreen\n"


@pytest.mark.parametrize(
    ("arguments", "request_count", "code"),
    [
        (["glance"], 1, 4),
        (["glance", "-p", "Why?", "--channel", "local"], 0, 0),
        (["ocr"], 0, 0),
        (["ocr", "-p", "Why?"], 1, 4),
        (["ocr", "--detail", "deep"], 1, 4),
        (["ocr", "--channel", "mine"], 1, 4),
        (["region", "bottom right"], 0, 0),
        (["region", "save changes"], 0, 0),
        (["region", "Safe changes"], 0, 4),
        (["region", "Safe changes", "-p", "Where?"], 1, 4),
        (["region", "Safe changes", "--channel", "mine"], 1, 4),
        (["region", "Safe changes", "--detail", "deep"], 1, 4),
        (["region", "Safe changes", "--channel", "local"], 0, 0),
    ],
)
def test_request_count_and_exit_code_when_no_model_answers(
    dshv, fake_server, configure_channels, shot, arguments, request_count, code
):
    server = fake_server(ErrorResponse(401))
    configure_channels(mine=server.make_channel_config())
    result = dshv(arguments[0], shot, *arguments[1:], "--json", code=code)
    assert "Save changes" in json.loads(result.stdout)["base_evidence"]["ocr"]
    assert (len(server.requests), "401" in result.stderr) == (request_count, bool(request_count))


def test_question_without_a_channel_exits_4(dshv, shot):
    result = dshv("glance", shot, "-p", "Why?", code=4)
    assert "Save changes" in result.stdout
    assert "dshv channel add" in result.stderr


def test_model_transcription_is_separate_from_measured_text(dshv, server, shot):
    measured, transcription = dshv("ocr", shot, "--detail", "deep").stdout.split("--- from served-model ---\n")
    assert (measured.split(), transcription) == (["Settings", "Save", "changes"], "Its transcription\n")


def test_text_query_prints_its_box(dshv, shot):
    text, box = dshv("region", shot, "CHANGES").stdout.strip().split("\tat ")
    assert (text, json.loads(f"[{box}]")) == ("changes", pytest.approx([982, 728, 1072, 752], abs=6))
    assert 'nearest is "Save changes"' in dshv("region", shot, "Safe changes", "--save", "no.png", code=4).stderr
    assert not Path("no.png").exists()


def test_area_is_saved_from_the_source_on_a_cache_hit(dshv, shot):
    for name, hit in ("a.png", False), ("b.png", True):
        record = json.loads(dshv("region", shot, "880,690,1150,790", "--save", name, "--json").stdout)
        assert Image.open(name).tobytes() == Image.open(shot).crop((880, 690, 1150, 790)).tobytes()
        assert (record["cache_hit"], record["base_evidence"]["ocr"]) == (hit, "Save changes")
        assert record["measured"]["lines"][0]["box"] == pytest.approx([924, 728, 1072, 752], abs=6)


def test_model_receives_the_crop_and_an_overview(dshv, server, shot):
    dshv("region", shot, "0.5,0.5,1,1", "-p", "Colour?")
    part, overview = (Image.open(io.BytesIO(data)) for data in server.requests[0].images)
    assert part.tobytes() == Image.open(shot).crop((600, 400, 1200, 800)).tobytes()
    assert (overview.size, overview.getpixel((255, 250))) == ((512, 341), (255, 0, 0))


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["region", "shot.png"], 2, "an image and a region"),
        (["region", "shot.png", "2000,0,2100,50"], 2, "1200 x 800"),
        (["region", "shot.png", "top", "--save", "shot.png"], 2, "overwrite"),
        (["region", "shot.png", "top", "--save", "nowhere/a.png"], 3, "no directory"),
        (["glance", "missing.png"], 3, "missing.png"),
        (["glance", "shot.png", "--timeout", "nan"], 2, "timeout"),
        (["glance", "shot.png", "-p", "x" * 12_001], 3, "12,000"),
        (["ocr", "shot.png", "-p", "Why?", "--channel", "nobody"], 2, "nobody"),
    ],
)
def test_invalid_arguments(dshv, shot, arguments, code, message):
    assert message in dshv(*arguments, code=code).stderr
