"""Give each change that has no text the nearest text as its label."""

from dataclasses import replace

from dsh_vision.diff.boxes import pad_box
from dsh_vision.diff.options import ANTIALIASING_MARGIN_PX, HAIRLINE_PX
from dsh_vision.diff.segmented_image import SegmentedImage
from dsh_vision.diff.text import EMPTY_READING, Reading, join_in_reading_order
from dsh_vision.diff.types import ChangeCandidate, DiffContext
from dsh_vision.geometry import Box, get_area, get_overlap_ratio, intersect_boxes


def add_nearest_label(context: DiffContext, candidate: ChangeCandidate) -> ChangeCandidate:
    has_name = candidate.label or candidate.old_reading.text or candidate.new_reading.text
    image = context.after if candidate.after else context.before
    is_large = get_area(candidate.box) > context.options.labels.max_area_ratio * get_area(image.box)
    is_block = candidate.box.height > 3 * image.line_height
    if has_name or is_large or (candidate.kind == "moved" and (is_block or not (candidate.before and candidate.after))):
        return candidate
    label = ""
    if max(image.line_height, 4 * HAIRLINE_PX) < candidate.box.height < candidate.box.width and not is_block:
        # Segmentation can miss the label of a small button.
        boxes = candidate.box, pad_box(candidate.box, -HAIRLINE_PX, -HAIRLINE_PX)
        readings = [context.reader.read_box(image, box) for box in boxes]
        label = max(readings, key=lambda reading: (has_word(reading), reading.confidence)).text
    return replace(candidate, label=label if len(label) > 1 else find_nearest_text(context, image, candidate.box))


def has_word(reading: Reading) -> bool:
    """One character can be the reading of an icon."""
    return sum(map(str.isalnum, reading.text)) > 1


def read_frame(context: DiffContext, image: SegmentedImage, frame: Box) -> Reading:
    """Return the text in `frame`; of a card, only the first line."""
    boxes = [element.box for element in image.elements if get_overlap_ratio(element.box, frame) > 0.5]
    boxes.sort(key=lambda box: (box.top, box.left))
    readings = ((box, context.reader.read_box(image, box)) for box in boxes)
    if frame.height > context.options.frames.max_control_line_heights * image.line_height:
        return next((reading for _, reading in readings if reading.text), EMPTY_READING)
    # Segmentation can miss the label of a small button, or join it to the frame or to a neighbor.
    interior = pad_box(frame, -HAIRLINE_PX, -HAIRLINE_PX)
    overlap_ratios = (get_overlap_ratio(element.box, pad_box(frame, -1, -1)) for element in image.elements)
    if not any(0 < ratio < 1 for ratio in overlap_ratios) and has_word(
        reading := join_in_reading_order(dict(readings))
    ):
        return reading
    return context.reader.read_box(image, interior) if get_area(interior) else EMPTY_READING


def find_toggle_label(context: DiffContext, toggle: Box, toggles: list[Box]) -> str:
    """Return the text just right of `toggle` in the earlier image or, failing that, the nearest on its left.

    Segmentation can join `toggles` and their labels into one element, so the elements are cut at them.
    """
    image, margin = context.before, ANTIALIASING_MARGIN_PX
    in_row = [other for other in toggles if intersect_boxes(other, toggle).height > 0]
    right_limit = min((other.left for other in in_row if other.left > toggle.right), default=image.size[0])
    left_limit = max((other.right for other in in_row if other.right < toggle.left), default=0)
    row = pad_box(toggle, 0, image.line_height)
    row_boxes = [element.box for element in image.elements if intersect_boxes(element.box, toggle).height > 0]
    right, left = (
        [part for box in row_boxes if (part := intersect_boxes(box, side)).width > 2 * margin]
        for side in (
            row._replace(left=toggle.right + margin, right=right_limit - margin),
            row._replace(left=left_limit + margin, right=toggle.left - margin),
        )
    )
    max_gap = context.options.labels.max_toggle_gap_line_heights * image.line_height
    boxes = sorted(box for box in right if box.left - toggle.right <= max_gap)
    boxes += sorted(left, key=lambda box: (box.top // image.line_height, -box.right))[:1]
    readings = (context.reader.read_box(image, box) for box in boxes)
    return next(filter(has_word, readings), EMPTY_READING).text or find_nearest_text(context, image, toggle)


def find_nearest_text(context: DiffContext, image: SegmentedImage, box: Box) -> str:
    """Return the text of `image` nearest to `box`, preferring its own row and the right side; "" if none is near."""
    options = context.options.labels

    def get_distance(other: Box) -> float:
        dx = max(other.left - box.right, options.left_penalty_ratio * (box.left - other.right), 0)
        dy = max(other.top - box.bottom, box.top - other.bottom, 0)
        return (dx + options.vertical_penalty_ratio * dy) / image.line_height

    boxes = (element.box for element in image.elements if element.box.width > element.box.height)
    for other in sorted(boxes, key=lambda other: (get_distance(other), other.top))[: options.max_attempt_count]:
        if get_distance(other) > options.max_distance_line_heights:
            break
        if has_word(reading := context.reader.read_box(image, other)):
            return reading.text
    return ""
