"""The `assess_detection` stage: where component-based detection is unreliable and the neural detector is needed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsh_vision.geometry import Box, expand_box, get_area
from dsh_vision.images.operations import find_spans, get_size
from dsh_vision.ocr.detection.options import DetectionOptions, RoutingOptions
from dsh_vision.ocr.detection.overlaps import remove_duplicate_lines, sum_widths
from dsh_vision.ocr.monospace.column_grid import estimate_line_grid
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import Detection, LineCandidate, RecognizedLine
from dsh_vision.segmentation.box_arrays import find_touching_pairs, merge_nearby_boxes, stack_boxes
from dsh_vision.segmentation.foreground import MIN_STROKE_INTENSITY
from dsh_vision.unicode_scripts import CJK


class Assessment(NamedTuple):
    lines: list[RecognizedLine]  # without duplicate detections
    regions: list[Box]  # to detect again with the neural detector


def is_scan_or_texture(detection: Detection, recognizer: Recognizer, options: RoutingOptions) -> bool:
    """Return whether to reject `detection` before recognizing all of it. Only samples are recognized."""
    candidates = detection.reference_candidates
    if _is_scan(detection, recognizer, options):
        return True
    if len(candidates) <= options.min_texture_candidate_count:
        return False
    sample = recognizer.recognize(candidates[:: len(candidates) // options.texture_sample_count])
    return sum(is_legible(line, options) for line in sample) < options.min_legible_sample_ratio * len(sample)


def assess_detection(detection: Detection, lines: list[RecognizedLine], options: DetectionOptions) -> Assessment | None:
    """Return None if the whole image needs the neural detector. `lines` correspond to `detection.candidates`."""
    line_height, routing = detection.line_height, options.routing
    recognized = dict(zip(detection.candidates, lines, strict=True))
    reference = [recognized.get(line) or RecognizedLine.from_candidate(line) for line in detection.reference_candidates]
    if _is_mostly_illegible(reference, detection, routing) or _is_vertical_text(reference, routing):
        return None
    lines = remove_duplicate_lines(lines, options.redetection)
    boxes = [*detection.pictures, *detection.discarded_boxes, *_find_unexplained_boxes(lines, line_height, routing)]
    width, height = size = get_size(detection.pixels)
    regions = merge_nearby_boxes([expand_box(box, int(line_height), size) for box in boxes], int(2 * line_height))
    if sum(map(get_area, regions)) > routing.max_region_area_ratio * width * height and not _is_screen(lines, routing):
        return None
    return Assessment(lines, regions)


def is_legible(line: RecognizedLine, options: RoutingOptions) -> bool:
    """Return whether `line` has high confidence, and about as many characters as its aspect ratio allows."""
    if len(line.chars) == 1:
        return line.mean_confidence > options.min_strict_confidence and line.width < 2 * line.height
    is_long_ascii = line.text.isascii() and line.width > 8 * line.height
    min_density = options.min_ascii_chars_per_line_height if is_long_ascii else options.min_chars_per_line_height
    min_confidence = options.min_strict_confidence if _is_cluttered(line, options) else options.min_legible_confidence
    return line.mean_confidence > min_confidence and len(line.chars) > min_density * line.width / line.height


def _is_scan(detection: Detection, recognizer: Recognizer, options: RoutingOptions) -> bool:
    """Return whether the lines have a non-uniform background, are skewed, or lie among noise components."""
    lines, line_height = detection.reference_candidates, detection.line_height
    cluttered_width = sum_widths(line for line in lines if _is_cluttered(line, options))
    if cluttered_width > options.max_cluttered_width_ratio * sum_widths(lines):
        return True
    # Neither a dash nor a faint fragment of a separator is noise.
    noise_count = sum(
        line.is_crisp or line.width < line_height
        for line in lines
        if line.height < options.max_noise_height_line_heights * line_height
        and not 2 * line.height < line.width < line_height
    )
    widest_first = sorted(lines, key=lambda line: -line.width)
    long_lines = [line for line in widest_first if line.width > 6 * line.height > 4 * line_height]
    if _is_steeply_skewed(widest_first[: options.scan_sample_count], options):
        return True
    slopes = [int(np.sign(_measure_rise(line))) for line in long_lines[: options.scan_sample_count]]
    is_skewed = len(slopes) >= 3 and abs(sum(slopes)) > options.min_skewed_line_ratio * len(slopes)
    is_wavy = len(slopes) >= 3 and sum(map(abs, slopes)) > options.min_wavy_line_ratio * len(slopes)
    is_wavy &= noise_count >= 3
    is_speckled = detection.is_noisy and noise_count > max(5, options.max_noise_count_ratio * len(lines))
    if not (is_skewed or is_wavy or is_speckled) or _has_repeated_glyphs(long_lines, options):
        return False
    if is_skewed or (is_wavy and detection.is_noisy):
        return True
    # Dots and chevrons resemble noise, but rendered text is recognized with higher confidence than print.
    tall_lines = [line for line in widest_first if line.height > 0.6 * line_height]
    sample = recognizer.recognize(tall_lines[: options.scan_sample_count])
    rendered_count = sum(line.is_crisp and line.mean_confidence > options.min_rendered_confidence for line in sample)
    return rendered_count <= len(sample) / 2


def _has_repeated_glyphs(lines: Sequence[LineCandidate], options: RoutingOptions) -> bool:
    """Only rendering repeats a glyph exactly. In rendered text, a change of script can resemble a slope."""
    glyphs = [
        line.intensity[:, start:end].tobytes().strip(b"\0")
        for line in lines[: options.repetition_sample_count]
        for start, end in find_spans(line.intensity.max(axis=0) > MIN_STROKE_INTENSITY).tolist()
        if end - start > options.min_repeated_glyph_line_heights * line.height
    ]
    return len(set(glyphs)) < (1 - options.min_repeated_glyph_ratio) * len(glyphs)


def _is_steeply_skewed(lines: Sequence[LineCandidate], options: RoutingOptions) -> bool:
    """Return whether all the wide `lines` slope one way. Their boxes are too tall to count as long lines."""
    wide = [line for line in lines if line.width > options.min_steep_aspect_ratio * line.height]
    rises = (_measure_rise(line) / line.height for line in wide)
    first = next(rises, 0)
    min_rise = options.min_steep_rise_line_heights
    return len(wide) > 1 and abs(first) > min_rise and all(rise * np.sign(first) > min_rise for rise in rises)


def _measure_rise(line: LineCandidate) -> int:
    """Return how many pixels lower the right third of `line` is than its left third."""
    intensity, third = line.intensity, line.width // 3
    ends = intensity[:, :third], intensity[:, -third:]
    left, right = (np.diff(end.sum(axis=1, dtype=float), prepend=0, append=0) for end in ends)
    return int(np.correlate(right, left, "full").argmax() - len(intensity))


def _is_cluttered(line: LineCandidate, options: RoutingOptions) -> bool:
    return line.foreground is not None and line.foreground.clutter > options.min_clutter_ratio


def _is_screen(lines: Sequence[RecognizedLine], options: RoutingOptions) -> bool:
    return sum(line.is_crisp and is_legible(line, options) for line in lines) >= options.min_screen_line_count


def _is_mostly_illegible(lines: list[RecognizedLine], detection: Detection, options: RoutingOptions) -> bool:
    line_height = detection.line_height
    if detection.is_noisy:
        crisp = [line for line in lines if line.is_crisp and _is_line_shaped(line, line_height, options)]
        uncertain_count = sum(line.mean_confidence < options.min_crisp_confidence for line in crisp)
        if len(crisp) > options.min_screen_line_count and uncertain_count > options.max_illegible_ratio * len(crisp):
            return True  # rendered text has higher confidence
    lines = [line for line in lines if line.height > 3]  # ignore separators
    has_text = any(is_legible(line, options) and len(line.chars) > 2 for line in lines)
    illegible_width = sum_widths(
        line
        for line in lines
        if not is_legible(line, options) and (not has_text or _is_line_shaped(line, line_height, options))
    )
    return not _is_screen(lines, options) and illegible_width > options.max_illegible_ratio * sum_widths(lines)


def _is_vertical_text(lines: list[RecognizedLine], options: RoutingOptions) -> bool:
    """Return whether Chinese characters are closer to their vertical neighbors than to their horizontal ones."""
    sparse = [
        line
        for line in lines
        if CJK.match(line.text) and (len(line.chars) == 1 or _get_char_pitch(line) > 1.3 * line.height)
    ]
    boxes = stack_boxes(line.box._replace(bottom=line.box.bottom + line.height // 3) for line in sparse)
    stacked = [sparse[index] for index in set(np.concatenate(find_touching_pairs(boxes)).tolist())]
    return len(stacked) > 3 and sum_widths(stacked) > options.min_vertical_text_width_ratio * sum_widths(lines)


def _find_unexplained_boxes(lines: list[RecognizedLine], line_height: float, options: RoutingOptions) -> list[Box]:
    """Return text-shaped foreground that was not recognized: lines, large components and vertical stacks of letters."""
    suspects = [line for line in lines if not is_legible(line, options) and line.height > max(4, 0.3 * line_height)]
    suspects += [line for line in lines if line.height > 1.5 * line_height and line.mean_confidence < 0.9]  # merged
    if suspects and any(map(estimate_line_grid, sorted(lines, key=lambda line: -len(line.chars))[:3])):
        # Sequences of symbols in code have low confidence, and per-cell recognition reads them better.
        suspects = [line for line in suspects if not line.is_crisp or line.height > 1.4 * line_height]
    min_large_size = options.min_large_component_line_heights * line_height
    boxes = [
        line.box
        for line in suspects
        if (line.icon_probability < options.min_icon_probability or line.height > 2.5 * line_height)  # not a toolbar
        and (_is_line_shaped(line, line_height, options) or min(line.width, line.height) > min_large_size)
    ]
    min_column_width = options.min_column_width_line_heights * line_height
    boxes += [
        line.box
        for line in suspects
        if line.width > min_column_width and line.height > options.min_column_aspect_ratio * line.width
    ]
    letters = [line.box for line in lines if len(line.chars) <= 2 and line.width > 0.6 * line.height]
    stacks = merge_nearby_boxes(letters, int(0.3 * line_height))
    return boxes + [box for box in stacks if box.height > 2 * max(line_height, box.width)]


def _is_line_shaped(line: RecognizedLine, line_height: float, options: RoutingOptions) -> bool:
    is_wide = line.width > options.min_line_aspect_ratio * max(line.height, line_height)
    return is_wide and line.height > max(5, 0.5 * line_height) and line.icon_probability < options.min_icon_probability


def _get_char_pitch(line: RecognizedLine) -> float:
    return (line.chars[-1].x - line.chars[0].x) / (len(line.text.replace(" ", "")) - 1)
