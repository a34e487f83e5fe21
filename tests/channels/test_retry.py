import logging
import re
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from email.utils import formatdate

import pytest

from dsh_vision.channels import (
    ChannelError,
    InvalidReplyError,
    Question,
    get_setup_hint,
    query_channels,
    resolve_targets,
    retry,
)
from dsh_vision.channels.presets import PRESETS
from dsh_vision.config import Config
from dsh_vision.errors import ConfigError, UsageError
from dsh_vision.polling import Deadline
from tests.channels.helpers import KEY, query
from tests.fake_server import SLOW_BODY, STALL, ErrorResponse
from tests.waiting import WAIT_TIMEOUT_SECONDS

RETRY_INFO = {"details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34.5s"}]}


@pytest.fixture
def retry_delays(monkeypatch):
    """Record retry delays longer than a second, without sleeping."""
    delays = []
    monkeypatch.setattr(
        Deadline, "sleep", lambda _, timeout_seconds: delays.append(timeout_seconds) if timeout_seconds > 1 else None
    )
    return delays


@pytest.mark.parametrize(
    "rate_limited",
    [
        ErrorResponse(429, headers={"Retry-After": "35"}),
        ErrorResponse(429, headers={"Retry-After": "1", "retry-after-ms": "35000"}),
        lambda _: ErrorResponse(503, headers={"Retry-After": formatdate(time.time() + 35, usegmt=True)}),
        ErrorResponse(429, extra_fields=RETRY_INFO),
        ErrorResponse(429, "Please retry in 34500ms."),
        ErrorResponse(429, "Rate limit reached. Please try again in 34.5s."),
        ErrorResponse(402, headers={"Retry-After": "35"}),
    ],
)
def test_retry_delay_follows_the_response(fake_server, retry_delays, rate_limited):
    assert (
        query(primary=fake_server(rate_limited, "a cat").make_channel_config(), timeout_seconds=100).answer.value
        == "a cat"
    )
    (delay_seconds,) = retry_delays
    assert 15 < delay_seconds <= 35  # minus the time elapsed since the response


def test_dashscope_token_rate_limit_is_retried(fake_server, retry_delays):
    message = "You exceeded your current quota. See: https://help.aliyun.com/zh/model-studio/error-code#token-limit"
    server = fake_server(ErrorResponse(429, message, extra_fields={"code": "insufficient_quota"}), "a cat")
    assert query(dashscope={"base_url": server.url}).answer.value == "a cat"
    assert len(retry_delays) == 1


def test_no_backoff_with_a_ready_fallback_or_past_the_deadline(fake_server, retry_delays):
    rate_limited = fake_server(ErrorResponse(429, extra_fields=RETRY_INFO)).make_channel_config()
    assert (
        query(first=rate_limited, second=fake_server().make_channel_config(), timeout_seconds=100).answer.channel
        == "second"
    )
    assert "Try again in 34 s" in query(first=rate_limited, timeout_seconds=30).error.remedy
    assert retry_delays == []


def test_retry_follows_untried_channels(fake_server):
    outcome = query(
        a=fake_server(ErrorResponse(503), "a cat").make_channel_config(),
        b=fake_server(ErrorResponse(401)).make_channel_config(),
        c=fake_server("").make_channel_config(),
    )
    assert [attempt.channel for attempt in outcome.attempts] == ["a", "b", "c", "a"]


def test_stalled_channel_leaves_time_for_fallback(fake_server, monkeypatch):
    monkeypatch.setattr(retry, "_ATTEMPT_TIME_RATIO", 0.001)
    outcome = query(first=fake_server(STALL).make_channel_config(), second=fake_server().make_channel_config())
    assert outcome.attempts[0].outcome.endswith("timed out")
    assert outcome.answer.channel == "second"


def test_channel_timeout_setting_ends_a_stall(fake_server):
    outcome = query(
        first=fake_server(STALL).make_channel_config(timeout=0.1),
        second=fake_server().make_channel_config(),
        timeout_seconds=600,
    )
    assert outcome.answer.channel == "second"


@pytest.mark.parametrize("response", [SLOW_BODY, ErrorResponse(429, headers={"Retry-After": "50"})])
def test_cancellation_ends_a_request_or_backoff_without_retry(fake_server, response):
    server = fake_server(response)

    def raise_if_cancelled():
        if server.requests:
            raise CancelledError

    targets = resolve_targets(Config(order=["primary"], channels={"primary": server.make_channel_config()}))
    deadline = Deadline(time.monotonic() + WAIT_TIMEOUT_SECONDS, raise_if_cancelled)
    with pytest.raises(CancelledError):
        query_channels(targets, Question(text="What is it?", images=[]), deadline, str)
    assert len(server.requests) == 1
    assert response is not SLOW_BODY or server.client_disconnected.wait(WAIT_TIMEOUT_SECONDS)


def test_log_has_no_key_prompt_or_image(fake_server, caplog):
    caplog.set_level(logging.DEBUG, "dsh_vision")
    server = fake_server(lambda request: ErrorResponse(503, f"{KEY} {request.raw_body.decode()}"), "private answer")
    query(primary=server.make_channel_config(key=KEY, base_url=f"{server.url}/v1?key={KEY}"), text="private question")
    sending, failed, _, answered = caplog.messages
    assert re.fullmatch(r"primary: sending 1 image\(s\), \d+ bytes, timeout [\d.]+ s", sending)
    assert (failed, answered) == ("primary: failed (HTTP 503), retry=True", "primary: answered, tokens in=11 out=7")


def test_rejected_reply_records_token_usage(fake_server):
    def parse_reply(_):
        raise InvalidReplyError("repetition loop")

    outcome = query(
        a=fake_server().make_channel_config(),
        b=fake_server(ErrorResponse(404, "no model")).make_channel_config(),
        parse_reply=parse_reply,
    )
    assert outcome.error.cause == "a: invalid reply: repetition loop; b: HTTP 404: no model"
    assert outcome.attempts[0].output_tokens == 7


@pytest.mark.parametrize("padding", range(370, 400, 6))
def test_truncated_error_has_no_key_prefix(fake_server, padding):
    outcome = query(primary=fake_server(ErrorResponse(401, "x" * padding + KEY)).make_channel_config(key=KEY))
    assert KEY[:4] not in str(outcome.error)


@pytest.mark.parametrize(
    ("channel_config", "cause"), [({"key_env": "MY_KEY"}, "MY_KEY is not set"), ({"key": "密钥 abc"}, "non-ASCII")]
)
def test_missing_or_invalid_key_sends_nothing(fake_server, channel_config, cause):
    server = fake_server()
    assert cause in query(primary=server.make_channel_config(**channel_config)).error.cause
    assert not server.requests


def test_target_resolution(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    assert resolve_targets(Config()) == []
    assert "dshv channel add deepseek" in get_setup_hint()
    config = Config(order=["ollama", "deepseek"])
    assert [(t.name, t.model) for t in resolve_targets(config, model="m")] == [
        ("ollama", "m"),
        ("deepseek", "deepseek-flash"),
    ]
    assert [target.name for target in resolve_targets(config, "zhipu")] == ["zhipu"]
    assert resolve_targets(config, "local") == []
    with pytest.raises(UsageError, match="deepseek"):
        resolve_targets(config, "deepsek")


def test_gateway_key_is_not_sent_to_the_vendor(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (target,) = resolve_targets(Config(), "openai")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.openai.com/v1/")
    assert target.get_validated_key() == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.invalid/v1")
    with pytest.raises(ChannelError, match="belongs to OPENAI_BASE_URL"):
        target.get_validated_key()


def test_every_preset_but_aicode_needs_no_table():
    assert len(resolve_targets(Config(order=[name for name in PRESETS if name != "aicode"]))) == len(PRESETS) - 1
    with pytest.raises(ConfigError, match="client_id"):
        resolve_targets(Config(), "aicode")


@pytest.mark.parametrize(
    ("channel_config", "expected_setting"),
    [
        ({"type": "openai", "baseurl": "x"}, "baseurl"),
        ({"type": "opnai"}, "type"),
        ({"model": "m"}, "type"),
        ({"type": "openai"}, "base_url"),
        ({"type": "openai", "base_url": "localhost:8080"}, "base_url"),
        ({"type": "openai", "base_url": "http://[oops"}, "base_url"),
        ({"type": "ide", "exe": "x", "key": KEY}, "key"),
        ({"preset": "olama"}, "preset"),
        ({"preset": "ollama", "timeout": "long"}, "timeout"),
        ({"type": "antigravity", "project": "../x"}, "project"),
    ],
)
def test_config_error_names_the_setting(channel_config, expected_setting):
    with pytest.raises(ConfigError) as caught:
        resolve_targets(Config(order=["primary"], channels={"primary": channel_config}))
    assert expected_setting in caught.value.cause.partition("[channels.primary]")[2]
    assert KEY not in str(caught.value)


def test_resolution_imports_no_expensive_modules():
    code = "import sys, dsh_vision.channels as c, dsh_vision as d; c.resolve_targets(d.Config(), 'ark')"
    code += "; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"httpx", "PIL", "numpy", "cv2", "tomlkit"} & {*loaded}
