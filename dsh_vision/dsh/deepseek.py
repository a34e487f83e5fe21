"""Configure the `deepseek` channel from the API key and base URL that DSH uses."""

import os
from pathlib import Path

from dsh_vision.channels import config_editor
from dsh_vision.channels.presets import PRESETS
from dsh_vision.config import load_config
from dsh_vision.dsh.installer import load_patch_files
from dsh_vision.dsh.yaml_editor import YamlFile, get_child, get_scalar

CHANNEL_NAME = "deepseek"

_KEY_VARIABLE = "DEEPSEEK_API_KEY"
_ROW_ID = "llm-deepseek"


def is_channel_configured() -> bool:
    return CHANNEL_NAME in load_config().channel_names


def find_api_key(dsh_home: Path) -> str:
    """Return the key that DSH would use: from the environment, else from its credentials file, else empty."""
    if key := os.environ.get(_KEY_VARIABLE, "").strip():
        return key
    credentials = YamlFile(dsh_home / ".credentials.yaml").root
    return get_scalar(get_child(credentials, "refs") or credentials, _KEY_VARIABLE).strip()


def find_base_url(dsh_home: Path) -> str:
    """Return the URL that DSH sends the key to, so that a gateway's key is never sent to DeepSeek."""
    configs = [get_child(row, "config") for patch in load_patch_files(dsh_home) for row in patch.find_rows(_ROW_ID)]
    configs.append(get_child(YamlFile(dsh_home / "settings.yaml").root, _ROW_ID))
    candidates = [os.environ.get("DEEPSEEK_BASE_URL", ""), *(get_scalar(config, "baseURL") for config in configs)]
    url: str = next(filter(None, reversed(candidates)), PRESETS[CHANNEL_NAME]["base_url"])
    return url.rstrip("/").removesuffix("/anthropic")  # DSH uses the Anthropic endpoint, dshv the OpenAI one


def add_channel(api_key: str, base_url: str) -> None:
    url_override = {} if base_url == PRESETS[CHANNEL_NAME]["base_url"] else {"base_url": base_url}
    config_editor.add_channel(CHANNEL_NAME, {"key": api_key} | url_override)
