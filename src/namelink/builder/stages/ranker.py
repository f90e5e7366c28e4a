"""The stage that trains the ranker on the wiki's held-out articles."""

from collections.abc import Iterator
from pathlib import Path

from namelink.builder.pages import OTHER_PAGE, PageRole
from namelink.builder.runtime.job import Job
from namelink.builder.wiki import Wiki
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.store import Store
from namelink.ranking.auto.weights import read_ranker, write_ranker
from namelink.training.articles import LabelledArticle
from namelink.training.ranker.fitting import train_ranker_on_articles


def train_ranker(
    job: Job, wiki: Wiki, held_out_kb: KnowledgeBase, starter: Store, output_directory: Path
) -> None:
    """Write the table `ranker`. `held_out_kb` is the KB built without the held-out articles."""
    with job.track_step("Training the ranker"):
        articles = read_held_out_articles(wiki)
        ranker = train_ranker_on_articles(
            held_out_kb, articles, read_ranker(starter), job.map_ordered
        )
        write_ranker(output_directory / "ranker.parquet", ranker)


def read_held_out_articles(wiki: Wiki) -> Iterator[LabelledArticle]:
    """Yield the held-out articles without their links to disambiguation and list pages."""
    for article in wiki.read_labelled_articles(PageRole.HELD_OUT):
        yield article._replace(
            links=sorted(link for link in article.links if link[2] != OTHER_PAGE)
        )
