"""Headline and snippet extraction for search hits."""

import re
import textwrap

from namelink.corpus.index.results import Mention, Snippet

_CONTEXT_CHARACTERS = 80  # on each side of a mention
_DEFAULT_SNIPPET_COUNT = 3
_MAX_HEADLINE_LENGTH = 120
_LEADING_FRAGMENT_PATTERN = re.compile(r"\S*\s+")
_TRAILING_FRAGMENT_PATTERN = re.compile(r"\s+\S*\Z")
_FIRST_LINE_PATTERN = re.compile(rf"[^\s#][^\r\n]{{0,{2 * _MAX_HEADLINE_LENGTH}}}")


def extract_headline(stored_headline: str, text: str) -> str:
    """Return the first line of `stored_headline`, or else of `text`, truncated if long."""
    line_match = _FIRST_LINE_PATTERN.search(stored_headline) or _FIRST_LINE_PATTERN.search(text)
    first_line, *overflow_lines = textwrap.wrap(
        line_match[0] if line_match else "", _MAX_HEADLINE_LENGTH
    ) or [""]
    return f"{first_line}…" if overflow_lines else first_line


def extract_snippets(text: str, mentions: list[Mention]) -> tuple[Snippet, ...]:
    """Return the first _DEFAULT_SNIPPET_COUNT snippets, plus one per entity not yet covered."""
    groups: list[list[Mention]] = []
    covered_titles: set[str] = set()
    for mention in sorted(mentions):
        if groups and mention.start < groups[-1][0].end + 2 * _CONTEXT_CHARACTERS:
            groups[-1].append(mention)
        elif len(groups) < _DEFAULT_SNIPPET_COUNT or mention.title not in covered_titles:
            groups.append([mention])
        covered_titles.add(mention.title)
    merged_snippets: list[Snippet] = []
    for group in groups:
        snippet = _create_snippet(text, group)
        if merged_snippets and snippet.start <= merged_snippets[-1].end + 1:
            snippet = _create_snippet(text, [*merged_snippets.pop().mentions, *group])
        merged_snippets.append(snippet)
    return tuple(merged_snippets)


def _create_snippet(text: str, mentions: list[Mention]) -> Snippet:
    mentions_start, mentions_end = mentions[0].start, max(mention.end for mention in mentions)
    start, end = (
        max(mentions_start - _CONTEXT_CHARACTERS, 0),
        min(mentions_end + _CONTEXT_CHARACTERS, len(text)),
    )
    if start > 0 and (fragment := _LEADING_FRAGMENT_PATTERN.match(text, start, mentions_start)):
        start = fragment.end()
    if end < len(text) and (fragment := _TRAILING_FRAGMENT_PATTERN.search(text, mentions_end, end)):
        end = fragment.start()
    return Snippet(start, end, text[start:end], tuple(mentions))
