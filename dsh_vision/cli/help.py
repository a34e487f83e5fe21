"""The help pages. A command's docstring gives its summary, then its examples after `Examples:`."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from typer.core import TyperArgument, TyperGroup, TyperOption

from dsh_vision.cli.terminal import apply_style, get_terminal_width, wrap_line

MAX_WIDTH = 80
_MAX_TERM_WIDTH = 24  # a longer term has its description on the next line


def format_help(command: Any, path: str) -> str:
    """Return the help page of the typer `command`, whose command line is `path`."""
    width = min(get_terminal_width(sys.stdout) or MAX_WIDTH, MAX_WIDTH)
    arguments = [argument for argument in command.params if isinstance(argument, TyperArgument)]
    commands = get_subcommands(command)
    usage = [
        path,
        *(["COMMAND"] if commands else map(_format_placeholder, arguments)),
        *["[OPTIONS]"] * bool(get_options(command)),
    ]
    sections = {
        "Usage": [f"  {' '.join(usage)}"],
        "Commands": _format_table([(name, get_summary(subcommand)) for name, subcommand in commands.items()], width),
        "Arguments": _format_table([(argument.display_name_raw, argument.help or "") for argument in arguments], width),
        "Options": _format_table(
            [(_format_option_names(option), _describe_option(option)) for option in get_options(command)], width
        ),
        "Examples": [f"  {apply_style(example, 'cyan', sys.stdout)}" for example in get_examples(command)],
    }
    parts = [wrap_line(" ".join(paragraph.split()), width, 0) for paragraph in _get_paragraphs(command)]
    parts += [
        "\n".join([apply_style(f"{title}:", "bold", sys.stdout), *rows]) for title, rows in sections.items() if rows
    ]
    if commands:
        parts.append(f"`{path} COMMAND --help` says more.")
    return "\n\n".join(parts)


def get_subcommands(command: Any) -> dict[str, Any]:
    commands = command.commands if isinstance(command, TyperGroup) else {}
    return {name: subcommand for name, subcommand in commands.items() if not subcommand.hidden}


def walk_commands(command: Any, path: str = "dshv") -> Iterator[tuple[str, Any]]:
    """Yield the command line and command object of `command` and of all its descendants."""
    yield path, command
    for name, subcommand in get_subcommands(command).items():
        yield from walk_commands(subcommand, f"{path} {name}")


def get_options(command: Any) -> list[TyperOption]:
    return [parameter for parameter in command.params if isinstance(parameter, TyperOption) and not parameter.hidden]


def get_summary(command: Any) -> str:
    return _get_paragraphs(command)[0]


def get_examples(command: Any) -> list[str]:
    """Return the command's examples, or for a group without any, one from each of its first subcommands."""
    own_examples = [line.strip() for line in command.help.partition("Examples:")[2].strip().splitlines()]
    return (
        own_examples
        or [first for subcommand in get_subcommands(command).values() for first in get_examples(subcommand)[:1]][:4]
    )


def _get_paragraphs(command: Any) -> list[str]:
    return str(command.help).partition("Examples:")[0].strip().split("\n\n")


def _format_placeholder(argument: TyperArgument) -> str:
    name = argument.display_name_raw
    name = name if argument.nargs == 1 else f"{name}..."
    # Images are optional only in that --clipboard can replace them.
    return name if argument.required or name.startswith(("IMAGE", "REGION", "BEFORE")) else f"[{name}]"


def _format_option_names(option: TyperOption) -> str:
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or option.opts[0].lstrip('-').upper()}"


def _describe_option(option: TyperOption) -> str:
    choices = option.type_descriptor.choices
    return " ".join(
        [option.help or ""]
        + [f"One of {', '.join(choices or ())}."] * bool(choices)
        + [f"Default: {option.default}"] * bool(option.default)
        + ["Required."] * option.required
    )


def _format_table(rows: Iterable[tuple[str, str]], width: int) -> list[str]:
    rows = list(rows)
    column = 4 + max((len(term) for term, _ in rows if len(term) <= _MAX_TERM_WIDTH), default=0)
    lines = []
    for term, description in rows:
        text = wrap_line(" " * column + description, width, column, r"`[^`]*`|Default: .*")
        remainder = f"\n{text}" if len(term) > _MAX_TERM_WIDTH else text[2 + len(term) :]
        lines.append(f"  {apply_style(term, 'cyan', sys.stdout)}{remainder}")
    return lines
