"""Messages between client, queue and driver: the dsh-vision plugin's JSON bodies, plus two dshv headers."""

from msgspec import Struct

DRIVER_HEADER = "Dshv-Driver"  # the ID of a driver that keeps a /driver request open while it is alive
WAIT_HEADER = "Prefer"  # "wait=SECONDS" requests a long poll (RFC 7240); the dsh-vision queue ignores it


class Image(Struct, frozen=True):
    b64: bytes
    mime: str = "image/jpeg"


class Task(Struct, frozen=True, kw_only=True):
    id: str = ""
    prompt: str = ""
    images: list[Image] = []
    model: str | None = None


class Result(Struct, frozen=True, omit_defaults=True):
    """Either `text` or `error`. dshv formats `error` as the cause, a newline, and the remedy."""

    text: str | None = None
    error: str | None = None
