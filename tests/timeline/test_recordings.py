"""Recordings through the library and the command, encoded by Pillow and by OpenCV's FFmpeg."""

import json
import random
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from dsh_vision import Request, run, run_one
from dsh_vision.errors import InputError
from dsh_vision.evidence import TimelineEntry
from dsh_vision.formatting.timeline import format_timeline
from dsh_vision.geometry import Box
from dsh_vision.images.document import Document
from dsh_vision.images.sources import expand_directory, read_source

FONT = ImageFont.load_default(18)
FRAMES_PER_SECOND = 10
BUILD_STATES = [(["Nightly build", text], 1) for text in ("Status: 3 running", "Status: 8 running", "Build failed")]
BUILD_CHANGES = [(1.0, ["Status: 8 running"], ["Status: 3 running"]), (2.0, ["Build failed"], ["Status: 8 running"])]


def draw_screen(lines, pointer=None, spinner_degrees=None):
    image = Image.new("RGB", (400, 208), "white")
    draw = ImageDraw.Draw(image)
    for index, line in enumerate(lines):
        draw.text((20, 16 + 36 * index), line, "black", FONT)
    if spinner_degrees is not None:
        draw.arc((190, 52, 210, 72), spinner_degrees, spinner_degrees + 270, "blue", 3)
    if pointer:
        outline = [(0, 0), (0, 24), (6, 19), (10, 28), (14, 27), (10, 18), (17, 17)]
        draw.polygon([(pointer[0] + x, pointer[1] + y) for x, y in outline], "black", "white")
    return image


def save_recording(name, states):
    """`states` holds (lines or image, seconds)."""
    frames = [(draw_screen(state) if isinstance(state, list) else state, seconds) for state, seconds in states]
    if codec := {".mp4": "mp4v", ".mov": "mp4v", ".webm": "VP80"}.get(Path(name).suffix):
        writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*codec), FRAMES_PER_SECOND, frames[0][0].size)
        for image, seconds in frames:
            for _ in range(round(seconds * FRAMES_PER_SECOND)):
                writer.write(np.asarray(image)[..., ::-1])
        writer.release()
    else:
        images, durations = [image for image, _ in frames], [round(1000 * seconds) for _, seconds in frames]
        images[0].save(name, save_all=True, append_images=images[1:], duration=durations)
    return name


def glance(path):
    return run_one(Request("glance", [path], channel="local"))


def list_changes(record):
    return [(entry.seconds, entry.added, entry.removed) for entry in record.measured.timeline[1:]]


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "mp4", "mov", "webm"])
def test_timeline_has_each_change_at_its_time(suffix):
    record = glance(save_recording(f"build.{suffix}", BUILD_STATES))
    assert record.measured.timeline[0].added == ["Nightly build", "Status: 3 running"]
    assert list_changes(record) == BUILD_CHANGES
    expected_lines = ["Nightly build", "Status: 3 running", "Status: 8 running", "Build failed"]
    assert list(filter(None, record.base_evidence.ocr.splitlines())) == expected_lines


def test_typing_is_reported_once_it_settles():
    command = "deploy the staging cluster"
    states = [(["Console"], 1), *((["Console", command[:end]], 0.1) for end in range(1, len(command) + 1))]
    record = glance(save_recording("typing.gif", [*states, (["Console", command], 1)]))
    assert [added for _, added, _ in list_changes(record)] == [[command]]


def test_pointer_and_spinner_are_no_changes_and_a_brief_message_is():
    lines = ["Nightly build of the docs", "Loading results"]
    pointers = [(300, 150)] * 5 + [(200, 100), (120, 60)] + [(70, 22)] * 10 + [(300, 150)] * 13
    states = [
        (draw_screen(lines + ["Error 502"] * (20 <= index < 25), pointer, 50 * index), 0.1)
        for index, pointer in enumerate(pointers)
    ]
    changes = list_changes(glance(save_recording("busy.mp4", states)))
    assert [change[1:] for change in changes] == [(["Error 502"], []), ([], ["Error 502"])]


def test_scrolling_reports_only_the_lines_that_enter_and_leave():
    lines = ["Fetching sources", "Compiling modules", "Linking binary", "Running tests", "Packing wheel", "Upload done"]
    record = glance(save_recording("scroll.webp", [(lines[:5], 1), (lines[1:], 1)]))
    assert list_changes(record) == [(1.0, ["Upload done"], ["Fetching sources"])]


def test_toggle_is_reported_in_its_new_state():
    def draw_settings(is_on):
        image = Image.new("RGB", (1600, 640), "white")
        draw = ImageDraw.Draw(image)
        for top, label, is_checked in (120, "Send a receipt", False), (320, "Dark mode", is_on):
            draw.rounded_rectangle((100, top, 276, top + 96), 48, "#2563eb" if is_checked else "#bbb")
            draw.circle((228 if is_checked else 148, top + 48), 38, "white")
            draw.text((330, top + 48), label, "black", ImageFont.load_default(64), "lm")
        return image.reduce(4)

    record = glance(save_recording("settings.png", [(draw_settings(False), 1), (draw_settings(True), 1)]))
    assert record.measured.outline.endswith('1.0 s:\n  now switch "Dark mode" [on]')


def test_command_prints_timeline_and_key_frames(dshv):
    save_recording("build.mp4", BUILD_STATES)
    outline = dshv("glance", "--channel", "local", "build.mp4").stdout
    assert outline.startswith("Recording, 3.0 s, 3 key frames\n")
    assert '2.0 s:\n  - "Status: 8 running"\n  + "Build failed"' in outline
    assert "build.mp4" in dshv("cache", "search", "failed").stdout
    pages = [json.loads(line) for line in dshv("ocr", "--frames", "--json", "build.mp4").stdout.splitlines()]
    assert [(page["images"][0]["seconds"], page["images"][0]["page"]) for page in pages] == [(0, 1), (1, 11), (2, 21)]
    assert pages[2]["base_evidence"]["ocr"].split() == ["Nightly", "build", "Build", "failed"]


def test_key_frames_are_cached_and_addressable():
    request = Request("ocr", [save_recording("build.gif", BUILD_STATES)], frames=True)
    records = list(run(request))
    assert [(record.id, record.cache_hit) for record in run(request)] == [(each.id, True) for each in records]
    assert "Build failed" in glance(f"@{records[2].id}").measured.outline
    first_frame = run_one(Request("ocr", ["build.gif"]))
    assert "Status: 3 running" in first_frame.base_evidence.ocr
    assert "only its first frame" in first_frame.base_evidence.uncertainty[0]


def test_question_sends_key_frames_and_the_timeline(fake_server, configure_channels):
    server = fake_server("It failed.")
    configure_channels(fake=server.make_channel_config())
    record = run_one(Request("glance", [save_recording("build.mp4", BUILD_STATES)], "What happened?"))
    assert record.query_answer == "It failed."
    body = json.dumps(server.requests[0].body)
    assert len(server.requests[0].images) == 3
    assert "The recording at 2.0 s" in body
    assert "Build failed" in body


def test_limits_and_truncation_are_refused_before_decoding(monkeypatch):
    data = Path(save_recording("build.webm", BUILD_STATES)).read_bytes()
    with pytest.raises(InputError, match="truncated"):
        Document(read_source(data[: len(data) * 3 // 4])).decode_page()
    monkeypatch.setattr("dsh_vision.images.limits.MAX_FRAME_COUNT", 2)
    with pytest.raises(InputError, match="limit of 2 frames"):
        next(Document(read_source(save_recording("build.gif", BUILD_STATES))).iterate_frames())
    writer = cv2.VideoWriter("long.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 1, (16, 16))
    for _ in range(603):
        writer.write(np.zeros((16, 16, 3), np.uint8))
    writer.release()
    monkeypatch.setattr("dsh_vision.images.limits.MAX_FRAME_COUNT", 1000)
    with pytest.raises(InputError, match="limit of 10 minutes"):
        Document(read_source("long.mp4")).decode_page()


def test_corrupt_video_is_decoded_or_refused(dshv):
    original, rng = Path(save_recording("build.mp4", BUILD_STATES[:1])).read_bytes(), random.Random(1)
    for _ in range(20):
        data = bytearray(original)
        for index in rng.sample(range(12, len(data)), 8):
            data[index] = rng.randrange(256)
        try:
            assert all(frame.pixels.ndim == 3 for frame in Document(read_source(bytes(data))).iterate_frames(0.2))
        except InputError as error:
            assert str(error).startswith("bytes")
    Path("damaged.mp4").write_bytes(original[:200] + bytes(range(256)) + original[456:])
    assert "mpeg4" not in dshv("ocr", "damaged.mp4", code=None).stderr


def test_directory_batch_omits_videos(project):
    save_recording("build.mp4", BUILD_STATES[:1])
    draw_screen([]).save("shot.png")
    assert expand_directory(project) == [project / "shot.png"]


def test_clock_is_collapsed_and_text_stays_quoted():
    box = Box(0, 0, 9, 9)
    entries = [TimelineEntry(box=box, seconds=n, frame=n, added=[f"0:{n}"], removed=[f"0:{n - 1}"]) for n in range(9)]
    entries.append(TimelineEntry(box=box, seconds=9, frame=9, added=['9.9 s:\n"\x1b']))
    text = format_timeline(entries, [[box]] * len(entries))
    assert '  + "0:1"\n  (6 more changes of this number)\n8.0 s:' in text
    assert text.endswith(r'  + "9.9 s:\n\"\u001b"')
