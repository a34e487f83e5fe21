"""The output of a mode: the measured record, and the inputs of a model request about it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dsh_vision.evidence import Record
from dsh_vision.pipeline.background import wait_for_future
from dsh_vision.pipeline.records import add_uncertainty_notes
from dsh_vision.polling import Deadline

if TYPE_CHECKING:
    from concurrent.futures import Future

    from dsh_vision.channels import InputImage

TEXT_TIMEOUT_NOTE = "The timeout expired before the text was read. Increase --timeout."


class Measurement(Struct, frozen=True, kw_only=True):
    """A measured record and what a model receives with it.

    Attributes:
        record: With `complexity="complex"`, `--detail auto` starts with the deep pass.
        images: Sent in every pass, each labelled with its role, such as "Before".
        crops: Close-ups sent after `images` in every pass, up to `MAX_IMAGES` in total. If empty, the deep pass
            selects its own.
        prompt_context: Paragraphs for the prompt. Text from an image must be quoted.
        complete_record: An optional slow second stage that returns `record` with its text. If it times out, `record`
            is the result.
        is_natural_image: The text is unlikely to affect the first pass, which then overlaps with `complete_record`.
        select_key_frames: For a recording, returns what replaces `images` once the record has its timeline.
    """

    record: Record
    images: list[InputImage] = []
    crops: list[InputImage] = []
    prompt_context: list[str] = []
    complete_record: Callable[[], Record] | None = None
    is_natural_image: bool = False
    select_key_frames: Callable[[Record], list[InputImage]] | None = None


class PendingRecord:
    """A record that `future`, if given, replaces with the complete one."""

    def __init__(self, record: Record, future: Future[Record] | None = None) -> None:
        self.record = record
        self._future = future

    @property
    def is_complete(self) -> bool:
        """Whether `record` is the complete one. Changes only in `wait_for_record`."""
        return self._future is None

    def wait_for_record(self, deadline: Deadline) -> Record:
        """Return the complete record or, if `deadline` expires first, the partial one with a note."""
        if self._future and wait_for_future(self._future, deadline):
            self.record, self._future = self._future.result(), None
        if self.is_complete:
            return self.record
        return add_uncertainty_notes(replace(self.record, timed_out=True), TEXT_TIMEOUT_NOTE)
