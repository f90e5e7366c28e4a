"""Features of the mention, which are equal for all its candidates."""

from enum import auto

from namelink.candidates.variants import LEADING, TRAILING
from namelink.candidates.wiki.candidate_lists import TOWN_OR_REGION, UNCHANGED, SurfaceForm
from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.candidates.words import find_last_word, is_capitalised, is_dotted, is_legal_form
from namelink.entity_types import PER
from namelink.jit import jit_no_refcount
from namelink.kb.layout import REDIRECT, TITLE
from namelink.mentions.batch import TENTATIVE, Batch, MentionRecord
from namelink.mentions.locations import compute_region_key
from namelink.ranking.auto.context import DocumentContext
from namelink.ranking.auto.features.group import FeatureGroup, FeatureRow, log1p
from namelink.ranking.auto.syntax import (
    SCORELINE,
    classify_relation,
    find_modified_noun,
    is_nationality_context,
)
from namelink.text.tokens import LOWER, NUMBER, UPPER, Tokens

_NAME_FREQUENCY_SCALE = 20_000  # name frequencies are per this many people


class MentionFeature(FeatureGroup):
    LOG_LINKS = auto()
    LOG_EXACT_LINKS = auto()
    RED_LINK_SHARE = auto()
    IS_TITLE_OR_REDIRECT = auto()
    LOG_CANDIDATES = auto()
    LOG_CONTEXT_WORDS = auto()
    IS_ONE_WORD = auto()
    LOG_WORDS = auto()
    IS_LOWER_CASE = auto()
    IS_UPPER_CASE = auto()
    HAS_NUMBER = auto()
    HIGHEST_IDF = auto()
    LOWEST_IDF = auto()
    # Location versus organisation is left to the ranker, which has more context than the
    # recogniser.
    PERSON_PROBABILITY = auto()
    HAS_LONGER_FORM = auto()
    HAS_LEGAL_FORM = auto()
    FOLLOWS_COMMA = auto()
    IS_DOTTED = auto()
    IS_DOUBTFUL = auto()  # a tentative mention
    HAS_PLACED_CANDIDATE = auto()  # one from a town and region pair
    PRECEDES_ABBREVIATION = auto()  # a comma and a region abbreviation, as in "Omaha, Neb"
    IN_SCORELINE = auto()
    IS_DATELINE = auto()
    TAKES_NATIONALITY = auto()  # the modified noun selects a nationality, not a language
    # a frequent name may belong to a person without an article
    FIRST_NAME_FREQUENCY = auto()
    LAST_NAME_FREQUENCY = auto()


@jit_no_refcount
def write_mention_features(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    form: SurfaceForm,
    row: FeatureRow,
) -> None:
    tokens, mention, chunk = batch.tokens, batch.mentions[form["antecedent"]], context.chunk
    first_mention = form["first_mention"]
    is_title = has_region_match = False
    for candidate in context.candidates[form["start"] : form["end"]]:
        has_region_match |= candidate["variant_kinds"] & TOWN_OR_REGION != 0
        is_title |= (
            candidate["rewrite_kind"] == UNCHANGED
            and candidate["sources"] & (TITLE | REDIRECT) != 0
        )
    row[MentionFeature.LOG_LINKS.value] = log1p(form["links"])
    row[MentionFeature.LOG_EXACT_LINKS.value] = log1p(form["exact_links"])
    row[MentionFeature.RED_LINK_SHARE.value] = form["red_links"] / (form["links"] + 1)
    row[MentionFeature.IS_TITLE_OR_REDIRECT.value] = is_title
    row[MentionFeature.LOG_CANDIDATES.value] = log1p(form["end"] - form["start"])
    row[MentionFeature.LOG_CONTEXT_WORDS.value] = log1p(context.word_count)
    row[MentionFeature.PERSON_PROBABILITY.value] = mention["types"][PER]
    row[MentionFeature.HAS_LONGER_FORM.value] = form["longer_form"] >= 0
    row[MentionFeature.FOLLOWS_COMMA.value] = is_after_comma(tokens, mention)
    row[MentionFeature.IS_DOTTED.value] = is_dotted(tokens, mention["start_token"])
    row[MentionFeature.IS_DOUBTFUL.value] = mention["category"] == TENTATIVE
    row[MentionFeature.HAS_PLACED_CANDIDATE.value] = has_region_match
    row[MentionFeature.PRECEDES_ABBREVIATION.value] = compute_region_key(tokens, mention) != 0
    row[MentionFeature.IS_DATELINE.value] = mention["is_dateline"]
    row[MentionFeature.IN_SCORELINE.value] = (
        classify_relation(batch, chunk, first_mention - 1) == SCORELINE
        or classify_relation(batch, chunk, first_mention) == SCORELINE
    )
    noun_index = find_modified_noun(indexes, tokens, chunk, batch.mentions[first_mention])
    if noun_index >= 0:
        is_nationality = is_nationality_context(indexes.profiles, tokens[noun_index]["word"])
        row[MentionFeature.TAKES_NATIONALITY.value] = is_nationality
    _write_word_features(indexes, tokens[mention["start_token"] : mention["end_token"]], row)


@jit_no_refcount
def _write_word_features(indexes: FeatureIndexes, tokens: Tokens, row: FeatureRow) -> None:
    word_count = lower_count = upper_count = number_count = 0
    max_idf, min_idf = 0.0, 1.0
    idf = indexes.words.idf
    for token in tokens:
        if token["key"] != 0:
            word_count += 1
            lower_count += token["shape"] == LOWER
            upper_count += token["shape"] == UPPER
            number_count += token["shape"] == NUMBER
            scaled_idf = idf[token["word"]] / (idf[-1] + 0.1) if token["word"] >= 0 else 1.0
            max_idf, min_idf = max(max_idf, scaled_idf), min(min_idf, scaled_idf)
    row[MentionFeature.IS_ONE_WORD.value] = word_count == 1
    row[MentionFeature.LOG_WORDS.value] = log1p(word_count)
    row[MentionFeature.IS_LOWER_CASE.value] = lower_count == word_count
    row[MentionFeature.IS_UPPER_CASE.value] = upper_count == word_count
    row[MentionFeature.HAS_NUMBER.value] = number_count > 0
    row[MentionFeature.HIGHEST_IDF.value] = max_idf
    row[MentionFeature.LOWEST_IDF.value] = min_idf
    last_word_index = find_last_word(tokens, 0, len(tokens))
    row[MentionFeature.HAS_LEGAL_FORM.value] = word_count > 1 and is_legal_form(
        tokens[last_word_index]
    )
    name_frequencies = indexes.variants.name_frequencies
    first_name_frequency = name_frequencies[tokens[0]["word"], LEADING] * (word_count > 1)
    row[MentionFeature.FIRST_NAME_FREQUENCY.value] = log1p(
        first_name_frequency * _NAME_FREQUENCY_SCALE
    )
    row[MentionFeature.LAST_NAME_FREQUENCY.value] = log1p(
        name_frequencies[tokens[last_word_index]["word"], TRAILING] * _NAME_FREQUENCY_SCALE
    )


@jit_no_refcount
def is_after_comma(tokens: Tokens, mention: MentionRecord) -> bool:
    """Return whether a capitalised word and a comma precede `mention`, as in "Town, Region"."""
    start = mention["start_token"]
    if tokens[start]["boundary_type"] or tokens[start - 1]["boundary_type"]:
        return False
    return bool(tokens[start - 1]["first_char"] == ord(",") and is_capitalised(tokens[start - 2]))
