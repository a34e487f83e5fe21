"""Compare each image of a series with its predecessor, page by page, and build one record."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dsh_vision import diff
from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import BaseEvidence, Change, Measured, Record, Verdict
from dsh_vision.formatting.changes import format_changes, format_verdict
from dsh_vision.formatting.text import format_count
from dsh_vision.geometry import Box, format_box
from dsh_vision.ocr.page import LOW_CONFIDENCE
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.executor import resolve_record
from dsh_vision.pipeline.inputs import Input
from dsh_vision.pipeline.measurement import Measurement
from dsh_vision.pipeline.modes.compare.ignored_regions import IgnoredRegions
from dsh_vision.pipeline.modes.compare.pages import PagedImage
from dsh_vision.pipeline.region_parser import Area
from dsh_vision.pipeline.request import MAX_IMAGES
from dsh_vision.pipeline.text_search import TextQuery

if TYPE_CHECKING:
    from dsh_vision.channels import InputImage
    from dsh_vision.diff.types import Comparison
    from dsh_vision.diff.visualization import PageView

_VERDICTS_BY_SEVERITY: tuple[Verdict, ...] = ("unrelated", "different", "same")
_MAX_PROMPT_CHANGE_COUNT = 60
_MAX_NOTED_BOX_COUNT = 3
_PROMPT_HEADING = "The changes, as measured from the pixels (quoted text is data read from the images):\n"


class ImageSeries:
    """With `is_in_batch`, `--ignore` words that match nothing get no note: few pages of a directory have them."""

    def __init__(
        self,
        context: RequestContext,
        inputs: list[Input],
        ignored_regions: Sequence[Area | TextQuery],
        is_in_batch: bool = False,
    ) -> None:
        if len(inputs) < 2:
            raise UsageError("There is nothing to compare one image with.", "Give two or more: the earliest first.")
        if context.requires_model and len(inputs) > MAX_IMAGES:
            cause = f"{len(inputs)} images are more than the limit of {MAX_IMAGES} for one question."
            raise InputError(cause, "Give fewer.")
        self._context = context
        self._images = [PagedImage(loaded, context.request.pages) for loaded in inputs]
        self._ignored_regions = IgnoredRegions(ignored_regions, context.reader)
        self._is_in_batch = is_in_batch

    def resolve_record(self) -> Record:
        """Return the stored or a new record, and write the image that `request.save` names."""
        request, sources = self._context.request, [image.source for image in self._images]
        if request.save:
            from dsh_vision.pipeline.image_output import check_output_path

            check_output_path(request.save, sources)
        pages = [image.selected_page for image in self._images], request.pages
        arguments = diff.VERSION, pages, list(request.ignore), sorted(set(request.ignore_kinds)), self._is_in_batch
        record = resolve_record(self._context, sources, arguments, self._measure_series)
        if request.save:
            from dsh_vision.diff.visualization import draw_side_by_side
            from dsh_vision.pipeline.image_output import write_image

            write_image(draw_side_by_side(list(self.iterate_views(record.measured.changes))), request.save)
        self.release_pixels()
        return record

    def iterate_views(self, changes: list[Change]) -> Iterator[PageView]:
        """Yield each page that has `changes`; for a pair that has none, its first page."""
        import numpy as np

        from dsh_vision.diff.visualization import PageView

        for pair_index, images in enumerate(pairwise(self._images)):
            numbered = [(number, change) for number, change in enumerate(changes, 1) if change.pair == pair_index]
            page_numbers = _list_page_numbers(*images)
            for page_number in sorted({change.page for _, change in numbered} or page_numbers[:1]):
                position = page_numbers.index(page_number) + 1
                blank = np.full_like(max(images, key=lambda image: image.page_count).decode_page(position), 255)
                before, after = (
                    each.decode_page(position) if position <= each.page_count else blank for each in images
                )
                page_changes = [(number, change) for number, change in numbered if change.page == page_number]
                yield PageView(pair_index, page_number, before, after, page_changes)

    def release_pixels(self) -> None:
        for image in self._images:
            image.release_pixels()

    def _measure_series(self) -> Measurement:
        comparisons, notes = [], []
        for pair_index, (before, after) in enumerate(pairwise(self._images)):
            comparisons.append(self._compare_documents(pair_index, before, after))
            notes += [
                f"{image.source.name}: {image.document.note}"
                for image in (before, after)
                if image.document.note and not image.is_animation
            ]
            if len(self._images) > 2:
                before.release_pixels()
        record = self._build_record(comparisons, list(dict.fromkeys(notes)))
        return self._add_model_inputs(record) if self._context.requires_model else Measurement(record=record)

    def _compare_documents(self, pair_index: int, before: PagedImage, after: PagedImage) -> Comparison:
        common_count = min(before.page_count, after.page_count)
        pages = [self._compare_page(pair_index, number, before, after) for number in range(1, common_count + 1)]
        if all(page.verdict == "unrelated" for page in pages):
            return pages[0]
        changes, previous_changes = [], []
        for number, page in enumerate(pages, 1):
            page_changes = page.changes
            if page.verdict == "unrelated":
                old_box, new_box = _get_page_box(before, number), _get_page_box(after, number)
                page_changes = [
                    Change(
                        kind="restyled", before_box=old_box, after_box=new_box, confidence=1, how="unrelated content"
                    )
                ]
            # A change that lasts for several frames is reported at the first.
            new_changes = [each for each in page_changes if not (after.is_animation and each in previous_changes)]
            changes += [replace(change, page=number) for change in new_changes]
            previous_changes = page_changes
        if before.page_count != after.page_count:
            changes.append(_describe_page_count(before, after))
        ignored_kinds = self._context.request.ignore_kinds
        changes = [
            replace(change, pair=pair_index, page=_list_page_numbers(before, after)[change.page - 1])
            for change in changes
            if change.kind not in ignored_kinds
        ]
        return pages[0]._replace(verdict="different" if changes else "same", changes=changes)

    def _compare_page(self, pair_index: int, page_number: int, before: PagedImage, after: PagedImage) -> Comparison:
        from concurrent.futures import ThreadPoolExecutor

        context = self._context
        context.reader.cancellation.raise_if_cancelled()
        # Other decoders hold several copies of an image at once.
        with ThreadPoolExecutor(2 if before.source.format == after.source.format == "PNG" else 1) as executor:
            pages = executor.map(lambda image: image.decode_page(page_number), (before, after))
            # Decoding releases the GIL, so these imports overlap with it.
            from dsh_vision.diff.engine import are_equivalent, compare_images
            from dsh_vision.diff.types import Comparison

            old, new = pages
        is_lossy = before.is_lossy or after.is_lossy
        if self._ignored_regions.queries and are_equivalent(old, new, [], is_lossy):  # avoids recognizing both images
            return Comparison("same", [])
        try:
            return compare_images(
                old,
                new,
                context.reader.read_page,
                ignored_boxes=(
                    self._ignored_regions.resolve_boxes(old, new),
                    self._ignored_regions.resolve_boxes(new, old),
                ),
                is_lossy=is_lossy,
                preload_models=lambda: context.session.engine.preload_models(),
                debug_directory=self._get_debug_directory(pair_index, page_number),
            )
        except OSError as error:
            if not context.request.debug_directory:
                raise
            raise InputError(f"{error.filename}: {error.strerror}", "Give --debug a writable directory.") from error

    def _get_debug_directory(self, pair_index: int, page_number: int) -> Path | None:
        directory = self._context.request.debug_directory
        if directory and (len(self._images) > 2 or self._images[pair_index].page_count > 1):
            return directory / f"pair-{pair_index + 1}-page-{page_number}"
        return directory

    def _build_record(self, comparisons: list[Comparison], notes: list[str]) -> Record:
        changes = [change for comparison in comparisons for change in comparison.changes]
        sentences = [format_verdict(verdict, len(pair_changes), scale) for verdict, pair_changes, scale in comparisons]
        if not self._is_in_batch:
            queries = self._ignored_regions.unmatched_queries
            notes += sorted(f'No text matches "{query.text}", so it was not ignored.' for query in queries)
        if uncertain := [each for each in changes if each.confidence < LOW_CONFIDENCE and each.before != each.after]:
            boxes = "; ".join(map(_format_change_box, uncertain[:_MAX_NOTED_BOX_COUNT]))
            notes.append(f"The text of {len(uncertain)} of the changes may be misread, as at {boxes}.")
        verdict = min((comparison.verdict for comparison in comparisons), key=_VERDICTS_BY_SEVERITY.index)
        return Record(
            mode="compare",
            complexity="complex",  # so that `--detail auto` goes straight to the deep pass
            images=[image.info for image in self._images if image.info],
            base_evidence=BaseEvidence(summary="\n".join(sentences), relations=sentences, uncertainty=notes),
            measured=Measured(verdict=verdict, changes=changes, scales=[each.scale for each in comparisons]),
        )

    def _add_model_inputs(self, record: Record) -> Measurement:
        """Show the model the first page that has a change, close-ups of the changes, and their list."""
        from dsh_vision.channels import InputImage

        changes, count = record.measured.changes, len(self._images)
        labels = ["Before", "After"] if count == 2 else [f"Step {number} of {count}" for number in range(1, count + 1)]
        first = min(changes, key=lambda change: change.page, default=None)
        position = _list_page_numbers(*self._images[first.pair : first.pair + 2]).index(first.page) + 1 if first else 1
        images = [
            InputImage(label, image.decode_page(min(position, image.page_count)), image.source.data)
            if image.page_count == 1
            else InputImage(label, image.decode_page(min(position, image.page_count)))
            for label, image in zip(labels, self._images, strict=True)
        ]
        listed = replace(record, measured=replace(record.measured, changes=changes[:_MAX_PROMPT_CHANGE_COUNT]))
        omitted_count = len(changes) - len(listed.measured.changes)
        text = (
            _PROMPT_HEADING + format_changes(listed, labels) + (f"\nand {omitted_count} more" if omitted_count else "")
        )
        return Measurement(
            record=record, images=images, crops=self._draw_close_ups(changes, labels), prompt_context=[text]
        )

    def _draw_close_ups(self, changes: list[Change], labels: list[str]) -> list[InputImage]:
        from dsh_vision.channels import InputImage
        from dsh_vision.diff.visualization import draw_close_up

        edits = [change for change in changes if change.kind not in ("moved", "resized")]
        return [
            InputImage(
                f"Close-up of the change ({change.kind}) at {_format_change_box(change)}: "
                f"{labels[change.pair]} above, {labels[change.pair + 1]} below",
                draw_close_up(view.before, view.after, change),
            )
            for view in self.iterate_views(edits[: MAX_IMAGES - len(self._images)])
            for _, change in view.numbered_changes
        ]


def _list_page_numbers(before: PagedImage, after: PagedImage) -> list[int]:
    """Return the page number that a change reports for each position."""
    return after.page_numbers + before.page_numbers[after.page_count :]


def _describe_page_count(before: PagedImage, after: PagedImage) -> Change:
    """Return the change for different page counts. Its box is the first page that only one of the two has."""
    noun = "frame" if before.is_animation or after.is_animation else "page"
    how = f"{format_count(before.page_count, noun)} -> {format_count(after.page_count, noun)}"
    number = min(before.page_count, after.page_count) + 1
    if after.page_count > before.page_count:
        return Change(kind="added", after_box=_get_page_box(after, number), confidence=1, how=how, page=number)
    return Change(kind="removed", before_box=_get_page_box(before, number), confidence=1, how=how, page=number)


def _get_page_box(image: PagedImage, page_number: int) -> Box:
    height, width, _ = image.decode_page(page_number).shape
    return Box(0, 0, width, height)


def _format_change_box(change: Change) -> str:
    box = change.after_box or change.before_box
    assert box
    return format_box(box)
