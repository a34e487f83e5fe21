"""Estimate the offset of any box from the known offsets of its nearest neighbors."""

from bisect import bisect
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, Offset
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, HAIRLINE_PX, MAX_STRIPE_LEVELS, DisplacementOptions
from dsh_vision.diff.segmented_image import Element, SegmentedImage
from dsh_vision.geometry import Box, translate_box
from dsh_vision.images.operations import Flags
from dsh_vision.segmentation.box_arrays import Boxes, stack_boxes
from dsh_vision.segmentation.line_grouping import estimate_line_height


class Displacement(NamedTuple):
    """A box in one image, and its offset to the other."""

    box: Box
    offset: Offset

    @property
    def inverse(self) -> Displacement:
        return Displacement(translate_box(self.box, *self.offset), self.offset.inverse)


class DisplacementField:
    """The offsets from `image` to the other image, interpolated from `samples` by nearest neighbor."""

    def __init__(self, image: SegmentedImage, samples: Iterable[Displacement], options: DisplacementOptions) -> None:
        samples = sorted(samples, key=lambda sample: sample.box.top)
        self._image = image
        self._options = options
        self._offsets = [sample.offset for sample in samples]
        self._tops = [sample.box.top for sample in samples]
        self._boxes = stack_boxes(sample.box for sample in samples)
        self._backgrounds = np.array([self._sample_background(sample.box) for sample in samples])
        self._line_height = estimate_line_height(self._boxes)
        is_uniform = len(set(self._offsets)) <= 1  # then the choice of neighbor has no effect
        self._panels = stack_boxes(
            set() if is_uniform else {image.find_surface(element.box) for element in image.elements}
        )

    @classmethod
    def from_matches(
        cls, image: SegmentedImage, offsets: Mapping[Element, Offset], options: DisplacementOptions
    ) -> DisplacementField:
        matched = (element for element in image.elements if element in offsets and element.box.height > HAIRLINE_PX)
        return cls(image, [Displacement(element.box, offsets[element]) for element in matched], options)

    def predict_offset(self, box: Box) -> Offset:
        return self.rank_offsets(box)[0]

    def rank_offsets(self, box: Box) -> list[Offset]:
        """Return the distinct offsets of the neighbors of `box`, nearest first, then the zero offset."""
        return list(dict.fromkeys([*(offset for _, offset in self.find_neighbors(box)), ZERO_OFFSET]))

    def find_neighbors(self, box: Box) -> list[tuple[float, Offset]]:
        """Return the distance in line heights and the offset of the samples nearest to `box`, nearest first."""
        options = self._options
        start = max(0, bisect(self._tops, box.top) - options.search_window_count)
        window = slice(start, bisect(self._tops, box.bottom) + options.search_window_count)
        boxes = self._boxes[window]
        gaps_after, gaps_before = boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]
        gaps = np.maximum(gaps_after, gaps_before)
        dx, dy = gaps.clip(min=0).T / self._line_height
        distances = dy + options.max_horizontal_cost_line_heights * dx / (dx + options.half_cost_gap_line_heights)
        is_other_background = np.abs(self._backgrounds[window] - self._sample_background(box)) > MAX_STRIPE_LEVELS
        distances[is_other_background] += options.background_penalty_line_heights
        panel_counts = np.zeros(len(boxes), int)
        for panel in self._panels[_contain_boxes(self._panels, stack_boxes([box]))]:
            panel_counts += ~_contain_boxes(panel[None], boxes)
        if panel_counts.size:  # panels that exclude every sample count once, so that table cells are treated equally
            distances += options.panel_penalty_line_heights * (panel_counts - max(panel_counts.min() - 1, 0))
        nearest = np.argsort(distances, kind="stable")[: options.neighbor_count].tolist()
        return [(float(distances[index]), self._offsets[start + index]) for index in nearest]

    def _sample_background(self, box: Box) -> int:
        """Return the green level just outside the top-left corner of `box`."""
        width, height = self._image.size
        x = min(max(box.left - ANTIALIASING_MARGIN_PX, 0), width - 1)
        y = min(max(box.top - ANTIALIASING_MARGIN_PX, 0), height - 1)
        return int(self._image.pixels[y, x, 1])


def _contain_boxes(outer: Boxes, inner: Boxes) -> Flags:
    return np.asarray(((outer[:, :2] <= inner[:, :2]) & (inner[:, 2:] <= outer[:, 2:])).all(axis=1))
