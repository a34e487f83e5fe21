import random
import string
from pathlib import Path

import pytest
from PIL import Image

from dsh_vision.geometry import expand_box
from dsh_vision.images.document import Document
from dsh_vision.images.sources import read_source
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.engine import Engine
from dsh_vision.ocr.text_layer.line_text import normalize_chars
from tests.pdf.documents import FONT_RESOURCES, draw_image, fill_rectangle, show_text, write_pdf

PIXELS_PER_POINT = 200 / 72
SENTENCE = "Tighten the flange bolts to 45 Nm in a cross pattern."


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture
def read_page(engine):
    def read(content, **settings):
        return engine.read_pdf_page(Document(read_source(Path(write_pdf("page.pdf", content, **settings)))), 1)[0]

    return read


def test_random_text_is_exact_at_any_size_and_position(read_page):
    rng = random.Random(0)
    alphabet = string.ascii_letters + string.digits + "-.,:;_'–éßÅ€" * 3
    lines = [" ".join("".join(rng.choices(alphabet, k=rng.randint(2, 9))) for _ in range(6)) for _ in range(24)]
    content = "".join(
        show_text(line, 72 + rng.random(), 740 - 28 * index + rng.random(), size=rng.uniform(6, 14))
        for index, line in enumerate(lines)
    )
    page = read_page(content)
    assert [(line.text, line.confidence) for line in page.lines] == [(line, 1) for line in lines]


@pytest.mark.parametrize(
    "hidden_content",
    [
        show_text("Secret 4410", y=600) + fill_rectangle(70, 596, 80, 16),
        show_text("Secret 4410", y=600) + fill_rectangle(70, 596, 80, 16, gray=1),
        show_text("SECRET", y=600, size=30) + fill_rectangle(70, 603, 140, 16),
        fill_rectangle(70, 596, 80, 16) + show_text("Secret 4410", y=600),
        show_text("Secret 4410", y=600, state="1 g"),
        show_text("Secret 4410", y=600, state="0.98 g"),
        show_text("Secret 4410", y=600, state="3 Tr"),
        show_text("Secret 4410", y=600, state="0 0 1 1 re W n"),
        show_text("Secret 4410", y=600, size=0.5),
        show_text("Secret 4410", y=900),
        show_text("Secret 4410", state="3 Tr"),
        show_text("Secret 4410", y=703, state="1 g"),
        show_text("Secret 4410") + fill_rectangle(70, 696, 80, 16, gray=1),
    ],
    ids=[
        *("black bar", "white bar", "narrow bar", "black on black", "white", "nearly white", "invisible mode"),
        *("clipped", "tiny", "off the page", "invisible under text", "white under text", "replaced by text"),
    ],
)
def test_hidden_text_is_not_output(read_page, hidden_content):
    words = read_page(hidden_content + show_text(SENTENCE)).text.split()
    assert " ".join(word for word in words if any(map(str.isalnum, word))) == SENTENCE


def test_line_cut_lengthwise_is_not_reduced_to_its_short_letters(read_page):
    page = read_page(show_text("half outside the little sheet", y=788) + show_text(SENTENCE))
    assert [line.text for line in page.lines if line.confidence == 1] == [SENTENCE]


@pytest.mark.parametrize("is_text_removed", [False, True])
def test_redaction_bars_do_not_split_sentences(read_page, is_text_removed):
    content = ""
    for y in 700, 682, 664, 646:
        content += show_text("The money will be sent to", y=y) + show_text("within ten days of the hearing.", 330, y)
        content += "" if is_text_removed else show_text("account 7731-0094", 218, y)
        content += fill_rectangle(214, y - 4, 112, 16)
    assert read_page(content).text == "\n".join(["The money will be sent to within ten days of the hearing."] * 4)


@pytest.mark.parametrize(
    "unicode_map",
    [
        {letter: chr(ord(letter) + 3) for letter in string.ascii_letters},
        {letter: chr(0xE000 + ord(letter)) for letter in string.ascii_letters},
        {letter: chr(0x4E00 + ord(letter)) for letter in string.ascii_letters},
        {"4": "9"},
    ],
    ids=["shifted", "private use", "ideographs", "one digit"],
)
def test_wrong_character_map_is_overruled(read_page, unicode_map):
    assert read_page(show_text(SENTENCE, font="Mapped"), unicode_map=unicode_map).text == SENTENCE


def test_invisible_layer_over_a_scan_is_ignored(read_page, draw_text):
    image = draw_text("The total is 122.40", size=40)
    content = draw_image(72, 680, image.width / 3, image.height / 3) + show_text("The total is 99.00", state="3 Tr")
    assert read_page(content, image=image).text == "The total is 122.40"


def test_embedded_screenshot_is_recognized_in_reading_order(read_page, draw_text):
    image = draw_text("Connection refused", size=16, background="#eee")
    content = show_text("After the image.", y=600) + draw_image(72, 650, image.width / 5, image.height / 5)
    page = read_page(content + show_text("Before the image."), image=image)
    assert [line.text for line in page.lines] == ["Before the image.", "Connection refused", "After the image."]
    assert page.lines[1].box.left / PIXELS_PER_POINT == pytest.approx(72 + 16 / 5, abs=1)


def test_markdown_has_headings_code_and_tables(read_page):
    content = show_text("Release notes", y=740, font="Bold", size=24) + show_text(SENTENCE) + show_text(SENTENCE, y=686)
    code = ["def add(a, b):", "    total = a  + b", "", "    return total"]
    content += "".join(show_text(line, y=650 - 14 * index, font="Mono") for index, line in enumerate(code))
    for index, row in enumerate([("Name", "Size", "Price"), ("Bolt", "M8", "0.15"), ("Nut", "M10", "-0.05")]):
        content += "".join(show_text(cell, 72 + 100 * column, 550 - 20 * index) for column, cell in enumerate(row))
    blocks = read_page(content).markdown.split("\n\n")
    assert blocks[0] == "# Release notes"
    assert "\n\n".join(blocks[-3:-1]) == "\n".join(["```", *code, "```"])
    assert blocks[-1] == "| Name | Size | Price |\n| --- | --- | --- |\n| Bolt | M8 | 0.15 |\n| Nut | M10 | -0.05 |"


def test_form_fields_and_annotations_are_read(read_page):
    field = "/Subtype/Widget/FT/Tx/DA(/Sans 12 Tf 0 g)"
    annotations = [
        f"{field}/T(a)/V(Il1-O0 Smith)/Rect[112 694 300 714]",
        f"{field}/T(b)/V(Secret field)/F 32/Rect[112 600 300 620]",
        "/Subtype/Text/Contents(Check the spelling)/Rect[400 690 420 710]",
        "/Subtype/Text/Contents(Secret note)/F 2/Rect[400 600 420 620]",
        "/Subtype/Square/IC[0 0 0]/Contents(Secret word)/Rect[70 494 160 514]",
    ]
    page = read_page(
        show_text("Name:") + show_text("Secret word", y=500),
        page_entries=f"/Annots[{''.join(f'<</Type/Annot{entries}>>' for entries in annotations)}]",
        catalog_entries=f"/AcroForm<</Fields[]/NeedAppearances true/DR<<{FONT_RESOURCES}>>>>",
    )
    assert page.text.split() == "Name: Il1-O0 Smith Comment: Check the spelling".split()  # noqa: SIM905


def test_chinese_font_need_not_be_embedded_or_installed(read_page):
    content = show_text("系统将于11月8日升级。", font="Song") + show_text("白色文字", y=650, font="Song", state="1 g")
    content += show_text("机密内容", y=600, font="Song") + fill_rectangle(70, 595, 60, 18)
    assert read_page(content).text.replace(" ", "") == "系统将于11月8日升级。"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_are_on_the_displayed_page_at_200_dpi(read_page, rotation):
    page = read_page(show_text(SENTENCE), page_entries=f"/Rotate {rotation}/CropBox[20 30 600 780]")
    pixels = Document(read_source("page.pdf")).decode_page()
    expected = Image.fromarray(255 - pixels).getbbox()
    assert page.text == SENTENCE and page.lines[0].box == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("rotation", [0, 90])
def test_region_selects_part_of_the_page(engine, read_page, rotation):
    page = read_page(show_text(SENTENCE) + show_text("Second line", y=600), page_entries=f"/Rotate {rotation}")
    region = expand_box(page.lines[1].box, 20, (9999, 9999))
    part, _ = engine.read_pdf_page(Document(read_source("page.pdf")), 1, region=region)
    assert part.text == "Second line" and part.lines[0].box[:2] == pytest.approx((20, 20), abs=2)


def test_large_photo_at_72_dpi_is_read_at_its_own_resolution(read_page, draw_text):
    image = Image.new("RGB", (2000, 1500), "white")
    image.paste(draw_text("Disk is full", size=50), (1000, 700))
    (line,) = read_page(draw_image(0, 0, 8000, 6000), image=image, size=(8000, 6000)).lines
    assert line.text == "Disk is full"
    assert line.box.left == pytest.approx(1054 * 4 * PIXELS_PER_POINT, rel=0.01)


@pytest.mark.parametrize(
    ("visual", "expected"),
    [
        ("םולש 12.5 ריחמ", "מחיר 12.5 שלום"),
        ("םויה Windows 11 ןקתה", "התקן Windows 11 היום"),
        ("Say םלוע םולש and wave", "Say שלום עולם and wave"),
        ("o\ufb03ce \u2f08 e\u0301", "office 人 é"),
    ],
)
def test_glyphs_become_nfc_text_in_logical_order(visual, expected):
    chars = [Char(character, 10.0 * index, 1) for index, character in enumerate(visual)]
    assert "".join(char.text for char in normalize_chars(chars, 20)) == expected
