"""The text of synthetic lines: words, source code, and numbers and noise that no language predicts."""

import re
import string
import unicodedata
from itertools import accumulate
from random import Random
from typing import NamedTuple

from dsh_vision.ocr.recognition.tokens import ICON_TOKEN
from tools.training.synthesis.lines import alphabets


class Language(NamedTuple):
    subset: str  # of a web font
    screen_weight: float  # sampling weights, for each recognizer
    script_weight: float


LANGUAGES = {
    "en": Language("latin", 52, 2.2),
    **dict.fromkeys(("fr", "de", "es", "pl", "tr"), Language("latin-ext", 1, 0.1)),
    **dict.fromkeys(("pt", "cs", "ro", "hu", "sv", "da", "lt", "lv", "is"), Language("latin-ext", 0.25, 0.07)),
    "vi": Language("vietnamese", 1.5, 5),
    "ru": Language("cyrillic", 0.7, 2.5),
    "uk": Language("cyrillic", 0.5, 1.8),
    "mk": Language("cyrillic", 0.05, 0.15),
    "el": Language("greek", 0.7, 3),
    "he": Language("hebrew", 0.6, 3),
    "ar": Language("arabic", 0.7, 5.5),
    "fa": Language("arabic", 0.05, 0.3),
    "hi": Language("devanagari", 0.6, 6),
    "th": Language("thai", 0.7, 6),
    "ko": Language("korean", 1.2, 10),
    "zh": Language("chinese-simplified", 3, 0.5),
    "ja": Language("japanese", 1.2, 0.8),
}
UNSPACED_LANGUAGES = {"zh", "ja", "th"}
RIGHT_TO_LEFT_LANGUAGES = {"ar", "fa", "he"}
# Letters for random words, which keep rare characters in the data.
SUBSET_LETTERS = {
    "latin": string.ascii_letters,
    "latin-ext": alphabets.ACCENTED_LATIN + alphabets.RARE_LATIN + string.ascii_lowercase * 3 + "ß" * 8,
    "vietnamese": alphabets.VIETNAMESE + string.ascii_lowercase * 4,
    "cyrillic": alphabets.CYRILLIC,
    "greek": alphabets.GREEK,
    "hebrew": alphabets.HEBREW,
    "arabic": alphabets.get_range("ء", "غ") + alphabets.get_range("ف", "ي"),
    "devanagari": alphabets.get_range("अ", "ह") + alphabets.get_range("०", "९"),
    "thai": alphabets.get_range("ก", "ฮ") + "ฯๆ฿๐๑๒๓๔๕๖๗๘๙",
}
CONFUSABLE_CHARACTERS = "0Oo1lI|i!jJtf/.,;:'`\"_-~^*rnmvwWuUcCsSpPxXzZkK5S8B9gqy2Z6G[](){}"
# In a template, 9 is a digit, h a hexadecimal digit, ? a word, and ^ and ˅ make the next digits raised or lowered.
TEMPLATES = r"""
    9 99 999 9999 99999 9,999 99,999.99 999,999 9.9 99.99 9999.99 9.99.9 v9.9.99 99% +9.9% -99.9% $9.99 $9,999.99 €99
    £9.99 ¥999 (99) #9999 [9] 9/9 99:99 99:99:99 9:99 2099-99-99 99/99/2099 9–99 9-99 99.9.999.99:9999 99ms 9.9s 999KB
    9.9G 9x 9×9 99°C hhhhhhh hhhhhhhhhhhhhhhh 0xhhhh hhhh-hhhh #hhhhhh #hhh; ?_? ?_?_? ?-? ?.? ?/?/? ?/? ?() ?(?) ?(?())
    ?[9] ?=9 ?@?.com --? -? ~/? ./? /?/? https://?.org/? __?__ __?__() _? <?> </?> {?} ${?} '?' "?" `?` ?:9 ?::? ?->?
    C:\?\? ?9 ?99 *.? ?... ?… ?@?:~$ @? ?\n %s %? &? ~]# ~? ?.log -l -o ls INFO Oct 9>&9 99G ?; ?` ?-9 ?-?-9 99, 9,
    10^9 9^99 10^-9 m^9 x^9 9×10^99 ?^9 H˅9O CO˅9 x˅9 ±9.9 ₹999 ₩9,999 99µs 9,99 Ctrl+? Alt+? ⌘K ⇧⌘P ?™ ?® §9
""".split()  # noqa: SIM905
TEMPLATES += ["9 / 99", "99, 2099", "9 ?", "? 9", "?, ?", "?. ?", "? › ?", "? | ?", "? ...", "? …", "? · ?", "? → ?"]
TEMPLATES += ["?, …", "9, …", "… ?", "?, ...", "__?__", "?.__?__", "?__?", "__?_?__(?)", "AI", "API", "UI", "CI", "ID"]
SEPARATORS = " › ", " › ", " > ", " / ", " / ", " | ", " | ", " · ", " » ", " - ", " "  # of breadcrumbs and menus
OPERATORS = r"""
    = == === != !== => -> <- <= >= || && | & + - * / // # ## $ % > < >>> :: := ... @@ +++ --- /* */ { } [] {} () );
    }); ]) ), ], }; -- — – · • © -rw-r--r-- drwxr-xr-x -rw------- ^^^^^^^^ ~~~~~^^^ -------- ======== ________ ******
    '' "" ``` ``` ''' » « ├── └── │ ─── ╭─ ╰── ┌─┬─┐ └─┴─┘ ├─┼─┤ ─╮ ─╯ ███
""".split()  # noqa: SIM905
OPERATORS.append('"""')
LIGATURES = r"""
    == === != != !== !== => => -> -> <- <= <= >= >= || && :: := ++ -- --- +++ // /// /* */ ** ... .. ?. ?? << >> </
    /> <> |> <!-- --> ## ### #! #[ __ www 0xff ;; =~ += -= !!
""".split()  # noqa: SIM905
LINE_PREFIXES = "# # $ $ % // + + - - > * • • @@ 1. } ] © | | ❯ ➜ ✓ ✗ ● │".split()  # noqa: SIM905
OTHER_SYMBOLS = "★☆①②◆♥☐⇒↔∑∈∆†‰¶"
ENCLOSURES = "()", '""', "''", "“”", "‘’", "«»", "„“", "[]", ("(", ""), ("", ")")
SUFFIX_WEIGHTS = {"": 75, ",": 8, ".": 9, ":": 3, ";": 1, "?": 1, "!": 1, "…": 0.5}
LOCAL_PUNCTUATION = {
    **dict.fromkeys(("ar", "fa"), str.maketrans(",;?", "،؛؟")),
    **dict.fromkeys(("zh", "ja"), str.maketrans(",.:;?!()", "，。：；？！（）")),
}


def _raise_or_lower(match: re.Match[str]) -> str:
    table = alphabets.SUPERSCRIPTS if match[1] == "^" else alphabets.SUBSCRIPTS
    return "".join(map(table.__getitem__, match[2]))


class Corpus:
    """Samples text from word lists in frequency order, and from lines of source code."""

    def __init__(self, words: dict[str, list[str]], source_lines: list[str]) -> None:
        self._words, self._source_lines = words, source_lines
        self._letters = SUBSET_LETTERS | {"korean": "".join(sorted(set("".join(words["ko"]))))}
        # Flatter than Zipf's law, so that rare words occur too.
        self._cumulative_weights = {
            language: list(accumulate((rank + 8) ** -0.85 for rank in range(len(words[language]))))
            for language in words
        }

    def sample_word(self, rng: Random, language: str = "en") -> str:
        word = rng.choices(self._words[language], cum_weights=self._cumulative_weights[language])[0]
        if language == "en":
            return re.sub(r"^i\b", "I", word)  # the lists are case-folded
        if (letters := self._letters.get(LANGUAGES[language].subset)) and rng.random() < 0.04:
            return "".join(rng.choices(letters, k=rng.randint(1, 5)))
        if language == "de" and rng.random() < 0.4:
            return word.replace("ss", "ß")
        if language == "ko" and rng.random() < 0.4:  # the list has morphemes
            return word + self.sample_word(rng, language)
        if language == "ar" and rng.random() < 0.08:  # the list has no vowel marks
            index = rng.randint(1, len(word))
            return word + "ً" if word.endswith("ا") else word[:index] + rng.choice("َُِّّ") + word[index:]
        return word

    def sample_template(self, rng: Random) -> str:
        def fill(match: re.Match[str]) -> str:
            if match[0] == "?":
                return self.sample_word(rng)
            return rng.choice({"9": "001123456789", "h": "00112345678abcdef9"}[match[0]])

        text = re.sub(r"([\^˅])(-?\d+)", _raise_or_lower, re.sub(r"[9?]|h(?!ttp)", fill, rng.choice(TEMPLATES)))
        return text.upper() if text.isascii() and rng.random() < 0.08 else text

    def sample_noise(self, rng: Random) -> str:
        if rng.random() < 0.2:
            return rng.choice(
                rng.choices([alphabets.SYMBOLS, alphabets.TYPOGRAPHY, OTHER_SYMBOLS, "αβπλΩ"], [5, 5, 1, 1])[0]
            )
        characters = rng.choice([alphabets.ASCII[1:], string.ascii_letters + string.digits, CONFUSABLE_CHARACTERS])
        return "".join(rng.choice(characters) * rng.choice([1] * 9 + [2]) for _ in range(rng.randint(1, 7)))

    def sample_phrase(self, rng: Random, language: str, case_weights: tuple[int, int, int]) -> str:
        """Return a word with punctuation. `case_weights` are for lower case, capitalized and upper case."""
        text = self.sample_word(rng, language)
        case = rng.choices([str, str.capitalize, str.upper], case_weights)[0]
        if language == "tr" and case is not str:
            text = text.replace("i", "İ") if case is str.upper else re.sub("^i", "İ", text)
        text = case(text)
        if language == "el" and case is str.upper:
            text = unicodedata.normalize("NFD", text).replace("\u0301", "")
        if language == "en" and rng.random() < 0.05:
            text += rng.choice([self.sample_word(rng).capitalize()] * 4 + ["’s"])
        if rng.random() < 0.04:
            text = text.join(rng.choice(ENCLOSURES))
        if language == "es" and rng.random() < 0.02:
            text = rng.choice("¿¡") + text
        if language != "th" or rng.random() < 0.15:
            text += rng.choices(list(SUFFIX_WEIGHTS), list(SUFFIX_WEIGHTS.values()))[0]
        if language == "hi" and rng.random() < 0.06:
            text = text.rstrip(".") + rng.choice(["।", "।", " ।"])
        return unicodedata.normalize("NFC", text.translate(LOCAL_PUNCTUATION.get(language, {})))

    def sample_line(self, rng: Random, language: str, length: int, *, is_monospaced: bool) -> str:
        """Return about `length` characters in logical order. `ICON_TOKEN` stands for any icon."""
        kind = rng.choices(["prose", "source", "mixed"], [1, 4, 5] if is_monospaced else [5.5, 1.2, 3.3])[0]
        case_weights = rng.choice([(88, 9, 3)] * 8 + [(30, 65, 5)] * 3 + [(0, 0, 1)])
        samplers = (
            lambda: self.sample_phrase(rng, language, case_weights),
            lambda: self.sample_phrase(rng, "en", (50, 25, 25)),
            lambda: self.sample_template(rng),
            lambda: rng.choice(OPERATORS),
            lambda: self.sample_noise(rng),
        )
        weights = (90, 2, 6, 1, 1) if kind == "prose" else (30, 2, 36, 10, 20)
        if language != "en":
            kind, weights = "prose", rng.choice([(96, 1.5, 2, 0.2, 0.3)] * 4 + [(62, 18, 15, 2, 3)])
        text = rng.choice(LINE_PREFIXES) + " " * rng.choice([1, 1, 2]) if length > 5 and rng.random() < 0.08 else ""
        separator = rng.choice(SEPARATORS) if rng.random() < (0.25 if language == "zh" else 0.05) else ""
        while len(text) < length:
            if kind == "source":
                part = rng.choice(self._source_lines)
                part = part[rng.randrange(max(1, len(part) - length)) :]
            else:
                part = rng.choices(samplers, weights)[0]()
            is_unspaced = language in UNSPACED_LANGUAGES and rng.random() < (0.3 if part.isascii() else 0.85)
            space = "" if is_unspaced else " " * rng.choice([1] * 14 + [2])
            text += part + (separator if separator and rng.random() < 0.6 else space)
        text = text[: length + (8 if kind == "prose" else 2)].strip()
        if rng.random() < (0.1 if is_monospaced else 0.14):
            icon, word, gap = ICON_TOKEN, self.sample_template(rng), rng.choice(["", " ", " ", "  "])
            text = rng.choice([icon + gap + text] * 3 + [text + gap + icon, f"{text} {icon}{gap}{word}"])
        return text

    def sample_ligature_line(self, rng: Random, length: int) -> str:
        """Return code with the operators that programming fonts draw as one glyph."""
        text = ""
        while len(text) < length:
            operand = rng.choice([self.sample_word, self.sample_word, self.sample_template])(rng)[:5]
            text += operand + rng.choice([" {} ", " {} ", "{}"]).format(rng.choice(LIGATURES))
        return text.strip()


def sample_punctuation_line(rng: Random, length: int) -> str:
    """Return the markers under a compiler's error, a rule, or the delimiter of a block."""
    if length < 5:
        return rng.choice('""\'`.-=#') * 3
    characters = rng.choice(["~^", "~^", "^", "-^", "-", "=", "_", ".", "-+", "*"])
    return "".join(rng.choice(characters) * rng.randint(1, 8) for _ in range(length // 5))


def sample_unsupported_line(rng: Random, subset: str, length: int) -> str:
    """Return random words in a script that no recognizer reads."""
    first_code = ord(unicodedata.lookup(f"{subset} {_FIRST_LETTERS.get(subset, 'letter ka')}"))
    letters = [letter for letter in alphabets.get_range(chr(first_code), chr(first_code + 37)) if letter.isalpha()]
    marks = [mark for mark in alphabets.get_range(chr(first_code + 38), chr(first_code + 56)) if not mark.isalpha()]
    marks = [mark for mark in marks if unicodedata.category(mark)[0] == "M"] + [""] * 12
    syllables = (rng.choice(letters) + rng.choice(marks) + " " * (rng.random() < 0.22) for _ in range(length))
    return "".join(syllables).strip()


_FIRST_LETTERS = {
    "georgian": "letter an",
    "armenian": "small letter ayb",
    "ethiopic": "syllable ha",
    "sinhala": "letter alpapraana kayanna",
}
