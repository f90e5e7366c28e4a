"""The context of every build stage: options, limits, scratch directory and progress."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb
import pyarrow as pa
from rich.progress import Progress

from namelink.builder.options import BuildOptions
from namelink.builder.runtime.core_pool import BackgroundSubmitter, CorePool
from namelink.builder.runtime.memory import get_resident_bytes, release_free_memory
from namelink.site import Site

log = logging.getLogger("namelink")

_INTERPRETER_BYTES = 500 * 10**6  # Python, its libraries and the compiled kernels
_MIN_BACKGROUND_MEMORY_BYTES = 3 * 10**9
_MEMORY_RELEASE_RATIO = (
    0.25  # of the memory limit; below it, freed memory is kept for the next step
)
_WORKER_BYTES = 250 * 10**6  # one shard and the data derived from it


@dataclass(frozen=True)
class Job:
    options: BuildOptions
    site: Site
    memory_limit: int  # bytes
    core_count: int
    scratch_directory: Path
    progress: Progress

    @property
    def available_memory(self) -> int:
        """The bytes that a stage may allocate."""
        return self.memory_limit - _INTERPRETER_BYTES

    @property
    def sql_memory_limit(self) -> int:
        """DuckDB's memory limit in bytes, with headroom for its untracked allocations."""
        return self.available_memory * 6 // 10

    @property
    def worker_count(self) -> int:
        return max(1, min(self.core_count, self.available_memory // _WORKER_BYTES))

    @cached_property
    def _core_pool(self) -> CorePool:
        return CorePool(self.core_count)

    @contextmanager
    def track_step(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Show a progress bar for the block, and yield a function that advances it."""
        if self.progress.disable:
            log.info("%s", label)
        task = self.progress.add_task(label, total=total)
        yield lambda amount: self.progress.advance(task, amount)
        self.progress.update(task, total=1, completed=1)
        if get_resident_bytes() > self.memory_limit * _MEMORY_RELEASE_RATIO:
            release_free_memory()

    def map_ordered[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Apply `function` to `items` on worker threads, yielding the results in order."""
        return self._core_pool.map_ordered(function, items, self.worker_count)

    def map_with_progress[Item, Result](
        self, label: str, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Run `map_ordered` with a progress bar titled `label`."""
        with self.track_step(label, len(items)) as advance:
            for result in self.map_ordered(function, items):
                advance(1)
                yield result

    def run_with_progress[Item](
        self, label: str, function: Callable[[Item], None], items: Sequence[Item]
    ) -> None:
        for _ in self.map_with_progress(label, function, items):
            pass

    @contextmanager
    def run_in_background(self) -> Iterator[BackgroundSubmitter]:
        """Yield a function that submits background tasks.

        With one core or too little memory, the tasks run synchronously instead.
        """
        if self.core_count > 1 and self.memory_limit >= _MIN_BACKGROUND_MEMORY_BYTES:
            with self._core_pool.run_in_background() as submit_tasks:
                yield submit_tasks
        else:
            yield self._run_inline

    def _run_inline[Item](self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        with self.track_step("Making the index"):
            for item in items:
                function(item)

    @contextmanager
    def open_database(self, label: str) -> Iterator[duckdb.DuckDBPyConnection]:
        """Yield a DuckDB connection that spills to disk, tracked as the step `label`."""
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{self.sql_memory_limit}B",
            "threads": self.worker_count,
            "temp_directory": str(self.scratch_directory / "spill"),
            "autoinstall_known_extensions": False,
        }
        with self.track_step(label), duckdb.connect(config=config) as database:
            database.execute("SET enable_progress_bar = false")
            yield database


def create_parquet_view(database: duckdb.DuckDBPyConnection, name: str, *paths: Path) -> None:
    """Create the view `name` over `paths`, with each file's index in the column `shard`."""
    # DuckDB treats a path as a glob pattern, and a view cannot take parameters.
    escapes = str.maketrans({"[": "[[]", "*": "[*]", "?": "[?]", "'": "''"})
    files = ", ".join(f"'{str(path).translate(escapes)}'" for path in paths)
    database.execute(
        f"CREATE VIEW {name} AS SELECT *, file_index::INTEGER AS shard "
        f"FROM read_parquet([{files}], hive_partitioning = false)"
    )


def stream_query(database: duckdb.DuckDBPyConnection, query: str) -> pa.RecordBatchReader:
    return database.sql(query).to_arrow_reader(1 << 17)
