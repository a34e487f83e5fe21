"""Text normalization for the trigram index. Stored rows depend on `normalize_text`, so it is part of the format.

Trigrams find any substring of three or more characters, but most Chinese words have two. So each Han, kana or Hangul
character and each symbol is surrounded by spaces, in the index and in the query.
"""

import re
import unicodedata

from dsh_vision.evidence import Record

# Literal ranges, because extending the shared ones in `unicode_scripts` must not change the stored format.
_SINGLE_CHARACTER_TOKEN = r"([\W_\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff])"
# Latin, Greek and Cyrillic accents; Hebrew points; Arabic vowel signs and tatweel; joiners and direction marks.
_DIACRITIC = r"[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200b-\u200f]"


def get_searchable_texts(record: Record) -> list[str]:
    """Return the distinct non-empty texts of `record`, including its image paths."""
    evidence, measured = record.base_evidence, record.measured
    texts = [
        *(record.prompt, record.query_answer, record.region or "", record.model_text, evidence.summary, evidence.ocr),
        *evidence.entities,
        *evidence.relations,
        *(code.text for code in measured.codes),
        *(text for change in measured.changes for text in (change.before, change.after)),
        *(image.path for image in record.images),
    ]
    return [text for text in dict.fromkeys(texts) if text]


def format_index_text(texts: list[str]) -> str:
    """Return one space-padded line per text, followed by its form without diacritics where that differs."""
    forms = (form for text in texts for form in dict.fromkeys([fold_case(text), remove_diacritics(text)]))
    return "\n".join(f" {normalize_text(form)} " for form in forms)


def normalize_text(text: str) -> str:
    """Return `text` case-folded, as tokens separated by single spaces."""
    folded = fold_case(text).replace("\0", " ").encode(errors="replace").decode()
    return " ".join(" ".join(re.split(_SINGLE_CHARACTER_TOKEN, folded)).split())


def fold_case(text: str) -> str:
    """Return `text` case-folded, with compatibility characters such as full-width letters in their plain forms."""
    return unicodedata.normalize("NFKC", text).casefold()


def remove_diacritics(text: str) -> str:
    """Return `fold_case(text)` without the marks that writers commonly omit. Thai and Devanagari vowels stay."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFD", fold_case(text)).replace("đ", "d")
    return unicodedata.normalize("NFC", re.sub(_DIACRITIC, "", decomposed))
