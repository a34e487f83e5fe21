"""The `escalate_weak_text` setting: a model receives crops of the low-confidence lines and nothing else."""

from itertools import batched

from msgspec.structs import replace

from dsh_vision.channels import InputImage, Question
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.measurement import Measurement, PendingRecord
from dsh_vision.pipeline.records import add_uncertainty_notes, get_low_confidence_lines
from dsh_vision.pipeline.request import MAX_IMAGES
from dsh_vision.pipeline.vlm.crops import stack_line_crops
from dsh_vision.pipeline.vlm.escalation import TRUNCATED_NOTE, QueryResult, query_model
from dsh_vision.pipeline.vlm.prompts import LINE_TRANSCRIPTION_PROMPT

LINES_PER_IMAGE = 12


def query_low_confidence_lines(
    context: RequestContext, measurement: Measurement, pending: PendingRecord
) -> QueryResult:
    """The request itself requires no model, so a channel failure only adds a note."""
    record, pixels = pending.record, measurement.images[0].pixels
    boxes = [line.box for line in get_low_confidence_lines(record.measured.lines)]
    sent_boxes = boxes[: LINES_PER_IMAGE * MAX_IMAGES]
    batches = batched(sent_boxes, LINES_PER_IMAGE, strict=False)
    images = [InputImage("", stack_line_crops(pixels, batch)) for batch in batches]
    question = Question(text=LINE_TRANSCRIPTION_PROMPT, images=images)
    outcome = query_model(record, context.targets, question, context.deadline)
    record = replace(record, attempts=outcome.attempts)
    if not (answer := outcome.answer):
        note = f"No vision model read the low-confidence lines: {outcome.error}"
        return QueryResult(add_uncertainty_notes(record, note))
    response = answer.value
    record = add_uncertainty_notes(
        replace(record, channel=answer.channel, model=answer.model, model_text=response.text or response.answer),
        f"A vision model read only the first {len(sent_boxes)} low-confidence lines." if sent_boxes != boxes else "",
        TRUNCATED_NOTE if response.is_partial else "",
    )
    return QueryResult(record, None if response.is_partial else answer.target)
