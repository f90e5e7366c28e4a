import pyarrow as pa
import pyarrow.parquet as pq

from namelink.kb.tables import read_columns, write_table


def test_integer_encodings_are_readable_by_duckdb_1_5(tmp_path):
    integer_column, list_array = pa.array([3, 1, 2], pa.int32()), pa.array([[7], [], [9, 8]])
    table = pa.table(
        [integer_column, integer_column, integer_column, list_array, list_array],
        ["id", "entity", "links", "words", "contexts"],
    )
    write_table(tmp_path / "table", table.schema, [table], sorted_columns=["id"])
    row_group = pq.read_metadata(tmp_path / "table").row_group(0)
    used_encodings = {
        encoding
        for column_index in range(row_group.num_columns)
        for encoding in row_group.column(column_index).encodings
    }
    assert used_encodings <= {"PLAIN", "RLE", "RLE_DICTIONARY", "DELTA_BINARY_PACKED"}
    assert read_columns(tmp_path / "table").to_pylist() == table.to_pylist()
