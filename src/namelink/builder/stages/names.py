"""The names table: every alias of each entity, with its sources and link counts."""

from pathlib import Path

import pyarrow as pa

from namelink.builder.pages import OTHER_PAGE, RED_LINK, PageKind, PageRole
from namelink.builder.runtime.grouping import create_grouped_table
from namelink.builder.runtime.job import Job, stream_query
from namelink.builder.wiki import Wiki, count_rows
from namelink.kb.layout import ANCHOR, DISAMBIGUATION, REDIRECT, SHORT_TITLE, TITLE
from namelink.kb.tables import write_table
from namelink.text.titles import APPOSITIVE_PATTERN
from namelink.wikitext import LinkRegion

_MAX_ANCHOR_LENGTH = 120
NAMES_SCHEMA = pa.schema(
    [
        ("name", pa.string()),
        ("entity", pa.int32()),
        ("links", pa.int32()),
        ("prose_links", pa.int32()),
        ("articles", pa.int32()),
        ("sources", pa.uint8()),
    ]
)


def count_names(job: Job, wiki: Wiki, output_directory: Path) -> None:
    """Write `final/names`, and `held_out/names` without the held-out articles' links."""
    with job.open_database("Counting names") as database:
        wiki.create_views(database)
        namespaces = [
            f"{job.site.get_namespace_names(namespace_id)[0]}:"
            for namespace_id in job.site.content_namespaces
        ]
        database.execute("SET VARIABLE namespaces = ?::TEXT[]", [namespaces])
        database.execute(_NAME_SOURCES_SQL)
        max_use_count = wiki.link_count + 2 * count_rows([wiki.titles_directory / "titles.parquet"])
        create_grouped_table(
            job,
            database,
            "name_counts",
            _NAME_COUNTS_SQL,
            source_query=_NAME_USES_SQL,
            row_count=max_use_count,
            partition_key="name",
        )
        for kb_name, query in (("final", _FINAL_NAMES_SQL), ("held_out", _HELD_OUT_NAMES_SQL)):
            (output_directory / kb_name).mkdir()
            write_table(
                output_directory / kb_name / "names.parquet",
                NAMES_SCHEMA,
                stream_query(database, query),
            )


_NAME_SOURCES_SQL = f"""
CREATE MACRO strip_qualifier(title) AS CASE WHEN title LIKE '%)' OR title LIKE '%, %'
    THEN regexp_extract(title, '{APPOSITIVE_PATTERN}', 1) ELSE title END;
CREATE MACRO strip_brackets(title) AS CASE WHEN title LIKE '%)'
    THEN regexp_replace(title, ' \\([^()]+\\)$', '') ELSE title END;

-- An entry is a list item's first link or, on a page without list items, any link in the text.
CREATE TABLE disambiguation_entries AS
SELECT title, entity FROM (
    SELECT shard, row, entity, anchor, region,
        bool_or(region = {LinkRegion.ITEM_HEAD}) OVER (PARTITION BY shard, row) AS has_list_items
    FROM links WHERE kind = {PageKind.DISAMBIGUATION}
) JOIN (SELECT shard, row, title FROM pages WHERE kind = {PageKind.DISAMBIGUATION})
    USING (shard, row)
WHERE entity >= 0 AND region NOT IN ({LinkRegion.FOOTNOTE}, {LinkRegion.CAPTION}) AND (
    region = {LinkRegion.ITEM_HEAD} OR NOT has_list_items
    OR contains(lower(anchor), lower(strip_brackets(title)))
);

CREATE VIEW title_names AS
SELECT title, entity, CASE WHEN redirect_target IS NULL THEN {TITLE} ELSE {REDIRECT} END AS source
FROM titles WHERE entity >= 0
UNION ALL SELECT title[length(namespace) + 1:], entity, {SHORT_TITLE}
FROM titles JOIN unnest(getvariable('namespaces')) AS content_namespaces(namespace)
    ON starts_with(title, namespace)
WHERE entity >= 0"""

# One row per link, with `source` 0, and one per name that is derived from a title.
_NAME_USES_SQL = f"""
SELECT anchor AS name, entity, 0::UTINYINT AS source, first_use, in_prose,
    role = {PageRole.HELD_OUT} AS held_out
FROM links WHERE entity <> {OTHER_PAGE} AND kind <> {PageKind.DISAMBIGUATION}
    AND length(anchor) BETWEEN 1 AND {_MAX_ANCHOR_LENGTH}
UNION ALL SELECT title, entity, source::UTINYINT, false, false, false FROM (
    FROM title_names
    UNION ALL SELECT strip_qualifier(title) AS name, entity, {SHORT_TITLE} FROM title_names
        WHERE name <> title
    UNION ALL SELECT strip_brackets(title) AS name, entity, {SHORT_TITLE} FROM title_names
        WHERE name <> title
    UNION ALL SELECT strip_brackets(title), entity, {DISAMBIGUATION} FROM disambiguation_entries
    UNION ALL SELECT strip_brackets(titles.title), disambiguation_entries.entity, {DISAMBIGUATION}
        FROM titles JOIN disambiguation_entries ON redirect_target = disambiguation_entries.title
)"""

_COUNT_CONDITIONS = {
    "links": "source = 0",
    "articles": "first_use",
    "prose_links": "in_prose",
    "held_out_links": "held_out",
    "held_out_articles": "held_out AND first_use",
    "held_out_prose_links": "held_out AND in_prose",
}
_COUNTS_SQL = ", ".join(
    f"count(IF({condition}, 1, NULL))::INTEGER AS {name}"
    for name, condition in _COUNT_CONDITIONS.items()
)
_NAME_COUNTS_SQL = f"""
SELECT name, nullif(entity, {RED_LINK}) AS entity, bit_or(source) AS sources,
    {_COUNTS_SQL}
FROM part GROUP BY name, part.entity"""

_FINAL_NAMES_SQL = f"""
SELECT name, entity, links, prose_links, articles,
    sources | IF(links > 0, {ANCHOR}, 0) AS sources
FROM name_counts ORDER BY name, entity"""

_HELD_OUT_NAMES_SQL = f"""
SELECT name, entity, links - held_out_links AS links, articles - held_out_articles AS articles,
    prose_links - held_out_prose_links AS prose_links,
    sources | IF(name_counts.links > held_out_links, {ANCHOR}, 0) AS sources
FROM name_counts
WHERE (sources > 0 OR name_counts.links > held_out_links)
    AND coalesce(entity, {RED_LINK}) NOT IN (SELECT id FROM entities WHERE simulated_nil)
ORDER BY name, entity"""
