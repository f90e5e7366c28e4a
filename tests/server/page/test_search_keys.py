import json

import pytest
from page_actions import click_button, export_links, submit_text
from playwright.sync_api import expect

from namelink.corpus.document import Document
from namelink.corpus.index import SearchIndex, SearchIndexWriter
from namelink.linker import Links
from namelink.records import Link

# Linking these texts again would give other links.
TITLES_BY_TEXT = {
    "😀 Moon spoke about Washington.": {"Moon": "Moon Jae-in", "Washington": "George Washington"},
    "Washington sells NASA hats.": {"Washington": None, "NASA": "NASA"},
    "we saw Georgia and Alabama.": {"Georgia": "Georgia (country)"},
}


@pytest.fixture
def server(start_server, tmp_path):
    writer = SearchIndexWriter(tmp_path / "index.db", "enwiki")
    for document_id, (text, titles) in enumerate(TITLES_BY_TEXT.items()):
        links = [
            Link(start := text.index(name), start + len(name), name, "PER", title, None, None, 0.1)
            for name, title in titles.items()
        ]
        writer.add(Document(document_id, text), Links(links, text))
    writer.commit()
    return start_server(index=SearchIndex(tmp_path / "index.db"))


def test_released_bookmark_searches_for_exactly_its_entity(open_page, server):
    bookmarks = [{"title": title, "url": None, "type": "LOC"} for title in ("Moon", "NASA")]
    script = f"localStorage.setItem('namelink.bookmarks', {json.dumps(bookmarks)!r})"
    page = open_page(server.url, prepare=lambda page: page.add_init_script(script))
    page.get_by_role("link", name="Search for Moon").click()
    expect(page.get_by_text("No document mentions “Moon”.")).to_be_visible()
    expect(page.locator(".hit")).to_have_count(0)
    page.get_by_role("link", name="Moon Jae-in · 1").click()
    expect(page.locator(".hit")).to_contain_text("Moon spoke")
    page.get_by_role("link", name="Search for NASA").click()
    expect(page.locator(".hit")).to_contain_text("NASA hats")


def test_released_urls_resolve_names(open_page, server):
    page = open_page(f"{server.url}/#/search?entity=Moon")
    expect(page.get_by_text("1 document mentions Moon Jae-in.")).to_be_visible()
    page.goto(f"{server.url}/#/search?entity=%23washington")
    expect(page.locator(".hit")).to_contain_text("NASA hats")
    page.goto(f"{server.url}/#/story?number=1&entity=Moon+Jae-in")
    expect(page.locator(".marked")).to_have_text(["Moon"])


def test_suggestion_of_unlinked_name_finds_its_own_documents(open_page, server):
    page = open_page(f"{server.url}/#/search")
    expect(page.locator(".counted").first).to_be_visible()
    search_input = page.get_by_label("Entity", exact=True)
    search_input.fill("Wash")
    options = page.locator("#suggestions option")
    expect(options).to_have_count(2)
    labels = options.evaluate_all("options => options.map(({value}) => value)")
    assert sorted(labels) == ["George Washington", "Washington (no article)"]
    search_input.fill(max(labels))
    click_button(page, "Find")
    expect(page.locator(".hit")).to_contain_text("NASA hats")
    page.reload()
    expect(search_input).to_have_value("Washington (no article)")
    page.locator(".hit").click()
    expect(page.locator(".marked")).to_have_text(["Washington"])
    expect(page.locator(".linked")).to_have_text(["NASA"])


def test_result_shows_and_exports_indexed_links(open_page, server):
    page = open_page(f"{server.url}/#/search?key=Georgia+(country)")
    page.locator(".hit").click()
    mentions = page.locator("#document .name")
    expect(mentions).to_have_text(["Georgia"])
    expect(page.locator(".linked.marked")).to_have_text(["Georgia"])
    expect(page.locator("#entities")).to_contain_text("Georgia (country)")
    mentions.focus()
    expect(page.get_by_role("tooltip")).to_contain_text("Georgia (U.S. state)")
    exported_links = json.loads(export_links(page, "JSON").path().read_text())["links"]
    assert [link["title"] for link in exported_links] == ["Georgia (country)"]
    page.get_by_label("Method").select_option("baseline")
    expect(mentions).to_have_text(["Georgia", "Alabama"])
    page.get_by_label("Method").select_option("as indexed")
    expect(mentions).to_have_text(["Georgia"])
    click_button(page, "Edit")
    submit_text(page, "we saw Georgia and Alabama.")
    expect(mentions).to_have_text(["Georgia", "Alabama"])
    expect(page.get_by_label("Method")).not_to_contain_text("as indexed")


def test_api_applies_threshold_to_indexed_links_and_rejects_other_text(server):
    request = {"text": "we saw Georgia and Alabama.", "indexed_number": 3}
    for min_confidence, expected_title in ((0, "Georgia (country)"), (0.5, None)):
        response = server.post("/api/link", json=request | {"min_confidence": min_confidence})
        assert [link["title"] for link in response.json()["links"]] == [expected_title]
    for changes, expected_status in (
        ({"indexed_number": 1}, 404),
        ({"indexed_number": 2**70}, 404),
        ({"types": ["LOC"]}, 422),
    ):
        assert server.post("/api/link", json=request | changes).status_code == expected_status
