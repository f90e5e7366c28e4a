import re

import pytest
from wikiparse import parse_page

from namelink.languages import load_language
from namelink.site import Site
from namelink.wikitext import WikitextParser, build_list_title_pattern, keywords, patterns


def get_link_pairs(page):
    return [(link["target"], link["anchor"]) for link in page["links"]]


def test_parser_handles_german_without_siteinfo():
    german_parser = WikitextParser(Site(name="dewiki", language="de"))
    page = parse_page(
        "[[Bild:a|[[B]]]][[Fu]]ß [[de:C]][[en:D]][[Kategorie:E]]{{Begriffsklärung}}", german_parser
    )
    assert get_link_pairs(page) == [("B", "B"), ("Fu", "Fuß"), ("C", "de:C")]
    assert (page["text"], page["categories"], page["disambiguation"]) == ("Fuß de:C", ["E"], True)
    assert parse_page("#weiterleitung [[Ziel]]", german_parser)["redirect"] == "Ziel"
    assert parse_page("#REDIRECT [[Ziel]]", german_parser)["redirect"] == "Ziel"
    assert parse_page("", german_parser, "Bank (Begriffsklärung)")["disambiguation"]


@pytest.mark.parametrize(
    ("language", "wikitext", "expected"),
    [
        ("zh", "[[北京]]abc", ("北京", "北京")),
        ("ru", "[[москв]]ой", ("Москв", "москвой")),
        ("tr", "[[izmir]]", ("İzmir", "izmir")),
        ("ar", "في و[[مصر]]ي", ("مصر", "ومصري")),
        ("xx", "[[a]]ñB", ("A", "añ")),
    ],
)
def test_link_trail_and_capitalisation_follow_language(language, wikitext, expected):
    assert get_link_pairs(parse_page(wikitext, WikitextParser(Site(language=language)))) == [
        expected
    ]


def test_redirect_accepts_fullwidth_hash():
    assert parse_page("＃転送 [[東京]]", WikitextParser(Site(language="ja")))["redirect"] == "東京"


def test_parser_uses_site_keywords_and_namespaces():
    site = Site(
        case_sensitive=True,
        namespaces={"Pic": 6, "Shelf": 14, "Forum": 110},
        redirect_words=("#GOTO",),
        disambiguation_words=("__MANY__",),
        link_trail="x",
    )
    parser = WikitextParser(site)
    page = parse_page("[[iPod]]xy [[PIC:a]][[shelf:b]][[Forum:c|d]] [[Portal:e]]__MANY__", parser)
    assert get_link_pairs(page) == [("iPod", "iPodx"), ("Portal:e", "Portal:e")]
    assert (page["categories"], page["disambiguation"]) == (["b"], True)
    assert parse_page("#goto [[a]]", parser)["redirect"] == "a"


def test_pattern_arguments_have_distinct_slots():
    keyword_values = patterns.TemplateProgram(load_language("en")).keyword_values
    slots = [
        slot
        for (keyword_type, _), slot in keyword_values.items()
        if keyword_type == keywords.ARGUMENT
    ]
    assert len(set(slots)) == len(slots) and max(slots) < patterns.NAMED_SLOTS_END


@pytest.mark.parametrize(
    ("language", "title", "is_list"),
    [
        ("en", "Lists of lakes", True),
        ("en", "Table of contents", False),
        ("en", "Lista Lighthouse", False),
        ("de", "Liste der Seen", True),
        ("no", "Lista fyr", False),
        ("ja", "湖の一覧", True),
    ],
)
def test_list_title_pattern_follows_site_language(language, title, is_list):
    assert bool(re.search(build_list_title_pattern(Site(language=language)), title)) == is_list
