"""Encode images as PNG or JPEG within a channel's limits. Encoding from pixels guarantees that no metadata is sent."""

import math

import cv2
import numpy as np

from dsh_vision.channels.presets import MAX_FULL_SIZE_IMAGES
from dsh_vision.channels.types import EncodedImage, InputImage
from dsh_vision.config import ChannelSettings
from dsh_vision.images.classification import is_rendered
from dsh_vision.images.operations import Pixels

# The limits of the strictest supported service.
_MAX_REQUEST_BYTES = 14_000_000  # under 20 MB in base64
_MIN_SIDE_PIXELS = 32
_MAX_ASPECT_RATIO = 150

_JPEG_OPTIONS = [cv2.IMWRITE_JPEG_QUALITY, 90]
_DOWNSCALE_MARGIN_RATIO = 0.9  # JPEG size falls more slowly than the pixel count
_PNG_SIGNATURE = b"\x89PNG"


def encode_images(images: list[InputImage], settings: ChannelSettings) -> list[EncodedImage]:
    """Encode the `images` of one request, dividing the request's byte and pixel budgets equally between them."""
    if not images:
        return []
    max_bytes = min(settings.max_image_bytes, _MAX_REQUEST_BYTES // len(images))
    full_size_count = min(len(images), MAX_FULL_SIZE_IMAGES.get(settings.preset or "", len(images)))
    max_pixels = settings.max_pixels * full_size_count / len(images)
    return [_encode_image(image, settings.max_side, max_pixels, max_bytes) for image in images]


def _encode_image(image: InputImage, max_side: int, max_pixels: float, max_bytes: int) -> EncodedImage:
    """Use PNG for synthetic images, to keep text sharp, and for unscaled PNG sources; otherwise use JPEG."""
    height, width = image.pixels.shape[:2]
    scale = min(1.0, max_side / max(width, height), math.sqrt(max_pixels / (width * height)))
    is_synthetic = is_rendered(image.pixels)
    prefer_png = is_synthetic or (scale == 1 and (image.source_bytes or b"").startswith(_PNG_SIGNATURE))
    pixels = _pad_to_min_size(_downscale(image.pixels, scale, preserve_strokes=is_synthetic))
    pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), np.uint8)
    if prefer_png and len(data := cv2.imencode(".png", pixels)[1]) <= max_bytes:
        return EncodedImage(image.label, "png", data.tobytes())
    while len(data := cv2.imencode(".jpg", pixels, _JPEG_OPTIONS)[1]) > max_bytes:
        scale = _DOWNSCALE_MARGIN_RATIO * math.sqrt(max_bytes / len(data))
        pixels = _pad_to_min_size(_downscale(pixels, scale, preserve_strokes=is_synthetic))
    return EncodedImage(image.label, "jpeg", data.tobytes())


def _downscale(pixels: Pixels, scale: float, *, preserve_strokes: bool) -> Pixels:
    """Resize by `scale`, with area interpolation if `preserve_strokes`.

    Area interpolation is slow except at a factor of 2, so a photo is halved repeatedly and then resized bilinearly.
    """
    if scale == 1:
        return pixels
    height, width = pixels.shape[:2]
    size = max(1, int(width * scale)), max(1, int(height * scale))
    while not preserve_strokes and pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        even_sized = pixels[: pixels.shape[0] & ~1, : pixels.shape[1] & ~1]
        pixels = np.asarray(cv2.resize(even_sized, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    interpolation = cv2.INTER_AREA if preserve_strokes else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=interpolation), np.uint8)


def _pad_to_min_size(pixels: Pixels) -> Pixels:
    """Pad with the bottom-right pixel's color to satisfy `_MIN_SIDE_PIXELS` and `_MAX_ASPECT_RATIO`."""
    height, width = pixels.shape[:2]
    min_side = max(_MIN_SIDE_PIXELS, math.ceil(max(width, height) / _MAX_ASPECT_RATIO))
    if min(width, height) >= min_side:
        return pixels
    canvas = np.full((max(height, min_side), max(width, min_side), 3), pixels[-1, -1])
    canvas[:height, :width] = pixels
    return canvas
