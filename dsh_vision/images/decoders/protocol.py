"""The interface that every decoder implements."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from dsh_vision.images.operations import Pixels


class DecodedImage(NamedTuple):
    pixels: Pixels  # upright sRGB, shape (height, width, 3) or (height, width, 4) with alpha
    is_color_converted: bool = False  # whether an embedded ICC profile changed the pixel values
    alpha: Pixels | None = None  # set by `Document` once it has removed the alpha channel from `pixels`


class FrameTiming(NamedTuple):
    frame_index: int
    start_seconds: float
    end_seconds: float


class Decoder(Protocol):
    """An opened file: a sequence of pages or of animation frames, never both."""

    page_count: int
    is_lossy: bool
    is_animation: bool  # or a video
    note: str  # describes content that decoding the pages omits; empty if there is none

    def count_frames(self) -> int:
        """Return the number of animation frames, or 1 for a still image."""

    def count_pixels(self, index: int) -> int:
        """Return the size of the page at the 0-based `index`, without decoding it."""

    def iterate_timings(self, may_skip: bool) -> Iterator[FrameTiming]:
        """Advance from frame to frame. `decode` is cheap for the frame that was yielded last.

        With `may_skip`, frames that are shown very briefly can be left out.
        """

    def decode(self, index: int) -> DecodedImage:
        """Decode the page or frame at the 0-based `index`."""
