"""Escape text from an image, so that it cannot act as Markdown. A cache hit imports this module."""

import re

# An underscore inside a word, and an `&` that starts no entity, are not markup.
_INLINE_MARKUP = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>]|[-+=](?: |$|[-=])))")


def escape_inline(text: str) -> str:
    """Escape `text` for a table cell or the middle of a line."""
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)


def escape_line(text: str) -> str:
    """Escape `text` for the start of a line, where it could also open a heading, a quotation or a list."""
    return _BLOCK_MARKUP.sub(r"\1\\", escape_inline(text))
