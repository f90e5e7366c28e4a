"""A progress bar driven by the number of input bytes read."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_UPDATE_INTERVAL_SECONDS = 0.1


class ProgressSource(Protocol):
    """An input that reports its read position: a collection or a single file."""

    @property
    def total_bytes(self) -> int | None: ...

    def get_bytes_read(self) -> int: ...


@contextmanager
def show_progress[Item](
    items: Iterable[Item],
    source: ProgressSource,
    unit: str,
    count_units: Callable[[Item], int] = lambda _: 1,
) -> Iterator[Iterator[Item]]:
    """Provide an iterator over `items` that displays its progress on standard error."""
    progress = Progress(
        TextColumn("{task.fields[count]:,} " + unit),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task_id = progress.add_task("", total=source.total_bytes, count=0)

    def track_items() -> Iterator[Item]:
        next_update_time, unit_count = 0.0, 0
        for item in items:
            unit_count += count_units(item)
            if (now := time.monotonic()) > next_update_time:
                progress.update(task_id, completed=source.get_bytes_read(), count=unit_count)
                next_update_time = now + _UPDATE_INTERVAL_SECONDS
            yield item
        progress.update(task_id, total=1, completed=1, count=unit_count)

    handlers = logging.getLogger("namelink").handlers
    original_streams = {
        handler: handler.stream
        for handler in handlers
        if isinstance(handler, logging.StreamHandler)
    }
    with progress:
        # Rich replaces sys.stderr with a proxy that prints messages above the progress bar.
        for handler in original_streams:
            handler.setStream(sys.stderr)
        try:
            yield track_items()
        finally:
            for handler, stream in original_streams.items():
                handler.setStream(stream)
