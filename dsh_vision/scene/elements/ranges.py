"""Detects sliders and progress bars, and measures their values."""

from collections.abc import Iterator

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Ints, Pixels, crop, find_spans
from dsh_vision.scene.elements.options import DetectionOptions
from dsh_vision.scene.elements.types import RANGE_ROLES, Element
from dsh_vision.segmentation.screen_parser import ScreenMap

MIN_RANGE_ASPECT_RATIO = 4
MIN_TRACK_CONTRAST_LEVELS = 40  # between the filled and the empty part, summed over the channels
MIN_THUMB_PROMINENCE_RATIO = 1.6  # the thumb's height relative to the track's
THUMB_ASPECT_RATIO_RANGE = (0.25, 1.4)
MAX_THUMB_ASYMMETRY_RATIO = 0.15  # of its height; an arrowhead exceeds it
MAX_TRACK_OFFSET_PIXELS = 1.5
MIN_STRAIGHT_TRACK_RATIO = 0.9
MAX_SLIDER_CHART_PROBABILITY = 0.3
FOREGROUND_DISTANCE_LEVELS = 12
SHAPE_CONFIDENCE = 0.9  # of a slider that its outline alone identifies


def detect_ranges(
    pixels: Pixels, screen_map: ScreenMap, elongated_boxes: list[Box], options: DetectionOptions
) -> Iterator[Element]:
    """Yield the sliders among `elongated_boxes`, and then the parser's sliders and progress bars."""
    min_width = options.min_range_width_pixels / screen_map.zoom
    for box in elongated_boxes:
        if (
            box.width >= min_width
            and box.height <= options.toggle_height_range_pixels[1] / screen_map.zoom
            and (ratio := locate_thumb(crop(pixels, box))) is not None
            and screen_map.get_cells("chart", box).mean() <= MAX_SLIDER_CHART_PROBABILITY
        ):
            yield Element("slider", box, SHAPE_CONFIDENCE, value=f"{ratio:.0%}")
    for box, confidence in screen_map.find_regions(*RANGE_ROLES):
        is_long = box.height and box.width >= max(min_width, MIN_RANGE_ASPECT_RATIO * box.height)
        if confidence >= options.min_parser_confidence and is_long:
            role = max(RANGE_ROLES, key=lambda name: screen_map.get_probability(name, box))
            ratio = _locate_fill_end(crop(pixels, box))
            yield Element(role, box, confidence, value="" if ratio is None else f"{ratio:.0%}")


def _locate_fill_end(track: Pixels) -> float | None:
    """Return the ratio of `track` before the one point that best splits its middle row into two colors."""
    row = track[len(track) // 2].astype(float)
    counts = np.arange(1, len(row))[:, None]
    sums = row.cumsum(axis=0)[:-1]
    contrasts = np.abs(sums / counts - (row.sum(axis=0) - sums) / counts[::-1]).sum(axis=1)
    index = int((contrasts**2 * (counts * counts[::-1])[:, 0]).argmax())
    is_inside = len(track) / 2 < index < len(row) - len(track) / 2  # otherwise the edge of the box was found
    return (index + 1) / len(row) if is_inside and contrasts[index] >= MIN_TRACK_CONTRAST_LEVELS else None


def locate_thumb(track: Pixels) -> float | None:
    """Return the thumb's position as a ratio of its range, if `track` is a straight line through one thumb."""
    background = np.median(track[0], axis=0)
    is_foreground = np.abs(track - background).max(axis=2) > FOREGROUND_DISTANCE_LEVELS
    is_foreground = is_foreground[:, is_foreground.any(axis=0)]
    if is_foreground.shape[1] < track.shape[1] - len(track):
        return None
    tops: Ints = is_foreground.argmax(axis=0)
    heights: Ints = len(track) - is_foreground[::-1].argmax(axis=0) - tops
    centers = tops + heights / 2
    is_straight = np.abs(centers - np.median(centers)) <= MAX_TRACK_OFFSET_PIXELS
    spans = find_spans(heights >= MIN_THUMB_PROMINENCE_RATIO * np.median(heights) + 2)
    if len(spans) != 1 or is_straight.mean() < MIN_STRAIGHT_TRACK_RATIO:
        return None
    start, end = map(int, spans[0])
    thumb = heights[start:end]
    asymmetry = np.abs(thumb - thumb[::-1]).mean() / thumb.max()
    is_compact = THUMB_ASPECT_RATIO_RANGE[0] <= len(thumb) / thumb.max() <= THUMB_ASPECT_RATIO_RANGE[1]
    return start / (len(heights) - len(thumb)) if is_compact and asymmetry <= MAX_THUMB_ASYMMETRY_RATIO else None
