"""The chat page's URL, timeouts and selectors: the packaged doubao.toml, merged with the user's overrides."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from dsh_vision.channels.transport.bridge_client import DriverState
from dsh_vision.config import get_config_path
from dsh_vision.errors import ConfigError

Seconds = Annotated[float, msgspec.Meta(gt=0, le=3600)]


class SiteConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: Annotated[str, msgspec.Meta(pattern="^https?://")]
    step_timeout_seconds: Seconds = msgspec.field(name="patience")
    idle_timeout_seconds: Seconds = msgspec.field(name="quiet")
    selectors: dict[str, list[str]]


class BlockingState(msgspec.Struct, frozen=True):
    """A page state that only the user may resolve. The selector list named `selector_name` detects it."""

    selector_name: str
    cause: str
    remedy: str

    @property
    def message(self) -> str:
        return f"{self.cause}. {self.remedy}"


BLOCKING_STATES: dict[DriverState, BlockingState] = {
    "captcha": BlockingState("captcha", "Doubao shows a captcha", "Solve it yourself in the bridge's window."),
    "logged-out": BlockingState(
        "logged_out",
        "Doubao is logged out",
        "Log in in the bridge's window, or stop the bridge and run `dshv bridge login`.",
    ),
    "agent-mode": BlockingState(
        "agent_mode", "Doubao is in its agent mode", "Switch it to 对话 in the bridge's window."
    ),
}


def get_override_path() -> Path:
    return get_config_path().with_name("doubao.toml")


def load_site_config() -> SiteConfig:
    """Load the config. Each selector list in the user's file replaces the default list of the same name."""
    defaults = msgspec.toml.decode(Path(__file__).with_name("doubao.toml").read_bytes())
    path, default_selectors = get_override_path(), defaults["selectors"]
    remedy = f"Correct the file. Its [selectors] are lists named {', '.join(default_selectors)}."
    try:
        overrides = msgspec.toml.decode(path.read_text("utf-8-sig")) if path.exists() else {}
        selectors = msgspec.convert(overrides.get("selectors", {}), dict[str, Any])
        if unknown_names := selectors.keys() - default_selectors.keys():
            raise ConfigError(f"{path}: unknown selector name {min(unknown_names)}", remedy)
        return msgspec.convert(defaults | overrides | {"selectors": default_selectors | selectors}, SiteConfig)
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
    except (OSError, msgspec.DecodeError) as error:
        raise ConfigError(f"{path}: {error}", remedy) from error
