"""Fit the weights of custom entities, by treating held-out articles as a user's list.

    namelink extract DUMP > articles.jsonl
    python benchmarks/fit_custom_weights.py articles.jsonl --kb KB --out weights.parquet

Entities with few inlinks are removed from the knowledge base and added as custom entities. Some
get another entity's name as a code name, as products do. The articles' links are the labels. Every
fourth group of articles is held out for the printed metrics. The output
replaces `linker/custom/weights.parquet`.
"""

import json
import logging
import random
import tempfile
from itertools import chain, islice
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize

from namelink.builder.custom.changes import CustomChanges, apply_custom_changes
from namelink.builder.custom.entity_file import CustomEntity
from namelink.builder.packing.size_search import PruningPlanner
from namelink.cli.options import kb_option
from namelink.kb.derive import read_names
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES, REDIRECT
from namelink.kb.tables import flatten_list_column, read_columns
from namelink.kb.weights import name_feature_weights, write_weights
from namelink.linker.custom.features import Feature
from namelink.linker.custom.model import FEATURE_NAMES, MODEL_NAME
from namelink.linker.custom.overlay import find_custom_candidates
from namelink.linker.pipeline import Pipeline
from namelink.options import LinkerOptions
from namelink.text.buffers import join_texts

MAX_INLINKS = 150  # of an entity that simulates a custom entity
LISTING_RATE = 0.3  # of such entities in an article
DECOY_RATE = 0.1  # of the names in an article: another sense of the name is listed
CODE_NAME_RATE = 0.4  # of listed entities: renamed, also in the text, to a name from the group
GROUP_SIZE = 150  # articles that share a list; only half contribute entities to it
PADDING_COUNTS = (0, 0, 0, 0, 0, 0, 3_000, 3_000, 30_000)  # unrelated entities in a list
EXCERPT_LENGTHS = (150, 400, 1500, 4000)  # in characters
L2_PENALTY = 0.5
# Users choose these to be discriminative and the simulation cannot, so they have lower bounds.
MIN_WEIGHTS = {Feature.RELATED_ENTITIES: 1.0, Feature.NAMED_ELSEWHERE: 2.0}


class Simulation:
    """Generator of custom entity lists and labelled documents from a KB's articles."""

    def __init__(self, kb, rng):
        self.kb, self.rng = kb, rng
        self.inlink_counts = kb.load_index(ENTITIES).attributes["inlinks"]
        self.context_entities = flatten_list_column(
            read_columns(kb.get_table_path("contexts"))["contexts"]
        )
        self.redirect_names = {}
        for chunk in read_names(kb):
            chunk = chunk.filter(
                (chunk["sources"].to_numpy() & REDIRECT > 0) & (chunk["links"].to_numpy() > 0)
            )
            self.redirect_names |= zip(
                chunk["entity"].to_pylist(), chunk["name"].to_pylist(), strict=True
            )

    def sample_document(self, article):
        """Return an excerpt of `article`, and the entity ID of each of its anchors in it."""
        text, length = article["text"], self.rng.choice(EXCERPT_LENGTHS)
        start = text.rfind(". ", 0, self.rng.choice(article["links"])["start"]) + 1
        end = text.find(". ", start + length) + 1 or len(text)
        gold_entities = {
            article["title"].partition(" (")[0]: self.kb.find_wiki_entity_id(article["title"])
        }
        for link in article["links"]:
            name = text[link["start"] : link["end"]]
            if name in text[start:end]:
                gold_entities[name] = self.kb.find_wiki_entity_id(link["title"])
        return text[start:end], {
            name: entity_id for name, entity_id in gold_entities.items() if entity_id is not None
        }

    def sample_entity_list(self, documents, padding_count):
        """Map sampled entity IDs to a code name or None, and rewrite `documents` in place."""
        rng = self.rng
        entity_list = dict.fromkeys(rng.sample(range(len(self.inlink_counts)), padding_count))
        last_words = [
            name.split()[-1]
            for _, gold_entities in documents
            for name in gold_entities
            if name.strip()
        ]
        code_names = sorted({word for word in last_words if word.isalpha() and word.istitle()})
        rng.shuffle(code_names)
        for document_index, (text, gold_entities) in enumerate(documents):
            for name, entity_id in list(gold_entities.items()):
                if rng.random() < DECOY_RATE:
                    entity_list |= dict.fromkeys(self.sample_homonym(name, entity_id))
                is_sampled = (
                    document_index % 2 and name != name.lower() and rng.random() < LISTING_RATE
                )
                if (
                    is_sampled
                    and self.inlink_counts[entity_id] <= MAX_INLINKS
                    and entity_id not in entity_list
                ):
                    entity_list[entity_id] = None
                    if rng.random() < CODE_NAME_RATE and (word := code_names.pop()) not in text:
                        entity_list[entity_id], gold_entities[word], text = (
                            word,
                            entity_id,
                            text.replace(name, word),
                        )
            documents[document_index] = text, gold_entities
        return {
            entity_id: name
            for entity_id, name in sorted(entity_list.items())
            if self.inlink_counts[entity_id] <= MAX_INLINKS
        }

    def sample_homonym(self, name, entity_id):
        """Return a list of at most one other entity whose title is `name`."""
        titles = [sense.entity.title for sense in self.kb.lookup_wiki_senses(name)]
        matching_titles = [
            title for title in titles if title.partition(" (")[0].lower() == name.lower()
        ]
        homonym_ids = sorted({*map(self.kb.find_wiki_entity_id, matching_titles)} - {entity_id})
        return self.rng.sample(homonym_ids, min(len(homonym_ids), 1))

    def create_custom_entity(self, entity_index, code_name):
        """Simulate a user's entry, which often lacks fields and may differ in spelling."""
        rng, entity = self.rng, self.kb.get_entity(entity_index)
        name = entity.title.partition(" (")[0] or entity.title
        description = entity.description.replace(name, "")
        if code_name:
            name = code_name
        elif rng.random() < 0.05 and len(name) > 5:
            typo_index = rng.randrange(1, len(name))
            name = (
                name[:typo_index] + rng.choice("aeinorst") + name[typo_index + rng.randrange(2) :]
            )
        elif entity.type == "ORG" and rng.random() < 0.3:
            name += rng.choice((" Inc", " Ltd", " Corporation"))
        context_ids, bounds = self.context_entities
        related_ids = context_ids[bounds[entity_index] : bounds[entity_index + 1]][
            : 3 * (rng.random() < 0.4)
        ]
        has_description = not entity.link_only and rng.random() < 0.7
        alias = self.redirect_names.get(entity_index)
        return CustomEntity(
            name=name,
            entity_id=str(entity_index),
            aliases=[alias] if alias and not code_name and rng.random() < 0.5 else [],
            description=description if has_description else "",
            related=[
                self.kb.load_index(ENTITIES).titles.get_string(related_id)
                for related_id in related_ids
            ],
            type=entity.type if rng.random() < 0.5 else None,
        )


def extract_examples(kb, documents):
    """Yield each labelled mention's candidate features and gold index (-1 for none)."""
    pipeline = Pipeline(kb, LinkerOptions())
    batch = pipeline.find_mentions(join_texts([text for text, _ in documents]))
    scores = pipeline.method.score(batch)
    entities, features, bounds = find_custom_candidates(pipeline.custom, batch, scores)
    original_ids = [
        int(kb.custom.ids.get_string(entity_id - kb.custom.first_id[0])) for entity_id in entities
    ]
    names = [
        str(batch.text[mention["start"] : mention["end"]].data, "utf-32-le")
        for mention in batch.mentions
    ]
    for row in np.flatnonzero(np.diff(bounds)):
        gold_entities = documents[np.searchsorted(batch.mention_bounds, row, "right") - 1][1]
        gold_id = gold_entities.get(
            names[row], gold_entities.get(names[batch.mentions[row]["antecedent"]])
        )
        if gold_id is not None and batch.mentions[row]["first_occurrence"] == row:
            candidate_ids = original_ids[bounds[row] : bounds[row + 1]]
            yield (
                features[bounds[row] : bounds[row + 1]],
                candidate_ids.index(gold_id) if gold_id in candidate_ids else -1,
            )


def stack_examples(labelled_examples):
    features = np.concatenate([rows for rows, _ in labelled_examples]).astype(float)
    mention_indexes = np.repeat(
        np.arange(len(labelled_examples)), [len(rows) for rows, _ in labelled_examples]
    )
    is_correct = np.concatenate(
        [np.arange(len(rows)) == gold_index for rows, gold_index in labelled_examples]
    )
    return features, mention_indexes, is_correct


def compute_softmax(weights, features, mention_indexes):
    odds = np.exp(features @ weights)
    normalisers = 1 + np.bincount(mention_indexes, odds)
    return odds / normalisers[mention_indexes], normalisers


def fit_weights(features, mention_indexes, is_correct):
    def compute_loss_and_gradient(weights):
        probabilities, normalisers = compute_softmax(weights, features, mention_indexes)
        log_loss = np.log(normalisers).sum() - (features[is_correct] @ weights).sum()
        gradient = features.T @ (probabilities - is_correct)
        return log_loss + L2_PENALTY * weights @ weights / 2, gradient + L2_PENALTY * weights

    bounds = [(MIN_WEIGHTS.get(feature), None) for feature in Feature]
    return minimize(
        compute_loss_and_gradient,
        np.zeros(len(Feature)),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
    ).x


def print_metrics(weights, features, mention_indexes, is_correct):
    probabilities = compute_softmax(weights, features, mention_indexes)[0]
    order = np.lexsort((-probabilities, mention_indexes))
    top_rows = order[np.diff(mention_indexes[order], prepend=-1) > 0]
    has_wiki_sense = features[top_rows, Feature.WIKI_HAS_NAME] > 0
    for label, rows in (
        ("All", top_rows),
        ("Names that the wiki has too", top_rows[has_wiki_sense]),
    ):
        confidence, is_top_correct = probabilities[rows], is_correct[rows]
        bin_errors = np.bincount(
            np.minimum(confidence * 10, 9).astype(int), confidence - is_top_correct
        )
        is_linked, has_listed_gold = (
            confidence >= 0.5,
            np.bincount(mention_indexes, is_correct)[mention_indexes[rows]],
        )
        precision = is_top_correct[is_linked].mean()
        recall = is_top_correct[is_linked].sum() / has_listed_gold.sum()
        print(
            f"{label}: {len(rows):,} mentions, {has_listed_gold.mean():.0%} of a listed entity; "
            f"precision {precision:.1%}, recall {recall:.1%}, "
            f"calibration error {np.abs(bin_errors).sum() / len(rows):.1%}"
        )


def generate_examples(kb, articles_path, group_count, directory):
    """Yield the list of examples for each group of articles."""
    simulation = Simulation(kb, random.Random(0))
    with articles_path.open("rb") as lines:
        linked_articles = (
            article for article in map(json.loads, lines) if len(article["links"]) >= 10
        )
        documents = list(
            map(simulation.sample_document, islice(linked_articles, group_count * GROUP_SIZE))
        )
    document_groups = [documents[group_index::group_count] for group_index in range(group_count)]
    entity_lists = [
        simulation.sample_entity_list(
            document_group, PADDING_COUNTS[group_index % len(PADDING_COUNTS)]
        )
        for group_index, document_group in enumerate(document_groups)
    ]
    shrinker = PruningPlanner(kb)
    retained_mask = shrinker.select_entities(0)
    retained_mask[[entity_id for entity_list in entity_lists for entity_id in entity_list]] = False
    staging_kb = shrinker.write_pruned_kb(0, retained_mask, directory)
    for group_index, (document_group, entity_list) in enumerate(
        zip(document_groups, entity_lists, strict=True)
    ):
        (group_directory := directory / str(group_index)).mkdir()
        apply_custom_changes(
            staging_kb,
            None,
            CustomChanges(
                list(
                    map(
                        simulation.create_custom_entity,
                        entity_list,
                        entity_list.values(),
                        strict=True,
                    )
                )
            ),
            group_directory,
        )
        yield list(extract_examples(staging_kb.open(), document_group))


@click.command(help=__doc__)
@click.argument("articles_path", type=click.Path(True, path_type=Path))
@kb_option
@click.option("--out", "output_path", required=True, type=click.Path(path_type=Path))
@click.option(
    "--groups",
    "group_count",
    default=36,
    show_default=True,
    help="Article groups, with one list each.",
)
def main(articles_path, kb, output_path, group_count):
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as temporary_directory:
        example_groups = list(
            generate_examples(
                KnowledgeBase(kb), articles_path, group_count, Path(temporary_directory)
            )
        )
    training_groups = [group for index, group in enumerate(example_groups) if index % 4]
    weights = fit_weights(*stack_examples(list(chain(*training_groups))))
    print_metrics(weights, *stack_examples(list(chain(*example_groups[::4]))))
    for name, weight in zip(FEATURE_NAMES, weights, strict=True):
        print(f"{name}: {weight:.2f}")
    write_weights(output_path, name_feature_weights(MODEL_NAME, weights, FEATURE_NAMES))


if __name__ == "__main__":
    main()
