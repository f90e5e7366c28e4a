"""Links as Arrow columns, in the schema shared by data frames, Spark and Parquet."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.entity_types import TYPES
from namelink.jit.types import EntityIds
from namelink.kb.labels import EntityLabel, EntityLabels
from namelink.linker.documents import (
    BATCH_CHARACTERS,
    DOCUMENT_OVERHEAD,
    MAX_CHARACTERS,
    make_length_error,
)
from namelink.linker.pipeline import Pipeline
from namelink.linker.predictions import PREDICTION, PredictionRows
from namelink.linker.results.entities import BatchEntities
from namelink.parallel import map_ordered
from namelink.text.columns import decode_column, slice_to_column

ROW_COLUMN = "row"  # holds the row index of a link's source text

_STRING_TYPE, _STRING_LIST = pa.string(), pa.list_(pa.string())
# The field order matches the named tuples, so Arrow converts them directly.
_CANDIDATE_TYPE = pa.struct(
    {"title": _STRING_TYPE, "url": _STRING_TYPE, "score": pa.float64(), "confidence": pa.float64()}
)
_EXPLANATION_TYPE = pa.struct(
    {
        "contexts": _STRING_LIST,
        "tags": _STRING_LIST,
        "words": _STRING_LIST,
        "long_form": _STRING_TYPE,
        "rule": _STRING_TYPE,
    }
)
_LINK_TYPE = pa.struct(
    {
        "start": pa.int32(),
        "end": pa.int32(),
        "text": _STRING_TYPE,
        "type": _STRING_TYPE,
        "title": _STRING_TYPE,
        "url": _STRING_TYPE,
        "wikidata": _STRING_TYPE,
        "confidence": pa.float64(),
        "link_only": pa.bool_(),
        "candidates": pa.list_(_CANDIDATE_TYPE),
        "explanation": _EXPLANATION_TYPE,
        "entity_id": _STRING_TYPE,
        "fine_type": _STRING_TYPE,
        "group": pa.int32(),
    }
)
LINKS_TYPE = pa.list_(_LINK_TYPE)
ENTITIES_TYPE = pa.list_(
    pa.struct(
        dict.fromkeys(["name", "title", "url", "entity_id", "type", "fine_type"], _STRING_TYPE)
        | {"description": _STRING_TYPE, "latitude": pa.float64(), "longitude": pa.float64()}
        | {"mentions": pa.list_(pa.list_(pa.int32())), "salience": pa.float64()}
    )
)
_LABEL_TYPE = pa.struct([_LINK_TYPE.field(name) for name in EntityLabel._fields])
_BATCH_CHARACTERS = 2 * BATCH_CHARACTERS  # amortises Arrow's per-call overhead
_ROWS_PER_CHUNK = 100_000  # keeps a chunk's strings within Arrow's 2 GB limit


def nest_links(links: pa.Table, texts: pa.Array) -> pa.Array:
    """Group the output of `build_link_table` into one list per text, null for a null text."""
    fields = [
        links[field.name].combine_chunks()
        if field.name in links.column_names
        else pa.nulls(len(links), field.type)
        for field in _LINK_TYPE
    ]
    offsets = np.searchsorted(links[ROW_COLUMN].to_numpy(), np.arange(len(texts) + 1)).astype(
        np.int32
    )
    records = pa.StructArray.from_arrays(fields, fields=list(_LINK_TYPE))
    return pa.ListArray.from_arrays(offsets, records, LINKS_TYPE, mask=texts.is_null())


def build_label_columns(
    labels: EntityLabels, entity_ids: EntityIds, fields: Sequence[str] = EntityLabel._fields
) -> dict[str, pa.ChunkedArray]:
    """Return `fields` of each entity's `EntityLabel`. Python handles only the distinct entities."""
    unique_ids, inverse_indexes = np.unique(entity_ids, return_inverse=True)
    unique_labels = pa.array(
        [labels.label_tuples[entity_id] for entity_id in unique_ids.tolist()], _LABEL_TYPE
    )
    chunks = np.array_split(inverse_indexes, len(inverse_indexes) // _ROWS_PER_CHUNK + 1)
    return {
        name: pa.chunked_array([unique_labels.field(name).take(chunk) for chunk in chunks])
        for name in fields
    }


def build_link_table(pipeline: Pipeline, texts: pa.ChunkedArray, workers: int | None) -> pa.Table:
    """Return a table with one row per link in `texts`, without creating Link objects."""

    def link_rows(rows: slice) -> tuple[PredictionRows, pa.Array]:
        packed_texts = decode_column(texts[rows])
        predictions = pipeline.predict(packed_texts).rows
        offsets = packed_texts.bounds[predictions["document"]]
        mention_texts = slice_to_column(
            packed_texts.code_points, offsets + predictions["start"], offsets + predictions["end"]
        )
        predictions["document"] += rows.start
        return predictions, mention_texts

    batch_results = list(map_ordered(link_rows, _split_into_batches(texts), workers))
    predictions = np.concatenate([np.empty(0, PREDICTION), *(rows for rows, _ in batch_results)])
    columns = {
        "text": pa.chunked_array(
            [mention_texts for _, mention_texts in batch_results], _STRING_TYPE
        ),
        "type": pa.array(TYPES).take(predictions["type"]),
        **{name: predictions[name] for name in ("start", "end", "confidence", "group")},
        **build_label_columns(pipeline.labels, predictions["entity"]),
    }
    table = pa.table(
        {ROW_COLUMN: predictions["document"].astype(np.int64)}
        | {field.name: columns[field.name] for field in _LINK_TYPE if field.name in columns}
    )
    if pipeline.entity_filter:
        mask = pipeline.entity_filter.compute_mask(
            predictions["entity"].tolist(), predictions["type"].tolist()
        )
        return table.filter(pa.array(mask, pa.bool_()))
    return table


def build_entity_table(pipeline: Pipeline, texts: pa.ChunkedArray, workers: int | None) -> pa.Table:
    """Return a table with one row per entity of each of `texts`, most salient first."""
    entity_type = ENTITIES_TYPE.value_type
    field_count = entity_type.num_fields
    schema = pa.schema([(ROW_COLUMN, pa.int64()), *entity_type])

    def list_entities(rows: slice) -> pa.RecordBatch:
        predictions = pipeline.predict(decode_column(texts[rows]))
        batch = BatchEntities(predictions, pipeline.labels, pipeline.entity_filter)
        records = [
            (rows.start + index, *entity[:field_count])
            for index, text in enumerate(texts[rows].to_pylist())
            for entity in batch.list_entities(index, text or "")
        ]
        return pa.RecordBatch.from_struct_array(pa.array(records, pa.struct(schema)))

    return pa.Table.from_batches(
        map_ordered(list_entities, _split_into_batches(texts), workers), schema
    )


def _split_into_batches(texts: pa.ChunkedArray) -> Iterator[slice]:
    lengths = pc.utf8_length(texts).fill_null(0).to_numpy().astype(np.int64)
    for row in np.flatnonzero(lengths > MAX_CHARACTERS).tolist():
        raise make_length_error(f"The text of row {row} (zero-based)", lengths[row])
    padded_lengths = lengths + DOCUMENT_OVERHEAD
    batch_indexes = (np.cumsum(padded_lengths) - padded_lengths) // _BATCH_CHARACTERS
    starts = np.flatnonzero(np.diff(batch_indexes, prepend=-1)).tolist()
    return (slice(*bounds) for bounds in pairwise([*starts, len(texts)]))
