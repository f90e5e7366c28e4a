"""A wikitext parser that extracts the plain text and the links of pages.

A page goes through four linear-time passes: `preprocessor` handles comments and tags,
`template_expansion` expands templates, `bracket_matching` matches the delimiters of links and
tables, and `renderer` writes the text.
"""

from namelink.wikitext.markers import LinkRegion
from namelink.wikitext.parser import LINKS_SCHEMA, PAGES_SCHEMA, WikitextParser
from namelink.wikitext.rules import build_disambiguation_title_pattern, build_list_title_pattern

__all__ = [
    "LINKS_SCHEMA",
    "PAGES_SCHEMA",
    "LinkRegion",
    "WikitextParser",
    "build_disambiguation_title_pattern",
    "build_list_title_pattern",
]
