"""Rule-based sentence and paragraph segmentation, which also unwraps hard-wrapped text."""

from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import Offsets
from namelink.text.alphabet import (
    COORDINATOR,
    LEADING_ABBREVIATION,
    SENTENCE_OPENER,
    TRAILING_ABBREVIATION,
)
from namelink.text.tokens import (
    BLANK_LINE,
    CAPITALISED,
    CASELESS,
    LINE_BREAK,
    LOWER,
    NO_GAP,
    SYMBOL,
    Token,
    Tokens,
)

# Values of a token's `boundary_type`: the unit of text that the token starts.
NO_BOUNDARY, SENTENCE, PARAGRAPH = range(3)
# Whether a period after a word ends the sentence: always, never, or only before a sentence opener.
_ALWAYS_FINAL, _NEVER_FINAL, _FINAL_BEFORE_OPENER = range(3)
_MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 20, 132


@kernel
def mark_sentences(tokens: Tokens, token_bounds: Offsets, can_be_wrapped: bool) -> None:
    """Set each token's `boundary_type`. Unless `can_be_wrapped`, each line is a paragraph."""
    for text_index in range(len(token_bounds) - 1):
        start, end = token_bounds[text_index], token_bounds[text_index + 1]
        wrap_width = _detect_wrap_width(tokens, start, end) if can_be_wrapped else 0
        has_sentence_ended, line_start = False, start
        for token_index in range(start, end):
            token = tokens[token_index]
            if token["gap"] >= LINE_BREAK:
                is_full_line = (
                    wrap_width > 0
                    and 5 * (token["end"] - tokens[line_start]["start"]) > 4 * wrap_width
                )
                is_continuation = (
                    can_be_wrapped
                    and not has_sentence_ended
                    and _is_line_continuation(tokens, token_index)
                )
                if token["gap"] == BLANK_LINE or not (is_full_line or is_continuation):
                    token["boundary_type"] = PARAGRAPH
                line_start = token_index
            if (
                has_sentence_ended
                and not token["boundary_type"]
                and _can_start_sentence(token, tokens[token_index - 1])
            ):
                token["boundary_type"] = SENTENCE
            if (
                token["shape"] != SYMBOL
                or token["boundary_type"]
                or token["first_char"] == ord(",")
            ):
                has_sentence_ended = False
            if token["shape"] == SYMBOL and token_index > start:
                has_sentence_ended |= _is_sentence_terminator(tokens, token_index, end)


@jit_no_refcount
def is_abbreviation(token: Token) -> bool:
    """Return whether a period directly after `token` is part of the word."""
    return _classify_period_after(token) != _ALWAYS_FINAL


@jit_no_refcount
def is_list_separator(token: Token) -> bool:
    """Return whether `token` is a comma or a coordinator that separates list items."""
    return bool(token["flags"] & COORDINATOR != 0 or token["first_char"] == ord(","))


@jit_no_refcount
def _detect_wrap_width(tokens: Tokens, start: int, end: int) -> int:
    """Return the maximum line length if the text is hard-wrapped, else 0."""
    max_width = line_break_count = continuation_count = 0
    line_start = start
    for token_index in range(start + 1, end):
        if tokens[token_index]["gap"] >= LINE_BREAK:
            max_width = max(max_width, tokens[token_index - 1]["end"] - tokens[line_start]["start"])
            line_break_count += tokens[token_index]["gap"] == LINE_BREAK
            continuation_count += _is_line_continuation(tokens, token_index)
            line_start = token_index
    return (
        max_width
        if 4 * continuation_count > line_break_count
        and _MIN_WRAP_WIDTH <= max_width <= _MAX_WRAP_WIDTH
        else 0
    )


@jit_no_refcount
def _is_line_continuation(tokens: Tokens, token_index: int) -> bool:
    if tokens[token_index]["gap"] != LINE_BREAK:
        return False
    previous_token = tokens[token_index - 1]
    if previous_token["first_char"] == ord(".") and previous_token["gap"] == NO_GAP:
        return (
            _classify_period_after(tokens[token_index - 2]) == _NEVER_FINAL
            or tokens[token_index]["shape"] == LOWER
        )
    return bool(tokens[token_index]["shape"] == LOWER or previous_token["first_char"] == ord(","))


@jit_no_refcount
def _can_start_sentence(token: Token, previous_token: Token) -> bool:
    if token["gap"] == NO_GAP:
        return bool(previous_token["first_char"] > 0x3000 and token["shape"] != SYMBOL)
    return bool(token["shape"] != LOWER and token["first_char"] != ord(","))


@jit_no_refcount
def _is_sentence_terminator(tokens: Tokens, token_index: int, end: int) -> bool:
    punctuation = tokens[token_index]["first_char"]
    if punctuation != ord("."):
        return punctuation in (
            ord("!"),
            ord("?"),
            ord("。"),
            ord("！"),
            ord("？"),
            ord("।"),
            ord("؟"),
        )
    period_type = (
        _classify_period_after(tokens[token_index - 1])
        if tokens[token_index]["gap"] == NO_GAP
        else _ALWAYS_FINAL
    )
    if period_type == _FINAL_BEFORE_OPENER and token_index + 2 < end:
        next_token = tokens[token_index + 1]
        is_initial = tokens[token_index + 2]["first_char"] == ord(".")
        is_opener = (
            next_token["shape"] == CAPITALISED and next_token["flags"] & SENTENCE_OPENER != 0
        )
        return bool(is_opener and not is_initial)
    return period_type == _ALWAYS_FINAL


@jit_no_refcount
def _classify_period_after(token: Token) -> int:
    length = token["end"] - token["start"]
    if length > 6 or token["shape"] >= CASELESS:
        return _ALWAYS_FINAL
    if token["flags"] & LEADING_ABBREVIATION:
        return _NEVER_FINAL
    return (
        _FINAL_BEFORE_OPENER
        if length == 1 or token["flags"] & TRAILING_ABBREVIATION != 0
        else _ALWAYS_FINAL
    )
