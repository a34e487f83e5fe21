"""The immutable values that pass between stages. Lines and blocks are compared and hashed by identity."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, find_spans, get_size
from dsh_vision.ocr.characters import Char, strip_spaces
from dsh_vision.segmentation.foreground import ForegroundCrop, extract_foreground
from dsh_vision.segmentation.rows import get_bounding_box

MAX_CRISP_CLUTTER_RATIO = 0.05
MIN_CRISP_CONTRAST_LEVELS = 50
MIN_COLUMN_INTENSITY = 60  # of a column that contains foreground
MIN_ROW_INTENSITY = 40
MIN_WORD_GAP_LINE_HEIGHTS = 0.25
UNKNOWN_PROBABILITY = 0.5


class CellGrid(NamedTuple):
    """The character positions of one monospaced line, in pixels relative to the left of its box."""

    first_center_x: float
    pitch: float
    cell_count: int


@dataclass(frozen=True, eq=False)
class LineCandidate:
    """A detected line. It has `foreground` if it was cut from a uniform background, and `photo` otherwise."""

    box: Box  # on the rotated and deskewed page
    _: KW_ONLY
    foreground: ForegroundCrop | None = None
    photo: Pixels | None = None  # rectified RGB crop
    source_box: Box | None = None  # before deskewing, if that can differ from `box`
    is_neural_detection: bool = False  # the neural detector found a text line here
    cells: CellGrid | None = None

    @property
    def width(self) -> int:
        return self.box.right - self.box.left

    @property
    def height(self) -> int:
        return self.box.bottom - self.box.top

    @property
    def center_y(self) -> float:
        return (self.box.top + self.box.bottom) / 2

    @property
    def intensity(self) -> Pixels:
        """Requires `foreground`."""
        assert self.foreground
        return self.foreground.intensity

    @property
    def contrast(self) -> float:
        return self.foreground.contrast if self.foreground else 0

    @property
    def is_crisp(self) -> bool:
        """Whether it has high contrast on a uniform background, as rendered text has."""
        if self.foreground is None:
            return False
        return self.foreground.clutter < MAX_CRISP_CLUTTER_RATIO and self.contrast > MIN_CRISP_CONTRAST_LEVELS

    @cached_property
    def baseline(self) -> int:
        """The y in the lower half at which the row profile drops most. Requires `foreground`."""
        half = self.height // 2
        profile = np.append(self.intensity[half:].sum(axis=1, dtype=np.int64), [0, 0])
        return self.box.top + half + 1 + int(np.argmax(profile[:-2] - (profile[1:-1] + profile[2:]) / 2))

    @cached_property
    def word_spans(self) -> list[list[int]]:
        """The [start, end) columns of the foreground between gaps as wide as a narrow space. Requires `foreground`."""
        bounds = find_spans(self.intensity.max(axis=0) > MIN_COLUMN_INTENSITY).ravel()
        is_kept = np.ones(len(bounds), bool)
        is_kept[1:-1] = np.repeat(bounds[2::2] - bounds[1:-1:2] > MIN_WORD_GAP_LINE_HEIGHTS * self.height, 2)
        spans: list[list[int]] = bounds[is_kept].reshape(-1, 2).tolist()
        return spans


@dataclass(frozen=True, eq=False)
class RecognizedLine(LineCandidate):
    chars: Sequence[Char] = ()
    _: KW_ONLY
    omission_probability: float = 0.0  # that a character is missing from `chars`
    icon_probability: float = UNKNOWN_PROBABILITY  # that the whole line is an icon
    calibrated_confidence: float | None = None  # the probability that `text` is exact, from the line classifier
    line_number: int | None = None  # from an editor's gutter

    @classmethod
    def from_candidate(
        cls,
        candidate: LineCandidate,
        chars: Sequence[Char] = (),
        omission_probability: float = 0.0,
        icon_probability: float = UNKNOWN_PROBABILITY,
    ) -> RecognizedLine:
        return cls(
            candidate.box,
            chars,
            foreground=candidate.foreground,
            photo=candidate.photo,
            source_box=candidate.source_box,
            is_neural_detection=candidate.is_neural_detection,
            cells=candidate.cells,
            omission_probability=omission_probability,
            icon_probability=icon_probability,
        )

    @cached_property
    def text(self) -> str:
        return "".join([char.text for char in self.chars])

    @cached_property
    def confidence(self) -> float:
        """Before calibration: the probability of the least probable character, or that none is omitted."""
        if self.calibrated_confidence is not None:
            return self.calibrated_confidence
        lowest = min([char.probability for char in self.chars if char.text != " "], default=0)
        return min(1 - self.omission_probability, lowest)

    @cached_property
    def mean_confidence(self) -> float:
        """The mean character probability, which is low if the line is not text."""
        probabilities = [char.probability for char in self.chars if char.text != " "]
        return sum(probabilities) / len(probabilities) if probabilities else 0

    @property
    def is_label(self) -> bool:
        return self.text.endswith((":", "："))

    def slice_columns(self, start: int, end: int) -> RecognizedLine:
        """Return the part between two pixel columns, relative to `box.left`, in a tight box. Requires `foreground`."""
        assert self.foreground
        intensity = self.intensity[:, start:end]
        rows = np.flatnonzero(intensity.max(axis=1) > MIN_ROW_INTENSITY).tolist() or [0]
        top, bottom = rows[0], rows[-1] + 1
        tolerance = self.height / 4
        chars = [char.translate(-start) for char in self.chars if start - tolerance <= char.x < end + tolerance]
        return RecognizedLine(
            translate_box(Box(start, top, end, bottom), self.box.left, self.box.top),
            strip_spaces(chars),
            foreground=self.foreground._replace(intensity=intensity[top:bottom], underlined_intensity=None),
            is_neural_detection=self.is_neural_detection,
            omission_probability=self.omission_probability,
        )


type Row = list[RecognizedLine]  # left to right


def crop_candidate(pixels: Pixels, box: Box) -> LineCandidate:
    return LineCandidate(box, foreground=extract_foreground(pixels, box))


def merge_lines(parts: Sequence[RecognizedLine], chars: Sequence[Char], omission_probability: float) -> RecognizedLine:
    """Return one line that covers `parts`. The x of `chars` is relative to the left of their bounding box."""
    has_source_box = any(part.source_box for part in parts)
    source_box = union_boxes(part.source_box or part.box for part in parts) if has_source_box else None
    box = get_bounding_box(parts)
    return RecognizedLine(box, chars, source_box=source_box, omission_probability=omission_probability)


class PageFrame(NamedTuple):
    """The coordinate system in which lines were detected."""

    size: tuple[int, int]  # (width, height), after rotation
    rotation_degrees: int  # counterclockwise, from the source image

    @property
    def source_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.rotation_degrees % 180 else self.size

    def get_source_box(self, line: LineCandidate) -> Box:
        """Return the box of `line` in the source image."""
        width, height = self.size
        box = intersect_boxes(line.source_box or line.box, Box(0, 0, width, height))
        for _ in range(self.rotation_degrees // 90):
            box = Box(height - box.bottom, box.left, height - box.top, box.right)
            width, height = height, width
        return box


@dataclass(frozen=True, eq=False)
class Detection:
    pixels: Pixels  # RGB, after rotation
    candidates: Sequence[LineCandidate]
    line_height: float  # the median, in pixels
    _: KW_ONLY
    is_component_based: bool  # False if the neural detector processed the whole image
    reference_candidates: Sequence[LineCandidate] = ()  # outside pictures and not faint: the sample for assessment
    separators: Sequence[Box] = ()
    pictures: Sequence[Box] = ()
    discarded_boxes: Sequence[Box] = ()  # cluttered candidates in pictures, left to the neural detector
    is_noisy: bool = False
    rotation_degrees: int = 0

    @property
    def frame(self) -> PageFrame:
        return PageFrame(get_size(self.pixels), self.rotation_degrees)


class CodeRow(NamedTuple):
    indent: int  # in cells
    line: RecognizedLine  # with one space for each empty cell


@dataclass(frozen=True, eq=False)
class CodeBlock:
    """Monospaced text."""

    rows: Sequence[CodeRow | None]  # None is a blank row
    box: Box

    @property
    def lines(self) -> list[RecognizedLine]:
        return [row.line for row in self.rows if row]

    @property
    def text(self) -> str:
        return "\n".join(" " * row.indent + row.line.text if row else "" for row in self.rows)


@dataclass(frozen=True, eq=False)
class Table:
    cells: list[list[list[RecognizedLine]]]  # indexed by row, column, then line within the cell
    header_row_count: int = 0

    @property
    def lines(self) -> list[RecognizedLine]:
        return [line for row in self.cells for cell in row for line in cell]

    @property
    def box(self) -> Box:
        return get_bounding_box(self.lines)


@dataclass(frozen=True, eq=False)
class TextBlock:
    rows: list[Row]

    @property
    def lines(self) -> list[RecognizedLine]:
        return list(chain.from_iterable(self.rows))

    @property
    def box(self) -> Box:
        return get_bounding_box(self.lines)


type Block = CodeBlock | Table | TextBlock


@dataclass(frozen=True, eq=False)
class PageLayout:
    panes: list[list[Block]]  # in reading order
    frame: PageFrame
    is_rendered: bool

    @property
    def blocks(self) -> list[Block]:
        return list(chain.from_iterable(self.panes))
