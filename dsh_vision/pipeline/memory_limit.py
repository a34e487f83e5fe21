"""Admission of one large image at a time, which bounds the memory of a batch or a server."""

from contextlib import suppress
from threading import Lock

from dsh_vision.pipeline.cancellation import CancellationToken
from dsh_vision.polling import POLL_INTERVAL_SECONDS

MIN_LARGE_IMAGE_PIXELS = 10_000_000  # such an image saturates the CPU alone, so running several gains no time

_large_image_lock = Lock()


class MemoryReservation:
    """One record's claim on the process-wide slot for large images. Any thread can release it, repeatedly."""

    def __init__(self, cancellation: CancellationToken) -> None:
        self._cancellation = cancellation
        self._held_locks: list[Lock] = []

    def acquire(self, pixel_count: int) -> None:
        """Block until images with `pixel_count` pixels in total may be decoded. Cancellation ends the wait."""
        if pixel_count >= MIN_LARGE_IMAGE_PIXELS and not self._held_locks:
            while not _large_image_lock.acquire(timeout=POLL_INTERVAL_SECONDS):
                self._cancellation.raise_if_cancelled()
            self._held_locks.append(_large_image_lock)
        if self._cancellation.is_cancelled:
            self.release()
        self._cancellation.raise_if_cancelled()

    def release(self) -> None:
        with suppress(IndexError):
            self._held_locks.pop().release()
