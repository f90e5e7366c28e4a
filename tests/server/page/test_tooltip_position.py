import pytest
from page_actions import PHONE_OPTIONS, locate_mention, submit_text
from playwright.sync_api import expect

FILLER_TEXT = "it rained and rained.\n" * 300
LONG_TEXT = f"we like Texas.\n{FILLER_TEXT}".join(["", *["we like NASA.\n"] * 3]) + "in Glasgow."


def get_centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def open_page_with_clock(open_page, **options):
    return open_page(prepare=lambda page: page.clock.install(), **options)


@pytest.mark.parametrize(
    "options", [{}, PHONE_OPTIONS, {"viewport": {"width": 844, "height": 390}}]
)
def test_repeated_entity_clicks_visit_each_mention(open_page, options):
    page = submit_text(open_page_with_clock(open_page, **options), LONG_TEXT, "baseline")
    button = page.locator("#entities .title", has_text="NASA")
    expect(button).to_be_in_viewport()
    centre = get_centre(button)
    pointer = page.touchscreen.tap if options.get("has_touch") else page.mouse.click
    for mention_index in (0, 1, 2, 0):
        pointer(*centre)
        mention = locate_mention(page, "NASA").nth(mention_index)
        expect(mention).to_have_attribute("aria-describedby", "tooltip")
        page.mouse.move(centre[0] + 30, centre[1])
        page.clock.run_for(1000)
        expect(mention).to_be_in_viewport(ratio=0.9)
        expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=0.99)
        assert get_centre(button) == centre


def test_stationary_mouse_does_not_replace_keyboard_tooltip(open_page):
    text = "we like NASA.\n" * 60 + "we like Texas."
    page = submit_text(open_page_with_clock(open_page), text, "baseline")
    locate_mention(page, "NASA").nth(2).hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    locate_mention(page, "NASA").last.focus()
    page.keyboard.press("Tab")
    mention = locate_mention(page, "Texas")
    expect(mention).to_have_attribute("aria-describedby", "tooltip")
    for _ in range(4):  # scroll by parts of a line, so that mentions pass under the pointer
        page.evaluate("() => { scrollBy(0, -9); return new Promise(requestAnimationFrame); }")
        page.clock.run_for(1000)
    expect(mention).to_have_attribute("aria-describedby", "tooltip")


def test_tooltip_is_adjacent_to_hovered_line_of_wrapped_name(open_page):
    text = "\n".join(f"{'so ' * count}in New York City." for count in range(20, 40))
    page = submit_text(open_page(viewport={"width": 1280, "height": 1600}), text, "baseline")
    mentions = locate_mention(page, "New York City")
    index = mentions.evaluate_all("all => all.findIndex(name => name.getClientRects().length > 1)")
    assert index >= 0
    for line in mentions.nth(index).evaluate("name => [...name.getClientRects()]"):
        page.locator("h1").hover()
        expect(page.get_by_role("tooltip")).to_be_hidden()
        page.mouse.move(line["x"] + 5, line["y"] + 5)
        expect(page.get_by_role("tooltip")).to_be_visible()
        box = page.get_by_role("tooltip").bounding_box()
        assert box["x"] <= line["x"] <= box["x"] + box["width"]
        assert 0 < box["y"] - line["bottom"] < 50
