"""Opening a PDF, and the lock around PDFium. Imports no numpy, because counting pages can precede a cache hit."""

import atexit
import ctypes
import threading
import weakref
from contextlib import closing, suppress
from functools import cache
from typing import Any

import pypdfium2 as pdfium

from dsh_vision.errors import InputError
from dsh_vision.images.sources import Source

pdfium_lock = threading.RLock()  # PDFium is not thread-safe, even across documents
# At interpreter exit a thread may still be rendering, so wait for it before pypdfium2's finalizers close its page.
# Exit hooks run in reverse order, and the finalizers' hook is registered by the first finalizer.
weakref.finalize(pdfium_lock, bool)
atexit.register(pdfium_lock.acquire)


def open_document(source: Source) -> pdfium.PdfDocument:
    """The caller must hold `pdfium_lock`, also when it closes the document."""
    try:
        return pdfium.PdfDocument(source.data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise InputError(f"{source.name}: this PDF needs a password", "Save a copy without one.") from error
        cause = f"{source.name}: this PDF is truncated or corrupt ({error})"
        raise InputError(cause, "Save or download it again.") from error


def count_pdf_pages(source: Source) -> int:
    with pdfium_lock:
        document = open_document(source)
        try:
            return len(document)
        finally:
            document.close()


def has_text_layer(source: Source, page_number: int) -> bool:
    with pdfium_lock, closing(open_document(source)) as document, suppress(pdfium.PdfiumError):
        return bool(document[page_number - 1].get_textpage().count_chars() > 0)
    return False


@cache
def bind_function(name: str, result_type: Any, *argument_types: Any) -> Any:
    """Return a PDFium function that takes addresses as integers and keeps the GIL.

    A dense page needs 20,000 calls, and releasing the GIL for each makes concurrent pages contend for it.
    """
    address = ctypes.cast(getattr(pdfium.raw, name), ctypes.c_void_p).value or 0
    return ctypes.PYFUNCTYPE(result_type, *argument_types)(address)
