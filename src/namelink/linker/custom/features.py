"""Feature extraction for the custom entities among a mention's candidates."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from namelink.candidates.custom import layout
from namelink.candidates.custom.layout import Alias, CustomProfiles, CustomTerms
from namelink.candidates.custom.lookups import (
    SPELLING_CORRECTED,
    SUFFIX_DROPPED,
    UNCHANGED,
    AliasMatch,
    AliasMatches,
)
from namelink.candidates.custom.matching import (
    LOWER_CASE_MATCH,
    MISMATCH,
    STRONG_MATCH,
    build_word_table,
    compute_term_overlap,
    grade_alias_match,
    has_word,
)
from namelink.candidates.variants import INITIALS, REORDERED, SURNAME
from namelink.entity_types import PER
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import HashTable, create_hash_table, find_value, store_value
from namelink.jit.types import EntityIds, Matrix, Offsets, Probabilities, Vector, to_int64
from namelink.mentions.batch import Batch, MentionRecord
from namelink.text.tokens import Tokens

_CONTEXT_WINDOW_TOKENS = 20  # on each side, within the sentence
_MAX_RELATED_COUNT = 3
_MIN_LINK_CONFIDENCE = 0.5
_SMOOTHING_MENTION_COUNT = 20  # the fraction of custom mentions is noisy in a short text


class Feature(IntEnum):
    LISTED = 0
    # The alias's variant kind, and the transformation applied to the mention.
    SHORTENED = auto()
    SURNAME = auto()
    INITIALS = auto()
    REORDERED = auto()
    SUFFIX_DROPPED = auto()
    RESPELT = auto()
    INEXACT_IN_LONG_LIST = auto()
    LOWER_CASE = auto()
    COMMON_WORD = auto()
    SEVERAL_WORDS = auto()
    THROUGH_LONG_FORM = auto()
    SURNAME_OF_ANOTHER = auto()
    OTHER_TYPE = auto()
    # Evidence from the document.
    TERMS_IN_DOCUMENT = auto()
    TERMS_IN_SENTENCE = auto()
    DESCRIPTION_UNMET = auto()
    RELATED_ENTITIES = auto()
    NAMED_ELSEWHERE = auto()
    OTHER_LISTED_ENTITIES = auto()
    # Evidence from the wiki and the method.
    WIKI_HAS_NAME = auto()
    ARTICLE_CONFIDENCE = auto()
    # relative to the most linked article, so independent of wiki size
    ARTICLE_LINKS = auto()
    SIMILAR_ARTICLE_CONFIDENCE = auto()


_FEATURE_COUNT = len(Feature)


class CustomCandidates(NamedTuple):
    """Mention `i` has rows `bounds[i]` to `bounds[i + 1]`, one per candidate entity."""

    entities: EntityIds
    features: Matrix
    bounds: Offsets


class _DocumentContext(NamedTuple):
    tokens: Tokens
    word_table: HashTable
    mention_by_entity: HashTable  # maps each confidently linked entity to one of its mentions
    custom_entity_count: int  # how many of those entities are custom
    mention_count: int


@kernel
def extract_candidate_features(
    profiles: CustomProfiles,
    batch: Batch,
    matches: AliasMatches,
    best_articles: EntityIds,
    confidences: Probabilities,
    max_inlink_count: int,
) -> tuple[EntityIds, Matrix, Offsets]:
    """Return the fields of `CustomCandidates`, given each mention's best article."""
    capacity = 0
    for match in matches:
        capacity += match["alias_end"] - match["alias_start"]
    entities = np.empty(capacity, np.int32)
    features = np.zeros((capacity, _FEATURE_COUNT), np.float32)
    bounds, candidate_count = np.zeros(len(matches) + 1, np.int64), 0
    for document_index in range(len(batch.mention_bounds) - 1):
        document = _build_document_context(
            profiles, batch, document_index, matches, best_articles, confidences
        )
        for row in range(
            batch.mention_bounds[document_index], batch.mention_bounds[document_index + 1]
        ):
            match = matches[row]
            for alias in profiles.gazetteer.aliases[match["alias_start"] : match["alias_end"]]:
                entity_id = profiles.first_id[0] + alias["owner_index"]
                grade = _grade_match(batch, match, alias)
                if grade != MISMATCH and entity_id not in entities[bounds[row] : candidate_count]:
                    entities[candidate_count], feature_vector = entity_id, features[candidate_count]
                    _write_alias_features(
                        profiles, batch.mentions[row], match, alias, grade, feature_vector
                    )
                    _write_context_features(
                        profiles, batch, document, row, match, alias, feature_vector
                    )
                    _write_article_features(
                        batch, row, match, confidences[row], max_inlink_count, feature_vector
                    )
                    candidate_count += 1
            bounds[row + 1] = candidate_count
    return entities[:candidate_count], features[:candidate_count], bounds


@jit_internal
def _build_document_context(
    profiles: CustomProfiles,
    batch: Batch,
    document_index: int,
    matches: AliasMatches,
    best_articles: EntityIds,
    confidences: Probabilities,
) -> _DocumentContext:
    """Collect a document's words and its confidently linked entities.

    A custom entity counts as confidently linked if one of its listed names occurs and is
    unambiguous.
    """
    rows = range(batch.mention_bounds[document_index], batch.mention_bounds[document_index + 1])
    mention_by_entity = create_hash_table(len(rows))
    custom_entity_count = 0
    aliases = profiles.gazetteer.aliases
    for row in rows:
        match = matches[row]
        if match["alias_end"] > match["alias_start"] and match["link_count"] < 0:
            alias, last_alias = aliases[match["alias_start"]], aliases[match["alias_end"] - 1]
            entity_id = profiles.first_id[0] + alias["owner_index"]
            is_exact = (
                match["transformation"] <= SUFFIX_DROPPED and alias["alias_kind"] <= layout.STRIPPED
            )
            if (
                is_exact
                and alias["owner_index"] == last_alias["owner_index"]
                and _grade_match(batch, match, alias) > LOWER_CASE_MATCH
            ):
                custom_entity_count += find_value(mention_by_entity, entity_id) < 0
                store_value(mention_by_entity, entity_id, match["source_row"])
        elif confidences[row] >= _MIN_LINK_CONFIDENCE:
            store_value(mention_by_entity, best_articles[row], row)
    tokens = batch.tokens[
        batch.token_bounds[document_index] : batch.token_bounds[document_index + 1]
    ]
    return _DocumentContext(
        tokens, build_word_table(tokens), mention_by_entity, custom_entity_count, len(rows)
    )


@jit_no_refcount
def _grade_match(batch: Batch, match: AliasMatch, alias: Alias) -> int:
    if alias["variant_kind"] == SURNAME and (
        match["link_count"] >= 0 or match["transformation"] != UNCHANGED
    ):
        return MISMATCH
    if match["transformation"] != UNCHANGED:
        return STRONG_MATCH
    source_mention = batch.mentions[match["source_row"]]
    return grade_alias_match(
        alias, batch.tokens, int(source_mention["start_token"]), int(source_mention["end_token"])
    )


@jit_no_refcount
def _write_alias_features(
    profiles: CustomProfiles,
    mention: MentionRecord,
    match: AliasMatch,
    alias: Alias,
    grade: int,
    feature_vector: Vector,
) -> None:
    alias_kind, transformation = alias["alias_kind"], match["transformation"]
    feature_vector[Feature.LISTED.value] = 1
    feature_vector[Feature.SHORTENED.value] = alias_kind == layout.STRIPPED
    feature_vector[Feature.SURNAME.value] = alias["variant_kind"] == SURNAME
    feature_vector[Feature.INITIALS.value] = alias["variant_kind"] == INITIALS
    feature_vector[Feature.REORDERED.value] = alias["variant_kind"] == REORDERED
    feature_vector[Feature.SUFFIX_DROPPED.value] = transformation == SUFFIX_DROPPED
    feature_vector[Feature.RESPELT.value] = transformation == SPELLING_CORRECTED
    if alias_kind >= layout.STRIPPED or transformation != UNCHANGED:
        feature_vector[Feature.INEXACT_IN_LONG_LIST.value] = np.log10(
            1 + len(profiles.types) / 1000
        )
    feature_vector[Feature.LOWER_CASE.value] = grade == LOWER_CASE_MATCH
    feature_vector[Feature.COMMON_WORD.value] = (alias["word_count"] == 1) & (
        alias["rarity"] == layout.COMMON_RARITY
    )
    feature_vector[Feature.SEVERAL_WORDS.value] = alias["word_count"] > 1
    declared_type = to_int64(profiles.types[alias["owner_index"]])
    if declared_type >= 0:
        feature_vector[Feature.OTHER_TYPE.value] = 0.5 - mention["types"][declared_type]


@jit_no_refcount
def _write_context_features(
    profiles: CustomProfiles,
    batch: Batch,
    document: _DocumentContext,
    row: int,
    match: AliasMatch,
    alias: Alias,
    feature_vector: Vector,
) -> None:
    custom_index, source_mention = alias["owner_index"], batch.mentions[match["source_row"]]
    name_tokens = batch.tokens[source_mention["start_token"] : source_mention["end_token"]]
    terms = profiles.terms.values[
        profiles.terms.bounds[custom_index] : profiles.terms.bounds[custom_index + 1]
    ]
    overlap = compute_term_overlap(terms, document.word_table, len(document.tokens), name_tokens)
    if overlap > 0:
        feature_vector[Feature.TERMS_IN_DOCUMENT.value] = np.log1p(overlap)
        sentence_overlap = _compute_sentence_overlap(
            terms, batch.tokens, batch.mentions[row], name_tokens
        )
        feature_vector[Feature.TERMS_IN_SENTENCE.value] = np.log1p(sentence_overlap)
    else:
        feature_vector[Feature.DESCRIPTION_UNMET.value] = len(terms) > len(name_tokens) + 2
    related_count, bounds = 0, profiles.related.bounds
    for related_id in profiles.related.values[bounds[custom_index] : bounds[custom_index + 1]]:
        related_row = find_value(document.mention_by_entity, related_id)
        related_count += (
            related_row >= 0
            and batch.mentions[related_row]["first_occurrence"]
            != source_mention["first_occurrence"]
        )
    feature_vector[Feature.RELATED_ENTITIES.value] = min(related_count, _MAX_RELATED_COUNT)
    confident_row = find_value(document.mention_by_entity, profiles.first_id[0] + custom_index)
    if match["source_row"] != row:
        feature_vector[Feature.THROUGH_LONG_FORM.value] = 1
    elif confident_row >= 0:
        feature_vector[Feature.NAMED_ELSEWHERE.value] = (
            batch.mentions[confident_row]["first_occurrence"] != source_mention["first_occurrence"]
        )
    other_entity_count = document.custom_entity_count - (confident_row >= 0)
    feature_vector[Feature.OTHER_LISTED_ENTITIES.value] = np.sqrt(
        other_entity_count / (document.mention_count + _SMOOTHING_MENTION_COUNT)
    )


@jit_no_refcount
def _compute_sentence_overlap(
    terms: CustomTerms, tokens: Tokens, mention: MentionRecord, name_tokens: Tokens
) -> float:
    start, end = int(mention["start_token"]), int(mention["end_token"])
    while (
        start > max(0, mention["start_token"] - _CONTEXT_WINDOW_TOKENS)
        and not tokens[start]["boundary_type"]
    ):
        start -= 1
    while (
        end < min(len(tokens), mention["end_token"] + _CONTEXT_WINDOW_TOKENS)
        and not tokens[end]["boundary_type"]
    ):
        end += 1
    total_weight = 0.0
    for term in terms:
        if has_word(tokens[start:end], term["key"]) and not has_word(name_tokens, term["key"]):
            total_weight += term["weight"]
    return total_weight


@jit_no_refcount
def _write_article_features(
    batch: Batch,
    row: int,
    match: AliasMatch,
    confidence: float,
    max_inlink_count: int,
    feature_vector: Vector,
) -> None:
    """Write the features of the Wikipedia article that competes with the custom entity.

    Coreference resolves "Mercury" to an earlier "Freddie Mercury", and the method follows it. If
    the mention's own sentence supports the custom entity, neither counts against that entity.
    """
    mention, antecedent = batch.mentions[row], batch.mentions[batch.mentions[row]["antecedent"]]
    if (
        match["source_row"] != mention["antecedent"]
        and mention["antecedent"] != mention["first_occurrence"]
    ):
        if feature_vector[Feature.TERMS_IN_SENTENCE.value] > 0:
            confidence = 0.0
        elif _has_same_last_word(batch.tokens, mention, antecedent):
            feature_vector[Feature.SURNAME_OF_ANOTHER.value] = antecedent["types"][PER]
            feature_vector[Feature.NAMED_ELSEWHERE.value] = 0
    if match["link_count"] >= 0:
        feature_vector[Feature.WIKI_HAS_NAME.value] = 1
        feature_vector[Feature.ARTICLE_CONFIDENCE.value] = confidence
        feature_vector[Feature.ARTICLE_LINKS.value] = np.log1p(match["link_count"]) / np.log1p(
            max_inlink_count
        )
    elif match["transformation"] != UNCHANGED or feature_vector[Feature.SURNAME.value]:
        feature_vector[Feature.SIMILAR_ARTICLE_CONFIDENCE.value] = confidence


@jit_no_refcount
def _has_same_last_word(tokens: Tokens, mention: MentionRecord, antecedent: MentionRecord) -> bool:
    """Return whether `antecedent` is longer than `mention` and ends in the same word."""
    return bool(
        antecedent["end_token"] - antecedent["start_token"]
        > mention["end_token"] - mention["start_token"]
        and tokens[antecedent["end_token"] - 1]["key"] == tokens[mention["end_token"] - 1]["key"]
    )
