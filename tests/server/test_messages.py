import gzip
import json
import logging
import pickle
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage

import pytest

from namelink.errors import InputError, create_message, get_client_text

LEGACY_TEXT = "name\nLe café de Zürich a été fermé après l'été.\n".encode("cp1252")


def create_mail(*attachment_names, media_type="application/pdf"):
    mail = EmailMessage()
    mail.set_content("we like NASA.")
    for name in attachment_names:
        mail.add_attachment(b"x", *media_type.split("/"), filename=name)
    return mail.as_bytes()


def get_text_warnings(client, name, data):
    return client.post("/api/text", params={"name": name}, content=data).json()["warnings"]


def test_message_has_local_and_client_text_after_pickling():
    message = create_message("a is bad", "Pass --b.", client_remedy="Fix it.", library_error="E1.")
    error = pickle.loads(pickle.dumps(InputError(message)))
    assert str(error) == "a is bad (E1). Pass --b."
    assert get_client_text(error) == "a is bad. Fix it."


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("a.pdf", b"no", "cannot be read as a PDF. Use a complete copy with no password."),
        ("a.docx", b"no", "cannot be read as Word. Open it in Word and save it again."),
        ("a.svg", b"<svg/>", "is SVG or other XML. Export its text."),
        (
            "a.gz",
            gzip.compress(b"a" * 99)[:-9],
            "is damaged or truncated. Get a complete copy of it.",
        ),
    ],
)
def test_text_error_omits_options_and_library_errors(client, name, data, expected_message):
    response = client.post("/api/text", params={"name": name}, content=data)
    assert response.json()["detail"] == f"{name} {expected_message}"


@pytest.mark.parametrize(
    ("name", "data", "expected_ending"),
    [
        ("a.xlsx", b"no", "as Excel. Open it in Excel and save it again."),
        ("a.parquet", b"no", "as Parquet. Get a complete copy of it."),
        ("a.csv", b"\xef\xbb\xbfname\n\xff\n", "encoding. Save the file as UTF-8."),
    ],
)
def test_table_error_omits_options_and_library_errors(client, name, data, expected_ending):
    response = client.post("/api/table", files={"table": (name, data)})
    assert response.json()["detail"].endswith(expected_ending)


def test_fetch_error_omits_library_error(client, web):
    response = client.post("/api/fetch", json={"url": "http://unknown.example/"})
    assert "example/: the connection failed. Check the address" in response.json()["detail"]


def test_warnings_go_to_their_own_request_and_not_to_the_log(client, caplog):
    names = [f"plan{index}.pdf" for index in range(16)]
    with caplog.at_level(logging.WARNING, "namelink"), ThreadPoolExecutor(8) as pool:
        warnings = list(
            pool.map(lambda name: get_text_warnings(client, "a.eml", create_mail(name)), names)
        )
    assert warnings == [
        [f"a.eml: skipped the attachment {name!r}. Save it to link it."] for name in names
    ]
    assert "attachment" not in caplog.text
    assert get_text_warnings(client, "a.eml", create_mail()) == []


def test_warnings_are_bounded_and_independent_of_log_level(client, caplog):
    mail = create_mail(*(f"{index}.png" for index in range(25)), media_type="image/png")
    with caplog.at_level(logging.ERROR, "namelink"):
        warnings = get_text_warnings(client, "a.eml", mail)
    assert warnings[20:] == ["5 more warning(s) are not listed."]


def test_every_file_route_reports_guessed_encoding(client):
    form = {"files": {"table": ("é.csv", LEGACY_TEXT)}, "data": {"column": "name"}}
    for (warning,) in (
        get_text_warnings(client, "é.csv", LEGACY_TEXT),
        client.post("/api/table", **form).json()["warnings"],
        client.post("/api/match", **form).json()["warnings"],
        json.loads(client.post("/api/match/export", **form).headers["Namelink-Warnings"]),
    ):
        assert warning.startswith("é.csv is not in Unicode")
        assert warning.endswith("save the file as UTF-8.")
