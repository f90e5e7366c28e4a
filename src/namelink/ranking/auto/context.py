"""The document context of a chunk: its surface forms, their candidates and its bag of words."""

from typing import NamedTuple

import numpy as np

from namelink.candidates.variants import MAX_VARIANT_COUNT, VARIANT
from namelink.candidates.wiki.bags import Bag, add_item, create_bag, has_item, mask_item
from namelink.candidates.wiki.candidate_lists import (
    CANDIDATE,
    MAX_FORM_CANDIDATES,
    SURFACE_FORM,
    Candidates,
    SurfaceForms,
)
from namelink.candidates.wiki.embeddings import (
    add_word_embedding,
    compute_cosine,
    compute_inverse_norm,
    is_content_word,
)
from namelink.candidates.wiki.generation import (
    MAX_SHORT_FORM_TOKENS,
    generate_candidates,
    prefetch_lookups,
)
from namelink.candidates.wiki.indexes import TOPIC_DIMENSIONS, FeatureIndexes
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.hashing import create_hash_table, intern_key
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import Positions, Vector, to_int64
from namelink.kb.signatures import encode_adjacent_tokens, encode_word_and_symbol
from namelink.mentions.batch import Batch, MentionRecord, compute_lookup_key
from namelink.ranking.auto.chunks import Chunk, get_block_bit
from namelink.text.tokens import Tokens

# Team candidates are added if the text resembles sport, or is too short to have a topic.
_MIN_SPORT_COSINE, _MIN_TOPIC_WORDS = 0.1, 12
_FIRST_OCCURRENCE_WEIGHT, _REPEAT_WEIGHT = 0.7, 0.15  # added to a word's weight


class DocumentContext(NamedTuple):
    chunk: Chunk
    forms: SurfaceForms
    candidates: Candidates
    next_mentions: Positions  # see `get_next_mention`
    form_indexes: Positions  # per mention of the chunk
    words: Bag  # the content words
    word_count: int  # distinct content words
    topic: Vector  # the sum of their embeddings


@jit_internal
def build_context(indexes: FeatureIndexes, batch: Batch, chunk: Chunk) -> DocumentContext:
    forms, next_mentions, form_indexes = _group_mentions(batch, chunk)
    prefetch_lookups(indexes, forms)
    words = create_bag((chunk.end_token - chunk.start_token) // 2 + 32)
    topic = np.zeros(TOPIC_DIMENSIONS, np.float32)
    word_count = _add_content_words(indexes, batch.tokens, chunk, words, topic)
    candidates = np.empty(len(forms) * MAX_FORM_CANDIDATES, CANDIDATE)
    variant_buffer = np.empty(MAX_VARIANT_COUNT, VARIANT)
    longer_forms = create_hash_table(2 * MAX_SHORT_FORM_TOKENS * len(forms))
    sport_cosine = compute_cosine(
        topic, compute_inverse_norm(topic), indexes.profiles.team_embedding
    )
    include_teams = sport_cosine > _MIN_SPORT_COSINE or word_count < _MIN_TOPIC_WORDS
    candidate_count = generate_candidates(
        indexes, batch, words, topic, include_teams, forms, longer_forms, variant_buffer, candidates
    )
    return DocumentContext(
        chunk,
        forms,
        candidates[:candidate_count],
        next_mentions,
        form_indexes,
        words,
        word_count,
        topic,
    )


@jit_internal
def _group_mentions(batch: Batch, chunk: Chunk) -> tuple[SurfaceForms, Positions, Positions]:
    """Group the mentions by antecedent, so that a short form shares its long form's group."""
    start, end = chunk.start_mention, chunk.end_mention
    forms, next_mentions = np.zeros(end - start, SURFACE_FORM), np.empty(end - start, np.int32)
    form_table = create_hash_table(end - start)
    form_indexes = np.empty(end - start, np.int32)
    form_count = 0
    for mention_index in range(end - 1, start - 1, -1):
        mention = batch.mentions[mention_index]
        form_indexes[mention_index - start] = intern_key(
            form_table, mention["antecedent"], form_count
        )
        form = forms[form_indexes[mention_index - start]]
        if form["mention_count"] == 0:
            form["key"] = compute_lookup_key(batch.tokens, batch.mentions[mention["antecedent"]])
            form["antecedent"], form["first_mention"] = mention["antecedent"], -1
            form_count += 1
        next_mentions[mention_index - start] = form["first_mention"]
        form["first_mention"] = mention_index
        form["mention_count"] += 1
        form["block_mask"] |= get_block_bit(chunk, mention["start_token"])
    return forms[:form_count], next_mentions, form_indexes


@jit_no_refcount
def _add_content_words(
    indexes: FeatureIndexes, tokens: Tokens, chunk: Chunk, words: Bag, topic: Vector
) -> int:
    """Fill `words` and `topic`, and return the number of distinct content words."""
    embeddings = indexes.profiles.word_embeddings
    for token in tokens[chunk.start_token : chunk.end_token]:
        prefetch_bytes(embeddings, token["word"] * TOPIC_DIMENSIONS, TOPIC_DIMENSIONS)
    word_count = 0
    for token_index in range(chunk.start_token, chunk.end_token):
        word = tokens[token_index]["word"]
        if is_content_word(indexes, word):
            is_repeat = has_item(words, word)
            add_item(
                words,
                word,
                _REPEAT_WEIGHT if is_repeat else _FIRST_OCCURRENCE_WEIGHT,
                get_block_bit(chunk, token_index),
            )
            if not is_repeat:
                add_word_embedding(indexes, topic, word, 1.0)
                word_count += 1
    return word_count


@jit_no_refcount
def get_next_mention(context: DocumentContext, mention_index: int) -> int:
    """Return the index of the chunk's next mention of the same surface form, or -1."""
    return int(context.next_mentions[mention_index - context.chunk.start_mention])


@jit_no_refcount
def get_adjacent_ids(
    indexes: FeatureIndexes, tokens: Tokens, chunk: Chunk, mention: MentionRecord
) -> tuple[int, int]:
    """Return the left and right adjacent token ids. A dateline gets those of "in Oslo,"."""
    if mention["is_dateline"]:
        return encode_word_and_symbol(to_int64(indexes.profiles.locative_word_id[0]), ord(","))
    return encode_adjacent_tokens(
        tokens, mention["start_token"], mention["end_token"], chunk.document_end
    )


@jit_no_refcount
def mask_mention(
    context: DocumentContext, tokens: Tokens, mention: MentionRecord, is_masked: bool
) -> None:
    """Mask or unmask the words of `mention`, which are not context for its own candidates."""
    for token in tokens[mention["start_token"] : mention["end_token"]]:
        mask_item(context.words, token["word"], is_masked)
