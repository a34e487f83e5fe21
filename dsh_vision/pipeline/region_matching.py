"""Matching of a REGION query to an editor line, to text, or to an element or mark such as `the red box`."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from dsh_vision.evidence import Annotation, Element, Line, Measured
from dsh_vision.formatting.scene import format_element, get_annotation_color_name
from dsh_vision.geometry import Box, contains_center, get_area, get_overlap_ratio, intersect_boxes
from dsh_vision.ocr.page import Page
from dsh_vision.pipeline.text_search import TextMatch, TextQuery, normalize_text

ROLE_TERMS = {
    "button": "button|按钮",
    "textbox": r"text ?box|text field|input field|input box|field|input|输入框|文本框",
    "combobox": r"combo ?box|drop-?down|select|下拉框",
    "checkbox": r"check ?box|复选框",
    "radio": "radio button|radio|单选框|单选按钮",
    "switch": "switch|toggle|开关",
    "tab": "tab|标签页|选项卡",
    "menuitem": r"menu ?item|selected row|菜单项",
    "slider": "slider|滑块",
    "progressbar": r"progress ?bar|进度条",
    "link": "link|链接",
    "dialog": "dialog|对话框",
    "icon": "icon|图标",
}
SHAPE_TERMS = {
    "box": "box|rectangle|frame|方框|框",
    "ellipse": "ellipse|circle|oval|圆圈|圈",
    "arrow": "arrow|箭头",
    "underline": "underline|下划线",
    "highlight": "highlighter|highlight|高亮",
}
ANY_SHAPE_TERM = "annotation|mark|标注"
CHINESE_COLOR_NAMES = {"红": "red", "橙": "orange", "黄": "yellow", "绿": "green", "蓝": "blue", "紫": "purple"}


def select_matches(query: TextQuery, page: Page, scene: Measured) -> Measured | None:
    """Return the part of `scene` that `query` matches, with one line and one region per match, or None.

    A line number takes precedence over text, because the gutter is not part of the text. Text takes precedence over
    the description of an element or mark.
    """
    elements: list[Element] = []
    annotations: list[Annotation] = []
    lines = [] if query.is_literal else find_numbered_lines(query.text, scene.lines)
    lines = lines or [_build_match_line(match, scene.lines) for match in query.find_matches(page.lines)]
    if not lines and not query.is_literal:
        elements = find_described_elements(query.text, scene.elements)
        annotations = [] if elements else find_described_annotations(query.text, scene.annotations)
        lines = [Line(text=format_element(item), box=item.box, confidence=1) for item in elements]
        lines += [Line(text=item.text, box=item.box, confidence=1) for item in annotations]
    if not lines:
        return None
    boxes = [line.box for line in lines]

    def is_matched(box: Box | None) -> bool:
        return box is not None and any(contains_center(box, match) or contains_center(match, box) for match in boxes)

    def is_matched_element(element: Element) -> bool:
        is_label = any(line.text and normalize_text(line.text) == normalize_text(element.name) for line in lines)
        return is_label or (element.role != "dialog" and is_matched(element.box))

    return Measured(
        lines=lines,
        regions=boxes,
        markdown="\n".join(line.text for line in lines),
        elements=elements or list(filter(is_matched_element, scene.elements)),
        annotations=annotations or [item for item in scene.annotations if is_matched(item.target_box)],
    )


def find_numbered_lines(description: str, lines: Sequence[Line]) -> list[Line]:
    """Return the lines whose editor line number is `description`: `121` or `line 121`."""
    match = re.fullmatch(r"(?:line ?|第)?(\d{1,9})行?", description, re.IGNORECASE)
    return [line for line in lines if match and line.line_number == int(match[1])]


def find_described_elements(description: str, elements: Sequence[Element]) -> list[Element]:
    """Return the elements with the role and name in `description`. Exact names take precedence over partial ones."""
    candidates = [
        (element, normalize_text(element.name).strip(":.…"), normalize_text(name).strip(":.…"))
        for element in elements
        if (name := _remove_term(description, ROLE_TERMS.get(element.role, element.role))) is not None
    ]
    exact_matches = [element for element, name, expected in candidates if expected and name == expected]
    return exact_matches or [element for element, name, expected in candidates if expected in name]


def find_described_annotations(description: str, annotations: Sequence[Annotation]) -> list[Annotation]:
    """Return the marks with the shape and, if given, the colour in `description`."""
    return [
        annotation
        for annotation in annotations
        if (color := _remove_term(description, f"{SHAPE_TERMS[annotation.shape]}|{ANY_SHAPE_TERM}")) is not None
        and CHINESE_COLOR_NAMES.get(color[:1], color.casefold()) in ("", get_annotation_color_name(annotation))
    ]


def _build_match_line(match: TextMatch, lines: Sequence[Line]) -> Line:
    """Return `match` with the style and number of the line that it overlaps most."""
    line = max(lines, key=lambda line: get_overlap_ratio(match.box, line.box))
    spans = [span for span in line.spans if get_area(intersect_boxes(span.box, match.box))]
    color = next((span.color for span in spans if not span.style and contains_center(span.box, match.box)), line.color)
    styles = [style for style in line.styles if style == "highlight" or any(span.style == style for span in spans)]
    return replace(
        line, text=match.text, box=match.box, confidence=match.confidence, color=color, styles=styles, spans=spans
    )


def _remove_term(description: str, term_pattern: str) -> str | None:
    """Return `description` without its article, quotes and the leading or trailing term; None if it has no term."""
    text = re.sub(r"(?i)^(?:the|an?|all) +", "", description)
    term = rf"(?<![a-z])(?:{term_pattern})(?:e?s)?(?![a-z])"
    match = re.fullmatch(rf"(?is)(.*?)\s*{term}", text) or re.fullmatch(rf"(?is){term}\s*(.*)", text)
    return match[1].strip("\"'“”") if match else None
