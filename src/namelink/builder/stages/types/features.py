"""Hashed features of an entity's title, its page, and the contexts of its links."""

import numpy as np

from namelink.builder.article_batches import TokenLink, TokenLinks
from namelink.builder.token_cache import CachedShard
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import HASH_BASE, extend_hash, mix_hash
from namelink.jit.types import (
    CodePoints,
    Counts,
    EntityIds,
    Ids,
    Mask,
    Offsets,
    Positions,
    to_int64,
)
from namelink.text.sentences import PARAGRAPH
from namelink.text.tokens import NUMBER, SYMBOL, Token, Tokens
from namelink.training.type_classifier import BAG_SIZE, WEIGHT_ROW_COUNT, FeatureBags
from namelink.wikitext.markers import FOOTNOTE

MAX_TYPING_CONTEXTS = 24  # per entity, approximately; links beyond this are sampled
_MAX_TITLE_TOKENS, _MAX_PHRASE_TOKENS, _WINDOW_TOKENS = 7, 14, 7
_SENTENCE_BOUNDARY = -1
# Feature template ids. The model is not stored, so they can change freely.
_TITLE_WORD, _TITLE_WORD_CASE, _TITLE_SHAPES, _TITLE_PATTERN, _TITLE_HEAD = range(5)
_TITLE_START, _TITLE_END, _TITLE_START_BIGRAM, _TITLE_END_BIGRAM, _TITLE_FINAL = range(5, 10)
_TITLE_PREFIX, _TITLE_SUFFIX, _PHRASE_WORD, _PHRASE_BIGRAM = range(10, 14)
_LEFT, _RIGHT, _LEFT_BIGRAM, _RIGHT_BIGRAM, _BOTH_SIDES, _WINDOW_WORD = range(14, 20)
_ANCHOR_SHAPE, _ANCHOR_END, _PAGE, _PAGE_LABEL, _PAGE_LABEL_AND_LEFT = range(20, 25)
_NEIGHBOUR, _NEIGHBOUR_LABEL, _NEIGHBOUR_LABELS, _COLUMN_LABEL = range(25, 29)


@jit_no_refcount
def _add_feature(
    bag: Ids, feature_count: int, template: int, first_value: int, second_value: int
) -> int:
    """Append a hashed feature to `bag` unless it is full, and return `feature_count + 1`."""
    if feature_count < BAG_SIZE:
        feature_hash = extend_hash(
            extend_hash(first_value, HASH_BASE, second_value), HASH_BASE, template
        )
        bag[feature_count] = 1 + mix_hash(feature_hash) % (WEIGHT_ROW_COUNT - 1)
    return feature_count + 1


@kernel
def extract_title_features(
    text: CodePoints, tokens: Tokens, bounds: Offsets, lower_case_bins: Ids, head_noun_labels: Ids
) -> FeatureBags:
    """Return a feature bag for each title.

    `lower_case_bins` holds each word's binned lower-case rate, and `head_noun_labels` each title's
    label.
    """
    bags = np.zeros((len(bounds) - 1, BAG_SIZE), np.int32)
    for title_index, bag in enumerate(bags):
        title = tokens[bounds[title_index] : bounds[title_index + 1]]
        # `delimiter` is the last comma or opening bracket, or 0 before any qualifier.
        feature_count = delimiter = head_index = shapes_hash = pattern_hash = to_int64(0)
        for token_index, token in enumerate(title):
            if token["first_char"] == ord(",") or token["first_char"] == ord("("):
                delimiter = to_int64(token["first_char"])
            case_bin = (
                to_int64(lower_case_bins[token["word"]]) if token["word"] >= 0 else to_int64(7)
            )
            if delimiter == 0:
                head_index = token_index if token["key"] else head_index
                shapes_hash = extend_hash(shapes_hash, HASH_BASE, token["shape"] + 1)
                pattern_hash = extend_hash(
                    pattern_hash, HASH_BASE, token["shape"] * 8 + case_bin + 1
                )
            if token_index < _MAX_TITLE_TOKENS:
                feature_count = _add_feature(
                    bag, feature_count, to_int64(_TITLE_WORD), _get_spelling_key(token), delimiter
                )
                feature_count = _add_feature(
                    bag,
                    feature_count,
                    to_int64(_TITLE_WORD_CASE),
                    case_bin,
                    min(token_index, 2) + delimiter,
                )
        if len(title):
            feature_count = _add_feature(
                bag,
                feature_count,
                to_int64(_TITLE_HEAD),
                to_int64(head_noun_labels[title_index]),
                to_int64(delimiter > 0),
            )
            feature_count = _add_feature(
                bag, feature_count, to_int64(_TITLE_SHAPES), shapes_hash, delimiter
            )
            feature_count = _add_feature(
                bag, feature_count, to_int64(_TITLE_PATTERN), pattern_hash, delimiter
            )
            _add_title_affix_features(text, title, head_index, delimiter, bag, feature_count)
    return bags


@jit_no_refcount
def _get_spelling_key(token: Token) -> int:
    return (
        to_int64(token["start"] - token["end"])
        if token["shape"] == NUMBER
        else to_int64(token["exact_key"])
    )


@jit_no_refcount
def _add_title_affix_features(
    text: CodePoints, title: Tokens, head_index: int, delimiter: int, bag: Ids, feature_count: int
) -> None:
    """Add features of the title's first and last words.

    `head_index` is the index of the last word before any qualifier.
    """
    first_key = _get_spelling_key(title[0])
    head_key = _get_spelling_key(title[head_index])
    is_multiword = to_int64(head_index > 0)
    feature_count = _add_feature(
        bag, feature_count, to_int64(_TITLE_START), first_key, min(head_index, 2)
    )
    feature_count = _add_feature(bag, feature_count, to_int64(_TITLE_END), head_key, is_multiword)
    if head_index > 0:
        feature_count = _add_feature(
            bag,
            feature_count,
            to_int64(_TITLE_START_BIGRAM),
            first_key,
            _get_spelling_key(title[1]),
        )
        feature_count = _add_feature(
            bag,
            feature_count,
            to_int64(_TITLE_END_BIGRAM),
            _get_spelling_key(title[head_index - 1]),
            head_key,
        )
    if delimiter:
        feature_count = _add_feature(
            bag,
            feature_count,
            to_int64(_TITLE_FINAL),
            _get_spelling_key(title[len(title) - 1 - (delimiter == ord("("))]),
            delimiter,
        )
    start, end = title[head_index]["start"], title[head_index]["end"]
    suffix_hash = prefix_hash = to_int64(0)
    for length in range(1, min(end - start, 5) + 1):
        suffix_hash = extend_hash(suffix_hash, HASH_BASE, text[end - length])
        prefix_hash = extend_hash(prefix_hash, HASH_BASE, text[start + length - 1])
        if length > 1:
            feature_count = _add_feature(
                bag, feature_count, to_int64(_TITLE_SUFFIX), suffix_hash, is_multiword
            )
        if length == 4:
            feature_count = _add_feature(
                bag, feature_count, to_int64(_TITLE_PREFIX), prefix_hash, is_multiword
            )


@kernel
def extract_phrase_features(tokens: Tokens, starts: Positions, ends: Positions) -> FeatureBags:
    """Return a bag of the first words and bigrams of each token range."""
    bags = np.zeros((len(starts), BAG_SIZE), np.int32)
    for phrase_index, bag in enumerate(bags):
        feature_count = previous_key = to_int64(0)
        phrase = tokens[starts[phrase_index] : ends[phrase_index]][:_MAX_PHRASE_TOKENS]
        for token_index, token in enumerate(phrase):
            word_key = to_int64(-1) if token["shape"] == NUMBER else token["key"]
            feature_count = _add_feature(
                bag, feature_count, to_int64(_PHRASE_WORD), word_key, to_int64(token_index < 6)
            )
            feature_count = _add_feature(
                bag, feature_count, to_int64(_PHRASE_BIGRAM), previous_key, word_key
            )
            previous_key = word_key
    return bags


@kernel
def extract_context_features(
    shard: CachedShard, entity_mask: Mask, inlinks: Counts, seed_labels: Ids
) -> tuple[EntityIds, FeatureBags]:
    """Return the target entity id and feature bag of each sampled link into `entity_mask`.

    `seed_labels` holds the labels of neighbouring entities. Held-out articles are skipped, because
    the recogniser and the ranker train on them.
    """
    entity_ids = np.empty(len(shard.links), np.int32)
    bags, bag_count = np.zeros((len(shard.links), BAG_SIZE), np.int32), 0
    for article_index, article in enumerate(shard.articles):
        if article["held_out"]:
            continue
        links = shard.links[shard.link_bounds[article_index] : shard.link_bounds[article_index + 1]]
        source_id, end = to_int64(article["entity"]), shard.token_bounds[article_index + 1]
        for link_index, link in enumerate(links):
            entity_id = link["entity"]
            if (
                entity_id < 0
                or entity_id == source_id
                or not entity_mask[entity_id]
                or link["region"] == FOOTNOTE
            ):
                continue
            if (
                mix_hash(extend_hash(source_id, HASH_BASE, link_index)) % (inlinks[entity_id] + 1)
                <= MAX_TYPING_CONTEXTS
            ):
                feature_count = _add_neighbour_features(
                    shard.tokens, links, link_index, source_id, seed_labels, bags[bag_count]
                )
                if link["start_token"] < link["end_token"]:
                    _add_word_features(
                        shard.tokens[:end],
                        link,
                        _get_label(seed_labels, source_id),
                        bags[bag_count],
                        feature_count,
                    )
                entity_ids[bag_count] = entity_id
                bag_count += 1
    return entity_ids[:bag_count], bags[:bag_count]


@jit_no_refcount
def _get_label(seed_labels: Ids, entity_id: int) -> int:
    return to_int64(seed_labels[entity_id]) if entity_id >= 0 else to_int64(-1)


@jit_no_refcount
def _encode_token(token: Token) -> int:
    if token["shape"] == SYMBOL:
        return to_int64(-16 - to_int64(token["first_char"]))
    if token["word"] < 0 or token["shape"] == NUMBER:
        return to_int64(-2 - to_int64(token["shape"]))
    return to_int64(token["word"])


@jit_no_refcount
def _add_neighbour_features(
    tokens: Tokens, links: TokenLinks, link_index: int, source_id: int, seed_labels: Ids, bag: Ids
) -> int:
    """Add features of the source page, the adjacent links and their separators."""
    link, region = links[link_index], to_int64(links[link_index]["region"])
    feature_count = _add_feature(bag, to_int64(0), to_int64(_PAGE), source_id, region)
    feature_count = _add_feature(
        bag,
        feature_count,
        to_int64(_PAGE_LABEL),
        _get_label(seed_labels, source_id),
        region * 2 + link["in_lead"],
    )
    labels_hash = to_int64(0)
    for direction in (-1, 1):
        if not 0 <= link_index + direction < len(links):
            continue
        neighbour = links[link_index + direction]
        start = min(link["end_token"], neighbour["end_token"])
        end = max(link["start_token"], neighbour["start_token"])
        separator_hash = to_int64(neighbour["region"]) - 8
        if (
            link["start_token"] < link["end_token"]
            and neighbour["start_token"] < neighbour["end_token"]
        ):
            separator_hash = to_int64(end - start > 3) + 2 * (
                tokens[end]["boundary_type"] == PARAGRAPH
            )
            for token in tokens[start : end if end - start <= 3 else start]:
                separator_hash = extend_hash(separator_hash, HASH_BASE, _encode_token(token))
        label = _get_label(seed_labels, to_int64(neighbour["entity"]))
        labels_hash = extend_hash(labels_hash, HASH_BASE, label)
        feature_count = _add_feature(
            bag, feature_count, to_int64(_NEIGHBOUR), to_int64(neighbour["entity"]), to_int64(0)
        )
        feature_count = _add_feature(
            bag,
            feature_count,
            to_int64(_NEIGHBOUR_LABEL),
            (label * 8 + region) * 2 + (direction > 0),
            separator_hash,
        )
    feature_count = _add_feature(
        bag, feature_count, to_int64(_NEIGHBOUR_LABELS), labels_hash, region
    )
    for distance in (-3, -2, 2, 3):  # in a table, these links are often in the same column
        if 0 <= link_index + distance < len(links):
            label = _get_label(seed_labels, to_int64(links[link_index + distance]["entity"]))
            feature_count = _add_feature(
                bag, feature_count, to_int64(_COLUMN_LABEL), label * 8 + region, abs(distance)
            )
    return feature_count


@jit_no_refcount
def _add_word_features(
    tokens: Tokens, link: TokenLink, page_label: int, bag: Ids, feature_count: int
) -> None:
    start, end = to_int64(link["start_token"]), to_int64(link["end_token"])
    left_word = second_left_word = right_word = second_right_word = to_int64(_SENTENCE_BOUNDARY)
    if not tokens[start]["boundary_type"]:
        left_word = _encode_token(tokens[start - 1])
        second_left_word = (
            second_left_word
            if tokens[start - 1]["boundary_type"]
            else _encode_token(tokens[start - 2])
        )
    if end < len(tokens) and not tokens[end]["boundary_type"]:
        right_word = _encode_token(tokens[end])
        if end + 1 < len(tokens) and not tokens[end + 1]["boundary_type"]:
            second_right_word = _encode_token(tokens[end + 1])
    feature_count = _add_feature(bag, feature_count, to_int64(_LEFT), left_word, to_int64(0))
    feature_count = _add_feature(bag, feature_count, to_int64(_RIGHT), right_word, to_int64(0))
    feature_count = _add_feature(
        bag, feature_count, to_int64(_LEFT_BIGRAM), second_left_word, left_word
    )
    feature_count = _add_feature(
        bag, feature_count, to_int64(_RIGHT_BIGRAM), right_word, second_right_word
    )
    feature_count = _add_feature(bag, feature_count, to_int64(_BOTH_SIDES), left_word, right_word)
    feature_count = _add_feature(
        bag, feature_count, to_int64(_PAGE_LABEL_AND_LEFT), page_label, left_word
    )
    shapes = to_int64(tokens[start]["shape"]) * 8 + to_int64(tokens[end - 1]["shape"])
    feature_count = _add_feature(
        bag,
        feature_count,
        to_int64(_ANCHOR_SHAPE),
        shapes * 2 + (tokens[start]["boundary_type"] > 0),
        min(end - start, 4),
    )
    feature_count = _add_feature(
        bag, feature_count, to_int64(_ANCHOR_END), _encode_token(tokens[end - 1]), to_int64(0)
    )
    for token_index in range(start - 1, start - 1 - _WINDOW_TOKENS, -1):
        if tokens[token_index + 1]["boundary_type"]:
            break
        feature_count = _add_feature(
            bag,
            feature_count,
            to_int64(_WINDOW_WORD),
            _encode_token(tokens[token_index]),
            to_int64(0),
        )
    for token_index in range(end, min(end + _WINDOW_TOKENS, len(tokens))):
        if tokens[token_index]["boundary_type"]:
            break
        feature_count = _add_feature(
            bag,
            feature_count,
            to_int64(_WINDOW_WORD),
            _encode_token(tokens[token_index]),
            to_int64(0),
        )
