"""The stage scheduler: sequential, resumable, with indexes derived on idle cores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from namelink.builder.runtime.core_pool import BackgroundSubmitter
from namelink.builder.runtime.job import Job
from namelink.builder.runtime.stage import FileView, KbRole, Stage
from namelink.builder.runtime.workspace import Workspace, remove_path
from namelink.kb.indexes import Index
from namelink.kb.manifest import format_table_path
from namelink.kb.staging import StagingKb


class Scheduler:
    """Fills `final_kb`. Stages may read `inputs` as well as each other's output files."""

    def __init__(
        self, job: Job, workspace: Workspace, final_kb: StagingKb, inputs: Mapping[str, object]
    ) -> None:
        self._job, self._workspace, self._inputs = job, workspace, inputs
        held_out_kb = StagingKb(
            workspace.scratch_directory / KbRole.HELD_OUT.value, final_kb.manifest
        )
        self._staging_kbs = {KbRole.FINAL: final_kb, KbRole.HELD_OUT: held_out_kb}
        self._queued_indexes: set[tuple[KbRole, str]] = set()
        self.files: dict[str, Path] = {}

    def run(
        self,
        stages: Sequence[Stage],
        final_indexes: Callable[[], Iterable[Index[Any]]],
        retained_files: Iterable[str] = (),
    ) -> None:
        """Run the enabled `stages`, deleting intermediate files except `retained_files`."""
        options = self._job.options
        stages = [
            stage
            for stage in stages
            if not stage.required_option or getattr(options, stage.required_option)
        ]
        submit_tasks: BackgroundSubmitter | None = None
        with ExitStack() as background_tasks:
            for stage_index, stage in enumerate(stages):
                if stage.has_idle_core and not submit_tasks:
                    submit_tasks = background_tasks.enter_context(self._job.run_in_background())
                if submit_tasks:
                    self._queue_indexes(stages[stage_index:], final_indexes(), submit_tasks)
                self._run_stage(stage)
                required_files = set(retained_files).union(
                    *(later_stage.input_files for later_stage in stages[stage_index + 1 :])
                )
                for name in self.files.keys() - required_files:
                    remove_path(self.files.pop(name))
            self._staging_kbs[KbRole.HELD_OUT].discard()
            # The indexes that need the last table reuse the disk space of the held-out KB.
            with self._job.track_step("Finishing the index"):
                if submit_tasks:
                    self._queue_indexes([], final_indexes(), submit_tasks)
                background_tasks.close()

    def _run_stage(self, stage: Stage) -> None:
        directory = self._workspace.run_stage(
            stage.name, partial(self._execute_stage, stage), is_resumable=stage.is_resumable
        )
        self.files |= {name: directory / name for name in stage.outputs}
        for table in stage.tables:
            for role, staging_kb in self._staging_kbs.items():
                role_table_path = directory / role.value / f"{table}.parquet"
                staging_kb.put_file(
                    format_table_path(table),
                    role_table_path
                    if role_table_path.exists()
                    else directory / role_table_path.name,
                )

    def _execute_stage(self, stage: Stage, output_directory: Path) -> None:
        for index in stage.indexes:
            self._staging_kbs[KbRole.HELD_OUT].derive_index(index)
        stage.run(self._job, *map(self._resolve_input, stage.inputs), output_directory)

    def _resolve_input(self, stage_input: str | FileView | KbRole) -> object:
        if isinstance(stage_input, KbRole):
            return self._staging_kbs[stage_input].open()
        if isinstance(stage_input, FileView):
            return stage_input.factory(*map(self._resolve_input, stage_input.input_files))
        return self._inputs[stage_input] if stage_input in self._inputs else self.files[stage_input]

    def _queue_indexes(
        self,
        remaining_stages: Sequence[Stage],
        final_indexes: Iterable[Index[Any]],
        submit_tasks: BackgroundSubmitter,
    ) -> None:
        """Submit each required index whose source tables have all been written."""
        pending_tables = {table for stage in remaining_stages for table in stage.tables}
        pending_stages = (
            stage for stage in remaining_stages if not self._workspace.is_stage_complete(stage.name)
        )
        held_out_indexes = [index for stage in pending_stages for index in stage.indexes]
        for role, indexes in ((KbRole.HELD_OUT, held_out_indexes), (KbRole.FINAL, final_indexes)):
            ready_indexes = [
                index
                for index in dict.fromkeys(indexes)
                if pending_tables.isdisjoint(index.tables)
                and (role, index.name) not in self._queued_indexes
            ]
            self._queued_indexes.update((role, index.name) for index in ready_indexes)
            if ready_indexes:
                submit_tasks(self._staging_kbs[role].derive_unless_discarded, ready_indexes)
