"""Sharing a build's CPU cores between the current stage and background tasks."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from namelink.parallel import map_ordered

# takes a function and its items
BackgroundSubmitter = Callable[[Callable[[Any], object], Iterable[Any]], None]


class CorePool:
    def __init__(self, core_count: int) -> None:
        self._free_cores = threading.Semaphore(core_count)
        self._idle_event = threading.Event()
        self._idle_event.set()

    def map_ordered[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item], worker_count: int
    ) -> Iterator[Result]:
        self._idle_event.clear()
        try:
            yield from map_ordered(partial(self._run_on_core, function), items, worker_count)
        finally:
            self._idle_event.set()

    @contextmanager
    def run_in_background(self) -> Iterator[BackgroundSubmitter]:
        """Yield a function that queues tasks to run while no `map_ordered` call is active.

        Tasks start in submission order, and all have finished when the block exits.
        """
        pool = ThreadPoolExecutor(1)
        tasks: list[tuple[Future[object], Callable[[], object]]] = []

        def submit_tasks(function: Callable[[Any], object], items: Iterable[Any]) -> None:
            for item in items:
                pool.submit(self._idle_event.wait)
                tasks.append(
                    (pool.submit(self._run_on_core, function, item), partial(function, item))
                )

        try:
            yield submit_tasks
            # The calling thread is now free, so it runs the tasks that have not started.
            for future, task in tasks:
                if future.cancel():
                    task()
            for future, _ in tasks:
                if not future.cancelled():
                    future.result()
        finally:
            self._idle_event.set()
            pool.shutdown(cancel_futures=True)

    def _run_on_core[Item, Result](self, function: Callable[[Item], Result], item: Item) -> Result:
        with self._free_cores:
            return function(item)
