from contextlib import contextmanager
from functools import partial

import pytest
from rich.progress import Progress

from namelink.builder.options import BuildOptions
from namelink.builder.pipeline import STAGES
from namelink.builder.runtime.grouping import create_grouped_table
from namelink.builder.runtime.job import Job
from namelink.builder.runtime.scheduler import Scheduler
from namelink.builder.runtime.stage import FileView, KbRole, Stage
from namelink.builder.runtime.workspace import Workspace
from namelink.kb.layout import ALPHABET
from namelink.kb.manifest import Manifest
from namelink.kb.staging import StagingKb
from namelink.site import Site


def create_job(scratch_directory):
    return Job(BuildOptions(), Site(), 10**9, 2, scratch_directory, Progress(disable=True))


def run_stages(output_directory, stages):
    with Workspace(output_directory, "same") as workspace:
        staging_kb = StagingKb(workspace.scratch_directory / "kb", Manifest(Site()))
        Scheduler(
            create_job(workspace.scratch_directory), workspace, staging_kb, {"word": "given"}
        ).run(stages, list)


def test_scheduler_deletes_file_after_last_reader_and_resumes(tmp_path):
    calls, failures = [], [KeyboardInterrupt()]

    def write_word(job, word, output_directory):
        calls.append("write")
        (output_directory / "a").write_text(word)

    def copy_upper_case(job, text, output_directory):
        calls.append("copy")
        (output_directory / "b").write_text(text.upper())

    def read_copy(job, input_path, output_directory):
        calls.append(
            (input_path.read_text(), [path.name for path in output_directory.parent.glob("*/[ab]")])
        )
        if failures:
            raise failures.pop()

    stages = [
        Stage("write", write_word, ("word",), outputs=("a",)),
        Stage(
            "copy",
            copy_upper_case,
            (FileView(lambda path: path.read_text(), ("a",)),),
            outputs=("b",),
        ),
        Stage("unasked", None, ("a",), required_option="all_methods"),
        Stage("read", read_copy, ("b",)),
    ]
    with pytest.raises(KeyboardInterrupt):
        run_stages(tmp_path / "kb", stages)
    run_stages(tmp_path / "kb", stages)
    assert calls == ["write", "copy", ("GIVEN", ["b"]), ("GIVEN", ["b"])]


def test_queued_index_is_skipped_after_staging_kb_is_discarded(tmp_path, monkeypatch):
    @contextmanager
    def defer_tasks(job):
        tasks = []
        yield lambda function, items: tasks.extend(partial(function, item) for item in items)
        assert tasks
        for task in tasks:
            task()

    monkeypatch.setattr(Job, "run_in_background", defer_tasks)
    stage = Stage(
        "use", lambda job, output_directory: None, (), indexes=(ALPHABET,), has_idle_core=True
    )
    with Workspace(tmp_path / "kb", "same") as workspace:
        staging_kb = StagingKb(workspace.scratch_directory / "kb", Manifest(Site()))
        Scheduler(create_job(workspace.scratch_directory), workspace, staging_kb, {}).run(
            [stage], list
        )
        assert not (workspace.scratch_directory / KbRole.HELD_OUT.value).exists()


def test_stage_inputs_are_outputs_of_earlier_stages():
    available_inputs = {"sources", "starter"}
    for stage in STAGES:
        assert stage.input_files <= available_inputs, stage.name
        assert available_inputs.isdisjoint(stage.outputs), stage.name
        available_inputs.update(stage.outputs)


@pytest.mark.parametrize("estimated_row_count", [1000, 10**7])
def test_grouping_is_independent_of_partition_count(tmp_path, estimated_row_count):
    job = create_job(tmp_path)
    with job.open_database("Counting") as database:
        create_grouped_table(
            job,
            database,
            "sums",
            "SELECT word, sum(number) FROM part GROUP BY word",
            source_query="SELECT (range % 50)::TEXT AS word, range AS number FROM range(1000)",
            row_count=estimated_row_count,
            partition_key="word",
        )
        sums = sorted(database.execute("FROM sums").fetchall())
    assert sums == sorted((str(word), sum(range(word, 1000, 50))) for word in range(50))
    assert not list(tmp_path.rglob("*.parquet"))
