"""Orders the timeline stages. Only a few frames are in memory at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cmp_to_key
from itertools import chain
from typing import NamedTuple

import cv2

from dsh_vision.geometry import Box, get_overlap_ratio, union_boxes
from dsh_vision.images.document import Document, Frame
from dsh_vision.images.operations import Pixels, get_size
from dsh_vision.ocr.page import Page
from dsh_vision.scene.elements.types import Element
from dsh_vision.scene.timeline.debouncing import Moment, SettlingDetector, Snapshot, convert_to_gray, find_bounding_box
from dsh_vision.scene.timeline.options import DEFAULT_OPTIONS, TimelineOptions
from dsh_vision.scene.timeline.toggles import ToggleTracker
from dsh_vision.scene.timeline.tracking import LineTracker, ReadPage, Track


class Event(NamedTuple):
    """A change of the text, of a toggle, or of much of the picture."""

    moment: Moment
    box: Box
    added: list[Track]
    removed: list[Track]
    toggles: tuple[Element, ...] = ()  # in their new state
    is_moving: bool = False  # read during continuous motion
    typed: tuple[Track, ...] = ()  # those of `added` that appeared from left to right
    is_settled: bool = True


class KeyFrame(NamedTuple):
    """The frame in which `event` was read. `moment` is later than the event's if something else moved meanwhile."""

    moment: Moment
    pixels: Pixels
    event: Event


class TimelineScanner:
    """`prefetch` can decode ahead in a thread. `duration_seconds` is valid after `iterate_key_frames`."""

    def __init__(
        self,
        document: Document,
        read_page: ReadPage,
        check_cancelled: Callable[[], None],
        prefetch: Callable[[Iterator[Frame]], Iterator[Frame]] = iter,
        options: TimelineOptions = DEFAULT_OPTIONS,
    ) -> None:
        self._read_page, self._options, self._settling_options = read_page, options, options.settling
        if document.frame_count <= options.settling.max_slideshow_frame_count:
            self._settling_options = replace(
                options.settling,
                sample_interval_seconds=0,
                settle_seconds=0,
                min_visible_seconds=0,
                min_small_visible_seconds=0,
            )
        self._frames = prefetch(
            document.iterate_frames(self._settling_options.sample_interval_seconds, check_cancelled)
        )
        self.duration_seconds = 0.0

    def iterate_key_frames(self, first_page: Page | None = None) -> Iterator[KeyFrame]:
        """Yield the first frame, whose text is `first_page` if that is given, and then each later key frame."""
        first, options = next(self._frames), self._options.tracking
        first_lines = (first_page or self._read_page(first.pixels)).lines
        tracker = LineTracker(first_lines, convert_to_gray(first.pixels), self._read_page, options)
        detector = SettlingDetector(first, self._settling_options)
        start, self.duration_seconds = Moment(0.0, 0), first.end_seconds
        yield KeyFrame(start, first.pixels, Event(start, Box(0, 0, *get_size(first.pixels)), tracker.tracks, []))
        toggle_tracker = ToggleTracker(self._options)
        for next_frame in chain(self._frames, [None]):
            if snapshot := detector.find_snapshot(next_frame):
                added, removed = tracker.update(snapshot)
                if snapshot.is_moving and not added:
                    detector.throttle_footage()
                toggles = [] if snapshot.is_moving else toggle_tracker.update(snapshot, tracker.lines)
                changed_ratio = cv2.countNonZero(snapshot.mask) / snapshot.mask.size
                if added or removed or toggles or changed_ratio >= options.min_picture_change_ratio:
                    event = self._build_event(snapshot, detector, added, removed, toggles)
                    yield KeyFrame(snapshot.still_since, snapshot.pixels, event)
            if next_frame:
                detector.advance(next_frame)
                self.duration_seconds = next_frame.end_seconds

    def _build_event(
        self,
        snapshot: Snapshot,
        detector: SettlingDetector,
        added: list[Track],
        removed: list[Track],
        toggles: list[Element],
    ) -> Event:
        changed_box = find_bounding_box(snapshot.mask)
        boxes = [*(track.first_box for track in added), *(toggle.box for toggle in toggles)]
        moment = max(map(detector.get_change_moment, boxes or [changed_box]))
        return Event(
            moment,
            union_boxes([changed_box, *boxes]),
            added,
            removed,
            tuple(toggles),
            is_moving=snapshot.is_moving,
            typed=tuple(track for track in added if detector.is_typed(track.first_box)),
            is_settled=snapshot.end_seconds - moment.seconds >= self._settling_options.settle_seconds,
        )


def merge_events(events: Iterable[Event], options: TimelineOptions = DEFAULT_OPTIONS) -> list[Event]:
    """Return `events` in order of time with one for each frame, and without the partial states of typed lines."""
    by_moment: dict[Moment, Event] = {}
    added_at: dict[Track, Moment] = {}
    max_extension_lengths: dict[Track, float] = {}  # for the lines that were read before they settled
    for event in events:
        for track in [] if event.is_settled else event.added:
            max_extension_lengths[track] = math.inf if track in event.typed else options.max_unsettled_extension_length
        moment = max([event.moment, *(added_at[track] for track in event.removed)])
        by_moment[moment] = merged = _join_events(by_moment.get(moment) or Event(moment, event.box, [], []), event)
        added_at |= dict.fromkeys(event.added, moment)
        for track in event.removed:
            start = added_at[track]
            is_recent = start.frame_index > 0 and moment.seconds - start.seconds <= options.max_typing_pause_seconds
            max_length = len(track.text) + max_extension_lengths.get(track, 0)
            candidates = (each for each in event.added if each in event.typed or len(each.text) <= max_length)
            if start == moment or (is_recent and any(_is_continuation(each, track) for each in candidates)):
                earlier = by_moment[start]
                earlier.added.remove(track)
                if start != moment and not (earlier.added or earlier.toggles):
                    merged.removed.extend(by_moment.pop(start).removed)
            else:
                merged.removed.append(track)
    return [by_moment[moment] for moment in sorted(by_moment)]


def _join_events(first: Event, second: Event) -> Event:
    """Return `first` with everything of `second` except its removed lines. Joined lines are sorted by position."""
    added = [*first.added, *second.added]
    if first.added and second.added:
        added.sort(key=cmp_to_key(_compare_positions))
    return first._replace(
        box=union_boxes([first.box, second.box]),
        added=added,
        toggles=first.toggles + second.toggles,
        is_moving=first.is_moving or second.is_moving,
    )


def _compare_positions(first: Track, second: Track) -> int:
    one, other = first.first_box, second.first_box
    return one.left - other.left if one.top < other.bottom and other.top < one.bottom else one.top - other.top


def _is_continuation(typed: Track, earlier: Track) -> bool:
    """A caret at the end of `earlier` can be read as a bar."""
    is_extension = len(typed.text) > len(earlier.text) and typed.text.startswith(earlier.text.rstrip("|"))
    return is_extension and get_overlap_ratio(earlier.first_box, typed.first_box) > 0
