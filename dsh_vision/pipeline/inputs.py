"""Loading of image references. `images.sources` reads every kind except `@ID`, which needs the store."""

import os
from typing import TYPE_CHECKING, NamedTuple

from dsh_vision.evidence import ImageInfo
from dsh_vision.images.page_ranges import select_pages
from dsh_vision.images.references import ImageRef, Upload
from dsh_vision.images.sources import Source, read_source
from dsh_vision.pipeline.session import Session

if TYPE_CHECKING:
    from dsh_vision.images.operations import Pixels


class Input(NamedTuple):
    """`page` selects one 1-based page of `source`, for example through the ID of that page's record."""

    source: Source
    page: int | None = None


def load_input(reference: ImageRef, session: Session, timeout_seconds: float) -> list[Input]:
    """Return one image, or all images of the record that `@ID` names. `timeout_seconds` applies to a download."""
    if sandbox := session.sandbox:
        reference = sandbox.resolve_image(reference)  # the files of a directory have not been checked yet
    # `@2x.png` can be a file name. The sandbox has already converted such a name to a Path.
    if isinstance(reference, str) and reference.startswith("@") and (sandbox or not os.path.lexists(reference)):
        stored_images = session.cache.store.get_images(reference)
        if sandbox:
            for image in stored_images:
                sandbox.check_stored_image(reference, image.paths)
        return [
            Input(Source.from_bytes(reference, image.data), image.page if image.info.pages > 1 else None)
            for image in stored_images
        ]
    return [Input(read_source(reference, timeout_seconds), reference.page if isinstance(reference, Upload) else None)]


def select_input_pages(inputs: list[Input], pages: str | None) -> list[Input]:
    """Return one input for each page that `pages` selects. It overrides the page that an `@ID` implies."""
    if pages is None:
        return inputs
    sources = {source.sha256: source for source, _ in inputs}.values()
    return [Input(source, page_number) for source in sources for page_number in select_pages(source, pages)]


def build_image_info(source: Source, page_number: int, page_count: int, pixels: Pixels) -> ImageInfo:
    height, width, _ = pixels.shape
    return ImageInfo(
        sha256=source.sha256, path=source.name, page=page_number, pages=page_count, width=width, height=height
    )
