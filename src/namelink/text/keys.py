"""Hash keys of token sequences for counting and lookup, from the loosest to the strictest."""

import numpy as np

from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import extend_hash
from namelink.jit.types import HashKeys, Offsets
from namelink.text.tokens import Token, Tokens

# Differs from the per-character factor, so that token boundaries affect the key.
_TOKEN_FACTOR = 0x2545F4914F6CDD1D


@jit_no_refcount
def extend_name_key(key: int, token: Token) -> int:
    return extend_hash(key, token["factor"], token["key"])


@jit_no_refcount
def compute_name_key(tokens: Tokens, start: int, end: int) -> int:
    """Hash the letters and digits without case or accents: "U.S.", "US" and "us" match."""
    key = 0
    for token_index in range(start, end):
        key = extend_name_key(key, tokens[token_index])
    return key


@jit_no_refcount
def extend_phrase_key(key: int, token: Token) -> int:
    return key if token["key"] == 0 else extend_hash(key, _TOKEN_FACTOR, token["key"])


@jit_no_refcount
def compute_phrase_key(tokens: Tokens, start: int, end: int) -> int:
    """Hash like `compute_name_key`, but with token boundaries: "Togo" and "to go" differ."""
    key = 0
    for token_index in range(start, end):
        key = extend_phrase_key(key, tokens[token_index])
    return key


@jit_no_refcount
def compute_form_key(tokens: Tokens, start: int, end: int) -> int:
    """Hash the exact spelling, ignoring only spacing and the style of quotes and hyphens."""
    key = 0
    for token_index in range(start, end):
        key = extend_hash(key, _TOKEN_FACTOR, tokens[token_index]["exact_key"])
    return key


@kernel
def compute_text_keys(tokens: Tokens, token_bounds: Offsets) -> tuple[HashKeys, HashKeys, HashKeys]:
    """Return the name, phrase and form keys of each text."""
    text_count = len(token_bounds) - 1
    name_keys = np.empty(text_count, np.int64)
    phrase_keys = np.empty(text_count, np.int64)
    form_keys = np.empty(text_count, np.int64)
    for text_index in range(text_count):
        start, end = token_bounds[text_index], token_bounds[text_index + 1]
        name_keys[text_index] = compute_name_key(tokens, start, end)
        phrase_keys[text_index] = compute_phrase_key(tokens, start, end)
        form_keys[text_index] = compute_form_key(tokens, start, end)
    return name_keys, phrase_keys, form_keys
