"""Page selections such as `2-5,9`."""

import re
import sys
import unicodedata

from dsh_vision.errors import InputError, UsageError
from dsh_vision.images.formats import ANIMATION_FORMATS
from dsh_vision.images.sources import Source

_RANGE = re.compile(r"([0-9]{1,9})(?:\s*([-–])\s*([0-9]{1,9})?)?")


def parse_page_ranges(text: str) -> list[range]:
    """Return the ranges of 1-based page numbers in `text`. `5-` extends to the last page."""
    ranges = []
    for part in re.split("[,、]", unicodedata.normalize("NFKC", text)):
        if match := _RANGE.fullmatch(part.strip()):
            first, dash, last = match.groups()
            ranges.append(range(int(first), int(last or first) + 1 if last or not dash else sys.maxsize))
        if not match or not ranges[-1] or not ranges[-1].start:
            cause = f"{part.strip()!r} is not a page number or an ascending range."
            raise UsageError(cause, "Write pages as in 2-5,9 or 7-; the first page is 1.")
    return ranges


def select_pages(source: Source, text: str) -> list[int]:
    """Return the distinct page numbers of `source` that `text` selects, in the order given.

    A range may end after the last page, but not start there. The frames of a recording count as pages.
    """
    ranges, page_count = parse_page_ranges(text), _count_pages(source)
    for pages in ranges:
        if pages.start > page_count:
            raise InputError(f"{source.name}: there is no page {pages.start}", f"Its last page is {page_count}.")
    return list(dict.fromkeys(page for pages in ranges for page in pages[: page_count - pages.start + 1]))


def _count_pages(source: Source) -> int:
    if source.format == "PDF":
        from dsh_vision.images.decoders.pdfium_document import count_pdf_pages

        return count_pdf_pages(source)
    if source.format in ("TIFF", *ANIMATION_FORMATS):
        from dsh_vision.images.document import Document

        return Document(source).page_or_frame_count
    return 1
