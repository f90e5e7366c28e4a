"""Fills the candidate lists: first the senses of each surface form, then those of its rewrites."""

from namelink.candidates.variants import (
    ABBREVIATED,
    CODED_KINDS,
    GIVEN_NAME,
    INITIALS,
    RESPELLED,
    SHORTENED,
    SURNAME,
    WIKI_MENTION_KINDS,
    WIKI_TITLE_KINDS,
    VariantOptions,
    Variants,
    make_variant_key,
    write_variants,
)
from namelink.candidates.wiki.bags import Bag
from namelink.candidates.wiki.candidate_lists import (
    EXPANDED,
    TEAM_KEY_SALT,
    UNCHANGED,
    Candidates,
    SurfaceForm,
    SurfaceForms,
    add_candidate,
    retain_candidates,
)
from namelink.candidates.wiki.indexes import FeatureIndexes, prefetch_profile
from namelink.candidates.wiki.lookups import (
    MAX_CANDIDATES_PER_REWRITE,
    MIN_ATTESTED_LINKS,
    Rewrite,
    add_containing_titles,
    add_senses,
    add_variants,
)
from namelink.candidates.wiki.regions import add_town_or_region
from namelink.candidates.wiki.shortened_names import add_shortened_senses
from namelink.candidates.wiki.teams import add_teams
from namelink.candidates.words import is_dotted
from namelink.entity_types import ORG, PER
from namelink.jit import jit_no_refcount
from namelink.jit.hashing import HashTable, find_value, intern_key, prefetch_slot
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import Vector, to_int64
from namelink.kb.layout import find_range, truncate_form_key
from namelink.mentions.batch import COMPANY, Batch, MentionRecord
from namelink.text.keys import compute_form_key, compute_name_key
from namelink.text.tokens import LOWER, UPPER, Tokens

MAX_SHORT_FORM_TOKENS = 3
_MAX_LONGER_FORM_CANDIDATES = 2
_MIN_PERSON_PROBABILITY = 0.02
_TITLE_PHRASE_KINDS = WIKI_TITLE_KINDS & ~(CODED_KINDS | GIVEN_NAME)
_MAX_DROPPED_WORDS = 3  # at each end


@jit_no_refcount
def generate_candidates(
    indexes: FeatureIndexes,
    batch: Batch,
    words: Bag,
    topic: Vector,
    include_teams: bool,
    forms: SurfaceForms,
    longer_forms: HashTable,
    variant_buffer: Variants,
    candidates: Candidates,
) -> int:
    """Write each form's candidate list into `candidates`, and return their total length.

    Long forms are processed first, so that a prefix or suffix of one can share its candidates.
    `longer_forms`, initially empty, maps those prefixes and suffixes to the form's index.
    `variant_buffer` is workspace for one form's variants.
    """
    _prefetch_senses(indexes, forms)
    candidate_count = 0
    for token_count in range(MAX_SHORT_FORM_TOKENS + 1, 0, -1):
        for form_index, form in enumerate(forms):
            mention = batch.mentions[form["antecedent"]]
            start, end = mention["start_token"], mention["end_token"]
            if min(max(end - start, 1), MAX_SHORT_FORM_TOKENS + 1) != token_count:
                continue
            form["start"], form["end"], form["longer_form"] = candidate_count, candidate_count, -1
            if form["key"] != 0 and not _look_up_form(
                indexes, batch, words, mention, variant_buffer, form, candidates
            ):
                if include_teams:
                    add_teams(indexes, topic, form, candidates)
                form["longer_form"] = find_value(longer_forms, form["key"])
            if form["longer_form"] >= 0:
                _add_from_longer_form(forms[form["longer_form"]], form, candidates)
            if mention["category"] == COMPANY:
                _retain_companies(indexes, form, candidates)
            candidate_count = form["end"]
            for candidate in candidates[form["start"] : candidate_count]:
                prefetch_profile(indexes, candidate["entity"])
            for affix_length in range(1, min(end - start, MAX_SHORT_FORM_TOKENS + 1)):
                intern_key(
                    longer_forms,
                    compute_name_key(batch.tokens, start, start + affix_length),
                    form_index,
                )
                intern_key(
                    longer_forms,
                    compute_name_key(batch.tokens, end - affix_length, end),
                    form_index,
                )
    return candidate_count


@jit_no_refcount
def prefetch_lookups(indexes: FeatureIndexes, forms: SurfaceForms) -> None:
    """Prefetch the forms' hash table slots. Call it well before `generate_candidates`."""
    names, variants = indexes.names, indexes.variants
    for form in forms:
        prefetch_slot(names.table, form["key"])
        prefetch_slot(variants.containing_table, form["key"])
        prefetch_slot(variants.table, make_variant_key(form["key"], SURNAME))
        prefetch_slot(variants.table, make_variant_key(form["key"], SHORTENED))
        prefetch_slot(variants.containing_table, make_variant_key(form["key"], TEAM_KEY_SALT))


@jit_no_refcount
def _prefetch_senses(indexes: FeatureIndexes, forms: SurfaceForms) -> None:
    names, variants = indexes.names, indexes.variants
    for form in forms:
        prefetch_bytes(names.senses, find_range(names.table, form["key"])[0], 128)
        first_title = find_range(variants.containing_table, form["key"])[0]
        prefetch_bytes(variants.containing_titles, first_title, 128)


@jit_no_refcount
def _look_up_form(
    indexes: FeatureIndexes,
    batch: Batch,
    words: Bag,
    mention: MentionRecord,
    variant_buffer: Variants,
    form: SurfaceForm,
    candidates: Candidates,
) -> bool:
    """Add the candidates of `form`. Return True if it is resolved and must get no more."""
    rewrite = Rewrite(form["key"], UNCHANGED, 1.0)
    spelling_key = truncate_form_key(
        compute_form_key(batch.tokens, mention["start_token"], mention["end_token"])
    )
    add_senses(indexes, rewrite, spelling_key, form, candidates)
    if add_town_or_region(indexes, batch, form, candidates):
        return True
    is_attested = form["links"] >= MIN_ATTESTED_LINKS
    # Tables use their own abbreviations, and editors seldom link a bare surname.
    if not is_attested or form["exact_links"] == 0 or 3 * form["prose_links"] < MIN_ATTESTED_LINKS:
        add_variants(
            indexes, rewrite, _select_variant_kinds(batch.tokens, mention), form, candidates
        )
    elif mention["types"][PER] > _MIN_PERSON_PROBABILITY:
        add_variants(indexes, rewrite, to_int64(SURNAME), form, candidates)
    top_title_count = 0 if is_attested else MAX_CANDIDATES_PER_REWRITE
    add_containing_titles(indexes, rewrite, top_title_count, words, form, candidates)
    if not is_attested:
        _look_up_rewrites(indexes, batch, words, mention, variant_buffer, form, candidates)
    return False


@jit_no_refcount
def _look_up_rewrites(
    indexes: FeatureIndexes,
    batch: Batch,
    words: Bag,
    mention: MentionRecord,
    variant_buffer: Variants,
    form: SurfaceForm,
    candidates: Candidates,
) -> None:
    tokens = batch.tokens[mention["start_token"] : mention["end_token"]]
    variant_index, is_person = indexes.variants, mention["types"][PER] > 0.5
    options = VariantOptions(
        variant_index.affixes,
        variant_index.drop_reliabilities,
        _MAX_DROPPED_WORDS,
        _MAX_DROPPED_WORDS,
        0.0,
    )
    variant_kinds = WIKI_MENTION_KINDS & ~RESPELLED if form["links"] else WIKI_MENTION_KINDS
    variants = variant_buffer[
        : write_variants(batch.text, tokens, variant_kinds, options, variant_buffer)
    ]
    for variant in variants:
        if variant["kind"] & CODED_KINDS:
            prefetch_slot(variant_index.table, make_variant_key(variant["key"], variant["kind"]))
        else:
            prefetch_slot(indexes.names.table, variant["key"])
    for variant in variants:
        key, variant_kind = variant["key"], to_int64(variant["kind"])
        if variant_kind & CODED_KINDS:
            add_variants(indexes, Rewrite(key, UNCHANGED, 1.0), variant_kind, form, candidates)
        elif variant_kind == SHORTENED:
            add_shortened_senses(indexes, tokens, variant, is_person, words, form, candidates)
        else:
            add_senses(indexes, Rewrite(key, variant_kind, 1.0), 0, form, candidates)


@jit_no_refcount
def _add_from_longer_form(
    longer_form: SurfaceForm, form: SurfaceForm, candidates: Candidates
) -> None:
    for candidate in candidates[longer_form["start"] : longer_form["end"]][
        :_MAX_LONGER_FORM_CANDIDATES
    ]:
        row = add_candidate(form, candidates, candidate["entity"], EXPANDED, 1.0)
        if row >= 0:
            candidates[row]["from_longer_form"] = True


@jit_no_refcount
def _retain_companies(indexes: FeatureIndexes, form: SurfaceForm, candidates: Candidates) -> None:
    retain_mask = 0
    for index, candidate in enumerate(candidates[form["start"] : form["end"]]):
        is_organisation = indexes.profiles.entities[candidate["entity"]]["type"] == ORG
        retain_mask |= (
            is_organisation or indexes.variants.is_company[candidate["entity"]]
        ) << index
    retain_candidates(form, candidates, retain_mask)


@jit_no_refcount
def _select_variant_kinds(tokens: Tokens, mention: MentionRecord) -> int:
    """Return the kinds of title variant that `mention` may match.

    Initials need capitals or periods, and an abbreviation needs a period or only a few letters.
    """
    shape = tokens[mention["start_token"]]["shape"]
    is_short = mention["end"] - mention["start"] <= 5
    has_period = is_dotted(tokens, mention["start_token"])
    may_be_initials = has_period or shape == UPPER or (is_short and shape == LOWER)
    return int(
        _TITLE_PHRASE_KINDS | INITIALS * may_be_initials | ABBREVIATED * (has_period or is_short)
    )
