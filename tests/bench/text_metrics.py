"""Error metrics of OCR output against the ground truth stored beside its image."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from rapidfuzz.distance import Levenshtein

HAN = "\u3000-\u30ff\u3400-\u9fff"
STRAIGHT_QUOTES = {ord(curly): straight for curly, straight in zip("‘’“”", "''\"\"", strict=True)}
LINE_BREAK = f"(?:^|$|(?<=[ {HAN}-])|(?=[ {HAN}]))"  # where running text can wrap


def normalize_text(text: str) -> str:
    """Normalize character variants and runs of whitespace."""
    text = re.sub(r"\s+", " ", unicodedata.normalize("NFKC", text).translate(STRAIGHT_QUOTES)).strip()
    return re.sub(f" ?([{HAN}]) ?", r"\1", text)


def parse_table_row(line: str) -> list[str]:
    """The cells of a Markdown table row; none for the delimiter row."""
    cells = re.split(r"(?<!\\)\|", line.strip())[1:-1] if line.strip("|-: \t") else []
    return [re.sub(r"\\([\W_])", r"\1", cell) for cell in cells]


def remove_table_markup(text: str) -> str:
    return re.sub(r"(?m)^\s*\|.*\|\s*$", lambda row: " ".join(parse_table_row(row[0])), text)


def compute_recall(expected, actual) -> float:
    expected = Counter(expected)
    return (expected & Counter(actual)).total() / expected.total()


def load_expected_and_actual(image: Path, output: str) -> tuple[str, str]:
    truth = image.with_suffix(".txt").read_text(encoding="utf-8")
    return truth, output.upper() if truth.isupper() else output  # some sets are labelled in capitals


def score_text(image: Path, output: str) -> dict[str, float]:
    pair = load_expected_and_actual(image, output)
    truth, actual = (normalize_text(remove_table_markup(text)) for text in pair)
    scores = {
        "cer": min(Levenshtein.distance(truth, actual) / len(truth), 1),
        "words": 1 - compute_recall(*(re.findall(f"[{HAN}]|[^ {HAN}]+", text) for text in (truth, actual))),
    }
    if image.name.startswith(("code-", "terminal-")):
        scores["lines"] = compute_recall(*(filter(None, map(str.rstrip, text.splitlines())) for text in pair))
    return scores


def score_cells(image: Path, markdown: str) -> float:
    def index_cells(rows):
        return [(y, x, normalize_text(cell)) for y, row in enumerate(rows) for x, cell in enumerate(row)]

    truth = [line.split("\t") for line in image.with_suffix(".tsv").read_text(encoding="utf-8").splitlines()]
    rows = [parse_table_row(line) for line in markdown.splitlines() if line.lstrip().startswith("|")]
    return compute_recall(index_cells(truth), index_cells(filter(None, rows)))


def is_line_correct(image: Path, line: str) -> bool:
    """Return whether `line` occurs in the ground truth, at word boundaries."""
    truth, line = (normalize_text(remove_table_markup(text)) for text in load_expected_and_actual(image, line))
    return bool(re.search(LINE_BREAK + re.escape(line) + LINE_BREAK, truth))
