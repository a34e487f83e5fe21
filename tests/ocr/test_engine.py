"""Accuracy on rendered screens, source coordinates, cancellation and debug output."""

import json
from random import Random

import pytest
from PIL import Image
from rapidfuzz.distance import Levenshtein

from dsh_vision.geometry import Box
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.postprocessing.justified_text import merge_justified_lines
from dsh_vision.ocr.postprocessing.options import JustifiedTextOptions
from dsh_vision.ocr.types import PageFrame, RecognizedLine
from tests.ocr.screens import compress_jpeg

MAX_CHARACTER_ERROR_RATE = 0.004
VOCABULARY = """
Invoice payment Settings failed quickly Zone; (draft) user_id /var/log v2.10.1 #4821 50% $19.99 10:45 e-mail Wi-Fi
JSON [beta] retry, queue. Export limit=8 admin@example.org 2031-07-16 1,204 Billing window why?
"""


def test_character_error_rate_on_rendered_screens(read_page, render_html):
    random = Random(0)
    error_count = char_count = 0
    for family in "Liberation Sans", "Liberation Serif", "Liberation Mono":
        for size, scale, colors, quality in [
            (13, 1, "color: #222", None),
            (12, 2, "color: #ccd; background: #1e2128", None),
            (16, 1.25, "color: #246; background: #f4f1e8", 80),
        ]:
            lines = [" ".join(random.sample(VOCABULARY.split(), 6)) for _ in range(8)]
            css = f"body {{ font: {size}px/1.5 '{family}'; {colors} }}"
            image = compress_jpeg(render_html("<br>".join(lines), css, scale=scale), quality)
            expected = " ".join(lines)
            error_count += Levenshtein.distance(expected, " ".join(read_page(image).text.split()))
            char_count += len(expected)
    assert error_count / char_count <= MAX_CHARACTER_ERROR_RATE


def test_merged_justified_line_keeps_its_source_box():
    def make_line(text, box, source_box):
        return RecognizedLine(box, [Char(char, 8 * x, 1) for x, char in enumerate(text)], source_box=source_box)

    lines = [
        make_line("a line that fills the column", Box(0, 0, 400, 20), Box(50, 40, 450, 100)),
        make_line("two", Box(0, 30, 170, 50), Box(47, 70, 217, 106)),
        make_line("words", Box(230, 30, 400, 50), Box(277, 94, 447, 130)),
    ]
    _, merged = merge_justified_lines(lines, JustifiedTextOptions())
    assert merged.text == "two words"
    assert PageFrame((500, 200), 0).get_source_box(merged) == Box(47, 70, 447, 130)


def test_cancellation_aborts_reading(read_page, draw_text):
    def cancel():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        read_page(draw_text("Parcel 58213"), check_cancelled=cancel)


def test_debug_option_writes_each_stage_overlay_and_time(dshv, draw_text, tmp_path):
    image = draw_text("Parcel 58213 has left", tmp_path / "parcel.png")
    dshv("ocr", "--debug", tmp_path / "debug", tmp_path / "parcel.png")
    [timings_path] = (tmp_path / "debug").rglob("timings.json")
    timings = json.loads(timings_path.read_text())
    stages = [timing["stage"] for timing in timings]
    assert (stages[0], stages[-1]) == ("detect_lines", "export_page")
    assert timings[-1]["counts"] == {"lines": 1}
    for index, stage in enumerate(stages, 1):
        with Image.open(timings_path.with_name(f"{index:02}-{stage}.png")) as overlay:
            assert overlay.width == image.width
