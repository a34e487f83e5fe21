"""The PP-OCR CTC recognizer: the secondary model for rendered text, and the only one for photos."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsh_vision.errors import ConfigError
from dsh_vision.models.registry import ModelFile
from dsh_vision.models.session import load_session
from dsh_vision.ocr.recognition.preprocessing import MARGIN_PX, STEP_PX, LineCrop

CENTER_OFFSET_PX = 1.5  # mean position of a character's center within its step
HYPOTHESIS_COUNT = 4
MAX_LOGIT_BELOW_BLANK = 3


class CtcStep(NamedTuple):
    """An output step at which a character has a significant probability."""

    position: int
    x: float  # in the crop's unscaled pixels
    hypotheses: str  # one character each, most probable first
    probabilities: list[float]  # of each hypothesis, then of the blank


class CtcRecognizer:
    """Each call uses one thread: running lines in parallel scales better than parallelizing one line."""

    def __init__(self, model: ModelFile) -> None:
        self._session = load_session(model, thread_count=1, transform=_quantize_model)
        self._input_name = self._session.get_inputs()[0].name
        characters = self._session.get_modelmeta().custom_metadata_map.get("character")
        if not characters:
            message = f"{model.path} has no alphabet in its metadata."
            raise ConfigError(message, "Use a model as RapidOCR publishes them.")
        self._alphabet = ["", *characters.rstrip("\n").replace("\u3000", " ").split("\n"), " "]

    def predict_steps(self, crop: LineCrop) -> list[CtcStep]:
        logits = self._session.run(None, {self._input_name: crop.to_tensor()})[0][0]
        blank_logits = logits[:, 0].copy()
        logits[:, 0] = -np.inf
        steps = np.flatnonzero(logits.max(axis=1) > blank_logits - MAX_LOGIT_BELOW_BLANK)
        # A softmax over the top classes is nearly equal to one over all 18,000.
        classes = np.empty((len(steps), HYPOTHESIS_COUNT), int)
        top_logits = np.empty((len(steps), HYPOTHESIS_COUNT + 1))
        top_logits[:, -1] = blank_logits[steps]
        logits, rows = logits[steps], np.arange(len(steps))
        for rank in range(HYPOTHESIS_COUNT):
            classes[:, rank] = best_classes = logits.argmax(axis=1)
            top_logits[:, rank] = logits[rows, best_classes]
            logits[rows, best_classes] = -np.inf
        probabilities = np.exp(top_logits - top_logits.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        scaled_xs = np.clip(steps * STEP_PX + CENTER_OFFSET_PX - MARGIN_PX, 0, crop.scaled_width)
        xs = scaled_xs * crop.pixels.shape[1] / crop.scaled_width
        hypotheses = ("".join([self._alphabet[index][:1] for index in row]) for row in classes.tolist())
        return list(map(CtcStep, steps.tolist(), xs.tolist(), hypotheses, probabilities.tolist(), strict=False))


def _quantize_model(model_path: Path) -> bytes:
    from dsh_vision.models.quantization import quantize_recognizer  # onnx is slow to import, and rarely needed

    return quantize_recognizer(model_path)
