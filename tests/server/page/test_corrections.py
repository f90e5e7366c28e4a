import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from page_actions import PHONE_OPTIONS, click_button, export_links, locate_mention, submit_text
from playwright.sync_api import expect

from namelink import Linker

TEXT = (
    "😀😀 we saw Georgia on a map. 😀 then the agency paid for NASA.\n"
    "after a long winter, Georgia thanked the agency again."
)
COUNTRY, STATE = "Georgia (country)", "Georgia (U.S. state)"

SELECT_TEXT_SCRIPT = """text => {
  const walker = document.createTreeWalker(document.getElementById("document"), 4);
  while (!walker.nextNode().data.includes(text));
  const node = walker.currentNode, start = node.data.indexOf(text);
  getSelection().setBaseAndExtent(node, start, node, start + text.length);
}"""


@pytest.fixture
def page(open_page):
    page = submit_text(open_page(), TEXT, "baseline")
    expect_titles(page, "Georgia", [STATE, STATE])
    return page


def expect_titles(page, name, titles):
    mentions = locate_mention(page, name)
    expect(mentions).to_have_count(len(titles))
    for index, title in enumerate(titles):
        if title is None:
            expect(mentions.nth(index)).not_to_contain_class("linked")
        else:
            url = f"https://en.wikipedia.org/wiki/{title.replace(' ', '_')}"
            expect(mentions.nth(index)).to_have_attribute("href", url)


def choose_country(page, mention_index=0, *, all_mentions=False):
    locate_mention(page, "Georgia").nth(mention_index).hover()
    if all_mentions:
        page.get_by_label("All 2 mentions").check()
    click_button(page, f"Choose {COUNTRY}")
    expect(page.locator("#correction-status")).to_contain_text(COUNTRY)


def link_missed_name(page):
    page.evaluate(SELECT_TEXT_SCRIPT, "he agenc")
    click_button(page, "Link “the agency”")
    page.get_by_label("Apply to").select_option(label="All 2 mentions of “the agency”")
    page.get_by_label("Means").fill("nas")
    page.locator("#correction-results").get_by_role("button", name="NASA").click()


def replace_text(page, text):
    click_button(page, "Edit")
    submit_text(page, text)


def read_records(download):
    return list(map(json.loads, download.path().read_text("utf-8").splitlines()))


def test_correction_applies_to_one_or_all_mentions_with_undo(page):
    choose_country(page, 1)
    expect_titles(page, "Georgia", [STATE, COUNTRY])
    expect(page.locator("#entities .corrected .title")).to_have_text([COUNTRY])
    choose_country(page, all_mentions=True)
    expect_titles(page, "Georgia", [COUNTRY, COUNTRY])
    expect(page.locator("#entities")).not_to_contain_text(STATE)
    expect(page.locator("#corrections li")).to_have_count(1)
    page.locator("#notice-undo").click()
    expect_titles(page, "Georgia", [STATE, COUNTRY])
    click_button(page, "Redo")
    expect_titles(page, "Georgia", [COUNTRY, COUNTRY])
    click_button(page, "Discard Georgia")
    expect_titles(page, "Georgia", [STATE, STATE])
    assert page.locator("#document").text_content() == TEXT


def test_corrections_work_by_keyboard(page):
    locate_mention(page, "NASA").press("Delete")
    expect_titles(page, "NASA", [None])
    expect(locate_mention(page, "NASA")).to_be_focused()
    for key in ("Control+z", "Shift+Tab", "Shift+C"):
        page.keyboard.press(key)
    page.keyboard.type("georgia (c\n")
    expect_titles(page, "Georgia", [COUNTRY, COUNTRY])
    expect_titles(page, "NASA", ["NASA"])
    expect(locate_mention(page, "Georgia").first).to_be_focused()
    page.keyboard.type("lno such name\n")
    expect(page.locator("#correction-name:invalid")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("Long Winter\ntexas\n")
    expect_titles(page, "long winter", ["Texas"])


def test_corrections_work_by_touch(open_page):
    page = submit_text(open_page(**PHONE_OPTIONS), TEXT, "baseline")
    locate_mention(page, "Georgia").first.tap()
    page.get_by_label(f"Choose {COUNTRY}").tap()
    expect_titles(page, "Georgia", [COUNTRY, STATE])
    locate_mention(page, "NASA").tap()
    page.get_by_role("button", name="Remove link").tap()
    expect_titles(page, "NASA", [None])
    page.locator("#notice-undo").tap()
    page.evaluate(SELECT_TEXT_SCRIPT, "map")
    page.get_by_role("button", name="Link “map”").tap()
    page.get_by_label("Means").fill("Texas")
    page.locator("#correction-results button", has_text="Texas").first.tap()
    expect_titles(page, "map", ["Texas"])
    expect_titles(page, "NASA", ["NASA"])


def test_corrections_survive_reload_threshold_method_and_new_tab(page):
    choose_country(page)
    locate_mention(page, "NASA").press("Delete")
    page.reload()
    page.get_by_label("Method").select_option("cucerzan")
    expect(page.locator("body")).not_to_contain_class("busy")
    page.get_by_label("Confidence").fill("100")
    expect(page.locator("#entities .corrected .title")).to_have_text([COUNTRY])
    page.get_by_label("Confidence").fill("0")
    expect_titles(page, "NASA", [None])
    other_tab = page.context.new_page()
    other_tab.goto(page.url.split("#")[0])
    submit_text(other_tab, TEXT, "baseline")
    expect_titles(other_tab, "Georgia", [COUNTRY, STATE])
    click_button(other_tab, "Undo")
    expect_titles(page, "NASA", ["NASA"])


def test_correction_follows_its_mention_through_edits(page):
    choose_country(page, 1)
    replace_text(page, f"😀 we left Georgia today. {TEXT}")
    expect_titles(page, "Georgia", [STATE, STATE, COUNTRY])
    replace_text(page, TEXT.splitlines()[0])
    expect_titles(page, "Georgia", [STATE])
    expect(page.locator("#correction-status")).to_contain_text(
        f"1 correction does not fit the edited text: Georgia → {COUNTRY}"
    )
    replace_text(page, TEXT.splitlines()[1])
    expect_titles(page, "Georgia", [COUNTRY])


def test_name_wide_correction_covers_added_mentions_and_lost_one_is_listed(page):
    choose_country(page, all_mentions=True)
    locate_mention(page, "NASA").press("Delete")
    replace_text(page, TEXT.splitlines()[1] + " we like Georgia.")
    expect_titles(page, "Georgia", [COUNTRY, COUNTRY])
    page.reload()
    expect(page.locator("#corrections .fine")).to_have_text(["all mentions", "not in this text"])


def test_name_wide_correction_skips_longer_names(open_page):
    page = submit_text(open_page(), "we saw York, New York City and York again.", "baseline")
    locate_mention(page, "York").first.press("Shift+C")
    page.keyboard.type("Texas\n")
    expect_titles(page, "York", ["Texas", "New York City", "Texas"])


def test_every_export_contains_corrections(page):
    choose_country(page, 1)
    link_missed_name(page)
    locate_mention(page, "NASA").press("Delete")
    (record,) = read_records(export_links(page, "JSON"))
    assert [(TEXT[link["start"] : link["end"]], link["title"]) for link in record["links"]] == [
        ("Georgia", STATE),
        ("the agency", "NASA"),
        ("NASA", None),
        ("Georgia", COUNTRY),
        ("the agency", "NASA"),
    ]
    for format_label in ("HTML", "Markdown", "Spreadsheet"):
        content = export_links(page, format_label).path().read_text("utf-8")
        assert (content.count("wiki/Georgia_(country)"), content.count("wiki/NASA")) == (1, 2)


def test_indexed_document_is_correctable(open_page, client):
    (hit,) = client.get("/api/search", params={"entity": "Armenia"}).json()["documents"]
    page = open_page(f"{client.url}/#/story?number={hit['number']}")
    locate_mention(page, "Armenia").press("Delete")
    page.reload()
    expect_titles(page, "Armenia", [None])
    (record,) = read_records(export_links(page, "JSON"))
    assert [link["title"] for link in record["links"][:2]] == [COUNTRY, None]


def test_add_accepts_exported_rules(page, run, small_kb, tmp_path):
    choose_country(page, all_mentions=True)
    link_missed_name(page)
    locate_mention(page, "NASA").press("Delete")
    export_links(page, "Rules").save_as(tmp_path / "rules.jsonl")
    run("add", "--rules", "rules.jsonl", "--kb", small_kb, "--out", "kb", cwd=tmp_path, check=True)
    links = Linker(tmp_path / "kb").link(TEXT)
    assert [link.title for link in links] == [COUNTRY, "NASA", None, COUNTRY, "NASA"]


def test_name_with_two_meanings_gets_notice_instead_of_rule(page):
    choose_country(page)
    locate_mention(page, "NASA").press("Delete")
    assert read_records(export_links(page, "Rules")) == [{"name": "NASA", "never": ["*"]}]
    expect(page.locator("#correction-status")).to_contain_text("No rule was written for “Georgia”")


def test_train_accepts_exported_labels(open_page, linker, run, small_kb, tmp_path):
    def list_titles(linker):
        return [link.title for link in linker.link(TEXT) if link.text == "Georgia"]

    assert COUNTRY not in list_titles(linker)
    # Fine-tuning takes steps in proportion to the label count, so one label is not enough.
    page = submit_text(open_page(), f"{TEXT}\n" * 100, "baseline")
    locate_mention(page, "Georgia").first.press("Shift+C")
    page.keyboard.type(f"{COUNTRY}\n")
    expect(page.locator("#entities .corrected .count")).to_have_text("200")
    export_links(page, "Labels").save_as(tmp_path / "labels.jsonl")
    run("train", "labels.jsonl", "--kb", small_kb, "--out", "kb", cwd=tmp_path, check=True)
    assert list_titles(Linker(tmp_path / "kb")) == [COUNTRY, COUNTRY]


def test_full_storage_is_reported_and_keeps_correction(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    choose_country(page)
    expect(page.get_by_role("alert")).to_contain_text("Export the corrections")
    expect_titles(page, "Georgia", [COUNTRY, STATE])


@pytest.mark.parametrize("options", [{"color_scheme": "dark"}, PHONE_OPTIONS])
def test_correction_controls_have_no_accessibility_violations(open_page, options):
    page = submit_text(open_page(**options), TEXT, "baseline")
    locate_mention(page, "NASA").press("Delete")
    locate_mention(page, "Georgia").first.focus()
    expect(page.get_by_label("All 2 mentions")).to_be_visible()
    reports = [Axe().run(page)]
    page.keyboard.press("c")
    expect(page.locator("#correction-results")).to_contain_text(COUNTRY)
    reports.append(Axe().run(page))
    assert [report.generate_report() for report in reports if report.violations_count] == []
