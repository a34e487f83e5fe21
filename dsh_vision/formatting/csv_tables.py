"""Tables as CSV that a spreadsheet cannot evaluate."""

import csv
import io
import re
import unicodedata

_FORMULA_START_PATTERN = re.compile(r"\s*[=+\-@]")
_INERT_VALUE_PATTERN = re.compile(r"[+-]|[+-][$€£¥]?\d[\d,]*(\.\d+)?([eE][+-]?\d+)?%?", re.ASCII)
_SEMICOLON_FORMULA_PATTERN = re.compile(r";(?=[\s\"]*[=+\-@＝＋－＠])")  # some locales start a new cell at `;`


def format_csv(rows: list[list[str]]) -> str:
    """Return RFC 4180 records without a final newline. A formula gets a leading apostrophe."""
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows(map(_escape_formula, row) for row in rows)
    return output.getvalue().removesuffix("\n")


def _escape_formula(cell: str) -> str:
    normalized = unicodedata.normalize("NFKC", cell)  # some locales evaluate full-width signs
    is_formula = _FORMULA_START_PATTERN.match(normalized) and not _INERT_VALUE_PATTERN.fullmatch(normalized)
    return _SEMICOLON_FORMULA_PATTERN.sub(";'", f"'{cell}" if is_formula else cell)
