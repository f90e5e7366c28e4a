"""The batch of documents, tokens and mentions that the linking methods receive."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import TYPES
from namelink.jit import jit_no_refcount
from namelink.jit.types import CodePoints, Offsets, Record
from namelink.text.keys import compute_name_key
from namelink.text.tokens import Tokens

# Mention categories. A cited AUTHOR is linked only through a longer name in the text, and a COMPANY
# is identified by a ticker symbol. A TENTATIVE word is a name only if the ranker links it; it is a
# COMMON_WORD if the CRF detected it or it is an input span.
REGULAR, AUTHOR, COMPANY, COMMON_WORD, TENTATIVE = range(5)

MENTION = np.dtype(
    [
        ("start", np.int32),  # offset in the batch's text
        ("end", np.int32),
        ("start_token", np.int32),
        ("end_token", np.int32),  # an input span may have no tokens
        # row of the document's first mention with the same surface form
        ("first_occurrence", np.int32),
        # row of the first mention of its long form, or else its own first occurrence
        ("antecedent", np.int32),
        ("types", np.float32, len(TYPES)),  # a probability for each entity type
        ("is_tuned", np.bool_),  # the model was tuned on a user's labels
        ("is_dateline", np.bool_),  # as in "PARIS (AP) -" at the start of a news story
        # false for context only, such as a name outside the input spans
        ("is_reported", np.bool_),
        ("category", np.uint8),
    ],
    align=True,
)
MentionRecord = Record
Mentions = NDArray[np.void]


class Batch(NamedTuple):
    """Concatenated documents: document `i` has items `bounds[i]` to `bounds[i + 1]` of an array.

    All offsets and row indexes are relative to the batch. Mentions are in text order.
    """

    text: CodePoints
    text_bounds: Offsets
    tokens: Tokens
    token_bounds: Offsets
    mentions: Mentions
    mention_bounds: Offsets


@jit_no_refcount
def compute_lookup_key(tokens: Tokens, mention: MentionRecord) -> int:
    """Return the name key for the candidate lookup, or 0 if `mention` gets no candidates."""
    if mention["category"] == AUTHOR:
        return 0
    return compute_name_key(tokens, mention["start_token"], mention["end_token"])
