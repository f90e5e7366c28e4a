"""The id encoding of `signatures` and related tables, shared by building and linking.

The ids are stored in every KB, so a change here needs a migration.
"""

from namelink.jit import jit_no_refcount
from namelink.text.tokens import SYMBOL, Token, Tokens

STOP_WORD_IDF = 1.5  # words with a lower IDF are not context words

# An adjacent token's id encodes a common word, a symbol, any other token's shape, or a sentence
# boundary. Ids on the right of a mention are offset by `_IDS_PER_SIDE`.
_COMMON_WORD_COUNT, _SYMBOL_COUNT, _SHAPE_COUNT = 3000, 128, 8
_BOUNDARY_ID = _COMMON_WORD_COUNT + _SYMBOL_COUNT + _SHAPE_COUNT
_IDS_PER_SIDE = _BOUNDARY_ID + 1
ADJACENT_ID_COUNT = 2 * _IDS_PER_SIDE
RIGHT_WORD_IDS = slice(_IDS_PER_SIDE, _IDS_PER_SIDE + _COMMON_WORD_COUNT)
PREFERENCE_STEPS_PER_NAT = 8  # quantisation of the tables `preferences` and `predicates`


@jit_no_refcount
def encode_adjacent_tokens(tokens: Tokens, start: int, end: int, text_end: int) -> tuple[int, int]:
    """Return the ids of the tokens left and right of `tokens[start:end]`."""
    left_id = _BOUNDARY_ID if tokens[start]["boundary_type"] else _encode_token(tokens[start - 1])
    right_id = (
        _BOUNDARY_ID
        if end >= text_end or tokens[end]["boundary_type"]
        else _encode_token(tokens[end])
    )
    return left_id, _IDS_PER_SIDE + right_id


@jit_no_refcount
def encode_word_and_symbol(word_id: int, symbol: int) -> tuple[int, int]:
    """Return the adjacent ids of a word on the left and an ASCII symbol on the right."""
    return (
        word_id if 0 <= word_id < _COMMON_WORD_COUNT else _BOUNDARY_ID,
        _IDS_PER_SIDE + _COMMON_WORD_COUNT + symbol,
    )


@jit_no_refcount
def _encode_token(token: Token) -> int:
    if token["shape"] == SYMBOL:
        return _COMMON_WORD_COUNT + min(int(token["first_char"]), _SYMBOL_COUNT - 1)
    if 0 <= token["word"] < _COMMON_WORD_COUNT:
        return int(token["word"])
    return _COMMON_WORD_COUNT + _SYMBOL_COUNT + int(token["shape"])
