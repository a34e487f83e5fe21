"""Resolve `--ignore` to boxes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dsh_vision.geometry import Box, expand_box, get_overlap_ratio, union_boxes
from dsh_vision.pipeline.context import PageReader
from dsh_vision.pipeline.region_parser import Area
from dsh_vision.pipeline.text_search import TextQuery

if TYPE_CHECKING:
    from dsh_vision.images.operations import Pixels

_MIN_LINE_OVERLAP_RATIO = 0.3  # of the matched words, for a line to be theirs
_MARGIN_PX = 3


class IgnoredRegions:
    """`unmatched_queries` holds the words that were searched for and have not been found in any image."""

    def __init__(self, regions: Sequence[Area | TextQuery], reader: PageReader) -> None:
        self._areas = [region for region in regions if isinstance(region, Area)]
        self.queries = [region for region in regions if isinstance(region, TextQuery)]
        self._reader = reader
        self._is_matched: dict[TextQuery, bool] = {}

    @property
    def unmatched_queries(self) -> list[TextQuery]:
        return [query for query, is_matched in self._is_matched.items() if not is_matched]

    def resolve_boxes(self, pixels: Pixels, other: Pixels) -> list[Box]:
        """Return the boxes to ignore in `pixels`. Words select their whole line, or the control that they label."""
        from dsh_vision.diff.control_frames import find_control_box

        size = pixels.shape[1], pixels.shape[0]
        larger_size = max(size[0], other.shape[1]), max(size[1], other.shape[0])  # coordinates need lie in only one
        boxes = [Box(*area.resolve_box(size if max(area.edges) <= 1 else larger_size)) for area in self._areas]
        lines = self._reader.read_page(pixels).lines if self.queries else []
        for query in self.queries:
            matches = list(query.find_matches(lines))
            self._is_matched[query] = self._is_matched.get(query, False) or bool(matches)
            for match in matches:
                own = (line.box for line in lines if get_overlap_ratio(match.box, line.box) > _MIN_LINE_OVERLAP_RATIO)
                box = union_boxes([match.box, *own])
                control = find_control_box(pixels, box)
                # A frame that also holds other text is a card or a row, which the words do not name.
                if control and all(
                    get_overlap_ratio(line.box, box) > 0.5 or not get_overlap_ratio(line.box, control) for line in lines
                ):
                    box = union_boxes([box, control])
                boxes.append(expand_box(box, _MARGIN_PX, size))
        return boxes
