"""The queue's jobs, and the liveness of their clients and drivers."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from dsh_vision.channels.transport.bridge_client import DriverState, QueueStatus

from .protocol import Result, Task

logger = logging.getLogger(__name__)

type JobStatus = Literal["pending", "running", "done"]

GRACE_PERIOD_SECONDS = 10.0  # between two requests of a live peer; dsh-vision polls every 2 s with an 8 s timeout
RESULT_RETENTION_SECONDS = 30.0
ANONYMOUS_JOB_TIMEOUT_SECONDS = 240.0  # the dsh-vision driver's own job timeout; it sends no heartbeat during a job

_EXPIRY_CHECK_INTERVAL_SECONDS = 0.5

_DRIVER_DIED = Result(
    error="waiting for the bridge: its driver stopped during the job\n"
    "The question is not resent. Check that `dshv bridge run` is running, and ask again."
)
_NO_DRIVER = Result(error="waiting for the bridge: its driver stopped\nStart it again with `dshv bridge run`.")


class Lease:
    """Truthy while a request holds it, and until its expiry time afterwards."""

    def __init__(self, duration_seconds: float = 0) -> None:
        self._holder_count = 0
        self._expiry_time = time.monotonic() + duration_seconds

    def __bool__(self) -> bool:
        return self._holder_count > 0 or time.monotonic() < self._expiry_time

    def renew(self, duration_seconds: float) -> None:
        self._expiry_time = time.monotonic() + duration_seconds

    def shorten(self, max_duration_seconds: float) -> None:
        self._expiry_time = min(self._expiry_time, time.monotonic() + max_duration_seconds)

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Hold the lease during a request. An exception, such as a disconnect, skips the grace period."""
        self._holder_count += 1
        grace_seconds = 0.0
        try:
            yield
            grace_seconds = GRACE_PERIOD_SECONDS
        finally:
            self._holder_count -= 1
            self.renew(grace_seconds)


class Driver(Struct, eq=False):
    """`id` is empty for the dsh-vision plugin's driver, which does not identify itself."""

    id: str
    lease: Lease = field(default_factory=Lease)
    page_state: DriverState = "unknown"


class Job(Struct, eq=False):
    """`is_blocking` means that the client waits on its submit request, so the job fails once no driver is alive."""

    task: Task
    client_lease: Lease
    is_blocking: bool
    driver: Driver | None = None
    result: Result | None = None
    result_lease: Lease = field(default_factory=Lease)

    @property
    def status(self) -> JobStatus:
        return "done" if self.result else "running" if self.driver else "pending"


class JobQueue:
    """A job's status only advances from pending to running to done, so no job is dispatched twice."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._drivers: dict[str, Driver] = {}
        self._changed = asyncio.Event()

    def add_job(self, task: Task, *, is_blocking: bool) -> Job:
        job = self._jobs[task.id] = Job(task, Lease(GRACE_PERIOD_SECONDS), is_blocking)
        logger.debug("queued job %s with %d images", task.id, len(task.images))
        self.notify_waiters()
        return job

    def find_job(self, job_id: str) -> Job | None:
        self._remove_expired()
        return self._jobs.get(job_id)

    def register_driver(self, driver_id: str) -> Driver:
        return self._drivers.setdefault(driver_id, Driver(driver_id, Lease(GRACE_PERIOD_SECONDS)))

    def mark_driver_idle(self, driver_id: str) -> None:
        """A driver runs one job at a time, so a poll for work means that its running job is lost."""
        for job in self._get_jobs("running"):
            if job.driver and job.driver.id == driver_id:
                if driver_id:
                    self.finish_job(job, _DRIVER_DIED)
                else:
                    job.driver.lease.shorten(GRACE_PERIOD_SECONDS)

    def dispatch_task(self, driver: Driver) -> Task | None:
        """Assign the oldest pending job to `driver`, and release the queue's copy of its images."""
        for job in self._get_jobs("pending"):
            job.driver = driver if driver.id else Driver("", Lease(ANONYMOUS_JOB_TIMEOUT_SECONDS))
            task, job.task = job.task, replace(job.task, images=[])
            return task
        return None

    def finish_job(self, job: Job, result: Result) -> None:
        if not job.result:
            job.result, job.task = result, replace(job.task, images=[])
            job.result_lease.renew(RESULT_RETENTION_SECONDS)
            logger.debug("job %s %s", job.task.id, "failed" if result.error else "succeeded")
            self.notify_waiters()

    def get_status(self) -> QueueStatus:
        self._remove_expired()
        states = [driver.page_state for driver in self._get_live_drivers()]
        best_state: DriverState | None = "ready" if "ready" in states else next(iter(states), None)
        return QueueStatus(best_state, sum(not job.result for job in self._jobs.values()))

    async def wait_until(self, condition: Callable[[], object], timeout_seconds: float) -> None:
        """Return when `condition()` is truthy, or after `timeout_seconds`."""
        deadline = time.monotonic() + timeout_seconds
        self._remove_expired()
        while not condition() and (remaining_seconds := deadline - time.monotonic()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(remaining_seconds, _EXPIRY_CHECK_INTERVAL_SECONDS)):
                    await self._changed.wait()
            self._remove_expired()

    def has_pending_jobs(self) -> bool:
        return bool(self._get_jobs("pending"))

    def notify_waiters(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _get_jobs(self, status: JobStatus) -> list[Job]:
        return [job for job in self._jobs.values() if job.status == status]

    def _get_live_drivers(self) -> list[Driver]:
        busy_drivers = [job.driver for job in self._get_jobs("running") if job.driver]
        return [driver for driver in [*self._drivers.values(), *busy_drivers] if driver.lease]

    def _remove_expired(self) -> None:
        self._drivers = {driver_id: driver for driver_id, driver in self._drivers.items() if driver.lease}
        self._jobs = {
            job_id: job for job_id, job in self._jobs.items() if (job.result_lease if job.result else job.client_lease)
        }
        for job in self._jobs.values():
            if job.driver and not job.driver.lease:
                self.finish_job(job, _DRIVER_DIED)
            elif job.is_blocking and not self._get_live_drivers():
                self.finish_job(job, _NO_DRIVER)
