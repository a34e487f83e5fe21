"""The columns of monospaced text, estimated from the Fourier spectrum of a line's column profile."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import Floats, Pixels
from dsh_vision.ocr.characters import normalize_char
from dsh_vision.ocr.types import CellGrid, LineCandidate, RecognizedLine
from dsh_vision.segmentation.rows import get_bounding_box
from dsh_vision.unicode_scripts import CJK

ALPHANUMERIC = re.compile("[A-Za-z0-9]")
SYMBOL_LIKE_CJK = "一二十上丨"  # brackets, dashes and plus signs are often recognized as these
MAX_OVERHANG_CELLS = 0.25
MAX_CENTER_OFFSET_CELLS = 0.2
MAX_END_OFFSET_CELLS = 0.4
MIN_GRID_CHAR_COUNT = 8
MIN_PITCH_PX = 3
PITCH_SEARCH_RATIOS = 0.88, 1.22  # of frequency; a ligature takes several cells
MIN_SPECTRUM_PEAK_RATIO = 0.16  # proportional text reaches this by chance
MIN_ALIGNED_CHAR_RATIO = 0.85
MAX_MISALIGNED_CHAR_RATIO = 0.55
MIN_CENTERING_RATIO = 0.12
MIN_CARET_CENTERING_RATIO = 0.15
MAX_WIDE_LINE_OFFSET_CELLS = 0.45
MIN_ALIGNED_CHAR_COUNT = 4
MIN_MISALIGNED_CHAR_COUNT = 6
HIGH_CONFIDENCE = 0.95
MAX_SPARSE_CHARS_PER_CELL = 0.7
MIN_SHORT_LINE_CENTERING_RATIO = -0.05
MAX_SHORT_LINE_CELLS = 3
MIN_CARET_HEIGHT_CELLS = 0.35
MIN_CARET_ROW_WIDTH_CELLS = 2
MAX_SINGLE_CHAR_WIDTH_CELLS = 1.2
MIN_FFT_PADDING_RATIO = 5
SHORT_LINE_PEAK_BASE_RATIO = 0.1
SHORT_LINE_PEAK_CHAR_COUNT = 1.5  # the chance peak grows by this over the line's character count
MAX_FIT_DRIFT_CELLS = 0.3  # over the width of the lines
FIT_PITCH_COUNT = 13
MIN_CJK_PROBABILITY = 0.8
PROFILE_FLOOR_LEVELS = 0.01  # keeps the sum of a blank profile positive


class ColumnGrid(NamedTuple):
    pitch: float  # the width of a cell in pixels
    origin: float  # the x of any boundary between cells

    def get_column(self, x: float) -> int:
        return int((x - self.origin) // self.pitch)

    def get_x(self, column: float) -> float:
        return self.origin + column * self.pitch

    def get_columns(self, line: LineCandidate) -> range:
        overhang = min(MAX_OVERHANG_CELLS * self.pitch, line.width / 2)
        first = self.get_column(line.box.left + overhang)
        return range(first, max(first, self.get_column(line.box.right - overhang)) + 1)

    def get_cells(self, columns: range, left: int) -> CellGrid:
        """Return `columns` relative to `left`. Rounding keeps a line's cache key stable when the page changes."""
        first, last = (round(2 * (self.get_x(column + 0.5) - left)) / 2 for column in (columns[0], columns[-1]))
        pitch = (last - first) / (len(columns) - 1) if len(columns) > 1 else round(self.pitch)
        return CellGrid(first, pitch, len(columns))

    def get_aligned_ratio(self, line: RecognizedLine) -> float:
        """Return the ratio of the characters of `line` that are at the center of a cell. By chance it is 0.4."""
        columns = [(line.box.left + char.x - self.origin) / self.pitch for char in line.chars if char.text != " "]
        return sum(abs(column % 1 - 0.5) < MAX_CENTER_OFFSET_CELLS for column in columns) / max(1, len(columns))

    def is_on_grid(self, line: RecognizedLine) -> bool:
        """Return whether the foreground of `line` is centered in cells. With Chinese, only its start is tested."""
        columns = self.get_columns(line)
        start_offset = line.box.left - self.get_x(columns.start)
        if not self.is_single_width(line):
            return normalize_char(line.text[0]).isascii() and start_offset < MAX_WIDE_LINE_OFFSET_CELLS * self.pitch
        aligned_ratio = self.get_aligned_ratio(line)
        if len(line.chars) >= MIN_ALIGNED_CHAR_COUNT and aligned_ratio > MIN_ALIGNED_CHAR_RATIO:
            return True
        if (
            len(line.chars) >= MIN_MISALIGNED_CHAR_COUNT
            and aligned_ratio < MAX_MISALIGNED_CHAR_RATIO
            and line.confidence > HIGH_CONFIDENCE
        ):
            return False
        letter_count = len(ALPHANUMERIC.findall(line.text))
        is_sparse = (
            letter_count > 3
            and len(line.chars) < MAX_SPARSE_CHARS_PER_CELL * len(columns)
            and line.mean_confidence > HIGH_CONFIDENCE
        )
        if letter_count > len(columns) + 1 or is_sparse:
            return False
        # `-----` has no periodic profile, so its ends are tested.
        if len(columns) > MAX_SHORT_LINE_CELLS and not letter_count:
            end_offset = self.get_x(columns.stop) - line.box.right
            return max(abs(start_offset), abs(end_offset)) < MAX_END_OFFSET_CELLS * self.pitch
        return self.measure_centering(line.intensity, line.box.left) > (
            MIN_CENTERING_RATIO if len(columns) > MAX_SHORT_LINE_CELLS else MIN_SHORT_LINE_CENTERING_RATIO
        )

    def is_caret_row(self, line: LineCandidate) -> bool:
        """Return whether the upper half of `line` is centered in cells, as that of `^^^` is."""
        if (
            line.foreground is None
            or line.height < MIN_CARET_HEIGHT_CELLS * self.pitch
            or line.width < MIN_CARET_ROW_WIDTH_CELLS * self.pitch
        ):
            return False
        return self.measure_centering(line.intensity[: line.height // 2], line.box.left) > MIN_CARET_CENTERING_RATIO

    def is_single_width(self, line: RecognizedLine) -> bool:
        """Return whether each character takes one cell, which includes a row of `^` recognized as Japanese."""
        if line.height < self.pitch or not _has_cjk(line):
            return True
        is_narrow = line.width < MAX_SINGLE_CHAR_WIDTH_CELLS * self.pitch * len(line.chars)
        return is_narrow and not ALPHANUMERIC.search(line.text)

    def measure_centering(self, intensity: Pixels, left: int) -> float:
        """Return how much of the foreground is at the centers of cells, from -1 to 1."""
        coefficient = _compute_fourier_coefficients(intensity, left, np.array([self.pitch]), remove_mean=False)[0]
        return float((coefficient * np.exp(-2j * np.pi * self.get_x(0.5) / self.pitch)).real)


def estimate_line_grid(line: RecognizedLine) -> ColumnGrid | None:
    """Return the grid of `line`, or None if it is proportional or too short to tell."""
    char_count = len(line.chars)
    if char_count < MIN_GRID_CHAR_COUNT or line.foreground is None:
        return None
    if _has_cjk(line) or sum(map(str.isalpha, line.text)) < 3:
        return None
    mean_pitch = (line.chars[-1].x - line.chars[0].x) / (char_count - 1)
    if mean_pitch < MIN_PITCH_PX:
        return None
    profile = _get_column_profile(line.intensity)
    fft_size = 1 << (MIN_FFT_PADDING_RATIO * len(profile)).bit_length()
    low, high = (int(ratio * fft_size / mean_pitch) for ratio in PITCH_SEARCH_RATIOS)
    magnitudes = np.abs(np.fft.rfft(profile - profile.mean(), fft_size)[low : high + 1]) / profile.sum()
    chance_peak_ratio = SHORT_LINE_PEAK_BASE_RATIO + SHORT_LINE_PEAK_CHAR_COUNT / char_count
    if magnitudes.max() < max(MIN_SPECTRUM_PEAK_RATIO, chance_peak_ratio):
        return None
    return fit_grid([line], fft_size / (low + int(magnitudes.argmax())))


def fit_grid(lines: Sequence[LineCandidate], pitch: float) -> ColumnGrid:
    """Return the grid with a pitch near `pitch` that best fits all `lines`."""
    drifts: Floats = np.linspace(-MAX_FIT_DRIFT_CELLS, MAX_FIT_DRIFT_CELLS, FIT_PITCH_COUNT)
    pitches = pitch * (1 + drifts * pitch / get_bounding_box(lines).width)
    coefficients = np.sum(
        [
            _compute_fourier_coefficients(line.intensity, line.box.left, pitches, remove_mean=True) * line.width
            for line in lines
        ],
        axis=0,
    )
    best = int(np.abs(coefficients).argmax())
    return ColumnGrid(float(pitches[best]), float((np.angle(coefficients[best]) / (2 * np.pi) - 0.5) * pitches[best]))


def _has_cjk(line: RecognizedLine) -> bool:
    return not line.text.isascii() and any(
        char.probability > MIN_CJK_PROBABILITY
        and CJK.match(normalize_char(char.text))
        and char.text not in SYMBOL_LIKE_CJK
        for char in line.chars
    )


def _get_column_profile(intensity: Pixels) -> Floats:
    profile: Floats = intensity.max(axis=0) + np.float32(PROFILE_FLOOR_LEVELS)
    return profile


def _compute_fourier_coefficients(intensity: Pixels, left: int, pitches: Floats, *, remove_mean: bool) -> np.ndarray:
    """Return the column profile's coefficient at each of `pitches`. Its phase locates the centers of the cells."""
    profile = _get_column_profile(intensity)
    angles = np.float32(2 * np.pi) * ((left + 0.5 + np.arange(len(profile))) / pitches[:, None]).astype(np.float32)
    weights = (profile - remove_mean * profile.mean()) / profile.sum()
    coefficients: np.ndarray = np.cos(angles) @ weights + 1j * (np.sin(angles) @ weights)
    return coefficients
