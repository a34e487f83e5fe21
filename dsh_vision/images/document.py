"""Decoding of a source to upright, opaque, 8-bit sRGB pixels."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from dsh_vision.errors import DshvError, InputError
from dsh_vision.images.decoders.protocol import DecodedImage, Decoder
from dsh_vision.images.formats import VIDEO_FORMATS
from dsh_vision.images.limits import check_recording_size, translate_memory_errors
from dsh_vision.images.operations import Pixels
from dsh_vision.images.sources import Source
from dsh_vision.images.transparency import flatten_alpha

if TYPE_CHECKING:
    from dsh_vision.images.decoders.pdf import PdfPage

logger = logging.getLogger(__name__)


class Frame(NamedTuple):
    frame_index: int
    start_seconds: float
    end_seconds: float
    pixels: Pixels


class Document:
    """An opened image file. Thread-safe. Every decoding failure is an `InputError`.

    Attributes:
        page_count: Pages of a TIFF or PDF; 1 for other formats.
        is_recording: Whether the file is an animation or a video.
        is_lossy: Whether the file's codec adds compression noise.
        has_color_profile: Whether an ICC profile changed the values of any page or frame decoded so far.
        note: Describes content that `decode_page` does not cover, such as further frames; otherwise empty.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._decoder_lock = Lock()  # a decoder has one current page
        with self._translate_errors():
            self._decoder = _open_decoder(source)
        self.page_count = self._decoder.page_count
        self.is_lossy = self._decoder.is_lossy
        self.is_recording = self._decoder.is_animation
        self.sha256 = source.sha256
        self.is_pdf = source.format == "PDF"
        self.has_color_profile = False
        self.note = self._decoder.note

    @cached_property
    def frame_count(self) -> int:
        """Frames of a video or an animated GIF, PNG, WebP or AVIF; 1 for other files."""
        with self._decoder_lock, self._translate_errors():
            return self._decoder.count_frames()

    @property
    def page_or_frame_count(self) -> int:
        return max(self.page_count, self.frame_count)

    def decode_page(self, page_number: int = 1) -> Pixels:
        """Return the 1-based page, shape (height, width, 3), possibly read-only. Page 1 of a recording is frame 0."""
        return self._decode(page_number - 1, self._describe_page(page_number)).pixels

    def decode_page_with_alpha(self, page_number: int = 1) -> tuple[Pixels, Pixels | None]:
        """Return `decode_page(page_number)` and the page's alpha channel, or None if it is opaque."""
        decoded = self._decode(page_number - 1, self._describe_page(page_number))
        return decoded.pixels, decoded.alpha

    def get_page_pixel_count(self, page_number: int = 1) -> int:
        """Return the approximate number of pixels of the 1-based page, without decoding it."""
        with self._decoder_lock, self._translate_errors(self._describe_page(page_number)):
            return self._decoder.count_pixels(page_number - 1)

    @contextmanager
    def open_pdf_page(self, page_number: int) -> Iterator[PdfPage]:
        """Open the 1-based page of a PDF, for its text layer and for rendering at other resolutions."""
        from dsh_vision.images.decoders.pdf import PdfDecoder

        assert isinstance(self._decoder, PdfDecoder)
        with ExitStack() as stack:
            with self._translate_errors(self._describe_page(page_number)):
                page = stack.enter_context(self._decoder.open_page(page_number - 1))
            yield page

    def decode_frame(self, index: int) -> Pixels:
        """Return the composited frame at the 0-based `index`. Ascending order is fastest."""
        return self._decode(index, f", frame {index}" if index else "").pixels

    def iterate_frames(
        self, interval_seconds: float = 0, check_cancelled: Callable[[], None] = lambda: None
    ) -> Iterator[Frame]:
        """Yield the first and last frames and one for each multiple of `interval_seconds`; with 0, all frames.

        No other frame may be decoded during the iteration.
        """
        check_recording_size(self._source.name, self.frame_count, self.get_page_pixel_count())
        timings, sampled_until = self._decoder.iterate_timings(may_skip=interval_seconds > 0), -math.inf
        while True:
            check_cancelled()
            with self._decoder_lock, self._translate_errors():
                if not (timing := next(timings, None)):
                    return
            index, start_seconds, end_seconds = (
                timing.frame_index,
                round(timing.start_seconds, 3),
                round(timing.end_seconds, 3),
            )
            if end_seconds > sampled_until or index == self.frame_count - 1:
                yield Frame(index, start_seconds, end_seconds, self.decode_frame(index))
                sampled_until = interval_seconds and round(
                    math.ceil(round(end_seconds / interval_seconds, 6)) * interval_seconds, 3
                )

    def _decode(self, index: int, location: str) -> DecodedImage:
        with self._decoder_lock, self._translate_errors(location):
            decoded = self._decoder.decode(index)
            self.has_color_profile |= decoded.is_color_converted
        height, width, channel_count = decoded.pixels.shape
        logger.debug("Decoded %s%s: %s, %d x %d", self._source.name, location, self._source.format, width, height)
        if channel_count == 3:
            return decoded
        alpha = decoded.pixels[..., 3]
        return decoded._replace(pixels=flatten_alpha(decoded.pixels), alpha=alpha if alpha.min() < 255 else None)

    def _describe_page(self, page_number: int) -> str:
        return f", page {page_number}" if self.page_count > 1 else ""

    @contextmanager
    def _translate_errors(self, location: str = "") -> Iterator[None]:
        name = self._source.name + location
        try:
            with translate_memory_errors(name):
                yield
        except DshvError, ImportError:
            raise
        except Exception as error:  # decoders raise nearly every exception type on malformed input
            cause = f"{name}: this {self._source.format} is truncated or corrupt ({' '.join(str(error).split())})"
            raise InputError(cause, "Save or download it again.") from error


def _open_decoder(source: Source) -> Decoder:
    if source.format == "PDF":
        from dsh_vision.images.decoders.pdf import PdfDecoder

        return PdfDecoder(source)
    if source.format in VIDEO_FORMATS:
        from dsh_vision.images.decoders.video import VideoDecoder

        return VideoDecoder(source)
    from dsh_vision.images.decoders.raster import RasterDecoder

    return RasterDecoder(source)
