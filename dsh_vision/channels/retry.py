"""Query channels in order, with fallback to the next channel and retries of transient failures."""

import logging
import re
import time
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dsh_vision.channels.backends import load_backend
from dsh_vision.channels.presets import THINKING_PARAMETERS, get_context_remedy
from dsh_vision.channels.redaction import redact_answer, redact_message
from dsh_vision.channels.targets import Target, get_setup_hint
from dsh_vision.channels.types import (
    ChannelError,
    InvalidReplyError,
    Question,
    Reply,
    SchemaRejectedError,
    ThinkingRequiredError,
)
from dsh_vision.evidence import Attempt
from dsh_vision.polling import Deadline

logger = logging.getLogger(__name__)

OUTCOME_OK = "ok"
BACKOFF_SECONDS = (0.5, 1.5)  # the minimum delay before each retry
MAX_RETRY_DELAY_SECONDS = 60.0

_ATTEMPT_TIME_RATIO = 2 / 3  # of the remaining time, while other channels are untried, so a stall cannot starve them
_MAX_CAUSE_CHARACTERS = 400
_THINKING_PATTERN = (
    r"(?s)\A\s*(?:<(think|thinking|thought)>.*?(?:</\1>|\Z)\s*)+|\A(?:(?!<think>)[^{])*?</think>(?=\s*(?:\n|\{|\Z))"
)
_BOX_TOKEN_PATTERN = r"<\|(?:begin|end)_of_box\|>"
_INVALID_REPLY_REMEDY = "Try again, or choose another model with --model or --channel."


class Answer[T](Struct, frozen=True):
    """An accepted reply, its parsed `value` and the channel that returned it."""

    value: T
    reply: Reply
    target: Target

    @property
    def channel(self) -> str:
        return self.target.name

    @property
    def model(self) -> str:
        return self.reply.model or self.target.model


class Outcome[T](Struct, frozen=True):
    """Every attempt, and either `answer` or an `error` that lists each channel's failure."""

    attempts: list[Attempt]
    answer: Answer[T] | None = None
    error: ChannelError | None = None


class _PendingRequest(Struct, eq=False):
    target: Target
    question: Question
    ready_at: float = 0.0  # `time.monotonic`
    retry_count: int = 0


def query_channels[T](
    targets: Sequence[Target], question: Question, deadline: Deadline, parse_reply: Callable[[Reply], T]
) -> Outcome[T]:
    """Send `question` to `targets` in order until one answers or `deadline` expires.

    `parse_reply` converts a reply to the caller's value, or raises `InvalidReplyError` to fall back to the next
    channel. It never receives a blocked, empty or reasoning-only reply. A transient failure is retried only when no
    other channel is ready. Channel failures are returned, with secrets redacted; cancellation propagates.
    """
    attempts: list[Attempt] = []
    errors: dict[str, ChannelError] = {}
    queue = [_PendingRequest(target, question) for target in targets]
    while queue and deadline.remaining_seconds > 0:
        request = min(queue, key=lambda request: request.ready_at)
        deadline.sleep(request.ready_at - time.monotonic())
        target, started_at = request.target, time.monotonic()
        has_fallback = any(other is not request and not other.retry_count for other in queue)
        default_timeout_seconds = deadline.remaining_seconds * (_ATTEMPT_TIME_RATIO if has_fallback else 1.0)
        attempt = Attempt(channel=target.name, detail=question.detail, outcome=OUTCOME_OK, ms=0)
        attempts.append(attempt)
        try:
            reply = _send_request(request, deadline.limit_to(target.settings.timeout or default_timeout_seconds))
            attempt.input_tokens, attempt.output_tokens = reply.input_tokens, reply.output_tokens
            outcome = Outcome(attempts, answer=_validate_reply(target, reply, parse_reply))
            logger.info("%s: answered, tokens in=%s out=%s", target.name, reply.input_tokens, reply.output_tokens)
            return outcome
        except ChannelError as raw_error:
            error = errors[target.name] = _sanitize_error(raw_error, target)
            attempt.outcome = error.cause
            will_retry = _remove_rejected_parameter(request, raw_error) or _schedule_retry(request, error, deadline)
            # Only the stage is logged: the rest of the cause can quote the request or the image's text.
            logger.info("%s: failed (%s), retry=%s", target.name, error.cause.partition(": ")[0], will_retry)
            if not will_retry:
                queue.remove(request)
        finally:
            attempt.ms = round((time.monotonic() - started_at) * 1000)
    return Outcome(attempts, error=_combine_errors(errors, targets))


def _send_request(request: _PendingRequest, deadline: Deadline) -> Reply:
    from dsh_vision.channels.image_encoding import encode_images

    target = request.target
    images = encode_images(request.question.images, target.settings)
    logger.info(
        "%s: sending %d image(s), %d bytes, timeout %.1f s",
        *(target.name, len(images), sum(len(image.data) for image in images), deadline.remaining_seconds),
    )
    return load_backend(target).send_question(target, request.question, images, deadline)


def _validate_reply[T](target: Target, reply: Reply, parse_reply: Callable[[Reply], T]) -> Answer[T]:
    text = re.sub(_BOX_TOKEN_PATTERN, "", re.sub(_THINKING_PATTERN, "", reply.text)).strip()
    reply = replace(reply, text=redact_answer(text, target), model=redact_answer(reply.model, target))
    try:
        if reply.refusal:
            raise InvalidReplyError(reply.refusal)
        if not text:
            raise InvalidReplyError("empty, since thinking reached the token limit" if reply.is_truncated else "empty")
        return Answer(parse_reply(reply), reply, target)
    except InvalidReplyError as error:
        context_remedy = get_context_remedy(target.settings.preset) if reply.is_truncated or not text else None
        raise ChannelError(f"invalid reply: {error}", context_remedy or _INVALID_REPLY_REMEDY) from error


def _remove_rejected_parameter(request: _PendingRequest, error: ChannelError) -> bool:
    """Remove the optional parameter that `error` rejects from `request`. Return whether it had one."""
    settings = request.target.settings
    if isinstance(error, SchemaRejectedError) and request.question.schema:
        request.question = replace(request.question, schema=None)
        return True
    if isinstance(error, ThinkingRequiredError):
        extra_body = {key: value for key, value in settings.extra_body.items() if key not in THINKING_PARAMETERS}
        request.target = replace(request.target, settings=replace(settings, extra_body=extra_body))
        return extra_body != settings.extra_body
    return False


def _schedule_retry(request: _PendingRequest, error: ChannelError, deadline: Deadline) -> bool:
    """Set `request.ready_at` after a transient `error`. Return whether a retry is possible before `deadline`."""
    delay_seconds = error.retry_after_seconds
    if delay_seconds is None or delay_seconds > MAX_RETRY_DELAY_SECONDS or request.retry_count == len(BACKOFF_SECONDS):
        return False
    request.ready_at = time.monotonic() + max(delay_seconds, BACKOFF_SECONDS[request.retry_count])
    request.retry_count += 1
    return request.ready_at < deadline.expires_at


def _sanitize_error(error: ChannelError, target: Target) -> ChannelError:
    """Reduce the cause to one short line. Redaction precedes truncation, which could otherwise split a key."""
    cause = " ".join(redact_message(error.cause, target).split())
    if len(cause) > _MAX_CAUSE_CHARACTERS:
        cause = cause[:_MAX_CAUSE_CHARACTERS] + "…"
    return ChannelError(cause, redact_message(error.remedy, target), retry_after_seconds=error.retry_after_seconds)


def _combine_errors(errors: dict[str, ChannelError], targets: Sequence[Target]) -> ChannelError:
    if not targets:
        return ChannelError("No vision model is set up.", get_setup_hint())
    if not errors:
        return ChannelError(f"{targets[0].name}: timed out before the request was sent", "Allow more with --timeout.")
    causes = "; ".join(f"{name}: {error.cause}" for name, error in errors.items())
    return ChannelError(causes, " ".join(dict.fromkeys(error.remedy for error in errors.values())).strip())
