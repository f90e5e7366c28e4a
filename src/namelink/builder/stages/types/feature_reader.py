"""Streaming of the type classifier's features from the titles, pages and token cache."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.runtime.job import Job
from namelink.builder.stages.types.features import (
    MAX_TYPING_CONTEXTS,
    extract_context_features,
    extract_phrase_features,
    extract_title_features,
)
from namelink.builder.stages.types.head_nouns import label_head_nouns
from namelink.builder.stages.types.phrases import (
    Phrases,
    PhraseSource,
    extract_title_phrases,
    read_page_phrases,
)
from namelink.builder.stages.types.type_words import TypeWords
from namelink.builder.token_cache import read_token_cache
from namelink.builder.wiki import Wiki
from namelink.jit.types import Counts, EntityIds, Ids, Mask, Weights
from namelink.kb.layout import ALPHABET, WORDS, look_up_words
from namelink.kb.store import Store
from namelink.kb.tables import read_columns, read_table_chunks
from namelink.text.columns import decode_column
from namelink.text.tokens import tokenize
from namelink.training.type_classifier import FeatureBags, FeatureView, TypeEvidence

_TITLE_CHUNK_ROWS = 1 << 15
_PHRASE_WEIGHTS = {PhraseSource.CATEGORY: 0.3}  # lower, because a page has many categories


@dataclass(frozen=True)
class TypeFeatureReader:
    job: Job
    wiki: Wiki
    kb: Store
    type_words: TypeWords
    sentences_directory: Path
    token_cache_directory: Path
    seed_labels: Ids  # used as features of neighbouring entities

    @cached_property
    def inlinks(self) -> Counts:
        inlinks: Counts = read_columns(self.wiki.entities_path, "inlinks")["inlinks"].to_numpy()
        return inlinks

    @cached_property
    def _lower_case_bins(self) -> Ids:
        case_counts = read_columns(self.kb.get_table_path("words"), "lower", "capitalised")
        lower_counts, capitalised_counts = (column.to_numpy() for column in case_counts.columns)
        bins: Ids = (4 * lower_counts + 2) // (lower_counts + capitalised_counts + 1)
        return bins

    def map_feature_batches[Result](
        self, entity_ids: EntityIds, process_batch: Callable[[TypeEvidence], Result]
    ) -> Iterator[Result]:
        """Apply `process_batch` to each feature batch of `entity_ids`, on worker threads.

        The `owners` of each batch are indexes into `entity_ids`.
        """
        owners = np.full(len(self.seed_labels), -1, np.int32)
        owners[entity_ids] = np.arange(len(entity_ids))
        entity_mask = owners >= 0

        def process_batches(batches: Iterable[TypeEvidence]) -> list[Result]:
            return [
                process_batch(batch._replace(example_indexes=owners[batch.example_indexes]))
                for batch in batches
            ]

        title_chunks = read_table_chunks(
            self.wiki.entities_path, "id", "title", "description", max_rows=_TITLE_CHUNK_ROWS
        )
        title_batches = (self._featurise_titles(table, entity_mask) for table in title_chunks)
        shard_batches = (
            self._featurise_shard(shard_name, entity_mask) for shard_name in self.wiki.shard_names
        )
        return chain.from_iterable(
            self.job.map_ordered(process_batches, chain(title_batches, shard_batches))
        )

    def _featurise_titles(self, table: pa.Table, entity_mask: Mask) -> Iterator[TypeEvidence]:
        table = table.filter(entity_mask[table["id"].to_numpy()])
        texts = decode_column(table["title"])
        tokens, bounds = tokenize(self.kb.load_index(ALPHABET), texts)
        look_up_words(self.kb.load_index(WORDS), tokens)
        head_noun_labels = label_head_nouns(
            self.type_words, texts.code_points, tokens, bounds[:-1], bounds[1:], False
        )
        bags = extract_title_features(
            texts.code_points, tokens, bounds, self._lower_case_bins, head_noun_labels
        )
        yield _build_feature_batch(table["id"].to_numpy(), bags, 1, FeatureView.TITLE)
        for phrases in extract_title_phrases(table):
            # the title features cover the other sources
            if phrases.source == PhraseSource.SHORT_DESCRIPTION:
                yield _featurise_phrases(phrases)

    def _featurise_shard(self, shard_name: str, entity_mask: Mask) -> Iterator[TypeEvidence]:
        pages_path, sentences_path = (
            self.wiki.pages_directory / shard_name,
            self.sentences_directory / shard_name,
        )
        yield from map(
            _featurise_phrases,
            read_page_phrases(self.type_words, pages_path, sentences_path, entity_mask),
        )
        shard = read_token_cache(self.token_cache_directory / shard_name, self.kb.load_index(WORDS))
        entity_ids, bags = extract_context_features(
            shard, entity_mask, self.inlinks, self.seed_labels
        )
        weights = np.clip(self.inlinks[entity_ids], 1, MAX_TYPING_CONTEXTS) ** -0.5
        yield _build_feature_batch(entity_ids, bags.copy(), weights, FeatureView.CONTEXT)


def _featurise_phrases(phrases: Phrases) -> TypeEvidence:
    bags = extract_phrase_features(phrases.tokens, phrases.starts, phrases.ends)
    return _build_feature_batch(
        phrases.entity_ids, bags, _PHRASE_WEIGHTS.get(phrases.source, 1), FeatureView.PAGE
    )


def _build_feature_batch(
    entity_ids: EntityIds, bags: FeatureBags, weights: Weights | float, view: FeatureView
) -> TypeEvidence:
    views = np.full(len(bags), view, np.uint8)
    return TypeEvidence(entity_ids, bags, np.full(len(bags), weights, np.float32), views)
