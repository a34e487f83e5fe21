"""Conversion from an embedded ICC profile to sRGB."""

import io
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_PROBE_LEVELS = (0, 16, 64, 128, 192, 255)
_IDENTITY_TOLERANCE_LEVELS = 1  # the many variants of the sRGB profile differ by rounding


def convert_to_srgb(image: Image.Image, icc_profile: bytes) -> Image.Image | None:
    """Return `image` as sRGB, with its alpha channel if it has one.

    Returns None if `icc_profile` is equivalent to sRGB. Like a browser, also returns None if the profile is corrupt or
    describes another color space than that of `image`.
    """
    mode = "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
    if not (transform := _build_transform(icc_profile, mode)):
        return None
    if not image.has_transparency_data:
        return transform.apply(image if image.mode == mode else image.convert(mode))
    rgba = image.convert("RGBA")
    result = transform.apply(rgba.convert(mode))
    result.putalpha(rgba.getchannel("A"))
    return result


@lru_cache(maxsize=8)
def _build_transform(icc_profile: bytes, mode: str) -> ImageCmsTransform | None:
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(icc_profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )
    except ImageCms.PyCMSError:
        return None
    probe = Image.fromarray(np.array([list(product(_PROBE_LEVELS, repeat=3))], np.uint8)).convert(mode)
    difference = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(difference).max() > _IDENTITY_TOLERANCE_LEVELS else None
