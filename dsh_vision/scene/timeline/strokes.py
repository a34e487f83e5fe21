"""Pixel comparisons of a text line between two frames, independent of its colours."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from dsh_vision.geometry import Box, intersect_boxes
from dsh_vision.images.operations import Flags, Floats, Pixels, crop, find_spans, get_size, make_kernel
from dsh_vision.scene.timeline.options import TrackingOptions

_CONTRAST_PERCENTILE = 97
_MAX_PROBE_WIDTH_PIXELS = 240
_MAX_SCROLL_OFFSET_COUNT = 3


def find_differing_columns(before: Pixels, after: Pixels, text_span: slice, options: TrackingOptions) -> Flags:
    """Return, for each column of two gray patches of one shape, whether the strokes differ.

    Each patch is normalized by the background and contrast of its columns `text_span`, so that a highlight, a dimmed
    backdrop or another text colour is no difference.
    """
    difference = _normalize_strokes(before, text_span, options) - _normalize_strokes(after, text_span, options)
    counts = (np.abs(difference) > options.min_stroke_difference).sum(axis=0)
    is_different: Flags = np.convolve(counts, [1, 1, 1], "same") >= options.min_differing_pixel_count
    return is_different


def _normalize_strokes(patch: Pixels, text_span: slice, options: TrackingOptions) -> Floats:
    levels = np.sort(patch[:, text_span], axis=None)
    strokes = np.abs(patch.astype(np.float32) - levels[len(levels) // 2])
    text_strokes = np.sort(strokes[:, text_span], axis=None)
    contrast = max(options.min_contrast_levels, text_strokes[len(levels) * _CONTRAST_PERCENTILE // 100])
    normalized: Floats = np.minimum(strokes / contrast, 1)
    return normalized


def find_occluded_columns(
    patch: Pixels, clear_patch: Pixels, rows: slice, is_different: Flags, line_height: int, options: TrackingOptions
) -> Flags:
    """Return the columns in which the line at `rows` is behind an object that `patch` has and `clear_patch` lacks.

    The object is taller than a glyph. The pointer or a caret covers its own width, and a popup covers the run of
    `is_different` columns that starts at its border.
    """
    _, labels, stats, _ = cv2.connectedComponentsWithStats(find_new_edges(patch, clear_patch, options))
    is_occluded: Flags = np.zeros_like(is_different)
    runs = find_spans(np.convolve(is_different, np.ones(min(2 * line_height, len(is_different))), "same") > 0).tolist()
    for label in np.flatnonzero(np.bincount(labels[rows].ravel())[1:]) + 1:
        left, _, width, height, _ = stats[label].tolist()
        left, right = max(0, left - options.occluder_margin_pixels), left + width + options.occluder_margin_pixels
        if height >= options.min_occluder_line_heights * line_height:
            is_occluded[left:right] = True
        if height >= options.min_popup_line_heights * line_height:
            for start, end in runs:
                is_occluded[start:end] |= start < right and left < end
    return is_occluded


def is_caret_change(gray: Pixels, previous_gray: Pixels, mask: Pixels, options: TrackingOptions) -> bool:
    """Return whether the only change inside `mask` is one upright, filled rectangle."""
    is_changed = (cv2.absdiff(gray, previous_gray) > options.min_edge_levels).view(np.uint8) & mask
    _, _, width, height = cv2.boundingRect(is_changed)
    is_filled = cv2.countNonZero(is_changed) >= options.min_caret_fill_ratio * width * height
    return is_filled and width < height <= options.max_caret_height_pixels


def extract_patch(gray: Pixels, box: Box) -> Pixels:
    """Return a copy of `box`. Outside the frame, the border is replicated."""
    return np.asarray(cv2.getRectSubPix(gray, (box.width, box.height), (box.center_x - 0.5, box.center_y - 0.5)))


def find_new_edges(gray: Pixels, previous_gray: Pixels, options: TrackingOptions) -> Pixels:
    """Return a 0/1 mask of the changed pixels that lie on an edge in `gray`."""
    is_changed = cv2.absdiff(gray, previous_gray) > options.min_contrast_levels * 2
    return find_edges(gray, options.min_edge_levels) & is_changed.view(np.uint8)


def find_edges(gray: Pixels, min_levels: int) -> Pixels:
    gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, make_kernel(3, 3))
    return np.asarray(cv2.threshold(gradient, min_levels, 1, cv2.THRESH_BINARY)[1])


def estimate_scroll_offsets(patches: Sequence[tuple[Box, Pixels]], gray: Pixels, options: TrackingOptions) -> list[int]:
    """Return the vertical offsets at which a sample of the lines `patches` is found in `gray`, commonest first."""
    votes: Counter[int] = Counter()
    step = max(1, len(patches) // options.max_scroll_probe_count)
    for box, patch in [*patches[::step], patches[-1]]:
        template = patch[:, -_MAX_PROBE_WIDTH_PIXELS:]
        strip = intersect_boxes(Box(box.right - template.shape[1], 0, box.right, len(gray)), Box(0, 0, *get_size(gray)))
        scores = cv2.matchTemplate(crop(gray, strip), template, cv2.TM_CCOEFF_NORMED)[:, 0]
        if scores.max() >= options.min_scroll_correlation:
            votes[int(scores.argmax()) - box.top] += 1
    return [offset for offset, _ in votes.most_common(_MAX_SCROLL_OFFSET_COUNT) if offset]
