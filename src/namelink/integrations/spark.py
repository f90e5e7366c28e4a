"""Entity linking for a column of a Spark DataFrame."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql.pandas.types import from_arrow_type
lazy from pyspark.sql.types import StringType, StructField, StructType

from namelink.errors import InputError
from namelink.linker import Linker
from namelink.linker.results.arrow import LINKS_TYPE, nest_links
from namelink.options import LinkerOptions


def with_links(
    frame: DataFrame,
    column: str = "text",
    *,
    output: str = "links",
    kb: str | os.PathLike[str] | None = None,
    **options: Any,
) -> DataFrame:
    """Return `frame` with the links of `column` in a new column `output`, null for null text.

    `kb` and `options` are passed to Linker. `kb` must be at the same path on every machine. It is
    memory-mapped, so the processes on a machine share one copy.
    """
    if column not in frame.columns or not isinstance(frame.schema[column].dataType, StringType):
        raise InputError(f"The frame has no string column {column!r}. It has: {frame.dtypes}.")
    if output in frame.columns:
        raise InputError(f"The frame already has a column {output!r}. Pass another `output`.")
    column_index = frame.columns.index(column)
    LinkerOptions(**options)  # validate on the driver rather than in every task
    # executors do not inherit the driver's environment
    kb = kb or os.environ.get("NAMELINK_KB")
    kb_path = Path(kb).resolve() if kb else None

    def link_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        linker = Linker(kb_path, **options)
        for batch in batches:
            # Spark already runs one task per core.
            links = linker.link_frame(pa.table({"text": batch[column_index]}), workers=1)
            yield batch.append_column("links", nest_links(links, batch[column_index]))

    # mapInArrow fails on duplicate or dotted column names, so rename the columns temporarily.
    renamed_frame = frame.toDF(*(f"column{index}" for index in range(len(frame.columns))))
    schema = StructType(
        [*renamed_frame.schema.fields, StructField("links", from_arrow_type(LINKS_TYPE))]
    )
    return renamed_frame.mapInArrow(link_batches, schema).toDF(*frame.columns, output)
