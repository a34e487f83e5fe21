"""The Gemini API."""

from typing import Any
from urllib.parse import quote

from msgspec import Struct, field

from dsh_vision.channels.backends import json_api
from dsh_vision.channels.targets import Target
from dsh_vision.channels.types import EncodedImage, Question, Reply
from dsh_vision.polling import Deadline

_TRUNCATED_REASONS = {"MAX_TOKENS", "CONTINUATION"}


class _Part(Struct):
    text: str = ""
    thought: bool = False


class _Content(Struct):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel"):
    content: _Content = field(default_factory=_Content)
    finish_reason: str = "STOP"


class _Feedback(Struct, rename="camel"):
    block_reason: str = ""


class _Usage(Struct, rename="camel"):
    prompt_token_count: int | None = None
    candidates_token_count: int = 0
    thoughts_token_count: int = 0


class GenerateContentResponse(Struct, rename="camel"):
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback = field(default_factory=_Feedback)
    usage_metadata: _Usage = field(default_factory=_Usage)
    model_version: str = ""

    def to_reply(self) -> Reply:
        candidate, usage = self.candidates[0] if self.candidates else _Candidate(), self.usage_metadata
        reason = self.prompt_feedback.block_reason or candidate.finish_reason
        return Reply(
            text="".join(part.text for part in candidate.content.parts if not part.thought),
            model=self.model_version,
            is_truncated=reason in _TRUNCATED_REASONS,
            refusal="" if reason in {"STOP", *_TRUNCATED_REASONS} else f"stopped by the service ({reason})",
            input_tokens=usage.prompt_token_count,
            output_tokens=usage.candidates_token_count + usage.thoughts_token_count or None,
        )


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    key = target.get_validated_key()
    version = "" if target.settings.base_url.rstrip("/").endswith(("/v1", "/v1beta")) else "/v1beta"
    path = f"{version}/models/{quote(target.model.removeprefix('models/'), safe='')}:generateContent"
    auth_headers = {"x-goog-api-key": key} if key else {}
    return json_api.post_json(
        target, path, auth_headers, build_request_body(target, question, images), GenerateContentResponse, deadline
    ).to_reply()


def build_request_body(target: Target, question: Question, images: list[EncodedImage]) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    for image in images:
        if image.label:
            parts.append({"text": image.label})
        parts.append({"inlineData": {"mimeType": image.mime_type, "data": image.base64}})
    body: dict[str, Any] = {"contents": [{"role": "user", "parts": [*parts, {"text": question.text}]}]}
    if question.schema and target.settings.json != "prompt":
        config = body["generationConfig"] = {"responseMimeType": "application/json"}
        if target.settings.json == "schema":
            config["responseJsonSchema"] = json_api.remove_schema_keywords(question.schema, "minLength", "maxLength")
    return json_api.deep_merge(body, target.settings.extra_body)
