"""Format detection by file signature, never by file name."""

import re
import struct
from typing import Literal

from dsh_vision.errors import InputError

Format = Literal["PNG", "JPEG", "WebP", "GIF", "BMP", "TIFF", "HEIC", "AVIF", "PDF", "MP4", "MOV", "WebM"]

VIDEO_FORMATS = ("MP4", "MOV", "WebM")
ANIMATION_FORMATS = ("GIF", "PNG", "WebP", "AVIF", *VIDEO_FORMATS)  # those that can have frames

HEADER_BYTES = 1024  # enough to detect every format

_SIGNATURES: dict[Format, bytes] = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",  # includes the header size: text can start with "BM"
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftyp(?:....){0,8}avi[fs]",
    "HEIC": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    "MOV": rb"....ftypqt  |\0...(?:moov|mdat|wide)",
    "MP4": rb"....ftyp(?:iso.|mp4.|avc1|av01|dash|M4V.|MSNV|XAVC|3g..)",
    "WebM": rb"\x1a\x45\xdf\xa3",  # and Matroska, of which it is a subset
    "PDF": rb"%PDF-|.*%PDF-\d\.\d\s+(?:%.{0,40}\s)?\d+ \d+ obj",  # readers allow arbitrary bytes before the header
}

# Signature -> (description, remedy) for files that are commonly mistaken for images.
_NON_IMAGE_SIGNATURES = {
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the image with `git lfs pull`."),
    rb"(?i).*<(?:!doctype html|html)": ("a web page", "Give the image's own address, or take a screenshot."),
    rb".*<svg": ("an SVG drawing", "Export it as PNG."),
    rb"\xff\xfe.{0,4}P\0N\0G\0": ("a PNG that was saved as text", "Save it again, without PowerShell's `>`."),
}


def detect_format(data: bytes) -> Format | None:
    header = data[:HEADER_BYTES]
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, header, re.DOTALL)), None)


def has_truncated_media_box(data: bytes) -> bool:
    """Return whether an `mdat` box of the ISO base media file `data` (HEIC, MP4, MOV) extends past its end."""
    offset = 0
    while offset + 16 <= len(data):
        size, box_type, large_size = struct.unpack_from(">I4sQ", data, offset)
        offset += max(large_size if size == 1 else size or len(data) - offset, 8)
        if box_type == b"mdat" and offset > len(data):
            return True
    return False


def require_format(name: str, data: bytes) -> Format:
    """Return the format of `data`, or raise an `InputError` that describes the content."""
    if image_format := detect_format(data):
        return image_format
    if not data:
        raise InputError(f"{name}: empty (0 bytes)", "Save or copy the image again.")
    for signature, (description, remedy) in _NON_IMAGE_SIGNATURES.items():
        if re.match(signature, data[:HEADER_BYTES], re.DOTALL):
            raise InputError(f"{name}: {description}, not an image that dshv reads", remedy)
    raise InputError(f"{name}: not an image that dshv reads", f"The formats are {', '.join(_SIGNATURES)}.")
