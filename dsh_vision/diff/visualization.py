"""Draw changes: the images side by side with numbered boxes, and close-ups."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import pad_box
from dsh_vision.evidence import Change, ChangeKind
from dsh_vision.geometry import Box, expand_box, translate_box
from dsh_vision.images.operations import Pixels, crop

type Color = tuple[int, int, int]

KIND_COLORS: dict[ChangeKind, Color] = {
    "added": (0, 160, 70),
    "removed": (230, 40, 40),
    "text": (235, 120, 0),
    "restyled": (190, 60, 220),
    "moved": (30, 130, 240),
    "resized": (0, 160, 170),
    "state": (220, 30, 130),
}
_CANVAS_LEVEL = 128
_VIEWPORT_WIDTH_PX = 1100  # markers are scaled to be legible when an image is displayed at this width
_GAP_PX = 32
_CLOSE_UP_WIDTH_PX = 900
_MAX_ZOOM_RATIO = 3
_MIN_MARGIN_PX, _MAX_MARGIN_PX = 40, 120  # above and below a close-up; three times as much at the sides


class PageView(NamedTuple):
    """One page in both images of a pair, with its changes and their numbers."""

    pair_index: int
    page_number: int
    before: Pixels
    after: Pixels
    numbered_changes: list[tuple[int, Change]]


def draw_side_by_side(views: Sequence[PageView]) -> Pixels:
    """Draw a row for each of `views`, with the earlier image on the left."""
    left_width, right_width = max(view.before.shape[1] for view in views), max(view.after.shape[1] for view in views)
    scale = max(1, round(max(left_width, right_width) / _VIEWPORT_WIDTH_PX))
    gap = _GAP_PX * scale
    lefts = gap, left_width + 2 * gap
    tops = list(accumulate((max(len(view.before), len(view.after)) + gap for view in views), initial=gap))
    canvas = np.full((tops.pop(), left_width + right_width + 3 * gap, 3), _CANVAS_LEVEL, np.uint8)
    for top, view in zip(tops, views, strict=True):
        for left, image in zip(lefts, (view.before, view.after), strict=True):
            canvas[top : top + len(image), left : left + image.shape[1]] = image
        for number, change in reversed(view.numbered_changes):  # moves are last, and are drawn underneath
            for left, box in zip(lefts, (change.before_box, change.after_box), strict=True):
                if box:
                    _draw_marker(canvas, translate_box(box, left, top), number, change.kind, scale)
    return canvas


def _draw_marker(canvas: Pixels, box: Box, number: int, kind: ChangeKind, scale: int) -> None:
    is_container = kind in ("moved", "resized")  # drawn with a larger margin, to avoid the markers inside it
    left, top, right, bottom = expand_box(box, (8 if is_container else 3) * scale, canvas.shape[1::-1])
    cv2.rectangle(canvas, (left, top), (right, bottom), KIND_COLORS[kind], scale * (1 if is_container else 2))
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.5 * scale
    (width, height), _ = cv2.getTextSize(str(number), *font, scale)
    width, height = width + 8 * scale, height + 6 * scale
    x = min(right - width if is_container else left - scale, canvas.shape[1] - width)
    cv2.rectangle(canvas, (x, top - height), (x + width, top), KIND_COLORS[kind], cv2.FILLED)
    cv2.putText(canvas, str(number), (x + 4 * scale, top - 3 * scale), *font, (255, 255, 255), scale, cv2.LINE_AA)


def draw_close_up(before: Pixels, after: Pixels, change: Change) -> Pixels:
    """Draw the enlarged surroundings of `change`: `before` above `after`."""
    crops = []
    for pixels, box in (before, change.before_box or change.after_box), (after, change.after_box or change.before_box):
        assert box
        margin = min(max(2 * box.height, _MIN_MARGIN_PX), _MAX_MARGIN_PX)
        # The box can belong to the other, larger image.
        box = box._replace(left=min(box.left, pixels.shape[1]), top=min(box.top, len(pixels)))
        crops.append(crop(pixels, expand_box(pad_box(box, 2 * margin, 0), margin, pixels.shape[1::-1])))
    width = max(part.shape[1] for part in crops)
    stacked = np.vstack(
        [np.pad(part, ((3, 3), (0, width - part.shape[1]), (0, 0)), constant_values=_CANVAS_LEVEL) for part in crops]
    )
    zoom = min(_MAX_ZOOM_RATIO, max(1, _CLOSE_UP_WIDTH_PX // max(stacked.shape)))
    return cv2.resize(stacked, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
