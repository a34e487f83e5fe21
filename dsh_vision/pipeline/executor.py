"""The steps that all modes share: cache lookup, measuring within the deadline, model requests and saving."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dsh_vision.evidence import Record
from dsh_vision.images.sources import Source
from dsh_vision.pipeline.background import start_in_thread, wait_for_future
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.measurement import Measurement, PendingRecord
from dsh_vision.pipeline.records import add_uncertainty_notes

if TYPE_CHECKING:
    from dsh_vision.pipeline.vlm.escalation import QueryResult

logger = logging.getLogger(__name__)

type QueryStrategy = Callable[[RequestContext, Measurement, PendingRecord], QueryResult]
type _MeasurementStarter = Callable[[], tuple[Measurement, PendingRecord]]


def resolve_record(
    context: RequestContext, sources: list[Source], arguments: object, measure: Callable[[], Measurement]
) -> Record:
    """Return the stored record for `sources`, or compute and store it.

    `arguments` holds the mode's own options that affect the measurement, and must have a stable `repr`. `measure` runs
    in a thread, and only on a cache miss. Raises `InputError` if the deadline expires before it returns.
    """
    identity = [source.sha256 for source in sources], arguments
    start_measurement = partial(_start_measurement, context, sources, context.cache.compute_key(identity), measure)
    return _resolve(context, sources, identity, start_measurement, None)


def resolve_answer(
    context: RequestContext,
    source: Source,
    identity: object,
    get_measurement: Callable[[], Measurement],
    strategy: QueryStrategy | None = None,
) -> Record:
    """Like `resolve_record`, for a measurement that is already stored. `strategy` replaces the default passes."""

    def start_measurement() -> tuple[Measurement, PendingRecord]:
        measurement = get_measurement()
        return measurement, PendingRecord(measurement.record)

    return _resolve(context, [source], identity, start_measurement, strategy)


def _resolve(
    context: RequestContext,
    sources: list[Source],
    identity: object,
    start_measurement: _MeasurementStarter,
    strategy: QueryStrategy | None,
) -> Record:
    if context.requires_model or strategy:
        record = _resolve_with_model(context, sources, identity, start_measurement, strategy)
    else:
        record = _resolve_offline(context, sources, identity, start_measurement)
    for source in sources:
        context.cache.save_image(source, was_queried=bool(record.prompt or record.attempts))
    return record


def _start_measurement(
    context: RequestContext, sources: list[Source], key: str, measure: Callable[[], Measurement]
) -> tuple[Measurement, PendingRecord]:
    """Run `measure` and start its second stage, skipping whatever the stored measurement for `key` provides."""
    line_cache = context.reader.line_cache
    stored_record = line_cache.get_measurement(key, sources)
    if stored_record and not (context.requires_model and context.targets):
        return Measurement(record=stored_record), PendingRecord(stored_record)
    started_at = time.monotonic()
    if not wait_for_future(future := start_in_thread(measure), context.deadline):
        context.abort_reader(context.reader)
        if stored_record:
            return Measurement(record=stored_record), PendingRecord(stored_record)
        raise context.make_timeout_error(", ".join(source.name for source in sources))
    measurement = future.result()
    if stored_record:
        context.reader.memory.release()
        return measurement, PendingRecord(stored_record)

    def finish_record() -> Record:
        record = measurement.complete_record() if measurement.complete_record else measurement.record
        context.reader.memory.release()
        logger.debug("Measured in %.3f s", time.monotonic() - started_at)
        line_cache.put_measurement(key, record)
        return record

    if not measurement.complete_record:
        return measurement, PendingRecord(finish_record())
    pending = PendingRecord(measurement.record, start_in_thread(finish_record))
    if not measurement.is_natural_image or context.request.detail == "deep":
        pending.wait_for_record(context.deadline)
    return measurement, pending


def _resolve_offline(
    context: RequestContext, sources: list[Source], identity: object, start_measurement: _MeasurementStarter
) -> Record:
    request = context.request
    key = None if request.question else context.cache.compute_key(identity, request.detail)
    if key and (stored_record := context.cache.get_record(key, sources)):
        return stored_record
    _, pending = start_measurement()
    record = _add_unanswered_note(pending.wait_for_record(context.deadline), request.question)
    return _save_record(context, record, key if pending.is_complete else None)


def _resolve_with_model(
    context: RequestContext,
    sources: list[Source],
    identity: object,
    start_measurement: _MeasurementStarter,
    strategy: QueryStrategy | None,
) -> Record:
    from dsh_vision.pipeline.vlm.escalation import query_in_passes
    from dsh_vision.pipeline.vlm.prompts import PROMPT_VERSION

    request, cache = context.request, context.cache
    query_identity = identity, request.question, request.detail, request.model, PROMPT_VERSION
    keys = {target.name: cache.compute_key(query_identity, target.identity) for target in context.targets}

    def find_stored_answer() -> Record | None:
        return next(filter(None, (cache.get_record(key, sources) for key in keys.values())), None)

    if stored_record := find_stored_answer():
        return stored_record
    measurement, pending = start_measurement()  # before the lock, whose holder can stall until the deadline
    with cache.lock_key(cache.compute_key(query_identity, list(keys.values())), context.deadline):
        if stored_record := find_stored_answer():
            return stored_record
        record, target = (strategy or query_in_passes)(context, measurement, pending)
        if record.unanswered:
            record = _add_unanswered_note(record, request.question)
        return _save_record(context, record, keys[target.name] if target and pending.is_complete else None)


def _save_record(context: RequestContext, record: Record, key: str | None) -> Record:
    record = replace(record, prompt=context.request.question, detail=context.request.detail, cache_hit=False)
    return context.cache.save_record(record, key, context.reader.line_cache)


def _add_unanswered_note(record: Record, question: str) -> Record:
    return add_uncertainty_notes(record, question and f"No vision model answered the question: {question}")
