"""Anchors: elements that occur exactly once in each image. They give the initial offsets and the noise level."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.diff.boxes import Offset, get_offset
from dsh_vision.diff.displacement import Displacement, DisplacementField
from dsh_vision.diff.options import HAIRLINE_PX, AnchorOptions, DiffOptions
from dsh_vision.diff.pixel_comparator import CropPair
from dsh_vision.diff.segmented_image import Element, SegmentedImage, crop_both
from dsh_vision.diff.tolerance import Tolerance, get_mean_color_distance
from dsh_vision.diff.types import Anchor
from dsh_vision.geometry import get_overlap_ratio, translate_box
from dsh_vision.images.operations import Floats, Ints, crop

_DESCRIPTOR_SIZE_PX = 48, 6
_DESCRIPTOR_MEAN_RATIO = 0.9  # subtracting the whole mean would give a solid shape a zero descriptor
_DESCRIPTOR_EPSILON = 1e-4
_MIN_TEMPLATE_CORRELATION = 0.88
_TEMPLATE_SEARCH_RADIUS_PX = 3
_MAX_BLANK_CONTRAST_LEVELS = 8


class _Descriptors(NamedTuple):
    vectors: Floats  # a unit vector for each element
    sizes: Ints  # the height and width of each element's core


def find_anchors(
    before: SegmentedImage, after: SegmentedImage, is_lossy: bool, is_rescaled: bool, options: DiffOptions
) -> tuple[list[Anchor], Tolerance]:
    """Return the reliable anchors, and the tolerance that their differences call for."""
    anchor_options = options.anchors
    anchors = list(_match_unique_elements(before.elements, after.elements, anchor_options))
    tolerance = Tolerance()

    def get_matched_crops() -> list[CropPair]:
        crops = (crop_both(anchor.before.box, anchor.offset, before, after) for anchor in anchors)
        return [
            pair for pair in crops if pair and get_mean_color_distance(*pair) < anchor_options.max_same_color_levels
        ]

    # A lossless file can hold pixels that have been through a lossy codec.
    differs = [not tolerance.are_equal(*crops) for crops in get_matched_crops()]
    max_count = max(anchor_options.min_noisy_anchor_count, anchor_options.min_noisy_anchor_ratio * len(differs))
    # Photos and gradients look noisy too, but leave most anchors exactly equal.
    is_noisy = (before.is_noisy or after.is_noisy) and 2 * sum(differs) >= len(differs)
    if is_lossy or is_rescaled or is_noisy or sum(differs) > max_count:
        # Noise can shift an element's core box by a pixel.
        anchors = [
            anchor._replace(offset=refine_offset(anchor.before, anchor.offset, before, after) or anchor.offset)
            for anchor in anchors
        ]
        tolerance = Tolerance.estimate(get_matched_crops(), is_rescaled)
    forward = DisplacementField(
        before, [Displacement(anchor.before.box, anchor.offset) for anchor in anchors], options.displacement
    )
    backward = DisplacementField(
        after, [Displacement(anchor.after.box, anchor.offset) for anchor in anchors], options.displacement
    )

    def is_reliable(anchor: Anchor) -> bool:
        return (
            _is_neighbor_consistent(anchor.before, anchor.offset, forward, options)
            and _is_neighbor_consistent(anchor.after, anchor.offset, backward, options)
        ) or _is_distinctive(anchor, before, after, anchor_options)

    return list(filter(is_reliable, anchors)), tolerance


def refine_offset(
    element: Element,
    offset: Offset,
    source: SegmentedImage,
    target: SegmentedImage,
    min_correlation: float = _MIN_TEMPLATE_CORRELATION,
) -> Offset | None:
    """Return the offset near `offset` at which `target` has the shape of `element`, in any colors, or None."""
    window = target.expand_box(translate_box(element.box, *offset), _TEMPLATE_SEARCH_RADIUS_PX)
    box = source.expand_box(element.box, 1)
    if window.width < box.width or window.height < box.height or element.box.height <= HAIRLINE_PX:
        return None
    search_area, template = (
        cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (3, 3), 0)
        for pixels in (crop(target.pixels, window), crop(source.pixels, box))
    )
    _, correlation, _, (x, y) = cv2.minMaxLoc(np.abs(cv2.matchTemplate(search_area, template, cv2.TM_CCOEFF_NORMED)))
    is_match = correlation > min_correlation and np.ptp(search_area) > _MAX_BLANK_CONTRAST_LEVELS
    return get_offset(box, (window.left + x, window.top + y)) if is_match else None


def _is_neighbor_consistent(element: Element, offset: Offset, field: DisplacementField, options: DiffOptions) -> bool:
    """Return whether neighbors share `offset`. Those in another panel count only if there are no others."""
    neighbors = field.find_neighbors(element.box)[1 : 1 + options.anchors.neighbor_count]
    margin = options.displacement.panel_penalty_line_heights / 2
    offsets = [other for distance, other in neighbors if distance < neighbors[0][0] + margin]
    return all(any(abs(other[axis] - offset[axis]) <= 1 for other in offsets) for axis in (0, 1))


def _is_distinctive(anchor: Anchor, before: SegmentedImage, after: SegmentedImage, options: AnchorOptions) -> bool:
    """Return whether `anchor` is a long line that is nearly identical, or has moved with the rest of its card."""
    if anchor.is_ambiguous:
        return False
    is_long = anchor.before.box.width > options.min_distinctive_line_heights * before.line_height
    if is_long and refine_offset(anchor.before, anchor.offset, before, after, options.min_distinctive_correlation):
        return True
    card = before.find_surface(anchor.before.box)
    if card.height > options.max_card_line_heights * before.line_height:
        return False
    siblings = [
        element
        for element in before.elements
        if element is not anchor.before and get_overlap_ratio(element.box, card) == 1
    ]
    moved_count = sum(refine_offset(sibling, anchor.offset, before, after) is not None for sibling in siblings)
    return 2 * moved_count >= len(siblings) > 0


def _match_unique_elements(
    before: Sequence[Element], after: Sequence[Element], options: AnchorOptions
) -> Iterator[Anchor]:
    """Yield the mutual nearest neighbors by shape that pass a ratio test."""
    if not before or not after:
        return
    old, new = _compute_descriptors(before), _compute_descriptors(after)
    backward = _find_best_matches(new, old, options)
    for old_index, (new_index, is_ambiguous) in _find_best_matches(old, new, options).items():
        if new_index in backward and backward[new_index][0] == old_index:
            offset = get_offset(before[old_index].core_box, after[new_index].core_box)
            yield Anchor(before[old_index], after[new_index], offset, is_ambiguous or backward[new_index][1])


def _compute_descriptors(elements: Sequence[Element]) -> _Descriptors:
    thumbnails = [cv2.resize(element.core, _DESCRIPTOR_SIZE_PX, interpolation=cv2.INTER_AREA) for element in elements]
    vectors = np.array(thumbnails, np.float32).reshape(len(elements), -1)
    vectors -= _DESCRIPTOR_MEAN_RATIO * vectors.mean(axis=1, keepdims=True)
    sizes: Ints = np.array([element.core.shape for element in elements], np.int64)
    return _Descriptors(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), sizes)


def _find_best_matches(
    source: _Descriptors, target: _Descriptors, options: AnchorOptions
) -> dict[int, tuple[int, bool]]:
    """Map each `source` index that passes the ratio test to its `target` index and whether the runner-up is close."""
    matches: dict[int, tuple[int, bool]] = {}
    for width in set(source.sizes[:, 1].tolist()):
        rows = np.flatnonzero(source.sizes[:, 1] == width)
        columns = np.flatnonzero(np.abs(target.sizes[:, 1] - width) <= options.size_tolerance_px)
        if len(rows) * len(columns) > options.max_same_width_count**2:
            continue
        distances = np.ones((len(rows), len(columns) + 2), np.float32)  # two extra columns guarantee a runner-up
        distances[:, :-2] -= source.vectors[rows] @ target.vectors[columns].T
        distances[:, :-2][np.abs(source.sizes[rows, :1] - target.sizes[columns, 0]) > options.size_tolerance_px] = 1
        best, runner_up = np.partition(distances, 1, axis=1)[:, :2].T
        is_short = width < options.min_distinctive_line_heights * source.sizes[rows, 0]
        margin = np.where(is_short, options.subpixel_descriptor_distance, _DESCRIPTOR_EPSILON)
        for row in np.flatnonzero((best < options.max_descriptor_distance) & (runner_up > 2 * best + margin)).tolist():
            is_ambiguous = bool(runner_up[row] < options.ambiguous_descriptor_distance)
            matches[int(rows[row])] = int(columns[distances[row].argmin()]), is_ambiguous
    return matches
