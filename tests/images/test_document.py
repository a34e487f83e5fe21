import io
import math
import random
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFont, ImageOps, PngImagePlugin

from dsh_vision.errors import InputError
from dsh_vision.images.document import Document
from dsh_vision.images.sources import Source

FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"]
ORIENTATION = 0x0112


def encode_image(image, image_format="PNG", **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def open_document(data):
    return Document(Source.from_bytes("shot", data))


def get_mean_error(pixels, image):
    expected = np.asarray(image.convert("RGB"), int)
    assert pixels.shape == expected.shape
    assert pixels.dtype == np.uint8
    return np.abs(pixels - expected).mean()


@pytest.fixture
def text_image(draw_text):
    return draw_text("Upright text", foreground="navy", background="khaki")


@pytest.mark.parametrize("image_format", FORMATS)
def test_decodes_each_format(text_image, image_format):
    document = open_document(encode_image(text_image, image_format))
    assert (document.page_count, document.note) == (1, "")
    assert get_mean_error(document.decode_page(), text_image) < 5


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("P", "PNG"), ("L", "PNG"), ("1", "PNG"), ("LA", "PNG"), ("RGBA", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF")],
)
def test_decodes_each_color_mode(text_image, mode, image_format):
    image = text_image.convert(mode)
    assert get_mean_error(open_document(encode_image(image, image_format)).decode_page(), image) < 4


@pytest.mark.parametrize(
    ("dtype", "white", "image_format"),
    [("u2", 65535, "PNG"), ("u2", 4095, "TIFF"), ("i4", 65535, "TIFF"), ("f4", 1, "TIFF")],
)
def test_high_depth_grayscale_is_scaled_not_clipped(text_image, dtype, white, image_format):
    gray = text_image.convert("L")
    high_depth = Image.fromarray((np.asarray(gray) / 255 * white).astype(dtype))
    assert get_mean_error(open_document(encode_image(high_depth, image_format)).decode_page(), gray) < 1


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(text_image, image_format, orientation):
    exif = text_image.getexif()
    exif[ORIENTATION] = orientation
    upright = ImageOps.exif_transpose(text_image)
    assert (
        get_mean_error(
            open_document(encode_image(text_image, image_format, exif=exif.tobytes())).decode_page(), upright
        )
        < 5
    )


@pytest.mark.parametrize("foreground", ["white", "black", "#bbbbbb", "#777777", "yellow", "navy"])
@pytest.mark.parametrize("size", [14, 300])
def test_foreground_on_transparency_has_contrast(draw_text, foreground, size):
    image = draw_text("Ink", foreground=foreground, background=(0, 0, 0, 0), mode="RGBA", size=size)
    gray = np.asarray(Image.fromarray(open_document(encode_image(image)).decode_page()).convert("L"), int)
    assert np.abs(gray - gray[0, 0]).max() > 120


@pytest.mark.parametrize(("image_format", "mode"), [("GIF", "P"), ("PNG", "P"), ("PNG", "RGB"), ("PNG", "L")])
def test_white_foreground_with_a_transparent_color_key(image_format, mode):
    image = Image.new("RGB", (40, 40), (250, 250, 250))
    image.paste("white", (10, 10, 14, 30))
    image = image.quantize(method=Image.Quantize.MEDIANCUT) if mode == "P" else image.convert(mode)
    pixels = open_document(encode_image(image, image_format, transparency=image.getpixel((0, 0)))).decode_page()
    assert (pixels[0, 0, 0], pixels[20, 12, 0]) == (0, 255)


@pytest.mark.parametrize(
    ("card", "foregrounds"), [("white", ["black"]), ("black", ["white"]), (None, ["white", "black"])]
)
def test_foreground_beside_opaque_area_or_other_foreground_has_contrast(card, foregrounds):
    image = Image.new("RGBA", (900, 700))
    if card:
        image.paste(card, (20, 120, 880, 680))
    for row, foreground in enumerate(foregrounds):
        ImageDraw.Draw(image).text((20, 50 * row), "Caption", foreground, ImageFont.load_default(24))
    pixels = open_document(encode_image(image)).decode_page().astype(int)
    for row in range(len(foregrounds)):
        assert np.abs(pixels[50 * row : 50 * row + 50] - pixels[0, 0]).max() > 120


@pytest.mark.parametrize("image_format", ["GIF", "PNG", "WEBP"])
def test_animation_page_is_first_frame_with_a_note(text_image, image_format):
    document = open_document(
        encode_image(text_image, image_format, save_all=True, append_images=[ImageOps.invert(text_image)])
    )
    assert document.page_count == 1
    assert "first frame" in document.note
    assert get_mean_error(document.decode_page(), text_image) < 5


@pytest.mark.parametrize("image_format", ["TIFF", "PDF"])
def test_pages_decode_in_any_order(image_format):
    pages = [Image.new("RGB", (1700, 2200), "red"), Image.new("RGB", (300, 200), "blue")]
    document = open_document(
        encode_image(pages[0], image_format, save_all=True, append_images=pages[1:], resolution=200)
    )
    assert document.page_count == 2
    for page_number in 2, 1:
        assert document.get_page_pixel_count(page_number) == math.prod(pages[page_number - 1].size)
        assert get_mean_error(document.decode_page(page_number), pages[page_number - 1]) < 2


@pytest.mark.parametrize("image_format", [*FORMATS, "PDF"])
def test_truncated_file_is_reported(text_image, image_format):
    data = encode_image(text_image, image_format)
    with pytest.raises(InputError, match=r"shot: this \w+ is truncated or corrupt"):
        open_document(data[: len(data) * 2 // 3]).decode_page()


def test_too_many_pixels_are_refused_before_decoding(text_image):
    png = bytearray(encode_image(text_image))
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = zlib.crc32(png[12:29]).to_bytes(4)
    bmp = bytearray(encode_image(text_image, "BMP"))
    bmp[18:26] = struct.pack("<II", 20_000, 20_000)
    pdf = re.sub(rb"/(Width|Height) \d+", rb"/\1 20000", encode_image(text_image, "PDF", resolution=0.5))
    for data in png, bmp, pdf:
        with pytest.raises(InputError, match="256 megapixels"):
            open_document(bytes(data)).decode_page()


def test_corrupt_icc_profile_is_ignored(text_image, capfd):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"iCCP", b"bad\0\0" + zlib.compress(b"not a profile"))
    assert get_mean_error(open_document(encode_image(text_image, pnginfo=chunks)).decode_page(), text_image) == 0
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("image_format", [*FORMATS, "PDF"])
def test_mutated_bytes_decode_or_raise_input_error(text_image, image_format):
    rng = random.Random(image_format)
    original = encode_image(text_image, image_format)
    for _ in range(25):
        data = bytearray(original)
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            pixels = open_document(bytes(data)).decode_page()
        except InputError as error:
            assert error.cause.startswith("shot")
        else:
            assert (pixels.shape[2], pixels.dtype) == (3, np.uint8)


def test_tiled_heic_is_rotated_and_truncation_is_reported():
    data = Path(__file__).with_name("tiled.heic").read_bytes()  # stored rotated, like a phone photo
    upright = Image.new("RGB", (128, 192), "khaki")
    upright.paste("navy", (64, 0, 128, 64))
    assert get_mean_error(open_document(data).decode_page(), upright) < 5
    with pytest.raises(InputError, match="truncated"):
        open_document(data[:-40]).decode_page()


def test_png_checksum_mismatch_is_reported(text_image):
    data = bytearray(encode_image(text_image, compress_level=0))
    data[data.index(b"IDAT") + 100] ^= 0xFF
    with pytest.raises(InputError, match="checksum"):
        open_document(bytes(data)).decode_page()


@pytest.mark.parametrize("image_format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_every_animation_frame_is_decoded(image_format):
    frames = [Image.new("RGB", (64, 48), "white")]
    for left, color in (0, "red"), (32, "blue"):
        frames.append(frames[-1].copy())
        frames[-1].paste(color, (left, 0, left + 16, 16))
    data = encode_image(frames[0], image_format, save_all=True, append_images=frames[1:], duration=[100, 300, 200])
    document = open_document(data)
    assert document.frame_count == 3
    for frame, expected, start_seconds in zip(document.iterate_frames(), frames, [0, 0.1, 0.4], strict=True):
        assert get_mean_error(frame.pixels, expected) < 3 and frame.start_seconds == start_seconds
    assert get_mean_error(document.decode_frame(1), frames[1]) < 3


@pytest.mark.parametrize(
    ("image_format", "options", "expected"),
    [
        ("PNG", {}, False),
        ("JPEG", {}, True),
        ("WEBP", {}, True),
        ("WEBP", {"lossless": True}, False),
        ("TIFF", {}, False),
        ("TIFF", {"compression": "jpeg"}, True),
    ],
)
def test_lossy_codecs_are_identified(text_image, image_format, options, expected):
    assert open_document(encode_image(text_image, image_format, **options)).is_lossy is expected


def make_srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def make_display_p3_profile():
    """Return the sRGB profile with the D50-adapted primaries of Display P3, which has the same transfer function."""
    profile = bytearray(make_srgb_profile())
    primaries = {b"rXYZ": (0.5151, 0.2412, -0.001), b"gXYZ": (0.292, 0.6922, 0.0419), b"bXYZ": (0.1571, 0.0666, 0.7841)}
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


@pytest.mark.parametrize(
    ("image_format", "mode"),
    [*((name, "RGB") for name in ("PNG", "JPEG", "WEBP", "TIFF", "AVIF")), ("PNG", "RGBA"), ("PNG", "P")],
)
def test_display_p3_is_converted_to_srgb(image_format, mode):
    image = Image.new("RGB", (32, 32), (234, 51, 35))  # sRGB red in Display P3 coordinates
    image = image.quantize(method=Image.Quantize.MEDIANCUT) if mode == "P" else image.convert(mode)
    document = open_document(encode_image(image, image_format, icc_profile=make_display_p3_profile()))
    assert get_mean_error(document.decode_page(), Image.new("RGB", image.size, "red")) < 3
    assert document.has_color_profile


@pytest.mark.parametrize(("mode", "profile"), [("RGB", make_srgb_profile()), ("L", make_display_p3_profile())], ids=len)
def test_srgb_or_mismatched_profile_leaves_pixels_unchanged(text_image, mode, profile):
    image = text_image.convert(mode)
    document = open_document(encode_image(image, icc_profile=profile))
    assert get_mean_error(document.decode_page(), image) == 0 and not document.has_color_profile


def test_pillow_globals_are_unchanged_and_do_not_limit_decoding(text_image):
    text_image.save("shot.jpg")
    program = """
import warnings
import cv2, numpy
from PIL import Image
Image.MAX_IMAGE_PIXELS, filters = 100, list(warnings.filters)
from dsh_vision.images.document import Document
from dsh_vision.images.sources import read_source
Document(read_source("shot.jpg")).decode_page()
assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == (100, filters)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_alpha_channel_is_returned_only_for_a_transparent_image(text_image):
    image = text_image.convert("RGBA")
    assert open_document(encode_image(image)).decode_page_with_alpha()[1] is None
    image.putpixel((2, 1), (0, 0, 0, 7))
    assert open_document(encode_image(image)).decode_page_with_alpha()[1][1, 2] == 7
