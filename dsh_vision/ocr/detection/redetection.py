"""Neural detection inside uncertain regions. Its lines replace component lines that have a lower score."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dsh_vision.geometry import Box, expand_box, get_area, get_overlap_ratio, intersect_boxes, translate_box
from dsh_vision.images.operations import Floats, Pixels, crop, find_spans, get_size
from dsh_vision.ocr.detection.options import DetectionOptions, RedetectionOptions
from dsh_vision.ocr.detection.orientation import is_upside_down, recognize_flipped
from dsh_vision.ocr.detection.overlaps import (
    find_overlapping_indexes,
    remove_duplicate_lines,
    score_lines,
    select_overlapping,
)
from dsh_vision.ocr.detection.quadrilaterals import crop_quad, get_point_bounds, get_quad_size
from dsh_vision.ocr.detection.routing import is_legible
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import LineCandidate, RecognizedLine, crop_candidate
from dsh_vision.segmentation.box_arrays import merge_nearby_boxes
from dsh_vision.segmentation.foreground import MIN_STROKE_INTENSITY, extract_foreground

MIN_CONTAINED_RATIO = 0.7  # of a box's area, for it to count as inside another


def redetect_regions(
    pixels: Pixels,
    regions: list[Box],
    lines: list[RecognizedLine],
    detect_quads: Callable[[Pixels], list[Floats]],
    recognizer: Recognizer,
    options: DetectionOptions,
) -> list[RecognizedLine]:
    """Return `lines` merged with the neural detector's lines in `regions`."""
    line_height = recognizer.line_height
    # A line that overlaps a region is included whole.
    regions = merge_nearby_boxes(regions + [line.box for line in select_overlapping(lines, regions, 0)], 0)
    regions = [expand_box(region, int(line_height / 2), get_size(pixels)) for region in regions]
    quads = [quad + np.array([box.left, box.top]) for box in regions for quad in detect_quads(crop(pixels, box))]
    neural_lines = recognizer.recognize(_build_neural_candidates(pixels, quads, lines, options))
    for index, line in enumerate(neural_lines):
        if line.height > 2 * line.width and is_upside_down([line], recognizer, options.orientation):  # an axis title
            [neural_lines[index]] = recognize_flipped([line], recognizer)
    # A large component that the detector ignores is part of a chart, even if it resembles an `N`.
    min_shape_height = options.redetection.min_shape_height_line_heights * line_height
    shapes = [line for line in lines if len(line.chars) < 4 and line.height > min_shape_height]
    ignored = select_overlapping(shapes, regions, 0.9)
    ignored -= select_overlapping(shapes, list(map(get_point_bounds, quads)), 0.5)
    merged = _merge_by_score([line for line in lines if line not in ignored], neural_lines, options)
    return remove_duplicate_lines(merged, options.redetection)


def _build_neural_candidates(
    pixels: Pixels, quads: list[Floats], lines: list[RecognizedLine], options: DetectionOptions
) -> list[LineCandidate]:
    """Return candidates for the parts of `quads` that no high-confidence line covers."""
    min_confidence = options.redetection.min_accepted_confidence
    accepted = [
        line.box
        for line in lines
        if is_legible(line, options.routing) and line.is_crisp and line.mean_confidence > min_confidence
    ]
    photos = [crop_quad(pixels, quad) for quad in quads]
    overlaps = find_overlapping_indexes([photo.box for photo in photos], accepted, 0.1)
    candidates = []
    for quad, photo, indexes in zip(quads, photos, overlaps, strict=True):
        width, height = get_quad_size(quad)
        is_horizontal = width > 0.5 * height and abs(quad[1, 1] - quad[0, 1]) < 0.2 * height
        covering = [accepted[index] for index in indexes if _is_same_row(photo.box, accepted[index])]
        # The letters of a headline are too large for component grouping, and are separate lines.
        is_headline = len(covering) > 2 and width < 2 * height * len(covering)
        uncovered = [photo.box] if is_headline else list(_find_uncovered_parts(photo.box, covering))
        if uncovered and not is_horizontal:
            if _is_watermark(photo, lines, options.redetection):
                continue
            candidates.append(photo)
        elif uncovered and all(get_overlap_ratio(box, photo.box) > MIN_CONTAINED_RATIO for box in covering):
            extended = photo.box._replace(right=photo.box.right + photo.height * 2 // 3)  # for a trailing comma
            candidates.append(_crop_crisp_candidate(pixels, extended) or photo)
        else:
            candidates += [candidate for box in uncovered if (candidate := _crop_crisp_candidate(pixels, box))]
    return candidates


def _is_watermark(rotated: LineCandidate, lines: list[RecognizedLine], options: RedetectionOptions) -> bool:
    """Unlike a chart's rotated label, a watermark is much fainter than the page's text."""
    assert rotated.photo is not None
    darkest, lightest = np.percentile(rotated.photo.mean(axis=2), [2, 98])
    return bool(
        lightest - darkest < options.max_watermark_contrast_ratio * max((line.contrast for line in lines), default=0)
    )


def _merge_by_score(
    lines: list[RecognizedLine], neural_lines: list[RecognizedLine], options: DetectionOptions
) -> list[RecognizedLine]:
    accepted: list[RecognizedLine] = []
    replaced: set[RecognizedLine] = set()
    confirmed: set[RecognizedLine] = set()
    min_overlap = options.redetection.min_competing_overlap_ratio
    overlaps = find_overlapping_indexes([line.box for line in neural_lines], [line.box for line in lines], min_overlap)
    for neural, indexes in zip(neural_lines, overlaps, strict=True):
        competing = [lines[index] for index in indexes if lines[index] not in replaced]
        confirmed.update(line for line in competing if line.height < 1.5 * neural.height)
        # An illegible box around several lines does not count.
        competing_score = score_lines(
            line for line in competing if line.height < 1.7 * neural.height or is_legible(line, options.routing)
        )
        if _has_higher_score(neural, competing_score, len(competing), options.redetection):
            accepted.append(neural)
            # Keep a row of dashes that the neural line only touches.
            replaced.update(
                line
                for line in competing
                if score_lines([line])
                or line.height > neural.height
                or get_overlap_ratio(line.box, neural.box) > MIN_CONTAINED_RATIO
            )
    kept = (line for line in lines if line not in replaced)
    return [replace(line, is_neural_detection=True) if line in confirmed else line for line in kept] + accepted


def _has_higher_score(
    line: RecognizedLine, competing_score: float, competing_count: int, options: RedetectionOptions
) -> bool:
    # Three or more competing lines are fragments of a headline, and lose a tie.
    min_score = options.min_score_ratio * competing_score + (0.5 if competing_count < 3 else -1)
    min_confidence = options.min_long_line_confidence if len(line.chars) > 4 else options.min_short_line_confidence
    is_better = line.mean_confidence > min_confidence and score_lines([line]) > min_score
    return is_better or (line.is_crisp and not competing_score)


def _is_same_row(first: Box, second: Box) -> bool:
    return intersect_boxes(first, second).height > 0.5 * min(first.height, second.height)


def _find_uncovered_parts(line_box: Box, boxes: list[Box]) -> Iterator[Box]:
    """Yield the parts of `line_box` outside `boxes` that are wide enough for a letter."""
    left, top, right, bottom = line_box
    for box in [*sorted(boxes), Box(right, 0, right, 0)]:
        if box.left - left > 0.6 * line_box.height or not boxes:
            yield Box(left, top, box.left, bottom)
        left = max(left, box.right)


def _crop_crisp_candidate(pixels: Pixels, box: Box) -> LineCandidate | None:
    """Return a tight foreground crop, which a monospace grid can use, or None if the background is not uniform."""
    box = intersect_boxes(Box(box.left, box.top - 1, box.right, box.bottom + 1), Box(0, 0, *get_size(pixels)))
    if not get_area(box):
        return None
    is_stroke = extract_foreground(pixels, box).intensity > MIN_STROKE_INTENSITY
    bands = find_spans(np.count_nonzero(is_stroke, axis=1) > 0)
    if not len(bands):
        return None
    # The tallest band is the line. Dots and underscores are near it; parts of other lines touch the crop's edge.
    tallest_index = int(np.diff(bands).argmax())
    own_bands = [
        (top, bottom)
        for index, (top, bottom) in enumerate(bands.tolist())
        if index == tallest_index or (top > 0 and bottom < len(is_stroke))
    ]
    top, bottom = own_bands[0][0], own_bands[-1][1]
    columns = np.flatnonzero(is_stroke[top:bottom].any(axis=0))
    tight_box = translate_box(Box(int(columns[0]), top, int(columns[-1]) + 1, bottom), box.left, box.top)
    candidate = replace(crop_candidate(pixels, tight_box), is_neural_detection=True)
    return candidate if candidate.is_crisp else None
