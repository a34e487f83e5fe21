"""Classify the elements that have no exact match: edited, restyled, moved, added or removed."""

import cv2
import numpy as np

from dsh_vision.diff.boxes import ZERO_OFFSET, get_chebyshev_distance, get_offset, pad_box
from dsh_vision.diff.classification.components import classify_partial_edit
from dsh_vision.diff.classification.pairing import pair_elements
from dsh_vision.diff.classification.styles import (
    detect_color_change,
    detect_font_change,
    differ_in_shape,
    is_subpixel_shift,
)
from dsh_vision.diff.displacement import Displacement
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, HAIRLINE_PX
from dsh_vision.diff.pixel_comparator import CropPair
from dsh_vision.diff.segmented_image import Element, SegmentedImage, crop_both, get_core_box
from dsh_vision.diff.text import Reading, locate_edit, normalize_text
from dsh_vision.diff.tolerance import get_mean_color_distance
from dsh_vision.diff.types import (
    HIGH_CONFIDENCE,
    Alignment,
    BoxPair,
    ChangeCandidate,
    DiffContext,
    Matches,
)
from dsh_vision.diff.verification import has_evidence
from dsh_vision.geometry import Box, get_area, intersect_boxes, translate_box
from dsh_vision.segmentation.box_arrays import stack_boxes


def classify_elements(context: DiffContext, alignment: Alignment) -> tuple[list[ChangeCandidate], list[Displacement]]:
    """Return the changes of the elements, and the displacement of each whose position is known in both images."""
    before, after, reader = context.before, context.after, context.reader
    candidates, alignment = _match_recolored_elements(context, alignment)
    forward, backward = alignment
    displacements = [
        Displacement(element.box, forward.exact[element]) for element in before.elements if element in forward.exact
    ]
    reader.prefetch_boxes((matches.image, element.box) for matches in alignment for element in matches.unmatched)
    pairs, old, new = pair_elements(context, alignment)
    # An approximate match has a counterpart, even if noise has kept that from being segmented as an element.
    pairs += [
        BoxPair(element.box, after.clip_box(translate_box(element.box, *offset)), offset)
        for element in old
        if (offset := forward.approximate.get(element))
    ]
    pairs += [
        BoxPair(before.clip_box(translate_box(element.box, *offset)), element.box, offset.inverse)
        for element in new
        if (offset := backward.approximate.get(element))
    ]
    for pair in pairs:
        candidate, displacement = _classify_pair(context, pair)
        candidates += filter(None, [candidate])
        displacements += filter(None, [displacement])
    candidates += [
        ChangeCandidate("removed", element.box, None, old_reading=reader.read_box(before, element.box))
        for element in old
        if _is_missing(context, element, forward, after)
    ]
    candidates += [
        ChangeCandidate("added", None, element.box, new_reading=reader.read_box(after, element.box))
        for element in new
        if _is_missing(context, element, backward, before)
    ]
    return candidates, displacements


def _match_recolored_elements(context: DiffContext, alignment: Alignment) -> tuple[list[ChangeCandidate], Alignment]:
    """Match the elements whose shape is unchanged. They need no recognition, which makes a theme change fast."""
    forward, backward = alignment
    old_exact, new_exact = dict(forward.exact), dict(backward.exact)
    candidates: list[ChangeCandidate] = []
    new = sorted(backward.unmatched, key=lambda element: element.box.top)
    boxes = stack_boxes(element.box for element in new)
    tops = boxes[:, 1].copy()
    for element in forward.unmatched:
        offset = forward.approximate.get(element) or forward.field.predict_offset(element.box)
        target = translate_box(element.box, *offset)
        start, end = np.searchsorted(tops, target.top + np.array([-ANTIALIASING_MARGIN_PX, ANTIALIASING_MARGIN_PX + 1]))
        is_same_box = np.abs(boxes[start:end] - target).max(axis=1) <= ANTIALIASING_MARGIN_PX
        available = [
            other
            for other in (new[start + index] for index in np.flatnonzero(is_same_box))
            if other not in new_exact
            and get_chebyshev_distance(backward.approximate.get(other, offset.inverse), offset.inverse) <= 1
        ]
        if available and _has_same_shape(context, element, target):
            old_exact[element], new_exact[available[0]] = offset, offset.inverse
            candidates += filter(None, [detect_color_change(context, BoxPair(element.box, target, offset))])
    return candidates, Alignment(forward._replace(exact=old_exact), backward._replace(exact=new_exact))


def _has_same_shape(context: DiffContext, element: Element, target: Box) -> bool:
    if context.after.clip_box(target) != target:
        return False
    distance = cv2.norm(element.foreground, context.after.extract_foreground(target), cv2.NORM_INF)
    return distance < context.options.styles.min_shape_difference_levels


def _classify_pair(context: DiffContext, pair: BoxPair) -> tuple[ChangeCandidate | None, Displacement | None]:
    """Return what changed about `pair` other than its position and, unless its text changed, its displacement."""
    before, after, tolerance, options = context.before, context.after, context.tolerance, context.options.classification
    if tolerance.is_lossy and not tolerance.is_rescaled:
        pair = _equalize_boxes(context, pair)
    old, new = context.reader.read_box(before, pair.before), context.reader.read_box(after, pair.after)
    if old.text and normalize_text(old.text) == normalize_text(new.text):
        offset = get_offset(_locate_core(before, pair.before), _locate_core(after, pair.after))
        if get_chebyshev_distance(offset, pair.offset) > 1:
            pair = pair._replace(offset=offset)

    def get_displacement(tolerance_px: int) -> Displacement:
        has_moved = get_chebyshev_distance(pair.offset, ZERO_OFFSET) > tolerance_px
        return Displacement(pair.before, pair.offset if has_moved else ZERO_OFFSET)

    crops = crop_both(before.expand_box(pair.union, 1), pair.offset, before, after)
    if crops is None or tolerance.are_equal(*crops):
        return None, get_displacement(0)
    if partial := classify_partial_edit(context, pair, old, new):
        return partial, None
    confidence = min(old.confidence, new.confidence)
    is_line = pair.union.height < options.max_text_line_heights * before.line_height
    is_legible = is_line or confidence > options.min_picture_text_confidence
    if old.text and new.text and is_legible and _is_text_changed(context, pair, old, new, crops):
        return ChangeCandidate("text", pair.before, pair.after, old, new, confidence=confidence), None
    if (old.text and new.text) or ((old.text or new.text) and not differ_in_shape(context, pair)):
        font_change = detect_font_change(context, pair)
        candidate = detect_color_change(context, pair) or font_change
        # A different font shifts the core box although the element has not moved.
        return candidate, get_displacement(pair.after.height if font_change else 1)
    if not tolerance.are_different(*crops) or is_subpixel_shift(context, pair):
        return None, get_displacement(1)
    redrawn = ChangeCandidate("restyled", pair.before, pair.after, old, new, confidence=HIGH_CONFIDENCE)
    return detect_color_change(context, pair) or redrawn, get_displacement(1)


def _equalize_boxes(context: DiffContext, pair: BoxPair) -> BoxPair:
    """Use the same box in both images if their pixels nearly agree: noise can change an element's box."""
    tolerance, options = context.tolerance, context.options.classification
    box = context.before.clip_box(pair.union)
    crops = crop_both(box, pair.offset, context.before, context.after)
    if not crops or tolerance.get_distance(*crops).max() > options.max_same_box_noise_ratio * tolerance.noise_levels:
        return pair
    if box.height > options.max_same_box_height_ratio * min(pair.before.height, pair.after.height):
        # One of the boxes includes the edge of its button.
        intersection = intersect_boxes(pair.before, translate_box(pair.after, *pair.offset.inverse))
        box = intersection if get_area(intersection) else box
    return BoxPair(box, context.after.clip_box(translate_box(box, *pair.offset)), pair.offset)


def _locate_core(image: SegmentedImage, box: Box) -> Box:
    return translate_box(get_core_box(image.extract_foreground(box)), box.left, box.top)


def _is_text_changed(context: DiffContext, pair: BoxPair, old: Reading, new: Reading, crops: CropPair) -> bool:
    """Return whether the readings differ and, for a difference in punctuation or case, the pixels confirm it."""
    tolerance, options = context.tolerance, context.options.classification
    if old.text == new.text:
        return False
    shorter, longer = sorted((normalize_text(old.text), normalize_text(new.text)), key=len)
    if shorter in longer and is_subpixel_shift(context, pair):  # an icon was read as a character in one image
        return False
    differ_in_words = shorter != longer
    is_confident = min(old.confidence, new.confidence) > options.min_unverified_confidence
    if differ_in_words and is_confident and not tolerance.is_marginal(*crops):
        return True
    if tolerance.is_lossy:
        old_box, new_box = (pad_box(box, ANTIALIASING_MARGIN_PX, 0) for box in locate_edit(old, new))
        return old.text.replace(" ", "") != new.text.replace(" ", "") and (
            has_evidence(context.comparator, context.before, context.after, old_box, pair.offset)
            or has_evidence(context.comparator, context.after, context.before, new_box, pair.offset.inverse)
        )
    if differ_in_words:
        return bool(tolerance.find_changed_pixels(*crops).any())
    is_same_color = get_mean_color_distance(*crops) < options.min_recolored_mean_levels
    return tolerance.is_localized(*crops) or (is_same_color and tolerance.are_different(*crops))


def _is_missing(context: DiffContext, element: Element, matches: Matches, target: SegmentedImage) -> bool:
    """Return whether `element` is absent from `target`. Noise alone can make a border fragment an element."""
    source = matches.image
    if element in matches.approximate:
        return False
    thickness = min(element.box.width, element.box.height)
    if context.reader.read_box(source, element.box).text and thickness > HAIRLINE_PX:
        return True
    box = source.expand_box(element.box, ANTIALIASING_MARGIN_PX)
    offsets = matches.field.rank_offsets(box)
    is_icon = thickness >= source.line_height / 2 and not context.tolerance.is_rescaled
    if is_icon and (len(offsets) > 1 or not get_area(target.clip_box(translate_box(box, *offsets[0])))):
        return True
    crop_pairs = filter(None, (crop_both(box, offset, source, target) for offset in offsets))
    return all(context.tolerance.are_different(*crops) for crops in crop_pairs)
