"""A cancellable deadline and the polling loop for every blocking wait."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

# Bounds the latency of cancellation, and of Ctrl-C on Windows, where it does not interrupt a blocking wait.
POLL_INTERVAL_SECONDS = 0.1
MIN_SOCKET_TIMEOUT_SECONDS = 0.001  # a timeout of 0 would make the socket non-blocking


class Deadline(NamedTuple):
    """`expires_at` is a `time.monotonic` value. `raise_if_cancelled` is called on every poll and aborts the wait."""

    expires_at: float
    raise_if_cancelled: Callable[[], object] = lambda: None

    @classmethod
    def from_timeout(cls, timeout_seconds: float) -> Deadline:
        return cls(time.monotonic() + timeout_seconds)

    @property
    def remaining_seconds(self) -> float:
        """Negative after expiry."""
        return self.expires_at - time.monotonic()

    @property
    def socket_timeout_seconds(self) -> float:
        return max(MIN_SOCKET_TIMEOUT_SECONDS, self.remaining_seconds)

    def limit_to(self, timeout_seconds: float) -> Deadline:
        """Return a deadline that expires within `timeout_seconds` and shares this one's cancellation."""
        return self._replace(expires_at=min(self.expires_at, time.monotonic() + timeout_seconds))

    def iter_poll_intervals(self) -> Iterator[float]:
        """Until expiry, yield the number of seconds that the caller may block before it polls again."""
        while True:
            self.raise_if_cancelled()
            if (remaining_seconds := self.remaining_seconds) <= 0:
                return
            yield min(remaining_seconds, POLL_INTERVAL_SECONDS)

    def sleep(self, seconds: float) -> None:
        """Sleep for `seconds`, or until expiry or cancellation."""
        for interval_seconds in self.limit_to(seconds).iter_poll_intervals():
            time.sleep(interval_seconds)
