"""The token cache and signature summaries, compared with reference implementations."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from namelink.builder.article_batches import ARTICLE, TOKEN_LINK, ArticleBatch
from namelink.builder.stages.signatures.link_contexts import LINK_CONTEXT
from namelink.builder.stages.signatures.stage import compute_length_fractions
from namelink.builder.stages.signatures.summaries import LIST_COLUMNS, Summariser
from namelink.builder.token_cache import TokenCacheWriter, read_token_cache
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ALPHABET, WORDS, look_up_words
from namelink.text.buffers import join_texts
from namelink.text.sentences import mark_sentences
from namelink.text.tokens import SYMBOL, tokenize

ITEM_COUNT = 200


def test_token_cache_round_trips_tokens_and_link_ranges_across_batches(small_kb, tmp_path):
    kb, writer, expected, vocabulary = KnowledgeBase(small_kb), TokenCacheWriter(), [], []
    for texts in (["Texas is a state. Zzyzx!", "NASA"], ["(In 1998) Georgia — Armenia"]):
        joined_texts = join_texts(texts)
        tokens, bounds = tokenize(kb.load_index(ALPHABET), joined_texts)
        mark_sentences(tokens, bounds, False)
        look_up_words(kb.load_index(WORDS), tokens)
        for token in tokens:
            first_char = token["first_char"] if token["shape"] == SYMBOL else 0
            expected.append((token["word"], first_char, token["shape"], token["boundary_type"]))
        tokens["word"] = len(vocabulary) + np.arange(len(tokens))
        vocabulary += tokens["key"].tolist()
        links = np.zeros(len(texts), TOKEN_LINK)
        links["start_token"], links["end_token"] = bounds[:-1], bounds[:-1] + 1
        articles, link_bounds = np.zeros(len(texts), ARTICLE), np.arange(len(texts) + 1)
        writer.add_batch(ArticleBatch(*joined_texts, tokens, bounds, articles, links, link_bounds))
    writer.write(tmp_path / "cached", np.array(vocabulary))
    cached_shard = read_token_cache(tmp_path / "cached", kb.load_index(WORDS))
    assert cached_shard.tokens.tolist() == expected
    assert cached_shard.token_bounds.tolist() == [0, 7, 8, 15]
    assert cached_shard.links[["start_token", "end_token"]].tolist() == [(0, 1), (7, 8), (8, 9)]
    assert cached_shard.link_bounds.tolist() == [0, 1, 2, 3]


def select_reference_top_items(rows, list_name, weights, excluded_id):
    counts = Counter()
    for row in rows:
        for item in row[list_name][row[list_name] > 0] - 1:
            counts[item] += np.float32(1 + 0.5 * len(rows) ** 0.5 if row["is_own_article"] else 1)
    counts.pop(excluded_id, None)
    ranked_items = sorted(
        counts,
        key=lambda item_id: -np.sqrt(counts[item_id] - weights[item_id, 1]) * weights[item_id, 0],
    )
    return ranked_items[: {"words": 56, "neighbours": 36, "beside": 12}[list_name]]


@given(st.integers(0, 120), st.integers(0, 1000))
def test_summariser_matches_reference_with_and_without_held_out_contexts(context_count, seed):
    rng = np.random.default_rng(seed)
    contexts, entity_ids = np.zeros(context_count, LINK_CONTEXT), np.arange(3, 7)
    contexts["entity"] = 3 + rng.geometric(0.6, context_count).clip(1, 4) - 1
    contexts["held_out"], contexts["is_own_article"] = rng.random((2, context_count)) < 0.2
    for list_name in LIST_COLUMNS:
        lists = contexts[list_name]
        lengths = rng.integers(lists.shape[1] + 1, size=(context_count, 1))
        lists[:] = rng.integers(1, ITEM_COUNT, lists.shape) * (np.arange(lists.shape[1]) < lengths)
    weights = (rng.integers(1, 4, (ITEM_COUNT, 2)) / 4).astype(np.float32)
    summariser = Summariser(dict.fromkeys(LIST_COLUMNS, weights), np.ones(7))
    versions = summariser.summarise_contexts(contexts, entity_ids)
    for version, rows in zip(versions, (contexts, contexts[~contexts["held_out"]]), strict=True):
        for list_name, column in zip(LIST_COLUMNS, version, strict=True):
            assert column.to_pylist() == [
                select_reference_top_items(
                    rows[rows["entity"] == entity_id],
                    list_name,
                    weights,
                    entity_id if list_name == "neighbours" else -1,
                )
                for entity_id in entity_ids
            ]


def test_length_fractions_shorten_only_low_ranked_entities_of_large_wiki():
    assert (compute_length_fractions(np.arange(25_000)) == 1).all()
    fractions = compute_length_fractions(np.arange(1_000_000))
    assert fractions[[0, -100_000, -25_000, -1]].tolist() == [0.2, 0.5, 1, 1]
