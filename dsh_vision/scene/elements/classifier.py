"""The element classifier, which judges candidates on full-resolution crops. See models/element_classifier.md."""

from collections.abc import Sequence
from functools import cache
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Pixels
from dsh_vision.models.registry import get_bundled_model
from dsh_vision.models.session import load_session
from dsh_vision.segmentation import screen_schema as schema

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BATCH_SIZE = 64


class Classification(NamedTuple):
    """Probabilities by class name."""

    roles: dict[str, float]
    states: dict[str, float]
    icons: dict[str, float]
    disabled_probability: float


@cache
def load_classifier_session() -> InferenceSession:
    return load_session(get_bundled_model("element_classifier"), thread_count=1)


def classify_boxes(pixels: Pixels, boxes: Sequence[Box]) -> list[Classification]:
    results = []
    for batch in batched(boxes, BATCH_SIZE, strict=False):
        crops = schema.normalize_images([schema.crop_element(pixels, box) for box in batch])
        probabilities = load_classifier_session().run(None, {"pixels": crops})[0]
        heads = [head.tolist() for head in np.split(probabilities, np.cumsum(schema.HEAD_SIZES[:-1]), axis=1)]
        results += [
            Classification(
                dict(zip(schema.ROLE_NAMES, roles, strict=True)),
                dict(zip(schema.TOGGLE_STATES, states, strict=True)),
                dict(zip(schema.ICON_NAMES, icons, strict=True)),
                disabled[1],
            )
            for roles, states, icons, disabled in zip(*heads, strict=True)
        ]
    return results
