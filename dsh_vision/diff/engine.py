"""The orchestrator: runs the comparison stages in order."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from dsh_vision.diff.boxes import get_chebyshev_distance, scale_box
from dsh_vision.diff.classification.classifier import classify_changes
from dsh_vision.diff.debug import label_candidates, label_elements, label_matches, label_regions, record_stage
from dsh_vision.diff.grouping.edits import group_changes, sort_changes
from dsh_vision.diff.labels import add_nearest_label
from dsh_vision.diff.local.explanation import LocalChanges, explain_local_changes
from dsh_vision.diff.matching.alignment import align_elements
from dsh_vision.diff.matching.anchors import find_anchors
from dsh_vision.diff.matching.noise import create_comparator
from dsh_vision.diff.matching.similarity import are_unrelated
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, DEFAULT_OPTIONS, DiffOptions
from dsh_vision.diff.pixel_comparator import PixelComparator, estimate_noise_in_place
from dsh_vision.diff.residual import find_residual_changes
from dsh_vision.diff.row_collapse import CollapsedImage, find_shared_row_ranges
from dsh_vision.diff.segmentation import choose_photo_reduction, downscale_image, segment_pair
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.diff.states import add_role, name_controls
from dsh_vision.diff.text import RecognizePage, TextReader
from dsh_vision.diff.tolerance import Tolerance
from dsh_vision.diff.types import ChangeCandidate, Comparison, DiffContext
from dsh_vision.diff.verification import InPlaceComparison
from dsh_vision.evidence import Change
from dsh_vision.geometry import Box
from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.debug import StageRecorder


def are_equivalent(
    before: Pixels, after: Pixels, ignored_boxes: Sequence[Box], is_lossy: bool, options: DiffOptions = DEFAULT_OPTIONS
) -> bool:
    """Return whether two images have equal sizes and no visible difference in place. This needs no recognition."""
    if before.shape != after.shape:
        return False
    noise_levels = estimate_noise_in_place(before, after, options.pixels) if is_lossy else None
    comparator = PixelComparator(options.pixels, noise_levels, is_sensitive=True)
    return not InPlaceComparison(before, after, ignored_boxes).has_differences(comparator)


def compare_images(
    before: Pixels,
    after: Pixels,
    recognize_page: RecognizePage,
    *,
    ignored_boxes: tuple[Sequence[Box], Sequence[Box]] = ((), ()),
    is_lossy: bool = False,
    preload_models: Callable[[], None] = lambda: None,
    options: DiffOptions = DEFAULT_OPTIONS,
    debug_directory: Path | None = None,
) -> Comparison:
    """Compare two RGB images of shape (height, width, 3).

    `ignored_boxes` holds the boxes of each image to exclude. `is_lossy` states that either file used a lossy codec.
    `preload_models` is called once recognition can become necessary.
    `debug_directory` receives an overlay of each stage's output, and the stage durations.
    """
    max_pixel_count = options.segmentation.max_lossy_photo_pixel_count
    is_reducible = is_lossy and before.shape == after.shape
    reduction = choose_photo_reduction(before, after, max_pixel_count) if is_reducible else 1
    before, after = downscale_image(before, reduction), downscale_image(after, reduction)
    old_ignored, new_ignored = ([scale_box(box, 1 / reduction) for box in boxes] for boxes in ignored_boxes)
    ignored_boxes = old_ignored, new_ignored
    recorder = StageRecorder(debug_directory)
    is_same = are_equivalent(before, after, [*old_ignored, *new_ignored], is_lossy, options)
    record_stage(recorder, "compare_pixels", (before, after))
    if is_same:
        return Comparison("same", [])
    preload_models()

    ranges = find_shared_row_ranges(before, after, options.row_collapse)
    collapsed = CollapsedImage(before, ranges, 0), CollapsedImage(after, ranges, 1)
    record_stage(recorder, "collapse_rows", [image.pixels for image in collapsed])

    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        old, new, scale = segment_pair(collapsed[0].pixels, collapsed[1].pixels, executor, options.segmentation)
        old, new = map(_add_ignored_boxes, (old, new), collapsed, ignored_boxes, strict=True)
        images = old.pixels, new.pixels
        record_stage(recorder, "segment_pair", images, label_elements(old, new))

        reader, boundaries = TextReader(recognize_page, executor), collapsed[0].boundaries
        comparator = PixelComparator(options.pixels)
        context = DiffContext(old, new, Tolerance(), comparator, reader, executor, boundaries, options, reduction)
        is_in_place = before.shape == after.shape and new.scale == 1
        local = explain_local_changes(context) if is_in_place else LocalChanges([])
        candidates = [add_role(context, candidate) for candidate in local.candidates]
        record_stage(recorder, "explain_local_changes", images, label_candidates(candidates))

        if not local.is_complete:
            old, new = (
                replace(image, ignored_boxes=image.ignored_boxes + local.explained_boxes) for image in (old, new)
            )
            remaining = _find_aligned_changes(context._replace(before=old, after=new), is_lossy, scale, recorder)
            if remaining is None:
                return Comparison("unrelated", [])
            candidates += remaining
    if local.candidates:
        candidates = sort_changes(candidates)
    changes = [_export_change(context, candidate, collapsed) for candidate in candidates]
    return Comparison("different" if changes else "same", changes, scale)


def _find_aligned_changes(
    context: DiffContext, is_lossy: bool, scale: float, recorder: StageRecorder
) -> list[ChangeCandidate] | None:
    """Run the stages from `align_elements` on. Return None if the images are unrelated."""
    old, new, options = context.before, context.after, context.options
    images = old.pixels, new.pixels
    anchors, tolerance = find_anchors(old, new, is_lossy, scale != 1, options)
    comparator = create_comparator(old, new, anchors, tolerance, is_lossy, options.pixels)
    context = context._replace(tolerance=tolerance, comparator=comparator)
    if are_unrelated(context, anchors):
        return None
    alignment = align_elements(context, anchors)
    record_stage(recorder, "align_elements", images, label_matches(alignment))

    max_size_error = ANTIALIASING_MARGIN_PX + options.segmentation.max_aspect_error_ratio * new.size[1]
    is_resized = (
        old.original.shape != new.original.shape
        if scale == 1
        else get_chebyshev_distance(old.size, new.size) > max_size_error
    )
    classification = classify_changes(context, alignment, is_resized)
    record_stage(recorder, "classify_changes", images, label_candidates(classification.candidates))

    regions = find_residual_changes(context, alignment, classification)
    record_stage(recorder, "find_residual_changes", images, label_regions(classification.regions + regions, new))

    candidates = group_changes(context, alignment, classification, regions)
    record_stage(recorder, "group_changes", images, label_candidates(candidates))

    candidates = [add_nearest_label(context, each) for each in name_controls(context, alignment, candidates)]
    record_stage(recorder, "name_changes", images, label_candidates(candidates))
    if is_resized:
        candidates.append(ChangeCandidate("resized", old.box, new.box, description="the image", confidence=1))
    return candidates


def _add_ignored_boxes(image: SegmentedImage, collapsed: CollapsedImage, boxes: Sequence[Box]) -> SegmentedImage:
    return replace(image, ignored_boxes=tuple(image.from_original(collapsed.collapse_box(box)) for box in boxes))


def _export_change(
    context: DiffContext, candidate: ChangeCandidate, collapsed: tuple[CollapsedImage, CollapsedImage]
) -> Change:
    """Convert `candidate` to a change with boxes in the coordinates of the input images."""
    before, after = candidate.reported_boxes
    old, new = candidate.old_reading, candidate.new_reading
    return Change(
        kind=candidate.kind,
        before=old.text,
        after=new.text,
        before_box=before
        and scale_box(collapsed[0].restore_box(context.before.to_original(before)), context.reduction),
        after_box=after and scale_box(collapsed[1].restore_box(context.after.to_original(after)), context.reduction),
        confidence=round(min(candidate.confidence, old.confidence, new.confidence), 3),
        how=candidate.description,
        role=candidate.role,
        label=candidate.label,
    )
