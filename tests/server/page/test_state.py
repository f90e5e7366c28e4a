from page_actions import click_button, drop_files, locate_mention, submit_text
from playwright.sync_api import expect

TYPED_TEXT = "we like NASA."


def test_draft_persists_across_navigation_and_reload(open_page):
    page = submit_text(open_page(), TYPED_TEXT)
    click_button(page, "Edit")
    expect(page.locator("#text")).to_be_focused()
    page.keyboard.type(" And Glasgow.")
    for view in ("Search", "Read"):
        page.get_by_role("link", name=view).click()
        expect(page.get_by_role("link", name=view)).to_have_attribute("aria-current", "true")
    page.go_back()
    page.go_back()
    page.go_back()
    click_button(page, "Edit")
    expect(page.locator("#text")).to_be_visible()
    page.reload()
    expect(page.locator("#text")).to_have_value(TYPED_TEXT + " And Glasgow.")


def test_example_and_file_do_not_overwrite_draft(open_page, tmp_path):
    page = open_page()
    page.keyboard.type(TYPED_TEXT)
    click_button(page, "Try an example")
    click_button(page, "Edit")
    expect(page.locator("#text")).to_be_focused()
    expect(page.locator("#text")).to_have_value(TYPED_TEXT)
    (tmp_path / "a.txt").write_text("in Glasgow")
    drop_files(page, tmp_path / "a.txt")
    click_button(page, "Edit")
    expect(page.locator("#text")).to_have_value("in Glasgow")
    page.keyboard.type("!")
    page.reload()
    for text in (TYPED_TEXT, "in Glasgow!"):
        click_button(page, f"Bring back “{text}”")
        expect(page.locator("#text")).to_have_value(text)


def test_reload_restores_text_method_and_threshold(open_page):
    page = submit_text(open_page(), TYPED_TEXT, "baseline")
    page.get_by_label("Confidence").fill("29")
    page.reload()
    expect(locate_mention(page, "NASA")).to_be_visible()
    expect(page.get_by_label("Method")).to_have_value("baseline")
    expect(page.locator("#threshold")).to_have_text("29%")
    page.go_back()
    expect(page.locator("#text")).to_be_visible()


def test_unload_prompts_if_draft_is_not_persisted(browser, client):
    with browser.new_context() as context:
        page = context.new_page()
        page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
        page.goto(client.url)
        page.locator("#text").click()
        page.keyboard.type(TYPED_TEXT)
        with page.expect_event("dialog") as dialog_info:
            page.close(run_before_unload=True)
        assert dialog_info.value.type == "beforeunload"
        dialog_info.value.accept()


def test_empty_or_unknown_route_shows_text_input(open_page, client):
    for view in ("read", "nowhere"):
        expect(open_page(f"{client.url}/#/{view}").locator("#text")).to_be_focused()


def test_page_retries_failed_health_check(open_page):
    def abort_first_health_check(page):
        page.clock.install()
        page.route("**/health*", lambda route: route.abort(), times=1)

    page = open_page(prepare=abort_first_health_check)
    expect(page.get_by_role("alert")).to_contain_text("is unreachable")
    page.clock.fast_forward(3000)
    expect(page.get_by_role("link", name="Search")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(locate_mention(submit_text(page), "NASA")).to_be_visible()


def test_stalled_request_shows_notice_and_can_be_cancelled(open_page):
    page = open_page(prepare=lambda page: page.clock.install())
    page.route("**/api/link", lambda route: None, times=1)
    with page.expect_request("**/api/link"):
        click_button(page, "Try an example")
    page.clock.fast_forward(8000)
    expect(page.get_by_text("Still waiting")).to_be_visible()
    click_button(page, "Cancel")
    expect(page.get_by_text("Still waiting")).to_be_hidden()
    expect(locate_mention(submit_text(page), "NASA")).to_be_visible()
