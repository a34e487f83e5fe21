"""Labelled pages, and the augmented training samples that are cut from them."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np

from dsh_vision.scene.elements.shapes import find_shapes
from dsh_vision.segmentation import screen_schema as schema
from tools.training.screen_parser.marks import draw_mark

TOGGLE_ROLES = ("checkbox", "radio", "switch")
FRAMED_ROLES = ("button", "textbox", "combobox")
MIN_CORE_PIXELS = 5
FADED_ICON_RATIO = 0.25
DOWNSCALED_CROP_RATIO = 0.08  # documentation often shrinks its screenshots
UNKNOWN = -100  # the target that cross_entropy ignores
NEGATIVE_TARGET = (0, UNKNOWN, UNKNOWN, UNKNOWN)
MASK_INDEX = {name: index for index, name in enumerate(schema.MASK_NAMES)}
FIRST_MARK_INDEX = MASK_INDEX[schema.MARK_SHAPES[0]]
# Sampling weights of the classifier's crops.
CROP_GROUP_WEIGHTS = {
    "checkbox": 4, "radio": 3, "switch": 2.5, "button": 2.5, "textbox": 2, "combobox": 2, "named_icon": 3.5, "icon": 6,
    "decoration": 1.5, "glyph": 2, "line": 2, "container": 0.5, "background": 0.7,
    "small_shape": 3, "frame": 2, "part": 1.5,
}  # fmt: skip
# Sampling weights of the object that a crop for the parser contains.
FOCUS_WEIGHTS = {
    "toggle": 3, "button": 1.5, "textbox": 1.5, "combobox": 1.5, "tab": 1.5, "slider": 1.5, "progressbar": 1,
    "selected": 0.7, "dialog": 2, "icon": 1, "text": 2, "table": 1.5, "table_header": 1.5, "chart": 2,
}  # fmt: skip

type Coordinates = tuple[float, float, float, float]
type CropLabel = tuple[Coordinates, tuple[int, int, int, int]]


@dataclass(frozen=True)
class Page:
    pixels: np.ndarray
    scale: float
    source: str
    boxes: dict[str, np.ndarray]  # (count, 4) by mask name, and `ignore`, `unscored`, `occluder` and `line`
    crop_labels: dict[str, list[CropLabel]]  # by key of CROP_GROUP_WEIGHTS


def collect_boxes(labels: dict[str, Any]) -> dict[str, np.ndarray]:
    boxes = defaultdict(list, icon=labels["icons"], ignore=labels["ignore"], chart=labels["charts"])
    boxes["occluder"] = labels["occluders"]
    for line in labels["lines"]:
        left, top, right, bottom = line["box"]
        middle, half_height = (top + bottom) / 2, 0.33 * line["font_size"]
        boxes["text"].append((left, middle - half_height, right, middle + half_height))
        boxes["line"].append(line["box"])
    for table in labels["tables"]:
        boxes["table"].append(table["box"])
        boxes["table_header"] += [table["header"]] if table["header"] else []
    for element in labels["elements"]:
        role = element["role"]
        boxes["toggle" if role in TOGGLE_ROLES else "unscored" if role in ("other", "icon_button") else role].append(
            element["box"]
        )
        if "selected" in element["state"]:
            boxes["selected"].append(element["box"])
    names = (*schema.SHRINK_PIXELS, "ignore", "unscored", "occluder", "line")
    return {name: np.array(boxes[name], np.float32).reshape(-1, 4) for name in names}


def collect_crop_labels(labels: dict[str, Any], generator: Random) -> dict[str, list[CropLabel]]:
    groups: dict[str, list[CropLabel]] = defaultdict(list)
    for element in labels["elements"]:
        role, states = element["role"], element["state"]
        if role in schema.ROLE_NAMES:
            state = schema.TOGGLE_STATES.index(states[0]) if role in TOGGLE_ROLES else UNKNOWN
            groups[role].append((element["box"], (schema.ROLE_NAMES.index(role), state, UNKNOWN, "disabled" in states)))
        elif role in ("row", "tab", "progressbar", "slider", "menuitem"):
            groups["container"].append((element["box"], NEGATIVE_TARGET))
    for box, name in zip(labels["icons"], labels["icon_names"], strict=True):
        target = (1, UNKNOWN, schema.ICON_NAMES.index(name) if name else UNKNOWN, UNKNOWN)
        groups["icon" if name in (None, "other") else "named_icon"].append((box, target))
    groups["decoration"] = [(box, NEGATIVE_TARGET) for box in labels["decorations"]]
    groups["container"] += [(table["header"], NEGATIVE_TARGET) for table in labels["tables"] if table["header"]]
    controls = [element["box"] for element in labels["elements"] if element["role"] not in ("row", "dialog", "link")]
    occupied = np.array(controls + labels["ignore"] + labels["icons"]).reshape(-1, 4)

    def add_negative(group: str, x: float, y: float, width: float, height: float) -> None:
        if not ((occupied[:, :2] - 3 < (x, y)) & (occupied[:, 2:] + 3 > (x, y))).all(1).any():
            groups[group].append(((x - width / 2, y - height / 2, x + width / 2, y + height / 2), NEGATIVE_TARGET))

    for line in labels["lines"]:
        (left, top, right, bottom), size = line["box"], line["font_size"]
        glyph_size = size * generator.uniform(0.65, 1.1)
        glyph_x = sum(generator.choice(line["char_edges"])) / 2
        add_negative("glyph", glyph_x, (top + bottom) / 2, glyph_size * generator.choice((1, 1, 1, 2)), glyph_size)
        padding = generator.uniform(0.3, 1.2) * size
        add_negative("line", (left + right) / 2, (top + bottom) / 2, right - left + 1.5 * padding, size + padding)
    for _ in range(10):
        size = generator.uniform(12, 36) * labels["scale"]
        x, y = (generator.uniform(0, side) for side in labels["size"])
        add_negative("background", x, y, size * generator.choice((1, 1, 2, 5)), size)
    return {group: entries for group, entries in groups.items() if entries}


def collect_shape_negatives(
    labels: dict[str, Any], pixels: np.ndarray, generator: Random
) -> dict[str, list[CropLabel]]:
    """Return what inference proposes although it is no control: cells, cards, and parts of icons and frames."""
    scale = labels["scale"]
    shapes = find_shapes(pixels, 8 * scale, 120 * scale)
    controls = [element["box"] for element in labels["elements"] if element["role"] not in ("row", "dialog", "link")]
    occupied, icons = (np.array(boxes).reshape(-1, 4) for boxes in (controls + labels["ignore"], labels["icons"]))

    def measure_intersections(boxes: np.ndarray, box: Coordinates) -> np.ndarray:
        return (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(1)

    groups: dict[str, list[CropLabel]] = defaultdict(list)
    icon_areas = (icons[:, 2:] - icons[:, :2]).prod(1)
    for box in shapes.frames + shapes.convex_components:
        area = box.width * box.height
        is_icon = (measure_intersections(icons, box) > 0.5 * np.maximum(icon_areas, area)).any()
        is_small = box.height <= 32 * scale and 0.8 <= box.width / box.height <= 2.5
        is_proposed = is_small or (box in shapes.frames and box.height >= 14 * scale)
        if is_proposed and not is_icon and not (measure_intersections(occupied, box) > 0.3 * area).any():
            groups["small_shape" if is_small else "frame"].append((box, NEGATIVE_TARGET))
    wide_boxes = [element["box"] for element in labels["elements"] if element["role"] in (*FRAMED_ROLES, "progressbar")]
    for left, top, right, bottom in labels["decorations"] + wide_boxes:
        size = generator.uniform(9, 16) * scale
        if right - left > 2.5 * size:
            x, y = generator.choice((left, right - size)), generator.choice((top, bottom - size))
            groups["part"].append(((x, y, x + size, y + size), NEGATIVE_TARGET))
    return groups


def fade_icons(pixels: np.ndarray, boxes: list[list[int]], generator: Random) -> None:
    """Lower the contrast of some icons in place; otherwise only disabled toggles would be faint."""
    for left, top, right, bottom in boxes:
        area = pixels[max(0, top - 1) : bottom + 1, max(0, left - 1) : right + 1]
        if area.size and generator.random() < FADED_ICON_RATIO:
            area[:] = area + (area[0, 0] - area.astype(np.float32)) * generator.uniform(0.3, 0.72)


def load_page(label_path: Path, *, has_shape_negatives: bool = False) -> Page:
    labels = json.loads(label_path.read_text(encoding="utf-8"))
    pixels = cv2.imread(str(label_path.with_suffix(".webp")), cv2.IMREAD_COLOR_RGB)
    fade_icons(pixels, labels["icons"], Random(label_path.stem))
    crop_labels = collect_crop_labels(labels, Random(label_path.stem))
    if has_shape_negatives and labels["source"].startswith("synthetic"):  # other pages have unlabelled controls
        crop_labels |= collect_shape_negatives(labels, pixels, Random(label_path.stem))
    return Page(pixels, labels["scale"], labels["source"], collect_boxes(labels), crop_labels)


def augment_colors(pixels: np.ndarray, generator: Random) -> np.ndarray:
    matrix = np.eye(3, 4, dtype=np.float32)
    if generator.random() < 0.25:
        matrix = matrix[generator.sample(range(3), 3)]
    if generator.random() < 0.15:
        matrix[:, :3] += (1 / 3 - matrix[:, :3]) * generator.random()
    if generator.random() < 0.1:
        matrix = np.array([0, 0, 0, 255], np.float32) - matrix
    if generator.random() < 0.25:
        contrast = generator.uniform(0.65, 1.1)
        matrix *= contrast
        matrix[:, 3] += 255 * (1 - contrast) * generator.random()
    return cv2.transform(pixels, matrix)


def degrade_pixels(pixels: np.ndarray, generator: Random) -> np.ndarray:
    if generator.random() < 0.1:
        pixels = cv2.GaussianBlur(pixels, (3, 3), generator.uniform(0.4, 0.8))
    if generator.random() < 0.2:
        encoded = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, generator.randint(45, 92)))[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return pixels


def rasterize_boxes(boxes: np.ndarray, shrink_pixels: float, shape: tuple[int, ...]) -> np.ndarray:
    """Return the ratio of each mask cell that the shrunken `boxes` cover."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2
    half_sizes = np.maximum((boxes[:, 2:] - boxes[:, :2]) / 2 - shrink_pixels, MIN_CORE_PIXELS / 2)
    starts, ends = (centers - half_sizes) / schema.MASK_STRIDE, (centers + half_sizes) / schema.MASK_STRIDE
    is_inside = ((ends > 0) & (starts < shape[::-1])).all(1)
    starts, ends = starts[is_inside], ends[is_inside]
    columns, rows = (
        (np.minimum(ends[:, axis, None], cells + 1) - np.maximum(starts[:, axis, None], cells)).clip(0, 1)
        for axis, cells in enumerate(np.arange(count, dtype=np.float32) for count in shape[::-1])
    )
    return np.minimum(rows.T @ columns, 1)


def create_targets(
    boxes: dict[str, np.ndarray], is_generated: bool, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the uint8 masks (coverage times 255) and the loss weights (0 or 1), each (mask count, *shape)."""
    masks = np.zeros((len(MASK_INDEX), *shape), np.uint8)
    for name, shrink_pixels in schema.SHRINK_PIXELS.items():
        if not len(boxes[name]):
            continue
        mask = rasterize_boxes(boxes[name], shrink_pixels, shape)
        for occluder in boxes["occluder"] if name in ("table", "table_header", "chart", "selected") else ():
            is_inside = ((boxes[name] - occluder) * (1, 1, -1, -1) >= -1).all(1)
            inner_mask = rasterize_boxes(boxes[name][is_inside], shrink_pixels, shape)
            mask = np.where(rasterize_boxes(occluder[None], 0, shape) > 0.5, inner_mask, mask)
        masks[MASK_INDEX[name]] = 255 * mask
    weights = np.ones_like(masks)
    weights[:FIRST_MARK_INDEX] = rasterize_boxes(boxes["ignore"], 0, shape) < 0.3
    weights[MASK_INDEX["dialog"]] = 1
    if not is_generated:
        weights[: MASK_INDEX["selected"]] &= rasterize_boxes(boxes["unscored"], 0, shape) < 0.3
        weights[[MASK_INDEX[name] for name in ("tab", "selected", "dialog", "chart", "progressbar")]] = 0
    return masks, weights


def choose_focus(page: Page, generator: Random) -> tuple[float, float]:
    """Return a point in a labelled object of `page`, so that crops show the sparse classes often."""
    weights = [weight * bool(len(page.boxes[name])) for name, weight in FOCUS_WEIGHTS.items()]
    if not any(weights):
        return 0, 0
    left, top, right, bottom = generator.choice(page.boxes[generator.choices(list(FOCUS_WEIGHTS), weights)[0]])
    return generator.uniform(left, right), generator.uniform(top, bottom)


def sample_parser_input(page: Page, size: tuple[int, int], generator: Random) -> tuple[np.ndarray, ...]:
    """Return the pixels, masks and loss weights of a random augmented crop of `size` (width, height)."""
    keeps_pixels = page.scale < 1.3 and generator.random() < 0.45
    zoom = 1 if keeps_pixels else math.exp(generator.uniform(math.log(0.72), math.log(1.35))) / page.scale
    page_size = page.pixels.shape[1::-1]
    # Some crops are smaller than `size`, and padded as in inference.
    extent = [side * (generator.uniform(0.5, 1) if generator.random() < 0.1 else 1) for side in size]
    width, height = (min(limit, int(side / zoom)) for side, limit in zip(extent, page_size, strict=True))
    left, top = (
        int(min(max(0, center - side * generator.uniform(0.15, 0.85)), limit - side))
        for center, side, limit in zip(choose_focus(page, generator), (width, height), page_size, strict=True)
    )
    pixels = page.pixels[top : top + height, left : left + width]
    if not keeps_pixels:
        interpolation = cv2.INTER_AREA if zoom < 0.9 else generator.choice((cv2.INTER_LINEAR, cv2.INTER_CUBIC))
        pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=interpolation)
    height, width = pixels.shape[:2]
    pixels = augment_colors(pixels, generator)
    pixels = cv2.copyMakeBorder(pixels, 0, size[1] - height, 0, size[0] - width, cv2.BORDER_REPLICATE)
    origin = np.array([left, top, left, top], np.float32)
    boxes = {name: (entries - origin) * zoom for name, entries in page.boxes.items()}
    stride = schema.MASK_STRIDE
    masks, weights = create_targets(boxes, page.source.startswith("synthetic"), (size[1] // stride, size[0] // stride))
    weights[:, height // stride :] = weights[:, :, width // stride :] = 0
    targets = np.concatenate([boxes[name] for name in ("line", "toggle", *FRAMED_ROLES)])
    targets = targets[((targets[:, :2] > 0) & (targets[:, 2:] < (width, height))).all(1)]
    for _ in range(generator.choice((0, 0, 0, 1, 2, 3)) if len(targets) else 0):
        for name, mask in draw_mark(pixels, targets, generator).items():
            masks[MASK_INDEX[name]] = np.maximum(masks[MASK_INDEX[name]], mask)
    return degrade_pixels(pixels, generator), masks, weights


def sample_classifier_input(page: Page, label: CropLabel, generator: Random) -> tuple[np.ndarray, np.ndarray]:
    """Return an augmented crop, whose box has an error like the parser's, and the target of each head."""
    box, target = label
    error = min(0.09 * (box[3] - box[1]), 1.8 * page.scale)
    padding = generator.gauss(0, 0.7 * error)
    left, top, right, bottom = (
        value + sign * padding + generator.gauss(0, error) for value, sign in zip(box, (-1, -1, 1, 1), strict=True)
    )
    pixels = schema.crop_element(page.pixels, (left, top, right, bottom))
    if generator.random() < DOWNSCALED_CROP_RATIO:
        factor = generator.uniform(0.45, 0.8)
        reduced = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(reduced, pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    if generator.random() < 0.06:
        y = generator.choice((generator.randint(0, 5), generator.randint(26, 31)))
        cv2.rectangle(pixels, (generator.randint(-9, 14), y), (99, 99 if y < 9 else -9), (230, 25, 30), 2)
    return degrade_pixels(augment_colors(pixels, generator), generator), np.array(target, np.int64)
