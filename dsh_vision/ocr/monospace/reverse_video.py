"""Terminal rows that are partly in reverse video: a status bar, a key's name, a selection.

Their glyphs touch the edge of their background, so line detection loses some. Each cell has one background color.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Flags, Ints, Pixels, crop, find_spans, get_median_color, make_kernel
from dsh_vision.ocr.monospace.column_grid import ColumnGrid
from dsh_vision.ocr.types import RecognizedLine
from dsh_vision.segmentation.foreground import extract_foreground

MIN_BACKGROUND_DISTANCE_LEVELS = 48
MAX_GAP_CELLS = 3  # within one line
MIN_ROW_HEIGHT_PX = 7
MIN_BAR_PEAK_RATIO = 0.75  # of the sampled pixels in two cells, that differ from the block's background
MIN_BAR_RATIO = 0.45
MAX_BAR_EXTENSION_CELLS = 2
END_COLOR_SAMPLE_CELLS = 4
BRIGHTNESS_BIN_LEVELS = 24  # of the sum of the three channels
MIN_FOREGROUND_DISTANCE_RATIO = 0.4  # to the row's maximum


def crop_reverse_video_row(
    row: Box, background: Pixels, grid: ColumnGrid, pixels: Pixels
) -> list[RecognizedLine] | None:
    """Return the unrecognized lines of `row`, or None if all of it has the block's `background`."""
    left, top, right, bottom = row
    if row.height < MIN_ROW_HEIGHT_PX:
        return None
    # No glyphs fill most of the sampled rows for the width of two cells.
    ys = [top + 1 + (row.height - 3) * step // 4 for step in range(5)]
    tolerance = MIN_BACKGROUND_DISTANCE_LEVELS
    is_background = cv2.inRange(pixels[ys], background - tolerance, background + tolerance)
    column_ratios = 1 - cv2.reduce(is_background, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F) / 255
    bar_ratios = cv2.blur(column_ratios, (round(2 * grid.pitch), 1))[0]
    if bar_ratios[left:right].max(initial=0) < MIN_BAR_PEAK_RATIO:
        return None
    bars = find_spans(bar_ratios > MIN_BAR_RATIO)
    bars = bars[(bars[:, 0] < right) & (bars[:, 1] > left)]
    # A bar can extend past the longest line, but not into the next pane.
    start = np.clip(bars[0, 0] + 2, left - MAX_BAR_EXTENSION_CELLS * grid.pitch, left)
    edge = pixels[bottom - 2, right - 1 : max(right, bars[-1, 1] - 2)]
    end_color = _get_modal_color(edge[: int(END_COLOR_SAMPLE_CELLS * grid.pitch)])
    end = right - 1 + np.flatnonzero(~_is_distinct(edge, end_color)).max(initial=0)
    columns = range(grid.get_column(start), grid.get_column(int(end)) + 2)
    boundaries = np.unique(np.round([grid.get_x(column) for column in columns]).clip(0, len(bar_ratios))).astype(int)
    box = Box(int(boundaries[0]), top, int(boundaries[-1]), bottom)
    return list(_split_lines(_subtract_backgrounds(crop(pixels, box), boundaries - box.left, background), box, grid))


def _is_distinct(pixels: Pixels, color: Pixels) -> Flags:
    is_distinct: Flags = np.abs(pixels.astype(np.int16) - color).max(axis=-1) > MIN_BACKGROUND_DISTANCE_LEVELS
    return is_distinct


def _subtract_backgrounds(row: Pixels, boundaries: Ints, block_background: Pixels) -> Pixels:
    """Return each pixel's distance from the background of its cell. `boundaries` are the x between cells."""
    sample = np.concatenate([row, row[[1, 1, -2, -2]]])  # a small glyph can fill most of a cell, but not its ends
    colors = np.array([_get_modal_color(cell) for cell in np.split(sample, boundaries[1:-1], axis=1)])
    backgrounds = np.repeat(colors, np.diff(boundaries), axis=0)
    distances = cv2.absdiff(row, np.ascontiguousarray(np.broadcast_to(backgrounds, row.shape)))
    # A background can end a pixel from the grid's boundary, and short of the row's top or bottom.
    for boundary in boundaries[1:-1][_is_distinct(colors[1:], colors[:-1])].tolist():
        for x in range(max(0, boundary - 2), min(boundary + 2, row.shape[1])):
            distances[:, x] = cv2.absdiff(row[:, x], np.tile(_get_modal_color(row[:, x]), (len(row), 1)))
    is_reversed = _is_distinct(backgrounds, block_background)
    if is_reversed.any():
        bar = distances[:, is_reversed]
        row_floors = np.sort(bar, axis=1)[:, bar.shape[1] // 6, None]
        floors = np.minimum(bar, row_floors)
        distances[:, is_reversed] = bar - floors
    return distances


def _get_modal_color(pixels: Pixels) -> Pixels:
    """Return the median color of the most frequent brightness, which tolerates JPEG noise."""
    colors = pixels.reshape(-1, 3)
    bins = colors.sum(axis=1, dtype=int) // BRIGHTNESS_BIN_LEVELS
    mode = np.convolve(np.bincount(bins, minlength=3), [1, 2, 1], "same").argmax()
    return get_median_color(colors[np.abs(bins - mode) <= 1])


def _split_lines(distances: Pixels, box: Box, grid: ColumnGrid) -> Iterator[RecognizedLine]:
    profile = distances.max(axis=(0, 2))
    min_distance = max(MIN_BACKGROUND_DISTANCE_LEVELS, MIN_FOREGROUND_DISTANCE_RATIO * profile.max())
    has_foreground = (profile > min_distance).view(np.uint8)[None]
    kernel = make_kernel(1, int(MAX_GAP_CELLS * grid.pitch) | 1)
    closed = cv2.morphologyEx(has_foreground, cv2.MORPH_CLOSE, kernel, borderValue=(0,))
    padded = cv2.copyMakeBorder(distances, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(0, 0, 0))
    for start, end in find_spans((closed | has_foreground)[0] > 0).tolist():
        foreground = extract_foreground(padded, Box(start + 2, 2, end + 2, len(distances) + 2))
        line = RecognizedLine(box._replace(left=box.left + start, right=box.left + end), foreground=foreground)
        yield replace(line, cells=grid.get_cells(grid.get_columns(line), line.box.left))
