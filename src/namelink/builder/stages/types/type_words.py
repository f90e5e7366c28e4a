"""A language's type words, from its language file or a user's file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from namelink.entity_types import FINE_TYPES, TYPES
from namelink.errors import InputError
from namelink.jit import Arrays
from namelink.jit.hashing import HashTable, build_hash_table
from namelink.languages import load_language
from namelink.text.alphabet import make_alphabet
from namelink.text.buffers import join_texts
from namelink.text.keys import compute_text_keys
from namelink.text.tokens import tokenize

LABELS = (*FINE_TYPES, *TYPES)  # a noun may indicate only a coarse type
_WORD_FUNCTION_KEYS = ("is", "are", "and", "stops", "transparent", "ignored", "fictional")
COPULA, PLURAL_COPULA, CONJUNCTION, PHRASE_BOUNDARY, TRANSPARENT, IGNORED, FICTIONAL = range(
    len(_WORD_FUNCTION_KEYS)
)
_WORD_LIST_KEYS = (*LABELS, *_WORD_FUNCTION_KEYS, "plurals", "participles")
TYPE_WORDS_KEYS = ("head_first", *_WORD_LIST_KEYS)


@dataclass(frozen=True, eq=False)
class TypeWords(Arrays):
    nouns: HashTable  # maps a term's phrase key to its index in LABELS
    word_functions: (
        HashTable  # maps a word's key or a symbol's code point to COPULA, CONJUNCTION, etc.
    )
    participle_suffixes: HashTable  # a set of suffix keys
    is_head_first: int  # whether modifiers follow their noun
    has_fine_types: int


def read_type_words(language_code: str, path: Path | None = None) -> TypeWords:
    """Return the language's type words, extended and overridden by the file at `path`."""
    built_in_section = load_language(language_code).type_words
    sections = [
        section for section in (path and read_type_words_file(path), built_in_section) if section
    ]
    has_language_words = bool(sections)
    # Many small wikis keep English names for their templates and some categories.
    sections = sections or [load_language().type_words]

    def collect_words(*keys: str) -> list[tuple[str, int]]:
        return [
            (word, key_index)
            for section in sections
            for key_index, key in enumerate(keys)
            for word in _parse_word_list(section.get(key, ""))
        ]

    nouns = collect_words(*LABELS)
    has_fine_types = has_language_words and any(label < len(FINE_TYPES) for _, label in nouns)
    for plural_rule, _ in collect_words("plurals"):
        singular_suffix, _, plural_suffix = plural_rule.rpartition(">")
        nouns += [
            (noun.removesuffix(singular_suffix) + plural_suffix, label)
            for noun, label in collect_words(*LABELS)
            if noun.endswith(singular_suffix)
        ]
    is_head_first = next(
        (section["head_first"] for section in sections if "head_first" in section),
        False,
    )
    return TypeWords(
        _build_word_table(nouns),
        _build_word_table(collect_words(*_WORD_FUNCTION_KEYS)),
        _build_word_table(collect_words("participles")),
        int(is_head_first),
        int(has_fine_types),
    )


def read_type_words_file(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`, and raise InputError if it is not valid type words."""
    try:
        section = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read type words from {path}: {error}. Provide a TOML file in UTF-8, "
            'with lines such as company = "firma bank".'
        ) from error
    for key, value in section.items():
        if key not in TYPE_WORDS_KEYS:
            raise InputError(
                f"{path} has the unknown key {key!r}. Use only {', '.join(TYPE_WORDS_KEYS)}."
            )
        if key == "head_first":
            if not isinstance(value, bool):
                raise InputError(f"head_first in {path} must be true or false, got {value!r}.")
        elif not all(
            isinstance(word, str) for word in (value if isinstance(value, list) else [value])
        ):
            raise InputError(
                f"{key} in {path} must be a string or a list of strings, got {value!r}."
            )
    if not any(section.get(label) for label in LABELS):
        raise InputError(f'{path} has no type words. Add lines such as company = "firma bank".')
    return section


def _parse_word_list(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [word.replace("_", " ") for word in value.split()]


def _build_word_table(entries: list[tuple[str, int]]) -> HashTable:
    """Return a hash table of (word, value) `entries`. For duplicate words the first value wins."""
    tokens, bounds = tokenize(make_alphabet(), join_texts([word for word, _ in entries]))
    keys = compute_text_keys(tokens, bounds)[1]
    is_symbol = (keys == 0) & (np.diff(bounds) > 0)
    keys[is_symbol] = tokens["first_char"][bounds[:-1][is_symbol]]
    return build_hash_table(keys, np.array([value for _, value in entries], np.int64))
