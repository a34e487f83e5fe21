"""The entry point of the `dshv` process."""

import gc
import io
import os
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

from dsh_vision.cli.signals import INTERRUPTED_EXIT_CODE, exit_immediately, install_signal_handlers

# Imports allocate many objects and little garbage. Servers still need collections, so the collector stays enabled.
_GC_THRESHOLD_ALLOCATIONS = 200_000


def main() -> NoReturn:
    gc.set_threshold(_GC_THRESHOLD_ALLOCATIONS)
    # numpy and OpenCV each start a pool of busy-waiting BLAS threads on import, which compete with the OCR.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about unused metadata, or sizes that `images.limits` checks
    _configure_streams()
    install_signal_handlers()
    exit_code = 0
    try:
        _run_app()
    except KeyboardInterrupt:
        exit_code = INTERRUPTED_EXIT_CODE
    except SystemExit as exit_request:
        if isinstance(exit_request.code, str):
            raise
        exit_code = exit_request.code or 0
    with suppress(OSError, KeyboardInterrupt):  # output printed before a failure
        sys.stdout.flush()
    exit_immediately(exit_code)


def _run_app() -> None:
    from dsh_vision.cli.app import app
    from dsh_vision.cli.console import exit_on_error

    with exit_on_error():  # for --help and --version, which run before any command
        app(prog_name="dshv")


def _configure_streams() -> None:
    for name in "stdout", "stderr":
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: PTH123, SIM115 - None if it was closed with >&-
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        setattr(sys, name, stream)


if __name__ == "__main__":
    main()
