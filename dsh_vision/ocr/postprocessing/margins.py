"""The ends of a line: icons beside its text, and list bullets."""

from dataclasses import replace

from dsh_vision.ocr.characters import BULLETS, Char
from dsh_vision.ocr.postprocessing.options import PostprocessingOptions
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import RecognizedLine


def trim_icon_margins(
    lines: list[RecognizedLine], recognizer: Recognizer, options: PostprocessingOptions
) -> list[RecognizedLine]:
    """Shrink the box of each line to its text. Text that a taller icon made too small is recognized again."""
    trimmed = {line: result for line in lines if (result := _trim_line(line, options)) is not line}
    rescaled = [
        result
        for line, result in trimmed.items()
        if result.height < line.height and result.confidence < options.max_rescaled_confidence
    ]
    recognized = dict(zip(rescaled, recognizer.recognize(rescaled), strict=True))
    return [recognized.get(result := trimmed.get(line, line), result) for line in lines]


def _trim_line(line: RecognizedLine, options: PostprocessingOptions) -> RecognizedLine:
    if line.foreground is None or not line.chars:
        return line
    min_margin = options.min_icon_margin_line_heights * line.height
    first_x, last_x = line.chars[0].x, line.chars[-1].x
    if first_x < min_margin and line.width - last_x < min_margin:
        return line
    spans = [span for span in line.word_spans if first_x < span[1] + 2 and span[0] - 2 < last_x]
    if not spans or len(spans) == len(line.word_spans):
        return line
    return replace(line.slice_columns(spans[0][0], spans[-1][1]), icon_probability=line.icon_probability)


def normalize_bullet(line: RecognizedLine) -> RecognizedLine:
    """Write any leading bullet as `•`. Its exact shape is then no source of uncertainty."""
    if line.text[1:2] != " " or line.text[0] not in BULLETS:
        return line
    return replace(line, chars=[Char("•", line.chars[0].x, 1), *line.chars[1:]])
