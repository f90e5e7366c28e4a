from base64 import b64encode

import pytest

from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError


def read_message(content_type, body, subject=""):
    headers = f"Subject: {subject}\r\nContent-Type: {content_type}\r\n\r\n"
    return extract_document_text(headers.encode() + body, "a.eml")


def make_multipart_body(boundary):
    return (
        f"--{boundary}\r\nContent-Type: text/plain; charset=utf-8\r\n"
        f"Content-Transfer-Encoding: quoted-printable\r\n\r\nZ=C3=BCrich\r\n--{boundary}--\r\n"
    ).encode()


@pytest.mark.parametrize("boundary", ["----=_Part_1", "a/b:c?d", "==1=="])
@pytest.mark.parametrize("parameter", [" boundary={}", '\r\n\tBoundary="{}"; x=y'])
def test_boundary_may_be_unquoted(boundary, parameter):
    content_type = f"multipart/alternative;{parameter.format(boundary)}"
    assert read_message(content_type, make_multipart_body(boundary)) == "Zürich"


@pytest.mark.parametrize("content_type", ["multipart/mixed", "multipart/mixed; boundary=other"])
def test_raw_mime_is_never_returned(content_type):
    with pytest.raises(InputError, match="not separated by the boundary"):
        read_message(content_type, make_multipart_body("b"))
    assert read_message(content_type, b"Oslo") == "Oslo"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("Shift_JIS", "cp932", "髙島屋①"),
        ("x-sjis", "cp932", "髙島屋①"),
        ("iso-2022-jp", "iso2022_jp_ext", "東京ｿﾆｰ"),
        ("gb2312", "gb18030", "朱镕基㐀"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-8859-1", "cp1252", "Škoda’s"),
        ("iso-8859-9", "cp1254", "İzmir’de"),
        ("tis-620", "cp874", "ไทย…"),
        ("us-ascii", "utf-8", "Zürich"),
        ("unknown-8bit", "utf-8", "Zürich"),
        ("iso-2022-kr", "iso2022_kr", "서울"),
        ("utf-7", "utf-7", "Zürich"),
    ],
)
def test_charset_label_selects_its_superset(label, codec, text):
    data = text.encode(codec)
    subject = f"=?{label}?B?{b64encode(data).decode()}?="
    assert read_message(f"text/plain; charset={label}", data, subject) == f"{text}\n\n{text}"


def test_content_type_may_have_comments():
    content_type = "text/plain (a note); charset=koi8-r (Cyrillic)"
    assert read_message(content_type, "Москва".encode("koi8-r")) == "Москва"


@pytest.mark.parametrize(
    ("parameters", "body", "expected"),
    [
        ("format=flowed; delsp=yes", "Cali \r\nfornia and  \r\nOslo", "California and Oslo"),
        ('Format="Flowed"', "New \r\nYork\r\n From Oslo", "New York\nFrom Oslo"),
        ("format=flowed", "> New \r\n> York \r\n>> Oslo\r\nRome", "> New York \n>> Oslo\nRome"),
        ("format=flowed; delsp=yes", "Oslo \r\n-- \r\nAnn", "Oslo\n-- \nAnn"),
        ("format=flowed; delsp=yes", "Cali \rfornia", "California"),
        ("format=fixed; delsp=yes", "New \r\nYork", "New \nYork"),
    ],
)
def test_flowed_text_is_unwrapped(parameters, body, expected):
    assert read_message(f"text/plain; {parameters}", body.encode()) == expected


def test_unquoted_boundary_regression_file_is_extracted(shared):
    data = (shared / "cases/files/unquoted-boundary.eml").read_bytes()
    assert extract_document_text(data, "upload").endswith(
        "Quennick\n\nWe fly from Zürich to São Paulo."
    )
