"""The extent and the exact cell boundaries of a terminal pane."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, contains_center, expand_box, union_boxes
from dsh_vision.images.operations import Floats, Ints, Pixels, crop, get_border_pixels, get_size, make_kernel
from dsh_vision.ocr.monospace.column_grid import ALPHANUMERIC, MIN_CENTERING_RATIO, ColumnGrid, fit_grid
from dsh_vision.ocr.monospace.row_grid import RowGrid, estimate_row_grid, has_words
from dsh_vision.ocr.monospace.terminal_options import PaneOptions
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.segmentation.box_arrays import unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes
from dsh_vision.segmentation.rows import get_bounding_box, group_rows
from dsh_vision.unicode_scripts import CJK


class Pane(NamedTuple):
    """Lengths are in pixels. The outermost cells can extend past `box`."""

    box: Box
    background: Pixels  # RGB
    grid: ColumnGrid
    xs: Ints  # the boundaries of the columns
    ys: Ints  # the boundaries of the rows
    baseline_offset: int  # from the top of a row
    ascent: int
    descent: int


def find_pane(
    pixels: Pixels,
    seed: RecognizedLine,
    grids: Mapping[RecognizedLine, ColumnGrid],
    lines: Sequence[RecognizedLine],
    options: PaneOptions,
) -> Pane | None:
    """Return the area with the background of `seed`, or None unless all of its `lines` are on one grid."""
    assert seed.foreground
    background = np.median([line.foreground.background for line in grids if line.foreground], axis=0)
    is_background = _match_color(pixels, background, options.max_background_levels)
    if not get_border_pixels(crop(is_background, expand_box(seed.box, 2, get_size(pixels)))).any():
        background = seed.foreground.background
        is_background = _match_color(pixels, background, options.max_background_levels)
    pitch = grids[seed].pitch
    peers = [line for line, grid in grids.items() if abs(grid.pitch / pitch - 1) < options.max_pitch_error_ratio]
    grid = fit_grid(sorted(peers, key=lambda line: -line.width)[:12], pitch)
    aligned = [
        line
        for line in lines
        if line.foreground and has_words(line, grid) and grid.get_aligned_ratio(line) > options.min_aligned_char_ratio
    ]
    peers = [line for line in aligned if line in peers]
    if len(group_rows(peers)) < 2 or (box := _find_extent(is_background, peers, lines, grid, options)) is None:
        return None
    aligned = [line for line in aligned if contains_center(box, line.box)]
    if not aligned:
        return None
    row_grid = estimate_row_grid(aligned, grid)
    inside = [line for line in lines if line.foreground and contains_center(box, line.box)]
    row_pitch = _subdivide_pitch(row_grid, inside, grid, options)
    if (rows := _fit_baselines(aligned, row_pitch, options)) is None:
        return None
    row_pitch, baseline = rows
    if row_pitch < options.min_row_pitch_cells * grid.pitch:
        return None
    grid = _round_pitch(grid, get_bounding_box(peers), options)
    if origin := _find_cell_corner(pixels, box, grid, row_pitch, baseline, options):
        grid, row_origin = grid._replace(origin=origin[0]), origin[1]
    else:
        row_origin = baseline + _estimate_descent(crop(is_background, box), baseline - box.top, row_pitch, options)
    xs = _list_boundaries(grid.origin, grid.pitch, box.left, box.right, options)
    ys = _list_boundaries(row_origin, row_pitch, box.top, box.bottom, options)
    if len(xs) < 2 or len(ys) < 2:
        return None
    baseline_offset = round((baseline - row_origin) % row_pitch)
    return Pane(box, background.astype(np.uint8), grid, xs, ys, baseline_offset, row_grid.ascent, row_grid.descent)


def _subdivide_pitch(row_grid: RowGrid, lines: list[RecognizedLine], grid: ColumnGrid, options: PaneOptions) -> float:
    """Words can be several rows apart throughout. Return the fraction of their pitch that fits all `lines`."""
    pitch_cells = row_grid.pitch / grid.pitch
    min_divisor = math.ceil(pitch_cells / options.max_row_pitch_cells)
    max_divisor = max(min_divisor, int(pitch_cells / options.min_row_pitch_cells))
    baselines = [line.baseline for line in lines if ALPHANUMERIC.search(line.text)]
    offsets = [baseline - row_grid.get_baseline(row_grid.get_index(baseline)) for baseline in baselines]
    return min(
        (row_grid.pitch / divisor for divisor in range(min_divisor, max_divisor + 1)),
        key=lambda pitch: sum(abs(math.remainder(dy, pitch)) > options.max_baseline_error_px for dy in offsets),
    )


def _match_color(pixels: Pixels, color: Pixels, tolerance: int) -> Pixels:
    return cv2.inRange(pixels, color.astype(float) - tolerance, color.astype(float) + tolerance)


def _find_extent(
    is_background: Pixels,
    peers: list[RecognizedLine],
    lines: Sequence[RecognizedLine],
    grid: ColumnGrid,
    options: PaneOptions,
) -> Box | None:
    """Return the bounding box of the background around `peers`, or None if it contains proportional text."""
    text_box = get_bounding_box(peers)
    areas = [box for box in unstack_boxes(find_component_boxes(is_background)) if box.width > 8 * grid.pitch]
    areas = [box for box in areas if any(contains_center(box, line.box) for line in peers)]
    if not areas:
        return None
    box = union_boxes([text_box, *areas])
    # A title or a status bar implies other widgets, and the end of the grid is then unknown.
    has_widgets = any(contains_center(box, line.box) and _is_proportional(line, grid, options) for line in lines)
    return box if not has_widgets and _has_double_width_cjk(lines, grid, options) else None


def _has_double_width_cjk(lines: Sequence[RecognizedLine], grid: ColumnGrid, options: PaneOptions) -> bool:
    """Return False if Chinese characters do not advance by two cells, as with an editor's fallback font."""
    advances = [
        right.x - left.x
        for line in lines
        for left, right in pairwise(line.chars)
        if all(CJK.match(char.text) and char.text.isalpha() for char in (left, right))
    ]
    return not advances or abs(fmean(advances) / grid.pitch - 2) < options.max_wide_advance_error_cells


def _measure_periodicity(line: RecognizedLine, pitch: float) -> float:
    """Return how regularly the characters of `line` are spaced by multiples of `pitch`, from 0 to 1."""
    return float(np.abs(np.exp(2j * np.pi * np.array([char.x for char in line.chars]) / pitch).mean()))


def _is_proportional(line: RecognizedLine, grid: ColumnGrid, options: PaneOptions) -> bool:
    """The foreground is tested too, because character positions are imprecise next to a cursor or box drawing."""
    return (
        has_words(line, grid)
        and line.confidence > options.min_proportional_confidence
        and line.text.isascii()
        and grid.get_aligned_ratio(line) < options.max_proportional_aligned_ratio
        and (len(line.chars) < 8 or _measure_periodicity(line, grid.pitch) < options.min_periodicity_ratio)
        and (line.foreground is None or grid.measure_centering(line.intensity, line.box.left) < MIN_CENTERING_RATIO)
    )


def _fit_baselines(lines: list[RecognizedLine], pitch: float, options: PaneOptions) -> tuple[float, float] | None:
    """Return the row pitch near `pitch` and one baseline, or None if the baselines of `lines` are not periodic."""
    baselines, weights = np.array([(line.baseline, len(line.chars)) for line in lines], float).T
    span = max(float(np.ptp(baselines)), pitch)
    pitches = np.append(
        np.arange(round(pitch) - 1, round(pitch) + 2), pitch * np.linspace(0.94, 1.06, 4 * round(span / 8) + 1)
    )
    exponents = 2j * np.pi * baselines / pitches[:, None]
    phasors = np.exp(exponents)
    coefficients = phasors @ weights / weights.sum()
    best = int((np.abs(coefficients) + 0.01 * (pitches % 1 == 0)).argmax())  # terminals have an integer pitch
    pitch = float(pitches[best])
    origin = float(np.angle(coefficients[best])) / (2 * np.pi) * pitch
    errors: Floats = (baselines - origin + pitch / 2) % pitch - pitch / 2
    median_error = float(np.median(errors))
    fit_ratio = weights[np.abs(errors - median_error) <= options.max_baseline_error_px].sum() / weights.sum()
    return (pitch, origin + median_error) if fit_ratio >= options.min_baseline_fit_ratio else None


def _round_pitch(grid: ColumnGrid, text_box: Box, options: PaneOptions) -> ColumnGrid:
    pitch = round(grid.pitch)
    if abs(pitch - grid.pitch) * text_box.width / grid.pitch > options.max_integer_drift_px:
        return grid
    return ColumnGrid(pitch, round(grid.get_x(grid.get_column(text_box.center_x))))


def _find_cell_corner(
    pixels: Pixels, box: Box, grid: ColumnGrid, row_pitch: float, baseline: float, options: PaneOptions
) -> tuple[float, float] | None:
    """Return a corner of a cell from the vertical edges of the cursor or of reverse video, if there are any."""
    gray = cv2.cvtColor(crop(pixels, box), cv2.COLOR_RGB2GRAY)
    is_edge = (cv2.absdiff(gray[:, 1:], gray[:, :-1]) > options.min_edge_levels).view(np.uint8)
    edges = cv2.morphologyEx(is_edge, cv2.MORPH_OPEN, make_kernel(int(row_pitch) - 2 | 1, 1), borderValue=(0,))
    offsets = []
    for edge in unstack_boxes(find_component_boxes(edges)):
        dx = math.remainder(box.left + edge.left + 1 - grid.origin, grid.pitch)
        descent = (box.top + edge.top - baseline) % row_pitch
        if (
            abs(dx) <= options.max_edge_offset_cells * grid.pitch
            and abs(math.remainder(edge.height, row_pitch)) < 1
            and descent < options.max_descent_rows * row_pitch
        ):
            offsets.append((dx, descent))
    if not offsets:
        return None
    dx, descent = np.sort(offsets, axis=0)[len(offsets) // 2].tolist()
    return grid.origin + dx, baseline + descent


def _estimate_descent(is_background: Pixels, baseline: float, row_pitch: float, options: PaneOptions) -> int:
    """Return the distance from a baseline to the next row: the offset that has the least foreground."""
    foreground_counts = np.count_nonzero(is_background == 0, axis=1)
    baselines = np.arange(baseline % row_pitch, len(is_background), row_pitch)
    descents = np.arange(math.ceil(options.min_descent_rows * row_pitch), int(options.max_descent_rows * row_pitch) + 1)
    ys = np.round(baselines + descents[:, None]).astype(int).clip(0, len(is_background) - 1)
    costs = foreground_counts[ys].sum(axis=1) + np.abs(descents - options.typical_descent_rows * row_pitch) / 10
    return int(descents[costs.argmin()])


def _list_boundaries(origin: float, pitch: float, start: int, end: int, options: PaneOptions) -> Ints:
    overhang = 1 - options.min_visible_ratio
    indexes = np.arange(math.ceil((start - origin) / pitch - overhang), (end - origin) / pitch + overhang)
    boundaries: Ints = np.floor(origin + pitch * indexes + 0.5).astype(np.int64)
    return boundaries
