"""`dshv region`."""

from typing import Annotated

import typer

from dsh_vision.cli import options
from dsh_vision.cli.console import print_note
from dsh_vision.cli.results import print_record
from dsh_vision.errors import NoAnswerError, UsageError
from dsh_vision.formatting.description import list_region_details
from dsh_vision.formatting.text import format_answer
from dsh_vision.pipeline import Session, run_one
from dsh_vision.pipeline.record_text import format_region_text
from dsh_vision.pipeline.region_parser import REGION_SYNTAX_HINT

app = typer.Typer()


@app.command()
@options.add_common_options
def region(
    common: options.CommonOptions,
    image: Annotated[str | None, typer.Argument(metavar="IMAGE", help="A file, a URL, - for stdin, or @ID.")] = None,
    region_text: Annotated[
        str | None, typer.Argument(metavar="REGION", help="A box, a position, words, a line number or an element.")
    ] = None,
    save: Annotated[str | None, typer.Option("--save", metavar="CROP", help="Write the crop to this file.")] = None,
) -> None:
    """Read a part of an image, find words in it, or ask about that part.

    Examples:
        dshv region shot.png "Save changes"
        dshv region shot.png "the red box"
        dshv region shot.png 120,40,600,300 --save crop.png
        dshv region photo.jpg "top right" -p "What is this?"
    """
    if common.clipboard and region_text is None:
        image, region_text = None, image
    if region_text is None:
        raise UsageError("Give an image and a region.", REGION_SYNTAX_HINT)
    request = common.build_request("region", [] if image is None else [image], region=region_text, save=save)
    record = run_one(request, Session(warn=print_note))
    print_record(record, format_region_text, common.as_json)
    if not (common.as_json or format_answer(record)):
        for detail in list_region_details(record):
            print_note(detail)
    if save is not None and not record.measured.regions:
        raise NoAnswerError(f"{save} was not written: only a measured box is cropped.", "Give coordinates instead.")
