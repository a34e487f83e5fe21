"""Execute a call with the parameters of DSH's `vision` tool, for the plugin and for the IDE-CLI channel."""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from dsh_vision.evidence import AUTO, BaseEvidence, Detail, Failure, Mode, Record
from dsh_vision.formatting.changes import format_change
from dsh_vision.geometry import format_box
from dsh_vision.pipeline import Request, Session, run

_MAX_LISTED_CHANGES = 60


class VisionArguments(Struct, kw_only=True):
    """The tool's arguments, except for the images."""

    mode: Mode = "glance"
    prompt: str = ""
    detail: Detail = "auto"
    region: str = ""
    channel: str = AUTO


def run_vision_call(
    arguments: VisionArguments, images: Sequence[str | bytes], session: Session
) -> Iterator[Record | Failure]:
    """A nonempty `arguments.region` selects the `region` mode, which runs once for each image."""
    region = arguments.region.strip() or None
    mode = "region" if region and arguments.mode in ("glance", "ocr") else arguments.mode
    request = Request(mode, images, arguments.prompt, arguments.detail, arguments.channel, region=region)
    requests = [replace(request, images=[image]) for image in images] if mode == "region" else [request]
    return chain.from_iterable(run(request, session) for request in requests)


def build_evidence(record: Record) -> BaseEvidence:
    """Return `base_evidence` extended with the contents of `measured` as text, because DSH receives only the former.

    For `glance`, `ocr` is the outline: each piece of text once, with the controls, marks and charts.
    """
    evidence, measured = record.base_evidence, record.measured

    def format_prefix(image_index: int) -> str:
        return f"Image {image_index + 1}: " if len(record.images) > 1 else ""

    codes = [
        f"{format_prefix(code.image)}{code.format} at {format_box(code.box)}: {code.text}" for code in measured.codes
    ]
    palettes = [
        f"{format_prefix(index)}Main colours: {', '.join(colors)}"
        for index in range(len(record.images))
        if (colors := [f"{color.hex} {color.share:.0%}" for color in measured.colors if color.image == index])
    ]
    changes = [
        (f"Image {change.pair + 1} -> {change.pair + 2}: " if len(record.images) > 2 else "") + format_change(change)
        for change in measured.changes[:_MAX_LISTED_CHANGES]
    ]
    omitted_count = len(measured.changes) - len(changes)
    truncation_notes = [f"{omitted_count} more changes are not listed."] if omitted_count else []
    return replace(
        evidence,
        ocr=measured.outline or evidence.ocr,
        entities=codes + evidence.entities,
        layout=evidence.layout + palettes,
        relations=evidence.relations + changes,
        uncertainty=evidence.uncertainty + truncation_notes,
    )
