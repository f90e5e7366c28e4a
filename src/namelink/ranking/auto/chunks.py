"""Splits documents into independently linked chunks, and chunks into blocks for proximity."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_no_refcount, kernel
from namelink.mentions.batch import Batch

_MAX_CHUNK_TOKENS = 1280  # a book's chapters are not context for each other
_MAX_CHUNK_MENTIONS = 2048  # input spans may overlap without limit
_MIN_BLOCK_TOKENS, _MAX_BLOCKS = 6, 61  # a block mask must fit in an int64


class Chunk(NamedTuple):
    start_token: int
    end_token: int
    start_mention: int
    end_mention: int
    document_end: int  # a token index


Chunks = NDArray[np.int64]  # one row per chunk, with the fields of Chunk


@kernel
def split_chunks(batch: Batch) -> Chunks:
    """Split each document into chunks of equal length, omitting those without mentions."""
    mentions, chunks = batch.mentions, np.empty((len(batch.mentions), 5), np.int64)
    chunk_count = 0
    for document_index in range(len(batch.token_bounds) - 1):
        document_start = batch.token_bounds[document_index]
        document_end = batch.token_bounds[document_index + 1]
        chunk_length = (document_end - document_start) // (
            (document_end - document_start) // _MAX_CHUNK_TOKENS + 1
        ) + 1
        mention_index = batch.mention_bounds[document_index]
        end_mention = batch.mention_bounds[document_index + 1]
        while mention_index < end_mention:
            start = (
                document_start
                + (mentions[mention_index]["start_token"] - document_start)
                // chunk_length
                * chunk_length
            )
            start_mention = mention_index
            mention_limit = min(end_mention, mention_index + _MAX_CHUNK_MENTIONS)
            while (
                mention_index < mention_limit
                and mentions[mention_index]["start_token"] < start + chunk_length
            ):
                mention_index += 1
            for column, value in enumerate(
                (
                    start,
                    min(start + chunk_length, document_end),
                    start_mention,
                    mention_index,
                    document_end,
                )
            ):
                chunks[chunk_count, column] = value
            chunk_count += 1
    return chunks[:chunk_count]


@jit_no_refcount
def get_chunk(chunks: Chunks, chunk_index: int) -> Chunk:
    start_token, end_token, start_mention, end_mention, document_end = chunks[chunk_index]
    return Chunk(start_token, end_token, start_mention, end_mention, document_end)


@jit_no_refcount
def get_block_bit(chunk: Chunk, token_index: int) -> int:
    """Return the mask bit of the block that contains `token_index`."""
    block_length = max(_MIN_BLOCK_TOKENS, (chunk.end_token - chunk.start_token) // _MAX_BLOCKS + 1)
    return 1 << int(np.uint32(token_index - chunk.start_token) // np.uint32(block_length))


@jit_no_refcount
def get_nearby_block_mask(chunk: Chunk, token_index: int) -> int:
    """Return the mask of the block that contains `token_index` and the two adjacent blocks."""
    block_bit = get_block_bit(chunk, token_index)
    return block_bit | block_bit << 1 | block_bit >> 1
