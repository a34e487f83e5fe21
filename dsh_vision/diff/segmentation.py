"""The `segment_pair` stage: find the elements of both images, at a common scale."""

import math
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np

from dsh_vision.diff.options import HAIRLINE_PX, SegmentationOptions
from dsh_vision.diff.segmented_image import Element, SegmentedImage, get_core_box
from dsh_vision.geometry import get_area, translate_box
from dsh_vision.images.classification import is_rendered
from dsh_vision.images.operations import Pixels, crop
from dsh_vision.segmentation.box_arrays import stack_boxes
from dsh_vision.segmentation.components import classify_components
from dsh_vision.segmentation.edges import find_edges
from dsh_vision.segmentation.foreground import extract_foreground
from dsh_vision.segmentation.line_grouping import estimate_line_height, group_lines

_THUMBNAIL_SIZE_PX = 48, 48
_THUMBNAIL_BLUR_PX = 9, 9
_MAX_SAMPLED_SIDE_PX = 512
_MIN_LINE_ASPECT_RATIO = 2
_MIN_LINE_HEIGHT_PX = 6


def segment_pair(
    before: Pixels, after: Pixels, executor: Executor, options: SegmentationOptions
) -> tuple[SegmentedImage, SegmentedImage, float]:
    """Return both images segmented at the smaller of their scales, and the scale of `after` relative to `before`."""
    reduction = choose_photo_reduction(before, after, options.max_photo_pixel_count)

    def segment_reduced(pixels: Pixels, factor: float) -> SegmentedImage:
        image = replace(segment_image(downscale_image(pixels, factor), executor, options), original=pixels)
        if reduction == 1:
            return image
        # Most elements of a photo are fragments of its texture, and recognizing them all would take minutes.
        lines = sorted(select_text_lines(image), key=lambda line: -line.box.width)
        lines = [line for line in lines if line.box.width > options.min_photo_line_aspect_ratio * line.box.height]
        kept = set(lines[: options.max_photo_line_count])
        return replace(image, elements=tuple(filter(kept.__contains__, image.elements)))

    with ThreadPoolExecutor(2) as image_executor:  # not `executor`, on which each of the two tasks waits
        old, new = image_executor.map(lambda pixels: segment_reduced(pixels, reduction), (before, after))
    scale = _estimate_scale(old, new, options)
    if scale > 1:
        new = segment_reduced(after, reduction * scale)
    elif scale < 1:
        old = segment_reduced(before, reduction / scale)
    return old, new, scale


def segment_image(pixels: Pixels, executor: Executor, options: SegmentationOptions) -> SegmentedImage:
    edges, uniform_ratio = find_edges(pixels, executor)
    edge_ratio = cv2.countNonZero(edges) / edges.size
    components = classify_components(edges)
    glyph_height = components.glyph_height
    elements = []
    cluttered_count = 0
    for box in group_lines(components):
        is_border = box.height <= HAIRLINE_PX + 1 and box.width > options.min_border_glyph_heights * glyph_height
        if is_border or box.height >= options.max_element_glyph_heights * glyph_height:
            continue
        extracted = extract_foreground(pixels, box, keep_underlines=True)
        foreground = extracted.intensity
        if extracted.clutter < options.max_clutter_ratio and get_area(core_box := get_core_box(foreground)):
            elements.append(Element(box, foreground, translate_box(core_box, *box[:2]), crop(foreground, core_box)))
            cluttered_count += extracted.clutter > 0
    return SegmentedImage(
        pixels=pixels,
        original=pixels,
        elements=tuple(elements),
        line_height=round(estimate_line_height(stack_boxes(element.box for element in elements))),
        edge_ratio=edge_ratio,
        is_noisy=uniform_ratio < options.min_lossless_uniform_ratio or cluttered_count > len(elements) / 2,
    )


def select_text_lines(image: SegmentedImage) -> list[Element]:
    """Return the elements of `image` that have the shape of a text line."""
    return [
        element
        for element in image.elements
        if element.box.height >= _MIN_LINE_HEIGHT_PX and element.box.width > _MIN_LINE_ASPECT_RATIO * element.box.height
    ]


def correlate_thumbnails(first: Pixels, second: Pixels) -> float:
    """Return the correlation of the high-pass filtered thumbnails of two images of any size."""
    details = []
    for pixels in first, second:
        step = 1 + min(pixels.shape[:2]) // _MAX_SAMPLED_SIDE_PX
        thumbnail = cv2.resize(pixels[::step, ::step], _THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_AREA).mean(axis=2)
        details.append((thumbnail - cv2.blur(thumbnail, _THUMBNAIL_BLUR_PX)).ravel())
    return float(details[0] @ details[1] / (np.linalg.norm(details[0]) * np.linalg.norm(details[1]) + 1e-6))


def choose_photo_reduction(before: Pixels, after: Pixels, max_pixel_count: int) -> int:
    """Return the factor that reduces the smaller of two photos to `max_pixel_count`; 1 for rendered images."""
    pixel_count = min(before[..., 0].size, after[..., 0].size)
    is_large_photo = pixel_count > max_pixel_count and not (is_rendered(before) or is_rendered(after))
    return math.ceil(math.sqrt(pixel_count / max_pixel_count)) if is_large_photo else 1


def downscale_image(pixels: Pixels, factor: float) -> Pixels:
    if factor == 1:
        return pixels
    if isinstance(factor, int) and min(pixels.shape[:2]) >= factor:  # OpenCV is faster at an exact ratio
        height, width = (side - side % factor for side in pixels.shape[:2])
        return cv2.resize(pixels[:height, :width], None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    size = max(1, round(pixels.shape[1] / factor)), max(1, round(pixels.shape[0] / factor))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _estimate_scale(before: SegmentedImage, after: SegmentedImage, options: SegmentationOptions) -> float:
    """Return the ratio of the image widths if the content is scaled by it too, and otherwise 1."""
    ratio = after.size[0] / before.size[0]
    if abs(math.log(ratio)) < options.min_scale_log_ratio:
        return 1
    is_proportional = abs(after.size[1] / before.size[1] / ratio - 1) < options.max_aspect_error_ratio
    old_lines, new_lines = select_text_lines(before), select_text_lines(after)
    if min(len(old_lines), len(new_lines)) < options.min_line_count:
        is_same_picture = correlate_thumbnails(before.pixels, after.pixels) > options.min_same_picture_correlation
        return ratio if is_proportional and is_same_picture else 1
    font_ratio = _get_font_size(new_lines) / _get_font_size(old_lines)
    max_error = options.max_proportional_font_scale_log_error if is_proportional else options.max_font_scale_log_error
    return ratio if abs(math.log(font_ratio / ratio)) < min(abs(math.log(font_ratio)), max_error) else 1


def _get_font_size(lines: list[Element]) -> float:
    return float(np.mean([line.core_box.height for line in lines]))
