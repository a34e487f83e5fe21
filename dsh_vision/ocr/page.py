"""The engine's results. A cache hit imports this module, so it must not import numpy."""

from collections.abc import Collection, Mapping
from typing import Literal, Protocol

from msgspec import Struct

from dsh_vision.geometry import Box

ENGINE_VERSION = 10  # part of every cache key: increment it when a code change can alter a result
LOW_CONFIDENCE = 0.8  # a line below this confidence is flagged

type BlockKind = Literal["text", "sidebar", "bar", "code", "table"]


class TextLine(Struct, frozen=True):
    """Contiguous text on one baseline."""

    text: str
    box: Box
    confidence: float
    center_xs: list[float]  # of each character, relative to `box.left`; empty unless the text runs left to right
    line_number: int | None = None  # from the editor's gutter

    def get_span_box(self, start: int, end: int) -> Box:
        """Return the box of `text[start:end]`, or of the whole line if `center_xs` is empty."""
        if not self.center_xs:
            return self.box
        _, top, _, bottom = self.box
        return Box(self._get_boundary_x(start), top, self._get_boundary_x(end), bottom)

    def _get_boundary_x(self, index: int) -> int:
        left, _, right, _ = self.box
        if not 0 < index < len(self.center_xs):
            return right if index else left
        return min(left + max(0, round((self.center_xs[index - 1] + self.center_xs[index]) / 2)), right)


class PageRow(Struct, frozen=True):
    cells: list[list[int]]  # indexes into `Page.lines`: one list for each table column, otherwise for each line
    indent: int = 0  # in characters, as in `Page.text`
    heading_level: int = 0  # as in `Page.markdown`; 0 for body text


class PageBlock(Struct, frozen=True):
    """What `Page.text` separates with blank lines."""

    kind: BlockKind
    rows: list[PageRow]


class PageTable(Struct, frozen=True):
    """The data of one table, without a spreadsheet's headings. Every row has the same length."""

    rows: list[list[str]]
    box: Box
    header_row_count: int = 0  # the leading rows that name the columns


class Page(Struct, frozen=True, kw_only=True):
    """The text of one image. `lines` are in reading order, with boxes in source pixels."""

    lines: list[TextLine] = []
    text: str = ""
    markdown: str = ""
    layout: list[str] = []  # a description of each of the largest blocks, with its box
    blocks: list[PageBlock] = []
    tables: list[PageTable] = []
    has_code: bool = False
    has_table: bool = False
    is_rendered: bool = True  # rendered by a computer, not photographed or scanned


class LineCache(Protocol):
    """Serialized recognitions, keyed by the hash of the line crop."""

    def get_many(self, keys: Collection[bytes]) -> dict[bytes, bytes]: ...

    def put_many(self, entries: Mapping[bytes, bytes]) -> None: ...
