"""The immutable values that pass between the stages."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from dsh_vision.diff.boxes import ZERO_OFFSET, Offset
from dsh_vision.diff.displacement import Displacement, DisplacementField
from dsh_vision.diff.options import DiffOptions
from dsh_vision.diff.pixel_comparator import PixelComparator
from dsh_vision.diff.row_collapse import CollapseBoundary
from dsh_vision.diff.segmented_image import Element, SegmentedImage
from dsh_vision.diff.text import EMPTY_READING, Reading, TextReader, locate_edit
from dsh_vision.diff.tolerance import Tolerance
from dsh_vision.evidence import Change, ChangeKind, Verdict
from dsh_vision.geometry import Box, translate_box, union_boxes

# The confidence of a change without text is a rank, not a probability.
MAX_CONFIDENCE, HIGH_CONFIDENCE, MEDIUM_CONFIDENCE, LOW_CONFIDENCE = 0.99, 0.9, 0.85, 0.6


class DiffContext(NamedTuple):
    """The segmented pair, and what every stage after segmentation needs."""

    before: SegmentedImage
    after: SegmentedImage
    tolerance: Tolerance
    comparator: PixelComparator
    reader: TextReader
    executor: Executor
    collapse_boundaries: tuple[CollapseBoundary, ...]  # in `before`
    options: DiffOptions
    reduction: int = 1  # the factor by which both input images were reduced before segmentation


class Anchor(NamedTuple):
    """A match between two elements that are each unique in their image."""

    before: Element
    after: Element
    offset: Offset
    is_ambiguous: bool  # another element is nearly identical: a copy, or the next line of a log


class Matches(NamedTuple):
    """The offsets from the elements of `image` to the other image."""

    image: SegmentedImage
    approximate: Mapping[Element, Offset]  # to something similar
    exact: Mapping[Element, Offset]  # to the same shape, so that the text is known to be equal
    field: DisplacementField  # interpolates `approximate`

    @property
    def unmatched(self) -> list[Element]:
        """The elements without an exact match."""
        return [element for element in self.image.elements if element not in self.exact]


class Alignment(NamedTuple):
    forward: Matches  # from the earlier image to the later
    backward: Matches


class BoxPair(NamedTuple):
    """The box of an element in each image, and the offset from `before` to `after`."""

    before: Box
    after: Box
    offset: Offset

    @property
    def union(self) -> Box:
        """The bounding box of both, in the earlier image."""
        return union_boxes([self.before, translate_box(self.after, *self.offset.inverse)])


@dataclass(frozen=True, eq=False, slots=True)
class ChangeCandidate:
    """A change before it is reported. Its boxes cover whole elements, in the coordinates of the segmented images."""

    kind: ChangeKind
    before: Box | None
    after: Box | None
    old_reading: Reading = EMPTY_READING
    new_reading: Reading = EMPTY_READING
    description: str = ""
    confidence: float = MAX_CONFIDENCE
    has_changed_surface: bool = False  # it is, or lies on, a surface that is new or recolored
    offset: Offset = ZERO_OFFSET  # from `before` to `after`; set only where grouping needs it
    is_frame: bool = False  # the boxes are the exact frame of a labeled control or card
    role: str = ""
    label: str = ""

    @property
    def box(self) -> Box:
        box = self.after or self.before
        assert box
        return box

    @property
    def reported_boxes(self) -> tuple[Box | None, Box | None]:
        """`before` and `after`; for a text change, narrowed to the differing words."""
        return locate_edit(self.old_reading, self.new_reading) if self.kind == "text" else (self.before, self.after)


class ChangedRegion(NamedTuple):
    """An area of `source` that matches `target` at none of its neighbors' offsets. `offset` is the likeliest."""

    box: Box
    offset: Offset
    source: SegmentedImage
    target: SegmentedImage
    is_verified: bool = False  # by the pixel comparator, so it must be reported or be part of a reported change

    def get_box_pair(self, before: SegmentedImage) -> BoxPair:
        """Return the box in each image. `before` identifies the earlier image."""
        target_box = translate_box(self.box, *self.offset)
        if self.source is before:
            return BoxPair(self.box, self.target.clip_box(target_box), self.offset)
        return BoxPair(self.target.clip_box(target_box), self.box, self.offset.inverse)


class Classification(NamedTuple):
    candidates: list[ChangeCandidate]
    discarded: list[ChangeCandidate]  # carets, and changes in ignored boxes
    regions: list[ChangedRegion]  # outside the elements
    displacements: list[Displacement]  # of each box of the earlier image whose position in the later is known
    moves: list[Displacement]  # the displacements that exceed rounding
    is_layout_shifted: bool  # several rows have moved, or the image has another size
    frame_changes: tuple[ChangeCandidate, ...] = ()
    moved_frames: tuple[Displacement, ...] = ()


class Comparison(NamedTuple):
    verdict: Verdict
    changes: list[Change]
    scale: float = 1  # of the later image's content, relative to the earlier's
