"""Large PNGs, which libpng decodes unless they have metadata that changes their pixels."""

import numpy as np
import pytest
from PIL import Image

from dsh_vision.errors import InputError
from tests.images.test_document import ORIENTATION, encode_image, open_document


@pytest.fixture(scope="module")
def image():
    image = Image.new("RGB", (2000, 1000), (31, 136, 61))
    image.paste((207, 34, 46), (10, 20, 300, 90))
    return image


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_the_pixels_are_exact(image, mode):
    assert np.array_equal(open_document(encode_image(image.convert(mode), compress_level=1)).decode_page(), image)


def test_the_orientation_is_applied(image):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    assert open_document(encode_image(image, exif=exif, compress_level=1)).decode_page().shape == (2000, 1000, 3)


def test_a_truncated_file_is_an_input_error(image):
    data = encode_image(image, compress_level=1)
    with pytest.raises(InputError, match="truncated or corrupt"):
        open_document(data[: len(data) // 2]).decode_page()
