import io
import zipfile

import pytest

from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError

STRICT_URI = "http://purl.oclc.org/ooxml"


def make_relationships(**targets):
    elements = "".join(
        f'<Relationship Type="{STRICT_URI}/officeDocument/relationships/{name}" Target="{target}"/>'
        for name, target in targets.items()
    )
    return f"<Relationships>{elements}</Relationships>"


def make_part(root, text):
    namespace = f"{STRICT_URI}/wordprocessingml/main"
    return f'<{root} xmlns="{namespace}"><p><r><t>{text}</t></r></p></{root}>'


def read_package(parts):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("_rels/.rels", make_relationships(officeDocument="/word/document2.xml"))
        for name, content in parts.items():
            archive.writestr(name, content)
    return extract_document_text(stream.getvalue(), "a.docx")


def test_strict_document_skips_missing_parts():
    relationships = make_relationships(
        image="../NULL", footer="absent.xml", header="../word/Top%20Part.xml", footnotes="notes.xml"
    )
    parts = {
        "word/document2.xml": make_part("document", "Oslo"),
        "word/_rels/document2.xml.rels": relationships,
        "word/top part.xml": make_part("hdr", "Bern"),
        "word/notes.xml": make_part("footnotes", "Rome"),
    }
    assert read_package(parts) == "Oslo\n\nRome\n\nBern"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "main part is missing"),
        ({"word/document2.xml": "<workbook/>"}, "another Office format"),
    ],
)
def test_package_without_a_document_is_rejected(parts, message):
    with pytest.raises(InputError, match=message):
        read_package(parts)


@pytest.mark.parametrize("name", ["strict.docx", "null-image.docx"])
def test_docx_regression_files_are_extracted(shared, name):
    text = extract_document_text((shared / "cases/files" / name).read_bytes(), "upload")
    assert "Microsoft" in text and "Lisbon" in text
