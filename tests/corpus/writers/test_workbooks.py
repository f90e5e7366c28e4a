import csv
import re
from io import BytesIO

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from matplotlib.image import imsave
from workbooks import (
    SHEET_PART,
    add_signature,
    convert_to_strict,
    create_workbook,
    read_parts,
    replace_rows,
)

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.tables import iter_row_batches, open_table
from namelink.corpus.writers.tables import write_table
from namelink.errors import InputError

ROWS = [["name", "salary"], ["Oslo", 10], ["Rome", 20]]
HIDDEN_OPTIONS = {"hidden": True}


def add_columns(data, format="xlsx", hidden=None):
    """Add the columns title, which is the first cell in upper case, and confidence."""

    def compute_columns(rows):
        titles = pa.array([row.format_cells()[0].upper() or None for row in rows], pa.string())
        return pa.table(
            {"title": titles, "confidence": [0.5 if title.is_valid else None for title in titles]}
        )

    with open_table(InputFile.from_bytes(data, "a.xlsx"), "name") as table:
        batches = ((rows, compute_columns(rows)) for rows in iter_row_batches(table))
        write_table(table, batches, stream := BytesIO(), format, hidden)
    return stream.getvalue()


def load_sheet(data):
    return openpyxl.load_workbook(BytesIO(data)).active


def parse_csv(data):
    return list(csv.reader(data.decode("utf-8-sig").splitlines()))


def add_features(workbook, sheet):
    sheet.merge_range("A1:C1", "Report", workbook.add_format({"bold": True}))
    sheet.set_column("B:B", options=HIDDEN_OPTIONS)
    sheet.set_row(5, options=HIDDEN_OPTIONS)
    sheet.write_formula("C4", "=B4*2", workbook.add_format({"bg_color": "red"}), 20)
    sheet.write_url("A4", "https://example.org/", string="Oslo")
    sheet.write_comment("A4", "A comment")
    sheet.data_validation("B4:B6", {"validate": "integer", "criteria": ">", "value": 0})
    sheet.conditional_format("B4:B6", {"type": "data_bar", "data_bar_2010": True})
    sheet.add_sparkline("C5", {"range": "Sheet1!B4:B6"})
    chart = workbook.add_chart({"type": "bar"})
    chart.add_series({"values": "=Sheet1!$B$4:$B$6"})
    sheet.insert_chart("H2", chart)
    imsave(image := BytesIO(), [[0.0]], format="png")
    sheet.insert_image("H20", "a.png", {"image_data": image})
    workbook.add_worksheet("Notes").write("A1", "=Sheet1!B4")


@pytest.mark.parametrize("convert", [bytes, convert_to_strict])
def test_workbook_changes_only_by_added_cells(convert):
    rows = [[], [], ["name", "salary", "double"], ["Oslo", 10], [], ["Rome", 20, "=B6*2"]]
    data = convert(create_workbook(rows, add_features))
    original_parts, patched_parts = read_parts(data), read_parts(add_columns(data))
    original_sheet, patched_sheet = original_parts.pop(SHEET_PART), patched_parts.pop(SHEET_PART)
    assert list(patched_parts.items()) == list(original_parts.items())
    added_cell_pattern = rb'<c r="([DE]\d)".*?>([\w.]+)<.*?/c>'
    assert re.findall(added_cell_pattern, patched_sheet) == [
        *[(b"D3", b"title"), (b"E3", b"confidence")],
        *[(b"D4", b"OSLO"), (b"E4", b"0.5"), (b"D6", b"ROME"), (b"E6", b"0.5")],
    ]
    hint_pattern = rb'<\?xml.*?\?>| spans=".*?"|<dimension .*?>'
    assert re.sub(hint_pattern + b"|" + added_cell_pattern, b"", patched_sheet) == re.sub(
        hint_pattern, b"", original_sheet
    )
    assert b'<dimension ref="A1:E6"/>' in patched_sheet


def test_second_run_keeps_columns_of_first_run():
    header, row, _ = load_sheet(add_columns(add_columns(create_workbook(ROWS)))).values
    assert header[2:] == ("title", "confidence", "matched_title", "matched_confidence")
    assert row == ("Oslo", 10, "OSLO", 0.5, "OSLO", 0.5)


def test_added_values_align_with_rows_across_batches():
    rows = [["name"], *([f"n{index}"] if index % 7 else [] for index in range(4100))]
    _, *result = load_sheet(add_columns(create_workbook(rows))).values
    assert [row[1] for row in result] == [row[0].upper() if row else None for row in rows[1:]]


@pytest.mark.parametrize("text", ["=1+1", "#N/A", "-42", " <A>&"])
def test_added_text_is_a_string_cell(text):
    data = create_workbook([["name"], [text]], strings_to_formulas=False)
    cell = load_sheet(add_columns(data))["B2"]
    assert (cell.value, cell.data_type) == (text, "s")


def test_cells_without_references_keep_their_columns():
    format_cell_xml = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
    rows = f"<row>{format_cell_xml('name')}</row>\n<row>{format_cell_xml('a')}<c/><c/><c/></row>"
    sheet = load_sheet(add_columns(replace_rows(create_workbook(ROWS), rows)))
    assert [row[:3] for row in sheet.values] == [("name", "title", "confidence"), ("a", "A", 0.5)]


def test_added_cells_inherit_style_but_not_number_format():
    def add_styles(workbook, sheet):
        sheet.write("B1", "salary", workbook.add_format({"bold": True}))
        sheet.write_blank("C2", None, workbook.add_format({"italic": True}))
        sheet.write_blank("D2", None, workbook.add_format({"num_format": 14}))

    sheet = load_sheet(add_columns(create_workbook(ROWS, add_styles)))
    assert (sheet["D1"].font.bold, sheet["C2"].font.italic, sheet["D2"].value) == (True, True, 0.5)


def test_added_columns_avoid_merges():
    data = create_workbook(ROWS, lambda _, sheet: sheet.merge_range("B2:D2", "merged"))
    assert list(load_sheet(add_columns(data)).values)[1][3:] == (None, "OSLO", 0.5)


def test_added_columns_are_visible_and_hidden_data_stays_hidden():
    def hide_columns(workbook, sheet):
        sheet.set_column("B:XFD", options=HIDDEN_OPTIONS)
        sheet.write("C1", "secret")

    sheet = load_sheet(add_columns(create_workbook([[], [], *ROWS], hide_columns)))
    assert [
        (dimension.min, dimension.max)
        for dimension in sheet.column_dimensions.values()
        if dimension.hidden
    ] == [
        (2, 3),
        (6, 16384),
    ]
    assert sheet["D4"].value == "OSLO"


def test_filter_is_extended_to_added_columns():
    result = add_columns(create_workbook(ROWS, lambda _, sheet: sheet.autofilter("A1:B3")))
    assert load_sheet(result).auto_filter.ref == "A1:D3"
    assert b"Sheet1!$A$1:$D$3" in read_parts(result)["xl/workbook.xml"]


def test_excel_table_is_extended_except_for_totals_row():
    columns = [{"header": "name", "total_string": "Total"}, {"header": "salary"}]
    options = {"columns": columns, "total_row": True}
    data = create_workbook(ROWS, lambda _, sheet: sheet.add_table("A1:B4", options))
    sheet = load_sheet(add_columns(data))
    table = sheet.tables["Table1"]
    assert (table.ref, table.autoFilter.ref) == ("A1:D4", "A1:D3")
    assert table.column_names == [cell.value for cell in sheet[1]]
    assert [column.id for column in table.tableColumns] == [1, 2, 3, 4]
    assert [cell.value for cell in sheet["C"]] == ["title", "OSLO", "ROME", None]


def test_invalidated_signature_is_reported(caplog):
    add_columns(create_workbook(ROWS))
    assert not caplog.text
    add_columns(add_signature(create_workbook(ROWS)))
    assert "digital signature" in caplog.text


@pytest.mark.parametrize("format", ["csv", "tsv", "parquet"])
@pytest.mark.parametrize(
    ("hide", "message"),
    [
        (lambda sheet: sheet.set_row(2, options=HIDDEN_OPTIONS), "hidden data in row 3"),
        (lambda sheet: sheet.set_column("B:B", options=HIDDEN_OPTIONS), "hidden data in column 2"),
        (lambda sheet: sheet.set_column("B:B", 0), "hidden data in column 2"),
        (lambda sheet: sheet.hide(), "'Sheet1' is hidden"),
    ],
)
def test_hidden_data_is_not_written_to_flat_format_by_default(format, hide, message):
    def customize(workbook, sheet):
        workbook.add_worksheet().activate()
        hide(sheet)

    with pytest.raises(InputError, match=message):
        add_columns(create_workbook(ROWS, customize), format)


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [
        ("omit", [["name", "title"], ["Rome", "ROME"]]),
        ("include", [["name", "salary", "title"], ["Oslo", "10", "OSLO"], ["Rome", "20", "ROME"]]),
    ],
)
def test_hidden_policy_is_applied(hidden, expected):
    def hide_row_and_column(workbook, sheet):
        sheet.set_row(1, options=HIDDEN_OPTIONS)
        sheet.set_column("B:B", options=HIDDEN_OPTIONS)

    result = add_columns(create_workbook(ROWS, hide_row_and_column), "csv", hidden)
    assert [row[:-1] for row in parse_csv(result)] == expected


def test_hidden_empty_columns_need_no_policy():
    data = create_workbook(ROWS, lambda _, sheet: sheet.set_column("C:XFD", options=HIDDEN_OPTIONS))
    assert parse_csv(add_columns(data, "csv"))[1] == ["Oslo", "10", "OSLO", "0.5"]


def test_uncalculated_formula_is_written_as_text_to_flat_format(caplog):
    data = create_workbook([["name", "sum"], ["Oslo", "=1+1"]])
    assert parse_csv(add_columns(data, "csv"))[1][1] == "'=1+1"
    assert pq.read_table(BytesIO(add_columns(data, "parquet")))["sum"].to_pylist() == ["=1+1"]
    assert caplog.text.count("1 formula(s) of a.xlsx, sheet 'Sheet1' have no saved value") == 2
