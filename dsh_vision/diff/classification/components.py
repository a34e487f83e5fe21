"""Classify a difference in part of an element: one word, a punctuation mark, a status dot."""

from dataclasses import replace

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, Offset, convert_rectangle, format_offset, pad_box
from dsh_vision.diff.classification.styles import format_color_change
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, MAX_STRIPE_LEVELS
from dsh_vision.diff.segmented_image import SegmentedImage, clip_to_both, crop_both
from dsh_vision.diff.text import Reading, select_words
from dsh_vision.diff.tolerance import get_color_distance, get_pixel_distance
from dsh_vision.diff.types import HIGH_CONFIDENCE, LOW_CONFIDENCE, BoxPair, ChangeCandidate, DiffContext
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, crop, get_median_color

_MIN_PEAK_RATIO = 0.9  # of the largest difference, for a pixel to count toward the reported colors


def classify_component(context: DiffContext, pair: BoxPair) -> ChangeCandidate | None:
    """Classify the differing area `pair`. Return None unless it is part of an element in either image."""
    before, after = context.before, context.after
    line = find_line(before, after, pair)
    if not line:
        return None
    old = context.reader.read_box(before, line.before)
    new = context.reader.read_box(after, line.after)
    old_words, new_words = select_words(old, pair.before), select_words(new, pair.after)
    description = _describe_recoloring(context, pair)
    if not description and old.text and new.text and old.text.replace(" ", "") != new.text.replace(" ", ""):
        return ChangeCandidate("text", line.before, line.after, old, new, confidence=HIGH_CONFIDENCE)
    confidence = HIGH_CONFIDENCE if description else LOW_CONFIDENCE
    candidate = ChangeCandidate("restyled", pair.before, pair.after, description=description, confidence=confidence)
    words: Reading = new_words if new_words.text else old_words
    return replace(candidate, old_reading=words, new_reading=words, label="" if words.text == new.text else new.text)


def classify_partial_edit(context: DiffContext, pair: BoxPair, old: Reading, new: Reading) -> ChangeCandidate | None:
    """Detect that part of a line was hidden, shown or moved while the rest stayed in place, in lossless images."""
    before, after = context.before, context.after
    if (
        context.tolerance.is_lossy
        or get_overlap_ratio(min(pair[:2], key=get_area), max(pair[1::-1], key=get_area)) < 0.5
    ):
        return None
    line = clip_to_both(before.expand_box(union_boxes(pair[:2]), 1), ZERO_OFFSET, before, after)
    if not (crops := crop_both(line, ZERO_OFFSET, before, after)):
        return None
    differs = get_pixel_distance(*crops) > context.tolerance.noise_levels
    box = translate_box(convert_rectangle(cv2.boundingRect(differs.view(np.uint8))), line.left, line.top)
    if not get_area(box) or line.width - box.width < line.height / 2:
        return None
    old_words, new_words = select_words(old, box), select_words(new, box)
    has_suffix = line.right - box.right > line.height  # otherwise words were deleted or appended: a text change
    if _is_blank(after, box) and len(old_words.text) > 1 and (has_suffix or len(new.text) <= 1):
        return ChangeCandidate("removed", box, None, old_reading=old_words)
    if _is_blank(before, box) and len(new_words.text) > 1 and (has_suffix or len(old.text) <= 1):
        return ChangeCandidate("added", None, box, new_reading=new_words)
    if old.text.replace(" ", "") == new.text.replace(" ", "") and (offset := _find_translation(context, box)):
        source, target = (intersect_boxes(box, translate_box(box, *shift)) for shift in (offset.inverse, offset))
        return ChangeCandidate("moved", source, target, old_words, old_words, format_offset(offset, after.scale))
    return None


def _is_blank(image: SegmentedImage, box: Box) -> bool:
    return bool(np.ptp(crop(image.pixels, box), axis=(0, 1)).max() <= MAX_STRIPE_LEVELS / 2)


def _find_translation(context: DiffContext, box: Box) -> Offset | None:
    """Return the offset by which the content of `box` has moved inside it, if that explains the difference."""
    old, new = (cv2.cvtColor(crop(image.pixels, box), cv2.COLOR_RGB2GRAY) for image in (context.before, context.after))
    old, new = (
        cv2.absdiff(gray, np.full_like(gray, np.bincount(gray.astype(np.uint8).ravel()).argmax()))
        for gray in (old, new)
    )
    radius = context.after.line_height
    padded = cv2.copyMakeBorder(new, radius, radius, radius, radius, cv2.BORDER_CONSTANT, value=(0,))
    _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(padded, old, cv2.TM_CCORR_NORMED))
    offset = Offset(x - radius, y - radius)
    is_match = correlation > context.options.styles.min_translation_correlation and min(old.max(), new.max()) > 0
    # A shift of one pixel can be the rounding of a glyph position.
    return offset if is_match and max(abs(offset.dx) - 1, abs(offset.dy)) > 0 else None


def find_line(before: SegmentedImage, after: SegmentedImage, pair: BoxPair) -> BoxPair | None:
    """Return the union of the elements of both images that `pair` overlaps, if it covers most of `pair`."""
    boxes = [
        translate_box(element.box, *offset)
        for image, box, offset in ((before, pair.before, (0, 0)), (after, pair.after, pair.offset.inverse))
        for element in image.elements
        if get_area(intersect_boxes(pad_box(element.box, ANTIALIASING_MARGIN_PX, 0), box))
    ]
    if not boxes:
        return None
    line = clip_to_both(union_boxes(boxes), pair.offset, before, after)
    margin = 2 * ANTIALIASING_MARGIN_PX
    is_inside = get_area(line) and get_overlap_ratio(pair.before, pad_box(line, margin, margin)) > 0.5
    return BoxPair(line, translate_box(line, *pair.offset), pair.offset) if is_inside else None


def _describe_recoloring(context: DiffContext, pair: BoxPair) -> str:
    """Return the old and new colors if the shape in `pair` is the same in both images, and otherwise ""."""
    options = context.options.styles
    box: Box = context.before.expand_box(pair.before, ANTIALIASING_MARGIN_PX)
    if not (crops := crop_both(box, pair.offset, context.before, context.after)):
        return ""
    background = context.before.get_background_color(pair.before)
    strengths = [get_color_distance(pixels, background).astype(np.float32) for pixels in crops]
    distance = get_pixel_distance(*crops)
    is_peak = distance >= _MIN_PEAK_RATIO * distance.max()
    old, new = (get_median_color(pixels[is_peak]) for pixels in crops)
    # Where a shape has changed, one image has the background color at the largest difference.
    min_contrast = min(
        _get_contrast(color, background, strength) for color, strength in zip((old, new), strengths, strict=True)
    )
    correlation = cv2.matchTemplate(strengths[0], strengths[1], cv2.TM_CCOEFF_NORMED)[0, 0]
    is_recolored = min_contrast > options.min_recolored_contrast_ratio and correlation > options.min_shape_correlation
    return format_color_change(old, new) if is_recolored else ""


def _get_contrast(color: Pixels, background: Pixels, strength: Pixels) -> float:
    """Return the distance of `color` from `background`, relative to the maximum of `strength`."""
    return float(get_color_distance(color, background) / max(1, strength.max()))
