"""Distant supervision: derives partial name labels from an article's links.

Editors link a name only once, and link common nouns too. So links are trimmed to names, and their
labels and the article subject's are propagated to repeats and short forms. Other capitalised words
remain unlabelled.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from namelink.entity_types import LOC, MISC, ORG, PER
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import HashTable, create_hash_table, find_value, intern_key
from namelink.jit.types import Offsets, to_int64
from namelink.kb.layout import ENTITIES
from namelink.kb.store import Store
from namelink.languages import load_language
from namelink.mentions import casing
from namelink.mentions import lexicon as facts
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.derive_lexicon import is_adjective
from namelink.mentions.lexicon import LEXICON, Lexicon, get_bit_field
from namelink.mentions.phrases import look_up_phrase, trim_symbols
from namelink.text.keys import compute_phrase_key
from namelink.text.titles import split_title
from namelink.text.tokens import Tokens
from namelink.training.articles import LabelledArticle
from namelink.training.recogniser.documents import (
    ANY_TYPE,
    LabelledText,
    LabelledTokens,
    TokenLabels,
    label_tokens,
)

_MAX_ARTICLE_LENGTH = 4000


def label_articles(kb: Store, articles: Sequence[LabelledArticle]) -> LabelledTokens:
    entities = kb.load_index(ENTITIES)
    entity_types = entities.attributes["type"]
    adjectives = _find_location_adjectives(kb, articles)

    def get_type_mask(entity_id: int, name: str) -> int:
        if name in adjectives:
            return 1 << MISC
        return 1 << int(entity_types[entity_id]) if entity_id >= 0 else ANY_TYPE

    documents = []
    for article in articles:
        subject = split_title(article.title)[0]
        prefix_length = len(subject) + 2
        names = [(0, len(subject), get_type_mask(article.entity_id, subject))] + [
            (
                start + prefix_length,
                end + prefix_length,
                get_type_mask(entity_id, article.text[start:end]),
            )
            for start, end, entity_id in article.links
            if end <= _MAX_ARTICLE_LENGTH
        ]
        # Outside the wiki, the dash between two names is rarely written as a hyphen.
        text = article.text[:_MAX_ARTICLE_LENGTH].replace("–", "—")
        documents.append(LabelledText(f"{subject}\n\n{text}", names))
    labelled_tokens = label_tokens(kb, documents)
    _propagate_labels(
        kb.load_index(LEXICON),
        labelled_tokens.tokens,
        labelled_tokens.bounds,
        labelled_tokens.attributes,
        labelled_tokens.labels,
    )
    return labelled_tokens


def _find_location_adjectives(kb: Store, articles: Sequence[LabelledArticle]) -> set[str]:
    """Return the anchor texts that link to a location but denote its people or language."""
    entities = kb.load_index(ENTITIES)
    entity_types = entities.attributes["type"]
    location_links = {
        (article.text[start:end], entity_id)
        for article in articles
        for start, end, entity_id in article.links
        if end <= _MAX_ARTICLE_LENGTH and entity_id >= 0 and entity_types[entity_id] == LOC
    }
    location_titles = {
        split_title(entities.titles.get_string(entity_id))[0] for _, entity_id in location_links
    }
    anchors = pa.chunked_array(
        [sorted({name for name, _ in location_links} - location_titles)], pa.string()
    )
    language = load_language(kb.manifest.site.language)
    adjective_mask = is_adjective(anchors, np.zeros(len(anchors), np.uint8), language)
    return {name for name in anchors.filter(adjective_mask).to_pylist() if "," not in name}


@kernel
def _propagate_labels(
    lexicon: Lexicon, tokens: Tokens, bounds: Offsets, attributes: AttrsByToken, labels: TokenLabels
) -> None:
    for document_index in range(len(bounds) - 1):
        start, end = bounds[document_index], bounds[document_index + 1]
        form_types = create_hash_table(end - start)
        for token_index in range(start, end):
            labels[token_index]["is_in_name"] = False
            labels[token_index]["possible_types"] = ANY_TYPE * _can_be_in_name(
                tokens, attributes, token_index
            )
        for token_index in range(start, end):
            run_end = to_int64(labels[token_index]["end_token"])
            type_mask = to_int64(labels[token_index]["type_mask"])
            if run_end and not labels[token_index]["is_in_name"]:
                labels[token_index]["end_token"] = 0
                _label_link(
                    lexicon, tokens, attributes, labels, token_index, run_end, type_mask, form_types
                )
        token_index = start
        while token_index < end:
            run_end = token_index
            while (
                run_end < end
                and _is_unlabelled_capital(attributes, labels, run_end)
                and (run_end == token_index or not tokens[run_end]["boundary_type"])
            ):
                run_end += 1
            if run_end > token_index:
                _label_run(tokens, attributes, labels, token_index, run_end, end, form_types)
            token_index = max(run_end, token_index + 1)


@jit_no_refcount
def _is_capitalised(attributes: AttrsByToken, token_index: int) -> bool:
    return bool(casing.CAPITAL <= attributes[token_index]["orthography"] <= casing.ALL_CAPS)


@jit_no_refcount
def _is_unlabelled_capital(attributes: AttrsByToken, labels: TokenLabels, token_index: int) -> bool:
    return bool(labels[token_index]["possible_types"]) and _is_capitalised(attributes, token_index)


@jit_no_refcount
def _can_be_in_name(tokens: Tokens, attributes: AttrsByToken, token_index: int) -> bool:
    current_attributes = attributes[token_index]
    if (
        current_attributes["orthography"] == casing.SENTENCE_INITIAL
        and 0 < current_attributes["capital_rate"] <= facts.MEDIUM_CAPITAL_RATE
    ):
        is_run_start = (
            _is_capitalised(attributes, token_index + 1)
            or attributes[token_index + 1]["word_class"] == facts.PARTICLE
        )
        return bool(is_run_start and current_attributes["capital_rate"] > 2)
    if current_attributes["orthography"] in (casing.LOWER, casing.UNCASED):
        return bool(facts.PREFIX <= current_attributes["word_class"] <= facts.POSSESSIVE)
    return bool(current_attributes["orthography"] <= casing.APOSTROPHE)


@jit_no_refcount
def _set_label(labels: TokenLabels, start: int, end: int, type_mask: int) -> None:
    """Label tokens `start` to `end` as a name, or as no name if `type_mask` is 0."""
    for token_index in range(start, end):
        labels[token_index]["is_in_name"], labels[token_index]["possible_types"] = type_mask != 0, 0
    labels[start]["end_token"], labels[start]["type_mask"] = end * (type_mask != 0), type_mask


@jit_no_refcount
def _label_link(
    lexicon: Lexicon,
    tokens: Tokens,
    attributes: AttrsByToken,
    labels: TokenLabels,
    start: int,
    end: int,
    type_mask: int,
    form_types: HashTable,
) -> None:
    """Trim a link to the name that it contains, if any, and label that name."""
    while (
        type_mask == 1 << PER and end - start > 1 and attributes[start]["word_class"] == facts.TITLE
    ):
        labels[start]["possible_types"] = 0
        start, end = trim_symbols(attributes, start + 1, end)
    is_title_or_date = True
    for token_index in range(start, end):
        is_title_or_date &= attributes[token_index]["word_class"] in (facts.TITLE, facts.DATE)
        if attributes[token_index]["orthography"] == casing.COMMA and type_mask == 1 << LOC:
            end = token_index
            break
        if attributes[token_index]["orthography"] == casing.OPEN_BRACKET or (
            token_index > start and tokens[token_index]["boundary_type"]
        ):
            return
    phrase_flags = look_up_phrase(lexicon, tokens, attributes, start, end)[1]
    first_attributes, last_attributes = attributes[start], attributes[end - 1]
    is_ambiguous = (
        first_attributes["orthography"] == casing.SENTENCE_INITIAL
        and type_mask == 1 << MISC
        and end - start == 1
    )
    if is_title_or_date or (
        is_ambiguous and 0 < first_attributes["capital_rate"] <= facts.MEDIUM_CAPITAL_RATE
    ):
        _set_label(labels, start, end, to_int64(0))
        return
    has_valid_start = (
        _is_capitalised(attributes, start) or first_attributes["orthography"] == casing.CASELESS
    )
    has_valid_start |= type_mask == 1 << PER and first_attributes["word_class"] == facts.PREFIX
    if (
        not has_valid_start
        or last_attributes["orthography"] in (casing.LOWER, casing.UNCASED)
        or last_attributes["word_class"] == facts.DATE
    ):
        return
    if (
        first_attributes["word_class"] == facts.TITLE
        and attributes[start + 1]["word_class"] == facts.PARTICLE
    ):
        return
    type_mix = get_bit_field(phrase_flags, facts.TYPE_MIX)
    if type_mix and facts.get_main_type(type_mix) == LOC and type_mask == 1 << MISC:
        type_mask |= 1 << LOC
    _set_label(labels, start, end, type_mask)
    _register_forms(tokens, attributes, start, end, type_mask, form_types)


@jit_no_refcount
def _register_forms(
    tokens: Tokens,
    attributes: AttrsByToken,
    start: int,
    end: int,
    type_mask: int,
    form_types: HashTable,
) -> None:
    """Add a name and its short form to `form_types`, for labelling other occurrences."""
    last_attributes = attributes[end - 1]
    intern_key(form_types, compute_phrase_key(tokens, start, end), type_mask)
    if type_mask == 1 << PER and last_attributes["word_class"] == facts.NO_WORD_CLASS:
        surname_start = end - 1
        while surname_start > start and (
            not tokens[surname_start]["gap"]
            or attributes[surname_start - 1]["word_class"] == facts.PREFIX
        ):
            surname_start -= 1
        intern_key(form_types, compute_phrase_key(tokens, surname_start, end), type_mask)
    elif (
        type_mask == 1 << ORG and end - start > 1 and last_attributes["word_class"] == facts.COMPANY
    ):
        intern_key(form_types, compute_phrase_key(tokens, start, end - 1), type_mask)


@jit_no_refcount
def _label_run(
    tokens: Tokens,
    attributes: AttrsByToken,
    labels: TokenLabels,
    start: int,
    end: int,
    document_end: int,
    form_types: HashTable,
) -> None:
    """Label a run of capitalised words that no link covers."""
    name_start, is_title_or_date = start, True
    for token_index in range(start, end):
        word_class = attributes[token_index]["word_class"]
        is_title_or_date &= word_class == facts.TITLE or word_class == facts.DATE
        if word_class == facts.TITLE and token_index + 1 < end:
            name_start = token_index + 1
    is_joined = (
        end + 1 < document_end
        and labels[end]["possible_types"]
        and attributes[end]["orthography"] != casing.APOSTROPHE
    )
    is_joined = (
        is_joined
        and attributes[end]["orthography"] != casing.PERIOD
        and _is_unlabelled_capital(attributes, labels, end + 1)
    )
    is_before_name = (
        end < document_end and labels[end]["is_in_name"] and not tokens[end]["boundary_type"]
    )
    is_before_person = is_before_name and labels[end]["type_mask"] == 1 << PER
    type_mask = find_value(form_types, compute_phrase_key(tokens, start, end))
    if type_mask > 0 and (not is_joined or attributes[end]["word_class"] == facts.CONJUNCTION):
        _set_label(labels, start, end, type_mask)
    elif (is_title_or_date and not is_joined) or (
        is_before_person
        and attributes[end - 1]["word_class"] == facts.TITLE
        and name_start == start
    ):
        _set_label(labels, start, end, to_int64(0))
    elif (
        name_start > start
        and find_value(form_types, compute_phrase_key(tokens, name_start, end)) == 1 << PER
    ):
        _set_label(labels, name_start - 1, name_start, to_int64(0))
        _set_label(labels, name_start, end, to_int64(1 << PER))
