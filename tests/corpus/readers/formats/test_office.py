import datetime
import io
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.tables import read_file_records
from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError


def serialise_document(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def make_workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return serialise_document(book)


def read_record_fields(data, sheet=None):
    file = InputFile.from_bytes(data, "a.xlsx")
    return [
        record.fields for record in read_file_records(file, "xlsx", ["text"], pytest.fail, sheet)
    ]


@pytest.mark.parametrize("name", ["a.docx", "upload"])
def test_docx_reader_extracts_body_tables_and_headers_with_changes_accepted(name):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Acme"
    paragraph = document.add_paragraph("Zü")
    paragraph.add_run("rich, ").bold = True
    for change in (
        f"<w:del {nsdecls('w')}><w:r><w:delText>Bern</w:delText></w:r></w:del>",
        f"<w:ins {nsdecls('w')}><w:r><w:t>Rolls</w:t><w:noBreakHyphen/>"
        "<w:t>Royce</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change))
    left_cell, right_cell = document.add_table(1, 2).rows[0].cells
    left_cell.text, right_cell.text = "Oslo", "Rome"
    document.add_paragraph("Texas")
    text = extract_document_text(serialise_document(document), name)
    assert text.split("\n\n") == ["Zürich, Rolls-Royce", "Oslo", "Rome", "Texas", "Acme"]


def test_xlsx_reader_reads_every_sheet_with_selected_column(caplog):
    data = make_workbook(
        Notes=[["About"], ["this"]],
        Jan=[["Report"], [], ["id", "Text"], [1, "Oslo_x000D_\nRome"], [], [2, None]],
        Feb=[["text", "id"], [1984, datetime.date(2020, 2, 1)], ["=A2", 4]],
    )
    february_records = [{"text": "1984", "id": "2020-02-01"}, {"text": "=A2", "id": "4"}]
    assert read_record_fields(data) == [
        {"id": "1", "text": "Oslo\r\nRome"},
        {"id": "2", "text": ""},
        *february_records,
    ]
    assert "sheet 'Notes' has no column 'text'" in caplog.text
    assert read_record_fields(data, "feb") == february_records
    with pytest.raises(InputError, match=r"no sheet 'Mar'\. Choose from: 'Notes', 'Jan', 'Feb'"):
        read_record_fields(data, "Mar")


def test_workbook_text_joins_cell_values():
    data = make_workbook(One=[["name", "town"], ["Ann", "Oslo"]], Empty=[], Two=[["Rome"]])
    assert extract_document_text(data, "upload") == "name | town\n\nAnn | Oslo\n\nRome"


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
def test_zip_bomb_and_truncated_archive_are_rejected(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 80_000_000)
    with pytest.raises(InputError, match="decompresses to over 200 times"):
        extract_document_text(stream.getvalue(), name)
    with pytest.raises(InputError, match=r"cannot be read as (Word|Excel)"):
        extract_document_text(stream.getvalue()[:-50], name)


def test_sheet_row_over_tag_limit_is_rejected():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b"<row>" + b"<c/>" * 2_000_000)
    with pytest.raises(InputError, match="a row of over"):
        extract_document_text(stream.getvalue(), "a.xlsx")


def make_message(subject, body, **options):
    mail = EmailMessage()
    mail["Subject"], mail["From"], mail["To"] = subject, "Åsa Ek <a@example.org>", "b@example.org"
    mail.set_content(body, **options)
    return mail


@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_eml_reader_decodes_transfer_encoding_and_charset(cte, charset):
    data = make_message("Zürich", "To São Paulo.", cte=cte, charset=charset).as_bytes()
    assert extract_document_text(data, "upload") == "Zürich\n\nÅsa Ek\n\nTo São Paulo."


def test_eml_reader_selects_alternative_includes_forwards_and_logs_attachments(caplog):
    mail = make_message("Trip", "See HTML.")
    mail.add_alternative("<style>b{}</style><p>To <b>Oslo</b> and on to Bern.", subtype="html")
    mail.add_attachment(b"x", "application", "pdf", filename="plan.pdf")
    mail.add_attachment(make_message("Earlier", "Rome"))
    parts = extract_document_text(mail.as_bytes(), "a.eml").split("\n\n")
    assert parts == ["Trip", "Åsa Ek", "To Oslo and on to Bern.", "Earlier", "Åsa Ek", "Rome"]
    assert "skipped the attachment 'plan.pdf'" in caplog.text
