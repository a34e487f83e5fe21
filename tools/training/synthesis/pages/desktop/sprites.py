"""Loads the images of real toggles and colour icons."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QImage

MIN_OPAQUE_ALPHA = 40  # of 255; excludes shadows
TOGGLE_FILE_PATTERN = re.compile(
    r"(?P<role>check(box)?|radio|switch)-(?P<state>(un)?checked|mixed)(?P<disabled>-disabled|-insensitive)?(@2)?\.png"
)
ICON_SIZES = ("16x16", "22x22", "24x24", "32x32")
# Icons that depict a toggle are no valid negatives.
TOGGLE_LIKE_PATTERN = re.compile(r"check-?box|radio-?button|symbolic|shape_square|draw-(circle|ellipse|rectangle)")
ICON_NAME_PATTERNS = {
    "error": r"dialog-error|exclamation|emblem-error",
    "warning": r"dialog-warning|error|emblem-warning",
    "success": r"accept|emblem-default|emblem-success",
    "info": r"information|emblem-information",
    "help": r"help|help-browser|dialog-question|help-contents",
    "close": r"cross",
    "search": r"magnifier|system-search|zoom",
    "settings": r"cog|emblem-system|applications-system",
    "add": r"add|list-add",
    "check": r"tick|dialog-ok(-apply)?",
    "delete": r"bin(_closed|_empty)?|user-trash",
    "edit": r"pencil",
    "refresh": r"view-refresh|arrow_refresh",
    "lock": r"lock|object-locked|emblem-readonly",
}
AMBIGUOUS_ICON_PATTERN = re.compile(
    r"error|warn|import|info|help|question|close|cancel|stop|exit|search|find|zoom|magnif|cog|config|prefer|system"
    r"|add|ok|apply|tick|accept|delete|trash|edit|refresh|reload|lock|security|process|task"
)
STATUS_ICON_PATTERN = re.compile(r"security|shield|ok|apply|tick|accept|task-|emblem|bullet|user-|control_|media-")

type ToggleSprites = dict[tuple[str, str, bool], list[Path]]  # by role, state and whether it is disabled


class IconFile(NamedTuple):
    path: Path
    name: str | None  # one of ICON_NAMES, or None if the meaning is ambiguous


def find_toggle_themes(directory: Path) -> list[tuple[bool, ToggleSprites]]:
    """Return, for each directory with toggle images under `directory`, whether its theme is dark, and the images."""
    themes: dict[Path, ToggleSprites] = defaultdict(lambda: defaultdict(list))
    for path in sorted(directory.rglob("*.png")):
        is_variant = re.search(r"compact|Yaru-(?!dark|blue)|Orchis", str(path.relative_to(directory)))
        if (match := TOGGLE_FILE_PATTERN.fullmatch(path.name)) and not is_variant and path.exists():
            role = "checkbox" if match["role"] == "check" else match["role"]
            themes[path.parent][role, match["state"], bool(match["disabled"])].append(path)
    return [(bool(re.search(r"(?i)dark\b|black", str(path))), dict(sprites)) for path, sprites in themes.items()]


def find_icon_files(directory: Path) -> list[IconFile]:
    """Return the colour icons under `directory`. Those that resemble a toggle, or have a name, are repeated."""
    icons = []
    for path in sorted(directory.rglob("*.png")):
        if path.is_symlink() or not set(ICON_SIZES) & set(path.parts) or TOGGLE_LIKE_PATTERN.search(path.stem):
            continue
        if "animations" in path.parts or "Contrast" in str(path):
            continue
        name = next((name for name, pattern in ICON_NAME_PATTERNS.items() if re.fullmatch(pattern, path.stem)), None)
        repeat_count = 8 if name else 4 if STATUS_ICON_PATTERN.search(path.stem) else 1
        icons += [
            IconFile(path, name or (None if AMBIGUOUS_ICON_PATTERN.search(path.stem) else "other"))
        ] * repeat_count
    return icons


def load_sprite(path: Path) -> tuple[QImage, QRect]:
    """Return the image at `path` and the bounds of its visible pixels."""
    image = QImage(str(path)).convertToFormat(QImage.Format.Format_RGBA8888)
    alpha = np.asarray(image.constBits()).reshape(image.height(), image.width(), 4)[..., 3]
    rows, columns = np.nonzero(alpha >= min(MIN_OPAQUE_ALPHA, alpha.max()))
    left, top = int(columns.min()), int(rows.min())
    return image, QRect(left, top, int(columns.max()) + 1 - left, int(rows.max()) + 1 - top)
