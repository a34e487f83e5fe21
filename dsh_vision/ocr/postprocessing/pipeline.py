"""The `postprocess_lines` stage."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dsh_vision.ocr.characters import UNREADABLE, Char
from dsh_vision.ocr.layout.separators import Separators
from dsh_vision.ocr.postprocessing.isolated_scripts import reject_isolated_scripts
from dsh_vision.ocr.postprocessing.justified_text import merge_justified_lines
from dsh_vision.ocr.postprocessing.line_classifier import LineScores
from dsh_vision.ocr.postprocessing.margins import normalize_bullet, trim_icon_margins
from dsh_vision.ocr.postprocessing.options import PostprocessingOptions
from dsh_vision.ocr.postprocessing.recropping import recrop_small_words
from dsh_vision.ocr.postprocessing.resegmentation import (
    attach_detached_marks,
    find_text_in_icons,
    merge_split_characters,
)
from dsh_vision.ocr.recognition.alphabet_selection import unify_alphabets
from dsh_vision.ocr.recognition.logical_order import reorder_lines
from dsh_vision.ocr.recognition.recognizer import Recognizer
from dsh_vision.ocr.types import CodeBlock, Detection, RecognizedLine

type ScoreLines = Callable[[Sequence[RecognizedLine], float], list[LineScores]]


def remove_border_corners(
    lines: list[RecognizedLine], separators: Separators, line_height: float, options: PostprocessingOptions
) -> list[RecognizedLine]:
    """Remove the `lines` that are rounded corners between two `separators`."""
    max_width = options.max_corner_width_line_heights * line_height
    return [line for line in lines if line.width > max_width or not separators.is_corner(line.box)]


def postprocess_lines(
    code_blocks: list[CodeBlock],
    lines: list[RecognizedLine],
    detection: Detection,
    recognizer: Recognizer,
    score_lines: ScoreLines,
    options: PostprocessingOptions,
) -> tuple[list[CodeBlock], list[RecognizedLine]]:
    """Retry uncertain lines, remove icons and decorations, calibrate, merge justified words, and reorder text."""
    if detection.is_component_based:
        lines = attach_detached_marks(lines, detection.pixels, recognizer, options.resegmentation)
        lines = merge_split_characters(lines, detection.pixels, recognizer, options.resegmentation)
        lines = find_text_in_icons(lines, detection.pixels, recognizer, options.resegmentation)
        lines = recrop_small_words(lines, detection.pixels, recognizer, options.recropping)
        lines = trim_icon_margins(lines, recognizer, options)
    lines = recognizer.retry_uncertain([line for line in lines if line.foreground or _is_legible_photo(line, options)])
    lines = list(map(normalize_bullet, reject_isolated_scripts(lines, options.min_isolated_script_probability)))
    rendered = [line for line in lines if line.foreground] + [line for block in code_blocks for line in block.lines]
    scores = dict(zip(rendered, score_lines(rendered, detection.line_height), strict=True)) if rendered else {}
    # An image of one symbol is meant to be read, even if it resembles an icon.
    is_snippet = len(rendered) == 1 and rendered[0].mean_confidence > options.min_single_line_confidence
    lines = [
        _calibrate(line, scores[line]) if line in scores else line
        for line in lines
        if is_snippet or line not in scores or _is_text(line, scores[line], options)
    ]
    code_blocks = [_finish_code_block(block, scores) for block in code_blocks]
    return code_blocks, reorder_lines(merge_justified_lines(lines, options.justified_text))


def _finish_code_block(block: CodeBlock, scores: dict[RecognizedLine, LineScores]) -> CodeBlock:
    """Cells with the same glyph were classified together, whatever the alphabet of their words."""
    calibrated = (_calibrate(line, scores[line]) for line in block.lines)
    lines = iter(reorder_lines([replace(line, chars=unify_alphabets(line.chars)) for line in calibrated]))
    return replace(block, rows=[row and row._replace(line=next(lines)) for row in block.rows])


def _is_detected_line(line: RecognizedLine, options: PostprocessingOptions) -> bool:
    """Return whether the neural detector found `line`, which can be handwritten or in an unsupported script."""
    return line.is_neural_detection and line.width > options.min_detected_aspect_ratio * line.height


def _is_legible_photo(line: RecognizedLine, options: PostprocessingOptions) -> bool:
    """The line classifier is trained on rendered text only, so photographed lines have a fixed threshold."""
    is_short = len(line.chars) <= options.max_short_line_char_count
    min_confidence = options.min_short_photo_confidence if is_short else options.min_photo_confidence
    return line.mean_confidence > min_confidence or _is_detected_line(line, options)


def _is_text(line: RecognizedLine, scores: LineScores, options: PostprocessingOptions) -> bool:
    if _is_detected_line(line, options) and line.is_crisp and line.icon_probability <= 0.5:
        return True
    is_certain = line.mean_confidence > options.min_single_line_confidence
    if line.is_neural_detection and is_certain and line.icon_probability < options.max_detected_icon_probability:
        return True  # the detector and the recognizer agree
    return scores.text_probability > (options.min_text_probability if line.chars else options.min_unread_probability)


def _calibrate(line: RecognizedLine, scores: LineScores) -> RecognizedLine:
    """Text with no recognized character is reported as `UNREADABLE`."""
    if not line.chars:
        return replace(line, chars=[Char(UNREADABLE, line.width / 2, 0)])
    confidence = 0 if UNREADABLE in line.text else scores.text_probability * scores.exact_probability
    return replace(line, calibrated_confidence=confidence)
