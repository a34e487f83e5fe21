"""The layout network: relations between neighboring lines, predicted from their geometry."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dsh_vision.images.operations import Floats, Ints
from dsh_vision.models.registry import get_bundled_model
from dsh_vision.models.session import load_session
from dsh_vision.ocr.layout.graph import Graph

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

LAYOUT_MODEL_NAME = "layout_network"
MAX_LOGIT = 5  # limits the weight of one prediction in a vote


class Relations(NamedTuple):
    """Logits, with one row for each line. The `is_same_*` arrays have one column for each of `neighbors`."""

    neighbors: Ints
    is_in_table: Floats
    is_header: Floats
    is_right_before_down: Floats  # in reading order, of the line's neighbors in those directions
    is_up_before_left: Floats
    is_same_block: Floats  # paragraph or cell
    is_same_table: Floats
    is_same_row: Floats  # defined only within a table


@cache
def load_layout_network() -> InferenceSession:
    return load_session(get_bundled_model(LAYOUT_MODEL_NAME), thread_count=1)


def predict_relations(graph: Graph) -> Relations:
    inputs = {"features": graph.features, "neighbors": graph.neighbors.astype(np.int64)}
    logits = np.clip(load_layout_network().run(None, inputs)[0], -MAX_LOGIT, MAX_LOGIT)
    return Relations(graph.neighbors, *logits[:, :4].T, *np.split(logits[:, 4:], 3, axis=1))
