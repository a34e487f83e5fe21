"""Wildcard expansion on Windows."""

import os
import sys

from dsh_vision.images.references import is_url


def expand_wildcards(names: list[str]) -> list[str]:
    """Expand `*`, `?` and `~` in file `names` on Windows, whose shells leave that to the program."""
    return [path for name in names for path in _find_matches(name)] if sys.platform == "win32" else names


def _find_matches(name: str) -> list[str]:
    """Return the matching paths, or else `name`. As in Windows' own commands, `[` is literal."""
    from glob import glob

    if is_url(name) or os.path.lexists(name):
        return [name]
    name = os.path.expanduser(name)  # noqa: PTH111 - a Path would normalize the rest
    return sorted(glob(name.replace("[", "[[]"), recursive=True)) or [name]  # noqa: PTH207 - it may be absolute
