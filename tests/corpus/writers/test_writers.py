import csv
import io
import json
import re
from datetime import date, datetime
from decimal import Decimal

import lxml.html
import openpyxl
import pyarrow.parquet as pq
import pytest

from namelink.corpus.document import Document
from namelink.corpus.writers import OUTPUT_FORMATS, write_documents
from namelink.errors import InputError
from namelink.linker import Links
from namelink.records import Candidate, Explanation, Link

OSLO_URL = "https://en.wikipedia.org/wiki/Oslo"
OSLO_LINK = Link(0, 4, "Oslo", "LOC", "Oslo", OSLO_URL, "Q585", 0.75)
OSLO_LINK = OSLO_LINK._replace(entity_id="Q585", fine_type="settlement", group=0)
EXPLAINED_LINK = OSLO_LINK._replace(
    candidates=(Candidate("Oslo", OSLO_URL, 2.5, 0.75),), explanation=Explanation(("Norway",))
)


def write_to_bytes(format, *documents, **options):
    stream = io.BytesIO()
    linked_documents = [(document, Links(links, document.text)) for document, links in documents]
    write_documents(linked_documents, stream, format, **options)
    return stream.getvalue()


def write_and_parse_tsv(*documents):
    return list(
        csv.DictReader(io.StringIO(write_to_bytes("tsv", *documents).decode()), delimiter="\t")
    )


def test_jsonl_includes_text_only_if_extracted():
    lines = write_to_bytes(
        "jsonl", (Document(1, "Oslo"), [OSLO_LINK]), (Document("a", "x", file_format="pdf"), [])
    )
    assert [json.loads(line) for line in lines.splitlines()] == [
        {"id": 1, "links": [OSLO_LINK.to_dict()]},
        {"id": "a", "links": [], "text": "x"},
    ]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("-42", "-42"),
        ('"=1"', '"=1"'),
        ("a\n=1\t+2", "a =1 +2"),
    ],
)
def test_tsv_escapes_formulas(value, cell):
    (row,) = write_and_parse_tsv(
        (Document(value, value), [OSLO_LINK._replace(text=value, title=value)])
    )
    assert (row["id"], row["text"], row["title"], row["url"]) == (cell, cell, cell, OSLO_URL)


def test_tsv_does_not_escape_default_id():
    assert write_and_parse_tsv((Document("-", "Oslo"), [OSLO_LINK]))[0]["id"] == "-"


def test_jsonl_preserves_id_wider_than_64_bits():
    assert json.loads(write_to_bytes("jsonl", (Document(2**64 + 1, ""), [])))["id"] == 2**64 + 1


def test_markdown_preserves_source_markup():
    template = (
        "---\ntitle: Oslo\n---\n# @\r\n\n- **@** and `Oslo`, [in Oslo](x), ![Oslo](y), Hi!Oslo\n\n"
        "| a |\n|---|\n| @ |\n\n<div>\nOslo\n</div>\n\n    Oslo\n\n> _@_ <a href=z>Oslo</a>\n"
    )
    source = template.replace("@", "Oslo")
    links = [
        OSLO_LINK._replace(start=match.start(), end=match.end())
        for match in re.finditer("Oslo", source)
    ]
    result = write_to_bytes("markdown", (Document("a.md", source, file_format="markdown"), links))
    assert result.decode() == template.replace("@", f"[Oslo]({OSLO_URL})")


def test_tsv_includes_candidates_and_explanation():
    (row,) = write_and_parse_tsv((Document(0, ""), []), (Document(1, "Oslo"), [EXPLAINED_LINK]))
    assert json.loads(row["candidates"])[0]["score"] == 2.5
    assert json.loads(row["explanation"])["contexts"] == ["Norway"]


def test_parquet_includes_every_link_field():
    data = write_to_bytes(
        "parquet", (Document(1, "Oslo"), [EXPLAINED_LINK]), (Document("b", ""), [])
    )
    first_row, second_row = pq.read_table(io.BytesIO(data)).to_pylist()
    expected = json.loads(json.dumps(EXPLAINED_LINK.to_dict()))
    assert first_row["links"] == [{**expected, "link_only": False}]
    assert second_row == {"id": "b", "links": [], "text": None}


def test_html_escapes_ids_and_text():
    page = lxml.html.fromstring(
        write_to_bytes("html", (Document("<i>", "Oslo <script>"), [OSLO_LINK]))
    )
    assert page.find(".//article").text_content().split() == ["<i>", "Oslo", "<script>"]


def test_text_output_replaces_control_characters():
    table = write_to_bytes(
        "text", (Document("\x1b]0;x\x07", ""), [EXPLAINED_LINK._replace(text="A\n\x9bB")])
    )
    assert all(line.isprintable() for line in table.decode().split("\n"))
    assert b"contexts: Norway" in table


def test_tabular_output_includes_entity_id_fine_type_and_group():
    (row,) = write_and_parse_tsv((Document(1, "Oslo"), [OSLO_LINK]))
    assert (row["entity_id"], row["fine_type"], row["group"]) == ("Q585", "settlement", "0")
    assert b"LOC  settlement" in write_to_bytes("text", (Document(1, "Oslo"), [OSLO_LINK]))


def test_entities_are_written_in_every_tabular_format():
    linked_document = Document("a", "=Oslo"), [OSLO_LINK._replace(end=5, text="=Oslo")]
    (entity,) = Links(linked_document[1], "=Oslo").entities()
    jsonl_output, parquet_output, tsv_output, text_output = (
        write_to_bytes(format, linked_document, entities=True)
        for format in ("jsonl", "parquet", "tsv", "text")
    )
    assert json.loads(jsonl_output) == {"id": "a", "entities": [entity.to_dict()]}
    assert pq.read_table(io.BytesIO(parquet_output))["entities"].to_pylist() == [[entity.to_dict()]]
    (row,) = csv.DictReader(io.StringIO(tsv_output.decode()), delimiter="\t")
    assert (row["name"], row["mentions"], row["latitude"]) == ("'=Oslo", "[[0,5]]", "")
    assert "=Oslo  LOC  settlement  Oslo" in text_output.decode()
    with pytest.raises(InputError, match="does not support entity records"):
        write_to_bytes("html", linked_document, entities=True)


def write_kept_fields(format, *records, **options):
    documents = [
        (Document(index, "Oslo", extra_fields=record), [OSLO_LINK])
        for index, record in enumerate(records)
    ]
    return write_to_bytes(format, *documents, keep_columns=list(records[0]), **options)


def parse_rows(data, format):
    if format == "xlsx":
        header, *rows = openpyxl.load_workbook(io.BytesIO(data)).active.values
    else:
        lines = io.StringIO(data.decode("utf-8-sig"), newline="")
        header, *rows = csv.reader(lines, delimiter="\t" if format == "tsv" else ",")
    return [dict(zip(header, row, strict=True)) for row in rows]


def parse_records(data, format):
    if format == "parquet":
        return pq.read_table(io.BytesIO(data)).to_pylist()
    return json.loads(data) if format == "json" else list(map(json.loads, data.splitlines()))


@pytest.mark.parametrize("entities", [False, True])
def test_csv_and_xlsx_have_the_rows_of_tsv(entities):
    link = EXPLAINED_LINK._replace(title='Åre, "x"')
    documents = (Document("a", ""), []), (Document("b", "Oslo"), [link])
    (tsv_row,), (csv_row,), (xlsx_row,) = (
        parse_rows(write_to_bytes(format, *documents, entities=entities), format)
        for format in ("tsv", "csv", "xlsx")
    )
    assert list(csv_row.items()) == list(tsv_row.items())
    assert list(xlsx_row) == list(tsv_row)
    assert xlsx_row["title"] == csv_row["title"] == link.title
    number_column = "salience" if entities else "confidence"
    assert xlsx_row[number_column] == float(tsv_row[number_column])


def test_csv_has_a_byte_order_mark_and_tsv_has_none():
    document = Document("é", "Oslo"), [OSLO_LINK]
    assert write_to_bytes("csv", document).startswith(b"\xef\xbb\xbfid,start,")
    assert write_to_bytes("tsv", document).decode().splitlines() == [
        "id\tstart\tend\ttext\ttype\ttitle\turl\twikidata\tconfidence\tlink_only\t"
        "entity_id\tfine_type\tgroup",
        f"é\t0\t4\tOslo\tLOC\tOslo\t{OSLO_URL}\tQ585\t0.75\tfalse\tQ585\tsettlement\t0",
    ]


@pytest.mark.parametrize("entities", [False, True])
@pytest.mark.parametrize("document_count", [0, 1, 3])
def test_json_is_the_array_of_jsonl_records(entities, document_count):
    documents = [(Document(index, "Oslo"), [OSLO_LINK]) for index in range(document_count)]
    array, records = (
        parse_records(write_to_bytes(format, *documents, entities=entities), format)
        for format in ("json", "jsonl")
    )
    assert array == records and len(array) == document_count


@pytest.mark.parametrize("format", ["tsv", "csv", "xlsx"])
def test_tables_prefix_colliding_kept_names(format):
    record = {"source": "AP", "Title": "A", "text": "Oslo", "url": "b", "input_url": "c"}
    (row,) = parse_rows(write_kept_fields(format, record), format)
    assert list(row.items())[-5:] == [
        ("source", "AP"),
        ("input_Title", "A"),
        ("input_text", "Oslo"),
        ("input_url_2", "b"),
        ("input_url", "c"),
    ]
    assert row["url"] == OSLO_URL


@pytest.mark.parametrize("format", ["jsonl", "json", "parquet"])
def test_records_keep_the_linked_text_as_text(format):
    data = write_kept_fields(format, {"Text": "Oslo", "title": "A", "links": "b"})
    (record,) = parse_records(data, format)
    assert record.pop("links")[0]["title"] == "Oslo"
    assert record == {"id": record["id"], "text": "Oslo", "title": "A", "input_links": "b"}
    (record,) = parse_records(write_kept_fields(format, {"text": "Not linked"}), format)
    assert (record["text"], record["input_text"]) == ("Oslo", "Not linked")


@pytest.mark.parametrize("format", ["text", "html", "markdown"])
def test_readable_formats_show_kept_values_as_text(format):
    output = write_kept_fields(format, {"day": date(2026, 3, 1), "note": "<b>\x1b\n# x"}).decode()
    if format == "html":
        assert (
            lxml.html.fromstring(output)
            .find(".//dl")
            .text_content()
            .startswith("day2026-03-01note<b>")
        )
    else:
        assert "day: 2026-03-01\n" in output
        assert "\n# x" not in output and ("<b>" in output) == (format == "text")


@pytest.mark.parametrize("format", list(OUTPUT_FORMATS))
def test_kept_columns_need_no_documents(format):
    data = write_to_bytes(format, keep_columns=["date"])
    if format == "parquet":
        assert pq.read_table(io.BytesIO(data)).column_names == ["id", "links", "text", "date"]
    elif format in ("tsv", "csv"):
        assert data.rstrip().endswith(b"date")
    elif format == "xlsx":
        assert parse_rows(data, format) == []
    else:
        assert data == write_to_bytes(format)


def test_kept_formula_stays_text():
    record = {"=name": "=1+1"}
    assert parse_rows(write_kept_fields("csv", record), "csv")[0]["'=name"] == "'=1+1"
    sheet = openpyxl.load_workbook(io.BytesIO(write_kept_fields("xlsx", record))).active
    cells = [(row[-1].value, row[-1].data_type) for row in sheet.rows]
    assert cells == [("=name", "s"), ("=1+1", "s")]


def test_kept_values_keep_their_types():
    record = {"day": datetime(2026, 3, 1), "price": Decimal("1.50"), "tags": [2**70], "ok": True}
    (row,) = parse_rows(write_kept_fields("xlsx", record), "xlsx")
    assert [row[name] for name in record] == [record["day"], 1.5, f"[{2**70}]", True]
    (row,) = parse_records(write_kept_fields("jsonl", record), "jsonl")
    assert [row[name] for name in record] == ["2026-03-01", "1.50", [2**70], True]


@pytest.mark.parametrize("row_group_characters", [1, 10**6])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, date(2026, 3, 1)], None),
        ([1, 2.5, None], None),
        ([Decimal("1.5"), Decimal("100.25")], None),
        ([[], ["a"]], None),
        ([None, None], None),
        ([1, "n/a", 2], ["1", "n/a", "2"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([1, 2**70, 2], ["1", str(2**70), "2"]),
        ([date(2026, 3, 1), datetime(2026, 3, 1, 9)], ["2026-03-01", "2026-03-01T09:00:00"]),
        ([[1], ["a"]], ["[1]", '["a"]']),
        ([{}], ["{}"]),
    ],
)
def test_parquet_type_holds_every_kept_value(monkeypatch, row_group_characters, values, expected):
    monkeypatch.setattr(
        "namelink.corpus.writers.parquet._MAX_ROW_GROUP_CHARACTERS", row_group_characters
    )
    data = write_kept_fields("parquet", *({"value": value} for value in values))
    assert pq.read_table(io.BytesIO(data))["value"].to_pylist() == (expected or values)
    row_group_count = pq.read_metadata(io.BytesIO(data)).num_row_groups
    assert row_group_count == (len(values) if row_group_characters == 1 else 1)


def test_xlsx_limits_raise_errors(monkeypatch):
    (row,) = parse_rows(write_kept_fields("xlsx", {"a": "x" * 32_767}), "xlsx")
    assert len(row["a"]) == 32_767
    with pytest.raises(InputError, match=r"row 2 has a cell of over 32,767 .* Write \.csv"):
        write_kept_fields("xlsx", {"a": "😀" * 16_384})
    monkeypatch.setattr("namelink.corpus.writers.xlsx.MAX_ROWS", 2)
    with pytest.raises(InputError, match="over 2 rows"):
        write_kept_fields("xlsx", {"a": 1}, {"a": 2})


def test_text_output_labels_salience():
    line = write_to_bytes("text", (Document("-", "Oslo"), [OSLO_LINK]), entities=True).decode()
    assert re.search(r"salience [01]\.\d\d ", line) and "%" not in line
