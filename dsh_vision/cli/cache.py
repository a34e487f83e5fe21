"""`dshv cache`: list, search, export, import and delete records."""

import errno
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from dsh_vision.atomic_write import write_atomically
from dsh_vision.cli.cache_views import format_record, format_stats, print_records
from dsh_vision.cli.console import ask_confirmation, print_note
from dsh_vision.cli.wildcards import expand_wildcards
from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import Mode
from dsh_vision.formatting.text import escape_control_characters, escape_json, format_json_line
from dsh_vision.store import Store
from dsh_vision.store.import_export import export_records, import_records
from dsh_vision.store.location import STORE_DIRECTORY_NAME, STORE_FILE_NAME, can_be_project
from dsh_vision.store.summaries import MANIFEST_RECORD_COUNT, format_manifest

app = typer.Typer(help="List, search, export and forget stored evidence.", no_args_is_help=True)

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one line for each result.")]
Limit = Annotated[
    int, typer.Option("--limit", "-n", metavar="N", min=1, max=10**9, help="Show at most this many records.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

_AGE_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


@app.command("init")
def init_store() -> None:
    """Give this directory a store of its own, and print its path.

    Examples:
        dshv cache init
    """
    directory = Path.cwd().resolve()
    if not os.environ.get("DSHV_DB") and not can_be_project(directory):
        raise UsageError(f"{directory} cannot be a project.", "Run this in a project's own directory.")
    store = Store() if os.environ.get("DSHV_DB") else Store(path=directory / STORE_DIRECTORY_NAME / STORE_FILE_NAME)
    store.create_file()
    _print_escaped(str(store.path))


@app.command("path")
def print_path() -> None:
    """Print the path of the store that is used here.

    Examples:
        dshv cache path
    """
    _print_escaped(str(Store().path))


@app.command("list")
def list_records(
    limit: Limit = 20,
    mode: Annotated[Mode | None, typer.Option(help="Only records of this mode.")] = None,
    as_json: Json = False,
) -> None:
    """List the newest records.

    Examples:
        dshv cache list
        dshv cache list -n 5 --mode compare --json
    """
    records = Store().list_records(limit + 1, mode)
    print_records(records[:limit], [], as_json)
    if not records:
        print_note("No records.")
    elif len(records) > limit:
        print_note(f"These are the newest {limit}; --limit shows more.")


@app.command("search")
def search_records(
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="Words or parts of words, in any script.")],
    limit: Limit = 20,
    is_phrase: Annotated[bool, typer.Option("--phrase", help="Match the words together, in this order.")] = False,
    as_json: Json = False,
) -> None:
    """Find the images that have all the words, best match first.

    It searches each record's text, question, answer and file names.

    Examples:
        dshv cache search connection refused
        dshv cache search --phrase "disk full" --json
    """
    query = " ".join(words)
    terms = [query] if is_phrase else query.split()
    store = Store()
    records = store.search_images(terms, limit + 1)
    print_records(records[:limit], terms, as_json)
    if not records:
        suggestions = store.suggest_words(terms)
        print_note("No record matches." + (f" Nearest words: {', '.join(suggestions)}" if suggestions else ""))
    elif len(records) > limit:
        print_note(f"These are the best {limit} matches; --limit shows more.")


@app.command("show")
def show_record(
    name: Annotated[str, typer.Argument(metavar="ID", help="The start of a record's id, or of an image's.")],
    as_json: Json = False,
) -> None:
    """Show one record; for an image, the newest about it.

    Examples:
        dshv cache show b5d8
        dshv cache show b5d8 --json
    """
    record = Store().get_record(name)
    _print_escaped(format_json_line(record) if as_json else format_record(record))


@app.command("manifest")
def print_manifest(limit: Limit = MANIFEST_RECORD_COUNT) -> None:
    """Print the last records, a line each, for an agent's context.

    Examples:
        dshv cache manifest -n 5
    """
    if text := format_manifest(reversed(Store().list_records(limit))):
        _print_escaped(text)


@app.command("stats")
def print_stats(as_json: Json = False) -> None:
    """Count what the store holds.

    Examples:
        dshv cache stats
    """
    stats = Store().get_stats()
    _print_escaped(format_json_line(stats) if as_json else format_stats(stats))


@app.command("export")
def export_store(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A new file to write; stdout by default.")] = None,
    export_format: Annotated[
        Literal["jsonl", "tag"], typer.Option("--format", help="JSON Lines, or <dsh-vision-evidence> records.")
    ] = "jsonl",
) -> None:
    """Write output every record. Images are not included.

    Examples:
        dshv cache export evidence.jsonl
        dshv cache export --format tag
    """
    entries = export_records(Store(), is_tagged=export_format == "tag")
    if file is None or str(file) == "-":
        for entry in entries:
            print(escape_json(entry))
        return
    try:
        if os.path.lexists(file):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        with write_atomically(file) as temporary_path:  # a partial export could be mistaken for a backup
            temporary_path.touch(0o600)
            with temporary_path.open("w", encoding="utf-8", newline="\n") as output:
                output.writelines(f"{entry}\n" for entry in entries)
    except OSError as error:
        raise InputError(
            f"Cannot write {file}: {error.strerror}.", "Name a new file on a disk with free space."
        ) from error


@app.command("import")
def import_files(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Exports, --json output or plugin records; - is stdin.")
    ],
) -> None:
    """Add records from files. They can be searched and shown, but are never served as hits.

    Examples:
        dshv cache import evidence.jsonl
    """
    store = Store()
    imported = [_import_file(store, name) for name in expand_wildcards(files)]
    if not all(imported):
        raise InputError(
            "Not everything was imported.", "Fix the errors above and import again; no record is duplicated."
        )


@app.command("forget")
def forget_records(
    names: Annotated[list[str], typer.Argument(metavar="ID", help="A record's id, an image's id, or a file's path.")],
    record_only: Annotated[
        bool, typer.Option("--record-only", help="Delete just the named records, not the others of their images.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Delete every record of an image, its text and its stored copy.

    It asks first if that would delete a model's answer whose record you did not name.

    Examples:
        dshv cache forget b5d8 07c1
        dshv cache forget password.png --yes
        dshv cache forget b5d8 --record-only
    """
    store = Store()
    plan = store.plan_deletion(expand_wildcards(names), record_only=record_only)
    if plan.unnamed_answer_count and not yes:
        records = _format_record_count(len(plan.row_ids))
        if not ask_confirmation(f"Forget {records}, including {plan.unnamed_answer_count} with a model's answer?"):
            raise UsageError("Nothing was forgotten.", "Answer y, pass --yes, or name a record with --record-only.")
    _print_escaped(f"Forgot {_format_record_count(store.delete_planned(plan))}.")


@app.command("prune")
def prune_records(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 12h, 30d or 8w; or a date, 2026-01-31.")],
) -> None:
    """Delete old records, their text and their stored images.

    Examples:
        dshv cache prune --older-than 30d
    """
    _print_escaped(f"Forgot {_format_record_count(Store().delete_older_than(_parse_cutoff(older_than)))}.")


@app.command("clear")
def clear_store(yes: Yes = False) -> None:
    """Delete everything in this store, after asking.

    Examples:
        dshv cache clear
        dshv cache clear --yes
    """
    store = Store()
    if not (yes or ask_confirmation(f"Forget {_format_record_count(store.get_stats().records)} in {store.path}?")):
        raise UsageError("Nothing was cleared.", "Answer y, or pass --yes.")
    _print_escaped(f"Forgot {_format_record_count(store.delete_all())}.")


def _import_file(store: Store, name: str) -> bool:
    """Return whether every line of the file `name` was imported."""
    label = "stdin" if name == "-" else name
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            data = file.read()
    except OSError as error:
        print_note(f"Cannot read {label}: {error.strerror}.")
        return False
    counts = import_records(store, data, lambda line, cause: print_note(f"{label}, line {line}: {cause}."))
    added = _format_record_count(counts["added"])
    _print_escaped(f"Imported {added}; {counts['known']} already there, {counts['rejected']} rejected.")
    return not counts["rejected"]


def _parse_cutoff(age: str) -> datetime:
    try:
        if match := re.fullmatch(r"(\d+)([hdw])", age):
            return datetime.now(UTC) - timedelta(**{_AGE_UNITS[match[2]]: int(match[1])})
        return datetime.fromisoformat(age).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{age!r} is neither an age nor a date.", "Write 12h, 30d, 8w or 2026-01-31.") from error


def _format_record_count(record_count: int) -> str:
    return f"{record_count} record{'' if record_count == 1 else 's'}"


def _print_escaped(text: str) -> None:
    print(escape_control_characters(text))
