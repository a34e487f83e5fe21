"""The entry point of every interface: load, look up, measure, query a model, store."""

import logging
from collections.abc import Iterator
from importlib import import_module
from typing import get_args

from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import Failure, Mode, Record
from dsh_vision.images.limits import translate_memory_errors
from dsh_vision.images.references import get_display_name
from dsh_vision.pipeline.cancellation import CancellationToken, RequestCancelledError
from dsh_vision.pipeline.context import RequestContext
from dsh_vision.pipeline.request import MAX_IMAGES, Request
from dsh_vision.pipeline.session import Session

__all__ = ["CancellationToken", "Request", "RequestCancelledError", "Session", "run", "run_one"]

logger = logging.getLogger(__name__)


def run(
    request: Request, session: Session | None = None, cancellation: CancellationToken | None = None
) -> Iterator[Record | Failure]:
    """Yield the results in input order, each as soon as it is ready.

    In `ocr`, an unreadable image yields a `Failure` and the batch continues. An error in the whole request raises
    `DshvError`. If a model was required and none answered, the measured record has `unanswered` set. Cancelling
    `cancellation` stops OCR and model requests and raises `RequestCancelledError`.
    """
    if request.mode not in get_args(Mode):
        raise UsageError(f"There is no mode {request.mode!r}.", f"The modes are: {', '.join(get_args(Mode))}.")
    session = session or Session()
    if session.sandbox:
        request = session.sandbox.resolve_request(request)
    return _iterate_results(request, session, cancellation)


def run_one(request: Request, session: Session | None = None, cancellation: CancellationToken | None = None) -> Record:
    """Return the only record of `request`. Every `glance` and `region` request has exactly one."""
    results = run(request, session, cancellation)
    first = next(results)
    if isinstance(first, Failure):
        raise InputError(*first.error.split("\n", 1))
    if next(results, None):
        raise UsageError("The request has several results.", "Iterate over `run` instead.")
    return first


def _iterate_results(
    request: Request, session: Session, cancellation: CancellationToken | None
) -> Iterator[Record | Failure]:
    names = ", ".join(map(get_display_name, request.images[:MAX_IMAGES]))
    logger.debug("Running %s on %s", request.mode, names)
    context = RequestContext(request, session, CancellationToken(cancellation))
    try:
        with translate_memory_errors(names):
            context.cancellation.raise_if_cancelled()
            for result in import_module(f"{__name__}.modes.{request.mode}").run(context):
                yield result
                context.cancellation.raise_if_cancelled()
    finally:
        context.cancellation.cancel()  # stops background work whose result is no longer needed
        context.reader.memory.release()
