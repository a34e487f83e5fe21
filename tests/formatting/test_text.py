import csv
import io
import json
import random
import unicodedata

import pytest

from dsh_vision.evidence import Failure, ImageInfo, Line, Measured, Record
from dsh_vision.formatting.text import (
    escape_control_characters,
    format_json_line,
    format_single_line,
    format_transcript,
)


def read_tsv_rows(text, path="a.png"):
    line = Line(text=text, box=(1, 2, 3, 4), confidence=0.5)
    record = Record(mode="ocr", images=[ImageInfo(sha256="", path=path)], measured=Measured(lines=[line]))
    return list(csv.reader(io.StringIO(format_transcript(record, "tsv")), "excel-tab"))


def test_control_characters_are_escaped():
    assert escape_control_characters("\x1b[2J\t中\r\n\r\x9b\u202e") == "\\x1b[2J\t中\n\\r\\x9b\\u202e"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "＝1"])
def test_tsv_cells_are_not_formulas(text):
    assert read_tsv_rows(text, path=text) == [[f"'{text}", "1", "1", "2", "3", "4", "0.500", f"'{text}"]]


@pytest.mark.parametrize("text", ["-12.5", "+3%", "-", 'say "hi"', '"=1+1"', '"open', "a = b"])
def test_other_cells_round_trip(text):
    assert read_tsv_rows(text)[0][-1] == text


def test_random_text_is_escaped_in_every_format():
    rng = random.Random(1)
    for _ in range(500):
        text = "".join(rng.choices("\t\n\r\x00\x1b\x7f\x85\u202e\"'=\\a中 ", k=rng.randrange(1, 8)))
        assert [len(row) for row in read_tsv_rows(text, path=text)] == [8]
        line = format_json_line(Failure(text, ""))
        assert json.loads(line)["path"] == text
        assert not any(unicodedata.category(char) in ("Cc", "Cf") for char in line + format_single_line(text))
