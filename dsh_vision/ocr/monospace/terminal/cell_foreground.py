"""The foreground of each cell against its own background, without the cursor and underlines."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, intersect_boxes, translate_box
from dsh_vision.images.operations import Flags, Floats, Ints, Pixels, crop, find_spans, get_dominant_color
from dsh_vision.ocr.monospace.terminal.pane import Pane
from dsh_vision.ocr.monospace.terminal_options import CellOptions

LEFT_BLOCKS = " ▏▎▍▌▋▊▉█"  # indexed by width in eighths


class Cells(NamedTuple):
    """The arrays are indexed by row and column."""

    intensity: Pixels  # shape (rows, columns, cell height, cell width); 255 is the cell's strongest foreground
    contrast: Ints  # in levels
    is_glyph: Flags
    block_chars: dict[tuple[int, int], str]


def extract_cells(pixels: Pixels, pane: Pane, options: CellOptions) -> Cells:
    """Cut `pane` into cells of equal size. With a fractional pitch, adjacent cells overlap by up to a pixel."""
    colors = _gather_cells(pixels, pane)
    distance = _measure_distance(colors, pane.background)
    is_colored = (distance <= options.max_background_levels).mean(axis=(2, 3)) < options.min_background_ratio
    block_chars = _find_block_chars(distance, options)
    backgrounds = np.tile(pane.background, (*is_colored.shape, 1))
    for row, column in np.argwhere(is_colored).tolist():
        cell = colors[row, column]
        # A bold glyph can cover most of a cell, but not its top and bottom.
        background = get_dominant_color(np.concatenate([cell, cell[[0, 0, 1, 1, -1, -1, -2]]]))
        if cv2.norm(background, pane.background, cv2.NORM_INF) > options.max_background_levels:
            backgrounds[row, column] = background
            distance[row, column] = _measure_distance(cell, background)
            _erase_highlight_inset(distance[row, column], options)
    _erase_cell_edges(distance, backgrounds, options)
    for row, column in block_chars:
        distance[row, column] = 0
    contrast = distance.max(axis=(2, 3)).astype(np.int64)
    neighbor_contrast = cv2.dilate(contrast.astype(np.uint8), np.ones((3, 3), np.uint8))
    min_contrast: Floats = options.min_neighbor_contrast_ratio * neighbor_contrast.astype(np.float64)
    scale: Floats = np.maximum(contrast, min_contrast)
    scale = 255 / scale.clip(min=1)
    intensity = (distance * scale[..., None, None].astype(np.float32)).astype(np.uint8)
    _erase_underlines(intensity, pane.baseline_offset, options)
    # The outermost pixels can belong to a neighbor's overhanging glyph.
    is_glyph = intensity[:, :, 1:, 1:-1].max(axis=(2, 3)) > options.min_glyph_intensity
    is_glyph &= (contrast > options.min_glyph_levels) & ~_find_beam_cursors(intensity, options)
    block_chars = _remove_highlights(block_chars, is_glyph, backgrounds, pane.background)
    return Cells(intensity, contrast, is_glyph, block_chars)


def _gather_cells(pixels: Pixels, pane: Pane) -> Pixels:
    """Return shape (rows, columns, cell height, cell width, 3), with the background outside `pane.box`."""
    width, height = int(np.diff(pane.xs).max()), int(np.diff(pane.ys).max())
    extent = Box(int(pane.xs[0]), int(pane.ys[0]), int(pane.xs[-2]) + width, int(pane.ys[-2]) + height)
    padded = cv2.repeat(pane.background.reshape(1, 1, 3), extent.height, extent.width)
    visible = intersect_boxes(extent, pane.box)
    crop(padded, translate_box(visible, -extent.left, -extent.top))[:] = crop(pixels, visible)
    rows = padded[pane.ys[:-1, None] - extent.top + np.arange(height)]
    cells = rows.take(pane.xs[:-1, None] - extent.left + np.arange(width), axis=2)
    return np.ascontiguousarray(cells.transpose(0, 2, 1, 3, 4))


def _measure_distance(colors: Pixels, background: Pixels) -> Pixels:
    """Return the mean absolute difference over the channels, which also cancels subpixel anti-aliasing."""
    difference = cv2.absdiff(colors.reshape(-1, colors.shape[-2], 3), np.array([*background.tolist(), 0.0]))
    return cv2.transform(difference, np.full((1, 3), 1 / 3)).reshape(colors.shape[:-1])


def _erase_highlight_inset(cell: Pixels, options: CellOptions) -> None:
    """Erase, in place, the solid rows at the top and bottom of a `cell` whose highlight does not fill it."""
    inset = math.ceil(options.max_highlight_inset_rows * len(cell))
    for rows in cell[:inset], cell[::-1][:inset]:
        rows[np.logical_and.accumulate(rows[:, 1:-1].min(axis=1) > options.min_glyph_levels)] = 0


def _find_beam_cursors(intensity: Pixels, options: CellOptions) -> Flags:
    """Mark the cells whose only foreground is a tall stroke in the two columns at one side."""
    heights = (intensity > options.min_glyph_intensity).mean(axis=2)
    is_beam: Flags = heights.max(axis=2) > options.min_beam_height_rows
    is_beam &= ~heights[..., 2:].any(axis=2) | ~heights[..., :-2].any(axis=2)
    return is_beam


def _erase_cell_edges(distance: Pixels, backgrounds: Pixels, options: CellOptions) -> None:
    """Erase, in place, a beam or hollow cursor, indent guides, and the fringe of an adjacent background."""
    min_levels = options.min_glyph_levels // 2
    is_solid_column = distance.min(axis=2) > min_levels
    is_solid_row = distance.min(axis=3) > min_levels
    is_hollow_cursor = is_solid_column[..., [0, -1]].all(axis=2)
    steps: Ints = np.diff(backgrounds.astype(np.int64), axis=0)
    differs_from_next: Flags = np.abs(steps).max(axis=2) > min_levels
    for y, padding in (0, (1, 0)), (-1, (0, 1)):
        is_at_boundary: Flags = np.pad(differs_from_next, (padding, (0, 0)))
        distance[:, :, y][is_solid_row[..., y] & (is_hollow_cursor | is_at_boundary)] = 0
    for outer, inner in (0, 1), (-1, -2):
        distance[..., inner][is_solid_column[..., outer] & is_solid_column[..., inner]] = 0
        distance[..., outer][is_solid_column[..., outer]] = 0


def _erase_underlines(intensity: Pixels, baseline_offset: int, options: CellOptions) -> None:
    """Erase, in place, full-width strokes below the baseline of cells that also contain a glyph."""
    has_glyph = intensity[:, :, 2 : baseline_offset - 1, 1:-1].max(axis=(2, 3), initial=0) > options.min_glyph_intensity
    for y in range(max(1, baseline_offset), intensity.shape[2]):
        is_underline = has_glyph & (intensity[:, :, y].min(axis=2) > options.min_stroke_intensity)
        descenders: Pixels = np.minimum(intensity[:, :, y - 1], intensity[:, :, baseline_offset - 1])
        next_y = min(y + 1, intensity.shape[2] - 1)
        descenders[intensity[:, :, next_y] <= options.min_stroke_intensity] = 0
        intensity[:, :, y][is_underline] = descenders[is_underline]


def _find_block_chars(distance: Pixels, options: CellOptions) -> dict[tuple[int, int], str]:
    """Return the cells that a solid rectangle fills, wholly or partly. `distance` is from the pane background."""
    height, width = distance.shape[2:]
    is_filled = distance > options.min_block_levels
    filled_rows, filled_columns = is_filled.all(axis=3), is_filled.all(axis=2)
    areas: Ints = is_filled.sum(axis=(2, 3))
    is_full: Flags = areas == height * width
    is_full &= np.ptp(distance, axis=(2, 3)) <= options.max_background_levels
    is_half: Flags = areas == filled_rows.sum(axis=2) * width
    is_half &= np.abs(areas / width - height / 2) <= 1
    is_partial: Flags = areas == filled_columns.sum(axis=2) * height
    is_partial &= filled_columns[..., 0]
    is_partial &= np.roll(is_full, 1, axis=1)
    chars = {}
    for row, column in np.argwhere(is_full | is_half | is_partial).tolist():
        if is_full[row, column] or is_partial[row, column]:
            chars[row, column] = LEFT_BLOCKS[max(1, round(8 * areas[row, column] / (height * width)))]
        elif filled_rows[row, column, 0] != filled_rows[row, column, -1]:
            chars[row, column] = "▀" if filled_rows[row, column, 0] else "▄"
    return chars


def _remove_highlights(
    block_chars: dict[tuple[int, int], str], is_glyph: Flags, backgrounds: Pixels, pane_background: Pixels
) -> dict[tuple[int, int], str]:
    """Remove the `block_chars` that are spaces: one filled cell is the cursor, and an area with text is a highlight."""
    is_colored = (backgrounds != pane_background).any(axis=2)
    for row, column in block_chars:
        is_colored[row, column] = True
    _, labels = cv2.connectedComponents(is_colored.view(np.uint8), connectivity=4)
    is_kept = is_colored & ~np.isin(labels, labels[is_glyph & is_colored])
    for flags in is_kept:
        for start, end in find_spans(flags).tolist():
            flags[start:end] = end - start > 1
    return {position: char for position, char in block_chars.items() if is_kept[position]}
