"""Title resolution: page classification, redirect resolution and entity selection."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from namelink.builder.pages import (
    OTHER_PAGE,
    RED_LINK,
    PageKind,
    PageRole,
)
from namelink.builder.runtime.grouping import create_grouped_table
from namelink.builder.runtime.job import Job, create_parquet_view, stream_query
from namelink.builder.stages.redirects import infer_redirects
from namelink.builder.wiki import count_rows, list_shard_files
from namelink.errors import InputError
from namelink.kb.tables import write_table
from namelink.languages import load_language
from namelink.text.titles import APPOSITIVE_PATTERN
from namelink.wikitext import build_disambiguation_title_pattern, build_list_title_pattern

_MAX_HELD_OUT_ARTICLES = 5000
_HELD_OUT_INTERVAL = 8
_MIN_HELD_OUT_LINKS = 5
# Simulated NIL. Users' texts mention more entities without an article than the wiki's own links do.
# Training therefore treats this fraction of the entities with one inlink as unknown, and a smaller
# fraction of those with more.
_SIMULATED_NIL_PER_MILLE = 400
_SHORT_TITLE_PATTERN = r"\D{1,22}"  # cheap to store, and likely to occur verbatim in text
_POINTER_JUMPING_ROUNDS = 7  # resolves chains of up to 128 redirects


def resolve_titles(
    job: Job,
    pages_directory: Path,
    links_directory: Path,
    side_tables_directory: Path,
    output_directory: Path,
) -> None:
    """Write `entities`, `titles` with their target entities, and `pages` with their roles."""
    with job.open_database("Classifying pages and following redirects") as database:
        create_parquet_view(database, "parsed_pages", *list_shard_files(pages_directory))
        create_parquet_view(database, "links", *list_shard_files(links_directory))
        for table_name in ("page_props", "geo_tags"):
            create_parquet_view(
                database, table_name, side_tables_directory / f"{table_name}.parquet"
            )
        database.execute(
            "SET VARIABLE disambiguation = ?", [f" {build_disambiguation_title_pattern(job.site)}"]
        )
        database.execute("SET VARIABLE list_title = ?", [build_list_title_pattern(job.site)])
        database.execute(
            "CREATE MACRO is_list_title(title) AS regexp_matches(title, getvariable('list_title'))"
        )
        _classify_pages(database)
        _assign_page_roles(database, job.options.leave_out)
        database.execute(
            """CREATE TABLE redirects AS
            SELECT title, redirect AS target FROM pages WHERE redirect NOTNULL"""
        )
        _follow_redirects(database)
        _count_inlinks(job, database, count_rows(list_shard_files(links_directory)))
        if job.options.partial:
            infer_redirects(database, load_language(job.site.language))
            _follow_redirects(database)
        _choose_entities(database, job)
        (output_directory / "titles").mkdir()
        for table_name, query in _OUTPUT_QUERIES.items():
            chunks = stream_query(database, query)
            write_table(
                output_directory / "titles" / f"{table_name}.parquet", chunks.schema, chunks
            )


def _classify_pages(database: DuckDBPyConnection) -> None:
    database.execute(
        f"""CREATE TABLE pages AS
        SELECT parsed_pages.shard, row, id, redirect, text_links, parsed_pages.timestamp,
            -- Some exporters percent-encode titles, as in "A%2C B", which MediaWiki forbids.
            IF(contains(title, '%'), coalesce(try(url_decode(title)), title), title) AS title,
            CASE WHEN regexp_full_match(wikidata, 'Q[1-9][0-9]{{0,8}}') THEN wikidata END wikidata,
            coalesce(page_props.description, short_description) AS description,
            coalesce(geo_tags.latitude, parsed_pages.latitude) AS latitude,
            coalesce(geo_tags.longitude, parsed_pages.longitude) AS longitude,
            CASE WHEN redirect IS NOT NULL THEN {PageKind.REDIRECT}
                WHEN parsed_pages.disambiguation OR page_props.disambiguation
                    THEN {PageKind.DISAMBIGUATION}
                WHEN is_list_title(title) THEN {PageKind.LIST}
                ELSE {PageKind.ENTITY} END::UTINYINT AS kind
        FROM parsed_pages LEFT JOIN page_props ON id = page_props.page_id
        LEFT JOIN geo_tags ON id = geo_tags.page_id;

        CREATE TABLE page_roles AS
        SELECT shard, row, {PageRole.SUPERSEDED}::UTINYINT AS role FROM pages
        WHERE title IN (SELECT title FROM pages GROUP BY title HAVING count(*) > 1)
        QUALIFY row_number() OVER (
            PARTITION BY title ORDER BY pages.timestamp DESC, shard DESC, row DESC
        ) > 1;

        DELETE FROM pages USING page_roles
        WHERE pages.shard = page_roles.shard AND pages.row = page_roles.row"""
    )


def _assign_page_roles(database: DuckDBPyConnection, left_out_count: int) -> None:
    """Add deterministic samples of left-out and held-out articles to `page_roles`."""
    database.execute(
        f"""CREATE TABLE linking_articles AS
        SELECT shard, row, text_links AS links, md5_number(title) AS sort_hash FROM pages
        WHERE kind = {PageKind.ENTITY} AND text_links > 0"""
    )
    linking_count, eligible_count = database.execute(
        f"""SELECT count(*), count(*) FILTER (links >= {_MIN_HELD_OUT_LINKS})
        FROM linking_articles"""
    ).fetchall()[0]
    if left_out_count > linking_count // 2:
        raise InputError(
            f"--leave-out must be at most {linking_count // 2}, which is half of the "
            f"{linking_count:,} articles that have links, got {left_out_count}."
        )
    database.execute(
        f"""INSERT INTO page_roles
        SELECT shard, row, {PageRole.LEFT_OUT} FROM linking_articles
        ORDER BY sort_hash DESC LIMIT {left_out_count};
        INSERT INTO page_roles
        SELECT shard, row, {PageRole.HELD_OUT} FROM linking_articles
        ANTI JOIN page_roles USING (shard, row)
        WHERE links >= {_MIN_HELD_OUT_LINKS}
        ORDER BY sort_hash
        LIMIT {min(_MAX_HELD_OUT_ARTICLES, eligible_count // _HELD_OUT_INTERVAL)};
        DROP TABLE linking_articles"""
    )


def _count_inlinks(job: Job, database: DuckDBPyConnection, link_count: int) -> None:
    """Create `direct_inlinks`, counted by title, and for a partial dump `anchor_counts` too."""
    table_name, anchor_sql = (
        ("anchor_counts", "hash(lower(anchor))") if job.options.partial else ("direct_inlinks", "0")
    )
    create_grouped_table(
        job,
        database,
        table_name,
        """SELECT anchor, title, count(*)::INTEGER AS inlinks,
            count(*) FILTER (held_out)::INTEGER AS held_out_inlinks FROM part GROUP BY ALL""",
        source_query=f"""SELECT {anchor_sql} AS anchor, target AS title, role NOTNULL AS held_out
            FROM links LEFT JOIN page_roles USING (shard, row)
            WHERE role IS NULL OR role = {PageRole.HELD_OUT}""",
        row_count=link_count,
        partition_key="title",
    )
    if job.options.partial:
        database.execute(
            """CREATE TABLE direct_inlinks AS
            SELECT title, sum(inlinks)::INTEGER AS inlinks,
                sum(held_out_inlinks)::INTEGER AS held_out_inlinks
            FROM anchor_counts GROUP BY title;
            ALTER TABLE anchor_counts RENAME inlinks TO links"""
        )


def _follow_redirects(database: DuckDBPyConnection) -> None:
    """Point each row of `redirects` at its final target, which is empty for a cycle."""
    for _ in range(_POINTER_JUMPING_ROUNDS):
        changed_row_count = database.execute(
            """UPDATE redirects SET target = next_hop.target FROM redirects AS next_hop
            WHERE redirects.target = next_hop.title AND redirects.target <> next_hop.target"""
        ).fetchall()[0][0]
        if not changed_row_count:
            break
    database.execute(
        "UPDATE redirects SET target = '' WHERE target IN (SELECT title FROM redirects)"
    )


def _choose_entities(database: DuckDBPyConnection, job: Job) -> None:
    database.execute(
        f"""CREATE TABLE resolved_inlinks AS
        SELECT coalesce(redirects.target, direct_inlinks.title) AS title,
            sum(inlinks)::INTEGER AS inlinks, sum(held_out_inlinks)::INTEGER AS held_out_inlinks
        FROM (
            SELECT title, inlinks, held_out_inlinks FROM direct_inlinks
            UNION ALL SELECT target, 0, 0 FROM redirects
        ) AS direct_inlinks
        LEFT JOIN redirects USING (title) GROUP BY 1;
        DROP TABLE direct_inlinks;

        CREATE TABLE articles AS
        SELECT title, id AS page_id, wikidata, description, latitude, longitude,
            kind IS NULL AS link_only,
            coalesce(inlinks, 0) AS inlinks, coalesce(held_out_inlinks, 0) AS held_out_inlinks
        FROM (FROM pages WHERE kind <> {PageKind.REDIRECT})
        FULL JOIN resolved_inlinks USING (title)
        WHERE kind = {PageKind.ENTITY} OR (kind IS NULL AND {job.options.partial} AND title <> '');
        DROP TABLE resolved_inlinks;

        -- A missing page is not an entity if it has a list or disambiguation title, or if it is
        -- the base of several qualified titles that have at least twice its inlinks.
        CREATE TABLE non_entities AS
        SELECT title, kind = {PageKind.LIST} AS is_list FROM pages
        WHERE kind IN ({PageKind.DISAMBIGUATION}, {PageKind.LIST})
        UNION ALL SELECT '', false
        UNION ALL SELECT title, is_list_title(title) FROM articles LEFT JOIN (
            SELECT regexp_extract(title, '{APPOSITIVE_PATTERN}', 1) AS base_title,
                count(*) AS sense_count, sum(inlinks + (NOT link_only)::INTEGER) AS sense_inlinks
            FROM articles
            WHERE {job.options.partial} AND (title LIKE '%)' OR title LIKE '%, %')
                AND base_title <> title AND NOT regexp_matches(title, getvariable('disambiguation'))
            GROUP BY base_title
        ) ON base_title = title
        WHERE link_only AND (is_list_title(title)
            OR regexp_matches(title, getvariable('disambiguation'))
            OR (sense_count >= 2 AND 2 * inlinks <= sense_inlinks));

        CREATE TABLE entities AS
        SELECT (row_number() OVER (ORDER BY title) - 1)::INTEGER AS id, *,
            CASE WHEN held_out_inlinks = 0 THEN false
                WHEN link_only AND inlinks = held_out_inlinks THEN true
                ELSE md5_number_lower(title) % 1000 < {_SIMULATED_NIL_PER_MILLE} / sqrt(inlinks)
            END AS simulated_nil
        FROM articles ANTI JOIN non_entities USING (title)
        WHERE inlinks + 2 * (NOT link_only)::INTEGER
            + regexp_full_match(title, '{_SHORT_TITLE_PATTERN}')::INTEGER
            >= {job.options.min_links};
        DROP TABLE articles;

        CREATE TABLE terminal_titles AS
        SELECT title, id AS entity, false AS is_list FROM entities
        UNION ALL SELECT title, {OTHER_PAGE}, is_list FROM non_entities"""
    )


_OUTPUT_QUERIES = {
    "entities": "FROM entities ORDER BY id",
    # `redirect_target` is a redirect's final target. A redirect to a list names something without
    # an article, such as a minor character, so links to it count as NIL, like red links.
    "titles": f"""SELECT title, entity, NULL AS redirect_target FROM terminal_titles
        UNION ALL SELECT redirects.title,
            IF(entity IS NULL OR is_list AND NOT is_list_title(redirects.title),
                {RED_LINK}, entity),
            target
        FROM redirects LEFT JOIN terminal_titles ON terminal_titles.title = target""",
    "pages": f"""SELECT shard, row, coalesce(kind, {PageKind.REDIRECT})::UTINYINT AS kind,
            coalesce(role, {PageRole.COUNTED})::UTINYINT AS role,
            coalesce(entities.id, {RED_LINK}) AS entity
        FROM pages FULL JOIN page_roles USING (shard, row) LEFT JOIN entities USING (title)
        ORDER BY shard, row""",
}
