"""The session of a long-running server."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from threading import Thread

from dsh_vision.config import load_config
from dsh_vision.errors import DshvError
from dsh_vision.pipeline.session import Session

PRELOADED_MODULES = (
    "images.document",
    "scene.barcodes",
    "pipeline.scene_analysis",
    "pipeline.modes.ocr",
    "pipeline.modes.glance",
    "diff.engine",
)


class SessionProvider:
    """Preloads the engine in the background, and creates a new session when the config file changes."""

    def __init__(self, create_session: Callable[[], Session]) -> None:
        self._create_session = create_session
        self._session = create_session()
        self._preload_thread = Thread(target=self._preload, daemon=True)
        self._preload_thread.start()

    def get_session(self) -> Session:
        self._preload_thread.join()
        if load_config() != self._session.config:
            self._session = self._create_session()
        return self._session

    def _preload(self) -> None:
        with suppress(DshvError):  # the first request raises the same error to its caller
            self._session.engine.preload_models()
        for module_name in PRELOADED_MODULES:
            import_module(f"dsh_vision.{module_name}")
