"""`dshv mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from dsh_vision.cli import options
from dsh_vision.cli.console import print_note
from dsh_vision.cli.signals import exit_immediately_on_sigint

app = typer.Typer()

DEFAULT_TIMEOUT_SECONDS = 55  # just under the 60 s that hosts give a tool


@app.command()
def mcp(
    project: options.Project = ".",
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", help="For each call.")
    ] = DEFAULT_TIMEOUT_SECONDS,
    skill: Annotated[bool, typer.Option("--skill", help="Print SKILL.md, for agents that use the shell.")] = False,
) -> None:
    """Serve the four modes and the store to an agent, over MCP on stdio.

    Examples:
        claude mcp add dshv -- dshv mcp
        dshv mcp --skill
    """
    if skill:
        print((Path(__file__).parents[1] / "skills/dshv/SKILL.md").read_text("utf-8"), end="")
        return
    from dsh_vision.mcp.server import serve_stdio
    from dsh_vision.pipeline import Session
    from dsh_vision.pipeline.request import check_timeout
    from dsh_vision.pipeline.session_provider import SessionProvider

    project_directory = options.resolve_project_directory(project)
    check_timeout(timeout)
    exit_immediately_on_sigint()
    serve_stdio(
        SessionProvider(lambda: Session(project=project_directory, warn=print_note, timeout=timeout, confined=True))
    )
