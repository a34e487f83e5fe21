"""Scripts other than Latin and Chinese: recognition, direction, and the choice between letters that look alike."""

import random
import subprocess
import unicodedata
from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest

from dsh_vision.models.registry import BUNDLED_DIRECTORY
from dsh_vision.ocr.bidi import reorder_logically
from dsh_vision.ocr.characters import Char
from dsh_vision.ocr.recognition.alphabet_selection import unify_alphabets
from dsh_vision.ocr.recognition.beam_search import search_classes
from dsh_vision.ocr.recognition.language_model import LANGUAGE_MODEL_FILENAME, LanguageModel, extend_context
from dsh_vision.ocr.recognition.options import BeamSearchOptions
from dsh_vision.ocr.recognition.script_model import compose_hangul
from tests.ocr.screens import format_pre, format_table

# The recognizer is not trained on the last three.
FONTS = '"Liberation Sans", "Noto Sans CJK SC", KacstOne, "Lohit Devanagari", Loma'
CSS = f"body {{ font: 17px/1.8 {FONTS} }} p {{ margin: 0 }}"


@pytest.fixture(scope="module")
def read_html(read_page, render_html):
    installed = subprocess.run(["fc-list"], capture_output=True, text=True, check=True).stdout
    if not all(font in installed for font in ("KacstOne", "Lohit Devanagari", "Loma")):
        pytest.skip("needs fonts-kacst-one, fonts-lohit-deva and fonts-tlwg-loma-ttf")
    return lambda body: read_page(render_html(body, CSS, scale=2))


@pytest.fixture(scope="module")
def language_model():
    return LanguageModel(BUNDLED_DIRECTORY / LANGUAGE_MODEL_FILENAME)


def create_chars(text):
    return [Char(character, index, 1) for index, character in enumerate(text)]


def get_text(chars):
    return "".join(char.text for char in chars)


def test_each_script_is_read_without_a_setting(read_html):
    texts = [
        "Your settings were saved",
        "Сохранить изменения в документе",
        "Введіть нову адресу",
        "Αποθήκευση των αλλαγών",
        "Bạn đã chọn một tệp",
        "변경 사항을 저장합니다",
        "שמירת השינויים במסמך",
        "إعدادات الحساب",
        "अपना नाम लिखें",
        "บันทึกการเปลี่ยนแปลง",
        "保存所有更改",
        "変更を保存しました",
    ]
    page = read_html("".join(f"<p>{text}</p>" for text in texts))
    assert [line.text for line in page.lines] == texts


@pytest.mark.parametrize(
    ("direction", "text"),
    [
        ("ltr", "Не удалось открыть config.yaml в папке backup"),
        ("ltr", "Windows 업데이트를 확인하세요"),
        ("rtl", "נמצאו 25 קבצים (בתיקייה backup) היום."),
    ],
)
def test_mixed_line_is_in_logical_order(read_html, direction, text):
    assert read_html(f"<p dir={direction}>{text}</p>").text == text


def test_right_to_left_table_starts_at_the_right(read_html):
    rows = [["שם", "עיר", "מחיר"], ["מחשב", "חיפה", "120"], ["שולחן", "ירושלים", "340"], ["מקלדת", "אילת", "56"]]
    page = read_html(f"<div dir=rtl>{format_table(rows)}</div>")
    assert [line.split("\t") for line in page.text.splitlines()] == rows


def test_cyrillic_in_code_keeps_its_indentation(read_html):
    code = 'def load_settings(path):\n    # Читаем файл настроек\n    return read_file(path, "Ошибка чтения")'
    assert read_html(format_pre(code)).text == code


def test_english_made_of_homoglyphs_stays_latin(read_html):
    texts = ["Параметры запроса", "PATCH", "expose a copy", "HTTP 404"]
    assert [line.text for line in read_html("".join(f"<p>{text}</p>" for text in texts)).lines] == texts


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("пaроль", "пароль"),
        ("Файл c данными", "Файл с данными"),
        ("Сhrome для HTTP", "Chrome для HTTP"),
        ("Oδός", "Οδός"),
    ],
)
def test_word_has_one_alphabet(recognized, expected):
    assert get_text(unify_alphabets(create_chars(recognized))) == expected


def test_jamo_are_composed_and_a_lone_one_is_uncertain():
    chars = compose_hangul(create_chars(unicodedata.normalize("NFD", "한글 가") + "\u1161"))
    assert [(char.text, char.probability) for char in chars] == [*((text, 1) for text in "한글 가"), ("\u1161", 0)]


@pytest.mark.parametrize("seed", range(10))
def test_reordering_inverts_the_display_order(seed):
    rng = random.Random(seed)
    logical, displayed = [], []
    for _ in range(6):
        word = "".join(rng.choices("אבגדה", k=rng.randint(1, 5)))
        embedded = rng.choice(["12.5", "3", "main.py", "two words"])
        logical += [f"({word})", embedded, word]
        displayed = [word[::-1], embedded, f"({word[::-1]})", *displayed]
    chars = reorder_logically(create_chars(" ".join(displayed)), is_base_right_to_left=True, mirror=True)
    assert get_text(chars) == " ".join(logical)


@pytest.mark.parametrize("seed", range(10))
def test_beam_search_without_a_language_model_finds_the_likeliest_text(seed, language_model):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(3), 5)
    likelihoods = defaultdict(float)
    for path in product(range(3), repeat=5):
        likelihoods[tuple(index for index, _ in groupby(path) if index)] += probabilities[range(5), path].prod()
    options = BeamSearchOptions(beam_width=100, min_step_probability=0, min_mass_ratio=0, language_weight=0)
    found = tuple(index for index, _ in search_classes(probabilities, language_model, 1, options))
    assert found == max(likelihoods, key=likelihoods.get)


@pytest.mark.parametrize("seed", range(5))
def test_language_model_is_normalized(seed, language_model):
    rng, context = random.Random(seed), 1
    for _ in range(6):
        probabilities = np.exp([language_model.score_class(context, index) for index in range(1, 900)])
        assert probabilities.sum() == pytest.approx(1, abs=0.12)  # the logarithms are rounded
        context = extend_context(context, rng.choices(range(1, 900), probabilities)[0])
