"""Link contexts: the words and entities around each link, from which signatures are computed."""

import numpy as np
from numpy.typing import NDArray

from namelink.builder.article_batches import ArticleRecord, TokenLink, TokenLinks
from namelink.builder.token_cache import CachedShard
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import mix_hash
from namelink.jit.memory import prefetch_bytes
from namelink.jit.top_k import insert_top_k
from namelink.jit.types import Counts, Ids, Scores, Weights
from namelink.kb.signatures import STOP_WORD_IDF, encode_adjacent_tokens
from namelink.text.sentences import PARAGRAPH
from namelink.text.tokens import Tokens
from namelink.wikitext.markers import FOOTNOTE

MAX_LINK_CONTEXTS = 300  # per entity, approximately; links beyond this are sampled
MAX_ARTICLE_CONTEXTS = 5  # per entity, from its own page
_MAX_WORDS, _MAX_NEIGHBOURS, _KEYWORD_COUNT = 18, 8, 5
_WINDOW_TOKENS = 24  # on each side

# The lists hold ids plus one and are zero-terminated.
LINK_CONTEXT = np.dtype(
    [
        ("entity", np.int32),
        ("held_out", np.bool_),
        ("is_own_article", np.bool_),  # from the entity's own page
        ("words", np.int32, _MAX_WORDS),
        ("neighbours", np.int32, _MAX_NEIGHBOURS),
        ("beside", np.int32, 2),
    ],
    align=True,
)
LinkContexts = NDArray[np.void]


@kernel
def collect_link_contexts(shard: CachedShard, idf: Weights, inlinks: Counts) -> LinkContexts:
    word_counts = np.zeros(len(idf), np.float32)
    contexts = np.zeros(len(shard.links) + MAX_ARTICLE_CONTEXTS * len(shard.articles), LINK_CONTEXT)
    keywords, scores = np.empty(_MAX_WORDS, np.int32), np.empty(_MAX_WORDS, np.float32)
    return contexts[: _fill_contexts(shard, idf, inlinks, word_counts, keywords, scores, contexts)]


@jit_no_refcount
def _fill_contexts(
    shard: CachedShard,
    idf: Weights,
    inlinks: Counts,
    word_counts: Weights,
    keywords: Ids,
    scores: Scores,
    contexts: LinkContexts,
) -> int:
    context_count = 0
    for article_index, article in enumerate(shard.articles):
        start, end = shard.token_bounds[article_index], shard.token_bounds[article_index + 1]
        links = shard.links[shard.link_bounds[article_index] : shard.link_bounds[article_index + 1]]
        for link in links:
            prefetch_bytes(inlinks, link["entity"], 1)
        keyword_count = _find_keywords(shard.tokens[start:end], idf, word_counts, keywords, scores)
        first_context_index = context_count
        if article["entity"] >= 0:
            context_count += _fill_article_contexts(
                shard.tokens[:end],
                article,
                links,
                keywords[:keyword_count],
                idf,
                contexts[context_count:],
            )
        for link_index, link in enumerate(links):
            entity_id = link["entity"]
            if entity_id < 0 or entity_id == article["entity"] or link["region"] == FOOTNOTE:
                continue
            if (
                mix_hash((np.int64(article["entity"]) << 20) + link_index + end)
                % (inlinks[entity_id] + 1)
                > MAX_LINK_CONTEXTS
            ):
                continue
            context = contexts[context_count]
            context["entity"] = entity_id
            _collect_neighbours(links, link_index, article["entity"], context["neighbours"])
            list_length = 0
            if link["start_token"] < link["end_token"]:
                list_length = _collect_nearby_words(shard.tokens, link, end, idf, context["words"])
                left_id, right_id = encode_adjacent_tokens(
                    shard.tokens, link["start_token"], link["end_token"], end
                )
                context["beside"][0], context["beside"][1] = left_id + 1, right_id + 1
            for keyword in keywords[
                : min(
                    keyword_count,
                    _KEYWORD_COUNT if list_length > _KEYWORD_COUNT else 2 * _KEYWORD_COUNT,
                )
            ]:
                list_length = _append_unique(context["words"], list_length, keyword)
            context_count += 1
        for context in contexts[first_context_index:context_count]:
            context["held_out"] = article["held_out"]
    return context_count


@jit_no_refcount
def _append_unique(items: Ids, list_length: int, item: int) -> int:
    """Append `item` to `items` unless it is present or the list is full. Return the new length."""
    is_skipped = list_length == len(items) or item < 0
    for stored_item in items:
        is_skipped |= stored_item == item + 1
    if not is_skipped:
        items[list_length] = item + 1
    return list_length + (not is_skipped)


@jit_no_refcount
def _find_keywords(
    tokens: Tokens, idf: Weights, word_counts: Weights, keywords: Ids, scores: Scores
) -> int:
    """Fill `keywords` with the top words by tf-idf, and return their count.

    The first 40 tokens count twice.
    """
    for token_index, token in enumerate(tokens):
        if token["word"] >= 0:
            word_counts[token["word"]] += 2 if token_index < 40 else 1
    keyword_count = 0
    for token in tokens:
        word_id = token["word"]
        if word_id >= 0 and word_counts[word_id] > 0:
            if idf[word_id] >= STOP_WORD_IDF:
                score = np.sqrt(word_counts[word_id]) * min(idf[word_id], 6)
                keyword_count = insert_top_k(keywords, scores, keyword_count, word_id, score)
            word_counts[word_id] = 0
    return keyword_count


@jit_no_refcount
def _fill_article_contexts(
    tokens: Tokens,
    article: ArticleRecord,
    links: TokenLinks,
    keywords: Ids,
    idf: Weights,
    contexts: LinkContexts,
) -> int:
    """Fill `contexts` from the entity's own page, and return their count.

    The words are the page's keywords, then its first words. The neighbours are the first
    paragraph's links, then the others.
    """
    list_length = 0
    for keyword in keywords:
        list_length = _append_unique(contexts[0]["words"], list_length, keyword)
    context_index, list_length = 1, 0
    for token in tokens[article["lead_start"] :]:
        if token["word"] >= 0 and idf[token["word"]] >= STOP_WORD_IDF:
            if list_length == _MAX_WORDS:
                context_index, list_length = context_index + 1, 0
            if context_index == MAX_ARTICLE_CONTEXTS:
                break
            list_length = _append_unique(
                contexts[context_index]["words"], list_length, token["word"]
            )
    context_count = min(context_index + 1, MAX_ARTICLE_CONTEXTS)
    context_index = list_length = 0
    for in_lead in (True, False):
        for link in links:
            if list_length == _MAX_NEIGHBOURS:
                context_index, list_length = context_index + 1, 0
            if context_index < MAX_ARTICLE_CONTEXTS and link["in_lead"] == in_lead:
                list_length = _append_unique(
                    contexts[context_index]["neighbours"], list_length, link["entity"]
                )
    context_count = max(context_count, min(context_index + 1, MAX_ARTICLE_CONTEXTS))
    for context in contexts[:context_count]:
        context["entity"], context["is_own_article"] = article["entity"], True
    return context_count


@jit_no_refcount
def _collect_neighbours(
    links: TokenLinks, link_index: int, source_entity_id: int, neighbours: Ids
) -> None:
    list_length = _append_unique(neighbours, 0, source_entity_id)
    for distance in range(1, _MAX_NEIGHBOURS):
        for neighbour_index in (link_index - distance, link_index + distance):
            if 0 <= neighbour_index < len(links) and list_length < _MAX_NEIGHBOURS:
                list_length = _append_unique(
                    neighbours, list_length, links[neighbour_index]["entity"]
                )


@jit_no_refcount
def _collect_nearby_words(
    tokens: Tokens, link: TokenLink, end: int, idf: Weights, word_ids: Ids
) -> int:
    """Fill `word_ids` with the nearest content words in the paragraph, and return their count."""
    left_index, right_index, list_length = link["start_token"], link["end_token"], 0
    for _ in range(_WINDOW_TOKENS):
        left_word = right_word = -1
        if tokens[left_index]["boundary_type"] != PARAGRAPH:
            left_index -= 1
            left_word = tokens[left_index]["word"]
        if right_index < end and tokens[right_index]["boundary_type"] != PARAGRAPH:
            right_word = tokens[right_index]["word"]
            right_index += 1
        for word_id in (left_word, right_word):
            if word_id >= 0 and idf[word_id] >= STOP_WORD_IDF:
                list_length = _append_unique(word_ids, list_length, word_id)
        if list_length >= _MAX_WORDS - _KEYWORD_COUNT:
            break
    return list_length
