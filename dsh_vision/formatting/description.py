"""The text forms of what `glance` and `region` measure besides text."""

from dsh_vision.evidence import LOCAL, Record
from dsh_vision.formatting.charts import format_chart
from dsh_vision.formatting.scene import describe_entities, describe_relations, format_barcode, format_colors
from dsh_vision.formatting.text import escape_control_characters, format_single_line, format_transcript, join_paragraphs


def format_description(record: Record) -> str:
    """Return a `glance` record: a model's description if there is one, then the outline."""
    return join_paragraphs(_format_model_description(record), format_outline(record))


def format_outline(record: Record) -> str:
    """Return the outline of a `glance` record, with its colours and barcodes.

    A record that timed out or that an earlier release stored has no outline, and gives its summary and transcript.
    """
    summary = record.base_evidence.summary if record.channel == LOCAL else ""
    fallback = join_paragraphs(summary, format_transcript(record, "text"))
    body = escape_control_characters(record.measured.outline or fallback)
    return join_paragraphs(body, "\n".join(_list_colors_and_barcodes(record)))


def list_region_details(record: Record) -> list[str]:
    """Return a line for each element, mark, chart and barcode of a `region` record, and one for its colours."""
    measured = record.measured
    if not measured.regions:
        return []
    charts = [escape_control_characters(format_chart(chart)) for chart in measured.charts]
    return describe_entities(measured, 1) + describe_relations(measured, 1) + charts + _list_colors_and_barcodes(record)


def _list_colors_and_barcodes(record: Record) -> list[str]:
    lines = []
    for index in range(len(record.images)):
        suffix = f" of image {index + 1}" if len(record.images) > 1 else ""
        if colors := [color for color in record.measured.colors if color.image == index]:
            lines.append(f"colours{suffix}: {format_colors(colors)}")
        lines += [f"code{suffix}: {format_barcode(code)}" for code in record.measured.codes if code.image == index]
    return lines


def _format_model_description(record: Record) -> str:
    if record.channel == LOCAL:
        return ""
    evidence, image_count = record.base_evidence, len(record.images)
    answer = "" if record.query_answer in evidence.summary else record.query_answer
    # The measured items come first in each list, and the outline already shows them.
    lists = {
        "Entities": evidence.entities[len(describe_entities(record.measured, image_count)) :],
        "Relations": evidence.relations[len(describe_relations(record.measured, image_count)) :],
        "Layout": evidence.layout,
    }
    sections = ["\n  ".join([f"{name}:", *map(format_single_line, items)]) for name, items in lists.items() if items]
    return join_paragraphs(*map(escape_control_characters, [answer, evidence.summary]), "\n".join(sections))
