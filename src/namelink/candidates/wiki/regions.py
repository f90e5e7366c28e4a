"""Toponym resolution by containment: disambiguates a town by the region name that follows it."""

from namelink.candidates.wiki.candidate_lists import (
    TOWN_OR_REGION,
    UNCHANGED,
    Candidates,
    SurfaceForm,
    WikiCandidate,
    add_candidate,
)
from namelink.candidates.wiki.indexes import NEIGHBOURS, FeatureIndexes, get_term_id, get_terms
from namelink.entity_types import LOC
from namelink.jit import jit_no_refcount
from namelink.jit.hashing import extend_hash
from namelink.jit.types import to_int64
from namelink.kb.layout import NO_ENTITY, REDIRECT, find_range
from namelink.mentions.batch import Batch
from namelink.mentions.locations import is_location_pair, is_region_abbreviation
from namelink.text.keys import compute_name_key
from namelink.text.tokens import LOWER, UPPER, Tokens

_MIN_SOLE_CANDIDATE_LINKS = 8.0
_MAX_SCANNED_NEIGHBOURS = 8
_MAX_SHORT_WORD_LENGTH = 3  # a lower-case token this short is a common word, such as "on"


@jit_no_refcount
def add_town_or_region(
    indexes: FeatureIndexes, batch: Batch, form: SurfaceForm, candidates: Candidates
) -> bool:
    """Add or flag the candidate that `form` refers to as part of a town and region pair.

    Return True if that resolves the mention, in which case all other candidates are removed. A
    region abbreviation resolves it, and so does a pair that is an alias, unless it may be part of a
    list.
    """
    mention_index = to_int64(form["antecedent"])
    start, end = _find_region_span(batch, mention_index)
    entity, _, is_alias = _resolve_town_and_region(indexes, batch, mention_index, start, end)
    if entity == NO_ENTITY and mention_index > 0:
        start, end = _find_region_span(batch, mention_index - 1)
        if start == batch.mentions[mention_index]["start_token"]:
            entity = _resolve_town_and_region(indexes, batch, mention_index - 1, start, end)[1]
    candidate_index = (
        -1 if entity == NO_ENTITY else add_candidate(form, candidates, entity, UNCHANGED, 1.0)
    )
    if candidate_index < 0:
        return False
    candidates[candidate_index]["variant_kinds"] |= TOWN_OR_REGION
    is_resolved = _is_postal_code(batch.tokens, start) or batch.tokens[end - 1]["key"] == 0
    is_resolved |= is_alias and is_location_pair(batch.tokens, batch.mentions, mention_index)
    if is_resolved:
        candidates[form["start"]] = candidates[candidate_index]
        _set_sole_candidate(form, candidates[form["start"]])
    return bool(is_resolved)


@jit_no_refcount
def _set_sole_candidate(form: SurfaceForm, candidate: WikiCandidate) -> None:
    """Make `candidate` the only sense of `form`, with link counts to match."""
    link_count = max(candidate["links"], _MIN_SOLE_CANDIDATE_LINKS)
    candidate["links"] = candidate["exact_links"] = candidate["prose_links"] = link_count
    form["links"] = form["exact_links"] = form["prose_links"] = candidate["alias_links"] = (
        link_count
    )
    candidate["sources"] = candidate["exact_sources"] = candidate["sources"] | REDIRECT
    form["end"], form["red_links"] = form["start"] + 1, 0


@jit_no_refcount
def _find_region_span(batch: Batch, mention_index: int) -> tuple[int, int]:
    """Return the token range of a possible region: "Portland, Maine", "Portland ME"."""
    tokens, mention = batch.tokens, batch.mentions[mention_index]
    start = to_int64(mention["end_token"])
    if start - mention["start_token"] > 1 and _is_postal_code(tokens, start - 1):
        return start - 1, start
    if start + 1 < len(tokens) and tokens[start]["first_char"] in (ord(","), ord("(")):
        start += not tokens[start]["boundary_type"]
    elif start == len(tokens) or not _is_postal_code(tokens, start):
        return start, start
    token = tokens[start]
    if token["boundary_type"] or token["key"] == 0:
        return start, start
    if token["end"] - token["start"] <= _MAX_SHORT_WORD_LENGTH and (
        token["shape"] == LOWER or (token["shape"] == UPPER and not _is_postal_code(tokens, start))
    ):
        return start, start
    if (
        mention_index + 1 < len(batch.mentions)
        and batch.mentions[mention_index + 1]["start_token"] == start
    ):
        return start, to_int64(batch.mentions[mention_index + 1]["end_token"])
    return start, start + is_region_abbreviation(tokens, start)


@jit_no_refcount
def _is_postal_code(tokens: Tokens, token_index: int) -> bool:
    return bool(
        tokens[token_index]["shape"] == UPPER and is_region_abbreviation(tokens, token_index)
    )


@jit_no_refcount
def _resolve_town_and_region(
    indexes: FeatureIndexes, batch: Batch, mention_index: int, start: int, end: int
) -> tuple[int, int, bool]:
    """Return (town, region, is_alias) for a mention and the region name `tokens[start:end]`.

    Either the pair is an alias, or the region must be a neighbour of the mention's top sense.
    Otherwise both entities are NO_ENTITY.
    """
    variants, mention = indexes.variants, batch.mentions[mention_index]
    if start == end:
        return NO_ENTITY, NO_ENTITY, False
    region_start, region_end = find_range(
        variants.region_table, compute_name_key(batch.tokens, start, end)
    )
    key = compute_name_key(
        batch.tokens, to_int64(mention["start_token"]), min(start, mention["end_token"])
    )
    for region in variants.regions[region_start:region_end]:
        town = _find_top_location(indexes, extend_hash(key, region["factor"], region["key"]))
        is_alias = town != NO_ENTITY and town != region["entity"]
        if not is_alias:
            town = _find_top_location(indexes, key)
            if town == NO_ENTITY or not _has_neighbour(indexes, town, region["entity"]):
                continue
        return town, to_int64(region["entity"]), is_alias
    return NO_ENTITY, NO_ENTITY, False


@jit_no_refcount
def _find_top_location(indexes: FeatureIndexes, key: int) -> int:
    """Return the top sense of `key` if it is a location, else NO_ENTITY."""
    start, end = find_range(indexes.names.table, key)
    entity = to_int64(indexes.names.senses[start]["entity"]) if start < end else NO_ENTITY
    is_location = entity != NO_ENTITY and indexes.profiles.entities[entity]["type"] == LOC
    return entity if is_location else NO_ENTITY


@jit_no_refcount
def _has_neighbour(indexes: FeatureIndexes, entity: int, neighbour: int) -> bool:
    is_neighbour = False
    for term in get_terms(indexes.profiles, entity, NEIGHBOURS)[:_MAX_SCANNED_NEIGHBOURS]:
        is_neighbour |= get_term_id(term) == neighbour
    return is_neighbour
