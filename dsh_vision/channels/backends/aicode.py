"""Gemini Code Assist, with the user's OAuth client. Requests and responses wrap those of the Gemini API."""

import os
import time
import uuid
from urllib.parse import urlencode

from msgspec import Struct

from dsh_vision.channels.backends import json_api
from dsh_vision.channels.backends.genlang import GenerateContentResponse, build_request_body
from dsh_vision.channels.redaction import register_secret
from dsh_vision.channels.targets import Target
from dsh_vision.channels.transport.http import send_post
from dsh_vision.channels.types import ChannelError, EncodedImage, Question, Reply
from dsh_vision.polling import Deadline

_METADATA = {"ideType": "IDE_UNSPECIFIED", "platform": "PLATFORM_UNSPECIFIED", "pluginType": "GEMINI"}
_EXPIRY_MARGIN_SECONDS = 300


class _Token(Struct):
    access_token: str
    expires_in: float = 0


class _IneligibleTier(Struct, rename="camel"):
    reason_message: str = ""


class _Account(Struct, rename="camel"):
    current_tier: dict[str, object] | None = None
    cloudaicompanion_project: str | None = None
    ineligible_tiers: list[_IneligibleTier] = []


class _Envelope(Struct):
    response: GenerateContentResponse


class _Session(Struct):
    auth_headers: dict[str, str]
    project: str
    expires_at: float


_session_cache: dict[tuple[str, ...], _Session] = {}


def send_question(target: Target, question: Question, images: list[EncodedImage], deadline: Deadline) -> Reply:
    settings = target.settings
    account = (settings.base_url, settings.client_id, settings.refresh_token, settings.project)
    if account not in _session_cache or _session_cache[account].expires_at < time.time():
        _session_cache[account] = _create_session(target, deadline)
    session = _session_cache[account]
    body = {
        "model": target.model,
        "project": session.project,
        "user_prompt_id": str(uuid.uuid4()),
        "request": build_request_body(target, question, images),
    }
    return json_api.post_json(
        target, "/v1internal:generateContent", session.auth_headers, body, _Envelope, deadline
    ).response.to_reply()


def _create_session(target: Target, deadline: Deadline) -> _Session:
    settings = target.settings
    form = {name: getattr(settings, name) for name in ("client_id", "client_secret", "refresh_token")}
    content = urlencode(form | {"grant_type": "refresh_token"}).encode()
    try:
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        response = send_post(settings.token_url, headers, content, deadline, target.curl_path)
        if response.is_success:
            register_secret(response.text)  # a decoding error would otherwise quote the token
        token = json_api.decode_response(target, response, _Token)
        auth_headers = {"Authorization": f"Bearer {register_secret(token.access_token)}"}
        return _Session(
            auth_headers,
            _fetch_project(target, auth_headers, deadline),
            time.time() + token.expires_in - _EXPIRY_MARGIN_SECONDS,
        )
    except ChannelError as error:
        raise ChannelError(
            f"signing in: {error.cause}", error.remedy, retry_after_seconds=error.retry_after_seconds
        ) from error


def _fetch_project(target: Target, auth_headers: dict[str, str], deadline: Deadline) -> str:
    configured_project = target.settings.project or os.environ.get("GOOGLE_CLOUD_PROJECT", "")
    body: dict[str, object] = {"metadata": _METADATA}
    if configured_project:
        body = {
            "cloudaicompanionProject": configured_project,
            "metadata": _METADATA | {"duetProject": configured_project},
        }
    account = json_api.post_json(target, "/v1internal:loadCodeAssist", auth_headers, body, _Account, deadline)
    reasons = " ".join(tier.reason_message for tier in account.ineligible_tiers)
    if account.current_tier is None:  # dshv does not onboard, since that modifies the account
        raise ChannelError(reasons or "the account has no Code Assist plan", "Sign in once with Google's own client.")
    if not (project := account.cloudaicompanion_project or configured_project):
        raise ChannelError(reasons or "the account has no project", "Set the channel's `project`.")
    return project
