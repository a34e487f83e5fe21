"""Reading an image's bytes from a path, a directory, stdin, a URL or the clipboard."""

import hashlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dsh_vision.errors import InputError, UsageError
from dsh_vision.images.formats import HEADER_BYTES, VIDEO_FORMATS, Format, detect_format, require_format
from dsh_vision.images.limits import MAX_BYTES, check_byte_count
from dsh_vision.images.references import STDIN, Clipboard, ImageRef, get_display_name, is_url, resolve_reference

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".pdf"}


class Source(Struct, frozen=True):
    """An image file's undecoded bytes. `file` is the regular file that they were read from, if any."""

    name: str
    data: bytes
    format: Format
    sha256: str
    file: Path | None = None

    @classmethod
    def from_bytes(cls, name: str, data: bytes, file: Path | None = None) -> Source:
        check_byte_count(name, len(data))
        return cls(name, data, require_format(name, data), hashlib.sha256(data).hexdigest(), file)

    @property
    def is_ephemeral(self) -> bool:
        """Whether the image has no file, or one in the temporary directory."""
        import tempfile

        try:
            return self.file is None or self.file.resolve().is_relative_to(Path(tempfile.gettempdir()).resolve())
        except FileNotFoundError:  # a read-only system has no temporary directory
            return False


def read_source(reference: ImageRef, timeout_seconds: float = math.inf) -> Source:
    """Read the bytes of `reference`. `timeout_seconds` applies to a download."""
    reference = resolve_reference(reference)
    name = get_display_name(reference)
    if isinstance(reference, bytes):
        return Source.from_bytes(name, reference)
    if isinstance(reference, Clipboard):
        from dsh_vision.images.clipboard import read_clipboard

        content = read_clipboard()
        return Source.from_bytes(name, read_source(content).data if isinstance(content, Path) else content)
    if reference == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("`-` reads an image from stdin, but nothing is piped in", "Try: dshv ocr - < shot.png")
        return Source.from_bytes(name, sys.stdin.buffer.read(MAX_BYTES + 1))
    if isinstance(reference, str) and is_url(reference):
        from dsh_vision.images.download import download_image

        return Source.from_bytes(name, download_image(reference, name, timeout_seconds))
    return _read_file(Path(reference), name)


def _read_file(path: Path, name: str) -> Source:
    try:
        if path.is_dir():
            has_images = expand_directory(path) != [path]
            remedy = "Name an image file." if has_images else "It contains no readable images."
            raise InputError(f"{name}: a directory", remedy)
        with path.open("rb") as file:
            check_byte_count(name, os.fstat(file.fileno()).st_size)
            data = file.read(MAX_BYTES + 1)  # a pipe has no size to check
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}", "Check the path and its permissions.") from error
    except ValueError as error:
        raise InputError(f"{name}: not a valid path") from error
    return Source.from_bytes(name, data, path if path.is_file() else None)


def expand_directory(reference: ImageRef) -> list[ImageRef]:
    """Return the images under a directory, sorted by name. Any other `reference` is returned as the only element."""
    try:
        path = resolve_reference(reference)
    except InputError:  # reported when the reference is read
        return [reference]
    if not isinstance(path, str | Path) or path == STDIN or not os.path.isdir(path):  # noqa: PTH112 - Path("") is "."
        return [reference]
    return list(_find_images(Path(path))) or [reference]


def _find_images(directory: Path) -> Iterator[Path]:
    """Also yield unreadable entries, so that they are reported instead of skipped."""
    try:
        entries = sorted(entry for entry in directory.iterdir() if not entry.name.startswith("."))
    except OSError:
        yield directory
        return
    for entry in entries:
        try:
            if entry.is_dir() and not entry.is_symlink():
                yield from _find_images(entry)
            elif entry.is_file() and (entry.suffix.lower() in _IMAGE_SUFFIXES or _has_image_signature(entry)):
                yield entry
        except OSError:
            yield entry


def _has_image_signature(path: Path) -> bool:
    """A video is read only if it is named."""
    with path.open("rb") as file:
        return detect_format(file.read(HEADER_BYTES)) not in (None, *VIDEO_FORMATS)
