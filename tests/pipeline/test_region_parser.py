import random

import pytest

from dsh_vision.errors import UsageError
from dsh_vision.geometry import Box
from dsh_vision.ocr.page import TextLine
from dsh_vision.pipeline.region_parser import Area, parse_region
from dsh_vision.pipeline.text_search import TextQuery

SIZE = (1000, 400)


def make_line(text, left=0, top=0):
    """Every character is 10 x 20."""
    return TextLine(text, Box(left, top, left + 10 * len(text), top + 20), 0.9, [10 * n + 5 for n in range(len(text))])


def find_boxes(words, *lines):
    return [match.box for match in TextQuery(words).find_matches(lines)]


@pytest.mark.parametrize(
    ("region", "box"),
    [
        ("0.1,0.2,0.8,0.9", (100, 80, 800, 360)),
        ("0.07,0.07,0.57,0.55", (70, 28, 570, 220)),
        ("0,0,1,1", (0, 0, 1000, 400)),
        ("120,40,600,300", (120, 40, 600, 300)),
        ("[120, 40, 600, 300]", (120, 40, 600, 300)),
        ("１２０，40，600，300", (120, 40, 600, 300)),
        ("-5 300 5000 5000", (0, 300, 1000, 400)),
        ("top right", (500, 0, 1000, 200)),
        ("the Upper-Right corner", (500, 0, 1000, 200)),
        ("右上角", (500, 0, 1000, 200)),
        ("bottom", (0, 200, 1000, 400)),
        ("下半部分", (0, 200, 1000, 400)),
        ("左侧", (0, 0, 500, 400)),
        ("centre", (250, 100, 750, 300)),
        ("中间", (250, 100, 750, 300)),
        ("top middle", (250, 0, 750, 200)),
    ],
)
def test_coordinates_and_positions_resolve_to_boxes(region, box):
    assert parse_region(region).resolve_box(SIZE) == box


@pytest.mark.parametrize("region", ["Top sellers", "left right", "the", "上传", "中文", "下载", "1,234", "404"])
def test_other_input_is_a_text_query(region):
    assert parse_region(region) == TextQuery(region)


def test_text_prefix_forces_a_text_query():
    assert [parse_region(f"text:{words}") for words in ("Top", "1,2,3,4")] == [
        TextQuery("Top", is_literal=True),
        TextQuery("1,2,3,4", is_literal=True),
    ]


@pytest.mark.parametrize(
    "region", ["", " ", "text:", "0.1,0.2,0.8", "1,2,3,4,5", "600,40,120,300", "x" * 501, "1000,0,1200,9"]
)
def test_invalid_region_is_a_usage_error(region):
    with pytest.raises(UsageError):
        parse_region(region).resolve_box(SIZE)


def test_match_box_covers_only_the_matched_text():
    lines = make_line("Cancel  Save changes"), make_line("SAVE CHANGES now", 50, 300)
    assert find_boxes("save changes", *lines) == [(80, 0, 200, 20), (50, 300, 170, 320)]
    assert find_boxes("保存", make_line("请保存更改")) == [(10, 0, 30, 20)]


def test_whole_words_take_precedence():
    assert find_boxes("OK", make_line("Book OK")) == [(50, 0, 70, 20)]
    assert find_boxes("Error", make_line("TypeError")) == [(40, 0, 90, 20)]


def test_phrase_matches_only_across_adjacent_lines():
    assert find_boxes("save changes", make_line("Please save"), make_line("changes", 0, 26)) == [(0, 0, 110, 46)]
    assert find_boxes("save changes", make_line("Please save"), make_line("changes", 0, 300)) == []


def test_most_similar_line():
    assert (
        TextQuery("Safe chnges")
        .find_most_similar_line([make_line("Cancel"), make_line("Save changes"), make_line("Settings")])
        .text
        == "Save changes"
    )


def test_random_region_gives_valid_boxes_or_a_usage_error():
    rng = random.Random(3)
    pieces = [
        "0",
        "1",
        "0.5",
        "99",
        "9" * 400,
        ",",
        ",",
        ",",
        " ",
        "-",
        ".",
        "top",
        "右",
        "上",
        "text:",
        "ß",
        "ﬁ",
        "(",
        "\\",
    ]
    lines = [make_line("Straße ﬁ (0.5, 99) top"), make_line("右上 \\", 0, 22)]
    kinds = set()
    for _ in range(3000):
        text = rng.choice(["", "0,0,", "0,0,1,"]) + "".join(rng.choices(pieces, k=rng.randrange(5)))
        try:
            region = parse_region(text)
            result_boxes = (
                [region.resolve_box(SIZE)]
                if isinstance(region, Area)
                else [match.box for match in region.find_matches(lines)]
            )
        except UsageError:
            continue
        kinds.add((type(region), bool(result_boxes)))
        assert all(0 <= left < right <= 1000 and 0 <= top < bottom <= 400 for left, top, right, bottom in result_boxes)
    assert len(kinds) == 3
