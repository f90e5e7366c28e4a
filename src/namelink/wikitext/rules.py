"""The syntax rules of one wiki, as lookup tables for the parser's kernels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from html.entities import html5
from typing import Any

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays
from namelink.jit.types import Bytes
from namelink.languages import load_language
from namelink.site import Site
from namelink.wikitext import keywords as words
from namelink.wikitext import patterns, vocabulary
from namelink.wikitext.keywords import CASE_TABLE_SIZE, KeywordTable, build_keyword_table


@dataclass(frozen=True, eq=False)
class SyntaxRules(Arrays):
    keywords: KeywordTable
    first_letter_table: NDArray[np.int32]  # the case mapping of a title's first code point
    is_link_trail: NDArray[np.bool_]  # by code point: whether it extends the preceding link
    has_link_prefix: int  # whether trail characters also extend the following link
    has_semantic_links: int  # whether Semantic MediaWiki's link syntax applies
    steps: NDArray[np.int32]
    literals: Bytes


def build_syntax_rules(site: Site) -> SyntaxRules:
    language = load_language(site.language)
    wiki_syntax = language.wiki
    characters = _get_cased_range()
    first_letter_table = np.arange(CASE_TABLE_SIZE, dtype=np.int32)
    if not site.case_sensitive:
        # Title case, unlike upper case, does not change Georgian letters.
        first_letter_table = _build_case_table(str.title).copy()
        if wiki_syntax.has_dotted_i:
            first_letter_table[ord("i")] = ord("İ")
    if site.link_trail is not None:
        trail_characters = site.link_trail
    elif wiki_syntax.link_trail is not None:
        trail_characters = (
            "".join(re.findall(f"[{wiki_syntax.link_trail}]", characters))
            if wiki_syntax.link_trail
            else ""
        )
    else:
        trail_characters = "".join(filter(str.islower, characters))
    is_link_trail = np.zeros(CASE_TABLE_SIZE, np.bool_)
    is_link_trail[[ord(letter) for letter in trail_characters if ord(letter) < CASE_TABLE_SIZE]] = (
        True
    )
    template_program = patterns.TemplateProgram(language)
    keyword_values = (
        _collect_builtin_keywords()
        | template_program.keyword_values
        | _collect_link_prefixes(site)
        | _collect_site_keywords(site)
    )
    return SyntaxRules(
        keywords=build_keyword_table(keyword_values, _build_case_table(str.lower)),
        first_letter_table=first_letter_table,
        is_link_trail=is_link_trail,
        has_link_prefix=int(wiki_syntax.has_link_prefix),
        # Wikimedia's wikis lack Semantic MediaWiki, and have titles such as "Code::Blocks".
        has_semantic_links=int(not site.is_wikimedia),
        steps=np.array(template_program.steps, np.int32),
        literals=np.frombuffer(template_program.literals, np.uint8),
    )


def build_disambiguation_title_pattern(site: Site) -> str:
    """Return a regular expression for the suffix of a disambiguation page's title."""
    suffixes = load_language(site.language).pages.disambiguation_suffixes
    return rf"\(({'|'.join(map(re.escape, suffixes))})\)$"


def build_list_title_pattern(site: Site) -> str:
    """Return a regular expression for the part of a title that identifies a list page."""
    return "|".join(load_language(site.language).pages.list_titles)


def _split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name]


@cache
def _get_cased_range() -> str:
    return "".join(map(chr, range(CASE_TABLE_SIZE)))


@cache
def _build_case_table(convert_case: Any) -> NDArray[np.int32]:
    """Map each code point through `convert_case`, or to itself if it expands, as ß does."""
    converted_characters = enumerate(map(convert_case, _get_cased_range()))
    return np.array(
        [ord(text) if len(text) == 1 else code_point for code_point, text in converted_characters],
        np.int32,
    )


def _collect_builtin_keywords() -> dict[tuple[int, str], int]:
    # An entity's value packs one or two code points. A tag's value packs its effect and its id.
    keyword_values = {
        (words.ENTITY, name[:-1]): sum(ord(character) << 32 * i for i, character in enumerate(text))
        for name, text in html5.items()
        if name.endswith(";")
    }
    tags = [(tag, effect) for effect, tags in vocabulary.TAGS.items() for tag in tags.split()]
    keyword_values |= {(words.TAG, tag): effect | i << 8 for i, (tag, effect) in enumerate(tags)}
    for keyword_type, keyword_list, value in (
        (words.SCHEME, vocabulary.URL_SCHEMES, 1),
        (words.EXTENSION, vocabulary.FILE_EXTENSIONS, 1),
        (words.SWITCH, vocabulary.SWITCHES, vocabulary.PLAIN_SWITCH),
    ):
        keyword_values |= {(keyword_type, keyword): value for keyword in keyword_list.split()}
    return keyword_values


def _collect_link_prefixes(site: Site) -> dict[tuple[int, str], int]:
    """Map each link prefix to its target type. Namespaces override interwiki prefixes."""
    wiki_syntax = load_language(site.language).wiki
    prefix_groups: list[tuple[Sequence[str], int]] = [
        (vocabulary.INTERWIKI_PREFIXES.split(), vocabulary.NON_ARTICLE),
        (vocabulary.LANGUAGE_CODES.split(), vocabulary.LANGUAGE),
        (_find_local_interwiki_prefixes(site), vocabulary.LOCAL_INTERWIKI),
        (
            [] if site.namespaces else _split_names(vocabulary.DEFAULT_NAMESPACES),
            vocabulary.NON_ARTICLE,
        ),
        *(
            (_split_names(names), target_type)
            for target_type, names in vocabulary.NAMESPACES.items()
        ),
        (wiki_syntax.other_namespaces, vocabulary.NON_ARTICLE),
        (wiki_syntax.file_namespaces, vocabulary.FILE),
        (wiki_syntax.category_namespaces, vocabulary.CATEGORY),
        *(
            ([name], vocabulary.TARGET_TYPE_BY_NAMESPACE.get(namespace_id, vocabulary.NON_ARTICLE))
            for name, namespace_id in site.namespaces.items()
            if namespace_id
        ),
    ]
    keyword_values = {
        (words.PREFIX, name.lower()): target_type
        for names, target_type in prefix_groups
        for name in names
    }
    for name in site.get_namespace_names(*site.content_namespaces):
        keyword_values.pop((words.PREFIX, name.lower()), None)
    return keyword_values


def _find_local_interwiki_prefixes(site: Site) -> list[str]:
    for family, prefix in vocabulary.PREFIX_BY_FAMILY.items():
        language_code = site.name.removesuffix(family).replace("_", "-")
        if language_code in vocabulary.LANGUAGE_CODES.split():
            return [language_code, prefix] if language_code == "en" else [language_code]
    return [site.language]


def _collect_site_keywords(site: Site) -> dict[tuple[int, str], int]:
    wiki_syntax = load_language(site.language).wiki
    redirects = ["REDIRECT", *wiki_syntax.redirect_words, *site.redirect_words]
    switches = ["DISAMBIG", *wiki_syntax.disambiguation_switches, *site.disambiguation_words]
    return {(words.REDIRECT, word.lstrip("#＃")): 1 for word in redirects} | {
        (words.SWITCH, word): vocabulary.DISAMBIGUATION_SWITCH for word in switches
    }
