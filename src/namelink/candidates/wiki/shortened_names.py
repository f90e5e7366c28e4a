"""Candidates for a name with leading or trailing words removed, such as an honorific or "Inc"."""

from namelink.candidates.variants import SHORTENED, SURNAME, Variant
from namelink.candidates.wiki.bags import Bag
from namelink.candidates.wiki.candidate_lists import Candidates, SurfaceForm
from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.candidates.wiki.lookups import (
    Rewrite,
    add_containing_titles,
    add_senses,
    add_variants,
)
from namelink.candidates.words import find_first_word, find_last_word, is_legal_form
from namelink.jit import jit_no_refcount
from namelink.text.tokens import Tokens

_MIN_RELIABILITY, _MIN_SURNAME_RELIABILITY = 0.04, 0.5


@jit_no_refcount
def add_shortened_senses(
    indexes: FeatureIndexes,
    tokens: Tokens,
    variant: Variant,
    is_person: bool,
    words: Bag,
    form: SurfaceForm,
    candidates: Candidates,
) -> None:
    """Add the candidates of a SHORTENED `variant` of `tokens`, if it is reliable.

    For a name without links, it suffices that the variant keeps one end and two words. Reducing a
    person's name to a surname needs a higher reliability.
    """
    start = find_first_word(tokens, 0, len(tokens))
    end = find_last_word(tokens, start, len(tokens)) + 1
    remaining_tokens = tokens[variant["start"] : variant["end"]]
    threshold = (
        _MIN_SURNAME_RELIABILITY if is_person and len(remaining_tokens) == 1 else _MIN_RELIABILITY
    )
    is_reliable = variant["reliability"] >= threshold
    keeps_one_end = variant["start"] == start or variant["end"] == end
    if not (is_reliable or (form["links"] == 0 and len(remaining_tokens) > 1 and keeps_one_end)):
        return
    rewrite, first_new_row = Rewrite(variant["key"], SHORTENED, variant["reliability"]), form["end"]
    add_senses(indexes, rewrite, 0, form, candidates)
    if is_reliable:
        add_variants(indexes, rewrite, SURNAME * is_person | SHORTENED, form, candidates)
        add_containing_titles(indexes, rewrite, 2, words, form, candidates)
    for candidate in candidates[first_new_row : form["end"]]:
        remaining_fraction = _sum_squared_idf(indexes, remaining_tokens) / _sum_squared_idf(
            indexes, tokens[start:end]
        )
        candidate["dropped_weight"] = 1 - remaining_fraction


@jit_no_refcount
def _sum_squared_idf(indexes: FeatureIndexes, tokens: Tokens) -> float:
    squared_idf_sum = 0.01
    for token in tokens:
        if token["key"] != 0 and not is_legal_form(token):
            # An unknown word, -1, gets the idf of the rarest word.
            squared_idf_sum += indexes.words.idf[token["word"]] ** 2
    return squared_idf_sum
