"""Rules: user-defined constraints that a name always, or never, links to an entity."""

from typing import NamedTuple

from namelink.kb.store import Store

# Lazy, so that `namelink info` does not import PyArrow for a KB without rules.
lazy from namelink.kb.tables import read_columns

RULES_TABLE = "rules"
ANY_TITLE = "*"


class Rule(NamedTuple):
    name: str
    always: bool  # False means "never"
    title: str  # ANY_TITLE is valid only in a "never" rule

    def contradicts(self, other: Rule) -> bool:
        """Return whether this rule conflicts with `other`, a rule for the same name."""
        if self.always == other.always:
            return self.always and self.title != other.title
        return self.title == other.title or ANY_TITLE in (self.title, other.title)

    def to_dict(self) -> dict[str, str | None]:
        """Return the rule as a row of a rules file."""
        always, never = (self.title, None) if self.always else (None, self.title)
        return {"name": self.name, "always": always, "never": never}

    def __str__(self) -> str:
        if self.title == ANY_TITLE:
            return f"{self.name} is never linked"
        return f"{self.name} {'always' if self.always else 'never'} means {self.title}"


def read_rules(kb: Store) -> list[Rule]:
    if not kb.has_table(RULES_TABLE):
        return []

    return [Rule(**row) for row in read_columns(kb.get_table_path(RULES_TABLE)).to_pylist()]
