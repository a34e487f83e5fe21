"""Locate the labels of charts and read them.

Page OCR merges or drops many tick labels and cannot read rotated ones. Labels are therefore located here from
glyph components. A label takes the page's text where a page line has the same box, and is recognized otherwise.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from dsh_vision.geometry import Box, translate_box, union_boxes
from dsh_vision.scene.charts.glyphs import (
    MIN_GLYPH_PEAK_LEVELS,
    MIN_LABEL_HEIGHT_PIXELS,
    estimate_text_height,
    find_stroke_components,
    find_vertical_lines,
    group_into_lines,
    select_glyphs,
)
from dsh_vision.scene.charts.masks import (
    Array,
    apply_morphology,
    crop_box,
    find_boxes,
    pad_box,
)
from dsh_vision.segmentation.box_arrays import get_heights, get_widths, stack_boxes, unstack_boxes

# Takes upright line crops, foreground 255 on background 0, and returns the text and confidence of each.
type CropRecognizer = Callable[[Sequence[Array]], list[tuple[str, float]]]

_STROKE_KERNEL_PIXELS = 9  # wider than the strokes of bold text at twice the usual size
_MAX_GLYPH_HEIGHT_TEXT_HEIGHTS = 3
_MIN_REUSED_CONFIDENCE = 0.85
_MAX_RECOGNIZED_CROPS = 300  # bounds the time spent on an image


class OcrLine(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def box(self) -> Box: ...
    @property
    def confidence(self) -> float: ...


class Label(NamedTuple):
    text: str
    box: Box
    confidence: float


def select_boxes(boxes: Array, region: Box) -> list[Box]:
    """Return the rows of `boxes`, an array of shape (n, 4), whose centres are inside `region`."""
    xs, ys = boxes[:, 0] + boxes[:, 2], boxes[:, 1] + boxes[:, 3]
    is_inside = (xs >= 2 * region.left) & (xs < 2 * region.right) & (ys >= 2 * region.top) & (ys < 2 * region.bottom)
    return list(map(Box._make, boxes[is_inside].tolist()))


class TextLayer:
    """The glyphs and label boxes of one polarity in an image, and their memoized text.

    `strokes` is the contrast of each pixel that belongs to a thin structure.
    """

    def __init__(self, gray: Array, lines: Sequence[Label], recognize: CropRecognizer, *, is_dark: bool) -> None:
        self.lines = lines
        self._recognize = recognize
        self._line_boxes = stack_boxes([line.box for line in lines])
        self._lines_by_box = {line.box: line for line in lines}
        self._labels: dict[Box, Label] = {}
        self._recognized_count = 0
        operation = cv2.MORPH_TOPHAT if is_dark else cv2.MORPH_BLACKHAT
        self.strokes = apply_morphology(gray, operation, _STROKE_KERNEL_PIXELS, _STROKE_KERNEL_PIXELS)
        components = find_stroke_components(self.strokes)
        self.text_height = estimate_text_height(components)
        self._components = select_glyphs(components, gray, self.text_height)
        heights, widths = get_heights(self._components), get_widths(self._components)
        is_low = heights <= _MAX_GLYPH_HEIGHT_TEXT_HEIGHTS * self.text_height
        self._glyphs = self._components[is_low]
        self.vertical_boxes = find_vertical_lines(
            self._components[is_low | (widths < 2 * self.text_height)], self.text_height
        )
        rotated_glyphs = {glyph for box in self.vertical_boxes for glyph in self.get_glyphs(box)}
        upright_glyphs = [glyph for glyph in unstack_boxes(self._glyphs) if glyph not in rotated_glyphs]
        self.boxes = group_into_lines(upright_glyphs, self.text_height)
        self._boxes = stack_boxes(self.boxes)

    def get_glyphs(self, region: Box) -> list[Box]:
        return select_boxes(self._glyphs, region)

    def get_rotated_glyphs(self, region: Box) -> list[Box]:
        """Return the glyphs in `region`, including the tall components of rotated letters that touch."""
        return select_boxes(self._components, region)

    def get_boxes(self, region: Box) -> list[Box]:
        """Return the boxes of the horizontal labels whose centres are inside `region`."""
        return select_boxes(self._boxes, region)

    def get_page_lines(self, region: Box) -> list[Label]:
        return [self._lines_by_box[box] for box in select_boxes(self._line_boxes, region)]

    def get_cached_label(self, box: Box) -> Label | None:
        """Return the label in `box` if it needs no recognition."""
        if box not in self._labels and (lines := sorted(self.get_page_lines(box), key=lambda line: line.box)):
            bounds, tolerance = union_boxes(line.box for line in lines), max(2, 0.25 * box.height)
            confidence = min(line.confidence for line in lines)
            if confidence >= _MIN_REUSED_CONFIDENCE and max(map(abs, np.subtract(bounds, box))) <= tolerance:
                self._labels[box] = Label(" ".join(line.text for line in lines), box, confidence)
        return self._labels.get(box)

    def read_boxes(self, boxes: Sequence[Box]) -> list[Label]:
        """Return the horizontal label in each of `boxes`."""
        unread = [box for box in boxes if self.get_cached_label(box) is None]
        labels = self.read_crops([crop_box(self.strokes, pad_box(box, 1, 0)) for box in unread], unread)
        self._labels.update(zip(unread, labels, strict=True))
        return [self._labels[box] for box in boxes]

    def read_crops(self, crops: Sequence[Array], boxes: Sequence[Box]) -> list[Label]:
        """Recognize upright `crops` of stroke contrast, which were taken from `boxes`."""
        self._recognized_count += len(crops)
        if not crops or self._recognized_count > _MAX_RECOGNIZED_CROPS:
            return [Label("", box, 0) for box in boxes]
        results = self._recognize([self._normalize_crop(crop) for crop in crops])
        return [Label(text.strip(), box, confidence) for box, (text, confidence) in zip(boxes, results, strict=True)]

    def _normalize_crop(self, crop: Array) -> Array:
        """Stretch the contrast, and pad a line without ascenders so that it is not enlarged."""
        top_padding = max(0, round(0.7 * self.text_height) - len(crop))
        stretched = cv2.convertScaleAbs(crop, alpha=255 / max(1, int(crop.max())))
        return cv2.copyMakeBorder(stretched, top_padding, 0, 0, 0, cv2.BORDER_CONSTANT, value=(0,))

    def find_enclosed_crop(self, contrast: Array, origin: Box) -> tuple[Array, Box] | None:
        """Return the crop and box of the only text line in `contrast`, the interior of a mark at `origin`."""
        components = find_boxes((contrast > MIN_GLYPH_PEAK_LEVELS).view(np.uint8))
        height, width = contrast.shape
        glyphs = [box for box in components if box.left and box.top and box.right < width and box.bottom < height]
        if not glyphs or (box := union_boxes(glyphs)).height < MIN_LABEL_HEIGHT_PIXELS:
            return None
        crop = crop_box(contrast, box)
        if box.height > max(1.3 * box.width, 1.6 * self.text_height):
            crop = np.rot90(crop)
        if len(crop) > 2 * self.text_height:
            return None
        return np.ascontiguousarray(crop), translate_box(box, origin.left, origin.top)


def join_labels(labels: Sequence[Label]) -> Label:
    """Join the lines of a wrapped label, given from top to bottom."""
    text = ""
    for label in labels:
        is_unspaced = not text or text.endswith("-") or (text[-1] >= "\u3000" and label.text[:1] >= "\u3000")
        text += label.text if is_unspaced else " " + label.text
    return Label(text.strip(), union_boxes(label.box for label in labels), min(label.confidence for label in labels))
