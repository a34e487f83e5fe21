"""Input size limits. Each is checked before the memory is allocated."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from dsh_vision.errors import DshvError, InputError

MAX_BYTES = 100 * 1024 * 1024
MAX_PIXELS = 256_000_000
MAX_VIDEO_SECONDS = 600
MAX_FRAME_COUNT = 40_000  # `MAX_VIDEO_SECONDS` at 60 frames per second
MAX_FRAME_PIXELS = 36_000_000  # 8K
MAX_RECORDING_PIXELS = 80_000_000_000  # of all frames: `MAX_VIDEO_SECONDS` of 1080p at 60 frames per second

# OpenCV, onnxruntime and threading report allocation failures only in the message, not as MemoryError.
_OUT_OF_MEMORY = r"Insufficient memory|bad.alloc|Failed to allocate|Cannot allocate memory|can't start new thread"


def check_byte_count(name: str, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise make_byte_limit_error(name)


def make_byte_limit_error(name: str) -> InputError:
    return InputError(f"{name}: larger than the limit of {MAX_BYTES >> 20} MB", "Compress it or split it.")


def check_pixel_count(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise make_pixel_limit_error(name, f"{width} x {height}")


def make_pixel_limit_error(name: str, size: str) -> InputError:
    cause = f"{name}: {size} is more than the limit of {MAX_PIXELS // 10**6} megapixels"
    return InputError(cause, "Scale it down or split it.")


def check_video_duration(name: str, seconds: float) -> None:
    if seconds > MAX_VIDEO_SECONDS:
        raise InputError(f"{name}: longer than the limit of {MAX_VIDEO_SECONDS // 60} minutes", "Trim it or split it.")


def check_recording_size(name: str, frame_count: int, frame_pixel_count: int) -> None:
    if frame_pixel_count > MAX_FRAME_PIXELS:
        cause = f"{name}: a frame is larger than the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
        raise InputError(cause, "Scale it down.")
    if frame_count > (max_count := min(MAX_FRAME_COUNT, MAX_RECORDING_PIXELS // max(1, frame_pixel_count))):
        cause = f"{name}: more than the limit of {max_count:,} frames at this resolution"
        raise InputError(cause, "Trim it, scale it down or lower its frame rate.")


@contextmanager
def translate_memory_errors(name: str) -> Iterator[None]:
    """Raise an allocation failure as an `InputError` about the image `name`."""
    try:
        yield
    except DshvError:
        raise
    except Exception as error:
        if not isinstance(error, MemoryError) and not re.search(_OUT_OF_MEMORY, str(error)):
            raise
        raise InputError(f"{name}: not enough memory", "Scale it down, split it, or free memory.") from error
