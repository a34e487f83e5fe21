"""Redact secrets from the output of services and programs."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote

from dsh_vision.channels.targets import Target

PLACEHOLDER = "[redacted]"

_MIN_SECRET_CHARACTERS = 8  # shorter keys are placeholders for local servers and occur in ordinary text
_SECRET_NAME_PATTERN = r"(?i)key|token|secret|passw|auth(?!or\b)|credential|cookie"
_JSON_SECRET_PATTERN = r'(?i)(?:key|token|secret)": *"([^"]+)"'
_KEY_FORMAT_PATTERN = (
    r"\b(?:sk-|AIza|ya29\.|GOCSPX-|1//)[\w.*-]{8,}"
    r"|(?<=[Bb]earer )[\w.~+/=-]{16,}"
    r"|(?<=://)[^\s/@]+(?=@)"
    r"|(?:(?<=[?&]key=)|(?<=_key=)|(?<=token=))[^\s&\"']+"
)

_registered_secrets: set[str] = set()


def register_secret(secret: str) -> str:
    """Register a `secret` obtained at run time, such as an access token, for redaction, and return it."""
    _registered_secrets.add(secret)
    return secret


def redact_answer(text: str, target: Target) -> str:
    """Redact only `target`'s known secrets: other key-like strings in an answer may be text from the image."""
    settings = target.settings
    named_secrets = [
        value for name, value in (settings.headers | settings.env).items() if re.search(_SECRET_NAME_PATTERN, name)
    ]
    return _replace_secrets(
        text, [target.key, settings.client_secret, settings.refresh_token, *named_secrets, *_registered_secrets]
    )


def redact_message(message: str, target: Target) -> str:
    """Redact `target`'s secrets, secrets in the environment, and every string that matches a known key format."""
    inherited = [value for name, value in os.environ.items() if re.search(r"(?i)(key|token|secret|password)$", name)]
    nested = re.findall(_JSON_SECRET_PATTERN, " ".join([*os.environ.values(), *target.settings.env.values()]))
    return re.sub(
        _KEY_FORMAT_PATTERN, PLACEHOLDER, _replace_secrets(redact_answer(message, target), inherited + nested)
    )


def _replace_secrets(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _MIN_SECRET_CHARACTERS:
            for encoded_secret in secret, quote(secret, safe=""), secret.replace("/", "\\/"):
                text = text.replace(encoded_secret, PLACEHOLDER)
    return text
