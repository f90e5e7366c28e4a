import json
import re
from email.message import EmailMessage
from io import BytesIO

import docx
import pytest
from page_actions import (
    choose_file,
    click_button,
    drop_files,
    export_links,
    locate_mention,
    submit_text,
)
from playwright.sync_api import expect


@pytest.fixture
def text_path(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffa\r\nb Glasgow".encode())
    return tmp_path / "a.txt"


def test_drop_opens_file_after_any_number_of_dragover_events(open_page, text_path):
    page = open_page()
    for move_count in range(4):
        page.goto(page.url.partition("#")[0] + "#/")
        expect(page.locator("#text")).to_be_visible()
        drop_files(
            page, text_path, pointer_positions=[(600 + step, 30) for step in range(move_count + 1)]
        )
        expect(page.locator("#document")).to_be_visible()
        assert page.locator("#document").text_content() == "a\r\nb Glasgow"
    assert len(page.context.pages) == 1
    expect(page.locator("body")).not_to_contain_class("dropping")


def test_drop_reports_directory_and_extra_files(open_page, text_path, tmp_path):
    page = open_page()
    drop_files(page, tmp_path)
    expect(page.get_by_role("alert")).to_contain_text(f"{tmp_path.name} is a directory")
    (tmp_path / "b.txt").write_text("NASA")
    drop_files(page, text_path, tmp_path / "b.txt")
    expect(page.get_by_role("alert")).to_contain_text("Only a.txt was opened, not b.txt")
    expect(page.locator(".name")).to_have_text(["Glasgow"])


def test_invalid_file_error_clears_after_valid_file(open_page):
    page = choose_file(open_page(), "<b>.pdf", b"no")
    expect(page.get_by_role("alert")).to_contain_text("<b>.pdf cannot be read")
    expect(locate_mention(choose_file(page, "a.txt", b"in Glasgow"), "Glasgow")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_edit_preserves_markdown_flag(open_page):
    page = choose_file(open_page(), "a.md", b"see `Texas` and Glasgow.")
    click_button(page, "Edit")
    submit_text(page, "see `Texas` and Glasgow, or NASA.")
    expect(page.locator(".name")).to_have_text(["Glasgow", "NASA"])


def test_file_export_includes_text_and_file_name(open_page):
    page = choose_file(open_page(), "a.html", b"<p>we like <b>NASA</b> and Glasgow.</p>")
    exported_record = json.loads(export_links(page, "JSON").path().read_text())
    assert [
        exported_record["text"][link["start"] : link["end"]] for link in exported_record["links"]
    ] == ["NASA", "Glasgow"]
    rows = export_links(page, "Spreadsheet").path().read_text("utf-8").splitlines()
    assert [row.split(",")[0] for row in rows] == ["\ufeffid", "a.html", "a.html"]


def test_export_preserves_markdown_and_does_not_escape_default_id(open_page):
    page = choose_file(open_page(), "a.md", b"# News\n\nwe *like* NASA.\n")
    expected_markdown = "# News\n\nwe *like* [NASA](https://en.wikipedia.org/wiki/NASA).\n"
    assert export_links(page, "Markdown").path().read_text() == expected_markdown
    assert "'" not in export_links(submit_text(open_page()), "Spreadsheet").path().read_text()


def test_page_opens_docx_and_eml_files(open_page):
    docx_buffer, document = BytesIO(), docx.Document()
    document.add_paragraph("we like NASA.")
    document.save(docx_buffer)
    page = choose_file(open_page(), "a.docx", docx_buffer.getvalue())
    expect(page.locator(".name")).to_have_text(["NASA"])
    page.go_back()
    choose_file(page, "a.eml", b"From: a@b.example\r\nSubject: hi\r\n\r\nwe like Glasgow.\r\n")
    expect(page.locator(".name")).to_contain_text(["Glasgow"])


def test_page_opens_subtitles(open_page):
    cues = b"1\n00:00:01,000 --> 00:00:02,000\nwe like\n\n2\n00:00:02,000 --> 00:00:03,000\nNASA."
    page = choose_file(open_page(), "a.srt", cues)
    expect(page.get_by_text("we like NASA.").filter(visible=True).first).to_be_visible()


def test_second_export_does_not_cancel_first(open_page):
    page, pending_routes = submit_text(open_page()), []
    page.route("**/api/export", lambda route: pending_routes.append(route), times=1)
    page.locator("#export summary").click()
    click_button(page, "HTML")
    assert export_links(page, "Markdown").suggested_filename == "links.md"
    with page.expect_download() as download_info:
        pending_routes[0].continue_()
    assert download_info.value.suggested_filename == "links.html"


def test_page_reports_skipped_attachment(open_page):
    mail = EmailMessage()
    mail.add_attachment(b"x", "application", "pdf", filename="<b>plan.pdf")
    page = choose_file(open_page(), "a.eml", mail.as_bytes())
    expect(page.get_by_role("alert")).to_contain_text(re.compile("no text.*<b>plan.pdf"))
    mail["Subject"] = "we like NASA."
    choose_file(page, "a.eml", mail.as_bytes())
    expect(page.locator("#warning")).to_contain_text("skipped the attachment '<b>plan.pdf'")
    page.reload()
    expect(page.locator("#warning")).to_be_visible()


def test_messages_name_no_option_or_library_error(open_page):
    page = choose_file(open_page(), "a.pdf", b"no")
    expect(page.get_by_role("alert")).to_contain_text("a.pdf cannot be read as a PDF. Use a")
    choose_file(page, "a.txt", "we like the café in Zürich, déjà vu.".encode("cp1252"))
    expect(page.locator("#warning")).to_have_text(re.compile(r"not in Unicode.*as UTF-8\.$"))
