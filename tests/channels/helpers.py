import sys

import numpy as np

from dsh_vision import channels
from dsh_vision.config import Config
from dsh_vision.polling import Deadline
from tests.waiting import WAIT_TIMEOUT_SECONDS

KEY = "planted-0123456789abcdef"
PIXELS = np.full((40, 60, 3), (200, 30, 30), np.uint8)
SCHEMA = {
    "type": "object",
    "properties": {"seen": {"type": "array", "maxItems": 3, "items": {"type": "string", "maxLength": 9}}},
}


def query(
    *,
    timeout_seconds=WAIT_TIMEOUT_SECONDS,
    text="What is it?",
    schema=None,
    parse_reply=lambda reply: reply.text,
    labels=("Image 1",),
    **channel_configs,
):
    """Query the channels passed as name=config, in order."""
    targets = channels.resolve_targets(Config(order=list(channel_configs), channels=channel_configs))
    question = channels.Question(
        text=text, images=[channels.InputImage(label, PIXELS) for label in labels], schema=schema
    )
    return channels.query_channels(targets, question, Deadline.from_timeout(timeout_seconds), parse_reply)


def write_script(path, source):
    """Write Python `source` as an executable script and return its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable}\nimport json, os, sys, time\n{source}\n", "utf-8")
    path.chmod(0o755)
    return str(path)
