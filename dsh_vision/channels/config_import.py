"""Read settings written for other programs: the dsh-vision plugin's configuration, and Google's OAuth files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import Struct, field

from dsh_vision.channels.presets import PRESETS
from dsh_vision.channels.transport.bridge_client import DEFAULT_PORT
from dsh_vision.config import get_dsh_home
from dsh_vision.errors import ConfigError
from dsh_vision.evidence import AUTO

type ChannelTables = dict[str, dict[str, Any]]

_PATCH_FILE_NAME = "cordis.patch.yml"
_OVERRIDES_FILE_NAME = "dsh-vision.json"
_PLUGIN_ROW_ID = "vision"
_PLUGIN_PACKAGES = ("dsh-vision", "dsh-vision-web")
_PLUGIN_DEFAULT_MODEL = "gemini-3.7-flash"
_KEY_SETTINGS = ("genlangKey", "cockpitKey")
_ENVIRONMENT_EXPRESSION_PATTERN = r"process\.env\.(\w+)"


class _IdeCliSettings(Struct, rename="camel"):
    enabled: bool = False
    exe: str = ""
    args_template: str = "-p {prompt}"
    image_ref_template: str = ""
    timeout_ms: float = 0


class _WebChannelSettings(Struct, rename="camel"):
    enabled: bool = True
    queue_port: int = DEFAULT_PORT
    timeout_ms: float = 0


class PluginSettings(Struct, rename="camel"):
    """The dsh-vision plugin's settings that have an equivalent in dshv."""

    default_channel: str = AUTO
    default_model: str = ""
    genlang_key: str = ""
    cockpit_base_url: str = ""
    cockpit_key: str = ""
    antigravity_workspace: str = ""
    antigravity_project_id: str = ""
    antigravity_ls_exe: str = ""
    antigravity_windows_home: str = ""
    antigravity_brain_dir: str = ""
    oauth_account: str = ""
    oauth_client_id: str = ""
    oauth_client_secret: str = ""
    allowed_image_dirs: list[str] = []
    curl_path: str = ""
    vision_upstreams: list[str] = []
    ide_cli: _IdeCliSettings = field(default_factory=_IdeCliSettings)
    web_channel: _WebChannelSettings = field(default_factory=_WebChannelSettings)
    # Derived from `!!js` values: the variable that each key is read from, and the settings that need evaluation.
    genlang_key_env: str = ""
    cockpit_key_env: str = ""
    unevaluated_settings: list[str] = []

    def build_channel_tables(self) -> ChannelTables:
        """Return the configured channels except `aicode`: the default channel, then the plugin's priority order."""
        model = {"model": self._get_custom_model()}
        tables: ChannelTables = {}
        if self.antigravity_workspace and self.antigravity_project_id:
            tables["antigravity"] = self._build_antigravity_table() | model
        if self.default_channel == "web" or (self.default_channel == AUTO and self.web_channel.enabled):
            tables["web"] = {"timeout": self.web_channel.timeout_ms / 1000}
        if self.genlang_key or self.genlang_key_env:
            tables["genlang"] = {"key": self.genlang_key, "key_env": self.genlang_key_env} | model
        if self.cockpit_key or self.cockpit_key_env:
            origin = self.cockpit_base_url.rstrip("/").removesuffix("/v1")
            credentials = {"key": self.cockpit_key, "key_env": self.cockpit_key_env}
            tables["cockpit"] = credentials | {"base_url": origin and f"{origin}/v1"} | model
        if self.ide_cli.enabled and self.ide_cli.exe:
            tables["ide"] = self._build_ide_table()
        names = sorted(tables, key=lambda name: name != self.default_channel)
        return {name: _remove_empty_values(tables[name]) for name in names}

    def build_aicode_table(self) -> dict[str, Any]:
        """Combine the OAuth client with the refresh token in the `oauth_account` file. Raises `ConfigError`."""
        client = {"client_id": self.oauth_client_id, "client_secret": self.oauth_client_secret}
        overrides = _remove_empty_values(client | {"model": self._get_custom_model()})
        return read_oauth_file(Path(self.oauth_account)) | overrides

    def is_automatic(self, name: str) -> bool:
        """Whether channel `name` belongs in `order`: the plugin's default channel and its fallback, never `aicode`."""
        if name == "aicode":
            return False
        return name in (self.default_channel, "genlang") or (self.default_channel == AUTO and name != "ide")

    def _get_custom_model(self) -> str:
        """Return "" for the plugin's own default, so that the preset's newer default applies."""
        return "" if self.default_model == _PLUGIN_DEFAULT_MODEL else self.default_model

    def _build_antigravity_table(self) -> dict[str, Any]:
        home, brain_directory = self.antigravity_windows_home, self.antigravity_brain_dir
        default_app_directory = home and str(Path(home, ".gemini", "antigravity"))
        return {
            "workspace": self.antigravity_workspace,
            "project": self.antigravity_project_id,
            "exe": self.antigravity_ls_exe,
            "app_dir": str(Path(brain_directory).parent) if brain_directory else default_app_directory,
        }

    def _build_ide_table(self) -> dict[str, Any]:
        cli = self.ide_cli
        table = {"exe": cli.exe, "timeout": cli.timeout_ms / 1000}
        # For the known agents, the plugin's arguments attach no image or leave every tool enabled.
        if PRESETS.get(name := Path(cli.exe).stem.lower(), {}).get("type") == "ide":
            return {"preset": name} | table
        return {"type": "ide"} | table | {"args": cli.args_template, "image_ref": cli.image_ref_template}


class _JsExpression(Struct):
    """A `!!js` scalar in a Cordis patch file. It is never evaluated."""

    source: str


class _PatchLoader(yaml.SafeLoader):
    pass


_PatchLoader.add_constructor("tag:yaml.org,2002:js", lambda _, node: _JsExpression(str(node.value)))


def load_plugin_settings(path: Path | None = None) -> PluginSettings | None:
    """Read the plugin's settings from `path`, a patch file or JSON file. Return None if there are none.

    Without `path`, read them from DSH's home as the plugin does: the last row's `config` in the order in which DSH
    applies its patch files, overridden by `dsh-vision.json`.
    """
    home = get_dsh_home()
    candidates = [*sorted(home.glob(f"profiles/*/{_PATCH_FILE_NAME}")), home / _PATCH_FILE_NAME]
    paths = [path] if path else [file for file in (*candidates, home / _OVERRIDES_FILE_NAME) if file.exists()]
    config: Any = None
    for file in paths:
        if file.suffix.lower() in (".yml", ".yaml"):
            for row in _iter_plugin_rows(_read_yaml(file)):
                config = row.get("config") or config or {}
                _convert_settings(config, file)  # attribute an invalid value to its own file
        else:
            config = (config or {}) | _read_json(file, dict[str, Any])
    return None if config is None else _convert_settings(config, paths[-1])


def read_oauth_file(path: Path) -> dict[str, str]:
    """Return the `client_id`, `client_secret` and `refresh_token` present in a Google client or token file."""
    data: Any = _read_json(path, object)
    data = data[0] if isinstance(data, list) and data else data
    data = data.get("installed") or data.get("web") or data if isinstance(data, dict) else None
    names = {name: name for name in ("client_id", "client_secret", "refresh_token")} | {"refreshToken": "refresh_token"}
    if not isinstance(data, dict) or not data.keys() & names:
        raise ConfigError(f"{path}: contains no client_id, client_secret or refresh_token", "Specify another file.")
    return {setting: data[key] for key, setting in names.items() if key in data}


def _iter_plugin_rows(rows: Any) -> Iterator[dict[str, Any]]:
    """Yield the rows that insert or patch the plugin. Other plugins also use the ID `vision`, so `name` decides."""
    for entry in rows if isinstance(rows, list) else []:
        inserted_rows = entry.get("insert") if isinstance(entry, dict) else None
        for row in inserted_rows if isinstance(inserted_rows, list) else [entry]:
            if isinstance(row, dict) and (
                row["name"] in _PLUGIN_PACKAGES if "name" in row else row.get("id") == _PLUGIN_ROW_ID
            ):
                yield row


def _convert_settings(config: Any, path: Path) -> PluginSettings:
    unevaluated_settings: list[str] = []

    def remove_expressions(mapping: dict[str, Any]) -> dict[str, Any]:
        literals: dict[str, Any] = {}
        for key, value in mapping.items():
            if not isinstance(value, _JsExpression):
                if value is not None:
                    literals[key] = remove_expressions(value) if isinstance(value, dict) else value
            elif key in _KEY_SETTINGS and (match := re.fullmatch(_ENVIRONMENT_EXPRESSION_PATTERN, value.source)):
                literals[f"{key}Env"] = match[1]
            else:
                unevaluated_settings.append(key)
        return literals

    try:
        settings = msgspec.convert(remove_expressions(config) if isinstance(config, dict) else config, PluginSettings)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path}: {error}", "Correct the plugin's settings in this file.") from error
    settings.unevaluated_settings = unevaluated_settings
    return settings


def _remove_empty_values(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.load(_read_text(path), _PatchLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)  # the exception's message quotes the line, which may hold a key
        location = f" at line {mark.line + 1}" if mark else ""
        raise ConfigError(f"{path}: not valid YAML{location}", "Correct the file.") from error


def _read_json[T](path: Path, value_type: type[T]) -> T:
    try:
        return msgspec.json.decode(_read_text(path), type=value_type)
    except msgspec.DecodeError as error:
        raise ConfigError(f"{path}: {error}", "Correct the file.") from error


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}", "Check the file's path.") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
