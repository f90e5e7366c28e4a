"""Explanations for links that a custom entity or a rule decided."""

from collections.abc import Sequence

import numpy as np

from namelink.candidates.custom.layout import CustomProfiles, RuleIndex
from namelink.jit.types import EntityIds, Ranges
from namelink.kb.labels import EntityLabels
from namelink.mentions.batch import Batch
from namelink.records import Explanation

_MAX_EVIDENCE_COUNT = 5


def explain_custom_entities(
    profiles: CustomProfiles,
    labels: EntityLabels,
    batch: Batch,
    best_entities: EntityIds,
    explanations: Sequence[Explanation],
) -> list[Explanation]:
    """Return `explanations`, replaced for each mention whose best entity is a custom one.

    The replacement lists the entity's related entities and terms that occur in the document.
    """
    results = list(explanations)
    cache: dict[tuple[int, int], Explanation] = {}
    for row in np.flatnonzero(best_entities >= profiles.first_id[0]).tolist():
        key = int(np.searchsorted(batch.mention_bounds, row, "right")) - 1, int(best_entities[row])
        if key not in cache:
            cache[key] = _explain_entity(profiles, labels, batch, best_entities, key[0], row)
        results[row] = cache[key]
    return results


def explain_rules(
    rules: RuleIndex, rule_ranges: Ranges, explanations: Sequence[Explanation]
) -> list[Explanation]:
    """Return `explanations`, replaced by the text of the rules wherever any applied.

    The method's explanation is discarded there, because it may concern another entity.
    """
    results = list(explanations)
    for row in np.flatnonzero(rule_ranges[:, 1] > rule_ranges[:, 0]).tolist():
        rule_indexes = rules.gazetteer.aliases["owner_index"][slice(*rule_ranges[row])]
        results[row] = Explanation(rule="; ".join(map(rules.descriptions.get_string, rule_indexes)))
    return results


def _explain_entity(
    profiles: CustomProfiles,
    labels: EntityLabels,
    batch: Batch,
    best_entities: EntityIds,
    document_index: int,
    row: int,
) -> Explanation:
    custom_index, mention = best_entities[row] - profiles.first_id[0], batch.mentions[row]
    related_ids = profiles.related.get_row(custom_index)
    linked_ids = related_ids[
        np.isin(
            related_ids,
            best_entities[slice(*batch.mention_bounds[document_index : document_index + 2])],
        )
    ]
    tokens = batch.tokens[slice(*batch.token_bounds[document_index : document_index + 2])]
    keys = profiles.terms.get_row(custom_index)["key"]
    is_in_name = np.isin(keys, batch.tokens["key"][mention["start_token"] : mention["end_token"]])
    keys = keys[np.isin(keys, tokens["key"]) & ~is_in_name][:_MAX_EVIDENCE_COUNT]
    term_tokens = (tokens[np.argmax(tokens["key"] == key)] for key in keys)
    words = (str(batch.text[word["start"] : word["end"]].data, "utf-32-le") for word in term_tokens)
    titles = (
        label.title or "" for label in labels.get_labels(linked_ids[:_MAX_EVIDENCE_COUNT].tolist())
    )
    return Explanation(contexts=tuple(titles), words=tuple(word.lower() for word in words))
