"""Edit the config file atomically, preserving comments and layout, and keep it readable only by its owner."""

import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tomlkit
from filelock import FileLock
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable, Table

from dsh_vision.atomic_write import write_atomically
from dsh_vision.channels.presets import PRESETS
from dsh_vision.channels.targets import Target, get_environment_base_url, make_target
from dsh_vision.config import get_config_path, load_config
from dsh_vision.errors import ConfigError, UsageError

_DELETED_LINE_MARKER = "dshv: dropped"


def add_channel(name: str, changes: dict[str, Any], *, first: bool = False, add_to_order: bool = True) -> Target:
    """Apply `changes` (None removes a setting) to channel `name`, and add it to `order` if `add_to_order`."""
    target = make_target(name, apply_changes(load_config().channels.get(name, {}), changes))

    def edit(document: dict[str, Any]) -> None:
        if add_to_order:
            order = document.setdefault("order", [])
            if first and name in order:
                order.remove(name)
            if name not in order:
                order.insert(0 if first else len(order), name)
        for key, value in changes.items():
            if value is not None:
                _get_or_create_table(document, name)[key] = _to_inline_table(value)
            elif key in document.get("channels", {}).get(name, {}):
                del _get_or_create_table(document, name)[key]

    _edit_config(edit)
    return target


def apply_changes(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in (table | changes).items() if value is not None}


def infer_changes(
    name: str, table: dict[str, Any], changes: dict[str, Any], *, has_explicit_key: bool
) -> dict[str, Any]:
    """Return the changes implied by `changes`. A saved key is removed when the URL or key variable changes."""
    after = apply_changes(table, changes)
    preset = after.get("preset", name)
    inferred: dict[str, Any] = {}
    if preset not in PRESETS and not after.keys() & {"type", "preset"}:
        if not after.keys() & {"base_url", "exe"}:
            raise UsageError(
                f"{name} is not a preset.", f"Pass --base-url or --exe, or use one of {', '.join(PRESETS)}."
            )
        inferred["type"] = "ide" if "exe" in after else "openai"
    if (
        (base_url := get_environment_base_url(preset))
        and not has_explicit_key
        and not after.keys() & {"base_url", "key", "key_env"}
    ):
        inferred |= {"base_url": base_url, "key_env": PRESETS[preset]["key_env"]}
    endpoint_changed = any(key in changes and changes[key] != table.get(key) for key in ("base_url", "preset"))
    if "key" in table and (endpoint_changed or "key_env" in changes):
        inferred["key"] = None
    return inferred


def remove_channel(name: str) -> None:
    """Remove channel `name` from `order` and delete its table, including any saved key."""

    def edit(document: dict[str, Any]) -> None:
        order, tables = document.get("order", []), document.get("channels", {})
        if name not in order and name not in tables:
            raise UsageError(f"{name} is not in the config.", "`dshv channel list` shows the configured channels.")
        while name in order:
            order.remove(name)
        table = tables.get(name)
        if isinstance(table, Table) and not table.is_super_table():
            # tomlkit attaches the next table's leading comments to this table, so remove only this one's lines.
            table.clear()
            table.comment(_DELETED_LINE_MARKER)
        elif table is not None:
            del tables[name]

    _edit_config(edit)


def add_allowed_directories(directories: list[str]) -> None:
    def edit(document: dict[str, Any]) -> None:
        allowed = document.setdefault("allowed_image_dirs", [])
        allowed.extend([directory for directory in directories if directory not in allowed])

    _edit_config(edit)


def set_option(key: str, value: str) -> None:
    """Set the top-level setting `key`."""
    _edit_config(lambda document: document.update({key: value}))


def _get_or_create_table(document: dict[str, Any], name: str) -> Any:
    tables = document.setdefault("channels", tomlkit.table(is_super_table=True))
    if name not in tables:
        tables[name] = tomlkit.inline_table() if isinstance(tables, InlineTable) else tomlkit.table()
    return document["channels"][name]


def _to_inline_table(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _edit_config(edit: Callable[[dict[str, Any]], None]) -> None:
    path = get_config_path().resolve()  # preserve a symbolic link
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            load_config()  # validates the file
            before = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
            after = _apply_edit(before.replace("\r\n", "\n"), edit)
            with write_atomically(path) as temporary_path:
                temporary_path.touch(0o600)
                with temporary_path.open("wb") as file:
                    file.write(after.replace("\n", "\r\n" if "\r\n" in before else "\n").encode())
                    file.flush()
                    os.fsync(file.fileno())
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}", "Make it writable, or set DSHV_CONFIG to another file."
        ) from error


def _apply_edit(text: str, edit: Callable[[dict[str, Any]], None]) -> str:
    """Apply `edit` to `text`, verified against plain data because tomlkit can misplace a table among dotted keys."""
    expected, document = tomllib.loads(text), tomlkit.parse(text)
    edit(expected)
    with suppress(tomllib.TOMLDecodeError, TOMLKitError):
        edit(document)
        text = "\n".join(
            line for line in tomlkit.dumps(document).split("\n") if not line.endswith(_DELETED_LINE_MARKER)
        )
        if {"channels": {}} | tomllib.loads(text) == {"channels": {}} | expected:
            return text
    remedy = "Give each channel a [channels.NAME] table, or make this change by hand."
    raise ConfigError(f"{get_config_path()}: dshv cannot safely edit this layout", remedy)
