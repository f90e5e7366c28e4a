"""The parsed wiki with its links resolved, as the counting and training stages read it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import orjson
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from namelink.builder.article_batches import (
    LINK_COLUMNS,
    PAGE_COLUMNS,
    ArticleBatch,
    tokenize_articles,
)
from namelink.builder.pages import PageKind, PageRole
from namelink.builder.runtime.job import create_parquet_view
from namelink.kb.layout import Words
from namelink.kb.tables import read_columns
from namelink.training.articles import LabelledArticle


def list_shard_files(directory: Path) -> list[Path]:
    """Return the shards' Parquet files in `directory`, in dump order."""
    return sorted(directory.glob("*.parquet"))


def count_rows(files: Iterable[Path]) -> int:
    return sum(pq.read_metadata(file).num_rows for file in files)


@dataclass(frozen=True)
class Wiki:
    """The output directories of `resolve_titles` and `resolve_links`."""

    titles_directory: Path
    pages_directory: Path
    links_directory: Path
    labelled_articles_directory: Path

    @cached_property
    def shard_names(self) -> list[str]:
        """The file name of each shard, which is the same in every directory."""
        return [file.name for file in list_shard_files(self.pages_directory)]

    @property
    def entities_path(self) -> Path:
        return self.titles_directory / "entities.parquet"

    @property
    def entity_count(self) -> int:
        return count_rows([self.entities_path])

    @property
    def link_count(self) -> int:
        return count_rows(list_shard_files(self.links_directory))

    def create_views(self, database: DuckDBPyConnection) -> None:
        """Create the views `entities_path`, `titles_directory`, `pages` and `links` in `database`.

        The last two exclude left-out and superseded pages, which `all_pages` and `all_links`
        include.
        """
        create_parquet_view(database, "entities", self.entities_path)
        create_parquet_view(database, "titles", self.titles_directory / "titles.parquet")
        for name, directory in (("pages", self.pages_directory), ("links", self.links_directory)):
            create_parquet_view(database, f"all_{name}", *list_shard_files(directory))
            database.execute(
                f"CREATE VIEW {name} AS FROM all_{name} WHERE role <= {PageRole.HELD_OUT}"
            )

    def read_batches(self, text_path: Path, words: Words | None = None) -> Iterator[ArticleBatch]:
        """Yield the tokenised entity pages of the shard whose text is in `text_path`."""
        pages = read_columns(self.pages_directory / text_path.name, *PAGE_COLUMNS)
        page_kinds, page_roles = pages["kind"].to_numpy(), pages["role"].to_numpy()
        page_mask = (page_kinds == PageKind.ENTITY) & (page_roles <= PageRole.HELD_OUT)
        pages = pages.append_column("text", read_columns(text_path)["text"]).filter(page_mask)
        links = read_columns(self.links_directory / text_path.name, *LINK_COLUMNS)
        return tokenize_articles(pages, links.filter(page_mask[links["row"].to_numpy()]), words)

    def read_labelled_articles(self, role: PageRole) -> Iterator[LabelledArticle]:
        """Yield the articles with `role`, which is HELD_OUT or LEFT_OUT."""
        with (self.labelled_articles_directory / f"{role.name}.jsonl").open("rb") as file:
            for entity_id, title, text, links, non_text_targets in map(orjson.loads, file):
                yield LabelledArticle(
                    entity_id, title, text, list(map(tuple, links)), non_text_targets
                )
