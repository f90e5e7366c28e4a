"""The tokenizer, shared by building and linking.

A token is a run of letters and digits, one symbol, or one character of a script that is written
without spaces. The suffixes of "C++" and "C#" belong to the word, a URL or e-mail address is one
token, and the ">" prefixes of quoted e-mail lines are skipped.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import HASH_BASE, extend_hash, find_value
from namelink.jit.types import CodePoints, Offsets, Positions, Record, to_int64
from namelink.text import alphabet as char_classes
from namelink.text.addresses import compute_domain_key, find_address_end, is_alphanumeric
from namelink.text.alphabet import CHARACTER_TABLE_SIZE, Alphabet
from namelink.text.buffers import Texts
from namelink.text.markup import decode_character_reference, find_colour_code_end, parse_tag

# Shapes: "paris", "Paris" or "McCoy", "NASA", "iPhone", no case, "1998", ",", an address.
LOWER, CAPITALISED, UPPER, MIXED, CASELESS, NUMBER, SYMBOL, ADDRESS = range(8)
# Values of a token's `gap`: the white space that precedes it.
NO_GAP, SPACE, LINE_BREAK, BLANK_LINE = range(4)

TOKEN = np.dtype(
    [
        ("key", np.int64),  # hash without case and accents; 0 for a symbol other than "&"
        ("factor", np.int64),  # multiplies the preceding key when keys are concatenated
        ("exact_key", np.int64),  # as written, with apostrophes, quotes and hyphens unified
        ("start", np.int32),  # offset in the concatenated code points
        ("end", np.int32),
        ("first_char", np.int32),  # in its canonical form
        ("word", np.int32),  # row of the KB's word table; -1 if unknown or not looked up
        ("shape", np.uint8),
        ("gap", np.uint8),
        ("boundary_type", np.uint8),  # see text.sentences
        ("flags", np.uint16),  # the word lists that contain it; see text.alphabet
    ],
    align=True,
)
Token = Record
Tokens = NDArray[np.void]
NO_BREAKS = np.zeros(0, np.int64)
_RARE_IDEOGRAPHS_END = 0x40000
_MAX_SYMBOL_RUN_TOKENS = 32  # of a longer run, only the first symbols and the last become tokens
_CASE_BIT = ord("a") - ord("A")


class TokenizedTexts(NamedTuple):
    """Tokens of several texts: text `i` has `tokens[bounds[i] : bounds[i + 1]]`."""

    tokens: Tokens
    bounds: Offsets


def tokenize(
    alphabet: Alphabet, texts: Texts, break_offsets: Positions = NO_BREAKS
) -> TokenizedTexts:
    """Split `texts` into tokens. No token crosses one of the ascending `break_offsets`."""
    return TokenizedTexts(
        *_tokenize_texts(alphabet, texts.code_points, texts.bounds, break_offsets)
    )


@kernel
def _tokenize_texts(
    alphabet: Alphabet, text: CodePoints, text_bounds: Offsets, break_offsets: Positions
) -> tuple[Tokens, Offsets]:
    return split_tokens(alphabet, text, text_bounds, break_offsets)


@jit_internal
def split_tokens(
    alphabet: Alphabet, text: CodePoints, text_bounds: Offsets, break_offsets: Positions
) -> tuple[Tokens, Offsets]:
    tokens = np.empty(len(text), TOKEN)
    token_bounds = np.zeros(len(text_bounds), np.int64)
    token_count = next_break = 0
    for text_index in range(len(text_bounds) - 1):
        offset, gap = text_bounds[text_index], BLANK_LINE
        while offset < text_bounds[text_index + 1]:
            while next_break < len(break_offsets) and break_offsets[next_break] <= offset:
                next_break += 1
            end = text_bounds[text_index + 1]
            if next_break < len(break_offsets):
                end = min(end, break_offsets[next_break])
            token_count, gap = _split_range(alphabet, text, offset, end, gap, tokens, token_count)
            offset = end
        for token_index in range(token_bounds[text_index], token_count):
            set_token_flags(alphabet, tokens[token_index])
        token_bounds[text_index + 1] = token_count
    return tokens[:token_count], token_bounds


@jit_no_refcount
def set_token_flags(alphabet: Alphabet, token: Token) -> None:
    """Set the token's `flags` from its `key`."""
    token["flags"] = max(find_value(alphabet.word_flags, token["key"]), 0)


@jit_no_refcount
def _split_range(
    alphabet: Alphabet,
    text: CodePoints,
    offset: int,
    end: int,
    gap: int,
    tokens: Tokens,
    token_count: int,
) -> tuple[int, int]:
    characters, range_start = alphabet.characters, offset
    token = tokens[0]
    # the class of the open token's first character; SPACE if none is open
    run_class = char_classes.SPACE
    key = factor = exact_key = upper_count = lower_count = letter_count = first_class = 0
    symbol_run_start = token_count  # the token index at which the current run of symbols starts
    while offset <= end:
        if run_class == char_classes.SPACE:
            offset, gap, token_count = _split_ascii_words(
                text, offset, end, gap, tokens, token_count
            )
        code_point, next_offset = (
            (int(text[offset]), offset + 1) if offset < end else (0, offset + 1)
        )
        if code_point == ord("&"):
            code_point, next_offset = decode_character_reference(alphabet, text, offset, end)
        rare_code_point = 0
        if code_point >= CHARACTER_TABLE_SIZE:
            rare_code_point = code_point
            code_point = ord("一") if code_point < _RARE_IDEOGRAPHS_END else 0xFEFF
        character = characters[code_point]
        char_class = int(character["char_class"])
        if char_class == char_classes.IGNORED or (
            char_class == char_classes.MARK and run_class == char_classes.SPACE
        ):
            offset = next_offset
            continue
        is_continuation = char_class == char_classes.MARK or (
            char_class >= char_classes.LOWER
            and run_class >= char_classes.LOWER
            and (char_class == char_classes.KANA) == (run_class == char_classes.KANA)
        )
        if not is_continuation:
            if run_class != char_classes.SPACE:
                run_class = char_classes.SPACE
                _finalise_token(
                    token,
                    key,
                    factor,
                    exact_key,
                    _classify_shape(first_class, upper_count, lower_count, letter_count),
                )
                is_followed_by_symbol = (
                    char_class == char_classes.SYMBOL and token["shape"] != SYMBOL
                )
                if is_followed_by_symbol and _extend_word(
                    text[range_start:end], token, range_start
                ):
                    offset = to_int64(token["end"])
                    continue
            if offset == end:
                break
            if char_class == char_classes.SPACE:
                colour_code_end_offset = find_colour_code_end(text, offset, end)
                offset, gap = (
                    (colour_code_end_offset, gap)
                    if colour_code_end_offset > offset
                    else (next_offset, max(gap, SPACE))
                )
                continue
            if char_class == char_classes.NEWLINE:
                if code_point != ord("\r") or next_offset == end or text[next_offset] != ord("\n"):
                    gap = BLANK_LINE if gap >= LINE_BREAK else LINE_BREAK
                offset = next_offset
                continue
            if code_point == ord(">") and gap >= LINE_BREAK:
                offset = next_offset
                continue
            if text[offset] == ord("<"):
                tag_end, is_block_tag = parse_tag(text, offset, end)
                if tag_end > offset:
                    offset, gap = tag_end, BLANK_LINE if is_block_tag else gap
                    continue
            if char_class != char_classes.SYMBOL or (
                token_count > symbol_run_start and tokens[token_count - 1]["shape"] != SYMBOL
            ):
                symbol_run_start = token_count
            elif token_count - symbol_run_start == _MAX_SYMBOL_RUN_TOKENS:
                token_count -= 1
                gap = max(gap, tokens[token_count]["gap"])
            token = tokens[token_count]
            token["start"], token["first_char"], token["gap"] = offset, character["canonical"], gap
            token_count, gap, run_class, first_class = (
                token_count + 1,
                NO_GAP,
                char_class,
                char_class,
            )
            key, factor, exact_key, upper_count, lower_count, letter_count = 0, 1, 0, 0, 0, 0
        while True:
            key = extend_hash(key, character["factor"], character["addend"] + rare_code_point)
            factor = extend_hash(factor, character["factor"], 0)
            exact_key = extend_hash(
                exact_key, character["exact_factor"], character["exact_addend"] + rare_code_point
            )
            upper_count += char_class == char_classes.UPPER
            lower_count += char_class == char_classes.LOWER
            letter_count += char_class != char_classes.DIGIT
            offset = next_offset
            # Fast path: a word that continues in lower case needs none of the checks above.
            if (
                offset == end
                or not char_classes.LOWER <= run_class < char_classes.KANA
                or text[offset] >= CHARACTER_TABLE_SIZE
            ):
                break
            character = characters[text[offset]]
            if character["char_class"] != char_classes.LOWER:
                break
            char_class, next_offset, rare_code_point = char_classes.LOWER, offset + 1, 0
        token["end"] = offset
    return token_count, gap


@jit_no_refcount
def _extend_word(text: CodePoints, token: Token, base_offset: int) -> bool:
    """Extend `token` over an address or a sign suffix, and return whether it was extended.

    `text` is a slice that starts at `base_offset`.
    """
    start, word_end = token["start"] - base_offset, token["end"] - base_offset
    extended_end, is_domain = find_address_end(text, token["key"], start, word_end)
    if extended_end > word_end:
        key, factor = compute_domain_key(text, start, extended_end if is_domain else start)
        _finalise_token(token, key, factor, token["exact_key"], ADDRESS)
    elif token["shape"] <= MIXED:
        extended_end = _find_sign_suffix_end(text, word_end)
        for sign in text[word_end:extended_end]:
            token["key"] = extend_hash(token["key"], HASH_BASE, to_int64(sign))
            token["exact_key"] = extend_hash(token["exact_key"], HASH_BASE, to_int64(sign))
            token["factor"] = extend_hash(token["factor"], HASH_BASE, to_int64(0))
        if extended_end > word_end == start + 1 and token["shape"] == CAPITALISED:
            token["shape"] = UPPER
    token["end"] = base_offset + extended_end
    return bool(extended_end > word_end)


@jit_no_refcount
def _find_sign_suffix_end(text: CodePoints, offset: int) -> int:
    """Return the end of a "++", "+" or "#" suffix. The "+" in "Ctrl+C" is not a suffix."""
    sign, next_char = (
        to_int64(text[offset]),
        to_int64(text[offset + 1]) if offset + 1 < len(text) else 0,
    )
    if sign == next_char == ord("+"):
        return offset + 2
    return offset + ((sign == ord("+") or sign == ord("#")) and not is_alphanumeric(next_char))


@jit_no_refcount
def _split_ascii_words(
    text: CodePoints, offset: int, end: int, gap: int, tokens: Tokens, token_count: int
) -> tuple[int, int, int]:
    """Tokenize lower-case and capitalised ASCII words without the tables, as a fast path."""
    while offset < end:
        first_char = to_int64(text[np.uint64(offset)])
        if not _is_ascii_lower(first_char | _CASE_BIT):
            break
        key, exact_key, factor = first_char | _CASE_BIT, first_char, HASH_BASE
        next_offset, code_point = offset + 1, first_char
        while next_offset < end:
            code_point = to_int64(text[np.uint64(next_offset)])
            if not _is_ascii_lower(code_point):
                break
            key, exact_key = (
                extend_hash(key, HASH_BASE, code_point),
                extend_hash(exact_key, HASH_BASE, code_point),
            )
            factor, next_offset = extend_hash(factor, HASH_BASE, 0), next_offset + 1
        is_before_space = code_point == ord(" ")
        if not is_before_space and next_offset < end:
            is_before_period = code_point == ord(".") and (
                next_offset + 1 == end or text[next_offset + 1] <= ord(" ")
            )
            if not is_before_period and code_point != ord(","):
                break
        token = tokens[np.uint64(token_count)]
        token["start"], token["end"], token["first_char"], token["gap"] = (
            offset,
            next_offset,
            first_char,
            gap,
        )
        _finalise_token(
            token, key, factor, exact_key, LOWER if first_char & _CASE_BIT else CAPITALISED
        )
        offset, gap, token_count = (
            next_offset + is_before_space,
            SPACE if is_before_space else NO_GAP,
            token_count + 1,
        )
    return offset, gap, token_count


@jit_no_refcount
def _is_ascii_lower(code_point: int) -> bool:
    return bool(np.uint64(code_point - ord("a")) < np.uint64(26))


@jit_no_refcount
def _finalise_token(token: Token, key: int, factor: int, exact_key: int, shape: int) -> None:
    token["key"], token["factor"], token["exact_key"] = key, factor, exact_key
    token["shape"], token["word"], token["boundary_type"] = shape, -1, 0


@jit_no_refcount
def _classify_shape(first_class: int, upper_count: int, lower_count: int, letter_count: int) -> int:
    if first_class == char_classes.SYMBOL:
        return SYMBOL
    if letter_count == 0:
        return NUMBER
    if upper_count == 0:
        return LOWER if lower_count else CASELESS
    if lower_count == 0 and letter_count > 1:
        return UPPER
    return CAPITALISED if first_class == char_classes.UPPER else MIXED


@jit_no_refcount
def find_token_from_offset(tokens: Tokens, start: int, end: int, offset: int) -> int:
    """Return the index of the first of `tokens[start:end]` that starts at or after `offset`."""
    while start < end:
        middle = (start + end) // 2
        if tokens[middle]["start"] < offset:
            start = middle + 1
        else:
            end = middle
    return start
