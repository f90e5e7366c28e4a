"""Fine-tuning of a knowledge base's recogniser and ranker on a user's labels."""

from collections.abc import Sequence
from pathlib import Path

from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import NO_ENTITY
from namelink.kb.staging import StagingKb
from namelink.labelled import LabelledDocument
from namelink.mentions.model import TUNED_NAMES_KEY
from namelink.ranking.auto.weights import read_ranker, write_ranker
from namelink.training.ranker.documents import TrainingDocument
from namelink.training.ranker.fitting import fit_ranker
from namelink.training.recogniser.training import tune_recogniser


def tune_models(
    base_kb: KnowledgeBase,
    documents: Sequence[LabelledDocument],
    staging_kb: StagingKb,
    scratch_directory: Path,
) -> None:
    """Write the fine-tuned models to `staging_kb`, which is a copy of `base_kb`."""
    name_count = sum(len(document.names) for document in documents)
    staging_kb.update_counts(
        **{TUNED_NAMES_KEY: name_count + base_kb.manifest.counts.get(TUNED_NAMES_KEY, 0)}
    )
    tune_recogniser(base_kb, documents, scratch_directory / "recogniser.parquet")
    staging_kb.put_tables(scratch_directory)
    ranker_documents = [
        _to_training_document(base_kb, document) for document in documents if document.has_links
    ]
    if any(document.links for document in ranker_documents):
        ranker = fit_ranker(staging_kb.open(), ranker_documents, read_ranker(base_kb))
        write_ranker(scratch_directory / "ranker.parquet", ranker)
        staging_kb.put_tables(scratch_directory)


def _to_training_document(kb: KnowledgeBase, document: LabelledDocument) -> TrainingDocument:
    """Convert `document` for the ranker, to which custom and unknown entities are NIL."""
    links = []
    for name in document.names:
        entity_id = kb.find_wiki_entity_id(name.title) if name.title else None
        links.append((name.start, name.end, NO_ENTITY if entity_id is None else entity_id))
    return TrainingDocument(document.text, sorted(links))
