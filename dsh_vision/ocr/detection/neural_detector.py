"""The PP-OCR text detector (DBNet), for photos, scans and uncertain regions."""

import os

import cv2
import numpy as np

from dsh_vision.images.operations import Floats, Pixels, get_border_color, get_size, make_kernel
from dsh_vision.models.registry import ModelFile
from dsh_vision.models.session import load_session
from dsh_vision.ocr.detection.options import NeuralDetectorOptions

INPUT_STRIDE_PX = 32  # the network's input size must be a multiple of this


class NeuralDetector:
    def __init__(self, model: ModelFile, options: NeuralDetectorOptions) -> None:
        from onnxruntime import RunOptions  # deferred, as in `models.session`

        self._options = options
        self._run_options = RunOptions()  # the arena would otherwise keep about 300 MB after a large image
        self._run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self._session = load_session(model, min(options.max_thread_count, os.process_cpu_count() or 1))
        self._input_name = self._session.get_inputs()[0].name

    def detect_quads(self, pixels: Pixels) -> list[Floats]:
        """Return the corners of each line in RGB `pixels`, shape (4, 2), clockwise from the top left."""
        options = self._options
        width, height = get_size(pixels)
        short_side, long_side = sorted((height, width))
        upscale = max(1, min(options.max_upscale_ratio, options.min_long_side_px / long_side))
        scale = min(upscale, (options.max_pixel_count / (short_side * min(long_side, 2 * short_side))) ** 0.5)
        max_width = 2 * options.band_height_px
        if height <= 2 * width and width > max_width / scale:
            scale = max_width / width
        return self._detect_in_bands(pixels, scale)

    def _detect_in_bands(self, pixels: Pixels, scale: float) -> list[Floats]:
        """Process overlapping horizontal bands. A line belongs to the band that contains its center."""
        band_height, overlap = int(self._options.band_height_px / scale), int(self._options.band_overlap_px / scale)
        quads = []
        for top in range(0, len(pixels), band_height):
            start = max(0, top - overlap)
            for band_quad in self._run_network(pixels[start : top + band_height + overlap], scale):
                quad = band_quad + np.array([0, start])
                if top <= np.clip(quad[:, 1].mean(), 0, len(pixels) - 1) < top + band_height:
                    quads.append(quad)
        return quads

    def _run_network(self, pixels: Pixels, scale: float) -> list[Floats]:
        size = [max(1, round(side * scale)) for side in get_size(pixels)]
        scaled = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        margin = self._options.margin_px  # the network misses text that touches the edge
        right, bottom = (margin + -side % INPUT_STRIDE_PX for side in size)
        color = get_border_color(scaled).tolist()
        padded = cv2.copyMakeBorder(scaled, margin, bottom, margin, right, cv2.BORDER_CONSTANT, value=color)
        tensor = np.ascontiguousarray(padded.transpose(2, 0, 1)[None, ::-1]) / np.float32(127.5) - 1
        probabilities = self._session.run(None, {self._input_name: tensor}, self._run_options)[0][0, 0]
        mask = cv2.dilate((probabilities > self._options.min_pixel_probability).astype(np.uint8), make_kernel(2, 2))
        contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        quads = (_unclip_contour(contour, probabilities, self._options) for contour in contours)
        return [(quad - margin) / scale for quad in quads if quad is not None]


def _unclip_contour(contour: Pixels, probabilities: Floats, options: NeuralDetectorOptions) -> Floats | None:
    """Expand the shrunk text region that the network predicts to the whole line. Return None for a weak region."""
    center, (width, height), angle = cv2.minAreaRect(contour)
    left, top, box_width, box_height = cv2.boundingRect(contour)
    mask = np.zeros((box_height, box_width), np.uint8)
    cv2.fillPoly(mask, [contour], (1,), offset=(-left, -top))
    mean_probability = cv2.mean(probabilities[top : top + box_height, left : left + box_width], mask)[0]
    if min(width, height) < 3 or mean_probability < options.min_line_probability:
        return None
    quarter_turns = round(angle / 90)
    angle -= 90 * quarter_turns
    if quarter_turns % 2:
        width, height = height, width
    if max(width, height) < 1.5 * min(width, height):  # too square for a reliable angle
        width, height, angle = box_width, box_height, 0
    offset = options.unclip_ratio * width * height / (width + height)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (np.array([width, height]) / 2 + offset)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    quad: Floats = corners @ np.array([[cos, sin], [-sin, cos]]) + center
    return quad
