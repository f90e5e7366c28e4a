"""Token attributes: each token's orthographic class and its word's lexicon statistics."""

import numpy as np
from numpy.typing import NDArray

from namelink.jit.types import Record

# Orthographic classes. Stored weights depend on their values.
PADDING = 0  # outside the sentence
LOWER = 1
CAPITAL, ACRONYM, MIXED, LETTER = range(2, 6)  # the capitalisation is informative
# The case is uninformative: a sentence's first word, a headline in title case, an upper-case run,
# or a sentence without any capital.
SENTENCE_INITIAL, HEADLINE, ALL_CAPS, UNCASED = range(6, 10)
CASELESS, NUMBER, AMPERSAND, HYPHEN, PERIOD, APOSTROPHE = range(10, 16)
COMMA, QUOTE, DASH, OPEN_BRACKET, CLOSE_BRACKET, TAG_SIGN, OTHER_SYMBOL = range(16, 23)
# Bit flags for the case of a word's other occurrences in the document.
SEEN_CAPITAL, SEEN_LOWER = 1, 2

TOKEN_ATTRS = np.dtype(
    [
        # a word's key, a symbol's code point, or a number's negated length
        ("norm", np.int64),
        ("word_row", np.int32),  # row of Lexicon.words
        ("phrase_flags", np.int32),  # of the word as a one-word phrase
        # a capitalised token before any occurrence of the word, or -1
        ("left_partner", np.int32),
        ("right_partner", np.int32),
        ("orthography", np.uint8),  # its orthographic class
        ("seen_cases", np.uint8),  # SEEN_CAPITAL and SEEN_LOWER
        ("word_class", np.uint8),  # as in lexicon.WORD
        ("capital_rate", np.uint8),
        ("can_be_name", np.bool_),  # its true case may have a capital
    ],
    align=True,
)
TokenAttrs = Record
AttrsByToken = NDArray[np.void]  # ends with a blank record, so that token -1 is PADDING
