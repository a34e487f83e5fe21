"""Request and response handling shared by the JSON-over-HTTP backends."""

from typing import Any

import httpx
import msgspec

from dsh_vision.channels.backends.http_errors import classify_error
from dsh_vision.channels.targets import Target
from dsh_vision.channels.transport.http import send_post
from dsh_vision.channels.types import ChannelError
from dsh_vision.polling import Deadline

_MAX_EXCERPT_CHARACTERS = 2000


def post_json[T](
    target: Target, path: str, headers: dict[str, str], body: dict[str, Any], response_type: type[T], deadline: Deadline
) -> T:
    """POST `body` to `path` under the target's `base_url`, and decode the response as `response_type`."""
    settings = target.settings
    base_url, _, query = settings.base_url.partition("?")
    url = base_url.rstrip("/").removesuffix(path) + path + (query and f"?{query}")
    headers = {"Content-Type": "application/json"} | headers | settings.headers
    response = send_post(url, headers, msgspec.json.encode(body), deadline, target.curl_path)
    return decode_response(target, response, response_type)


def decode_response[T](target: Target, response: httpx.Response, response_type: type[T]) -> T:
    """Decode `response` as `response_type`. Raise `ChannelError` for an error status or an error in the body."""
    try:
        data = msgspec.json.decode(response.text)
    except msgspec.DecodeError, RecursionError:
        data = None
    if isinstance(data, list) and data:  # some Google routes wrap the error in an array
        data = data[0]
    error_body = data.get("error") if isinstance(data, dict) else None
    if error_body or not response.is_success:
        raise classify_error(target, response, error_body or data)
    try:
        return msgspec.convert(data, response_type, strict=False)
    except msgspec.ValidationError as error:
        cause = f"reading the reply: unexpected format ({error}): {response.text[:_MAX_EXCERPT_CHARACTERS]}"
        raise ChannelError(cause, "Check the channel's `type` and `base_url`, which often ends in /v1.") from error


def deep_merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    nested_keys = {key for key in overrides if isinstance(overrides[key], dict) and isinstance(base.get(key), dict)}
    return base | overrides | {key: deep_merge(base[key], overrides[key]) for key in nested_keys}


def remove_schema_keywords(schema: Any, *keywords: str) -> Any:
    """Remove `keywords` from a JSON schema recursively. A property with the same name as a keyword is retained."""
    if isinstance(schema, list):
        return [remove_schema_keywords(item, *keywords) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: remove_schema_keywords(value, *keywords)
        for key, value in schema.items()
        if key not in keywords or isinstance(value, dict)
    }
