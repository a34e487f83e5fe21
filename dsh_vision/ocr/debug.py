"""Per-stage timings and overlay images."""

import logging
import time
from collections.abc import Iterable, Mapping
from itertools import cycle
from pathlib import Path

import cv2
import msgspec
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Pixels

OVERLAY_COLORS = (
    (0, 160, 0),
    (255, 90, 0),
    (0, 0, 230),
    (200, 0, 200),
    (0, 160, 230),
    (160, 160, 0),
    (90, 90, 90),
)  # BGR
LEGEND_ROW_HEIGHT_PX = 18

logger = logging.getLogger(__name__)


class StageRecorder:
    """Logs the duration of each stage. With a `directory`, also writes `NN-STAGE.png` and `timings.json` there."""

    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory
        self._timings: list[dict[str, object]] = []
        if directory:
            directory.mkdir(parents=True, exist_ok=True)
        self._start_time = time.perf_counter()

    def record(self, stage: str, pixels: Pixels, layers: Mapping[str, Iterable[Box]]) -> None:
        """End `stage`, which began at the previous call. `layers` maps labels to the boxes to draw on RGB `pixels`."""
        milliseconds = round(1000 * (time.perf_counter() - self._start_time), 1)
        logger.info("%s: %.1f ms", stage, milliseconds)
        if self.directory:
            boxes = {label: list(layer) for label, layer in layers.items()}
            counts = {label: len(layer) for label, layer in boxes.items()}
            self._timings.append({"stage": stage, "milliseconds": milliseconds, "counts": counts})
            png = cv2.imencode(".png", _draw_overlay(pixels, boxes))[1]
            (self.directory / f"{len(self._timings):02}-{stage}.png").write_bytes(png.tobytes())
            (self.directory / "timings.json").write_bytes(msgspec.json.format(msgspec.json.encode(self._timings)))
        self._start_time = time.perf_counter()


def _draw_overlay(pixels: Pixels, layers: Mapping[str, list[Box]]) -> Pixels:
    """Return a BGR copy of `pixels` with the boxes outlined, and a legend below it."""
    legend = np.full((LEGEND_ROW_HEIGHT_PX * len(layers), pixels.shape[1], 3), 255, np.uint8)
    overlay = cv2.cvtColor(np.concatenate([pixels, legend]), cv2.COLOR_RGB2BGR)
    for index, ((label, boxes), color) in enumerate(zip(layers.items(), cycle(OVERLAY_COLORS)), 1):
        for left, top, right, bottom in boxes:
            cv2.rectangle(overlay, (left - 1, top - 1), (right, bottom), color)
        origin = 4, len(pixels) + index * LEGEND_ROW_HEIGHT_PX - 5
        cv2.putText(overlay, f"{label}: {len(boxes)}", origin, cv2.FONT_HERSHEY_SIMPLEX, 0.45, color)
    return overlay
