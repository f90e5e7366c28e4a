"""Renders a text as HTML or Markdown with hyperlinked mentions, escaping its content."""

import re
from collections.abc import Callable, Iterable, Iterator
from html import escape
from urllib.parse import quote

from namelink.records import Link

_MARKDOWN_SYNTAX = re.compile(
    r"""
      [\\`*_\[\]<>&~|$#]            # anywhere
    | !\Z                           # would turn a link that follows into an image
    | (?<![^\r\n]) [ \t]* [-+=:]    # opens a list, a rule or a heading's underline
    | (?<![^\r\n]) [ \t]* \d+ [.)]  # opens a numbered list
    """,
    re.VERBOSE,
)
# balanced brackets need no escape
_URL_SYNTAX = re.compile(r"(\([^()&]*\))|[()]|&(?=#?\w+;)")
_MARKDOWN_INDENT = re.compile(r"(?<![^\r\n])(?= {4}| {0,3}\t)[ \t](?=[ \t]*[^ \t\r\n])")


def to_html(text: str, links: Iterable[Link]) -> str:
    """Return an HTML fragment. Style it with `white-space: pre-wrap` to keep line breaks."""

    def format_link(link_text: str, url: str, link: Link) -> str:
        tooltip = escape(f"{link.title} ({link.confidence:.0%})")
        return f'<a href="{escape(url)}" title="{tooltip}">{link_text}</a>'

    return "".join(_render_segments(text, links, escape, format_link))


def to_markdown(text: str, links: Iterable[Link]) -> str:
    """Return CommonMark that renders as `text` with its hyperlinks."""

    def format_link(link_text: str, url: str, link: Link) -> str:
        # A blank line inside the link text would end the link.
        return _format_markdown_link(link_text.replace("\n", "&#10;").replace("\r", "&#13;"), url)

    markdown = "".join(_render_segments(text, links, _escape_markdown, format_link))
    # An indented line would become a code block, in which links are not rendered.
    return _MARKDOWN_INDENT.sub(lambda match: f"&#{ord(match[0])};", markdown)


def insert_markdown_links(source: str, links: Iterable[Link]) -> str:
    """Return the Markdown `source` with hyperlinks inserted and nothing escaped."""
    return "".join(
        _render_segments(
            source, links, str, lambda link_text, url, _: _format_markdown_link(link_text, url)
        )
    )


def _format_markdown_link(link_text: str, url: str) -> str:
    escaped_url = re.sub(r"[\s<>|`\\\x00-\x1f\x7f]", lambda match: quote(match[0]), url)
    escaped_url = _URL_SYNTAX.sub(lambda match: match[1] or f"\\{match[0]}", escaped_url)
    return f"[{link_text}]({escaped_url})"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", text)


def _render_segments(
    text: str,
    links: Iterable[Link],
    escape_text: Callable[[str], str],
    format_link: Callable[[str, str, Link], str],
) -> Iterator[str]:
    offset = 0
    # Input spans may be unsorted and may overlap, but hyperlinks cannot overlap.
    for link in sorted(links, key=lambda link: (link.start, -link.end)):
        url = link.url or ""
        if link.start >= offset and url.lower().startswith(("http://", "https://")):
            yield escape_text(text[offset : link.start])
            yield format_link(escape_text(text[link.start : link.end]), url, link)
            offset = link.end
    yield escape_text(text[offset:])
