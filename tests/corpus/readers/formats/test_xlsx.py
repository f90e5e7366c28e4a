import datetime

import pytest
from workbooks import (
    SHEET_PART,
    convert_to_strict,
    create_workbook,
    read_parts,
    replace_rows,
    write_parts,
)

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.tables import open_table
from namelink.errors import InputError


def read_texts(data):
    with open_table(InputFile.from_bytes(data, "a.xlsx"), has_header=False) as table:
        return [row.format_cells() for row in table.rows]


@pytest.mark.parametrize("convert", [bytes, convert_to_strict])
@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}])
def test_cells_are_read_as_displayed(convert, options):
    def add_cells(workbook, sheet):
        sheet.write("E1", 5011234, workbook.add_format({"num_format": "00000-0000"}))
        sheet.write("F1", datetime.date(2020, 2, 1), workbook.add_format({"num_format": 14}))
        sheet.write("G1", 1.5, workbook.add_format({"num_format": "[h]:mm"}))
        sheet.write_rich_string("H1", "São ", workbook.add_format({"bold": True}), "Paulo")

    data = convert(create_workbook([["a\r_x0041_", -42, 0.1, True]], add_cells, **options))
    [texts] = read_texts(data)
    assert texts[:4] == ["a\r_x0041_", "-42", "0.1", "True"]
    assert texts[4:] == ["00501-1234", "2020-02-01", "1 day, 12:00:00", "São Paulo"]


def test_strict_sample_is_read(shared):
    rows = read_texts((shared / "cases/files/strict.xlsx").read_bytes())
    assert [row[0] for row in rows] == ["city", "Lisbon", "Madrid"]


def test_placeholder_zero_is_not_a_cached_value():
    def add_formulas(workbook, sheet):
        sheet.write_formula("C1", "=1+2", None, 3)
        sheet.write_array_formula("D1:E1", "{=A1:B1}")

    data = create_workbook([[0, "=1+1"]], add_formulas)
    assert read_texts(data) == [["0", "=1+1", "3", "=A1:B1", "=A1:B1"]]


def test_zero_and_empty_text_calculated_by_excel_are_cached_values():
    cells = '<row><c><f>1-1</f><v>0</v></c><c t="str"><f>""</f><v></v></c></row>'
    parts = read_parts(replace_rows(create_workbook([[1]]), cells))
    parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(b'fullCalcOnLoad="1"', b"")
    assert read_texts(write_parts(parts)) == [["0", ""]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ('<c t="d"><v>2020-02-01T00:00:00</v></c>', ["2020-02-01"]),
        ('<c t="inlineStr"><is><t>東京</t><rPh><t>トウキョウ</t></rPh></is></c>', ["東京"]),
        ("<c><v>12.0</v></c><c><v>1.2E7</v></c><c><v>1E20</v></c>", ["12", "12000000", "1e+20"]),
        ('<c r="B1"><v>1</v></c><c><v>2</v></c>', ["", "1", "2"]),
        ('<c><f t="shared" si="0">C2</f></c><c><f t="shared" si="0"/></c>', ["=C2", "=D2"]),
    ],
)
def test_cell_xml_is_decoded(cells, expected):
    assert read_texts(replace_rows(create_workbook([[1]]), f"<row>{cells}</row>")) == [expected]


@pytest.mark.parametrize(
    "rows", ["<row>", '<row r="2"/><row r="1"/>', '<row><c t="s"><v>9</v></c></row>', None]
)
def test_damaged_or_missing_sheet_raises_input_error(rows):
    parts = read_parts(replace_rows(create_workbook([["a"]]), rows))
    if rows is None:
        del parts[SHEET_PART]
    with pytest.raises(InputError, match="cannot be read as Excel"):
        read_texts(write_parts(parts))
