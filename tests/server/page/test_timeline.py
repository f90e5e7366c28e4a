import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from page_actions import PHONE_OPTIONS, click_button
from playwright.sync_api import expect

from namelink.corpus.index import SearchIndex

DATES = ["2025-11-30", "2026-01-01", "2026-01-20", "2026-01-31", "2026-02-28", "2026-04-04", ""]


@pytest.fixture
def open_results(open_page, start_server, run, small_kb, tmp_path):
    rows = [f"{date},it was NASA that launched from Florida." for date in DATES]
    (tmp_path / "news.csv").write_text("\n".join(["date,text", *rows]))
    run("index", "news.csv", "--kb", small_kb, "--out", "news.db", cwd=tmp_path, check=True)
    server = start_server(index=SearchIndex(tmp_path / "news.db"))
    return lambda **options: open_page(f"{server.url}/#/search?key=NASA", **options)


def expect_summary(page, text):
    expect(page.locator("#results").get_by_role("status")).to_contain_text(text)


def test_bar_filters_results_and_filter_persists(open_results):
    page = open_results(timezone_id="America/Los_Angeles")
    bars = page.locator(".period")
    expect(page.locator(".timeline")).to_contain_text("1 document with no known month")
    left_edges = [bar.bounding_box()["x"] for bar in bars.all()]
    bar_width = bars.first.bounding_box()["width"]
    assert [round((x - left_edges[0]) / bar_width) for x in left_edges] == [0, 2, 3, 5]
    page.get_by_role("link", name="Jan 2026: 3 documents").click()
    expect(page).to_have_url(re.compile("since=2026-01&until=2026-01$"))
    page.reload()
    expect_summary(page, "3 documents mention NASA in Jan 2026.")
    expect(bars).to_have_count(4)
    dates = page.locator(".hit time").all_text_contents()
    assert sorted(dates) == ["1 Jan 2026", "20 Jan 2026", "31 Jan 2026"]
    page.get_by_role("link", name="Florida · 3").click()
    expect_summary(page, "3 documents mention NASA and Florida in Jan 2026.")
    page.locator(".hit").first.click()
    expect(page.locator("#heading time")).to_contain_text("Jan 2026")
    page.get_by_role("link", name="Results").click()
    page.get_by_role("link", name="Show all dates").click()
    expect_summary(page, "7 documents mention")


def test_keyboard_selects_and_extends_range(open_results):
    page = open_results()
    expect(page.locator("#results").get_by_role("status")).to_be_focused()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect_summary(page, "in Jan 2026.")
    expect(page.get_by_role("link", name="Jan 2026: 3")).to_be_focused()
    for key in ("End", "Shift+Enter"):
        page.keyboard.press(key)
    expect_summary(page, "5 documents mention NASA from Jan 2026 until Apr 2026.")
    expect(page.locator(".period[aria-current=true]")).to_have_count(3)
    assert len(page.context.pages) == 1
    page.keyboard.press("Tab")
    expect(page.get_by_text("Choose dates")).to_be_focused()


def test_date_form_sets_range_on_mobile(open_results):
    page = open_results(color_scheme="dark", **PHONE_OPTIONS)
    page.get_by_role("link", name="Feb 2026: 1 document").tap()
    expect_summary(page, "in Feb 2026.")
    page.get_by_text("Choose dates").tap()
    expect(page.get_by_label("Until")).to_have_value("2026-02-28")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert not Axe().run(page).violations_count
    page.get_by_label("From", exact=True).fill("2026-01-20")
    click_button(page, "Apply")
    expect_summary(page, "3 documents mention NASA from 20 Jan 2026 until 28 Feb 2026.")


def test_index_without_dates_has_no_timeline(open_page, client):
    page = open_page(f"{client.url}/#/search?key=NASA")
    expect_summary(page, "25 documents")
    expect(page.locator(".timeline, .hit time")).to_have_count(0)
