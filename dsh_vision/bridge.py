"""Import alias for the top-level `bridge/` directory in a checkout. The wheel replaces this file with that package."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # mypy resolves the package by its directory name
    from bridge import autostart, browser, driver, login_state, queue_server, site_config

    __all__ = ["autostart", "browser", "driver", "login_state", "queue_server", "site_config"]

_spec = spec_from_file_location(__name__, Path(__file__).parents[1] / "bridge" / "__init__.py")
assert _spec is not None
sys.modules[__name__] = module_from_spec(_spec)
