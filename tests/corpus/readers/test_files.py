import bz2
import gzip
import io
import lzma
import random
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import xopen

from namelink.corpus.readers import files
from namelink.corpus.readers.directories import iter_directory_files
from namelink.corpus.readers.encodings import decode_text
from namelink.corpus.readers.file_formats import detect_file_format
from namelink.corpus.readers.files import InputFile, open_input, read_lines
from namelink.corpus.writers.atomic_output import open_atomic_output
from namelink.errors import InputError

TEXT = "Gödel’s café in Zürich\r\nis far from São Paulo.\nAnd Texas\r"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_decoding_and_decompression_preserve_text_and_line_endings(tmp_path, encoding, compress):
    path = tmp_path / "note"
    path.write_bytes(compress(TEXT.encode(encoding)))
    assert list(read_lines(path)) == TEXT.splitlines(keepends=True)
    with open_input(path) as file:
        assert decode_text(file.read_bytes(), file.name) == TEXT


def test_detected_code_page_is_logged(caplog):
    text = "Москва — столица России"
    assert decode_text(text.encode("cp1251"), "a.txt") == text
    assert "a.txt is not in Unicode; reading it as Windows-1251" in caplog.text


LOSES_LAST_CHUNK = pytest.mark.xfail(
    strict=True, raises=IndexError, reason="the buffered read discards the truncated chunk"
)


@pytest.mark.parametrize(
    ("line_count", "line_index"),
    [(90_000, 50_000), pytest.param(9000, 5000, marks=LOSES_LAST_CHUNK)],
)
def test_truncated_file_yields_lines_before_raising(tmp_path, line_count, line_index):
    path = tmp_path / "cut.gz"
    text = "".join(f"line {n}\n" for n in range(line_count))
    path.write_bytes(gzip.compress(text.encode())[:-2000])
    lines = []
    with pytest.raises(InputError, match=r"cut\.gz is damaged or truncated"):
        lines.extend(read_lines(path))
    assert lines[line_index] == f"line {line_index}\n"


def test_read_lines_rejects_zip_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("word/document.xml", "Texas")
    with pytest.raises(InputError, match="not a text file"):
        list(read_lines(tmp_path / "a.docx"))


def test_size_limit_applies_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_DOCUMENT_BYTES", 1000)
    path = tmp_path / "big.gz"
    path.write_bytes(gzip.compress(b"a" * 5000))
    with pytest.raises(InputError, match="line of over 1,000"):
        list(read_lines(path))
    with pytest.raises(InputError, match="over 1,000 bytes"), open_input(path) as file:
        file.read_bytes()


@pytest.mark.parametrize(
    ("name", "head", "expected_format"),
    [
        ("A.CSV.GZ", b"", "csv"),
        ("text/html; charset=utf-8", b"", "html"),
        ("a.txt", b'{"text": "x"}\n', "text"),
        ("", b'{"text": "x"}\r\n', "jsonl"),
        ("", '{"text": "x"}\n'.encode("utf-16"), "jsonl"),
        ("a.json", b'{"text": "x"}\n{"text": "y"}', "jsonl"),
        ("a.json", b'{\n "text": "x"\n}', "json"),
        ("a.json", b"[]", "json"),
        ("", b"<!DOCTYPE html>", "html"),
        ("", b"%PDF-1.7", "pdf"),
        ("", b"Received: by x\r\n\ty\r\nFrom: a@b.org\r\n\r\nHi", "eml"),
        ("", b"From: Oslo\nTo: Rome\n", "text"),
        ("", b"{Georgia} borders", "text"),
        ("", b"From Paris to Rome\nby train", "text"),
        ("", b"PAR1 is a receptor.", "text"),
        ("", b"Use the <html> tag.", "text"),
        ("", b'[{"text": "x"}, {"te', "json"),
        ("", b'<?xml version="1.0"?>\n<!-- a --><!-- b -->\n<html>', "html"),
        ("", "<HTML><p>Zürich".encode("utf-16"), "html"),
        ("", "<html><p>Zürich".encode("cp1252"), "html"),
        ("", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "pdf"),
    ],
)
def test_file_format_is_detected_from_name_or_content(name, head, expected_format):
    assert detect_file_format(name, head) == expected_format


def test_binary_formats_are_detected_from_a_prefix():
    random_bytes = random.Random(0).randbytes(2 * files.HEAD_BYTES)
    stream = io.BytesIO()
    pq.write_table(pa.table({"text": [random_bytes.hex()]}), stream, compression="none")
    assert detect_file_format("", stream.getvalue()[: files.HEAD_BYTES]) == "parquet"
    for member, expected in (("word/document.xml", "docx"), ("xl/workbook.xml", "xlsx")):
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
            archive.writestr("[Content_Types].xml", "<Types/>")
            archive.writestr(member, random_bytes)
        assert detect_file_format("", stream.getvalue()[: files.HEAD_BYTES]) == expected


def test_opendocument_is_rejected():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
    with pytest.raises(InputError, match="is an OpenDocument file"):
        detect_file_format("a.docx", stream.getvalue())


def test_reading_a_utf8_csv_imports_no_detector_or_other_format(tmp_path):
    (tmp_path / "a.csv").write_text("id;text\n1;Zürich\n", "utf-8")
    script = (
        "import pathlib, sys; from namelink.corpus.readers.tables import read_records;"
        "assert list(read_records(pathlib.Path(sys.argv[1]), ['text'])); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.csv"], text=True)
    assert not {"chardet", "duckdb", "lxml", "openpyxl", "webencodings"} & set(output.split())


def test_output_file_is_replaced_atomically(tmp_path):
    path = tmp_path / "out.zst"
    with open_atomic_output(path) as stream:
        stream.write(b"first")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), open_atomic_output(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert list(read_lines(path)) == ["first"]
    assert list(tmp_path.iterdir()) == [path]
    with open_atomic_output(path) as stream:
        stream.write(b"second")
    with xopen(path, format="zst", threads=0) as output_file:
        assert output_file.read() == "second"
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("start", ["", "\x1b"])
def test_utf8_is_decoded_after_long_ascii_prefix(tmp_path, start):
    (tmp_path / "a").write_bytes((start + "id, text\n" * files.HEAD_BYTES + "Zürich").encode())
    assert list(read_lines(tmp_path / "a"))[-1] == "Zürich"


@pytest.mark.parametrize(
    ("name", "head", "message"),
    [
        ("a.rtf", rb"{\rtf1\ansi", "is RTF"),
        ("a.txt", rb"{\rtf1\ansi", "is RTF"),
        ("a.svg", b'<svg xmlns="x">', "is SVG"),
        ("", b'<?xml version="1.0"?><svg>', "is SVG"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504), "has a password"),
        ("inbox", b"From a@b Mon Jan  4 10:00:00 2021\nFrom: a@b", "is a mailbox"),
    ],
)
def test_unsupported_format_is_rejected(name, head, message):
    with pytest.raises(InputError, match=message):
        detect_file_format(name, head)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_ansi_escapes_and_trailing_ctrl_z_are_accepted_as_text(encoding):
    text = "\x1b[1mZürich\x1b[0m und Köln"
    assert decode_text(f"{text}\x1a".encode(encoding), "a") == text
    assert list(InputFile.from_bytes(f"{text}\n\x1a".encode(encoding), "a").read_lines()) == [
        f"{text}\n"
    ]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("filler_line_count", [0, files.HEAD_BYTES])
def test_invalid_utf8_byte_does_not_corrupt_other_lines(start, filler_line_count):
    data = start + b"caf\xe9\n" + b"a\n" * filler_line_count + "Zürich".encode()
    assert list(InputFile.from_bytes(data, "a").read_lines())[-1] == "Zürich"
    assert decode_text(data, "a").endswith("\nZürich")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("北京是中国的首都，上海是最大的城市。", "gb18030"), ("東京は日本の首都です。", "cp932")],
)
def test_multibyte_code_page_is_not_detected_as_damaged_utf8(text, encoding):
    assert decode_text(text.encode(encoding), "a") == text


def test_explicit_encoding_overrides_detection():
    assert (
        InputFile.from_bytes("Łódź".encode("mac_latin2"), "a", "mac_latin2").read_text() == "Łódź"
    )


def test_symlinked_directories_are_listed_once(tmp_path):
    for name in ("docs/own/a.txt", "elsewhere/b.txt", "docs/~$lock.docx"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"again": "own", "far": "../elsewhere", "far2": "../elsewhere", "loop": ".", "up": ".."}
    for name, target in links.items():
        (tmp_path / "docs" / name).symlink_to(target)
    paths = iter_directory_files(tmp_path / "docs", False, pytest.fail)
    assert [str(path.relative_to(tmp_path)) for path in paths] == [
        "docs/far/b.txt",
        "docs/own/a.txt",
    ]
