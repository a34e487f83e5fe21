"""Extract the mask of a diagram's connectors: thin strokes without text, canvas dots and gaps between dashes."""

from collections.abc import Sequence

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import make_kernel
from dsh_vision.scene.charts.masks import (
    Array,
    apply_morphology,
    crop_box,
    fill_boxes,
    get_max_channel,
    pad_box,
    sum_boxes,
)
from dsh_vision.scene.graphs.types import get_contour_box
from dsh_vision.segmentation.box_arrays import get_heights, get_widths
from dsh_vision.segmentation.contours import find_component_boxes

_MAX_STROKE_WIDTH_EMS = 1.3  # includes filled arrowheads
_MIN_STROKE_LEVELS = 30
_MIN_PEAK_RATIO = 0.4  # of the strongest contrast within two pixels
_MAX_DOT_EMS = 0.3
_MAX_DOT_GAP_EMS = 0.3
_MIN_CANVAS_DOT_COUNT = 60
_MAX_DASH_EMS = 1.2
_MAX_DASH_GAP_EMS = 0.8
_MIN_DASH_CONE_COSINE = 0.9
_MAX_DASH_COUNT = 3000


def compute_stroke_contrast(pixels: Array, em: float, *, is_dark: bool) -> Array:
    """Return the contrast of thin structures that are lighter than a dark canvas, or darker than a light one."""
    brightness = get_max_channel(pixels if is_dark else cv2.bitwise_not(pixels))
    return apply_morphology(brightness, cv2.MORPH_TOPHAT, _MAX_STROKE_WIDTH_EMS * em, _MAX_STROKE_WIDTH_EMS * em)


def threshold_strokes(contrast: Array) -> Array:
    thresholds = cv2.convertScaleAbs(cv2.dilate(contrast, make_kernel(3, 3)), alpha=_MIN_PEAK_RATIO)
    mask: Array = ((contrast > thresholds) & (contrast > _MIN_STROKE_LEVELS)).view(np.uint8)
    return mask


def erase_text(strokes: Array, box: Box, anchors: Array | None = None) -> None:
    """Erase the components of `strokes` that lie within `box`.

    A line that passes through `box` stays, as does one that overlaps the mask `anchors`.
    """
    bounds = pad_box(box, 3, 3)
    if (window := crop_box(strokes, bounds)).size:
        count, components = cv2.connectedComponents(window)
        labels: Array = components
        is_kept = np.zeros(count, np.uint8)
        is_kept[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = 1
        if anchors is not None:
            is_kept[labels[crop_box(anchors, bounds)]] = 1
        window &= is_kept[labels]


def erase_dots(strokes: Array, em: float) -> None:
    """Erase isolated dots, and those on the lattice of a dotted canvas. A dotted line's dots are closer together."""
    boxes = find_component_boxes(strokes)
    dots = boxes[np.maximum(get_widths(boxes), get_heights(boxes)) <= _MAX_DOT_EMS * em]
    gap = max(3, round(_MAX_DOT_GAP_EMS * em))
    surroundings = (dots + np.array([-gap, -gap, gap, gap])).clip(0, [*strokes.shape[::-1]] * 2)
    is_erased = sum_boxes(strokes, surroundings) == sum_boxes(strokes, dots)
    if is_erased.sum() >= _MIN_CANVAS_DOT_COUNT:
        xs, ys = dots[:, 0] + dots[:, 2], dots[:, 1] + dots[:, 3]
        is_erased |= np.isin(xs, xs[is_erased][:, None] + [-1, 0, 1]) & np.isin(ys, ys[is_erased][:, None] + [-1, 0, 1])
    fill_boxes(strokes, dots[is_erased].tolist(), 0)


def join_dashes(strokes: Array, em: float) -> Array:
    """Return `strokes` with a line from both ends of each dash to the next stroke in its direction."""
    joined = strokes.copy()
    contours = cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    dashes = [contour for contour in contours if len(contour) <= 3 * _MAX_DASH_EMS * em]
    for contour in dashes[:_MAX_DASH_COUNT]:
        if cv2.contourArea(contour, oriented=True) <= 0:
            for start, end in _find_dash_links(strokes, contour, em):
                cv2.line(joined, (round(start.real), round(start.imag)), (round(end.real), round(end.imag)), (1,))
    return joined


def _find_dash_links(strokes: Array, contour: Array, em: float) -> Sequence[tuple[complex, complex]]:
    box = get_contour_box(contour)
    (x, y), sides, degrees = cv2.minAreaRect(contour)
    length, width = max(sides) + 1, min(sides) + 1
    radius = length / 2 + min(_MAX_DASH_GAP_EMS * em, 2 * length + 2) + 1
    center = complex(x, y)
    window = pad_box(box, radius, radius)
    origin = max(0, window.left), max(0, window.top)
    others = crop_box(strokes, window).copy()
    cv2.drawContours(others, [contour], 0, (0,), cv2.FILLED, offset=(-origin[0], -origin[1]))
    ys, xs = others.nonzero()
    offsets = xs + 1j * ys + (complex(*origin) - center)
    distances = np.abs(offsets).clip(0.5)
    if not len(offsets) or length > _MAX_DASH_EMS * em:
        return []
    if length >= 2 * width and length > 3:
        direction = np.exp(1j * np.radians(degrees + 90 * (sides[1] > sides[0])))
    else:  # a dot has no direction of its own
        direction = np.exp(1j * np.angle(offsets[distances.argmin()]))
    cosines = (offsets / direction).real / distances
    links = []
    for sign in (1, -1):
        indexes = np.flatnonzero((sign * cosines >= _MIN_DASH_CONE_COSINE) & (distances <= radius))
        if len(indexes):
            costs = distances[indexes] * (6 - 5 * sign * cosines[indexes])
            links.append((center, center + offsets[indexes[costs.argmin()]]))
    return links


def fill_small_holes(strokes: Array, max_area: float) -> None:
    """Fill the holes of `strokes` up to `max_area` pixels, such as hollow arrowheads."""
    contours = cv2.findContours(strokes, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    for contour in contours:
        if 0 < cv2.contourArea(contour, oriented=True) <= max_area:
            cv2.drawContours(strokes, [contour], 0, (1,), cv2.FILLED)
