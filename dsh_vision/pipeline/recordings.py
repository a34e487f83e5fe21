"""Animations and videos in `glance`: the timeline in the record, and the key frames for a model."""

from collections.abc import Callable, Sequence
from functools import partial
from textwrap import indent

from msgspec.structs import replace

from dsh_vision.channels import InputImage
from dsh_vision.evidence import Element, Line, Record, TimelineEntry
from dsh_vision.formatting.text import format_count, join_paragraphs
from dsh_vision.formatting.timeline import format_timeline
from dsh_vision.images.document import Document
from dsh_vision.ocr.page import Page
from dsh_vision.pipeline.background import prefetch_items
from dsh_vision.pipeline.context import PageReader
from dsh_vision.pipeline.records import add_uncertainty_notes, describe_low_confidence_lines
from dsh_vision.scene.timeline.engine import TimelineScanner, merge_events

MOTION_NOTE = "The picture moves continuously around {times} s; text that is shown only in between can be missing."
MAX_LISTED_MOTION_COUNT = 5
PREFETCH_PIXEL_COUNT = 20_000_000
MAX_PREFETCH_FRAME_COUNT = 10


def create_scanner(reader: PageReader, document: Document, check_cancelled: Callable[[], None]) -> TimelineScanner:
    """Return a scanner that decodes in the background while it runs OCR."""
    frame_count = max(1, PREFETCH_PIXEL_COUNT // document.get_page_pixel_count())
    prefetch = partial(prefetch_items, count=min(frame_count, MAX_PREFETCH_FRAME_COUNT))
    return TimelineScanner(document, reader.read_page, check_cancelled, prefetch)


def add_timeline(reader: PageReader, document: Document, first_frame: Record, first_page: Page) -> Record:
    """Return the scene record `first_frame` extended with the later frames."""
    scanner = create_scanner(reader, document, reader.cancellation.raise_if_cancelled)
    events = merge_events(key_frame.event for key_frame in scanner.iterate_key_frames(first_page))
    timeline = [
        TimelineEntry(
            box=event.box,
            seconds=event.moment.seconds,
            frame=event.moment.frame_index,
            added=[track.text for track in event.added],
            removed=[track.text for track in event.removed],
            toggles=[
                Element(
                    role=each.role,
                    name=each.name,
                    state=list(each.state),
                    box=each.box,
                    confidence=round(each.confidence, 3),
                )
                for each in event.toggles
            ],
        )
        for event in events
    ]
    known_texts = {line.text for line in first_page.lines}
    lines_by_text: dict[str, Line] = {}
    for track in (track for event in events for track in event.added if track.text not in known_texts):
        confidence = round(track.confidence, 3)
        line = Line(text=track.text, box=track.first_box, confidence=confidence, line_number=track.line_number)
        lines_by_text.setdefault(track.text, line)
    lines, evidence, measured = list(lines_by_text.values()), first_frame.base_evidence, first_frame.measured
    image, later_text = first_frame.images[0], "\n".join(lines_by_text)
    boxes = [[track.first_box for track in event.added] for event in events]
    extent = f"{scanner.duration_seconds:.1f} s, {format_count(len(timeline), 'key frame')}"
    outline = join_paragraphs(f"Recording, {extent}\nfirst frame: {measured.outline}", format_timeline(timeline, boxes))
    record = replace(
        first_frame,
        base_evidence=replace(
            evidence,
            summary=f"A recording of {image.width} x {image.height} pixels, {extent}.",
            ocr=join_paragraphs(evidence.ocr, later_text),
            uncertainty=[],
        ),
        measured=replace(
            measured,
            lines=measured.lines + lines,
            markdown=join_paragraphs(
                measured.markdown, later_text and f"In later frames:\n\n{indent(later_text, '    ')}"
            ),
            timeline=timeline,
            outline=outline,
        ),
    )
    motion_times = [f"{event.moment.seconds:.1f}" for event in events if event.is_moving]
    listed_times = ", ".join(
        motion_times[:MAX_LISTED_MOTION_COUNT] + ["…"] * (len(motion_times) > MAX_LISTED_MOTION_COUNT)
    )
    motion_note = listed_times and MOTION_NOTE.format(times=listed_times)
    return add_uncertainty_notes(record, motion_note, describe_low_confidence_lines(record.measured.lines))


def decode_key_frames(
    document: Document,
    entries: Sequence[TimelineEntry],
    label: str,
    max_count: int,
    check_cancelled: Callable[[], None],
) -> list[InputImage]:
    """Return up to `max_count` key frames in order: the last, the first, and those that add the most text."""
    ranked = sorted(entries[1:-1], key=lambda entry: -sum(map(len, entry.added)))
    if not any(entry.added for entry in ranked) and len(ranked) > max_count > 2:  # footage: spread evenly
        ranked = [ranked[index * len(ranked) // (max_count - 1)] for index in range(1, max_count - 1)]
    selected = {entry.frame: entry for entry in [entries[-1], entries[0], *ranked][:max_count]}
    images = []
    for frame_index, entry in sorted(selected.items()):
        check_cancelled()
        images.append(
            InputImage(f"{label or 'The recording'} at {entry.seconds:.1f} s", document.decode_frame(frame_index))
        )
    return images
