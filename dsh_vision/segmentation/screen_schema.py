"""The inputs and outputs of the screen parser and the element classifier, shared by training and inference."""

import cv2
import numpy as np
from numpy.typing import NDArray

PIXEL_MEAN = 128
PIXEL_SCALE = 1 / 64
MASK_STRIDE = 4  # input pixels per mask cell
INPUT_MULTIPLE = 64  # the parser's input sides are multiples of its coarsest stride
# Each class's boxes are shrunk by this many input pixels per side in its mask, so that neighbours do not touch.
SHRINK_PIXELS = {
    "toggle": 3,
    "button": 4,
    "textbox": 4,
    "combobox": 4,
    "tab": 4,
    "slider": 1,
    "progressbar": 0,
    "selected": 2,
    "dialog": 4,
    "icon": 2,
    "text": 0,
    "table": 3,
    "table_header": 2,
    "chart": 4,
}
MARK_SHAPES = ("box", "ellipse", "arrow", "underline", "highlight")
MASK_NAMES = (*SHRINK_PIXELS, *MARK_SHAPES, "arrow_tip")

CROP_HEIGHT = 32
CROP_WIDTH = 64
CROP_ELEMENT_HEIGHT = 20  # the remaining rows of a crop are context
CROP_SIDE_MARGIN = 6
ROLE_NAMES = ("none", "icon", "checkbox", "radio", "switch", "button", "textbox", "combobox")
TOGGLE_STATES = ("unchecked", "checked", "mixed")
ICON_NAMES = (
    *("other", "error", "warning", "success", "info", "help", "close", "search", "menu", "more", "spinner"),
    *("settings", "add", "check", "delete", "edit", "refresh", "lock"),
)
# The classifier's output is the concatenation of one softmax per head; the last head is (enabled, disabled).
HEAD_SIZES = (len(ROLE_NAMES), len(TOGGLE_STATES), len(ICON_NAMES), 2)


def normalize_images(images: list[NDArray[np.uint8]]) -> NDArray[np.float32]:
    """Convert RGB `images` of one size to a network input (count, 3, height, width)."""
    batch = np.empty((len(images), 3, *images[0].shape[:2]), np.float32)
    table = ((np.arange(256) - PIXEL_MEAN) * PIXEL_SCALE).astype(np.float32)
    for image, planes in zip(images, batch, strict=True):
        for channel, plane in zip(cv2.split(image), planes, strict=True):
            cv2.LUT(channel, table, plane)
    return batch


def crop_element(pixels: NDArray[np.uint8], box: tuple[float, float, float, float]) -> NDArray[np.uint8]:
    """Return the classifier's input (CROP_HEIGHT, CROP_WIDTH, 3) for `box` in the RGB image `pixels`.

    The box is centred and scaled to CROP_ELEMENT_HEIGHT. If it is then too wide, the crop joins its two ends.
    """
    left, top, right, bottom = box
    step = max(bottom - top, 4) / CROP_ELEMENT_HEIGHT  # source pixels per crop pixel
    half_size = (max(2, round(CROP_WIDTH / 2 * step)), round(CROP_HEIGHT * step))
    offset = max(half_size[0] / 2, (right - left) / 2 + CROP_SIDE_MARGIN * step - half_size[0] / 2)
    halves = []
    for center_x in ((left + right) / 2 - offset, (left + right) / 2 + offset):
        x, y = round(center_x - half_size[0] / 2 + 0.01), round((top + bottom - half_size[1]) / 2)
        center = (x + (half_size[0] - 1) / 2, y + (half_size[1] - 1) / 2)
        halves.append(cv2.getRectSubPix(pixels, half_size, center))  # replicates the image's border
    interpolation = cv2.INTER_AREA if step > 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(np.hstack(halves), (CROP_WIDTH, CROP_HEIGHT), interpolation=interpolation), np.uint8)
