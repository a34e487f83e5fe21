"""Surfaces: the uniformly colored areas on which elements lie, such as buttons, cards, panes and the page."""

import cv2

from dsh_vision.diff.boxes import convert_rectangle, make_relative
from dsh_vision.geometry import Box, expand_box, get_area, get_overlap_ratio, translate_box
from dsh_vision.images.operations import Pixels, crop, get_border_color, get_border_pixels

_MAX_SHADING_LEVELS = 5  # within one surface
_INITIAL_RADIUS_PX = 64
_UNIFORM, _FILLED = 255, 1  # mask values


class SurfaceFinder:
    """Flood-fills a half-size copy of `pixels`, which is faster and averages out compression noise."""

    def __init__(self, pixels: Pixels) -> None:
        self._size = max(1, pixels.shape[1] // 2), max(1, len(pixels) // 2)
        self._pixels = cv2.resize(pixels[: 2 * self._size[1], : 2 * self._size[0]], self._size)
        self._surfaces: dict[Box, Box] = {}
        self._large_surfaces: list[tuple[Box, Pixels]] = []  # each with its mask

    def find_surface(self, box: Box) -> Box:
        """Return the surface around `box` at full size, with a 1 px border that can lie outside the image."""
        if box not in self._surfaces:
            halved = Box(box.left // 2, box.top // 2, (box.right + 1) // 2, (box.bottom + 1) // 2)
            seed = expand_box(halved, 1, self._size)
            left, top, right, bottom = self._find_cached_surface(seed) or self._fill_surface(seed)
            self._surfaces[box] = Box(2 * left - 1, 2 * top - 1, 2 * right + 1, 2 * bottom + 1)
        return self._surfaces[box]

    def _find_cached_surface(self, box: Box) -> Box | None:
        for extent, mask in reversed(self._large_surfaces):
            is_inside = get_overlap_ratio(box, extent) == 1
            if is_inside and get_border_pixels(crop(mask, make_relative(box, extent))).mean() > 0.5:
                return extent
        return None

    def _fill_surface(self, box: Box) -> Box:
        """Flood-fill in growing windows, so that the cost is proportional to the surface's area."""
        background = get_border_color(crop(self._pixels, box)).astype(float)
        lower, upper = background - _MAX_SHADING_LEVELS, background + _MAX_SHADING_LEVELS
        radius = _INITIAL_RADIUS_PX
        while True:
            window = expand_box(box, radius, self._size)
            mask = cv2.inRange(crop(self._pixels, window), lower, upper)
            filled = _fill_around(mask, make_relative(box, window))
            extent = translate_box(filled, window.left, window.top)
            if get_overlap_ratio(expand_box(extent, 1, self._size), window) == 1:
                if radius > _INITIAL_RADIUS_PX:
                    self._large_surfaces.append((extent, crop(mask, filled) == _FILLED))
                return extent
            radius *= 4


def _fill_around(mask: Pixels, box: Box) -> Box:
    """Flood-fill the component of `mask` that surrounds `box`, in place, and return its bounding box."""
    x, y = box.left + int(mask[box.top, box.left : box.right].argmax()), box.top
    if mask[y, x]:
        filled = convert_rectangle(cv2.floodFill(mask, None, (x, y), (_FILLED,))[3])
        if get_area(filled) >= get_area(box):
            return filled
    # Noise encloses the seed. Seeding with the whole box is the fallback, because it can cross a border at a corner.
    mask[mask == _FILLED] = crop(mask, box)[:] = _UNIFORM
    return convert_rectangle(cv2.floodFill(mask, None, (x, y), (_FILLED,))[3])
