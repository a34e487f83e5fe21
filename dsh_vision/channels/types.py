"""The protocol-independent inputs, outputs and errors of a channel."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from dsh_vision.errors import NoAnswerError
from dsh_vision.evidence import Detail

if TYPE_CHECKING:
    from dsh_vision.images.operations import Pixels


class InputImage(Struct, frozen=True, eq=False):
    """An upright RGB array at full resolution. Each channel scales it to its own limits.

    A non-empty `label` precedes the image in the prompt. `source_bytes` is the file that `pixels` was decoded from,
    if it is uncropped. It selects the encoding and is never sent.
    """

    label: str
    pixels: Pixels
    source_bytes: bytes | None = None


class EncodedImage(Struct, frozen=True):
    """An image file that is within a channel's limits and has no metadata."""

    label: str
    format: Literal["png", "jpeg"]
    data: bytes

    @property
    def mime_type(self) -> str:
        return f"image/{self.format}"

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode("ascii")


class Question(Struct, frozen=True, kw_only=True):
    """A single-turn prompt. `text` should also describe the reply format, since not every service accepts `schema`.

    Write `schema` with its bounds (`maxItems`, `maxLength`), every property required and `additionalProperties`
    false; each backend removes the keywords that its service rejects. `detail` is only copied to the attempts.
    """

    text: str
    images: list[InputImage]
    schema: dict[str, Any] | None = None
    detail: Detail = "standard"


class Reply(Struct, frozen=True, kw_only=True):
    """A model's output, excluding its reasoning.

    `is_truncated` means that it reached a token limit. `refusal` is the reason why the service blocked or aborted the
    reply. `model` is the model that the service reported, if any.
    """

    text: str
    model: str = ""
    is_truncated: bool = False
    refusal: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None


class InvalidReplyError(Exception):
    """Raised by a reply parser to reject a reply. The message is a short reason, such as "repetition loop"."""


class ChannelError(NoAnswerError):
    """A channel returned no answer. `cause` starts with the stage: "connecting to ...", "HTTP 401", "running ...".

    `retry_after_seconds` is None for a permanent failure, otherwise the minimum delay before a retry.
    """

    def __init__(self, cause: str, remedy: str = "", *, retry_after_seconds: float | None = None) -> None:
        super().__init__(cause, remedy)
        self.retry_after_seconds = retry_after_seconds


class SchemaRejectedError(ChannelError):
    """The service rejected the JSON schema. The request is repeated without it."""


class ThinkingRequiredError(ChannelError):
    """The model rejected the parameter that disables thinking. The request is repeated without it."""


def make_timeout_error(stage: str) -> ChannelError:
    return ChannelError(f"{stage}: timed out", "Allow more time with --timeout, or use a faster channel.")
