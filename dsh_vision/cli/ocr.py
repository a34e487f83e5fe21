"""`dshv ocr`."""

from pathlib import Path
from typing import Annotated

import typer

from dsh_vision.cli import options
from dsh_vision.cli.console import print_note
from dsh_vision.cli.progress import ProgressBar
from dsh_vision.cli.results import get_notes
from dsh_vision.errors import InputError, NoAnswerError, UsageError
from dsh_vision.evidence import Failure, Record
from dsh_vision.formatting import text as formatting
from dsh_vision.pipeline import Session, run

app = typer.Typer()

TABULAR_FORMATS = ("tsv", "csv")


@app.command()
@options.add_common_options
def ocr(
    common: options.CommonOptions,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="IMAGE", help="A file, a directory, a URL, - for stdin, or @ID.")
    ] = None,
    text_format: Annotated[
        formatting.TextFormat, typer.Option("--format", help="tsv adds boxes and confidences; csv gives the tables.")
    ] = "text",
    frames: Annotated[bool, typer.Option("--frames", help="Read each key frame of an animation or video.")] = False,
    debug_directory: Annotated[
        str | None, typer.Option("--debug", metavar="DIRECTORY", help="Write each stage's overlay and duration here.")
    ] = None,
) -> None:
    """Read the text in images and PDFs.

    No image leaves this machine unless you ask a model.

    Examples:
        dshv ocr shot.png
        dshv ocr --format markdown report.pdf
        dshv ocr --frames demo.mp4
        dshv ocr --json screenshots/
        dshv ocr receipt.jpg -p "What is the total?"
    """
    request = common.build_request(
        "ocr", images, frames=frames, debug_directory=None if debug_directory is None else Path(debug_directory)
    )
    if text_format in TABULAR_FORMATS and request.question and not common.as_json:
        raise UsageError(f"{text_format.upper()} has no column for an answer.", "Use --json to get both.")
    progress_bar = ProgressBar()
    results = run(request, Session(warn=print_note, progress=progress_bar.show))
    if text_format == "tsv" and not common.as_json:
        print(formatting.TSV_HEADER)
    record_count = printed_count = failure_count = unanswered_count = 0
    try:
        for result in results:
            progress_bar.hide()
            if common.as_json:
                print(formatting.format_json_line(result), flush=True)
            if isinstance(result, Failure):
                print_note(result.error, "red")
                failure_count += 1
                continue
            if not common.as_json:
                has_heading = record_count > 0 or progress_bar.total > 1 or result.images[0].pages > 1
                printed_count += _print_text(result, text_format, has_heading=has_heading, is_first=not printed_count)
            for message in filter(None, [*get_notes(result), result.unanswered]):
                print_note(f"{formatting.format_image_label(result.images[0])}: {message}")
            record_count += 1
            unanswered_count += bool(result.unanswered)
    finally:
        progress_bar.hide()
    if failure_count or unanswered_count:
        raise typer.Exit(InputError.exit_code if failure_count else NoAnswerError.exit_code)


def _print_text(record: Record, text_format: formatting.TextFormat, *, has_heading: bool, is_first: bool) -> bool:
    """Print `record` and return whether there was any output."""
    has_heading = has_heading and text_format not in TABULAR_FORMATS
    if has_heading:
        print(("" if is_first else "\n") + f"==> {formatting.format_image_label(record.images[0])} <==", flush=True)
    model_output = "" if text_format in TABULAR_FORMATS else record.model_text or record.query_answer
    sections = formatting.format_transcript(record, text_format), formatting.format_model_section(record, model_output)
    if text := formatting.format_answer(record) or formatting.join_paragraphs(*sections):
        print("\n" * (text_format == "csv" and not is_first) + text, flush=True)
    elif text_format == "csv":
        print_note(f"{formatting.format_image_label(record.images[0])}: No table was found.")
    return bool(text) or has_heading
