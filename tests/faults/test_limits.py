"""Input at and past each limit, under a cap on memory. DSHV_TEST_LIMITS=1 adds the cases that take minutes."""

import json
import os
import re
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import zxingcpp
from PIL import Image

from dsh_vision.images.limits import MAX_BYTES
from dsh_vision.ocr.page import LOW_CONFIDENCE

slow = pytest.mark.skipif(not os.environ.get("DSHV_TEST_LIMITS"), reason="set DSHV_TEST_LIMITS=1")

MODES = ["ocr a.png", "glance a.png", "region a.png top", "compare a.png b.png"]


@pytest.fixture
def run_with_memory_limit(run_shell):
    """On two cores, since each thread's stack counts against the cap."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    return lambda command, limit_gb, code=0: run_shell(
        f"ulimit -d {int(limit_gb * 2**20)}; taskset -c {cores} dshv {command}", code
    )


def write_pair(pixels):
    cv2.imwrite("a.png", pixels)
    pixels[:10, :10] ^= 255
    cv2.imwrite("b.png", pixels)


def write_blank_png(name, width, height):
    """One bit a pixel, which is quick to write at any size."""

    def make_chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(bytes((1 + (width + 7) // 8) * height), 1)
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + make_chunk(header) + make_chunk(rows) + make_chunk(b"IEND"))


def test_input_over_each_limit_is_rejected(run_with_memory_limit, screenshot):
    write_blank_png("pixels.png", 16_001, 16_000)
    Image.new("1", (200, 200)).save("page.pdf", resolution=1)
    Path("page.pdf").write_bytes(re.sub(rb"/(Width|Height) 200", rb"/\1 20000", Path("page.pdf").read_bytes()))
    with Path("bytes.png").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    result = run_with_memory_limit(f"ocr pixels.png page.pdf bytes.png - {screenshot} < /dev/zero", 1, code=3)
    assert (result.stderr.count("256 megapixels"), result.stderr.count("limit of 100 MB")) == (2, 2)
    assert "Disk is full" in result.stdout
    assert "limit of 8" in run_with_memory_limit("glance " + f"{screenshot} " * 9, 1, code=3).stderr
    assert "12,000 characters" in run_with_memory_limit(f"glance {screenshot} -p {'x' * 12_001}", 1, code=3).stderr
    assert "500 characters" in run_with_memory_limit(f"region {screenshot} {'x' * 501}", 1, code=2).stderr


def test_input_at_the_byte_image_and_prompt_limits_is_accepted(run_with_memory_limit, screenshot):
    os.truncate(screenshot, MAX_BYTES)
    assert run_with_memory_limit(f"ocr {screenshot}", 1).stdout == "Disk is full\n"
    write_blank_png("a.png", 1, 1)
    assert "Image 8" in run_with_memory_limit(f"glance {'a.png ' * 8} -p {'x' * 12_000} --channel local", 1).stdout


def test_out_of_memory_fails_only_that_image(run_with_memory_limit, screenshot):
    write_blank_png("a.png", 16_000, 16_000)
    result = run_with_memory_limit(f"ocr a.png {screenshot}", 0.9, code=3)
    assert "a.png: not enough memory" in result.stderr and "Disk is full" in result.stdout


@pytest.mark.parametrize("top", [100, 59_950, 99_000])
def test_a_code_is_found_once_anywhere_on_a_very_long_page(top):
    from dsh_vision.scene.barcodes import find_barcodes

    code = np.asarray(zxingcpp.create_barcode("far down", zxingcpp.BarcodeFormat.QRCode).to_image(scale=4))
    page = np.full((100_000, len(code), 3), 255, np.uint8)
    page[top : top + len(code)] = code[..., None]
    (match,) = find_barcodes(page)
    assert match.text == "far down" and top <= match.box[1] < match.box[3] <= top + len(code)


def make_texture(name, height, width):
    y, x = np.ogrid[:height, :width]
    match name:
        case "noise":
            return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        case "specks":
            white = np.random.default_rng(0).random((height, width)) > 0.05
        case "checkers":
            white = (x // 8 + y // 8) % 2 == 0
        case "halftone":
            white = (x % 10 - 5) ** 2 + (y % 10 - 5) ** 2 > 25 * x / width
    return np.dstack([white * np.uint8(255)] * 3)


@slow
@pytest.mark.parametrize("size", [(20, 100_000), (100_000, 20), (1, 1_000_000), (2000, 2000)], ids=str)
@pytest.mark.parametrize("name", ["noise", "specks", "checkers", "halftone"])
def test_textures_yield_no_confident_text(run_with_memory_limit, name, size):
    write_pair(make_texture(name, *size))
    for mode in MODES:
        record = json.loads(run_with_memory_limit(f"{mode} --json", 2).stdout)
        assert record["mode"] == mode.split()[0]
        assert [(image["height"], image["width"]) for image in record["images"]] == [size] * mode.count(".png")
        assert sum(line["confidence"] >= LOW_CONFIDENCE for line in record["measured"]["lines"]) == 0
        if record["mode"] == "compare":  # the top left corner is inverted
            assert record["measured"]["verdict"] != "same"


@slow
@pytest.mark.parametrize("mode", MODES)
def test_256_megapixels(run_with_memory_limit, draw_text, mode):
    page = np.full((16_000, 16_000, 3), 255, np.uint8)
    words = np.asarray(draw_text("Disk is full"))
    page[500 : 500 + words.shape[0], 500 : 500 + words.shape[1]] = words
    write_pair(page)
    assert ("at 0,0,10,10" if "compare" in mode else "Disk is full") in run_with_memory_limit(mode, 4).stdout
    assert "not enough memory" in run_with_memory_limit(f"{mode} --refresh", 0.7, code=3).stderr
