"""Anthropic's Messages API."""

from typing import Any

from msgspec import Struct, field

from dsh_vision.channels.backends import json_api
from dsh_vision.channels.targets import Target
from dsh_vision.channels.types import EncodedImage, Question, Reply
from dsh_vision.polling import Deadline

_API_VERSION = "2026-10-21"
_GATEWAY_API_VERSION = "2023-06-01"  # supported by every compatible service
_MAX_TOKENS = 16_000  # the field is required, and thinking counts towards it
_UNSUPPORTED_SCHEMA_KEYWORDS = ("minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum")
_TRUNCATED_REASONS = {"max_tokens", "model_context_window_exceeded"}
_ABORTED_REASONS = {"refusal", "schema_enforcement_failed"}


class _Block(Struct):
    type: str
    text: str = ""


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None


class _Message(Struct):
    content: list[_Block]
    model: str = ""
    stop_reason: str | None = None
    usage: _Usage = field(default_factory=_Usage)


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    settings = target.settings
    headers = build_headers(settings.base_url, target.get_validated_key())
    body = {"model": target.model, "max_tokens": _MAX_TOKENS, "messages": [build_user_message(question.text, images)]}
    if question.schema and settings.json == "schema":
        schema = json_api.remove_schema_keywords(question.schema, *_UNSUPPORTED_SCHEMA_KEYWORDS)
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    path = "/messages" if settings.base_url.rstrip("/").endswith("/v1") else "/v1/messages"
    message = json_api.post_json(
        target, path, headers, json_api.deep_merge(body, settings.extra_body), _Message, deadline
    )
    return Reply(
        text="".join(block.text for block in message.content if block.type == "text"),
        model=message.model,
        is_truncated=message.stop_reason in _TRUNCATED_REASONS,
        refusal=f"stopped by the service ({message.stop_reason})" if message.stop_reason in _ABORTED_REASONS else "",
        input_tokens=message.usage.input_tokens,
        output_tokens=message.usage.output_tokens,
    )


def build_headers(base_url: str, key: str) -> dict[str, str]:
    """Send `key` as a Bearer token, as Anthropic's SDK does for both API keys and auth tokens.

    Gateways also get `x-api-key`, since they differ in which header they read.
    """
    is_official = base_url.startswith("https://api.anthropic.com")
    headers = {"anthropic-version": _API_VERSION if is_official else _GATEWAY_API_VERSION}
    if key:
        headers["Authorization"] = f"Bearer {key}"
        if not is_official:
            headers["x-api-key"] = key
    return headers


def build_user_message(text: str, images: list[EncodedImage]) -> dict[str, Any]:
    blocks: list[dict[str, Any]] = []
    for image in images:
        if image.label:
            blocks.append({"type": "text", "text": image.label})
        blocks.append(
            {"type": "image", "source": {"type": "base64", "media_type": image.mime_type, "data": image.base64}}
        )
    return {"role": "user", "content": [*blocks, {"type": "text", "text": text}]}
