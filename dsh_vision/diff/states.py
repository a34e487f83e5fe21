"""Name changes by their control, with the networks of `scene.elements`: roles, and the state of toggles."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from dsh_vision.diff.boxes import Offset, find_clusters, make_relative, pad_box
from dsh_vision.diff.labels import find_toggle_label
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX
from dsh_vision.diff.pixel_comparator import CropPair
from dsh_vision.diff.segmented_image import clip_to_both, crop_both
from dsh_vision.diff.text import Reading, count_character_edits
from dsh_vision.diff.tolerance import VISIBLE_LEVELS
from dsh_vision.diff.types import Alignment, ChangeCandidate, DiffContext
from dsh_vision.diff.verification import find_unmatched_pixels, list_search_offsets
from dsh_vision.geometry import Box, contains_center, get_area, get_overlap_ratio, intersect_boxes, translate_box
from dsh_vision.images.operations import crop
from dsh_vision.scene.elements.types import TOGGLE_ROLES, Element

_FRAMED_ROLES = "button", "textbox", "combobox"


def name_controls(
    context: DiffContext, alignment: Alignment, candidates: list[ChangeCandidate]
) -> list[ChangeCandidate]:
    """Replace the `candidates` that a toggle's new state explains with a `state` change, and add roles to the rest."""
    options = context.options.states
    if len(candidates) > options.max_candidate_count or not (context.after.elements and _is_screen(context)):
        return candidates
    result: list[ChangeCandidate] = []
    toggles: list[ChangeCandidate] = []
    for candidate in candidates:
        if not _can_be_toggle(context, candidate):
            result.append(add_role(context, candidate))
            continue
        box = candidate.before or translate_box(candidate.box, *alignment.backward.field.predict_offset(candidate.box))
        offset = _choose_offset(context, alignment, box)
        if not _is_explained(context, box, offset, toggles):
            found = list(_find_toggled(context, box, offset, toggles))
            toggles += found
            result += found
            if not found or not _is_explained(context, box, offset, toggles):
                result.append(add_role(context, candidate))
    return result


def _is_screen(context: DiffContext) -> bool:
    """Return False for a photo that was segmented at a reduced size."""
    return min(context.before.scale, context.after.scale) == 1


def _can_be_toggle(context: DiffContext, candidate: ChangeCandidate) -> bool:
    """Segmentation can join a toggle to its label, and recognition can then read it as one character."""
    old, new = candidate.old_reading.text, candidate.new_reading.text
    max_height = context.options.states.max_toggle_line_heights * context.after.line_height
    if candidate.box.height > max_height or candidate.is_frame:
        return False
    if candidate.kind == "text":
        return count_character_edits(old, new) <= 1 and (old[0], old[-1]) != (new[0], new[-1])
    return candidate.kind == "restyled" or len(old + new) <= 2


def _choose_offset(context: DiffContext, alignment: Alignment, box: Box) -> Offset:
    """Return the offset of the row of `box`. The knob of a switch has an offset of its own."""
    row = pad_box(box, context.options.states.row_context_line_heights * context.before.line_height, 0)

    def get_mean_difference(offset: Offset) -> float:
        crops = crop_both(row, offset, context.before, context.after)
        return cv2.norm(*crops, cv2.NORM_L1) / crops[0].size if crops else float("inf")

    return min(alignment.forward.field.rank_offsets(box), key=get_mean_difference)


def _is_explained(context: DiffContext, box: Box, offset: Offset, toggles: list[ChangeCandidate]) -> bool:
    """Return whether `box` of the earlier image overlaps `toggles` and differs nowhere else."""
    box, margin = context.before.clip_box(box), context.options.states.toggle_margin_px
    parts = [intersect_boxes(pad_box(toggle.before, margin, margin), box) for toggle in toggles if toggle.before]
    if not (parts := list(filter(get_area, parts))):
        return False
    offsets = list_search_offsets([offset], context.comparator)
    mask = find_unmatched_pixels(context.comparator, context.before, context.after, box, offsets)
    for part in parts:
        crop(mask, make_relative(part, box))[:] = 0
    return not mask.any()


def _find_toggled(
    context: DiffContext, box: Box, offset: Offset, known: list[ChangeCandidate]
) -> Iterator[ChangeCandidate]:
    """Yield a change for each toggle at `box` whose state differs, unless it is among `known`."""
    from dsh_vision.scene.elements.classifier import classify_boxes

    before, after, options = context.before, context.after, context.options.states
    # The band has the full width, which gives the parser enough text to estimate the scale.
    band = pad_box(box, before.size[0], options.band_margin_line_heights * before.line_height)
    band = clip_to_both(band, offset, before, after)
    if not (crops := crop_both(band, offset, before, after)):
        return
    toggles = _detect_toggles(context, crops, make_relative(box, band))
    for toggle in toggles:
        old_box = translate_box(toggle.box, band.left, band.top)
        is_known = any(get_overlap_ratio(old_box, other.before or other.box) > 0.5 for other in known)
        if is_known or not get_area(intersect_boxes(old_box, box)):
            continue
        old, new = (classify_boxes(pixels, [toggle.box])[0].states for pixels in crops)
        old_state, new_state = max(old, key=old.__getitem__), max(new, key=new.__getitem__)
        confidence = min(old[old_state], new[new_state])
        if old_state == new_state or confidence < options.min_state_confidence:
            continue
        name = find_toggle_label(context, old_box, [translate_box(each.box, band.left, band.top) for each in toggles])
        yield ChangeCandidate(
            "state",
            old_box,
            after.clip_box(translate_box(old_box, *offset)),
            Reading(name),
            Reading(name),
            description=f"{old_state} -> {new_state}",
            confidence=confidence,
            role=toggle.role,
            label=name,
        )


def _detect_toggles(context: DiffContext, crops: CropPair, area: Box) -> list[Element]:
    """Return the toggles in either of `crops`. The differing shapes in `area` are proposed, beside the parser's."""
    from dsh_vision.scene.elements.classifier import classify_boxes
    from dsh_vision.scene.elements.detection import detect_elements
    from dsh_vision.scene.elements.options import DEFAULT_OPTIONS
    from dsh_vision.segmentation.screen_parser import parse_screen

    options = context.options.states
    toggles = [
        element
        for pixels in crops
        for element in detect_elements(pixels, parse_screen(pixels), [], DEFAULT_OPTIONS.detection)
        if element.role in TOGGLE_ROLES
    ]
    differs = (context.tolerance.get_distance(*crops) > VISIBLE_LEVELS).view(np.uint8)
    for box in find_clusters(differs, ANTIALIASING_MARGIN_PX):
        is_toggle_shaped = (
            box.height >= options.min_toggle_px and 0.8 < box.width / box.height < options.max_aspect_ratio
        )
        if is_toggle_shaped and get_area(intersect_boxes(box, area)):
            old, new = (classify_boxes(pixels, [box])[0].roles for pixels in crops)
            role = max(TOGGLE_ROLES, key=lambda role: old[role] + new[role])
            if (confidence := (old[role] + new[role]) / 2) >= options.min_toggle_confidence:
                toggles.append(Element(role, box, confidence))
    return [
        toggle
        for index, toggle in enumerate(toggles)
        if not any(contains_center(other.box, toggle.box) for other in toggles[:index])
    ]


def add_role(context: DiffContext, candidate: ChangeCandidate) -> ChangeCandidate:
    """Return `candidate` with the role of its frame, if the classifier is confident that it is a control."""
    max_height = context.options.frames.max_control_line_heights * context.after.line_height
    if not candidate.is_frame or candidate.box.height > max_height:
        return candidate
    from dsh_vision.scene.elements.classifier import classify_boxes

    image, box = (context.before, candidate.before) if candidate.before else (context.after, candidate.box)
    roles = classify_boxes(image.pixels, [box])[0].roles
    role = max(_FRAMED_ROLES, key=roles.__getitem__)
    return replace(candidate, role=role) if roles[role] >= context.options.states.min_role_confidence else candidate
