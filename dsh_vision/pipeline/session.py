"""The environment of a request: the config, the project's store, the OCR engine and callbacks."""

import warnings
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from dsh_vision.config import Config, load_config

if TYPE_CHECKING:
    from dsh_vision.ocr.engine import Engine
    from dsh_vision.pipeline.sandbox import PathSandbox
    from dsh_vision.store import Cache

DEFAULT_TIMEOUT_SECONDS = 300.0

_engine_lock = Lock()


class Session:
    """Settings and resources shared by requests. Thread-safe. Resources load lazily, and models stay loaded.

    Args:
        project: The directory whose store is used; by default the working directory.
        warn: Receives store errors that do not affect a result.
        progress: Receives the number of finished files and the total, before each slow step.
        timeout: Seconds for a request that sets no timeout.
        confined: Set it wherever a model chooses the arguments. `pipeline.sandbox` lists the restrictions.
    """

    def __init__(
        self,
        *,
        config: Config | None = None,
        project: Path | None = None,
        warn: Callable[[str], None] = warnings.warn,
        progress: Callable[[float, int], None] = lambda finished_count, total_count: None,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        confined: bool = False,
    ) -> None:
        self.config = config or load_config()
        self.project = project
        self.warn = warn
        self.progress = progress
        self.timeout = timeout
        self.sandbox: PathSandbox | None = None
        if confined:
            from dsh_vision.pipeline import sandbox

            self.sandbox = sandbox.PathSandbox(project or Path.cwd(), self.config)

    @cached_property
    def cache(self) -> Cache:
        from dsh_vision.store import Cache, Store

        return Cache(Store(self.project), self.warn)

    @property
    def engine(self) -> Engine:
        with _engine_lock:
            return _get_engine(self.config.models_dir)


@cache
def _get_engine(models_dir: Path | None) -> Engine:
    from dsh_vision.ocr.engine import Engine

    return Engine(models_dir)
