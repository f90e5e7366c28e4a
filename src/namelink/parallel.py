"""An order-preserving thread pool map, for kernels that release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol


class Mapper(Protocol):
    """A callable with the signature of `map`."""

    def __call__[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterator[Result]: ...


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use."""
    return os.process_cpu_count() or 1


def map_ordered[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], worker_count: int | None = None
) -> Iterator[Result]:
    """Apply `function` to `items` on threads, with bounded read-ahead for constant memory.

    If iterating `items` raises, the results of the earlier items are yielded first.
    """
    worker_count = worker_count or get_cpu_count()
    if worker_count == 1:
        yield from map(function, items)
        return
    pending_futures: deque[Future[Result]] = deque()
    item_iterator = iter(items)
    iteration_error: Exception | None = None
    executor = ThreadPoolExecutor(worker_count)
    try:
        while True:
            try:
                item = next(item_iterator)
            except StopIteration:
                break
            except Exception as error:
                iteration_error = error
                break
            pending_futures.append(executor.submit(function, item))
            if len(pending_futures) > 2 * worker_count:
                yield pending_futures.popleft().result()
        while pending_futures:
            yield pending_futures.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)
    if iteration_error:
        raise iteration_error
