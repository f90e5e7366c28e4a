import threading
import time

import pytest

from namelink.builder.runtime.core_pool import CorePool


def test_core_pool_runs_each_task_once_within_core_limit():
    pool, running_items, concurrency_samples, completed_items = CorePool(2), set(), [], []

    def process_item(item):
        running_items.add(item)
        concurrency_samples.append(len(running_items))
        time.sleep(0.005)
        running_items.remove(item)
        completed_items.append(item)
        return item

    with pool.run_in_background() as submit_tasks:
        submit_tasks(process_item, range(100, 110))
        assert list(pool.map_ordered(process_item, range(20), 2)) == list(range(20))
    assert sorted(completed_items) == [*range(20), *range(100, 110)]
    assert max(concurrency_samples) == 2


def test_background_task_error_propagates():
    with pytest.raises(ZeroDivisionError), CorePool(2).run_in_background() as submit_tasks:
        submit_tasks(lambda item: 1 / item, [1, 0, 2])


def test_foreground_error_cancels_pending_tasks():
    pool, started_event, completed_items = CorePool(2), threading.Event(), []

    def process_item(item):
        started_event.set()
        time.sleep(0.2)
        completed_items.append(item)

    with pytest.raises(KeyError), pool.run_in_background() as submit_tasks:
        submit_tasks(process_item, range(50))
        started_event.wait()
        raise KeyError
    assert 1 <= len(completed_items) < 50
