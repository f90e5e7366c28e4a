"""Arrow type inference for columns of Python values that arrive in chunks."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from namelink.corpus.writers.rows import format_value

type Chunk = tuple[pa.Table, list[dict[str, Any]]]  # a table, and the values to add to each row

_MAX_EXACT_FLOAT_INTEGER = 2**53


def append_inferred_columns(chunks: Iterable[Chunk], names: Sequence[str]) -> Iterator[pa.Table]:
    """Yield each table with columns for `names` and for the other keys of its records.

    A column's type depends on all of its values, so the chunks are spooled to a temporary file.
    """
    columns = defaultdict(_Column, {name: _Column() for name in names})
    chunk_count = 0
    with tempfile.TemporaryFile() as spool:
        for table, records in chunks:
            for name in dict.fromkeys(name for record in records for name in record):
                columns[name].update_type([record.get(name) for record in records])
            pickle.dump((table, records), spool)
            chunk_count += 1
        spool.seek(0)
        for _ in range(chunk_count):
            table, records = pickle.load(spool)
            for name, column in columns.items():
                values = column.convert_values([record.get(name) for record in records])
                table = table.append_column(name, values)
            yield table


class _Column:
    """The Arrow type that holds a column's values exactly, or else string."""

    def __init__(self) -> None:
        self._type = pa.null()
        self._python_types: set[type] = set()
        self._has_large_integer = False

    def update_type(self, values: list[Any]) -> None:
        self._python_types.update(type(value) for value in values if value is not None)
        self._has_large_integer |= any(
            type(value) is int and abs(value) > _MAX_EXACT_FLOAT_INTEGER for value in values
        )
        is_float = self._python_types == {int, float} and not self._has_large_integer
        try:
            schemas = [pa.schema({"": type_}) for type_ in (self._type, pa.array(values).type)]
            self._type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except pa.ArrowException, OverflowError, TypeError:
            self._type = pa.string()
        # Arrow would truncate a datetime among dates, and Parquet has no empty struct.
        if (len(self._python_types) > 1 and not is_float) or "struct<>" in str(self._type):
            self._type = pa.string()

    def convert_values(self, values: list[Any]) -> pa.Array:
        if self._type not in (pa.null(), pa.string()):
            return pa.array(values, self._type)
        texts = [None if value is None else format_value(value) for value in values]
        return pa.array(texts, pa.string())
