"""The screen parser: a network that maps a screenshot to masks of controls, icons, text, tables, charts and marks.

`screen_schema.MASK_NAMES` lists the masks; `models/screen_parser.md` describes the network.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from dsh_vision.geometry import Box, expand_box
from dsh_vision.images.operations import Pixels, get_size, make_kernel
from dsh_vision.models.registry import get_bundled_model
from dsh_vision.models.session import load_session
from dsh_vision.segmentation import screen_schema as schema

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

type Probabilities = NDArray[np.float32]


@dataclass(frozen=True)
class ScreenParserOptions:
    # The network was trained on text whose glyph height lies in this range; other images are resized.
    min_glyph_height_pixels: float = 11
    max_glyph_height_pixels: float = 17
    target_glyph_height_pixels: float = 14.5
    max_input_pixels: int = 24_000_000  # a larger input is reduced further
    tile_size_pixels: int = 2048  # a multiple of INPUT_MULTIPLE, like the margin
    tile_margin_pixels: int = 192  # context on each inner side of a tile
    min_mark_size_pixels: int = 20  # the longer side, in network input pixels
    min_mark_confidence: float = 0.7


DEFAULT_OPTIONS = ScreenParserOptions()
EDGE_THRESHOLD = 48  # of 255, between adjacent pixels
GLYPH_HEIGHT_RANGE_PIXELS = (6, 120)
MIN_TEXT_FILL_RATIO = 0.3
MIN_GLYPH_COUNT = 3
GLYPH_HEIGHT_QUANTILE = 0.75  # above the glyphs that have neither ascender nor descender
MAX_SCALE_SAMPLE_PIXELS = 1_500_000
SCALE_SAMPLE_BAND_ROWS = 192
MIN_MARK_CELL_PROBABILITY = 0.35


class Region(NamedTuple):
    box: Box  # in source pixels
    confidence: float  # the mean probability of its mask cells


class Mark(NamedTuple):
    """Something that a person drew over the screenshot."""

    shape: str  # one of MARK_SHAPES
    box: Box  # in source pixels, around the stroke
    confidence: float
    tip: tuple[int, int] | None  # the point of an arrow


class ScreenMap:
    """The parser's output for one image. Boxes are in source pixels; masks are decoded on first use."""

    def __init__(self, logits: Probabilities, zoom: float, image_size: tuple[int, int], options: ScreenParserOptions):
        self.zoom = zoom  # network input pixels per source pixel
        self.cell_size = schema.MASK_STRIDE / zoom  # source pixels per mask cell
        self.image_size = image_size
        self._logits = logits.reshape(len(schema.MASK_NAMES), 2, 2, *logits.shape[1:])
        self._options = options
        self._masks: dict[str, Probabilities] = {}

    def get_mask(self, name: str) -> Probabilities:
        """Return the probabilities (rows, columns) of the mask `name`, in cells of `cell_size` source pixels."""
        if name not in self._masks:
            logits = self._logits[schema.MASK_NAMES.index(name)].transpose(2, 0, 3, 1)
            width, height = (math.ceil(side / self.cell_size) for side in self.image_size)
            logits = logits.reshape(2 * len(logits), -1)[:height, :width]
            self._masks[name] = (0.5 + 0.5 * np.tanh(logits / 2)).astype(np.float32, copy=False)
        return self._masks[name]

    def get_cells(self, name: str, box: Box) -> Probabilities:
        """Return the cells of the mask `name` that `box` touches; at least one."""
        mask = self.get_mask(name)
        left = min(max(0, int(box[0] / self.cell_size)), mask.shape[1] - 1)
        top = min(max(0, int(box[1] / self.cell_size)), mask.shape[0] - 1)
        right, bottom = math.ceil(box[2] / self.cell_size), math.ceil(box[3] / self.cell_size)
        return mask[top : max(bottom, top + 1), left : max(right, left + 1)]

    def get_probability(self, name: str, box: Box) -> float:
        """Return the mean over the columns of `box` of the highest probability of `name`.

        Masks are thinner than the objects, so this is near 1 for a text line, and above about 0.5 for an icon.
        """
        return float(self.get_cells(name, box).max(axis=0).mean())

    def find_regions(self, *names: str, threshold: float = 0.5) -> list[Region]:
        """Return the connected regions in which the summed masks `names` exceed `threshold`, from top to bottom."""
        mask = np.minimum(np.add.reduce([self.get_mask(name) for name in names]), 1)
        margin = schema.SHRINK_PIXELS[names[0]] / schema.MASK_STRIDE
        regions = []
        for cells, is_member in _find_components(mask > threshold, connectivity=4):
            window = expand_box(cells, 1, (mask.shape[1], mask.shape[0]))
            values = mask[window.top : window.bottom, window.left : window.right]
            rows = slice(cells.top - window.top, cells.bottom - window.top)
            columns = slice(cells.left - window.left, cells.right - window.left)
            left, right = _refine_span(values[rows].max(axis=0), columns)
            top, bottom = _refine_span(values[:, columns].max(axis=1), rows)
            box = self._convert_box(
                window.left + left - margin, window.top + top - margin,
                window.left + right + margin, window.top + bottom + margin,
            )  # fmt: skip
            regions.append(Region(box, float(values[rows, columns][is_member].mean())))
        return regions

    def find_marks(self) -> list[Mark]:
        """Return the drawn marks. `get_mask(mark.shape)` covers the stroke and about two pixels around it."""
        masks = np.stack([self.get_mask(shape) for shape in schema.MARK_SHAPES])
        total = np.minimum(masks.sum(axis=0), 1)
        marks = []
        for cells, is_member in _find_components(total > MIN_MARK_CELL_PROBABILITY, connectivity=8):
            window = np.s_[cells.top : cells.bottom, cells.left : cells.right]
            confidence = float(total[window][is_member].mean())
            is_large = max(cells.width, cells.height) * schema.MASK_STRIDE >= self._options.min_mark_size_pixels
            if not is_large or confidence < self._options.min_mark_confidence:
                continue
            shape = schema.MARK_SHAPES[int(masks[:, *window][:, is_member].sum(axis=1).argmax())]
            tip = self._find_arrow_tip(cells, is_member) if shape == "arrow" else None
            marks.append(Mark(shape, self._convert_box(*cells), confidence, tip))
        return marks

    def _find_arrow_tip(self, cells: Box, is_member: NDArray[np.bool_]) -> tuple[int, int]:
        scores = self.get_mask("arrow_tip")[cells.top : cells.bottom, cells.left : cells.right] * is_member
        row, column = divmod(int(scores.argmax()), cells.width)
        return round((cells.left + column + 0.5) * self.cell_size), round((cells.top + row + 0.5) * self.cell_size)

    def _convert_box(self, *cell_coordinates: float) -> Box:
        return expand_box(Box(*(round(value * self.cell_size) for value in cell_coordinates)), 0, self.image_size)


def parse_screen(pixels: Pixels, thread_count: int = 1, options: ScreenParserOptions = DEFAULT_OPTIONS) -> ScreenMap:
    """Run the network on RGB `pixels` of any size and display scale."""
    image_size = width, height = get_size(pixels)
    zoom = min(choose_zoom(pixels, options), math.sqrt(options.max_input_pixels / (width * height)))
    if zoom != 1:
        input_size = max(1, round(width * zoom)), max(1, round(height * zoom))
        pixels = _resize_image(pixels, input_size, zoom)
    bottom_padding, right_padding = (-side % schema.INPUT_MULTIPLE for side in pixels.shape[:2])
    padded = np.asarray(cv2.copyMakeBorder(pixels, 0, bottom_padding, 0, right_padding, cv2.BORDER_REPLICATE), np.uint8)
    return ScreenMap(_run_tiles(padded, load_parser_session(thread_count), options), zoom, image_size, options)


@cache
def load_parser_session(thread_count: int = 1) -> InferenceSession:
    return load_session(get_bundled_model("screen_parser"), thread_count)


def choose_zoom(pixels: Pixels, options: ScreenParserOptions = DEFAULT_OPTIONS) -> float:
    """Return the factor that gives the text of `pixels` the size that the network expects."""
    glyph_height = estimate_glyph_height(pixels)
    if glyph_height is None or options.min_glyph_height_pixels <= glyph_height <= options.max_glyph_height_pixels:
        return 1
    return options.target_glyph_height_pixels / glyph_height


def estimate_glyph_height(pixels: Pixels) -> float | None:
    """Return the typical height of the glyphs and words, weighted by width; None if there are too few."""
    width, height = get_size(pixels)
    band_step = SCALE_SAMPLE_BAND_ROWS * math.ceil(width * height / MAX_SCALE_SAMPLE_PIXELS)
    green = np.vstack([pixels[top : top + SCALE_SAMPLE_BAND_ROWS, :, 1] for top in range(0, height, band_step)])
    edges = (cv2.morphologyEx(green, cv2.MORPH_GRADIENT, make_kernel(2, 3)) > EDGE_THRESHOLD).view(np.uint8)
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(edges, connectivity=8)[2][1:].T
    min_height, max_height = GLYPH_HEIGHT_RANGE_PIXELS
    is_text = (heights >= min_height) & (heights <= max_height) & (areas > MIN_TEXT_FILL_RATIO * widths * heights)
    if np.count_nonzero(is_text) < MIN_GLYPH_COUNT:
        return None
    return float(np.quantile(heights[is_text], GLYPH_HEIGHT_QUANTILE, weights=widths[is_text], method="inverted_cdf"))


def _resize_image(pixels: Pixels, size: tuple[int, int], zoom: float) -> Pixels:
    """Halve by area averaging while `zoom` allows, then interpolate: general area averaging is several times slower."""
    while zoom <= 0.6 and min(pixels.shape[:2]) >= 2:
        pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
        zoom *= 2
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _run_tiles(pixels: Pixels, session: InferenceSession, options: ScreenParserOptions) -> Probabilities:
    """Return the logits (4 * mask count, height / 8, width / 8), computed in tiles that bound the memory use."""
    image_size = width, height = get_size(pixels)
    size, stride = options.tile_size_pixels, 2 * schema.MASK_STRIDE

    def run_network(box: Box) -> Probabilities:
        tile = schema.normalize_images([pixels[box.top : box.bottom, box.left : box.right]])
        return np.asarray(session.run(None, {"pixels": tile})[0][0], np.float32)

    if width * height <= size**2:
        return run_network(Box(0, 0, width, height))
    logits = np.empty((4 * len(schema.MASK_NAMES), height // stride, width // stride), np.float32)
    for top, left in product(range(0, height, size), range(0, width, size)):
        window = expand_box(Box(left, top, left + size, top + size), options.tile_margin_pixels, image_size)
        target = logits[:, top // stride : (top + size) // stride, left // stride : (left + size) // stride]
        source = run_network(window)[:, (top - window.top) // stride :, (left - window.left) // stride :]
        target[:] = source[:, : target.shape[1], : target.shape[2]]
    return logits


def _find_components(is_set: NDArray[np.bool_], connectivity: int) -> Iterator[tuple[Box, NDArray[np.bool_]]]:
    """Yield the bounding box of each connected component, and its members inside that box."""
    if not is_set.any():
        return
    _, labels, stats, _ = cv2.connectedComponentsWithStats(is_set.view(np.uint8), connectivity=connectivity)
    for label, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1):
        yield Box(left, top, left + width, top + height), labels[top : top + height, left : left + width] == label


def _refine_span(profile: Probabilities, span: slice) -> tuple[float, float]:
    """Return `span` with fractional ends. The network predicts each cell's coverage, which `profile` holds."""
    coverage = (profile / profile[span].max()).clip(0, 1).tolist()
    before, after = sum(coverage[: span.start]), sum(coverage[span.stop :])
    return span.start + 1 - coverage[span.start] - before, span.stop - 1 + coverage[span.stop - 1] + after
