import csv

import pyarrow as pa
import pytest
from axe_playwright_python.sync_playwright import Axe
from page_actions import PHONE_OPTIONS, choose_file, click_button, drop_files
from playwright.sync_api import expect

NAMES_CSV = b"name\nGeorgia\nNASA\nZed Quux\n"


@pytest.fixture(scope="module", autouse=True)
def compiled_kernels(linker):
    """Compile the kernels in advance, because compilation exceeds the browser timeout."""
    linker.match(pa.table({"name": ["Texas", "Glasgw"]}), "name")


def download_rows(page, start_download=lambda page: click_button(page, "Download")):
    with page.expect_download() as download_info:
        start_download(page)
    return list(csv.reader(download_info.value.path().read_text("utf-8-sig").splitlines()))


def test_review_resumes_from_tab_or_same_file(open_page, tmp_path):
    (tmp_path / "list.csv").write_bytes(NAMES_CSV)
    page = open_page()
    table_tab = page.get_by_role("link", name="Table")
    expect(page.get_by_role("link", name="Search")).to_be_visible()
    expect(table_tab).to_be_hidden()
    drop_files(page, tmp_path / "list.csv")
    page.get_by_label("Match for row 3").select_option("No match")
    page.go_back()
    for resume_review in (table_tab.click, lambda: drop_files(page, tmp_path / "list.csv")):
        page.get_by_role("link", name="Read").click()
        expect(page.locator("#text")).to_be_visible()
        resume_review()
        expect(page.get_by_label("Match for row 3")).to_be_visible()
        expect(page.get_by_label("Match for row 3")).to_have_value("")


def test_different_content_prompts_before_discarding_changes(browser, client, tmp_path):
    (tmp_path / "list.csv").write_bytes(NAMES_CSV.replace(b"NASA", b"Ohio"))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(client.url)
        choose_file(page, "list.csv", NAMES_CSV)
        page.get_by_label("Match for row 3").select_option("No match")
        with page.expect_event("dialog") as dialog_info:
            page.once("dialog", lambda dialog: dialog.accept())
            drop_files(page, tmp_path / "list.csv")
        assert "not downloaded" in dialog_info.value.message
        expect(page.locator("#rows")).to_contain_text("Ohio")


def test_row_changed_during_download_stays_unsaved(open_page):
    page, pending_routes = choose_file(open_page(), "list.csv", NAMES_CSV), []
    is_unload_blocked = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    page.get_by_label("Match for row 2").select_option("No match")
    page.route("**/api/match/export", lambda route: pending_routes.append(route), times=1)
    with page.expect_request("**/api/match/export"):
        click_button(page, "Download")
    page.get_by_label("Match for row 3").select_option("No match")
    expect(page.locator("#unsaved")).to_have_text("2 changes not downloaded")
    rows = download_rows(page, lambda _: pending_routes[0].continue_())
    assert [row[1] for row in rows[1:3]] == ["", "NASA"]
    expect(page.locator("#unsaved")).to_have_text("1 change not downloaded")
    assert page.evaluate(is_unload_blocked)
    assert download_rows(page)[2][1] == ""
    expect(page.locator("#unsaved")).to_be_empty()
    assert not page.evaluate(is_unload_blocked)


@pytest.mark.parametrize(
    ("header", "label"),
    [
        (",other,no", "Column 1 (no heading)"),
        ("no,,other", "Column 2 (no heading)"),
        ("name,name,no", "name (column 2)"),
    ],
)
def test_column_with_empty_or_repeated_heading_is_matched(open_page, header, label):
    page = choose_file(open_page(), "list.csv", f"{header}\nNASA,Barack Obama,1\n".encode())
    page.get_by_role("link", name=label).click()
    expected_title = "NASA" if "1" in label else "Barack Obama"
    expect(page.get_by_label("Match for row 2")).to_have_value(expected_title)
    output_header, output_row = download_rows(page)
    assert (output_header[:3], output_row[3]) == (header.split(","), expected_title)


def test_changed_row_is_marked_and_not_doubtful(open_page):
    page = choose_file(open_page(**PHONE_OPTIONS), "list.csv", NAMES_CSV)
    georgia_row = page.locator(".match", has_text="Georgia")
    expect(georgia_row).to_contain_class("doubtful")
    expect(page.locator("#doubtful-filter")).to_have_text("Doubtful · 2")
    georgia_row.get_by_role("combobox").select_option("No match")
    expect(page.locator("#doubtful-filter")).to_have_text("Doubtful · 1")
    page.get_by_role("link", name="Changed · 1").click()
    expect(page.locator(".match")).to_have_count(1)
    expect(georgia_row).to_contain_text("Changed by you")
    expect(georgia_row).not_to_contain_class("doubtful")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert not Axe().run(page).violations_count


def test_table_shows_warnings_of_reading_and_download(open_page):
    table = "name\nLe café de Zürich a été fermé\n=1+1\n".encode("cp1252")
    page = choose_file(open_page(), "list.csv", table)
    warnings = page.locator("#table-warnings")
    expect(warnings).to_contain_text("save the file as UTF-8")
    download_rows(page)
    expect(warnings).to_contain_text("got a leading '")
    assert warnings.text_content().count("not in Unicode") == 1
