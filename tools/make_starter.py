"""Rebuild the starter KB: build a dump, prune the result and retrain its ranker.

    python tools/make_starter.py DUMP OUTPUT_DIRECTORY [--labelled FILE]...

A ranker trained on an unpruned KB is underconfident on a pruned one, and small wikis reuse the
starter's ranker. It is therefore retrained on the held-out KB, pruned in the same way. Without
--labelled, the recogniser is copied from the current starter.
"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import click
from rich.progress import Progress

from namelink.builder.options import BuildOptions
from namelink.builder.packing.archive import estimate_archive_bytes
from namelink.builder.packing.pruning import create_id_mapping
from namelink.builder.packing.size_search import PruningPlanner
from namelink.builder.pipeline import STAGES, build_knowledge_base
from namelink.builder.stages.ranker import read_held_out_articles, train_ranker
from namelink.dump.sources import resolve_sources
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.staging import StagingKb
from namelink.kb.store import Store
from namelink.ranking.auto.weights import read_ranker, write_ranker
from namelink.training.ranker.fitting import train_ranker_on_articles

MAX_ARCHIVE_BYTES = 20_000_000


def build_unpruned_kb(dump, labelled_paths, directory):
    """Return the unpruned KB, the held-out KB, and the articles omitted from the latter."""
    held_out_kbs, articles = [], []

    def train_and_capture(job, wiki, held_out_kb, starter, output_directory):
        held_out_kbs.append(StagingKb.from_base(held_out_kb, (), directory / "held-out").open())
        articles.extend(read_held_out_articles(wiki))
        train_ranker(job, wiki, held_out_kb, starter, output_directory)

    stages = [
        replace(stage, run=train_and_capture) if stage.run is train_ranker else stage
        for stage in STAGES
    ]
    with resolve_sources([dump]) as sources, Progress() as progress:
        options = BuildOptions(partial=True, labelled=labelled_paths)
        limits = {"memory": 4 * 10**9, "workers": None}
        build_knowledge_base(
            sources, Store(), directory / "kb", options, progress=progress, stages=stages, **limits
        )
    return KnowledgeBase(directory / "kb"), held_out_kbs[0], articles


def renumber_articles(articles, retained_mask):
    """Yield `articles` with new entity IDs. Links to pruned entities become red links."""
    new_ids = create_id_mapping(retained_mask).tolist()
    for article in articles:
        yield article._replace(
            entity_id=new_ids[article.entity_id],
            links=[(start, end, new_ids[entity_id]) for start, end, entity_id in article.links],
            table_entity_ids=[
                new_ids[entity_id]
                for entity_id in article.table_entity_ids
                if retained_mask[entity_id]
            ],
        )


@click.command(help=__doc__)
@click.argument("dump")
@click.argument("output_directory", type=Path)
@click.option("--labelled", "labelled_paths", multiple=True)
@click.option("--severity", default=0.65, show_default=True, help="Pruning severity.")
@click.option("--seed", default=5, show_default=True, help="Seed for the ranker's training data.")
def main(dump, output_directory, labelled_paths, severity, seed):
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        kb, held_out_kb, articles = build_unpruned_kb(dump, labelled_paths, directory)
        shrinker = PruningPlanner(kb, best_compression=True)
        retained_mask = shrinker.select_entities(severity)
        pruned_kb = (
            PruningPlanner(held_out_kb)
            .write_pruned_kb(severity, retained_mask, directory / "pruned")
            .open()
        )
        ranker = train_ranker_on_articles(
            pruned_kb, renumber_articles(articles, retained_mask), read_ranker(kb), seed=seed
        )
        starter = shrinker.write_pruned_kb(severity, retained_mask, directory / "starter")
        write_ranker(directory / "ranker.parquet", ranker)
        starter.put_tables(directory)
        starter.finish(())
        if (byte_count := estimate_archive_bytes(starter.manifest)) > MAX_ARCHIVE_BYTES:
            raise click.ClickException(
                f"The starter has {byte_count:,} bytes, above {MAX_ARCHIVE_BYTES:,}. "
                "Increase --severity."
            )
        shutil.copytree(starter.directory, output_directory)


if __name__ == "__main__":
    main()
