"""Lossless conversion of values to Excel cell values."""

import math
import re
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from namelink.corpus.readers.rows import format_cell
from namelink.errors import InputError

_MAX_CELL_CHARACTERS = 32_767  # Excel's own limit, in UTF-16 code units
# Characters that XML forbids, and an underscore that would be parsed as an _xHHHH_ escape.
_ESCAPE_PATTERN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def to_excel_value(value: Any, location: str) -> Any:
    """Return `value` if Excel can hold it exactly, else its escaped text."""
    if value is None or isinstance(value, bool | timedelta):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= 15:
        return value
    is_naive = isinstance(value, date | time) and not getattr(value, "tzinfo", None)
    if is_naive and getattr(value, "year", 1900) >= 1900:
        return value
    text = _ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", format_cell(value))
    if len(text.encode("utf-16-le")) // 2 > _MAX_CELL_CHARACTERS:
        raise make_limit_error(f"a cell of over {_MAX_CELL_CHARACTERS:,} characters", location)
    return text or None


def make_limit_error(excess: str, location: str) -> InputError:
    return InputError(f"{location} has {excess}, which Excel cannot hold. Write .csv or .parquet.")
