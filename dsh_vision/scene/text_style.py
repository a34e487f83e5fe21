"""The colour, background and decorations of text lines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import cv2
import numpy as np
from msgspec import Struct

from dsh_vision.evidence import Span, TextStyle
from dsh_vision.geometry import Box, expand_box, get_area, intersect_boxes
from dsh_vision.images.operations import Flags, Pixels, crop, get_border_color, get_dominant_color, get_size
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.color_names import (
    CHROMATIC_NAMES,
    format_hex_color,
    get_color_name,
    parse_hex_color,
)
from dsh_vision.scene.text_decorations import DecorationOptions, LineImage, find_decorations
from dsh_vision.scene.words import split_words


@dataclass(frozen=True)
class TextStyleOptions:
    margin_line_heights: float = 0.6  # around a line; more than `max_overhang_line_heights`
    min_fill_ratio: float = 0.5
    min_contrast_levels: int = 16
    min_core_contrast_ratio: float = 0.4  # pixels below it are anti-aliasing
    min_peak_distance_ratio: float = 0.85
    max_snap_distance_levels: int = 20
    min_background_distance_levels: int = 14  # for two backgrounds to differ
    min_tint_gain_levels: int = 12  # of chroma, for a background to be tinted relative to another
    neighbor_radius_line_heights: float = 10
    max_neighbor_height_ratio: float = 1.6
    min_neighbor_count: int = 2
    max_highlighted_ratio: float = 0.34  # of the neighbouring lines
    min_zebra_transition_count: int = 4
    min_zebra_transition_ratio: float = 0.7
    max_tinted_ratio: float = 0.75  # as in a diff
    decorations: DecorationOptions = DecorationOptions()  # noqa: RUF009 - frozen


DEFAULT_OPTIONS = TextStyleOptions()
BACKGROUND_SAMPLES_PER_SIDE = 24


class LineStyle(Struct):
    """The style fields of `evidence.Line`. The colours are empty if the line has no contrast."""

    color: str = ""
    background: str = ""
    styles: list[TextStyle] = []
    spans: list[Span] = []


def measure_text_styles(
    pixels: Pixels, lines: Sequence[TextLine], options: TextStyleOptions = DEFAULT_OPTIONS
) -> list[LineStyle]:
    """Return the style of each of `lines` in the RGB image `pixels`."""
    styles = [_measure_line(pixels, line, options) for line in lines]
    indices = [index for index, style in enumerate(styles) if style.background]
    if indices:
        boxes = np.array([lines[index].box for index in indices])
        backgrounds = np.array([parse_hex_color(styles[index].background) for index in indices])
        for position in np.flatnonzero(_find_highlighted_lines(boxes, backgrounds, options)):
            styles[indices[position]].styles.append("highlight")
    return styles


def _measure_line(pixels: Pixels, line: TextLine, options: TextStyleOptions) -> LineStyle:
    size = get_size(pixels)
    box = intersect_boxes(line.box, Box(0, 0, *size))
    if not get_area(box):
        return LineStyle()
    background = _estimate_background(crop(pixels, expand_box(box, 1, size)), options)
    window = expand_box(box, 1 + round(options.margin_line_heights * min(box.height, box.width)), size)
    window_pixels = np.ascontiguousarray(crop(pixels, window))
    red, green, blue = cv2.split(cv2.absdiff(window_pixels, (*background.tolist(), 0)))  # type: ignore[call-overload]
    rows = slice(box.top - window.top, box.bottom - window.top)
    columns = slice(box.left - window.left, box.right - window.left)
    image = LineImage(window_pixels, cv2.max(cv2.max(red, green), blue), window.left, rows, columns)
    if image.contrast[rows, columns].max() < options.min_contrast_levels:
        return LineStyle()
    color, color_spans = _measure_text_colors(image, line, background, options)
    decorations = find_decorations(image, line, options.decorations) if line.center_xs else []
    styles = list(dict.fromkeys(span.style for span in decorations if span.style))
    return LineStyle(color, format_hex_color(background.tolist()), styles, decorations + color_spans)


def _estimate_background(pixels: Pixels, options: TextStyleOptions) -> Pixels:
    """Return the colour of the border, unless another colour fills most of `pixels`, as in a tight badge."""
    row_step, column_step = (max(1, side // BACKGROUND_SAMPLES_PER_SIDE) for side in pixels.shape[:2])
    samples = np.ascontiguousarray(pixels[::row_step, ::column_step])
    min_count = options.min_fill_ratio * samples[..., 0].size

    def count_samples(color: Pixels) -> int:
        return len(_select_similar_colors(samples, color.tolist(), options.min_background_distance_levels))

    border_color = get_border_color(pixels)
    if count_samples(border_color) >= min_count:
        return border_color
    fill_color = get_dominant_color(samples)
    return fill_color if count_samples(fill_color) >= min_count else border_color


def _select_similar_colors(pixels: Pixels, color: list[float], max_distance: int) -> Pixels:
    lower, upper = (np.array(color, float) + offset for offset in (-max_distance, max_distance))
    return pixels[cv2.inRange(pixels, lower, upper) > 0]


def _measure_text_colors(
    image: LineImage, line: TextLine, background: Pixels, options: TextStyleOptions
) -> tuple[str, list[Span]]:
    """Return the colour of most characters, and the runs of words in another, chromatic colour."""
    contrast, pixels = image.contrast[image.rows, image.columns], image.pixels[image.rows, image.columns]
    words = [word for word in split_words(line) if word.box.width > 0]
    # The mean over a word cancels subpixel fringes. Scaling it to the peak contrast undoes anti-aliasing.
    is_core = contrast >= options.min_core_contrast_ratio * contrast.max()
    core_pixels = cv2.bitwise_and(pixels, pixels, mask=is_core.view(np.uint8))
    column_sums = cv2.reduce(core_pixels, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
    column_offsets = column_sums - is_core.sum(axis=0)[:, None] * background
    starts = [min(max(0, word.box.left - line.box.left), contrast.shape[1] - 1) for word in words] or [0]
    directions = np.add.reduceat(column_offsets, starts)
    peaks = np.maximum.reduceat(contrast.max(axis=0), starts)
    scales = peaks / np.maximum(np.abs(directions).max(axis=1), 1)
    word_colors = (background + directions * scales[:, None]).clip(0, 255).tolist()
    hex_colors = list(map(format_hex_color, word_colors))
    word_columns = [slice(start, end + 1) for start, end in pairwise([*starts, contrast.shape[1]])]
    for index, word_range in enumerate(word_columns):
        # Subpixel fringes and a leading icon also tint the mean, but not the strongest pixels of the word's end.
        word_width = words[index].box.width if words else line.box.width
        columns = slice(word_range.start + word_width // 2, word_range.start + word_width)
        if get_color_name(hex_colors[index]) in CHROMATIC_NAMES and is_core[:, columns].any():
            colors = pixels[:, columns][is_core[:, columns]].astype(int)
            distances = np.abs(colors - background).sum(axis=1)
            color = colors[distances >= options.min_peak_distance_ratio * distances.max()].mean(axis=0).tolist()
            if get_color_name(format_hex_color(color)) not in CHROMATIC_NAMES:
                word_colors[index], hex_colors[index] = color, format_hex_color(color)
    names = list(map(get_color_name, hex_colors))
    lengths = [sum(map(str.isalnum, line.text[word.start : word.end])) for word in words] or [1]
    character_counts: Counter[str] = Counter()
    for name, length in zip(names, lengths, strict=True):
        character_counts[name] += length
    main_name = character_counts.most_common(1)[0][0]
    longest_index = max((index for index, name in enumerate(names) if name == main_name), key=lengths.__getitem__)
    spans = []
    for name, group in groupby(range(len(words)), names.__getitem__):
        indices = list(group)
        if name != main_name and name in CHROMATIC_NAMES and sum(lengths[index] for index in indices) > 1:
            start, end = words[indices[0]].start, words[indices[-1]].end
            span_color = hex_colors[max(indices, key=lengths.__getitem__)]
            spans.append(Span(text=line.text[start:end], box=line.get_span_box(start, end), color=span_color))
    return _snap_to_solid_color(word_colors[longest_index], pixels[:, word_columns[longest_index]], options), spans


def _snap_to_solid_color(estimate: list[float], colors: Pixels, options: TextStyleOptions) -> str:
    """Return the most frequent of `colors` near `estimate`, or else `estimate`."""
    nearby = _select_similar_colors(colors, estimate, options.max_snap_distance_levels)
    if not len(nearby):
        return format_hex_color(estimate)
    values, counts = np.unique(nearby @ np.array([65536, 256, 1]), return_counts=True)
    return f"#{values[counts.argmax()]:06x}"


def _find_highlighted_lines(boxes: Pixels, backgrounds: Pixels, options: TextStyleOptions) -> Flags:
    """Return for each line whether its background differs from that of the similar lines above and below it."""
    lefts, tops, rights, bottoms = boxes.T
    heights, chromas = bottoms - tops, np.ptp(backgrounds, axis=1)
    order = np.argsort(tops)
    radii = options.neighbor_radius_line_heights * heights
    firsts, lasts = np.searchsorted(tops[order], tops - radii), np.searchsorted(tops[order], tops + radii, "right")
    is_highlighted = np.zeros(len(boxes), bool)
    if np.ptp(backgrounds, axis=0).max() < options.min_background_distance_levels:
        return is_highlighted
    for index, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        others = order[first:last]
        height_ratios = np.maximum(heights[others] / heights[index], heights[index] / heights[others])
        overlaps = (lefts[others] < rights[index]) & (rights[others] > lefts[index])
        others = others[overlaps & (height_ratios <= options.max_neighbor_height_ratio)]
        distances = np.abs(backgrounds[others] - backgrounds[index]).max(axis=1)
        different = others[distances >= options.min_background_distance_levels]
        if len(different) < options.min_neighbor_count:
            continue
        is_tinted = chromas[index] >= chromas[different].min() + options.min_tint_gain_levels
        is_enclosed = tops[different].min() < tops[index] < tops[different].max()
        is_tint_absent = chromas[index] + options.min_tint_gain_levels <= np.median(chromas[different])
        max_ratio = options.max_tinted_ratio if is_tinted else options.max_highlighted_ratio
        transition_count = np.count_nonzero(np.diff(distances >= options.min_background_distance_levels))
        if transition_count >= max(
            options.min_zebra_transition_count, options.min_zebra_transition_ratio * len(others)
        ):
            continue
        is_minority = 1 - len(different) / len(others) <= max_ratio
        is_highlighted[index] = is_minority and (is_tinted or (is_enclosed and not is_tint_absent))
    return is_highlighted
