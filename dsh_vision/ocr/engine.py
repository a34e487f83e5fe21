"""The orchestrator: the only module that orders the stages and chooses fallbacks."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.operations import Floats, Pixels
from dsh_vision.models.registry import ModelFile, find_ppocr_model, get_bundled_model, get_weights_hash
from dsh_vision.ocr.debug import StageRecorder
from dsh_vision.ocr.detection.component_lines import detect_lines
from dsh_vision.ocr.detection.neural_detector import NeuralDetector
from dsh_vision.ocr.detection.orientation import estimate_quarter_turns, is_sideways, is_upside_down
from dsh_vision.ocr.detection.quadrilaterals import build_neural_detection, trim_detector_margins
from dsh_vision.ocr.detection.redetection import redetect_regions
from dsh_vision.ocr.detection.routing import assess_detection, is_scan_or_texture
from dsh_vision.ocr.export.page_builder import export_page
from dsh_vision.ocr.layout.network import load_layout_network
from dsh_vision.ocr.layout.reading_order import analyze_layout
from dsh_vision.ocr.layout.ruled_cells import recognize_ruled_cells
from dsh_vision.ocr.layout.separators import Separators
from dsh_vision.ocr.monospace.code_blocks import extract_code_blocks
from dsh_vision.ocr.monospace.pipe_columns import split_pipe_columns
from dsh_vision.ocr.options import DEFAULT_OPTIONS, OcrOptions
from dsh_vision.ocr.page import ENGINE_VERSION, LineCache, Page
from dsh_vision.ocr.page_content import PageContent
from dsh_vision.ocr.postprocessing.line_classifier import LINE_CLASSIFIER_NAME, LineClassifier, LineScores
from dsh_vision.ocr.postprocessing.pipeline import ScoreLines, postprocess_lines, remove_border_corners
from dsh_vision.ocr.recognition.ctc_model import CtcRecognizer
from dsh_vision.ocr.recognition.decoding import Recognition
from dsh_vision.ocr.recognition.line_cache import CachingRecognizer
from dsh_vision.ocr.recognition.logical_order import reorder_lines
from dsh_vision.ocr.recognition.preprocessing import TEXT_HEIGHT_PX, LineCrop
from dsh_vision.ocr.recognition.recognizer import Recognizer, recognize_lines
from dsh_vision.ocr.recognition.screen_model import SCREEN_MODEL_NAME, ScreenRecognizer
from dsh_vision.ocr.recognition.script_model import SCRIPT_MODEL_NAME, ScriptRecognizer
from dsh_vision.ocr.recognition.script_routing import LineModels, recognize_crop
from dsh_vision.ocr.types import Detection, PageLayout, RecognizedLine

if TYPE_CHECKING:
    from dsh_vision.images.document import Document

logger = logging.getLogger(__name__)


class Engine:
    """Loads each model when it is first needed, and again if its file is replaced. Thread-safe."""

    def __init__(self, models_directory: Path | None = None, options: OcrOptions = DEFAULT_OPTIONS) -> None:
        self._models_directory = models_directory
        self._options = options
        self._pool = ThreadPoolExecutor(os.process_cpu_count())
        self._screen_loader = _ModelLoader(partial(ScreenRecognizer, options=options.recognition.screen_model))
        self._script_loader = _ModelLoader(partial(ScriptRecognizer, options=options.recognition.scripts))
        self._classifier_loader = _ModelLoader(LineClassifier)
        self._ctc_loader = _ModelLoader(CtcRecognizer)
        self._detector_loader = _ModelLoader(partial(NeuralDetector, options=options.detection.neural))

    def preload_models(self) -> None:
        """Start loading the models in the background, so that this overlaps with decoding the image."""

        def load_models() -> None:
            self._screen_loader.load(get_bundled_model(SCREEN_MODEL_NAME))
            self._classifier_loader.load(get_bundled_model(LINE_CLASSIFIER_NAME))
            self._ctc_loader.load(find_ppocr_model(self._models_directory, "rec"))
            load_layout_network()

        self._pool.submit(load_models)

    def read_page(
        self,
        pixels: Pixels,
        line_cache: LineCache | None = None,
        *,
        check_cancelled: Callable[[], None] = lambda: None,
        debug_directory: Path | None = None,
    ) -> Page:
        """Read RGB `pixels` of shape (height, width, 3).

        `check_cancelled` is called after every stage and every recognized line, and raises to abort the work.
        `debug_directory` receives each stage's overlay and time.
        """
        return self._create_reader(line_cache, check_cancelled, debug_directory).read_page(pixels)

    def read_pdf_page(
        self,
        document: Document,
        page_number: int,
        line_cache: LineCache | None = None,
        *,
        region: Box | None = None,
        check_cancelled: Callable[[], None] = lambda: None,
        debug_directory: Path | None = None,
    ) -> tuple[Page, tuple[int, int]]:
        """Read a PDF page from its text layer and its pixels. Return it with its (width, height), at 200 dpi.

        With `region`, only that part is read, and boxes are relative to it.
        """
        from dsh_vision.ocr.text_layer.options import TextLayerOptions
        from dsh_vision.ocr.text_layer.reader import get_document_state, read_pdf_page

        options = TextLayerOptions()
        state = get_document_state(f"{document.sha256} {get_weights_hash(self._models_directory)}", options)
        reader = self._create_reader(line_cache, check_cancelled, debug_directory)
        with document.open_pdf_page(page_number) as page:
            if region:
                page.crop(region)
            size = page.size
            return read_pdf_page(page, state, reader, options), size

    def _create_reader(
        self, line_cache: LineCache | None, check_cancelled: Callable[[], None], debug_directory: Path | None
    ) -> _PageReader:
        recognize = partial(self._recognize_parallel, ctc_model=find_ppocr_model(self._models_directory, "rec"))
        model_key = f"{ENGINE_VERSION} {get_weights_hash(self._models_directory)}"
        caching_recognizer = CachingRecognizer(recognize, model_key, line_cache, check_cancelled)
        recognizer = Recognizer(caching_recognizer.recognize_crops, self._options.recognition)
        recorder = StageRecorder(debug_directory)
        return _PageReader(
            recognizer, self._detect_quads, self._score_lines, self._pool, self._options, recorder, check_cancelled
        )

    def recognize_crops(self, crops: Sequence[Pixels]) -> list[tuple[str, float]]:
        """Return (text, confidence) for each of `crops`: one tightly cropped line, with foreground 255 on 0."""
        line_crops = [LineCrop(crop, TEXT_HEIGHT_PX / len(crop), TEXT_HEIGHT_PX / len(crop)) for crop in crops]
        results = self._recognize_parallel(line_crops, find_ppocr_model(self._models_directory, "rec"))
        lines = (
            RecognizedLine(Box(0, 0, 0, 0), result.chars, omission_probability=result.omission_probability)
            for result in results
        )
        return [(line.text, line.confidence) for line in reorder_lines(list(lines))]

    def _recognize_parallel(self, crops: list[LineCrop], ctc_model: ModelFile) -> Iterator[Recognition]:
        models = LineModels(
            self._screen_loader.load(get_bundled_model(SCREEN_MODEL_NAME)),
            partial(self._ctc_loader.load, ctc_model),
            partial(self._script_loader.load, get_bundled_model(SCRIPT_MODEL_NAME)),
        )
        return self._pool.map(partial(recognize_crop, models=models, options=self._options.recognition), crops)

    def _score_lines(self, lines: Sequence[RecognizedLine], line_height: float) -> list[LineScores]:
        return self._classifier_loader.load(get_bundled_model(LINE_CLASSIFIER_NAME)).score_lines(lines, line_height)

    def _detect_quads(self, pixels: Pixels) -> list[Floats]:
        return self._detector_loader.load(find_ppocr_model(self._models_directory, "det")).detect_quads(pixels)


class _ModelLoader[T]:
    """Holds the model that was loaded last. A concurrent caller waits instead of loading it again."""

    def __init__(self, create_model: Callable[[ModelFile], T]) -> None:
        self._create_model = create_model
        self._lock = Lock()
        self._loaded: tuple[ModelFile, T] | None = None

    def load(self, model_file: ModelFile) -> T:
        with self._lock:
            if self._loaded is None or self._loaded[0] != model_file:
                self._loaded = model_file, self._create_model(model_file)
            return self._loaded[1]


@dataclass(frozen=True)
class _PageReader:
    """Runs the stages for one image."""

    recognizer: Recognizer
    detect_quads: Callable[[Pixels], list[Floats]]
    score_lines: ScoreLines
    pool: Executor
    options: OcrOptions
    recorder: StageRecorder
    check_cancelled: Callable[[], None]

    def read_page(self, pixels: Pixels) -> Page:
        content = self.find_content(pixels)
        page = self.export_layout(layout := self.analyze_content(content))
        lines = [line for block in layout.blocks for line in block.lines]
        self._end_stage("export_page", content.detection.pixels, lines=lines)
        return page

    def find_content(self, pixels: Pixels) -> PageContent:
        detection, lines = self._find_lines(pixels)
        pixels, options = detection.pixels, self.options
        recognizer = replace(self.recognizer, line_height=detection.line_height)

        separator_boxes, pipe_columns = split_pipe_columns(detection, lines)
        separators = Separators(separator_boxes, detection.line_height, options.layout.separators)
        lines = remove_border_corners(lines, separators, detection.line_height, options.postprocessing) + pipe_columns
        code_blocks, lines = extract_code_blocks(pixels, lines, separators, recognizer, options.monospace)
        self._end_stage("extract_code_blocks", pixels, code_blocks=code_blocks, other_lines=lines)

        code_blocks, lines = postprocess_lines(
            code_blocks, lines, detection, recognizer, self.score_lines, options.postprocessing
        )
        self._end_stage("postprocess_lines", pixels, lines=lines)
        return PageContent(detection, code_blocks, lines, list(separator_boxes))

    def analyze_content(self, content: PageContent) -> PageLayout:
        detection, code_blocks, lines, separator_boxes = content
        pixels, options = detection.pixels, self.options
        recognizer = replace(self.recognizer, line_height=detection.line_height)
        separators = Separators(separator_boxes, detection.line_height, options.layout.separators)
        layout = analyze_layout(code_blocks, lines, separators, detection, options.layout)
        if ruled_cells := recognize_ruled_cells(layout, lines, detection, recognizer, options.layout.ruled_cells):
            separator_boxes = [*separator_boxes, *ruled_cells.borders]
            separators = Separators(separator_boxes, detection.line_height, options.layout.separators)
            layout = analyze_layout(code_blocks, ruled_cells.lines, separators, detection, options.layout)
        self._end_stage("analyze_layout", pixels, blocks=layout.blocks, pane_separators=separators.pane_borders)
        return layout

    def export_layout(self, layout: PageLayout) -> Page:
        return export_page(layout, self.options.export)

    def _find_lines(self, source_pixels: Pixels, quarter_turns: int = 0) -> tuple[Detection, list[RecognizedLine]]:
        """Detect and recognize lines from components, or else with the neural detector. Rotate at most once."""
        pixels = np.ascontiguousarray(np.rot90(source_pixels, quarter_turns)) if quarter_turns else source_pixels
        options = self.options.detection.orientation
        result = self._find_component_lines(pixels)
        if result is None:
            logger.info("using the neural detector on the whole image")
            quads = self.detect_quads(pixels)
            if not quarter_turns and (turns := estimate_quarter_turns(pixels, quads, self.recognizer, options)):
                return self._find_lines(pixels, turns)
            result = self._find_neural_lines(pixels, quads)
        detection, lines = result
        recognizer = replace(self.recognizer, line_height=detection.line_height)
        if not quarter_turns and is_upside_down(lines, recognizer, options):
            return self._find_lines(pixels, 2)
        return replace(detection, rotation_degrees=90 * quarter_turns), lines

    def _find_component_lines(self, pixels: Pixels) -> tuple[Detection, list[RecognizedLine]] | None:
        """Return None if the whole image needs the neural detector."""
        options = self.options.detection
        detection = detect_lines(pixels, self.pool, options)
        if detection is None:
            return None
        self._end_stage(
            "detect_lines",
            pixels,
            candidates=detection.candidates,
            separators=detection.separators,
            pictures=detection.pictures,
        )
        recognizer = replace(self.recognizer, line_height=detection.line_height)
        if is_scan_or_texture(detection, recognizer, options.routing):
            return None
        lines = recognize_lines(detection, recognizer)
        self._end_stage("recognize_lines", pixels, lines=[line for line in lines if line.chars])

        assessment = assess_detection(detection, lines, options)
        if assessment is None:
            return None
        lines = assessment.lines
        self._end_stage("assess_detection", pixels, lines=lines, regions_to_redetect=assessment.regions)
        if assessment.regions:
            lines = redetect_regions(pixels, assessment.regions, lines, self.detect_quads, recognizer, options)
            self._end_stage("redetect_regions", pixels, lines=lines)
        return None if is_sideways(lines, options.orientation) else (detection, lines)

    def _find_neural_lines(self, pixels: Pixels, quads: list[Floats]) -> tuple[Detection, list[RecognizedLine]]:
        detection = build_neural_detection(pixels, quads)
        self._end_stage("detect_lines_neural", pixels, candidates=detection.candidates)
        lines = list(map(trim_detector_margins, recognize_lines(detection, self.recognizer)))
        self._end_stage("recognize_lines", pixels, lines=[line for line in lines if line.chars])
        return detection, lines

    def _end_stage(self, stage: str, pixels: Pixels, **layers: Sequence[Any]) -> None:
        """Each of `layers` holds boxes, lines or blocks."""
        self.recorder.record(stage, pixels, {label: map(_get_overlay_box, items) for label, items in layers.items()})
        self.check_cancelled()


def _get_overlay_box(item: Any) -> Box:
    return item if isinstance(item, Box) else getattr(item, "source_box", None) or item.box
