"""Model passes: a first pass that also classifies the image's complexity, then a deep pass if it is complex."""

import logging
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from dsh_vision.channels import Answer, InputImage, Outcome, Question, Reply, Target, query_channels
from dsh_vision.evidence import Attempt, BaseEvidence, Detail, Record
from dsh_vision.pipeline.background import start_in_thread, wait_for_future
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.measurement import Measurement, PendingRecord
from dsh_vision.pipeline.records import add_uncertainty_notes
from dsh_vision.pipeline.request import MAX_IMAGES
from dsh_vision.pipeline.vlm import prompts
from dsh_vision.pipeline.vlm.response_parser import ParsedResponse, parse_response
from dsh_vision.polling import Deadline

logger = logging.getLogger(__name__)

TRUNCATED_NOTE = "The model's reply was truncated, so its evidence is partial."


class QueryResult(NamedTuple):
    """`target` is the channel that answered in full. If it is None, `record` must never be a cache hit."""

    record: Record
    target: Target | None = None


def query_in_passes(context: RequestContext, measurement: Measurement, pending: PendingRecord) -> QueryResult:
    """Return the record with the most detailed answer that the channels give before the deadline."""
    request, targets = context.request, context.targets
    if measurement.select_key_frames and targets and pending.is_complete:
        future = start_in_thread(partial(measurement.select_key_frames, pending.record))
        if wait_for_future(future, context.deadline):
            measurement = replace(measurement, images=future.result())

    def run_pass(
        record: Record, detail: Detail, targets: list[Target], first_response: ParsedResponse | None = None
    ) -> Outcome[ParsedResponse]:
        logger.debug("Starting the %s pass", detail)
        question = Question(
            text=prompts.build_prompt(request, record, detail, measurement.prompt_context, first_response),
            images=_select_images(measurement, record, detail) if targets and measurement.images else [],
            schema=prompts.build_schema(request, detail),
            detail=detail,
        )
        return query_model(record, targets, question, context.deadline)

    is_auto = request.detail == "auto"
    detail = request.detail if not is_auto else "deep" if pending.record.complexity == "complex" else "standard"
    first = run_pass(pending.record, detail, targets)
    record = pending.wait_for_record(context.deadline)
    if not first.answer:
        return QueryResult(replace(record, attempts=first.attempts, unanswered=str(first.error)))

    answer, attempts, failure_note = first.answer, first.attempts, ""
    if is_auto and detail != "deep" and (answer.value.is_complex or record.complexity == "complex"):
        remaining_targets = targets[targets.index(answer.target) :]  # the preceding ones have just failed
        deep = run_pass(record, "deep", remaining_targets, answer.value)
        attempts = attempts + deep.attempts
        if deep.answer and (answer.value.is_partial or not deep.answer.value.is_partial):
            answer, detail = deep.answer, "deep"
        else:
            cause = deep.error.cause if deep.error else "its reply was truncated"
            failure_note = f"The deep pass failed, so this is the first pass alone ({cause})."
    truncated_note = TRUNCATED_NOTE if answer.value.is_partial else ""
    record = add_uncertainty_notes(_merge_answer(record, answer, attempts), truncated_note, failure_note)
    if is_auto and detail == "deep":
        record = replace(record, escalated=True, complexity="complex")
    return QueryResult(record, None if truncated_note or failure_note else answer.target)


def query_model(
    record: Record, targets: list[Target], question: Question, deadline: Deadline
) -> Outcome[ParsedResponse]:
    def parse_reply(reply: Reply) -> ParsedResponse:
        return parse_response(reply.text, is_truncated=reply.is_truncated, measured_text=record.base_evidence.ocr)

    return query_channels(targets, question, deadline, parse_reply)


def _select_images(measurement: Measurement, record: Record, detail: Detail) -> list[InputImage]:
    capacity = max(0, MAX_IMAGES - len(measurement.images))
    if measurement.crops or measurement.select_key_frames or detail != "deep":
        return measurement.images + measurement.crops[:capacity]
    from dsh_vision.pipeline.vlm.crops import crop_annotations, select_close_ups

    # The images of `region` are crops already.
    annotations = record.measured.annotations[:capacity] if record.mode == "glance" else []
    mark_crops = crop_annotations(measurement.images, annotations)
    return measurement.images + mark_crops + select_close_ups(measurement.images, capacity - len(mark_crops))


def _merge_answer(record: Record, answer: Answer[ParsedResponse], attempts: list[Attempt]) -> Record:
    """Add the model's evidence to `record`. The measured text is never replaced."""
    response, measured = answer.value, record.base_evidence
    observations = "\n".join(response.entities + response.relations + response.layout)
    return replace(
        record,
        channel=answer.channel,
        model=answer.model,
        complexity="complex" if response.is_complex else record.complexity,
        base_evidence=BaseEvidence(
            summary=response.summary or measured.summary,
            ocr=measured.ocr,
            layout=measured.layout + response.layout,
            entities=measured.entities + response.entities,
            relations=measured.relations + response.relations,
            uncertainty=measured.uncertainty + response.uncertainty,
        ),
        query_answer=response.answer or response.summary or response.text or observations,
        model_text=response.text,
        attempts=attempts,
    )
