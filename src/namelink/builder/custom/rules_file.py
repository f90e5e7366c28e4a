"""Parsing rule files, and resolving their titles against a KB."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from namelink.builder.custom.entity_file import check_name, is_empty_cell, normalise_cell_text
from namelink.corpus.readers.rows import make_missing_column_error
from namelink.corpus.readers.tables import InputRecord, read_records
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.rules import ANY_TITLE, Rule

_COLUMNS = ("name", "always", "never")
_MAX_SUGGESTIONS = 5


def read_rule_files(paths: Sequence[Path]) -> dict[Rule, str]:
    """Map each unresolved rule in `paths` to its source location."""
    rules: dict[Rule, str] = {}
    for path in paths:
        records = [record for record in read_records(path, _COLUMNS) if any(record.fields.values())]
        if not records:
            raise InputError(f"{path} holds no rules. Add rows with name, always and never.")
        rules |= {rule: record.location for record in records for rule in _parse_rules(record)}
    return rules


def resolve_rules(kb: KnowledgeBase, rule_locations: dict[Rule, str]) -> list[Rule]:
    """Return the rules with canonical titles in place of redirects and other spellings."""
    rules_by_name: dict[str, dict[Rule, str]] = {}
    for rule, location in rule_locations.items():
        resolved_rule = rule._replace(title=_resolve_title(kb, rule, location))
        same_name_rules = rules_by_name.setdefault(rule.name, {})
        if conflicting_rule := next(filter(resolved_rule.contradicts, same_name_rules), None):
            raise InputError(
                f"{location} says that {resolved_rule}, "
                f"but {same_name_rules[conflicting_rule]} that {conflicting_rule}. Remove one."
            )
        same_name_rules[resolved_rule] = location
    return [rule for same_name_rules in rules_by_name.values() for rule in same_name_rules]


def _parse_rules(record: InputRecord) -> Iterator[Rule]:
    location, cells = record.location, record.fields
    if "name" not in cells:
        raise make_missing_column_error(location, "name", cells)
    check_name(name := normalise_cell_text(cells["name"] or "", location, "name"), location)
    filled_columns = [column for column in _COLUMNS[1:] if not is_empty_cell(cells.get(column))]
    if not filled_columns:
        raise InputError(
            f"{location} says nothing about {name!r}. Enter a title in the column 'always', "
            f"or a title or {ANY_TITLE} in the column 'never'."
        )
    for column in filled_columns:
        cell = cells[column]
        for title in (
            cell
            if isinstance(cell, list)
            else normalise_cell_text(cell, location, column).split("|")
        ):
            if title := normalise_cell_text(title, location, column):
                yield Rule(name, column == "always", title)


def _resolve_title(kb: KnowledgeBase, rule: Rule, location: str) -> str:
    if rule.title == ANY_TITLE and not rule.always:
        return ANY_TITLE
    if entity := kb.find_entity(rule.title):
        return entity.title
    suggestions = ", ".join(map(repr, _suggest_titles(kb, rule)))
    raise InputError(
        f"{location}: the knowledge base has no title {rule.title!r}. "
        + (f"Did you mean one of {suggestions}? " if suggestions else "")
        + "Use a title that `namelink lookup` shows, or add it as an entity."
    )


def _suggest_titles(kb: KnowledgeBase, rule: Rule) -> list[str]:
    """Return the titles most similar to the rule's, among senses and prefix matches."""
    title = rule.title
    entities = [sense.entity for name in (title, rule.name) for sense in kb.lookup(name)[:50]]
    for prefix_length in {len(title), len(title) * 3 // 4, len(title) // 2, len(title) // 4} - {0}:
        entities += kb.suggest_entities(title[:prefix_length], 20)
    similarity = {
        entity.title: SequenceMatcher(None, title.casefold(), entity.title.casefold()).ratio()
        for entity in entities
    }
    return sorted(similarity, key=lambda candidate: (-similarity[candidate], candidate))[
        :_MAX_SUGGESTIONS
    ]
