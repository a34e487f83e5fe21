"""A progress bar on a terminal's stderr."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING

from dsh_vision.cleanup import register_cleanup
from dsh_vision.cli.terminal import supports_color

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressBar:
    """Appears at the second slow step, so rich is not imported for a single image. `total` counts files."""

    def __init__(self) -> None:
        self.total = 0
        self._is_visible = False

    def show(self, done: float, total: int) -> None:
        self.total = total
        if done and sys.stderr.isatty():
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
            self._bar.start()
            self._is_visible = True

    def hide(self) -> None:
        """Call before printing: results may go to the same terminal."""
        if self._is_visible:
            self._bar.stop()
            self._is_visible = False

    @cached_property
    def _bar(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True, color_system="auto" if supports_color(sys.stderr) else None)
        bar = Progress(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
        bar.add_task("Reading")
        register_cleanup(self.hide)  # restores the cursor after a signal
        return bar
