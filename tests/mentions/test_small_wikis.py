"""Mention detection and typing with wikis too small for training, in several languages."""

import pytest
from smallwiki import PAGES, write_dump

import namelink

GERMAN_PAGES = {
    "Berlin": "'''Berlin''' ist eine Stadt in [[Deutschland]]. Der Hund und die Katze leben dort.",
    "Deutschland": "'''Deutschland''' ist ein Staat mit der Stadt [[Berlin]]. Ein Hund bellt.",
    "Angela Merkel": "'''Angela Merkel''' ist eine Politikerin in [[Deutschland]].",
    "Hund": "Der '''Hund''' ist ein Tier.",
    **{
        f"Dorf {index}": "Das Dorf liegt bei [[Berlin]]. [[Angela Merkel]] sah dort einen Hund."
        for index in range(30)
    },
}
CHINESE_PAGES = {
    "北京": "'''北京'''是[[中国]]的首都，有[[北京大学]]。那里的人很多。",
    "中国": "'''中国'''的首都是[[北京]]。人很多。",
    "北京大学": "'''北京大学'''在[[北京]]。人很多。",
    "人": "'''人'''是动物。",
    **{f"村{index}": "这个村在[[中国]]。人很多。" for index in range(30)},
}


@pytest.mark.parametrize(
    ("language", "pages", "text", "expected_titles"),
    [
        (
            "de",
            GERMAN_PAGES,
            "Der Hund von Angela Merkel jagt in Berlin eine Maus durch den Garten.",
            ["Angela Merkel", "Berlin"],
        ),
        (
            "zh",
            CHINESE_PAGES,
            "很多人从中国各地来到北京大学，他们喜欢北京。",
            ["中国", "北京大学", "北京"],
        ),
    ],
)
def test_link_rate_detects_names_when_case_is_uninformative(
    run, tmp_path, language, pages, text, expected_titles
):
    dump_path = write_dump(tmp_path / "dump.xml", pages)
    english_xml = dump_path.read_text("utf-8")
    dump_path.write_text(
        english_xml.replace('"en"', f'"{language}"').replace("enwiki", f"{language}wiki"), "utf-8"
    )
    build_result = run("build", dump_path, "--out", tmp_path / "kb")
    assert build_result.returncode == 0, build_result.stderr
    assert [
        link.title for link in namelink.Linker(tmp_path / "kb", "baseline").link(text)
    ] == expected_titles


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ("Columbia and Discovery flew for NASA.", ["Columbia", "Discovery", "NASA"]),
        ("Georgia borders Armenia. They trade.", ["Georgia", "Armenia"]),
        ("Both Columbia and Texas came. Yesterday it rained.", ["Columbia", "Texas"]),
        ("barack obama went to glasgow", ["barack obama", "glasgow"]),
    ],
)
def test_small_english_wiki_uses_starter_word_statistics(small_kb, text, expected_names):
    assert [link.text for link in namelink.Linker(small_kb).link(text)] == expected_names


def test_entity_types_derive_from_categories_and_definitions(small_kb):
    kb = namelink.Linker(small_kb).kb
    titles = "Barack Obama", "Glasgow", "Texas (band)", "NASA", "Texas (TV series)"
    assert [kb.find_entity(title).type for title in titles] == ["PER", "LOC", "ORG", "ORG", "MISC"]


def test_phrase_counts_resolve_conjunction_in_unknown_name(build_kb):
    unlinked_pages = {
        f"Shop {index}": "It buys from Quennick and Vantrox often." for index in range(5)
    }
    linker = namelink.Linker(build_kb(PAGES | unlinked_pages))
    text = "We asked Quennick and Vantrox about it. We asked Zorbla and Quellmoor too."
    assert [link.text for link in linker.link(text)] == [
        "Quennick and Vantrox",
        "Zorbla",
        "Quellmoor",
    ]


def test_entity_type_prefers_definition_to_categories_and_region_qualifier(build_kb):
    category_links = "".join(f"[[Category:{label} artists]]" for label in "ABCDE")
    pages = {
        "The Quennicks": f"'''The Quennicks''' were a rock band from [[Glasgow]]. {category_links}",
        "Harbour Party (United States)": "The '''Harbour Party''' is a political party.",
    }
    kb = namelink.Linker(build_kb(PAGES | pages)).kb
    assert [kb.find_entity(title).type for title in pages] == ["ORG", "ORG"]
