"""The request and response bodies of `POST /api/vision`: the dsh-vision plugin's fields, plus dshv's records."""

from typing import Any

import msgspec
import pybase64  # for a large screenshot, the standard library's decoder takes longer than the rest of the route

from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import AUTO, Detail, Graph, Mode, Record
from dsh_vision.formatting.graphs import format_graph
from dsh_vision.formatting.text import format_answer, format_image_label
from dsh_vision.images.references import Upload
from dsh_vision.images.sources import Source
from dsh_vision.panel.uploads import UploadCache, validate_page_number
from dsh_vision.pipeline import Request
from dsh_vision.pipeline.record_text import format_report
from dsh_vision.pipeline.request import MAX_IMAGES
from dsh_vision.pipeline.vlm import prompts

_MAX_NAME_CHARS = 200
_MAX_URL_SCHEME_CHARS = 16
_MAX_DATA_URL_HEADER_CHARS = 200


class _ImageBody(msgspec.Struct):
    """`image` or `data` is base64 or a data URL; `upload` is an `UploadCache` ID. `mime` is ignored."""

    image: str | None = None
    data: str | None = None
    upload: str | None = None
    name: str | None = None
    page: int | None = None


class _RequestBody(_ImageBody):
    images: list[_ImageBody | str] | None = None
    prompt: str | None = None
    mode: Mode | None = None
    detail: Detail | None = None
    region: str | None = None
    channel: str | None = None


def parse_request(data: bytes, uploads: UploadCache) -> Request:
    try:
        body = msgspec.json.decode(data, type=_RequestBody)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{error}.", "Send JSON: {images: [{image: BASE64}], prompt, mode, ...}.") from error
    entries = body.images or ([body] if body.image or body.data or body.upload else [])
    if not 0 < len(entries) <= MAX_IMAGES:
        raise UsageError(f"{len(entries)} images were sent.", f"Send from 1 to {MAX_IMAGES}, under `images`.")
    images = [_ImageBody(entry) if isinstance(entry, str) else entry for entry in entries]
    return Request(
        body.mode or "glance",
        [_load_image(image, f"image {number}", uploads) for number, image in enumerate(images, 1)],
        prompt=body.prompt or "",
        detail=body.detail or "auto",
        channel=body.channel or AUTO,
        region=body.region if body.mode == "region" else None,
    )


def build_response(records: list[Record]) -> dict[str, Any]:
    """The plugin's format has one answer per request, so the records of a multi-image `ocr` are concatenated."""
    primary = next((record for record in records if record.model), records[0])
    evidence = [record.base_evidence for record in records]
    list_fields = "layout", "entities", "relations", "uncertainty"
    body = {
        "text": _join_texts(records, [format_answer(record) or format_report(record) for record in records]),
        "channel": primary.channel,
        "model": primary.model,
        "detail": primary.detail,
        "mode": primary.mode,
        "escalated": any(record.escalated for record in records),
        "complexity": "complex" if any(record.complexity == "complex" for record in records) else "simple",
        "structured": True,
        "truncated_bytes": 0,
        "evidence": {
            "summary": _join_texts(records, [part.summary for part in evidence]),
            "ocr": _join_texts(records, [part.ocr for part in evidence]),
            **{field: [item for part in evidence for item in getattr(part, field)] for field in list_fields},
        },
        "cache_hit": all(record.cache_hit for record in records),
        "prompt_version": f"dshv-{prompts.PROMPT_VERSION}",
        "records": records,
        "mermaid": [_format_mermaid(graph) for record in records for graph in record.measured.graphs],
    }
    error = next((record.unanswered for record in records if record.unanswered), "")
    return body | {"error": error} if error else body


def _format_mermaid(graph: Graph) -> str:
    """Return the flowchart without its heading and code fence."""
    return "\n".join(format_graph(graph).split("\n")[2:-1])


def _load_image(image: _ImageBody, default_name: str, uploads: UploadCache) -> Upload:
    name = (image.name or "").replace("\\", "/").rpartition("/")[2][:_MAX_NAME_CHARS] or default_name
    cached = uploads.get_upload(image.upload) if image.upload else None
    upload = Upload(cached.source.data if cached else _decode_base64(name, image.image or image.data or ""))
    upload.name = name
    if image.page is not None:
        from dsh_vision.images.document import Document

        document = cached or Document(Source.from_bytes(name, upload))
        validate_page_number(name, image.page, max(document.page_count, document.frame_count))
        # None selects all of a recording, and shares its cache entries with other interfaces.
        upload.page = image.page if max(document.page_count, image.page) > 1 else None
    return upload


def _decode_base64(name: str, text: str) -> bytes:
    try:
        if "://" in text[:_MAX_URL_SCHEME_CHARS]:
            raise ValueError("a URL")
        payload = text[text.find(",", 0, _MAX_DATA_URL_HEADER_CHARS) + 1 :]
        return pybase64.b64decode(payload + "==")  # clients may omit the padding
    except ValueError as error:
        raise InputError(f"{name}: not base64", "Send the file's bytes as base64 or as a data URL.") from error


def _join_texts(records: list[Record], texts: list[str]) -> str:
    if len(records) == 1:
        return texts[0]
    pairs = zip(records, texts, strict=True)
    return "\n\n".join(f"==> {format_image_label(record.images[0])} <==\n{text}" for record, text in pairs)
