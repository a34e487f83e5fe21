"""The `recognize_lines` stage, and the `Recognizer` that other stages take to recognize new crops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dsh_vision.ocr.characters import UNREADABLE, Char
from dsh_vision.ocr.recognition.decoding import Recognition
from dsh_vision.ocr.recognition.options import RecognitionOptions
from dsh_vision.ocr.recognition.preprocessing import LineCrop, build_crop, rescale_for_retry
from dsh_vision.ocr.types import Detection, LineCandidate, RecognizedLine
from dsh_vision.unicode_scripts import CJK


@dataclass(frozen=True)
class Recognizer:
    recognize_crops: Callable[[Sequence[LineCrop]], list[Recognition]]
    options: RecognitionOptions
    line_height: float = 0  # the page's median; it sets the scale of words without ascenders or descenders

    def recognize(self, candidates: Sequence[LineCandidate]) -> list[RecognizedLine]:
        """Return one line for each of `candidates`, in order."""
        results = self.recognize_crops([self._build_crop(candidate) for candidate in candidates])
        return [
            RecognizedLine.from_candidate(candidate, result.chars, result.omission_probability, result.icon_probability)
            for candidate, result in zip(candidates, results, strict=True)
        ]

    def retry_uncertain(self, lines: Sequence[RecognizedLine]) -> list[RecognizedLine]:
        """Recognize low-confidence `lines` at another scale, and keep the likelier result. Return all, in order."""
        uncertain = [line for line in lines if self._should_retry(line)]
        results = self.recognize_crops([rescale_for_retry(self._build_crop(line)) for line in uncertain])
        improved = {
            line: replace(line, chars=result.chars, omission_probability=result.omission_probability)
            for line, result in zip(uncertain, results, strict=True)
            if result.chars and result.likelihood > Recognition(list(line.chars), line.omission_probability).likelihood
        }
        return [self._flag_unsupported_script(improved.get(line, line)) for line in lines]

    def _build_crop(self, line: LineCandidate) -> LineCrop:
        return build_crop(line, self.line_height, self.options.scaling)

    def _should_retry(self, line: RecognizedLine) -> bool:
        """Rendered Latin text is excluded: both models have already recognized it."""
        return (
            line.confidence < self.options.max_retry_confidence
            and line.mean_confidence > self.options.min_retry_mean_confidence
            and (line.photo is not None or (line.foreground is not None and CJK.search(line.text) is not None))
        )

    def _flag_unsupported_script(self, line: RecognizedLine) -> RecognizedLine:
        min_char_count = self.options.min_chars_per_line_height * line.width / line.height - 0.5
        if not line.is_neural_detection or len(line.chars) >= min_char_count:
            return line
        probability = max(line.omission_probability, self.options.unsupported_script_omission_probability)
        chars = line.chars or [Char(UNREADABLE, line.width / 2, 0)]
        return replace(line, chars=chars, omission_probability=probability)


def recognize_lines(detection: Detection, recognizer: Recognizer) -> list[RecognizedLine]:
    """Return one line for each of `detection.candidates`. Components shaped like separators get no characters."""
    if not detection.is_component_based:
        return recognizer.recognize(detection.candidates)
    max_height = recognizer.options.max_separator_height_line_heights * detection.line_height
    min_width = recognizer.options.min_separator_width_line_heights * detection.line_height
    selected = [line for line in detection.candidates if line.height > max_height or line.width < min_width]
    recognized = dict(zip(selected, recognizer.recognize(selected), strict=True))
    return [recognized.get(candidate) or RecognizedLine.from_candidate(candidate) for candidate in detection.candidates]
