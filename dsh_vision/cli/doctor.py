"""`dshv doctor`: diagnose the installation without contacting any remote host.

A check is a function that yields findings, or raises a DshvError; add it to CHECKS.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import version
from platform import python_version
from typing import Annotated, Literal

import msgspec
import typer

from dsh_vision.channels import config_import, get_setup_hint, health, resolve_targets
from dsh_vision.channels.transport import bridge_client
from dsh_vision.cli.terminal import Style, apply_style, get_terminal_width, wrap_line
from dsh_vision.config import Config, get_config_path, load_config
from dsh_vision.errors import ConfigError, DshvError
from dsh_vision.formatting.text import escape_control_characters

app = typer.Typer()

_OCR_FONT_SIZE_PIXELS = 24
_STYLES: dict[str, Style] = {"ok": "green", "note": "yellow", "fail": "red"}


class Finding(msgspec.Struct):
    """A check result. A "note" is a recommendation; only a "fail" changes the exit code."""

    status: Literal["ok", "note", "fail"]
    text: str
    remedy: str = ""


def _check_installation(_: Config) -> Iterator[Finding]:
    yield Finding("ok", f"{version('dshv')} on Python {python_version()}")
    if not shutil.which("dshv"):
        yield Finding("note", "not on the PATH", "`uv tool install` or `pipx install` puts it there.")


def _check_config(_: Config) -> Iterator[Finding]:
    path = get_config_path()
    load_config()
    yield Finding("ok", str(path) if path.exists() else f"none yet, and none is needed ({path})")
    if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077:
        yield Finding("note", "other users can read it", f"Run `chmod 600 {path}`.")


def _check_ocr(config: Config) -> Iterator[Finding]:
    from dsh_vision.ocr.engine import Engine

    number, image = health.render_random_number(_OCR_FONT_SIZE_PIXELS)
    if number in Engine(config.models_dir).read_page(image).text:
        yield Finding("ok", "read a test image")
    else:
        yield Finding("fail", "misread a test image", "Check models_dir, or reinstall dshv.")


def _check_store(_: Config) -> Iterator[Finding]:
    from dsh_vision.store import Store

    store = Store()
    existing_path = next(path for path in (store.path, *store.path.parents) if path.exists())
    if existing_path == store.path:
        store.get_stats()
    if os.access(existing_path, os.W_OK):
        yield Finding("ok", str(store.path) if existing_path == store.path else f"none yet ({store.path})")
    else:
        yield Finding("fail", f"{existing_path} is read-only", "Make it writable, or set DSHV_DB to another store.")


def _check_channels(config: Config) -> Iterator[Finding]:
    for name in config.channel_names:
        yield from _convert_exceptions(_check_channel(config, name))
    if config.order is None and bridge_client.has_driver():
        yield Finding("ok", "the bridge is running, so images go to doubao.com", "`dshv bridge status` says more.")
    elif not config.order:
        yield Finding("note", "no vision model is configured, so images stay on this machine", get_setup_hint())
        with suppress(ConfigError):  # invalid DSH files are not a dshv failure
            if config_import.load_plugin_settings():
                yield Finding("note", "found dsh-vision plugin settings", "`dshv channel import` imports its channels.")


def _check_channel(config: Config, name: str) -> Iterator[Finding]:
    for target in resolve_targets(msgspec.structs.replace(config, order=[name])):
        settings = target.settings
        if error := health.check_preconditions(target):
            yield Finding("fail" if name in (config.order or []) else "note", f"{name}: {error.cause}", error.remedy)
            return
        yield Finding(
            "ok", f"{name}: set up for {health.describe_destination(target)}", f"`dshv channel test {name}` tries it."
        )
        if settings.key_env and not settings.key:
            remedy = f"`dshv channel add {name} --save-key` saves it."
            yield Finding("note", f"{name}: DSH will not pass on {settings.key_env}", remedy)


CHECKS: dict[str, Callable[[Config], Iterator[Finding]]] = {
    "dshv": _check_installation,
    "config": _check_config,
    "ocr": _check_ocr,
    "store": _check_store,
    "channels": _check_channels,
}


def _convert_exceptions(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except DshvError as error:
        yield Finding("fail", error.cause, error.remedy)
    except (ImportError, OSError) as error:
        yield Finding("fail", str(error), "Fix that error, or reinstall dshv.")


def _format_finding(check_name: str, finding: Finding) -> str:
    prefix = f"{finding.status:5}{check_name:10}"
    lines = [prefix + finding.text, *[" " * len(prefix) + finding.remedy] * bool(finding.remedy)]
    text = "\n".join(
        wrap_line(escape_control_characters(line), get_terminal_width(sys.stdout), len(prefix)) for line in lines
    )
    return apply_style(finding.status, _STYLES[finding.status], sys.stdout) + text.removeprefix(finding.status)


@app.command("doctor")
def run_checks(as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False) -> None:
    """Say what works and what to do next. Sends nothing.

    Examples:
        dshv doctor
        dshv doctor --json
    """
    checks = dict(CHECKS)
    try:
        config = load_config()
    except ConfigError:  # reported by the config check
        config = Config()
        del checks["channels"]
    failed = False
    for check_name, check in checks.items():
        for finding in _convert_exceptions(check(config)):
            failed |= finding.status == "fail"
            if as_json:
                print(msgspec.json.encode({"check": check_name} | msgspec.structs.asdict(finding)).decode())
            else:
                print(_format_finding(check_name, finding), flush=True)
    if failed:
        raise typer.Exit(ConfigError.exit_code)
