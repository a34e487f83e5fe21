"""Background threads. A cache hit uses none, so `concurrent.futures` is imported lazily."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from dsh_vision.polling import Deadline

if TYPE_CHECKING:
    from concurrent.futures import Future


def start_in_thread[T](function: Callable[[], T]) -> Future[T]:
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(1)
    try:
        return executor.submit(function)
    finally:
        executor.shutdown(wait=False)


def wait_for_future[T](future: Future[T], deadline: Deadline) -> bool:
    """Block until `future` is done or `deadline` expires, and return whether it is done."""
    from concurrent.futures import wait

    return any(wait([future], seconds).done for seconds in deadline.iter_poll_intervals()) or future.done()


def prefetch_items[T](items: Iterator[T], count: int) -> Iterator[T]:
    """Yield `items`, none of which may be None, while a thread produces up to `count` in advance."""
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(1)
    try:
        window = deque(executor.submit(next, items, None) for _ in range(count))
        while (item := window.popleft().result()) is not None:
            window.append(executor.submit(next, items, None))
            yield item
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
