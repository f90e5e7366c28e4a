"""Citation parsing: the authors in "(Houston et al., 2014)" and in reference lists."""

from namelink.entity_types import MISC, ORG
from namelink.jit import jit_no_refcount
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.lexicon import CONJUNCTION, PARTICLE, TYPE_MIX, get_bit_field, get_main_type
from namelink.text.alphabet import (
    AUTHOR_CUE,
    CITATION_OPENER,
    ET_AL_FIRST,
    ET_AL_SECOND,
    WEAK_AUTHOR_CUE,
)
from namelink.text.sentences import PARAGRAPH
from namelink.text.tokens import CAPITALISED, LINE_BREAK, LOWER, NO_GAP, NUMBER, UPPER, Tokens

# Author name styles: "Paris", "Paris, M.", "Paris M" and "M. Paris".
_NO_AUTHOR, _SURNAME_STYLE, _INVERTED_STYLE, _UNDOTTED_STYLE, _INITIALS_FIRST_STYLE = range(5)
_MAX_AUTHOR_COUNT = 40
_OPEN_BRACKET, _CLOSE_BRACKET, _COMMA, _PERIOD, _SEMICOLON, _COLON = b"(),.;:"


@jit_no_refcount
def find_authors_end(tokens: Tokens, attrs: AttrsByToken, start: int, limit: int) -> int:
    """Return the end of the list of cited authors at token `start`, or `start` if none."""
    end, style, has_single_initial = _parse_author(tokens, attrs, start, limit)
    if style == _NO_AUTHOR:
        return start
    author_count, comma_count = 1, 0
    while author_count < _MAX_AUTHOR_COUNT:
        next_start = _skip_separator(tokens, attrs, end, limit, style)
        next_end, next_style, next_has_single_initial = _parse_author(
            tokens, attrs, next_start, limit
        )
        if next_start == end or next_style != style:
            break
        comma_count += next_start == end + 1 and tokens[end]["first_char"] == _COMMA
        end, author_count, has_single_initial = (
            next_end,
            author_count + 1,
            has_single_initial or next_has_single_initial,
        )
    next_index = end + (_get_first_char(tokens, end, limit) == _COMMA)
    has_et_al = next_index + 1 < limit and tokens[next_index]["flags"] & ET_AL_FIRST != 0
    has_et_al = has_et_al and tokens[next_index + 1]["flags"] & ET_AL_SECOND != 0
    if style == _SURNAME_STYLE:
        # A comma may just end a phrase, as in "In Kenya, Houston et al. found".
        is_citation = _is_citation_start(tokens, start) or not comma_count or author_count > 2
        is_citation = is_citation and (
            has_et_al or _is_cited_by_year(tokens, attrs, start, end, limit, author_count)
        )
    elif style == _INITIALS_FIRST_STYLE:
        is_numbered = tokens[start]["gap"] < LINE_BREAK and tokens[start - 1]["first_char"] == ord(
            "]"
        )
        is_citation = has_et_al or (is_numbered and _is_reference_start(tokens, start))
    else:
        # Towns with their regions, and regnal names, have a similar format.
        has_year = _is_year(
            tokens,
            next_index + (_get_first_char(tokens, next_index, limit) == _OPEN_BRACKET),
            limit,
        )
        if style == _INVERTED_STYLE:
            is_citation = has_et_al or has_single_initial or (has_year and author_count > 1)
        else:
            is_citation = has_et_al or (
                _is_reference_start(tokens, start) and has_single_initial and author_count > 1
            )
    return end if is_citation else start


@jit_no_refcount
def _get_first_char(tokens: Tokens, index: int, limit: int) -> int:
    return int(tokens[index]["first_char"]) if index < limit else 0


@jit_no_refcount
def _is_year(tokens: Tokens, index: int, limit: int) -> bool:
    """Return whether the token at `index` is a year, such as "2014" or "2014b"."""
    if not ord("1") <= _get_first_char(tokens, index, limit) <= ord("2"):
        return False
    token = tokens[index]
    return bool(token["end"] - token["start"] == 4 + (token["shape"] != NUMBER))


@jit_no_refcount
def _parse_author(
    tokens: Tokens, attrs: AttrsByToken, start: int, limit: int
) -> tuple[int, int, bool]:
    """Return the author's end token, name style, and whether it has exactly one initial."""
    surname_index, initial_count = _parse_dotted_initials(tokens, attrs, start, limit)
    if surname_index >= limit or tokens[surname_index]["shape"] != CAPITALISED:
        return start, _NO_AUTHOR, False
    end = surname_index + 1
    while end + 1 < limit and attrs[end]["orthography"] in (casing.HYPHEN, casing.APOSTROPHE):
        end += 2
    if initial_count:
        return end, _INITIALS_FIRST_STYLE, initial_count == 1
    if _get_first_char(tokens, end, limit) == _COMMA:
        initials_end, initial_count = _parse_dotted_initials(tokens, attrs, end + 1, limit)
        # In "Paris, M. Dupont said" the initial belongs to the next name.
        precedes_surname = initials_end < limit and tokens[initials_end]["shape"] == CAPITALISED
        if initial_count and (not precedes_surname or _is_reference_start(tokens, start)):
            return initials_end, _INVERTED_STYLE, initial_count == 1
    elif end < limit and CAPITALISED <= tokens[end]["shape"] <= UPPER:
        letter_count = tokens[end]["end"] - tokens[end]["start"]
        if letter_count <= 1 + (tokens[end]["shape"] == UPPER):
            return end + 1, _UNDOTTED_STYLE, letter_count == 1
    return end, _SURNAME_STYLE, False


@jit_no_refcount
def _parse_dotted_initials(
    tokens: Tokens, attrs: AttrsByToken, index: int, limit: int
) -> tuple[int, int]:
    """Return the end token and the letter count of initials such as "J.-P."."""
    initial_count = 0
    while index + 1 < limit and attrs[index]["orthography"] == casing.LETTER:
        if tokens[index + 1]["first_char"] != _PERIOD or tokens[index + 1]["gap"] != NO_GAP:
            break
        index, initial_count = index + 2, initial_count + 1
        index += index < limit and attrs[index]["orthography"] == casing.HYPHEN
    return index, initial_count


@jit_no_refcount
def _skip_separator(tokens: Tokens, attrs: AttrsByToken, index: int, limit: int, style: int) -> int:
    first_char = _get_first_char(tokens, index, limit)
    index += first_char == _COMMA or (first_char == _SEMICOLON and style != _SURNAME_STYLE)
    return index + (index < limit and _is_conjunction(attrs, index))


@jit_no_refcount
def _is_conjunction(attrs: AttrsByToken, index: int) -> bool:
    token_attrs = attrs[index]
    return bool(
        token_attrs["word_class"] == CONJUNCTION or token_attrs["orthography"] == casing.AMPERSAND
    )


@jit_no_refcount
def _is_reference_start(tokens: Tokens, start: int) -> bool:
    """Return whether at most a number such as "[4]" or "4." precedes `start` on its line."""
    for index in range(start, max(start - 4, -1), -1):
        if index < start and tokens[index]["shape"] < NUMBER:
            break
        if tokens[index]["gap"] >= LINE_BREAK:
            return True
    return False


@jit_no_refcount
def _is_citation_start(tokens: Tokens, start: int) -> bool:
    """Return whether `start` follows an earlier citation, or a bracket and optional cue ("see")."""
    for index in range(start - 1, max(start - 8, -1), -1):
        token = tokens[index]
        if tokens[index + 1]["boundary_type"] == PARAGRAPH:
            break
        if token["first_char"] == _SEMICOLON:
            return bool(
                not token["boundary_type"]
                and ord("0") <= tokens[index - 1]["first_char"] <= ord("9")
            )
        if token["first_char"] == _OPEN_BRACKET or token["first_char"] == ord("["):
            return True
        # The cue words that end in a period or comma are "e.g.," and "cf."
        is_abbreviated = token["shape"] == LOWER and tokens[index + 1]["first_char"] == _PERIOD
        if not (is_abbreviated or token["key"] == 0 or token["flags"] & CITATION_OPENER != 0):
            break
    return False


@jit_no_refcount
def _is_cited_by_year(
    tokens: Tokens, attrs: AttrsByToken, start: int, end: int, limit: int, author_count: int
) -> bool:
    """Return whether surnames are cited by year: "(Darwin, 2019)", "Darwin (2019) found"."""
    type_mix = get_bit_field(attrs[start]["phrase_flags"], TYPE_MIX)
    # An organisation as an author is still linked, and a film also has its year in brackets.
    if attrs[start]["word_class"] or (
        author_count == 1 and type_mix and get_main_type(type_mix) in (ORG, MISC)
    ):
        return False
    first_char = _get_first_char(tokens, end, limit)
    if first_char != _OPEN_BRACKET:
        year_index = end + (first_char == _COMMA)
        is_closed = _get_first_char(tokens, year_index + 1, limit) in (
            _CLOSE_BRACKET,
            _SEMICOLON,
            _COMMA,
            _COLON,
            ord("]"),
        )
        return (
            is_closed and _is_year(tokens, year_index, limit) and _is_citation_start(tokens, start)
        )
    if not _is_year(tokens, end + 1, limit):
        return False
    previous_attrs = attrs[-1 if tokens[start]["boundary_type"] else start - 1]
    previous_flags = 0 if tokens[start]["boundary_type"] else tokens[start - 1]["flags"]
    if previous_flags & (AUTHOR_CUE | WEAK_AUTHOR_CUE):
        return bool(
            previous_flags & AUTHOR_CUE != 0 or _get_first_char(tokens, end + 3, limit) == _COMMA
        )
    # Otherwise a verb must follow: "In London (2012) and Rio (2016)" has locations.
    if previous_attrs["word_class"] in (PARTICLE, CONJUNCTION) or end + 3 >= limit:
        return False
    if _get_first_char(tokens, end + 2, limit) != _CLOSE_BRACKET:
        return _get_first_char(tokens, end + 2, limit) in (_COMMA, _COLON)  # a page number follows
    return bool(tokens[end + 3]["shape"] == LOWER and not attrs[end + 3]["word_class"])
