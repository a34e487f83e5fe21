"""The saved Doubao login: the browser profile, and the marker file that records the user's consent to autostart."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_vision.atomic_write import write_atomically
from dsh_vision.channels.transport.bridge_client import get_state_directory
from dsh_vision.errors import ConfigError
from dsh_vision.store.location import create_private_directory, create_private_file

_SNAP_DATA_PATTERN = "snap/{}/common/dshv-bridge"  # relative to the home directory
_MAX_LAUNCHER_SCRIPT_BYTES = 16_384


class Login(msgspec.Struct, frozen=True):
    """`browser` is the executable that holds the login; another browser may be unable to read its profile."""

    browser: str


def load_login() -> Login | None:
    try:
        return msgspec.json.decode(_get_marker_path().read_bytes(), type=Login)
    except OSError, msgspec.DecodeError:
        return None


def save_login(login: Login) -> None:
    write_state_file(_get_marker_path(), login)


def revoke_login() -> None:
    _get_marker_path().unlink(missing_ok=True)


def delete_profiles() -> list[Path]:
    """Delete the bridge's browser profiles, which hold the session cookies, and return their paths."""
    directories = [get_state_directory(), *Path.home().glob(_SNAP_DATA_PATTERN.format("*"))]
    profiles = [directory / "profile" for directory in directories if (directory / "profile").exists()]
    for profile in profiles:
        shutil.rmtree(profile)
    return profiles


def get_browser_data_directory(executable: Path) -> Path:
    """Return the directory for the profile and uploads. A snap cannot access hidden directories in the home."""
    snap_name = _find_snap_name(executable)
    return Path.home() / _SNAP_DATA_PATTERN.format(snap_name) if snap_name else get_state_directory()


def write_state_file(path: Path, value: msgspec.Struct) -> None:
    """Write `value` as JSON, atomically and readable only by its owner."""
    try:
        create_private_directory(path.parent)
        with write_atomically(path) as temporary_path:
            create_private_file(temporary_path, msgspec.json.encode(value))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}", "Make its directory writable.") from error


def _get_marker_path() -> Path:
    return get_state_directory() / "login.json"


def _find_snap_name(executable: Path) -> str | None:
    """/snap/bin/NAME is a symlink to `snap`, and Ubuntu's chromium-browser is a script that executes that symlink."""
    if executable.resolve().name == "snap":
        return executable.name
    with suppress(OSError), executable.open("rb") as file:
        if match := re.match(rb"#!(?s:.*)\bexec /snap/bin/([\w-]+)", file.read(_MAX_LAUNCHER_SCRIPT_BYTES)):
            return match[1].decode()
    return None
