import re

from axe_playwright_python.sync_playwright import Axe
from page_actions import PHONE_OPTIONS, click_button, locate_mention, submit_text
from playwright.sync_api import expect


def click_link(page, label, container_selector="main"):
    page.locator(container_selector).get_by_role("link", name=label).first.click()


def submit_search(page, query):
    click_link(page, "Search", "nav")
    expect(page.locator(".counted").first).to_be_visible()
    page.get_by_label("Entity", exact=True).fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("#results").get_by_role("status")).to_be_visible()
    return page


def test_search_overview_lists_top_entities_by_type(open_page):
    page = open_page()
    click_link(page, "Search", "nav")
    rows = page.locator(".counted .title")
    expect(rows).to_contain_text([re.compile("^Florida.*26$"), re.compile("^NASA.*25$")])
    click_link(page, "Places")
    click_link(page, "country", ".chips")
    expect(page.locator(".counted .fine")).to_have_text(["country"] * 3)
    click_link(page, "Organisations")
    page.reload()
    expect(rows).to_have_text([re.compile("^NASA")])
    rows.click()
    expect(page.get_by_text("25 documents mention NASA")).to_be_visible()


def test_search_distinguishes_senses_and_refines_results(open_page):
    page = submit_search(open_page(), "Georgia (country)")
    expect(page.locator(".hit mark")).to_have_text(["Georgia"])
    expect(page.locator(".hit p")).to_contain_text("Caucasus")
    click_link(submit_search(page, "florida"), "Alabama")
    expect(page.locator(".hit")).to_have_text([re.compile("^<img src=x> Georgia.*<b>south</b>")])
    click_link(page, "Remove Alabama")
    expect(page.get_by_text("26 documents mention")).to_be_visible()
    expect(submit_search(page, "Flor").get_by_role("link", name="Florida · 26")).to_be_visible()


def test_back_from_result_restores_scroll_and_focus(open_page):
    page = submit_search(open_page(), "Florida")
    click_button(page, "More documents")
    hits = page.locator(".hit")
    expect(hits).to_have_count(26)
    hit_texts = hits.all_text_contents()
    for go_back in (page.go_back, lambda: click_link(page, "Results")):
        hits.last.click()
        expect(locate_mention(page, "Florida")).to_contain_class("marked")
        go_back()
        expect(hits.last.get_by_role("link")).to_be_focused()
        expect(hits.last).to_be_in_viewport()
        assert hits.all_text_contents() == hit_texts
    page.reload()
    expect(hits).to_have_count(26)


def test_indexed_document_has_url_and_preserves_user_text(open_page):
    page = submit_search(submit_text(open_page(), "we like Glasgow."), "Armenia")
    expect(page.locator(".hit")).to_contain_text("world.csv · caucasus")
    expect(page.locator(".hit p")).to_have_text(re.compile(" …$"))
    click_link(page, "Two neighbours")
    expect(page.locator("#heading")).to_contain_text("Two neighbours")
    second_page = open_page(page.url)
    expect(second_page.locator("#document")).to_contain_text("That is all.")
    click_link(second_page, "Results")
    expect(second_page.locator(".hit")).to_have_count(1)
    click_link(page, "Read", "nav")
    expect(page.locator("#document")).to_have_text("we like Glasgow.")


def test_bookmark_of_query_entity_links_to_search(open_page):
    page = submit_search(open_page(), "nasa")
    article = page.locator(".searched").get_by_role("link", name="NASA")
    expect(article).to_have_attribute("href", "https://en.wikipedia.org/wiki/NASA")
    click_button(page, "Bookmark NASA")
    click_link(page, "Read", "nav")
    click_link(page, "Search for NASA")
    expect(page.get_by_text("25 documents mention NASA")).to_be_visible()


def test_mobile_viewport_shows_first_result(open_page):
    page = submit_search(open_page(**PHONE_OPTIONS), "Florida")
    expect(page.locator(".hit").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_search_has_no_accessibility_violations(open_page):
    page = submit_search(open_page(), "Florida")
    reports = [Axe().run(page)]
    page.go_back()
    expect(page.locator(".counted").first).to_be_visible()
    reports.append(Axe().run(page))
    assert [report.generate_report() for report in reports if report.violations_count] == []
