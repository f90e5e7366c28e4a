from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from namelink.corpus.readers.collection import Collection
from namelink.corpus.readers.documents import ReadOptions

COLUMNS = {"Text": ["Oslo", "Rome"], "Source": ["AP", "dpa"], "TITLE": ["a", "b"]}
TEXT_FILES = {
    "a.csv": "Text,Source,TITLE\nOslo,AP,a\nRome,dpa,b\n",
    "a.jsonl": '{"Text":"Oslo","Source":"AP","TITLE":"a"}\n'
    '{"Text":"Rome","Source":"dpa","TITLE":"b"}\n',
    "a.json": '[{"Text":"Oslo","Source":"AP","TITLE":"a"},'
    '{"Text":"Rome","Source":"dpa","TITLE":"b"}]',
}


def read_documents(path, **options):
    errors = []
    documents = list(Collection([str(path)], ReadOptions(**options), errors.append))
    return documents, list(map(str, errors))


def read_extra_fields(path, **options):
    documents, errors = read_documents(path, **options)
    assert errors == []
    return [document.extra_fields for document in documents]


def write_columns(path, columns):
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
        return
    workbook = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        workbook.active.append(row)
    workbook.save(path)


@pytest.fixture(params=[*TEXT_FILES, "a.xlsx", "a.parquet"])
def table_path(request, tmp_path):
    path = tmp_path / request.param
    if path.name in TEXT_FILES:
        path.write_text(TEXT_FILES[path.name])
    else:
        write_columns(path, COLUMNS)
    return path


def test_columns_match_in_any_letter_case(table_path):
    documents, errors = read_documents(
        table_path, keep_columns=("source", "Title", "TEXT"), optional_columns=("date", "SOURCE")
    )
    assert (errors, documents[1].text, documents[1].headline) == ([], "Rome", "b")
    expected = {"source": "dpa", "Title": "b", "TEXT": "Rome", "date": None, "SOURCE": "dpa"}
    assert documents[1].extra_fields == expected


@pytest.mark.parametrize("heading", ["title", "Title", "TITLE"])
def test_two_spellings_of_a_column_select_the_same_values(tmp_path, heading):
    (tmp_path / "a.csv").write_text(f"{heading},id\nOslo,7")
    (document,), _ = read_documents(
        tmp_path / "a.csv", columns=("Title",), keep_columns=("TITLE", "ID")
    )
    assert (document.id, document.text) == ("7", "Oslo")
    assert document.extra_fields == {"TITLE": "Oslo", "ID": "7"}


def test_missing_column_error_lists_the_columns(table_path):
    documents, (error,) = read_documents(table_path, keep_columns=("date",))
    assert documents == []
    assert "has no column 'date'. it has: 'text', 'source', 'title'." in error.lower()
    assert "--column" not in error


@pytest.mark.parametrize(
    ("name", "value"), [("a.xlsx", datetime(2026, 3, 1, 9)), ("a.parquet", date(2026, 3, 1))]
)
def test_values_keep_their_types(tmp_path, name, value):
    write_columns(tmp_path / name, {"text": ["a", "b"], "date": [value, None], "n": [3, None]})
    assert read_extra_fields(tmp_path / name, keep_columns=("date", "n")) == [
        {"date": value, "n": 3},
        {"date": None, "n": None},
    ]


def test_masked_integer_keeps_its_leading_zeros(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["text", "zip"])
    workbook.active.append(["Boston", 2134])
    workbook.active["B2"].number_format = "00000"
    workbook.save(tmp_path / "a.xlsx")
    assert read_extra_fields(tmp_path / "a.xlsx", keep_columns=("zip",)) == [{"zip": "02134"}]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", '{"text":"a"}\n{"text":"b","n":[1]}', [None, [1]]),
        ("a.csv", "text,id,n\na,1\nb,2\n", [None, None]),
    ],
)
def test_value_that_a_record_lacks_is_none(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    fields = read_extra_fields(tmp_path / name, keep_columns=("n",))
    assert [record["n"] for record in fields] == expected


def test_every_document_has_a_text_column(tmp_path):
    (tmp_path / "a.txt").write_text("Oslo")
    (tmp_path / "a.csv").write_text("body\nOslo")
    options = {"keep_columns": ("text",), "optional_columns": ("date",), "columns": ("body",)}
    assert read_extra_fields(tmp_path, **options) == [{"text": "Oslo", "date": None}] * 2
    _, (error,) = read_documents(tmp_path / "a.txt", keep_columns=("date",))
    assert error.endswith("has no column 'date'. It has: 'id', 'text'.")


def test_undecodable_value_is_an_error(tmp_path):
    (tmp_path / "a.json").write_text(r'[{"text":"a","n":["\udce9"]},{"text":"b","n":1}]')
    documents, (error,) = read_documents(tmp_path / "a.json", keep_columns=("n",))
    assert ([document.text for document in documents], "record 1" in error) == (["b"], True)
