"""The three lookups that add to a candidate list: aliases, variants and containing titles."""

from typing import NamedTuple

from namelink.candidates.variants import make_variant_key
from namelink.candidates.wiki.bags import Bag, has_item
from namelink.candidates.wiki.candidate_lists import (
    COMPLETED,
    CONTAINING,
    UNCHANGED,
    Candidates,
    SurfaceForm,
    WikiCandidate,
    add_candidate,
    retain_candidates,
)
from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.jit import jit_no_refcount
from namelink.jit.bits import count_trailing_zeros
from namelink.kb.layout import NO_ENTITY, REDIRECT, SHORT_TITLE, TITLE, NameSense, find_range

MAX_CANDIDATES_PER_REWRITE, _MAX_VARIANTS_IF_ATTESTED = 4, 3
MIN_ATTESTED_LINKS = 30  # a name with this many links needs no rewrites
_MAX_SENSES, _MAX_COMPLETED_TITLES = 20, 5
_MAX_SCANNED_SENSES = 128
_MIN_COMMONNESS = 0.004


class Rewrite(NamedTuple):
    """A lookup key, and how it was derived from the surface form."""

    key: int
    kind: int
    reliability: float


@jit_no_refcount
def add_senses(
    indexes: FeatureIndexes,
    rewrite: Rewrite,
    spelling_key: int,
    form: SurfaceForm,
    candidates: Candidates,
) -> None:
    """Add the senses of the alias `rewrite.key`, with their link counts.

    `spelling_key` is the short form key of the mention's exact spelling.
    """
    start, end = find_range(indexes.names.table, rewrite.key)
    is_unchanged, first_new_row = rewrite.kind == UNCHANGED, form["end"]
    capacity = _MAX_SENSES if is_unchanged else MAX_CANDIDATES_PER_REWRITE
    entity, row, total_links = NO_ENTITY, -1, 0.0
    for sense in indexes.names.senses[start : min(end, start + _MAX_SCANNED_SENSES)]:
        is_exact = is_unchanged and sense["form_key"] == spelling_key
        prose_links = sense["links"] * (sense["prose_share"] / 255) * is_unchanged
        total_links += sense["links"]
        form["prose_links"] += prose_links
        form["exact_links"] += sense["links"] * is_exact
        if sense["entity"] == NO_ENTITY:
            form["red_links"] += sense["links"] * is_unchanged
            continue
        if sense["entity"] != entity:
            entity, row = sense["entity"], -1
            if form["end"] - first_new_row < capacity:
                row = add_candidate(form, candidates, entity, rewrite.kind, rewrite.reliability)
        if row >= first_new_row:
            _add_link_counts(candidates[row], sense, is_exact, prose_links)
    for candidate in candidates[first_new_row : form["end"]]:
        candidate["alias_links"] = total_links
    if is_unchanged:
        form["links"] = total_links
        _drop_rare_senses(form, candidates)


@jit_no_refcount
def _drop_rare_senses(form: SurfaceForm, candidates: Candidates) -> None:
    """Remove rare senses unless their title matches. Context lookups may add them again."""
    retain_mask = 0
    for index, candidate in enumerate(candidates[form["start"] : form["end"]]):
        has_matching_title = candidate["sources"] & (TITLE | REDIRECT) != 0
        has_matching_title |= (
            candidate["exact_sources"] & SHORT_TITLE != 0 and candidate["links"] > 0
        )
        is_common = candidate["links"] + 0.5 >= _MIN_COMMONNESS * form["links"]
        retain_mask |= (has_matching_title or is_common) << index
    retain_candidates(form, candidates, retain_mask)


@jit_no_refcount
def _add_link_counts(
    candidate: WikiCandidate, sense: NameSense, is_exact: bool, prose_links: float
) -> None:
    candidate["links"] += sense["links"]
    candidate["exact_links"] += sense["links"] * is_exact
    candidate["lower_case_links"] += sense["links"] * sense["is_lower_case"]
    candidate["prose_links"] += prose_links
    candidate["sources"] |= sense["sources"]
    candidate["exact_sources"] |= sense["sources"] * is_exact


@jit_no_refcount
def add_variants(
    indexes: FeatureIndexes,
    rewrite: Rewrite,
    variant_kinds: int,
    form: SurfaceForm,
    candidates: Candidates,
) -> None:
    """Add the entities with a title variant that has `rewrite.key` and one of `variant_kinds`."""
    while variant_kinds and rewrite.key != 0:
        variant_kind = 1 << count_trailing_zeros(variant_kinds)
        variant_kinds = variant_kinds & variant_kinds - 1
        start, end = find_range(indexes.variants.table, make_variant_key(rewrite.key, variant_kind))
        if rewrite.kind != UNCHANGED:
            end = min(end, start + MAX_CANDIDATES_PER_REWRITE)
        elif form["prose_links"] >= MIN_ATTESTED_LINKS:
            end = min(end, start + _MAX_VARIANTS_IF_ATTESTED)
        for entity in indexes.variants.entities[start:end]:
            row = add_candidate(form, candidates, entity, rewrite.kind, rewrite.reliability)
            if row >= 0:
                candidates[row]["variant_kinds"] |= variant_kind


@jit_no_refcount
def add_containing_titles(
    indexes: FeatureIndexes,
    rewrite: Rewrite,
    top_title_count: int,
    words: Bag,
    form: SurfaceForm,
    candidates: Candidates,
) -> None:
    """Add titles that contain `rewrite.key`.

    These are the `top_title_count` most linked ones, and those whose other words are in `words`.
    """
    start, end = find_range(indexes.variants.containing_table, rewrite.key)
    remaining_capacity = _MAX_COMPLETED_TITLES
    for rank, title in enumerate(indexes.variants.containing_titles[start:end]):
        word_count = match_count = 0
        for word in title["other_words"]:
            word_count += word >= 0
            match_count += word >= 0 and has_item(words, word)
        is_completed = remaining_capacity > 0 and (
            match_count == word_count > 0 or match_count == 2
        )
        if is_completed or rank < top_title_count:
            row = add_candidate(
                form, candidates, title["entity"], rewrite.kind, rewrite.reliability
            )
            if row >= 0:
                candidates[row]["variant_kinds"] |= CONTAINING | COMPLETED * is_completed
                remaining_capacity -= is_completed
