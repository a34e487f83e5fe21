"""Cooperative cancellation of a request from another thread."""


class RequestCancelledError(Exception):
    """Raised by `run` after its `CancellationToken` was cancelled."""


class CancellationToken:
    """A thread-safe flag that long-running work polls. Cancelling `parent` also cancels this token."""

    def __init__(self, parent: CancellationToken | None = None) -> None:
        self._parent = parent
        self._is_cancelled = False

    @property
    def is_cancelled(self) -> bool:
        return self._is_cancelled or (self._parent is not None and self._parent.is_cancelled)

    def cancel(self) -> None:
        self._is_cancelled = True

    def raise_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise RequestCancelledError
