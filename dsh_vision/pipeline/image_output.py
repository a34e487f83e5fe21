"""`--save`: writing an image file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_vision.atomic_write import write_atomically
from dsh_vision.errors import InputError, UsageError
from dsh_vision.images.sources import Source

if TYPE_CHECKING:
    from dsh_vision.images.operations import Pixels

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")


def check_output_path(path: Path, sources: Iterable[Source]) -> None:
    """Call before measuring, so that an invalid `path` costs no model request."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise UsageError(f"{path}: unknown image file extension.", f"Use one of {', '.join(IMAGE_SUFFIXES)}.")
    if not os.path.isdir(path.parent):  # noqa: PTH112 - this one never raises
        raise InputError(f"{path}: there is no directory {path.parent}", "Create it first.")
    if os.path.exists(path) and any(source.file and source.file.samefile(path) for source in sources):  # noqa: PTH110
        raise UsageError(f"{path}: saving would overwrite the image itself.", "Choose another name.")


def write_image(pixels: Pixels, path: Path) -> None:
    """Write RGB `pixels` in the format that the extension of `path` names."""
    import cv2

    is_encoded, data = cv2.imencode(path.suffix.lower(), cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    if not is_encoded:
        raise InputError(f"{path}: the image is too large for this format", "Save it as .png.")
    try:
        with write_atomically(path.resolve()) as temporary_path:
            temporary_path.write_bytes(data.tobytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", "Check the path, its permissions and the free space.") from error
