"""`dshv completion`: the shells' scripts, and the candidates that those scripts ask for."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, get_args

import typer

from dsh_vision.cli import help
from dsh_vision.cli.completion_scripts import SCRIPTS, Shell
from dsh_vision.errors import DshvError, UsageError
from dsh_vision.evidence import Mode
from dsh_vision.formatting.text import format_single_line

app = typer.Typer()

Candidates = Iterator[tuple[str, str]]  # (word, description)

_RECENT_RECORD_COUNT = 50


@app.command("completion")
def print_completion(
    ctx: typer.Context,
    shell: Annotated[Shell | None, typer.Argument(metavar="SHELL", help="bash, zsh, fish or powershell.")] = None,
    suggest: Annotated[bool, typer.Option("--suggest", hidden=True)] = False,
) -> None:
    """Print a shell's script for Tab completion.

    It completes commands, options, channels and @IDs. Put the shell's line below in its start-up file.

    Examples:
        eval "$(dshv completion bash)"
        eval "$(dshv completion zsh)"
        dshv completion fish | source
        dshv completion powershell | Out-String | Invoke-Expression
    """
    if suggest:
        _, *words = sys.stdin.buffer.read().decode(errors="replace").splitlines() or [""]
        with suppress(DshvError):  # the completed command reports config and store errors
            for word, description in _get_candidates(ctx.find_root().command, words or [""]):
                print(f"{format_single_line(word)}\t{format_single_line(description)}")
    elif shell:
        sys.stdout.buffer.write(SCRIPTS[shell].encode())  # Git Bash, on Windows, rejects \r\n
    else:
        raise UsageError("No shell was named.", f"Give one of {', '.join(SCRIPTS)}.")


def _get_candidates(command: Any, words: list[str]) -> Candidates:
    """Return the completions of the last of `words`. If there are none, the shell completes file names."""
    *previous_words, prefix = words
    path = []
    while previous_words and previous_words[0] in getattr(command, "commands", ()):
        path.append(previous_words.pop(0))
        command = command.commands[path[-1]]
    value_options = {name: option for option in help.get_options(command) if not option.is_flag for name in option.opts}
    name, equals, _ = prefix.partition("=")
    if previous_words and previous_words[-1] in value_options:
        candidates = _complete_values(value_options[previous_words[-1]])
    elif equals and name in value_options:
        candidates = ((f"{name}={word}", description) for word, description in _complete_values(value_options[name]))
    elif prefix.startswith("-"):
        candidates = _complete_options(command)
    else:
        candidates = _complete_arguments(command, " ".join(path), prefix)
    return (candidate for candidate in candidates if candidate[0].startswith(prefix))


def _complete_options(command: Any) -> Candidates:
    for option in help.get_options(command):
        yield from ((name, option.help or "") for name in (*option.opts, *option.secondary_opts))
    yield "--help", "Show the help."


def _complete_values(option: Any) -> Candidates:
    yield from ((choice, "") for choice in option.type_descriptor.choices or ())
    if option.name == "channel":
        yield from [("auto", "Your channels, in order"), ("local", "Send nothing anywhere")]
    if option.name in ("channel", "preset"):
        yield from _complete_channels(include_configured=option.name == "channel", include_presets=True)


def _complete_arguments(command: Any, path: str, prefix: str) -> Candidates:
    yield from ((name, help.get_summary(subcommand)) for name, subcommand in help.get_subcommands(command).items())
    if path in ("cache show", "cache forget") or (path in get_args(Mode) and prefix.startswith("@")):
        yield from _complete_ids(prefix)
    elif path in ("channel add", "channel test", "channel remove"):
        yield from _complete_channels(include_configured=True, include_presets=path == "channel add")
    elif path == "completion":
        yield from ((shell, "") for shell in SCRIPTS)


def _complete_channels(*, include_configured: bool, include_presets: bool) -> Candidates:
    from dsh_vision.channels.presets import PRESETS
    from dsh_vision.config import load_config

    config = load_config()
    names = dict.fromkeys(config.channel_names if include_configured else [], "Your channel")
    yield from names.items()
    yield from ((name, "A preset") for name in PRESETS if include_presets and name not in names)


def _complete_ids(prefix: str) -> Candidates:
    """Yield the ids of the newest records, or of an older one once `prefix` is unique."""
    from dsh_vision.store import Store
    from dsh_vision.store.identifiers import SHORT_ID_LENGTH
    from dsh_vision.store.summaries import format_image_names

    store, id_prefix = Store(), prefix.removeprefix("@")
    records = [record for record in store.list_records(_RECENT_RECORD_COUNT) if record.id.startswith(id_prefix)]
    for record in records or [store.get_record(id_prefix)]:
        name = next(
            (image.sha256 for image in record.images if not records and image.sha256.startswith(id_prefix)), record.id
        )
        if name.isalnum():  # an imported id could contain shell metacharacters
            yield "@" * prefix.startswith("@") + name[:SHORT_ID_LENGTH], f"{record.mode} {format_image_names(record)}"
