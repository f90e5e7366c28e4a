"""The row counts that a knowledge base's manifest records."""

import json
from pathlib import Path

from namelink.builder.pages import RED_LINK, PageKind
from namelink.builder.runtime.job import Job, create_parquet_view
from namelink.builder.wiki import Wiki
from namelink.kb.store import Store

COUNTS_FILE = "counts.json"
_COUNT_QUERIES = {
    "entities": "count(*) FROM entities",
    "entities_without_page": "count(*) FROM entities WHERE link_only",
    **{
        f"{page_kind.name.lower()}_pages": f"count(*) FROM all_pages WHERE kind = {page_kind}"
        for page_kind in PageKind
    },
    "links": "count(*) FROM links",
    "red_links": f"count(*) FROM links WHERE entity = {RED_LINK}",
    "name_senses": "count(entity) FROM names",
    "tags": "count(*) FROM tags",
    "entity_tags": "coalesce(sum(entities), 0) FROM tags",
    "contexts": "coalesce(sum(len(contexts)), 0) FROM contexts",
    "words": "count(*) FROM words",
}


def write_counts(job: Job, wiki: Wiki, kb: Store, output_directory: Path) -> None:
    with job.open_database("Counting table rows") as database:
        wiki.create_views(database)
        for table_name in ("names", "tags", "contexts", "words"):
            create_parquet_view(database, table_name, kb.get_table_path(table_name))
        counts = {
            name: database.execute(f"SELECT {query}").fetchall()[0][0]
            for name, query in _COUNT_QUERIES.items()
        }
    (output_directory / COUNTS_FILE).write_text(json.dumps(counts))
