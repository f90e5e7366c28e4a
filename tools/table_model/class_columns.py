"""Print synthetic columns of a knowledge base's entities of one class, such as films or rivers.

The format is that of wiki_tables.py. Most user columns resemble these, so they teach the model
when the class outweighs a name's most common sense.
"""

import json
import re
from collections import defaultdict

import click
import numpy as np

from namelink.kb.layout import ENTITIES
from namelink.kb.store import Store
from namelink.text.titles import split_title

APPOSITIVE_NOUN = re.compile(r"([a-z]+)\)$")
DEFINITION_NOUN = re.compile(
    r" (?:is|was) (?:an?|the) (?:\S+ ){0,4}?([a-z]+)(?:[,.]| (?:in|of|from|that|who|by|and|\w+ed) )"
)
COLUMN_COUNT, MIN_ROWS, MAX_ROWS, MIN_CLASS_MEMBERS = 1500, 4, 24, 60


def find_class_nouns(entities, entity_id):
    """Return a list of at most one class noun, from the entity's title or description."""
    title, description = (
        entities.titles.get_string(entity_id),
        entities.descriptions.get_string(entity_id),
    )
    return APPOSITIVE_NOUN.findall(title) or DEFINITION_NOUN.findall(description)[:1]


def to_row(title):
    """Split `title` into a name and, for a location, its region."""
    name, appositive = split_title(title)
    return [name, "" if title.endswith(")") else appositive]


@click.command(help=__doc__)
@click.option("--kb", required=True, type=click.Path(True))
def main(kb):
    store, rng, class_members = Store(kb), np.random.default_rng(0), defaultdict(list)
    entities = store.load_index(ENTITIES)
    inlinks = entities.attributes["inlinks"]
    for entity_id in np.flatnonzero(inlinks >= 3).tolist():
        for noun in find_class_nouns(entities, entity_id):
            class_members[noun].append(entity_id)
    classes = [
        np.array(member_ids)
        for member_ids in class_members.values()
        if len(member_ids) >= MIN_CLASS_MEMBERS
    ]
    class_weights = np.array([len(member_ids) for member_ids in classes]) ** 0.75
    for column_id, class_index in enumerate(
        rng.choice(len(classes), COLUMN_COUNT, p=class_weights / class_weights.sum())
    ):
        weights, row_count = inlinks[classes[class_index]] ** 0.75, rng.integers(MIN_ROWS, MAX_ROWS)
        entity_ids = rng.choice(
            classes[class_index], row_count, replace=False, p=weights / weights.sum()
        )
        titles = list(map(entities.titles.get_string, entity_ids))
        table = {"header": ["", ""], "rows": list(map(to_row, titles)), "column": 0}
        print(json.dumps({"id": str(column_id), **table, "titles": titles}))


if __name__ == "__main__":
    main()
