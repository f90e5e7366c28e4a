import json

import pytest

from namelink.errors import InputError
from namelink.labelled import LabelledName, parse_nif, read_labelled

TOKENS = ["Ada", "Byron", "Mary", "Shelley", "saw", "Oslo", "#", "1"]
SCHEMES = {
    "iob1": "I-PER I-PER B-PER I-PER O I-LOC O O",
    "iob2": "B-PER I-PER B-PER I-PER O B-LOC O O",
    "bioes": "B-PER E-PER B-PER E-PER O S-LOC O O",
    "bilou": "B-PERSON L-PERSON B-PERSON L-PERSON O U-GPE O U-CARDINAL",
    "lower": "b-person i-person b-person i-person o b-location o o",
}
LAYOUTS = {
    "two": "{token} {tag}",
    "tabs": "{token}\t{tag}\t",
    "2003": "{token} NNP I-NP {tag}",
    "numbered": "{number}\t{token}\t{tag}",
    "nested": "{number}\t{token}\t{tag}\tO",
    "tag first": "{tag}\t{token}",
    "conllu": "{number}\t{token}\t_\tX\t_\t_\t0\tdep\t_\tSpaceAfter=No|NER={tag}",
}
PREFIXES = """
@prefix nif: <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#> .
@prefix its: <http://www.w3.org/2005/11/its/rdf#> .
"""


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="labels.data", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return list(read_labelled(tmp_path / name))

    return read_content


def get_annotations(document, field):
    return [(document.text[name.start : name.end], getattr(name, field)) for name in document.names]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_conll_reader_supports_tag_schemes_and_column_layouts(read_content, scheme, layout):
    rows = [
        LAYOUTS[layout].format(number=token_id, token=token, tag=tag)
        for token_id, (token, tag) in enumerate(
            zip(TOKENS, SCHEMES[scheme].split(), strict=True), 1
        )
    ]
    [document] = read_content("\n".join(["# text = a comment", *rows]))
    assert document.text == " ".join(TOKENS)
    assert get_annotations(document, "type") == [
        ("Ada Byron", "PER"),
        ("Mary Shelley", "PER"),
        ("Oslo", "LOC"),
    ]
    assert not document.has_links


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_conll_reader_splits_documents_and_sentences(read_content, encoding, newline):
    content = "-DOCSTART- O\n\nOslo I-LOC\n\n\nBergen I-LOC\n-DOCSTART- O\n\nNew York I-LOC\n. O"
    first_document, second_document = read_content(
        content.replace("\n", newline), encoding=encoding
    )
    assert (first_document.text, first_document.spans) == ("Oslo\nBergen", [(0, 4), (5, 11)])
    assert get_annotations(second_document, "type") == [("New York", "LOC")]


def test_conll_reader_yields_sentences_without_document_markers(read_content):
    assert [document.text for document in read_content("Oslo LOCATION\n\nrain O\n")] == [
        "Oslo",
        "rain",
    ]


def test_aida_reader_parses_mentions_and_titles(read_content):
    [document] = read_content(
        "-DOCSTART- (7 OSLO)\nEU\tB\tEU\t--NME--\nNew\tB\tNew York\tNYC\t"
        "http://en.wikipedia.org/wiki/New_York_City\t1\nYork\tI\tNew York\tNYC\t"
        'http://en.wikipedia.org/wiki/New_York_City\t1\n"\n\nKoln\tB\tKoln\tK\\u00f6ln_Hbf\n'
    )
    assert (document.id, document.text) == ("7 OSLO", 'EU New York "\nKoln')
    assert get_annotations(document, "title") == [
        ("EU", None),
        ("New York", "New York City"),
        ("Koln", "Köln Hbf"),
    ]


@pytest.mark.parametrize(
    ("url", "expected_fields"),
    [
        ("http://dbpedia.org/resource/AC/DC_%26_co", {"title": "AC/DC & co", "language": "en"}),
        ("https://de.wikipedia.org/wiki/Köln#Dom", {"title": "Köln", "language": "de"}),
        ("https://muppet.fandom.com/wiki/Big_Bird", {"title": "Big Bird"}),
        ("https://www.wikidata.org/wiki/Q585", {"wikidata": "Q585"}),
        ("http://aksw.org/notInWiki/Oslo", {}),
    ],
)
def test_parse_nif_resolves_link_urls(url, expected_fields):
    [document] = parse_nif(
        f"""{PREFIXES}
        <x:n> nif:referenceContext <x:0>; nif:beginIndex 2; nif:endIndex 6;
            its:taIdentRef <{url}> .
        <x:s> a nif:Sentence; nif:referenceContext <x:0>; nif:beginIndex 0; nif:endIndex 6 .
        <x:0> nif:isString "😀 Oslo" . <x:empty> a nif:Context .""",
        "request",
    )
    assert (document.id, document.names) == ("x:0", (LabelledName(2, 6, **expected_fields),))


def test_jsonl_reader_parses_linked_typed_and_zelda_records(read_content):
    text = "Oslo\u2028Ada"
    linked_document, typed_document, zelda_document = read_content(
        "\n\n".join(
            json.dumps({"text": text, **record}, ensure_ascii=False)
            for record in [
                {"links": [{"start": 5, "end": 8}, {"start": 0, "end": 4, "title": "Oslo_S"}]},
                {"id": 9, "links": [{"start": 5, "end": 8, "type": "person"}]},
                {"index": [[0, 4]], "wikipedia_titles": ["Oslo"]},
            ]
        )
    )
    assert get_annotations(linked_document, "title") == [("Oslo", "Oslo S"), ("Ada", None)]
    assert (
        typed_document.id,
        typed_document.has_links,
        get_annotations(typed_document, "type"),
    ) == ("9", False, [("Ada", "PER")])
    assert zelda_document.has_links and get_annotations(zelda_document, "title") == [
        ("Oslo", "Oslo")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("Just some prose.\nAnd more of it.", "not labelled data"),
        ("a O\nb O\nc PERSN\n", "line 3"),
        ('{"text": "a", "links": []}\n{"text": ', "line 2 is not valid JSON"),
        ('{"text": "a"}', '"links" is missing'),
        ('{"text": "a", "links": [[0, 1]]}', "expected an object"),
        ('{"text": "a", "links": [{"start": 0.5, "end": 1}]}', "not an integer"),
        ('{"text": "a", "links": [{"start": 0, "end": 2}]}', "does not fit"),
        ('{"text": "a", "index": [[0, 1]], "wikipedia_titles": []}', "for each title"),
        (PREFIXES + "<x:0> nif:isString", "not valid Turtle"),
        (PREFIXES, "has no text"),
        (PREFIXES + '<x:0> nif:isString "a". <x:1> nif:referenceContext <x:0>.', "no offsets"),
        ("a\tB\ta\t--NME--\nb\tX\n", "line 2 is not an AIDA row"),
    ],
)
def test_input_error_reports_filename_and_cause(read_content, content, message):
    with pytest.raises(InputError, match=rf"labels\.data.*{message}"):
        read_content(content)


@pytest.mark.parametrize(
    ("native_filename", "jsonl_stem"),
    [("Reuters-128.ttl", "reuters-128"), ("test_tweeki.jsonl", "tweeki")],
)
def test_native_formats_match_jsonl_conversions(shared, native_filename, jsonl_stem):
    def read_comparable_documents(path):
        return sorted(
            (
                document.text,
                [
                    (*name[:2], (name.language in (None, "en") and name.title) or "")
                    for name in document.names
                ],
            )
            for document in read_labelled(shared / "data/gold" / path)
        )

    assert read_comparable_documents(f"native/{native_filename}") == read_comparable_documents(
        f"{jsonl_stem}.jsonl"
    )


@pytest.mark.parametrize(
    ("filename", "expected_count"),
    [("btc.conll", 14885), ("wnut17-train.conll", 1975), ("wikineural-test.conllu", 19675)],
)
def test_conll_reader_matches_published_mention_counts(shared, filename, expected_count):
    assert (
        sum(len(document.names) for document in read_labelled(shared / "data/ner" / filename))
        == expected_count
    )
