"""The OpenAI Chat Completions protocol, which most other services and local servers also implement."""

from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from dsh_vision.channels.backends import json_api
from dsh_vision.channels.targets import Target
from dsh_vision.channels.types import EncodedImage, Question, Reply
from dsh_vision.config import ChannelSettings
from dsh_vision.http_client import is_loopback
from dsh_vision.polling import Deadline

_LOCAL_SERVER_PRESETS = {"ollama", "llamacpp", "lmstudio"}
_LOCAL_MAX_TOKENS = 8192  # local servers have no default limit, so a repetition loop would never end
_TRUNCATED_REASONS = {"length", "model_context_window_exceeded"}
_ABORTED_REASONS = {"content_filter", "sensitive", "error", "network_error", "insufficient_system_resource"}


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice] | None
    model: str | None = None
    usage: _Usage | None = None


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    key = target.get_validated_key()
    auth_headers = {"Authorization": f"Bearer {key}"} if key else {}
    body = json_api.deep_merge(_build_request_body(target, question, images), target.settings.extra_body)
    return _convert_completion(
        json_api.post_json(target, "/chat/completions", auth_headers, body, _Completion, deadline)
    )


def _build_request_body(target: Target, question: Question, images: list[EncodedImage]) -> dict[str, Any]:
    """Omit `temperature`, and limit tokens only locally: parameter support varies, and a limit truncates thinking."""
    content: list[dict[str, Any]] = []
    for image in images:
        if image.label:
            content.append({"type": "text", "text": image.label})
        content.append({"type": "image_url", "image_url": {"url": f"data:{image.mime_type};base64,{image.base64}"}})
    content.append({"type": "text", "text": question.text})
    body: dict[str, Any] = {"messages": [{"role": "user", "content": content}]}
    if target.model:
        body["model"] = target.model
    if _is_local_server(target.settings) and "max_completion_tokens" not in target.settings.extra_body:
        body["max_tokens"] = _LOCAL_MAX_TOKENS
    if question.schema and target.settings.json == "schema":
        schema = {"name": "evidence", "strict": True, "schema": question.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif question.schema and target.settings.json == "object":
        body["response_format"] = {"type": "json_object"}
    return body


def _is_local_server(settings: ChannelSettings) -> bool:
    """Whether inference runs locally. Cockpit listens on loopback but is a proxy for a hosted service."""
    on_loopback = is_loopback(urlsplit(settings.base_url).hostname or "")
    return settings.preset in _LOCAL_SERVER_PRESETS or (on_loopback and settings.preset != "cockpit")


def _convert_completion(completion: _Completion) -> Reply:
    choice = completion.choices[0] if completion.choices else _Choice()
    message, usage = choice.message or _Message(), completion.usage or _Usage()
    text = message.content or ""
    if isinstance(text, list):
        text = "".join(part.text for part in text if part.type in ("text", "output_text"))
    abort_reason = (
        f"stopped by the service ({choice.finish_reason})" if choice.finish_reason in _ABORTED_REASONS else ""
    )
    return Reply(
        text=text,
        model=completion.model or "",
        is_truncated=choice.finish_reason in _TRUNCATED_REASONS,
        refusal=f"refused ({message.refusal})" if message.refusal else abort_reason,
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
    )
