"""Batches of tokenised articles with their links."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from namelink.builder.pages import PageRole
from namelink.jit import kernel
from namelink.jit.types import CodePoints, Offsets, Ranges, Record, to_int64
from namelink.kb.layout import Words, look_up_words
from namelink.text.alphabet import make_alphabet
from namelink.text.columns import decode_column
from namelink.text.sentences import mark_sentences
from namelink.text.tokens import Tokens, find_token_from_offset, tokenize

_BATCH_TEXT_BYTES = 1 << 19  # small enough for a batch's tokens to stay in the CPU cache

ARTICLE = np.dtype(
    [
        ("entity", np.int32),  # RED_LINK if it was pruned
        ("held_out", np.bool_),
        ("lead_start", np.int32),  # the token range of the first paragraph
        ("lead_end", np.int32),
    ],
    align=True,
)
ArticleRecord = Record
ArticleRecords = NDArray[np.void]
TOKEN_LINK = np.dtype(
    [
        ("entity", np.int32),  # or RED_LINK or OTHER_PAGE
        # the token range is empty for a link outside the running text
        ("start_token", np.int32),
        ("end_token", np.int32),
        ("region", np.uint8),
        ("in_lead", np.bool_),
    ],
    align=True,
)
TokenLink = Record
TokenLinks = NDArray[np.void]

PAGE_COLUMNS = ("row", "entity", "kind", "role", "lead_start", "lead_end")
LINK_COLUMNS = ("row", "start", "end", "entity", "region", "in_lead")


class ArticleBatch(NamedTuple):
    """Consecutive articles. Article `i` has the range `bounds[i]:bounds[i + 1]` of each array."""

    text: CodePoints
    text_bounds: Offsets
    tokens: Tokens
    token_bounds: Offsets
    articles: ArticleRecords
    links: TokenLinks
    link_bounds: Offsets


def tokenize_articles(
    pages: pa.Table, links: pa.Table, words: Words | None
) -> Iterator[ArticleBatch]:
    """Yield batches from `pages`, which must have a `text` column, and their `links`.

    Each token's `word` is set only if `words` is not None.
    """
    texts = pages["text"].combine_chunks()
    articles, link_records = np.zeros(len(pages), ARTICLE), np.zeros(len(links), TOKEN_LINK)
    articles["entity"] = pages["entity"]
    articles["held_out"] = pages["role"].to_numpy() == PageRole.HELD_OUT
    for field_name in ("entity", "region", "in_lead"):
        link_records[field_name] = links[field_name]
    lead_ranges = np.column_stack([pages["lead_start"], pages["lead_end"]])
    link_ranges = np.column_stack([links["start"], links["end"]])
    link_bounds = np.append(np.searchsorted(links["row"], pages["row"]), len(links))
    cumulative_bytes = np.cumsum(pc.binary_length(texts), dtype=np.int64)
    batch_starts = np.flatnonzero(
        np.diff(cumulative_bytes // _BATCH_TEXT_BYTES, prepend=-1)
    ).tolist()
    for start, end in pairwise([*batch_starts, len(pages)]):
        text = decode_column(texts[start:end])
        tokens, token_bounds = tokenize(make_alphabet(), text)
        mark_sentences(tokens, token_bounds, False)
        if words is not None:
            look_up_words(words, tokens)
        link_slice = slice(link_bounds[start], link_bounds[end])
        batch_link_bounds = link_bounds[start : end + 1] - link_slice.start
        batch = ArticleBatch(
            *text,
            tokens,
            token_bounds,
            articles[start:end],
            link_records[link_slice],
            batch_link_bounds,
        )
        _align_with_tokens(batch, lead_ranges[start:end], link_ranges[link_slice])
        yield batch


@kernel
def _align_with_tokens(batch: ArticleBatch, lead_ranges: Ranges, link_ranges: Ranges) -> None:
    """Convert the character ranges of leads and links to token ranges in `batch`."""
    tokens = batch.tokens
    for article_index, article in enumerate(batch.articles):
        start, end = batch.token_bounds[article_index], batch.token_bounds[article_index + 1]
        text_offset = batch.text_bounds[article_index]
        article["lead_start"] = find_token_from_offset(
            tokens, start, end, text_offset + lead_ranges[article_index, 0]
        )
        article["lead_end"] = find_token_from_offset(
            tokens, start, end, text_offset + lead_ranges[article_index, 1]
        )
        for link_index in range(
            batch.link_bounds[article_index], batch.link_bounds[article_index + 1]
        ):
            if link_ranges[link_index, 0] >= 0:
                link = batch.links[link_index]
                link["start_token"] = find_token_from_offset(
                    tokens, start, end, text_offset + link_ranges[link_index, 0]
                )
                search_end = min(
                    end,
                    link["start_token"] + link_ranges[link_index, 1] - link_ranges[link_index, 0],
                )
                link["end_token"] = find_token_from_offset(
                    tokens,
                    to_int64(link["start_token"]),
                    search_end,
                    text_offset + link_ranges[link_index, 1],
                )
