"""The stage that adapts the starter's recogniser to the wiki, or trains one from scratch."""

from itertools import islice
from pathlib import Path

from namelink.builder.pages import PageRole
from namelink.builder.runtime.job import Job
from namelink.builder.wiki import Wiki
from namelink.kb.store import Store
from namelink.languages import is_same_language
from namelink.mentions.weights import read_recogniser, write_recogniser
from namelink.training.recogniser.training import (
    adapt_to_counts,
    train_from_scratch,
    transfer_to_language,
)

# On a smaller wiki, adapting to links alone lowers accuracy.
_MIN_ADAPTATION_ENTITIES = 2_000_000
_MAX_ADAPTATION_ARTICLES = 2000


def train_recogniser(
    job: Job, wiki: Wiki, held_out_kb: Store, starter: Store, output_directory: Path
) -> None:
    with job.track_step("Training the recogniser"):
        articles = wiki.read_labelled_articles(PageRole.HELD_OUT)
        if job.options.labelled:
            weights = train_from_scratch(
                held_out_kb, articles, list(map(Path, job.options.labelled))
            )
        else:
            weights = read_recogniser(starter)
            if not is_same_language(job.site.language, starter.manifest.site.language):
                transfer_to_language(weights, held_out_kb, articles)
            elif wiki.entity_count > _MIN_ADAPTATION_ENTITIES:
                adapt_to_counts(weights, held_out_kb, islice(articles, _MAX_ADAPTATION_ARTICLES))
        write_recogniser(output_directory / "recogniser.parquet", weights)
