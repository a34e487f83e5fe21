"""A small network that tells text from icons and decorations, and estimates whether the text is exact."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dsh_vision.images.operations import Floats
from dsh_vision.models.registry import ModelFile
from dsh_vision.models.session import load_session
from dsh_vision.ocr.postprocessing.line_features import compute_context_features, compute_line_features
from dsh_vision.ocr.types import RecognizedLine

LINE_CLASSIFIER_NAME = "line_classifier"


class LineScores(NamedTuple):
    text_probability: float
    exact_probability: float  # given that the line is text


def compute_features(lines: Sequence[RecognizedLine], line_height: float) -> Floats:
    return np.hstack([compute_line_features(lines, line_height), compute_context_features(lines, line_height)])


class LineClassifier:
    def __init__(self, model: ModelFile) -> None:
        self._session = load_session(model, thread_count=1)

    def score_lines(self, lines: Sequence[RecognizedLine], line_height: float) -> list[LineScores]:
        """Score all `lines` of one page, which are each other's context. `line_height` is the page's median."""
        probabilities = self._session.run(None, {"features": compute_features(lines, line_height)})[0]
        return list(map(LineScores._make, probabilities.tolist()))
