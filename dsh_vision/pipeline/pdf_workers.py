"""Worker processes for long PDFs. PDFium is single-threaded and the text layer holds the GIL, so threads gain nothing.

Run as a module, this is the worker: it answers pickled requests on stdin until that is closed.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, cast

from dsh_vision.images.sources import Source
from dsh_vision.ocr.page import Page

MAX_WORKER_COUNT = 7
MIN_PAGES_PER_WORKER = 20  # starting one takes as long as reading twelve pages
REQUESTS_PER_WORKER = 2  # the second is queued, so that the worker does not wait for this process

type PageResult = tuple[Page, tuple[int, int]]

_GC_THRESHOLD_ALLOCATIONS = 200_000  # as in the command
_PIPE_ERRORS = OSError, EOFError, ValueError, pickle.UnpicklingError


class PdfWorker:
    """Thread-safe."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        self._requests, self._replies = cast("IO[bytes]", self._process.stdin), cast("IO[bytes]", self._process.stdout)
        self._write_lock, self._read_lock = Lock(), Lock()
        self._sent_sha256 = ""

    def wait_until_ready(self) -> bool:
        with suppress(*_PIPE_ERRORS):
            return bool(pickle.load(self._replies))
        return False

    def read_page(self, source: Source, page_number: int, models_directory: Path | None) -> PageResult | None:
        """Return None after any failure. The caller then reads the page itself, and reports the error."""
        with suppress(*_PIPE_ERRORS):
            with self._write_lock:
                new_source = None if source.sha256 == self._sent_sha256 else source
                self._sent_sha256 = source.sha256
                pickle.dump((new_source, page_number, models_directory), self._requests)
                self._requests.flush()
                self._read_lock.acquire()  # before the next request is written, so that replies are taken in order
            try:
                return cast("PageResult | None", pickle.load(self._replies))
            finally:
                self._read_lock.release()
        return None

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # closes the pipes and reaps the process
            pass


class PageSlots:
    """The capacity for reading pages at once: `local_count` threads of this process, and the workers once ready."""

    def __init__(self, local_count: int, worker_count: int) -> None:
        self.count = local_count + REQUESTS_PER_WORKER * worker_count
        self._free_slots: SimpleQueue[PdfWorker | None] = SimpleQueue()
        self._workers: list[PdfWorker] = []
        for _ in range(local_count):
            self._free_slots.put(None)
        with suppress(OSError, RuntimeError):  # no more processes or threads
            for _ in range(worker_count):
                self._workers.append(worker := PdfWorker())
                Thread(target=self._add_when_ready, args=[worker], daemon=True).start()

    @contextmanager
    def acquire(self) -> Iterator[PdfWorker | None]:
        """Wait for a slot, and yield its worker, or None for a local one."""
        slot = self._free_slots.get()
        try:
            yield slot
        finally:
            self._free_slots.put(slot)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    def _add_when_ready(self, worker: PdfWorker) -> None:
        for _ in range(REQUESTS_PER_WORKER * worker.wait_until_ready()):
            self._free_slots.put(worker)


def choose_worker_count(page_count: int) -> int:
    return min((os.process_cpu_count() or 1) - 1, page_count // MIN_PAGES_PER_WORKER, MAX_WORKER_COUNT)


def _serve_requests(requests: IO[bytes], replies: IO[bytes]) -> None:
    gc.set_threshold(_GC_THRESHOLD_ALLOCATIONS)
    from dsh_vision.images.document import Document
    from dsh_vision.ocr.engine import Engine
    from dsh_vision.ocr.text_layer import reader  # noqa: F401 - imported before the worker reports that it is ready

    engine: Engine | None = None
    reply: PageResult | bool | None = True
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        new_source, page_number, models_directory = pickle.load(requests)
        engine = engine or Engine(models_directory)
        if new_source:
            document = Document(new_source)
        reply = None
        with suppress(Exception):
            reply = engine.read_pdf_page(document, page_number)


if __name__ == "__main__":
    _serve_requests(sys.stdin.buffer, sys.stdout.buffer)
