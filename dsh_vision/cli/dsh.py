"""`dshv dsh`: the plugin for DeepSeek Harness."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from dsh_vision.cli.console import ask_confirmation, print_note
from dsh_vision.config import get_config_path, get_dsh_home, load_config
from dsh_vision.errors import ConfigError
from dsh_vision.formatting.text import escape_control_characters

app = typer.Typer(help="Give DeepSeek Harness's text-only models eyes.", no_args_is_help=True)


@app.command("install")
def install_plugin(
    use_deepseek: Annotated[
        bool | None,
        typer.Option(
            "--deepseek/--no-deepseek",
            help="Send images to DeepSeek's vision model, with the key that DSH holds. Asked at a terminal.",
        ),
    ] = None,
    use_doubao: Annotated[
        bool | None,
        typer.Option(
            "--doubao/--no-doubao",
            help="Log in to Doubao's web page, and send images there. Asked at a terminal if there is no channel.",
        ),
    ] = None,
) -> None:
    """Add the plugin to DSH, or bring it up to date.

    It goes in every profile in $DSH_HOME (~/.dsh).

    Examples:
        dshv dsh install
        dshv dsh install --no-deepseek
    """
    from dsh_vision.dsh import installer

    home = get_dsh_home()
    if _print_changes(installer.install_plugin, home):
        print("Restart DSH, and choose a model of the group that ends in `+ dshv`.")
    else:
        print(f"The plugin in {home} is up to date.")
    # Any option marks a scripted call, which must not block on a prompt.
    is_interactive = use_deepseek is None and use_doubao is None and bool(sys.stdin and sys.stdin.isatty())
    if use_deepseek is not False:
        _offer_deepseek(home, is_accepted=bool(use_deepseek), is_interactive=is_interactive)
    if use_doubao is not False:
        _offer_doubao(is_accepted=bool(use_doubao), is_interactive=is_interactive)


@app.command("uninstall")
def uninstall_plugin() -> None:
    """Remove the plugin. Your evidence and dshv's own config stay.

    Examples:
        dshv dsh uninstall
    """
    from dsh_vision.dsh import installer

    home = get_dsh_home()
    if not _print_changes(installer.uninstall_plugin, home):
        print(f"The plugin is not in {home}.")


@app.command("call", hidden=True)
def handle_plugin_call() -> None:
    """Handle one call from the plugin: JSON on stdin, JSON on stdout."""
    import msgspec

    from dsh_vision.bridge import autostart
    from dsh_vision.dsh.plugin_call import handle_call

    sys.stdout.buffer.write(msgspec.json.encode(handle_call(sys.stdin.buffer.read(), autostart.is_autostart_needed)))


def _print_changes(action: Callable[[Path], Iterator[str]], home: Path) -> bool:
    """Print each change of `action` as it is made, and return whether there was any."""
    has_changes = False
    try:
        for change in action(home):
            print(escape_control_characters(change))
            has_changes = True
    except OSError as error:
        remedy = "Check its permissions, or set DSH_HOME to DSH's directory."
        raise ConfigError(f"{error.filename or home}: {error.strerror}", remedy) from error
    return has_changes


def _offer_deepseek(home: Path, *, is_accepted: bool, is_interactive: bool) -> None:
    from dsh_vision.dsh import deepseek

    if deepseek.is_channel_configured():
        if is_accepted:
            print(f"{get_config_path()} has the channel {deepseek.CHANNEL_NAME} already.")
        return
    if not (api_key := deepseek.find_api_key(home)):
        if is_accepted:
            raise ConfigError("DSH holds no DeepSeek API key.", "`dshv channel add deepseek` asks for one.")
        return
    base_url = deepseek.find_base_url(home)
    offer = f"With the key that DSH holds, dshv can send images to DeepSeek's vision model at {base_url}."
    if not is_accepted and not is_interactive:
        print_note(f"{offer} To allow that: dshv dsh install --deepseek")
    elif is_accepted or ask_confirmation(f"{offer} Allow that, and copy the key to dshv's private config?"):
        deepseek.add_channel(api_key, base_url)
        print(f"Added {deepseek.CHANNEL_NAME} to {get_config_path()}, with its key: images go to {base_url}.")


def _offer_doubao(*, is_accepted: bool, is_interactive: bool) -> None:
    from dsh_vision.bridge import login_state
    from dsh_vision.channels import config_editor, resolve_targets
    from dsh_vision.channels.transport.process import is_wsl
    from dsh_vision.cli import bridge

    config = load_config()
    if not is_accepted:
        if login_state.load_login() or resolve_targets(config):
            return
        offer = "No vision model is set up. With no key, dshv can send images to Doubao's web page, in your account."
        if not is_interactive:
            print_note(f"{offer} To allow that: {'dshv dsh install --doubao' if is_wsl() else 'dshv bridge login'}")
            return
        if not ask_confirmation(f"{offer} Log in to Doubao now?"):
            return
    if config.order is not None and "web" not in config.order:
        config_editor.add_channel("web", {})
    if is_wsl():
        from dsh_vision.bridge import queue_server

        print("DSH now starts the bridge's queue. On Windows, with dshv[bridge] installed, run:")
        print(f"  dshv bridge login\n  dshv bridge run --queue {queue_server.load_or_create_endpoint().url}")
    elif not login_state.load_login():
        bridge.log_in()
