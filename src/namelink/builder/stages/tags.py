"""Tags: the categories of each entity, and the list pages that name it."""

from pathlib import Path

import pyarrow as pa

from namelink.builder.pages import PageKind
from namelink.builder.runtime.job import Job, stream_query
from namelink.builder.stages.enumerations import tag_enumerations
from namelink.builder.stages.list_tables import write_list_table
from namelink.builder.wiki import Wiki
from namelink.kb.tables import write_table
from namelink.languages import load_language
from namelink.wikitext import LinkRegion

_TAGS_SCHEMA = pa.schema([("id", pa.int32()), ("tag", pa.string()), ("entities", pa.int32())])

# In any language, a tag on more than 5% of all entities is uninformative.
_MAX_TAG_FREQUENCY, _MIN_TAG_SIZE_LIMIT = 0.05, 1000


def build_uninformative_tag_pattern(language_code: str) -> str:
    """Return a regular expression for temporal and maintenance categories."""
    page_conventions = load_language(language_code).pages
    patterns = page_conventions.temporal_categories + page_conventions.maintenance_categories
    return "|".join(f"(?:{pattern})" for pattern in patterns)


def collect_tags(job: Job, wiki: Wiki, text_directory: Path, output_directory: Path) -> None:
    max_tag_size = max(_MIN_TAG_SIZE_LIMIT, int(wiki.entity_count * _MAX_TAG_FREQUENCY))
    with job.open_database("Collecting tags") as database:
        wiki.create_views(database)
        database.execute(
            f"""CREATE TABLE entity_tags AS
            SELECT entity, 'Category:' || unnest(list_distinct(categories)) AS tag
            FROM pages WHERE entity >= 0
            UNION ALL SELECT DISTINCT links.entity, title FROM links JOIN pages USING (shard, row)
            WHERE links.kind = {PageKind.LIST} AND pages.kind = {PageKind.LIST}
                AND links.entity >= 0
                AND region <> {LinkRegion.FOOTNOTE}"""
        )
        if job.options.enumeration_tags:
            tag_enumerations(job, wiki, text_directory, database)
        database.execute(
            f"""CREATE TABLE tags AS
            SELECT row_number() OVER (ORDER BY tag) - 1 AS id, *
            FROM (SELECT tag, count(*) AS entities FROM entity_tags GROUP BY tag)
            WHERE entities <= {max_tag_size}
                AND NOT regexp_matches(regexp_replace(tag, '^Category:', ''), ?)""",
            [build_uninformative_tag_pattern(job.site.language)],
        )
        chunks = stream_query(database, "FROM tags ORDER BY id")
        write_table(output_directory / "tags.parquet", _TAGS_SCHEMA, chunks, sorted_columns=["id"])
        pairs = stream_query(
            database, "SELECT entity, id FROM entity_tags JOIN tags USING (tag) ORDER BY ALL"
        )
        write_list_table(output_directory / "entity_tags.parquet", "tags", pairs, wiki.entity_count)
