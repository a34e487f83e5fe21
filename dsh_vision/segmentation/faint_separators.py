"""Faint separators in a lossy image. Noise breaks them near text, and their fragments would join the text."""

from concurrent.futures import Executor

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box
from dsh_vision.images.operations import Pixels, crop, get_size, make_kernel
from dsh_vision.segmentation.box_arrays import get_heights, get_widths, unstack_boxes
from dsh_vision.segmentation.contours import find_component_boxes
from dsh_vision.segmentation.edges import BAND_HEIGHT_PX
from dsh_vision.segmentation.options import FaintSeparatorOptions


def erase_faint_separators(pixels: Pixels, edges: Pixels, pool: Executor, options: FaintSeparatorOptions) -> list[Box]:
    """Return the faint separators of RGB `pixels`, and set `edges` to 0 along them, in place."""
    if min(edges.shape) < 2:
        return []
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    horizontal, vertical = np.zeros_like(gray), np.zeros_like(gray)
    overlap = 2 * options.ringing_radius_px

    def process_band(view: Pixels, mask: Pixels, top: int) -> None:
        start = max(0, top - overlap)
        band = np.ascontiguousarray(view[start : top + BAND_HEIGHT_PX + overlap])
        steps = _find_horizontal_steps(band, options)[top - start :][:BAND_HEIGHT_PX]
        if steps.any():
            mask[top : top + BAND_HEIGHT_PX] = steps

    futures = [
        pool.submit(process_band, view, mask, top)
        for view, mask in ((gray, horizontal), (gray.T, vertical.T))
        for top in range(0, len(view), BAND_HEIGHT_PX)
    ]
    for future in futures:
        future.result()
    boxes = np.concatenate([find_component_boxes(horizontal), find_component_boxes(vertical)])
    for box in unstack_boxes(boxes):
        window = expand_box(box, 3, get_size(edges))
        nearby = cv2.dilate(cv2.max(crop(horizontal, window), crop(vertical, window)), make_kernel(7, 7))
        crop(edges, window)[(nearby > 0) & (crop(edges, window) < 1.5 * options.max_step_levels)] = 0
    return unstack_boxes(boxes[np.maximum(get_widths(boxes), get_heights(boxes)) > options.min_fragment_length_px])


def _find_horizontal_steps(gray: Pixels, options: FaintSeparatorOptions) -> Pixels:
    """Return a mask of where a row is slightly lighter, or slightly darker, than the previous over a long distance."""
    length = options.min_length_px

    def find_long_steps(steps: Pixels, min_levels: int, max_levels: int) -> Pixels:
        coverage = cv2.blur(cv2.inRange(steps, np.array(min_levels), np.array(max_levels)), (length, 1))
        return cv2.threshold(coverage, options.min_coverage_ratio * 255, 255, cv2.THRESH_BINARY)[1]

    faint, strong = np.zeros_like(gray), np.zeros_like(gray)
    for steps in cv2.subtract(gray[1:], gray[:-1]), cv2.subtract(gray[:-1], gray[1:]):
        seeds = find_long_steps(steps, options.min_step_levels, options.max_step_levels)
        strong[1:] |= find_long_steps(steps, options.max_step_levels, 255)
        if not cv2.hasNonZero(seeds):
            continue
        ramps = cv2.morphologyEx(seeds, cv2.MORPH_OPEN, make_kernel(3, 1))  # a shadow, or blurred text
        seeds = cv2.subtract(seeds, cv2.dilate(ramps, make_kernel(5, length)))
        any_steps = cv2.inRange(steps, np.array(1), np.array(255))
        continuous = cv2.morphologyEx(any_steps, cv2.MORPH_CLOSE, make_kernel(1, 9))
        faint[1:] |= cv2.min(cv2.dilate(seeds, make_kernel(1, length * 3 // 4 | 1)), continuous)
    if not cv2.hasNonZero(strong):
        return faint
    return cv2.subtract(faint, cv2.dilate(strong, make_kernel(2 * options.ringing_radius_px + 1, length)))
