"""The state of one request: its deadline, cancellation, result cache and channels."""

import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_vision.errors import InputError
from dsh_vision.evidence import AUTO, LOCAL
from dsh_vision.geometry import Box
from dsh_vision.images.limits import MAX_PIXELS
from dsh_vision.ocr.page import Page
from dsh_vision.pipeline.cancellation import CancellationToken
from dsh_vision.pipeline.inputs import Input, load_input, select_input_pages
from dsh_vision.pipeline.memory_limit import MemoryReservation
from dsh_vision.pipeline.request import Request
from dsh_vision.pipeline.result_cache import BufferedLineCache, ResultCache
from dsh_vision.pipeline.session import Session
from dsh_vision.polling import Deadline

if TYPE_CHECKING:
    from dsh_vision.channels import Target
    from dsh_vision.images.document import Document
    from dsh_vision.images.operations import Pixels
    from dsh_vision.ocr.engine import Engine


class PageReader:
    """Runs OCR for one record, with that record's line cache and a token that a timeout can cancel separately."""

    def __init__(self, session: Session, line_cache: BufferedLineCache, cancellation: CancellationToken) -> None:
        self._session = session
        self.line_cache = line_cache
        self.cancellation = cancellation
        self.memory = MemoryReservation(cancellation)

    @property
    def engine(self) -> Engine:
        return self._session.engine

    def read_pdf_page(
        self, document: Document, page_number: int, region: Box | None = None, debug_directory: Path | None = None
    ) -> tuple[Page, tuple[int, int]]:
        """Return the text of a PDF page, or of its `region`, and the page's (width, height) at 200 dpi."""
        self.cancellation.raise_if_cancelled()
        return self.engine.read_pdf_page(
            document,
            page_number,
            self.line_cache,
            region=region,
            check_cancelled=self.cancellation.raise_if_cancelled,
            debug_directory=debug_directory,
        )

    def read_pdf_text(self, document: Document, page_number: int, region: Box | None = None) -> Page | None:
        """Return None unless `document` is a PDF whose `decode_page` pixels are at 200 dpi, like the boxes."""
        if not document.is_pdf or document.get_page_pixel_count(page_number) >= MAX_PIXELS:
            return None
        return self.read_pdf_page(document, page_number, region)[0]

    def read_page(self, pixels: Pixels, debug_directory: Path | None = None) -> Page:
        self.cancellation.raise_if_cancelled()
        return self.engine.read_page(
            pixels,
            self.line_cache,
            check_cancelled=self.cancellation.raise_if_cancelled,
            debug_directory=debug_directory,
        )


class RequestContext:
    """The input of a mode. The deadline starts at construction and covers loading, measuring and model requests."""

    def __init__(self, request: Request, session: Session, cancellation: CancellationToken) -> None:
        self.request = request
        self.session = session
        self.cancellation = cancellation
        self.timeout_seconds = request.timeout or session.timeout
        self.deadline = self._create_deadline()
        self.cache = ResultCache(request, session)
        self.reader = self.create_reader()
        self.requires_model = request.channel != LOCAL and (
            bool(request.question)
            or request.detail == "deep"
            or ((request.channel != AUTO or request.mode == "glance") and bool(self.targets))
        )

    @cached_property
    def targets(self) -> list[Target]:
        """The channels to query, in fallback order."""
        from dsh_vision.channels import resolve_targets

        return resolve_targets(self.session.config, self.request.channel, self.request.model)

    def load_inputs(self) -> list[Input]:
        """Load the request's images, with one input for each page that `pages` selects."""
        pages = None if self.request.mode == "compare" else self.request.pages  # `compare` pairs up pages itself
        return [
            loaded
            for reference in self.request.images
            for loaded in select_input_pages(
                load_input(reference, self.session, self.deadline.remaining_seconds), pages
            )
        ]

    def create_reader(self) -> PageReader:
        """Return a reader for one page of a batch. A request with a single record uses `reader`."""
        return PageReader(self.session, self.cache.create_line_cache(), CancellationToken(self.cancellation))

    def abort_reader(self, reader: PageReader) -> None:
        """Stop `reader` and store the lines that it has recognized, which a retry then skips."""
        reader.cancellation.cancel()
        self.cache.save_lines(reader.line_cache)

    def restart_deadline(self) -> None:
        """Start the timeout for the next result of a batch. A sandboxed session's timeout covers the whole call."""
        if not self.session.sandbox:
            self.deadline = self._create_deadline()

    def make_timeout_error(self, image_name: str) -> InputError:
        cause = f"{image_name}: not measured within {self.timeout_seconds:g} s"
        return InputError(cause, "Increase --timeout, or split the image.")

    def _create_deadline(self) -> Deadline:
        return Deadline(time.monotonic() + self.timeout_seconds, self.cancellation.raise_if_cancelled)
