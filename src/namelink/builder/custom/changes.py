"""Merging additions and removals into a KB's existing custom entities and rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from namelink.builder.custom.entity_file import CustomEntity
from namelink.builder.custom.entity_table import log_names, read_entity_table, write_entity_table
from namelink.builder.custom.rules_file import resolve_rules
from namelink.errors import InputError
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.manifest import format_table_path
from namelink.kb.rules import ANY_TITLE, RULES_TABLE, Rule, read_rules
from namelink.kb.staging import StagingKb
from namelink.kb.store import Store
from namelink.kb.tables import write_table

_RULES_SCHEMA = pa.schema({"name": pa.string(), "always": pa.bool_(), "title": pa.string()})


@dataclass(frozen=True)
class CustomChanges:
    entities: Sequence[CustomEntity] = ()
    rules: dict[Rule, str] = field(default_factory=dict)  # each with its source location
    removed_entities: Collection[str] = ()  # titles, ids or names
    removed_rules: Collection[str] = ()  # names


def apply_custom_changes(
    staging_kb: StagingKb,
    previous_kb: Store | None,
    changes: CustomChanges,
    scratch_directory: Path,
) -> None:
    """Store the custom entities and rules of `previous_kb`, with `changes` applied."""
    rules = _remove_rules(read_rules(previous_kb) if previous_kb else [], changes.removed_rules)
    must_copy_entities = (
        previous_kb
        and previous_kb.has_table(CUSTOM_TABLE)
        and not staging_kb.open().has_table(CUSTOM_TABLE)
    )
    if changes.entities or changes.removed_entities or must_copy_entities:
        entities = read_entity_table(previous_kb) if previous_kb else []
        entities = _remove_entities(entities, changes.removed_entities, rules)
        renamed_titles = _store_entities(
            staging_kb, _merge_entities(entities, changes.entities), scratch_directory
        )
        rules = [rule._replace(title=renamed_titles.get(rule.title, rule.title)) for rule in rules]
    if rules or changes.rules or changes.removed_rules:
        _store_rules(staging_kb, rules, changes.rules, scratch_directory)


def _remove_rules(rules: list[Rule], names: Collection[str]) -> list[Rule]:
    for name in names:
        # Fall back to a case-insensitive match only if there is no exact match.
        removed_rules = {rule for rule in rules if rule.name == name} or {
            rule for rule in rules if rule.name.casefold() == name.casefold()
        }
        if not removed_rules:
            raise InputError(f"There is no rule for {name!r}. `namelink info` lists the rules.")
        rules = [rule for rule in rules if rule not in removed_rules]
    return rules


def _remove_entities(
    entities: list[CustomEntity], keys: Collection[str], rules: list[Rule]
) -> list[CustomEntity]:
    key_set, titles_by_key = set(keys), defaultdict(list)
    for entity in entities:
        for key in {entity.title, entity.entity_id, entity.name} & key_set:
            titles_by_key[key].append(entity.title)
    removed_titles = set()
    for key in keys:
        matching_titles = [key] if key in titles_by_key[key] else titles_by_key[key]
        if len(matching_titles) != 1:
            raise InputError(
                f"{key!r} is the id or name of {len(matching_titles) or 'none'} of the custom "
                "entities. Specify the title that `namelink lookup` shows."
            )
        removed_titles.add(matching_titles[0])
    if rule := next((rule for rule in rules if rule.title in removed_titles), None):
        raise InputError(
            f"A rule says that {rule}, so that entity is still needed. "
            f"Also pass --remove-rule {rule.name!r}."
        )
    return [entity for entity in entities if entity.title not in removed_titles]


def _merge_entities(
    existing_entities: list[CustomEntity], new_entities: Sequence[CustomEntity]
) -> list[CustomEntity]:
    """Merge by name: a new entity replaces an existing one unless their ids differ."""
    entities_by_name: defaultdict[str, list[CustomEntity]] = defaultdict(list)
    for entity in existing_entities:
        entities_by_name[entity.name].append(entity)
    merged_entities, replaced_names = [], []
    for entity in new_entities:
        if replaced_entity := _find_replaced_entity(entity, entities_by_name.get(entity.name, [])):
            entities_by_name[entity.name].remove(replaced_entity)
            replaced_names.append(entity.name)
            merged_entities.append(
                entity._replace(
                    title=replaced_entity.title,
                    entity_id=entity.entity_id or replaced_entity.entity_id,
                )
            )
        else:
            merged_entities.append(entity)
    log_names("Replacing the earlier entities named", replaced_names)
    merged_entities = [
        entity for group in entities_by_name.values() for entity in group
    ] + merged_entities
    id_counts = Counter(entity.entity_id for entity in merged_entities if entity.entity_id)
    log_names(
        "Several entities are kept under each of the ids",
        (entity_id for entity_id, use_count in id_counts.items() if use_count > 1),
    )
    return merged_entities


def _find_replaced_entity(
    new_entity: CustomEntity, candidates: list[CustomEntity]
) -> CustomEntity | None:
    """Return the only candidate with the same id, or else URL, or else no conflicting id."""
    if not candidates:
        return None
    id_matches = [
        entity
        for entity in candidates
        if new_entity.entity_id and entity.entity_id == new_entity.entity_id
    ]
    compatible_entities = [
        entity for entity in candidates if not (new_entity.entity_id and entity.entity_id)
    ]
    url_matches = [entity for entity in compatible_entities if entity.url == new_entity.url]
    return next(
        (
            matches[0]
            for matches in (id_matches, url_matches, compatible_entities)
            if len(matches) == 1
        ),
        None,
    )


def _store_entities(
    staging_kb: StagingKb, entities: list[CustomEntity], scratch_directory: Path
) -> dict[str, str]:
    staging_kb.remove_table(CUSTOM_TABLE)
    if not entities:
        return {}
    renamed_titles = write_entity_table(
        staging_kb.open(), entities, scratch_directory / CUSTOM_TABLE
    )
    staging_kb.put_file(format_table_path(CUSTOM_TABLE), scratch_directory / CUSTOM_TABLE)
    staging_kb.update_counts(**{CUSTOM_TABLE: len(entities)})
    return renamed_titles


def _store_rules(
    staging_kb: StagingKb,
    existing_rules: list[Rule],
    rule_locations: dict[Rule, str],
    scratch_directory: Path,
) -> None:
    """Store the rules. A new rule replaces any existing rules that it contradicts."""
    kb = staging_kb.open()
    new_rules_by_name: defaultdict[str, list[Rule]] = defaultdict(list)
    for rule in resolve_rules(kb, rule_locations):
        new_rules_by_name[rule.name].append(rule)
    overridden_rules = {
        rule
        for rule in existing_rules
        if any(map(rule.contradicts, new_rules_by_name.get(rule.name, ())))
    }
    log_names("Replacing the earlier rules", sorted(overridden_rules))
    retained_rules = {*existing_rules} - overridden_rules
    dangling_rules = (
        rule
        for rule in sorted(retained_rules)
        if rule.title != ANY_TITLE and not kb.find_entity(rule.title)
    )
    log_names(
        "The wiki no longer has the titles of these rules, so they decide nothing:", dangling_rules
    )
    staging_kb.remove_table(RULES_TABLE)
    if rules := sorted(retained_rules.union(*new_rules_by_name.values())):
        table = pa.Table.from_pylist([rule._asdict() for rule in rules], _RULES_SCHEMA)
        write_table(scratch_directory / RULES_TABLE, _RULES_SCHEMA, [table])
        staging_kb.put_file(format_table_path(RULES_TABLE), scratch_directory / RULES_TABLE)
        staging_kb.update_counts(**{RULES_TABLE: len(rules)})
