"""The arguments of a request, and their limits."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msgspec import Struct

from dsh_vision.errors import InputError, UsageError
from dsh_vision.evidence import AUTO, ChangeKind, Detail, Mode
from dsh_vision.images.page_ranges import parse_page_ranges
from dsh_vision.images.references import STDIN, ImageRef

MAX_IMAGES = 8  # in one question
MAX_PROMPT_CHARACTERS = 12_000
MAX_TIMEOUT_SECONDS = 86_400


class Request(Struct, frozen=True):
    """A mode, its images, and the options that the modes share."""

    mode: Mode
    images: Sequence[ImageRef]
    prompt: str = ""
    detail: Detail = "auto"
    channel: str = AUTO
    model: str | None = None
    timeout: float | None = None  # seconds for each result; the session's by default
    region: str | None = None  # for `region`
    ignore: Sequence[str] = ()  # for `compare`: regions
    save: Path | None = None  # for `region` and `compare`: the image file to write
    no_cache: bool = False  # neither read nor write the store
    refresh: bool = False  # recompute and store
    ignore_kinds: Sequence[ChangeKind] = ()  # for `compare`: kinds of change to omit
    report: Path | None = None  # for `compare`: the HTML report to write
    debug_directory: Path | None = None  # for `ocr` and `compare`: receives each stage's overlay and duration
    pages: str | None = None  # the pages to read of each file, such as `2-5,9`; all by default
    frames: bool = False  # for `ocr`: one result for each key frame of an animation or video

    def __post_init__(self) -> None:
        if not isinstance(self.images, list | tuple):
            raise UsageError("`images` must be a list.", "Put a single image in brackets.")
        if not self.images:
            raise UsageError("No image was given.", "Give a path, a URL, `-` for stdin, @ID or --clipboard.")
        if self.images.count(STDIN) > 1:
            raise UsageError("`-` was given twice, but stdin holds one image.", "Give the others by path.")
        if self.detail not in get_args(Detail):
            raise UsageError(f"There is no detail {self.detail!r}.", f"Use one of {', '.join(get_args(Detail))}.")
        check_timeout(self.timeout)
        if self.pages is not None:
            parse_page_ranges(self.pages)
        if len(self.prompt) > MAX_PROMPT_CHARACTERS:
            raise InputError(
                f"The prompt is longer than the limit of {MAX_PROMPT_CHARACTERS:,} characters.", "Shorten it."
            )
        try:
            "".join(map(str, [self.prompt, self.region, self.channel, self.model, *self.ignore])).encode()
        except UnicodeError as error:
            raise UsageError("An argument is not valid UTF-8.", "Set the terminal's encoding to UTF-8.") from error

    @property
    def question(self) -> str:
        return self.prompt.strip()


def check_timeout(timeout_seconds: float | None) -> None:
    if timeout_seconds is not None and not 0 < timeout_seconds <= MAX_TIMEOUT_SECONDS:
        raise UsageError(
            f"The timeout cannot be {timeout_seconds:g}.", f"Give seconds, above 0 and up to {MAX_TIMEOUT_SECONDS}."
        )
