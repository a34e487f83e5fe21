"""Classify a service's error response as permanent or transient, and choose its remedy."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from dsh_vision.channels.presets import get_context_remedy
from dsh_vision.channels.targets import Target
from dsh_vision.channels.types import ChannelError, SchemaRejectedError, ThinkingRequiredError

_MAX_BODY_CHARACTERS = 20_000
_TOKEN_RATE_LIMIT_DELAY_SECONDS = 15.0  # DashScope's per-minute limit states no delay
_TRANSIENT_STATUSES = {408, 409, 429}
_INVALID_PARAMETER_STATUSES = {400, 422, 500}

_SCHEMA_PATTERN = r"(?i)response_?format|schema|json_object|json mode|output_config|grammar|structured.output"
_INVALID_KEY_PATTERN = r"API_KEY_INVALID|invalid_grant|invalid_client|authentication_error"
_QUOTA_EXHAUSTED_PATTERN = (
    r'(?i)insufficient_quota|QUOTA_EXHAUSTED|billing_error|"quotaId": ?"[^"]*(PerDay|Daily)|limit: 0\b|"(1113|1308)"'
)
# DashScope reports its per-minute limit with OpenAI's billing code; only the documentation link distinguishes them.
_TOKEN_RATE_LIMIT_PATTERN = r"error-code#token-limit"
_NO_VISION_PATTERN = r"(?i)image input is not supported|not support (image|vision)|not a multimodal"
_CONTEXT_OVERFLOW_PATTERN = r"(?i)context[ _](length|size|window)|prompt (is )?too long"
_RETRY_DELAY_PATTERN = r'(?:"retryDelay": ?"|retry in |try again in )(\d+(?:\.\d+)?)(m?s)'


def classify_error(target: Target, response: httpx.Response, error_body: Any) -> ChannelError:
    """Build the error for a failed `response`. `error_body` is its decoded `error` member, or its whole JSON body."""
    status, text = response.status_code, response.text[:_MAX_BODY_CHARACTERS]
    message = error_body.get("message") if isinstance(error_body, dict) else error_body
    stage = f"HTTP {status}"
    if response.is_success:
        stage = f"an error inside HTTP {status}"
        code = str(error_body.get("code") if isinstance(error_body, dict) else "")
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else status
    cause = f"{stage}: {str(message or '')[:_MAX_BODY_CHARACTERS] or text.strip() or response.reason_phrase}"

    if status in _INVALID_PARAMETER_STATUSES and re.search(_SCHEMA_PATTERN, text):
        return SchemaRejectedError(cause, 'Set json = "prompt" for this channel.')
    if status == httpx.codes.BAD_REQUEST and "thinking" in text.lower():
        return ThinkingRequiredError(cause, "Check the channel's `model` and `extra_body`.")
    delay_seconds = _parse_retry_delay_seconds(response.headers, text)
    if status == httpx.codes.PAYMENT_REQUIRED and delay_seconds:  # with a delay, it is a rate limit
        status = httpx.codes.TOO_MANY_REQUESTS
    if re.search(_TOKEN_RATE_LIMIT_PATTERN, text):
        delay_seconds = delay_seconds or _TOKEN_RATE_LIMIT_DELAY_SECONDS
    elif remedy := _get_permanent_failure_remedy(target, status, text):
        return ChannelError(cause, remedy)
    when = f"in {delay_seconds:.0f} s" if delay_seconds > 1 else "later"
    is_retryable = response.headers.get("x-should-retry") != "false"
    remedy = f"Try again {when}, or add another channel to fall back on."
    return ChannelError(cause, remedy, retry_after_seconds=delay_seconds if is_retryable else None)


def _get_permanent_failure_remedy(target: Target, status: int, text: str) -> str | None:
    """Return None if the failure is transient."""
    if status == httpx.codes.UNAUTHORIZED or re.search(_INVALID_KEY_PATTERN, text):
        if target.settings.type == "aicode":
            return "Check `client_id` and `client_secret`, and sign in again for a new `refresh_token`."
        return f"Check the key; `dshv channel add {target.name} --save-key` saves another."
    if status == httpx.codes.PAYMENT_REQUIRED or re.search(_QUOTA_EXHAUSTED_PATTERN, text):
        return "The account's credit or quota is exhausted. Add credit, or use another channel."
    if re.search(_NO_VISION_PATTERN, text):
        return "Choose a model that accepts images; llama.cpp needs --mmproj."
    if status in _TRANSIENT_STATUSES:
        return None
    if re.search(_CONTEXT_OVERFLOW_PATTERN, text):
        return get_context_remedy(target.settings.preset) or "Lower the channel's `max_pixels`, or send fewer images."
    return None if httpx.codes.is_server_error(status) else _get_status_remedy(target, status)


def _get_status_remedy(target: Target, status: int) -> str:
    if status == httpx.codes.NOT_FOUND and target.settings.preset == "ollama":
        return f"Run `ollama pull {target.model}`, or choose an installed model with --model."
    if status in (httpx.codes.NOT_FOUND, httpx.codes.METHOD_NOT_ALLOWED) or httpx.codes.is_redirect(status):
        return "Check the channel's `base_url` and `model`."
    if status == httpx.codes.FORBIDDEN:
        return "Check that the key may use this model, from this country."
    if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
        return "Lower the channel's `max_image_bytes`."
    return f"Check the channel's settings with `dshv channel test {target.name}`."


def _parse_retry_delay_seconds(headers: httpx.Headers, text: str) -> float:
    """Return the delay requested in `headers` or the body `text`, or 0."""
    for name, seconds_per_unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * seconds_per_unit
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    if match := re.search(_RETRY_DELAY_PATTERN, text):
        return float(match[1]) / (1000 if match[2] == "ms" else 1)
    return 0.0
