import csv
from io import BytesIO

import openpyxl
import pyarrow as pa
import pytest
from axe_playwright_python.sync_playwright import Axe
from page_actions import PHONE_OPTIONS, choose_file, click_button, drop_files
from playwright.sync_api import expect
from workbooks import add_signature, create_workbook

TABLE_CSV = "no,place,near\n007,Georgia,Alabama\n2,Barack Obama,é\n3,,\n4,<b>Zed Quux,\n"


@pytest.fixture(scope="module", autouse=True)
def compiled_kernels(linker):
    """Compile the kernels in advance, because compilation exceeds the browser timeout."""
    linker.match(pa.table({"name": ["Texas", "Glasgw"]}), "name")


def download_table(page):
    with page.expect_download() as download_info:
        click_button(page, "Download")
    return download_info.value


def test_dropped_csv_is_matched_corrected_and_downloaded(open_page, tmp_path):
    (tmp_path / "list.csv").write_text(TABLE_CSV, "utf-8")
    page = open_page()
    drop_files(page, tmp_path / "list.csv")
    page.get_by_role("link", name="place Georgia, Barack Obama").click()
    expect(page.locator(".match")).to_contain_text(["Georgia", "Barack Obama", "", "<b>Zed Quux"])
    expect(page.get_by_label("Match for row 3")).to_have_value("Barack Obama")
    page.get_by_label("Match for row 2").select_option("Georgia (country)")
    page.get_by_role("link", name="Doubtful").click()
    expect(page.get_by_label("Match for row 4")).to_be_hidden()  # an empty cell
    expect(page.get_by_label("Match for row 2")).to_have_value("Georgia (country)")
    expect(page.locator("#matched")).to_have_text("2 of 4 rows matched")
    assert not Axe().run(page).violations_count
    downloaded_file = download_table(page)
    assert downloaded_file.suggested_filename == "list-matched.csv"
    rows = list(csv.reader(downloaded_file.path().read_text("utf-8-sig").splitlines()))
    assert [row[:3] for row in rows] == list(csv.reader(TABLE_CSV.splitlines()))
    assert [row[3] for row in rows] == ["title", "Georgia (country)", "Barack Obama", "", ""]
    assert rows[1][4] == "https://en.wikipedia.org/wiki/Georgia_(country)"


def test_workbook_on_mobile_matches_second_sheet_or_opens_as_text(open_page):
    workbook, workbook_buffer = openpyxl.Workbook(), BytesIO()
    for sheet, cells in (
        (workbook.active, ["a note"]),
        (workbook.create_sheet("B"), ["NASA"] * 30),
    ):
        for cell in ("name", *cells):
            sheet.append([cell])
    workbook.create_sheet("Empty")
    workbook.save(workbook_buffer)
    page = choose_file(open_page(**PHONE_OPTIONS), "list.xlsx", workbook_buffer.getvalue())
    page.get_by_role("link", name="B: name").tap()
    click_button(page, "More rows")
    page.get_by_label("Match for row 31").select_option("No match")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    exported_workbook = openpyxl.load_workbook(BytesIO(download_table(page).path().read_bytes()))
    assert [cell.value for cell in exported_workbook["B"]["B"]] == ["title", *["NASA"] * 29, None]
    assert exported_workbook.worksheets[0]["A2"].value == "a note"
    page.go_back()
    click_button(page, "Read it as a text")
    expect(page.locator("#document")).to_contain_text("a note")


def test_list_without_header_keeps_first_name(open_page):
    page = choose_file(open_page(), "list.csv", b"NASA\nBarack Obama\n")
    expect(page.locator(".match")).to_have_count(1)
    page.get_by_label("The first row is data").check()
    expect(page.locator(".match")).to_contain_text(["NASA", "Barack Obama"])
    expect(page.get_by_label("The first row is data")).to_be_checked()
    rows = csv.reader(download_table(page).path().read_text("utf-8-sig").splitlines())
    assert [row[:2] for row in rows] == [["NASA", "NASA"], ["Barack Obama", "Barack Obama"]]


def test_downloaded_workbook_keeps_formulas_and_hidden_data(open_page):
    def fill_sheet(workbook, sheet):
        sheet.set_column("B:B", options={"hidden": True})

    rows = [["name", "salary", "double"], ["NASA", 98765, "=B2*2"]]
    page = choose_file(open_page(), "list.xlsx", add_signature(create_workbook(rows, fill_sheet)))
    expect(page.locator("#table-warnings")).to_contain_text("digital signature")
    expect(page.locator("#columns")).not_to_contain_text("98765")
    page.get_by_role("link", name="name NASA").click()
    expect(page.get_by_label("Match for row 2")).to_have_value("NASA")
    expect(page.locator("#rows")).not_to_contain_text("98765")
    sheet = openpyxl.load_workbook(BytesIO(download_table(page).path().read_bytes())).active
    assert [cell.value for cell in sheet[2][:4]] == [*rows[1], "NASA"]
    assert sheet.column_dimensions["B"].hidden
