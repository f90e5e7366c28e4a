"""Features of the alias that produced a candidate: commonness, sources and rewrites."""

from enum import auto

from namelink.candidates.variants import (
    ABBREVIATED,
    INFLECTED,
    INITIALS,
    INVERTED,
    MIDDLE_DROPPED,
    REORDERED,
    RESPELLED,
    SHORTENED,
    SURNAME,
)
from namelink.candidates.wiki.candidate_lists import (
    COMPLETED,
    CONTAINING,
    EXPANDED,
    TEAM,
    TOWN_OR_REGION,
    UNCHANGED,
    SurfaceForm,
    WikiCandidate,
)
from namelink.jit import jit_no_refcount
from namelink.kb.layout import DISAMBIGUATION, REDIRECT, SHORT_TITLE, TITLE
from namelink.ranking.auto.features.group import FeatureGroup, FeatureRow, log1p


class AliasFeature(FeatureGroup):
    LOG_LINKS = auto()
    # the prior: the fraction of the alias's links that target the entity
    COMMONNESS = auto()
    LOG_EXACT_LINKS = auto()
    EXACT_COMMONNESS = auto()
    LOG_TOTAL_LINKS = auto()
    LOWER_CASE_SHARE = auto()
    IS_TITLE = auto()
    IS_REDIRECT = auto()
    IS_SHORT_TITLE = auto()
    IS_DISAMBIGUATION_ENTRY = auto()
    IS_EXACT_TITLE_OR_REDIRECT = auto()
    IS_EXACT_ALIAS = auto()
    REWRITE_RELIABILITY = auto()
    IS_ALIAS = auto()
    FROM_LONGER_FORM = auto()
    LOG_PROSE_LINKS = auto()
    PROSE_COMMONNESS = auto()
    PROSE_SHARE = auto()  # the fraction of its links that are in running text
    DROPPED_WEIGHT = auto()  # the fraction of the name's squared idf that the rewrite removed
    REWRITE_UNCHANGED = auto()
    REWRITE_WORDS_DROPPED = auto()
    REWRITE_INFLECTED = auto()
    REWRITE_MIDDLE_DROPPED = auto()
    REWRITE_EXPANDED = auto()
    REWRITE_INVERTED = auto()
    VARIANT_SURNAME = auto()
    VARIANT_SHORTENED = auto()
    VARIANT_INITIALS = auto()
    VARIANT_ABBREVIATED = auto()
    VARIANT_REORDERED = auto()
    VARIANT_RESPELLED = auto()
    VARIANT_CONTAINING = auto()
    VARIANT_COMPLETED = auto()  # the containing title's other words occur in the chunk
    VARIANT_TEAM = auto()
    VARIANT_PLACED = auto()  # from a town and region pair


@jit_no_refcount
def write_alias_features(form: SurfaceForm, candidate: WikiCandidate, row: FeatureRow) -> None:
    link_count = candidate["links"]
    exact_link_count = candidate["exact_links"]
    prose_link_count = candidate["prose_links"]
    sources, exact_sources = candidate["sources"], candidate["exact_sources"]
    row[AliasFeature.LOG_LINKS.value] = log1p(link_count)
    row[AliasFeature.COMMONNESS.value] = link_count / (candidate["alias_links"] + 0.5)
    row[AliasFeature.LOG_EXACT_LINKS.value] = log1p(exact_link_count)
    row[AliasFeature.EXACT_COMMONNESS.value] = exact_link_count / (form["exact_links"] + 0.5)
    row[AliasFeature.LOG_TOTAL_LINKS.value] = log1p(candidate["alias_links"])
    row[AliasFeature.LOWER_CASE_SHARE.value] = candidate["lower_case_links"] / (link_count + 0.5)
    row[AliasFeature.IS_TITLE.value] = sources & TITLE != 0
    row[AliasFeature.IS_REDIRECT.value] = sources & REDIRECT != 0
    row[AliasFeature.IS_SHORT_TITLE.value] = sources & SHORT_TITLE != 0
    row[AliasFeature.IS_DISAMBIGUATION_ENTRY.value] = sources & DISAMBIGUATION != 0
    row[AliasFeature.IS_EXACT_TITLE_OR_REDIRECT.value] = exact_sources & (TITLE | REDIRECT) != 0
    row[AliasFeature.IS_EXACT_ALIAS.value] = exact_sources != 0
    row[AliasFeature.IS_ALIAS.value] = sources != 0
    row[AliasFeature.LOG_PROSE_LINKS.value] = log1p(prose_link_count)
    row[AliasFeature.PROSE_COMMONNESS.value] = prose_link_count / (form["prose_links"] + 0.5)
    row[AliasFeature.PROSE_SHARE.value] = (prose_link_count + 0.5) / (link_count + 1)
    _write_rewrite_features(candidate, row)


@jit_no_refcount
def _write_rewrite_features(candidate: WikiCandidate, row: FeatureRow) -> None:
    rewrite_kind, variant_kinds = candidate["rewrite_kind"], candidate["variant_kinds"]
    row[AliasFeature.REWRITE_RELIABILITY.value] = candidate["reliability"]
    row[AliasFeature.FROM_LONGER_FORM.value] = candidate["from_longer_form"]
    row[AliasFeature.DROPPED_WEIGHT.value] = candidate["dropped_weight"]
    row[AliasFeature.REWRITE_UNCHANGED.value] = rewrite_kind == UNCHANGED
    row[AliasFeature.REWRITE_WORDS_DROPPED.value] = rewrite_kind == SHORTENED
    row[AliasFeature.REWRITE_INFLECTED.value] = rewrite_kind == INFLECTED
    row[AliasFeature.REWRITE_MIDDLE_DROPPED.value] = rewrite_kind == MIDDLE_DROPPED
    row[AliasFeature.REWRITE_EXPANDED.value] = rewrite_kind == EXPANDED
    row[AliasFeature.REWRITE_INVERTED.value] = rewrite_kind == INVERTED
    row[AliasFeature.VARIANT_SURNAME.value] = variant_kinds & SURNAME != 0
    row[AliasFeature.VARIANT_SHORTENED.value] = variant_kinds & SHORTENED != 0
    row[AliasFeature.VARIANT_INITIALS.value] = variant_kinds & INITIALS != 0
    row[AliasFeature.VARIANT_ABBREVIATED.value] = variant_kinds & ABBREVIATED != 0
    row[AliasFeature.VARIANT_REORDERED.value] = variant_kinds & REORDERED != 0
    row[AliasFeature.VARIANT_RESPELLED.value] = variant_kinds & RESPELLED != 0
    row[AliasFeature.VARIANT_CONTAINING.value] = variant_kinds & CONTAINING != 0
    row[AliasFeature.VARIANT_COMPLETED.value] = variant_kinds & COMPLETED != 0
    row[AliasFeature.VARIANT_TEAM.value] = variant_kinds & TEAM != 0
    row[AliasFeature.VARIANT_PLACED.value] = variant_kinds & TOWN_OR_REGION != 0
