"""One backend module per channel `type`, named after it. The other modules here are shared by the backends."""

from importlib import import_module
from typing import Protocol, cast

from dsh_vision.channels.targets import Target
from dsh_vision.channels.types import EncodedImage, Question, Reply
from dsh_vision.polling import Deadline


class Backend(Protocol):
    """A module that implements one wire protocol. The caller handles retries, redaction and image encoding."""

    def send_question(
        self, target: Target, question: Question, images: list[EncodedImage], deadline: Deadline
    ) -> Reply:
        """Send `question` once, with `images` as its encoded images. Return or raise `ChannelError` by `deadline`."""


def load_backend(target: Target) -> Backend:
    return cast(Backend, import_module(f"{__name__}.{target.settings.type}"))
