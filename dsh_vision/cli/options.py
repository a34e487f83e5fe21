"""The options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from dsh_vision.cli import wildcards
from dsh_vision.errors import UsageError
from dsh_vision.evidence import AUTO, Detail, Mode
from dsh_vision.images.references import CLIPBOARD, ImageRef
from dsh_vision.pipeline import Request

Project = Annotated[str, typer.Option("--project", metavar="DIRECTORY", help="The project, whose store is used.")]


class CommonOptions(NamedTuple):
    """The options of all four modes."""

    prompt: Annotated[str, typer.Option("-p", "--prompt", metavar="QUESTION", help="Ask a vision model.")] = ""
    detail: Annotated[Detail, typer.Option("--detail", help="How closely the model looks.")] = "auto"
    channel: Annotated[str, typer.Option("--channel", metavar="NAME", help="Ask this one; local sends nothing.")] = AUTO
    model: Annotated[str | None, typer.Option("--model", metavar="NAME", help="Another model of the channel.")] = None
    timeout: Annotated[
        float | None, typer.Option("--timeout", metavar="SECONDS", help="For each result. Default: 300")
    ] = None
    pages: Annotated[
        str | None,
        typer.Option("--pages", metavar="PAGES", help="Only these pages, or frames of a recording, such as 2-5,9."),
    ] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print each result as one line of JSON.")] = False
    clipboard: Annotated[bool, typer.Option("--clipboard", help="Take the image on the clipboard.")] = False
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the store.")] = False
    refresh: Annotated[bool, typer.Option("--refresh", help="Compute again, and store the new result.")] = False

    def build_request(
        self, mode: Mode, images: list[str] | None, save: str | None = None, **mode_options: Any
    ) -> Request:
        references: list[ImageRef] = [
            *wildcards.expand_wildcards(images or []),
            *([CLIPBOARD] if self.clipboard else []),
        ]
        return Request(
            mode,
            references,
            prompt=self.prompt,
            detail=self.detail,
            channel=self.channel,
            model=self.model,
            timeout=self.timeout,
            pages=self.pages,
            save=None if save is None else Path(save),
            no_cache=self.no_cache,
            refresh=self.refresh,
            **mode_options,
        )


def add_common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Append the fields of `CommonOptions` to the options of `command`, and pass them as its first argument."""

    def call_with_common_options(**values: Any) -> None:
        command(CommonOptions(*map(values.pop, CommonOptions._fields)), **values)

    _, *own_parameters = inspect.signature(command).parameters.values()
    signature = inspect.Signature([*own_parameters, *inspect.signature(CommonOptions).parameters.values()])
    vars(call_with_common_options)["__signature__"] = signature
    call_with_common_options.__name__, call_with_common_options.__doc__ = command.__name__, command.__doc__
    return call_with_common_options


def resolve_project_directory(project: str) -> Path:
    path = Path(project).expanduser()
    if not path.is_dir():
        raise UsageError(f"--project {project}: there is no such directory.", "Name the project's directory.")
    return path.resolve()
