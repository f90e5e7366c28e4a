"""Fit the entity salience weights on Wikipedia, and evaluate them on news.

    python benchmarks/salience.py fit ARTICLES.jsonl [--kb KB]
    python benchmarks/salience.py measure NEWS.jsonl... [--kb KB] [--lead]

Both remove a text's opening and predict which of the remaining entities it mentions.
`fit` reads `namelink extract`'s articles, removes each one's first sentence, and prints the weights
for `linker/results/salience.py`. `measure` removes each story's first line, its headline, or
with `--lead`, for stories that have none, its first sentence.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import orjson
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from namelink import Linker
from namelink.linker import Links
from namelink.linker.results.entities import convert_to_predictions
from namelink.linker.results.salience import (
    WEIGHTS,
    compute_salience_features,
    find_dateline,
    load_credit_cues,
)
from namelink.text.buffers import to_code_points

STORY_LENGTH_RANGE = (1000, 5000)  # the usual length of a news story
MAX_HEADLINE_LENGTH = 120
SENTENCE_END = re.compile(r"(?<=[a-z0-9)]{2}\.|[a-z0-9)] \.)\s+(?=[A-Z“\"])|\n")

kb_option = click.option("--kb", type=click.Path(path_type=Path))
files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))


def read_texts(path: Path) -> Iterator[str]:
    with path.open("rb") as lines:
        yield from (orjson.loads(line)["text"] for line in lines)


def link_without_opening(linker: Linker, opening: str, body: str) -> tuple[Links, set[int | None]]:
    """Return the links of `body` alone, and those of its groups that `opening` mentions."""
    full_text_links, offset = linker.link(f"{opening}\n{body}"), len(opening) + 1
    opening_groups = {link.group for link in full_text_links if link.start < offset}
    salient_starts = {
        link.start - offset for link in full_text_links if link.group in opening_groups
    }
    links = linker.link(body)
    return links, {link.group for link in links if link.start in salient_starts}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("fit")
@files_argument
@kb_option
def fit_weights(files: tuple[Path, ...], kb: Path | None) -> None:
    linker, rng = Linker(kb), np.random.default_rng(0)
    rows, labels, article_count = [], [], 0
    for text in (text for path in files for text in read_texts(path)):
        opening, *body_parts = SENTENCE_END.split(
            text[: rng.integers(*STORY_LENGTH_RANGE)], maxsplit=1
        )
        if not body_parts or len(body_parts[0]) < STORY_LENGTH_RANGE[0] // 2:
            continue
        links, salient_groups = link_without_opening(linker, opening, body_parts[0])
        article_count += 1
        text_code_points, dateline = to_code_points(links.text), find_dateline(links.text)
        features = compute_salience_features(
            text_code_points, convert_to_predictions(links), dateline, load_credit_cues()
        )
        for group, row in enumerate(features):
            if row.any():
                rows.append(row)
                labels.append(group in salient_groups)
    features, signs = np.array(rows), np.where(labels, 1.0, -1.0)

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (features @ weights)
        return -log_expit(margins).mean(), -(signs * expit(-margins)) @ features / len(signs)

    fitted_weights = minimize(compute_loss_and_gradient, np.zeros(len(WEIGHTS)), jac=True).x
    print(f"# {article_count:,} articles, {len(labels):,} entities, {sum(labels):,} in an opening")
    for name, weight in zip(WEIGHTS, fitted_weights, strict=True):
        print(f'    "{name}": {weight:.3f},')


def split_headline(text: str) -> tuple[str, str]:
    headline, _, story = text.strip().partition("\n")
    is_headline = len(headline) <= MAX_HEADLINE_LENGTH and not headline.rstrip().endswith(".")
    return (headline, story) if is_headline else ("", text)


def split_lead(text: str) -> tuple[str, str]:
    """Return the first sentence and the remaining text, which keeps the dateline."""
    start = find_dateline(text)[1]
    lead, *body_parts = SENTENCE_END.split(text[start:], maxsplit=1)
    return lead, text[:start] + "".join(body_parts)


def compute_average_precision(relevance: list[bool]) -> float:
    ranks = np.flatnonzero(relevance) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


@main.command("measure")
@files_argument
@kb_option
@click.option("--lead", "uses_lead", is_flag=True)
def evaluate_rankings(files: tuple[Path, ...], kb: Path | None, uses_lead: bool) -> None:
    linker = Linker(kb)
    scores: dict[str, list[tuple[bool, float]]] = {"salience": [], "count": [], "position": []}
    for text in (text for path in files for text in read_texts(path)):
        links, salient_groups = link_without_opening(
            linker, *(split_lead if uses_lead else split_headline)(text)
        )
        if not salient_groups:
            continue
        entities = links.entities()
        position_ranking = sorted(entities, key=lambda entity: entity.mentions[0])
        count_ranking = sorted(position_ranking, key=lambda entity: -len(entity.mentions))
        for results, ranking in zip(
            scores.values(), (entities, count_ranking, position_ranking), strict=True
        ):
            relevance = [entity.group in salient_groups for entity in ranking]
            results.append((relevance[0], compute_average_precision(relevance)))
    print(f"{len(scores['count'])} stories whose opening names one of their entities\n")
    print("| Ranking by | First is in the opening, % | Mean average precision, % |\n|---|---|---|")
    for name, results in scores.items():
        precision_at_one, mean_average_precision = 100 * np.mean(results, axis=0)
        print(f"| {name} | {precision_at_one:.1f} | {mean_average_precision:.1f} |")


if __name__ == "__main__":
    main()
