"""Context similarity: how well a candidate's profile matches the words of the whole chunk."""

from enum import auto

import numpy as np

from namelink.candidates.wiki.bags import compute_overlap, get_weight, has_item
from namelink.candidates.wiki.candidate_lists import SurfaceForm
from namelink.candidates.wiki.embeddings import (
    add_embedding,
    add_word_embedding,
    compute_cosine,
    compute_inverse_norm,
    is_content_word,
)
from namelink.candidates.wiki.indexes import (
    CONTEXT_WORDS,
    QUANTISATION_SCALE,
    TITLE_WORDS,
    TOPIC_DIMENSIONS,
    FeatureIndexes,
    get_term_id,
    get_term_weight,
    get_terms,
)
from namelink.jit import jit_no_refcount
from namelink.jit.types import Vector
from namelink.mentions.batch import Batch
from namelink.ranking.auto.context import DocumentContext, get_adjacent_ids, get_next_mention
from namelink.ranking.auto.features.group import (
    FeatureGroup,
    FeatureMatrix,
    FeatureRow,
    copy_features,
    log1p,
)
from namelink.ranking.auto.features.types import get_type_preference

_MAX_SAMPLED_MENTIONS = 6  # per surface form, for the adjacent token features


class SimilarityFeature(FeatureGroup):
    LOG_WORD_OVERLAP = auto()
    WORD_COSINE = auto()
    TITLE_WORDS_FOUND = auto()
    TITLE_WORDS_SHARE = auto()
    TITLE_WORDS_MISSING = auto()
    TOPIC_COSINE = auto()
    ADJACENT_COSINE = auto()
    # between the text and the mean team topic; equal for all candidates
    SPORT_COSINE = auto()
    TYPE_PREFERENCE = auto()  # the mean over the adjacent tokens


@jit_no_refcount
def write_similarity_features(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    form: SurfaceForm,
    scratch: Vector,
    rows: FeatureMatrix,
    column_offset: int,
) -> None:
    """Write the SimilarityFeature group of each candidate, starting at `column_offset`.

    The words of `form` must be masked in `context`.
    """
    topic, adjacent_sum = scratch[:TOPIC_DIMENSIONS], scratch[TOPIC_DIMENSIONS:]
    _embed_other_words(indexes, batch, context, form, topic)
    _embed_adjacent_tokens(indexes, batch, context, form, adjacent_sum)
    topic_scale, adjacent_scale = compute_inverse_norm(topic), compute_inverse_norm(adjacent_sum)
    _write_preferences(indexes, batch, context, form, rows, column_offset)
    sport_cosine = compute_cosine(topic, topic_scale, indexes.profiles.team_embedding)
    for i, candidate in enumerate(context.candidates[form["start"] : form["end"]]):
        row, profile = rows[i, column_offset:], indexes.profiles.entities[candidate["entity"]]
        _write_word_overlaps(indexes, context, candidate["entity"], row)
        row[SimilarityFeature.SPORT_COSINE.value] = sport_cosine
        row[SimilarityFeature.TOPIC_COSINE.value] = compute_cosine(
            topic, topic_scale, profile["topic_embedding"]
        )
        row[SimilarityFeature.ADJACENT_COSINE.value] = compute_cosine(
            adjacent_sum, adjacent_scale, profile["adjacent_embedding"]
        )


@jit_no_refcount
def _write_preferences(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    form: SurfaceForm,
    rows: FeatureMatrix,
    column_offset: int,
) -> None:
    mention_index = form["first_mention"]
    mention_count = min(form["mention_count"], _MAX_SAMPLED_MENTIONS)
    for _ in range(mention_count):
        for token_id in get_adjacent_ids(
            indexes, batch.tokens, context.chunk, batch.mentions[mention_index]
        ):
            for i, candidate in enumerate(context.candidates[form["start"] : form["end"]]):
                type_preference = get_type_preference(
                    indexes.profiles, token_id, candidate["entity"]
                )
                rows[i, column_offset + SimilarityFeature.TYPE_PREFERENCE.value] += (
                    type_preference / mention_count
                )
        mention_index = get_next_mention(context, mention_index)


@jit_no_refcount
def _write_word_overlaps(
    indexes: FeatureIndexes, context: DocumentContext, entity: int, row: FeatureRow
) -> None:
    terms = get_terms(indexes.profiles, entity, CONTEXT_WORDS)
    word_overlap = compute_overlap(context.words, terms, 0)[0]
    norm_product = np.sqrt((len(terms) + 2) * (context.word_count + 8))
    matched_weight = missing_weight = 0.0
    for term in get_terms(indexes.profiles, entity, TITLE_WORDS):
        matched_weight += (
            get_weight(context.words, get_term_id(term), 0)[0]
            * get_term_weight(term)
            / QUANTISATION_SCALE
        )
        missing_weight += (
            (not has_item(context.words, get_term_id(term)))
            * get_term_weight(term)
            / QUANTISATION_SCALE
        )
    row[SimilarityFeature.LOG_WORD_OVERLAP.value] = log1p(word_overlap)
    row[SimilarityFeature.WORD_COSINE.value] = word_overlap / norm_product
    row[SimilarityFeature.TITLE_WORDS_FOUND.value] = matched_weight
    row[SimilarityFeature.TITLE_WORDS_SHARE.value] = matched_weight / (
        matched_weight + missing_weight + 0.05
    )
    row[SimilarityFeature.TITLE_WORDS_MISSING.value] = missing_weight


@jit_no_refcount
def _embed_other_words(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    form: SurfaceForm,
    topic: Vector,
) -> None:
    antecedent = batch.mentions[form["antecedent"]]
    copy_features(topic, context.topic)
    for token in batch.tokens[antecedent["start_token"] : antecedent["end_token"]]:
        if is_content_word(indexes, token["word"]) and has_item(context.words, token["word"]):
            add_word_embedding(indexes, topic, token["word"], -1.0)


@jit_no_refcount
def _embed_adjacent_tokens(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    form: SurfaceForm,
    adjacent_sum: Vector,
) -> None:
    adjacent_sum.fill(0)
    mention_index = form["first_mention"]
    for _ in range(min(form["mention_count"], _MAX_SAMPLED_MENTIONS)):
        for token_id in get_adjacent_ids(
            indexes, batch.tokens, context.chunk, batch.mentions[mention_index]
        ):
            add_embedding(adjacent_sum, indexes.profiles.adjacent_embeddings[token_id], 1.0)
        mention_index = get_next_mention(context, mention_index)
