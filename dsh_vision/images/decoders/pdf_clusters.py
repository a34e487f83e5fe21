"""Repair of glyph clusters with replacement text (ActualText), as in Arabic, Indic and Thai text from browsers.

A cluster can consist of several text objects. PDFium then repeats its text or omits objects, divides one object's box
evenly among the characters, and drops the spaces that are objects of their own.
"""

import codecs
import ctypes
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium_c

from dsh_vision.images.decoders.pdf import PdfPage, get_object_bounds
from dsh_vision.images.decoders.pdf_text import Glyphs
from dsh_vision.images.decoders.pdfium_document import pdfium_lock

_MAX_CLUSTER_BYTES = 64
_MAX_CLUSTER_WIDTH_EMS = 3  # a wider span can be partly hidden, so its characters keep separate boxes

type Bounds = tuple[float, ...]  # in PDF user space


def merge_clusters(page: PdfPage, glyphs: Glyphs) -> Glyphs:
    """Return `glyphs` with each cluster's text once, in the box of all its objects. Sets `page.object_groups`."""
    if not glyphs.lacks_advance.any():
        return glyphs
    spans, texts, space_bounds = _find_spans(page)
    glyph_indexes = defaultdict(list)
    for index, address in enumerate(glyphs.object_addresses.tolist()):
        glyph_indexes[address].append(index)
    boxes, advance_boxes = glyphs.boxes.copy(), glyphs.advance_boxes.copy()
    codepoints = glyphs.codepoints.copy()
    is_kept = np.ones(len(glyphs), bool)
    all_boxes = page.convert_boxes(np.array([bounds for span in spans.values() for _, bounds in span]).reshape(-1, 4))
    ends = np.cumsum([len(span) for span in spans.values()])
    for (mark_address, span), span_boxes in zip(spans.items(), np.split(all_boxes, ends.astype(int)), strict=False):
        addresses = [address for address, _ in span]
        if not (with_text := [address for address in addresses if address in glyph_indexes]):
            continue
        indexes = glyph_indexes[with_text[0]]
        page.object_groups[with_text[0]] = addresses
        is_kept[[index for address in with_text[1:] for index in glyph_indexes[address]]] = False
        box = np.hstack([span_boxes[:, :2].min(axis=0), span_boxes[:, 2:].max(axis=0)])
        if box[2] - box[0] < _MAX_CLUSTER_WIDTH_EMS * glyphs.font_sizes[indexes[0]]:
            boxes[indexes] = advance_boxes[indexes] = box
            if len(texts[mark_address]) == len(indexes):  # PDFium reverses some right-to-left clusters
                codepoints[indexes] = texts[mark_address]
    space_boxes = page.convert_boxes(np.array(space_bounds).reshape(-1, 4)) + np.array([1, -1, 1, -1])
    merged = replace(
        glyphs,
        codepoints=codepoints,
        boxes=boxes,
        advance_boxes=advance_boxes,
        space_boxes=np.vstack([glyphs.space_boxes, space_boxes]),
    )
    return merged.select(is_kept)


def _find_spans(page: PdfPage) -> tuple[dict[int, list[tuple[int, Bounds]]], dict[int, list[int]], list[Bounds]]:
    """Return the (address, bounds) of each span's objects, each span's text, and the bounds of blank objects."""
    spans: dict[int, list[tuple[int, Bounds]]] = defaultdict(list)
    texts: dict[int, list[int]] = {}
    space_bounds = []
    with pdfium_lock:
        for handle, object_type, matrix in page.iterate_objects():
            if object_type == pdfium_c.FPDF_PAGEOBJ_TEXT:
                bounds = get_object_bounds(handle, matrix)
                if bounds[0] == bounds[2] or bounds[1] == bounds[3]:
                    space_bounds.append(bounds)
                elif mark := _find_actual_text_mark(handle):
                    spans[_get_address(mark)].append((_get_address(handle), bounds))
                    texts[_get_address(mark)] = _read_actual_text(mark)
    return spans, texts, space_bounds


def _find_actual_text_mark(handle: Any) -> Any:
    """Return the object's marked-content span that has replacement text, or None."""
    for index in range(pdfium_c.FPDFPageObj_CountMarks(handle)):
        mark = pdfium_c.FPDFPageObj_GetMark(handle, index)
        if pdfium_c.FPDFPageObjMark_GetParamValueType(mark, b"ActualText") == pdfium_c.FPDF_OBJECT_STRING:
            return mark
    return None


def _read_actual_text(mark: Any) -> list[int]:
    """Return the code points of a cluster's replacement text, or none if it is long or not UTF-16."""
    buffer, byte_count = (ctypes.c_ubyte * _MAX_CLUSTER_BYTES)(), ctypes.c_ulong()
    pdfium_c.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", buffer, len(buffer), byte_count)
    data = bytes(buffer)[: byte_count.value]
    return list(map(ord, data.decode("utf-16", "replace"))) if data.startswith(codecs.BOM_UTF16_BE) else []


def _get_address(handle: Any) -> int:
    return ctypes.cast(handle, ctypes.c_void_p).value or 0
