"""Parsing of dates to ISO 8601 strings with the precision of a day, a month or a year."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Literal

lazy from dateutil import parser

from namelink.errors import InputError

type DateOrder = Literal["dmy", "mdy", "ymd"]
type PeriodUnit = Literal["day", "month", "year"]
# The date for each field order in which a value is valid. The key is None if order is irrelevant.
type DateReadings = frozendict[DateOrder | None, str]

DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
PERIOD_LENGTHS: dict[PeriodUnit, int] = {"day": 10, "month": 7, "year": 4}  # of the ISO prefix

_MAX_DATE_LENGTH = 100
_MAX_CACHED_DATES = 1 << 16
_PLACEHOLDER_TIME = "01:00"
_TIME_PATTERN = re.compile(r"(?<!\d)\d\d?:\d\d(:\d\d([.,]\d+)?)?")
_TIME_AND_OFFSET_PATTERN = re.compile(rf"{_PLACEHOLDER_TIME}([ A-Za-z]*[+-]\d{{4}})?")
# dateutil rejects a zone name in brackets, as JavaScript and Java append it.
_ZONE_COMMENT_PATTERN = re.compile(r"\s*(\([\w ]+\)|\[[\w/]+\])$")
_UNIX_TIME_PATTERN = re.compile(r"(9\d{8}|[12]\d{9})(\d{3}|\.\d+)?")  # seconds or milliseconds
_NUMBER_PATTERN = re.compile(r"\d+(\.\d+)?")
_NUMERIC_DATE_PATTERN = re.compile(r"([12]\d{3}(\d{4}(\d{6})?)?)(\.0)?")  # year, day or second
# dateutil takes missing fields from a default, so a field is present if both results agree on it.
_DEFAULT_DATES = (datetime(2000, 1, 1), datetime(2004, 3, 15))


def parse_date(value: object) -> DateReadings:
    """Return the possible readings of `value`, which are none if it is not a date.

    A timestamp has the date of its own time zone, and Unix time that of UTC.
    """
    text = str(value).strip()
    if len(text) > _MAX_DATE_LENGTH:
        return frozendict()
    if _NUMBER_PATTERN.fullmatch(text):
        if match := _UNIX_TIME_PATTERN.fullmatch(text):
            return frozendict({None: str(datetime.fromtimestamp(int(match[1]), UTC).date())})
        if not (match := _NUMERIC_DATE_PATTERN.fullmatch(text)):
            return frozendict()
        text = match[1][:8]
    with suppress(ValueError):
        return frozendict({None: str(datetime.fromisoformat(text).date())})
    # With a constant time, all timestamps of one day share a cache entry.
    text = _TIME_PATTERN.sub(_PLACEHOLDER_TIME, _ZONE_COMMENT_PATTERN.sub("", text))
    return _parse_free_form_date(text)


@lru_cache(_MAX_CACHED_DATES)
def _parse_free_form_date(text: str) -> DateReadings:
    try:
        first, second = (
            parser.parse(text, default=default, ignoretz=True).date() for default in _DEFAULT_DATES
        )
    except ValueError, ArithmeticError:
        return frozendict()
    numbers = re.findall(r"\d+", _TIME_AND_OFFSET_PATTERN.sub(" ", text))
    long_numbers = [number for number in numbers if len(number) > 2]
    has_full_year = any(number.startswith(f"{first.year:04}") for number in long_numbers)
    if not numbers or (long_numbers and not has_full_year):
        return frozendict()  # dateutil takes the year of "3-5 March 2026" for a time
    if first != second:
        if first.year != second.year or not has_full_year or first.day == second.day:
            return frozendict()
        unit: PeriodUnit = "month" if first.month == second.month else "year"
        return frozendict({None: str(first)[: PERIOD_LENGTHS[unit]]})
    if len(numbers[0]) > 2 or any(map(parser.DEFAULTPARSER.info.month, re.split(r"[\W\d]", text))):
        year = first.year if has_full_year else _expand_year(first.year % 100)
        return frozendict({None: f"{year:04}{str(first)[4:]}"})
    readings: dict[DateOrder | None, str] = {}
    for order in DATE_ORDERS:
        with suppress(ValueError):
            fields = dict(zip(order, numbers[:3], strict=True))
            if len(fields["y"]) == (4 if has_full_year else 2):
                year = int(fields["y"]) if has_full_year else _expand_year(int(fields["y"]))
                readings[order] = str(date(year, int(fields["m"]), int(fields["d"])))
    # Otherwise the leading numbers are not the date's, as in "5pm 03/04/2026".
    is_consistent = any(reading[2:] == str(first)[2:] for reading in readings.values())
    return frozendict(readings if is_consistent else {})


def _expand_year(two_digit_year: int) -> int:
    """Return the latest year with these digits that is at most ten years in the future."""
    max_year = date.today().year + 10
    return max_year - (max_year - two_digit_year) % 100


def parse_date_range(since: date | str | None, until: date | str | None) -> dict[str, str | None]:
    """Return the SQL parameters `since` and `until`, each as the longest period with that bound.

    For example, since="2026-03-01" becomes "2026-03", so that it includes a document dated 2026-03.
    """
    start, end = _parse_bound("since", since), _parse_bound("until", until)
    if start and end and start[: len(end)] > end:
        raise InputError(f"since must not be after until, got {start} and {end}.")
    if end and len(end) == PERIOD_LENGTHS["day"]:
        year, month, day = map(int, end.split("-"))
        end = end[:-3] if day == calendar.monthrange(year, month)[1] else end
    return {
        "since": start and re.sub(r"(-01)+$", "", start),
        "until": end and re.sub(r"(?<=^\d{4})-12$", "", end),
    }


def _parse_bound(name: str, value: date | str | None) -> str | None:
    if value is None:
        return None
    dates = sorted(set(parse_date(value).values()))
    if len(dates) > 1:
        raise InputError(f"{name} is ambiguous, got {value!r}. Write {' or '.join(dates)}.")
    if not dates:
        raise InputError(
            f"{name} must be a date such as 2026-03-04, 2026-03 or 2026, got {value!r:.60}."
        )
    return dates[0]
