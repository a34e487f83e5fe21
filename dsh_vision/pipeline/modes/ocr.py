"""The `ocr` mode: one record for each image or page."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dsh_vision.errors import InputError
from dsh_vision.evidence import Failure, ImageInfo, Record
from dsh_vision.images.formats import ANIMATION_FORMATS
from dsh_vision.images.limits import translate_memory_errors
from dsh_vision.images.page_ranges import select_pages
from dsh_vision.images.references import ImageRef, get_display_name
from dsh_vision.images.sources import Source, expand_directory
from dsh_vision.pipeline.background import prefetch_items, wait_for_future
from dsh_vision.pipeline.context import PageReader, RequestContext
from dsh_vision.pipeline.executor import resolve_answer
from dsh_vision.pipeline.inputs import build_image_info, load_input, select_input_pages
from dsh_vision.pipeline.measurement import Measurement
from dsh_vision.pipeline.records import build_page_record, get_low_confidence_lines
from dsh_vision.pipeline.request import MAX_IMAGES
from dsh_vision.pipeline.session import Session
from dsh_vision.polling import Deadline

if TYPE_CHECKING:
    from concurrent.futures import Future

    from dsh_vision.images.document import Document
    from dsh_vision.images.operations import Pixels
    from dsh_vision.pipeline.pdf_workers import PdfWorker

CONCURRENT_PAGE_COUNT = 3  # only part of a page's work is parallel, and pages also wait for I/O
PREFETCH_PAGE_COUNT = 2 * CONCURRENT_PAGE_COUNT


class _InputFile:
    """A file of the batch. It is opened only on a cache miss."""

    def __init__(self, source: Source, batch_index: int, session: Session) -> None:
        self.source = source
        self.batch_index = batch_index
        self.is_copy_saved = False
        self._session = session

    @cached_property
    def document(self) -> Document:
        self._session.engine.preload_models()
        from dsh_vision.images.document import Document

        return Document(self.source)


class _PageTask(Struct):
    """`stored_record` is set on a cache hit, and otherwise `future` once OCR is scheduled."""

    file: _InputFile
    page_number: int
    key: str
    stored_record: Record | None
    reader: PageReader
    seconds: float | None = None  # of a key frame, whose `page_number` is its frame index plus 1
    pixels: Pixels | None = None  # of a key frame that is already decoded
    future: Future[Record] | None = None

    def decode_pixels(self) -> Pixels:
        return self.file.document.decode_page(self.page_number) if self.pixels is None else self.pixels


type _BatchItem = _PageTask | Failure


def run(context: RequestContext) -> Iterator[Record | Failure]:
    return _Batch(context).iterate_results()


class _Batch:
    def __init__(self, context: RequestContext) -> None:
        self._context, self._session, self._cache = context, context.session, context.cache
        self._references = [file for reference in context.request.images for file in expand_directory(reference)]

    def iterate_results(self) -> Iterator[Record | Failure]:
        self._session.progress(0, len(self._references))
        items = chain.from_iterable(starmap(self._iterate_pages, enumerate(self._references)))
        with self._cache.hold_connection():
            for item in self._schedule_pages(items):
                yield item if isinstance(item, Failure) else self._finish_page(item)
                self._context.restart_deadline()

    def _iterate_pages(self, batch_index: int, reference: ImageRef) -> Iterator[_BatchItem]:
        try:
            with translate_memory_errors(get_display_name(reference)):
                inputs = load_input(reference, self._session, self._context.timeout_seconds)
                file = None
                for source, selected_page in select_input_pages(inputs, self._context.request.pages):
                    if not file or file.source is not source:
                        file = _InputFile(source, batch_index, self._session)
                    if not selected_page and (key_frames := self._iterate_key_frames(file)):
                        yield from key_frames
                        continue
                    first = self._create_task(file, selected_page or 1)
                    stored_record = first.stored_record
                    page_count = stored_record.images[0].pages if stored_record else file.document.page_count
                    yield first
                    if not selected_page:
                        yield from (self._create_task(file, number) for number in range(2, page_count + 1))
        except InputError as error:
            yield Failure(get_display_name(reference), str(error))

    def _iterate_key_frames(self, file: _InputFile) -> Iterator[_PageTask] | None:
        """Return None unless the request asks for key frames and `file` is a recording."""
        if not self._context.request.frames or file.source.format not in ANIMATION_FORMATS:
            return None
        reader, key = self._context.create_reader(), self._cache.compute_key(file.source.sha256, "key frames").encode()
        if packed := reader.line_cache.get_many([key]).get(key):
            moments = msgpack.decode(packed, type=list[tuple[float, int]])
            return (self._create_task(file, index + 1, seconds) for seconds, index in moments)
        return self._scan_key_frames(file, reader, key) if file.document.is_recording else None

    def _scan_key_frames(self, file: _InputFile, reader: PageReader, key: bytes) -> Iterator[_PageTask]:
        from dsh_vision.images.document import Document
        from dsh_vision.pipeline.recordings import create_scanner

        def check_deadline() -> None:
            reader.cancellation.raise_if_cancelled()
            if deadline.remaining_seconds <= 0:
                raise self._context.make_timeout_error(file.source.name)

        deadline = Deadline.from_timeout(self._context.timeout_seconds)
        moments = []
        for moment, pixels, _ in create_scanner(reader, Document(file.source), check_deadline).iterate_key_frames():
            if moment not in moments:
                moments.append(moment)
                yield replace(self._create_task(file, moment.frame_index + 1, moment.seconds), pixels=pixels)
            deadline = Deadline.from_timeout(self._context.timeout_seconds)
        reader.line_cache.put_many({key: msgpack.encode(moments)})
        self._cache.save_lines(reader.line_cache)

    def _create_task(self, file: _InputFile, page_number: int, seconds: float | None = None) -> _PageTask:
        key = self._cache.compute_key(file.source.sha256, page_number, seconds)
        stored_record = self._cache.get_record(key, [file.source])
        return _PageTask(file, page_number, key, stored_record, self._context.create_reader(), seconds)

    def _schedule_pages(self, items: Iterator[_BatchItem]) -> Iterator[_BatchItem]:
        """Yield `items`. From the first cache miss on, load and read the following pages in the background."""
        for first_miss in items:
            if isinstance(first_miss, _PageTask) and not first_miss.stored_record:
                break
            yield first_miss
        else:
            return
        from concurrent.futures import ThreadPoolExecutor

        from dsh_vision.pipeline.pdf_workers import PageSlots

        def submit_item(item: _BatchItem) -> _BatchItem:
            if isinstance(item, _PageTask) and not item.stored_record:
                item.future = executor.submit(read_in_slot, item)
            return item

        def read_in_slot(task: _PageTask) -> Record:
            with slots.acquire() as worker:
                return self._read_page(task, worker)

        if self._context.request.debug_directory:  # stage durations are only meaningful without concurrent pages
            slots = PageSlots(1, 0)
        else:
            slots = PageSlots(CONCURRENT_PAGE_COUNT, self._choose_worker_count(first_miss.file))
        executor = ThreadPoolExecutor(slots.count)
        try:
            prefetch_count = max(PREFETCH_PAGE_COUNT, 2 * slots.count)
            yield from prefetch_items(map(submit_item, chain([first_miss], items)), prefetch_count)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
            slots.close()

    def _choose_worker_count(self, file: _InputFile) -> int:
        """Scans need no workers, because OCR uses every core."""
        if file.source.format != "PDF":
            return 0
        from dsh_vision.images.decoders.pdfium_document import has_text_layer
        from dsh_vision.pipeline.pdf_workers import choose_worker_count

        page_numbers = select_pages(file.source, self._context.request.pages or "1-")
        worker_count = choose_worker_count(len(page_numbers))
        return worker_count if worker_count and has_text_layer(file.source, page_numbers[len(page_numbers) // 2]) else 0

    def _read_page(self, task: _PageTask, worker: PdfWorker | None) -> Record:
        document = task.file.document
        task.reader.memory.acquire(document.get_page_pixel_count(task.page_number))
        try:
            if document.is_pdf:
                source, number = task.file.source, task.page_number
                result = worker and worker.read_page(source, number, self._session.config.models_dir)
                debug_directory = self._get_debug_directory(task)
                page, (width, height) = result or task.reader.read_pdf_page(document, number, None, debug_directory)
                image = ImageInfo(
                    sha256=source.sha256,
                    path=source.name,
                    page=task.page_number,
                    pages=document.page_count,
                    width=width,
                    height=height,
                )
                return build_page_record("ocr", image, page)
            from dsh_vision.pipeline.scene_analysis import read_screen

            pixels = task.decode_pixels()
            page = read_screen(task.reader, pixels, self._get_debug_directory(task), is_text_only=True).page
        finally:
            task.reader.memory.release()
        is_frame = document.is_recording and (task.seconds is not None or task.page_number > 1)
        page_count = document.frame_count if is_frame else document.page_count
        image = replace(build_image_info(task.file.source, task.page_number, page_count, pixels), seconds=task.seconds)
        return build_page_record("ocr", image, page, "" if is_frame else document.note)

    def _get_debug_directory(self, task: _PageTask) -> Path | None:
        """Return `debug_directory` or, if the request has several pages, a subdirectory for `task`."""
        directory = self._context.request.debug_directory
        if directory and (len(self._references) > 1 or task.file.document.page_count > 1):
            return directory / f"image-{task.file.batch_index + 1}-page-{task.page_number}"
        return directory

    def _finish_page(self, task: _PageTask) -> Record | Failure:
        file = task.file
        try:
            with translate_memory_errors(file.source.name):
                record = self._add_model_answer(task, task.stored_record or self._wait_for_record(task))
        except InputError as error:
            return Failure(file.source.name, str(error))
        is_archive = len(self._references) > MAX_IMAGES and not file.source.is_ephemeral
        if not (file.is_copy_saved or is_archive):
            self._cache.save_image(file.source)
            file.is_copy_saved = True
        return record

    def _wait_for_record(self, task: _PageTask) -> Record:
        assert task.future
        source, page_count = task.file.source, task.file.document.page_count
        if task.seconds is not None or task.page_number > page_count:
            page_count = task.file.document.frame_count
        self._session.progress(task.file.batch_index + (task.page_number - 1) / page_count, len(self._references))
        if record := self._cache.get_record(task.key, [source]):  # a duplicate earlier in the batch has finished
            task.reader.cancellation.cancel()
            return record
        if not wait_for_future(task.future, self._context.deadline):
            self._context.abort_reader(task.reader)
            page_suffix = f", page {task.page_number}" if page_count > 1 else ""
            raise self._context.make_timeout_error(source.name + page_suffix)
        return self._cache.save_record(task.future.result(), task.key, task.reader.line_cache)

    def _add_model_answer(self, task: _PageTask, record: Record) -> Record:
        """Return `record` unchanged unless the request or `escalate_weak_text` calls for a model."""
        context, source = self._context, task.file.source

        def get_measurement() -> Measurement:
            from dsh_vision.channels import InputImage

            images = [InputImage("", task.decode_pixels())] if context.targets else []
            return Measurement(record=replace(record, id="", created_at=""), images=images)

        if context.requires_model or context.request.question:
            return resolve_answer(context, source, task.key, get_measurement)
        has_low_confidence = bool(get_low_confidence_lines(record.measured.lines))
        if has_low_confidence and self._session.config.escalate_weak_text and context.targets:
            from dsh_vision.pipeline.vlm.low_confidence import query_low_confidence_lines

            identity = task.key, "low confidence"
            return resolve_answer(context, source, identity, get_measurement, query_low_confidence_lines)
        return record
