"""Guarding against CSV injection: cells that a spreadsheet would run as formulas."""

import re

_FORMULA_PREFIXES = ("=", "+", "-", "@")
# A number, an amount, a telephone number, a handle, or dashes for "none".
_PLAIN_VALUE_PATTERN = re.compile(
    r"[+-][$€£]?[\d.,]+([eE][+-]?\d+)? ?[%$€£]?|\+[\d ().-]{7,}|@\w+|-+|[=+@]"
)


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if `cell` starts as a formula does and is not a plain value like -42."""
    value = cell.strip()
    return (
        f"'{cell}"
        if value.startswith(_FORMULA_PREFIXES) and not _PLAIN_VALUE_PATTERN.fullmatch(value)
        else cell
    )
