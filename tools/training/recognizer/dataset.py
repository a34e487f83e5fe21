"""Pack labelled lines into fixed-width rows, with the targets of each recognizer."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dsh_vision.ocr.recognition.line_input import (
    CENTER_SIGMA_COLUMNS,
    INPUT_ROWS,
    MARGIN_COLUMNS,
    STEP_COLUMNS,
    scale_line,
)
from dsh_vision.ocr.recognition.tokens import SCRIPT_TOKEN
from tools.training.synthesis.lines.alphabets import SCREEN_ALPHABET, encode_script_text, get_screen_class
from tools.training.synthesis.lines.rendering import LineSample

ROW_COLUMNS = 512
MIN_SCRIPT_ROW_FILL_RATIO = 0.5
MAX_TARGET_LENGTH = 127
FIRST_TOKEN_CLASS = SCREEN_ALPHABET.index(SCRIPT_TOKEN)  # the classes from here on have no centres
AMBIGUOUS = -1  # a step at the boundary of two characters has no class
CUT = -2  # a step at the end of a row has neither a class nor a centre
CUT_STEP_COUNT = 4
MAX_NARROW_SPACE_COLUMNS = 6


class ScreenRows(NamedTuple):
    images: np.ndarray  # uint8 (rows, height, columns)
    classes: np.ndarray  # int16 (rows, steps)
    centers: np.ndarray  # float16 (rows, steps)


class ScriptRows(NamedTuple):
    images: np.ndarray
    targets: np.ndarray  # int16 (rows, MAX_TARGET_LENGTH), padded with 0


class _ScriptRow(NamedTuple):
    language: str
    images: list[np.ndarray]
    texts: list[str]

    @property
    def width(self) -> int:
        return sum(image.shape[1] for image in self.images)


def label_steps(sample: LineSample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the screen recognizer's input, and for each step the class that covers it and its nearness to a centre."""
    image, scale = scale_line(sample.foreground, sample.line_height)
    xs = (np.arange(image.shape[1] // STEP_COLUMNS) + 0.5) * STEP_COLUMNS
    span_classes = np.array([get_screen_class(span.character) for span in sample.spans])
    lefts, rights = np.array([span[1:] for span in sample.spans]).T * scale + MARGIN_COLUMNS
    indexes = np.minimum(np.searchsorted(rights, xs), len(rights) - 1)
    depths = np.minimum(xs - lefts[indexes], rights[indexes] - xs)
    classes = np.where(depths < 0, 0, span_classes[indexes])
    centers = np.exp(-0.5 * np.square((xs - (lefts + rights)[indexes] / 2) / CENTER_SIGMA_COLUMNS)) * (classes > 0)
    is_in_narrow_space = (classes == 0) & (rights - lefts < MAX_NARROW_SPACE_COLUMNS)[indexes] & (depths > 0)
    return image, np.where((np.abs(depths) < 1) & ~is_in_narrow_space, AMBIGUOUS, classes), centers


def pack_screen_rows(samples: Iterable[LineSample]) -> ScreenRows:
    """Concatenate the lines, and cut the result into rows."""
    labelled = map(label_steps, samples)
    images, classes, centers = (np.concatenate(parts, axis=-1) for parts in zip(*labelled, strict=True))
    row_count, step_count = images.shape[1] // ROW_COLUMNS, ROW_COLUMNS // STEP_COLUMNS
    images = images[:, : row_count * ROW_COLUMNS].reshape(INPUT_ROWS, row_count, -1).swapaxes(0, 1)
    classes, centers = (part[: row_count * step_count].reshape(row_count, -1) for part in (classes, centers))
    classes[:, :CUT_STEP_COUNT] = classes[:, -CUT_STEP_COUNT:] = CUT
    return ScreenRows(images.copy(), classes.astype(np.int16), centers.astype(np.float16))


def pack_script_rows(samples: Iterable[LineSample]) -> ScriptRows:
    """Put whole lines side by side, each in the first row of its language that has room."""
    rows: list[_ScriptRow] = []
    for sample in samples:
        image, _ = scale_line(sample.foreground, sample.line_height)
        if (max_width := ROW_COLUMNS - image.shape[1]) < 0:
            continue
        candidates = (row for row in rows if row.language == sample.language and row.width <= max_width)
        if not (row := next(candidates, None)):
            rows.append(row := _ScriptRow(sample.language, [], []))
        row.images.append(image)
        row.texts.append("".join(span.character for span in sample.spans))
    rows = [row for row in rows if row.width > MIN_SCRIPT_ROW_FILL_RATIO * ROW_COLUMNS]
    images = np.zeros((len(rows), INPUT_ROWS, ROW_COLUMNS), np.uint8)
    targets = np.zeros((len(rows), MAX_TARGET_LENGTH), np.int16)
    for index, row in enumerate(rows):
        target = encode_script_text(" ".join(row.texts).strip())
        if len(target) <= MAX_TARGET_LENGTH:
            images[index, :, : row.width], targets[index, : len(target)] = np.hstack(row.images), target
    return ScriptRows(images, targets)
