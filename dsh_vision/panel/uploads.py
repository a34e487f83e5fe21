"""An in-memory LRU cache of uploaded files, so that the page sends each file once and then refers to it by hash."""

from collections import OrderedDict
from threading import Lock
from typing import NamedTuple

from dsh_vision.errors import InputError, UsageError
from dsh_vision.images.sources import Source

MAX_CACHE_BYTES = 512 << 20  # more than the eight files of one request, at the body limit each


class UnsupportedFormatError(InputError):
    """The file is in no supported image format."""


class UploadExpiredError(InputError):
    """The upload was evicted, or was sent to an earlier server process."""


class CachedUpload(NamedTuple):
    source: Source
    page_count: int
    frame_count: int


class UploadInfo(NamedTuple):
    """`width` and `height` are those of the first page, in pixels."""

    upload: str
    pages: int
    frames: int  # 1 unless it is a recording
    width: int
    height: int


class UploadCache:
    """Thread-safe. An upload's ID is its SHA-256."""

    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._max_bytes = max_bytes
        self._entries: OrderedDict[str, CachedUpload] = OrderedDict()
        self._lock = Lock()

    def add_file(self, name: str, data: bytes) -> UploadInfo:
        """Decode the first page before caching `data`, so that a corrupt file cannot fail a later batch."""
        from dsh_vision.images.document import Document

        try:
            source = Source.from_bytes(name, data)
        except InputError as error:
            raise UnsupportedFormatError(error.cause, error.remedy) from error
        document = Document(source)
        height, width, _ = document.decode_page(1).shape
        frame_count = document.frame_count
        with self._lock:
            self._entries[source.sha256] = CachedUpload(source, document.page_count, frame_count)
            self._entries.move_to_end(source.sha256)
            while sum(len(entry.source.data) for entry in self._entries.values()) > self._max_bytes:
                self._entries.popitem(last=False)
        return UploadInfo(source.sha256, document.page_count, frame_count, width, height)

    def get_upload(self, upload_id: str) -> CachedUpload:
        with self._lock:
            if upload_id not in self._entries:
                raise UploadExpiredError("The upload is no longer cached.", "Upload the file again.")
            self._entries.move_to_end(upload_id)
            return self._entries[upload_id]

    def render_page(self, upload_id: str, page_number: int) -> bytes:
        """Return the page, or the frame of a recording, as a PNG with the pixels that the engine reads."""
        import cv2

        from dsh_vision.images.document import Document

        source, page_count, frame_count = self.get_upload(upload_id)
        validate_page_number(source.name, page_number, max(page_count, frame_count))
        pixels = Document(source).decode_page(page_number)
        return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def validate_page_number(name: str, page_number: int, page_count: int) -> None:
    if not 1 <= page_number <= page_count:
        raise UsageError(f"{name}: there is no page {page_number}", f"Use a page from 1 to {page_count}.")
