"""Memoization of recognitions by the hash of the crop, within a page and in a persistent `LineCache`."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import msgpack

from dsh_vision.ocr.page import LineCache
from dsh_vision.ocr.recognition.decoding import Recognition
from dsh_vision.ocr.recognition.preprocessing import LineCrop

_DECODER = msgpack.Decoder(Recognition)


class CachingRecognizer:
    """Used for one page. `model_key` identifies the code and weights behind `recognize`, and is part of every key."""

    def __init__(
        self,
        recognize: Callable[[list[LineCrop]], Iterable[Recognition]],
        model_key: str,
        line_cache: LineCache | None,
        check_cancelled: Callable[[], None],
    ) -> None:
        self._recognize = recognize
        self._model_key = model_key
        self._line_cache = line_cache
        self._check_cancelled = check_cancelled
        self._results: dict[bytes, Recognition] = {}

    def recognize_crops(self, crops: Sequence[LineCrop]) -> list[Recognition]:
        keys = [crop.compute_hash(self._model_key) for crop in crops]
        missing = {key: crop for key, crop in zip(keys, crops, strict=True) if key not in self._results}
        if self._line_cache is not None and missing:
            stored = self._line_cache.get_many(list(missing))
            self._results |= {key: _DECODER.decode(value) for key, value in stored.items()}
        # Widest first, so that the threads finish at about the same time.
        pending = sorted((key for key in missing if key not in self._results), key=lambda k: -missing[k].scaled_width)
        if pending:
            self._check_cancelled()
            for key, result in zip(pending, self._recognize([missing[key] for key in pending]), strict=True):
                self._results[key] = result
                if self._line_cache is not None:
                    self._line_cache.put_many({key: msgpack.encode(result)})
                self._check_cancelled()  # an exception closes the iterator, which cancels the queued crops
        return [self._results[key] for key in keys]
