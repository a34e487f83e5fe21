"""Decides when a changed part of a recording is worth reading. The state is a grid of cells, whatever the length."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from dsh_vision.geometry import Box
from dsh_vision.images.document import Frame
from dsh_vision.images.operations import Flags, Floats, Ints, Pixels, make_kernel
from dsh_vision.scene.timeline.options import SettlingOptions


class Moment(NamedTuple):
    seconds: float
    frame_index: int


class Snapshot(NamedTuple):
    """A frame, and the part of it that has changed since it was last read."""

    pixels: Pixels
    gray: Pixels
    previous_pixels: Pixels  # each cell as it was last read
    previous_gray: Pixels
    mask: Pixels  # nonzero in the cells to read, at the frame's resolution
    end_seconds: float
    still_since: Moment  # the first frame that looks like this one
    is_moving: bool  # the part did not settle


class SettlingDetector:
    """Call `find_snapshot` with the next frame, and then `advance` with it.

    A cell is pending while it differs from its content at the last read. A region of pending cells is read when it
    has stopped growing and is mostly stable, when the next frame replaces it, or periodically while it keeps moving.
    """

    def __init__(self, first: Frame, options: SettlingOptions) -> None:
        self._options = options
        differences = np.arange(256)
        weights = np.where(differences > options.min_strong_difference_levels, options.strong_pixel_weight, 1)
        self._difference_weights = (weights * (differences > options.min_difference_levels)).astype(np.uint8)
        self._frame = first
        self._gray = convert_to_gray(first.pixels)
        self._read_pixels, self._read_gray = first.pixels.copy(), self._gray.copy()
        self._reference_gray = self._gray.copy()  # each cell at its last change, so that a slow fade accumulates
        shape = tuple(-(-side // options.cell_size_pixels) for side in self._gray.shape)
        self._is_pending: Flags = np.zeros(shape, bool)
        self._pending_since: Floats = np.zeros(shape)
        self._changed_at: Floats = np.zeros(shape)
        self._changed_frames: Ints = np.zeros(shape, int)
        self._snapshot_cells: Flags = np.zeros(shape, bool)
        self._next_gray = self._gray
        self._next_changes: Flags = np.zeros(shape, bool)
        self._throttled_until: Floats = np.zeros(shape)

    def find_snapshot(self, next_frame: Frame | None) -> Snapshot | None:
        """Return what must be read in the current frame. `next_frame` is None at the end, where all of it must be."""
        if next_frame:
            self._next_gray = convert_to_gray(next_frame.pixels)
            self._next_changes = self._find_changed_cells(self._next_gray, self._reference_gray)
        if not self._is_pending.any():
            return None
        cells = self._select_cells() if next_frame else self._is_pending.copy()
        if not cells.any():
            return None
        is_stable = self._get_ages()[cells] >= self._options.min_visible_seconds
        is_moving = (
            is_stable.mean() < self._options.min_stable_ratio and cells.sum() >= self._options.min_motion_cell_count
        )
        mask = self._expand_cells(cells)
        still_since = self.get_change_moment(Box(0, 0, *mask.shape[::-1]))
        snapshot = Snapshot(
            self._frame.pixels,
            self._gray,
            self._read_pixels,
            self._read_gray,
            mask,
            self._frame.end_seconds,
            still_since,
            bool(is_moving),
        )
        self._read_pixels = cv2.copyTo(self._frame.pixels, mask, self._read_pixels.copy())
        self._read_gray = cv2.copyTo(self._gray, mask, self._read_gray.copy())
        self._is_pending &= ~cells
        self._snapshot_cells = cells
        return snapshot

    def advance(self, next_frame: Frame) -> None:
        self._frame, self._gray, changes = next_frame, self._next_gray, self._next_changes
        if not changes.any():
            return
        cv2.copyTo(self._gray, self._expand_cells(changes), self._reference_gray)
        self._changed_at[changes], self._changed_frames[changes] = next_frame.start_seconds, next_frame.frame_index
        is_unread = self._find_changed_cells(self._gray, self._read_gray)
        self._pending_since[changes & is_unread & ~self._is_pending] = next_frame.start_seconds
        self._is_pending[changes] = is_unread[changes]

    def throttle_footage(self) -> None:
        """Report that the last snapshot was moving and had no new text. Its area is then read less often."""
        radius = self._options.max_gap_cells
        cells = cv2.dilate(self._snapshot_cells.view(np.uint8), make_kernel(2 * radius + 1, 2 * radius + 1))
        self._throttled_until[cells > 0] = self._frame.end_seconds + self._options.footage_interval_seconds

    def get_change_moment(self, box: Box) -> Moment:
        """Return the last change in `box`, up to the current frame."""
        cells = self._get_cells(box)
        return Moment(float(self._changed_at[cells].max(initial=0)), int(self._changed_frames[cells].max(initial=0)))

    def is_typed(self, box: Box) -> bool:
        """Return whether the last snapshot's changes in `box` were made in several steps, from left to right."""
        cells = self._get_cells(box)
        frames = (self._changed_frames[cells] * self._snapshot_cells[cells]).max(axis=0)
        steps = np.diff(frames[frames > 0])
        return bool((steps > 0).sum() > (steps < 0).sum())

    def _get_cells(self, box: Box) -> tuple[slice, slice]:
        size = self._options.cell_size_pixels
        return slice(box.top // size, -(-box.bottom // size)), slice(box.left // size, -(-box.right // size))

    def _select_cells(self) -> Flags:
        options, ages, now = self._options, self._get_ages(), self._frame.end_seconds
        regions = [cells for cells in self._iterate_regions() if not self._is_throttled(cells)]
        grown_at = [self._pending_since[cells].max() for cells in regions]
        is_settled = [
            now - time >= options.settle_seconds
            and np.mean(ages[cells] >= options.settle_seconds) >= options.min_stable_ratio
            for cells, time in zip(regions, grown_at, strict=True)
        ]
        is_urgent = [self._is_urgent(cells, ages[cells]) for cells in regions]
        # The parts of one event, such as the columns of a scrolled table, stop at different times.
        is_event_running = any(
            len(cells[0]) >= options.min_motion_cell_count and not settled
            for cells, settled in zip(regions, is_settled, strict=True)
        )
        is_due = [
            urgent or (settled and (not is_event_running or now - time >= options.max_wait_seconds))
            for urgent, settled, time in zip(is_urgent, is_settled, grown_at, strict=True)
        ]
        selected: Flags = np.zeros_like(self._is_pending)
        large_times = [
            time
            for cells, time, due in zip(regions, grown_at, is_due, strict=True)
            if due and len(cells[0]) >= options.min_motion_cell_count
        ]
        for cells, time, due in zip(regions, grown_at, is_due, strict=True):
            selected[cells] = due or time <= max(large_times, default=-1) + options.max_event_spread_seconds
        return selected

    def _is_urgent(self, cells: tuple[Ints, ...], ages: Floats) -> bool:
        """Return whether the next frame replaces the region, or it has been moving for too long."""
        options, is_replaced = self._options, self._next_changes[cells]
        if (is_replaced & (ages >= options.min_small_visible_seconds)).any():
            return True
        if np.mean(ages >= options.min_visible_seconds) >= options.min_stable_ratio:
            return len(ages) > options.max_small_cell_count and bool(is_replaced.mean() >= options.min_replaced_ratio)
        moving_seconds = self._frame.end_seconds - np.median(self._pending_since[cells])
        return bool(moving_seconds >= options.motion_interval_seconds) and len(ages) >= options.min_motion_cell_count

    def _is_throttled(self, cells: tuple[Ints, ...]) -> bool:
        """Return whether `cells` are part of footage that was read recently and has not paused since."""
        now, throttled_until = self._frame.end_seconds, self._throttled_until[cells]
        if np.median(throttled_until) <= now:
            return False
        is_footage = self._throttled_until >= throttled_until.max()
        return bool(now - self._changed_at[is_footage].max() < self._options.settle_seconds)

    def _get_ages(self) -> Floats:
        ages: Floats = np.round(self._frame.end_seconds - self._changed_at, 3)
        return ages

    def _iterate_regions(self) -> Iterator[tuple[Ints, ...]]:
        """Yield the row and column indexes of each group of pending cells."""
        joined = cv2.dilate(self._is_pending.view(np.uint8), make_kernel(1, self._options.max_gap_cells + 1))
        count, labels = cv2.connectedComponents(joined)
        for label in range(1, count):
            yield np.nonzero((labels == label) & self._is_pending)

    def _find_changed_cells(self, gray: Pixels, other_gray: Pixels) -> Flags:
        size = self._options.cell_size_pixels
        changes: Flags = np.zeros_like(self._is_pending)
        if cv2.norm(gray, other_gray, cv2.NORM_INF) <= self._options.min_difference_levels:
            return changes
        mask = cv2.LUT(cv2.absdiff(gray, other_gray), self._difference_weights)
        left, top, right, bottom = find_bounding_box(mask)
        row, column = top // size, left // size
        window = mask[row * size : bottom, column * size : right]
        sums = cv2.integral(window)
        ys, xs = (np.append(np.arange(0, side, size), side) for side in window.shape)
        counts = np.diff(np.diff(sums[np.ix_(ys, xs)], axis=0), axis=1)
        changes[row : row + len(ys) - 1, column : column + len(xs) - 1] = counts >= self._options.min_change_weight
        return changes

    def _expand_cells(self, cells: Flags) -> Pixels:
        size, (height, width) = self._options.cell_size_pixels, self._gray.shape
        return cells.view(np.uint8).repeat(size, axis=1)[:, :width].repeat(size, axis=0)[:height]


def find_bounding_box(mask: Pixels) -> Box:
    """Return the box of the nonzero pixels of `mask`, which is empty if there are none."""
    if not len(rows := np.flatnonzero(mask.max(axis=1))):
        return Box(0, 0, 0, 0)
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].max(axis=0))
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def convert_to_gray(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
