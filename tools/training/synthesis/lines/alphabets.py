"""The output classes of the two recognizers. Each exported network carries its alphabet as metadata."""

import re
import string
import unicodedata

from dsh_vision.ocr.characters import UNREADABLE
from dsh_vision.ocr.recognition.tokens import CJK_TOKEN, ICON_TOKEN, SCRIPT_TOKEN, SYMBOL_TOKEN


def get_range(first: str, last: str) -> str:
    """Return the assigned characters from `first` to `last`, inclusive."""
    return "".join(chr(code) for code in range(ord(first), ord(last) + 1) if unicodedata.name(chr(code), ""))


def add_capitals(letters: str) -> str:
    return letters + "".join(letter.upper() for letter in letters if len(letter.upper()) == 1 and letter != "ı")


ASCII = get_range(" ", "~")
TYPOGRAPHY = "‘’“”„–—•·…×°€£¥©®™§±÷«»‹›¿¡µ₹₩½"
SUPERSCRIPTS = dict(zip(string.digits + "-+n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿ", strict=True))
SUBSCRIPTS = dict(zip(string.digits, "₀₁₂₃₄₅₆₇₈₉", strict=True))
SYMBOLS = "→←↑↓≤≥≠≈∞√✓✗❯➜⌘⇧⌥⏎●"
BOX_DRAWING = "─│┌┐└┘├┤┬┴┼╭╮╯╰█"
ACCENTED_LATIN = add_capitals("àáâãäåæçèéêëìíîïñòóôõöøùúûüýßāăąćčďđēėęěğīįıłńňőœřśşšșťțūůűźżž") + "İ"
VIETNAMESE = add_capitals("ĩũơư") + get_range("Ạ", "ỹ")
RARE_LATIN = add_capitals("ðþÿģķļņĺľŕųţ")
CYRILLIC = get_range("А", "я") + add_capitals("ёєіїґўђјљњћџ") + "№"
GREEK = add_capitals("αβγδεζηθικλμνξοπρστυφχψωάέήίόύώϊϋ") + "ςΐ"
HEBREW = get_range("א", "ת")
ARABIC = get_range("ء", "غ") + get_range("ف", "ْ") + get_range("٠", "٩") + "،؛؟پچژگکی"
DEVANAGARI = get_range("ँ", "ः") + get_range("अ", "ह") + "़" + get_range("ा", "्") + "।" + get_range("०", "९")
THAI = get_range("ก", "๙")
HANGUL_JAMO = get_range("\u1100", "\u1112") + get_range("\u1161", "\u1175") + get_range("\u11a8", "\u11c2")

_SHARED = ASCII + TYPOGRAPHY + "".join([*SUPERSCRIPTS.values(), *SUBSCRIPTS.values()]) + SYMBOLS + ACCENTED_LATIN
_SCRIPT_LETTERS = VIETNAMESE + RARE_LATIN + CYRILLIC + GREEK + HEBREW + ARABIC + DEVANAGARI + THAI + HANGUL_JAMO
# Class 0 is the space, which also stands for the background.
SCREEN_ALPHABET = _SHARED + BOX_DRAWING + SCRIPT_TOKEN + CJK_TOKEN + SYMBOL_TOKEN + UNREADABLE + ICON_TOKEN
# Class 0 is the CTC blank.
SCRIPT_ALPHABET = "\0" + _SHARED + _SCRIPT_LETTERS + UNREADABLE + ICON_TOKEN

_CJK = re.compile("[\u2e80-\u9fff\uff00-\uffef]")
_HANGUL_SYLLABLES = re.compile("[가-힣]+")
_SCREEN_CLASSES = {character: index for index, character in enumerate(SCREEN_ALPHABET)}
_SCRIPT_CLASSES = {character: index for index, character in enumerate(SCRIPT_ALPHABET)}
_LOOKALIKES = str.maketrans("\u00a0−‐‑✔✘⋅∙", " ---✓✗··")


def get_screen_class(character: str) -> int:
    """Return the class of `character`, or of the token that names the recognizer for it."""
    character = character.translate(_LOOKALIKES)
    if character not in _SCREEN_CLASSES:
        if character in _SCRIPT_CLASSES or _HANGUL_SYLLABLES.match(character):
            character = SCRIPT_TOKEN
        elif _CJK.match(character):
            character = CJK_TOKEN
        else:
            character = UNREADABLE if unicodedata.category(character)[0] in "LM" else SYMBOL_TOKEN
    return _SCREEN_CLASSES[character]


def encode_script_text(text: str) -> list[int]:
    """Return the CTC target of `text`: Hangul as jamo, and one class for each run of spaces, icons or unknowns."""
    text = _HANGUL_SYLLABLES.sub(lambda match: unicodedata.normalize("NFD", match[0]), text.translate(_LOOKALIKES))
    text = "".join(character if character in _SCRIPT_CLASSES else UNREADABLE for character in text)
    return [_SCRIPT_CLASSES[character] for character in re.sub(f"([ {UNREADABLE}{ICON_TOKEN}])\\1+", r"\1", text)]
