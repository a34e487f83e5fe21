"""`dshv channel`: choose which vision models may see images."""

import re
import sys
import tomllib
from getpass import getpass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from dsh_vision.channels import (
    ChannelError,
    Target,
    config_editor,
    config_import,
    get_setup_hint,
    health,
    resolve_targets,
)
from dsh_vision.channels.presets import AICODE_TERMS, PRESETS
from dsh_vision.channels.targets import get_environment_key, make_target
from dsh_vision.channels.transport import bridge_client
from dsh_vision.cli.console import print_error, print_note
from dsh_vision.config import (
    ChannelSettings,
    ChannelType,
    Config,
    expand_user,
    get_config_path,
    get_dsh_home,
    load_config,
)
from dsh_vision.errors import ConfigError, UsageError
from dsh_vision.evidence import AUTO, LOCAL
from dsh_vision.formatting.text import escape_control_characters
from dsh_vision.polling import Deadline

app = typer.Typer(help="Add, list, test and remove vision models.", no_args_is_help=True)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A preset, or a name of your own.")]
ModelOption = Annotated[str | None, typer.Option(metavar="NAME", help="The model to ask.")]

_SECRET_SETTINGS = ("key", "client_secret", "refresh_token")
_IMPORT_HINTS = {"web": f"dshv has its own bridge. {bridge_client.START_HINT}", "aicode": AICODE_TERMS}


@app.command("add")
def add_channel(
    name: NameArgument,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="The preset to start from, for a name of your own.")
    ] = None,
    channel_type: Annotated[ChannelType | None, typer.Option("--type", help="The protocol.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The service's base URL.")] = None,
    model: ModelOption = None,
    exe: Annotated[str | None, typer.Option(metavar="PROGRAM", help="The program to run.")] = None,
    key_env: Annotated[str | None, typer.Option(metavar="VARIABLE", help="The variable that holds the key.")] = None,
    save_key: Annotated[
        bool | None, typer.Option("--save-key/--no-save-key", help="Copy the key to the config, for use inside DSH.")
    ] = None,
    key_stdin: Annotated[bool, typer.Option("--key-stdin", help="Read a key from stdin, and save it.")] = False,
    oauth: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="For aicode: JSON with your OAuth client or token.")
    ] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other setting.")] = None,
    first: Annotated[bool, typer.Option("--first", help="Try it before the other channels.")] = False,
) -> None:
    """Let dshv send images to a model, or change a channel.

    Examples:
        dshv channel add deepseek
        dshv channel add ollama --model qwen3-vl:4b-instruct
        dshv channel add mine --base-url http://127.0.0.1:8080/v1
    """
    if name in (AUTO, LOCAL) or not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f"A channel cannot be named {name!r}.", "Use letters, digits and dashes; not auto or local.")
    if key_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", key_env):
        raise UsageError("--key-env takes a variable's name, not a key.", "To save a key, use --key-stdin.")
    if exe and Path(exe).name != exe:
        exe = str(expand_user(exe).absolute())
    options = {
        "preset": preset,
        "type": channel_type,
        "base_url": base_url,
        "model": model,
        "exe": exe,
        "key_env": key_env,
    }
    changes = {key: value for key, value in options.items() if value} | dict(map(_parse_assignment, settings or []))
    for file in oauth or []:
        changes |= config_import.read_oauth_file(file)
    table = load_config().channels.get(name, {})
    if "aicode" in (name, preset, channel_type):
        print_note(AICODE_TERMS)
    inferred_changes = config_editor.infer_changes(name, table, changes, has_explicit_key=key_stdin)
    if "key" in inferred_changes:
        print_note("The saved key is removed, since the channel's URL or key variable changes.")
    changes = inferred_changes | changes

    candidate = make_target(name, config_editor.apply_changes(table, changes))
    if candidate.settings.type == "ide" and (error := health.check_preconditions(candidate)):
        raise ConfigError(error.cause, error.remedy)
    if key := _read_key(name) if key_stdin else _get_key_to_save(candidate, save_key):
        changes["key"] = key
    target = config_editor.add_channel(name, changes, first=first)
    destination = health.describe_destination(target)
    _print_line(f"Added {name} to {get_config_path()}{', with its key' if key else ''}: images go to {destination}.")
    _print_next_steps(target)


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    """Parse KEY=VALUE. VALUE is TOML if that is valid for KEY, otherwise a string; empty becomes None (remove)."""
    key, equals, text = assignment.partition("=")
    if not equals or key not in ChannelSettings.__struct_fields__:
        raise UsageError("--set takes KEY=VALUE.", f"The keys are {', '.join(ChannelSettings.__struct_fields__)}.")
    if text and key in _SECRET_SETTINGS:
        raise UsageError(f"{key} does not belong on a command line.", "Use --key-stdin, or --oauth FILE.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
        msgspec.convert({key: value}, ChannelSettings)
    except tomllib.TOMLDecodeError, msgspec.ValidationError:
        return key, text or None
    return key, value


def _get_key_to_save(target: Target, save_key: bool | None) -> str:
    """Return the key to save, or "". If `save_key` is None, prompt at a terminal when a required key is unsaved."""
    settings = target.settings
    variable = settings.key_env or (PRESETS.get(settings.preset or "", {}).get("key_env", "") if save_key else "")
    key = get_environment_key(variable)
    if save_key is not None:
        return (key or _read_key(target.name)) if save_key else ""
    if settings.key or not variable or not sys.stdin.isatty():
        return ""
    if not key:
        return getpass(f"{variable} is not set. Key to save (Enter to skip): ").strip()
    question = f"DSH hides {variable} from the programs that it starts. Save the key in dshv's private config?"
    return key if typer.confirm(question, default=True, err=True) else ""


def _read_key(name: str) -> str:
    key = getpass(f"Key for {name}: ") if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    if not re.fullmatch(r"[!-~]+", key.strip()):
        raise UsageError(
            "No key was given, or it contains whitespace or non-ASCII text.", "Pipe the key alone to --key-stdin."
        )
    return key.strip()


def _print_next_steps(target: Target) -> None:
    add_command = f"dshv channel add {target.name}"
    settings = target.settings
    if error := health.check_preconditions(target):
        print_error(error)
    elif settings.key_env and not settings.key:
        remedy = f"`{add_command} --save-key` saves it."
        print_note(f"The key stays in {settings.key_env}, which DSH does not pass on. {remedy}")
    elif not target.key and (variable := PRESETS.get(settings.preset or "", {}).get("key_env")):
        print_note(f"{variable} is not sent to another URL unless you opt in: `{add_command} --key-env {variable}`.")
    print_note(f"Try it with `dshv channel test {target.name}`.")


@app.command("list")
def list_channels(
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Show your channels, in the order tried, and the presets.

    Examples:
        dshv channel list
    """
    config = load_config()
    order = [target.name for target in resolve_targets(config)]
    targets = [resolve_targets(config, name)[0] for name in dict.fromkeys([*order, *config.channels])]
    rows = [
        {
            "name": target.name,
            "type": str(target.settings.type),
            "model": target.model,
            "destination": health.describe_destination(target),
            "use": AUTO if target.name in order else "by name",
            "state": error.cause if (error := health.check_preconditions(target)) else "ready",
        }
        for target in targets
    ]
    widths = {key: max(len(row[key]) for row in rows) for row in rows for key in row}
    for row in rows:
        columns = "  ".join(value.ljust(widths[key]) for key, value in row.items())
        _print_line(msgspec.json.encode(row).decode() if as_json else columns.rstrip())
    if not as_json:
        print_note(f"Presets: {', '.join(PRESETS)}.")
        if not order:
            print_note(get_setup_hint())


@app.command("remove")
def remove_channel(name: NameArgument) -> None:
    """Stop using a channel, and delete its settings and key.

    Examples:
        dshv channel remove deepseek
    """
    config_editor.remove_channel(name)
    _print_line(f"Removed {name} from {get_config_path()}.")


@app.command("test")
def probe_channels(
    name: Annotated[str, typer.Argument(metavar="NAME", help="One channel; by default, all that auto tries.")] = AUTO,
    model: ModelOption = None,
    timeout: Annotated[float, typer.Option(min=0.1, max=86_400, metavar="SECONDS", help="For each channel.")] = 120,
) -> None:
    """Send an image of a number, to verify that a model reads images.

    Examples:
        dshv channel test
        dshv channel test ollama --model qwen3-vl:32b-instruct
    """
    targets = resolve_targets(load_config(), name, model)
    if not targets:
        raise ChannelError("There is no vision model to test.", get_setup_hint())
    failed = False
    for target in targets:
        outcome = health.run_vision_probe(target, Deadline.from_timeout(timeout))
        if answer := outcome.answer:
            _print_line(
                f"{target.name}: ok, {answer.model or 'it'} read the image in {outcome.attempts[-1].ms / 1000:.1f} s"
            )
        elif outcome.error:
            print_error(outcome.error)
            failed = True
    if failed:
        raise typer.Exit(ChannelError.exit_code)


@app.command("import")
def import_plugin_settings(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="A Cordis patch or JSON file; by default, those in ~/.dsh.")
    ] = None,
) -> None:
    """Import the channels of the dsh-vision plugin.

    Existing channels and settings are not changed.

    Examples:
        dshv channel import
    """
    plugin = config_import.load_plugin_settings(file)
    if plugin is None:
        raise ConfigError(
            f"{file or get_dsh_home()}: no dsh-vision settings found",
            "Pass the cordis.patch.yml with the plugin's `vision` row, or a dsh-vision.json.",
        )
    config = load_config()
    tables = plugin.build_channel_tables() | _build_aicode_tables(plugin)
    targets = [make_target(name, table) for name, table in tables.items()]  # validate all before the first write
    for target in targets:
        name = target.name
        if name in config.channel_names:
            _print_line(f"Kept your own {name}.")
        elif name == "ide" and (error := health.check_preconditions(target)):
            print_note(f"Skipped {name}: {error.cause}")
        else:
            config_editor.add_channel(name, tables[name], add_to_order=plugin.is_automatic(name))
            scope = "" if plugin.is_automatic(name) else ", for --channel only"
            _print_line(f"Imported {name}{scope}: images go to {health.describe_destination(target)}.")
            if hint := _IMPORT_HINTS.get(name):
                print_note(hint)
    _import_global_settings(plugin, config)
    if not targets:
        print_note(f"The plugin has no key or program to import. {get_setup_hint()}")


def _build_aicode_tables(plugin: config_import.PluginSettings) -> config_import.ChannelTables:
    """Return the `aicode` table if its credentials are complete. Incomplete ones do not block the other channels."""
    if not plugin.oauth_account:
        return {}
    try:
        table = plugin.build_aicode_table()
        make_target("aicode", table)
    except ConfigError as error:
        print_note(f"Skipped aicode: {error.cause}")
        return {}
    return {"aicode": table}


def _import_global_settings(plugin: config_import.PluginSettings, config: Config) -> None:
    if plugin.allowed_image_dirs:
        config_editor.add_allowed_directories(plugin.allowed_image_dirs)
        _print_line("Imported allowed_image_dirs.")
    if "/" in plugin.curl_path and config.curl_path is None:
        config_editor.set_option("curl_path", plugin.curl_path)
        _print_line("Imported curl_path.")
    if (port := plugin.web_channel.queue_port) != bridge_client.DEFAULT_PORT:
        print_note(f"For webChannel.queuePort, start the queue with `dshv bridge serve --port {port}`.")
    if plugin.vision_upstreams:
        upstreams = ", ".join("deepseek-official" if name == "deepseek" else name for name in plugin.vision_upstreams)
        print_note(f"For visionUpstreams, set `upstreams: [{upstreams}]` in the `dshv` row of DSH's cordis.patch.yml.")
    if plugin.unevaluated_settings:
        print_note(f"Skipped settings that are `!!js` expressions: {', '.join(plugin.unevaluated_settings)}.")


def _print_line(line: str) -> None:
    print(escape_control_characters(line), flush=True)
