"""`dshv serve`."""

from typing import Annotated

import typer

from dsh_vision.cli import options
from dsh_vision.cli.console import print_note
from dsh_vision.cli.signals import exit_immediately_on_sigint

app = typer.Typer()

DEFAULT_PORT = 8710
TOKEN_VARIABLE = "DSHV_TOKEN"


@app.command("serve")
def serve_panel(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = DEFAULT_PORT,
    project: options.Project = ".",
) -> None:
    """Serve the panel and POST /api/vision on this machine.

    The first line printed is the address, with its token.

    Examples:
        dshv serve
        dshv serve --port 0 --project ~/app
    """
    import os
    import secrets
    from urllib.parse import quote

    from dsh_vision import http_server
    from dsh_vision.panel.app import create_app
    from dsh_vision.pipeline import Session
    from dsh_vision.pipeline.session_provider import SessionProvider

    directory = options.resolve_project_directory(project)
    listener = http_server.create_listener(port)
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
    panel = create_app(SessionProvider(lambda: Session(project=directory, warn=print_note)), token)
    url = f"http://{http_server.HOST}:{http_server.get_port(listener)}/?token={quote(token, safe='')}"
    exit_immediately_on_sigint()
    print(url, flush=True)
    print_note("Serving the panel; Ctrl-C stops it.")
    http_server.run_server(panel, listener)
