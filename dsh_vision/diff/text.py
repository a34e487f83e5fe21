"""Recognize the text in a box, and compare two readings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

import cv2

from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.geometry import Box, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, crop
from dsh_vision.ocr.page import Page, TextLine
from dsh_vision.segmentation.rows import group_rows
from dsh_vision.unicode_scripts import CJK_RANGES

type RecognizePage = Callable[[Pixels], Page]

_MIN_CROP_HEIGHT_PX = 7  # including a 1 px margin
_MAX_UPSCALED_HEIGHT_PX = 48  # a taller box of a downscaled image gains nothing from its original resolution
_MAX_MARGIN_PX = 44
_MAX_ICON_CHARACTER_COUNT = 10  # a longer reading is text at any confidence
_MIN_WORD_CONFIDENCE = 0.6
_MIN_CHARACTER_CONFIDENCE = 0.85  # for one or two characters: any icon resembles some character
_WORD = re.compile(rf"[{CJK_RANGES}]|[^\s{CJK_RANGES}]+")
_LABEL_WITH_ICON = re.compile(r"(?:\S )?([^\W\d]{3,}(?: \w{2,})*)(?: \S)?")
_HOMOGLYPHS = str.maketrans("i1|!0", "llllo")


class Reading(NamedTuple):
    """Recognized text, with a box for each character."""

    text: str = ""
    boxes: tuple[Box, ...] = ()
    confidence: float = 1.0


EMPTY_READING = Reading()


class _BoxedReading(NamedTuple):
    box: Box
    reading: Reading


class TextReader:
    """Recognizes boxes with `recognize_page`, each at most once."""

    def __init__(self, recognize_page: RecognizePage, executor: Executor) -> None:
        self._recognize_page = recognize_page
        self._executor = executor
        self._readings: dict[tuple[SegmentedImage, Box], Reading] = {}

    def prefetch_boxes(self, requests: Iterable[tuple[SegmentedImage, Box]]) -> None:
        """Recognize `requests` in parallel, so that `read_box` finds them memoized."""
        list(self._executor.map(lambda request: self.read_box(*request), set(requests)))

    def read_box(self, image: SegmentedImage, box: Box) -> Reading:
        if (image, box) not in self._readings:
            self._readings[image, box] = self._recognize_box(image, box)
        return self._readings[image, box]

    def _recognize_box(self, image: SegmentedImage, box: Box) -> Reading:
        """Recognize `box` at the original resolution, padded with its own background color."""
        if image.scale > 1 and box.height > _MAX_UPSCALED_HEIGHT_PX:
            image = replace(image, original=image.pixels)
        source = image.to_original(image.expand_box(box, 1))
        if source.height < _MIN_CROP_HEIGHT_PX:
            return EMPTY_READING
        margin = min(source.height + 4, _MAX_MARGIN_PX)
        borders = margin, margin, margin, margin
        background = image.get_background_color(box).tolist()
        pixels = cv2.copyMakeBorder(crop(image.original, source), *borders, cv2.BORDER_CONSTANT, value=background)

        def convert_line(line: TextLine) -> Reading:
            start, end = _find_text_span(line)
            boxes = (line.get_span_box(index, index + 1) for index in range(start, end))
            in_original = (translate_box(box, source.left - margin, source.top - margin) for box in boxes)
            return Reading(line.text[start:end], tuple(map(image.from_original, in_original)), line.confidence)

        return join_readings(list(map(convert_line, self._recognize_page(pixels).lines)))


def _find_text_span(line: TextLine) -> tuple[int, int]:
    """Return the range of `line.text` that is text. An icon beside a label lowers the confidence of the whole line."""
    if _is_text(line):
        return 0, len(line.text)
    match = _LABEL_WITH_ICON.fullmatch(line.text)
    return match.span(1) if match and match[1] != line.text else (0, 0)


def _is_text(line: TextLine) -> bool:
    if len(line.text) > _MAX_ICON_CHARACTER_COUNT or line.text.isdigit():
        return True
    return line.confidence > (_MIN_WORD_CONFIDENCE if len(line.text) > 2 else _MIN_CHARACTER_CONFIDENCE)


def join_readings(readings: list[Reading]) -> Reading:
    """Join `readings` with spaces. The confidence is their minimum."""
    readings = [reading for reading in readings if reading.text]
    boxes = [box for reading in readings for box in (*reading.boxes, reading.boxes[-1])]
    confidence = min((reading.confidence for reading in readings), default=1.0)
    return Reading(" ".join(reading.text for reading in readings), tuple(boxes[:-1]), confidence)


def join_in_reading_order(readings: dict[Box, Reading]) -> Reading:
    rows = group_rows(map(_BoxedReading._make, readings.items()))
    return join_readings([part.reading for row in rows for part in row])


def select_words(reading: Reading, box: Box) -> Reading:
    """Return the span of the words of `reading` that have a character whose center lies within the columns of `box`."""
    words = [
        word
        for word in _WORD.finditer(reading.text)
        if any(box.left <= character.center_x <= box.right for character in reading.boxes[word.start() : word.end()])
    ]
    span = slice(words[0].start(), words[-1].end()) if words else slice(0)
    return Reading(reading.text[span], reading.boxes[span], reading.confidence)


def get_text_similarity(first: str, second: str) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).ratio() if first and second else 0


def normalize_text(text: str) -> str:
    """Remove what can differ between two readings of the same words: case, punctuation, spaces and homoglyphs."""
    folded = unicodedata.normalize("NFKC", text).casefold().translate(_HOMOGLYPHS)
    return "".join(filter(str.isalnum, folded))


def split_words(text: str) -> list[str]:
    """Split `text` at whitespace. Each CJK character is a word."""
    return _WORD.findall(text)


def count_character_edits(before: str, after: str) -> int:
    """Return the number of characters other than spaces that are deleted or inserted, whichever is larger."""
    old, new = Counter(before.replace(" ", "")), Counter(after.replace(" ", ""))
    return max((old - new).total(), (new - old).total())


def count_word_edits(before: str, after: str) -> int:
    """Return the number of words that are deleted or inserted, in any order."""
    old, new = Counter(split_words(before)), Counter(split_words(after))
    return (old - new).total() + (new - old).total()


def locate_edit(before: Reading, after: Reading) -> tuple[Box, Box]:
    """Return the box of the differing words in each reading; for an insertion, that of the adjacent word."""
    old, new = list(_WORD.finditer(before.text)), list(_WORD.finditer(after.text))
    old_words, new_words = [word[0] for word in old], [word[0] for word in new]
    opcodes = SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
    edits = [opcode[1:] for opcode in opcodes if opcode[0] != "equal"] or [(0, len(old), 0, len(new))]
    # A space or a comma that was recognized in one image only must not widen the box of a real edit.
    edits = [
        edit
        for edit in edits
        if normalize_text("".join(old_words[edit[0] : edit[1]]))
        != normalize_text("".join(new_words[edit[2] : edit[3]]))
    ] or edits

    def get_box(reading: Reading, words: list[re.Match[str]], start: int, end: int) -> Box:
        selected = words[start:end] or [words[max(0, start - 1)]]
        return union_boxes(reading.boxes[selected[0].start() : selected[-1].end()])

    return get_box(before, old, edits[0][0], edits[-1][1]), get_box(after, new, edits[0][2], edits[-1][3])
