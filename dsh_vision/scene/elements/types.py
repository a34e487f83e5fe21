"""The results of element detection. This module must not import numpy."""

from msgspec import Struct

from dsh_vision.geometry import Box

TOGGLE_ROLES = ("checkbox", "radio", "switch")
FIELD_ROLES = ("textbox", "combobox")
RANGE_ROLES = ("slider", "progressbar")


class Element(Struct, frozen=True):
    """A control or a named icon. A toggle without `checked`, `unchecked` or `mixed` has a state that is not certain."""

    role: str  # an ARIA role, or `icon`
    box: Box
    confidence: float
    state: tuple[str, ...] = ()
    name: str = ""  # the label; for an icon, its meaning
    value: str = ""  # the text in a field, or the position of a slider or progress bar as a percentage
    text_boxes: tuple[Box, ...] = ()  # where `name` and `value` stand on the screen
