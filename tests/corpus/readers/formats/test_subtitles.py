import gzip
import json

import pytest

from namelink.corpus.readers.file_formats import detect_file_format
from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError

TIMINGS = "00:00:01.000 --> 00:00:02.000"
CUES = ("We left Zürich for São", "Paulo, then a café in Málaga.")
TEXT = " ".join(CUES)


def make_subtitles(file_format, *cue_texts, gap_seconds=0):
    separator = "," if file_format == "srt" else "."
    blocks = ["WEBVTT"] if file_format == "vtt" else []
    for index, text in enumerate(cue_texts):
        start = index * (2 + gap_seconds)
        timings = f"00:00:{start:02}{separator}000 --> 00:00:{start + 2:02}{separator}000"
        blocks.append(f"{index + 1}\n{timings}\n{text}")
    return "\n\n".join(blocks) + "\n"


def extract_text(source, name="a.vtt"):
    return extract_document_text(source.encode(), name)


@pytest.fixture(params=["srt", "vtt"])
def file_format(request):
    return request.param


@pytest.mark.parametrize(
    ("cue_texts", "expected"),
    [
        (["to New", "Mexico and South\nAfrica"], "to New Mexico and South Africa"),
        (["to New...", "...Mexico. Well...", "Yes."], "to New Mexico. Well... Yes."),
        (["a Rolls-", "Royce went to-\nStop!"], "a Rolls-Royce went to- Stop!"),
        (["到了东", "京"], "到了东京"),
        (["- To Paris\n-London?", ">> Oslo\n-5 there"], "To Paris\n\nLondon?\n\nOslo -5 there"),
        (["<i>- To Paris</i>\n<i>– Yes</i>"], "To Paris\n\nYes"),
        (["to Paris", "ANN: London"], "to Paris\n\nANN: London"),
        (["<v Ann>New</v>", "<v Ann>York</v> <v.loud Bo>Oslo"], "New York\n\nOslo"),
        (["<v Ann>New", "York"], "New York"),
        (['{\\an8}<font color="red"><B>New</B></font> {\\i1}<c.x>York</c>'], "New York"),
        (["New<00:00:01.500><c> York</c><br>and\\hSan\\NJose"], "New York and San Jose"),
        (["<ruby>東京<rt>とうきょう</rt></ruby>"], "東京"),
        (["AT&amp;T, AT&T, S&#227;o&nbsp;Paulo &lt;i&gt;"], "AT&T, AT&T, São Paulo <i>"),
        (["&lrm;- Oslo"], "Oslo"),
        (["I <3 Oslo, a < b in <Bern> {Rome}"], "I <3 Oslo, a < b in <Bern> {Rome}"),
        (["a <b and Oslo > c, Q&notes"], "a <b and Oslo > c, Q&notes"),
        (["It was", "1984", "", "10:30 in Oslo"], "It was 1984 10:30 in Oslo"),
        (["to New", "to New\nMexico and", "Mexico and\nPeru"], "to New Mexico and Peru"),
        (["Oslo!", "Oslo!"], "Oslo! Oslo!"),
    ],
)
def test_cues_are_joined_into_running_text(file_format, cue_texts, expected):
    assert extract_text(make_subtitles(file_format, *cue_texts), f"a.{file_format}") == expected


def test_pause_starts_a_paragraph(file_format):
    source = make_subtitles(file_format, "to Paris", "to Paris\nagain", gap_seconds=5)
    assert extract_text(source) == "to Paris\n\nto Paris again"


def test_rolling_captions_with_transition_cues_are_deduplicated():
    source = (
        "WEBVTT\nKind: captions\nLanguage: en\n\n"
        "00:00.000 --> 00:02.000 align:start\n \nto<00:00:01.000><c> New</c>\n\n"
        "00:02.000 --> 00:02.010\nto New\n \n\n"
        "00:02.010 --> 00:04.000\nto New\nMexico<00:00:03.000><c> today</c>\n\n"
        "00:04.000 --> 00:04.010\nMexico today\n \n"
    )
    assert extract_text(source) == "to New Mexico today"


def test_metadata_blocks_and_identifiers_are_not_text():
    source = (
        "WEBVTT - Bern\n\nREGION\nid:Rome\n\nSTYLE\n::cue { font-family: Georgia }\n\n"
        f"NOTE from\nLisbon\n\nMadrid\n{TIMINGS} region:Rome\nNew\n\nNOTE Peru\n\n"
        f"STYLE\n::cue {{ color: red }}\n\nChile\n{TIMINGS}\nYork\n"
    )
    assert extract_text(source) == "New York"


@pytest.mark.parametrize(
    "encode",
    [
        lambda source: source.encode("utf-8-sig"),
        lambda source: source.encode("utf-16"),
        lambda source: source.encode("cp1252"),
        lambda source: source.replace("\n", "\r\n").encode(),
        lambda source: source.replace("\n", "\r").encode(),
        lambda source: source.replace("\n", " \n").encode(),
        lambda source: source.rstrip().encode(),
        lambda source: f"\n\n{source}\n \n\n".encode(),
        lambda source: gzip.compress(source.encode()),
    ],
)
def test_encoding_and_whitespace_do_not_change_the_text(file_format, encode):
    data = encode(make_subtitles(file_format, *CUES))
    assert extract_document_text(data, f"A.{file_format.upper()}") == TEXT


def test_concatenated_files_are_read(file_format):
    source = "\n".join(f"\ufeff{make_subtitles(file_format, text)}" for text in CUES)
    assert extract_text(source) == TEXT


def test_subrip_cue_numbers_are_optional():
    assert extract_text(f"{TIMINGS}\nNew\n\n{TIMINGS}\nYork", "a.srt") == "New York"


@pytest.mark.parametrize("source", ["", "WEBVTT\n", "WEBVTT\nKind: captions\n"])
def test_file_without_cues_has_no_text(source):
    assert extract_text(source) == ""


def test_format_is_detected_from_content(file_format):
    assert detect_file_format("-", make_subtitles(file_format, *CUES).encode()) == file_format
    assert detect_file_format("-", b"WebVTT is a format.\n") == "text"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("WEBVTT\nWe like Oslo.", "line 2"),
        ("We like Oslo.", "neither WEBVTT nor a SubRip cue"),
        (f"\nWEBVTT\n\n{TIMINGS}\nOslo\n\nBern\n", "line 7: the cue has no valid timings"),
        (f"WEBVTT\n\n{TIMINGS}\nOslo\n\n00:03 --> 00:04\nBern\n", "line 6"),
        (f"1\n{TIMINGS}\nOslo\n\n2\n00:00:03,000 --> soon\nBern\n", "line 5"),
        (f"1\n{TIMINGS}\nOslo\n\n2\n00:00:03,000 -> 00:00:04,000\nBern\n", "line 6"),
        (f"1\n{TIMINGS}\nOslo\n\n2\n00:00:03,000 --", "line 6"),
    ],
)
def test_malformed_file_is_rejected(source, message):
    with pytest.raises(InputError, match=message):
        extract_text(source)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("split.srt", ["New Mexico", "South Africa"]), ("voices.vtt", ["Canada", "Microsoft"])],
)
def test_regression_files_are_linked(shared, starter, name, expected):
    text = extract_document_text((shared / "cases/files" / name).read_bytes(), name)
    assert [link.title for link in starter.link(text)] == expected


def test_commands_read_subtitles_from_directory_and_stdin(run, tmp_path):
    (directory := tmp_path / "films").mkdir()
    source = make_subtitles("srt", "We moved to New", "Mexico last year.")
    (directory / "A.SRT.gz").write_bytes(gzip.compress(source.encode()))
    result = run("link", directory, "-", "--from", "srt", "--format", "jsonl", stdin=source)
    records = list(map(json.loads, result.stdout.splitlines()))
    assert [record["text"] for record in records] == ["We moved to New Mexico last year."] * 2
    assert [link["title"] for link in records[0]["links"]] == ["New Mexico"]
    assert run("index", directory, "--out", tmp_path / "films.db").returncode == 0
    assert "A.SRT.gz" in run("search", tmp_path / "films.db", "New Mexico").stdout
