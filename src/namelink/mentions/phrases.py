"""Trimming token ranges to names, and looking them up in the lexicon."""

from namelink.jit import jit_no_refcount
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.lexicon import (
    JUNIOR,
    PARTICLE,
    TITLE,
    Lexicon,
    extend_lexicon_key,
    get_phrase_flags,
)
from namelink.text.tokens import Tokens


@jit_no_refcount
def look_up_phrase(
    lexicon: Lexicon, tokens: Tokens, attrs: AttrsByToken, start: int, end: int
) -> tuple[int, int]:
    """Return the key and the phrase flags of the tokens from `start` to `end`."""
    key = 0
    for index in range(start, end):
        key = extend_lexicon_key(key, tokens[index])
    return key, attrs[start]["phrase_flags"] if end - start == 1 else get_phrase_flags(lexicon, key)


@jit_no_refcount
def trim_symbols(attrs: AttrsByToken, start: int, end: int) -> tuple[int, int]:
    """Return the token range without its leading and trailing symbols."""
    while start < end and attrs[start]["orthography"] > casing.NUMBER:
        start += 1
    while start < end and attrs[end - 1]["orthography"] > casing.NUMBER:
        end -= 1
    return start, end


@jit_no_refcount
def skip_titles(attrs: AttrsByToken, start: int, end: int) -> int:
    """Return the start of the name after "Mr." in "Mr. Smith".

    "King of Spain" and "King Jr" keep their first word.
    """
    while end - start > 1 and attrs[start]["word_class"] == TITLE:
        if attrs[start + 1]["word_class"] == PARTICLE or attrs[end - 1]["word_class"] == JUNIOR:
            break
        start = trim_symbols(attrs, start + 1, end)[0]
    return start
