"""A second segmentation of the candidates that recognition did not explain.

Geometry proposes other boxes, and a proposal is accepted only if the recognizer is certain of its text.
"""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np

from dsh_vision.geometry import Box, expand_box, get_area, get_overlap_ratio, translate_box
from dsh_vision.images.operations import Pixels, crop, find_spans, get_median_color, get_size, make_kernel
from dsh_vision.ocr.postprocessing.options import ResegmentationOptions
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import RecognizedLine, crop_candidate
from dsh_vision.segmentation.box_arrays import (
    find_pairs_between,
    find_touching_pairs,
    get_heights,
    label_clusters,
    stack_boxes,
)
from dsh_vision.segmentation.contours import find_components
from dsh_vision.segmentation.rows import get_bounding_box
from dsh_vision.unicode_scripts import CJK, SCRIPT_MODEL_LETTER


def merge_split_characters(
    lines: list[RecognizedLine], pixels: Pixels, recognizer: Recognizer, options: ResegmentationOptions
) -> list[RecognizedLine]:
    """Replace the stacked components of a few large Chinese characters, such as 品, with one line."""
    parts = [line for line in lines if line.is_crisp and line.width < options.max_part_aspect_ratio * line.height]
    boxes = stack_boxes(line.box for line in parts)
    padding = np.ceil(get_heights(boxes)[:, None] * options.max_part_gap_line_heights / 2).astype(int)
    labels = label_clusters(len(parts), *find_touching_pairs(boxes + padding * np.array([-1, -1, 1, 1])))
    clusters: dict[int, list[RecognizedLine]] = defaultdict(list)
    for label, line in zip(labels.tolist(), parts, strict=True):
        clusters[label].append(line)
    selected = [cluster for cluster in clusters.values() if _is_split_text(cluster, options)]
    results = recognizer.recognize([crop_candidate(pixels, get_bounding_box(cluster)) for cluster in selected])
    for cluster, result in zip(selected, results, strict=True):
        if CJK.search(result.text) and result.confidence > options.min_confidence:
            lines = [line for line in lines if line not in cluster] + [result]
    return lines


def _is_split_text(cluster: list[RecognizedLine], options: ResegmentationOptions) -> bool:
    if len(cluster) < 2 or not any(CJK.search(line.text) for line in cluster):
        return False
    box = get_bounding_box(cluster)
    is_uncertain = any(line.confidence < options.min_confidence for line in cluster)
    return is_uncertain and box.width > options.min_merged_aspect_ratio * box.height


def attach_detached_marks(
    lines: list[RecognizedLine], pixels: Pixels, recognizer: Recognizer, options: ResegmentationOptions
) -> list[RecognizedLine]:
    """Extend each line over the vowel and tone marks that were detected apart from it, as in Thai."""
    bases = [
        line
        for line in lines
        if line.foreground and len(SCRIPT_MODEL_LETTER.findall(line.text)) >= options.min_label_char_count
    ]
    if not bases:
        return lines
    windows = stack_boxes(line.box for line in bases)
    windows += np.ceil(get_heights(windows)[:, None] * options.max_mark_gap_line_heights).astype(int) * [0, -1, 0, 1]
    owners: dict[RecognizedLine, RecognizedLine] = {}
    for base_index, index in zip(*find_pairs_between(windows, stack_boxes(line.box for line in lines)), strict=True):
        base, line = bases[base_index], lines[index]
        is_text = len(line.chars) >= options.min_label_char_count and line.mean_confidence > options.min_confidence
        if line.width < base.width and line.height <= base.height and not is_text and base not in owners:
            owners[line] = base
    groups: dict[RecognizedLine, list[RecognizedLine]] = defaultdict(list)
    for mark, base in owners.items():
        groups[base].append(mark)
    boxes = (get_bounding_box([base, *marks]) for base, marks in groups.items())
    results = recognizer.recognize([crop_candidate(pixels, box) for box in boxes])
    for (base, marks), result in zip(groups.items(), results, strict=True):
        if len(result.chars) > len(base.chars) or result.mean_confidence > base.mean_confidence:
            lines = [line for line in lines if line is not base and line not in marks] + [result]
    return lines


def find_text_in_icons(
    lines: list[RecognizedLine], pixels: Pixels, recognizer: Recognizer, options: ResegmentationOptions
) -> list[RecognizedLine]:
    """Add the captions and the badge labels that were detected as part of an icon."""
    line_height = recognizer.line_height
    proposals: list[tuple[RecognizedLine, Box]] = []
    for line in lines:
        is_icon = line.icon_probability > options.min_icon_probability
        if line.foreground and is_icon and 1 < line.height / line_height < options.max_icon_height_line_heights:
            boxes = [*_find_captions(line, line_height, options), *_find_badge_labels(line.box, pixels, options)]
            proposals += [(line, box) for box in boxes if box.height > options.min_label_line_heights * line_height]
    results = recognizer.recognize([crop_candidate(pixels, box) for _, box in proposals])
    for (source, box), result in zip(proposals, results, strict=True):
        is_count = result.text.rstrip("+").isdigit() and result.confidence > options.min_count_confidence
        if is_count or (
            len(result.chars) >= options.min_label_char_count and result.confidence > options.min_confidence
        ):
            others = [line for line in lines if line is not source]
            is_duplicate = any(
                get_overlap_ratio(box, other.box) > options.min_duplicate_overlap_ratio for other in others
            )
            lines = lines if is_duplicate else [*others, result]
    return lines


def _find_captions(line: RecognizedLine, line_height: float, options: ResegmentationOptions) -> Iterator[Box]:
    """Yield each wide band of foreground rows, if `line` has several."""
    is_stroke: Pixels = line.intensity > options.min_stroke_intensity
    bands = find_spans(is_stroke.any(axis=1)).tolist()
    for top, bottom in bands if len(bands) > 1 else ():
        left, _, width, height = cv2.boundingRect(is_stroke[top:bottom].view(np.uint8))
        if (
            width > options.min_caption_aspect_ratio * height
            and height < options.max_caption_line_heights * line_height
        ):
            yield translate_box(Box(left, top, left + width, bottom), line.box.left, line.box.top)


def _find_badge_labels(box: Box, pixels: Pixels, options: ResegmentationOptions) -> Iterator[Box]:
    """Yield the box of what each convex shape of a saturated color encloses."""
    box = expand_box(box, 2, get_size(pixels))
    colors = crop(pixels, box)
    chroma: Pixels = np.ptp(colors, axis=2)
    if chroma.max() < options.min_badge_chroma_levels:
        return
    contours, boxes = find_components((chroma > chroma.max() // 2).view(np.uint8))
    for contour, (left, top, right, bottom) in zip(contours, boxes.tolist(), strict=True):
        area = cv2.contourArea(contour)
        if bottom - top < options.min_badge_height_px or area < options.min_badge_fill_ratio * get_area(
            Box(left, top, right, bottom)
        ):
            continue
        interior: Pixels = np.zeros_like(chroma)
        cv2.fillPoly(interior, [cv2.convexHull(contour)], (1,))
        interior = cv2.erode(interior, make_kernel(5, 5), borderValue=(0,))
        if not interior.any():
            continue
        fill = get_median_color(colors[interior > 0])
        distance: Pixels = np.abs(colors.astype(np.int16) - fill).max(axis=2) * interior
        is_label: Pixels = distance > max(options.min_badge_chroma_levels, distance.max()) // 3
        x, y, width, height = cv2.boundingRect(is_label.view(np.uint8))
        yield translate_box(Box(x, y, x + width, y + height), box.left, box.top)
