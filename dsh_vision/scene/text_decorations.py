"""Detection of strikethroughs, underlines and squiggles on one text line."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.evidence import Span, TextStyle
from dsh_vision.images.operations import Flags, Ints, Pixels, find_spans
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.color_names import CHROMATIC_NAMES, format_hex_color, get_color_name, parse_hex_color
from dsh_vision.scene.words import find_character_span


@dataclass(frozen=True)
class DecorationOptions:
    min_contrast_ratio: float = 0.3  # relative to the strongest pixel of the line
    min_stroke_length_line_heights: float = 1.8
    min_cjk_stroke_length_line_heights: float = 2.6  # strokes of adjacent ideographs can touch
    max_overhang_line_heights: float = 0.5  # a longer stroke is a border
    max_descender_gap_line_heights: float = 0.7  # browsers interrupt an underline at descenders
    min_alphanumeric_ratio: float = 0.5  # excludes dashes and underscores
    strikethrough_range: tuple[float, float] = (0.3, 0.8)  # from the top of the line to its baseline
    min_gap_column_ratio: float = 0.08  # a strikethrough is the only foreground between glyphs
    max_gap_contrast_deviation: float = 0.2  # relative to the mean
    max_adjacent_coverage: float = 0.7  # of a stroke's columns, in the rows that flank it
    max_underline_offset_line_heights: float = 0.35  # below the baseline
    min_core_coverage_ratio: float = 0.3  # of the median row above the baseline
    min_squiggle_chroma_levels: int = 40
    min_squiggle_width_line_heights: float = 0.35
    max_squiggle_height_line_heights: float = 0.45
    max_squiggle_half_period_line_heights: float = 0.4
    min_squiggle_amplitude_pixels: float = 0.6
    min_squiggle_purity: float = 0.5  # of the contrast in its box; subpixel fringes of glyphs have less
    min_turn_count: int = 2
    min_distinct_color_levels: int = 50
    min_turn_count_in_text_color: int = 6  # descenders of coloured text also turn


class LineImage(NamedTuple):
    """The pixels around a text line."""

    pixels: Pixels
    contrast: Pixels  # the largest channel difference from the background
    left: int  # of `pixels` in the image
    rows: slice  # of the line's box in `pixels`
    columns: slice


def find_decorations(image: LineImage, line: TextLine, options: DecorationOptions) -> list[Span]:
    """Return the decorated spans of the horizontal `line`."""
    is_foreground = image.contrast > options.min_contrast_ratio * image.contrast[image.rows, image.columns].max()
    baseline = _find_baseline(is_foreground[:, image.columns].sum(axis=1), image.rows, options)
    strokes = [
        *_find_straight_strokes(image, is_foreground, baseline, line, options),
        *_find_squiggles(image, baseline, options),
    ]
    spans: dict[tuple[TextStyle, int], Span] = {}
    for style, left, right, color in strokes:
        if indices := find_character_span(line, image.left + left, image.left + right):
            text = line.text[slice(*indices)]
            has_words = sum(map(str.isalnum, text)) >= options.min_alphanumeric_ratio * len(text)
            if style == "strikethrough":
                has_words &= _is_whole_words(line.text, *indices)
            elif style == "squiggle":  # a lone underscore or ideograph is usually a misread icon
                has_words = bool(text.strip("_")) and (text.isascii() or len(text) > 1)
            if has_words:
                span = Span(text=text, box=line.get_span_box(*indices), color=color, style=style)
                spans.setdefault((style, indices[0]), span)
    return sorted(spans.values(), key=lambda span: span.box.left)


def _is_whole_words(text: str, start: int, end: int) -> bool:
    return not (text[:start][-1:].isalnum() or text[end : end + 1].isalnum())


class _Stroke(NamedTuple):
    style: TextStyle
    left: int
    right: int
    color: str


def _find_baseline(row_counts: Ints, rows: slice, options: DecorationOptions) -> int:
    """Return the index of the first row below the letters' bodies."""
    counts = row_counts.tolist()
    core_counts = sorted(counts[rows])
    min_count = options.min_core_coverage_ratio * core_counts[2 * len(core_counts) // 3]
    first_row = rows.start + round(0.55 * (rows.stop - rows.start))
    return next((row for row in range(first_row, rows.stop) if counts[row] < min_count), rows.stop)


def _find_straight_strokes(
    image: LineImage, is_foreground: Flags, baseline: int, line: TextLine, options: DecorationOptions
) -> Iterator[_Stroke]:
    top, height = image.rows.start, line.box.height
    ratio = (
        options.min_stroke_length_line_heights if line.text.isascii() else options.min_cjk_stroke_length_line_heights
    )
    kernel = np.ones((1, int(ratio * height) | 1), np.uint8)
    is_long = cv2.erode(is_foreground.view(np.uint8), kernel, borderValue=0).any(axis=1)
    first_ratio, last_ratio = options.strikethrough_range
    reported = np.zeros(is_foreground.shape[1], bool)
    for start, end in find_spans(is_long).tolist():
        style: TextStyle
        if first_ratio <= ((start + end) / 2 - top) / max(1, baseline - top) <= last_ratio:
            style = "strikethrough"
        elif baseline <= start <= baseline + options.max_underline_offset_line_heights * height:
            style = "underline"
        else:
            continue
        if start < 1 or end >= len(is_foreground) or end - start > max(2, height / 4):
            continue
        row = start + int(image.contrast[start:end].sum(axis=1).argmax())
        max_gap = options.max_descender_gap_line_heights * height if style == "underline" else 0
        for left, right in _find_runs(is_foreground[row], kernel.size, max_gap):
            overhang = max(image.columns.start - left, right - image.columns.stop)
            if style == "underline":
                is_stroke = (
                    is_foreground[[start - 1, end], left:right].mean(axis=1).max() <= options.max_adjacent_coverage
                )
            else:
                has_glyph = is_foreground[top:start, left:right].any(axis=0) | is_foreground[
                    end:baseline, left:right
                ].any(axis=0)
                is_stroke = _bridges_glyphs(image.contrast[row, left:right][~has_glyph], right - left, options)
            if is_stroke and overhang <= options.max_overhang_line_heights * height and not reported[left:right].any():
                reported[left:right] = True
                colors = image.pixels[row, left:right][is_foreground[row, left:right]]
                yield _Stroke(style, left, right, format_hex_color(np.median(colors, axis=0)))


def _bridges_glyphs(gap_contrasts: Pixels, length: int, options: DecorationOptions) -> bool:
    """Return whether a stroke of `length` has a constant contrast between glyphs. Touching glyphs do not."""
    if len(gap_contrasts) < max(3, options.min_gap_column_ratio * length):
        return False
    return bool(gap_contrasts.std() <= options.max_gap_contrast_deviation * gap_contrasts.mean())


def _find_runs(is_set: Flags, min_length: int, max_gap: float) -> Iterator[tuple[int, int]]:
    """Join runs across gaps of up to `max_gap`, and yield the groups that contain a run of `min_length`."""
    runs = find_spans(is_set)
    for group in np.split(runs, np.flatnonzero(runs[1:, 0] - runs[:-1, 1] > max_gap) + 1):
        if len(group) and (group[:, 1] - group[:, 0]).max() >= min_length:
            yield int(group[0, 0]), int(group[-1, 1])


def _find_squiggles(image: LineImage, baseline: int, options: DecorationOptions) -> Iterator[_Stroke]:
    """Yield the coloured components below `baseline` whose centre line oscillates."""
    height = image.rows.stop - image.rows.start
    rows = slice(baseline, baseline + 3 + round(options.max_squiggle_height_line_heights * height))
    band, contrast = image.pixels[rows], image.contrast[rows]
    if len(band) < 2:
        return
    if (
        np.count_nonzero(contrast >= options.min_squiggle_chroma_levels)
        < options.min_squiggle_width_line_heights * height
    ):
        return
    hue, saturation, value = cv2.split(cv2.cvtColor(band, cv2.COLOR_RGB2HSV))
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    is_colored = cv2.min(chroma, contrast) >= options.min_squiggle_chroma_levels
    min_width = options.min_squiggle_width_line_heights * height
    if np.count_nonzero(is_colored) < min_width:
        return
    labels = _HUE_CLASSES[np.asarray(hue, np.uint8)] * is_colored
    for hue_class in np.flatnonzero(np.bincount(labels.ravel())[1:] >= min_width) + 1:
        weights = np.where(labels == hue_class, contrast, 0).astype(np.float32)
        totals = weights.sum(axis=0)
        for left, right in _find_runs(totals > 0, int(max(4, min_width)), 1):
            columns = np.flatnonzero(totals[left:right]) + left
            if weights[-1, left:right].any() and weights[-2, left:right].any():  # the next line's glyphs
                continue
            stroke_rows = weights[:, left:right].any(axis=1)
            if totals[left:right].sum() < options.min_squiggle_purity * contrast[stroke_rows, left:right].sum():
                continue
            center_ys = np.arange(len(band)) @ weights[:, columns] / totals[columns]
            turn_count = _count_turns(center_ys.tolist(), options.min_squiggle_amplitude_pixels)
            max_half_period = options.max_squiggle_half_period_line_heights * height
            if turn_count < options.min_turn_count or right - left > (turn_count + 1) * max_half_period:
                continue
            color = format_hex_color(np.median(band[weights[:, columns].argmax(axis=0), columns], axis=0))
            name = get_color_name(color, options.min_squiggle_chroma_levels)
            text_color = _get_text_color(image, baseline, slice(left, right))
            is_distinct = np.abs(text_color - parse_hex_color(color)).max() >= options.min_distinct_color_levels
            if name in CHROMATIC_NAMES and (is_distinct or turn_count >= options.min_turn_count_in_text_color):
                yield _Stroke("squiggle", left, right, color)


# OpenCV's hue (degrees / 2) to red, yellow, green or blue, so that adjacent squiggles of two colours stay separate.
_HUE_CLASSES = np.repeat(np.array([1, 2, 3, 4, 1], np.uint8), [10, 25, 50, 75, 96])


def _count_turns(values: list[float], min_amplitude: float) -> int:
    """Return the number of direction reversals in `values` that exceed `min_amplitude`."""
    turn_count = direction = 0
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
        new_direction = 1 if value - low >= min_amplitude else -1 if high - value >= min_amplitude else direction
        if direction == 1 and high - value >= min_amplitude:
            new_direction = -1
        if new_direction != direction:
            turn_count += direction != 0
            direction, low, high = new_direction, value, value
    return turn_count


def _get_text_color(image: LineImage, baseline: int, columns: slice) -> Pixels:
    """Return the pixel with the highest contrast above `baseline`."""
    rows = slice(image.rows.start, max(baseline, image.rows.start + 1))
    color: Pixels = image.pixels[rows, columns].reshape(-1, 3)[image.contrast[rows, columns].argmax()].astype(int)
    return color
