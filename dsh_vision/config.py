"""The user's settings. They come from the user's config file, never from the project."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from dsh_vision.errors import ConfigError

ChannelType = Literal["openai", "genlang", "anthropic", "ide", "antigravity", "aicode", "web"]
JsonMode = Literal["schema", "object", "prompt"]
Positive = Annotated[int, msgspec.Meta(gt=0)]

_BACKSLASH_ADVICE = "Put a Windows path in single quotes"


class ChannelSettings(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A `[channels.NAME]` table, or a preset. Each setting is described in docs/channels.md."""

    type: ChannelType | None = None
    preset: str | None = None
    model: str = ""
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] | None = None
    max_side: Positive = 8000
    max_pixels: Positive = 4_200_000
    max_image_bytes: Annotated[int, msgspec.Meta(ge=10_000)] = 3_700_000  # 5 MB once in base64
    # Services
    base_url: str = ""
    key: str = ""
    key_env: str = ""
    json: JsonMode = "schema"
    headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}
    # Programs
    exe: str = ""
    args: str | list[str] | None = None
    image_ref: str = "{path}"
    env: dict[str, str] = {}
    # Antigravity and Code Assist
    project: Annotated[str, msgspec.Meta(pattern=r"^[\w.:-]*$")] = ""
    workspace: Path | None = None
    app_dir: Path | None = None
    client_id: str = ""
    client_secret: str = ""
    refresh_token: str = ""
    token_url: str = ""

    def __repr__(self) -> str:
        return f"ChannelSettings(type={self.type!r}, model={self.model!r}, ...)"  # the rest may be secret


class Config(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """Each setting is described in docs/configuration.md."""

    order: list[str] | None = None
    channels: dict[str, dict[str, Any]] = {}  # each is a ChannelSettings after merging with its preset
    allowed_image_dirs: list[Path] = []
    escalate_weak_text: bool = False
    models_dir: Path | None = None
    curl_path: Path | None = None
    keep_images_mb: Annotated[int, msgspec.Meta(ge=0)] = 500

    @property
    def channel_names(self) -> list[str]:
        """The configured channels: those in `order`, then the other tables."""
        return list(dict.fromkeys([*(self.order or []), *self.channels]))


def expand_user(text: str) -> Path:
    """Expand `~`. `Path.expanduser` would raise for an unknown `~user` or a user without a home directory."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def get_dsh_home() -> Path:
    return expand_user(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").absolute()


def get_config_path() -> Path:
    if configured_path := os.environ.get("DSHV_CONFIG"):
        return expand_user(configured_path)
    import platformdirs

    return platformdirs.user_config_path("dshv", appauthor=False) / "config.toml"


def decode_path(_: type, value: str) -> Path:
    """Resolve relative to the config file, not the working directory, which a cloned repository controls."""
    if isinstance(value, str) and any(char < " " for char in value):  # TOML reads the \t in "C:\temp" as a tab
        raise ValueError(f"{value!r} has a control character. {_BACKSLASH_ADVICE}")
    return get_config_path().absolute().parent / expand_user(value)


def load_config() -> Config:
    """Return the settings in the config file, or the defaults if it does not exist."""
    path = get_config_path()
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=Config, dec_hook=decode_path)
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}", "Make it readable, or name another in DSHV_CONFIG.") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
    except msgspec.DecodeError as error:
        is_escape_error = "hex value" in str(error) or "Unescaped" in str(error)
        advice = _BACKSLASH_ADVICE if is_escape_error else f"Its settings are: {', '.join(Config.__struct_fields__)}"
        raise ConfigError(f"{path}: {error}", f"Correct the file. {advice}.") from error
