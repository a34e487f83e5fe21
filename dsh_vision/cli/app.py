"""The root command: lazy loading of subcommands, global options, and usage errors."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from dsh_vision.cli.console import enable_verbose_logging, exit_on_error, print_error, print_note
from dsh_vision.cli.fast_parameters import enable_fast_validation
from dsh_vision.errors import UsageError
from dsh_vision.formatting.text import format_json_line

# Each module defines `app`, a typer.Typer with one or more commands, and is imported only when it is used.
COMMAND_MODULES = {
    "ocr": "dsh_vision.cli.ocr",
    "glance": "dsh_vision.cli.glance",
    "region": "dsh_vision.cli.region",
    "compare": "dsh_vision.cli.compare",
    "cache": "dsh_vision.cli.cache",
    "bridge": "dsh_vision.cli.bridge",
    "channel": "dsh_vision.cli.channel",
    "mcp": "dsh_vision.cli.mcp",
    "serve": "dsh_vision.cli.serve",
    "dsh": "dsh_vision.cli.dsh",
    "doctor": "dsh_vision.cli.doctor",
    "completion": "dsh_vision.cli.completion",
}

_PYDANTIC_BOILERPLATE = r"Value error, |, unable to parse string as an? \w+"


class _CommandMixin:
    """Replaces typer's help pages and parameter validation."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            enable_fast_validation(parameter)
        return parameters

    def get_help(self, ctx: Any) -> str:
        from dsh_vision.cli.help import format_help

        return format_help(self, ctx.command_path)


class _Command(_CommandMixin, TyperCommand):
    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += _get_global_options()


class _Group(_CommandMixin, TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and self.no_args_is_help and not ctx.resilient_parsing:
            print(self.get_help(ctx))
            sys.exit(UsageError.exit_code)
        return super().parse_args(ctx, args)


def _apply_verbose(is_verbose: bool) -> None:
    if is_verbose:
        enable_verbose_logging()


@cache
def _get_global_options() -> list[Any]:
    """Return the options that the root and every subcommand accept. Their values are not passed to the commands."""
    options_app = typer.Typer(add_completion=False)
    option = typer.Option("--verbose", callback=_apply_verbose, expose_value=False, help="Log each step to stderr.")

    @options_app.command()
    def declare_options(verbose: Annotated[bool, option] = False) -> None:
        """Never called: typer builds options only from a function's signature."""

    return typer.main.get_command(options_app).params


@cache
def _load_command(name: str) -> Any:
    module = import_module(COMMAND_MODULES[name])
    for command_info in module.app.registered_commands:
        command_info.cls = _Command
    parent = typer.Typer(add_completion=False)
    parent.add_typer(module.app, name=name if _is_group(module.app) else None, cls=_Group)
    (command,) = typer.main.get_group(parent).commands.values()
    command.name = name
    return command


def _is_group(app: typer.Typer) -> bool:
    return len(app.registered_commands) > 1 or app.registered_callback is not None


class _LazyCommands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _load_command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMAND_MODULES)

    def __len__(self) -> int:
        return len(COMMAND_MODULES)


class _RootGroup(_Group):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _LazyCommands()
        super().__init__(**settings)
        self.params += _get_global_options()

    def main(self, *args: Any, **settings: Any) -> NoReturn:
        # On Windows typer would expand `?` and `%KEY%` in every argument, including prompts. See wildcards.py.
        settings |= {"standalone_mode": False, "windows_expand_args": False}
        try:
            sys.exit(super().main(*args, **settings))
        except typer.TyperException as error:
            cause = " ".join(re.sub(_PYDANTIC_BOILERPLATE, "", error.format_message()).split())
            context = getattr(error, "ctx", None)
            print_error(UsageError(cause, f"See `{context.command_path if context else 'dshv'} --help`."))
        except typer.Abort as abort:
            if isinstance(abort.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            print_error(UsageError("Stdin ended before the prompt was answered."))
        sys.exit(UsageError.exit_code)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMAND_MODULES and os.path.isfile(args[0]):  # noqa: PTH113 - Path raises on a long name
            raise UsageError(f"{args[0]} is a file, not a command.", "To read it, put `ocr` before it.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> None:
        with exit_on_error():  # before typer, which exits with 1 on a closed pipe: the code of `compare --check`
            super().invoke(ctx)


app = typer.Typer(
    cls=_RootGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"dshv {version('dshv')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def run_root_command(
    ctx: typer.Context,
    prompt: Annotated[
        str | None,
        typer.Option("-p", "--prompt", metavar="PROMPT", help="Answer a prompt that names images, as DSH's IDE CLI."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Eyes for text-only models and shell pipelines.

    Examples:
        dshv ocr shot.png
        dshv glance photo.jpg -p "What is this?"
        dshv compare before.png after.png
        dshv cache search connection refused
    """
    if (prompt is None) == (ctx.invoked_subcommand is None):
        raise UsageError("Give either a command or -p PROMPT.", "A command takes its own -p after its name.")
    if prompt is not None:
        from dsh_vision.dsh.ide_cli import answer_prompt

        print(format_json_line(answer_prompt(prompt, print_note)))
