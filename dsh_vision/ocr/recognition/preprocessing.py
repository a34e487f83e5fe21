"""Scaling of a line's pixels for recognition."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import xxhash

from dsh_vision.images.operations import Floats, Pixels, find_spans
from dsh_vision.ocr.recognition.options import ScalingOptions
from dsh_vision.ocr.types import CellGrid, LineCandidate

# The CTC model's input.
INPUT_HEIGHT_PX = 48
TEXT_HEIGHT_PX = 34
MAX_CHUNK_WIDTH_PX = 640  # the model omits letters in longer lines
MARGIN_PX = 8  # before the line; twice as much follows it
STEP_PX = 8  # input columns per output step

MIN_STROKE_INTENSITY = 100
MAX_GAP_INTENSITY = 90


class LineCrop(NamedTuple):
    """A line's pixels, with the factors that scale them to the CTC model's input."""

    pixels: Pixels  # foreground intensity, or an RGB crop of a photo
    scale_x: float
    scale_y: float
    cells: CellGrid | None = None

    @property
    def scaled_width(self) -> int:
        return max(1, round(self.pixels.shape[1] * self.scale_x))

    @property
    def is_photo(self) -> bool:
        return self.pixels.ndim > 2

    @property
    def font_size(self) -> float:
        """The height in pixels that the line would have with ascenders and descenders."""
        return max(len(self.pixels), TEXT_HEIGHT_PX / self.scale_y)

    def get_intensity(self) -> Pixels:
        """Return the foreground, light on black. For a photo it is an Otsu mask without the detector's margin."""
        if not self.is_photo:
            return self.pixels
        margin = len(self.pixels) // 7
        gray = cv2.cvtColor(self.pixels[margin : len(self.pixels) - margin], cv2.COLOR_RGB2GRAY)
        mask = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)[1]
        return cv2.bitwise_not(mask) if mask.mean() > 127 else mask

    def extract_foreground(self) -> LineCrop:
        """Return the rows of a photo that hold its text, in gray levels, light on black."""
        gray: Pixels = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)
        background = np.full_like(gray, np.median(gray))
        is_dark_text = gray.mean() < background[0, 0]
        difference = cv2.subtract(background, gray) if is_dark_text else cv2.subtract(gray, background)
        intensity: Pixels = cv2.normalize(difference, difference, 0, 255, cv2.NORM_MINMAX)
        spans = find_spans(intensity.max(axis=1) > MIN_STROKE_INTENSITY).tolist()
        top, bottom = max(spans, key=lambda span: span[1] - span[0], default=(0, len(gray)))
        top, bottom = max(0, top - 1), max(bottom + 1, top + len(gray) // 3)  # a thin rule must not be magnified
        scale = TEXT_HEIGHT_PX / (bottom - top)
        return LineCrop(intensity[top:bottom], scale, scale)

    def split_chunks(self, x: int = 0) -> list[tuple[int, LineCrop]]:
        """Split recursively at the widest central gap, down to `MAX_CHUNK_WIDTH_PX`. Return (x, chunk) pairs."""
        if self.scaled_width <= MAX_CHUNK_WIDTH_PX or self.is_photo:
            return [(x, self)]
        width = self.pixels.shape[1]
        gaps = find_spans(self.pixels.max(axis=0) < MAX_GAP_INTENSITY)
        gaps = gaps[(gaps[:, 0] > 0.3 * width) & (gaps[:, 1] < 0.7 * width)]
        if not len(gaps):
            return [(x, self)]
        gap_start, gap_end = gaps[(gaps[:, 1] - gaps[:, 0]).argmax()].tolist()
        left = self._replace(pixels=self.pixels[:, : gap_start + 1])
        right = self._replace(pixels=self.pixels[:, gap_end - 1 :])
        return left.split_chunks(x) + right.split_chunks(x + gap_end - 1)

    def compute_hash(self, salt: str) -> bytes:
        digest = xxhash.xxh3_128(f"{salt} {self.pixels.shape} {self.scale_x:.3f} {self.scale_y:.3f}".encode())
        digest.update(repr(self.cells).encode())
        digest.update(np.ascontiguousarray(self.pixels).data)
        return digest.digest()

    def to_tensor(self) -> Floats:
        """Return the CTC model's input: BGR in [-1, 1], shape (1, 3, `INPUT_HEIGHT_PX`, width)."""
        height = min(INPUT_HEIGHT_PX, max(1, round(len(self.pixels) * self.scale_y)))
        interpolation = cv2.INTER_AREA if self.scale_y < 0.8 else cv2.INTER_CUBIC
        scaled = cv2.resize(self.pixels, (self.scaled_width, height), interpolation=interpolation)
        top = (INPUT_HEIGHT_PX - height) // 2
        padding = top, INPUT_HEIGHT_PX - height - top, MARGIN_PX, 2 * MARGIN_PX + -self.scaled_width % STEP_PX
        if scaled.ndim == 2:
            planes = 1 - cv2.copyMakeBorder(scaled, *padding, cv2.BORDER_CONSTANT, value=(0,)) / np.float32(127.5)
        else:
            padded = cv2.copyMakeBorder(scaled, *padding, cv2.BORDER_REPLICATE)
            planes = padded.transpose(2, 0, 1)[::-1] / np.float32(127.5) - 1
        return np.ascontiguousarray(np.broadcast_to(planes, (1, 3, *planes.shape[-2:])))


def build_crop(line: LineCandidate, line_height: float, options: ScalingOptions) -> LineCrop:
    """Scale `line` for its first recognition. `line_height` is the page's median, or 0 if unknown."""
    if line.photo is not None:
        return LineCrop(line.photo, INPUT_HEIGHT_PX / len(line.photo), INPUT_HEIGHT_PX / len(line.photo))
    is_small_text = line.width > 3 * line.height > 0.9 * line_height
    font_size = min(options.min_font_size_line_heights * line_height, 1.5 * line.height if is_small_text else math.inf)
    scale = TEXT_HEIGHT_PX / max(line.height, font_size)
    # The cost is linear in the width, so a line gets only the width that its stroke count requires.
    is_stroke = line.intensity[line.height // 4 : line.height * 3 // 4 + 1] > MIN_STROKE_INTENSITY
    stroke_count = (is_stroke[:, 1:] > is_stroke[:, :-1]).sum(axis=1).max()
    width_ratio = 1.0
    if stroke_count > options.min_stroke_count:
        width_ratio = float(options.stroke_width_px * stroke_count / (line.width * scale))
    width_ratio = min(max(width_ratio, options.min_width_ratio), options.max_width_ratio)
    # The screen model reads through underlines better than erasing them works.
    underlined = line.foreground.underlined_intensity if line.foreground else None
    return LineCrop(line.intensity if underlined is None else underlined, scale * width_ratio, scale, line.cells)


def rescale_for_retry(crop: LineCrop) -> LineCrop:
    """Return `crop` at a different scale, which gives a second, partly independent recognition."""
    if crop.is_photo:
        return LineCrop(crop.pixels, 1.05 * crop.scale_x, 0.84 * crop.scale_y)
    return LineCrop(crop.pixels, max(1.2 * crop.scale_x, 1.1 * crop.scale_y), 1.1 * crop.scale_y)
