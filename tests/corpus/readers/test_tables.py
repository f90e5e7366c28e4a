import csv
import gzip
import io
import json
import tracemalloc
from itertools import islice
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.tables import open_table, read_records
from namelink.errors import InputError

EXPECTED_ROWS = [{"id": "1", "text": "Paris, Texas"}, {"id": "2", "text": "Oslo"}]


def write_and_read_records(directory, name, content):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    errors = []
    records = list(read_records(path, ["text", "id"], errors.append))
    return [record.fields for record in records], [str(error) for error in errors]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"Paris, Texas"\n2,Oslo'),
        ("a.csv", '\ufeff"ID"; Text \r\n1;Paris, Texas\r\n;\r\n\r\n2;Oslo;;\r\n'),
        ("a.csv", 'id, text\n1, "Paris, Texas"\n2, Oslo\n'),
        ("a.csv", "sep=|\rid|text\r1|Paris, Texas\r2|Oslo\r"),
        ("a.csv", 'News, 2020\n\nid,text\n1,"Paris, Texas"\n2,Oslo\n'),
        ("a.csv", 'News, by Ann\nDraft, 2020\nid,text\n1,"Paris, Texas"\n2,Oslo\n'),
        ("a.csv", "News, 2020;\n;\nid;text\n1;Paris, Texas\n2;Oslo\n"),
        ("a.tsv", "id\ttext\n1\tParis, Texas\n2\tOslo\n".encode("utf-16")),
        ("a.jsonl", '{"ID":"1","Text":"Paris, Texas"}\r\n \n{"id":"2","text":"Oslo"}'),
        ("a.jsonl", '[{"id":"1","text":"Paris, Texas"},\n{"id":"2","text":"Oslo"}]'),
        ("a.json", '[\n{"id":"1","text":"Paris, Texas"},\n{"id":"2","text":"Oslo"}]'),
    ],
)
def test_table_dialects_yield_same_records(tmp_path, name, content):
    assert write_and_read_records(tmp_path, name, content) == (EXPECTED_ROWS, [])


@given(
    st.lists(st.text(' ,;|\t"\r\naé', max_size=9), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_writer_output_round_trips(tmp_path_factory, texts, delimiter, quoting):
    rows = [{"id": str(index), "text": text} for index, text in enumerate(texts)]
    csv_buffer = io.StringIO()
    writer = csv.DictWriter(csv_buffer, ["id", "text"], delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    assert write_and_read_records(
        tmp_path_factory.getbasetemp(), "any.csv", csv_buffer.getvalue()
    ) == (rows, [])


def test_single_column_preserves_commas_and_unquoted_tsv_preserves_quotes(tmp_path):
    assert write_and_read_records(tmp_path, "a.csv", "text\nParis, Texas\n")[0] == [
        {"text": "Paris, Texas"}
    ]
    rows, _ = write_and_read_records(
        tmp_path, "a.tsv", 'text\tid\n"Oslo," he said\t1\n"Rome\t2\nBern\t3\n'
    )
    assert [row["text"] for row in rows] == ['"Oslo," he said', '"Rome', "Bern"]


def test_invalid_csv_row_does_not_affect_other_rows(tmp_path):
    rows, errors = write_and_read_records(
        tmp_path, "a.csv", 'id,text\n1,"a\nb"\n2,"open\n3,c\n4,d,e\n5,"f"\n'
    )
    assert [row["id"] for row in rows] == ["1", "3", "5"]
    assert "a.csv, line 4 has a quotation mark" in errors[0]
    assert "a.csv, line 6 has 3 cells" in errors[1]


def test_invalid_json_line_does_not_affect_other_lines(tmp_path):
    content = '{"text":"é"}\n{"text":\n[1]\n'.encode() + b'{"text":"\xff"}\n{"text":"b"}\n'
    rows, errors = write_and_read_records(tmp_path, "a.jsonl", content)
    assert rows == [{"text": "é"}, {"text": "b"}]
    assert "line 2 is not valid JSON" in errors[0]
    assert "line 3 is not a JSON object" in errors[1]
    assert "line 4 is not valid UTF-8" in errors[2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "key;body\n1;x\n", "no column 'text'. It has: 'key', 'body'"),
        ("a.csv", "text,text\na,b\n", "two columns named 'text'"),
        ("a.csv", "id,text\n" + 'a","b\n' * 99, "too many stray quotation marks"),
        ("a.parquet", "PAR1 and no more", "cannot be read as Parquet"),
    ],
)
def test_unreadable_table_error_reports_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        write_and_read_records(tmp_path, name, content)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_parquet_reader_returns_selected_columns(tmp_path, compress):
    stream = io.BytesIO()
    table = pa.table({"ID": ["1", "2"], "Text": ["Paris, Texas", "Oslo"], "other": [1, 2]})
    pq.write_table(table, stream, row_group_size=1)
    assert write_and_read_records(tmp_path, "a.parquet.gz", compress(stream.getvalue())) == (
        EXPECTED_ROWS,
        [],
    )


def test_json_nan_is_parsed_as_none(tmp_path):
    assert write_and_read_records(tmp_path, "a.jsonl", '{"text":"a","x":NaN}') == (
        [{"text": "a", "x": None}],
        [],
    )


@pytest.mark.parametrize("header", ["text", "text\tid"])
def test_quotes_in_unquoted_file_are_literal(tmp_path, header):
    texts = ['"We left Oslo.', "Rome was next.", 'It was late."', '"Yes"', 'He said "no", twice.']
    texts += ['A 12" pipe.']
    lines = [f"{text}\t{n}" if "id" in header else text for n, text in enumerate(texts)]
    rows, errors = write_and_read_records(tmp_path, "a.tsv", "\n".join([header, *lines]))
    assert ([row["text"] for row in rows], errors) == (texts, [])


def test_quotes_spanning_complete_tsv_rows_do_not_merge_them(tmp_path):
    rows, _ = write_and_read_records(tmp_path, "a.tsv", 'id\ttext\n1\t"Oslo\n2\tRome\n3\tBern"\n')
    assert [row["text"] for row in rows] == ['"Oslo', "Rome", 'Bern"']


def test_multiline_cell_is_preserved_and_logged_if_ambiguous(tmp_path, caplog):
    assert write_and_read_records(tmp_path, "a.tsv", 'id\ttext\n1\t"a\n\tb"\n')[0] == [
        {"id": "1", "text": "a\n\tb"}
    ]
    assert write_and_read_records(tmp_path, "a.csv", 'text\n"a\n""b"""\n')[0] == [
        {"text": 'a\n"b"'}
    ]
    assert not caplog.text
    assert write_and_read_records(tmp_path, "a.csv", 'text\n"a\nb"\n')[0] == [{"text": "a\nb"}]
    assert "lines 2 to 3" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "id,kind,body\n1,text,Oslo\n2,image,Rome\n",
        "id,kind,body\n\na,text,Oslo\n\nb,image,Rome\n",
        ",body\n0,text\n1,Oslo\n",
        "id,body\n1,plain;text;Oslo\n",
        "body\nOslo\ntext\nRome\n",
    ],
)
def test_data_row_is_not_detected_as_header(tmp_path, content):
    with pytest.raises(InputError, match=r"no column 'text'\. It has: .*'body'"):
        write_and_read_records(tmp_path, "a.csv", content)


@pytest.mark.parametrize(
    ("content", "expected_rows"),
    [
        ("Paris, Texas\nRome, Italy\n", [["Paris, Texas"], ["Rome, Italy"]]),
        ("Oslo\n10,000 Maniacs\n", [["Oslo"], ["10,000 Maniacs"]]),
        ("sep=;\nOslo;1,5\nRome;2,5\n", [["Oslo", "1,5"], ["Rome", "2,5"]]),
        ("Oslo;1,5\nRome;2,5\n", [["Oslo", "1,5"], ["Rome", "2,5"]]),
        ("Oslo\nParis, Texas\n", [["Oslo"], ["Paris, Texas"]]),
        ("\ufeffOslo;1\r\nParis, Texas;2\r\n", [["Oslo", "1"], ["Paris, Texas", "2"]]),
        ('"Paris, Texas",1\nOslo,2\n', [["Paris, Texas", "1"], ["Oslo", "2"]]),
    ],
)
def test_first_row_is_data_if_has_header_is_false(content, expected_rows):
    file = InputFile.from_bytes(content.encode(), "a.csv")
    with open_table(file, "column1", has_header=False) as table:
        assert table.header == ["column1", "column2"][: len(expected_rows[0])]
        assert not table.has_header
        assert [row.cells for row in table.rows] == expected_rows


@pytest.mark.parametrize(
    ("content", "expected_header"),
    [
        ("name\nParis, Texas\nRome, Italy\nOslo, Norway\n", ["name"]),
        ("name\n10,000 Maniacs\nOslo\n", ["name"]),
        ("Report, 2020\n\nname;price\nOslo;1,5\nRome;2,5\n", ["name", "price"]),
        ("Report, 2020\nname;Sales, EUR\nParis, Texas;5\n", ["name", "Sales, EUR"]),
        ('name, note\nOslo, "a, b"\n', ["name", "note"]),
        ('name,"Sales\n(EUR)"\nOslo,5\n', ["name", "Sales\n(EUR)"]),
    ],
)
@pytest.mark.parametrize("column", [None, "name"])
def test_header_does_not_depend_on_the_selected_column(content, expected_header, column):
    with open_table(InputFile.from_bytes(content.encode(), "a.csv"), column) as table:
        assert table.header == expected_header


def test_quotes_in_a_title_do_not_disable_quoting(tmp_path):
    content = '"Big" report\n\nid\ttext\n1\t"a\nb"\n'
    assert write_and_read_records(tmp_path, "a.tsv", content) == ([{"id": "1", "text": "a\nb"}], [])


def test_multiline_heading_is_parsed(tmp_path):
    rows, _ = write_and_read_records(tmp_path, "a.csv", '"Sales\n(EUR)",text\n5,Oslo\n')
    assert rows == [{"Sales\n(EUR)": "5", "text": "Oslo"}]


@pytest.mark.parametrize(("name", "template"), [("a.jsonl", "{}\n{}"), ("a.json", "[{},{}]")])
def test_large_json_ids_are_not_rounded(tmp_path, name, template):
    ids = [2**64 + 1, 2**64 + 2]
    rows, _ = write_and_read_records(
        tmp_path, name, template.format(*(json.dumps({"id": id}) for id in ids))
    )
    assert [row["id"] for row in rows] == ids


@given(st.lists(st.dictionaries(st.sampled_from("xy"), st.text() | st.integers() | st.none())))
def test_json_array_parsing_is_independent_of_buffer_size(tmp_path_factory, rows):
    with mock.patch("namelink.corpus.readers.formats.json._READ_AHEAD_CHARACTERS", 3):
        result = write_and_read_records(
            tmp_path_factory.getbasetemp(), "a.json", json.dumps(rows, indent=1)
        )
    assert result == (rows, [])


def measure_peak_bytes(path):
    """Return the peak Python memory allocation while reading the first records."""
    tracemalloc.start()
    try:
        assert len(list(islice(read_records(path, ["text"]), 3))) == 3
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_json_array_is_read_in_bounded_memory(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b"[" + b"{}," * 10_000_000 + b"{}]", 1))
    assert measure_peak_bytes(tmp_path / "a.json.gz") < 10_000_000


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.csv"])
def test_record_over_element_limit_is_rejected(tmp_path, name):
    path = tmp_path / name
    path.write_text('{"text": "a", "x": [' + "[]," * 5_000_000 + "1]}")
    with pytest.raises(InputError, match="over 5,000,000"):
        list(read_records(path, ["text"]))


@pytest.mark.parametrize(
    "options",
    [{}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "data_page_size": 2**30}],
)
def test_large_parquet_rows_are_read_in_bounded_memory(tmp_path, options):
    table = pa.table({"text": pa.chunked_array([["a" * 1_000_000]] * 100)})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd", **options)
    assert measure_peak_bytes(tmp_path / "a.parquet") < 30_000_000
