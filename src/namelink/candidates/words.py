"""Token predicates for the words of a name, and the affixes that its language may add or drop."""

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_no_refcount
from namelink.languages import load_language
from namelink.text.alphabet import COMPANY_SUFFIX, compute_word_factor, compute_word_key
from namelink.text.tokens import CAPITALISED, NO_GAP, UPPER, Token, Tokens

AFFIX = np.dtype([("key", np.int64), ("factor", np.int64)])  # as in a token
Affixes = NDArray[np.void]
DEFINITE_ARTICLE, GENITIVE_PREPOSITION, PLURAL_SUFFIX = range(3)  # indexes into Affixes
AMPERSAND = compute_word_key("&")


def list_affixes(language_code: str) -> list[str]:
    grammar = load_language(language_code).grammar
    article = grammar.definite_article.capitalize()
    return [article, grammar.genitive_preposition, grammar.plural_suffix]


def hash_affixes(language_code: str) -> Affixes:
    return np.array(
        [
            (compute_word_key(affix), compute_word_factor(affix))
            for affix in list_affixes(language_code)
        ],
        AFFIX,
    )


@jit_no_refcount
def is_capitalised(token: Token) -> bool:
    return bool(CAPITALISED <= token["shape"] <= UPPER)


@jit_no_refcount
def is_legal_form(token: Token) -> bool:
    return bool(token["flags"] & COMPANY_SUFFIX)


@jit_no_refcount
def is_dotted(tokens: Tokens, index: int) -> bool:
    """Return whether a period directly follows `tokens[index]`."""
    next_token = tokens[min(index + 1, len(tokens) - 1)]
    return bool(next_token["first_char"] == ord(".") and next_token["gap"] == NO_GAP)


@jit_no_refcount
def find_first_word(tokens: Tokens, start: int, end: int) -> int:
    """Return the index of the first non-symbol token in `tokens[start:end]`, or `end`."""
    while start < end and tokens[start]["key"] == 0:
        start += 1
    return start


@jit_no_refcount
def find_last_word(tokens: Tokens, start: int, end: int) -> int:
    """Return the index of the range's last token other than a symbol or "&", or `start - 1`."""
    last_index = end - 1
    while last_index >= start and (
        tokens[last_index]["key"] == 0 or tokens[last_index]["key"] == AMPERSAND
    ):
        last_index -= 1
    return last_index


@jit_no_refcount
def strip_name(tokens: Tokens, affixes: Affixes) -> tuple[int, int]:
    """Return the range of `tokens` without outer symbols, a leading article and legal forms."""
    start = find_first_word(tokens, 0, len(tokens))
    last_index = find_last_word(tokens, start, len(tokens))
    while last_index > start and is_legal_form(tokens[last_index]):
        last_index = find_last_word(tokens, start, last_index)
    if last_index > start and tokens[start]["key"] == affixes[DEFINITE_ARTICLE]["key"]:
        start = find_first_word(tokens, start + 1, last_index + 1)
    return start, last_index + 1
