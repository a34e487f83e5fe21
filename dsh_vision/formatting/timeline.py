"""The timeline of a recording as text."""

import re
from collections.abc import Sequence
from itertools import groupby

from dsh_vision.evidence import TimelineEntry
from dsh_vision.formatting.scene import format_element, quote_text
from dsh_vision.geometry import Box, format_box

MAX_LISTED_REMOVAL_COUNT = 4  # the removed lines have all been listed before
MIN_COLLAPSED_ENTRY_COUNT = 6  # consecutive changes of one number, as of a clock
_NO_TEXT_PATTERN = "\0"


def format_timeline(entries: Sequence[TimelineEntry], added_boxes: Sequence[Sequence[Box]]) -> str:
    """Return the entries after the first, whose text is in the first frame's outline.

    `added_boxes` holds the boxes of each entry's added lines. Lines that are side by side share a row.
    """
    rows: list[str] = []
    for pattern, group in groupby(
        list(zip(entries, added_boxes, strict=True))[1:], lambda pair: _get_counter_pattern(pair[0])
    ):
        run = list(group)
        if pattern == _NO_TEXT_PATTERN and len(run) > 1:
            first, last = run[0][0], run[-1][0]
            rows += [f"{first.seconds:.1f} to {last.seconds:.1f} s:", f"  the picture changed {len(run)} times"]
        elif pattern and len(run) >= MIN_COLLAPSED_ENTRY_COUNT:
            rows += [
                *_format_entry(*run[0]),
                f"  ({len(run) - 2} more changes of this number)",
                *_format_entry(*run[-1]),
            ]
        else:
            rows += [row for pair in run for row in _format_entry(*pair)]
    return "\n".join(["timeline (+ appeared, - went):", *rows]) if rows else "timeline: no change"


def _get_counter_pattern(entry: TimelineEntry) -> str:
    """If `entry` only changes the digits of one line, return that line without them."""
    if entry.toggles:
        return ""
    if not (entry.added or entry.removed):
        return _NO_TEXT_PATTERN
    patterns = [re.sub(r"\d+", "0", text) for text in (*entry.added, *entry.removed)]
    return patterns[0] if len(entry.added) == len(entry.removed) == 1 and patterns[0] == patterns[1] else ""


def _format_entry(entry: TimelineEntry, boxes: Sequence[Box]) -> list[str]:
    rows: list[str] = []
    for index, (text, box) in enumerate(zip(entry.added, boxes, strict=True)):
        if index and box.top <= boxes[index - 1].center_y < box.bottom and box.left >= boxes[index - 1].right:
            rows[-1] += f", {quote_text(text)}"
        else:
            rows.append(f"+ {quote_text(text)}")
    if entry.removed:
        omitted_count = len(entry.removed) - MAX_LISTED_REMOVAL_COUNT
        texts = ", ".join(map(quote_text, entry.removed[:MAX_LISTED_REMOVAL_COUNT]))
        rows.insert(0, f"- {texts}" + f" and {omitted_count} more" * (omitted_count > 0))
    rows += (
        f"now {format_element(toggle)}" + ("" if toggle.name else f" at {format_box(toggle.box)}")
        for toggle in entry.toggles
    )
    rows = rows or [f"the picture changed at {format_box(entry.box)}"]
    return [f"{entry.seconds:.1f} s:", *(f"  {row}" for row in rows)]
