"""Query vision models through the user's channels.

    targets = resolve_targets(config, channel, model)                  # select channels; no I/O with a model
    outcome = query_channels(targets, question, deadline, parse_reply)  # try each until a reply is accepted

Importing this package loads no HTTP or image library; each backend is imported on first use.
"""

from dsh_vision.channels.retry import Answer, Outcome, query_channels
from dsh_vision.channels.targets import Target, get_setup_hint, resolve_targets
from dsh_vision.channels.types import ChannelError, InputImage, InvalidReplyError, Question, Reply

__all__ = [
    "Answer",
    "ChannelError",
    "InputImage",
    "InvalidReplyError",
    "Outcome",
    "Question",
    "Reply",
    "Target",
    "get_setup_hint",
    "query_channels",
    "resolve_targets",
]
