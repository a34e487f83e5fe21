"""Find the title of a chart and the titles of its axes."""

import numpy as np

from dsh_vision.geometry import Box, get_overlap_ratio, intersect_boxes
from dsh_vision.scene.charts.masks import crop_box, get_box_distance, get_contrast, pad_box
from dsh_vision.scene.charts.numbers import parse_number
from dsh_vision.scene.charts.text import Label, join_labels
from dsh_vision.scene.charts.types import ChartDraft, ChartImage

_MAX_TITLE_GAP_TEXT_HEIGHTS = 8
_MAX_AXIS_TITLE_GAP_TEXT_HEIGHTS = 4.5
_MIN_TITLE_CONFIDENCE = 0.7
_MIN_HEADING_SIZE_RATIO = 1.25  # of a title over its subtitle


def _is_title(label: Label) -> bool:
    return label.confidence >= _MIN_TITLE_CONFIDENCE and len(label.text) > 1 and not parse_number(label.text)


def _is_free(box: Box, used_boxes: list[Box]) -> bool:
    return all(get_overlap_ratio(box, other) < 0.3 and get_overlap_ratio(other, box) < 0.5 for other in used_boxes)


def _crosses_border(image: ChartImage, draft: ChartDraft, top: int, bottom: int) -> bool:
    """Return whether a panel's border, which is wider than the plot, lies between the rows `top` and `bottom`."""
    bounds = draft.bounds
    strip = crop_box(image.pixels, Box(bounds.left, top, bounds.right, bottom))
    return bool(strip.size and ((get_contrast(strip, draft.background) > 5).mean(axis=1) > 0.99).any())


def find_title(image: ChartImage, draft: ChartDraft, used_boxes: list[Box]) -> Label | None:
    """Return the nearest text above the chart, or the larger heading of which that is the subtitle."""
    text, height, bounds = image.text, image.text.text_height, draft.bounds
    top = min(
        [
            bounds.top,
            *(
                box.top
                for box in used_boxes
                if 0 < bounds.top - box.top < 8 * height and intersect_boxes(box, bounds).width > 0
            ),
        ]
    )
    region = pad_box(bounds, 6 * height, 0)._replace(
        top=round(top - 20 * height), bottom=bounds.top + round(height / 2)
    )
    boxes = [
        box for box in text.get_boxes(region) if _is_free(box, used_boxes) and box.width > 1.8 * box.height > height
    ]
    block: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.bottom):
        limit = block[-1].top if block else top
        if limit - box.bottom > (1.3 * box.height if block else _MAX_TITLE_GAP_TEXT_HEIGHTS * height):
            break
        if _crosses_border(image, draft, box.bottom + 1, limit - 1):
            break
        if box.center_y < limit or not block:
            block.append(box)
    if not block:
        return None
    tallest = max(block, key=lambda box: box.height)
    if tallest.height < _MIN_HEADING_SIZE_RATIO * block[0].height:
        tallest = max(block[:2], key=lambda box: box.width)
    lines = [
        box
        for box in block[::-1]
        if box is tallest
        or (abs(box.left - tallest.left) < height and box.height > 0.85 * tallest.height > 1.1 * height)
    ]
    title = join_labels(text.read_boxes(lines))
    return title if _is_title(title) else None


def find_axis_titles(image: ChartImage, draft: ChartDraft, used_boxes: list[Box]) -> tuple[Label | None, Label | None]:
    """Return the titles of the horizontal and the vertical axis, which are centred on the plot."""
    text, height, plot_box = image.text, image.text.text_height, draft.plot_box
    bounds, max_gap = draft.bounds, _MAX_AXIS_TITLE_GAP_TEXT_HEIGHTS * height
    below = Box(
        round(plot_box.center_x - 3 * height),
        bounds.bottom,
        round(plot_box.center_x + 3 * height),
        round(bounds.bottom + max_gap),
    )
    boxes = sorted((box for box in text.get_boxes(below) if _is_free(box, used_boxes)), key=lambda box: box.top)
    horizontal = next(filter(_is_title, text.read_boxes(boxes[:1])), None)
    boxes = [
        box
        for box in text.vertical_boxes
        if box.center_x < bounds.left and get_box_distance(box, bounds) < max_gap
        if abs(box.center_y - plot_box.center_y) < 0.15 * plot_box.height
    ][:1]
    crops = [np.ascontiguousarray(np.rot90(crop_box(text.strokes, box), -1)) for box in boxes]
    return horizontal, next(filter(_is_title, text.read_crops(crops, boxes)), None)
