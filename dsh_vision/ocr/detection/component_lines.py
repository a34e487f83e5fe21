"""The `detect_lines` stage: line candidates from connected components."""

from concurrent.futures import Executor
from statistics import median

import cv2

from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.detection.options import CandidateOptions, DetectionOptions
from dsh_vision.ocr.detection.overlaps import select_overlapping, sum_widths
from dsh_vision.ocr.types import Detection, LineCandidate, crop_candidate
from dsh_vision.segmentation.box_arrays import stack_boxes
from dsh_vision.segmentation.line_grouping import estimate_line_height
from dsh_vision.segmentation.segmenter import segment_image


def detect_lines(pixels: Pixels, pool: Executor, options: DetectionOptions) -> Detection | None:
    """Detect the lines of RGB `pixels`. Return None if the image is a photo."""
    segmentation = segment_image(pixels, pool, options.segmentation)
    if segmentation is None:
        return None
    candidates = [crop_candidate(pixels, box) for box in segmentation.lines]
    in_pictures = select_overlapping(candidates, segmentation.pictures, options.candidates.min_picture_overlap_ratio)
    discarded = {candidate for candidate in in_pictures if not candidate.is_crisp}
    discarded_boxes = [candidate.box for candidate in candidates if candidate in discarded]
    candidates = _remove_watermarks([line for line in candidates if line not in discarded], options)
    reference = _remove_faint([line for line in candidates if line not in in_pictures], options.candidates)
    if sum_widths(reference) <= options.candidates.min_reference_width_ratio * sum_widths(candidates):
        reference = candidates  # a window on a wallpaper
    line_height = estimate_line_height(stack_boxes(candidate.box for candidate in reference))
    return Detection(
        pixels,
        _remove_border_fragments(candidates, reference, line_height, options.candidates),
        line_height,
        is_component_based=True,
        reference_candidates=reference,
        separators=segmentation.separators,
        pictures=segmentation.pictures,
        discarded_boxes=discarded_boxes,
        is_noisy=segmentation.is_noisy,
    )


def _remove_faint(candidates: list[LineCandidate], options: CandidateOptions) -> list[LineCandidate]:
    highest_contrasts = sorted(candidate.contrast for candidate in candidates)[-5:]
    min_contrast = options.min_reference_contrast_ratio * min(highest_contrasts, default=0)
    return [candidate for candidate in candidates if candidate.contrast > min_contrast]


def _remove_watermarks(candidates: list[LineCandidate], options: DetectionOptions) -> list[LineCandidate]:
    """Remove the `candidates` that are both faint and slanted."""
    highest_contrast = max((line.contrast for line in candidates), default=0)
    max_contrast = options.redetection.max_watermark_contrast_ratio * highest_contrast
    return [line for line in candidates if line.contrast > max_contrast or not _is_slanted(line, options.candidates)]


def _is_slanted(line: LineCandidate, options: CandidateOptions) -> bool:
    if line.width < line.height:  # a slash
        return False
    moments = cv2.moments(line.intensity)
    return moments["mu11"] ** 2 > options.min_watermark_slant_ratio**2 * moments["mu20"] * moments["mu02"]


def _remove_border_fragments(
    candidates: list[LineCandidate], text_lines: list[LineCandidate], line_height: float, options: CandidateOptions
) -> list[LineCandidate]:
    """Remove `candidates` that are thin relative to `line_height` and low in contrast relative to `text_lines`."""
    max_contrast = options.max_fragment_contrast_ratio * median([line.contrast for line in text_lines] or [0])
    max_thickness = options.max_fragment_thickness_line_heights * line_height
    return [line for line in candidates if line.contrast > max_contrast or min(line.width, line.height) > max_thickness]
