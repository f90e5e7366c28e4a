"""Metonymy: the sports teams that a place, a university or a nickname may refer to."""

from namelink.candidates.variants import make_variant_key
from namelink.candidates.wiki.candidate_lists import (
    TEAM,
    TEAM_KEY_SALT,
    UNCHANGED,
    Candidates,
    SurfaceForm,
    add_candidate,
)
from namelink.candidates.wiki.embeddings import compute_cosine, compute_inverse_norm
from namelink.candidates.wiki.indexes import (
    NEIGHBOURS,
    ContainingTitles,
    FeatureIndexes,
    get_term_id,
    get_terms,
    prefetch_profile,
)
from namelink.entity_types import SCHOOL, SPORTS_TEAM
from namelink.jit import jit_no_refcount
from namelink.jit.types import Record, Vector
from namelink.kb.layout import find_range

_MAX_SCANNED_TEAMS, _MAX_TEAMS, _MAX_NEIGHBOURING_TEAMS = 16, 6, 2
_MAX_COSINE_GAP = 0.15  # below the most similar team


@jit_no_refcount
def add_teams(
    indexes: FeatureIndexes, topic: Vector, form: SurfaceForm, candidates: Candidates
) -> None:
    """Add the teams most similar to `topic`, among the most linked with the name in their title."""
    key = make_variant_key(form["key"], TEAM_KEY_SALT)
    start, end = find_range(indexes.variants.containing_table, key)
    teams = indexes.variants.containing_titles[start : min(end, start + _MAX_SCANNED_TEAMS)]
    profiles = indexes.profiles.entities
    scale = compute_inverse_norm(topic)
    max_similarity = 0.0
    remaining_capacity = _MAX_TEAMS
    if form["start"] < form["end"]:
        _add_neighbouring_teams(indexes, candidates[form["start"]]["entity"], form, candidates)
    for team in teams:
        prefetch_profile(indexes, team["entity"])
    for team in teams:
        max_similarity = max(
            max_similarity,
            compute_cosine(topic, scale, profiles[team["entity"]]["topic_embedding"]),
        )
    for rank, team in enumerate(teams):
        similarity = compute_cosine(topic, scale, profiles[team["entity"]]["topic_embedding"])
        if (
            remaining_capacity
            and similarity >= max_similarity - _MAX_COSINE_GAP
            and not _has_successor(indexes, teams[:rank], team)
        ):
            _add_team(form, candidates, team["entity"])
            remaining_capacity -= 1


@jit_no_refcount
def _has_successor(
    indexes: FeatureIndexes, higher_ranked_teams: ContainingTitles, team: Record
) -> bool:
    """Return whether the title is a higher-ranked team's plus an appositive (a defunct team)."""
    if not indexes.profiles.entities[team["entity"]]["has_qualifier"]:
        return False
    has_shared_word = False
    for other_team in higher_ranked_teams:
        rarest_word = other_team["other_words"][0]
        for word in team["other_words"]:
            has_shared_word |= word == rarest_word >= 0
    return has_shared_word


@jit_no_refcount
def _add_neighbouring_teams(
    indexes: FeatureIndexes, entity: int, form: SurfaceForm, candidates: Candidates
) -> None:
    """Add a school's teams from the link graph, since they may share no word with its name."""
    profiles, remaining_capacity = indexes.profiles.entities, _MAX_NEIGHBOURING_TEAMS
    if profiles[entity]["fine_type"] == SCHOOL:
        for term in get_terms(indexes.profiles, entity, NEIGHBOURS):
            if remaining_capacity and profiles[get_term_id(term)]["fine_type"] == SPORTS_TEAM:
                _add_team(form, candidates, get_term_id(term))
                remaining_capacity -= 1


@jit_no_refcount
def _add_team(form: SurfaceForm, candidates: Candidates, entity: int) -> None:
    row = add_candidate(form, candidates, entity, UNCHANGED, 1.0)
    if row >= 0:
        candidates[row]["variant_kinds"] |= TEAM
