"""Print the accuracy of a knowledge base's entity types in Markdown.

    python benchmarks/entity_types.py LABEL_DIRECTORY --kb KB

LABEL_DIRECTORY contains types.tsv and fine-types.tsv. Each row has a title and its accepted labels,
separated by "|". Titles that are not in the knowledge base are skipped.
"""

from pathlib import Path

import click
from accuracy import print_table

from namelink.cli.options import kb_option
from namelink.evaluate.metrics import compute_percentage
from namelink.kb.knowledge_base import KnowledgeBase

COARSE_TYPES = {"person": "PER", "organization": "ORG", "place": "LOC"}  # all others are MISC


def evaluate_types(kb, path, matches_label):
    """Return the entity count and the accuracy overall, with a page, and link-only."""
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    outcomes = [
        (entity.link_only, any(matches_label(entity, label) for label in labels.split("|")))
        for title, labels in rows
        if (entity := kb.find_entity(title))
    ]
    groups = (
        [is_correct for is_link_only, is_correct in outcomes if is_link_only != excluded_value]
        for excluded_value in (None, True, False)
    )
    return [f"{len(outcomes):,}", *(compute_percentage(sum(group), len(group)) for group in groups)]


@click.command(help=__doc__)
@click.argument("label_directory", type=click.Path(True, file_okay=False, path_type=Path))
@kb_option
def main(label_directory, kb):
    kb = KnowledgeBase(kb)
    coarse_metrics = evaluate_types(
        kb,
        label_directory / "types.tsv",
        lambda entity, label: entity.type == COARSE_TYPES.get(label, "MISC"),
    )
    fine_metrics = evaluate_types(
        kb, label_directory / "fine-types.tsv", lambda entity, label: entity.fine_type == label
    )
    header = ["Field", "Entities", "Accuracy", "With a page", "Link only"]
    print_table(
        "Entity types", header, [["`type`", *coarse_metrics], ["`fine_type`", *fine_metrics]]
    )


if __name__ == "__main__":
    main()
