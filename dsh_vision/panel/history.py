"""The panel's history list: stored records, grouped into one row for each distinct request."""

from collections.abc import Hashable
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from dsh_vision.evidence import LOCAL, Mode, Record
from dsh_vision.store import Store, summaries

_MAX_EXCERPT_CHARS = 100
_FETCH_GROWTH_FACTOR = 4


class HistoryRow(Struct, kw_only=True):
    """`id` is the record that the row opens, and `record_ids` are all the records that it represents."""

    id: str
    record_ids: list[str]
    created_at: str
    mode: Mode
    names: str
    excerpt: str
    is_unanswered: bool


def list_history(store: Store, terms: list[str], row_limit: int) -> list[HistoryRow]:
    """Return up to `row_limit` rows of the records that contain all `terms`, or of the newest records."""
    record_limit = row_limit
    while True:
        records = store.search_records(terms, record_limit) if terms else store.list_records(record_limit)
        groups: dict[Hashable, list[Record]] = {}
        for record in records:
            groups.setdefault(_get_group_key(record), []).append(record)
        if len(groups) >= row_limit or len(records) < record_limit:
            return [_create_row(group, terms) for group in islice(groups.values(), row_limit)]
        record_limit *= _FETCH_GROWTH_FACTOR


def _get_group_key(record: Record) -> Hashable:
    """Repeated requests share a key. So do the pages of one document, unless a question or region selects a page."""
    is_page_specific = bool(record.prompt or record.region)
    images = tuple((image.sha256, image.page if is_page_specific else None) for image in record.images)
    return record.mode, images or record.id, record.prompt, record.region, record.model, bool(record.unanswered)


def _create_row(group: list[Record], terms: list[str]) -> HistoryRow:
    """`group` is ordered newest first. The row opens the newest record of its lowest page."""
    record = min(group, key=lambda record: [image.page for image in record.images])
    is_unanswered = bool(record.unanswered) and bool(record.prompt or record.attempts)
    # Without a model's description, an image's text identifies it better than its dimensions do.
    excerpt_source = replace(record, mode="ocr") if record.mode == "glance" and record.channel == LOCAL else record
    return HistoryRow(
        id=record.id,
        record_ids=[member.id for member in group],
        created_at=max(member.created_at for member in group),
        mode=record.mode,
        names=summaries.format_image_names(record),
        excerpt=summaries.format_excerpt(excerpt_source, terms, _MAX_EXCERPT_CHARS),
        is_unanswered=is_unanswered,
    )
