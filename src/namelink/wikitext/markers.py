"""Link regions, the marker bytes that the passes exchange, and wikitext's syntax bytes."""

from enum import IntEnum


class LinkRegion(IntEnum):
    """The part of a page that contains a link. TABLE and above are outside the plain text."""

    PROSE = 0
    ITEM_HEAD = 1  # the first link of a list item
    ITEM = 2
    HEADING = 3
    TABLE = 4
    TEMPLATE = 5
    CAPTION = 6
    FOOTNOTE = 7


PROSE, ITEM_HEAD, ITEM, HEADING, TABLE, TEMPLATE, CAPTION, FOOTNOTE = map(int, LinkRegion)

# Markers are control bytes, which wikitext cannot contain. A hidden span, whose links are recorded
# but whose text is discarded, opens with its region (TABLE to FOOTNOTE) or DESCRIPTION, and ends
# with CLOSE.
END = 0
CLOSE = 1
OMISSION = 2  # replaces visible content that is omitted, such as a formula
ZERO_WIDTH = 3  # renders as nothing, but separates the adjacent markup
DESCRIPTION = 8
PARAGRAPH_BREAK = 11
LINK = 12  # replaces the first bracket of a link; CLOSE replaces the first closing one
TEMPLATE_CALL = 14  # replaces the first brace of a template
TABLE_TAG = 15
TABLE_END_TAG = 16
ESCAPE_BASE = 17  # ESCAPE_BASE + n renders ESCAPABLE_BYTES[n] literally
ESCAPABLE_BYTES = tuple(b"[]{}|'_=")

TAB, NEWLINE, SPACE = b"\t\n "
EXCLAMATION, HASH, PERCENT, AMPERSAND, APOSTROPHE, ASTERISK, COMMA, DASH, DOT, SLASH = b"!#%&'*,-./"
COLON, SEMICOLON, LESS_THAN, EQUALS, GREATER_THAN, UNDERSCORE, PIPE = b":;<=>_|"
OPEN_PAREN, CLOSE_PAREN, OPEN_SQUARE, CLOSE_SQUARE, OPEN_CURLY, CLOSE_CURLY = b"()[]{}"
