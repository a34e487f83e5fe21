"""Resolve channel names to validated settings. This runs on cache hits, so it imports nothing expensive."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from dsh_vision.channels.presets import KEY_ALIASES, PRESETS, URL_VARIABLES
from dsh_vision.channels.transport import bridge_client
from dsh_vision.channels.types import ChannelError
from dsh_vision.config import ChannelSettings, Config, decode_path, get_config_path
from dsh_vision.errors import ConfigError, UsageError
from dsh_vision.evidence import AUTO, LOCAL

_URL_PATTERN = r"https?://([^\s/@\[\]]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?([/?]\S*)?"
_COMMON_SETTINGS = {"type", "preset", "model", "timeout", "max_side", "max_pixels", "max_image_bytes"}
_HTTP_SETTINGS = {"base_url", "json", "headers", "extra_body"}
_API_KEY_SETTINGS = _HTTP_SETTINGS | {"key", "key_env"}
_OAUTH_SETTINGS = {"client_id", "client_secret", "refresh_token"}
_CACHE_EXCLUDED_SETTINGS = {"timeout", "key", "key_env", "headers", *_OAUTH_SETTINGS}  # cannot affect an answer

# Channel type -> (allowed settings, required settings).
_SETTINGS_BY_TYPE: dict[str, tuple[set[str], set[str]]] = {
    "openai": (_API_KEY_SETTINGS, {"base_url"}),
    "genlang": (_API_KEY_SETTINGS, {"base_url", "model"}),
    "anthropic": (_API_KEY_SETTINGS, {"base_url", "model"}),
    "aicode": (_HTTP_SETTINGS | _OAUTH_SETTINGS | {"token_url", "project"}, _OAUTH_SETTINGS),
    "ide": ({"exe", "args", "image_ref", "env"}, {"exe"}),
    "antigravity": ({"exe", "project", "workspace", "app_dir"}, set()),
    "web": (set(), set()),
}


class Target(msgspec.Struct, frozen=True):
    """A resolved channel. `settings` is its table merged over its preset; `curl_path` is the top-level setting."""

    name: str
    settings: ChannelSettings
    curl_path: Path | None = None

    @property
    def model(self) -> str:
        """The requested model, or "" if the server or program selects it."""
        return self.settings.model

    @property
    def identity(self) -> str:
        """A cache key component that covers every setting that can affect an answer."""
        settings = msgspec.to_builtins(self.settings, enc_hook=str, order="sorted")
        return repr((self.name, {key: value for key, value in settings.items() if key not in _CACHE_EXCLUDED_SETTINGS}))

    @property
    def key(self) -> str:
        return self.settings.key.strip() or get_environment_key(self.settings.key_env)

    def get_validated_key(self) -> str:
        """Return the key to send, or "" if none is needed. Raise `ChannelError` if it is missing or unusable."""
        settings, add_command = self.settings, f"dshv channel add {self.name}"
        if settings.key_env and not self.key:
            remedy = f"Set it, or save the key with `{add_command} --save-key`: DSH removes keys from the environment."
            raise ChannelError(f"looking for the key: {settings.key_env} is not set", remedy)
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ChannelError("looking for the key: it contains whitespace or a non-ASCII character", "Copy it again.")
        preset = PRESETS.get(settings.preset or "", {})
        uses_preset_endpoint = (settings.key_env, settings.base_url) == (preset.get("key_env"), preset.get("base_url"))
        if uses_preset_endpoint and not settings.key and get_environment_base_url(settings.preset):
            cause = f"looking for the key: {settings.key_env} belongs to {URL_VARIABLES[str(settings.preset)]}"
            raise ChannelError(
                cause, f"`{add_command}` uses both; with --key-stdin it saves a key for {settings.base_url}."
            )
        return self.key


def resolve_targets(config: Config, channel: str = AUTO, model: str | None = None) -> list[Target]:
    """Return the channels to try: none for `local`, the config's `order` for `auto`, else the named one alone.

    Model names are specific to a service, so under `auto`, `model` applies only to the first channel.
    Raises UsageError for an unknown `channel`, and ConfigError for invalid settings.
    """
    if channel == LOCAL:
        return []
    if channel == AUTO:
        names = list(dict.fromkeys(name for name in _get_order(config) if name != LOCAL))
        for name in names:
            if not _is_known_channel(config, name):
                raise ConfigError(
                    f"{get_config_path()}: `order` names no such channel: {name}", _format_channel_choices(config)
                )
    elif _is_known_channel(config, channel):
        names = [channel]
    else:
        raise UsageError(f"There is no channel named {channel}.", _format_channel_choices(config))
    tables = [config.channels.get(name, {}) for name in names]
    if model and tables:
        tables[0] = tables[0] | {"model": model}
    return [make_target(name, table, config.curl_path) for name, table in zip(names, tables, strict=True)]


def _get_order(config: Config) -> list[str]:
    """Return `config.order`. If it is unset, a running bridge enables the `web` channel."""
    if config.order is not None:
        return config.order
    return ["web"] if bridge_client.has_driver() else []


def make_target(name: str, table: dict[str, Any], curl_path: Path | None = None) -> Target:
    """Merge a `[channels.NAME]` table over its preset, and validate the result."""

    def make_error(cause: str, remedy: str = "Correct the file; docs/channels.md lists the settings.") -> ConfigError:
        return ConfigError(f"{get_config_path()}: [channels.{name}]: {cause}", remedy)

    try:
        explicit = msgspec.convert(table, ChannelSettings, dec_hook=decode_path)
    except msgspec.ValidationError as error:
        raise make_error(str(error)) from error
    if explicit.preset is not None and explicit.preset not in PRESETS:
        raise make_error(f"`preset` cannot be {explicit.preset}", f"The presets are {', '.join(PRESETS)}.")
    settings = msgspec.convert(_get_preset_settings(name, explicit) | table, ChannelSettings, dec_hook=decode_path)
    if settings.type is None:
        raise make_error("`type` is missing", f"Set it to one of {', '.join(_SETTINGS_BY_TYPE)}, or set `preset`.")
    allowed, required = _SETTINGS_BY_TYPE[settings.type]
    if unexpected := sorted(table.keys() - allowed - _COMMON_SETTINGS):
        raise make_error(
            f"type {settings.type} does not accept `{unexpected[0]}`",
            f"It accepts {', '.join(sorted(allowed | _COMMON_SETTINGS))}.",
        )
    if missing := [key for key in sorted(required) if not getattr(settings, key)]:
        raise make_error(f"needs `{'`, `'.join(missing)}`", "Set it up with `dshv channel add`; see docs/channels.md.")
    for key in "base_url", "token_url":
        if key in table and not re.fullmatch(_URL_PATTERN, table[key]):
            raise make_error(f"`{key}` is not an http:// or https:// URL")
    return Target(name, settings, curl_path)


def _get_preset_settings(name: str, explicit: ChannelSettings) -> dict[str, Any]:
    """Return the inherited settings. The preset is selected by `preset`, then by `name`, then by `type`."""
    candidates = [explicit.preset, name, None if explicit.type == "openai" else explicit.type]
    preset = next((c for c in candidates if c in PRESETS and explicit.type in (None, PRESETS[c]["type"])), None)
    if preset is None:
        return {}
    inherited = PRESETS[preset] | {"preset": preset}
    if explicit.base_url and explicit.base_url.rstrip("/") != inherited.get("base_url"):
        inherited.pop("key_env", None)  # a vendor's key is never sent to another URL by default
    return inherited


def get_environment_key(variable: str) -> str:
    return (os.environ.get(variable) or os.environ.get(KEY_ALIASES.get(variable, ""), "")).strip() if variable else ""


def get_environment_base_url(preset: str | None) -> str:
    """Return the URL in `preset`'s base URL variable if its host differs from the preset's, otherwise ""."""
    if preset not in URL_VARIABLES:
        return ""
    base_url = os.environ.get(URL_VARIABLES[preset], "").strip()
    return "" if base_url.split("/")[2:3] == PRESETS[preset]["base_url"].split("/")[2:3] else base_url


def find_presets_with_keys() -> list[str]:
    """Return the presets whose key variable is set."""
    return [name for name, preset in PRESETS.items() if get_environment_key(preset.get("key_env", ""))]


def get_setup_hint() -> str:
    """Return a hint for a user with no channel. A key in the environment enables nothing, but is suggested."""
    if presets := find_presets_with_keys():
        name = presets[0]
        return f"A key for {name} is in the environment: `dshv channel add {name}` lets dshv send images there."
    return "Add a vision model with `dshv channel add NAME`; `dshv channel list` shows the names."


def _is_known_channel(config: Config, name: str) -> bool:
    return name in config.channels or name in PRESETS


def _format_channel_choices(config: Config) -> str:
    return f"The channels are {', '.join(dict.fromkeys([AUTO, LOCAL, *config.channels, *PRESETS]))}."
