"""The contexts table: the entities linked in each article's first paragraph, or mutually.

An entity's third type of context, its appositive, is stored in its title.
"""

from pathlib import Path

from namelink.builder.runtime.grouping import create_grouped_table
from namelink.builder.runtime.job import Job, stream_query
from namelink.builder.stages.list_tables import write_list_table
from namelink.builder.wiki import Wiki

_MAX_CONTEXTS = 1024

# Each pair is ordered by id, so that a link and its reverse fall into the same group.
_LINK_PAIRS_SQL = """
SELECT least(source, entity) AS low_id, greatest(source, entity) AS high_id,
    source < entity AS is_ascending, in_lead
FROM links WHERE source >= 0 AND entity >= 0 AND source <> entity"""
_EDGES_SQL = """
SELECT unnest([low_id, high_id]) AS source, unnest([high_id, low_id]) AS entity,
    unnest([ascending_in_lead, descending_in_lead]) AS in_lead, is_mutual
FROM (
    SELECT low_id, high_id, bool_or(is_ascending AND in_lead) AS ascending_in_lead,
        bool_or(NOT is_ascending AND in_lead) AS descending_in_lead,
        bool_or(is_ascending) AND bool_or(NOT is_ascending) AS is_mutual
    FROM part GROUP BY low_id, high_id
) WHERE ascending_in_lead OR descending_in_lead OR is_mutual"""


def collect_contexts(job: Job, wiki: Wiki, output_directory: Path) -> None:
    with job.open_database("Collecting contexts") as database:
        wiki.create_views(database)
        edges_query = f"FROM ({_EDGES_SQL}) WHERE in_lead OR is_mutual"
        create_grouped_table(
            job,
            database,
            "edges",
            edges_query,
            source_query=_LINK_PAIRS_SQL,
            row_count=wiki.link_count,
            partition_key="low_id",
        )
        database.execute(
            f"""CREATE TABLE oversized_sources AS
            SELECT source FROM edges GROUP BY source HAVING count(*) > {_MAX_CONTEXTS}"""
        )
        # Above the limit, prefer first-paragraph links, then mutual links, then most inlinks.
        pairs = stream_query(
            database,
            f"""SELECT source, entity FROM edges ANTI JOIN oversized_sources USING (source)
            UNION ALL (
                SELECT source, entity FROM edges SEMI JOIN oversized_sources USING (source)
                JOIN entities ON id = entity
                QUALIFY row_number() OVER (
                    PARTITION BY source ORDER BY in_lead DESC, is_mutual DESC, inlinks DESC, id
                ) <= {_MAX_CONTEXTS}
            ) ORDER BY ALL""",
        )
        write_list_table(
            output_directory / "contexts.parquet", "contexts", pairs, wiki.entity_count
        )
