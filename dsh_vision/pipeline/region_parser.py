"""Parsing of the REGION argument: coordinates, a position, or text to search for."""

import math
import re
import unicodedata

from msgspec import Struct

from dsh_vision.errors import UsageError
from dsh_vision.geometry import Box, get_area, intersect_boxes
from dsh_vision.pipeline.text_search import TextQuery, normalize_text

MAX_REGION_CHARACTERS = 500
MAX_COORDINATE = 1e9  # keeps arithmetic finite
REGION_SYNTAX_HINT = (
    "Give left,top,right,bottom in pixels or fractions, a position such as `top right`, words in the image, "
    "or an element such as `Save button`."
)

_TEXT_PREFIX = "text:"
_NUMBER_PATTERN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_FULL_RANGE, _FIRST_HALF, _MIDDLE_HALF, _SECOND_HALF = (0, 1), (0, 0.5), (0.25, 0.75), (0.5, 1)
_VERTICAL_RANGES = {"top": _FIRST_HALF, "upper": _FIRST_HALF, "bottom": _SECOND_HALF, "lower": _SECOND_HALF}
_HORIZONTAL_RANGES = {"left": _FIRST_HALF, "right": _SECOND_HALF}
_CENTER_WORDS = {"center", "centre", "middle"}
_STOP_WORDS = {"the", "at", "in", "on", "of", "image", "corner", "half", "side", "hand", "part", "area", "quarter"}
_CHINESE_DIRECTIONS = {
    "上": "top",
    "顶": "top",
    "頂": "top",
    "下": "bottom",
    "底": "bottom",
    "左": "left",
    "右": "right",
    "中": "middle",
}
_CHINESE_POSITION_PATTERN = (
    r"(?:图片|图像|画面|屏幕)?的?(?:正?中[间間央心]?|[左右][上下中]|中[上下]|[上下左右顶頂底])"
    r"(?:角|方|半?[边邊侧側部]|面|端|半)?(?:部分|分|区域|位置)?"
)


class Area(Struct, frozen=True):
    """Left, top, right and bottom: in pixels, or in fractions of the image when none is above 1."""

    edges: tuple[float, float, float, float]

    def resolve_box(self, size: tuple[int, int]) -> Box:
        """Return the box in an image of `size` (width, height). Raises `UsageError` if it is outside the image."""
        scale = size * 2 if max(self.edges) <= 1 else (1, 1, 1, 1)
        left, top, right, bottom = (round(edge * factor, 6) for edge, factor in zip(self.edges, scale, strict=True))
        box = intersect_boxes(Box(int(left), int(top), math.ceil(right), math.ceil(bottom)), Box(0, 0, *size))
        if not get_area(box):
            edges = ",".join(f"{edge:g}" for edge in self.edges)
            raise UsageError(
                f"The region {edges} lies outside the image, which is {size[0]} x {size[1]}.", REGION_SYNTAX_HINT
            )
        return box


def parse_region(text: str) -> Area | TextQuery:
    """Raises `UsageError` if `text` is empty, too long, or coordinates with no area."""
    if len(text) > MAX_REGION_CHARACTERS:
        raise UsageError(f"The region is longer than {MAX_REGION_CHARACTERS} characters.", REGION_SYNTAX_HINT)
    words = text.strip().removeprefix(_TEXT_PREFIX).strip()
    if not normalize_text(words):
        raise UsageError("The region is empty.", REGION_SYNTAX_HINT)
    if text.strip().startswith(_TEXT_PREFIX):
        return TextQuery(words, is_literal=True)
    normalized = unicodedata.normalize("NFKC", words).casefold()
    return _parse_coordinates(normalized) or _parse_position(normalized) or TextQuery(words)


def _parse_coordinates(text: str) -> Area | None:
    parts = re.split(r"\s*,\s*|\s+", text.strip("[]() "))
    if len(parts) < 3 or not all(re.fullmatch(_NUMBER_PATTERN, part) for part in parts):
        return None
    text_remedy = f"To find these digits in the image, write {_TEXT_PREFIX}{text}"
    if len(parts) != 4:
        raise UsageError(f"The region {text} has {len(parts)} numbers, not left,top,right,bottom.", text_remedy)
    left, top, right, bottom = (max(-MAX_COORDINATE, min(float(part), MAX_COORDINATE)) for part in parts)
    if left >= right or top >= bottom:
        raise UsageError(f"The region {text} has no area: it is left,top,right,bottom, not a size.", text_remedy)
    return Area((left, top, right, bottom))


def _parse_position(text: str) -> Area | None:
    if re.fullmatch(_CHINESE_POSITION_PATTERN, text):
        words = [_CHINESE_DIRECTIONS[char] for char in text if char in _CHINESE_DIRECTIONS]
    else:
        words = [word for word in re.split(r"[\s_-]+", text) if word not in _STOP_WORDS]
    rows = [_VERTICAL_RANGES[word] for word in words if word in _VERTICAL_RANGES]
    columns = [_HORIZONTAL_RANGES[word] for word in words if word in _HORIZONTAL_RANGES]
    center_words = [word for word in words if word in _CENTER_WORDS]
    counts = len(rows), len(columns), len(center_words)
    if sum(counts) != len(words) or max(counts) != 1:
        return None
    default_range = _MIDDLE_HALF if center_words else _FULL_RANGE
    (top, bottom), (left, right) = (rows or [default_range])[0], (columns or [default_range])[0]
    return Area((left, top, right, bottom))
