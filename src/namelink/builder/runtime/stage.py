"""The declaration of a build stage and of its inputs and outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from namelink.kb.indexes import Index


class KbRole(Enum):
    """The two KBs that a build fills. As a stage input, each gives its tables so far."""

    FINAL = "final"
    HELD_OUT = "held_out"  # excludes the articles that the models are trained on


@dataclass(frozen=True)
class FileView:
    """A stage input that `factory` constructs from the paths of intermediate files."""

    factory: Callable[..., object]
    input_files: tuple[str, ...]


@dataclass(frozen=True)
class Stage:
    """A checkpointed build step, called as `run(job, *inputs, output_directory)`."""

    name: str
    run: Callable[..., None]
    # A string names an earlier stage's output, whose path is passed, or a build input.
    inputs: tuple[str | FileView | KbRole, ...]
    # Intermediate files and directories, each deleted after its last reader has run.
    outputs: tuple[str, ...] = ()
    # Each is written as `NAME.parquet`, or per role in `final/` and `held_out/`.
    tables: tuple[str, ...] = ()
    indexes: tuple[Index[Any], ...] = ()  # of the held-out KB, which may be derived in advance
    required_option: str | None = None  # the BuildOptions field that enables the stage
    is_resumable: bool = False  # the output of an interrupted run is kept for it
    has_idle_core: bool = False  # background indexing starts with the first such stage

    @property
    def input_files(self) -> set[str]:
        views = [stage_input for stage_input in self.inputs if isinstance(stage_input, FileView)]
        file_names = {stage_input for stage_input in self.inputs if isinstance(stage_input, str)}
        return file_names.union(*(view.input_files for view in views))
