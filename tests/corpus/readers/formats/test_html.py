import pytest

from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError

STORY_HTML = "".join(
    f"<p>On day {n}, New\nYork sent <b>Zürich</b> a long letter.</p>" for n in range(9)
)


@pytest.mark.parametrize("story", [STORY_HTML, STORY_HTML[: STORY_HTML.index("</p>") + 4]])
@pytest.mark.parametrize("template", ["{}", "<article>{}</article>"])
def test_html_reader_keeps_headline_and_content_and_drops_navigation(story, template):
    body = template.format(f"<h1>Big News</h1>{story}")
    page = f"<html><nav><a href=/>Home</a></nav>{body}<script>Oslo</script><footer>Rome</footer>"
    text = extract_document_text(page.encode(), "text/html")
    assert text.startswith("Big News\n\nOn day 0, New York sent Zürich a long letter.")
    assert not any(word in text for word in ("Home", "Oslo", "Rome"))


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (b"Georgia &amp; <i>Texas</i>.", "Georgia & Texas."),
        (b"", ""),
        ("<html><meta charset=iso-8859-2><p>Śląsk</p></html>".encode("iso8859-2"), "Śląsk"),
        (b'<?xml version="1.0" encoding="utf-8"?><html><body><p>Oslo</p></body></html>', "Oslo"),
    ],
)
def test_minimal_pages_are_decoded_and_extracted(page, text):
    assert extract_document_text(page, "a.html") == text


LINK_LIST_HTML = '<ul><li><a href="/1">Ann Lee</a></li><li><a href="/2">Bo Ek</a></li></ul>'


@pytest.mark.parametrize(
    "body",
    [
        f"<h1>Speakers</h1><p>They will speak.</p>{LINK_LIST_HTML}",
        LINK_LIST_HTML,
        '<h2><a href="/1">Ann Lee</a></h2><p>Bo Ek</p>',
        f"<main><article>{STORY_HTML}</article>"
        "<article><p>Ann Lee</p><p>Bo Ek</p></article></main>",
        f"<article>{STORY_HTML}</article><div><p>Ann Lee</p><p>Bo Ek</p></div>",
        f"<article><header>Ann Lee</header><aside>Bo Ek</aside>{STORY_HTML}</article>",
        f"{STORY_HTML}<table><tr><td>Ann Lee<td>Bo Ek</table>",
        f'{STORY_HTML}<div class="menu"><p>Ann Lee</p><p>Bo Ek</p></div>',
        f'<form><div class="sidebar-right">{STORY_HTML}<p>Ann Lee<br>Bo Ek</div></form>',
        f"<header><h1>Ann Lee</h1></header><p>Bo Ek</p>{STORY_HTML}",
        "<p>Ann Lee</p></body></html><p>Bo Ek",
        "<div>" * 400 + "Ann Lee<p>Bo Ek",
    ],
)
def test_body_text_is_never_dropped(body):
    assert "Ann Lee\n\nBo Ek" in extract_document_text(f"<html><body>{body}".encode(), "a.html")


@pytest.mark.parametrize(
    "body",
    [
        f"{LINK_LIST_HTML}<h1>News</h1>{STORY_HTML}",
        f"<main>{STORY_HTML}</main>{LINK_LIST_HTML}",
        f'<article>{STORY_HTML}<div class="related-posts">{LINK_LIST_HTML}</div></article>',
        f'{STORY_HTML}<div role="navigation">{LINK_LIST_HTML}</div>',
        f'<div id="cookie-notice">Ann Lee uses cookies.</div>{STORY_HTML}',
        f'<header><h1><a href="/">Ann Lee</a></h1></header>{STORY_HTML}',
        f'{STORY_HTML}<p style="display: none">Ann Lee</p>',
    ],
)
def test_boilerplate_is_removed(body):
    text = extract_document_text(body.encode(), "a.html")
    assert "Ann Lee" not in text and text.count("Zürich") == 9


def test_excessively_nested_html_is_rejected():
    with pytest.raises(InputError, match="cannot be read as HTML"):
        extract_document_text(b"<div>" * 5000 + b"Oslo", "a.html")


@pytest.mark.parametrize(
    ("name", "names"),
    [("two-stories.html", ["Berlin", "Tokyo"]), ("speakers.html", ["Barack Obama", "Bill Gates"])],
)
def test_html_regression_files_retain_names(shared, name, names):
    text = extract_document_text((shared / "cases/files" / name).read_bytes(), name)
    assert all(name in text for name in names)
