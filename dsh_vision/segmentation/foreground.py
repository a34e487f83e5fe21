"""Separation of a line's foreground from its background, for any pair of colors."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box
from dsh_vision.images.operations import Pixels, crop, find_spans, get_median_color, get_size, make_kernel

MIN_HIGHLIGHT_LEVELS = 8  # distance of a highlight from the background
MIN_BORDER_DEVIATION_LEVELS = 10  # 90th percentile around a line, above which a highlight is searched for
MIN_BAR_LEVELS = 60  # distance of a reverse-video bar from the background
MIN_BAR_FILL_RATIO = 0.55
MIN_STROKE_INTENSITY = 110
MIN_HIGHLIGHT_HEIGHT_PX = 9


class ForegroundCrop(NamedTuple):
    intensity: Pixels  # shape (height, width); 0 is the background, 255 the locally strongest foreground
    contrast: float  # of the strongest foreground, in levels
    clutter: float  # deviation of the surrounding pixels from the background, as a ratio of `contrast`
    background: Pixels  # RGB
    underlined_intensity: Pixels | None = None  # before underlines were erased, if there were any


def extract_foreground(pixels: Pixels, box: Box, *, keep_underlines: bool = False) -> ForegroundCrop:
    """Return the distance of each pixel in `box` from the background, estimated from the box's surroundings."""
    line = crop(pixels, box)
    padded = crop(pixels, expand_box(box, 2, get_size(pixels)))
    step = 1 + padded.shape[1] // 64
    border = np.concatenate([padded[0, ::step], padded[-1, ::step], padded[::2, 0], padded[::2, -1]])
    background = get_median_color(border)
    deviations = np.sort(np.abs(border.astype(np.int16) - background).sum(axis=1))
    clutter, high_deviation = int(deviations[len(border) * 2 // 3]) / 3, int(deviations[len(border) * 9 // 10]) / 3
    if (bar_color := _find_bar_color(line, background)) is not None:
        background, clutter, high_deviation = bar_color, 0, 0
    backgrounds = background.reshape(1, 1, 3)
    if high_deviation > MIN_BORDER_DEVIATION_LEVELS:
        backgrounds = _get_column_backgrounds(pixels, box, background)
    distance = cv2.absdiff(line, cv2.repeat(backgrounds, len(line), line.shape[1] // backgrounds.shape[1]))
    intensity = cv2.transform(distance, np.full((1, 3), 1 / 3)).reshape(distance.shape[:2])
    _erase_tight_highlight(intensity)
    column_max = intensity.max(axis=0, keepdims=True)
    contrast = max(1, int(column_max.max()))
    # Normalize locally, so that a dim comment is as strong as the keyword before it.
    local_max = np.maximum(cv2.dilate(column_max, make_kernel(1, 2 * len(intensity) + 1)), max(1, contrast // 4))
    intensity = (intensity * (np.float32(255) / local_max)).astype(np.uint8)
    erased = intensity if keep_underlines else erase_underlines(intensity)
    return ForegroundCrop(erased, contrast, clutter / contrast, background, None if erased is intensity else intensity)


def _find_bar_color(line: Pixels, background: Pixels) -> Pixels | None:
    """Return the color of a bar that fills `line`, such as a terminal's reverse-video heading."""
    height, width = line.shape[:2]
    if height < MIN_HIGHLIGHT_HEIGHT_PX or width < 8 * height:
        return None
    samples = line[1 : -1 : height // 4, :: width // 16].reshape(-1, 3)
    color = get_median_color(samples)
    is_distinct = cv2.norm(color, background, cv2.NORM_INF) > MIN_BAR_LEVELS
    return color if is_distinct and (samples == color).all(axis=1).mean() > MIN_BAR_FILL_RATIO else None


def _get_column_backgrounds(pixels: Pixels, box: Box, background: Pixels) -> Pixels:
    """Return each column's background, shape (1, width or 1, 3). A highlight shows both above and below `box`."""
    left, top, right, bottom = box
    above, below = pixels[max(top - 1, 0), left:right], pixels[min(bottom, len(pixels) - 1), left:right]
    is_highlighted = np.abs(above.astype(np.int16) - below).max(axis=1) < MIN_HIGHLIGHT_LEVELS
    is_highlighted &= np.abs(above.astype(np.int16) - background).max(axis=1) > MIN_HIGHLIGHT_LEVELS
    if not top or bottom == len(pixels) or not is_highlighted.any():
        return background.reshape(1, 1, 3)
    # Where a letter touches the highlight's edge, use the next unobstructed column.
    columns = np.flatnonzero(is_highlighted)
    next_columns = columns[np.searchsorted(columns, np.arange(len(above))).clip(max=len(columns) - 1)]
    closed = cv2.morphologyEx(is_highlighted.view(np.uint8)[None], cv2.MORPH_CLOSE, make_kernel(1, (bottom - top) | 1))
    return cv2.medianBlur(np.where(closed[0, :, None] > 0, above[next_columns], background)[None], 5)


def _erase_tight_highlight(intensity: Pixels) -> None:
    """Subtract, in place, a highlight no taller than the crop. It shows as long spans in the top and bottom rows."""
    height = len(intensity)
    if height < MIN_HIGHLIGHT_HEIGHT_PX or cv2.countNonZero(intensity[1:2]) < height:
        return
    kernel = make_kernel(1, height * 3 // 2 | 1)
    bottom_row = cv2.morphologyEx(intensity[-2:-1], cv2.MORPH_CLOSE, make_kernel(1, height * 2 // 3 | 1))  # letters
    highlight = cv2.morphologyEx(cv2.min(intensity[1:2], bottom_row), cv2.MORPH_OPEN, kernel, borderValue=(0,))
    if highlight.max() > MIN_HIGHLIGHT_LEVELS:
        highlight = cv2.morphologyEx(highlight, cv2.MORPH_CLOSE, kernel)
        intensity[1:-1] = cv2.absdiff(intensity[1:-1], cv2.repeat(highlight, height - 2, 1))
        # The outer rows hold the highlight's edge, or in a tight crop the ends of glyphs, which are much stronger.
        intensity[[0, -1]] *= (highlight == 0) | (intensity[[0, -1]] > intensity.max() // 2)


def erase_underlines(intensity: Pixels) -> Pixels:
    """Return a copy without underlines, which hide spaces, or `intensity` itself if it has none. Underscores stay."""
    height, width = intensity.shape
    if width < 1.8 * height or height < 8:
        return intensity
    lower = intensity[height * 3 // 4 :]
    strokes = (lower > MIN_STROKE_INTENSITY).view(np.uint8)
    is_underline_row = cv2.erode(strokes, make_kernel(1, 2 * height + 1), borderValue=(0,)).any(axis=1)
    is_underline_row |= np.count_nonzero(strokes, axis=1) > 0.6 * width  # under one short word
    if not is_underline_row.any():
        return intensity
    row = int(is_underline_row.argmax())
    has_letter = intensity[: height * 2 // 3].max(axis=0) > MIN_STROKE_INTENSITY
    has_descender = intensity[height * 3 // 4 + row - 1] > MIN_STROKE_INTENSITY  # also true above joined serifs
    # Browsers interrupt an underline around each descender.
    is_near_descender = cv2.dilate(has_descender.view(np.uint8)[None], make_kernel(1, height // 2 | 1))[0] > 0
    # Rows below the underline hold the tails of descenders. One more row is anti-aliasing.
    end_row = row + int(np.argmin(np.append(is_underline_row[row:], False)))
    end_row += end_row < len(lower) and float(np.median(lower[end_row])) > MIN_HIGHLIGHT_LEVELS
    erased = intensity
    for start, end in find_spans((lower[row] > 100) | is_near_descender).tolist():
        if end - start > height and has_letter[start:end].mean() > 0.4 and has_descender[start:end].mean() < 0.2:
            erased = intensity.copy() if erased is intensity else erased
            erased[height * 3 // 4 :][row:end_row, start:end] *= has_descender[start:end]
    return erased
