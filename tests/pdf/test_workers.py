from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pypdfium2 as pdfium
import pytest

from dsh_vision import Request, run
from dsh_vision.images.sources import read_source
from dsh_vision.pipeline import pdf_workers
from tests.pdf.documents import fill_rectangle, show_text, write_pdf

PAGE_TEXTS = [f"Chapter {number} notes" for number in range(1, 7)]


@pytest.fixture
def book():
    document = pdfium.PdfDocument.new()
    for text in PAGE_TEXTS:
        content = show_text(text) + show_text("Swordfish", y=650) + fill_rectangle(70, 645, 80, 18)
        document.import_pages(pdfium.PdfDocument(Path(write_pdf("page.pdf", content)).read_bytes()))
    document.save("book.pdf")
    return "book.pdf"


def test_worker_answers_concurrent_requests_and_returns_none_after_a_failure(book):
    worker, source = pdf_workers.PdfWorker(), read_source(book)
    try:
        assert worker.wait_until_ready()
        assert worker.read_page(source, 99, None) is None
        with ThreadPoolExecutor(3) as executor:
            results = executor.map(lambda number: worker.read_page(source, number, None), range(1, 7))
            assert [(page.text, size) for page, size in results] == [(text, (1700, 2200)) for text in PAGE_TEXTS]
    finally:
        worker.stop()
    assert worker.read_page(source, 1, None) is None


def test_batch_keeps_page_order_and_stops_its_workers(book, monkeypatch):
    monkeypatch.setattr(pdf_workers, "choose_worker_count", lambda page_count: 1)
    previous_children = set(psutil.Process().children())
    results = run(Request("ocr", [book]))
    first = next(results)
    (worker,) = set(psutil.Process().children()) - previous_children
    assert [record.base_evidence.ocr for record in (first, *results)] == PAGE_TEXTS
    assert not worker.is_running()
