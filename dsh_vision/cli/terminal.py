"""Color and word wrap for terminals. Neither applies to a pipe."""

import os
import re
from typing import Literal, TextIO

import typer

Style = Literal["bold", "dim", "red", "green", "yellow", "cyan"]

# Placeholders during wrapping. Escaped text contains neither.
_NON_BREAKING_SPACE = "\0"  # a space inside an unbreakable span
_WIDTH_PADDING = "\1"  # the second column of a double-width character


def supports_color(stream: TextIO) -> bool:
    # The legacy Windows console prints escape sequences literally.
    supports_escapes = "WT_SESSION" in os.environ if os.name == "nt" else os.environ.get("TERM") != "dumb"
    return supports_escapes and stream.isatty() and not os.environ.get("NO_COLOR")


def apply_style(text: str, style: Style, stream: TextIO) -> str:
    if not supports_color(stream):
        return text
    if style == "bold":
        return typer.style(text, bold=True)
    return typer.style(text, dim=True) if style == "dim" else typer.style(text, fg=style)


def get_terminal_width(stream: TextIO) -> int:
    """Return the number of columns, or 0 if `stream` is not a terminal."""
    try:
        return os.get_terminal_size(stream.fileno()).columns
    except OSError:
        return 0


def wrap_line(line: str, width: int, indent: int, unbreakable_pattern: str = r"`[^`]*`") -> str:
    """Wrap at spaces outside `unbreakable_pattern` matches, so that paths and commands can be copied."""
    if not width:
        return line
    import textwrap
    from unicodedata import east_asian_width

    protected = re.sub(unbreakable_pattern, lambda match: match[0].replace(" ", _NON_BREAKING_SPACE), line)
    protected = "".join(char + _WIDTH_PADDING * (east_asian_width(char) in "WF") for char in protected)
    wrapped = textwrap.fill(
        protected, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapped.replace(_NON_BREAKING_SPACE, " ").replace(_WIDTH_PADDING, "")
