"""An image with its elements: the text lines and icons that can be searched for in another image."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from dsh_vision.diff.boxes import Offset, convert_rectangle, scale_box
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.pixel_comparator import CropPair
from dsh_vision.diff.surfaces import SurfaceFinder
from dsh_vision.geometry import Box, expand_box, get_area, get_overlap_ratio, intersect_boxes, translate_box
from dsh_vision.images.operations import Pixels, crop, get_border_color
from dsh_vision.segmentation.foreground import extract_foreground

_MIN_CORE_LEVELS = 110  # foreground that noise can neither create nor remove
_MIN_IGNORED_OVERLAP_RATIO = 0.8


@dataclass(frozen=True, eq=False, slots=True)
class Element:
    """A segment of a text line, or an icon. Hashed by identity."""

    box: Box
    foreground: Pixels  # of `box`: 0 is the background and 255 the strongest foreground, in any colors
    core_box: Box  # of the strong foreground, which noise affects less than `box`
    core: Pixels  # `foreground` cropped to `core_box`


@dataclass(frozen=True, eq=False)
class SegmentedImage:
    """`pixels` is `original`, downscaled if necessary to the scale of the other image. Boxes refer to `pixels`."""

    pixels: Pixels
    original: Pixels
    elements: tuple[Element, ...]
    line_height: int
    edge_ratio: float  # of pixels that are edges
    is_noisy: bool
    ignored_boxes: tuple[Box, ...] = ()

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def box(self) -> Box:
        return Box(0, 0, *self.size)

    @cached_property
    def scale(self) -> float:
        """The size of `original` relative to `pixels`."""
        return float(self.original.shape[1] / self.size[0])

    def is_ignored(self, box: Box) -> bool:
        return any(get_overlap_ratio(box, ignored) > _MIN_IGNORED_OVERLAP_RATIO for ignored in self.ignored_boxes)

    def clip_box(self, box: Box) -> Box:
        return intersect_boxes(box, self.box)

    def expand_box(self, box: Box, margin: int) -> Box:
        return expand_box(box, margin, self.size)

    def to_original(self, box: Box) -> Box:
        return expand_box(scale_box(box, self.scale), 0, self.original.shape[1::-1])

    def from_original(self, box: Box) -> Box:
        return self.clip_box(scale_box(box, 1 / self.scale))

    def create_mask(self, boxes: Iterable[Box], margin: int = 0) -> Pixels:
        """Return a mask of the image's size that is 1 within `margin` pixels of `boxes`."""
        mask = np.zeros(self.pixels.shape[:2], np.uint8)
        for box in boxes:
            crop(mask, self.expand_box(box, margin))[:] = 1
        return mask

    def extract_foreground(self, box: Box) -> Pixels:
        return extract_foreground(self.pixels, box, keep_underlines=True).intensity

    def get_background_color(self, box: Box) -> Pixels:
        return get_border_color(crop(self.pixels, self.expand_box(box, ANTIALIASING_MARGIN_PX)))

    def find_surface(self, box: Box) -> Box:
        """Return the uniform area on which `box` lies, with its border: a button, a card, a pane or the page."""
        box = self.clip_box(box)
        return self.clip_box(self._surface_finder.find_surface(box)) if get_area(box) else self.box

    def is_enclosed(self, surface: Box) -> bool:
        """Return whether `surface` touches at most one edge of the image, unlike the page or a pane."""
        return sum(edge == limit for edge, limit in zip(surface, self.box, strict=True)) < 2

    @cached_property
    def _surface_finder(self) -> SurfaceFinder:
        return SurfaceFinder(self.pixels)


def get_core_box(foreground: Pixels) -> Box:
    """Return the bounding box of the strong values of `foreground`."""
    return convert_rectangle(cv2.boundingRect((foreground > _MIN_CORE_LEVELS).view(np.uint8)))


def clip_to_both(box: Box, offset: Offset, source: SegmentedImage, target: SegmentedImage) -> Box:
    """Return the part of `box` that lies in `source` and, translated by `offset`, in `target`."""
    return intersect_boxes(source.clip_box(box), translate_box(target.box, *offset.inverse))


def crop_both(box: Box, offset: Offset, source: SegmentedImage, target: SegmentedImage) -> CropPair | None:
    """Crop `box` from `source` and its translation by `offset` from `target`, as far as both exist."""
    box = clip_to_both(box, offset, source, target)
    return (crop(source.pixels, box), crop(target.pixels, translate_box(box, *offset))) if get_area(box) else None
