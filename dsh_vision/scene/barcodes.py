"""Decoding of QR codes and barcodes."""

from collections.abc import Iterator
from itertools import product

import cv2
import zxingcpp

from dsh_vision.evidence import Code
from dsh_vision.geometry import Box, contains_center, expand_box, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Pixels, crop, get_size

TILE_SIZE_PIXELS = 60_000  # ZXing rejects a side longer than 65,535
TILE_OVERLAP_PIXELS = 2_000


def find_barcodes(pixels: Pixels, image_index: int = 0) -> list[Code]:
    """Return the codes from top to bottom. With several tiles, a code belongs to the one that contains its centre."""
    width, height = get_size(pixels)
    codes: list[Code] = []
    for top, left in product(range(0, height, TILE_SIZE_PIXELS), range(0, width, TILE_SIZE_PIXELS)):
        tile = Box(left, top, left + TILE_SIZE_PIXELS, top + TILE_SIZE_PIXELS)
        padded_tile = expand_box(tile, TILE_OVERLAP_PIXELS, (width, height))
        codes += (code for code in _decode_tile(pixels, padded_tile, image_index) if contains_center(tile, code.box))
    return sorted(codes, key=lambda code: (code.box.top, code.box.left))


def _decode_tile(pixels: Pixels, tile: Box, image_index: int) -> Iterator[Code]:
    for barcode in zxingcpp.read_barcodes(cv2.cvtColor(crop(pixels, tile), cv2.COLOR_RGB2GRAY)):
        position = barcode.position
        corners = position.top_left, position.top_right, position.bottom_left, position.bottom_right
        box = union_boxes(Box(corner.x, corner.y, corner.x + 1, corner.y + 1) for corner in corners)
        box = intersect_boxes(translate_box(box, tile.left, tile.top), tile)
        yield Code(image=image_index, format=str(barcode.format), text=barcode.text, box=box)
