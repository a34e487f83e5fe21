"""The tools. Each is a Struct of its arguments, whose docstring and field descriptions are what the model reads."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from dsh_vision.errors import InputError
from dsh_vision.evidence import AUTO, ChangeKind, Detail, Failure, Mode
from dsh_vision.formatting.changes import format_directory_results
from dsh_vision.formatting.text import TextFormat
from dsh_vision.mcp import tool_results
from dsh_vision.mcp.tool_results import format_search_row, format_tool_result
from dsh_vision.pipeline import CancellationToken, Request, Session, run, run_one
from dsh_vision.polling import Deadline

BATCH_TIMEOUT_RATIO = 0.8  # leaves time to finish the current image

_REGION_SYNTAX = "left,top,right,bottom in pixels or fractions, a position such as `top right`, or words in the image"

Image = Annotated[str, Meta(description="A path, absolute or relative to the project, or an @ID.")]
Images = Annotated[list[str], Meta(min_length=1, description="Paths, absolute or relative to the project, or @IDs.")]
Save = Annotated[
    str, Meta(description="A new .png file in the project or the temporary directory, to write the image to.")
]


class Tool(Struct, forbid_unknown_fields=True):
    read_only: ClassVar[bool] = True

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        """Return the text blocks of the result, or raise `DshvError`."""
        raise NotImplementedError


class _ModeTool(Tool, kw_only=True):
    prompt: Annotated[str, Meta(description="A question for the vision model. Omit to only measure.")] = ""
    detail: Annotated[Detail, Meta(description="auto adds a deep pass for a complex image.")] = "auto"
    channel: Annotated[str, Meta(description="A channel that the user set up; `local` sends nothing anywhere.")] = AUTO
    pages: Annotated[str, Meta(description="Only these pages, or frames of a video, such as `2-5,9`.")] = ""

    def _build_request(self, mode: Mode, images: list[str], save: str = "", **mode_options: Any) -> Request:
        common_options: dict[str, Any] = {"prompt": self.prompt, "detail": self.detail, "channel": self.channel or AUTO}
        return Request(
            mode, images, save=Path(save) if save else None, pages=self.pages or None, **common_options, **mode_options
        )


class Ocr(_ModeTool):
    """Read the text in screenshots, photos, PDFs or directories of them, offline and exactly, in most scripts.
    Code keeps its indentation. There is one result for each image or page."""

    images: Images
    format: Annotated[
        TextFormat,
        Meta(description="markdown keeps tables and checkboxes; csv gives the tables; tsv gives each line's box."),
    ] = "text"
    frames: Annotated[bool, Meta(description="Read each key frame of a GIF or video, not only the first.")] = False
    skip: Annotated[int, Meta(ge=0, description="Number of results to skip, to continue a long batch.")] = 0

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        deadline = Deadline.from_timeout(session.timeout * BATCH_TIMEOUT_RATIO)
        texts: list[str] = []
        has_record = False
        results = run(self._build_request("ocr", self.images, frames=self.frames), session, cancellation)
        for index, result in enumerate(islice(results, self.skip, None), self.skip):
            text = f"Failed: {result.error}" if isinstance(result, Failure) else format_tool_result(result, self.format)
            byte_count = len("".join([*texts, text]).encode())
            if texts and (byte_count > tool_results.MAX_RESULT_BYTES or deadline.remaining_seconds < 0):
                return [*texts, f"There is more: call again with skip={index}."]
            texts.append(text)
            has_record = has_record or not isinstance(result, Failure)
        if not has_record:
            raise InputError("\n".join(texts) or f"There are no results after the first {self.skip}.")
        return texts


class Glance(_ModeTool):
    """Outline up to 8 images or recordings, measured offline: text, controls and their state, drawn marks, chart data
    as a table, diagrams as Mermaid, colours and QR codes. A GIF or video gives a timeline of the text that appeared and
    went. The user's vision model, if there is one, adds a description or answers the prompt."""

    images: Images

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        return [format_tool_result(run_one(self._build_request("glance", self.images), session, cancellation))]


class Region(_ModeTool):
    """Zoom in on a part of an image: read it, find the box of words, a line or a control, or ask about it."""

    read_only = False

    image: Image
    region: Annotated[str, Meta(description=f"{_REGION_SYNTAX}; or `121`, `Save button`, `the red box`.")]
    save: Save = ""

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        record = run_one(
            self._build_request("region", [self.image], self.save, region=self.region), session, cancellation
        )
        save_message = (
            f"Saved {self.save}." if record.measured.regions else "Not saved: only a measured box is cropped."
        )
        return [format_tool_result(record), *([save_message] if self.save else [])]


class Compare(_ModeTool):
    """List what changed between two or more screenshots, the earliest first: edited text, toggled controls, and what
    was added, removed, restyled, moved or resized, each with its box. Measured offline from the pixels. Two directories
    are compared file by file."""

    read_only = False

    images: Images
    ignore: Annotated[list[str], Meta(description=f"Regions to exclude, each as {_REGION_SYNTAX}.")] = []
    ignore_kinds: Annotated[list[ChangeKind], Meta(description="Kinds of change to omit.")] = []
    save: Save = ""
    offset: Annotated[int, Meta(ge=0, description="For directories: number of characters to skip, to continue.")] = 0

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        from dsh_vision.pipeline.modes.compare.directories import resolve_directories

        options = {"ignore": self.ignore, "ignore_kinds": self.ignore_kinds}
        request = self._build_request("compare", self.images, self.save, **options)
        if resolve_directories((session.sandbox.resolve_request(request) if session.sandbox else request).images):
            text = format_directory_results(run(request, session, cancellation))[self.offset :]
            chunk = tool_results.truncate_to_bytes(text, tool_results.MAX_RESULT_BYTES)
            return [chunk, *([f"There is more: call again with offset={self.offset + len(chunk)}."] * (chunk != text))]
        record = run_one(request, session, cancellation)
        return [format_tool_result(record), *([f"Saved {self.save}."] if self.save else [])]


class SearchEvidence(Tool):
    """Find images seen earlier in this project, best match first, by words in their text, question, answer or
    file name."""

    query: Annotated[str, Meta(description="All these words must occur. Omit to list the newest.")] = ""
    limit: Annotated[int, Meta(ge=1, le=50)] = 10

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        store, terms = session.cache.store, self.query.split()
        records = store.search_images(terms, self.limit) if terms else store.list_records(self.limit)
        if terms and not records and (words := store.suggest_words(terms)):
            return [f"No record matches. Nearest words: {', '.join(words)}"]
        rows = "\n".join(format_search_row(record, terms) for record in records)
        return [tool_results.truncate_to_bytes(rows, tool_results.MAX_RESULT_BYTES) or "No record matches."]


class ShowEvidence(Tool):
    """Give an earlier result in full, without looking at its image again."""

    id: Annotated[str, Meta(description="The @ID of a result or of an image.")]
    format: Annotated[TextFormat, Meta(description="As in `ocr`.")] = "text"
    offset: Annotated[int, Meta(ge=0, description="Number of characters to skip, to continue a long result.")] = 0

    def call(self, session: Session, cancellation: CancellationToken | None = None) -> list[str]:
        return [format_tool_result(session.cache.store.get_record(self.id), self.format, self.offset)]


TOOLS: dict[str, type[Tool]] = {
    "ocr": Ocr,
    "glance": Glance,
    "region": Region,
    "compare": Compare,
    "search_evidence": SearchEvidence,
    "show_evidence": ShowEvidence,
}
