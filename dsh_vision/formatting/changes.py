"""A comparison as text, one line per change."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from dsh_vision.evidence import Change, Failure, Record, Verdict
from dsh_vision.formatting.text import format_count, format_single_line, join_paragraphs, quote_json
from dsh_vision.geometry import Box, format_box

FileStatus = Literal["failed", "different", "unrelated", "added", "missing", "same"]
FILE_STATUSES: tuple[FileStatus, ...] = get_args(FileStatus)

_MAX_UNTRIMMED_CHARACTERS = 60  # a longer line is trimmed to its edit
_CONTEXT_CHARACTERS = 20
_MAX_QUOTED_CHARACTERS = 300
_MAX_LABEL_CHARACTERS = 60


def format_verdict(verdict: Verdict, change_count: int, scale: float) -> str:
    """Return one sentence about one pair."""
    if verdict == "unrelated":
        return "The images are unrelated: they have too little in common to list changes."
    count = format_count(change_count, "change") if change_count else "No changes"
    return f"{count}." if scale == 1 else f"{count}; the same screen at {scale:.3g}x the scale."


def format_changes(record: Record, names: Sequence[str] = (), is_numbered: bool = False) -> str:
    """Return a line for each change. With more than two images, each pair has a heading made of `names`."""
    names = names or [format_single_line(image.path) for image in record.images]
    changes, scales = record.measured.changes, record.measured.scales
    number_width = len(str(len(changes)))
    sections = []
    for pair_index, sentence in enumerate(record.base_evidence.relations[: max(1, len(names) - 1)]):
        lines = [
            (f"{number:>{number_width}}  " if is_numbered else "") + format_change(change)
            for number, change in enumerate(changes, 1)
            if change.pair == pair_index
        ]
        if not lines or (scales and scales[pair_index] != 1):
            lines.append(format_single_line(sentence))
        heading = [_format_heading(names[pair_index : pair_index + 2])] if len(names) > 2 else []
        sections.append("\n".join(heading + lines))
    return "\n\n".join(sections)


def format_change(change: Change) -> str:
    box = change.after_box or change.before_box
    page = f"page {change.page} " if change.page > 1 else ""
    return f"{change.kind:<10}{describe_change(change)}" + (f"   {page}at {format_box(box)}" if box else "")


def describe_change(change: Change) -> str:
    """Return what changed and how, without the kind and the box."""
    text = change.after or change.before
    if change.kind == "text":
        subject = " -> ".join(map(_quote_text, _trim_to_edit(change.before, change.after)))
    elif change.role:
        subject = _quote_text(name) if (name := change.label or text) else ""
    else:
        subject = _quote_text(text) if text else ""
    subject = " ".join(filter(None, [change.role, subject]))
    if change.kind == "state":
        return f"{subject} {change.how}"
    parts = [subject, change.how]
    if change.kind == "resized" and change.before_box and change.after_box:
        parts.append(f"{_format_size(change.before_box)} -> {_format_size(change.after_box)}")
    description = "  ".join(filter(None, parts)) or "a shape or picture"
    is_named_by_neighbor = change.label and not text and not change.role
    return description + (f"  near {_quote_text(change.label, _MAX_LABEL_CHARACTERS)}" if is_named_by_neighbor else "")


def get_file_status(result: Record | Failure) -> FileStatus:
    if isinstance(result, Failure):
        return "failed"
    if len(result.images) == 1 and result.measured.changes:
        return "added" if result.measured.changes[0].kind == "added" else "missing"
    return result.measured.verdict or "same"


def format_file_result(result: Record | Failure, is_numbered: bool = False) -> str:
    """Return the section for one file of a directory comparison; "" if it is unchanged."""
    if isinstance(result, Failure):
        return f"{'failed':<10}{format_single_line(result.error.replace('\n', ' '))}"
    status, names = get_file_status(result), [format_single_line(image.path) for image in result.images]
    if status in ("added", "missing"):
        return f"{status:<10}{names[0]}"
    return "" if status == "same" else f"{_format_heading(names)}\n{format_changes(result, is_numbered=is_numbered)}"


def format_directory_summary(statuses: Iterable[FileStatus]) -> str:
    counts = Counter(statuses)
    parts = ", ".join(f"{counts[status]} {status}" for status in FILE_STATUSES if counts[status])
    return f"{format_count(counts.total(), 'file')}: {parts}."


def format_directory_results(results: Iterable[Record | Failure]) -> str:
    """Return the summary of a directory comparison, then a section for each file that is not the same."""
    results = list(results)
    return join_paragraphs(format_directory_summary(map(get_file_status, results)), *map(format_file_result, results))


def _format_heading(names: Sequence[str]) -> str:
    return f"==> {' -> '.join(names)} <=="


def _trim_to_edit(before: str, after: str) -> tuple[str, str]:
    """Replace the words of long texts that are far from their edit with an ellipsis."""
    if max(len(before), len(after)) <= _MAX_UNTRIMMED_CHARACTERS:
        return before, after
    prefix_length = _get_common_prefix_length(before, after)
    suffix_length = _get_common_prefix_length(before[prefix_length:][::-1], after[prefix_length:][::-1])
    start = before.rfind(" ", 0, max(0, prefix_length - _CONTEXT_CHARACTERS)) + 1
    space_index = before.find(" ", len(before) - suffix_length + _CONTEXT_CHARACTERS)
    omitted = len(before) - space_index if space_index > 0 else 0
    old, new = ("…" * bool(start) + text[start : len(text) - omitted] + "…" * bool(omitted) for text in (before, after))
    return old, new


def _get_common_prefix_length(first: str, second: str) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071 - these are not paths


def _quote_text(text: str, max_length: int = _MAX_QUOTED_CHARACTERS) -> str:
    return format_single_line(quote_json(text if len(text) <= max_length else text[:max_length] + "…"))


def _format_size(box: Box) -> str:
    return f"{box.width}x{box.height}"
