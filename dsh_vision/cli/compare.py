"""`dshv compare`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, get_args

import typer

from dsh_vision.cli import options
from dsh_vision.cli.console import print_note
from dsh_vision.cli.progress import ProgressBar
from dsh_vision.cli.results import print_record
from dsh_vision.cli.terminal import Style, apply_style, get_terminal_width, wrap_line
from dsh_vision.errors import InputError, NoAnswerError
from dsh_vision.evidence import ChangeKind, Failure, Record
from dsh_vision.formatting.changes import format_changes, format_directory_summary, format_file_result, get_file_status
from dsh_vision.formatting.text import format_json_line, format_model_section, format_single_line, join_paragraphs
from dsh_vision.pipeline import Session, run, run_one

app = typer.Typer()

DIFFERENT_EXIT_CODE = 1

_KIND_PATTERN = re.compile(rf"( *\d+  )?({'|'.join(get_args(ChangeKind))}|missing) +")
_BOX_PATTERN = r"at [\d,]+$"
_KIND_STYLES: dict[str, Style] = {"added": "green", "removed": "red", "missing": "red", "text": "yellow"}


@app.command()
@options.add_common_options
def compare(
    common: options.CommonOptions,
    images: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BEFORE AFTER", help="Two or more, the earliest first: a file, a URL, - or @ID. Or two directories."
        ),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 unless the images are the same.")] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="REGION", help="Coordinates, a position, or words of a line. Repeatable."),
    ] = None,
    ignore_kinds: Annotated[
        list[str] | None,
        typer.Option("--ignore-kind", metavar="KIND", help=f"Omit {', '.join(get_args(ChangeKind))}. Repeatable."),
    ] = None,
    save: Annotated[
        str | None, typer.Option("--save", metavar="PICTURE", help="Write the images side by side, changes numbered.")
    ] = None,
    report: Annotated[
        str | None, typer.Option("--report", metavar="FILE.html", help="Write a self-contained page for review.")
    ] = None,
    debug_directory: Annotated[
        str | None, typer.Option("--debug", metavar="DIRECTORY", help="Write each stage's overlay and duration here.")
    ] = None,
) -> None:
    """Say what changed between images, in words, with boxes.

    Examples:
        dshv compare before.png after.png
        dshv compare before.png after.png --check --ignore "Last updated"
        dshv compare before.png after.png --save diff.png
        dshv compare expected/ actual/ --check --report report.html
        dshv compare before.png after.png -p "Did the layout break?"
    """
    from dsh_vision.pipeline.modes.compare.directories import resolve_directories

    request = common.build_request(
        "compare",
        images,
        ignore=ignore or (),
        ignore_kinds=ignore_kinds or (),
        save=save,
        report=None if report is None else Path(report),
        debug_directory=None if debug_directory is None else Path(debug_directory),
    )
    is_numbered = save is not None or report is not None

    def format_record(record: Record) -> str:
        changes = _style_for_terminal(format_changes(record, is_numbered=is_numbered))
        return join_paragraphs(changes, format_model_section(record, record.query_answer))

    if resolve_directories(request.images):
        progress_bar = ProgressBar()
        results = run(request, Session(warn=print_note, progress=progress_bar.show))
        is_same = _print_directory_results(results, progress_bar, common.as_json, is_numbered)
    else:
        record = run_one(request, Session(warn=print_note))
        print_record(record, format_record, common.as_json)
        is_same = record.measured.verdict == "same"
    if check and not is_same:
        raise typer.Exit(DIFFERENT_EXIT_CODE)


def _print_directory_results(
    results: Iterator[Record | Failure], progress_bar: ProgressBar, as_json: bool, is_numbered: bool
) -> bool:
    """Print each of `results` as it arrives, and return whether all are the same. Exit last if any has failed."""
    statuses, is_unanswered = [], False
    try:
        for result in results:
            statuses.append(get_file_status(result))
            if as_json or statuses[-1] != "same":
                progress_bar.hide()
            if as_json:
                print(format_json_line(result), flush=True)
            if isinstance(result, Failure):
                print_note(result.error, "red")
                continue
            if not as_json and (section := _style_for_terminal(format_file_result(result, is_numbered))):
                print(join_paragraphs(section, format_model_section(result, result.query_answer)) + "\n", flush=True)
            for message in filter(None, [*result.base_evidence.uncertainty, result.unanswered]):
                progress_bar.hide()
                print_note(f"{format_single_line(result.images[-1].path)}: {message}")
            is_unanswered |= bool(result.unanswered)
    finally:
        progress_bar.hide()
    if not as_json:
        print(format_directory_summary(statuses))
    if "failed" in statuses or is_unanswered:
        raise typer.Exit(InputError.exit_code if "failed" in statuses else NoAnswerError.exit_code)
    return set(statuses) == {"same"}


def _style_for_terminal(changes: str) -> str:
    """Wrap and color the lines of `changes` if stdout is a terminal."""
    lines = []
    for line in changes.split("\n"):
        if prefix := _KIND_PATTERN.match(line):
            kind, unbreakable_pattern = prefix[2], rf'"(?:\\.|[^"\\]){{0,60}}"|{_BOX_PATTERN}'
            line = wrap_line(line, get_terminal_width(sys.stdout), prefix.end(), unbreakable_pattern)
            line = line.replace(kind, apply_style(kind, _KIND_STYLES.get(kind, "cyan"), sys.stdout), 1)
            line = re.sub(_BOX_PATTERN, lambda box: apply_style(box[0], "dim", sys.stdout), line)
        lines.append(line)
    return "\n".join(lines)
