"""Each HTTP protocol against a loopback server."""

import io
from urllib.parse import parse_qs

import numpy as np
import pytest
from PIL import Image

from dsh_vision.channels.backends import aicode, anthropic
from tests.channels.helpers import KEY, PIXELS, SCHEMA, query
from tests.fake_server import (
    ACCESS_TOKEN,
    DISCONNECT,
    SLOW_BODY,
    SLOW_HEADERS,
    STALL,
    TRUNCATED_BODY,
    ErrorResponse,
    ModelResponse,
    RawResponse,
)
from tests.waiting import WAIT_TIMEOUT_SECONDS, require_step_reached, retry_on_premature_timeout


@pytest.fixture(autouse=True)
def empty_session_cache():
    aicode._session_cache.clear()


@pytest.fixture(params=["openai", "genlang", "anthropic", "aicode"])
def start_backend(request, fake_server):
    def start(*responses):
        server = fake_server(*responses)
        secret = "refresh_token" if request.param == "aicode" else "key"
        return server, server.make_channel_config(request.param, **{secret: KEY})

    return start


def test_successful_reply(start_backend):
    server, channel_config = start_backend(ModelResponse("一只猫 on a mat", thinking="hmm"))
    outcome = query(primary=channel_config, text="这是什么？", labels=["Before", "After"])
    assert (outcome.answer.value, outcome.answer.channel) == ("一只猫 on a mat", "primary")
    assert outcome.answer.model == "served-model"
    assert [(a.outcome, a.input_tokens, a.output_tokens) for a in outcome.attempts] == [("ok", 11, 7)]
    (request,) = server.requests
    assert request.text == "Before\nAfter\n这是什么？"
    assert [np.array_equal(Image.open(io.BytesIO(image)), PIXELS) for image in request.images] == [True, True]
    assert request.headers["User-Agent"] == "dshv"
    assert KEY not in request.path


def test_rejected_key_is_redacted_and_not_retried(start_backend):
    server, channel_config = start_backend(ErrorResponse(401, f"Incorrect key {KEY}, or sk-abcd****efgh1234"))
    outcome = query(primary=channel_config)
    assert outcome.error.cause == "primary: HTTP 401: Incorrect key [redacted], or [redacted]"
    assert "Check" in outcome.error.remedy
    assert len(server.requests) == 1
    assert KEY not in repr(outcome)


@pytest.mark.parametrize(
    "failure",
    [ErrorResponse(429), ErrorResponse(503), ErrorResponse(502, status_in_body_only=True), DISCONNECT, TRUNCATED_BODY],
)
def test_transient_failure_is_retried_twice(start_backend, failure):
    assert query(primary=start_backend(failure, failure, "a cat")[1]).answer.value == "a cat"
    server, channel_config = start_backend(failure)
    outcome = query(primary=channel_config)
    assert outcome.answer is None
    assert len(server.requests) == len(outcome.attempts) == 3


def test_error_body_with_status_200(start_backend):
    outcome = query(primary=start_backend(ErrorResponse(402, "no credit", status_in_body_only=True))[1])
    assert outcome.error.cause == "primary: an error inside HTTP 200: no credit"
    assert "credit" in outcome.error.remedy


@pytest.mark.parametrize(
    ("fault", "stage"), [(STALL, "waiting for"), (SLOW_HEADERS, "waiting for"), (SLOW_BODY, "reading from")]
)
@retry_on_premature_timeout
def test_deadline_is_enforced(start_backend, fault, stage, timeout_seconds=0.4):
    server, channel_config = start_backend("warm", fault)
    query(primary=channel_config)
    cause = query(primary=channel_config, timeout_seconds=timeout_seconds).error.cause
    require_step_reached(cause.startswith(f"primary: {stage}") or not cause.endswith("timed out"))
    assert cause == f"primary: {stage} 127.0.0.1:{server.server_port}: timed out"
    assert fault is STALL or server.client_disconnected.wait(WAIT_TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    ("reply", "expected_cause"),
    [
        (ModelResponse(" \n"), "invalid reply: empty"),
        (ModelResponse("half an ans", finish_reason="blocked"), "invalid reply: stopped by the service"),
        (ModelResponse(thinking="let me see", finish_reason="length"), "thinking reached the token limit"),
        (ModelResponse("<think>it may be a cat"), "invalid reply: empty"),
        (RawResponse(b"<html>Sign in to the Wi-Fi</html>"), "Sign in to the Wi-Fi"),
        (RawResponse(b"\xff\xfe\x00"), "reading the reply"),
        (RawResponse([]), "reading the reply"),
        (RawResponse({"choices": 3, "content": 3, "candidates": 3}), "reading the reply"),
        (RawResponse(b"", 307, {"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
def test_invalid_reply_falls_back(start_backend, fake_server, reply, expected_cause):
    outcome = query(first=start_backend(reply)[1], second=fake_server("a cat").make_channel_config())
    assert (outcome.answer.channel, len(outcome.attempts)) == ("second", 2)
    assert expected_cause in outcome.attempts[0].outcome


def test_truncated_reply_is_flagged(start_backend):
    assert query(primary=start_backend(ModelResponse("a c", finish_reason="length"))[1]).answer.reply.is_truncated


def test_rejected_schema_is_removed(start_backend):
    server, channel_config = start_backend(ErrorResponse(400, "This response_format type is unavailable now"), "a cat")
    assert query(primary=channel_config, schema=SCHEMA).answer.value == "a cat"
    assert [b'"seen"' in request.raw_body for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    "failure",
    [
        ErrorResponse(429, extra_fields={"code": "insufficient_quota"}),
        ErrorResponse(429, extra_fields={"code": "1113"}),
        ErrorResponse(
            429, extra_fields={"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}
        ),
        ErrorResponse(429, "Quota exceeded, limit: 0, model: x"),
        ErrorResponse(429, headers={"Retry-After": "3600"}),
        ErrorResponse(503, headers={"x-should-retry": "false"}),
        ErrorResponse(500, "image input is not supported - hint: provide the mmproj"),
        ErrorResponse(400, extra_fields={"details": [{"reason": "API_KEY_INVALID"}]}),
        RawResponse({"error": "'url' field must be base64"}, 400),
    ],
)
def test_permanent_failure_is_not_retried(fake_server, failure):
    assert len(query(primary=fake_server(failure).make_channel_config()).attempts) == 1


@pytest.mark.parametrize(
    ("reply_text", "expected_text"),
    [
        ("<think>a dog?</think>\n\na cat", "a cat"),
        ("a dog?</think>\na cat", "a cat"),
        ("<|begin_of_box|>a cat<|end_of_box|>", "a cat"),
        ('{"text": "<think>x</think>"}', '{"text": "<think>x</think>"}'),
        ("The log shows <think>x</think>\nand more", "The log shows <think>x</think>\nand more"),
        ("It reads sk-abcdefghijkl.", "It reads sk-abcdefghijkl."),
        (f"Your key is {KEY}.", "Your key is [redacted]."),
    ],
)
def test_thinking_and_secrets_are_removed_from_the_answer(fake_server, reply_text, expected_text):
    assert query(primary=fake_server(reply_text).make_channel_config(key=KEY)).answer.value == expected_text


@pytest.mark.parametrize("base", ["/api/paas/v4", "/api/paas/v4/", "/api/paas/v4/chat/completions"])
def test_openai_request_format(fake_server, base):
    server = fake_server()
    query(
        primary=server.make_channel_config(base_url=server.url + base, key=KEY, extra_body={"top_k": 1}), schema=SCHEMA
    )
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/api/paas/v4/chat/completions", f"Bearer {KEY}")
    assert request.body.keys() == {"model", "messages", "response_format", "max_tokens", "top_k"}
    assert request.body["response_format"]["json_schema"]["schema"] == SCHEMA


def test_custom_base_url_inherits_preset_settings_but_not_the_key(fake_server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    server = fake_server()
    query(deepseek={"base_url": server.url}, schema=SCHEMA)
    (request,) = server.requests
    assert (request.body["model"], request.body["response_format"]) == ("deepseek-flash", {"type": "json_object"})
    assert "Authorization" not in request.headers


@pytest.mark.parametrize(
    ("preset", "parameter", "expected"),
    [("dashscope", "enable_thinking", False)]
    + [(preset, "thinking", {"type": "disabled"}) for preset in ("ark", "deepseek", "zhipu")],
)
def test_thinking_is_disabled_unless_the_model_requires_it(fake_server, preset, parameter, expected):
    server = fake_server(ErrorResponse(400, f"The value of the {parameter} parameter is restricted"), "a cat")
    assert query(**{preset: {"base_url": server.url}}).answer.value == "a cat"
    assert [request.body.get(parameter) for request in server.requests] == [expected, None]


def test_thinking_error_without_the_parameter_is_not_retried(fake_server):
    assert (
        len(query(primary=fake_server(ErrorResponse(400, "thinking is unsupported")).make_channel_config()).attempts)
        == 1
    )


@pytest.mark.parametrize(
    ("preset", "response", "expected_remedy"),
    [
        ("ollama", ErrorResponse(400, "the input length exceeds the context length"), "OLLAMA_CONTEXT_LENGTH"),
        ("ollama", ErrorResponse(500, "prompt too long"), "OLLAMA_CONTEXT_LENGTH"),
        ("ollama", ModelResponse("", finish_reason="length"), "OLLAMA_CONTEXT_LENGTH"),
        ("ollama", ErrorResponse(404, "model not found"), "`ollama pull qwen3-vl:8b-instruct`"),
        ("llamacpp", ErrorResponse(400, "the request exceeds the available context size"), "--ctx-size"),
        ("openai", ErrorResponse(400, extra_fields={"code": "context_length_exceeded"}), "`max_pixels`"),
    ],
)
def test_context_and_model_errors_name_the_remedy(fake_server, preset, response, expected_remedy):
    outcome = query(**{preset: {"base_url": fake_server(response).url}})
    assert expected_remedy in outcome.error.remedy
    assert len(outcome.attempts) == 1


def test_official_anthropic_api_gets_a_bearer_token_only():
    headers = anthropic.build_headers("https://api.anthropic.com", KEY)
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert "x-api-key" not in headers


def test_genlang_request_format(fake_server):
    server = fake_server()
    thinking = {"thinkingConfig": {"thinkingLevel": "LOW"}}
    query(
        primary=server.make_channel_config("genlang", key=KEY, extra_body={"generationConfig": thinking}), schema=SCHEMA
    )
    (request,) = server.requests
    assert (request.path, request.headers["x-goog-api-key"]) == ("/v1beta/models/asked-model:generateContent", KEY)
    config = request.body["generationConfig"]
    assert config.keys() == {"responseMimeType", "responseJsonSchema", "thinkingConfig"}
    assert config["responseJsonSchema"]["properties"]["seen"] == {
        "type": "array",
        "maxItems": 3,
        "items": {"type": "string"},
    }


def test_blocked_gemini_prompt(fake_server):
    server = fake_server(RawResponse({"promptFeedback": {"blockReason": "IMAGE_SAFETY"}}))
    assert "IMAGE_SAFETY" in query(primary=server.make_channel_config("genlang")).error.cause


def test_anthropic_request_format(fake_server):
    server = fake_server()
    query(primary=server.make_channel_config("anthropic", key=KEY), schema=SCHEMA)
    (request,) = server.requests
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert request.body.keys() == {"model", "max_tokens", "messages", "output_config"}
    assert b"maxItems" not in request.raw_body


def test_aicode_reuses_its_session(fake_server):
    server = fake_server("a cat", ErrorResponse(403, f"bad {ACCESS_TOKEN}"))
    channel_config = server.make_channel_config("aicode", refresh_token="1//a&b=c")
    query(primary=channel_config)
    assert query(primary=channel_config).error.cause == "primary: HTTP 403: bad [redacted]"
    token, _ = server.auth_requests
    assert parse_qs(token.raw_body.decode())["refresh_token"] == ["1//a&b=c"]
    request = server.requests[0]
    assert (request.body["model"], request.body["project"]) == ("asked-model", "their-project")
    assert request.headers["Authorization"] == f"Bearer {ACCESS_TOKEN}"


def test_aicode_sends_no_image_without_a_plan(fake_server):
    server = fake_server()
    server.account_response = RawResponse({"ineligibleTiers": [{"reasonMessage": "Not for this account."}]})
    assert (
        query(primary=server.make_channel_config("aicode")).error.cause == "primary: signing in: Not for this account."
    )
    server.token_response = RawResponse({"error": "invalid_grant"}, 400)
    assert "refresh_token" in query(primary=server.make_channel_config("aicode")).error.remedy
    assert not server.requests
