"""Test helpers that parse wikitext and assert the invariants of every result."""

import json
from functools import cache

import pyarrow as pa

from namelink.site import Site
from namelink.wikitext import LinkRegion, WikitextParser
from namelink.wikitext.jsonl import to_json_lines

_MARKUP_TOKENS = """
    [[ ]] [ ] {{ }} {{{ }}} { } {| |} |- | ! = == * : ; # ' '' ''' ---- ( ) , . % _ __ &
    <ref> </ref> <ref/> <nowiki> </nowiki> <nowiki/> <gallery> </gallery> <math> </math> <pre>
    <table> </table> <li> <div> <br> <b < > <!-- --> &amp; &#10; &#x &nGt; &nbsp; %C3%A9
    File: Category: de: en: wikt: http://a #REDIRECT __TOC__ .jpg a B é ɐ 東 م 😀 1 [[a]] [[a| |]]
    {{nowrap| {{sortname| {{main| {{quote| {{efn| {{!}} {{PAGENAME}} {{x| dab= {{short_description|
    {{coord| 1|2| display=title {{USA}} {{flag| {{fb| GER ::
"""
FRAGMENTS = [
    *_MARKUP_TOKENS.split(),
    "\n{|",
    "\n|}",
    "\n==",
    "\n\n",
    *" \n\t\r\x00\x01\x0c\xa0\u0301",
]


@cache
def get_english_parser():
    return WikitextParser(Site(name="enwiki"))


def parse_pages(texts, parser=None, title="Example"):
    """Return the parsed page row of each of `texts`, with added `lead` and `links` keys."""
    source_columns = {
        "id": pa.array(range(len(texts)), pa.int64()),
        "title": pa.array([title] * len(texts), pa.string()),
        "text": pa.array(texts, pa.string()),
        "timestamp": pa.array([0] * len(texts), pa.int64()),
        "redirect": pa.nulls(len(texts), pa.string()),
    }
    tables = (parser or get_english_parser()).parse(pa.table(source_columns))
    for table in tables:
        table.validate(full=True)
    pages = [page | {"links": []} for page in tables[0].to_pylist()]
    for link in tables[1].to_pylist():
        pages[link["row"]]["links"].append(link)
    for page, line in zip(pages, bytes(to_json_lines(*tables)).splitlines(), strict=True):
        page["lead"] = page["text"][page["lead_start"] : page["lead_end"]]
        _assert_page_invariants(page, json.loads(line))
    return pages


def parse_page(text, parser=None, title="Example"):
    return parse_pages([text], parser, title)[0]


def _assert_page_invariants(page, json_record):
    text = page["text"]
    assert min(text.replace("\n", " "), default=" ") >= " "
    assert not text or all(line and line == line.strip(" ") for line in text.split("\n"))
    assert not page["lead"] or page["lead"] in text.split("\n")
    previous_end = 0
    for link in page["links"]:
        assert link["target"] and link["anchor"]
        assert not set(link["target"]) & set("<>[]{}|#_\n")
        if link["region"] >= LinkRegion.TABLE:
            assert link["start"] == link["end"] == -1
        else:
            assert (
                previous_end <= link["start"]
                and text[link["start"] : link["end"]] == link["anchor"]
            )
            previous_end = link["end"]
    assert json_record == {
        **{key: page[key] for key in ("id", "title", "text", "categories", "redirect")},
        "links": [
            {"start": link["start"], "end": link["end"], "title": link["target"]}
            for link in page["links"]
            if link["start"] >= 0
        ],
        "other_links": [
            {"text": link["anchor"], "title": link["target"]}
            for link in page["links"]
            if link["start"] < 0
        ],
    }
