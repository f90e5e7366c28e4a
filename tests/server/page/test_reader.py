import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from page_actions import (
    PHONE_OPTIONS,
    TEXT,
    click_button,
    export_links,
    locate_mention,
    submit_text,
)
from playwright.sync_api import expect

from namelink import Linker

IS_UNCOVERED_SCRIPT = """mention => {
  const box = mention.getBoundingClientRect();
  return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === mention;
}"""


def test_reader_renders_text_verbatim_with_links(open_page):
    page = submit_text(open_page(), method="baseline")
    assert page.locator("#document").text_content() == TEXT
    assert page.locator("#document img").count() == 0
    expect(locate_mention(page, "NASA")).to_have_attribute(
        "href", "https://en.wikipedia.org/wiki/NASA"
    )
    assert locate_mention(page, "Zed Quux").get_attribute("href") is None


def test_reader_preserves_text_across_blocks(open_page):
    text = f"😀 for NASA.\n{'it rained ' * 30}in Glasgow.\n\n" * 60
    page = submit_text(open_page(), text, "baseline")
    assert page.locator("#document").text_content() == text
    expect(page.locator("#entities .count")).to_have_text(["60", "60"])


def test_tooltip_shows_description_and_explanation(open_page):
    page = submit_text(open_page(), method="cucerzan")
    locate_mention(page, "Columbia").hover()
    for expected_text in (
        "Space Shuttle Columbia",
        "first orbiter",
        "Confidence",
        "Columbia University",
    ):
        expect(page.get_by_role("tooltip")).to_contain_text(expected_text)
    expect(page.get_by_role("tooltip")).to_contain_text(re.compile("Why this one.*NASA"))
    page.locator("h1").hover()
    expect(page.get_by_role("tooltip")).to_be_hidden()


def test_tooltip_shows_applied_rule(open_page, start_server, run, small_kb, tmp_path):
    (tmp_path / "rules.csv").write_text("name,always\nGeorgia,Georgia (country)\n")
    run("add", "--rules", "rules.csv", "--kb", small_kb, "--out", "kb", cwd=tmp_path, check=True)
    linker = Linker(tmp_path / "kb")
    (link,) = linker.link("we saw Georgia.", explain=True)
    page = submit_text(open_page(start_server(linker).url), "we saw Georgia.")
    locate_mention(page, "Georgia").hover()
    expect(page.get_by_role("tooltip")).to_contain_text(f"Your rule: {link.explanation.rule}")


def test_tooltip_escapes_description(open_page, start_server, metacharacter_linker):
    page = submit_text(open_page(start_server(metacharacter_linker).url), "We heard AC/DC.")
    locate_mention(page, "AC/DC").hover()
    expect(page.get_by_role("tooltip")).to_contain_text("1 < 2 &amp; 3")


def test_threshold_slider_and_export_match_linker(open_page, linker):
    page = submit_text(open_page(), method="baseline")
    for percent in (0, 90):
        page.get_by_label("Confidence").fill(str(percent))
        links = linker.with_options(method="baseline", min_confidence=percent / 100).link(TEXT)
        listed_titles = page.locator("#entities .title:visible").all_text_contents()
        assert sorted(listed_titles) == sorted(link.title for link in links if link.title)
    download = export_links(page, "JSON")
    assert download.suggested_filename == "links.jsonl"
    exported_links = json.loads(download.path().read_text())["links"]
    assert [link["title"] for link in exported_links] == [link.title for link in links]
    assert exported_links[0]["title"] is None


def test_linking_and_bookmarking_work_by_keyboard(open_page):
    page = open_page()
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.type("we like NASA and Glasgow.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#document")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("tooltip")).to_contain_text("space agency")
    page.keyboard.press("b")
    page.keyboard.press("Escape")
    expect(page.get_by_role("tooltip")).to_be_hidden()
    # Focus the first entity in the list, then jump to its mention.
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(locate_mention(page, "NASA")).to_be_focused()
    page.reload()
    expect(page.locator("#bookmarks .title")).to_have_text(["NASA"])
    page.locator("#bookmarks").get_by_label("Bookmark NASA").press("Space")
    expect(page.locator("#no-bookmarks")).to_be_visible()


def test_reader_links_fetched_url(open_page, web):
    page = open_page()
    page.get_by_label("web page").fill("http://news.example/")
    page.keyboard.press("Enter")
    expect(page.locator(".name")).to_contain_text(["NASA", "Florida", "Texas"])


@pytest.mark.parametrize("viewport_size", [(1366, 650), (844, 390), (568, 320)])
def test_tooltip_fits_viewport_without_covering_mention(open_page, viewport_size):
    page = open_page(viewport={"width": viewport_size[0], "height": viewport_size[1]})
    submit_text(
        page, "Columbia and Discovery flew for NASA from Georgia and Texas.\n" * 8, "cucerzan"
    )
    for mention_index in range(0, page.locator(".name").count(), 4):
        mention = page.locator(".name").nth(mention_index)
        mention.hover()
        expect(mention).to_have_attribute("aria-describedby", "tooltip")
        expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=0.999)
        assert mention.evaluate(IS_UNCOVERED_SCRIPT)
        page.keyboard.press("Escape")


def test_keyboard_focus_enters_and_leaves_tooltip(open_page):
    page = submit_text(open_page(), method="cucerzan")
    page.keyboard.press("Tab")
    locate_mention(page, "Columbia").focus()
    tooltip = page.get_by_role("tooltip")
    expect(tooltip).to_contain_text("↓ goes inside")
    page.keyboard.press("ArrowDown")
    expect(tooltip.get_by_role("link", name="Space Shuttle Columbia")).to_be_focused()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#bookmarks .title")).to_have_text(["Space Shuttle Columbia"])
    expect(tooltip.locator(".measure a").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(locate_mention(page, "Columbia")).to_be_focused()
    expect(tooltip).to_be_hidden()


def test_mobile_bottom_sheet_resets_scroll_and_closes(open_page):
    page = submit_text(open_page(**PHONE_OPTIONS), method="cucerzan")
    sheet = page.get_by_role("tooltip")
    locate_mention(page, "Columbia").tap()
    sheet.locator(".measure a").last.scroll_into_view_if_needed()
    assert sheet.evaluate("sheet => sheet.scrollTop") > 0
    locate_mention(page, "Discovery").tap()
    title = sheet.get_by_role("link", name="Space Shuttle Discovery")
    expect(title).to_have_css("text-decoration-line", "underline")
    assert sheet.evaluate("sheet => sheet.scrollTop") == 0
    sheet.get_by_label("Close").tap()
    expect(sheet).to_be_hidden()


def test_tooltip_shows_only_categories_and_rounds_confidence_down(open_page):
    def patch_response(route):
        payload = route.fetch().json()
        (link,) = payload["links"]
        link["confidence"] = link["candidates"][0]["confidence"] = 0.9081
        link["explanation"]["tags"] = ["List of acronyms", "Category:Space agencies"]
        route.fulfill(json=payload)

    page = submit_text(
        open_page(prepare=lambda page: page.route("**/api/link", patch_response)), "we like NASA."
    )
    locate_mention(page, "NASA").hover()
    expect(page.get_by_text("Shared topics").locator("..")).to_have_text(
        "Shared topics: Space agencies"
    )
    page.get_by_label("Confidence").fill("91")
    locate_mention(page, "NASA").focus()
    expect(page.get_by_role("tooltip")).to_contain_text("has 90%, and the slider asks for 91%")


def test_long_text_keeps_slider_visible_and_lists_all_entities(open_page, start_server, starter):
    titles = [entity.title for entity in starter.kb.suggest_entities("S", 900)]
    text = "".join(f"They spoke of {title} again.\n" for title in titles)
    page = submit_text(open_page(start_server(starter).url), text)
    expected_titles = {link.title for link in starter.link(text)} - {None}
    assert len(expected_titles) > 500
    expect(page.locator("#entities li:not([hidden])")).to_have_count(len(expected_titles))
    page.mouse.wheel(0, 5000)
    expect(page.locator("h1")).not_to_be_in_viewport()
    expect(page.get_by_label("Confidence")).to_be_in_viewport()


def test_entity_list_is_sorted_by_salience_and_shows_fine_types(open_page, linker):
    text = "we left Glasgow. Then NASA flew from Texas, and NASA landed. So NASA won."
    entities = linker.with_options(min_confidence=0).link(text).entities()
    page = submit_text(open_page(), text)
    page.get_by_label("Confidence").fill("0")
    assert entities[0].title == "NASA"
    expect(page.locator("#entities .title")).to_have_text([entity.title for entity in entities])
    fine_type_labels = [entity.fine_type.replace("_", " ") for entity in entities]
    expect(page.locator("#entities .fine")).to_have_text(fine_type_labels)


def test_double_click_removes_one_bookmark(open_page):
    page = submit_text(open_page(), "we like NASA and Glasgow.")
    for title in ("NASA", "Glasgow"):
        click_button(page, f"Bookmark {title}")
    page.locator("#bookmarks .star").first.dblclick()
    expect(page.locator("#bookmarks .title")).to_have_text(["Glasgow"])


def test_mobile_tap_shows_tooltip_without_horizontal_overflow(open_page):
    page = submit_text(open_page(**PHONE_OPTIONS), TEXT + " " + "x" * 200)
    locate_mention(page, "NASA").tap()
    expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=1)
    assert len(page.context.pages) == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 340


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_reader_has_no_accessibility_violations(open_page, scheme):
    page = open_page(color_scheme=scheme)
    reports = [Axe().run(page)]
    locate_mention(submit_text(page), "NASA").focus()
    expect(page.get_by_role("tooltip")).to_be_visible()
    reports.append(Axe().run(page))
    assert [report.generate_report() for report in reports if report.violations_count] == []


def test_api_reference_loads_without_external_requests(open_page, client):
    expect(open_page(f"{client.url}/docs").get_by_text("/api/batch")).to_be_visible()


def test_reader_warns_on_language_mismatch(open_page):
    page = submit_text(open_page(), "Вчера мы долго говорили о NASA.")
    expect(page.locator("#warning")).to_be_visible()
    expect(page.locator("#warning")).to_contain_text("Translate it")
    click_button(page, "Edit")
    expect(submit_text(page).locator("#warning")).to_be_hidden()
