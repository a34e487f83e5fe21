"""Extraction of the glyphs and comments that a PDF page declares, whether or not they are visible."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium_c

from dsh_vision.geometry import Box, contains_center
from dsh_vision.images.decoders.pdf import PdfPage
from dsh_vision.images.decoders.pdfium_document import bind_function, pdfium_lock
from dsh_vision.images.operations import Flags, Floats, Ints

_SPACES = [0x09, 0x20, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000]
_LINE_BREAKS = [0x0A, 0x0D]
_END_OF_LINE_HYPHEN = 0x02  # PDFium's marker
_BOLD_FONT_NAME = re.compile(r"bold|black|heavy|demi|-medi\b|(?:cm|sf)(?:ss)?b?x\w*\d|cmb\d", re.IGNORECASE)
_FIXED_PITCH_FLAG = 1
_COMMENT_SUBTYPES = {"TEXT", "HIGHLIGHT", "UNDERLINE", "SQUIGGLY", "STRIKEOUT", "CARET", "SQUARE", "CIRCLE", "INK"}
_HIDING_FLAGS = pdfium_c.FPDF_ANNOT_FLAG_HIDDEN | pdfium_c.FPDF_ANNOT_FLAG_NOVIEW | pdfium_c.FPDF_ANNOT_FLAG_INVISIBLE


class Font(NamedTuple):
    name: str
    program_bytes: int  # the size of the embedded font program, which tells subsets apart; 0 if not embedded
    is_bold: bool
    has_fixed_pitch_flag: bool


@dataclass(frozen=True)
class Glyphs:
    """Parallel arrays with one entry per character other than white space, in PDFium's text order."""

    codepoints: Ints
    boxes: Floats  # of the outlines, shape (count, 4)
    advance_boxes: Floats  # from the origin to the advance width, and from the font's descent to its ascent
    follows_space: Flags  # a space character, or a gap for which PDFium generated one
    follows_real_space: Flags
    is_guessed: Flags  # the font has no Unicode mapping for the glyph, so its code point is its character code
    object_addresses: Ints  # of the text objects, for `PdfPage.render`
    font_indexes: Ints
    font_sizes: Floats  # the em, in pixels
    angles: Floats  # of the baseline, in radians, clockwise
    origins: Floats  # a point on the baseline, shape (count, 2)
    space_boxes: Floats  # of the page's space characters; not parallel to the other arrays

    def __len__(self) -> int:
        return len(self.codepoints)

    @property
    def lacks_advance(self) -> Flags:
        """For replacement text (ActualText), PDFium reports the outline's box as the advance."""
        flags: Flags = np.abs(self.advance_boxes - self.boxes).max(axis=1) < 0.01
        return flags

    def select(self, selection: Flags | Ints) -> Glyphs:
        return replace(self, **{field.name: getattr(self, field.name)[selection] for field in fields(self)[:-1]})


class Comment(NamedTuple):
    """The pop-up text of an annotation."""

    text: str
    box: Box


def extract_glyphs(page: PdfPage) -> tuple[Glyphs, list[Font]]:
    """Return the glyphs of `page`, and the fonts that their `font_indexes` refer to."""
    with pdfium_lock, closing(page.handle.get_textpage()) as text_page:
        address = ctypes.cast(text_page.raw, ctypes.c_void_p).value or 0
        all_indexes = np.arange(max(0, text_page.count_chars()))
        all_codepoints = _query_codepoints(text_page, address, all_indexes)
        is_space = np.isin(all_codepoints, _SPACES)
        is_break = np.isin(all_codepoints, _LINE_BREAKS)
        # TeX fonts have ligatures at the codes of line breaks.
        is_break[is_break] = _query_values("FPDFText_IsGenerated", address, all_indexes[is_break]) == 1
        is_real_space = is_space.copy()
        is_real_space[is_space] = _query_values("FPDFText_IsGenerated", address, all_indexes[is_space]) == 0
        indexes = all_indexes[~is_space & ~is_break]
        object_addresses = _query_values("FPDFText_GetTextObject", address, indexes, ctypes.c_size_t)
        indexes, object_addresses = indexes[object_addresses != 0], object_addresses[object_addresses != 0]
        codepoints = all_codepoints[indexes]
        for index in np.flatnonzero(codepoints == _END_OF_LINE_HYPHEN):
            if pdfium_c.FPDFText_IsHyphen(text_page, int(indexes[index])) == 1:
                codepoints[index] = ord("-")
        boxes = _query_outputs("FPDFText_GetCharBox", address, indexes, np.float64, 4, 4)[:, [0, 2, 1, 3]]
        advance_boxes = _query_outputs("FPDFText_GetLooseCharBox", address, indexes, np.float32, 4, 1)
        space_boxes = _query_outputs("FPDFText_GetLooseCharBox", address, all_indexes[is_real_space], np.float32, 4, 1)

        # Browsers write one text object per glyph, so the remaining properties are queried once per run of glyphs
        # with the same font and vertical extent.
        starts_object = np.diff(object_addresses, prepend=0) != 0
        get_font = bind_function("FPDFTextObj_GetFont", ctypes.c_size_t, ctypes.c_void_p)
        font_addresses = np.fromiter(map(get_font, object_addresses[starts_object].tolist()), np.int64)
        font_addresses = font_addresses[np.cumsum(starts_object) - 1]
        glyph_keys = np.unique(font_addresses, return_inverse=True)[1] << 32 | codepoints
        _, key_indexes, inverse_indexes = np.unique(glyph_keys, return_index=True, return_inverse=True)
        is_guessed = (_query_values("FPDFText_HasUnicodeMapError", address, indexes[key_indexes]) == 1)[inverse_indexes]
        is_first = starts_object & np.diff(advance_boxes[:, 1::2], axis=0, prepend=np.inf).any(axis=1)
        is_first |= np.diff(font_addresses, prepend=-1) != 0
        first_indexes, run_indexes = indexes[is_first], np.cumsum(is_first) - 1
        matrices = _query_outputs("FPDFText_GetMatrix", address, first_indexes, np.float32, 6, 1)
        origins = _query_outputs("FPDFText_GetCharOrigin", address, first_indexes, np.float64, 2, 2)
        sizes = _query_values("FPDFText_GetFontSize", address, first_indexes, ctypes.c_double)
        unique_addresses, font_indexes = np.unique(font_addresses[is_first], return_inverse=True)
        fonts = [_describe_font(font_address) for font_address in unique_addresses.tolist()]

    pixel_origins = page.convert_points(origins)
    x_axes, y_axes = (
        page.convert_points(origins + matrices[:, start : start + 2] * sizes[:, None]) - pixel_origins
        for start in (0, 2)
    )
    angles = np.arctan2(x_axes[:, 1], x_axes[:, 0])
    font_sizes = np.abs(y_axes[:, 1] * np.cos(angles) - y_axes[:, 0] * np.sin(angles))
    glyphs = Glyphs(
        codepoints,
        page.convert_boxes(boxes),
        page.convert_boxes(advance_boxes),
        np.append(False, is_space)[indexes],
        np.append(False, is_real_space)[indexes],
        is_guessed,
        object_addresses,
        font_indexes[run_indexes],
        np.nan_to_num(font_sizes)[run_indexes],
        np.nan_to_num(angles)[run_indexes],
        np.nan_to_num(pixel_origins)[run_indexes],
        page.convert_boxes(space_boxes[(space_boxes[:, :2] != space_boxes[:, 2:]).any(axis=1)]),
    )
    return glyphs, fonts


def prepare_annotations(page: PdfPage) -> list[Comment]:
    """Make the visible annotations and form fields of `page` part of its text, and return their pop-up comments."""
    comment_subtypes = {getattr(pdfium_c, f"FPDF_ANNOT_{name}") for name in _COMMENT_SUBTYPES}
    comments, has_content = [], False
    with pdfium_lock:
        for annotation in _iterate_annotations(page):
            subtype, flags = pdfium_c.FPDFAnnot_GetSubtype(annotation), pdfium_c.FPDFAnnot_GetFlags(annotation)
            if flags & _HIDING_FLAGS:  # flattening only honors the hidden flag
                pdfium_c.FPDFAnnot_SetFlags(annotation, flags | pdfium_c.FPDF_ANNOT_FLAG_HIDDEN)
            elif subtype not in (pdfium_c.FPDF_ANNOT_LINK, pdfium_c.FPDF_ANNOT_POPUP):
                has_content = True
                if subtype in comment_subtypes and (comment := _read_comment(page, annotation)):
                    comments.append(comment)
        if has_content:
            page.flatten_annotations()
    return comments


def get_unobscured_colors(page: PdfPage, glyphs: Glyphs) -> Floats:
    """Return the RGB fill color of each glyph, or NaN if it is not painted or lies under a later opaque object.

    This approximates the visibility of glyphs that cannot be rendered because their font is missing.
    """
    colors = np.full((len(glyphs), 3), np.nan)
    with pdfium_lock:
        covers = [graphic for graphic in page.graphics if _is_opaque_area(graphic.handle)]
        for paint_order, (handle, _, _) in enumerate(page.iterate_objects()):
            indexes = np.flatnonzero(glyphs.object_addresses == ctypes.cast(handle, ctypes.c_void_p).value)
            *color, alpha = channels = [ctypes.c_uint() for _ in range(4)]
            is_painted = len(indexes) and pdfium_c.FPDFPageObj_GetFillColor(handle, *channels) and alpha.value
            if (
                is_painted
                and pdfium_c.FPDFTextObj_GetTextRenderMode(handle) <= pdfium_c.FPDF_TEXTRENDERMODE_FILL_STROKE
            ):
                later_boxes = [cover.box for cover in covers if cover.paint_order > paint_order]
                for index in indexes:
                    box = Box(*glyphs.advance_boxes[index].round().astype(int).tolist())
                    if not any(contains_center(cover_box, box) for cover_box in later_boxes):
                        colors[index] = [channel.value for channel in color]
    return colors


def _is_opaque_area(handle: Any) -> bool:
    fill_mode, is_stroked = ctypes.c_int(1), ctypes.c_int()
    pdfium_c.FPDFPath_GetDrawMode(handle, fill_mode, is_stroked)  # leaves `fill_mode` unchanged for an image
    return bool(fill_mode.value) and not pdfium_c.FPDFPageObj_HasTransparency(handle)


def _iterate_annotations(page: PdfPage) -> Iterator[Any]:
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page.handle)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page.handle, index)
        try:
            yield annotation
        finally:
            pdfium_c.FPDFPage_CloseAnnot(annotation)


def _read_comment(page: PdfPage, annotation: Any) -> Comment | None:
    byte_count = pdfium_c.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0)
    buffer = (ctypes.c_ushort * (byte_count // 2))()
    pdfium_c.FPDFAnnot_GetStringValue(annotation, b"Contents", buffer, byte_count)
    text = " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
    rectangle = pdfium_c.FS_RECTF()
    pdfium_c.FPDFAnnot_GetRect(annotation, rectangle)
    corners = np.array([[rectangle.left, rectangle.top, rectangle.right, rectangle.bottom]])
    box = Box(*page.convert_boxes(corners)[0].round().astype(int).tolist())
    return Comment(text, box) if text and contains_center(Box(0, 0, *page.size), box) else None


def _describe_font(address: int) -> Font:
    handle = ctypes.cast(address, pdfium_c.FPDF_FONT)
    buffer, program_bytes = ctypes.create_string_buffer(256), ctypes.c_size_t()
    pdfium_c.FPDFFont_GetBaseFontName(handle, buffer, len(buffer))
    name = buffer.value.decode(errors="replace")
    if pdfium_c.FPDFFont_GetIsEmbedded(handle) == 1:
        pdfium_c.FPDFFont_GetFontData(handle, None, 0, program_bytes)
        program_bytes.value = max(program_bytes.value, 1)  # a Type 3 font has no program
    flags = max(0, pdfium_c.FPDFFont_GetFlags(handle))
    return Font(name, program_bytes.value, bool(_BOLD_FONT_NAME.search(name)), bool(flags & _FIXED_PITCH_FLAG))


def _query_codepoints(text_page: Any, address: int, indexes: Ints) -> Ints:
    """Get all characters in one call, unless that omits or recodes some, such as control characters."""
    units = np.zeros(2 * len(indexes) + 1, np.uint16)
    buffer = units.ctypes.data_as(ctypes.POINTER(ctypes.c_ushort))
    unit_count = pdfium_c.FPDFText_GetText(text_page, 0, len(indexes), buffer) - 1
    codepoints: Ints = units[: len(indexes)].astype(np.int64)
    is_recoded = (codepoints >= 0xD800) | (codepoints < 0x0A) | (unit_count != len(indexes))
    codepoints[is_recoded] = _query_values("FPDFText_GetUnicode", address, indexes[is_recoded])
    return codepoints


def _query_values(name: str, text_page: int, indexes: Ints, result_type: Any = ctypes.c_int) -> Any:
    """Return the result of the PDFium function `name` for each character index."""
    function = bind_function(name, result_type, ctypes.c_void_p, ctypes.c_int)
    dtype = float if result_type is ctypes.c_double else np.int64
    return np.fromiter(map(function, repeat(text_page), indexes.tolist()), dtype, len(indexes))


def _query_outputs(name: str, text_page: int, indexes: Ints, dtype: Any, width: int, pointer_count: int) -> Floats:
    """Return the `width` numbers that the function `name` writes through `pointer_count` pointers for each index."""
    function = bind_function(name, ctypes.c_int, ctypes.c_void_p, ctypes.c_int, *[ctypes.c_void_p] * pointer_count)
    outputs = np.zeros((len(indexes), width), dtype)
    start, row_bytes = outputs.ctypes.data, width * outputs.itemsize
    pointers = [
        range(start + column * outputs.itemsize, start + outputs.nbytes, row_bytes) for column in range(pointer_count)
    ]
    list(map(function, repeat(text_page), indexes.tolist(), *pointers, strict=False))
    values: Floats = np.nan_to_num(outputs.astype(float))
    return values
