import io
import random

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from dsh_vision.channels import InputImage, resolve_targets
from dsh_vision.channels.image_encoding import encode_images
from dsh_vision.config import ChannelSettings, Config

GPS_METADATA = "51 Secret Street"


def make_noise(width, height):
    return np.random.default_rng(1).integers(0, 256, (height, width, 3), np.uint8)


def encode_with_metadata(image_format, orientation=1, mode="RGB", **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    exif.get_ifd(0x8825)[0x1B] = GPS_METADATA  # GPS
    file = io.BytesIO()
    Image.fromarray(make_noise(12, 8)).resize((96, 64)).convert(mode).save(file, image_format, exif=exif, **options)
    assert GPS_METADATA.encode() in file.getvalue()
    return file.getvalue()


def encode_and_decode(input_image, **limits):
    (encoded,) = encode_images([input_image], ChannelSettings(**limits))
    image = Image.open(io.BytesIO(encoded.data))
    assert image.get_format_mimetype() == encoded.mime_type in ("image/png", "image/jpeg")
    return encoded, image


def make_text_chunk():
    info = PngImagePlugin.PngInfo()
    info.add_text("Comment", GPS_METADATA)
    return info


@pytest.mark.parametrize(
    "data",
    [
        encode_with_metadata("JPEG", comment=GPS_METADATA, xmp=GPS_METADATA.encode()),
        encode_with_metadata("JPEG") + encode_with_metadata("JPEG"),
        encode_with_metadata("JPEG", orientation=6),
        encode_with_metadata("JPEG", orientation=3),
        encode_with_metadata("JPEG", mode="CMYK"),
        encode_with_metadata("PNG", pnginfo=make_text_chunk()),
        encode_with_metadata("PNG", orientation=8, mode="RGBA"),
        encode_with_metadata("WEBP"),
    ],
    ids=lambda _: "file",
)
def test_encoded_image_is_upright_and_has_no_metadata(data):
    pixels = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))
    encoded, image = encode_and_decode(InputImage("", pixels, data))
    assert GPS_METADATA.encode() not in encoded.data
    assert not image.getexif()
    assert np.abs(np.asarray(image, int) - pixels).mean() <= 8


def test_png_source_stays_lossless():
    file = io.BytesIO()
    Image.fromarray(make_noise(64, 64)).save(file, "PNG")
    _, image = encode_and_decode(InputImage("", make_noise(64, 64), file.getvalue()))
    assert np.array_equal(image, make_noise(64, 64))


def test_max_side_applies_to_a_small_file():
    file = io.BytesIO()
    Image.new("RGB", (600, 20_000), "white").save(file, "PNG")
    _, image = encode_and_decode(InputImage("", np.asarray(Image.open(file)), file.getvalue()))
    assert image.size == (240, 8000)


def test_text_uses_png_and_photos_use_jpeg(draw_text):
    assert encode_and_decode(InputImage("", np.asarray(draw_text("Save changes"))))[0].format == "png"
    assert encode_and_decode(InputImage("", make_noise(200, 200)))[0].format == "jpeg"


@pytest.mark.parametrize("seed", range(30))
def test_any_size_satisfies_the_limits(seed):
    rng = random.Random(seed)
    width, height = rng.sample([rng.choice([1, 9, 40, 300]), rng.choice([1, 31, 700, 9000])], 2)
    encoded, image = encode_and_decode(
        InputImage("", make_noise(width, height)), max_side=6000, max_pixels=300_000, max_image_bytes=30_000
    )
    assert len(encoded.data) <= 30_000
    assert 32 <= min(image.size) <= max(image.size) <= min(6000, 200 * min(image.size))
    assert image.width * image.height <= 300_000


@pytest.mark.parametrize("image_count", [1, 2, 5])
def test_ollama_images_fit_half_of_the_default_context(image_count):
    (target,) = resolve_targets(Config(), "ollama")
    images = [InputImage("", np.zeros((1600, 2560, 3), np.uint8))] * image_count
    sizes = [Image.open(io.BytesIO(encoded.data)).size for encoded in encode_images(images, target.settings)]
    token_count = sum(width * height for width, height in sizes) / 32**2
    assert 1000 <= token_count <= 2048
