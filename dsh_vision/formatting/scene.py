"""One-line forms of elements, annotations, colours and barcodes."""

from collections.abc import Sequence

from dsh_vision.evidence import Annotation, Code, Color, Element, Measured
from dsh_vision.formatting.text import format_single_line, quote_json
from dsh_vision.geometry import format_box
from dsh_vision.scene.color_names import MIN_STROKE_CHROMA_LEVELS, get_color_name

CHECKBOX_MARKERS = {"checked": "[x]", "unchecked": "[ ]", "mixed": "[-]"}
SWITCH_STATES = {"checked": "on", "unchecked": "off"}
TOGGLE_ROLES = ("checkbox", "radio", "switch")
ANNOTATION_VERBS = {"arrow": "points to", "underline": "underlines", "highlight": "covers"}


def get_toggle_state(element: Element) -> str | None:
    """Return `checked`, `unchecked`, `mixed`, or None if the state is uncertain."""
    return next((state for state in element.state if state in CHECKBOX_MARKERS), None)


def format_element(element: Element) -> str:
    """Return `element` as an accessibility tree shows it, such as `switch "Ubuntu" [off]`."""
    if element.role == "icon":
        return f"[{element.name} icon]"
    states = [SWITCH_STATES.get(state, state) if element.role == "switch" else state for state in element.state]
    if element.role in TOGGLE_ROLES and not get_toggle_state(element):
        states.append("state unknown")
    text = element.role + (f" {quote_text(element.name)}" if element.name else "")
    if element.value or element.role == "textbox":
        text += f": {quote_text(element.value)}"
    return text + "".join(f" [{state}]" for state in states)


def get_annotation_color_name(annotation: Annotation) -> str:
    return get_color_name(annotation.color, MIN_STROKE_CHROMA_LEVELS)


def format_annotation_name(annotation: Annotation) -> str:
    """Return the colour and shape, such as `red box`, and the label if there is one."""
    label = f" labelled {quote_text(annotation.label)}" if annotation.label else ""
    return f"{get_annotation_color_name(annotation)} {annotation.shape}{label}"


def format_annotation(annotation: Annotation) -> str:
    verb = ANNOTATION_VERBS.get(annotation.shape, "encloses")
    target = f" {verb} {quote_text(annotation.text)}" if annotation.text else ""
    return f"A drawn {format_annotation_name(annotation)} at {format_box(annotation.box)}{target}"


def format_colors(colors: Sequence[Color]) -> str:
    return ", ".join(f"{color.hex} {color.share:.0%}" for color in colors)


def format_barcode(code: Code) -> str:
    return f"{code.format} at {format_box(code.box)}: {format_single_line(code.text)}"


def describe_entities(measured: Measured, image_count: int) -> list[str]:
    """Return the measured part of `base_evidence.entities`."""
    return [
        f"{_format_image_prefix(element.image, image_count)}{format_element(element)} at {format_box(element.box)}"
        for element in measured.elements
    ]


def describe_relations(measured: Measured, image_count: int) -> list[str]:
    """Return the measured part of `base_evidence.relations`."""
    relations = [
        _format_image_prefix(mark.image, image_count) + format_annotation(mark) for mark in measured.annotations
    ]
    return relations + [
        f"{_format_image_prefix(graph.image, image_count)}{quote_text(edge.source)} -> {quote_text(edge.target)}"
        + (f": {quote_text(edge.label)}" if edge.label else "")
        for graph in measured.graphs
        for edge in graph.edges
    ]


def quote_text(text: str) -> str:
    return format_single_line(quote_json(text))


def _format_image_prefix(image_index: int, image_count: int) -> str:
    return f"Image {image_index + 1}: " if image_count > 1 else ""
