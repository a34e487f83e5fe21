"""Handle one call from the plugin. It arrives as JSON on stdin, so model-written text is never parsed as an option."""

import logging
from collections.abc import Callable
from itertools import islice

import msgspec
from msgspec.structs import replace

from dsh_vision.dsh.vision_call import VisionArguments, build_evidence, run_vision_call
from dsh_vision.errors import DshvError
from dsh_vision.evidence import LOCAL, Failure, Record
from dsh_vision.images.references import Upload
from dsh_vision.pipeline import Session
from dsh_vision.pipeline.request import MAX_IMAGES
from dsh_vision.store.plugin_format import format_evidence_tag
from dsh_vision.store.summaries import summarize_record

logger = logging.getLogger(__name__)


class Attachment(msgspec.Struct):
    name: str
    data: bytes

    def to_upload(self) -> Upload:
        upload = Upload(self.data)
        upload.name = self.name
        return upload


class CallRequest(VisionArguments, kw_only=True, rename="camel"):
    """`max_chars` truncates each long text field of a record. `can_start_bridge` permits a `needs_bridge` response."""

    attachments: tuple[Attachment, ...] = ()
    paths: tuple[str, ...] = ()
    max_chars: int
    timeout_seconds: float
    can_start_bridge: bool = False


class FormattedRecord(msgspec.Struct):
    """`tag` goes to the model. `summary` and `paths` (the images that are files) go into the manifest."""

    tag: str
    summary: str
    paths: list[str]


class CallResponse(msgspec.Struct, rename="camel"):
    """`notes` are error messages. With `needs_bridge`, nothing was done: start the bridge and repeat the call."""

    records: list[FormattedRecord] = []
    notes: list[str] = []
    needs_bridge: bool = False


def handle_call(request_json: bytes, is_bridge_needed: Callable[[], bool]) -> CallResponse:
    response = CallResponse()
    try:
        request = msgspec.json.decode(request_json, type=CallRequest)
        if request.can_start_bridge and request.channel != LOCAL and is_bridge_needed():
            return CallResponse(needs_bridge=True)
        logger.debug("%s: %d attachments, %d paths", request.mode, len(request.attachments), len(request.paths))
        images: list[str | bytes] = [*(attachment.to_upload() for attachment in request.attachments), *request.paths]
        results = run_vision_call(request, images, Session(timeout=request.timeout_seconds, confined=True))
        for result in islice(results, MAX_IMAGES):
            if isinstance(result, Failure):
                response.notes.append(result.error)
                continue
            response.records.append(_format_record(result, request))
            if result.unanswered and result.unanswered not in response.notes:
                response.notes.append(result.unanswered)
        if next(results, None):
            response.notes.append(f"Only the first {MAX_IMAGES} images or pages are shown. `dshv ocr` has no limit.")
    except (DshvError, msgspec.DecodeError) as error:
        response.notes.append(str(error))
    return response


def _format_record(record: Record, request: CallRequest) -> FormattedRecord:
    tag = format_evidence_tag(replace(record, base_evidence=build_evidence(record)), limit=request.max_chars)
    # Without a model's description, an image's text identifies it better than its dimensions do.
    summary = summarize_record(
        replace(record, mode="ocr") if record.mode == "glance" and record.channel == LOCAL else record
    )
    attachment_names = {attachment.name for attachment in request.attachments}
    return FormattedRecord(tag, summary, [image.path for image in record.images if image.path not in attachment_names])
