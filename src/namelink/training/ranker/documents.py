"""The ranker's training documents: texts with gold links."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from namelink.jit.types import EntityIds, Mask
from namelink.kb.layout import NO_ENTITY
from namelink.linker.documents import pack_spans
from namelink.mentions.batch import COMMON_WORD, TENTATIVE, Batch
from namelink.mentions.recogniser import Recogniser
from namelink.text.buffers import join_texts
from namelink.text.tokens import UPPER

UNLABELLED = NO_ENTITY - 1  # a mention without a label, whereas NO_ENTITY is the label NIL


class TrainingDocument(NamedTuple):
    text: str
    links: list[tuple[int, int, int]]  # start, end and entity id, in text order


def build_labelled_batch(
    recogniser: Recogniser, documents: Sequence[TrainingDocument], concept_mask: Mask | None = None
) -> tuple[Batch, EntityIds]:
    """Return a batch with the links as input spans, and each mention's gold entity id.

    With `concept_mask`, tentative mentions are labelled too: they are names only if linked to an
    entity that is not a concept. This requires documents in which nearly all names are linked.
    """
    input_spans = pack_spans([(text, [link[:2] for link in links]) for text, links in documents])
    assert input_spans
    texts = join_texts([document.text for document in documents])
    entity_ids = np.array([link[2] for _, links in documents for link in links], np.int32)
    if concept_mask is None:
        batch = recogniser.detect_mentions(texts, input_spans)
        is_linked = batch.mentions["is_reported"]
    else:
        batch = recogniser.detect_mentions(
            texts,
            input_spans._replace(replaces_detected=~input_spans.replaces_detected),
            include_tentative=True,
        )
        is_linked = batch.mentions["is_reported"] & np.isin(
            batch.mentions["start"], input_spans.starts
        )
    mention_kinds, gold_ids = (
        batch.mentions["category"],
        np.full(len(is_linked), UNLABELLED, np.int32),
    )
    gold_ids[is_linked], batch.mentions["is_reported"] = entity_ids, is_linked
    if concept_mask is not None:
        gold_ids[mention_kinds == TENTATIVE] = NO_ENTITY
        # Some keep their kind, since the CRF also detects such names, and most abbreviations.
        is_upper_case = (
            batch.tokens["shape"].take(batch.mentions["start_token"], mode="clip") == UPPER
        )
        random_values = np.random.default_rng(0).random(len(mention_kinds))
        is_tentative = (
            is_linked
            & (mention_kinds == COMMON_WORD)
            & (random_values < np.where(is_upper_case, 0.5, 0.8))
        )
        mention_kinds[is_tentative] = TENTATIVE
        gold_ids[is_tentative & (gold_ids >= 0) & concept_mask[gold_ids.clip(0)]] = NO_ENTITY
    return batch, gold_ids
