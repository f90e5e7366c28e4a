"""Offset-preserving masking of the parts of a Markdown file that are not prose."""

import re

_MARKUP_PATTERN = re.compile(
    r"""
      ^[ \t]* (?P<fence>`{3,}+(?!.*`)|~{3,}+) (?s:.*?) (?: ^[ \t]* (?P=fence)[`~]* | \Z )
    | (?<!`) (?P<ticks>`{1,3}+) [^`\n]++ (?P=ticks)
    | (?<=\]) \( (?: [^()\n]++ | \( [^()\n]*+ \) )*+ \)   # an inline link's destination
    | ^[ ]{0,3} \[ [^]^\n][^]\n]*+ \]: .*                 # a link reference definition
    | </?[a-z][a-z0-9]*+ (?: \s [^<>]*+ )? /?>
    | https?://\S+
    """,
    re.MULTILINE | re.VERBOSE,
)


def mask_markdown(text: str) -> str:
    """Return `text` with its code, tags and URLs replaced by padding of the same length."""
    # The "|" prevents the words on either side from merging into one mention.
    return _MARKUP_PATTERN.sub(lambda match: "|".ljust(len(match[0])), text)
