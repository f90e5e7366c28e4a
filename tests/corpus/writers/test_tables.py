import csv
import datetime
import decimal
import gzip
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.tables import iter_row_batches, open_table
from namelink.corpus.writers.atomic_output import open_atomic_output
from namelink.corpus.writers.tables import TABLE_FORMATS, write_table
from namelink.errors import InputError


def rewrite_table(data, name, format, column="name", title="Åre", has_header=True):
    stream = io.BytesIO()
    with open_table(InputFile.from_bytes(data, name), column, has_header=has_header) as table:
        batches = (
            (rows, pa.table({"title": pa.array([title] * len(rows), pa.string())}))
            for rows in iter_row_batches(table)
        )
        write_table(table, batches, stream, format)
    return stream.getvalue()


def read_cells(data, format):
    if format == "parquet":
        table = pq.read_table(io.BytesIO(data))
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    if format == "xlsx":
        sheet = openpyxl.load_workbook(io.BytesIO(data)).active
        assert all(cell.data_type not in ("f", "e") for row in sheet for cell in row)
        return [["" if value is None else value for value in row] for row in sheet.values]
    assert data.startswith(b"\xef\xbb\xbf")
    text = io.StringIO(data.decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter="\t" if format == "tsv" else ","))


def encode_parquet(table, **options):
    stream = io.BytesIO()
    pq.write_table(table, stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize("first_format", TABLE_FORMATS)
@pytest.mark.parametrize("second_format", TABLE_FORMATS)
def test_table_round_trips_through_any_two_formats(first_format, second_format):
    data = 'zip,name, Title\n00501,"Zürich, ""ZH""\nx",-5\n\n,,\n+44 20 7946, Oslo \n\n'.encode()
    result = rewrite_table(
        rewrite_table(data, "a.csv", first_format), f"a.{first_format}", second_format
    )
    assert read_cells(result, second_format) == [
        ["zip", "name", " Title", "matched_title", "matched_title_2"],
        ["00501", 'Zürich, "ZH"\nx', "-5", "Åre", "Åre"],
        ["", "", "", "Åre", "Åre"],
        ["", "", "", "Åre", "Åre"],
        ["+44 20 7946", " Oslo ", "", "Åre", "Åre"],
    ]


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_empty_table_preserves_header(format):
    assert read_cells(rewrite_table(b"name\n", "a.csv", format), format) == [["name", "title"]]


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =A1"])
@pytest.mark.parametrize(("format", "prefix"), [("csv", "'"), ("tsv", "'"), ("xlsx", "")])
def test_formula_text_is_never_written_as_formula(formula, format, prefix):
    data = rewrite_table(
        f"name,{formula},x\na,{formula},y".encode(), "a.csv", format, title=formula
    )
    header, row = read_cells(data, format)
    assert [header[1], row[1], row[3]] == [prefix + formula] * 3


@pytest.mark.parametrize("text", ["-42", "#N/A", "#DIV/0!", "+44 20 7946", "@handle"])
@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_plain_value_is_not_escaped(text, format):
    data = rewrite_table(f"name,x\na,{text}".encode(), "a.csv", format, title=text)
    assert read_cells(data, format)[1] == ["a", text, text]


def test_text_that_resembles_an_excel_escape_round_trips():
    workbook = rewrite_table(b"name\na_x0041_\x01", "a.csv", "xlsx")
    workbook = rewrite_table(workbook, "a.xlsx", "xlsx", title="b_x0042_\x02")
    row = read_cells(rewrite_table(workbook, "a.xlsx", "csv"), "csv")[1]
    assert row[:3] == ["a_x0041_\x01", "Åre", "b_x0042_\x02"]


@pytest.mark.parametrize("input_format", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("output_format", TABLE_FORMATS)
def test_first_row_is_data_without_header(input_format, output_format):
    options = {"column": "column1", "has_header": False}
    data = rewrite_table(b"Oslo\nRome\n", "a.csv", input_format, title="x", **options)
    rows = read_cells(
        rewrite_table(data, f"a.{input_format}", output_format, **options), output_format
    )
    if output_format == "parquet":
        assert rows.pop(0) == ["column1", "column2", "title"]
    assert rows == [["Oslo", "x", "Åre"], ["Rome", "x", "Åre"]]


def test_parquet_input_rejects_has_header_false():
    with pytest.raises(InputError, match="Omit --no-header"):
        rewrite_table(
            encode_parquet(pa.table({"name": ["a"]})), "a.parquet", "csv", has_header=False
        )


def test_csv_output_preserves_delimiter_and_title_rows():
    data = rewrite_table("sep=;\nFirms\nname;n\nÉcole;1,5\n".encode("cp1252"), "a.csv", "csv")
    assert data.decode("utf-8-sig") == "Firms\r\nname;n;title\r\nÉcole;1,5;Åre\r\n"


def test_parquet_output_preserves_types_across_batches():
    columns = {
        "name": ["a", None, "b"],
        "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
        "when": pa.array([1, None, 3], pa.timestamp("ns", "UTC")),
        "tags": [["p"], [], None],
        "part": [{"x": "q"}, None, {"x": None}],
        "sum": [decimal.Decimal("1.10"), None, decimal.Decimal("2.00")],
        "share": pa.array([0.1, 0.2, None], pa.float32()),
        "long": pa.array(["a", "b", "c"], pa.large_string()),
    }
    table = pa.concat_tables([pa.table(columns)] * 1500)
    data = encode_parquet(table, row_group_size=1700)
    result = pq.read_table(io.BytesIO(rewrite_table(data, "a.parquet", "parquet")))
    assert result.drop_columns("title").equals(pq.read_table(io.BytesIO(data)))
    first_row = read_cells(
        rewrite_table(encode_parquet(pa.table(columns)), "a.parquet", "csv"), "csv"
    )[1]
    assert first_row[3:7] == ['["p"]', '{"x":"q"}', "1.10", "0.1"]


def test_xlsx_output_preserves_values_formats_and_other_sheets():
    workbook = openpyxl.Workbook()
    workbook.active.append(["notes"])
    workbook.active.sheet_state = "hidden"
    sheet = workbook.create_sheet("Firms")
    row = ["Oslo", 501, datetime.datetime(2020, 1, 2), True, "unheaded"]
    for row_values in (["Report"], [], ["name", "zip", "day", "open"], row):
        sheet.append(row_values)
    sheet["B4"].number_format = "00000"
    workbook.active = sheet
    workbook.save(stream := io.BytesIO())
    result = openpyxl.load_workbook(io.BytesIO(rewrite_table(stream.getvalue(), "a.xlsx", "xlsx")))
    notes_sheet, firms_sheet = result.worksheets
    assert (notes_sheet["A1"].value, notes_sheet.sheet_state, result.active) == (
        "notes",
        "hidden",
        firms_sheet,
    )
    assert [firms_sheet[reference].value for reference in ("A1", "F3")] == ["Report", "title"]
    assert [cell.value for cell in firms_sheet[4]] == [*row, "Åre"]
    assert firms_sheet["B4"].number_format == "00000"
    csv_rows = read_cells(rewrite_table(stream.getvalue(), "a.xlsx", "csv"), "csv")
    assert csv_rows[3][:3] == ["Oslo", "00501", "2020-01-02"]


def test_xlsx_output_never_rounds_or_truncates():
    table = pa.table({"name": ["a"], "id": [2**60 + 1], "sum": [0.1 + 0.2]})
    row = read_cells(rewrite_table(encode_parquet(table), "a.parquet", "xlsx"), "xlsx")[1]
    assert row[1:3] == [str(2**60 + 1), 0.1 + 0.2]
    with pytest.raises(InputError, match="32,767 characters"):
        rewrite_table(b"name\n" + b"a" * 40_000, "a.csv", "xlsx")


@pytest.mark.parametrize(
    ("data", "header"),
    [
        (b"Firms, 2020\n\nname;town\na;b\nc;d\n", ["name", "town"]),
        (b"name\nParis, Texas\nAustin, Texas\n", ["name"]),
        (b"name, town\na, b\n", ["name", "town"]),
    ],
)
def test_header_is_detected_without_column_name(data, header):
    with open_table(InputFile.from_bytes(data, "a.csv")) as table:
        assert table.header == header


def test_parquet_output_numbers_duplicate_headings():
    header, row = read_cells(rewrite_table(b"name,x,x,x.1\na,b,c,d", "a.csv", "parquet"), "parquet")
    assert (header, row) == (["name", "x", "x.2", "x.1", "title"], [*"abcd", "Åre"])


def test_xlsx_output_supports_gzip(tmp_path):
    with (
        open_atomic_output(tmp_path / "a.xlsx.gz") as stream,
        open_table(InputFile.from_bytes(b"name\na", "")) as table,
    ):
        write_table(table, [(next(iter_row_batches(table)), pa.table({"n": [1]}))], stream, "xlsx")
    data = gzip.decompress((tmp_path / "a.xlsx.gz").read_bytes())
    assert read_cells(data, "xlsx") == [["name", "n"], ["a", 1]]
