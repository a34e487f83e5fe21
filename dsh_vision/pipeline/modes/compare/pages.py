"""The pages or frames of one input, decoded on demand."""

from functools import cached_property
from typing import TYPE_CHECKING

from dsh_vision.errors import InputError
from dsh_vision.evidence import ImageInfo
from dsh_vision.images.page_ranges import parse_page_ranges
from dsh_vision.pipeline.inputs import Input, build_image_info

if TYPE_CHECKING:
    from dsh_vision.images.document import Document
    from dsh_vision.images.operations import Pixels


class PagedImage:
    """A file as a sequence of 1-based pages; the frames of an animation count as pages. One page is kept decoded."""

    def __init__(self, loaded: Input, page_ranges: str | None = None) -> None:
        self._page_ranges = page_ranges
        self.source, self.selected_page = loaded
        self.info: ImageInfo | None = None  # of the first page that was decoded
        self._decoded: tuple[int, Pixels] | None = None

    @cached_property
    def document(self) -> Document:
        from dsh_vision.images.document import Document

        return Document(self.source)

    @property
    def is_animation(self) -> bool:
        return self.document.frame_count > 1

    @cached_property
    def page_numbers(self) -> list[int]:
        """The numbers of the pages to compare, in order."""
        count = max(self.document.page_count, self.document.frame_count)
        if self.selected_page or self._page_ranges is None:
            return [self.selected_page] if self.selected_page else list(range(1, count + 1))
        ranges = parse_page_ranges(self._page_ranges)
        numbers = dict.fromkeys(number for pages in ranges for number in pages[: max(0, count - pages.start + 1)])
        if not numbers:
            raise InputError(f"{self.source.name}: no page matches --pages {self._page_ranges}", f"It has {count}.")
        return list(numbers)

    @property
    def page_count(self) -> int:
        return len(self.page_numbers)

    @property
    def is_lossy(self) -> bool:
        """Whether a codec or a color conversion has altered the pixels. Valid after decoding."""
        return self.document.is_lossy or self.document.has_color_profile

    def decode_page(self, position: int) -> Pixels:
        """Return the page at the 1-based `position` in `page_numbers`."""
        if not self._decoded or self._decoded[0] != position:
            document, number = self.document, self.page_numbers[position - 1]
            pixels = document.decode_frame(number - 1) if self.is_animation else document.decode_page(number)
            page_count = max(document.page_count, document.frame_count)
            self.info = self.info or build_image_info(self.source, number, page_count, pixels)
            self._decoded = position, pixels
        return self._decoded[1]

    def release_pixels(self) -> None:
        """Free the decoded page, and the decoder's copy of it."""
        self._decoded = None
        vars(self).pop("document", None)
