"""Frames: the exact rectangle, fill and border of the button, input, badge or card around a box."""

from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import convert_rectangle, make_relative, pad_box
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, DEFAULT_OPTIONS, MAX_STRIPE_LEVELS, FrameOptions
from dsh_vision.diff.tolerance import get_color_distance
from dsh_vision.geometry import Box, expand_box, get_area, intersect_boxes, translate_box
from dsh_vision.images.operations import Pixels, crop, find_spans, get_border_color, get_median_color, get_size


class Frame(NamedTuple):
    box: Box  # including the border
    fill_box: Box
    fill_color: Pixels
    border_color: Pixels  # of the outermost pixels: `fill_color` if there is no border
    is_filled: bool  # `fill_color` contrasts with the background


def find_frame(pixels: Pixels, content: Box, window: Box, tolerance_levels: int, options: FrameOptions) -> Frame | None:
    """Return the frame around `content`, or None unless it ends inside `window` and is separate from its neighbors."""
    size = get_size(pixels)
    window = expand_box(window, 0, size)
    # The left end is enough to seed the fill, and stays inside the frame if the text overflows.
    seed = expand_box(content._replace(right=min(content.right, content.left + 2 * content.height)), 1, size)
    seed = intersect_boxes(seed, window)
    if not get_area(seed):
        return None
    fill_color = get_border_color(crop(pixels, seed))
    if get_color_distance(crop(pixels, seed)[0], fill_color).min() > tolerance_levels:  # a vertical gradient
        fill_color = get_median_color(crop(pixels, seed)[0])
    levels = fill_color.astype(float)
    mask = cv2.inRange(crop(pixels, window), levels - tolerance_levels, levels + tolerance_levels)
    left, top, right, bottom = make_relative(seed, window)
    if not (row := mask[top, left:right]).any():
        return None
    seed_point = left + int(row.argmax()), top
    filled = convert_rectangle(cv2.floodFill(mask, None, seed_point, (1,))[3])
    if (extended := _extend_over_gradient(crop(pixels, window), seed_point, filled, options)) != filled:
        filled, fill_color = extended, crop(pixels, window)[int(extended.center_y), extended.left + 1]
    fill_box = translate_box(filled, window.left, window.top)
    surroundings = pad_box(fill_box, options.max_border_px + 1, options.max_border_px + 1)
    if (
        intersect_boxes(surroundings, window) != surroundings
        or fill_box.height < content.height
        or min(fill_box.width, fill_box.height) < options.min_frame_px
    ):
        return None
    profiles = _get_side_profiles(crop(pixels, surroundings), options.max_border_px + 1)
    left, top, right, bottom = (_measure_border(profile, options) for profile in profiles)
    width = min(top, bottom)  # the horizontal sides are long enough to measure; an adjacent control is no border
    left, right = min(left, width), min(right, width)
    box = Box(fill_box.left - left, fill_box.top - width, fill_box.right + right, fill_box.bottom + width)
    is_filled = all(get_color_distance(profiles[side][-1], fill_color) > MAX_STRIPE_LEVELS for side in (1, 3))
    if not is_filled and _is_grid_cell(pixels, fill_box, options):
        return None
    if is_filled:
        box = _extend_over_attached_parts(pixels, box, profiles[1][-1])
    return Frame(box, fill_box, fill_color, profiles[1][width - 1] if width else fill_color, is_filled)


def _extend_over_gradient(pixels: Pixels, seed_point: tuple[int, int], filled: Box, options: FrameOptions) -> Box:
    """Return the whole fill if `filled` is one band of a vertical gradient, and otherwise `filled`."""
    step = (options.max_gradient_step_levels,) * 3
    mask = np.zeros((len(pixels) + 2, pixels.shape[1] + 2), np.uint8)
    rectangle = cv2.floodFill(pixels.copy(), mask, seed_point, (0,), step, step, 4 | cv2.FLOODFILL_MASK_ONLY)[3]
    extended = convert_rectangle(rectangle)
    has_same_width = abs(extended.width - filled.width) <= ANTIALIASING_MARGIN_PX
    is_band = extended.height > filled.height + ANTIALIASING_MARGIN_PX
    return extended if is_band and (has_same_width or filled.height <= options.min_frame_px) else filled


def _extend_over_attached_parts(pixels: Pixels, box: Box, background: Pixels) -> Box:
    """Extend `box` sideways over the other fills of a split button: those with `background` above and below them."""
    rows = expand_box(Box(0, box.top, pixels.shape[1], box.bottom), ANTIALIASING_MARGIN_PX, get_size(pixels))
    differs = get_color_distance(crop(pixels, rows), background) > MAX_STRIPE_LEVELS
    is_part = (differs.mean(axis=0) > 0.5) & ~differs[0] & ~differs[-1]
    is_part[box.left : box.right] = True
    left, right = next(span for span in find_spans(is_part).tolist() if span[1] >= box.right)
    return box._replace(left=left, right=right)


def _get_side_profiles(pixels: Pixels, depth: int) -> list[Pixels]:
    """Return the colors of the outer `depth` lines at the left, top, right and bottom, from the inside outward."""
    profiles = []
    for side in pixels.swapaxes(0, 1), pixels, pixels.swapaxes(0, 1)[::-1], pixels[::-1]:
        length = side.shape[1]
        middle = side[depth - 1 :: -1, 2 * length // 5 : 3 * length // 5 + 1]
        profiles.append(get_median_color(middle.swapaxes(0, 1)))
    return profiles


def _measure_border(profile: Pixels, options: FrameOptions) -> int:
    """Return the number of lines of `profile` that have the color of the first, or 0 if that is the background."""
    is_same = get_color_distance(profile, profile[0]) <= options.max_border_shading_levels
    width = int(np.argmin(is_same))
    is_step = width and get_color_distance(profile[width - 1], profile[width]) > options.max_border_shading_levels
    return width if is_step else 0


def _is_grid_cell(pixels: Pixels, fill_box: Box, options: FrameOptions) -> bool:
    """Return whether lines continue past the corners of `fill_box` on both axes. In a button group, only one does."""
    distance, limit = options.max_border_px + 1, options.max_border_shading_levels

    def continues_sideways(pixels: Pixels, left: int, top: int, right: int, bottom: int) -> bool:
        return any(
            get_color_distance(pixels[y, x], pixels[y, (left + right) // 2]) <= limit
            and get_color_distance(pixels[y, x], pixels[inner_y, x]) > limit / 2
            for y, inner_y in ((top - 1, top + options.max_border_px), (bottom, bottom - 1 - options.max_border_px))
            for x in (left - distance, right + distance - 1)
        )

    left, top, right, bottom = fill_box
    return continues_sideways(pixels, *fill_box) and continues_sideways(pixels.swapaxes(0, 1), top, left, bottom, right)


def find_control_box(pixels: Pixels, label: Box, options: FrameOptions = DEFAULT_OPTIONS.frames) -> Box | None:
    """Return the box of the button, input or badge that has the text `label`, in a lossless or a lossy image."""
    window = pad_box(get_control_window(label, options), pixels.shape[1] // 3, 0)
    frame = find_frame(pixels, label, window, options.max_border_shading_levels, options)
    return frame.box if frame else None


def get_control_window(content: Box, options: FrameOptions) -> Box:
    """Return the area in which the frame of a control with the label `content` must end."""
    height = max(content.height, options.min_label_height_px)
    x_margin, y_margin = options.max_control_x_padding_label_heights, options.max_control_y_padding_label_heights
    return pad_box(content, round(x_margin * height), round(y_margin * height))
