"""The edge map of a rendered image, without compression noise and photos."""

from concurrent.futures import Executor

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Flags, Pixels, get_size, make_kernel
from dsh_vision.segmentation.box_arrays import unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes
from dsh_vision.segmentation.options import DEFAULT_OPTIONS, EdgeOptions, PhotoOptions

BAND_HEIGHT_PX = 256  # rows per task: a band fits in the CPU cache, and a blank band is skipped


def find_edges(pixels: Pixels, pool: Executor, options: EdgeOptions = DEFAULT_OPTIONS.edges) -> tuple[Pixels, float]:
    """Return the gradient magnitude at each edge of RGB `pixels` (0 elsewhere), and the ratio of uniform pixels."""
    edges = np.zeros(pixels.shape[:2], np.uint8)
    overlap = 2 * options.ringing_window_px

    def process_band(top: int) -> int:
        start = max(0, top - overlap)
        rows = slice(top - start, top - start + BAND_HEIGHT_PX)
        band = pixels[start : top + BAND_HEIGHT_PX + overlap]
        gradient = cv2.morphologyEx(band, cv2.MORPH_GRADIENT, make_kernel(2, 2))
        if not gradient.max():
            return 0
        # The maximum over channels, not luminance: text can differ from its background in hue alone.
        red, green, blue = cv2.split(gradient)
        magnitude = cv2.max(cv2.max(red, green), blue)
        is_edge = magnitude[rows] > options.max_uniform_levels
        gradient_count = cv2.countNonZero(magnitude[rows])
        weak_count = gradient_count - np.count_nonzero(magnitude[rows] > options.max_weak_levels)
        if weak_count > options.min_lossy_weak_ratio * np.count_nonzero(magnitude[rows] > options.min_strong_levels):
            is_edge &= _exceeds_ringing(magnitude, options)[rows]
        band_magnitude, band_edges = magnitude[rows], edges[top : top + BAND_HEIGHT_PX]
        np.multiply(band_magnitude, is_edge, out=band_edges)
        return gradient_count

    gradient_count = sum(pool.map(process_band, range(0, len(pixels), BAND_HEIGHT_PX)))
    return edges, 1 - gradient_count / edges.size


def _exceeds_ringing(magnitude: Pixels, options: EdgeOptions) -> Flags:
    """Mark gradients that are not ringing of a stronger one nearby, or that are constant along a straight line."""
    window, ratio = options.ringing_window_px, options.max_ringing_ratio
    near_max = cv2.dilate(magnitude, make_kernel(window, window))
    far_max = cv2.dilate(near_max, make_kernel(window, window))  # JPEG chroma blocks are twice as large
    ringing = cv2.max(cv2.convertScaleAbs(near_max, alpha=ratio), cv2.convertScaleAbs(far_max, alpha=ratio / 4))
    is_edge: Flags = magnitude > ringing
    for kernel in make_kernel(1, 2 * window + 1), make_kernel(2 * window + 1, 1):
        is_constant = cv2.morphologyEx(magnitude, cv2.MORPH_GRADIENT, kernel) <= 1
        is_constant &= magnitude > options.max_uniform_levels
        is_edge |= cv2.dilate(is_constant.view(np.uint8), kernel).view(bool)
    return is_edge


def keep_strongest_edges(edges: Pixels, options: EdgeOptions) -> Pixels:
    """Return `edges` without any that could be noise. This also removes faint text next to bright text."""
    near_max = cv2.dilate(edges, make_kernel(options.ringing_window_px, options.ringing_window_px))
    strongest: Pixels = edges * (edges > cv2.convertScaleAbs(near_max, alpha=options.strict_ringing_ratio))
    return strongest


def erase_photos(pixels: Pixels, edges: Pixels, options: PhotoOptions) -> list[Box]:
    """Return the regions where the background itself varies, and set `edges` to 0 there, in place."""
    step, window = options.sample_step_px, (options.window_samples, options.window_samples)
    if min(edges.shape) < options.window_samples * step:
        return []
    sampled = cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_NEAREST)
    gray = cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY)
    background_gradient = cv2.morphologyEx(cv2.medianBlur(gray, 7), cv2.MORPH_GRADIENT, make_kernel(3, 3))
    varying = (background_gradient > options.min_gradient_levels).view(np.uint8)
    # Nearly all of a window must vary: text has blank rows between its lines, and a border is narrow.
    seeds = (cv2.blur(varying * 255, window) > round(255 * options.min_gradient_ratio)).view(np.uint8)
    if seeds.any():  # dense text passes that test, but much of it still has the background color
        deviates = cv2.absdiff(gray, cv2.medianBlur(gray, options.window_samples)) > options.min_deviation_levels
        seeds &= cv2.blur(deviates.view(np.uint8) * 255, window) > round(255 * options.min_deviation_ratio)
    if not seeds.any():
        return []
    near_seeds = cv2.dilate(seeds, make_kernel(options.growth_window_samples, options.growth_window_samples))
    grown = cv2.min(cv2.morphologyEx(varying, cv2.MORPH_CLOSE, make_kernel(3, 3)), near_seeds)
    photos = cv2.morphologyEx(grown, cv2.MORPH_OPEN, make_kernel(options.min_size_samples, options.min_size_samples))
    edges *= 1 - cv2.resize(photos, get_size(edges), interpolation=cv2.INTER_NEAREST)
    return unstack_boxes(find_component_boxes(photos) * step)
