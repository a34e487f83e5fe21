"""A character n-gram model over the script recognizer's classes, in display order."""

from bisect import bisect_left
from functools import lru_cache
from pathlib import Path

import numpy as np

LANGUAGE_MODEL_FILENAME = "script_language_model.npz"
NGRAM_ORDER = 5
CLASS_BITS = 10  # a key packs the classes of an n-gram, none of which is 0, with the last one in the lowest bits
CONTEXT_MASK = (1 << CLASS_BITS * (NGRAM_ORDER - 1)) - 1
LOG_UNIT_NATS = -0.1  # of the stored integers
UNSEEN_CLASS_NATS = -15.0


def extend_context(context: int, class_index: int) -> int:
    return (context << CLASS_BITS | class_index) & CONTEXT_MASK


class LanguageModel:
    """The file has the differences of the sorted keys, and each key's log probability and log backoff weight."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._keys = np.cumsum(arrays["key_deltas"]).data
            self._log_probabilities: bytes = arrays["log_probabilities"].tobytes()
            self._log_backoffs: bytes = arrays["log_backoffs"].tobytes()
        self.score_class = lru_cache(maxsize=1 << 16)(self._score_class)

    def _score_class(self, context: int, class_index: int) -> float:
        """Return the natural logarithm of the probability of `class_index` after `context`."""
        if (index := self._find_index(context << CLASS_BITS | class_index)) is not None:
            return LOG_UNIT_NATS * self._log_probabilities[index]
        if not context:
            return UNSEEN_CLASS_NATS
        index = self._find_index(context)
        log_backoff = 0 if index is None else LOG_UNIT_NATS * self._log_backoffs[index]
        remaining_bits = (context.bit_length() - 1) // CLASS_BITS * CLASS_BITS
        return log_backoff + self.score_class(context & (1 << remaining_bits) - 1, class_index)

    def _find_index(self, key: int) -> int | None:
        index = bisect_left(self._keys, key)
        return index if index < len(self._keys) and self._keys[index] == key else None
