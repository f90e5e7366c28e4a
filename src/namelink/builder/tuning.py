"""`namelink train`: copying a KB with its models fine-tuned on labelled data."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from namelink.builder.custom.labelled import learn_custom_entities
from namelink.builder.runtime.workspace import Workspace
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.staging import StagingKb
from namelink.labelled import LabelledDocument
from namelink.linker.indexes import list_required_indexes
from namelink.training.labels import read_labels, split_holdout
from namelink.training.tuning import tune_models

log = logging.getLogger("namelink")

ComparisonCallback = Callable[[KnowledgeBase, KnowledgeBase, Sequence[LabelledDocument]], None]


def write_tuned_kb(
    base_kb: KnowledgeBase,
    label_paths: Sequence[Path],
    output_directory: Path,
    compare: ComparisonCallback,
) -> None:
    """Write a copy of `base_kb` that is tuned on all documents in `label_paths`.

    First, `compare` is called with `base_kb`, a copy tuned without a held-out subset of the
    documents, and that subset.
    """
    documents = read_labels(base_kb, label_paths)
    training_documents, held_out_documents = split_holdout(documents)
    with Workspace(output_directory, "train") as workspace:
        if held_out_documents:
            log.info("Tuning without %d of the texts, to measure on them.", len(held_out_documents))
            staging_kb = _create_tuned_kb(
                base_kb,
                training_documents,
                workspace.scratch_directory / "held_out",
                workspace.output_directory,
            )
            compare(base_kb, staging_kb.open(), held_out_documents)
            staging_kb.discard()
        else:
            log.info("There are too few labelled texts to hold some out and measure on them.")
        log.info("Tuning on all %d names.", sum(len(document.names) for document in documents))
        staging_kb = _create_tuned_kb(
            base_kb, documents, workspace.scratch_directory / "final", workspace.output_directory
        )
        base_kb.close()
        staging_kb.finish(list_required_indexes(staging_kb.open()))
        workspace.publish_kb(staging_kb.directory)


def _create_tuned_kb(
    base_kb: KnowledgeBase,
    documents: Sequence[LabelledDocument],
    scratch_directory: Path,
    destination: Path,
) -> StagingKb:
    staging_kb = StagingKb.from_base(
        base_kb, list_required_indexes(base_kb), scratch_directory / "kb", destination
    )
    tune_models(base_kb, documents, staging_kb, scratch_directory)
    learn_custom_entities(staging_kb, documents, scratch_directory)
    return staging_kb
