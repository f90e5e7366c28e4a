"""Excel workbooks for tests, written by XlsxWriter and edited as XML."""

import zipfile
from io import BytesIO

import xlsxwriter

SHEET_PART = "xl/worksheets/sheet1.xml"


def create_workbook(rows, customize=None, **options):
    """Write `rows` to the first sheet, then call `customize(workbook, sheet)`."""
    with xlsxwriter.Workbook(stream := BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
        if customize:
            customize(workbook, sheet)
    return stream.getvalue()


def read_parts(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_parts(parts):
    with zipfile.ZipFile(stream := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def replace_rows(data, rows_xml):
    parts = read_parts(data)
    head, _, remainder = parts[SHEET_PART].partition(b"<sheetData>")
    tail = remainder.partition(b"</sheetData>")[2]
    sheet = head + f"<sheetData>{rows_xml}</sheetData>".encode() + tail
    return write_parts(parts | {SHEET_PART: sheet})


def convert_to_strict(data):
    parts = read_parts(data)
    for transitional_uri, strict_uri in (
        (b"spreadsheetml/2006/main", b"spreadsheetml/main"),
        (b"officeDocument/2006/relationships", b"officeDocument/relationships"),
    ):
        transitional_uri, strict_uri = (
            b"schemas.openxmlformats.org/" + transitional_uri,
            b"purl.oclc.org/ooxml/" + strict_uri,
        )
        parts = {
            name: content.replace(transitional_uri, strict_uri) for name, content in parts.items()
        }
    return write_parts(parts)


def add_signature(data):
    parts = read_parts(data) | {"_xmlsignatures/origin.sigs": b""}
    parts["_rels/.rels"] = parts["_rels/.rels"].replace(
        b"</Relationships>",
        b'<Relationship Id="rId9" Target="_xmlsignatures/origin.sigs" Type="http://schemas.'
        b'openxmlformats.org/package/2006/relationships/digital-signature/origin"/></Relationships>',
    )
    return write_parts(parts)
