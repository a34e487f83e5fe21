"""Full-text search: matching, relevance ranking and spelling suggestions."""

import math
import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from dsh_vision.store.search_index import fold_case, normalize_text, remove_diacritics
from dsh_vision.unicode_scripts import HAN_AND_KANA_RANGES

MIN_RANKED_MATCHES = 2000  # the newest matches of each kind that are scored; bounds the time in a large store

_TRIGRAM_LENGTH = 3
_BM25_K1 = 1.2
_BM25_B = 0.5
_PARTIAL_WORD_WEIGHT = 0.3  # term frequency of an occurrence inside a longer word
_PHRASE_SCORE_FACTOR = 2.0  # for the terms occurring together and in order
_SUGGESTIONS_PER_TERM = 3
_MIN_SUGGESTION_SIMILARITY = 0.7
_MAX_SUGGESTED_TERM_LENGTH = 40
_ROWS_PER_FRAGMENT = 40

_THAI_RANGES = "\u0e00-\u0e7f"
_OPTIONAL_DIACRITICS_SCRIPT = "[\u0370-\u03ff\u0401\u0451\u0590-\u06ff]"  # Greek, Cyrillic yo, Hebrew and Arabic
_UNSPACED_SCRIPT = f"[{HAN_AND_KANA_RANGES}{_THAI_RANGES}]"


def find_matches(connection: sqlite3.Connection, terms: list[str], limit: int) -> dict[int, str]:
    """Return `seq` -> index text for the `limit` newest records that contain every term, newest first."""
    expressions, substrings = [], []
    for term in filter(normalize_text, terms):
        forms = _get_query_forms(term)
        # Thai has no spaces between words, so a word that is shorter than a trigram needs a scan.
        if len(forms[0]) < _TRIGRAM_LENGTH and re.search(f"[{_THAI_RANGES}]", forms[0]):
            substrings.append(forms[0])
        else:
            phrases = (form if len(form) >= _TRIGRAM_LENGTH else f" {form} " for form in forms)
            expressions.append(f"({' OR '.join(map(_quote_phrase, phrases))})")
    return _select_rows(connection, " AND ".join(expressions), limit, substrings)


def rank_matches(connection: sqlite3.Connection, terms: list[str], limit: int) -> dict[int, float]:
    """Return `seq` -> relevance for the records that contain every term.

    The score is BM25 with equal term weights, in which whole words and the whole phrase count for more.
    """
    limit = max(limit, MIN_RANKED_MATCHES)
    texts = find_matches(connection, terms, limit)
    phrase = normalize_text(" ".join(terms))
    if len(texts) == limit:  # many newer partial matches must not hide an older exact one
        texts |= _select_rows(connection, _quote_phrase(f" {phrase} "), limit)
    term_forms = [_get_query_forms(term) for term in terms if normalize_text(term)]
    mean_length = math.fsum(map(len, texts.values())) / max(len(texts), 1)

    def compute_score(text: str) -> float:
        saturation = _BM25_K1 * (1 - _BM25_B + _BM25_B * len(text) / mean_length)
        frequencies = (max(_get_term_frequency(text, form) for form in forms) for forms in term_forms)
        score = sum(frequency / (frequency + saturation) for frequency in frequencies)
        return score * _PHRASE_SCORE_FACTOR if f" {phrase} " in text else score

    return {row_id: compute_score(text) for row_id, text in texts.items()}


def find_similar_rows(connection: sqlite3.Connection, term: str) -> set[int]:
    """Return the `seq` of records that share a fragment with `term`, and of the newest records."""
    padded = f" {normalize_text(term[:_MAX_SUGGESTED_TERM_LENGTH])} "
    lengths = {_TRIGRAM_LENGTH, max(_TRIGRAM_LENGTH + 1, len(padded) // 2)}
    fragments = {padded[start : start + length] for length in lengths for start in range(len(padded) - length + 1)}
    expressions = ["", *map(_quote_phrase, fragments)]
    return {row_id for expression in expressions for row_id in _select_rows(connection, expression, _ROWS_PER_FRAGMENT)}


def find_nearest_words(term: str, texts: Iterable[str]) -> list[str]:
    """Return the words or phrases of `texts` that are most similar to `term`, best first."""
    from difflib import get_close_matches

    term = fold_case(term)
    if len(term) > _MAX_SUGGESTED_TERM_LENGTH:
        return []
    candidates = {candidate for text in texts for candidate in _list_candidates(fold_case(text), term)}
    matches = get_close_matches(term, candidates, _SUGGESTIONS_PER_TERM, _MIN_SUGGESTION_SIMILARITY)
    if matches and re.search(_UNSPACED_SCRIPT, term):  # the matches overlap, so keep the one that aligns best
        return [max(matches, key=lambda match: sum(map(str.__eq__, match, term, strict=False)))]
    return matches


def _list_candidates(text: str, term: str) -> Iterator[str]:
    """Yield the spans of `text` with as many words as `term`, or as many characters in a script without spaces."""
    if re.search(_UNSPACED_SCRIPT, term):
        for chunk in text.split():
            yield from (chunk[start : start + len(term)] for start in range(max(1, len(chunk) - len(term) + 1)))
        return
    word_count = len(term.split())
    words = text.split()
    if all(map(_is_word_character, term.replace(" ", ""))):
        words = ["".join(characters) for is_word, characters in groupby(text, _is_word_character) if is_word]
    yield from (" ".join(words[start : start + word_count]) for start in range(len(words) - word_count + 1))


def _is_word_character(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character).startswith("M")


def _get_query_forms(term: str) -> list[str]:
    """Return the normalized `term`, and its form without diacritics in scripts whose texts often omit them."""
    forms = [term, remove_diacritics(term)] if re.search(_OPTIONAL_DIACRITICS_SCRIPT, term) else [term]
    return list(dict.fromkeys(filter(None, map(normalize_text, forms))))


def _get_term_frequency(text: str, form: str) -> float:
    whole_word_count = text.count(f" {form} ")
    return whole_word_count + _PARTIAL_WORD_WEIGHT * (text.count(form) - whole_word_count)


def _quote_phrase(phrase: str) -> str:
    return '"' + phrase.replace('"', '""') + '"'


def _select_rows(
    connection: sqlite3.Connection, expression: str, limit: int, substrings: Iterable[str] = ()
) -> dict[int, str]:
    """Return `seq` -> index text of the newest rows that match the FTS5 `expression`, if any, and all `substrings`."""
    conditions = [("search MATCH ?", expression)] if expression else []
    conditions += [("instr(words, ?)", substring) for substring in substrings]
    where = " AND ".join(condition for condition, _ in conditions) or "1"
    query = f"SELECT rowid, words FROM search WHERE {where} ORDER BY rowid DESC LIMIT ?"
    return dict(connection.execute(query, [*(value for _, value in conditions), limit]))
