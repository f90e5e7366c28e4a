import sys

import pytest
from fpdf import FPDF

from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError


def make_pdf(*pages):
    document = FPDF()
    document.set_font("helvetica")
    for text in pages:
        document.add_page()
        document.multi_cell(0, text=text)
    return bytes(document.output())


def test_pdf_reader_extracts_all_pages():
    assert extract_document_text(make_pdf("Zürich\nTexas", "Oslo"), "") == "Zürich\nTexas\n\nOslo"


@pytest.mark.parametrize(
    ("data", "message"), [(make_pdf(""), "OCR"), (b"%PDF-1.4 cut", "cannot be read as a PDF")]
)
def test_empty_or_truncated_pdf_error_reports_cause(data, message):
    with pytest.raises(InputError, match=message):
        extract_document_text(data, "a.pdf")


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        ("Mercedes-\nBenz", "Mercedes-Benz"),
        ("Copen-\nhagen", "Copenhagen"),
        ("COPEN-\nHAGEN", "COPENHAGEN"),
        ("Oslo-\nbased", "Oslo-based"),
        ("Stoke-\non-Trent", "Stoke-on-Trent"),
        ("Mecklen-\nburg-Schwerin", "Mecklenburg-Schwerin"),
        ("Lee Ji-eun or Lee Ji-\neun", "Lee Ji-eun or Lee Ji-eun"),
        ("McLaren or Mc-\nLaren", "McLaren or McLaren"),
    ],
)
def test_dehyphenation_removes_only_soft_hyphens(lines, text):
    assert extract_document_text(make_pdf(lines), "a.pdf") == text


def test_pdf_reader_preserves_paragraph_breaks():
    text = "News from Oslo\n\nRome is far from New\nYork and from\nBern\n\nTexas is not."
    assert extract_document_text(make_pdf(text), "a.pdf") == text


@pytest.mark.parametrize(
    ("name", "library"),
    [("a.pdf", "pypdfium2"), ("a.xlsx", "openpyxl")],
)
def test_missing_dependency_error_names_extra(monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r'pip install "\.\[files\]"'):
        extract_document_text(b"x", name)
