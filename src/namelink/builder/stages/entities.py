"""The entities table."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.runtime.job import Job, create_parquet_view, stream_query
from namelink.builder.stages.types.stage import EntityTypes
from namelink.builder.wiki import Wiki
from namelink.entity_types import FINE_TYPES, NO_FINE_TYPE, TYPES
from namelink.kb.tables import write_table

_ENTITIES_SCHEMA = pa.schema(
    [
        ("id", pa.int32()),
        ("title", pa.string()),
        ("type", pa.dictionary(pa.int8(), pa.string())),
        ("inlinks", pa.int32()),
        ("link_only", pa.bool_()),
        ("page_id", pa.int64()),
        ("wikidata", pa.string()),
        ("description", pa.string()),
        ("fine_type", pa.dictionary(pa.int8(), pa.string())),
        ("latitude", pa.float32()),
        ("longitude", pa.float32()),
    ]
)
# Remove brackets without letters or digits, which pronunciation templates leave behind. A sentence
# that has no word except the title, or that introduces a list, is not a description.
_DESCRIPTION_SQL = r"""IF(
    regexp_matches(replace(sentence, title, ''), '\pL') AND NOT ends_with(sentence, ':'),
    regexp_replace(sentence, ' ?\([^\pL\pN()]*\)', '', 'g'), NULL)"""


def write_entities(
    job: Job,
    wiki: Wiki,
    sentences_directory: Path,
    entity_types: EntityTypes,
    output_directory: Path,
) -> None:
    """Write `final/entities`, and `held_out/entities` without the held-out articles' links."""
    queries = {
        "held_out": """SELECT id, title,
            IF(simulated_nil, 0, inlinks - held_out_inlinks) AS inlinks,
            link_only OR simulated_nil AS link_only, wikidata, NULL AS page_id, NULL AS description,
            NULL AS latitude, NULL AS longitude FROM entities ORDER BY id""",
        "final": f"""SELECT id, title, inlinks, link_only, wikidata, page_id, latitude, longitude,
            coalesce(description, {_DESCRIPTION_SQL}) AS description
            FROM entities LEFT JOIN sentences ON id = entity ORDER BY id""",
    }
    with job.open_database("Describing entities") as database:
        wiki.create_views(database)
        create_parquet_view(database, "sentences", *sorted(sentences_directory.iterdir()))
        for kb_name, query in queries.items():
            (output_directory / kb_name).mkdir()
            chunks = (
                _append_type_columns(chunk, entity_types) for chunk in stream_query(database, query)
            )
            write_table(
                output_directory / kb_name / "entities.parquet",
                _ENTITIES_SCHEMA,
                chunks,
                sorted_columns=["id"],
            )


def _append_type_columns(chunk: pa.RecordBatch, entity_types: EntityTypes) -> pa.RecordBatch:
    chunk_types = entity_types[np.asarray(chunk["id"])]
    for column, type_names in (("type", TYPES), ("fine_type", FINE_TYPES)):
        type_ids = pa.array(chunk_types[column], mask=chunk_types[column] == NO_FINE_TYPE)
        chunk = chunk.append_column(column, pa.DictionaryArray.from_arrays(type_ids, type_names))
    return chunk
