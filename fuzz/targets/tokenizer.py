"""Fuzz target: tokens are ordered, lie within their text, and never span a forced break."""

import numpy as np
from hypothesis import strategies as st

from namelink.text.alphabet import make_alphabet
from namelink.text.buffers import join_texts
from namelink.text.keys import compute_text_keys
from namelink.text.sentences import mark_sentences
from namelink.text.tokens import tokenize

_WORDS = (
    "& &# &#x &amp ; < </ > <p <!-- --> http https www :// . @ - ' \" ) a B Mr 1 9999999 + # org _"
)
_FRAGMENTS = [
    *_WORDS.split(),
    "\x1b[",
    "m",
    *",東カｶกé\u0301\u200d\ufeff\U00020000\U0010ffff\ud800\0 \n\r\t",
]
_TEXTS = st.lists(st.sampled_from(_FRAGMENTS) | st.characters(), max_size=30).map("".join)

INPUT_STRATEGY = st.tuples(st.lists(_TEXTS, max_size=4), st.lists(st.integers(0, 150), max_size=6))


def check_input(value):
    strings, break_offsets = value
    texts = join_texts(strings)
    tokens = tokenize(make_alphabet(), texts, np.array(sorted(break_offsets), np.int64))
    for text_index in range(len(strings)):
        end = texts.bounds[text_index]
        for token in tokens.tokens[tokens.bounds[text_index] : tokens.bounds[text_index + 1]]:
            assert end <= token["start"] < token["end"] <= texts.bounds[text_index + 1]
            assert not any(token["start"] < offset < token["end"] for offset in break_offsets)
            end = token["end"]
    compute_text_keys(*tokens)
    for is_wrapped in (False, True):
        mark_sentences(*tokens, is_wrapped)
