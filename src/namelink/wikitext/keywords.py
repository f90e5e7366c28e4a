"""One hash table for all of the parser's keywords: tags, prefixes, template names and others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.hashing import (
    HASH_BASE,
    HashTable,
    create_hash_table,
    extend_hash,
    find_value,
    store_value,
)
from namelink.jit.types import Bytes
from namelink.jit.utf8 import read_character
from namelink.wikitext.markers import SPACE, UNDERSCORE

# Keyword types. All except ENTITY and COUNTRY_CODE are case-insensitive.
ENTITY, TAG, PREFIX, SCHEME, EXTENSION, SWITCH, REDIRECT = range(7)
TEMPLATE_NAME, TEMPLATE_SUFFIX, ARGUMENT, VALUE, COUNTRY, COUNTRY_CODE = range(
    7, 13
)  # in templates
CASE_TABLE_SIZE = 0x1F000  # no code point from here on has a case mapping


@dataclass(frozen=True, eq=False)
class KeywordTable(Arrays):
    table: HashTable  # from a keyword's hash to its value, which is never 0
    lower_case_table: NDArray[np.int32]


def build_keyword_table(
    keyword_values: dict[tuple[int, str], int], lower_case_table: NDArray[np.int32]
) -> KeywordTable:
    keywords = KeywordTable(create_hash_table(2 * len(keyword_values)), lower_case_table)
    for (keyword_type, keyword), value in keyword_values.items():
        _insert_keyword(
            keywords, keyword_type, np.frombuffer(bytearray(keyword.encode()), np.uint8), value
        )
    return keywords


@jit_no_refcount
def hash_keyword(
    keywords: KeywordTable, keyword_type: int, text: Bytes, start: int, end: int
) -> int:
    """Return a 64-bit hash, assumed collision-free. Spaces are normalised as in titles."""
    hash_value = extend_hash(keyword_type + 1, HASH_BASE, 0)
    has_started = has_pending_space = False
    while start < end:
        code_point, start = read_character(text, start)
        if code_point <= SPACE or code_point == UNDERSCORE:
            has_pending_space = has_started
            continue
        if keyword_type != ENTITY and keyword_type != COUNTRY_CODE and code_point < CASE_TABLE_SIZE:
            code_point = keywords.lower_case_table[code_point]
        hash_value = extend_hash(hash_value ^ code_point ^ has_pending_space << 24, HASH_BASE, 0)
        hash_value ^= hash_value >> 29
        has_started, has_pending_space = True, False
    return hash_value


@jit_no_refcount
def look_up_keyword(
    keywords: KeywordTable, keyword_type: int, text: Bytes, start: int, end: int
) -> int:
    """Return the value of the keyword `text[start:end]`, or 0 if it is unknown."""
    return max(
        find_value(keywords.table, hash_keyword(keywords, keyword_type, text, start, end)), 0
    )


@kernel
def _insert_keyword(keywords: KeywordTable, keyword_type: int, keyword: Bytes, value: int) -> None:
    store_value(
        keywords.table, hash_keyword(keywords, keyword_type, keyword, 0, len(keyword)), value
    )
