"""Orders the stages that turn pixels into a page and a scene: OCR, elements, marks, styles, charts and diagrams."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from dsh_vision.evidence import Element, ImageInfo, Mode, Record
from dsh_vision.formatting.markdown_toggles import add_toggle_markers
from dsh_vision.formatting.outline import build_outline
from dsh_vision.formatting.scene import TOGGLE_ROLES, get_toggle_state
from dsh_vision.geometry import Box, contains_center, expand_box
from dsh_vision.images.operations import Pixels, crop, get_border_color, get_size
from dsh_vision.ocr.page import Page
from dsh_vision.pipeline.background import start_in_thread
from dsh_vision.pipeline.context import PageReader
from dsh_vision.pipeline.records import build_page_record
from dsh_vision.scene.annotations import DrawnMark, build_annotations, erase_marks, find_drawn_marks
from dsh_vision.scene.colors import is_natural_image
from dsh_vision.scene.elements.engine import find_elements
from dsh_vision.scene.elements.options import DEFAULT_OPTIONS as ELEMENT_OPTIONS
from dsh_vision.scene.words import find_character_span
from dsh_vision.segmentation.screen_parser import ScreenMap, parse_screen

MIN_ERASED_TOGGLE_CONFIDENCE = 0.9
TOGGLE_MARGIN_PIXELS = 2


class Screen(NamedTuple):
    """The text and controls of an image."""

    source_pixels: Pixels
    pixels: Pixels  # without the drawn marks
    page: Page
    marks: Sequence[DrawnMark] = ()
    elements: Sequence[Element] = ()
    element_text_boxes: Sequence[Sequence[Box]] = ()  # for each element, the text that became its name and value


def read_screen(
    reader: PageReader,
    pixels: Pixels,
    debug_directory: Path | None = None,
    *,
    pdf_text: Page | None = None,
    is_text_only: bool = False,
) -> Screen:
    """Run OCR and the screen parser concurrently, and repeat OCR if marks or toggles could have corrupted the text.

    The second run recognizes only the changed lines, because the others are in the line cache. With
    `is_text_only`, elements are detected only if there can be a toggle, which affects the text.
    `pdf_text` replaces OCR.
    """
    parser_future = start_in_thread(lambda: None if is_natural_image(pixels) else parse_screen(pixels))
    page = pdf_text or reader.read_page(pixels, debug_directory)
    if not (screen_map := parser_future.result()):
        return Screen(pixels, pixels, page)
    marks = find_drawn_marks(pixels, screen_map)
    unmarked_pixels = erase_marks(pixels, marks)
    screen = Screen(pixels, unmarked_pixels, page, marks)
    toggle_threshold = ELEMENT_OPTIONS.detection.toggle_mask_threshold
    needs_elements = not is_text_only or screen_map.get_mask("toggle").max() > toggle_threshold
    if needs_elements:
        screen = _find_screen_elements(screen, screen_map)
    text_pixels = _erase_misread_toggles(screen)
    if text_pixels is not pixels and not pdf_text:
        page = reader.read_page(text_pixels, debug_directory)
        screen = screen._replace(page=page)
        if needs_elements:
            screen = _find_screen_elements(screen, screen_map)
    labelled_elements = zip(screen.elements, screen.element_text_boxes, strict=True)
    toggles = [(element, boxes[0]) for element, boxes in labelled_elements if boxes and element.role in TOGGLE_ROLES]
    return screen._replace(page=replace(page, markdown=add_toggle_markers(page.markdown, page.lines, toggles)))


def build_scene_record(reader: PageReader, mode: Mode, image: ImageInfo, screen: Screen, *notes: str) -> Record:
    """Return `build_page_record` with the text styles, elements, annotations, charts, graphs and outline."""
    from dsh_vision.scene.charts import extract_charts  # `ocr` needs none of these
    from dsh_vision.scene.graphs import extract_graphs
    from dsh_vision.scene.step_numbers import read_step_numbers
    from dsh_vision.scene.text_style import measure_text_styles

    page = screen.page
    record = build_page_record(mode, image, page, *notes)
    measured = record.measured
    styles = measure_text_styles(screen.pixels, page.lines)
    measured.lines = [replace(line, **asdict(style)) for line, style in zip(measured.lines, styles, strict=True)]
    step_numbers = read_step_numbers(screen.source_pixels, screen.marks, reader.engine.recognize_crops)
    measured.annotations = build_annotations(screen.marks, page.lines, [style.color for style in styles], step_numbers)
    reader.cancellation.raise_if_cancelled()
    measured.charts = extract_charts(screen.source_pixels, page.lines, reader.engine.recognize_crops)
    other_lines = [
        line
        for line in page.lines
        if not any(contains_center(chart.box, line.box) for chart in measured.charts if chart.series)
    ]
    measured.graphs = extract_graphs(screen.source_pixels, other_lines, reader.engine.recognize_crops)
    # The nodes and labels of a diagram resemble buttons and text boxes.
    indexes = [
        index
        for index, element in enumerate(screen.elements)
        if not any(contains_center(graph.box, element.box) for graph in measured.graphs)
    ]
    measured.elements = [screen.elements[index] for index in indexes]
    measured.outline = build_outline(page, measured, [screen.element_text_boxes[index] for index in indexes])
    if measured.annotations or measured.charts or measured.graphs:
        record.complexity = "complex"
    return record


def _find_screen_elements(screen: Screen, screen_map: ScreenMap) -> Screen:
    detections = find_elements(screen.pixels, screen_map, screen.page.lines)
    elements = [
        Element(
            role=detection.role,
            name=detection.name,
            state=list(detection.state),
            value=detection.value,
            box=detection.box,
            confidence=round(detection.confidence, 3),
        )
        for detection in detections
    ]
    return screen._replace(elements=elements, element_text_boxes=[detection.text_boxes for detection in detections])


def _erase_misread_toggles(screen: Screen) -> Pixels:
    """Return the pixels with every toggle that OCR read as a character, such as `口`, painted over."""
    pixels = screen.pixels
    for element in screen.elements:
        box = element.box
        if not get_toggle_state(element) or element.confidence < MIN_ERASED_TOGGLE_CONFIDENCE:
            continue
        lines = (line for line in screen.page.lines if box.top <= line.box.center_y < box.bottom)
        if any(find_character_span(line, box.left, box.right) for line in lines):
            pixels = pixels.copy() if pixels is screen.pixels else pixels
            area = crop(pixels, expand_box(box, TOGGLE_MARGIN_PIXELS, get_size(pixels)))
            area[:] = get_border_color(area)
    return pixels
