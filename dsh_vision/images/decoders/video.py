"""Decoder for MP4, MOV and WebM, based on the FFmpeg libraries in OpenCV."""

import io
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from threading import Lock
from typing import Any

import cv2

from dsh_vision.errors import InputError
from dsh_vision.images.decoders.protocol import DecodedImage, FrameTiming
from dsh_vision.images.formats import HEADER_BYTES, has_truncated_media_box
from dsh_vision.images.limits import check_recording_size, check_video_duration
from dsh_vision.images.sources import Source

_DEFAULT_FRAME_SECONDS = 1 / 30
_MAX_SKIPPED_FRAME_SECONDS = 0.06  # with a variable frame rate, one frame can be all there is of a screen
_MAX_UNDECODED_FRAME_COUNT = 300  # a trimmed file keeps the packets up to the next intra frame
_MATROSKA_SEGMENT = re.compile(rb"\x18\x53\x80\x67\x01([^\xff].{6})", re.DOTALL)  # with a known size

_options_lock = Lock()  # OpenCV takes FFmpeg options only from the environment

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # AV_LOG_QUIET: errors are raised instead
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class VideoDecoder:
    """Frames are decoded in order, because OpenCV's seeking assumes a constant frame rate."""

    page_count = 1
    is_lossy = True
    is_animation = True
    note = "This is a video; only its first frame was read. `glance` and `ocr --frames` read all."

    def __init__(self, source: Source) -> None:
        self._source = source
        self._rewind()
        width, height = (self._capture.get(key) for key in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        self._pixel_count = round(width * height)
        check_recording_size(source.name, 1, self._pixel_count)

    def count_frames(self) -> int:
        return len(self._frame_times) - 1

    def count_pixels(self, index: int) -> int:
        return self._pixel_count

    def iterate_timings(self, may_skip: bool) -> Iterator[FrameTiming]:
        """Skipping leaves out the frames that no other refers to, which take most of the decoding time."""
        times = self._frame_times
        is_dense = max(end - start for start, end in pairwise(times)) <= _MAX_SKIPPED_FRAME_SECONDS
        self._rewind(skips_frames=may_skip and is_dense)
        while self._grab_frame():
            yield FrameTiming(self._index, times[self._index] - times[0], times[self._index + 1] - times[0])

    def decode(self, index: int) -> DecodedImage:
        self.count_frames()  # refuses a file that is truncated or too long
        if index < self._index or (index > self._index and self._skips_frames):
            self._rewind()
        while self._index < index and self._grab_frame():
            pass
        if self._index < index or (pixels := self._capture.retrieve()[1]) is None:
            raise ValueError(f"frame {index} cannot be decoded")
        return DecodedImage(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))

    def _rewind(self, *, skips_frames: bool = False) -> None:
        self._capture = self._open_capture(options="avdiscard;nonref" if skips_frames else "")
        self._index, self._skips_frames = -1, skips_frames

    def _grab_frame(self) -> bool:
        """Decode the next frame and return True, or return False at the end."""
        frame_count = self.count_frames()
        if self._capture.grab():
            index = bisect_left(self._frame_times, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            self._index = min(index if self._skips_frames else self._index + 1, frame_count - 1)
            return True
        if self._index < 0 or self._index + 1 < frame_count - _MAX_UNDECODED_FRAME_COUNT:
            raise ValueError(f"frame {self._index + 1} of {frame_count} cannot be decoded")
        return False

    @cached_property
    def _frame_times(self) -> list[float]:
        """The start of each frame and the end of the last, in seconds.

        They come from the packets, without decoding: a browser's recorder writes no duration or frame count.
        """
        times = self._list_times(self._open_capture(cv2.CAP_PROP_FORMAT, -1))
        if not times or _is_truncated(self._source):
            raise ValueError(f"it ends after {len(times)} frames")
        capture = self._open_capture(cv2.CAP_PROP_N_THREADS, 1)
        if capture.grab() and capture.get(cv2.CAP_PROP_FRAME_TYPE) in (ord("P"), ord("B")):
            times = self._list_times(self._open_capture())  # trimmed: only decoding tells which packets are displayed
        return [*times, 2 * times[-1] - times[-2] if len(times) > 1 else times[-1] + _DEFAULT_FRAME_SECONDS]

    def _list_times(self, capture: cv2.VideoCapture) -> list[float]:
        times: list[float] = []
        while capture.grab():
            times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            check_video_duration(self._source.name, times[-1] - times[0])
            check_recording_size(self._source.name, len(times), self._pixel_count)
        return sorted(times)

    def _open_capture(self, *parameters: int, options: str = "") -> cv2.VideoCapture:
        stream: Any = io.BytesIO(self._source.data)
        with _options_lock, _set_environment_variable("OPENCV_FFMPEG_CAPTURE_OPTIONS", options):
            capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, parameters)
        if not capture.isOpened():
            cause = f"{self._source.name}: this {self._source.format} is truncated, has no video or has a rare codec"
            raise InputError(cause, "Save it again as H.264, HEVC, VP8, VP9 or AV1.")
        return capture


@contextmanager
def _set_environment_variable(name: str, value: str) -> Iterator[None]:
    previous_value, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if previous_value is None:
            del os.environ[name]
        else:
            os.environ[name] = previous_value


def _is_truncated(source: Source) -> bool:
    """FFmpeg stops at the end of a truncated file without an error."""
    if source.format != "WebM":
        return has_truncated_media_box(source.data)
    segment = _MATROSKA_SEGMENT.search(source.data, 0, HEADER_BYTES)
    return bool(segment and segment.end() + int.from_bytes(segment[1]) > len(source.data))
