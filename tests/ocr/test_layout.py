"""Layout analysis and export on lines with given boxes: the real network, without recognition."""

from random import Random

import numpy as np
import pytest

from dsh_vision.geometry import Box
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.export.page_builder import export_page
from dsh_vision.ocr.export.row_groups import join_wrapped_text
from dsh_vision.ocr.layout.clustering import cluster_nodes
from dsh_vision.ocr.layout.graph import DOWN, LEFT, NO_NEIGHBOR, RIGHT, UP, Nodes, build_graph
from dsh_vision.ocr.layout.reading_order import arrange_panes
from dsh_vision.ocr.layout.separators import Separators
from dsh_vision.ocr.options import DEFAULT_OPTIONS
from dsh_vision.ocr.types import PageFrame, PageLayout, RecognizedLine

CHAR_WIDTH, LINE_HEIGHT, PAGE_WIDTH = 7, 14, 1000
ROWS = [
    ["Name", "Status", "Size", "Time"],
    ["index.html", "200", "17.5 kB", "44 ms"],
    ["base.css", "200", "24.8 kB", "170 ms"],
    ["favicon.ico", "404", "", "36 ms"],
    ["theme.js", "304", "2.0 kB", "184 ms"],
]


def create_line(text, left, top):
    chars = [Char(char, (index + 0.5) * CHAR_WIDTH, 1) for index, char in enumerate(text)]
    return RecognizedLine(Box(left, top, left + CHAR_WIDTH * len(text), top + LINE_HEIGHT), chars)


def create_grid(rows, column_width=110, row_height=28):
    """Return the lines and the borders of a ruled table."""
    lines = [
        create_line(text, 6 + x * column_width, (row_height - LINE_HEIGHT) // 2 + y * row_height)
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
        if text
    ]
    width, height = column_width * len(rows[0]), row_height * len(rows)
    borders = [Box(0, y, width, y + 1) for y in range(0, height + 1, row_height)]
    return lines, borders + [Box(x, 0, x + 1, height) for x in range(0, width + 1, column_width)]


def mirror_box(box):
    return Box(PAGE_WIDTH - box.right, box.top, PAGE_WIDTH - box.left, box.bottom)


def mirror_lines(lines):
    return [RecognizedLine(mirror_box(line.box), line.chars) for line in lines]


def build_page(lines, borders=(), is_screen=True):
    separators = Separators(borders, LINE_HEIGHT, DEFAULT_OPTIONS.layout.separators)
    panes = arrange_panes([], lines, separators, is_screen, DEFAULT_OPTIONS.layout)
    return export_page(PageLayout(panes, PageFrame((PAGE_WIDTH, 2000), 0), True), DEFAULT_OPTIONS.export)


def create_random_boxes(generator, count, max_width, max_height):
    corners = [(generator.randint(0, 700), generator.randint(0, 500)) for _ in range(count)]
    return [Box(x, y, x + generator.randint(1, max_width), y + generator.randint(1, max_height)) for x, y in corners]


@pytest.mark.parametrize("seed", range(25))
def test_any_layout_keeps_every_line_once(seed):
    generator = Random(seed)
    boxes = create_random_boxes(generator, 5 * seed, 120, 30)
    lines = [RecognizedLine(box, create_line(f"word{index}x", 0, 0).chars) for index, box in enumerate(boxes)]
    borders = create_random_boxes(generator, 8, 500, 2) + create_random_boxes(generator, 8, 2, 400)
    page = build_page(lines, borders, is_screen=bool(seed % 2))
    assert sorted(line.text for line in page.lines) == sorted(line.text for line in lines)
    assert all(output.count(line.text) == 1 for output in (page.text, page.markdown) for line in lines)
    indexes = [index for block in page.blocks for row in block.rows for cell in row.cells for index in cell]
    assert indexes == list(range(len(lines)))


def test_neighbors_in_a_grid_are_the_adjacent_cells():
    boxes = np.array([line.box for line in create_grid([["aa"] * 3] * 3)[0]], float)
    nodes = Nodes(["aa"] * 9, boxes, np.zeros(9), np.zeros(9), np.zeros((9, 3)), np.zeros(9))
    neighbors = build_graph(nodes, np.zeros((0, 4)), np.zeros((0, 4)), is_screen=True).neighbors
    assert neighbors[4, [LEFT, UP, RIGHT, DOWN]].tolist() == [3, 1, 5, 7]
    assert neighbors[0, [LEFT, UP]].tolist() == [NO_NEIGHBOR, NO_NEIGHBOR]


def test_one_attracting_edge_does_not_join_clusters_that_other_edges_separate():
    edges = [(0, 1, 5), (2, 3, 5), (0, 2, 2), (1, 3, -3)]
    assert sorted(map(sorted, cluster_nodes(range(4), edges))) == [[0, 1], [2, 3]]


def test_a_table_is_exposed_as_rows_with_its_header():
    [table] = build_page(*create_grid(ROWS)).tables
    assert (table.rows, table.header_row_count, table.box) == (ROWS, 1, Box(6, 7, 378, 133))


def test_a_left_aligned_header_and_its_right_aligned_values_share_a_column():
    lines, borders = create_grid(ROWS, column_width=150)
    lines = [
        create_line(line.text, line.box.left + 135 - line.width, line.box.top) if line.text[0].isdigit() else line
        for line in lines
    ]
    assert build_page(lines, [box for box in borders if box.width > 1]).tables[0].rows == ROWS


def test_spreadsheet_headings_are_in_the_transcript_but_not_in_the_data():
    data = [["Network log", "", "", ""], [""] * 4, *ROWS, [""] * 4]
    sheet = [["", *"ABCDE"], *([str(number), *row, ""] for number, row in enumerate(data, 1))]
    page = build_page(*create_grid(sheet, row_height=22))
    assert [table.rows for table in page.tables] == [ROWS]
    assert page.markdown.startswith("Network log\n\n| Name | Status | Size | Time |\n")
    assert page.text == "\n".join("\t".join(row).rstrip() for row in sheet)


@pytest.mark.parametrize(
    "rows",
    [
        [["", *"ABC"], *([str(number), "0.25", "1.50", "3.75"] for number in range(1, 5))],
        [["No.", *ROWS[0]], *([str(number), *row] for number, row in enumerate(ROWS[1:], 1))],
    ],
    ids=["matrix", "numbered rows"],
)
def test_letters_and_numbers_of_an_ordinary_table_are_data(rows):
    assert build_page(*create_grid(rows)).tables[0].rows == rows


def test_a_menu_with_shortcuts_is_not_a_table():
    entries = {"New file": "Ctrl+N", "Open folder": "Ctrl+O", "Save": "Ctrl+S", "Save as": "Ctrl+Shift+S", "Exit": "F4"}
    lines = []
    for index, (name, shortcut) in enumerate(entries.items()):
        lines += create_line(name, 20, 26 * index), create_line(shortcut, 280 - CHAR_WIDTH * len(shortcut), 26 * index)
    page = build_page(lines)
    assert page.text.splitlines() == [f"{name} {shortcut}" for name, shortcut in entries.items()]
    assert not page.tables


def test_right_to_left_columns_are_read_from_the_right_and_joined():
    columns = [[f"{word} עוזבת את הנמל בשעה תשע בבוקר {index}" for index in range(5)] for word in ("ספינה", "רכבות")]
    lines = [create_line(text, 300 * x, 20 * y) for x, column in enumerate(columns) for y, text in enumerate(column)]
    assert build_page(mirror_lines(lines)).markdown == "\n\n".join(map(" ".join, columns))


def test_the_first_column_of_a_right_to_left_table_is_the_rightmost():
    rows = [["الاسم", "الكمية", "السعر"], ["مصباح", "12", "24.50"], ["كرسي", "3", "119.00"], ["مرآة", "17", "61.10"]]
    lines, borders = create_grid(rows)
    assert build_page(mirror_lines(lines), map(mirror_box, borders)).tables[0].rows == rows


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["เรือออกจากท่า", "เวลาเก้าโมง"], "เรือออกจากท่าเวลาเก้าโมง"),
        (["배는 아홉 시에", "항구를 떠납니다"], "배는 아홉 시에 항구를 떠납니다"),
        (["渡轮九点", "离开港口"], "渡轮九点离开港口"),
        (["из-", "за ветра"], "из-за ветра"),
        (["تغادر العبارة", "الميناء"], "تغادر العبارة الميناء"),
    ],
)
def test_wrapped_lines_are_joined_as_their_script_requires(pieces, expected):
    assert join_wrapped_text(pieces) == expected


def create_sentences(generator, count):
    """Return distinct lines of words that fill a column of 34 characters."""
    words = ["the", "river", "valley", "was", "surveyed", "again", "after", "a", "long", "winter", "and", "most"]
    return [" ".join(generator.choices(words, k=12))[:34].rstrip() for _ in range(count)]


@pytest.mark.parametrize(("column_count", "pitch", "is_screen"), [(2, 27, True), (3, 16, False), (4, 28, False)])
def test_columns_of_running_text_are_no_table(column_count, pitch, is_screen):
    texts = create_sentences(Random(column_count), 25 * column_count)
    lines = [create_line(text, 250 * (index // 25), pitch * (index % 25)) for index, text in enumerate(texts)]
    page = build_page(lines, is_screen=is_screen)
    assert not page.tables
    assert [line.text for line in page.lines] == texts


def test_ruled_table_of_sentences_stays_a_table():
    texts = create_sentences(Random(0), 16)
    rows = [["Before", "After"], *(texts[index : index + 2] for index in range(0, 16, 2))]
    assert [table.rows for table in build_page(*create_grid(rows, column_width=260)).tables] == [rows]


def test_formula_bar_is_not_part_of_the_sheet():
    rows = [["", "A1", "fx", "Name", ""], ["", *"ABCD"], *([str(number), *row] for number, row in enumerate(ROWS, 1))]
    assert [table.rows for table in build_page(*create_grid(rows)).tables] == [ROWS]
