"""Polling and timeout helpers that keep tests reliable on slow machines."""

import inspect
import time
from contextlib import suppress
from functools import wraps

import psutil

WAIT_TIMEOUT_SECONDS = 120  # only a failing test waits this long
POLL_INTERVAL_SECONDS = 0.01
MAX_RETRY_TIMEOUT_SECONDS = 16
TIMEOUT_GROWTH_FACTOR = 3


def wait_until(condition):
    """Poll `condition` and return its first truthy result."""
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition still false after {WAIT_TIMEOUT_SECONDS} s"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class PrematureTimeoutError(Exception):
    """The timeout expired before the test reached the step that is expected to time out."""


def require_step_reached(is_reached):
    """Raise `PrematureTimeoutError` unless `is_reached`, e.g. `require_step_reached(server.requests)`."""
    if not is_reached:
        raise PrematureTimeoutError


def retry_on_premature_timeout(test):
    """Rerun `test` with a larger `timeout_seconds` argument while it raises `PrematureTimeoutError`.

    For tests in which one step must time out and the preceding steps must not. The parameter's default is the
    initial timeout. Assertion failures and all other exceptions fail the test immediately.
    """

    @wraps(test)
    def run(**fixtures):
        timeout_seconds = inspect.signature(test).parameters["timeout_seconds"].default
        while timeout_seconds < MAX_RETRY_TIMEOUT_SECONDS:
            with suppress(PrematureTimeoutError):
                return test(**fixtures, timeout_seconds=timeout_seconds)
            timeout_seconds *= TIMEOUT_GROWTH_FACTOR
        return test(**fixtures, timeout_seconds=timeout_seconds)

    return run
