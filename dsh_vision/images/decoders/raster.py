"""Decoder for every format except PDF and video, based on Pillow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Lock

import numpy as np
from PIL import ExifTags, Image, ImageOps

from dsh_vision.images.color_profiles import convert_to_srgb
from dsh_vision.images.decoders.protocol import DecodedImage, FrameTiming
from dsh_vision.images.formats import Format, has_truncated_media_box
from dsh_vision.images.limits import MAX_PIXELS, check_pixel_count, make_pixel_limit_error
from dsh_vision.images.operations import Pixels
from dsh_vision.images.sources import Source

# `Image.open` would import one plugin after another until one accepts the file.
_PLUGIN_CLASSES: dict[Format, str] = {
    "PNG": "PIL.PngImagePlugin.PngImageFile",
    "JPEG": "PIL.JpegImagePlugin.JpegImageFile",
    "WebP": "PIL.WebPImagePlugin.WebPImageFile",
    "GIF": "PIL.GifImagePlugin.GifImageFile",
    "BMP": "PIL.BmpImagePlugin.BmpImageFile",
    "TIFF": "PIL.TiffImagePlugin.TiffImageFile",
    "AVIF": "PIL.AvifImagePlugin.AvifImageFile",
    "HEIC": "pillow_heif.as_plugin.HeifImageFile",
}
_MIN_LIBPNG_PIXEL_COUNT = 2_000_000  # below it, the import costs more than it saves
_INERT_PNG_INFO_KEYS = {"dpi", "aspect", "gamma", "srgb", "chromaticity", "Software", "Creation Time"}
_PNG_END_CHUNK = b"IEND\xaeB`\x82"
_GRAYSCALE_WHITE_LEVELS = (1, 255, 4095, 65535)  # float, 8-bit, 12-bit and 16-bit samples
_MIN_LARGE_PIXEL_COUNT = 10_000_000
_STRIP_PIXEL_COUNT = 250_000
# Browsers show a frame with a shorter duration for the default time.
_MAX_IGNORED_DURATION_MILLISECONDS = 10
_DEFAULT_DURATION_MILLISECONDS = 100


class _PixelLimitOverride:
    """Pillow has no per-image pixel limit, so its global one is `MAX_PIXELS` only while a decoder call is running."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._active_count = 0
        self._saved_limit: int | None = None

    @contextmanager
    def apply(self, name: str) -> Iterator[None]:
        with self._lock:
            if not self._active_count:
                self._saved_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
            self._active_count += 1
        try:
            yield
        except Image.DecompressionBombError as error:
            raise make_pixel_limit_error(name, "its size") from error
        finally:
            with self._lock:
                self._active_count -= 1
                if not self._active_count:
                    Image.MAX_IMAGE_PIXELS = self._saved_limit


_pixel_limit_override = _PixelLimitOverride()


class RasterDecoder:
    def __init__(self, source: Source) -> None:
        self._source = source
        with _pixel_limit_override.apply(source.name):
            self._image = _open_image(source)
            check_pixel_count(source.name, *self._image.size)
            _check_integrity(source)
            self.page_count: int = getattr(self._image, "n_frames", 1) if source.format == "TIFF" else 1
            has_more_images = source.format != "TIFF" and getattr(self._image, "is_animated", False)
        self.is_animation = has_more_images and source.format != "HEIC"
        self.is_lossy = _is_lossy(source, self._image)
        self.note = ""
        if self.is_animation:
            self.note = "This is an animation; only its first frame was read. `glance` and `ocr --frames` read all."
        elif has_more_images:
            self.note = "The file holds several images; only the main one was read."

    def count_frames(self) -> int:
        with _pixel_limit_override.apply(self._source.name):
            return getattr(self._image, "n_frames", 1) if self.is_animation else 1

    def count_pixels(self, index: int) -> int:
        if self.page_count > 1:
            with _pixel_limit_override.apply(self._source.name):
                self._image.seek(index)
        return self._image.width * self._image.height

    def iterate_timings(self, may_skip: bool) -> Iterator[FrameTiming]:
        end_milliseconds = 0
        for index in range(self.count_frames()):
            start_milliseconds, duration = end_milliseconds, self._load_image(index).info.get("duration", 0)
            end_milliseconds += (
                duration if duration > _MAX_IGNORED_DURATION_MILLISECONDS else _DEFAULT_DURATION_MILLISECONDS
            )
            yield FrameTiming(index, start_milliseconds / 1000, end_milliseconds / 1000)

    def _load_image(self, index: int) -> Image.Image:
        image = self._image
        with _pixel_limit_override.apply(self._source.name):
            if self.is_animation and index < image.tell():  # frames are composited in order
                image = self._image = _open_image(self._source)
            if self.is_animation or self.page_count > 1:
                image.seek(index)
            check_pixel_count(self._source.name, *image.size)
            image.load()
        return image

    def decode(self, index: int) -> DecodedImage:
        if _is_large_plain_png(self._source, self._image):
            import imagecodecs

            return DecodedImage(imagecodecs.png_decode(self._source.data), False)
        image = self._load_image(index)
        icc_profile = image.info.get("icc_profile")
        if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):
            image = _convert_to_8_bit(image)
        converted = convert_to_srgb(image, icc_profile) if icc_profile else None
        image = converted or image
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = _convert_to_array(image, mode)
        if image.width * image.height >= _MIN_LARGE_PIXEL_COUNT and not self.is_animation:
            with _pixel_limit_override.apply(self._source.name):
                self._image = _open_image(self._source)  # frees Pillow's copy, of 4 bytes per pixel
        return DecodedImage(pixels, converted is not None)


def _convert_to_array(image: Image.Image, mode: str) -> Pixels:
    """A large image is copied in strips, because `np.asarray` needs twice the size of its result."""
    if image.width * image.height < _MIN_LARGE_PIXEL_COUNT:
        return np.asarray(image if image.mode == mode else image.convert(mode))
    pixels, row_count = (
        np.empty((image.height, image.width, len(mode)), np.uint8),
        max(1, _STRIP_PIXEL_COUNT // image.width),
    )
    for top in range(0, image.height, row_count):
        strip = image.crop((0, top, image.width, min(top + row_count, image.height)))
        pixels[top : top + row_count] = np.asarray(strip if strip.mode == mode else strip.convert(mode))
    return pixels


def _open_image(source: Source) -> Image.Image:
    module_name, _, class_name = _PLUGIN_CLASSES[source.format].rpartition(".")
    image: Image.Image = getattr(import_module(module_name), class_name)(io.BytesIO(source.data))
    return image


def _is_large_plain_png(source: Source, image: Image.Image) -> bool:
    """Return whether `source` holds final 8-bit RGB or RGBA pixels. libpng decodes those four times as fast."""
    return (
        source.format == "PNG"
        and image.width * image.height >= _MIN_LIBPNG_PIXEL_COUNT
        and [tile.args for tile in getattr(image, "tile", [])] in (["RGB"], ["RGBA"])
        and image.info.keys() <= _INERT_PNG_INFO_KEYS
        and b"eXIf" not in source.data  # this chunk can follow the pixel data
        and source.data.endswith(_PNG_END_CHUNK)
    )


def _is_lossy(source: Source, image: Image.Image) -> bool:
    if source.format == "WebP":
        return b"VP8 " in source.data  # the chunk type of lossy frames, which Pillow does not report
    return source.format in ("JPEG", "HEIC", "AVIF") or "jpeg" in str(image.info.get("compression"))


def _check_integrity(source: Source) -> None:
    """Raise for corruption that the decoder would render as wrong pixels without an error."""
    if source.format == "PNG":
        with suppress(OSError):  # truncation: decoding reports it if pixel data is missing
            _open_image(source).verify()
    elif source.format == "HEIC" and has_truncated_media_box(source.data):  # libheif leaves missing tiles blank
        raise ValueError("the mdat box extends past the end of the file")


def _convert_to_8_bit(image: Image.Image) -> Image.Image:
    """Scale high-depth grayscale, which Pillow would clip, by the smallest common range that holds every sample."""
    samples = np.nan_to_num(np.asarray(image), posinf=0).clip(min=0)
    peak = float(samples.max())
    white_level = next((level for level in _GRAYSCALE_WHITE_LEVELS if peak <= level), peak)
    result = Image.fromarray((samples * np.float32(255 / white_level)).round().astype(np.uint8))
    if "transparency" in image.info:
        result.putalpha(Image.fromarray((samples != image.info["transparency"]) * np.uint8(255)))
    return result
