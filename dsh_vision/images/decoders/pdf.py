"""PDF rendering with PDFium. All coordinates are pixels of the displayed page at `DPI`."""

import ctypes
import math
from collections.abc import Iterator, Set
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from dsh_vision.geometry import Box, get_area
from dsh_vision.images.decoders.pdfium_document import bind_function, count_pdf_pages, open_document, pdfium_lock
from dsh_vision.images.decoders.protocol import DecodedImage, FrameTiming
from dsh_vision.images.limits import MAX_PIXELS, check_pixel_count
from dsh_vision.images.operations import Floats, Pixels
from dsh_vision.images.sources import Source

DPI = 200

_PIXELS_PER_POINT = math.nextafter(DPI / 72, 0)  # sizes are rounded up, and Letter must not become 1701 pixels wide
_TARGET_PIXEL_COUNT = 9_000_000  # A4 at 300 dpi: images are not rendered finer, nor upsampled beyond this
# A full-size page scanned at up to 300 dpi is legible at `DPI`, with fewer than half the pixels.
_MAX_OFFICE_SCAN_SCALE = 1.52
_MIN_OFFICE_PAGE_PIXEL_COUNT = 3_500_000
_MAX_VECTOR_PIXEL_COUNT = 64_000_000  # A0 at `DPI`
_MIN_IMAGE_AREA_RATIO = 0.02  # of the page, for an image to affect the resolution
_MIN_FULL_PAGE_AREA_RATIO = 0.5
_MAX_FORM_DEPTH = 16


class Graphic(NamedTuple):
    """A path, image or shading."""

    handle: Any
    box: Box
    paint_order: int
    image_pixel_count: int  # 0 unless it is an image


class PdfPage:
    """An open page. Each method takes `pdfium_lock`; other users of `handle` must take it too."""

    def __init__(self, document: pdfium.PdfDocument, index: int, name: str) -> None:
        self._document, self._index, self._name = document, index, name
        self.handle = document[index]
        self.object_groups: dict[int, list[int]] = {}  # address -> addresses of the objects to hide together
        self._hidden_addresses: set[int] = set()  # they stay inactive until a rendering needs them

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        with pdfium_lock:
            width, height = self.handle.get_size()
        return math.ceil(width * _PIXELS_PER_POINT), math.ceil(height * _PIXELS_PER_POINT)

    def render(self, scale: float = 1, hidden_objects: Set[int] = frozenset(), region: Box | None = None) -> Pixels:
        """Return RGB pixels at `scale` times `DPI`, without the page objects at the addresses `hidden_objects`.

        `region` is the part to return, in the coordinates of the scaled page.
        """
        width, height = (math.ceil(side * scale) for side in self.size)
        region = region or Box(0, 0, width, height)
        check_pixel_count(self._name, region.width, region.height)
        pixels = np.full((region.height, region.width, 3), 255, np.uint8)
        groups = [group for address, group in self.object_groups.items() if address in hidden_objects]
        addresses = set(chain(hidden_objects, *groups))
        flags = pdfium_c.FPDF_ANNOT | pdfium_c.FPDF_REVERSE_BYTE_ORDER
        with pdfium_lock, ExitStack() as stack:
            bitmap = pdfium_c.FPDFBitmap_CreateEx(
                region.width, region.height, pdfium_c.FPDFBitmap_BGR, pixels.ctypes.data, pixels.strides[0]
            )
            stack.callback(pdfium_c.FPDFBitmap_Destroy, bitmap)
            self._set_hidden_objects(addresses)
            arguments = bitmap, self.handle, -region.left, -region.top, width, height, 0, flags
            pdfium_c.FPDF_RenderPageBitmap(*arguments)
            if self._document.formenv:
                pdfium_c.FPDF_FFLDraw(self._document.formenv, *arguments)
        return pixels

    def _set_hidden_objects(self, addresses: set[int]) -> None:
        _set_active(self._hidden_addresses - addresses, True)
        _set_active(addresses - self._hidden_addresses, False)
        self._hidden_addresses = addresses

    def choose_scale(self) -> float:
        """Return the multiple of `DPI` at which to recognize the page, from the resolution of its images."""
        page_area = math.prod(self.size)
        images = [graphic for graphic in self.graphics if graphic.image_pixel_count]
        for image in images:
            check_pixel_count(self._name, *_get_image_size(image.handle))
        images = [image for image in images if get_area(image.box) > _MIN_IMAGE_AREA_RATIO * page_area]
        native_scale = max((math.sqrt(image.image_pixel_count / get_area(image.box)) for image in images), default=1)
        target_scale = math.sqrt(_TARGET_PIXEL_COUNT / page_area)
        if target_scale > 1:
            if native_scale <= _MAX_OFFICE_SCAN_SCALE and page_area >= _MIN_OFFICE_PAGE_PIXEL_COUNT:
                return 1
            return min(max(native_scale, 1), target_scale)
        if any(get_area(image.box) > _MIN_FULL_PAGE_AREA_RATIO * page_area for image in images):
            return min(max(native_scale, target_scale), 1, math.sqrt(MAX_PIXELS / page_area) * 0.99)
        return min(1, math.sqrt(_MAX_VECTOR_PIXEL_COUNT / page_area))

    def rotate(self, quarter_turns: int) -> None:
        """Rotate the displayed page counterclockwise."""
        with pdfium_lock:
            self._set_hidden_objects(set())  # text extraction omits inactive objects
            self.handle.set_rotation((self.handle.get_rotation() - 90 * quarter_turns) % 360)
        vars(self).pop("graphics", None)

    def crop(self, region: Box) -> None:
        """Restrict the displayed page to `region`, whose top left corner becomes the origin."""
        corners = np.array([region[:2], region[2:]]) / self.size
        with pdfium_lock:
            left, bottom, right, top = self.handle.get_bbox()
            xs, ys = corners.T
            for _ in range(self.handle.get_rotation() // 90):
                xs, ys = ys, 1 - xs
            xs, ys = np.sort(left + xs * (right - left)), np.sort(top - ys * (top - bottom))
            self.handle.set_cropbox(xs[0], ys[0], xs[1], ys[1])
        vars(self).pop("graphics", None)

    def flatten_annotations(self) -> None:
        """Turn the visible annotations and form fields into page content, so that their text can be extracted."""
        with pdfium_lock:
            self.render(region=Box(0, 0, 1, 1))  # generates missing appearance streams
            page_box = self.handle.get_bbox()
            self.handle.set_mediabox(*page_box)  # flattening ignores inherited boxes
            self.handle.set_cropbox(*page_box)
            if pdfium_c.FPDFPage_Flatten(self.handle, pdfium_c.FLAT_NORMALDISPLAY) == pdfium_c.FLATTEN_SUCCESS:
                self.handle.close()
                self.handle = self._document[self._index]
        vars(self).pop("graphics", None)

    def convert_points(self, points: Floats) -> Floats:
        """Convert (x, y) rows from PDF user space to pixels."""
        with pdfium_lock:
            left, bottom, right, top = self.handle.get_bbox()
            quarter_turns = self.handle.get_rotation() // 90
        xs, ys = (points[:, 0] - left) / (right - left), (top - points[:, 1]) / (top - bottom)
        for _ in range(quarter_turns):
            xs, ys = 1 - ys, xs
        converted: Floats = np.column_stack([xs, ys]) * self.size
        return converted

    def convert_boxes(self, boxes: Floats) -> Floats:
        """Convert rows of two opposite corners in PDF user space to (left, top, right, bottom) in pixels."""
        first, second = self.convert_points(boxes[:, :2]), self.convert_points(boxes[:, 2:])
        return np.nan_to_num(np.hstack([np.minimum(first, second), np.maximum(first, second)])).clip(-1e7, 1e7)

    @cached_property
    def graphics(self) -> list[Graphic]:
        """The objects other than text, including those in form XObjects."""
        with pdfium_lock:
            entries = [
                (handle, get_object_bounds(handle, matrix), order, math.prod(_get_image_size(handle)))
                for order, (handle, object_type, matrix) in enumerate(self.iterate_objects())
                if object_type != pdfium_c.FPDF_PAGEOBJ_TEXT
            ]
        boxes = self.convert_boxes(np.array([entry[1] for entry in entries]).reshape(-1, 4)).round().astype(int)
        return [Graphic(entry[0], Box(*box), *entry[2:]) for entry, box in zip(entries, boxes.tolist(), strict=True)]

    def iterate_objects(self) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
        """Yield the handle, type and enclosing form matrix of each object, in paint order. Needs `pdfium_lock`."""
        count = pdfium_c.FPDFPage_CountObjects(self.handle)
        handles = [pdfium_c.FPDFPage_GetObject(self.handle, index) for index in range(count)]
        return _expand_forms(handles, pdfium.PdfMatrix(), _MAX_FORM_DEPTH)


class PdfDecoder:
    note = ""
    is_lossy = False
    is_animation = False

    def __init__(self, source: Source) -> None:
        self._source = source
        self.page_count = count_pdf_pages(source)

    def count_frames(self) -> int:
        return 1

    def iterate_timings(self, may_skip: bool) -> Iterator[FrameTiming]:
        yield FrameTiming(0, 0.0, 0.0)

    def count_pixels(self, index: int) -> int:
        with pdfium_lock, closing(open_document(self._source)) as document:
            return min(MAX_PIXELS, round(math.prod(document.get_page_size(index)) * _PIXELS_PER_POINT**2))

    def decode(self, index: int) -> DecodedImage:
        """Render at `DPI`, or at the resolution of the content if that would exceed the pixel limit."""
        with self.open_page(index) as page:
            return DecodedImage(page.render(page.choose_scale() if math.prod(page.size) > MAX_PIXELS else 1))

    @contextmanager
    def open_page(self, index: int) -> Iterator[PdfPage]:
        """Open the document again for each page: that is cheap, and an open document retains every decoded image."""
        with pdfium_lock:
            document = open_document(self._source)
        try:
            with pdfium_lock:
                document.init_forms()  # otherwise filled-in fields stay blank
                page = PdfPage(document, index, self._source.name)
            yield page
        finally:
            with pdfium_lock:
                document.close()


def _set_active(addresses: set[int], is_active: bool) -> None:
    set_active = bind_function("FPDFPageObj_SetIsActive", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)
    list(map(set_active, addresses, repeat(is_active), strict=False))


def _expand_forms(
    handles: list[Any], matrix: pdfium.PdfMatrix, max_depth: int
) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
    for handle in handles:
        if (object_type := pdfium_c.FPDFPageObj_GetType(handle)) != pdfium_c.FPDF_PAGEOBJ_FORM:
            yield handle, object_type, matrix
        elif max_depth:
            form_matrix = pdfium_c.FS_MATRIX()
            pdfium_c.FPDFPageObj_GetMatrix(handle, form_matrix)
            count = pdfium_c.FPDFFormObj_CountObjects(handle)
            children = [pdfium_c.FPDFFormObj_GetObject(handle, index) for index in range(count)]
            yield from _expand_forms(children, pdfium.PdfMatrix.from_raw(form_matrix).multiply(matrix), max_depth - 1)


def get_object_bounds(handle: Any, matrix: pdfium.PdfMatrix) -> tuple[float, ...]:
    sides = [ctypes.c_float() for _ in range(4)]
    pdfium_c.FPDFPageObj_GetBounds(handle, *sides)
    return tuple(matrix.on_rect(*(side.value for side in sides)))


def _get_image_size(handle: Any) -> tuple[int, int]:
    """Return (0, 0) for an object that is not an image."""
    width, height = ctypes.c_uint(), ctypes.c_uint()
    with pdfium_lock:
        pdfium_c.FPDFImageObj_GetImagePixelSize(handle, width, height)
    return width.value, height.value
