"""How the results of the screen model and the CTC model are merged."""

import random

import numpy as np
import pytest

from dsh_vision.ocr.characters import UNREADABLE, Char, select_hypothesis
from dsh_vision.ocr.page import LOW_CONFIDENCE
from dsh_vision.ocr.recognition import ensemble
from dsh_vision.ocr.recognition.decoding import Recognition
from dsh_vision.ocr.recognition.options import RecognitionOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop
from dsh_vision.ocr.recognition.tokens import ICON_TOKEN, OTHER_TOKEN

PITCH = 10
OMITTED = "¬"


@pytest.fixture
def recognize(monkeypatch):
    """`hypotheses` replace characters of `primary` by index. The CTC model returns its span of `secondary`."""

    def recognize_texts(primary, hypotheses, secondary):
        chars = [
            select_hypothesis(PITCH * (index + 0.5), hypotheses.get(index, {text: 1}).items())
            for index, text in enumerate(primary)
        ]
        column_indexes = np.arange(PITCH * len(primary))[None]

        def decode_ctc(crop, *_):
            right = crop.pixels.max()
            left = right + 1 - crop.pixels.shape[1]
            decoded = [
                Char(text, PITCH * (index + 0.5) - left, 0.99)
                for index, text in enumerate(secondary)
                if text != OMITTED
            ]
            return Recognition([char for char in decoded if 2 < char.x < right - left - 2], 0)

        monkeypatch.setattr(ensemble, "decode_ctc", decode_ctc)
        crop = LineCrop(column_indexes, 1, 1)
        return ensemble.recognize_with_ensemble(crop, chars, lambda: None, RecognitionOptions())

    return recognize_texts


def get_text(recognition):
    return "".join(char.text for char in recognition.chars)


@pytest.mark.parametrize(
    ("primary", "hypotheses", "secondary", "expected"),
    [
        ("teh end", {}, "the end", "teh end"),
        ("Iist all", {0: {"I": 0.7, "l": 0.3}}, "list all", "list all"),
        ("alll done", {3: {"l": 0.6, "": 0.4}}, "all¬ done", "all done"),
        ("1 1:30", {1: {" ": 0.6, "": 0.4}}, "1¬1:30", "11:30"),
        ("27, 150", {3: {" ": 0.6, "": 0.4}}, "27,¬150", "27,150"),
        ("21, 2026", {3: {" ": 0.6, "": 0.4}}, "21,¬2026", "21, 2026"),
        (f"caf{OTHER_TOKEN} au lait", {}, "café au lait", "café au lait"),
        (f"{ICON_TOKEN} Search", {}, "Q Search", "Search"),
        (f"color: {ICON_TOKEN}#fff", {}, "color: |#fff", "color: #fff"),
    ],
)
def test_results_are_merged(recognize, primary, hypotheses, secondary, expected):
    assert get_text(recognize(primary, hypotheses, secondary)) == expected


def test_disagreement_is_flagged(recognize):
    assert recognize("B52", {0: {"B": 0.94, "8": 0.02}}, "852").chars[0].probability < LOW_CONFIDENCE


def test_letter_of_an_unsupported_script_is_flagged(recognize):
    assert 1 - recognize(f"B{UNREADABLE}n", {}, "B¬n").omission_probability < LOW_CONFIDENCE


def test_single_icon_keeps_its_text_hypothesis(recognize):
    result = recognize(ICON_TOKEN, {0: {ICON_TOKEN: 0.9, "+": 0.1}}, "")
    assert (get_text(result), result.icon_probability) == ("+", pytest.approx(0.9))


@pytest.mark.parametrize("seed", range(20))
def test_agreement_changes_nothing(recognize, seed):
    rng = random.Random(seed)
    text = " ".join("".join(rng.choices("abbc12", k=rng.randint(1, 6))) for _ in range(rng.randint(1, 9)))
    hypotheses = {
        index: {char: 0.85, rng.choice(["", "x"]): 0.15} for index, char in enumerate(text) if rng.random() < 0.2
    }
    result = recognize(text, hypotheses, text)
    assert get_text(result) == text
    assert min(char.probability for char in result.chars) > LOW_CONFIDENCE
