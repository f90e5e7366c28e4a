"""Repair of layout artefacts in tokens: line-end hyphenation and footnote numbers."""

from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.hashing import INVERSE_HASH_BASE, extend_hash, find_value, retract_hash
from namelink.jit.types import CodePoints, Offsets, to_bool, to_int64
from namelink.kb.layout import Names, Words, is_name, look_up_words
from namelink.text.alphabet import Alphabet
from namelink.text.sentences import NO_BOUNDARY, mark_sentences
from namelink.text.tokens import (
    CAPITALISED,
    LINE_BREAK,
    LOWER,
    MIXED,
    NO_GAP,
    SPACE,
    UPPER,
    Token,
    Tokens,
    set_token_flags,
)

_SOFT_HYPHEN = 0xAD
# A long common word after a hyphen, as in "-based", is not a syllable.
_COMMON_WORD_COUNT = 5000
_MAX_SYLLABLE_LENGTH = 4
_MAX_FOOTNOTE_DIGITS, _MIN_STEM_LENGTH = 3, 3


@jit_internal
def prepare_tokens(
    alphabet: Alphabet,
    words: Words,
    names: Names,
    text: CodePoints,
    tokens: Tokens,
    bounds: Offsets,
) -> Tokens:
    """Mark sentences, look up words and repair them. `tokens` and `bounds` change in place."""
    mark_sentences(tokens, bounds, to_bool(True))
    look_up_words(words, tokens)
    token_count = index = 0
    for document in range(1, len(bounds)):
        end = bounds[document]
        while index < end:
            token, consumed_count = tokens[index], 1
            if token["shape"] <= MIXED:
                original_key = token["key"]
                consumed_count = _dehyphenate_word(words, names, text, tokens, index, end)
                if token["shape"] != LOWER and text[token["end"] - 1] <= ord("9"):
                    _drop_footnote(words, names, text, token)
                if token["key"] != original_key:
                    set_token_flags(alphabet, token)
            if token_count < index:
                tokens[token_count] = token
            token_count, index = token_count + 1, index + consumed_count
        bounds[document] = token_count
    return tokens[:token_count]


@jit_no_refcount
def _dehyphenate_word(
    words: Words, names: Names, text: CodePoints, tokens: Tokens, index: int, end: int
) -> int:
    """Join "Cali-" to "fornia", and return the number of tokens consumed."""
    if index + 1 == end:
        return 1
    first_token, next_token = tokens[index], tokens[index + 1]
    is_hard_hyphen = (
        next_token["first_char"] == ord("-") and next_token["gap"] == NO_GAP and index + 2 < end
    )
    if not is_hard_hyphen and (
        next_token["gap"] != LINE_BREAK or text[first_token["end"]] != _SOFT_HYPHEN
    ):
        return 1
    second_token = tokens[index + 1 + is_hard_hyphen]
    if second_token["shape"] > MIXED or not SPACE <= second_token["gap"] <= LINE_BREAK:
        return 1
    key = extend_hash(first_token["key"], second_token["factor"], second_token["key"])
    word_id = find_value(words.table, key)
    is_continuation = (
        second_token["shape"] == LOWER or first_token["shape"] == second_token["shape"] == UPPER
    )
    is_known = word_id >= 0 or (first_token["shape"] != LOWER and is_name(names, key))
    if is_hard_hyphen and not (
        is_continuation and (is_known or _is_split_word(first_token, second_token))
    ):
        # the hyphen is part of the name, as in "Jean-Claude"
        if second_token["gap"] == LINE_BREAK:
            second_token["gap"], second_token["boundary_type"] = NO_GAP, NO_BOUNDARY
        return 1
    first_token["key"], first_token["word"], first_token["end"] = key, word_id, second_token["end"]
    first_token["exact_key"] = extend_hash(
        first_token["exact_key"], second_token["factor"], second_token["exact_key"]
    )
    first_token["factor"] = extend_hash(first_token["factor"], second_token["factor"], to_int64(0))
    return 2 + int(is_hard_hyphen)


@jit_no_refcount
def _is_split_word(first_token: Token, second_token: Token) -> bool:
    """Return whether the tokens around a line break are parts of an out-of-vocabulary word."""
    is_long = second_token["end"] - second_token["start"] > _MAX_SYLLABLE_LENGTH
    is_suffix = is_long and 0 <= second_token["word"] < _COMMON_WORD_COUNT
    is_unknown = first_token["word"] < 0 or second_token["word"] < 0
    return bool(second_token["gap"] == LINE_BREAK and is_unknown and not is_suffix)


@jit_no_refcount
def _drop_footnote(words: Words, names: Names, text: CodePoints, token: Token) -> None:
    """Truncate "Sweden12" to "Sweden", but keep "Apollo11", which is a name in the wiki."""
    key, exact_hash, factor, end = (
        token["key"],
        token["exact_key"],
        token["factor"],
        to_int64(token["end"]),
    )
    while end > token["start"] and ord("0") <= text[end - 1] <= ord("9"):
        end -= 1
        key, exact_hash = (
            retract_hash(key, to_int64(text[end])),
            retract_hash(exact_hash, to_int64(text[end])),
        )
        factor = extend_hash(factor, INVERSE_HASH_BASE, to_int64(0))
    if token["end"] - end > _MAX_FOOTNOTE_DIGITS or end - token["start"] < _MIN_STEM_LENGTH:
        return
    word_id = find_value(words.table, key)
    if word_id < 0 or token["word"] >= 0 or is_name(names, token["key"]):
        return
    # A code such as "ABC12" counts as an abbreviation with a footnote only if "ABC" is common.
    if token["shape"] == CAPITALISED or word_id < _COMMON_WORD_COUNT * (end - token["start"] - 2):
        token["key"], token["exact_key"], token["factor"] = key, exact_hash, factor
        token["end"], token["word"] = end, word_id
