"""Differences in color and font between two elements with the same text."""

import cv2
import numpy as np

from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, MAX_STRIPE_LEVELS
from dsh_vision.diff.segmented_image import SegmentedImage, clip_to_both, crop_both, get_core_box
from dsh_vision.diff.tolerance import VISIBLE_LEVELS, get_color_distance, get_neighborhood_excess
from dsh_vision.diff.types import MEDIUM_CONFIDENCE, BoxPair, ChangeCandidate, DiffContext
from dsh_vision.geometry import Box, get_area, translate_box
from dsh_vision.images.operations import Floats, Pixels, crop
from dsh_vision.segmentation.foreground import extract_foreground

_MIN_EQUAL_COLUMN_RATIO = 0.25
_MIN_PEAK_STRENGTH_RATIO = 0.95  # of the strongest foreground pixel


def format_color_change(old: Pixels, new: Pixels) -> str:
    return " -> ".join("#" + bytes(int(level) for level in color).hex() for color in (old, new))


def detect_color_change(context: DiffContext, pair: BoxPair) -> ChangeCandidate | None:
    """Detect a change of the background color of `pair` or, failing that, of its foreground color."""
    before, after, tolerance, options = context.before, context.after, context.tolerance, context.options.styles
    old, new = before.get_background_color(pair.before), after.get_background_color(pair.after)
    if get_color_distance(old, new) > tolerance.background_levels:
        if _has_moved_across_stripes(context, pair, old, new):
            return None
        return ChangeCandidate(
            "restyled",
            pair.before,
            pair.after,
            description=format_color_change(old, new),
            has_changed_surface=True,
            offset=pair.offset,
        )
    if tolerance.is_lossy and pair.before.height < options.min_lossy_color_height_px:
        return None
    if _is_partly_equal(context, pair):
        return None  # the residual stage reports the component that differs
    old_color, old_sum = _measure_foreground(before, pair.before, old)
    new_color, new_sum = _measure_foreground(after, pair.after, new)
    # Thin strokes never reach their full color, so hue is measured on the sums, which anti-aliasing preserves.
    hue = np.abs(old_sum / np.abs(old_sum).max() - new_sum / np.abs(new_sum).max()).max()
    weight = abs(np.log(np.abs(old_sum).sum() / np.abs(new_sum).sum()))
    factor = options.lossy_tolerance_ratio if tolerance.is_lossy else 1
    factor = options.rescaled_tolerance_ratio if tolerance.is_rescaled else factor
    if (
        get_color_distance(old_color, new_color) > options.min_color_difference_levels * factor
        and max(hue / options.min_hue_difference_ratio, weight / options.min_weight_difference_ratio) > factor
    ):
        description = format_color_change(old_color, new_color)
        return ChangeCandidate("restyled", pair.before, pair.after, description=description)
    return None


def detect_font_change(context: DiffContext, pair: BoxPair) -> ChangeCandidate | None:
    """Detect a change of font size, weight or shape, as opposed to different anti-aliasing."""
    tolerance, options = context.tolerance, context.options.styles
    if tolerance.is_rescaled:
        return None
    is_reshaped = differ_in_shape(context, pair)
    if tolerance.is_lossy and not is_reshaped:
        return None  # noise affects the measurements below
    # Underlines are removed, because they would increase the weight.
    old, new = (
        extract_foreground(context.before.pixels, pair.before).intensity,
        extract_foreground(context.after.pixels, pair.after).intensity,
    )
    old_core, new_core = get_core_box(old), get_core_box(new)
    width_change, height_change = new_core.width - old_core.width, new_core.height - old_core.height
    size_ratio = new_core.width / max(1, old_core.width)
    old_weight, new_weight = (values[values > options.max_noise_foreground_levels].sum() for values in (old, new))
    weight_ratio = float(new_weight / max(1, old_weight))
    bold_ratio = options.min_lossy_bold_weight_ratio if tolerance.is_lossy else options.min_bold_weight_ratio
    is_resized = abs(width_change) > options.min_width_difference_px
    if (
        is_resized
        and height_change * width_change > 0
        and abs(weight_ratio / size_ratio**2 - 1) < options.max_font_size_weight_error_ratio
    ):
        description = f"{'larger' if width_change > 0 else 'smaller'} type"
    elif not 1 / bold_ratio < weight_ratio < bold_ratio and abs(height_change) <= 1:
        description = f"{'heavier' if weight_ratio > 1 else 'lighter'} type"
    elif is_resized or is_reshaped:
        description = ""
    else:
        return None
    return ChangeCandidate("restyled", pair.before, pair.after, description=description, confidence=MEDIUM_CONFIDENCE)


def differ_in_shape(context: DiffContext, pair: BoxPair) -> bool:
    """Return whether the blurred foregrounds differ by more than a subpixel shift, as with an added underline."""
    options = context.options.styles
    box = clip_to_both(pair.union, pair.offset, context.before, context.after)
    if not get_area(box):
        return True
    old, new = (
        cv2.GaussianBlur(image.extract_foreground(image_box), (0, 0), options.shape_blur_sigma_px)
        for image, image_box in ((context.before, box), (context.after, translate_box(box, *pair.offset)))
    )
    return bool(get_neighborhood_excess(old, new).max() > options.min_shape_difference_levels)


def is_subpixel_shift(context: DiffContext, pair: BoxPair) -> bool:
    """Return whether `pair` has moved sideways and kept its shape. A fractional offset changes its anti-aliasing."""
    return bool(pair.offset.dx) and not differ_in_shape(context, pair)


def _is_partly_equal(context: DiffContext, pair: BoxPair) -> bool:
    """Return whether a substantial part of the foreground columns of `pair` is equal in both images."""
    crops = crop_both(pair.before, pair.offset, context.before, context.after)
    if context.tolerance.is_rescaled or not crops:
        return False
    has_foreground = np.ptp(crops[0], axis=0).max(axis=1) > VISIBLE_LEVELS
    is_equal = context.tolerance.get_distance(*crops).max(axis=0) <= context.tolerance.noise_levels
    equal_count = np.count_nonzero(has_foreground & is_equal)
    return bool(equal_count > max(pair.before.height, _MIN_EQUAL_COLUMN_RATIO * np.count_nonzero(has_foreground)))


def _has_moved_across_stripes(context: DiffContext, pair: BoxPair, old: Pixels, new: Pixels) -> bool:
    """Return whether the background changed from `old` to `new` only because stripes or a gradient stayed fixed."""
    if abs(pair.offset.dy) <= ANTIALIASING_MARGIN_PX or get_color_distance(old, new) >= MAX_STRIPE_LEVELS:
        return False
    return any(
        image.clip_box(box) == box
        and get_color_distance(image.get_background_color(box), color) <= context.tolerance.background_levels
        for image, box, color in ((context.before, pair.after, new), (context.after, pair.before, old))
    )


def _measure_foreground(image: SegmentedImage, box: Box, background: Pixels) -> tuple[Pixels, Floats]:
    """Return the color of the strongest foreground in `box`, and the per-channel sum of `box` minus `background`."""
    colors = crop(image.pixels, image.expand_box(box, 1)).reshape(-1, 3)
    foreground = colors.astype(np.int64) - background
    strengths = np.abs(foreground).sum(axis=1)
    peak_color = np.median(colors[strengths >= _MIN_PEAK_STRENGTH_RATIO * strengths.max()], axis=0)
    return peak_color, foreground.sum(axis=0) + 1e-6
