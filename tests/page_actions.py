"""Browser actions shared by the web page tests."""

from playwright.sync_api import expect

TEXT = (
    "😀 Columbia and Discovery flew for NASA.\n\n<img src=x onerror=alert(1)> Zed Quux saw Georgia."
)
PHONE_OPTIONS = {"viewport": {"width": 340, "height": 640}, "has_touch": True}


def submit_text(page, text=TEXT, method=None):
    page.get_by_label("Text", exact=True).fill(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#document")).to_be_visible()
    if method:
        page.get_by_label("Method").select_option(method)
        expect(page.locator("#threshold")).to_have_text("0%")
    return page


def locate_mention(page, text):
    return page.locator(".name", has_text=text)


def click_button(page, label):
    page.get_by_role("button", name=label).click()


def drop_files(page, *paths, pointer_positions=((600, 30),)):
    """Drop `paths` on the page with native drag events, which the page can reject."""
    session = page.context.new_cdp_session(page)
    drag_data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    drag_events = [
        ("dragEnter", pointer_positions[0]),
        *(("dragOver", point) for point in pointer_positions[1:]),
        ("drop", pointer_positions[-1]),
    ]
    for event_type, (x, y) in drag_events:
        session.send(
            "Input.dispatchDragEvent", {"type": event_type, "x": x, "y": y, "data": drag_data}
        )


def export_links(page, format_label):
    page.locator("#export summary").click()
    with page.expect_download() as download:
        page.locator("#export").get_by_role("button", name=format_label).click()
    return download.value


def choose_file(page, file_name, data):
    with page.expect_file_chooser() as chooser:
        click_button(page, "Open a file")
    chooser.value.set_files({"name": file_name, "mimeType": "", "buffer": data})
    return page
