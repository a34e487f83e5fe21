"""Images derived for a model: close-ups, an overview that marks a region, and stacked text lines."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from dsh_vision.channels import InputImage
from dsh_vision.evidence import Annotation
from dsh_vision.formatting.scene import get_annotation_color_name
from dsh_vision.geometry import Box, expand_box, format_box, union_boxes
from dsh_vision.images.operations import Pixels, crop, get_size

TILE_SIZE_PIXELS = 1024  # about the largest side that models accept without downscaling
TILE_OVERLAP_PIXELS = 24
MAX_TILE_COUNT = 4
MIN_EDGE_COUNT_RATIO = 0.05  # relative to the densest tile
MIN_EDGE_CONTRAST_LEVELS = 24
EDGE_ROW_STRIDE = 3
ANNOTATION_MARGIN_PIXELS = 80
OVERVIEW_SIZE_PIXELS = 512
FRAME_COLOR = (255, 0, 0)
FRAME_THICKNESS_PIXELS = 2
LINE_MARGIN_PIXELS = 3
LINE_PADDING_PIXELS = 8
PADDING_GRAY_LEVEL = 128


def select_close_ups(images: Sequence[InputImage], capacity: int) -> list[InputImage]:
    """Return up to `capacity` full-resolution tiles with the most edges, from images that a model would downscale."""
    tiles = [(image, box) for image in images for box in _split_into_tiles(get_size(image.pixels))]
    edge_counts = [_count_edges(crop(image.pixels, box)) for image, box in tiles]
    densest_indices = sorted(range(len(tiles)), key=lambda index: -edge_counts[index])[: min(capacity, MAX_TILE_COUNT)]
    return [
        InputImage(f"Close-up of {image.label or 'the image'} at {format_box(box)}", copy_crop(image.pixels, box))
        for index, (image, box) in enumerate(tiles)
        if index in densest_indices and edge_counts[index] > MIN_EDGE_COUNT_RATIO * max(edge_counts)
    ]


def crop_annotations(images: Sequence[InputImage], annotations: Sequence[Annotation]) -> list[InputImage]:
    """Return a close-up of each drawn mark and its target."""
    close_ups = []
    for annotation in annotations:
        image = images[annotation.image]
        box = union_boxes([annotation.box, annotation.target_box or annotation.box])
        box = expand_box(box, ANNOTATION_MARGIN_PIXELS, get_size(image.pixels))
        name = f"{get_annotation_color_name(annotation)} {annotation.shape}"
        label = f"Close-up of the {name} drawn on {image.label or 'the image'} at {format_box(annotation.box)}"
        close_ups.append(InputImage(label, copy_crop(image.pixels, box)))
    return close_ups


def copy_crop(pixels: Pixels, box: Box) -> Pixels:
    return np.ascontiguousarray(crop(pixels, box))


def draw_overview(pixels: Pixels, boxes: Sequence[Box]) -> Pixels:
    """Return a thumbnail of `pixels` with a red frame around each of `boxes`."""
    scale = min(1.0, OVERVIEW_SIZE_PIXELS / max(get_size(pixels)))
    size = [max(1, round(side * scale)) for side in get_size(pixels)]
    thumbnail = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    for box in boxes:
        left, top, right, bottom = (round(edge * scale) for edge in box)
        cv2.rectangle(thumbnail, (left - 1, top - 1), (right, bottom), FRAME_COLOR, FRAME_THICKNESS_PIXELS)
    return thumbnail


def stack_line_crops(pixels: Pixels, boxes: Sequence[Box]) -> Pixels:
    """Return the crops of `boxes`, stacked vertically on a gray background."""
    crops = [crop(pixels, expand_box(box, LINE_MARGIN_PIXELS, get_size(pixels))) for box in boxes]
    width, padding = max(line.shape[1] for line in crops), LINE_PADDING_PIXELS
    return np.vstack(
        [
            np.pad(line, pad_widths, constant_values=PADDING_GRAY_LEVEL)
            for line in crops
            for pad_widths in [((padding, padding), (padding, padding + width - line.shape[1]), (0, 0))]
        ]
    )


def _split_into_tiles(size: tuple[int, int]) -> list[Box]:
    """Return overlapping tiles, or none if the image fits in one."""
    width, height = size
    columns, rows = math.ceil(width / TILE_SIZE_PIXELS), math.ceil(height / TILE_SIZE_PIXELS)
    tiles = [
        Box(x * width // columns, y * height // rows, (x + 1) * width // columns, (y + 1) * height // rows)
        for y in range(rows)
        for x in range(columns)
    ]
    return [expand_box(tile, TILE_OVERLAP_PIXELS, size) for tile in tiles] if len(tiles) > 1 else []


def _count_edges(pixels: Pixels) -> int:
    rows = pixels[::EDGE_ROW_STRIDE, :, 1].astype(np.int16)
    return int(np.count_nonzero(np.abs(np.diff(rows)) > MIN_EDGE_CONTRAST_LEVELS))
