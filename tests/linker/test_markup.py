"""Tests that rendered HTML and Markdown escape the text, titles and URLs."""

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from namelink.linker.results.markup import to_html, to_markdown
from namelink.records import Link

URL = "https://en.wikipedia.org/wiki/Georgia_(country)"
MARKUP_FRAGMENTS = [
    *"\\`*_[]()<>&~|$#!-+=:.\"' \t\n",
    "    ",
    "\n\n",
    "1",
    "a",
    "&amp;",
    "<b>",
    "\r\n",
    "---",
]
MARKUP = st.lists(st.sampled_from(MARKUP_FRAGMENTS), max_size=12).map("".join)


def make_link(start, end, url=URL, title="Georgia (country)"):
    return Link(start, end, "", "LOC", title, url, None, 0.9)


def render_markdown(text, links):
    return MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(text, links))


@pytest.mark.parametrize("render", [to_html, render_markdown])
@given(prefix=MARKUP, infix=MARKUP, suffix=MARKUP)
def test_markup_is_escaped_around_and_inside_link(render, prefix, infix, suffix):
    name = f"N{infix}N"
    text = prefix + name + suffix
    page = lxml.html.fragment_fromstring(
        render(text, [make_link(len(prefix), len(prefix + name))]), create_parent="div"
    )
    assert {element.tag for element in page.iter()} <= {"div", "p", "br", "a"}
    assert page.text_content().split() == text.split()
    assert [(anchor.get("href"), anchor.text_content().split()) for anchor in page.iter("a")] == [
        (URL, name.split())
    ]


@pytest.mark.parametrize("render", [to_html, to_markdown])
@pytest.mark.parametrize("url", [None, "", "javascript:alert(1)", "data:text/html,x", "//host/x"])
def test_only_http_urls_become_hyperlinks(render, url):
    assert render("Georgia", [make_link(0, 7, url)]) == "Georgia"


@pytest.mark.parametrize("render", [to_html, render_markdown])
def test_title_and_url_are_escaped_in_attributes(render):
    html = render("Georgia", [make_link(0, 7, 'https://x/a) "b"><i>', title='"><i>')])
    page = lxml.html.fragment_fromstring(html, create_parent="div")
    assert page.text_content().strip() == "Georgia"
    assert page.findall(".//i") == []


def test_overlapping_spans_link_leftmost_longest():
    links = [make_link(4, 13), make_link(0, 3), make_link(0, 8)]
    assert to_markdown("New York City", links).startswith(f"[New York]({URL})")
    assert to_html("New York City", links).count("<a ") == 1
