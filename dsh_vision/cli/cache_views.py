"""Text output of `dshv cache`."""

import sys
from collections.abc import Iterable

from dsh_vision.cli.terminal import get_terminal_width, supports_color
from dsh_vision.evidence import Record
from dsh_vision.formatting.text import escape_control_characters, format_json_line
from dsh_vision.store.identifiers import SHORT_ID_LENGTH
from dsh_vision.store.records import Stats
from dsh_vision.store.summaries import format_excerpt, format_image_names

_EXCERPT_LENGTH = 80


def print_records(records: list[Record], terms: list[str], as_json: bool) -> None:
    """Print one entry per record, with an excerpt around the search `terms` if there are any."""
    for record in records:
        if as_json:
            print(format_json_line(record))
            continue
        image_names = " ".join(format_image_names(record).split())
        header = f"{record.id[:SHORT_ID_LENGTH]}  {_format_time(record.created_at)}  {record.mode:7}  {image_names}"
        excerpt = format_excerpt(record, terms, _EXCERPT_LENGTH)
        if get_terminal_width(sys.stdout):
            _print_terminal_entry(header, excerpt, terms)
        else:
            print(escape_control_characters(f"{header}  {excerpt}".rstrip()))


def _print_terminal_entry(header: str, excerpt: str, terms: list[str]) -> None:
    """Print two lines, truncated to the terminal width, with `terms` highlighted."""
    from rich.console import Console
    from rich.text import Text

    text = Text(escape_control_characters(f"{header}\n  {excerpt}".rstrip()))
    text.stylize("cyan", 0, SHORT_ID_LENGTH)
    text.stylize("dim", SHORT_ID_LENGTH, header.find("Z  ") + 1)
    if terms:
        text.highlight_words(terms, "bold yellow", case_sensitive=False)
    console = Console(color_system="auto" if supports_color(sys.stdout) else None, width=get_terminal_width(sys.stdout))
    console.print(text, no_wrap=True, overflow="ellipsis")


def format_record(record: Record) -> str:
    evidence = record.base_evidence
    lists = {
        "layout": evidence.layout,
        "entity": evidence.entities,
        "relation": evidence.relations,
        "unsure": evidence.uncertainty,
    }
    images = (
        f"{image.sha256[:SHORT_ID_LENGTH]} {image.path} ({image.width}x{image.height}, page {image.page})"
        for image in record.images
    )
    fields = [
        ("id", record.id),
        ("created", record.created_at),
        ("mode", f"{record.mode} ({record.detail})"),
        ("channel", f"{record.channel} {record.model}".strip()),
        *(("image", image) for image in images),
        ("region", record.region),
        ("prompt", record.prompt),
        ("summary", evidence.summary),
        ("verdict", record.measured.verdict),
        *(("change", f"{change.kind}: {change.before} → {change.after}") for change in record.measured.changes),
        *(("code", f"{code.format}: {code.text}") for code in record.measured.codes),
        *((name, item) for name, items in lists.items() for item in items),
    ]
    texts = {"answer": record.query_answer, "measured text": evidence.ocr, "model's reading": record.model_text}
    return _format_fields(fields) + "".join(f"\n\n{name}:\n{text}" for name, text in texts.items() if text)


def format_stats(stats: Stats) -> str:
    fields = {
        "store": f"{stats.path} (format {stats.format}, {stats.bytes / 1e6:.1f} MB)",
        "records": str(stats.records),
        "oldest": _format_time(stats.oldest),
        "newest": _format_time(stats.newest),
        "modes": ", ".join(f"{name} {count}" for name, count in stats.modes.items()),
        "channels": ", ".join(f"{name} {count}" for name, count in stats.channels.items()),
        "images": f"{stats.kept_images} kept ({stats.kept_bytes / 1e6:.1f} MB)",
    }
    return _format_fields(fields.items())


def _format_fields(fields: Iterable[tuple[str, str | None]]) -> str:
    return "\n".join(f"{name:9} {value}" for name, value in fields if value)


def _format_time(timestamp: str | None) -> str:
    """Return an ISO 8601 `timestamp` to the minute."""
    return f"{timestamp[:16].replace('T', ' ')}Z" if timestamp else ""
