"""Eyes for text-only models. docs/library.md shows how to use what is exported here."""

from importlib import import_module

TYPE_CHECKING = False  # avoids importing `typing` before the command has configured its process
if TYPE_CHECKING:
    from dsh_vision.config import Config
    from dsh_vision.errors import DshvError
    from dsh_vision.evidence import Failure, Record
    from dsh_vision.images.references import CLIPBOARD
    from dsh_vision.pipeline import CancellationToken, Request, RequestCancelledError, Session, run, run_one

__all__ = [
    "CLIPBOARD",
    "CancellationToken",
    "Config",
    "DshvError",
    "Failure",
    "Record",
    "Request",
    "RequestCancelledError",
    "Session",
    "run",
    "run_one",
]

_EXPORT_MODULES = {
    "CLIPBOARD": "images.references",
    "CancellationToken": "pipeline",
    "Config": "config",
    "DshvError": "errors",
    "Failure": "evidence",
    "Record": "evidence",
    "Request": "pipeline",
    "RequestCancelledError": "pipeline",
    "Session": "pipeline",
    "run": "pipeline",
    "run_one": "pipeline",
}


def __getattr__(name: str) -> object:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORT_MODULES[name]}"), name)
