"""Runs the steps of element detection."""

from collections.abc import Sequence

from dsh_vision.images.operations import Pixels
from dsh_vision.ocr.page import TextLine
from dsh_vision.scene.elements.detection import detect_elements
from dsh_vision.scene.elements.labels import label_elements
from dsh_vision.scene.elements.options import DEFAULT_OPTIONS, ElementOptions
from dsh_vision.scene.elements.types import Element
from dsh_vision.segmentation.screen_parser import ScreenMap


def find_elements(
    pixels: Pixels, screen_map: ScreenMap, lines: Sequence[TextLine], options: ElementOptions = DEFAULT_OPTIONS
) -> list[Element]:
    """Return the elements of RGB `pixels`, from top to bottom. `screen_map` and `lines` describe the same pixels."""
    table_boxes = [region.box for region in screen_map.find_regions("table")]
    elements = detect_elements(pixels, screen_map, lines, options.detection)
    elements = label_elements(pixels, elements, lines, options.labels, table_boxes)
    return sorted(elements, key=lambda element: (element.box.top, element.box.left))
