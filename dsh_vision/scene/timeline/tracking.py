"""Follows lines from one snapshot to the next, and runs OCR only on the pixels that they do not explain."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from statistics import median_high

import numpy as np

from dsh_vision.geometry import Box, contains_center, expand_box, intersect_boxes, translate_box, union_boxes
from dsh_vision.images.operations import Flags, Pixels, crop, get_border_color, get_size
from dsh_vision.ocr.page import LOW_CONFIDENCE, Page, TextLine
from dsh_vision.scene.timeline.debouncing import Snapshot, find_bounding_box
from dsh_vision.scene.timeline.options import TrackingOptions
from dsh_vision.scene.timeline.strokes import (
    estimate_scroll_offsets,
    extract_patch,
    find_differing_columns,
    find_edges,
    find_new_edges,
    find_occluded_columns,
    is_caret_change,
)

type ReadPage = Callable[[Pixels], Page]

_MIN_SPLIT_FRAGMENT_COUNT = 3
_BOX_PADDING_PIXELS = 2  # covers antialiasing and ringing


@dataclass(eq=False)
class Track:
    """A line for as long as it is on the screen. A better reading replaces `text`, in earlier key frames too."""

    text: str
    confidence: float
    first_box: Box
    line_number: int | None = None

    def update_text(self, reading: Track) -> None:
        if reading.confidence > self.confidence:
            self.text, self.confidence = reading.text, reading.confidence


@dataclass(eq=False)
class _Sighting:
    """Where a track is. `patch` holds the gray pixels of `box` and of `margin` pixels around it, as they were read."""

    track: Track
    box: Box
    margin: int
    patch: Pixels

    @property
    def patch_box(self) -> Box:
        left, top, right, bottom = self.box
        return Box(left - self.margin, top - self.margin, right + self.margin, bottom + self.margin)

    @property
    def text_span(self) -> slice:
        """The rows or columns of `box` in `patch`."""
        return slice(self.margin, -self.margin)


class LineTracker:
    def __init__(self, lines: Sequence[TextLine], gray: Pixels, read_page: ReadPage, options: TrackingOptions) -> None:
        self._read_page, self._options = read_page, options
        self._frame_box = Box(0, 0, *get_size(gray))
        self._sightings = [self._create_sighting(line, gray) for line in lines]

    @property
    def tracks(self) -> list[Track]:
        return [sighting.track for sighting in self._sightings]

    @property
    def lines(self) -> list[TextLine]:
        return [TextLine(each.track.text, each.box, each.track.confidence, []) for each in self._sightings]

    def update(self, snapshot: Snapshot) -> tuple[list[Track], list[Track]]:
        """Return the lines that `snapshot` adds and those that it removes."""
        if is_caret_change(snapshot.gray, snapshot.previous_gray, snapshot.mask, self._options):
            return [], []
        affected = [each for each in self._sightings if crop(snapshot.mask, self._get_row_box(each)).any()]
        changed = [each for each in affected if self._compare_patch(each, snapshot.gray).any()]
        changed = self._follow_scrolling(changed, snapshot.gray)
        self._sightings = [each for each in self._sightings if each not in changed]
        added = self._read_changes(snapshot, changed)
        removed = [each for each in changed if not self._resolve_in_place(each, added, snapshot.gray)]
        # Text that occurs several times, such as a table's cell, does not identify a line that moved.
        text_counts = Counter(each.track.text for each in added) | Counter(each.track.text for each in removed)
        removed = [each for each in removed if text_counts[each.track.text] > 1 or not self._resolve_moved(each, added)]
        removed_tracks = [each.track for each in sorted(removed, key=lambda each: (each.box.bottom, each.box.left))]
        if len(added) >= self._options.min_table_cell_count:
            removed_tracks += self._complete_rows(added)
        self._sightings += added
        return [each.track for each in added], removed_tracks

    def _complete_rows(self, added: list[_Sighting]) -> list[Track]:
        """Insert into `added` the cells of its rows that equal an earlier cell by chance. Return their old tracks."""
        extent, old_tracks = union_boxes(each.box for each in added), []
        for known in list(self._sightings):
            row = [index for index, each in enumerate(added) if each.box.top <= known.box.center_y < each.box.bottom]
            if row and contains_center(extent, known.box):
                old_tracks.append(known.track)
                known.track = replace(known.track, first_box=known.box)
                added.insert(
                    max((index + 1 for index in row if added[index].box.left < known.box.left), default=row[0]), known
                )
                self._sightings.remove(known)
        return old_tracks

    def _create_sighting(self, line: TextLine, gray: Pixels, dx: int = 0, dy: int = 0) -> _Sighting:
        box = intersect_boxes(translate_box(line.box, dx, dy), self._frame_box)
        sighting = _Sighting(Track(line.text, line.confidence, box, line.line_number), box, 0, gray)
        sighting.margin = max(1, round(self._options.margin_line_heights * box.height))
        sighting.patch = extract_patch(gray, sighting.patch_box)
        return sighting

    def _get_row_box(self, sighting: _Sighting) -> Box:
        """Return the line's box with its left and right margins."""
        return intersect_boxes(
            sighting.patch_box._replace(top=sighting.box.top, bottom=sighting.box.bottom), self._frame_box
        )

    def _compare_patch(self, sighting: _Sighting, gray: Pixels, dy: int = 0) -> Flags:
        """Return the columns of the patch that differ from `gray` in the line's rows, `dy` pixels lower."""
        padding = min(_BOX_PADDING_PIXELS, sighting.margin - 1) if dy else 0  # detects a line that was clipped
        span, rows = sighting.text_span, slice(sighting.margin - padding, padding - sighting.margin)
        box = sighting.patch_box._replace(
            top=sighting.box.top + dy - padding, bottom=sighting.box.bottom + dy + padding
        )
        if box.top < 0 or box.bottom > len(gray):
            return np.ones(box.width, bool)
        return find_differing_columns(sighting.patch[rows], extract_patch(gray, box), span, self._options)

    def _follow_scrolling(self, changed: list[_Sighting], gray: Pixels) -> list[_Sighting]:
        """Move the lines that are found at a vertical offset, and return the others."""
        text_counts = Counter(each.track.text for each in self._sightings)
        probes = [each for each in changed if text_counts[each.track.text] == 1]
        if len(changed) < 2 or not probes:
            return changed
        patches = [(each.box, each.patch[each.text_span, each.text_span]) for each in probes]
        remaining = list(changed)
        for dy in estimate_scroll_offsets(patches, gray, self._options):
            settled_boxes = [each.box for each in self._sightings if each not in remaining]
            for each in [
                each for each in remaining if each.track.confidence >= LOW_CONFIDENCE
            ]:  # others are read again
                box = translate_box(each.box, 0, dy)
                if not self._compare_patch(each, gray, dy).any() and not _overlaps_any(box, settled_boxes):
                    each.box = box
                    remaining.remove(each)
        return remaining

    def _read_changes(self, snapshot: Snapshot, changed: list[_Sighting]) -> list[_Sighting]:
        """Run OCR around the `changed` lines and the new edges. Known lines that are not near them are painted over."""
        size, options = get_size(snapshot.gray), self._options
        unexplained = find_new_edges(snapshot.gray, snapshot.previous_gray, options) & snapshot.mask
        known_boxes = [expand_box(each.box, _BOX_PADDING_PIXELS, size) for each in self._sightings]
        for box in known_boxes:
            crop(unexplained, box)[:] = 0
        for each in changed:
            crop(unexplained, each.box)[:] |= find_edges(crop(snapshot.gray, each.box), options.min_contrast_levels)
        area = find_bounding_box(unexplained)
        if min(area.width, area.height) < options.min_text_size_pixels:
            return []
        area = expand_box(area, options.context_margin_pixels, size)
        pixels, context_boxes = snapshot.pixels.copy(), [area]
        for box in known_boxes:
            if crop(unexplained, expand_box(box, box.height, size)).any():
                context_boxes.append(expand_box(box, box.height, size))
            else:
                crop(pixels, box)[:] = get_border_color(crop(pixels, box))
        area = union_boxes(context_boxes)
        page = self._read_page(np.ascontiguousarray(crop(pixels, area)))
        found = [self._create_sighting(line, snapshot.gray, area.left, area.top) for line in page.lines]
        self._improve_uncertain_tracks(found)
        found = [each for each in found if crop(unexplained, each.box).any() and self._is_text(each.track, area)]
        for each in found:  # OCR can join a new piece of text with a known one
            changed += [known for known in self._sightings if _is_same_position(known.box, each.box)]
            self._sightings = [known for known in self._sightings if known not in changed]
        return found

    def _improve_uncertain_tracks(self, readings: list[_Sighting]) -> None:
        for known in self._sightings:
            for reading in readings if known.track.confidence < LOW_CONFIDENCE else []:
                if _is_same_position(known.box, reading.box) and self._is_misreading(known, reading):
                    known.track.update_text(reading.track)

    def _is_text(self, track: Track, area: Box) -> bool:
        """Reject what OCR makes of the pointer, an icon, a spinner or a line that the edge of `area` cuts."""
        is_clipped = track.first_box.top <= area.top + 1 or track.first_box.bottom >= area.bottom - 1
        if is_clipped and track.confidence < LOW_CONFIDENCE:
            return False
        is_letter = len(track.text) == 1 and track.text.isalpha()
        if (
            is_letter
            and track.first_box.height >= self._options.min_occluder_line_heights * self._get_line_height() > 0
        ):
            return False
        is_short = len(track.text) <= self._options.max_short_text_length
        is_reliable = not is_short or track.confidence >= self._options.min_short_text_confidence
        return is_reliable and any(map(str.isalnum, track.text))

    def _resolve_in_place(self, old: _Sighting, added: list[_Sighting], gray: Pixels) -> bool:
        """If `old` is still at its position, keep it, take its new readings out of `added` and return True."""
        readings = [each for each in added if _is_same_position(old.box, each.box)]
        for reading in readings:
            if _remove_spaces(reading.track.text) == _remove_spaces(old.track.text):
                return self._continue_track(old, reading, added)
        if _overlaps_any(old.box, [each.box for each in self._sightings]):  # another line has scrolled there
            return False
        is_different, span = self._compare_patch(old, gray), old.text_span
        fragments = [each for each in readings if self._is_fragment(each.track.text, old.track.text)]
        if fragments == readings and _is_split_reading(fragments, old):
            added[:] = [each for each in added if each not in fragments]
            self._sightings.append(old)
            return True
        if 1 - is_different[span].mean() < self._options.min_visible_ratio:
            return False
        line_height = max(old.box.height, self._get_line_height())
        patch = extract_patch(gray, old.patch_box)
        is_hidden = find_occluded_columns(patch, old.patch, span, is_different, line_height, self._options)
        was_hidden = find_occluded_columns(old.patch, patch, span, is_different, line_height, self._options)
        is_edited = is_different & ~is_hidden & ~was_hidden
        extent = union_boxes([old.box, *(each.box for each in readings)])
        is_extended = extent.width > old.box.width + old.box.height // 2
        is_merged = is_extended and not fragments and not is_different.any()
        is_edited_line = is_edited[span].any() or (is_extended and is_edited.any()) or is_merged
        if is_edited_line and not any(_is_damaged_reading(each, old) for each in fragments):
            return False
        if len(readings) == 1 and (is_different & was_hidden).any() and not (is_different & ~was_hidden)[span].any():
            old.track.confidence = 0  # the new reading is the unobstructed one
            return self._continue_track(old, readings[0], added)
        added[:] = [each for each in added if each not in fragments]
        self._sightings.append(old)
        return True

    def _get_line_height(self) -> int:
        return median_high([each.box.height for each in self._sightings] or [0])

    def _is_fragment(self, text: str, whole_text: str) -> bool:
        matched_count = sum(block.size for block in SequenceMatcher(None, text, whole_text).get_matching_blocks())
        return matched_count >= self._options.min_fragment_similarity * len(text)

    def _resolve_moved(self, old: _Sighting, added: list[_Sighting]) -> bool:
        """If `added` has a reading of `old` at another position, continue the track there and return True."""
        matches = [each for each in added if _remove_spaces(each.track.text) == _remove_spaces(old.track.text)]
        match = next(iter(matches), None) or next((each for each in added if self._is_misreading(old, each)), None)
        return match is not None and self._continue_track(old, match, added)

    def _is_misreading(self, old: _Sighting, new: _Sighting) -> bool:
        first, second = old.track, new.track
        return (
            min(first.confidence, second.confidence) < LOW_CONFIDENCE
            and abs(old.box.width - new.box.width) <= _BOX_PADDING_PIXELS
            and re.findall(r"\d", first.text) == re.findall(r"\d", second.text)
            and SequenceMatcher(None, first.text, second.text).ratio() >= self._options.min_text_similarity
        )

    def _continue_track(self, old: _Sighting, new: _Sighting, added: list[_Sighting]) -> bool:
        old.track.update_text(new.track)
        added.remove(new)
        new.track = old.track
        self._sightings.append(new)
        return True


def _is_split_reading(fragments: Sequence[_Sighting], old: _Sighting) -> bool:
    """Return whether `fragments` are the pieces of `old`, as OCR makes of a line under the pointer."""
    boxes = [each.box for each in fragments]
    is_split = len(boxes) >= _MIN_SPLIT_FRAGMENT_COUNT
    has_known_digits = all(
        number in old.track.text for each in fragments for number in re.findall(r"\d+", each.track.text)
    )
    return is_split and has_known_digits and abs(union_boxes(boxes).right - old.box.right) <= old.box.height


def _is_damaged_reading(new: _Sighting, old: _Sighting) -> bool:
    """An edit moves the end of a line or changes a number. Something that covers a part of the line does neither."""
    has_same_digits = re.findall(r"\d", new.track.text) == re.findall(r"\d", old.track.text)
    has_same_end = abs(new.box.right - old.box.right) <= old.box.height // 3
    return new.track.confidence < LOW_CONFIDENCE and has_same_digits and has_same_end


def _is_same_position(first: Box, second: Box) -> bool:
    overlap = intersect_boxes(first, second)
    return overlap.width > 0 and 2 * overlap.height > min(first.height, second.height)


def _overlaps_any(box: Box, others: Sequence[Box]) -> bool:
    return any(_is_same_position(box, other) for other in others)


def _remove_spaces(text: str) -> str:
    return "".join(text.split())
