"""Channel diagnostics: offline precondition checks, and a probe that verifies that the model receives images."""

import random
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dsh_vision.channels.retry import Outcome, query_channels
from dsh_vision.channels.targets import Target
from dsh_vision.channels.types import ChannelError, InputImage, InvalidReplyError, Question, Reply
from dsh_vision.polling import Deadline

if TYPE_CHECKING:
    from dsh_vision.images.operations import Pixels

_PROBE_FONT_SIZE_PIXELS = 128
_PROBE_SCHEMA = {
    "type": "object",
    "properties": {"number": {"type": "string", "maxLength": 40}},
    "required": ["number"],
    "additionalProperties": False,
}


def describe_destination(target: Target) -> str:
    """Return the host or program that receives `target`'s images, without credentials or a query string."""
    settings = target.settings
    if settings.type == "web":
        return "doubao.com, through your browser"
    return urlsplit(settings.base_url).netloc.rpartition("@")[2] or settings.exe or "the Antigravity app"


def check_preconditions(target: Target) -> ChannelError | None:
    """Return the error that would prevent a request, if any. Contacts no remote host and runs no program."""
    try:
        target.get_validated_key()
        if target.settings.type == "ide":
            from dsh_vision.channels.backends.ide import resolve_program

            resolve_program(target)
        elif target.settings.type == "web":
            from dsh_vision.channels.backends.web import require_active_queue

            require_active_queue()
    except ChannelError as error:
        return error
    return None


def render_random_number(font_size: int) -> tuple[str, Pixels]:
    """Return a random number and an image of it, rendered at `font_size` pixels."""
    import numpy as np
    from PIL import Image, ImageDraw, ImageFont

    number = "".join(random.sample("23456789", 4))
    image = Image.new("RGB", (4 * font_size, 2 * font_size), "white")
    ImageDraw.Draw(image).text(
        (2 * font_size, font_size), number, "black", ImageFont.load_default(font_size), anchor="mm"
    )
    return number, np.asarray(image)


def run_vision_probe(target: Target, deadline: Deadline) -> Outcome[str]:
    """Have `target` read a number that appears only in an image: some services drop images and still answer."""
    number, image = render_random_number(_PROBE_FONT_SIZE_PIXELS)

    def validate_reply(reply: Reply) -> str:
        if number not in re.sub(r"[\s,]", "", reply.text):
            raise InvalidReplyError(f"the model did not read the image: expected {number}, got: {reply.text}")
        return number

    text = 'What number is written in the image? Reply in JSON, as {"number": "..."}.'
    return query_channels(
        [target], Question(text=text, images=[InputImage("", image)], schema=_PROBE_SCHEMA), deadline, validate_reply
    )
