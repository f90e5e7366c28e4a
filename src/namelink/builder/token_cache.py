"""The token cache: a shard's articles as word ids, which later stages read instead of text."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from namelink.builder.article_batches import (
    ARTICLE,
    TOKEN_LINK,
    ArticleBatch,
    ArticleRecords,
    TokenLinks,
)
from namelink.builder.runtime.scratch import (
    append_block,
    compress_array,
    decompress_arrays,
    read_blocks,
)
from namelink.jit import kernel
from namelink.jit.hashing import find_values
from namelink.jit.types import HashKeys, Ids, Offsets
from namelink.kb.layout import Words
from namelink.text.tokens import SYMBOL, Tokens

# A subset of the tokenizer's TOKEN fields. Only symbols have `first_char`, and they have no `word`.
_CACHED_TOKEN = np.dtype(
    [
        ("word", np.int32),
        ("first_char", np.uint16),
        ("shape", np.uint8),
        ("boundary_type", np.uint8),
    ],
    align=True,
)
PackedTokens = NDArray[np.uint32]
_SHAPE_BITS, _BOUNDARY_TYPE_BITS = 3, 2
_BLOCK_DTYPES: tuple[DTypeLike, ...] = (
    np.int64,
    np.uint32,
    np.int64,
    ARTICLE,
    TOKEN_LINK,
    np.int64,
)


class CachedShard(NamedTuple):
    """All article batches of a shard, concatenated and without their text."""

    tokens: Tokens
    token_bounds: Offsets
    articles: ArticleRecords
    links: TokenLinks
    link_bounds: Offsets


class TokenCacheWriter:
    """Concatenates a shard's batches. Each token's `word` indexes the shard's vocabulary."""

    def __init__(self) -> None:
        initial_bounds = np.zeros(1, np.int64)
        empty_chunk = (
            np.zeros(0, np.uint32),
            initial_bounds,
            np.zeros(0, ARTICLE),
            np.zeros(0, TOKEN_LINK),
            initial_bounds,
        )
        self._chunks: list[tuple[PackedTokens, Offsets, ArticleRecords, TokenLinks, Offsets]] = [
            empty_chunk
        ]

    def add_batch(self, batch: ArticleBatch) -> None:
        _, previous_token_bounds, _, _, previous_link_bounds = self._chunks[-1]
        articles, links = batch.articles.copy(), batch.links.copy()
        for token_indexes in (
            articles["lead_start"],
            articles["lead_end"],
            links["start_token"],
            links["end_token"],
        ):
            token_indexes += previous_token_bounds[-1]
        token_bounds = batch.token_bounds[1:] + previous_token_bounds[-1]
        link_bounds = batch.link_bounds[1:] + previous_link_bounds[-1]
        self._chunks.append(
            (_pack_tokens(batch.tokens), token_bounds, articles, links, link_bounds)
        )

    def write(self, path: Path, vocabulary: HashKeys) -> None:
        """Write the cache to `path`. `vocabulary` holds the hash key of each word index."""
        for chunks, dtype in zip(
            ([vocabulary], *zip(*self._chunks, strict=True)), _BLOCK_DTYPES, strict=True
        ):
            append_block(path, compress_array(np.concatenate(chunks, dtype=dtype)))


def read_token_cache(path: Path, words: Words) -> CachedShard:
    """Read the cache at `path`, mapping the shard's vocabulary to the ids in `words`."""
    typed_blocks = zip(read_blocks(path), _BLOCK_DTYPES, strict=True)
    vocabulary, packed_tokens, *other_arrays = (
        decompress_arrays([block], dtype) for block, dtype in typed_blocks
    )
    word_ids = np.append(-1, find_values(words.table, vocabulary)).astype(np.int32)
    return CachedShard(_unpack_tokens(packed_tokens, word_ids), *other_arrays)


@kernel
def _pack_tokens(tokens: Tokens) -> PackedTokens:
    packed_tokens = np.empty(len(tokens), np.uint32)
    for token_index in range(len(tokens)):
        token = tokens[token_index]
        payload = (
            min(token["first_char"], 0xFFFF) if token["shape"] == SYMBOL else token["word"] + 1
        )
        packed_tokens[token_index] = (
            payload << _BOUNDARY_TYPE_BITS | token["boundary_type"]
        ) << _SHAPE_BITS | token["shape"]
    return packed_tokens


@kernel
def _unpack_tokens(packed_tokens: PackedTokens, word_ids: Ids) -> Tokens:
    tokens = np.empty(len(packed_tokens), _CACHED_TOKEN)
    for token_index in range(len(packed_tokens)):
        token, bits = tokens[token_index], np.int64(packed_tokens[token_index])
        token["shape"] = bits & (1 << _SHAPE_BITS) - 1
        token["boundary_type"] = bits >> _SHAPE_BITS & (1 << _BOUNDARY_TYPE_BITS) - 1
        payload, is_symbol = bits >> _SHAPE_BITS + _BOUNDARY_TYPE_BITS, token["shape"] == SYMBOL
        token["first_char"], token["word"] = (
            payload * is_symbol,
            word_ids[payload * (not is_symbol)],
        )
    return tokens
