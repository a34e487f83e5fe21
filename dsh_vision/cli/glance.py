"""`dshv glance`."""

from typing import Annotated

import typer

from dsh_vision.cli import options
from dsh_vision.cli.console import print_note
from dsh_vision.cli.results import print_record
from dsh_vision.evidence import LOCAL
from dsh_vision.formatting.description import format_description
from dsh_vision.pipeline import Session, run_one

app = typer.Typer()


@app.command()
@options.add_common_options
def glance(
    common: options.CommonOptions,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="IMAGE", help="Up to 8: a file, a URL, - for stdin, or @ID.")
    ] = None,
) -> None:
    """Describe images, or answer a question about them.

    Examples:
        dshv glance photo.jpg
        dshv glance chart.png -p "Which month is highest?"
        dshv glance --clipboard --channel local --json
    """
    request = common.build_request("glance", images)
    record = run_one(request, Session(warn=print_note))
    print_record(record, format_description, common.as_json)
    if record.channel == LOCAL and request.channel != LOCAL:
        from dsh_vision.channels import get_setup_hint

        print_note(get_setup_hint())
