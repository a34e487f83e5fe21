"""Marks that someone drew on a screenshot: their exact strokes, and the text that they point out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np

from dsh_vision.evidence import Annotation, AnnotationShape
from dsh_vision.geometry import Box, expand_box, get_overlap_ratio, union_boxes
from dsh_vision.images.operations import Flags, Pixels, crop, get_median_color, get_size, make_kernel
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.color_names import CHROMATIC_NAMES, format_hex_color, get_color_name, parse_hex_color
from dsh_vision.scene.elements.ranges import locate_thumb
from dsh_vision.scene.words import split_words
from dsh_vision.segmentation.screen_parser import Mark, ScreenMap


@dataclass(frozen=True)
class AnnotationOptions:
    margin_cells: int = 3
    min_mask_probability: float = 0.3
    max_stroke_distance_levels: int = 60  # per channel, from the mark's colour
    max_highlight_distance_levels: int = 24
    min_predicted_stroke_ratio: float = 0.4  # of a connected component, for all of it to belong to the mark
    min_tint_ratio: float = 0.15  # of the mark's chroma, for an adjacent pixel to be its anti-aliased edge
    min_stroke_pixel_count: int = 24
    min_arrow_length_cells: float = 7
    min_arrowhead_width_ratio: float = 1.5  # relative to the shaft
    max_arrow_area_ratio: float = 0.27  # relative to the square of its length
    min_connected_stroke_ratio: float = 0.6  # of an arrow; an icon has several parts
    max_theme_distance_levels: int = 10  # per channel, from the mark's colour
    min_theme_area_ratio: float = 0.5  # of the pixels of that colour outside the marks, relative to the stroke
    min_chart_probability: float = 0.5
    min_fill_distance_levels: int = 12  # between the two sides of a control's border
    min_loop_size_cells: float = 3
    max_loop_fill_ratio: float = 0.6
    max_center_fill_ratio: float = 0.3  # of a loop, in its own colour; a framed icon has more
    min_outline_coverage: float = 0.7  # of a loop's convex hull, or of the width of an underline or highlight
    min_underline_aspect_ratio: float = 3
    max_grazed_line_ratio: float = 0.25
    inpaint_radius_pixels: int = 2
    min_empty_loop_line_heights: float = 1.5
    max_underline_gap_line_heights: float = 0.9
    max_arrow_gap_line_heights: float = 5
    arrow_sideways_weight: float = 2  # of the distance from the arrow's axis, relative to the distance along it
    max_word_gap_line_heights: float = 1  # within the phrase at an arrow's tip
    max_label_characters: int = 3
    max_label_gap_line_heights: float = 2.5


DEFAULT_OPTIONS = AnnotationOptions()
# How far inside a mark the centre of a word must lie, relative to its size. A freehand loop crosses its neighbours.
MIN_WORD_DEPTH_RATIOS = {"highlight": 0, "box": 0.25, "ellipse": 0.5}
ARROW_RING_WIDTH_PIXELS = 3  # of the rings around the tip in which the width of an arrow is measured
BORDER_SAMPLE_MARGIN_PIXELS = 3


class DrawnMark(NamedTuple):
    shape: AnnotationShape
    color: str
    box: Box
    stroke: Flags  # the mark's pixels in `box`
    tip: tuple[int, int] | None


class _Phrase(NamedTuple):
    text: str
    box: Box


def find_drawn_marks(
    pixels: Pixels, screen_map: ScreenMap, options: AnnotationOptions = DEFAULT_OPTIONS
) -> list[DrawnMark]:
    """Return the parser's marks for which the pixels contain a stroke of one colour."""
    marks = list(filter(None, (_trace_stroke(pixels, screen_map, mark, options) for mark in screen_map.find_marks())))
    return [
        mark
        for mark in marks
        if not _is_control_border(pixels, mark, options)
        and not _is_slider(pixels, mark)
        and not _has_theme_color(pixels, screen_map, mark, marks, options)
    ]


def erase_marks(pixels: Pixels, marks: Sequence[DrawnMark], options: AnnotationOptions = DEFAULT_OPTIONS) -> Pixels:
    """Return a copy of `pixels` with the opaque, coloured `marks` inpainted, or `pixels` itself if there are none."""
    erasable = [mark for mark in marks if mark.shape != "highlight" and get_color_name(mark.color) in CHROMATIC_NAMES]
    result = pixels.copy() if erasable else pixels
    for mark in erasable:
        window = expand_box(mark.box, 2 * options.inpaint_radius_pixels, get_size(pixels))
        mask = np.zeros((window.height, window.width), np.uint8)
        mask[mark.box.top - window.top :, mark.box.left - window.left :][: mark.box.height, : mark.box.width] = (
            mark.stroke
        )
        target = crop(result, window)
        chroma = np.array(parse_hex_color(mark.color), np.float32)
        chroma -= chroma.mean()
        is_tinted = target @ chroma >= options.min_tint_ratio * (chroma @ chroma)
        mask = cv2.dilate(mask, make_kernel(3, 3)) | (cv2.dilate(mask, make_kernel(7, 7)) & is_tinted)
        target[:] = cv2.inpaint(target, mask, options.inpaint_radius_pixels, cv2.INPAINT_TELEA)
    return result


def build_annotations(
    marks: Sequence[DrawnMark],
    lines: Sequence[TextLine],
    line_colors: Sequence[str],
    step_numbers: Sequence[TextLine] = (),
    options: AnnotationOptions = DEFAULT_OPTIONS,
) -> list[Annotation]:
    """Return `marks` with their text, omitting minor ones without text. `line_colors` parallels `lines`."""
    min_empty_loop_size = options.min_empty_loop_line_heights * np.median([line.box.height for line in lines] or [0])
    annotations = []
    for mark in marks:
        is_caption = [_is_same_color(color, mark.color, options) for color in line_colors]
        captions = [line for line, matches in zip(lines, is_caption, strict=True) if matches]
        if mark.shape == "arrow":
            others = [line for line, matches in zip(lines, is_caption, strict=True) if not matches]
            targets = _find_arrow_target(mark, others, options) or _find_arrow_target(mark, captions, options)
        else:
            is_selected = _make_word_filter(mark, options)
            targets = [phrase for line in lines for phrase in _select_phrases(line, is_selected, math.inf)]
            if mark.shape == "ellipse":
                targets = _remove_grazed_phrases(targets, lines, options)
        is_small_loop = mark.shape != "arrow" and min(mark.box.width, mark.box.height) < min_empty_loop_size
        if not targets and (is_small_loop or mark.shape in ("underline", "highlight")):
            continue
        annotations.append(
            Annotation(
                shape=mark.shape,
                color=mark.color,
                text="\n".join(target.text for target in targets),
                label=_find_label(mark, marks, [*step_numbers, *captions], targets, options),
                box=mark.box,
                target_box=union_boxes(target.box for target in targets) if targets else None,
            )
        )
    return annotations


def _trace_stroke(pixels: Pixels, screen_map: ScreenMap, mark: Mark, options: AnnotationOptions) -> DrawnMark | None:
    cell_size = screen_map.cell_size
    window = expand_box(mark.box, math.ceil(options.margin_cells * cell_size), get_size(pixels))
    cells = screen_map.get_mask(mark.shape) > options.min_mask_probability
    rows = (np.arange(window.top, window.bottom) / cell_size).astype(int).clip(max=cells.shape[0] - 1)
    columns = (np.arange(window.left, window.right) / cell_size).astype(int).clip(max=cells.shape[1] - 1)
    is_predicted = cells[rows][:, columns]
    kernel_size = 2 * math.ceil(cell_size) + 1
    is_near = cv2.dilate(np.ascontiguousarray(is_predicted, np.uint8), make_kernel(kernel_size, kernel_size)) > 0
    window_pixels = crop(pixels, window)
    if not is_predicted.any():
        return None
    color = _find_distinctive_color(window_pixels[is_predicted], window_pixels[is_near & ~is_predicted])
    is_highlight = mark.shape == "highlight"
    tolerance = options.max_highlight_distance_levels if is_highlight else options.max_stroke_distance_levels
    has_color = cv2.inRange(window_pixels, color - float(tolerance), color + float(tolerance))
    stroke = is_near & (has_color > 0)
    if get_color_name(format_hex_color(color.tolist())) in CHROMATIC_NAMES:  # follow it where the mask has gaps
        label_count, components = cv2.connectedComponents(has_color, connectivity=8)
        labels = np.asarray(components, np.int32)
        near_ratios = np.bincount(labels[stroke], minlength=label_count) / np.bincount(labels.ravel()).clip(1)
        stroke |= (near_ratios >= options.min_predicted_stroke_ratio)[labels]
    if np.count_nonzero(stroke) < options.min_stroke_pixel_count:
        return None
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(stroke, np.uint8))
    box = Box(window.left + left, window.top + top, window.left + left + width, window.top + top + height)
    shape = cast("AnnotationShape", mark.shape)
    stroke = stroke[top : top + height, left : left + width]
    drawn_mark = DrawnMark(shape, format_hex_color(color.tolist()), box, stroke, mark.tip)
    center = has_color[top + height // 4 : top + height - height // 4, left + width // 4 : left + width - width // 4]
    is_filled_loop = shape in ("box", "ellipse") and center.mean() > 255 * options.max_center_fill_ratio
    return drawn_mark if not is_filled_loop and _has_plausible_shape(drawn_mark, cell_size, options) else None


def _has_plausible_shape(mark: DrawnMark, cell_size: float, options: AnnotationOptions) -> bool:
    """Return whether the stroke has the geometry of `mark.shape`: a loop, a long line or a filled band."""
    width, height = mark.box.width, mark.box.height
    if mark.shape == "arrow":
        return math.hypot(width, height) >= options.min_arrow_length_cells * cell_size and _has_arrowhead(mark, options)
    if mark.shape in ("underline", "highlight"):
        is_continuous = mark.stroke.any(axis=0).mean() >= options.min_outline_coverage
        return bool(is_continuous) and (
            mark.shape == "highlight" or width >= options.min_underline_aspect_ratio * height
        )
    if min(width, height) < options.min_loop_size_cells * cell_size or mark.stroke.mean() > options.max_loop_fill_ratio:
        return False
    stroke = np.ascontiguousarray(mark.stroke, np.uint8)
    outline = np.zeros_like(stroke)
    cv2.polylines(outline, [cv2.convexHull(cv2.findNonZero(stroke))], True, (1,))
    kernel_size = 2 * math.ceil(cell_size) + 1
    coverage = cv2.dilate(stroke, make_kernel(kernel_size, kernel_size))[outline > 0].mean()
    return bool(coverage >= options.min_outline_coverage)


def _has_arrowhead(mark: DrawnMark, options: AnnotationOptions) -> bool:
    """Return whether the stroke is slender, connected, and wider near `mark.tip` than at its other end."""
    stats = cv2.connectedComponentsWithStats(np.ascontiguousarray(mark.stroke, np.uint8), connectivity=8)[2]
    areas = stats[1:, cv2.CC_STAT_AREA]
    points = _get_stroke_points(mark)
    offsets = points - (mark.tip or 0)
    tail = points[np.linalg.norm(offsets, axis=1).argmax()]
    tip = points[np.linalg.norm(points - tail, axis=1).argmax()]
    widths = np.bincount((np.linalg.norm(points - tip, axis=1) / ARROW_RING_WIDTH_PIXELS).astype(int))
    head, shaft = np.array_split(widths, [2 * len(widths) // 3])
    return bool(
        areas.sum() <= options.max_arrow_area_ratio * math.dist(tip, tail) ** 2
        and areas.max() >= options.min_connected_stroke_ratio * areas.sum()
        and head.max(initial=0) >= options.min_arrowhead_width_ratio * np.median(shaft)
    )


def _is_control_border(pixels: Pixels, mark: DrawnMark, options: AnnotationOptions) -> bool:
    """Return whether the loop separates two fills on all four sides. A drawn loop does not follow a fill's edge."""
    if mark.shape not in ("box", "ellipse"):
        return False
    perimeter = 2 * (mark.box.width + mark.box.height)
    inset = math.ceil(np.count_nonzero(mark.stroke) / perimeter) + BORDER_SAMPLE_MARGIN_PIXELS
    if 2 * inset >= min(mark.box.width, mark.box.height):
        return False
    inner, outer = (
        crop(pixels, expand_box(mark.box, margin, get_size(pixels))) for margin in (-inset, BORDER_SAMPLE_MARGIN_PIXELS)
    )
    for side in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        distances = cv2.absdiff(get_median_color(inner[side]), get_median_color(outer[side]))
        if distances.max() < options.min_fill_distance_levels:
            return False
    return True


def _is_slider(pixels: Pixels, mark: DrawnMark) -> bool:
    """Return whether the arrow is the filled part of a slider, whose track continues beyond the round thumb."""
    window = expand_box(mark.box._replace(right=mark.box.right + mark.box.width), 2, get_size(pixels))
    return mark.shape == "arrow" and locate_thumb(crop(pixels, window)) is not None


def _has_theme_color(
    pixels: Pixels, screen_map: ScreenMap, mark: DrawnMark, marks: Sequence[DrawnMark], options: AnnotationOptions
) -> bool:
    """Return whether the screen uses the colour of `mark` elsewhere, as it does that of a focus ring or a series.

    Red is exempt outside charts, because the captions and step numbers that accompany marks are red too.
    """
    is_in_chart = screen_map.get_cells("chart", mark.box).mean() >= options.min_chart_probability
    if mark.shape == "highlight" or (get_color_name(mark.color) == "red" and not is_in_chart):
        return False
    color, tolerance = np.array(parse_hex_color(mark.color), float), options.max_theme_distance_levels
    has_color = np.asarray(cv2.inRange(pixels, color - tolerance, color + tolerance), np.uint8)
    for other in marks:
        crop(has_color, other.box)[:] = 0
    return bool(np.count_nonzero(has_color) >= options.min_theme_area_ratio * np.count_nonzero(mark.stroke))


def _find_distinctive_color(inside: Pixels, outside: Pixels) -> Pixels:
    """Return the colour whose frequency in `inside` most exceeds that in `outside`, preferring saturated ones."""
    inside_bins, outside_bins = ((colors >> 5) @ np.array([64, 8, 1]) for colors in (inside, outside))
    inside_ratios = np.bincount(inside_bins, minlength=512) / len(inside)
    outside_ratios = np.bincount(outside_bins, minlength=512) / max(1, len(outside))
    chromas = np.ptp(np.unravel_index(np.arange(512), (8, 8, 8)), axis=0)
    return get_median_color(inside[inside_bins == ((inside_ratios - outside_ratios) * (1 + chromas)).argmax()])


def _is_same_color(color: str, other: str, options: AnnotationOptions) -> bool:
    if not color or get_color_name(color) not in CHROMATIC_NAMES:
        return False
    distance = np.abs(np.subtract(parse_hex_color(color), parse_hex_color(other))).max()
    return bool(distance <= options.max_stroke_distance_levels)


def _get_stroke_points(mark: DrawnMark) -> Pixels:
    """Return the (x, y) of each stroke pixel in the image."""
    return np.argwhere(mark.stroke)[:, ::-1].astype(np.int32) + np.array(mark.box[:2], np.int32)


def _make_word_filter(mark: DrawnMark, options: AnnotationOptions) -> Callable[[Box], bool]:
    """Return a predicate for the boxes of the words that `mark` underlines or encloses."""
    if mark.shape == "underline":

        def is_underlined(word: Box) -> bool:
            column = int(word.center_x) - mark.box.left
            if not 0 <= column < mark.box.width or not mark.stroke[:, column].any():
                return False
            y = mark.box.top + int(mark.stroke[:, column].argmax())
            return word.center_y < y <= word.bottom + options.max_underline_gap_line_heights * word.height

        return is_underlined
    hull = cv2.convexHull(_get_stroke_points(mark))

    def is_enclosed(word: Box) -> bool:
        min_depth = min(word.height, word.width) * MIN_WORD_DEPTH_RATIOS[mark.shape]
        return bool(cv2.pointPolygonTest(hull, (word.center_x, word.center_y), True) >= min_depth)

    return is_enclosed


def _select_phrases(line: TextLine, is_selected: Callable[[Box], bool], max_gap: float) -> list[_Phrase]:
    """Return the runs of selected words, split at gaps of more than `max_gap` line heights."""
    spans: list[tuple[int, int]] = []
    for word in split_words(line):
        if is_selected(word.box):
            is_adjacent = bool(spans) and not line.text[spans[-1][1] : word.start].strip()
            is_close = is_adjacent and word.box.left - line.get_span_box(*spans[-1]).right <= max_gap * line.box.height
            spans.append((spans.pop()[0] if is_close else word.start, word.end))
    return [_Phrase(line.text[start:end], line.get_span_box(start, end)) for start, end in spans]


def _remove_grazed_phrases(
    phrases: list[_Phrase], lines: Sequence[TextLine], options: AnnotationOptions
) -> list[_Phrase]:
    """If a loop encloses a whole line, omit the small parts of other lines that it includes by its curvature."""
    ratios = [max(get_overlap_ratio(line.box, phrase.box) for line in lines) for phrase in phrases]
    min_ratio = options.max_grazed_line_ratio if max(ratios, default=0) == 1 else 0
    return [phrase for phrase, ratio in zip(phrases, ratios, strict=True) if ratio >= min_ratio]


def _find_arrow_target(mark: DrawnMark, lines: Sequence[TextLine], options: AnnotationOptions) -> list[_Phrase]:
    """Return the phrase that is nearest to the tip of the arrow, in its direction."""
    if mark.tip is None:
        return []
    points = _get_stroke_points(mark)
    distances = np.linalg.norm(points - mark.tip, axis=1)
    direction = mark.tip - points[distances <= np.median(distances)].mean(axis=0)  # a drawn arrow can be curved
    direction /= max(float(np.linalg.norm(direction)), 1e-6)

    def compute_cost(phrase: _Phrase) -> float:
        offset = np.clip(mark.tip or 0, phrase.box[:2], phrase.box[2:]) - mark.tip
        along, sideways = offset @ direction, abs(offset[0] * direction[1] - offset[1] * direction[0])
        weight = options.arrow_sideways_weight
        return float(max(along, -2 * weight * along) + weight * sideways)

    phrases = [
        phrase for line in lines for phrase in _select_phrases(line, lambda _: True, options.max_word_gap_line_heights)
    ]
    nearest = min(phrases, key=compute_cost, default=None)
    return (
        [nearest]
        if nearest and compute_cost(nearest) <= options.max_arrow_gap_line_heights * nearest.box.height
        else []
    )


def _find_label(
    mark: DrawnMark,
    marks: Sequence[DrawnMark],
    captions: Sequence[TextLine],
    targets: Sequence[_Phrase],
    options: AnnotationOptions,
) -> str:
    """Return the nearest of `captions` that is outside `mark` and nearer to it than to any other of `marks`."""
    candidates = [
        (gap, line.text)
        for line in captions
        if len(line.text) <= options.max_label_characters
        and (gap := _get_gap(mark.box, line.box)) <= options.max_label_gap_line_heights * line.box.height
        and all(_get_gap(other.box, line.box) >= gap for other in marks)
        and all(_get_gap(target.box, line.box) > 0 for target in targets)
    ]
    return min(candidates, default=(0, ""))[1]


def _get_gap(first: Box, second: Box) -> float:
    dx = max(0, first.left - second.right, second.left - first.right)
    return math.hypot(dx, max(0, first.top - second.bottom, second.top - first.bottom))
